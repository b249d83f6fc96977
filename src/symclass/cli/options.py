"""The command-line options that several verbs share."""

import argparse
from pathlib import Path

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


def add_column_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that override what is inferred about a table's columns."""
    from symclass.selection.options import COLUMNS

    add_select_options(parser, COLUMNS)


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
