"""Rows that are copies of others, as oversampling or a careless join leaves them."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

_MIN_DISTINCT = 30  # With fewer different rows, keeping copies together leaves nothing to split.
_MIN_SHARE = 0.02  # Of some class's rows. Fewer copies cannot move a score much.
_BEYOND_CHANCE = 3


def find_copies(columns: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray | None:
    """A number for each row, shared by equal rows, if more are equal than chance explains.

    Where columns have few values, new rows repeat old ones too, and a score may count on that.
    """
    random = np.random.RandomState(0)
    hashes = np.zeros(len(labels), dtype=np.uint64)
    for values in (*columns, labels):
        hashes += _hashed(values, random)
    ids, distinct = pd.factorize(hashes)
    copies = np.bincount(labels, weights=pd.Index(ids).duplicated())
    if len(distinct) < _MIN_DISTINCT or copies.sum() < 3:
        return None
    if (copies < _MIN_SHARE * np.bincount(labels)).all():
        return None
    if len(columns) < 10 and all(len(pd.unique(values)) <= 20 for values in columns):
        return None

    # Chance that makes rows equal also makes rows that differ in one column only; copying doesn't.
    equal, random = _equal_pairs(hashes), np.random.RandomState(0)
    for values in columns:
        own = _hashed(values, random)
        match = _equal_pairs(own) / math.comb(len(own), 2)
        near = _equal_pairs(hashes - own) - equal
        if equal < _BEYOND_CHANCE * (1 + near * match / (1 - match)):
            return None
    return ids


def copies_note(ids: np.ndarray) -> str:
    copies = len(ids) - (ids.max() + 1)
    return (
        f"{copies:,} of the {len(ids):,} rows are copies of others, as after oversampling; "
        "a row and its copies stay on one side of every split, or the score would be too high."
    )


def overlap_notes(columns: Sequence[np.ndarray], labels: np.ndarray, n_test: int) -> list[str]:
    """A note if the last `n_test` rows, those of a test table, hold copies of the others."""
    ids = find_copies(columns, labels)
    if ids is None or not (shared := np.isin(ids[-n_test:], ids[:-n_test]).sum()):
        return []
    return [
        f"{shared:,} of the test table's {n_test:,} rows are training rows too, "
        "so the score is higher than it would be on new rows."
    ]


def _hashed(values: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """A random 64-bit number for each value, so that their sums tell rows apart."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return random.randint(0, 2**64, len(distinct), dtype=np.uint64)[codes]


def _equal_pairs(values: np.ndarray) -> float:
    counts = np.bincount(pd.factorize(values)[0]).astype(np.float64)
    return float((counts * (counts - 1)).sum() / 2)
