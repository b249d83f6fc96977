"""Read a study's dataset, after checking that it is the one that the study was planned for."""

import gzip
import zlib
from pathlib import Path

import numpy as np
import pmlb

from symclass.datasets.source import Source, table_digest
from symclass.errors import StudyError, TableError
from symclass.tables.dataset import Dataset


def load_dataset(source: Source) -> Dataset:
    """Return the dataset of a source. Raises StudyError if its file has the wrong checksum."""
    if source.kind == "table":
        return _load_table(source)
    path = Path(source.path)
    problem = source.checksum_problem(_pinned_content(source))
    if problem:
        raise StudyError(f"Checksum failure: {path} {problem}. Delete it to have it fetched again.")
    frame = pmlb.fetch_data(source.name, local_cache_dir=str(path.parents[1]), dropna=False)
    # pmlb would drop incomplete rows itself, but with a call that makes pandas warn.
    frame = frame.dropna()
    labels = np.array(frame.pop("target").tolist())
    return Dataset.from_arrays(frame.to_numpy(np.float64), labels, list(frame.columns))


def _pinned_content(source: Source) -> bytes:
    """Return the bytes that the source's checksum applies to."""
    content = Path(source.path).read_bytes()
    if source.kind != "builtin":
        return content
    # A built-in dataset is compressed on this machine, and zlib's output varies between builds.
    try:
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error):
        return content


def _load_table(source: Source) -> Dataset:
    from symclass.tables.loading import load_table

    if table_digest(Path(source.path), source.options) != source.sha256:
        raise StudyError(f"{source.path} changed while the study ran. Start the study again.")
    try:
        return load_table(source.path, **source.options)
    except TableError as error:
        raise StudyError(f"Dataset {source.name!r}: {error}") from None
