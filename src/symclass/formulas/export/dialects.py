"""The differences between the SQL dialects that a formula can be exported to.

The library sqlglot translates names, literals, types and standard functions. A `Dialect` holds what
sqlglot cannot know, because it depends on how a database behaves and not on its syntax.
"""

import re
from functools import cache
from typing import NamedTuple

from symclass.errors import TableError, option

_SAFE_EXP = "EXP(CASE WHEN ABS({0}) < 700 THEN {0} ELSE 700 * SIGN({0}) END)"
_PLAIN_NAME = r"[^\W\d]\w*"
_NAME = rf'{_PLAIN_NAME}|"(?:[^"\0]|"")+"'


class Dialect(NamedTuple):
    """One database's SQL. In each template, {0} stands for a cell or a number."""

    title: str
    sqlglot: str  # sqlglot's name for the dialect
    days: str  # It converts a date to days since 1970-01-01.
    # For a cell that holds text, these two conditions must be false or raise an error. Every
    # database converts some text implicitly, but none does so by the rules of `predict`.
    is_number: str = "COALESCE({0}, 0) < 1e300"
    is_date: str = "{0} IS NOT NULL"
    exp: str = _SAFE_EXP  # Most databases raise an error where EXP overflows or underflows.
    exact: str = "{0}"  # It makes the comparison of a text sensitive to case and accents.
    materializes: bool = False  # whether it has AS MATERIALIZED
    has_booleans: bool = True  # whether a comparison can be used as a value
    # Whether a step is computed again at each use. If so, the usual cells get a fast path.
    recomputes: bool = False

    def identifier(self, name: str) -> str:
        """Return the name of a column or a table as a quoted identifier."""
        from sqlglot import exp

        if self.sqlglot == "snowflake" and re.fullmatch("[a-z_][a-z0-9_]*", name):
            name = name.upper()  # That is how Snowflake stores a name that was not quoted.
        return exp.to_identifier(_without_nul(name), quoted=True).sql(self.sqlglot)

    def literal(self, text: str) -> str:
        """Return `text` as a string literal."""
        from sqlglot import exp

        literal = exp.Literal.string(_without_nul(text)).sql(self.sqlglot)
        return f"N{literal}" if self.sqlglot == "tsql" else literal

    def table(self, name: str) -> str:
        """Return a table's name in quotes.

        A name that is valid in a query, such as schema.Table, keeps the meaning that it has there.
        Any other text is taken as one identifier.
        """
        if not re.fullmatch(rf"(?:{_NAME})(?:\.(?:{_NAME})){{0,2}}", name):
            return self.identifier(name)
        parts = []
        for part in re.findall(_NAME, name):
            if part.startswith('"'):
                part = part[1:-1].replace('""', '"')
            elif self.sqlglot in ("postgres", "snowflake"):
                part = part.encode().lower().decode()  # These fold a bare name's ASCII letters.
            parts.append(self.identifier(part))
        return ".".join(parts)

    def translate(self, template: str) -> str:
        """Translate a template of standard SQL, with fields such as {0}, into this dialect."""
        return _translated(template, self.sqlglot)


@cache
def _translated(template: str, dialect: str) -> str:
    import sqlglot

    sql = sqlglot.transpile(re.sub(r"\{(\d)\}", r"argument\1", template), write=dialect)[0]
    return re.sub(r"argument(\d)", r"{\1}", sql).replace("VARCHAR(MAX)", "NVARCHAR(MAX)")


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise TableError(f"SQL cannot hold the NUL character in {text!r}.")
    return text


_SQLITE = Dialect(
    "SQLite",
    "sqlite",
    "JULIANDAY({0}) - 2440587.5",
    is_date="DATE(SUBSTR({0}, 1, 10), '+0 days') = SUBSTR({0}, 1, 10)",
    exp="EXP({0})",
    materializes=True,
    recomputes=True,
)
_EPOCH = "CAST(EXTRACT(EPOCH FROM {0}) AS DOUBLE PRECISION) / 86400"
DIALECTS = {
    "sqlite": _SQLITE,
    "duckdb": Dialect("DuckDB", "duckdb", _EPOCH, exp="EXP({0})", materializes=True),
    "postgresql": Dialect("PostgreSQL", "postgres", _EPOCH, materializes=True),
    "mysql": Dialect(
        "MySQL and MariaDB",
        "mysql",
        "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0}) / 86400e6",
        is_number="CHARSET({0}) = 'binary'",
        is_date="CHARSET({0}) = 'binary'",
        exact="CONVERT({0} USING utf8mb4) COLLATE utf8mb4_bin",
    ),
    "sqlserver": Dialect(
        "SQL Server",
        "tsql",
        "DATEDIFF_BIG(MILLISECOND, '19700101', {0}) / 86400e3",
        is_number="CAST(SQL_VARIANT_PROPERTY({0}, 'BaseType') AS VARCHAR) NOT LIKE '%char'",
        is_date="CAST(SQL_VARIANT_PROPERTY({0}, 'BaseType') AS VARCHAR) LIKE '%date%'",
        exact="{0} COLLATE Latin1_General_100_BIN2",
        has_booleans=False,
    ),
    "bigquery": Dialect(
        "BigQuery",
        "bigquery",
        "UNIX_MICROS(CAST({0} AS TIMESTAMP)) / 86400e6",
    ),
    "snowflake": Dialect(
        "Snowflake",
        "snowflake",
        "DATE_PART(EPOCH_MILLISECOND, CAST({0} AS TIMESTAMP_TZ)) / 86400e3",
        is_number="NOT IS_VARCHAR(TO_VARIANT({0}))",
        is_date="NOT IS_VARCHAR(TO_VARIANT({0}))",
    ),
    "spark": Dialect(
        "Spark",
        "spark",
        "UNIX_MICROS(CAST({0} AS TIMESTAMP)) / 86400e6",
        is_number="TYPEOF({0}) <> 'string'",
        is_date="TYPEOF({0}) IN ('date', 'timestamp', 'timestamp_ntz')",
        exp="EXP({0})",
    ),
}
# The default dialect. PostgreSQL's syntax also works in SQLite and DuckDB. The three have no date
# functions in common, so a formula with dates runs only in SQLite.
PORTABLE = _SQLITE._replace(
    title="SQLite, DuckDB and PostgreSQL", sqlglot="postgres", exp=_SAFE_EXP
)


def dialect_named(name: str | None) -> Dialect:
    """Return the dialect that a user has named, or the portable one for None.

    Letter case and punctuation are ignored, and sqlglot's names are accepted too.
    """
    if name is None:
        return PORTABLE
    key = re.sub(r"[\W_]", "", name).lower()
    key = {"mariadb": "mysql", "mssql": "sqlserver"}.get(key, key)
    for our_name, dialect in DIALECTS.items():
        if key in (our_name, dialect.sqlglot):
            return dialect
    raise TableError(
        f"There is no {option('dialect')} {name!r}; choose from {', '.join(DIALECTS)}."
    )
