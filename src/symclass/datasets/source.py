"""What is known of a study's dataset before it is read: its path, checksum and shape."""

import csv
import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from symclass.errors import StudyError

# Raise this whenever a user's table would be read or encoded differently. It is part of the table's
# digest, so the studies of that table are then run again.
_READING_VERSION = 3
LFS_POINTER = "is a Git LFS pointer, not the data (as when PMLB's LFS budget has run out)"


@dataclass(frozen=True)
class Source:
    """A dataset of a study: where its file is, what the file must hash to, and its shape."""

    name: str
    kind: str  # "pmlb", "builtin" or "table"
    path: str
    sha256: str
    rows: int
    features: int
    classes: int
    size: int | None = None  # the size of a PMLB file in bytes
    options: dict[str, Any] = field(default_factory=dict)  # for `load_table`, if it is a "table"

    def checksum_problem(self, content: bytes) -> str | None:
        """Return why `content` is not this dataset, or None if its SHA-256 is the expected one.

        The text is written to follow a file's name in a sentence.
        """
        if hashlib.sha256(content).hexdigest() == self.sha256:
            return None
        if content.startswith(b"version https://git-lfs"):
            return LFS_POINTER
        if self.size and len(content) < self.size:
            return f"is truncated: it has {len(content):,} of {self.size:,} bytes"
        return "is not the pinned version of the dataset: its SHA-256 differs"


def cached_path(kind: str, name: str) -> str:
    """Return a dataset's path in the cache, in the layout that the pmlb package reads."""
    return f"resources/{kind}/{name}/{name}.tsv.gz"


def read_manifest(path: Path, kind: str) -> dict[str, Source]:
    """Return the datasets that a tab-separated manifest lists, by name."""
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return {
        row["dataset"]: Source(
            name=row["dataset"],
            kind=kind,
            path=cached_path(kind, row["dataset"]),
            sha256=row["sha256"],
            rows=int(row["n_samples"]),
            features=int(row["n_features"]),
            classes=int(row["n_classes"]),
            size=int(row["bytes"]),
        )
        for row in rows
    }


def table_source(name: str, path: str, options: dict[str, Any]) -> Source:
    """Return the source of a user's table, which is to be read with these `options`.

    The table is not parsed. Its shape is guessed from the file's size, which is good enough for
    scheduling jobs.
    """
    file = Path(path).expanduser()
    if not file.is_file():
        raise StudyError(f"Dataset {name!r}: there is no file {path}.")
    bytes_per_cell = 1 if file.suffix.lower() in (".gz", ".xlsx", ".parquet") else 4
    features = 20
    rows = 1 + file.stat().st_size // (bytes_per_cell * features)
    digest = table_digest(file, options)
    return Source(name, "table", str(file), digest, rows, features, 2, options=options)


def table_digest(path: Path, options: dict[str, Any]) -> str:
    """Return the SHA-256 of a file together with the options for reading it.

    The options count because the same file with another target, say, is another dataset.
    """
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(b"%d" % _READING_VERSION)
    digest.update(json.dumps(options, sort_keys=True).encode())
    return digest.hexdigest()
