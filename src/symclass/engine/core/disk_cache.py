"""What Numba's disk cache lacks: an eye on a kernel's callees, a lock, and a word to the user."""

import hashlib
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from numba.core import event

from symclass._compat import wrap_compiler

_ENGINE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from symclass\.engine\.?([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

# Taken before any file's lock. Otherwise one thread could hold that and wait for Numba's
# compiler, while another holds the compiler and waits for the file.
_THREADS = threading.RLock()


def _imported(source: Path) -> Iterator[Path]:
    """The engine's files that a file imports, whether as modules or for their names."""
    for package, names in _IMPORT.findall(source.read_text(encoding="utf-8")):
        base = _ENGINE.joinpath(*package.split("."))
        candidates = [base, *(base / name for name in re.findall(r"\w+", names))]
        yield from filter(Path.is_file, (path.with_suffix(".py") for path in candidates))


@cache
def digest(source: Path) -> str:
    """A digest of a file, and of all the engine's files that it depends on."""
    found = [source]
    for path in found:
        found += [new for new in dict.fromkeys(_imported(path)) if new not in found]
    return hashlib.sha256(b"".join(path.read_bytes() for path in found)).hexdigest()[:10]


class _Notice(event.Listener):
    """Says, once in a process, that a wait is the compiler's. Loading from disk is no event."""

    given = False

    def on_start(self, _event: event.Event) -> None:
        if not _Notice.given:
            _Notice.given = True
            print("symclass is compiling its engine for this CPU, once.", file=sys.stderr)

    def on_end(self, _event: event.Event) -> None:
        pass


def take_turns(kernel: Any) -> Any:
    """Let one process at a time load a cached kernel, or compile and save it.

    A kernel has one index for all CPUs. Two kinds of node that write it at once can leave the
    entry of one pointing to the other's machine code. Jobs that waited find the work done.
    """
    function = kernel.py_func
    name = f"{Path(function.__code__.co_filename).stem}.{function.__name__}.lock"

    def in_turn(load_or_compile: Callable[[Any], Any], signature: Any) -> Any:
        with _THREADS, ExitStack() as stack, event.install_listener("numba:compile", _Notice()):
            with suppress(OSError, NotImplementedError):  # A file system may have no locks.
                stack.enter_context(FileLock(Path(kernel.stats.cache_path, name)))
            return load_or_compile(signature)

    return wrap_compiler(kernel, in_turn)
