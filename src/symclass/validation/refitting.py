"""Adjust a fitted model without changing its terms: recalibrate it, or refit its coefficients."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from symclass.formulas.additive import AdditiveModel
from symclass.formulas.decision import FLOOR, Calibration
from symclass.search.metrics import Predictions, log_loss

_CALIBRATION_DECIMALS = 4
# Recalibrating on the training rows must lower their summed log loss by both of these.
_MIN_GAIN, _MIN_RELATIVE_GAIN = 12, 0.02
_COEFFICIENT_DIGITS = 3
# A ridge penalty toward each old coefficient, with the information of half a row. It keeps the
# coefficient of a term that separates the classes finite.
_RIDGE = 0.5 / 4


def fit_calibration(
    rows: Predictions, smoothed: bool = True, slope_bounds: tuple[float, float] = (0.001, 100)
) -> Calibration:
    """Fit a slope for the log probabilities and an offset for each class, by least log loss.

    For two classes this is Platt scaling. With `smoothed` it uses Platt's smoothed targets, so
    that perfectly separated classes do not get probabilities of 0 and 1. The first offset is 0.
    """
    logs = np.log(np.maximum(rows.probabilities, FLOOR))  # (rows, classes)
    n_rows, n_classes = logs.shape
    weights = rows.normalised_weights[:, None]
    smoothing = 1 / (np.bincount(rows.truth)[rows.truth] + 2) if smoothed else np.zeros(n_rows)
    targets = np.repeat(smoothing[:, None] / (n_classes - 1), n_classes, axis=1)
    targets[np.arange(n_rows), rows.truth] = 1 - smoothing

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = log_softmax(parameters[0] * logs + parameters[1:], axis=1)
        errors = (np.exp(fitted) - targets) * weights
        gradient = np.r_[(errors * logs).sum(), errors.sum(axis=0)]
        return -(targets * fitted * weights).sum(), gradient

    start = np.r_[1.0, np.zeros(n_classes)]
    bounds = [slope_bounds] + [(None, None)] * n_classes
    best = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options={"ftol": 1e-12}).x
    offsets = (best[1:] - best[1]).round(_CALIBRATION_DECIMALS)
    return Calibration(round(float(best[0]), _CALIBRATION_DECIMALS), tuple(offsets.tolist()))


def needed_calibration(rows: Predictions) -> Calibration:
    """Return the calibration that a model needs, judged by its predictions for its training rows.

    A small gain on those rows would only make an overfitted model more confident. So unless the
    gain is large, the result is the calibration that changes nothing.
    """
    # The slope multiplies every number in the formula, so it is rounded to two digits.
    slope = float(f"{fit_calibration(rows).slope:.2g}")
    calibration = fit_calibration(rows, slope_bounds=(slope, slope))
    calibrated = rows._replace(probabilities=calibration.apply(rows.probabilities))
    effective_size = 1 / (rows.normalised_weights**2).sum()
    before = effective_size * log_loss(rows).value
    gain = before - effective_size * log_loss(calibrated).value
    return calibration if gain > max(_MIN_GAIN, _MIN_RELATIVE_GAIN * before) else Calibration()


def refitted(
    model: AdditiveModel,
    values: Mapping[str, np.ndarray],
    y: np.ndarray,
    weights: np.ndarray | None,
    keep_signs: bool,
    new_rows: np.ndarray | slice = slice(None),
) -> AdditiveModel:
    """Return a model with the same terms, whose coefficients maximise the likelihood of these rows.

    A coefficient of 0 stays 0. A points card keeps its points: only the slope and the intercept
    that turn its total into log odds are refitted.

    Parameters
    ----------
    model : AdditiveModel
        The model to start from.
    values, y, weights : dict, ndarray, ndarray or None
        The rows' columns by name, their encoded labels, and their weights.
    keep_signs : bool
        Whether each coefficient must keep its sign, as a monotonic constraint requires.
    new_rows : mask or slice
        The rows that `model` was not trained on: by default, all of them.
        For the other rows, the target is the model's
        predicted probability instead of the label. That preserves the shrinkage of the original
        fit, whichever method made it.
    """
    X = model.values(values, model.terms)  # (rows, terms)
    if not model.terms or not np.isfinite(X).all():
        return model
    link, loadings, old = model.link, model.loadings, model.coefficients
    if link.name == "points":  # The card's total is its only term.
        X, old, loadings = X @ old, loadings.max(keepdims=True), np.sign(loadings)
    offsets = model.intercepts @ model.loadings + (link.offsets or 0)  # (classes,)
    targets = model.predict_proba(values)
    targets[new_rows] = np.eye(len(offsets))[y[new_rows]]
    weights = np.ones(len(y)) if weights is None else weights

    # The optimiser works on standardised terms, and on the parameters that are free to change.
    mean, scale = X.mean(axis=0), X.std(axis=0)[:, None]
    scale[scale == 0] = 1
    X = (X - mean) / scale.T
    intercepts, slopes = offsets + mean @ old @ loadings, old * scale
    free_intercepts = (old @ loadings).any(axis=0) | (offsets != 0)
    free_slopes = slopes != 0
    n_intercepts = free_intercepts.sum()
    start = np.r_[intercepts[free_intercepts], slopes[free_slopes]]

    def set_parameters(parameters: np.ndarray) -> None:
        intercepts[free_intercepts], slopes[free_slopes] = np.split(parameters, [n_intercepts])

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the mean penalised cross-entropy, and its gradient."""
        set_parameters(parameters)
        change = parameters - start
        logs = log_softmax(intercepts + X @ slopes @ loadings, axis=1)
        loss = -weights @ (targets * logs).sum(axis=1) + _RIDGE / 2 * change @ change
        errors = weights[:, None] * (np.exp(logs) - targets)
        gradient = np.r_[
            errors.sum(axis=0)[free_intercepts], (X.T @ errors @ loadings.T)[free_slopes]
        ]
        return loss / len(X), (gradient + _RIDGE * change) / len(X)

    bounds = [(None, None)] * len(start)
    if keep_signs:  # A term keeps at least 1% of its coefficient, so that it stays in the formula.
        bounds[n_intercepts:] = [
            (slope / 100, None) if slope > 0 else (None, slope / 100)
            for slope in start[n_intercepts:]
        ]
    options = {"maxiter": 200, "gtol": 1e-6, "ftol": 1e-12}
    set_parameters(minimize(loss_and_gradient, start, jac=True, bounds=bounds, options=options).x)

    coefficients = np.array(
        [[float(f"{value:.{_COEFFICIENT_DIGITS}g}") for value in row] for row in slopes / scale]
    )
    offsets = (intercepts - mean @ coefficients @ loadings).round(_COEFFICIENT_DIGITS)
    if link.name in ("softmax", "logistic"):
        return model.with_coefficients(coefficients, loadings @ offsets, link)
    link = link._replace(offsets=tuple(offsets.tolist()))
    if link.name == "ordinal":
        return model.with_coefficients(coefficients, [0], link)
    link = link._replace(loadings=tuple((coefficients @ loadings)[0].tolist()))
    return model.with_coefficients(model.coefficients, [0], link)
