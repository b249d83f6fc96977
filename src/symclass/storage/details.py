"""A winner's test probabilities and its history, as the compact plain data of a record."""

from typing import Any

import numpy as np
import pandas as pd

_STEPS = 1000  # in one unit of log odds
_LEAST = np.finfo(float).eps  # as in log loss
_MOST_GENERATIONS = 100


def packed_predictions(
    rows: np.ndarray, truth: np.ndarray, risks: np.ndarray, classes: np.ndarray
) -> dict[str, Any]:
    """Whole numbers, as they compress well. `truth` holds positions in `classes`."""
    order = np.argsort(rows)
    logs = np.log(np.maximum(risks[order], _LEAST))
    return {
        "classes": classes.tolist(),
        "row_steps": np.diff(rows[order], prepend=0).tolist(),
        "truth": truth[order].tolist(),
        "log_odds": np.rint(_STEPS * (logs[:, 1:] - logs[:, :1]).T).astype(int).tolist(),
    }


def unpacked_predictions(packed: dict[str, Any]) -> pd.DataFrame:
    logs = np.array([[0] * len(packed["truth"]), *packed["log_odds"]]) / _STEPS  # (classes, rows)
    odds, classes = np.exp(logs - logs.max(axis=0)), packed["classes"]
    return pd.DataFrame(
        {"row": np.cumsum(packed["row_steps"]), "label": np.take(classes, packed["truth"])}
        | {
            f"probability_{label}": own
            for label, own in zip(classes, odds / odds.sum(axis=0), strict=True)
        }
    )


def packed_history(history: pd.DataFrame) -> dict[str, list[Any]]:
    """Of a long run, evenly spaced generations. A loss that is not finite becomes None."""
    rows = np.unique(np.linspace(0, len(history) - 1, _MOST_GENERATIONS).round().astype(int))
    return {
        str(name): [
            v if isinstance(v, int) else float(f"{v:.5g}") if np.isfinite(v) else None
            for v in column.tolist()
        ]
        for name, column in history.iloc[rows].items()
    }
