"""Datasets that need no network: scikit-learn's four, and three made from their definitions."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

from sklearn import datasets

# The names of the features, and the rows. Each row ends with its label.
Rows = tuple[Sequence[str], list[Sequence[Any]]]


def _bundled(load: Callable[[], Any]) -> Rows:
    bunch = load()
    names = [name.replace(" (cm)", "").replace(" ", "_") for name in bunch.feature_names]
    labels = bunch.target_names[bunch.target].tolist()
    return names, [[*row, label] for row, label in zip(bunch.data.tolist(), labels, strict=True)]


def _multiplexer() -> Rows:
    """Two address bits choose one of four data bits."""
    rows = product((0, 1), repeat=6)
    names = ["a1", "a0", "d0", "d1", "d2", "d3"]
    return names, [[*bits, bits[2 + 2 * bits[0] + bits[1]]] for bits in rows]


def _parity() -> Rows:
    """Whether an odd number of five bits is set."""
    names = [f"b{i}" for i in range(5)]
    return names, [[*bits, sum(bits) % 2] for bits in product((0, 1), repeat=5)]


def _balance_scale() -> Rows:
    """Which way a beam tips, with a weight at some distance on either side."""

    def tips(left: int, right: int) -> str:
        """Return the label, given the torque on each side."""
        return "balanced" if left == right else "left" if left > right else "right"

    names = ["left_weight", "left_distance", "right_weight", "right_distance"]
    return names, [[*r, tips(r[0] * r[1], r[2] * r[3])] for r in product(range(1, 6), repeat=4)]


MAKERS: dict[str, Callable[[], Rows]] = {
    "builtin_balance_scale": _balance_scale,
    "builtin_breast_cancer": partial(_bundled, datasets.load_breast_cancer),
    "builtin_digits": partial(_bundled, datasets.load_digits),
    "builtin_iris": partial(_bundled, datasets.load_iris),
    "builtin_multiplexer": _multiplexer,
    "builtin_parity": _parity,
    "builtin_wine": partial(_bundled, datasets.load_wine),
}


def builtin_text(name: str) -> bytes:
    """Return a built-in dataset as tab-separated text, which is how PMLB stores its datasets."""
    columns, rows = MAKERS[name]()
    lines = ["\t".join(map(str, row)) + "\n" for row in [[*columns, "target"], *rows]]
    return "".join(lines).encode()
