"""SQL in three databases, and workbooks in LibreOffice, answer as the formula does."""

import io
import sqlite3
from dataclasses import replace
from typing import NamedTuple

import hosts
import numpy as np
import openpyxl
import pandas as pd
import pytest
from formula_helpers import (
    CLINIC,
    EDGES,
    KINDS,
    build,
    clinic_formula,
    clinic_rows,
    quadratic_formula,
    random_tree,
)

from symclass.formulas import Formula
from symclass.formulas.algebra import calibrated
from symclass.formulas.export.spreadsheet import workbook_bytes
from symclass.formulas.export.sql import sql_source
from symclass.formulas.export.text import describe
from symclass.formulas.graph import Graph
from symclass.model.decision import Decision
from symclass.tables.cells import Column, read_column
from symclass.tables.errors import TableError

FRAME = clinic_rows()[0].astype({"smoker": "boolean"})
HOSTILE = ['a"; DROP TABLE data; --', "=1+1 #", "x0'\n/* ?%s :v", "вес \\ $$"]
JOBS = ("it's *", "=A1", "Врач", "007", 'say "x"\\', "long " * 60 + "end")


class Case(NamedTuple):
    formula: Formula
    frame: pd.DataFrame
    rule: Decision = Decision()
    table: str = "data"

    @property
    def columns(self):
        sets = tuple(m for node in self.formula.nodes if node.name == "in_set" for m in node.value)
        pairs = zip(self.formula.columns, self.formula.kinds, strict=True)
        return [Column(c, kind, categories=sets * (kind == "category")) for c, kind in pairs]

    def sql(self, **options):
        options["description"] = describe(self.formula)
        return sql_source(self.formula, self.columns, self.rule, self.table, **options)

    def workbook(self):
        rows = len(self.frame) + 1
        book = workbook_bytes(
            self.formula, self.columns, self.rule, rows, (), describe(self.formula)
        )
        return hosts.filled(book, self.frame)

    def check(self, found):
        cells = {c.name: read_column(self.frame[c.name], c) for c in self.columns}
        expected, labels = self.formula.predict_proba(cells), self.formula.labels
        probabilities = found[[f"probability_{label}" for label in labels]].to_numpy(dtype=float)
        np.testing.assert_allclose(probabilities, expected, atol=1e-10)
        assert found["prediction"].tolist() == [labels[k] for k in self.rule.apply(expected)]


def trees_case(seed):
    """Every operator, at the points where its guard switches."""
    rng = np.random.default_rng(seed)
    trees = [random_tree(rng, 4) for _ in range(2 + seed % 2)]
    for _ in range(6):
        trees = [("add", tree, ("mul", 0.37, random_tree(rng, 4, 2))) for tree in trees]
    formula = replace(build(trees, list("abcd")), labels=(3, 5, 8)[: len(trees)])
    frame = pd.DataFrame(rng.choice(EDGES, (40, 4)), columns=list("abcd"))
    return Case(replace(formula, one_vs_rest=seed % 4 > 1), frame)


def deep_case():
    graph = Graph()
    node = graph.column(0)
    for step in range(60):  # Written out in full, this would have 2 ** 60 nodes.
        node = graph.apply("max", graph.apply("neg", node), graph.constant(-step - 1))
    for _ in range(40):
        node = graph.apply("root", graph.apply("add", graph.apply("abs", node), graph.column(0)))
    long = graph.weighted_sum([(j / 1e6, graph.column(0)) for j in range(1, 1200)], 0.5)
    return Case(graph.formula([node, long], "xy", "a"), pd.DataFrame({"a": [0.5, 3, 70]}))


def dates_case():
    graph = Graph()
    day = graph.coalesce(graph.column(0), 5)
    # Each branch makes a second's error plain in its own part of the calendar.
    near = [graph.apply("sub", day, graph.constant(at)) for at in (-25000, 11016, 19782, 2932896)]
    bumps = [graph.apply("smooth_div", part, part) for part in near]
    score = graph.weighted_sum([(1, bump) for bump in bumps], 0)
    days = ["1901-07-22", "2000-02-29", "2000-03-01", "2024-02-28 23:59:59", "2024-02-29T06:30"]
    frame = pd.DataFrame({"day": [*days, "NA", " ", "2024-01-31", "9999-12-31"]})
    return Case(graph.formula([graph.constant(0), score], "ab", ["day"], kinds=["date"]), frame)


NORMAL = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 4)), columns=list("abcd"))
SATURATED = replace(build([0, 1, ("add", 0, 1)]), one_vs_rest=True)
FAR = pd.DataFrame({"a": [50, 60, -2000, 900, 0, -3], "b": [-5, 70, -3000, -900, 0, 1]})
CASES = {
    "typed": Case(clinic_formula(), FRAME),
    "threshold": Case(clinic_formula(), FRAME, Decision(positive=1, threshold=0.2)),
    "first": Case(clinic_formula(), FRAME, Decision(positive=0, threshold=0.25)),
    "reached": Case(build([0.0, 0]), FAR, Decision(positive=1, threshold=0.5)),
    "tie": Case(build([0.0, 0]), FAR, Decision(positive=1)),
    "cut": Case(clinic_formula(), FRAME, Decision((0.25, 0.75), positive=0)),
    "shares": Case(clinic_formula(), FRAME, Decision(shares=(0.25, 0.75))),
    "spelt": Case(
        clinic_formula(),
        FRAME.assign(
            age=[20, "n/a", "", 60],
            job=[" FreeLance ", "unheard of", "None", "Part  Time"],
            smoker=["Y", "no", "?", "1"],
        ),
    ),
    "hostile": Case(
        clinic_formula(HOSTILE, ["=cmd|'x'", 'b"\n;'], JOBS),
        pd.concat([FRAME] * 3)
        .assign(job=[*JOBS, "ВРАЧ", "врач", "7", "it's so", "*", "x"])
        .set_axis(HOSTILE, axis=1),
        table='step1"; --',
    ),
    "step1": Case(clinic_formula(), FRAME, table="step1"),
    "constant": Case(build([0.0, 1.0]), FAR),
    "saturated": Case(SATURATED, FAR),
    "saturated-shares": Case(SATURATED, FAR, Decision(shares=(0.25, 0.25, 0.5))),
    "calibrated": Case(calibrated(SATURATED, 0.5, [0, 1, 2]), FAR),
    "quadratic": Case(calibrated(quadratic_formula(3, 40), 0.01, [0, 0, 0]), NORMAL[:3]),
    "deep": deep_case(),
    "dates": dates_case(),
    **{f"trees-{seed}": trees_case(seed) for seed in range(4)},
}
UNREADABLE = Case(
    clinic_formula(),
    pd.concat([FRAME[:1]] * 11).assign(
        age=["1,200", "old", "1.2.3", "3-4", "12 kg", "+", *[20] * 5],
        seen=[
            *["2022-01-08"] * 6,
            "08/01/2022",
            "2022-13-01",
            "soon",
            "2022-01-08 x",
            "2022-01-08",
        ],
    ),
)


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql"])
def database(request):
    with hosts.database(request.param) as run:
        yield run


@pytest.mark.parametrize("name", CASES)
def test_sql_gives_the_formulas_answers(database, name):
    case = CASES[name]
    found = database(hosts.table_script(case.frame, case.table), case.sql())
    assert list(found) == ["prediction", *(f"probability_{y}" for y in case.formula.labels)]
    case.check(found)


def test_sql_reads_zones_and_the_types_of_dates(database):
    days = ["2024-02-29T05:45:30.25+05:45", "2024-02-28 20:00-0400", "2024-02-29T01:00:00Z"]
    case = CASES["dates"]._replace(frame=pd.DataFrame({"day": days}))
    script = hosts.table_script(case.frame, "data")
    case.check(database(script, case.sql()))
    if database is not hosts.in_sqlite:
        script = script.replace("-0400", ":00-04:00").replace("TEXT", "TIMESTAMPTZ")
        case.check(database(script, case.sql()))
    case = case._replace(frame=pd.DataFrame({"day": ["2024-02-29", "2000-03-01"]}))
    case.check(database(hosts.table_script(case.frame, "data").replace("TEXT", "DATE"), case.sql()))


def test_sql_gives_no_answer_where_it_cannot_read_a_cell(database):
    found = database(hosts.table_script(UNREADABLE.frame, "data"), UNREADABLE.sql())
    assert found.isna().all(axis=1).tolist() == [True] * 10 + [False]
    gap = Case(build([0.0, ("greater", 0, 1)]), pd.DataFrame({"a": [None, 1.0], "b": [0, 0]}))
    found = database(hosts.table_script(gap.frame, "data"), gap.sql())
    assert found.prediction.isna().tolist() == [True, False]


def test_sql_copies_columns_through(database):
    frame = FRAME.assign(place=["d", "c", "b", "a"])
    found = database(hosts.table_script(frame, "data"), CASES["typed"].sql(copy=["place", "job"]))
    assert list(found)[:3] == ["place", "job", "prediction"]
    assert found.place.tolist() == ["d", "c", "b", "a"]


def test_sqlite_does_not_take_an_absent_column_for_text():
    script = hosts.table_script(FRAME.drop(columns="job"), "data")
    with pytest.raises((sqlite3.Error, pd.errors.DatabaseError), match="no such column"):
        hosts.in_sqlite(script, CASES["typed"].sql())


def test_sql_refuses_what_it_cannot_hold():
    with pytest.raises(TableError, match="NUL"):
        Case(clinic_formula(labels=["a\0", "b"]), FRAME).sql()


@pytest.fixture(scope="module")
def sheets(tmp_path_factory):
    hosts.program("soffice")
    books = {name: case.workbook() for name, case in CASES.items()}
    books |= {"unreadable": UNREADABLE.workbook(), "moved": CASES["typed"].workbook()}
    books["moved"]["data"]["A1"] = "weight"
    books["edited"] = CASES["threshold"].workbook()
    books["edited"]["model"]["B3"] = 0.75
    return hosts.recalculated(books, tmp_path_factory.mktemp("workbooks"))


@pytest.mark.parametrize("name", CASES)
def test_a_workbook_gives_the_formulas_answers(sheets, name):
    CASES[name].check(sheets[name][:-1])
    assert name == "constant" or not sheets[name].prediction.iloc[-1]  # An empty row stays so.


def test_a_workbook_gives_no_answer_where_it_cannot_read_a_cell(sheets):
    assert sheets["unreadable"].prediction.tolist()[:11] == ["#N/A"] * 10 + ["no"]
    assert set(sheets["moved"].prediction) == {"#N/A"}


def test_a_workbooks_threshold_is_live(sheets):
    assert sheets["edited"].prediction.tolist()[:4] == ["no", "no", "yes", "no"]


@pytest.mark.parametrize("name", ["hostile", "quadratic", "deep"])
def test_cell_formulas_hold_no_users_text_and_keep_within_excels_limits(name):
    for sheet in CASES[name].workbook():
        for cell in (cell for row in sheet.iter_rows(max_row=2) for cell in row):
            if cell.data_type == "f":
                depth = np.cumsum([(c == "(") - (c == ")") for c in cell.value]).max()
                assert (sheet.title, cell.value.isascii()) == ("data", True)
                assert len(cell.value) < 8192 and depth <= 64 and "cmd" not in cell.value


def test_a_workbook_takes_control_characters_and_refuses_too_many_rows():
    formula = clinic_formula(["bell\a", *CLINIC[1:]])
    columns = [Column(*pair) for pair in zip(formula.columns, KINDS, strict=True)]
    book = openpyxl.load_workbook(io.BytesIO(workbook_bytes(formula, columns, Decision(), 1)))
    assert book["data"]["A1"].value == "bell_x0007_"
    with pytest.raises(TableError, match="from 1 to"):
        workbook_bytes(formula, columns, Decision(), 2_000_000)
