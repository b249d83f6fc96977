"""The `symclass` command. Each subcommand imports what it needs, so that help is instant."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from symclass.data.table_cells import TableError
from symclass.selection.options import CLASSIFIERS, DEFAULT_TRIALS

_TABLE_HELP = "a CSV or TSV file (gzipped or not), an xlsx workbook or a Parquet file"


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments[:1] == ["run"]:  # Everything after it is Snakemake's, even --help.
        from symclass.launch import run_workflow

        return run_workflow(arguments[1:])
    options = vars(_parser().parse_args(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Labels may lie outside the locale's alphabet.
    try:
        {"select": _select, "predict": _predict}[options.pop("command")](**options)  # type: ignore[operator]
        sys.stdout.flush()
    except BrokenPipeError:  # As under `| head`. Python would flush, and fail, again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (TableError, OSError) as error:
        print(f"symclass: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("symclass: Interrupted.", file=sys.stderr)
        return 130
    return 0


def _select(**options: Any) -> None:
    from symclass.api import FORMULA_FILE, PAGE_FILE, select

    selection, out = select(**options), options["out"]
    formula = f" and {out / FORMULA_FILE}" if selection.formula else ""
    print(f"{selection}\n\nSaved the model, with {out / PAGE_FILE}{formula}")


def _predict(
    model: Path, table: Path, out: Path | None, formula: bool, encoding: str, force: bool
) -> None:
    from symclass.data.table_files import read_table
    from symclass.selection.output import check_output, spreadsheet_text, write_predictions
    from symclass.selection.store import load_model

    if out:
        if out.exists() and table.exists() and out.samefile(table):
            raise TableError(f"{out} is the table itself; choose another --out.")
        check_output(out, force, folder=False)
    loaded = load_model(model)
    names = [column.name for column in loaded.columns]
    raw = read_table(table, names, encoding)
    probabilities = loaded.predict_proba(raw, formula=formula)
    for label in loaded.classes:
        if spreadsheet_text(label) != str(label):
            raw.notes.append(
                f"{label} is written after an apostrophe, or spreadsheets would run it."
            )
    for note in raw.notes:
        print(f"Note: {note}", file=sys.stderr)
    if out is None:
        write_predictions(sys.stdout, loaded.classes, probabilities)
    else:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("w", encoding="utf-8", newline="") as file:
            write_predictions(file, loaded.classes, probabilities)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="symclass", description="Classification through evolutionary symbolic regression."
    )
    parser.add_argument("--version", action="version", version=f"symclass {version('symclass')}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        # An abbreviation that works today would have to work for ever.
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    _select_options(command("select", "find the best classifier, and a formula, for your table"))
    _predict_options(command("predict", "predict new rows with a model that select saved"))
    command("run", "run a study in the current folder; takes Snakemake's options")
    return parser


def _select_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help=_TABLE_HELP)
    add("--target", required=True, metavar="COLUMN", help="the column of labels")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder for the model")
    add("--trials", type=int, default=DEFAULT_TRIALS, metavar="N", help="(default: %(default)s)")
    add("--time-limit", type=float, metavar="SECONDS", help="end the search after this long")
    add("--seed", type=int, default=0, metavar="N", help="(default: %(default)s)")
    add("--classifiers", metavar="A,B", help=f"some of {', '.join(CLASSIFIERS)} (default: all)")
    for option, text in {
        "--ignore": "columns to leave out",
        "--categorical": "columns to read as categories, whatever they hold",
        "--keep": "columns to use although they look like identifiers",
    }.items():
        add(option, action="append", default=[], metavar="A,B", help=text)
    _shared_options(parser)


def _predict_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="DIR", help="the folder that select wrote")
    add("table", type=Path, metavar="TABLE", help=_TABLE_HELP)
    add("--out", type=Path, metavar="FILE", help="the CSV file to write (default: standard output)")
    add("--formula", action="store_true", help="predict with the formula, not with the winner")
    _shared_options(parser)


def _shared_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", default="utf-8", help="of a text file (default: utf-8)")
    parser.add_argument("--force", action="store_true", help="overwrite an existing --out")
