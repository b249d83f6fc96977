"""Whether a classifier's probabilities need mending, judged from its out-of-fold predictions."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from symclass.model.decision import FLOOR, Calibration
from symclass.search.metrics import Predictions, mean, row_losses
from symclass.selection.scores import Clusters, standard_error

_SLOPES = (0.001, 100)
_DIGITS = 4


def fit_calibration(
    rows: Predictions, cautious: bool = True, slopes: tuple[float, float] = _SLOPES
) -> Calibration:
    """The slope, within `slopes`, and offsets of least log loss. The first class's offset is 0.

    If `cautious`, it aims at Platt's targets: classes separated so far do not become certain.
    """
    logs = np.log(np.maximum(rows.risks, FLOOR))  # (rows, classes)
    n_rows, n_classes = logs.shape
    doubt = cautious / (np.bincount(rows.truth)[rows.truth] + 2)
    targets = np.repeat(doubt[:, None] / (n_classes - 1), n_classes, axis=1)
    targets[np.arange(n_rows), rows.truth] = 1 - doubt

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = log_softmax(values[0] * logs + values[1:], axis=1)
        errors = np.exp(fitted) - targets
        gradient = np.r_[(errors * logs).sum(), errors.sum(axis=0)]
        return -(targets * fitted).sum() / n_rows, gradient / n_rows

    start, bounds = np.r_[1.0, np.zeros(n_classes)], [slopes] + [(None, None)] * n_classes
    best = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options={"ftol": 1e-12}).x
    offsets = (best[1:] - best[1]).round(_DIGITS)
    return Calibration(round(float(best[0]), _DIGITS), tuple(offsets.tolist()))


def calibrate_if_needed(
    folds: Sequence[Predictions], clusters: Clusters
) -> tuple[Calibration, list[np.ndarray]]:
    """The calibration, and each fold's risks once mended by one that is fitted on the other folds.

    Nothing changes unless that lowers the folds' log loss by more than one standard error.
    """
    pooled, unchanged = Predictions.joined(folds), (Calibration(), [fold.risks for fold in folds])
    # A class that no fold scored would be calibrated out of existence.
    if len(folds) < 2 or len(np.unique(pooled.truth)) < pooled.risks.shape[1]:
        return unchanged
    mended = []
    for fold in folds:
        others = Predictions.joined([other for other in folds if other is not fold])
        mended.append(fit_calibration(others).apply(fold.risks))
    gain = mean(row_losses(pooled) - row_losses(pooled._replace(probabilities=np.vstack(mended))))
    if gain.value <= standard_error(gain.influence, clusters):
        return unchanged
    slope = float(f"{fit_calibration(pooled).slope:.2g}")  # It multiplies a formula's every number.
    return fit_calibration(pooled, slopes=(slope, slope)), mended
