"""The command's verbs. Each has the functions `add_VERB_arguments(parser)` and `run_VERB(...)`.

Slow imports are inside those functions, so that help appears at once and a verb loads only what it
needs.
"""

import argparse
import atexit
import gc
import os
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symclass._files import check_output, output_file
from symclass.errors import TableError

if TYPE_CHECKING:
    from symclass.tables.io import Batches, RawTable

TABLE_HELP = "a CSV, TSV, workbook, Parquet, Feather, Stata, SAS, SPSS or JSON lines file"
# The type of a value, by the word that stands for it in the help. Any other value is text.
_TYPES = {"N": int, "P": float, "SECONDS": float, "FILE": Path, "TABLE": Path}


def flag(keyword: str) -> str:
    """Return the flag of the option that has this keyword in Python."""
    return "--" + keyword.replace("_", "-")


def add_training_table(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that name a training table and its target column."""
    parser.add_argument("table", type=Path, metavar="TABLE", help=TABLE_HELP)
    parser.add_argument("--target", required=True, metavar="COLUMN", help="the column to predict")


def add_model_and_table(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that name a saved model and a new table."""
    parser.add_argument("model", type=Path, metavar="DIR", help="the folder that select wrote")
    parser.add_argument("table", type=Path, metavar="TABLE", help=TABLE_HELP)


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    """Add the options for scoring a saved model on a new table."""
    add = parser.add_argument
    add("--by", metavar="COLUMN", help="also give the scores for each value of this column")
    add("--group", metavar="COLUMN", help="groups such as patients (default: as in training)")
    add("--weight", metavar="COLUMN", help="sampling weights (default: as in training)")


def add_shared_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of every verb that reads a table and writes files."""
    parser.add_argument(
        "--encoding", default="utf-8", help="the encoding of a text file (default: utf-8)"
    )
    parser.add_argument("--force", action="store_true", help="overwrite an existing --out")


def add_select_options(parser: argparse.ArgumentParser, heading: str) -> None:
    """Add a flag for each field of `select`'s `Options` that is listed under this heading.

    An option whose default is False is a switch. One whose default is () can be repeated.
    """
    # `symclass predict` uses this module too, and must not import the search.
    from symclass.selection.options import options_under

    group = parser.add_argument_group(heading)
    for field in options_under(heading):
        metavar = field.metadata["metavar"]
        settings = {"metavar": metavar, "type": _TYPES.get(metavar), "default": field.default}
        if field.default is False:
            settings = {"action": "store_true"}
        elif field.default == ():
            settings |= {"action": "append", "default": []}
        group.add_argument(flag(field.name), help=field.metadata["help"], **settings)


def add_inspect_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `symclass inspect` to its parser."""
    from symclass.selection.options import COLUMNS

    add_training_table(parser)
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="write them as YAML, to edit and give to --columns"
    )
    add_shared_options(parser)
    add_select_options(parser, COLUMNS)


def run_inspect(**options: Any) -> None:
    """Print how each column of a table would be read and used."""
    from symclass.api import inspect

    print(inspect(**options))


def add_select_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `symclass select` to its parser."""
    from symclass.selection.options import COLUMNS, FORMULA, LABELS, SCORES, SEARCH

    add_training_table(parser)
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="the folder for the model"
    )
    add_shared_options(parser)
    for heading in (COLUMNS, SCORES, LABELS, FORMULA, SEARCH):
        add_select_options(parser, heading)


def run_select(**options: Any) -> None:
    """Select and save a model, and print the summary."""
    # This must precede the imports. On macOS, torch and a booster can crash with more threads.
    os.environ["OMP_NUM_THREADS"] = "1"
    # On a small table, imports take most of the time. They create many objects and little garbage,
    # so the garbage collector is made to run rarely, and to skip its work at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    started = time.monotonic()
    limit = options["time_limit"]
    from symclass.api import select
    from symclass.model.saving import SavingWarning
    from symclass.model.store import FORMULA_FILE, PAGE_FILE
    from symclass.selection.interrupts import Terminated

    if limit and limit > 0:  # The imports count against the limit, but take at most half of it.
        options["time_limit"] = max(limit - (time.monotonic() - started), limit / 2)

    # The summary has a note for each of these warnings.
    with warnings.catch_warnings(action="ignore", category=SavingWarning):
        try:
            result = select(**options)
        except Terminated as termination:
            result = termination.result
    folder = result.folder or options["out"]
    print(f"{result}\n\nSaved the model in {folder}")
    if (folder / PAGE_FILE).exists():
        print(f"The report, which explains each score, is {folder / PAGE_FILE}")
    if result.formula and (folder / FORMULA_FILE).exists():
        print(f"The formula as Python code is {folder / FORMULA_FILE}")
    if folder != options["out"]:  # Fail, so that a script does not go on to use what is in --out.
        raise TableError(
            f"The model was saved in {folder}, because {options['out']} could not be used."
        )


def add_predict_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `symclass predict` to its parser."""
    add = parser.add_argument
    add_model_and_table(parser)
    add("--out", type=Path, metavar="FILE", help="the CSV file to write (default: standard output)")
    add(
        "--formula", action="store_true", help="predict with the formula, where it is not the model"
    )
    add("--copy", action="append", default=[], metavar="A,B", help="columns to carry through")
    add("--reasons", type=int, metavar="N", help="add the N strongest reasons for each row's label")
    add_shared_options(parser)


def run_predict(
    model: Path,
    table: Path,
    out: Path | None,
    formula: bool,
    copy: list[str],
    reasons: int | None,
    encoding: str,
    force: bool,
) -> None:
    """Write the predictions of the model in the folder `model` for the rows in the file `table`."""
    with _quick_imports():
        from symclass.model.predictions import write_predictions
        from symclass.model.store import load_model
        from symclass.tables.io import open_batches

    if out:
        if out.exists() and table.exists() and out.samefile(table):
            raise TableError(f"{out} is the table itself; choose another --out.")
        check_output(out, force, folder=False)
    loaded = load_model(model)
    batches = open_batches(table, [column.name for column in loaded.columns], encoding)
    with output_file(out) as file:
        with _progress_bar(batches) as tracked:
            notes = write_predictions(
                file, loaded, tracked, formula=formula, copy=copy, reasons=reasons
            )
        for note in notes:
            print(f"Note: {note}", file=sys.stderr)


@contextmanager
def _quick_imports() -> Iterator[None]:
    """Keep the garbage collector away from what a new process imports, which is never garbage.

    Searching it, during the imports and again at exit, takes as long as predicting 100,000 rows.
    """
    if "pandas" in sys.modules:  # Another program has called the command, so leave it alone.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _progress_bar(batches: "Batches") -> Iterator["Batches"]:
    """Yield the same batches, which advance a progress bar if there are several."""
    with ExitStack() as bars:

        def read() -> Iterator["RawTable"]:
            bars.close()  # A second pass over the file gets a bar of its own.
            for batch in batches.read():
                if batch.offset == 0 and batch.is_last:
                    yield batch
                    return
                if batch.offset == 0:
                    from tqdm import tqdm

                    # A log file keeps every redraw, so it gets few.
                    interval = 0.1 if sys.stderr.isatty() else 5
                    options = {"unit": " rows", "unit_scale": True, "mininterval": interval}
                    bar = bars.enter_context(tqdm(None, "Predicting", batches.n_rows, **options))
                yield batch
                bar.update(len(batch.cells))

        yield batches._replace(read=read)


def add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `symclass evaluate` to its parser."""
    add = parser.add_argument
    add_model_and_table(parser)
    add("--out", type=Path, metavar="DIR", help="the folder for a report")
    add("--formula", action="store_true", help="evaluate the formula instead of the model")
    add("--against", type=Path, metavar="DIR", help="another model, to compare on the same rows")
    add_scoring_options(parser)
    add_shared_options(parser)


def run_evaluate(**options: Any) -> None:
    """Evaluate the model, and print the summary."""
    from symclass.api import evaluate
    from symclass.model.store import PAGE_FILE

    evaluation = evaluate(**options)
    print(evaluation)
    if evaluation.folder:
        print(f"\nThe report is {evaluation.folder / PAGE_FILE}")


def add_update_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `symclass update` to its parser."""
    add = parser.add_argument
    add_model_and_table(parser)
    add("--out", required=True, type=Path, metavar="DIR", help="the folder for the new model")
    add(
        "--refit",
        choices=("intercept", "slope", "coefficients"),
        default="intercept",
        help="what to fit to the new rows (default: %(default)s)",
    )
    add_scoring_options(parser)
    add_shared_options(parser)


def run_update(**options: Any) -> None:
    """Update and save the model. `update` itself prints the summary."""
    from symclass.api import update

    update(**options)
    print(f"\nSaved the new model and its report in {options['out']}")


def add_export_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `symclass export` to its parser."""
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


def run_export(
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
    from symclass.model.saving import export, export_notes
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
