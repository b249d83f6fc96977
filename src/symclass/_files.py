"""Files: writing them so that a reader never sees a part, and finding the bundled workflow."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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


def workflow_root() -> Path:
    """Return the folder of the Snakefile: inside an installed package, or the top of a checkout."""
    package = Path(__file__).resolve().parent
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]
