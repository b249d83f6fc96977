"""SQL that turns a table's cells into a formula's values.

SQLite, DuckDB and PostgreSQL share no function for dates and no test of a value's type, but each
can write any value as text. So a cell is judged by its text, whatever its column's type.
"""

from collections.abc import Iterable

from symclass.formulas.export.deployment import GAP_WORDS, boolean_words, spellings
from symclass.tables.cells import Column
from symclass.tables.errors import TableError

_DIGITS = "0123456789"


def identifier(name: str) -> str:
    return '"' + _without_nul(name).replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + _without_nul(text).replace("'", "''") + "'"


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise TableError(f"SQL cannot hold the NUL character in {text!r}.")
    return text


def double(sql: str) -> str:
    return f"CAST({sql} AS DOUBLE PRECISION)"


def _one_of(texts: Iterable[str]) -> str:
    items = (literal(t.lower()) if t.isascii() else f"LOWER({literal(t)})" for t in texts)
    return f"IN ({', '.join(items)})"


def _only(characters: str, text: str) -> str:
    return f"LTRIM({text}, '{characters}') = ''"


def is_member(j: int, members: tuple[str, ...], column: Column) -> str:
    return f"text{j} {_one_of(spellings(members, column))}"


def cell_values(j: int, column: Column) -> dict[str, str]:
    """Definitions over `cell{j}`: `text{j}`, `gap{j}`, and unless it is a category, `x{j}`.

    x is NULL in a gap, and also where the cell cannot be read.
    """
    text = f"text{j}"
    steps = {text: f"REPLACE(LOWER(TRIM(COALESCE(CAST(cell{j} AS TEXT), ''))), '  ', ' ')"}
    if column.kind == "boolean":  # As in `predict`, any other word is a gap.
        yes, no = (f"{text} {_one_of(boolean_words(value))}" for value in (True, False))
        steps[f"x{j}"] = double(f"CASE WHEN {yes} THEN 1 WHEN {no} THEN 0 END")
        return steps | {f"gap{j}": f"x{j} IS NULL"}
    steps[f"gap{j}"] = f"{text} {_one_of(GAP_WORDS)}"
    if column.kind == "category":
        return steps
    return steps | (_date(j) if column.kind == "date" else _number(j))


def _number(j: int) -> dict[str, str]:
    # SQLite would read '1,200' as 1 and 'twelve' as 0.
    unsigned = f"REPLACE(REPLACE(LTRIM(text{j}, '+-'), 'e-', 'e'), 'e+', 'e')"
    tests = [
        _only(f"{_DIGITS}.e", unsigned),
        f"LTRIM(text{j}, '+-.') NOT LIKE 'e%'",
        f"RTRIM(text{j}, '+-.') <> ''",
        f"text{j} NOT LIKE '%.%.%'",
        f"text{j} NOT LIKE '%e'",
    ]
    return {f"x{j}": _when(tests, double(f"cell{j}"))}


def _date(j: int) -> dict[str, str]:
    """ISO 8601, with or without a time and a zone, as days since 1970-01-01."""
    text, zone, clock, valid = (f"{name}{j}" for name in ("text", "zone", "clock", "iso"))

    def field(source: str, start: int, length: int = 2) -> str:
        return double(f"'0' || SUBSTR({source}, {start}, {length})")

    shape = [
        f"{text} LIKE '____-__-__%'",
        _only(_DIGITS, f"SUBSTR({text}, 1, 4) || SUBSTR({text}, 6, 2) || SUBSTR({text}, 9, 2)"),
        f"SUBSTR({text}, 6, 2) BETWEEN '01' AND '12'",
        f"SUBSTR({text}, 9, 2) BETWEEN '01' AND '31'",
        f"SUBSTR({text}, 11, 1) IN ('', ' ', 't')",
        f"({clock} = '' OR {clock} LIKE '__:__' OR {clock} LIKE '__:__:__%')",
        f"({zone} IN ('', 'z') OR {zone} LIKE '+__%' OR {zone} LIKE '-__%')",
        _only(_DIGITS, f"SUBSTR({zone}, 2)"),
    ]
    rest = f"LTRIM(SUBSTR({text}, 12), '{_DIGITS}:.')"
    time = f"3600 * {field(clock, 1)} + 60 * {field(clock, 4)} + {field(clock, 7, 9)}"
    ahead = f"3600 * {field(zone, 2)} + 60 * {field(zone, 4)}"
    # A year that starts in March has its leap day last.
    early = f"CASE WHEN SUBSTR({text}, 6, 2) IN ('01', '02') THEN 1 ELSE 0 END"
    year, month = f"year{j}", f"month{j}"
    days = (
        f"365 * {year} + FLOOR({year} / 4) - FLOOR({year} / 100) + FLOOR({year} / 400)"
        f" + FLOOR((153 * {month} + 2) / 5) + {field(text, 9)} - 719469"
    )
    return {
        zone: f"REPLACE(REPLACE({rest}, ':', ''), ' utc', '')",
        clock: f"SUBSTR(SUBSTR({text}, 12), 1, LENGTH(SUBSTR({text}, 12)) - LENGTH({rest}))",
        valid: "\n      AND ".join(shape),
        year: _when([valid], f"{field(text, 1, 4)} - {early}"),
        month: _when([valid], f"{field(text, 6)} - 3 + 12 * {early}"),
        f"seconds{j}": _when(
            [valid], f"{time}\n      - CASE WHEN {zone} LIKE '-%' THEN -1 ELSE 1 END * ({ahead})"
        ),
        f"x{j}": _when([valid], f"(({days}) * 86400 + seconds{j}) / 86400"),
    }


def _when(tests: list[str], value: str) -> str:
    return "CASE WHEN " + "\n      AND ".join(tests) + f"\n      THEN {value} END"
