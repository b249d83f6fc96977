"""`symclass update`: refit a saved model to a new table."""

import argparse
from pathlib import Path
from typing import Any

from symclass.cli.options import add_model_and_table, add_scoring_options, add_shared_options


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments to its parser."""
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


def run(**options: Any) -> None:
    """Update and save the model. `update` itself prints the summary."""
    from symclass.api import update

    update(**options)
    print(f"\nSaved the new model and its report in {options['out']}")
