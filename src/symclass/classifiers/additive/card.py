"""The search for a points card: a sparse model of conditions whose coefficients are whole points.

A stepwise search first finds conditions with real coefficients. Those are scaled and rounded, and a
local search then changes one line at a time. A card's coefficients are one slope times its points.
In the quadratic model of the loss, the best slope has a closed form, so all possible changes of a
line can be rated at once.
"""

from typing import NamedTuple

import numpy as np

from symclass.classifiers.additive.basis import Dictionary, as_terms
from symclass.classifiers.additive.candidates import Candidates
from symclass.classifiers.additive.glm import GLM, GLMFit, Variables
from symclass.classifiers.additive.penalty import Penalty
from symclass.classifiers.additive.stepwise import Search
from symclass.deadline import check_deadline
from symclass.engine.terms.kernels import sweep


class Conditions(Dictionary):
    """A dictionary in which only conditions are allowed, and each has a size of zero.

    A model's size is then its number of coefficients: the lines of the card, and the intercept.
    """

    def n_nodes(self, terms: np.ndarray) -> np.ndarray:
        return np.zeros(len(terms), dtype=np.int64)

    def are_readable(self, terms: np.ndarray) -> np.ndarray:
        return self.are_conditions(terms) & super().are_readable(terms)


class FittedCard(NamedTuple):
    """A card whose log odds are `intercept` + `slope` * (the sum of the `points` that apply)."""

    fit: GLMFit  # Its variables are the intercept, and then the conditions.
    points: np.ndarray
    slope: float
    intercept: float


class CardSearch(Search):
    """A search over `Conditions`, in which a limit on nodes is the number of lines plus one."""

    def _admissible_functions(self) -> np.ndarray:
        dictionary = self._glm.dictionary
        return dictionary.are_readable(as_terms(np.arange(len(dictionary.functions))))

    def _relax(self, max_nodes: float) -> None:
        """Skip the relaxed-penalty phase. It looks for products, which a card does not have."""

    def penalty(self, factor: float = 1) -> Penalty:
        """Return the usual penalty without that for columns, since the user sets a card's size."""
        return super().penalty(factor)._replace(column=0)

    def propose(self, penalty: Penalty) -> Variables:
        """Return a shortlist of conditions, from all the knots of every column."""
        candidates = Candidates(self.fit, penalty, self._runners_up, self._rng)
        effects = candidates.main_effects(self._settings.max_term_nodes, every_column=True)
        return self._screen(candidates.readable(effects), penalty)

    def best_card(self, max_lines: int, max_points: int) -> FittedCard:
        """Round the search's model to a card, and improve it until a refit shows no further gain.

        The card has at most `max_lines` conditions, each with at most `max_points` points.
        """
        glm, penalty = self._glm, self.penalty()
        best = fitted_card(glm, self.fit.variables.subset(slice(1)), np.zeros(0), self.fit.ridge)
        lowest = np.inf
        while len(self.fit.coefficients) > 1:
            check_deadline()
            problem = CardProblem(glm, self.fit, self.propose(penalty), penalty)
            improved = [
                problem.improved(p, max_lines, max_points) for p in problem.starts(max_points)
            ]
            points = min(improved, key=problem.cost)
            variables = problem.variables.subset(np.flatnonzero([1, *points]))
            card = fitted_card(glm, variables, points[points != 0], self.fit.ridge)
            total = penalty.total(card.fit) + glm.tuning.card_point * np.abs(card.points).max()
            if total >= lowest or card.slope <= 0:
                break
            best, lowest, self.fit = card, total, card.fit
        return best


class CardProblem:
    """The choice of whole points, in the quadratic model of the loss around `fit`.

    The possible conditions are those of the fit, followed by the `new` ones. A card is an array
    with the points of each condition, where 0 means that the condition is not on the card.
    """

    def __init__(self, glm: GLM, fit: GLMFit, new: Variables, penalty: Penalty) -> None:
        dictionary = glm.dictionary
        self.variables = fit.variables.joined(new)
        terms = self.variables.terms[1:]
        values, moments = dictionary.values(self.variables.terms)
        matrix = glm.normal_equations(fit, self.variables, values)
        sweep(matrix, np.arange(1))  # This profiles out the intercept.
        scales = moments[1:, 1]
        self._hessian = matrix[1:-1, 1:-1] * scales * scales[:, None]
        self._right = matrix[1:-1, -1] * scales
        self._slopes = np.pad(fit.coefficients[1:], (0, len(new.outputs))) / scales
        self._penalties = penalty.of_terms(terms) + penalty.node
        self._point_penalty = glm.tuning.card_point
        self._signs = dictionary.functions["monotonic"][terms[:, 0]]
        columns = dictionary.main_effect_columns(terms)
        self._forced = np.where(np.isin(columns, glm.constraints.forced_in), columns, -1)

    def starts(self, max_points: int) -> np.ndarray:
        """Return cards to start from, (cards, conditions): the fit, rounded at several scales."""
        largest = np.arange(1, max_points + 0.5, 0.49)[:, None]
        points = np.rint(largest * self._slopes / np.abs(self._slopes).max())
        is_lost = self._are_needed(self._slopes) & (points == 0)
        return np.unique(np.where(is_lost, np.sign(self._slopes), points), axis=0)

    def _are_needed(self, points: np.ndarray) -> np.ndarray:
        """Return a mask of the lines that must stay: the first one of each forced-in column."""
        lines = np.flatnonzero((points != 0) & (self._forced >= 0))
        is_needed = np.zeros(len(points), dtype=bool)
        is_needed[lines[np.unique(self._forced[lines], return_index=True)[1]]] = True
        return is_needed

    def cost(self, points: np.ndarray) -> float:
        """Return a card's penalty, minus the fall in the loss at its best non-negative slope."""
        lines = np.flatnonzero(points)
        points = points[lines]
        gradient = max((points * self._right[lines]).sum(), 0)
        curvature = (self._hessian[lines[:, None], lines] * points * points[:, None]).sum()
        penalty = self._penalties[lines].sum() + self._point_penalty * np.abs(points).max()
        return float(penalty - gradient * gradient / (2 * curvature))

    def improved(self, points: np.ndarray, max_lines: int, max_points: int) -> np.ndarray:
        """Return the card after a local search, which replaces or adds one line at a time.

        The final points are divided by their greatest common divisor.
        """
        choices, cost = np.arange(-max_points, max_points + 1)[:, None], self.cost(points)
        while True:
            lines = np.flatnonzero(points).tolist()
            is_needed = self._are_needed(points)
            changed = [self._replaced(points, line, is_needed[line], choices) for line in lines]
            if len(lines) < max_lines:
                changed.append(self._replaced(points, None, False, choices))
            costs = list(map(self.cost, changed))
            if min(costs) > cost - 1e-6:
                return points / np.gcd.reduce(points.astype(int))
            points, cost = changed[np.argmin(costs)], min(costs)

    def _replaced(
        self, points: np.ndarray, line: int | None, is_needed: bool, choices: np.ndarray
    ) -> np.ndarray:
        """Return the card with `line` replaced by the best condition at the best of the `choices`.

        If `line` is None, a condition is added. If the line `is_needed`, its replacement must be of
        the same column. A choice of 0 points removes the line.
        """
        rest = points.copy()
        if line is not None:
            rest[line] = 0
        lines = np.flatnonzero(rest)
        image = (self._hessian[:, lines] * rest[lines]).sum(axis=1)
        # Arrays are (choices, conditions) from here on.
        gradients = np.maximum((rest * self._right).sum() + choices * self._right, 0)
        curvatures = (rest * image).sum() + 2 * choices * image
        curvatures += choices * choices * self._hessian.diagonal()
        costs = (choices != 0) * self._penalties - gradients**2 / (2 * curvatures.clip(1e-12))
        costs += self._point_penalty * np.maximum(np.abs(choices), np.abs(rest).max())
        is_allowed = (rest == 0) & (choices * self._signs >= 0)
        is_allowed &= (choices != 0) | (len(lines) > 0)  # A card keeps at least one line.
        if is_needed:
            is_allowed &= (choices != 0) & (self._forced == self._forced[line])
        if not is_allowed.any():
            return points
        choice, condition = divmod(np.where(is_allowed, costs, np.inf).argmin(), len(points))
        rest[condition] = choices[choice, 0]
        return rest


def fitted_card(glm: GLM, variables: Variables, points: np.ndarray, ridge: float) -> FittedCard:
    """Return the card with these `points`, and the intercept and slope that minimise the true loss.

    That is a logistic regression on one variable, the card's total.
    """
    fit = glm.evaluate(variables, np.zeros(len(points) + 1), ridge)
    means, scales = fit.moments[1:].T
    per_slope = points * scales  # the standardised coefficients at a slope of 1
    totals = (per_slope[:, None] * fit.values[1:]).sum(axis=0)
    values = np.array([fit.values[0], totals], dtype=np.float32)
    line = Variables(as_terms([0, 0]), np.zeros(2, dtype=np.int64))
    start = np.array([glm.loss.null_scores[0], 0])
    ridges = np.array([fit.ridges[0], ridge * np.square(per_slope).sum() + 1e-9])
    loss = glm.loss_at(values, line.outputs, start)
    on_total = GLMFit(line, start, values, fit.moments, loss, ridge, ridges)
    level, slope = glm.minimise(on_total).coefficients
    fit = glm.evaluate(variables, np.array([level, *(slope * per_slope)]), ridge)
    slope = float(f"{slope:.3g}")
    return FittedCard(fit, points, slope, round(float(level - slope * (points * means).sum()), 3))
