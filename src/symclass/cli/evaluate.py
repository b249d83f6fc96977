"""`symclass evaluate`: score a saved model on a new table."""

import argparse
from pathlib import Path
from typing import Any

from symclass.cli.options import add_model_and_table, add_scoring_options, add_shared_options


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments to its parser."""
    add = parser.add_argument
    add_model_and_table(parser)
    add("--out", type=Path, metavar="DIR", help="the folder for a report")
    add("--formula", action="store_true", help="evaluate the formula instead of the model")
    add("--against", type=Path, metavar="DIR", help="another model, to compare on the same rows")
    add_scoring_options(parser)
    add_shared_options(parser)


def run(**options: Any) -> None:
    """Evaluate the model, and print the summary."""
    from symclass.api import evaluate
    from symclass.model.store import PAGE_FILE

    evaluation = evaluate(**options)
    print(evaluation)
    if evaluation.folder:
        print(f"\nThe report is {evaluation.folder / PAGE_FILE}")
