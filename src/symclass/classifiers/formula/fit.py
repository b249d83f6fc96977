"""A model's coefficients, by a quasi-Newton method under a ridge that the data sets."""

from typing import NamedTuple

import numpy as np

from symclass.classifiers.formula.loss import LogLoss, Point
from symclass.classifiers.formula.vocabulary import WIDEST, Vocabulary
from symclass.deadline import check_deadline
from symclass.engine.linalg.dense import rows_of
from symclass.engine.terms.quadratic import add_outer, sweep
from symclass.engine.terms.values import own_products, weighted_sums

_INTERCEPT_RIDGE = 1e-3  # Adding a number to every class's score must not be free.
_CONVERGED, _MOST_STEPS, _STEPS_A_HESSIAN = 0.001, 80, 20


class Variables(NamedTuple):
    """Coefficients: each multiplies one term in one output. A model's intercepts come first."""

    terms: np.ndarray  # (variables, WIDEST)
    outputs: np.ndarray  # (variables,)

    def of(self, chosen: np.ndarray) -> "Variables":
        return Variables(self.terms[chosen], self.outputs[chosen])

    def joined(self, other: "Variables") -> "Variables":
        return Variables(*map(np.concatenate, zip(self, other, strict=True)))

    @property
    def is_intercept(self) -> np.ndarray:
        return self.terms[:, 0] == 0


class Solution(NamedTuple):
    variables: Variables
    coefficients: np.ndarray  # of the standardised terms
    values: np.ndarray  # (variables, rows)
    moments: np.ndarray  # (variables, 2) the mean and the scale of each one's term
    point: Point
    ridge: float
    ridges: np.ndarray  # of each variable
    covariance: np.ndarray  # roughly

    @property
    def objective(self) -> float:
        return self.point.value + float((self.ridges * self.coefficients**2).sum()) / 2


def ridges(variables: Variables, ridge: float) -> np.ndarray:
    return np.where(variables.is_intercept, _INTERCEPT_RIDGE, ridge)


def covariance_of(hessian: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """The inverse of the penalised Hessian, damped by more than float32's rounding."""
    matrix = hessian + np.diag(penalties + 1e-6 * hessian.diagonal())
    sweep(matrix, np.arange(len(matrix)))
    return -matrix


def gradients(point: Point, values: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Minus the loss's gradient, for each variable."""
    own_products(values, outputs, point.residuals, out := np.zeros(len(outputs)))
    return out


def _updated(covariance: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """BFGS's inverse Hessian, after a step that changed the gradient by so much."""
    image, curvature = (covariance * change).sum(axis=1), (step * change).sum()
    if curvature <= 1e-9:
        return covariance
    half = ((1 + (change * image).sum() / curvature) / 2 * step - image) / curvature
    add_outer(covariance := covariance.copy(), half, step)
    return covariance


class Fitter(NamedTuple):
    vocabulary: Vocabulary
    loss: LogLoss

    def first(self, ridge: float) -> Solution:
        """The intercepts, and a term of each column that has to be in the model."""
        priors, required = self.loss.priors, self.vocabulary.required
        terms = np.zeros((len(priors) + len(required), WIDEST), dtype=np.int64)
        terms[len(priors) :, 0] = required
        outputs = np.minimum(np.arange(len(terms)), len(priors) - 1)
        return self.fit(Variables(terms, outputs), np.pad(priors, (0, len(required))), None, ridge)

    def fit(
        self, variables: Variables, start: np.ndarray, covariance: np.ndarray | None, ridge: float
    ) -> Solution:
        """Without any variable that would go against its column's direction."""
        while True:
            found = self._minimum(self.as_it_is(variables, start, ridge), covariance)
            directions = self.vocabulary.factors["direction"][variables.terms[:, 0]]
            if (agreement := found.coefficients * directions).min() >= 0:
                return found
            kept = np.arange(len(start)) != agreement.argmin()
            variables, start, covariance = variables.of(kept), found.coefficients[kept], None

    def as_it_is(self, variables: Variables, coefficients: np.ndarray, ridge: float) -> Solution:
        values, moments = self.vocabulary.values(variables.terms)
        point = self._point(values, variables.outputs, coefficients)
        penalties = ridges(variables, ridge)
        return Solution(
            variables, coefficients, values, moments, point, ridge, penalties, np.empty(0)
        )

    def _point(self, values: np.ndarray, outputs: np.ndarray, coefficients: np.ndarray) -> Point:
        scores = rows_of(self.loss.n_outputs, values.shape[1])
        weighted_sums(values, outputs, coefficients, scores)
        return self.loss.at(scores)

    def _minimum(self, fit: Solution, covariance: np.ndarray | None) -> Solution:
        """BFGS, from a guess at the covariance, as an exact one would be most of the work."""
        values, outputs, penalties = fit.values, fit.variables.outputs, fit.ridges

        def at(coefficients: np.ndarray) -> Solution:
            point = self._point(values, outputs, coefficients)
            return fit._replace(coefficients=coefficients, point=point)

        def pull_at(fit: Solution) -> np.ndarray:
            return gradients(fit.point, values, outputs) - penalties * fit.coefficients

        pull = pull_at(fit)
        for done in range(1, _MOST_STEPS):
            check_deadline()
            if covariance is None or done % _STEPS_A_HESSIAN == 0:
                covariance = covariance_of(self.loss.hessian(fit.point, values, outputs), penalties)
            step = (covariance * pull).sum(axis=1)
            if (step * pull).sum() / 2 < _CONVERGED * len(step):
                break
            tries = (at(fit.coefficients + step / 4**cuts) for cuts in range(8))
            if (new := next((t for t in tries if t.objective < fit.objective), None)) is None:
                break
            old, pull = pull, pull_at(new)
            covariance = _updated(covariance, new.coefficients - fit.coefficients, old - pull)
            fit = new
        return fit._replace(covariance=covariance)  # type: ignore[arg-type]

    def along(self, fit: Solution, basis: np.ndarray, start: np.ndarray) -> np.ndarray:
        """The best multiples of a few sets of coefficients, (sets, variables), of one output."""
        values = np.array([(row[:, None] * fit.values).sum(axis=0) for row in basis], np.float32)
        penalties = (fit.ridges * basis**2).sum(axis=1) + 1e-9
        variables = Variables(fit.variables.terms[[0] * len(basis)], np.zeros(len(basis), np.int64))
        point = self._point(values, variables.outputs, start)
        few = Solution(
            variables, start, values, fit.moments, point, fit.ridge, penalties, np.empty(0)
        )
        return self._minimum(few, None).coefficients

    def with_own_ridge(self, fit: Solution) -> Solution:
        """One step of MacKay's rule, toward the ridge under which the labels are most probable."""
        own = ~fit.variables.is_intercept
        determined = (1 - fit.ridge * fit.covariance.diagonal()[own]).sum()
        ridge = (determined + 1) / (np.square(fit.coefficients[own]).sum() + 0.1)
        tuning, prior = self.vocabulary.tuning, self.loss.at(self.loss.priors[:, None]).value
        # Where little is left unexplained, a term was not chosen by luck.
        caution = max(tuning.caution * min(tuning.many_classes / self.loss.n_outputs, 1) ** 2, 1)
        caution *= np.clip(fit.point.value / max(prior, 1e-9) / tuning.exact, 0, 1)
        ridge = max(float(ridge) * caution, tuning.least_ridge)
        if not own.any() or 0.8 < ridge / fit.ridge < 1.25:
            return fit
        return self.fit(fit.variables, fit.coefficients, fit.covariance, ridge)
