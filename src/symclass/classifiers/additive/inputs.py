"""Turn the arguments of `fit` and `predict` into typed columns, constraints and training rows."""

import contextlib
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from symclass.classifiers.additive.tuning import Tuning
from symclass.classifiers.base.inputs import Sample
from symclass.errors import TableWarning, UnreadableCell
from symclass.tables.dataset import Dataset, Schema, Values, read_cells
from symclass.tables.encode import Feature, Frequencies, Indicator, Members, Number, encode
from symclass.tables.inference import TypeInference, category_column
from symclass.tables.io import RawTable
from symclass.tables.io.typed import as_frame
from symclass.tables.notes import Note, note
from symclass.tables.parsers import Column, read_column
from symclass.tables.spellings import MIN_ROWS

# A value is taken for a data-entry error, and clipped, if it lies this many inner ranges outside
# the inner range. The inner range holds the middle 90% of a column's distinct values.
_OUTLYING = 20


class Constraints(NamedTuple):
    """The user's constraints on a model: monotonic columns, and columns that are forced in."""

    monotonic: np.ndarray  # (columns,) 1 or -1 if the score may only rise or fall with it, else 0
    forced_in: tuple[int, ...] = ()  # the columns that must have a main effect

    @property
    def n_columns(self) -> int:
        return len(self.monotonic)

    @classmethod
    def from_parameters(
        cls, monotonic_cst: Any, include: Any, columns: Sequence[Column], has_one_score: bool
    ) -> "Constraints":
        """Check an estimator's `monotonic_cst` and `include`, and return them as constraints.

        Both may refer to `columns` by name or by position. `has_one_score` says whether there are
        two classes or ordered ones, which a monotonic constraint needs. Raises ValueError if a
        parameter is not valid.
        """
        given = {} if monotonic_cst is None else monotonic_cst
        if not isinstance(given, Mapping):
            if np.shape(given) != (len(columns),):
                raise ValueError(
                    f"monotonic_cst must have a value for each of {len(columns)} columns."
                )
            given = dict(enumerate(given))
        positions = {column.name: j for j, column in enumerate(columns)}

        def position(parameter: str, key: Any) -> int:
            if key not in (range(len(columns)) if isinstance(key, Integral) else positions):
                raise ValueError(f"{parameter} names {key!r}, which is not a column of X.")
            return int(key) if isinstance(key, Integral) else positions[key]

        monotonic = np.zeros(len(columns), dtype=np.int64)
        for key, sign in given.items():
            j = position("monotonic_cst", key)
            name = columns[j].name
            if sign not in (-1, 0, 1):
                raise ValueError(f"monotonic_cst must be 1, -1 or 0 for {name!r}, not {sign!r}.")
            if sign and columns[j].kind == "category" and not columns[j].ordered:
                raise ValueError(
                    f"monotonic_cst cannot constrain {name!r}, as its categories have no order."
                )
            monotonic[j] = sign
        if monotonic.any() and not has_one_score:
            raise ValueError("monotonic_cst needs two classes, or ordered ones.")
        forced_in = {position("include", key) for key in ([] if include is None else include)}
        return cls(monotonic, tuple(sorted(forced_in)))


class CategoryCodes(NamedTuple):
    """A categorical column as one feature of integers, from which the search forms sets."""

    column: int
    names: tuple[str, ...]
    frequencies: Frequencies

    def values(self, cells: np.ndarray) -> np.ndarray:
        """Return each cell's position in `names`.

        A missing value gets len(names) if training had any. Every other cell gets len(names) + 1.
        """
        positions = {name: place for place, name in enumerate(self.names)}
        if "" in self.frequencies:
            positions[""] = len(self.names)
        return np.array([positions.get(cell, len(self.names) + 1) for cell in cells], dtype=float)


def read_training_rows(estimator: Any, X: Any) -> tuple[list[Column], list[np.ndarray]]:
    """Infer the type of each column of X, and return the columns with their parsed values.

    Every column is a predictor. As scikit-learn requires, this also records the number and the
    names of the columns on `estimator`.
    """
    X = _validated(estimator, X, reset=True)
    if isinstance(X, Dataset):
        return X.columns, list(X.values.values())
    unnamed = [f"x{j}" for j in range(X.shape[1])]
    names = list(map(str, getattr(estimator, "feature_names_in_", unnamed)))
    if isinstance(X, np.ndarray) and X.dtype.kind in "iuf":
        columns = list(map(Column, names))
        return columns, list(map(read_column, X.T, columns))
    table = _raw_table(X, range(len(names)), names)
    inference = TypeInference(table)
    columns, values = [], []
    for name in names:
        cells = table.cells[name]
        if cells.dtype == object and pd.api.types.infer_dtype(cells).startswith("mixed"):
            # scikit-learn expects a TypeError for a cell such as a dict. Text is allowed.
            with contextlib.suppress(ValueError):
                cells.dropna().astype(np.float64)
        try:
            column, notes = inference.infer(name)
            values.append(read_cells(table, cells, column))
        except UnreadableCell as error:
            column = category_column(cells)[0]
            notes = [note("read_as_text", name, problem=error)]
            values.append(read_column(cells, column))
        columns.append(column)
        _warn(notes)
    return columns, values


def read_new_rows(estimator: Any, X: Any, schema: Schema, used: Sequence[int]) -> Values:
    """Return the columns of X at the positions `used`, parsed as the training `schema` says."""
    X = _validated(estimator, X, reset=False)
    if isinstance(X, Dataset):
        return X.values
    if not used:  # A constant formula still needs the number of rows.
        return {"": np.zeros(len(X))}
    columns = [schema.columns[j] for j in used]
    values, notes = schema.transform(_raw_table(X, used, [c.name for c in columns]), columns)
    _warn(notes)
    return values


def _validated(estimator: Any, X: Any, reset: bool) -> Any:
    """Let scikit-learn record or check X's columns. Return a Dataset, a DataFrame or an array."""
    if isinstance(X, Dataset):
        named = pd.DataFrame(columns=list(X.values))
    elif hasattr(X, "columns") and len(X.columns) > 0 and len(X) > 0:
        X = named = as_frame(X)
    else:
        # If one cell of a list is text, NumPy would by default turn all of them into text.
        dtype = object if isinstance(X, list | tuple) else None
        X = named = check_array(X, dtype=dtype, ensure_all_finite=False, estimator=estimator)
    validate_data(estimator, named, skip_check_array=True, reset=reset)
    return X


def _raw_table(X: Any, positions: Iterable[int], names: list[str]) -> RawTable:
    positions = list(positions)
    cells = pd.DataFrame(X[:, positions]) if isinstance(X, np.ndarray) else X.iloc[:, positions]
    rows = pd.RangeIndex(1, len(cells) + 1, name="row")
    return RawTable(cells.set_axis(names, axis="columns").set_axis(rows), typed=True)


def _warn(notes: list[Note]) -> None:
    for item in notes:
        if item.severity == "warning":
            warnings.warn(item, TableWarning, stacklevel=5)


def without_rare_categories(column: Column, values: np.ndarray, counts: np.ndarray) -> Column:
    """Return a categorical column without the categories that have fewer than five rows.

    A model must not name such a category, because it could identify a person. Each of the `values`
    stands for `counts` rows.
    """
    if column.ordered:
        return column
    rows = pd.Series(counts / min(counts.min(), 1)).groupby(values).sum()
    common = set(rows.index[rows >= MIN_ROWS])
    return column._replace(categories=tuple(name for name in column.categories if name in common))


def choose_features(
    wanted: Sequence[int],
    columns: Sequence[Column],
    values: Sequence[np.ndarray],
    counts: np.ndarray,
    constraints: Constraints,
    clip_outliers: bool,
) -> list[Feature | CategoryCodes]:
    """Return the encoded features of the columns at the positions `wanted`.

    Unlike in the usual encoding, an imputed median is rounded, far outliers may be clipped, and an
    unordered categorical column stays one feature. Each row stands for `counts` rows, above 0.
    """
    features: list[Feature | CategoryCodes] = []
    for j in wanted:
        encoded: list[Any] = encode(j, columns[j], values[j], int(constraints.monotonic[j]), counts)
        match encoded:
            case [Number() as number, *_]:
                distinct = np.unique(values[j][~np.isnan(values[j])])
                distinct = distinct[~np.isin(distinct, number.codes)] if number.codes else distinct
                low, high = _fences(distinct) if clip_outliers else (-math.inf, math.inf)
                encoded[0] = number._replace(
                    fill=_short_median(number, distinct), low=low, high=high
                )
            case [Members(direction=0, frequencies=dict() as frequencies), *_]:
                levels = CategoryCodes(j, tuple(sorted(frequencies.keys() - {""})), frequencies)
                encoded = [levels, *(f for f in encoded if isinstance(f, Indicator))]
        features += encoded
    return features or [Indicator(0)]


def shortest(value: float, tolerance: float) -> float:
    """Return `value` rounded to the fewest significant digits that stay within `tolerance`."""
    for digits in range(1, 17):
        rounded = float("%.*g" % (digits, value))  # noqa: UP031 (twice as fast as an f-string)
        if abs(rounded - value) <= tolerance:
            return rounded
    return float(value)


def _short_median(number: Number, distinct: np.ndarray) -> float:
    """Return the imputed median, rounded so that it passes at most 5% of the distinct values."""
    median = number.fill or 0.0
    half_distances = np.sort(np.abs(distinct / 2 - median / 2))  # Halving avoids overflow.
    return shortest(median, float(half_distances[len(distinct) // 20]) / 2)


def _fences(distinct: np.ndarray) -> tuple[float, float]:
    """Return the limits to which a column is clipped. A side without far outliers has no limit."""
    if len(distinct) < 3:
        return -math.inf, math.inf
    halves, n_outer = distinct / 2, max(len(distinct) // 20, 1)
    least, most = float(halves[n_outer]), float(halves[-1 - n_outer])
    inner_range = most - least or float(np.diff(halves).min())
    reach = _OUTLYING * inner_range
    inside = distinct[(halves >= least - reach) & (halves <= most + reach)]
    # The limits are rounded, because an exact extreme would reveal one row's value.
    low = shortest(inside[0], inner_range / 2) if inside[0] > distinct[0] else -math.inf
    high = shortest(inside[-1], inner_range / 2) if inside[-1] < distinct[-1] else math.inf
    return low, high


class SearchRows(NamedTuple):
    """The training rows as the search sees them."""

    X: np.ndarray  # (rows, features)
    y: np.ndarray
    weights: np.ndarray  # They add up to the effective sample size.
    penalty_factor: float  # It multiplies the complexity penalty, and is above 1 for many rows.


def search_rows(sample: Sample, tuning: Tuning) -> SearchRows:
    """Return the rows for a search. A large table is sampled, with a bias toward rare classes.

    Sampled rows are weighted by the inverse of their probability of inclusion.
    """
    X, y, weights = sample.X, sample.y, sample.weights
    if len(X) > tuning.max_rows:
        importance = weights / np.sqrt(np.bincount(y, weights)[y])
        inclusion = np.minimum(importance * tuning.max_rows / importance.sum(), 1)
        # Systematic sampling covers the sorted rows more evenly than random sampling does.
        order = np.argsort(y, kind="stable")
        rows = np.sort(order[np.diff(np.ceil(inclusion[order].cumsum()), prepend=0) > 0])
        X, y, weights = X[rows], y[rows], weights[rows] / inclusion[rows]

    # This is Kish's effective sample size. Giving a rare class more weight adds no information.
    priors = np.bincount(y, weights, sample.n_classes) / weights.sum()
    row_weights = priors / (sample.class_sizes + tuning.pseudo_count).clip(1e-9)
    padded_size = 1 / (priors * row_weights).sum()
    size = max(padded_size - tuning.pseudo_count / np.square(priors).sum(), 1)
    size = min(size, tuning.max_rows)
    penalty_factor = max(size / (tuning.rows_per_class * sample.n_classes), 1)
    return SearchRows(X, y, weights / weights.sum() * size, float(penalty_factor))
