"""Put one dataset into the cache."""

from importlib import import_module
from typing import Any

from symclass.datasets.fetch import fetch
from symclass.datasets.source import Source


def preload(arguments: dict[str, Any]) -> None:
    if arguments["source"]["kind"] == "builtin":
        import_module("symclass.datasets.builtin")


def run(arguments: dict[str, Any]) -> None:
    fetch(Source(**arguments["source"]), arguments["pmlb_source"])
