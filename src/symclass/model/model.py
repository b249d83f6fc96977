"""A selected model: it takes a raw table and gives the user's own labels."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from symclass.formulas import Formula, additive
from symclass.formulas.export.text import describe, quoted, symbol
from symclass.formulas.export.wording import printable
from symclass.model.decision import Calibration, Decision
from symclass.tables.cells import Column
from symclass.tables.cells.units import shown_unit
from symclass.tables.checks.drift import Profile
from symclass.tables.columns import quoted as quoted_text
from symclass.tables.errors import TableError, TableWarning
from symclass.tables.features import Feature, feature_matrix
from symclass.tables.grid import read_grid
from symclass.tables.new_rows import NewRows, read_new_rows


@dataclass(frozen=True)
class BlackBox:
    """A booster or a network, behind its encoding of the columns and its scaler."""

    features: Sequence[Feature]
    mean: np.ndarray
    scale: np.ndarray
    estimator: Any

    def predict_proba(self, values: Sequence[np.ndarray]) -> np.ndarray:
        X = feature_matrix(self.features, values)
        return self.estimator.predict_proba((X - self.mean) / self.scale)


@dataclass(frozen=True)
class Model:
    """The winning classifier and the best formula, both fitted on every training row.

    A table to predict is a file, a pandas or Polars DataFrame, an Arrow table, a dict of columns,
    a list of dicts, or an array with the training table's columns in their order. Rows that are
    unlike the training rows raise a `TableWarning`.
    """

    target: str
    classes: list[Any]
    columns: list[Column]
    classifier: str
    params: dict[str, Any]
    black_box: BlackBox | None  # None if the formula is the winner.
    formula: Formula | None  # Over `columns`. None if no symbolic classifier finished a trial.
    decision: Decision = field(default_factory=Decision)
    calibration: Calibration = field(
        default_factory=Calibration
    )  # Of a black box that symclass 0.1 saved.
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
        """Each row's `n` largest contributions to the formula, as `predict --reasons` has them."""
        rows = self._read(table, formula=True)
        return self.contributions(rows, n, self.decision.apply(self.probabilities(rows, True)))

    def labels(self, probabilities: np.ndarray) -> np.ndarray:
        mixed = len(set(map(type, self.classes))) > 1  # Or pandas would make 1 a float beside 2.5.
        classes = pd.Series(self.classes, dtype=object if mixed else None).to_numpy()
        return classes[self.decision.apply(probabilities)]

    def probabilities(self, rows: NewRows, formula: bool = False) -> np.ndarray:
        if formula or self.black_box is None:
            return self.required_formula().predict_proba(_sized(rows))
        return self.calibration.apply(self.black_box.predict_proba(list(rows.values.values())))

    def contributions(self, rows: NewRows, n: int, predicted: np.ndarray) -> pd.DataFrame:
        """In log odds of the positive class or, if there is none, of each `predicted` one."""
        if n < 1:
            raise TableError(f"The number of reasons must be 1 or more, not {n}.")
        formula = self.required_formula()
        toward = predicted if self.decision.positive is None else self.decision.positive
        n = min(n, max(len(additive.decompose(formula).groups()), len(self.columns)))
        names, amounts = additive.reasons(formula, _sized(rows), n, toward, self.term_means)
        found: dict[str, np.ndarray] = {}
        for k in range(n):
            found |= {f"reason_{k + 1}": names[:, k], f"contribution_{k + 1}": amounts[:, k]}
        return pd.DataFrame(found)

    def needed_columns(self, formula: bool = False) -> list[Column]:
        if not formula:
            return self.columns
        return [self.columns[j] for j in self.required_formula().used_columns()]

    def required_formula(self) -> Formula:
        if self.formula is None:
            raise TableError("This model has no formula: no symbolic classifier finished a trial.")
        return self.formula

    def describe(self) -> str:
        """The formula as text, in the table's own names, units and categories."""
        lines = [describe(self.required_formula(), list(map(symbol, self.columns)), self.decision)]
        for column in self.needed_columns(formula=True):
            name = quoted(column.name)
            if column.percent:
                lines.append(f"{name} is a fraction: 50% is 0.5.")
            elif column.unit and column.kind == "number":
                lines.append(f"{name} is in {printable(shown_unit(column.unit))}.")
            if column.gap_words:
                words = " or ".join(printable(quoted_text(word)) for word in column.gap_words)
                lines.append(f"{name} counts as missing where it is {words}.")
        return "\n".join(lines)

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
