"""`Model`, which takes a raw table and predicts the user's own labels, and its predictors."""

import html
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from symclass.errors import TableError, TableWarning
from symclass.formulas import Formula
from symclass.formulas.additive import AdditiveModel, largest, strongest_reasons
from symclass.formulas.algebra import as_additive
from symclass.formulas.card import Card
from symclass.formulas.decision import Calibration, Decision
from symclass.formulas.formula import LARGEST_SCORE
from symclass.tables.dataset import Dataset, RowReader, Schema, Values
from symclass.tables.display import shown_column
from symclass.tables.encode import Feature, averaged_over_unknown, feature_matrix
from symclass.tables.io import RawTable, open_table
from symclass.tables.io.typed import single_row
from symclass.tables.labels import class_position
from symclass.tables.parsers import Column

ENSEMBLE = "Ensemble"  # the `classifier` of a model that has several members
_MAX_CHECKED_COLUMNS = 1000


@dataclass(frozen=True)
class BlackBox:
    """Trees or a network, with the encoder and the scaler of its inputs."""

    features: Sequence[Feature]
    mean: np.ndarray
    scale: np.ndarray
    estimator: Any
    calibration: Calibration = field(default_factory=Calibration)

    def predict_proba(self, values: Sequence[np.ndarray]) -> np.ndarray:
        """Return the probabilities, (rows, classes), given the values of every predictor."""

        def of_matrix(X: np.ndarray) -> np.ndarray:
            return np.asarray(self.estimator.predict_proba((X - self.mean) / self.scale))

        probabilities = of_matrix(feature_matrix(self.features, values))
        probabilities = averaged_over_unknown(probabilities, of_matrix, self.features, values)
        return self.calibration.apply(probabilities)

    def used_columns(self) -> list[int]:
        return sorted({feature.column for feature in self.features})


class Member(NamedTuple):
    """One model of an `Ensemble`."""

    classifier: str
    params: dict[str, Any]
    weight: float
    predictor: BlackBox | Formula


@dataclass(frozen=True)
class Ensemble:
    """The weighted mean of several models' probabilities."""

    members: Sequence[Member]
    calibration: Calibration = field(default_factory=Calibration)

    def predict_proba(self, values: Sequence[np.ndarray]) -> np.ndarray:
        """Return the probabilities, (rows, classes), given the values of every predictor."""
        total: Any = 0
        for _, _, weight, predictor in self.members:
            if isinstance(predictor, BlackBox):
                total += weight * predictor.predict_proba(values)
            else:
                by_name = dict(zip(predictor.columns, values, strict=True))
                total += weight * predictor.predict_proba(by_name)
        return self.calibration.apply(total / sum(member.weight for member in self.members))

    def used_columns(self) -> list[int]:
        return sorted({j for member in self.members for j in member.predictor.used_columns()})


@dataclass(frozen=True, repr=False)
class Model:
    """The most accurate model and the best formula, both fitted on every training row.

    A table to predict is a file, a pandas or Polars DataFrame, an Arrow table, a dict of columns,
    a list of dicts, or an array with the training table's columns in their order. Rows that are
    unlike the training rows raise a `TableWarning`. scikit-learn's scorers, displays and
    `permutation_importance` take it as a fitted classifier.
    """

    schema: Schema
    classes: list[Any]
    classifier: str
    params: dict[str, Any]
    black_box: BlackBox | Ensemble | None  # None if the formula is the model.
    formula: Formula | None  # Over `columns`. None if no symbolic classifier finished a trial.
    decision: Decision = field(default_factory=Decision)
    term_means: list[float] | None = None  # The training mean of each of the formula's terms.
    validation: Sequence[Sequence[int]] = ()  # A card's totals, each with its rows and events.
    # For the "model" and the "formula": their scores and the distribution of their predictions in
    # development. `evaluate` compares a new table's with them.
    development: dict[str, Any] = field(default_factory=dict)

    @property
    def target(self) -> str:
        return self.schema.target

    @property
    def columns(self) -> list[Column]:
        return self.schema.predictors

    @property
    def is_calibrated(self) -> bool:
        """False if the model was trained with balanced class weights, and not updated since."""
        # Older models have no such record, but their parameters show the class weights.
        return bool(self.development.get("is_calibrated", not self.params.get("class_weight")))

    @cached_property
    def additive(self) -> AdditiveModel:
        """The formula as a sum of terms. Raises TableError if the model has no formula."""
        if self.formula is None:
            raise TableError("This model has no formula: no symbolic classifier finished a trial.")
        return as_additive(self.formula)

    @cached_property
    def card(self) -> Card | None:
        """The formula as a points card, or None if it is not one."""
        return Card(self.additive) if self.formula and self.additive.link.name == "points" else None

    def predict(self, table: Any, *, formula: bool = False) -> np.ndarray:
        """Return a label for each row. With `formula`, the formula predicts instead."""
        return self.labels(self.probabilities(self._read(table, formula), formula))

    def predict_proba(self, table: Any, *, formula: bool = False) -> np.ndarray:
        """Return the probabilities, (rows, classes), in the order of `classes`."""
        return self.probabilities(self._read(table, formula), formula)

    def reasons(self, table: Any, n: int = 3) -> pd.DataFrame:
        """Return each row's `n` strongest reasons for the formula's label.

        The columns are `reason_K`, `value_K` and `contribution_K`, for K from 1 to `n`. A
        contribution is in log odds of the positive class, in the score of ordered classes, in a
        card's points, or else in log odds of the predicted class.
        """
        rows = self._read(table, formula=True)
        predicted = self.decision.apply(self.probabilities(rows, formula=True))
        return self.contributions(rows, n, predicted)

    def points(self, table: Any) -> np.ndarray:
        """Return each row's total on the points card."""
        if self.card is None:
            raise TableError("This model's formula is not a points card.")
        return self.card.points(sized_values(self._read(table, formula=True)))

    def labels(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the label that the decision rule gives each row of probabilities."""
        return self._labels[self.decision.apply(probabilities)]

    @cached_property
    def _labels(self) -> np.ndarray:
        # With the default type, pandas would turn the label 1 into a float beside 2.5.
        has_mixed_types = len(set(map(type, self.classes))) > 1
        return pd.Series(self.classes, dtype=object if has_mixed_types else None).to_numpy()

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`."""
        if sorted(self.classes) != self.classes:
            raise ValueError(
                f"scikit-learn's metrics need sorted classes, and this model has {self.classes}: "
                "run `select` again."
            )
        return self._labels

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy: the proportion of the rows of `X` whose label `y` is predicted."""
        # A model that was trained on a text file has the class "True" where a frame has True.
        positions, labels = pd.factorize(np.ravel(y), use_na_sentinel=False)
        classes = np.full(len(labels), -1)
        for at, label in enumerate(labels):
            with suppress(TableError):  # An unknown label is never predicted.
                classes[at] = class_position(self.classes, label)
        predicted = self.decision.apply(self.probabilities(self._read(X, formula=False)))
        return float(np.average(predicted == classes[positions], weights=sample_weight))

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        """Raise TypeError. Ignoring the call would let cross-validation score training rows."""
        raise TypeError("A selected model cannot be fitted again; call `symclass.select`.")

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        inputs = InputTags(allow_nan=True, string=True, categorical=True)
        return Tags(
            "classifier", TargetTags(True), classifier_tags=ClassifierTags(), input_tags=inputs
        )

    def probabilities(self, rows: Dataset, formula: bool = False) -> np.ndarray:
        """Return the probabilities, (rows, classes), of rows that have been read already."""
        if self.black_box and not formula:
            unread = np.zeros(rows.n_rows)
            values = [rows.values.get(column.name, unread) for column in self.columns]
            return self.black_box.predict_proba(values)
        for name in self._columns_without_imputation:
            if np.isnan(rows.values[name]).any():
                raise TableError(
                    f"Column {name!r} has missing values, which this model's estimator cannot take."
                )
        return self.additive.predict_proba(sized_values(rows))

    @cached_property
    def _columns_without_imputation(self) -> list[str]:
        return [self.columns[j].name for j in sorted(self.additive.columns_without_imputation())]

    def contributions(self, rows: Dataset, n: int, predicted: np.ndarray) -> pd.DataFrame:
        """Return the table of `reasons`, given rows that are read and their `predicted` classes."""
        table = pd.DataFrame(self.reason_columns(rows, n, predicted))
        return table.astype(dict.fromkeys(table.select_dtypes("category"), str))

    def reason_columns(self, rows: Dataset, n: int, predicted: np.ndarray) -> dict[str, Any]:
        """Return the columns of `contributions` by name, with each `reason_K` as a Categorical.

        A formula's reasons are the sets of columns that push most toward each row's `predicted`
        class. A card's reasons are its lines that have points, in the same order.
        """
        n, values, card = self.reason_count(n), sized_values(rows), self.card
        # `sources` has positions in `groups`, or -1. It and `amounts` are (rows, n).
        groups = [[self.columns[j] for j in group] for group in self.additive.groups]
        if card:
            bands = [
                block.band_numbers(values[self.columns[block.column].name]) for block in card.blocks
            ]
            sources, amounts = _card_reasons(card, bands, n, predicted)
        else:
            sources, amounts = strongest_reasons(
                self.additive, values, n, predicted, self.decision.positive, self.term_means
            )

        # The text is made for one source at a time. Each cell then takes its own by position.
        names, texts = [""], [pa.array([""])]
        name_positions, text_positions = np.zeros((2, n, rows.n_rows), dtype=int)
        for source, group in enumerate(groups):
            cells = np.flatnonzero(source == sources.T)
            used_rows = cells % rows.n_rows
            text_positions.put(cells, sum(map(len, texts)) + np.arange(len(cells)))
            parts = [shown_column(column, values[column.name][used_rows]) for column in group]
            texts.append(pc.binary_join_element_wise(*parts, " & ") if parts[1:] else parts[0])
            name = " & ".join(column.name for column in group)
            name_positions.put(cells, len(names) + (bands[source][used_rows] if card else 0))
            names += _card_lines(card, source, group[0]) if card else [name]

        all_names, all_texts = pd.Categorical(names), pa.concat_arrays(texts)
        table = {}
        for k in range(n):
            table[f"reason_{k + 1}"] = all_names[name_positions[k]]
            table[f"value_{k + 1}"] = all_texts.take(text_positions[k]).to_pandas()
            table[f"contribution_{k + 1}"] = amounts[:, k]
        return table

    def reason_count(self, n: int) -> int:
        """Return `n`, limited to the number of reasons that a row can have."""
        if n < 1:
            raise TableError(f"The number of reasons must be 1 or more, not {n}.")
        return min(n, max(len(self.additive.groups), len(self.columns)))

    def __repr__(self) -> str:
        return f"<symclass model of {self.target!r}: {self.classifier}>"

    def _repr_html_(self) -> str:
        text = f"{self.classifier}, predicting {self.target!r}"
        if self.black_box and self.formula:
            text += ". Its best formula, for formula=True"
        if self.formula:
            text += f":\n\n{self.describe()}"
        return f"<pre>{html.escape(text)}</pre>"

    def needed_columns(self, formula: bool = False) -> list[Column]:
        """Return the columns that a table must have, for the model or for its `formula`.

        The model reads all predictors, to check them for drift, unless there are over 1,000.
        """
        if not formula and len(self.columns) <= _MAX_CHECKED_COLUMNS:
            return self.columns
        used = set(self.additive.used_columns() if formula or self.formula else ())
        if self.black_box and not formula:
            used |= set(self.black_box.used_columns())
        return [self.columns[j] for j in sorted(used)]

    def describe(self) -> str:
        """Return the formula as text, in the table's own names, units and categories."""
        from symclass.formulas.export.text import describe

        return describe(self.additive, self.columns, self.decision, self.validation)

    def read_rows(self, table: RawTable, formula: bool) -> Dataset:
        """Return the `needed_columns` of a table as a dataset, with notes on them."""
        values, notes = self.schema.transform(table, self.needed_columns(formula))
        return Dataset(self.schema, values, len(table.cells), notes=notes)

    @cached_property
    def _row_readers(self) -> dict[bool, RowReader]:
        """The readers that have been made so far, by the value of `formula`."""
        return {}

    def _read(self, table: Any, formula: bool) -> Dataset:
        row = single_row(table)
        if row is not None:
            if formula not in self._row_readers:
                columns = self.needed_columns(formula)
                self._row_readers[formula] = RowReader(columns, self.schema.profiles)
            values = self._row_readers[formula].read(row)
            if values:
                return Dataset(self.schema, values, 1)
        names = [column.name for column in self.columns]
        layouts = [list(self.schema.by_name), names]
        rows = self.read_rows(open_table(table, names, layouts=layouts), formula)
        for note in rows.notes:
            warnings.warn(note, TableWarning, stacklevel=3)
        return rows


def _card_reasons(
    card: Card, bands: list[np.ndarray], n: int, predicted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return what `strongest_reasons` does, given each row's band in each of a card's blocks."""
    signs = np.where(predicted == card.positive, 1, -1)
    candidates = []
    for block, numbers in zip(card.blocks, bands, strict=True):
        points = np.take([band.points for band in block.bands], numbers)
        candidates.append((points, np.where(points != 0, points * signs, -np.inf)))
    return largest(candidates, len(predicted), n, above=-LARGEST_SCORE)


def _card_lines(card: Card, block: int, column: Column) -> list[str]:
    from symclass.formulas.export.document import band_text

    return [f"{column.name}: {band_text(band, column)}" for band in card.blocks[block].bands]


def sized_values(rows: Dataset) -> Values:
    """Return the rows' values. If there are none, a dummy column tells a formula the row count."""
    return rows.values or {"": np.zeros(rows.n_rows)}


def model_of(estimator: Any) -> Model:
    """Return a fitted symbolic estimator as a model, which can be saved and exported."""
    formula = getattr(estimator, "formula_", None)
    if not isinstance(formula, Formula):
        raise TypeError(
            "save_model takes the result of `select`, a model, or a fitted symbolic estimator "
            f"outside any pipeline; this {type(estimator).__name__} is none of those."
        )
    params = estimator.get_params(deep=False)
    return Model(
        estimator._input_schema(),
        list(formula.labels),
        type(estimator).__name__,
        {key: value for key, value in params.items() if type(value) in (bool, int, float, str)},
        None,
        formula,
        Decision(positive=1 if len(formula.labels) == 2 else None),
        estimator._term_means(),
    )
