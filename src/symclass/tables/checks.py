"""Look for what would make a score misleading: copied rows, leaks, outliers, unused weights."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from symclass.tables.dataset import Dataset
from symclass.tables.display import shown
from symclass.tables.io.typed import place_of
from symclass.tables.notes import Note, note
from symclass.tables.parsers import Column

_MIN_DISTINCT = 30  # With fewer different rows, keeping copies together leaves nothing to split.
_MIN_COPIES = 0.02  # Copies matter only if they are this proportion of some class.
_BEYOND_CHANCE = 3  # Equal rows are copies if they are this many times as common as by chance.

_MIN_LEAK_ROWS = 30
_MAX_LEAK_ROWS = 20_000  # The search for leaks looks at a sample of this size.
_GIVEN_AWAY = 0.8  # A leak sets this proportion of a class apart from all other rows.
_FAR = 10  # An outlier is this many times as far from the median as any other value.
_MAX_OUTLIERS = 5  # More distinct far values are a long tail, or a second cluster.
_MAX_NOTES = 5  # At most this many notes of one kind are given.

_WEIGHT = "(weights?|wei?gh?ts?|wght|wgt|wts?)"
_OF_SAMPLING = re.compile(
    "(sampl(e|ing)?|survey|svy|design|final|fnl|p|d|an|psp|per(son)?|hh|household|pop(ulation)?|case"
    f"|post_?strat[a-z]*|rak(ed|ing)|ip|ipt)_?{_WEIGHT}_?\\d*|ipt?w|wt(mec|int)\\w+|wgts?|weights"
)


def find_copies(columns: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray | None:
    """Return a number for each row, which equal rows share, or None if chance explains them.

    If the columns have few values, new rows will repeat old ones too, so equal rows are no flaw.
    """
    random = np.random.RandomState(0)
    hashes = np.zeros(len(labels), dtype=np.uint64)
    for values in (*columns, labels):
        hashes += _hashed(values, random)
    ids, distinct = pd.factorize(hashes)
    copies = np.bincount(labels, weights=pd.Index(ids).duplicated())
    if len(distinct) < _MIN_DISTINCT or copies.sum() < 3:
        return None
    if (copies < _MIN_COPIES * np.bincount(labels)).all():
        return None
    if len(columns) < 10 and all(len(pd.unique(values)) <= 20 for values in columns):
        return None

    # If rows are equal by chance, many other pairs differ in just one column. Copying makes no such
    # pairs. So their number tells how many equal pairs chance would give.
    equal, random = _equal_pairs(hashes), np.random.RandomState(0)
    for values in columns:
        hashed = _hashed(values, random)
        match = _equal_pairs(hashed) / math.comb(len(hashed), 2)
        near = _equal_pairs(hashes - hashed) - equal
        if equal < _BEYOND_CHANCE * (1 + near * match / (1 - match)):
            return None
    return ids


def _hashed(values: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """Return a random 64-bit hash of each value. The sum over the columns is a row's hash."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return random.randint(0, 2**64, len(distinct), dtype=np.uint64)[codes]


def _equal_pairs(values: np.ndarray) -> float:
    counts = np.bincount(pd.factorize(values)[0]).astype(np.float64)
    return float((counts * (counts - 1)).sum() / 2)


def overlap_notes(dataset: Dataset) -> list[Note]:
    """Return a note if the rows of a test table hold copies of training rows."""
    originals = find_copies(list(dataset.values.values()), dataset.y)
    if originals is None:
        return []
    count = np.isin(originals[dataset.test_rows], originals[dataset.train_rows]).sum()
    return [note("test_overlap", count=count, total=dataset.n_test)] if count else []


def leak_notes(dataset: Dataset, rows: np.ndarray) -> list[Note]:
    """Return notes on target leakage: columns that alone determine the label, or one class.

    Only the given `rows` are looked at.
    """
    if len(dataset.columns) < 2 or len(rows) < _MIN_LEAK_ROWS:
        return []
    # Shuffling gives a sample, and also breaks ties between equal values at random.
    rows = np.random.RandomState(0).permutation(rows)[:_MAX_LEAK_ROWS]
    y = dataset.y[rows]
    notes = []
    for column in dataset.columns:
        if column.name not in dataset.values:
            continue
        values = dataset.values[column.name][rows]
        if column.kind == "category":
            values = pd.Index([*column.categories, ""]).get_indexer(values)
        given_away = _classes_given_away(y[np.argsort(values, kind="stable")])
        if len(given_away) >= len(dataset.classes) - 1:
            notes.append(note("leak", column.name, what="the label"))
        elif len(given_away):
            label = dataset.classes[given_away[0]]
            notes.append(note("leak", column.name, what=f"the class {label!r}"))
    return notes[:_MAX_NOTES]


def _classes_given_away(y: np.ndarray) -> np.ndarray:
    """Return the classes that a column separates, given the labels in that column's sorted order.

    A class is separated if most of it lies in runs too long for chance, or if nearly all of its
    rows have a neighbour of the same class.
    """
    counts = np.bincount(y)
    priors = (counts / len(y)).clip(1e-9, 1 - 1e-9)
    starts = np.flatnonzero(np.diff(y, prepend=-1))
    lengths, classes = np.diff(starts, append=len(y)), y[starts]
    too_long = lengths >= np.log(1e-3 / len(y)) / np.log(priors[classes])
    gathered = np.bincount(classes, lengths * too_long, len(counts)) / np.maximum(counts, 1)
    # A common class has long runs wherever the others are merely rare, so it needs a stricter test.
    is_gathered = 1 - gathered <= (1 - _GIVEN_AWAY) * np.minimum(2 * (1 - priors), 1)
    breaks = (np.bincount(classes, minlength=len(counts)) - 1) / np.maximum(counts - 1, 1)
    is_contiguous = breaks <= 0.1 * (1 - priors)
    return np.flatnonzero((is_gathered | is_contiguous) & (counts >= 10))


def outlier_notes(dataset: Dataset) -> list[Note]:
    """Return notes on a few values that lie far from the rest of their column."""
    notes = []
    for column in dataset.columns:
        if column.kind in ("category", "boolean"):
            continue
        values = dataset.values[column.name]
        values = np.where(np.isin(values, column.codes), np.nan, values)
        far = _far_rows(values)
        if not far.any():
            continue
        row, count = int(far.argmax()), int(far.sum())
        place = place_of(dataset.lines, row) + (
            f" (and {count - 1:,} more as far out)" if count > 1 else ""
        )
        low = shown(column, np.nanmin(values[~far]), 6)
        high = shown(column, np.nanmax(values[~far]), 6)
        cell = shown(column, values[row])
        notes.append(note("outlier", column.name, cell=cell, place=place, low=low, high=high))
    if len(notes) > _MAX_NOTES:
        notes[_MAX_NOTES:] = [note("more_outliers", count=len(notes) - _MAX_NOTES)]
    return notes


def _far_rows(values: np.ndarray) -> np.ndarray:
    """Return a mask of the values that are ten times as far from the median as all others."""
    distances = np.abs(values - np.nanquantile(values, 0.5, method="lower"))
    steps = np.unique(distances[distances > 0])
    for at in range(max(len(steps) - _MAX_OUTLIERS, 1), len(steps)):
        far = distances >= steps[at]
        # A common value is an outlier only if the others are many, and not a few codes.
        if steps[at] > _FAR * steps[at - 1] and (far.mean() <= 0.1 or at >= 10):
            return far
    return np.zeros(len(values), dtype=bool)


def weight_notes(dataset: Dataset) -> list[Note]:
    """Return notes on predictors that seem to be sampling weights, rather than body weights."""

    def is_sampling_weight(column: Column) -> bool:
        values = dataset.values[column.name]
        key = re.sub(r"[\W_]+", "_", column.name.casefold())
        scaled = re.search(f"(^|_){_WEIGHT}|{_WEIGHT}$", key) and abs(values.mean() - 1) < 0.05
        return bool(scaled or _OF_SAMPLING.fullmatch(key)) and values.min() >= 0

    weights = [
        column
        for column in dataset.columns
        if column.kind == "number" and is_sampling_weight(column)
    ]
    return [note("weight_as_predictor", column.name) for column in weights[:_MAX_NOTES]]
