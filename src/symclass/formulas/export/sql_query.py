"""Named steps as one SELECT, in the SQL that SQLite, DuckDB and PostgreSQL share.

The user's text appears only in quoted names and string literals.
"""

import re
from collections.abc import Sequence

from symclass.formulas.export.cells.columns import BATCH
from symclass.formulas.export.cells.language import Cell, Language
from symclass.formulas.export.infix import plain_number
from symclass.tables.cells import Column
from symclass.tables.errors import TableError

_WIDEST = 1600  # columns of a row in PostgreSQL. SQLite has 2,000.
_PLAIN_NAME = r"[^\W\d]\w*"
_NAME = rf'{_PLAIN_NAME}|"(?:[^"\0]|"")+"'


def identifier(name: str) -> str:
    return '"' + _without_nul(name).replace('"', '""') + '"'


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise TableError(f"SQL cannot hold the NUL character in {text!r}.")
    return text


def _unquoted(name: str) -> str:
    """The name that PostgreSQL gives to what was made without quotes."""
    return name.encode().lower().decode()


def table_name(name: str) -> str:
    """As the user would write it in a query, such as schema.Table; or else just one name."""
    if not re.fullmatch(rf"(?:{_NAME})(?:\.(?:{_NAME})){{0,2}}", name):
        return identifier(name)
    return ".".join(n if n[0] == '"' else identifier(_unquoted(n)) for n in re.findall(_NAME, name))


class Query(Language):
    templates = {  # noqa: RUF012
        "length": "LENGTH({})",
        "lower": "LOWER({})",
        "trim": "TRIM({})",
        "replace": "REPLACE({}, {}, {})",
        "part": "SUBSTR({}, {}, {})",
        "join": "{} || {}",
        "same": "{} = {}",
        "number": "CAST({} AS DOUBLE PRECISION)",
        "double": "CAST({} AS DOUBLE PRECISION)",
        "floor": "FLOOR(CAST({} AS DOUBLE PRECISION))",
    }

    def __init__(self) -> None:
        self.steps = {"place": "ROW_NUMBER() OVER ()"}
        self._sources: dict[str, bool] = {}  # The columns read, and whether each holds dates.
        self._after: dict[str, int] = {}  # A step waits for so many of those before it.
        self._n_read = self._batch_start = 0

    def source(self, name: str, dates: bool = False) -> str:
        self._sources[name] = dates or self._sources.get(name, False)
        # Unless it is qualified, SQLite takes the quoted name of an absent column for a string.
        return self.step("cell", f"source.{identifier(name)}")

    def cell(self, column: Column) -> Cell:
        # Columns are read a batch at a time, as all their steps together would be too wide.
        self._batch_start = self._batch_start if self._n_read % BATCH else len(self.steps)
        self._n_read += 1
        cell = self.source(column.name, column.kind == "date")
        text = self.step("text", f"COALESCE(CAST({cell} AS TEXT), '')")
        self._after[text] = self._batch_start
        if column.kind != "number":
            return Cell(text)
        # The three share no test of a type. Two of them give a literal the type of its column,
        # and in SQLite any number comes before any text, but writes only 15 of its digits.
        strict = f"CAST(COALESCE(NULLIF({cell}, {cell}), ' 1') AS TEXT) <> ' 1'"
        strict = self.step("strict", f"{strict} AND {self.only('0123456789.eE+-', text)}")
        loose = f"COALESCE(COALESCE({cell}, NULL) < ' 0', FALSE) AND {text} >= ' 0'"
        typed = self.step("typed", f"{text} <> '' AND ({strict} OR {loose})")
        value = self.first([(strict, self.call("number", text))], self.call("double", cell))
        return Cell(text, typed, value)

    def step(self, name: str, expression: str) -> str:
        self.steps[name := f"{name}_{len(self.steps)}"] = expression
        return name

    def in_any_row(self, name: str, condition: str) -> str:
        return self.step(name, f"MAX({self.first([(condition, 1)], 0)}) OVER () = 1")

    def literal(self, text: str) -> str:
        return "'" + _without_nul(text).replace("'", "''") + "'"

    def constant(self, number: float) -> str:
        """With an exponent, a literal is neither an integer nor one of DuckDB's decimals."""
        text = plain_number(number)
        return text if "e" in text else f"{text}e0"

    def one_of(self, value: str, options: Sequence[str] | Sequence[float]) -> str:
        items = (self.literal(o) if isinstance(o, str) else self.constant(o) for o in options)
        return f"{value} IN ({', '.join(items)})"

    def only(self, characters: str, value: str) -> str:
        return f"LTRIM({value}, {self.literal(characters)}) = ''"

    def all(self, *conditions: str) -> str:
        return f"({' AND '.join(conditions)})" if conditions[1:] else conditions[0]

    def any(self, *conditions: str) -> str:
        return f"({' OR '.join(conditions)})" if conditions[1:] else conditions[0]

    def first(self, cases: Sequence[tuple[str, object]], otherwise: object) -> str:
        whens = " ".join(f"WHEN {condition} THEN {value}" for condition, value in cases)
        return f"CASE {whens} ELSE {otherwise} END"

    def text(self, table: str, results: list[str]) -> str:
        """One common table expression for each depth of steps.

        Each passes on only what a later one needs. They are materialized, or a planner would copy
        every step into each of its uses.
        """
        depth, last_use = self._depths(results)
        end = depth.pop("")
        prefix = "stage" if re.match('"?(step|source)', table.lower()) else "step"
        blocks, opening, previous = self._opening(table_name(table), prefix)
        for level in range(end):
            live = [name for name in depth if depth[name] <= level < last_use[name]]
            if len(live) > _WIDEST:
                raise TableError(
                    "This formula reads too many columns for a database; select a smaller one with "
                    "--max-nodes, or export it --to python."
                )
            carried = ", ".join(name for name in live if depth[name] < level)
            if new := [f"{self.steps[name]} AS {name}" for name in live if depth[name] == level]:
                items = ",\n    ".join(filter(None, [carried, *new]))
                body = f"{opening}  SELECT\n    {items}\n  FROM {previous}"
                blocks.append(f"{prefix}{level} AS MATERIALIZED (\n{body}\n)")
                opening, previous = "", f"{prefix}{level}"
        selected = ",\n  ".join(results)
        last = f"SELECT\n  {selected}\nFROM {previous}\nORDER BY {previous}.place"
        return f"WITH {', '.join(blocks)}\n{last}\n"

    def _depths(self, results: list[str]) -> tuple[dict[str, int], dict[str, int]]:
        """The level of each step, and of its last use. The results are the step ""."""
        depth: dict[str, int] = {}
        last_use: dict[str, int] = {}
        deepest = [0]  # among so many of the first steps
        for name, sql in [*self.steps.items(), ("", " ".join([*results, "place"]))]:
            needs = depth.keys() & re.findall(r"\w+", re.sub(r"""'[^']*'|"[^"]*\"""", "", sql))
            level = 1 + max((depth[need] for need in (needs if name else depth)), default=0)
            level = max(level, deepest[self._after.get(name, 0)])
            level = 0 if name == "place" or sql.startswith("source.") else level
            last_use |= {need: max(last_use[need], level) for need in needs}
            depth[name] = last_use[name] = level
            deepest.append(max(deepest[-1], level))
        return depth, last_use

    def _opening(self, table: str, prefix: str) -> tuple[list[str], str, str]:
        """Any block before the steps, what the first step begins with, and what it reads."""
        if not any(dates or name != _unquoted(name) for name, dates in self._sources.items()):
            return [], "", f"{table} AS source"
        items = ",\n    ".join(
            f"{self._in_postgresql(name, dates)} AS {identifier(name)}"
            for name, dates in self._sources.items()
        )
        block = (
            f"{prefix}_table AS (\n"
            "  -- For PostgreSQL alone, which folds unquoted names and has many styles of dates.\n"
            f"  -- The others take {prefix}_table below to mean {prefix.upper()}_TABLE.\n"
            f"  SELECT\n    {items}\n  FROM {table} AS source\n)"
        )
        opening = f'  WITH "{prefix.upper()}_TABLE" AS (SELECT * FROM {table})\n'
        return [block], opening, f"{prefix}_table AS source"

    def _in_postgresql(self, name: str, dates: bool) -> str:
        value = f"source.{identifier(name)}"
        if name != _unquoted(name):
            # A name that the inner scope lacks is looked up in the outer one. The last is an error.
            absent = self.literal(f"there is no column {name}")
            value = f"CAST({absent} || SUBSTR(CAST(source AS TEXT), 1, 0) AS INTEGER)"
            for spelling in map(identifier, (_unquoted(name), name)):
                inner = f"(SELECT {spelling} FROM (SELECT source.*) AS own)"
                value = f"(SELECT {inner} FROM (SELECT {value} AS {spelling}) AS otherwise)"
        return f"json_extract_path_text(json_build_object('v', {value}), 'v')" if dates else value
