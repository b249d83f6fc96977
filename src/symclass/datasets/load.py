"""Reading a study's dataset, after checking that it is the one the study was planned for."""

import gzip
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pmlb

from symclass._errors import StudyError
from symclass.datasets.checksum import fault
from symclass.datasets.dataset import Dataset
from symclass.datasets.source import Source, table_digest
from symclass.tables.fold import Fold

if TYPE_CHECKING:
    from symclass.tables.labelled import LabelledTable


@dataclass(frozen=True)
class TableDataset(Dataset):
    """A user's table. `X` is encoded from all rows, so it only describes; folds encode anew."""

    table: "LabelledTable"

    def fold(self, train: np.ndarray, test: np.ndarray) -> Fold:
        return self.table.fold(train, test, self.y)

    def notes(self, quoting: bool = False) -> list[str]:
        notes = self.table.notes if quoting else self.table.notes_to_hand_on()
        return [re.sub(r"--(group|ignore|keep|categorical)\b", r"`\1`", note) for note in notes]


def load_dataset(source: Source) -> Dataset:
    if source.kind == "table":
        return _load_table(source)
    path = Path(source.path)
    if problem := fault(_pinned_content(source), source):
        raise StudyError(f"Checksum failure: {path} {problem}. Delete it to have it fetched again.")
    frame = pmlb.fetch_data(source.name, local_cache_dir=str(path.parents[1]), dropna=False)
    frame = frame.dropna()  # As pmlb does by default, with a call that pandas warns about.
    labels = np.array(frame.pop("target").tolist())
    return Dataset(frame.to_numpy(np.float64), labels, list(frame.columns))


def _pinned_content(source: Source) -> bytes:
    content = Path(source.path).read_bytes()
    if source.kind != "builtin":
        return content
    try:  # These are compressed here, and zlib's output varies between builds.
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error):
        return content


def _load_table(source: Source) -> TableDataset:
    from symclass.tables.errors import TableError
    from symclass.tables.table import load_table

    if table_digest(Path(source.path), source.options) != source.sha256:
        raise StudyError(f"{source.path} changed while the study ran. Start the study again.")
    try:
        table = load_table(source.path, **source.options)
    except TableError as error:
        raise StudyError(f"Dataset {source.name!r}: {error}") from None
    features = table.features()
    names = [table.columns[feature.column].name for feature in features]
    labels = np.array(table.classes)[table.codes]
    return TableDataset(table.matrix(features), labels, names, table)
