"""`symclass inspect`."""

import argparse
from pathlib import Path
from typing import Any

from symclass.cli.options import add_column_options, add_shared_options, add_training_table


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of `symclass inspect` to its parser."""
    add_training_table(parser)
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="write them as YAML, to edit and give to --columns"
    )
    add_shared_options(parser)
    add_column_options(parser)


def run(**options: Any) -> None:
    """Print how each column of a table would be read and used."""
    from symclass.api import inspect

    print(inspect(**options))
