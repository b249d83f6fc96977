"""SQL in three databases, and workbooks in LibreOffice, answer as the formula does."""

import contextlib
import io
import re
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
    columns_of,
    quadratic_formula,
    random_tree,
)

from symclass.errors import TableError
from symclass.formulas import Formula
from symclass.formulas.algebra import as_additive, calibrated
from symclass.formulas.decision import Decision
from symclass.formulas.export.dialects import dialect_named
from symclass.formulas.export.sql import sql_source
from symclass.formulas.export.text import describe
from symclass.formulas.export.workbook import workbook_bytes
from symclass.formulas.graph import Graph
from symclass.tables.parsers import Column, read_column

pytestmark = pytest.mark.slow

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
        return columns_of(self.formula)

    def sql(self, database, **options):
        """Three databases share a dialect, unless the formula has dates."""
        is_shared = database.dialect in hosts.SHARED_DIALECT and "date" not in self.formula.kinds
        dialect = dialect_named(None if is_shared else database.dialect)
        model, options["description"] = as_additive(self.formula), describe(self.formula)
        return sql_source(model, self.columns, self.rule, dialect, table=self.table, **options)

    def workbook(self):
        model, rows = as_additive(self.formula), len(self.frame) + 1
        book = workbook_bytes(model, self.columns, self.rule, rows, (), describe(model))
        return hosts.filled(book, self.frame)

    def check(self, results):
        cells = {c.name: read_column(self.frame[c.name], c) for c in self.columns}
        expected, labels = self.formula.predict_proba(cells), self.formula.labels
        probabilities = results[[f"probability_{label}" for label in labels]].to_numpy(dtype=float)
        np.testing.assert_allclose(probabilities, expected, atol=1e-9)
        assert results["prediction"].tolist() == [labels[k] for k in self.rule.apply(expected)]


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
    frame = pd.DataFrame({"day": pd.to_datetime([*days, "9999-12-31"], format="ISO8601")})
    return Case(graph.formula([graph.constant(0), score], "ab", ["day"], kinds=["date"]), frame)


def ratio_case():
    """The imputed values, the guard and the coefficient are whole numbers."""
    graph = Graph()
    a, b = graph.coalesce(graph.column(0), 7), graph.coalesce(graph.column(1), 4)
    ratio = graph.apply("over", a, graph.apply("max", b, graph.constant(2)))
    score = graph.weighted_sum([(3, ratio)], -6)
    frame = pd.DataFrame({"a": [None, None, 5], "b": [3, 1, None]})
    return Case(graph.formula([graph.constant(0), score], "xy", "ab"), frame)


def questionnaire_case():
    """Each of 70 categorical columns is tested for an unseen category."""
    graph, names = Graph(), [f"q{j}" for j in range(70)]
    score = graph.weighted_sum([(0.1, graph.in_set(graph.column(j), "a")) for j in range(70)], -3)
    formula = graph.formula([graph.constant(0), score], "xy", names, kinds=["category"] * 70)
    frame = pd.DataFrame("a", range(3), names)
    frame.iloc[1, 0] = frame.iloc[2, -1] = "unheard of"
    return Case(formula, frame)


NORMAL = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 4)), columns=list("abcd"))
SATURATED = replace(build([0, 1, ("add", 0, 1)]), one_vs_rest=True)
FAR = pd.DataFrame({"a": [50, 60, -2000, 900, 0, -3], "b": [-5, 70, -3000, -900, 0, 1]})
CASES = {
    "typed": Case(clinic_formula(), FRAME),
    "threshold": Case(clinic_formula(), FRAME, Decision(positive=1, threshold=0.2)),
    "first": Case(clinic_formula(), FRAME, Decision(positive=0, threshold=0.25)),
    "reached": Case(build([0.0, 0]), FAR, Decision(positive=1, threshold=0.5)),
    "tie": Case(build([0.0, 0]), FAR, Decision(positive=1)),
    "priors-positive": Case(clinic_formula(), FRAME, Decision((0.25, 0.75), positive=0)),
    "priors": Case(clinic_formula(), FRAME, Decision(shares=(0.25, 0.75))),
    "spelt": Case(
        clinic_formula(),
        FRAME.assign(
            job=[" FreeLance ", "unheard of", "", "Part Time"],
            smoker=["TRUE", " false", "", "1"],
        ),
    ),
    "hostile": Case(
        clinic_formula(HOSTILE, ["=cmd|'x'", 'b"\n;'], JOBS),
        pd.concat([FRAME] * 3)
        .assign(job=[*JOBS, "ВРАЧА", "врач", "7", "it's so", "*", "x"])
        .set_axis(HOSTILE, axis=1),
        table='step1"; --',
    ),
    "inputs": Case(clinic_formula(), FRAME, table="inputs"),
    "constant": Case(build([0.0, 1.0]), FAR),
    "saturated": Case(SATURATED, FAR),
    "saturated-priors": Case(SATURATED, FAR, Decision(shares=(0.25, 0.25, 0.5))),
    "calibrated": Case(calibrated(SATURATED, 0.5, [0, 1, 2]), FAR),
    "quadratic": Case(calibrated(quadratic_formula(3, 40), 0.01, [0, 0, 0]), NORMAL[:3]),
    "deep": deep_case(),
    "dates": dates_case(),
    "ratio": ratio_case(),
    "questionnaire": questionnaire_case(),
    **{f"trees-{seed}": trees_case(seed) for seed in range(4)},
}
TEXTS = [("age", text) for text in ("1,200", "old", "1.2.3", "12 kg", "20")]
TEXTS += [("seen", text) for text in ("08/01/2022", "2022-13-01", "2022-02-31", "now", "45000")]
TEXTS += [("smoker", "yse")]


@pytest.fixture(scope="module", params=hosts.DATABASES)
def database(request):
    with hosts.database(request.param) as run:
        yield run


@pytest.mark.parametrize("name", CASES)
def test_sql_gives_the_formulas_answers(database, name):
    if name == "deep" and database.dialect in ("mysql", "spark"):
        pytest.skip("These refuse a query of so many steps in sequence.")
    case = CASES[name]
    results = database(hosts.table_script(case.frame, case.table), case.sql(database))
    assert list(results)[1 : 1 + len(case.formula.labels)] == [
        f"probability_{y}" for y in case.formula.labels
    ]
    case.check(results)


def test_sql_reads_zones_and_the_types_of_dates(database):
    if database.dialect == "mysql":
        pytest.skip("It has no type with a zone.")
    days = ["2024-02-29T05:45:30.25+05:45", "2024-02-28 20:00:00-04:00", "2024-02-29T01:00:00Z"]
    case = CASES["dates"]._replace(frame=pd.DataFrame({"day": days}))
    script = hosts.table_script(case.frame, "data")
    if database is not hosts.in_sqlite:
        script = script.replace("TEXT", "TIMESTAMPTZ")
    case.check(database(script, case.sql(database)))
    case = case._replace(frame=pd.DataFrame({"day": ["2024-02-29", "2000-03-01"]}))
    case.check(
        database(hosts.table_script(case.frame, "data").replace("TEXT", "DATE"), case.sql(database))
    )


@pytest.mark.parametrize(("name", "text"), TEXTS)
def test_sql_gives_no_answer_for_text_in_place_of_a_typed_value(database, name, text):
    script = hosts.table_script(FRAME[:1].assign(**{name: text}), "data")
    with contextlib.suppress(*hosts.QUERY_ERRORS):
        results = database(script, CASES["typed"].sql(database))
        assert results.drop(columns="unseen_category").isna().all(axis=None)


def test_sql_gives_no_answer_for_a_missing_value_that_the_formula_does_not_impute(database):
    case = Case(build([0.0, ("greater", 0, 1)]), pd.DataFrame({"a": [None, 1.0], "b": [0, 0]}))
    results = database(hosts.table_script(case.frame, "data"), case.sql(database))
    assert results.prediction.isna().tolist() == [True, False]


def test_sql_copies_columns_through(database):
    frame = FRAME.assign(place=["d", "c", "b", "a"])
    results = database(
        hosts.table_script(frame, "data"), CASES["typed"].sql(database, copy=["place", "job"])
    )
    assert list(results)[:3] == ["place", "job", "prediction"]
    assert results.place.tolist() == ["d", "c", "b", "a"]


def test_sqlite_does_not_take_an_absent_column_for_text():
    script = hosts.table_script(FRAME.drop(columns="job"), "data")
    with pytest.raises((sqlite3.Error, pd.errors.DatabaseError), match="no such column"):
        hosts.in_sqlite(script, CASES["typed"].sql(hosts.in_sqlite))


def test_sql_refuses_what_it_cannot_hold():
    with pytest.raises(TableError, match="NUL"):
        Case(clinic_formula(labels=["a\0", "b"]), FRAME).sql(hosts.in_sqlite)


@pytest.fixture(scope="module")
def sheets(tmp_path_factory):
    hosts.program("soffice")
    books = {name: case.workbook() for name, case in CASES.items()}
    rows = [FRAME[:1].astype(object).assign(**{name: text}) for name, text in TEXTS]
    books["unreadable"] = Case(clinic_formula(), pd.concat([*rows, FRAME[:1]])).workbook()
    books["edited"] = CASES["threshold"].workbook()
    books["edited"]["model"]["B3"] = 0.75
    return hosts.recalculated(books, tmp_path_factory.mktemp("workbooks"))


@pytest.mark.parametrize("name", CASES)
def test_a_workbook_gives_the_formulas_answers(sheets, name):
    CASES[name].check(sheets[name][:-1])
    assert name == "constant" or not sheets[name].prediction.iloc[-1]  # An empty row stays so.


def test_a_workbook_gives_no_answer_where_it_cannot_read_a_cell(sheets):
    assert sheets["unreadable"].prediction.tolist()[:12] == ["#N/A"] * 11 + ["no"]


def test_a_workbook_marks_an_unseen_category_in_any_of_many_columns(sheets):
    assert sheets["questionnaire"].unseen_category.tolist()[:3] == [0, 1, 1]


def test_a_workbooks_threshold_is_live(sheets):
    assert sheets["edited"].prediction.tolist()[:4] == ["no", "no", "yes", "no"]


@pytest.mark.parametrize("name", ["hostile", "quadratic", "deep", "questionnaire"])
def test_cell_formulas_hold_no_users_text_and_keep_within_excels_limits(name):
    for sheet in CASES[name].workbook():
        for cell in (cell for row in sheet.iter_rows(max_row=2) for cell in row):
            if cell.data_type == "f":
                depth = np.cumsum([(c == "(") - (c == ")") for c in cell.value]).max()
                assert (sheet.title, cell.value.isascii()) == ("data", True)
                assert (
                    len(cell.value) < 8192
                    and depth <= 64
                    and not re.search(r"cmd|CELL\(", cell.value)
                )
                # The file format allows no space between a function's name and its bracket.
                assert not re.search(r"[A-Z] \(", cell.value)


def test_a_workbook_takes_control_characters_and_refuses_too_many_rows():
    formula = as_additive(clinic_formula(["bell\a", *CLINIC[1:]]))
    columns = [Column(*pair) for pair in zip(formula.columns, KINDS, strict=True)]
    book = openpyxl.load_workbook(io.BytesIO(workbook_bytes(formula, columns, Decision(), 1)))
    assert book["data"]["A1"].value == "bell_x0007_"
    with pytest.raises(TableError, match="Ask for 1 to"):
        workbook_bytes(formula, columns, Decision(), 2_000_000)
