"""For any cell, SQL and the workbook give `predict`'s answer or none."""

import random
import unicodedata
from decimal import Decimal

import hosts
import numpy as np
import pandas as pd
import pytest

from symclass.formulas.export.spreadsheet import workbook_bytes
from symclass.formulas.export.sql import sql_source
from symclass.formulas.graph import Graph
from symclass.model.decision import Decision
from symclass.tables.cells import Column
from symclass.tables.errors import TableError
from symclass.tables.grid import read_grid
from symclass.tables.new_rows import read_new_rows

NUMBER, DATE = Column("c", "number"), Column("c", "date")
TOWNS = ("Köln", "New York", "Straße", "Москва", "Самара", "NA", "10⁴", "a_b%")
OTHER_TOWNS = ("KÖLN", "new\xa0york\t", "STRASSE", "МОСКВА", "Тверь", "Bonn")
# Each column, with cells that every host must read. Mistyped forms of them follow.
WRITTEN = {
    "plain": (NUMBER, ["1", " -2.5", "+.5", "1E-3", "1,234.5", "1 234", "(12.5)", "NA", "<3"]),
    "coded": (NUMBER._replace(far=(-7, 97)), ["99", "-999", "5", "96", "99.0", "1\xa0234"]),
    "german": (NUMBER._replace(decimal=","), ["58.219", "71,1", "1.234.567,5", "-0,5", "1,234"]),
    "replaced": (NUMBER._replace(decimal=","), ["1.5", "1.234", "1234.25"]),
    "price": (NUMBER._replace(unit="$"), ["$5,914.17", "-$3", "($4.00)", " $-  ", "7", "$1,200"]),
    "euros": (Column("c", "number", ",", "€…/m2"), ["€ 1.200,50/m²", "3"]),
    "roubles": (Column("c", "number", ",", "руб."), ["1 200,50 РУБ.", "3 руб."]),
    "years": (NUMBER._replace(unit="years"), ["1 year", "12 Years"]),
    "percent": (NUMBER._replace(percent=True), ["95.4%", "3 %", "(2%)", "0"]),
    "iso": (
        DATE,
        ["2024-02-29", "2024-02-29T10:00:00.5+02:00", "1999-12-31 23:59 UTC", "1.2.2024"],
    ),
    "day": (
        DATE._replace(day_first=True, century=1912),
        ["31/12/2024 23:59", "1/2/2024", "15/06/35", "15/03/2024 22:08 +0100", "2000/02/29"],
    ),
    "month": (DATE._replace(day_first=False), ["1/2/2024", "2/29/24 3:04:05 pm", "01.02.2024"]),
    "turned": (DATE._replace(day_first=False), ["1/2/2024", "13/2/2024"]),
    "wait": (Column("c", "duration", unit="minutes"), ["1:10:48", "70 min", "12:00:01 AM", "n/a"]),
    "yes": (Column("c", "boolean"), ["Yes", "n", "TRUE", "0", "1.0", "?"]),
    "towns": (
        Column("c", "category", categories=TOWNS, letters="Тверьö"),
        [*TOWNS, *OTHER_TOWNS, unicodedata.normalize("NFD", "Köln"), "104", "", "none", "axb"],
    ),
    "codes": (
        Column("c", "category", categories=("007", "2.1", "A1")),
        ["07", "7.00", "2.10", "8"],
    ),
    "literal": (
        Column("c", "category", literal=True, categories=("2.10", "2.1", "7", "007")),
        ["2.10", "2.1", "7.00", "007", "07"],
    ),
    "genes": (Column("c", "category", categories=("AA", "Aa", "aa", "b")), ["Aa", "aa", "aA", "B"]),
}
HARD = [
    "1e5e3",
    "1e999",
    "1e-999",
    "2024-02-30",
    "0000-01-01",
    "nan",
    "inf",
    "--1",
    "１２",
    "9" * 400,
]
TYPING = [*"0129.,-+:/ e%(t\t\xa0\u200b\u0308²ßK", "", "", "00", " pm"]


def formula_of(column):
    """One whose probability tells every value of the column, and a gap, from every other."""
    graph = Graph()
    cell = graph.column(0)
    if column.kind == "category":
        terms = [(0.3 * k, graph.in_set(cell, [c])) for k, c in enumerate(column.categories, 1)]
    else:
        x = graph.coalesce(cell, 0)
        size = graph.apply("ln", graph.apply("add", graph.apply("abs", x), graph.constant(1)))
        terms = [(0.1, size), (0.7, graph.apply("smooth_div", x, x))]
    score = graph.weighted_sum([*terms, (-3, graph.is_missing(cell))], 0)
    return graph.formula([graph.constant(0), score], "ab", [column.name], kinds=[column.value_kind])


def predicted(column, cells):
    """None if `predict` refuses them."""
    try:
        rows = read_new_rows(read_grid({"c": pd.Series(cells, dtype=object)}, ["c"]), [column])
    except TableError:
        return None
    return formula_of(column).predict_proba(rows.values)[:, 1]


def mistyped(name, count):
    rng, cells = random.Random(name), []
    for _ in range(count):
        text = rng.choice(WRITTEN[name][1])
        for _ in range(rng.choice([1, 1, 2])):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(TYPING) + text[at + rng.randrange(2) :]
        cells.append(text)
    return cells


def tables(name, count):
    """The cells as written; small tables that mix them with others; and one of many odd cells."""
    column, written = WRITTEN[name]
    odd = HARD + mistyped(name, count)
    # Alone, a cell is read as the training table was. So it is beside others that show nothing.
    taken = [cell for cell in odd if predicted(column, [cell]) is not None]
    return [written, odd, *([*written[:2], cell] for cell in taken[: count // 100])]


def check(column, cells, found):
    """Returns which cells were answered."""
    found = pd.to_numeric(pd.Series(found), errors="coerce").to_numpy(float)
    answered = [cells[at] for at in np.flatnonzero(~np.isnan(found))]
    # A table that `predict` refuses for one cell is still answered for others.
    if (expected := predicted(column, cells)) is not None:
        expected = expected[~np.isnan(found)]
    elif answered and (expected := predicted(column, answered)) is None:
        expected = [np.ravel(predicted(column, [cell]))[0] for cell in answered]
    for at, (cell, value) in enumerate(zip(answered, found[~np.isnan(found)], strict=True)):
        assert value == pytest.approx(expected[at], abs=1e-12), cell
    return ~np.isnan(found)


def query(column, table="data"):
    return sql_source(formula_of(column), [column], Decision(), table)


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql"])
def database(request):
    with hosts.database(request.param) as run:
        yield run


@pytest.mark.parametrize("name", WRITTEN)
def test_sql_gives_predicts_answer_or_none(database, name):
    column, written = WRITTEN[name]
    for cells in tables(name, 300):
        found = database(hosts.table_script(pd.DataFrame({"c": cells}), "data"), query(column))
        assert check(column, cells, found.probability_b).all() or cells is not written


@pytest.fixture(scope="module")
def sheets(tmp_path_factory):
    hosts.program("soffice")
    books = {}
    for name, (column, _) in WRITTEN.items():
        for k, cells in enumerate(tables(name, 50)):
            book = workbook_bytes(formula_of(column), [column], Decision(), len(cells))
            books[f"{name}-{k}"] = hosts.filled(book, pd.DataFrame({"c": cells}))
    return hosts.recalculated(books, tmp_path_factory.mktemp("workbooks"))


@pytest.mark.parametrize("name", WRITTEN)
def test_a_workbook_gives_predicts_answer_or_none(sheets, name):
    column, written = WRITTEN[name]
    for k, cells in enumerate(tables(name, 50)):
        answered = check(column, cells, sheets[f"{name}-{k}"].probability_b)
        assert answered.all() or cells is not written


@pytest.mark.parametrize(
    ("name", "kind", "cells"),
    [
        ("german", "DOUBLE PRECISION", [58.219, -1.234, 0.1 + 0.2, 1e-120]),
        ("german", "NUMERIC(6, 3)", [Decimal("58.219"), Decimal("-1.230")]),
        ("german", "REAL", [1.1, -58.219]),
        ("coded", "INTEGER", [99, -999, 5]),
        ("codes", "NUMERIC(5, 2)", [Decimal("7.00"), Decimal("2.10"), Decimal("8.00")]),
        ("codes", "INTEGER", [7, 8]),
        ("yes", "BOOLEAN", [True, False]),
        ("wait", "INTEGER", [70, 5]),
    ],
)
def test_sql_reads_a_typed_column_by_its_type(database, name, kind, cells):
    rows = ", ".join(f"({cell})" for cell in cells)
    script = f"CREATE TEMPORARY TABLE data (c {kind}); INSERT INTO data VALUES {rows};"
    found = database(script, query(WRITTEN[name][0]))
    assert check(WRITTEN[name][0], cells, found.probability_b).all()


@pytest.mark.parametrize("style", ["ISO", "German", "SQL, MDY", "Postgres, DMY"])
def test_sql_runs_on_an_ordinary_database(database, style):
    """Names that were made with or without quotes, in a schema, and any style of dates."""
    postgresql = database not in (hosts.in_sqlite, hosts.in_duckdb)
    column, cells = DATE._replace(name="Seen"), ["2024-02-01 10:00:00", "2024-12-31 00:00:00"]
    for name, table in ("Seen", "Visits"), ('"Seen"', '"Visits"'):
        schema = "pg_temp" if postgresql else "temp"
        script = f"SET DateStyle = '{style}';" * postgresql
        script += f"CREATE TEMPORARY TABLE {table} (Id INTEGER, {name} TIMESTAMP);"
        script += f"INSERT INTO {table} VALUES (1, '{cells[0]}'), (2, '{cells[1]}');"
        sql = sql_source(formula_of(column), [column], Decision(), f"{schema}.{table}", ["Id"])
        found = database(script, sql)
        assert check(DATE, cells, found.probability_b).all()
        assert found["Id"].tolist() == [1, 2]


def test_an_absent_column_stops_the_query(database):
    with pytest.raises(Exception, match=r"\bAge\b"):
        script = hosts.table_script(pd.DataFrame({"other": [1]}), "data")
        database(script, query(NUMBER._replace(name="Age")))


def wide(count):
    graph, columns = Graph(), [Column(f"x{j}", "number") for j in range(count)]
    score = graph.weighted_sum(
        [(0.01, graph.coalesce(graph.column(j), 0)) for j in range(count)], 0
    )
    return graph.formula([graph.constant(0), score], "ab", [c.name for c in columns]), columns


def test_a_wide_formula_runs_and_a_wider_one_is_refused(database):
    formula, columns = wide(110)
    frame = pd.DataFrame(np.eye(2, 110), columns=formula.columns)
    found = database(hosts.table_script(frame, "data"), sql_source(formula, columns, Decision()))
    np.testing.assert_allclose(found.probability_b, formula.predict_proba(frame)[:, 1])
    with pytest.raises(TableError, match=r"too many columns.*--max-nodes"):
        sql_source(*wide(1601), Decision())
