"""`symclass export`: from a user's table, through `select`, to the programs that deploy it."""

import runpy
import subprocess
from pathlib import Path

import hosts
import numpy as np
import pandas as pd
import pytest
from select_helpers import (
    SAMPLES,
    command,
    mixed,
    predictions,
    quick,  # noqa: F401
    select_command,
)

pytestmark = pytest.mark.slow

NAMES = {
    "dose": 'dose"; DROP TABLE t; --',
    "ward": "=ward*?",
    "smoker": "it's 5% & {more}\\",
    "seen": "seen /* on $$",
}
WARDS = {"east": 'O\'Neil "east"', "north": "=NORTH()", "None": None}
TABLE = 'new "rows"'


def patients(rows, seed):
    """The outcome depends on every column, and each has missing values."""
    frame, rng = mixed(rows, seed), np.random.default_rng(seed)
    score = (frame.dose.fillna(65) - 50) / 5 + 3 * (frame.ward == "north") + 2 * frame.smoker
    score += (frame.seen.dt.day_of_year - 150) / 40 + rng.logistic(size=rows)
    frame["outcome"] = np.select([score < 1, score < 4], ["it's low", "<mid>"], 'high";')
    frame["ward"], frame["smoker"] = frame.ward.map(WARDS), frame.smoker.astype("boolean")
    frame.loc[::13, "smoker"], frame.loc[::17, "seen"] = None, None
    return frame.rename(columns=NAMES)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The folder in which the first test to need a model leaves it."""
    return tmp_path_factory.mktemp("models")


@pytest.mark.parametrize("host", ["sqlite", "duckdb", "postgresql", "libreoffice"])
def test_exports_give_what_predict_formula_gives(capsys, tmp_path, models, host):
    new = patients(120, seed=1).drop(columns="outcome")
    new.loc[:4, NAMES["ward"]] = "unheard of"
    new.to_csv("new.csv", index=False)
    three = patients(500, seed=0)
    two = three.assign(outcome=three.outcome.replace("<mid>", "it's low"))
    jobs = {
        "FormulaClf": (two, "--positive", 'high";', "--threshold", 0.2),
        "LogisticRegression": (three,),
    }
    expected, actual = {}, {}
    for name, (frame, *options) in jobs.items():
        folder = models / name
        if not folder.exists():
            select_command(capsys, frame, "--classifiers", name, *options)
            Path("m").rename(folder)
        expected[name] = predictions(capsys, folder, "new.csv", "--formula", "--copy", "id")
        export = ["export", folder, "--copy", "id", "--to"]
        if host == "libreoffice":
            assert command(capsys, *export, "xlsx", "--rows", 120, "--out", name)[0] == 0
            actual[name] = hosts.filled(Path(name).read_bytes(), new)
        else:
            actual[name] = command(capsys, *export, "sql", "--table", TABLE, "--dialect", host)[1]
            assert all(column.replace('"', '""') in actual[name] for column in NAMES.values())
    if host == "libreoffice":
        actual = hosts.recalculated(actual, tmp_path)
    else:
        with hosts.database(host) as run:
            actual = {
                name: run(hosts.table_script(new, TABLE), sql) for name, sql in actual.items()
            }
    for name, table in expected.items():
        assert table.prediction.nunique() == table.shape[1] - 2
        answers = actual[name][list(table)].astype(table.dtypes)
        pd.testing.assert_frame_equal(answers, table, rtol=0, atol=1e-12)


@pytest.mark.parametrize("name", ["FormulaClf", "ClaSyCo"])
def test_a_model_of_the_first_format_is_exported(capsys, name):
    folder, rows = SAMPLES / name, pd.read_csv(SAMPLES / "rows.csv")
    expected = predictions(capsys, folder, SAMPLES / "rows.csv", "--formula")
    assert command(capsys, "export", folder, "--to", "python", "--out", "f.py")[0] == 0
    probabilities = runpy.run_path("f.py")["predict_proba"](rows)
    np.testing.assert_allclose(probabilities, expected.iloc[:, 1:], atol=1e-12)


def test_latex_compiles_with_hostile_names(capsys):
    pdflatex = hosts.program("pdflatex")
    frame = patients(300, seed=0).rename(columns={NAMES["seen"]: "seen\x07\x1b^^M~#_"})
    select_command(capsys, frame, "--classifiers", "LogisticRegression")
    source = command(capsys, "export", "m", "--to", "latex")[1]
    start = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    Path("f.tex").write_text(f"{start}\n{source}\\end{{document}}\n")
    done = subprocess.run([pdflatex, "-halt-on-error", "f.tex"], capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-500:]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["python", "--table", "t"], "--table goes only with --to sql"),
        (["sql", "--rows", 5], "--rows goes only with --to xlsx"),
        (["xlsx", "--rows", 0], "Ask for 1 to"),
        (["sql", "--table", ""], "cannot be empty"),
        (["sql", "--copy", "Prediction"], "Cannot copy 'Prediction'"),
        (["sql", "--out", "kept"], "already exists"),
    ],
)
def test_a_bad_request_is_refused_and_nothing_is_lost(capsys, options, message):
    Path("kept").write_text("mine")
    status, out, err = command(capsys, "export", SAMPLES / "FormulaClf", "--to", *options)
    assert (status, out, Path("kept").read_text()) == (1, "", "mine")
    assert message in err
