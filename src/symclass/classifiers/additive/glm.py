"""Ridge logistic regression on given terms: the loss functions, and the fit of the coefficients.

An output is one score of the model. Two classes and ordered classes have one output. Otherwise each
class has its own. A variable is one term in one output, and has one coefficient.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from symclass.classifiers.additive.basis import Dictionary, as_terms
from symclass.classifiers.additive.inputs import Constraints
from symclass.deadline import check_deadline
from symclass.engine.linalg import gram, inner_products, logs, padded, rows_of
from symclass.engine.terms.kernels import (
    add_outer,
    output_products,
    softmax_loss,
    sweep,
    weighted_sums,
)

# These numerical settings bound the time of a fit, and hardly change its result.
INTERCEPT_RIDGE = 1e-3  # Without it, adding a constant to every class's score would change nothing.
_DAMPING = 1e-6  # A Hessian's diagonal is raised by this fraction, to outweigh float32's rounding.
_TOLERANCE = 1e-3  # A fit has converged when the expected gain for each coefficient is below this.
_MAX_STEPS, _STEPS_PER_HESSIAN, _MAX_BACKTRACKS = 80, 20, 8
_MAX_EXACT_WORK = 3e8  # the most multiplications for a Hessian's blocks between different classes


class LossAt(NamedTuple):
    """The loss and its derivatives by the scores, at one point. Arrays are (outputs, rows)."""

    value: float
    residuals: np.ndarray  # the negative gradient
    curvatures: np.ndarray  # the second derivative
    probabilities: np.ndarray
    thresholds: tuple[float, ...] = ()  # the ordinal intercepts, if the classes are ordered


class LogLoss:
    """The weighted log loss of a softmax over `n_classes`, for the encoded labels `y`.

    With two classes, the one output is the log odds of the second. A replacement for this class
    needs the methods `at` and `hessian`, and the attributes below.

    Attributes
    ----------
    n_outputs : int
    total_weight : float
    null_scores : ndarray of shape (outputs,)
        The best scores of a model that has only intercepts.
    """

    def __init__(self, y: np.ndarray, weights: np.ndarray, n_classes: int) -> None:
        self.n_outputs = 1 if n_classes == 2 else n_classes
        self.total_weight = float(weights.sum())
        self._weights = padded(weights)
        self._labels = rows_of(n_classes, len(self._weights))  # each row's weight, in its class
        self._labels[y, np.arange(len(y))] = weights
        log_priors = logs(np.bincount(y, weights, n_classes) / self.total_weight + 1e-9)
        self.null_scores = np.diff(log_priors) if n_classes == 2 else log_priors - log_priors.mean()

    def at(self, scores: np.ndarray) -> LossAt:
        """Return the loss and its derivatives at `scores`, (outputs, rows)."""
        outputs = slice(-self.n_outputs, None)
        logits, probabilities = rows_of(2, *self._labels.shape)
        logits[outputs] = scores
        value = softmax_loss(logits, self._labels, probabilities)
        probabilities = probabilities[outputs]
        expected = probabilities * self._weights
        residuals = self._labels[outputs] - expected
        return LossAt(value, residuals, expected * (1 - probabilities), probabilities)

    def hessian(self, loss: LossAt, values: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Return the Hessian by the coefficients of some variables, (variables, variables).

        Variable v adds its coefficient times `values[v]` to the output `outputs[v]`. In a large
        model, the blocks between different classes are left at 0 to save time.
        """
        if self.n_outputs == 1:
            return gram(values * np.sqrt(loss.curvatures))
        matrix = np.zeros((len(outputs), len(outputs)))
        if len(values) * values.size <= _MAX_EXACT_WORK:
            matrix -= gram(values * (loss.probabilities * np.sqrt(self._weights))[outputs])
        for k in range(self.n_outputs):
            block = np.flatnonzero(outputs == k)
            matrix[block[:, None], block] = gram(values[block] * np.sqrt(loss.curvatures[k]))
        return matrix


class OrdinalLoss(LogLoss):
    """The log loss of an adjacent-category logit model. The labels `y` are ranks, from 0 upward.

    A class's log odds against the class below are the shared score minus an ordinal intercept. The
    intercepts are profiled out: `at` finds the best ones for the given scores by Newton's method.
    So the search sees a model with one output, as it does for two classes.
    """

    def __init__(self, y: np.ndarray, weights: np.ndarray, n_classes: int) -> None:
        super().__init__(y, weights, n_classes)
        self._log_priors = self.null_scores
        self._ranks = np.arange(n_classes, dtype=np.float32)[:, None]
        self.null_scores = np.zeros(1)
        self.n_outputs = 1

    def at(self, scores: np.ndarray) -> LossAt:
        """Return the loss and its derivatives at `scores`, (1, rows), with the best intercepts."""
        offsets = self._log_priors - self._ranks[:, 0] * scores.mean(dtype=float)
        value, probabilities = self._softmax(scores, offsets)
        step = self._newton_step(probabilities)
        for _ in range(_MAX_STEPS):
            if step is None:
                break
            new_value, new_probabilities = self._softmax(scores, offsets + step)
            if new_value < value:
                offsets, value, probabilities = offsets + step, new_value, new_probabilities
                step = self._newton_step(probabilities)
            else:
                step = step / 4 if np.abs(step).max() > _TOLERANCE else None
        # By the score, the gradient is the rank minus its mean, and the curvature is its variance.
        mean_rank = (probabilities * self._ranks).sum(axis=0, keepdims=True)
        deviations = self._ranks - mean_rank
        variance = (probabilities * np.square(deviations)).sum(axis=0, keepdims=True)
        residuals = (self._labels * deviations).sum(axis=0, keepdims=True)
        thresholds = tuple(float(low - high) for low, high in pairwise(offsets))
        return LossAt(value, residuals, variance * self._weights, probabilities, thresholds)

    def _newton_step(self, probabilities: np.ndarray) -> np.ndarray | None:
        """Return the Newton step for the classes' offsets, or None if they have converged."""
        expected = probabilities * self._weights
        gradient = (self._labels - expected).sum(axis=1, dtype=float)
        hessian = np.diag(expected.sum(axis=1, dtype=float) * (1 + 100 * _DAMPING))
        hessian -= inner_products(expected, probabilities)
        step = (penalised_inverse(hessian, INTERCEPT_RIDGE) * gradient).sum(axis=1)
        return step if (step * gradient).sum() > _TOLERANCE else None

    def _softmax(self, scores: np.ndarray, offsets: np.ndarray) -> tuple[float, np.ndarray]:
        logits, probabilities = rows_of(2, *self._labels.shape)
        logits[:] = self._ranks * scores + offsets[:, None]
        return softmax_loss(logits, self._labels, probabilities), probabilities


class Variables(NamedTuple):
    """The variables of a model. The intercepts, one for each output, come first."""

    terms: np.ndarray  # (variables, 3)
    outputs: np.ndarray  # (variables,)

    def subset(self, chosen: np.ndarray | slice) -> "Variables":
        """Return the variables at an index, a mask or a slice."""
        return Variables(self.terms[chosen], self.outputs[chosen])

    def joined(self, other: "Variables") -> "Variables":
        """Return these variables, followed by the `other` ones."""
        return Variables(*map(np.concatenate, zip(self, other, strict=True)))

    @property
    def is_intercept(self) -> np.ndarray:
        return self.terms[:, 0] == 0

    def ridges(self, ridge: float) -> np.ndarray:
        """Return each variable's ridge penalty, which is `ridge` for all but the intercepts."""
        return np.where(self.is_intercept, INTERCEPT_RIDGE, ridge)


class GLMFit(NamedTuple):
    """A model with its coefficients, and its loss on the training rows."""

    variables: Variables
    coefficients: np.ndarray  # (variables,) of the standardised terms
    values: np.ndarray  # (variables, rows): the standardised terms
    moments: np.ndarray  # (variables, 2): the mean and the scale of each term
    loss: LossAt
    ridge: float
    ridges: np.ndarray  # (variables,)
    covariance: np.ndarray | None = None  # an approximation of the inverse Hessian

    @property
    def objective(self) -> float:
        """The loss plus the ridge penalty."""
        return self.loss.value + float((self.ridges * self.coefficients**2).sum()) / 2

    def descent(self) -> np.ndarray:
        """Return the negative gradient of `objective` by the coefficients."""
        descent = _gradients(self.loss, self.values, self.variables.outputs)
        return descent - self.ridges * self.coefficients


class GLM:
    """Fits the coefficients of terms from one dictionary, under one loss and its constraints."""

    def __init__(self, dictionary: Dictionary, loss: LogLoss, constraints: Constraints) -> None:
        self.dictionary = dictionary
        self.tuning = dictionary.tuning
        self.loss = loss
        self.constraints = constraints
        self.null_loss = loss.at(loss.null_scores[:, None])

    def initial_fit(self, admissible: np.ndarray) -> GLMFit:
        """Return a search's first fit: the intercepts, and a term of each forced-in column.

        `admissible` is a mask of the basis functions that may be used for those terms.
        """
        forced = [self._best_function(column, admissible) for column in self.constraints.forced_in]
        n_outputs = self.loss.n_outputs
        terms = as_terms([0] * n_outputs + [function for function in forced if function])
        outputs = np.minimum(np.arange(len(terms)), n_outputs - 1)
        start = np.pad(self.loss.null_scores, (0, len(terms) - n_outputs))
        fit = self.fit(Variables(terms, outputs), start, ridge=1.0)
        if fit.covariance is None or fit.coefficients[n_outputs:].all():
            return fit
        # The optimiser left a negligible effect at 0, where it would vanish from the formula.
        newton_step = (fit.covariance * fit.descent()).sum(axis=1)
        return self.fit(fit.variables, fit.coefficients + newton_step, ridge=1.0)

    def _best_function(self, column: int, admissible: np.ndarray) -> int:
        """Return the column's basis function with the largest gradient, or 0 if it has none.

        Plain functions are preferred. Under a monotonic constraint, the gradient's sign counts.
        """
        dictionary = self.dictionary
        functions = np.flatnonzero(admissible & (dictionary.functions["column"] == column))
        functions = functions[dictionary.main_effect_columns(as_terms(functions)) == column]
        plain = functions[np.isin(functions, dictionary.plain)]
        functions = plain if len(plain) else functions
        if not len(functions):
            return 0
        values = dictionary.values(as_terms(functions))[0]
        gradient = inner_products(values, self.null_loss.residuals)[:, -1]
        sign = self.constraints.monotonic[column]
        return int(functions[np.argmax(gradient * sign if sign else np.abs(gradient))])

    def fit(
        self,
        variables: Variables,
        start: np.ndarray,
        ridge: float,
        covariance: np.ndarray | None = None,
    ) -> GLMFit:
        """Return the fit of `variables`, starting from the coefficients `start`.

        If a coefficient's sign breaks a monotonic constraint, the worst such variable is dropped
        and the rest are fitted again.
        """
        while True:
            fit = self.minimise(self.evaluate(variables, start, ridge), covariance)
            signs = self.dictionary.functions["monotonic"][variables.terms[:, 0]]
            agreement = fit.coefficients * signs
            if agreement.min() >= 0:
                return fit
            kept = np.arange(len(start)) != agreement.argmin()
            variables, start, covariance = variables.subset(kept), fit.coefficients[kept], None

    def evaluate(self, variables: Variables, coefficients: np.ndarray, ridge: float) -> GLMFit:
        """Return the model with these coefficients, without optimising them."""
        values, moments = self.dictionary.values(variables.terms)
        loss = self.loss_at(values, variables.outputs, coefficients)
        return GLMFit(
            variables, coefficients, values, moments, loss, ridge, variables.ridges(ridge)
        )

    def loss_at(self, values: np.ndarray, outputs: np.ndarray, coefficients: np.ndarray) -> LossAt:
        """Return the loss of a model, given its variables' standardised values and outputs."""
        scores = rows_of(self.loss.n_outputs, values.shape[1])
        weighted_sums(values, outputs, coefficients, scores)
        return self.loss.at(scores)

    def minimise(self, fit: GLMFit, covariance: np.ndarray | None = None) -> GLMFit:
        """Return the fit that minimises the objective, by BFGS from the coefficients of `fit`.

        `covariance` is a guess at the inverse Hessian. The exact one is computed only if there is
        no guess or progress is slow, because it would be most of the work.
        """
        descent = fit.descent()
        for n_steps in range(1, _MAX_STEPS):
            check_deadline()
            if covariance is None or n_steps % _STEPS_PER_HESSIAN == 0:
                hessian = self.loss.hessian(fit.loss, fit.values, fit.variables.outputs)
                covariance = penalised_inverse(hessian, fit.ridges)
            step = (covariance * descent).sum(axis=1)
            if (step * descent).sum() / 2 < _TOLERANCE * len(step):
                break
            moved = self._line_search(fit, step)
            if moved is None:
                break
            new_descent = moved.descent()
            step = moved.coefficients - fit.coefficients
            covariance = _bfgs_update(covariance, step, descent - new_descent)
            fit, descent = moved, new_descent
        return fit._replace(covariance=covariance)

    def _line_search(self, fit: GLMFit, step: np.ndarray) -> GLMFit | None:
        """Shorten `step` until it lowers the objective. Return that fit, or else None."""
        objective = fit.objective
        for n_backtracks in range(_MAX_BACKTRACKS):
            coefficients = fit.coefficients + step / 4**n_backtracks
            loss = self.loss_at(fit.values, fit.variables.outputs, coefficients)
            moved = fit._replace(coefficients=coefficients, loss=loss)
            if moved.objective < objective:
                return moved
        return None

    def with_estimated_ridge(self, fit: GLMFit) -> GLMFit:
        """Return the fit after one update of its ridge penalty, by MacKay's (1992) evidence rule.

        The rule sets the ridge to the effective degrees of freedom over the sum of squared slopes.
        That ignores that the terms were selected for being strong, so the result is multiplied.
        """
        is_slope, tuning = ~fit.variables.is_intercept, self.tuning
        if not is_slope.any() or fit.covariance is None:
            return fit
        degrees_of_freedom = (1 - fit.ridge * fit.covariance.diagonal()[is_slope]).sum()
        ridge = float(
            (degrees_of_freedom + 1) / (np.square(fit.coefficients[is_slope]).sum() + 0.1)
        )
        selectivity = min(tuning.many_classes / self.loss.n_outputs, 1)
        multiplier = max(tuning.ridge_multiplier * selectivity * selectivity, 1)
        # If the model explains nearly everything, its terms were not selected by chance.
        unexplained = fit.loss.value / max(self.null_loss.value, 1e-9)
        multiplier *= min(unexplained / tuning.nearly_exact, 1)
        # Measurements can separate the classes by chance, so they always need some shrinkage.
        # Discrete columns may hold an exact rule.
        least = INTERCEPT_RIDGE if self.dictionary.is_discrete else tuning.min_ridge
        ridge = max(ridge * multiplier, least)
        if max(ridge / fit.ridge, fit.ridge / ridge) < 1.25:  # Too small a change to refit for.
            return fit
        return self.fit(fit.variables, fit.coefficients, ridge, fit.covariance)

    def normal_equations(self, fit: GLMFit, variables: Variables, values: np.ndarray) -> np.ndarray:
        """Return the quadratic model of the objective around `fit`, as one symmetric matrix.

        `variables` begin with those of the fit, and `values` are their standardised terms. The
        matrix is the penalised Hessian, with the right-hand side of the normal equations as an
        extra last row and column.
        """
        hessian = self.loss.hessian(fit.loss, values, variables.outputs)
        diagonal = np.diag_indices(len(hessian))
        hessian[diagonal] *= 1 + _DAMPING
        right = _gradients(fit.loss, values, variables.outputs)
        right += (hessian[:, : len(fit.coefficients)] * fit.coefficients).sum(axis=1)
        hessian[diagonal] += variables.ridges(fit.ridge)
        matrix = np.zeros((len(hessian) + 1, len(hessian) + 1))
        matrix[:-1, :-1] = hessian
        matrix[-1, :-1] = matrix[:-1, -1] = right
        return matrix


def _gradients(loss: LossAt, values: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Return the negative gradient of the loss by each variable's coefficient."""
    out = np.zeros(len(outputs))
    output_products(values, outputs, loss.residuals, out)
    return out


def penalised_inverse(hessian: np.ndarray, ridges: np.ndarray | float) -> np.ndarray:
    """Return the inverse of `hessian` after `ridges` are added to its diagonal."""
    matrix = hessian + np.diag(ridges + _DAMPING * hessian.diagonal())
    sweep(matrix, np.arange(len(matrix)))
    return -matrix


def _bfgs_update(covariance: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Return the inverse Hessian after a step that changed the gradient by `change`."""
    curvature = (step * change).sum()
    if curvature <= 1e-9:
        return covariance
    image = (covariance * change).sum(axis=1)
    half = ((1 + (change * image).sum() / curvature) / 2 * step - image) / curvature
    updated = covariance.copy()
    add_outer(updated, half, step)
    return updated
