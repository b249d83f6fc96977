"""Calibration: measuring it, and adjusting a fitted model without changing its terms."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from symclass.formulas.additive import AdditiveModel
from symclass.formulas.decision import FLOOR, Calibration
from symclass.search.metrics import MetricValue, Predictions, log_loss, normalised
from symclass.validation.intervals import Design, Estimate, Z

_MAX_STEPS = 50  # of Newton's method
_MAX_COEFFICIENT = 50  # A coefficient that grows past this shows that the classes are separated.

_CALIBRATION_DECIMALS = 4
# Recalibrating on the training rows must lower their summed log loss by both of these.
_MIN_GAIN, _MIN_RELATIVE_GAIN = 12, 0.02
_COEFFICIENT_DIGITS = 3
# A ridge penalty toward each old coefficient, with the information of half a row. It keeps the
# coefficient of a term that separates the classes finite.
_RIDGE = 0.5 / 4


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
    folds = np.zeros(len(rows.y_true)) if rows.folds is None else rows.folds
    ranges = [np.ptp(rows.probabilities[folds == fold], axis=0) for fold in np.unique(folds)]
    if np.max(ranges) < 1e-9:
        return None
    slope, error = calibration_slope(rows)
    if design.has_unstable_folds(rows.y_true):
        error = np.inf
    return _wald_estimate(slope, error, rows.y_true, design)


def calibration_slope(rows: Predictions) -> tuple[MetricValue, float]:
    """Return the calibration slope and its model-based standard error.

    For more than two classes, one slope is shared by the log probabilities of all the classes. The
    error is infinite if the predictions separate the classes.
    """
    n_rows, n_classes = rows.probabilities.shape
    if n_classes == 2:
        log_odds = _logit(rows.probabilities[:, 1])
        X = np.array([np.ones(n_rows), log_odds]).T
        fit = _fit_logistic(X, rows.y_true == 1, rows.weights, log_odds)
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
    is_separated = (fitted.argmax(axis=1) == rows.y_true).all() or abs(slope) > _MAX_COEFFICIENT
    if is_separated or information < 1e-9:
        return MetricValue(slope, np.zeros(n_rows)), np.inf
    residuals = (np.eye(n_classes)[rows.y_true] - fitted) * weights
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
    smoothing = 1 / (np.bincount(rows.y_true)[rows.y_true] + 2) if smoothed else np.zeros(n_rows)
    targets = np.repeat(smoothing[:, None] / (n_classes - 1), n_classes, axis=1)
    targets[np.arange(n_rows), rows.y_true] = 1 - smoothing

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
        The rows that `model` was not trained on: by default, all of them. For the other rows,
        the target is the model's predicted probability instead of the label. That preserves the
        shrinkage of the original fit, whichever method made it.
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
