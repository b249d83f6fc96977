"""A digest of the user's own files behind a classifier, so that an edit reruns its replicates."""

import ast
import hashlib
import re
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from symclass.registry import Entry

_IMPORT_PATH = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+")


def code_digest(entry: Entry) -> str:
    """Empty if all that it names is installed: a record holds the versions of that."""
    pending = [
        text
        for text in _texts([entry.estimator, entry.fixed, entry.space])
        if _IMPORT_PATH.fullmatch(text)
    ]
    modules: dict[str, list[bytes]] = {}
    while pending:
        if (name := pending.pop().partition(".")[0]) not in modules:
            modules[name] = [path.read_bytes() for path in _own_files(name)]
            pending += [other for source in modules[name] for other in _imports(source)]
    sources = [source for name in sorted(modules) for source in modules[name]]
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:16] if sources else ""


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


def _own_files(module: str) -> list[Path]:
    """Those of a top-level module or package, found as a job finds it but not imported."""
    if module in ("", "symclass") or module in sys.stdlib_module_names:
        return []
    spec = PathFinder.find_spec(module, [str(Path.cwd())])
    with suppress(ImportError, ValueError):
        spec = spec if spec and spec.origin else find_spec(module) or spec
    if spec is None:
        return []
    places = [
        Path(each).resolve() for each in spec.submodule_search_locations or [spec.origin or ""]
    ]
    installed = Path(sysconfig.get_path("purelib")).name  # site-packages, wherever it lies
    own = [place for place in places if installed not in place.parts]
    return sorted(
        path for place in own for path in ([place] if place.is_file() else place.rglob("*.py"))
    )


def _imports(source: bytes) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # Importing it will say so.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module or ""
