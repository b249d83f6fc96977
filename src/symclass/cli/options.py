"""The options that several verbs take."""

import argparse

TABLE_HELP = "a CSV, TSV, xlsx, Parquet, Feather, Stata, SAS or JSON lines file"


def add_shared_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding", default="utf-8", help="the encoding of a text file (default: utf-8)"
    )
    parser.add_argument("--force", action="store_true", help="overwrite an existing --out")
