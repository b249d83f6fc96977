"""Read the target column as classes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symclass.tables.cells.numbers import PERCENT, parse_number
from symclass.tables.cells.words import BOOLEANS, MISSING, category_key
from symclass.tables.errors import TableError
from symclass.tables.spellings import find_spellings, spelling_notes

MAX_CLASSES = 100
MIN_CLASS_ROWS = 5


class Labels(NamedTuple):
    classes: list[Any]
    codes: np.ndarray  # Each row's position in `classes`, or -1 if it has no label.
    notes: list[str]


def read_labels(cells: pd.Series, typed: bool, categorical: bool = False) -> Labels:
    """Only an empty cell means "no label": NA or None may well be a class.

    Labels of a `typed` source stay just as they are. A file's "0" and "1" become integers.
    `categorical` labels are classes even if they look like measurements.
    """
    name, labels = str(cells.name), _plain_labels(cells, typed)
    spellings = find_spellings(label for label, _ in Counter(labels).most_common())
    written = spellings.by_key
    written.pop("", None)
    numbers = {key: _number(key) for key in written}
    keys = sorted(written, key=lambda key: (numbers[key] is None, numbers[key] or 0, key))
    # Nobody writes both 2.1 and 2.10 in every few rows of a measurement.
    coded = categorical or (spellings.literal and len(keys) * MIN_CLASS_ROWS <= len(cells))
    _check_classes(name, dict.fromkeys(keys) if coded else numbers, len(cells))
    code_of = {label: code for code, key in enumerate(keys) for label in written[key]}
    codes = np.array([code_of.get(label, -1) for label in labels])
    classes = [written[key][0] for key in keys]
    classes = classes if typed else _whole_numbers(classes)
    if len(classes) == 1:
        raise TableError(f"The target {name!r} has a single class, {classes[0]!r}; it needs two.")
    _check_counts(cells, classes, codes)

    notes = spelling_notes(name, spellings) + _synonym_notes(keys, classes)
    for code, key in enumerate(keys):
        if key in MISSING and (key != "-" or "+" not in keys):
            notes.append(
                f"The label {classes[code]!r} ({np.sum(codes == code):,} rows) is kept as a class; "
                "if it means that the label is unknown, empty those cells."
            )
    return Labels(classes, codes, notes + _unlabelled_notes(cells, codes))


def read_known_labels(cells: pd.Series, classes: list[Any]) -> Labels:
    """The labels of test rows, each of which must be one of the training table's `classes`."""
    labels = _plain_labels(cells, typed=False)
    code_of = {"": -1}
    for label in dict.fromkeys(labels):
        if label not in code_of:
            place = f" in {cells.index.name} {cells.index[labels.index(label)]}"
            code_of[label] = class_position(classes, label, place)
    codes = np.array([code_of[label] for label in labels])
    if codes.max() < 0:
        raise TableError(f"The target {cells.name!r} is empty in every row.")
    return Labels(classes, codes, _unlabelled_notes(cells, codes))


def class_position(classes: Sequence[Any], label: Any, place: str = "") -> int:
    """The class that `label` spells: as written, or as a number, or as a word for yes or no."""
    literal = find_spellings(classes).literal
    keys, key = [category_key(each, literal) for each in classes], category_key(label, literal)
    if key in keys:
        return keys.index(key)
    truths = [BOOLEANS.get(each) for each in keys]
    if set(truths) == {0, 1} and len(truths) == 2 and key in BOOLEANS:
        return truths.index(BOOLEANS[key])
    listed = ", ".join(map(repr, classes[:12])) + ", ..." * (len(classes) > 12)
    raise TableError(f"The label {label!r}{place} is not one of the classes: {listed}.")


def _plain_labels(cells: pd.Series, typed: bool) -> list[Any]:
    """Values that JSON can hold, with "" for no label."""
    labels = []
    for cell, empty in zip(cells.tolist(), cells.isna().tolist(), strict=True):
        cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
        if empty or not isinstance(cell, int | float):
            cell = "" if empty else str(cell) if typed else str(cell).strip()
        labels.append(cell)
    return labels


def _synonym_notes(keys: list[str], classes: list[Any]) -> list[str]:
    truths = [BOOLEANS.get(key) for key in keys]
    if None in truths or len(set(truths)) == len(truths):
        return []
    twice = max(truths, key=truths.count)
    first, second, *_ = (c for c, truth in zip(classes, truths, strict=True) if truth == twice)
    return [
        f"The labels {first!r} and {second!r} are two classes; if they are one, spell it alike."
    ]


def _unlabelled_notes(cells: pd.Series, codes: np.ndarray) -> list[str]:
    if not (unlabelled := cells.index[codes < 0]).size:
        return []
    return [
        f"Rows without a label are left out: {unlabelled.size:,}, "
        f"the first in {unlabelled.name} {unlabelled[0]}."
    ]


def _number(text: str) -> float | None:
    if PERCENT.search(text):  # Such labels name bands.
        return None
    number = parse_number(text)
    return parse_number(text, ",") if number is None else number


def _whole_numbers(labels: list[Any]) -> list[Any]:
    """Labels such as "0" and "1" as integers, which is how any other reader returns them."""
    try:
        numbers = [int(str(label)) for label in labels]
    except ValueError:
        return labels
    return numbers if list(map(str, numbers)) == labels else labels


def _check_classes(name: str, parsed: dict[str, float | None], rows: int) -> None:
    numbers = [number for number in parsed.values() if number is not None]
    if not parsed:
        raise TableError(f"The target {name!r} is empty in every row.")
    if not np.isfinite(numbers).all():
        raise TableError(f"The target {name!r} holds an infinity; correct or empty that cell.")
    fractional = any(number % 1 for number in numbers)
    crowded = len(numbers) > 10 and (fractional or len(numbers) * MIN_CLASS_ROWS > rows)
    if crowded or len(numbers) > MAX_CLASSES // 2 or (fractional and 2 * len(numbers) > rows):
        raise TableError(
            f"The target {name!r} looks continuous, with {len(numbers):,} different numbers in "
            f"{rows:,} rows; to classify, group its values into named classes, or if they are "
            "codes, name it in --categorical."
        )
    if len(parsed) > MAX_CLASSES:
        raise TableError(
            f"The target {name!r} has {len(parsed):,} different labels, "
            f"past the limit of {MAX_CLASSES} classes."
        )


def _check_counts(cells: pd.Series, classes: list[Any], codes: np.ndarray) -> None:
    counts = np.bincount(codes[codes >= 0])
    rarest = int(counts.argmin())
    if (count := counts[rarest]) < MIN_CLASS_ROWS:
        place = f"{cells.index.name} {cells.index[np.argmax(codes == rarest)]}"
        rows = f"1 row ({place})" if count == 1 else f"{count} rows (the first in {place})"
        raise TableError(
            f"The class {classes[rarest]!r} has only {rows}, too rare to score; each class needs "
            f"{MIN_CLASS_ROWS}, so correct the label, merge it with another or remove its rows."
        )
