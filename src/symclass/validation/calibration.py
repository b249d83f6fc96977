"""Measures of calibration, which is how well predicted probabilities match observed rates.

These are the usual measures for clinical prediction models: the ratio of observed to expected
events, the calibration intercept, the calibration slope, and a flexible calibration curve. In the
functions for one class, `is_event` and `probabilities` both have the shape (rows,).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from symclass.formulas.decision import FLOOR
from symclass.search.metrics import MetricValue, Predictions, normalised
from symclass.validation.intervals import Design, Estimate, Z
from symclass.validation.refitting import fit_calibration

_MAX_STEPS = 50
_MAX_COEFFICIENT = 50  # A coefficient that grows past this shows that the classes are separated.


class _LogisticFit(NamedTuple):
    coefficients: np.ndarray
    influence: np.ndarray  # (rows, coefficients), as in `MetricValue`
    errors: np.ndarray  # the model-based standard errors, which are infinite under separation


def _logit(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, FLOOR) / np.maximum(1 - probabilities, FLOOR))


def _fit_logistic(
    X: np.ndarray, is_event: np.ndarray, weights: np.ndarray | None, offset: np.ndarray
) -> _LogisticFit:
    """Fit a logistic regression with an offset on a few columns, by Newton's method."""
    weights = normalised(weights, len(X)) * len(X)
    signs = np.where(is_event, -1.0, 1.0)
    coefficients, scores = np.zeros(X.shape[1]), offset
    loss = weights @ np.logaddexp(0, signs * scores)
    for _ in range(_MAX_STEPS):
        probabilities = expit(scores)
        residuals = weights * (is_event - probabilities)
        information = (X.T * (weights * probabilities * (1 - probabilities))) @ X
        covariance = np.linalg.inv(information + 1e-9 * np.eye(len(coefficients)))
        gradient = residuals @ X
        step = covariance @ gradient
        has_diverged = np.abs(coefficients).max() > _MAX_COEFFICIENT
        if step @ gradient < 1e-9 or has_diverged:
            break
        step *= min(_MAX_COEFFICIENT / np.abs(step).max(), 1)
        for _ in range(_MAX_STEPS):  # Halve the step until the loss does not rise.
            scores = offset + X @ (coefficients + step)
            new_loss = weights @ np.logaddexp(0, signs * scores)
            if new_loss <= loss:
                break
            step /= 2
        coefficients, loss = coefficients + step, new_loss
    errors = np.sqrt(np.abs(covariance.diagonal()))
    if has_diverged or (signs * scores < 0).all():
        errors[:] = np.inf
    return _LogisticFit(coefficients, (X @ covariance) * residuals[:, None], errors)


def _wald_estimate(
    coefficient: MetricValue, model_error: float, y: np.ndarray, design: Design
) -> Estimate:
    """Return a coefficient with the wider of its robust and its model-based Wald interval."""
    value = coefficient.value
    if design.is_too_small(y) or np.isinf(model_error):
        return Estimate(value, -np.inf, np.inf)
    margin = design.margin(coefficient.influence, design.n_units_of_rarest(y) + 1)
    if design.weights is None:  # The model-based error does not hold with sampling weights.
        margin = max(margin, float(Z * model_error * design.design_effect**0.5))
    return Estimate(value, value - margin, value + margin)


def observed_expected(is_event: np.ndarray, probabilities: np.ndarray, design: Design) -> Estimate:
    """Return the ratio of observed to expected events, with an interval on the log scale."""
    weights = normalised(design.weights, len(is_event))
    observed = float(weights @ is_event)
    expected = max(float(weights @ probabilities), 1e-300)
    if not observed:  # 3.7 is the upper limit of a Poisson mean when the count is 0.
        return Estimate(0.0, 0.0, 3.7 * float(weights @ weights) * design.design_effect / expected)
    ratio = observed / expected
    if design.is_too_small(is_event):
        return Estimate(ratio, 0.0, np.inf)
    influence = weights * (is_event / observed - probabilities / expected)
    factor = float(np.exp(design.margin(influence, design.n_units_of_rarest(is_event) + 1)))
    return Estimate(ratio, ratio / factor, ratio * factor)


def intercept_estimate(is_event: np.ndarray, probabilities: np.ndarray, design: Design) -> Estimate:
    """Return the calibration intercept: what to add to the log odds, with the slope fixed at 1."""
    ones = np.ones((len(is_event), 1))
    fit = _fit_logistic(ones, is_event, design.weights, _logit(probabilities))
    intercept = MetricValue(float(fit.coefficients[0]), fit.influence[:, 0])
    return _wald_estimate(intercept, fit.errors[0], is_event, design)


def slope_estimate(rows: Predictions, design: Design) -> Estimate | None:
    """Return the calibration slope, which is what the log odds should be multiplied by.

    There is none if each fold's model gives all rows the same probabilities.
    """
    folds = np.zeros(len(rows.truth)) if rows.folds is None else rows.folds
    ranges = [np.ptp(rows.probabilities[folds == fold], axis=0) for fold in np.unique(folds)]
    if np.max(ranges) < 1e-9:
        return None
    slope, error = calibration_slope(rows)
    if design.has_unstable_folds(rows.truth):
        error = np.inf
    return _wald_estimate(slope, error, rows.truth, design)


def calibration_slope(rows: Predictions) -> tuple[MetricValue, float]:
    """Return the calibration slope and its model-based standard error.

    For more than two classes, one slope is shared by the log probabilities of all the classes. The
    error is infinite if the predictions separate the classes.
    """
    n_rows, n_classes = rows.probabilities.shape
    if n_classes == 2:
        log_odds = _logit(rows.probabilities[:, 1])
        X = np.array([np.ones(n_rows), log_odds]).T
        fit = _fit_logistic(X, rows.truth == 1, rows.weights, log_odds)
        return MetricValue(1 + float(fit.coefficients[1]), fit.influence[:, 1]), fit.errors[1]

    bounds = -2 * _MAX_COEFFICIENT, 2 * _MAX_COEFFICIENT
    calibration = fit_calibration(rows, smoothed=False, slope_bounds=bounds)
    slope = calibration.slope
    logs = np.log(np.maximum(rows.probabilities, FLOOR))  # (rows, classes)
    fitted = softmax(slope * logs + calibration.offsets, axis=1)
    weights = rows.normalised_weights[:, None] * n_rows
    weighted = fitted * weights
    centred = logs - (fitted * logs).sum(axis=1, keepdims=True)
    # The offsets are nuisance parameters, so the information on the slope is a Schur complement.
    offset_information = np.diag(weighted.sum(axis=0)) - weighted.T @ fitted
    cross_information = (weighted * centred).sum(axis=0)
    projection = np.linalg.pinv(offset_information, rtol=1e-10, hermitian=True) @ cross_information
    information = (weighted * centred**2).sum() - cross_information @ projection
    is_separated = (fitted.argmax(axis=1) == rows.truth).all() or abs(slope) > _MAX_COEFFICIENT
    if is_separated or information < 1e-9:
        return MetricValue(slope, np.zeros(n_rows)), np.inf
    residuals = (np.eye(n_classes)[rows.truth] - fitted) * weights
    influence = (residuals * (logs - projection)).sum(axis=1) / information
    return MetricValue(slope, influence), information**-0.5


def calibration_curve(
    is_event: np.ndarray, probabilities: np.ndarray, design: Design
) -> np.ndarray | None:
    """Return a smooth calibration curve, as an array (4, points).

    Its rows are the predicted probability, the observed rate, and the low and high ends of a 95%
    band. The curve is a logistic regression on a natural cubic spline of the log odds, with more
    knots if there are more events. The result is None if the classes are separated, if a class is
    very rare, or if all rows have the same probability.
    """
    log_odds = _logit(probabilities)
    n_knots = np.clip(min(is_event.sum(), (~is_event).sum()) // 50 + 2, 2, 5)
    knots = np.unique(np.quantile(log_odds, np.linspace(0.05, 0.95, n_knots)))
    if len(knots) < 2 or design.is_too_small(is_event):
        return None

    def spline_basis(x: np.ndarray) -> np.ndarray:
        cubes = (x[:, None] - knots).clip(0) ** 3
        scaled = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
        return np.column_stack([np.ones(len(x)), x, scaled[:, :-1] - scaled[:, -1:]])

    fit = _fit_logistic(spline_basis(log_odds), is_event, design.weights, log_odds)
    if np.isinf(fit.errors[0]):
        return None
    low, high = np.quantile(log_odds, [0.005, 0.995])
    grid = np.linspace(low, high, 60)
    basis = spline_basis(grid)
    fitted = grid + basis @ fit.coefficients
    margins = [design.margin(fit.influence @ point) for point in basis]
    return expit([grid, fitted, fitted - margins, fitted + margins])
