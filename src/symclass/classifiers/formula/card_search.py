"""The search for a points card, from a model of conditions with free coefficients.

The coefficients of a card are one slope times whole points. In a quadratic model of the loss, the
best slope for any points has a closed form, so every change of one line is rated at once.
"""

from typing import NamedTuple

import numpy as np

from symclass.classifiers.formula.breeding import candidates
from symclass.classifiers.formula.fit import Fitter, Solution, Variables, gradients
from symclass.classifiers.formula.prices import Prices, current_prices
from symclass.classifiers.formula.screening import shortlist
from symclass.classifiers.formula.vocabulary import Vocabulary
from symclass.deadline import check_deadline
from symclass.engine.terms.quadratic import sweep

_ROUNDS, _STARTS = 4, 4
_FINER = (
    0.1  # the price of one more point for the largest line, so that no card is finer than it needs
)


class Conditions(Vocabulary):
    """Only conditions on one column. Each counts as no node but its coefficient's."""

    def n_nodes(self, terms: np.ndarray) -> np.ndarray:
        return np.zeros(len(terms), dtype=np.int64)

    def are_readable(self, terms: np.ndarray) -> np.ndarray:
        plain = (terms[:, 1] == 0) & self.factors["condition"][terms[:, 0]]
        return plain & super().are_readable(terms)

    def commit(self) -> None:
        super().commit()
        self.factors["joins"] = False


class FoundCard(NamedTuple):
    fit: Solution  # the intercept, and then the conditions
    points: np.ndarray
    slope: float
    intercept: float


def best_card(
    fitter: Fitter,
    fit: Solution,
    most_conditions: int,
    most_points: int,
    parsimony: float,
    rng: np.random.RandomState,
) -> FoundCard:
    prices, vocabulary = current_prices(fitter, fit, parsimony), fitter.vocabulary
    best, lowest, parents = (
        _card(fitter, fit.variables.of(np.arange(1)), np.zeros(0), fit),
        np.inf,
        fit.variables.terms[:0],
    )
    for _ in range(_ROUNDS if len(fit.coefficients) > 1 else 0):
        check_deadline()
        new = shortlist(fit, candidates(vocabulary, fit, parents, 1, rng), prices)
        model = _Quadratic(fitter, fit, fit.variables.joined(new), prices)
        slopes = np.pad(fit.coefficients[1:] / fit.moments[1:, 1], (0, len(new.outputs)))
        tops = np.linspace(1, most_points + 0.49, 4 * most_points)
        starts = np.unique(np.rint(tops[:, None] * slopes / np.abs(slopes).max()), axis=0)
        starts = np.where(model.needed(slopes) & (starts == 0), np.sign(slopes), starts)
        found = [
            model.improved(z, most_conditions, most_points)
            for z in sorted(starts, key=model.cost)[:_STARTS]
        ]
        points, parents = min(found, key=model.cost), new.terms
        variables = model.variables.of(np.flatnonzero(np.r_[1, points]))
        card = _card(fitter, variables, points[points != 0], fit)
        cost = card.fit.objective + prices.of_model(variables) + _FINER * np.abs(card.points).max()
        if cost >= lowest or card.slope <= 0:
            break
        best, lowest, fit = card, cost, card.fit
    return best


class _Quadratic:
    """Arrays run over the variables but the intercept, in units of one point."""

    def __init__(self, fitter: Fitter, fit: Solution, variables: Variables, prices: Prices) -> None:
        vocabulary, terms = fitter.vocabulary, variables.terms[1:]
        values, moments = vocabulary.values(variables.terms)
        hessian = fitter.loss.hessian(fit.point, values, variables.outputs)
        target = gradients(fit.point, values, variables.outputs)
        target += (hessian[:, : len(fit.coefficients)] * fit.coefficients).sum(axis=1)
        ridges = np.r_[1e-3, np.full(len(terms), fit.ridge)]
        matrix = np.block([[hessian + np.diag(ridges), target[:, None]], [target, 0]])
        sweep(matrix, np.arange(1))
        scales = moments[1:, 1]
        self._hessian, self._target = (
            matrix[1:-1, 1:-1] * scales * scales[:, None],
            matrix[1:-1, -1] * scales,
        )
        self.variables, self._prices = variables, prices
        self._price = prices.of_terms(terms) + prices.node
        self._columns, self._directions = (
            vocabulary.factors[key][terms[:, 0]] for key in ("column", "direction")
        )
        anchored = vocabulary.anchored(terms)
        self._anchor = np.where(
            np.isin(anchored, vocabulary.factors["column"][vocabulary.required]), anchored, -1
        )

    def needed(self, points: np.ndarray) -> np.ndarray:
        """Which lines are the first of a column that has to stay."""
        own = np.flatnonzero((points != 0) & (self._anchor >= 0))
        return np.isin(
            np.arange(len(points)), own[np.unique(self._anchor[own], return_index=True)[1]]
        )

    def cost(self, points: np.ndarray) -> float:
        pull, spread = (
            (points * self._target).sum(),
            (self._hessian * points * points[:, None]).sum(),
        )
        return float(
            self._paid(points) + _FINER * np.abs(points).max() - max(pull, 0) ** 2 / (2 * spread)
        )

    def _paid(self, points: np.ndarray) -> float:
        own = points != 0
        return float(self._price[own].sum() + self._prices.column * len(set(self._columns[own])))

    def improved(self, points: np.ndarray, most_conditions: int, most_points: int) -> np.ndarray:
        """Take out each line in turn, and put in the best of any condition with any points."""
        values, cost = np.arange(-most_points, most_points + 1)[:, None], self.cost(points)
        while True:
            lines: list[int | None] = [*np.flatnonzero(points).tolist()]
            tried = [
                self._changed(points, line, values)
                for line in lines + [None] * (len(lines) < most_conditions)
            ]
            if (lower := self.cost(best := min(tried, key=self.cost))) > cost - 1e-6:
                return points / np.gcd.reduce(points.astype(int))
            points, cost = best, lower

    def _changed(self, points: np.ndarray, line: int | None, values: np.ndarray) -> np.ndarray:
        rest = np.where(np.arange(len(points)) == line, 0, points)
        own = np.flatnonzero(rest)
        image = (self._hessian[:, own] * rest[own]).sum(axis=1)
        # (values, conditions) from here on.
        pulls = np.maximum((rest * self._target).sum() + values * self._target, 0)
        spreads = (rest * image).sum() + 2 * values * image + values**2 * self._hessian.diagonal()
        prices = self._price + self._prices.column * ~np.isin(self._columns, self._columns[own])
        costs = (values != 0) * prices - pulls**2 / (2 * np.maximum(spreads, 1e-12))
        allowed = (rest == 0) & (values * self._directions >= 0) & ((values != 0) | bool(len(own)))
        if line is not None and self.needed(points)[line]:
            allowed &= (values != 0) & (self._anchor == self._anchor[line])
        value, condition = np.unravel_index(np.where(allowed, costs, np.inf).argmin(), costs.shape)
        rest[condition] = values[value, 0]
        return rest if allowed.any() else points


def _card(fitter: Fitter, variables: Variables, points: np.ndarray, near: Solution) -> FoundCard:
    """With the intercept and the slope that fit the rows themselves."""
    fit = fitter.as_it_is(variables, np.zeros(len(points) + 1), near.ridge)
    means, scales = fit.moments[1:].T
    basis = np.zeros((2, len(points) + 1))
    basis[0, 0], basis[1, 1:] = 1, points * scales
    line = fitter.along(fit, basis, np.array([fitter.loss.priors[0], 0]))
    slope = float(f"{line[1]:.3g}")
    fit = fitter.as_it_is(variables, (line[:, None] * basis).sum(axis=0), near.ridge)
    return FoundCard(fit, points, slope, round(float(line[0] - slope * (points * means).sum()), 3))
