"""`symclass export`."""

import argparse
import sys
from pathlib import Path

from symclass.tables.errors import TableError


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of `symclass export` to its parser."""
    add = parser.add_argument
    add("model", type=Path, metavar="DIR", help="the folder that select wrote")
    add("--to", required=True, choices=["sql", "xlsx", "python", "latex"], help="the language")
    add("--out", type=Path, metavar="FILE", help="the file to write (default: standard output)")
    add(
        "--table",
        metavar="NAME",
        help="sql: the table, view or schema.table to read (default: data)",
    )
    add(
        "--dialect",
        metavar="NAME",
        help="sql: sqlite, duckdb, postgresql, mysql, sqlserver, bigquery, snowflake or spark "
        "(default: what the first three share)",
    )
    add("--reasons", type=int, metavar="N", help="sql: add the N strongest reasons for each label")
    add("--copy", action="append", default=[], metavar="A,B", help="sql, xlsx: columns to keep")
    add("--rows", type=int, metavar="N", help="xlsx: rows with formulas (default: up to 1000)")
    add("--force", action="store_true", help="overwrite an existing --out")


def run(
    model: Path,
    to: str,
    out: Path | None,
    table: str | None,
    dialect: str | None,
    reasons: int | None,
    copy: list[str],
    rows: int | None,
    force: bool,
) -> None:
    """Write the formula of the model in the folder `model`, in the language `to`."""
    from symclass.model.export import export, export_notes
    from symclass.model.output import check_output, output_file
    from symclass.model.store import load_model

    if out:
        check_output(out, force, folder=False)
    elif to == "xlsx" and sys.stdout.isatty():
        raise TableError("A workbook cannot be shown here; add --out FILE.xlsx.")
    loaded = load_model(model)
    # A comma separates names, unless the training table had a column of that whole name.
    lists = ([item] if item in loaded.schema.by_name else item.split(",") for item in copy)
    names = list(dict.fromkeys(name.strip() for names in lists for name in names))
    contents = export(
        loaded, to, table=table, dialect=dialect, reasons=reasons, copy=names, rows=rows
    )
    for note in export_notes(loaded, to, dialect):
        print(f"Note: {note}", file=sys.stderr)
    with output_file(out) as file:
        file.buffer.write(contents)
