"""`symclass predict`."""

import argparse
import gc
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from symclass.cli.options import add_model_and_table, add_shared_options
from symclass.tables.errors import TableError

if TYPE_CHECKING:
    from symclass.tables.io import Batches, RawTable


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of `symclass predict` to its parser."""
    add = parser.add_argument
    add_model_and_table(parser)
    add("--out", type=Path, metavar="FILE", help="the CSV file to write (default: standard output)")
    add(
        "--formula", action="store_true", help="predict with the formula, where it is not the model"
    )
    add("--copy", action="append", default=[], metavar="A,B", help="columns to carry through")
    add("--reasons", type=int, metavar="N", help="add the N strongest reasons for each row's label")
    add_shared_options(parser)


def run(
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
        from symclass.model.output import check_output, output_file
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
