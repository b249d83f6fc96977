"""Packing the long fields of a record: a winner's test probabilities and its history.

They are apart from `records`, which the Snakefile imports, because they need NumPy and pandas.
"""

from typing import Any

import numpy as np
import pandas as pd

_LOG_ODDS_SCALE = 1000  # Log odds are stored as whole thousandths, which compress well.
_MAX_STORED_GENERATIONS = 100


def pack_predictions(
    rows: np.ndarray, y_true: np.ndarray, probabilities: np.ndarray, classes: np.ndarray
) -> dict[str, Any]:
    """Return test predictions as compact JSON data, which `unpack_predictions` reads.

    `rows` are positions in the dataset, `y_true` are positions in `classes`, and `probabilities`
    has the shape (n_rows, n_classes).
    """
    order = np.argsort(rows)
    # Probabilities are clipped as in scikit-learn's log loss.
    logs = np.log(np.maximum(probabilities[order], np.finfo(float).eps))
    log_odds = logs[:, 1:] - logs[:, :1]
    return {
        "classes": classes.tolist(),
        "row_steps": np.diff(rows[order], prepend=0).tolist(),
        "truth": y_true[order].tolist(),
        "log_odds": np.rint(_LOG_ODDS_SCALE * log_odds.T).astype(int).tolist(),
    }


def unpack_predictions(packed: dict[str, Any]) -> pd.DataFrame:
    """Return a table with each test row's position, its label and its class probabilities."""
    first_class = [0] * len(packed["truth"])
    log_odds = np.array([first_class, *packed["log_odds"]]) / _LOG_ODDS_SCALE  # (n_classes, n_rows)
    odds = np.exp(log_odds - log_odds.max(axis=0))
    table = pd.DataFrame((odds / odds.sum(axis=0)).T, columns=packed["classes"])
    table = table.add_prefix("probability_")
    table.insert(0, "row", np.cumsum(packed["row_steps"]))
    table.insert(1, "label", np.take(packed["classes"], packed["truth"]))
    return table


def pack_history(history: pd.DataFrame) -> dict[str, list[Any]]:
    """Return at most 100 evenly spaced generations of a `history_`, as JSON data."""
    rows = np.unique(np.linspace(0, len(history) - 1, _MAX_STORED_GENERATIONS).round().astype(int))
    columns = history.iloc[rows].to_dict("list")
    return {name: list(map(_json_number, values)) for name, values in columns.items()}


def _json_number(value: float) -> float | None:
    if isinstance(value, int):
        return value
    return float(f"{value:.5g}") if np.isfinite(value) else None
