"""Read the target column as classes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symclass.errors import TableError, option
from symclass.tables.io.typed import place_of
from symclass.tables.notes import Note, listed, note
from symclass.tables.parsers.numbers import PERCENT, parse_number
from symclass.tables.parsers.text import BOOLEANS, MISSING, category_key, tidy
from symclass.tables.spellings import MIN_ROWS, are_literal, find_spellings, spelling_notes

MAX_CLASSES = 100


class Labels(NamedTuple):
    """A target column as classes."""

    classes: list[Any]
    y: np.ndarray  # Each row's position in `classes`, or -1 if it has no label.
    notes: list[Note]


def read_labels(cells: pd.Series, typed: bool, categorical: bool = False) -> Labels:
    """Find the classes of a training table's target, or raise TableError if it has none.

    Only an empty cell means "no label", because NA or None may well be a class. The labels of a
    `typed` source stay as they are, and a text file's "0" and "1" become integers. `categorical`
    labels are classes even if they look like measurements.
    """
    name = str(cells.name)
    labels, positions = _distinct_labels(cells, typed)
    counts: Counter[Any] = Counter()
    for label, count in zip(labels, np.bincount(positions).tolist(), strict=True):
        if category_key(label):
            counts[label] += count
    spellings = find_spellings(counts)
    numbers = {key: _number(key) for key in map(spellings.key, spellings.categories)}

    def numeric_order(forms: list[Any]) -> tuple[Any, ...]:
        key = spellings.key(forms)
        return numbers[key] is None, numbers[key] or 0, key, str(forms[0])

    written = sorted(spellings.categories, key=numeric_order)
    # Labels such as 2.1 and 2.10 that each have many rows are codes, and not measurements.
    are_codes = categorical or (spellings.literal and len(written) * MIN_ROWS <= len(cells))
    as_numbers = [None if are_codes else numbers[spellings.key(forms)] for forms in written]
    _check_classes(name, as_numbers, len(cells))
    classes = [forms[0] for forms in written]
    if not typed:
        classes = _whole_numbers(classes)
    if all(isinstance(label, str) for label in classes):  # scikit-learn assumes sorted classes.
        classes.sort()
        written.sort()
    if len(classes) == 1:
        raise TableError(f"The target {name!r} has a single class, {classes[0]!r}; it needs two.")
    class_of = {label: k for k, forms in enumerate(written) for label in forms}
    y = np.array([class_of.get(label, -1) for label in labels])[positions]
    _check_counts(cells, classes, y)

    keys = list(map(spellings.key, written))
    notes = spelling_notes(name, spellings) + _synonym_notes(keys, classes)
    for k, key in enumerate(keys):
        if key in MISSING and (key != "-" or "+" not in keys):
            notes.append(note("missing_word_label", name, label=classes[k], count=np.sum(y == k)))
    return Labels(classes, y, notes + _unlabelled_notes(cells, y))


def read_known_labels(cells: pd.Series, classes: list[Any]) -> Labels:
    """Read the labels of new rows. Raises TableError if one is not among the `classes`."""
    labels, positions = _distinct_labels(cells, typed=False)
    known = []
    for at, label in enumerate(labels):
        place = f" in {place_of(cells.index, np.argmax(positions == at))}"
        known.append(-1 if label == "" else class_position(classes, label, place))
    y = np.take(known, positions)
    if y.max() < 0:
        raise TableError(f"The target {cells.name!r} is empty in every row.")
    return Labels(classes, y, _unlabelled_notes(cells, y))


def class_position(classes: Sequence[Any], label: Any, place: str = "") -> int:
    """Return the position of the class that `label` spells, or raise TableError.

    The label may be written as another form of the same number, or as another word for yes or no.
    `place` says where it stands, for the error.
    """
    literal = are_literal(classes)
    keys = [category_key(name, literal) for name in classes]
    key = category_key(label, literal)
    alike = [at for at, other in enumerate(keys) if other == key]
    matches = [at for at in alike if len(alike) == 1 or tidy(classes[at]) == tidy(label)]
    if matches:
        return matches[0]
    booleans = list(map(BOOLEANS.get, keys))
    if set(booleans) == {0, 1} and len(booleans) == 2 and key in BOOLEANS:
        return booleans.index(BOOLEANS[key])
    raise TableError(
        f"The label {label!r}{place} is not one of the classes: {listed(classes, 12)}."
    )


def _distinct_labels(cells: pd.Series, typed: bool) -> tuple[list[Any], np.ndarray]:
    """Return the distinct labels as values that JSON can hold, and each row's position among them.

    A missing label is "".
    """
    if cells.dtype == object:  # A cell may be a list, which pandas cannot factorize.
        cells = cells.where(cells.map(pd.api.types.is_hashable), cells.astype(str))
    positions, distinct = cells.factorize(use_na_sentinel=False)
    labels = []
    for cell, is_missing in zip(distinct.tolist(), distinct.isna().tolist(), strict=True):
        label = cell.item() if isinstance(cell, np.number | np.bool_) else cell
        if is_missing:
            label = ""
        elif not isinstance(label, int | float):
            label = str(label) if typed else str(label).strip()
        labels.append(label)
    return labels, positions


def _synonym_notes(keys: list[str], classes: list[Any]) -> list[Note]:
    """Point out two classes that both mean yes, or both mean no."""
    booleans = [BOOLEANS.get(key) for key in keys]
    if None in booleans or len(set(booleans)) == len(booleans):
        return []
    repeated = max(booleans, key=booleans.count)
    first, second, *_ = (
        c for c, boolean in zip(classes, booleans, strict=True) if boolean == repeated
    )
    return [note("synonym_labels", first=first, second=second)]


def _unlabelled_notes(cells: pd.Series, y: np.ndarray) -> list[Note]:
    lines = cells.index[y < 0]
    return (
        [note("unlabelled_rows", count=len(lines), place=place_of(lines, 0))] if len(lines) else []
    )


def _number(text: str) -> float | None:
    if PERCENT.search(text):  # Such labels name bands.
        return None
    number = parse_number(text)
    return parse_number(text, ",") if number is None else number


def _whole_numbers(labels: list[Any]) -> list[Any]:
    """Return labels such as "0" and "1" as integers, as other CSV readers do."""
    try:
        numbers = [int(str(label)) for label in labels]
    except ValueError:
        return labels
    return numbers if list(map(str, numbers)) == labels else labels


def _check_classes(name: str, parsed: list[float | None], rows: int) -> None:
    """Refuse a target that is empty, continuous, or has too many classes.

    `parsed` has each class as a number, or None if it is no number.
    """
    numbers = [number for number in parsed if number is not None]
    if not parsed:
        raise TableError(f"The target {name!r} is empty in every row.")
    if not np.isfinite(numbers).all():
        raise TableError(f"The target {name!r} holds an infinity; correct or empty that cell.")
    has_fractions = any(number % 1 for number in numbers)
    has_many_values = len(numbers) > 10 and (has_fractions or len(numbers) * MIN_ROWS > rows)
    if (
        has_many_values
        or len(numbers) > MAX_CLASSES // 2
        or (has_fractions and 2 * len(numbers) > rows)
    ):
        raise TableError(
            f"The target {name!r} looks continuous, with {len(numbers):,} different numbers in "
            f"{rows:,} rows; to classify, group its values into named classes, or if they are "
            f"codes, name it in {option('categorical')}."
        )
    if len(parsed) > MAX_CLASSES:
        raise TableError(
            f"The target {name!r} has {len(parsed):,} different labels, "
            f"past the limit of {MAX_CLASSES} classes."
        )


def _check_counts(cells: pd.Series, classes: list[Any], y: np.ndarray) -> None:
    counts = np.bincount(y[y >= 0])
    rarest, count = int(counts.argmin()), counts.min()
    if count < MIN_ROWS:
        place = place_of(cells.index, np.argmax(y == rarest))
        rows = f"1 row ({place})" if count == 1 else f"{count} rows (the first in {place})"
        raise TableError(
            f"The class {classes[rarest]!r} has only {rows}, too rare to score; each class needs "
            f"{MIN_ROWS}, so correct the label, merge it with another or remove its rows."
        )
