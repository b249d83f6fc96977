"""Whatever stops or hinders a selection, what it has found is saved."""

import signal
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest
from select_helpers import (
    mixed,
    note_codes,
    quick,  # noqa: F401
    quietly,
    select_command,
)
from threadpoolctl import threadpool_info, threadpool_limits

from symclass.api import load_model
from symclass.model import saving
from symclass.registry import REGISTRY
from symclass.selection import fits, trials
from symclass.selection.options import BASELINE

pytestmark = pytest.mark.slow

TREES = ["--classifiers", "XGBoost", "--trials", 9]


def before_call(monkeypatch, module, name, action, number=0):
    original, calls = getattr(module, name), count()

    def wrapped(*arguments):
        if next(calls) == number:
            action()
        return original(*arguments)

    monkeypatch.setattr(module, name, wrapped)


def signals(*numbers):
    return lambda: [signal.raise_signal(number) for number in numbers]


@pytest.mark.parametrize(
    ("number", "cause"),
    [(signal.SIGINT, "Ctrl-C"), (signal.SIGTERM, "A signal"), (signal.SIGHUP, "A signal")],
)
def test_a_signal_ends_the_search_and_keeps_the_best_so_far(capsys, monkeypatch, number, cause):
    handler = signal.getsignal(number)
    before_call(monkeypatch, trials, "fit_fold", signals(number), number=31)
    status, out, _ = select_command(capsys, mixed(), *TREES)
    assert (status, load_model("m").classifier) == (0, "XGBoost")
    assert f"{cause} ended the search after 2 of 9 trials" in out
    assert signal.getsignal(number) is handler


@pytest.mark.parametrize(("module", "name"), [(fits, "fit_final"), (saving, "model_files")])
def test_signals_after_the_search_lose_nothing(capsys, monkeypatch, module, name):
    action = signals(signal.SIGTERM, signal.SIGINT, signal.SIGTERM)
    before_call(monkeypatch, module, name, action)
    status, out, _ = select_command(capsys, mixed(), *TREES[:2])
    assert (status, load_model("m").classifier) == (0, "XGBoost")
    assert "Saved the model in m\n" in out
    assert "m/index.html" in out


@pytest.mark.parametrize(
    ("module", "name", "presses"), [(trials, "fit_fold", 1), (fits, "fit_final", 2)]
)
def test_ctrl_c_gives_up_at_once_or_when_repeated(capsys, monkeypatch, module, name, presses):
    before_call(monkeypatch, module, name, signals(*[signal.SIGINT] * presses))
    assert select_command(capsys, mixed(), *TREES[:2])[0] == 130
    assert not Path("m").exists()


def test_sigterm_still_ends_a_script_once_the_model_is_saved(capsys, monkeypatch):
    before_call(monkeypatch, fits, "fit_final", signals(signal.SIGTERM))
    with pytest.raises(SystemExit, match="143"):
        quietly(mixed(), classifiers=[BASELINE], out="m")
    assert "saved in m" in capsys.readouterr().err
    assert load_model("m").classifier == BASELINE


@pytest.mark.parametrize("path", ["m/notes.txt", "m/model.json", "m/index.html", "m"])
def test_a_file_that_appears_in_out_is_kept_and_so_is_the_model(capsys, monkeypatch, path):
    def appear():
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text("mine")

    before_call(monkeypatch, fits, "fit_final", appear)
    status, out, err = select_command(capsys, mixed(), "--classifiers", BASELINE)
    (folder,) = [file.parent for file in Path().glob("m*/formula.py")]
    assert Path(path).read_text() == "mine"
    assert load_model(folder).classifier == BASELINE
    assert (status, folder.name == "m") == ((0, True) if "notes" in path else (1, False))
    assert f"{folder}/index.html" in out
    assert status == 0 or folder.name in err


def test_an_error_in_drawing_the_report_costs_only_the_report(capsys, monkeypatch):
    select_command(capsys, mixed(), *TREES[:2])
    monkeypatch.setattr("symclass.reporting.model_report.svg", lambda *_: 1 / 0)
    status, out, _ = select_command(capsys, mixed(), "--classifiers", BASELINE, "--force")
    assert (status, load_model("m").classifier) == (0, BASELINE)
    assert "saved in m, but index.html is not (ZeroDivisionError" in out
    assert sorted(path.name for path in Path("m").rglob("*.*")) == [
        "columns.yaml",
        "formula.py",
        "model.json",
    ]


def test_a_black_box_whose_final_fit_fails_gives_way_to_the_next_best(monkeypatch):
    before_call(monkeypatch, fits, "fit_final", lambda: 1 / 0)
    result = quietly(mixed(), classifiers=["XGBoost", "LightGBM"])
    assert result.model.classifier == "XGBoost"
    (warning,) = [note for note in result.notes if note.code == "final_fit_failed"]
    assert "LightGBM" in warning and "ZeroDivisionError" in warning


def test_a_library_that_cannot_be_loaded_costs_one_note(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    options = ["--classifiers", "XGBoost,LightGBM", "--trials", 3]
    status, out, err = select_command(capsys, mixed(), *options)
    assert (status, (out + err).count("LightGBM")) == (0, 1)
    assert "each classifier that cannot load lightgbm" in out
    assert "Best of 3 trials" in out
    with pytest.raises(ValueError, match="No classifier is left"):
        quietly(mixed(), classifiers=["LightGBM"])


def test_fits_have_one_thread_and_the_caller_gets_theirs_back(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "openmp"}

    seen = []
    before_call(monkeypatch, trials, "fit_fold", lambda: seen.append(threads()))
    REGISTRY["XGBoost"].build({}, 0).fit([[0], [1]], [0, 1])  # Loads its OpenMP.
    with threadpool_limits(2):
        quietly(mixed(), classifiers=["XGBoost"])
        assert [*seen, threads()] == [{1}, {2}]


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_endless_classifier_cannot_take_the_whole_time_limit(jobs):
    endless = REGISTRY["ClaSyCo"].changed({"n_gens": 10**7})
    first = replace(endless, in_select=endless.in_select._replace(turn=-1))
    options = {"classifiers": [first, "XGBoost"], "trials": 10**6, "jobs": jobs}
    result = quietly(mixed(), time_limit=5, **options)
    assert result.model.classifier == "XGBoost"
    assert {"slow_trials", "stopped_early"} <= set(note_codes(result))
    assert result.stopped == "time limit"


def test_a_time_limit_too_short_for_any_trial_still_gives_the_baseline():
    result = quietly(mixed(), time_limit=1e-9, classifiers=["XGBoost"])
    assert result.model.classifier == BASELINE
    assert "baseline_saved" in note_codes(result)
