"""The job that downloads, copies or generates one dataset."""

from importlib import import_module
from typing import Any

from symclass.datasets.fetch import fetch
from symclass.datasets.source import Source


def preload(arguments: dict[str, Any]) -> None:
    """Import the generators of the built-in datasets, if the job needs them."""
    if arguments["source"]["kind"] == "builtin":
        import_module("symclass.datasets.builtin")


def run(arguments: dict[str, Any]) -> None:
    """Put the dataset into resources/."""
    fetch(Source(**arguments["source"]), arguments["pmlb_source"])
