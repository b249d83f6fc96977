"""Every export of a selected model answers as `predict` does, on seeded tables of typed columns."""

import io
import runpy
import sqlite3

import hosts
import numpy as np
import openpyxl
import pandas as pd
import pytest
import sqlglot
from hosted_tables import KINDS, assert_same_answers, expected_answers, new_rows, selected

from symclass.formulas.export.dialects import DIALECTS
from symclass.model.saving import export

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=hosts.DATABASES)
def database(request):
    with hosts.database(request.param) as run:
        yield run


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_sql_gives_predicts_answers_and_reasons(database, kind, seed):
    model, rows = selected(kind, seed), new_rows(seed)
    query = export(model, "sql", dialect=database.dialect, copy=["id"], reasons=2).decode()
    results = database(hosts.table_script(rows, "data"), query).sort_values("id")
    assert_same_answers(results, expected_answers(model, rows, reasons=2))


@pytest.mark.parametrize("kind", KINDS)
def test_a_formula_without_dates_needs_no_dialect(database, kind):
    if database.dialect not in hosts.SHARED_DIALECT:
        pytest.skip("It always needs its own.")
    model, rows = selected(kind, 0, ignore="seen"), new_rows(0)
    results = database(hosts.table_script(rows, "data"), export(model, "sql").decode())
    assert_same_answers(results, expected_answers(model, rows))


def test_workbooks_give_predicts_answers(tmp_path):
    rows, books = new_rows(0), {}
    # A person pastes a float32 as it prints, and types a duration as a time.
    typed = rows.assign(dose=rows.dose.astype(str).astype(float), wait=rows.wait / (24 * 60))
    for kind in KINDS:
        books[kind] = hosts.filled(export(selected(kind, 0), "xlsx", rows=len(rows)), typed)
    for kind, results in hosts.recalculated(books, tmp_path).items():
        assert_same_answers(results, expected_answers(selected(kind, 0), rows))


@pytest.mark.parametrize("kind", KINDS)
def test_the_module_gives_predicts_answers(kind, tmp_path):
    model, rows = selected(kind, 0), new_rows(0)
    (tmp_path / "formula.py").write_bytes(export(model, "python"))
    module, expected = runpy.run_path(tmp_path / "formula.py"), expected_answers(model, rows)
    assert module["predict"](rows).tolist() == expected.prediction.tolist()
    np.testing.assert_array_equal(
        module["predict_proba"](rows), expected.filter(like="probability")
    )
    assert ("points" in module) == (kind == "card")
    assert kind != "card" or module["points"](rows).tolist() == expected.points.tolist()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_is_one_select_that_sqlglot_parses(dialect):
    for kind in KINDS:
        query = export(selected(kind, 0), "sql", dialect=dialect, reasons=1, table="a.b").decode()
        (statement,) = sqlglot.parse(query, DIALECTS[dialect].sqlglot)
        assert isinstance(statement, sqlglot.exp.Select)
        assert "prediction" in map(str.lower, statement.named_selects)


def test_a_float32_at_a_split_point_is_on_predicts_side(database):
    model = selected("card", 0)
    (block,) = (b for b in model.card.blocks if model.columns[b.column].name == "dose")
    splits = [band.high[0] for band in block.bands if band.high]
    assert any(float(np.float32(split)) != split for split in splits)
    rows = new_rows(0)[: len(splits)].assign(dose=np.float32(splits))
    query = export(model, "sql", dialect=database.dialect).decode()
    results = database(hosts.table_script(rows, "data"), query)
    assert results.points.tolist() == model.points(rows).tolist()


def test_a_short_formula_is_short_in_sql_and_in_a_workbook_and_a_lookup_uses_the_index():
    model = selected("card", 0)
    query = export(model, "sql", copy=["id"]).decode()
    assert sum(not line.startswith("--") for line in query.splitlines()) <= 40
    sheet = openpyxl.load_workbook(io.BytesIO(export(model, "xlsx", rows=1)))["data"]
    assert sheet.max_column <= 6 + 4 * len(model.card.blocks)
    connection = sqlite3.connect(":memory:")
    new_rows(0).to_sql("data", connection)
    connection.executescript(f"CREATE INDEX by_id ON data (id); CREATE VIEW scored AS {query}")
    plan = pd.read_sql("EXPLAIN QUERY PLAN SELECT * FROM scored WHERE id = 7", connection)
    assert plan.detail.tolist() == ["SEARCH source USING INDEX by_id (id=?)"]
