"""`symclass select`: find the best classifier and formula for a table."""

import argparse
import atexit
import gc
import os
import time
import warnings
from pathlib import Path
from typing import Any

from symclass.cli.options import add_select_options, add_shared_options, add_training_table
from symclass.selection.interrupts import Terminated
from symclass.selection.options import COLUMNS, FORMULA, LABELS, SCORES, SEARCH
from symclass.tables.errors import TableError


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments to its parser."""
    add_training_table(parser)
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="the folder for the model"
    )
    add_shared_options(parser)
    for heading in (COLUMNS, SCORES, LABELS, FORMULA, SEARCH):
        add_select_options(parser, heading)


def run(**options: Any) -> None:
    """Select and save a model, and print the summary."""
    # This must precede the imports. On macOS, torch and a booster can crash with more threads.
    os.environ["OMP_NUM_THREADS"] = "1"
    # On a small table, imports take most of the time. They create many objects and little garbage,
    # so the garbage collector is made to run rarely, and to skip its work at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    started, limit = time.monotonic(), options["time_limit"]
    from symclass.api import select
    from symclass.model.saving import SavingWarning
    from symclass.model.store import FORMULA_FILE, PAGE_FILE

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
        raise TableError(f"The model is in {folder}, as {options['out']} could not be used.")
