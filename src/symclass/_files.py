"""Files: writing them whole and without losing others, and finding the bundled workflow."""

import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, TextIO

from symclass.errors import TableError, option

_SPOOLED_BYTES = 1 << 23  # Output for a pipe waits in memory up to this size, and then on disk.


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path at which to build a file or a folder.

    It replaces `path` if the block ends without an error, and is deleted otherwise.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as staging:
        new, old = Path(staging, "new"), Path(staging, "old")
        yield new
        if path.exists():
            shutil.copymode(path, new)
        if new.is_file():
            with new.open("rb") as file:
                os.fsync(file.fileno())
        try:
            if new.is_dir() and path.exists():  # Only an empty folder can be replaced in one step.
                path.rename(old)
            new.replace(path)
        finally:
            if old.exists() and not path.exists():
                old.rename(path)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace the file at `path` in one step. Text is written as UTF-8."""
    with replacing(path) as new:
        new.write_bytes(content.encode() if isinstance(content, str) else content)


class WriteError(OSError):
    """A failed write, with the file's name."""


def check_output(path: Path, force: bool, *, folder: bool, name: str = "out") -> None:
    """Raise TableError if writing to `path` would fail, or overwrite something without `force`.

    Call it before the work is done. `folder` says whether a folder is to be written, and `name` is
    the option that gave the path.
    """
    if path.exists():
        if path.is_dir() != folder:
            raise TableError(
                f"{path} is a {'file' if folder else 'folder'}; choose another {option(name)}."
            )
        if not force and (any(path.iterdir()) if folder else path.stat().st_size):
            raise TableError(
                f"{path} already exists; choose another {option(name)}, or add {option('force')}."
            )
    parent = next(above for above in (path, *path.absolute().parents) if above.exists())
    if not os.access(parent, os.W_OK) or (parent != path and not parent.is_dir()):
        raise TableError(f"Cannot write to {path}: {parent} is not a folder you may write in.")


def write_folder(folder: Path, files: Mapping[str, bytes], stale: Iterable[str]) -> None:
    """Write `files`, by name, into a folder, and delete the `stale` ones that they do not replace.

    All are written before any takes its place, so that a full disk leaves the old model whole.
    """
    with ExitStack() as stack:
        for name in reversed(list(files)):  # The stack unwinds in reverse.
            stack.enter_context(_naming(folder / name))
            stack.enter_context(replacing(folder / name)).write_bytes(files[name])
    for name in set(stale) - set(files):
        (folder / name).unlink(missing_ok=True)


@contextmanager
def output_file(path: Path | None) -> Iterator[TextIO]:
    """Yield a seekable file whose text reaches `path` only if the block ends without an error.

    Without a path, the text goes to the standard output.
    """
    with _naming(path or "the standard output"):
        if path and (path.is_file() or not path.exists()):
            # Resolving the path keeps a link pointing at the file.
            with (
                replacing(path.resolve()) as new,
                new.open("w", encoding="utf-8", newline="") as file,
            ):
                yield file
            return
        # A pipe or a device cannot be replaced, so the text waits in a temporary file.
        spool: Any = tempfile.SpooledTemporaryFile(_SPOOLED_BYTES)  # noqa: SIM115
        with io.TextIOWrapper(spool, "utf-8", newline="") as file:
            yield file
            file.seek(0)
            with path.open("wb") if path else nullcontext(sys.stdout.buffer) as destination:
                shutil.copyfileobj(spool, destination)
                destination.flush()


@contextmanager
def _naming(destination: Path | str) -> Iterator[None]:
    """Add the destination to a failed write's error. That of a full disk does not name it."""
    try:
        yield
    except (BrokenPipeError, WriteError):
        raise
    except OSError as error:
        raise WriteError(f"Cannot write {destination}: {error.strerror or error}.") from error


def workflow_root() -> Path:
    """Return the folder of the Snakefile: inside an installed package, or the top of a checkout."""
    package = Path(__file__).resolve().parent
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]
