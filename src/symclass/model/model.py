"""A selected model: it takes a raw table and gives the user's own labels."""

import html
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from symclass.formulas import Formula, additive
from symclass.formulas.export.text import describe, quoted, symbol
from symclass.formulas.export.wording import printable
from symclass.formulas.scale import as_scale
from symclass.model.decision import Calibration, Decision
from symclass.model.interface import FittedClassifier
from symclass.tables.cells import Column
from symclass.tables.cells.typed import gaps
from symclass.tables.cells.units import shown_unit
from symclass.tables.checks.drift import Profile
from symclass.tables.columns import quoted as quoted_text
from symclass.tables.columns import shown
from symclass.tables.errors import TableError, TableWarning
from symclass.tables.features import Feature, feature_matrix
from symclass.tables.grid import read_grid
from symclass.tables.new_rows import NewRows, read_new_rows

_MOST_CHECKED = 1000  # columns


@dataclass(frozen=True)
class BlackBox:
    """A booster or a network, behind its encoding of the columns and its scaler."""

    features: Sequence[Feature]
    mean: np.ndarray
    scale: np.ndarray
    estimator: Any
    calibration: Calibration = field(default_factory=Calibration)

    def predict_proba(self, values: Sequence[np.ndarray]) -> np.ndarray:
        X = feature_matrix(self.features, values)
        return self.calibration.apply(self.estimator.predict_proba((X - self.mean) / self.scale))


@dataclass(frozen=True, repr=False)
class Model(FittedClassifier):
    """The winning classifier and the best formula, both fitted on every training row.

    A table to predict is a file, a pandas or Polars DataFrame, an Arrow table, a dict of columns,
    a list of dicts, or an array with the training table's columns in their order. Rows that are
    unlike the training rows raise a `TableWarning`. scikit-learn's scorers, displays and
    `permutation_importance` take it as a fitted classifier.
    """

    target: str
    classes: list[Any]
    columns: list[Column]
    classifier: str
    params: dict[str, Any]
    black_box: BlackBox | None  # None if the formula is the winner.
    formula: Formula | None  # Over `columns`. None if no symbolic classifier finished a trial.
    decision: Decision = field(default_factory=Decision)
    profiles: dict[str, Profile] = field(default_factory=dict)  # Of the training rows, by column.
    header: list[str] = field(default_factory=list)  # The training table's, without the target.
    term_means: list[float] | None = None  # Of the formula, over the training rows.

    def predict(self, table: Any, *, formula: bool = False) -> np.ndarray:
        """A label for each row. With `formula`, the formula predicts, and not the winner."""
        return self.labels(self.probabilities(self._read(table, formula), formula))

    def predict_proba(self, table: Any, *, formula: bool = False) -> np.ndarray:
        """(rows, classes), in the order of `classes`."""
        return self.probabilities(self._read(table, formula), formula)

    def reasons(self, table: Any, n: int = 3) -> pd.DataFrame:
        """Each row's `n` strongest reasons for the formula's label, with their values."""
        rows = self._read(table, formula=True)
        return self.contributions(rows, n, self.decision.apply(self.probabilities(rows, True)))

    def labels(self, probabilities: np.ndarray) -> np.ndarray:
        return self._label_array[self.decision.apply(probabilities)]

    def probabilities(self, rows: NewRows, formula: bool = False) -> np.ndarray:
        if self.black_box and not formula:
            unread = np.zeros(rows.n_rows)
            return self.black_box.predict_proba(
                [rows.values.get(c.name, unread) for c in self.columns]
            )
        own = self.required_formula()
        for name in (own.columns[j] for j in sorted(own.columns_without_gaps())):
            if np.isnan(rows.values[name]).any():
                raise TableError(
                    f"Column {name!r} has gaps, which this model's estimator cannot take."
                )
        return own.predict_proba(_sized(rows))

    def contributions(self, rows: NewRows, n: int, predicted: np.ndarray) -> pd.DataFrame:
        """Those that push toward each `predicted` class, with the row's values behind them.

        They are in log odds of the positive class, in the score of ordered classes, or else in
        log odds of the predicted class.
        """
        if n < 1:
            raise TableError(f"The number of reasons must be 1 or more, not {n}.")
        formula, positive = self.required_formula(), self.decision.positive
        n = min(n, max(len(additive.decompose(formula).groups()), len(self.columns)))
        toward: Any = predicted
        signs: Any = 1
        if positive is not None:
            toward, signs = positive, np.where(predicted == positive, 1, -1)
        elif scale := as_scale(formula):
            formula, toward, signs = scale.score, 1, None
        sets, sources, amounts = additive.reasons(
            formula, _sized(rows), n, toward, self.term_means, signs
        )
        names = np.array(
            [" & ".join(formula.columns[j] for j in own) for own in sets], dtype=object
        )
        values = np.full(sources.shape, "", dtype=object)
        for source in np.unique(sources[sources > 0]):
            own = np.nonzero(sources == source)
            texts = [
                _texts(self.columns[j], rows.values[formula.columns[j]][own[0]])
                for j in sets[source]
            ]
            values[own] = list(map(" & ".join, zip(*texts, strict=True)))
        fields = {"reason": names[sources], "value": values, "contribution": amounts}
        return pd.DataFrame(
            {f"{name}_{k + 1}": cells[:, k] for k in range(n) for name, cells in fields.items()}
        )

    def __repr__(self) -> str:
        return f"<symclass model of {self.target!r}: {self.classifier}>"

    def _repr_html_(self) -> str:
        text = f"{self.classifier}, predicting {self.target!r}"
        text += ". Its best formula, for formula=True" * bool(self.black_box and self.formula)
        if self.formula:
            text += f":\n\n{self.describe()}"
        return f"<pre>{html.escape(text)}</pre>"

    def needed_columns(self, formula: bool = False) -> list[Column]:
        """The winner checks all columns, unless they are very many."""
        if not formula and len(self.columns) <= _MOST_CHECKED:
            return self.columns
        used = set(self.required_formula().used_columns() if formula or self.formula else ())
        used |= (
            {each.column for each in self.black_box.features}
            if self.black_box and not formula
            else set()
        )
        return [self.columns[j] for j in sorted(used)]

    def required_formula(self) -> Formula:
        if self.formula is None:
            raise TableError("This model has no formula: no symbolic classifier finished a trial.")
        return self.formula

    def describe(self) -> str:
        """The formula as text, in the table's own names, units and categories."""
        text = describe(self.required_formula(), list(map(symbol, self.columns)), self.decision)
        return "\n".join([text, *self.unit_notes()])

    def unit_notes(self) -> list[str]:
        lines = []
        for column in self.needed_columns(formula=True):
            name = quoted(column.name)
            if column.percent:
                lines.append(f"{name} is a fraction: 50% is 0.5.")
            elif column.unit and column.kind == "number":
                lines.append(f"{name} is in {printable(shown_unit(column.unit))}.")
            if column.gap_words:
                words = " or ".join(printable(quoted_text(word)) for word in column.gap_words)
                lines.append(f"{name} counts as missing where it is {words}.")
        return lines

    def _read(self, table: Any, formula: bool) -> NewRows:
        columns, names = self.needed_columns(formula), [column.name for column in self.columns]
        layouts = [layout for layout in (self.header, names) if layout]
        rows = read_new_rows(read_grid(table, names, layouts=layouts), columns, self.profiles)
        for note in rows.notes:
            warnings.warn(note, TableWarning, stacklevel=3)
        return rows


def _sized(rows: NewRows) -> dict[str, np.ndarray]:
    """A formula that reads no column still has to learn how many rows there are."""
    return rows.values or {"": np.zeros(rows.n_rows)}


def _texts(column: Column, values: np.ndarray) -> np.ndarray:
    distinct, places = np.unique(values, return_inverse=True)
    pairs = zip(distinct, gaps(distinct), strict=True)
    return np.array(["missing" if gap else shown(column, v) for v, gap in pairs], dtype=object)[
        places
    ]
