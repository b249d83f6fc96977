"""The search: rounds of breeding terms, choosing among them, and refitting."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symclass.classifiers.formula.breeding import candidates
from symclass.classifiers.formula.fit import Fitter, Solution, Variables
from symclass.classifiers.formula.prices import Prices, current_prices, keys_of, n_nodes
from symclass.classifiers.formula.screening import shortlist
from symclass.classifiers.formula.stepwise import Stepwise

_BATCH = 10_000  # children bred at once


class Settings(NamedTuple):
    n_children: int
    parsimony: float
    max_nodes: float
    max_term_nodes: int
    max_rounds: int


def smaller(fitter: Fitter, fit: Solution, most_nodes: float) -> Solution:
    nothing = fit.variables.of(np.arange(0))
    steps = Stepwise(fitter, fit, nothing, Prices(fitter.vocabulary, 0, 0, 0))
    steps.shrink(most_nodes)
    return fitter.fit(*steps.result(), fit.ridge)


def _cost(fit: Solution, prices: Prices) -> float:
    return fit.objective + prices.of_model(fit.variables)


class Search:
    def __init__(
        self,
        fitter: Fitter,
        settings: Settings,
        rng: np.random.RandomState,
        report: Callable[[int], None],
    ) -> None:
        self._fitter, self._settings, self._report = fitter, settings, report
        self._tuning, self._rng = fitter.vocabulary.tuning, rng
        self.fit = fitter.first(ridge=1.0)
        self.losses: list[float] = []  # after each round, of which the first is linear
        self._parents = self.fit.variables.terms[:0]
        self._failed = keys_of(self._parents)  # terms that promised more than they gave

    def run(self, roomy: float) -> None:
        """Search within `roomy` nodes, and then go on from the best part within `max_nodes`.

        A tight cap that binds from the start would go to whatever came first.
        """
        self._rounds(roomy, self._tuning.patience)
        vocabulary, wanted = self._fitter.vocabulary, self._settings.max_nodes
        if self._tuning.venture_rounds and n_nodes(vocabulary, self.fit.variables) < roomy / 2:
            self._venture(roomy)
        while (size := n_nodes(vocabulary, self.fit.variables)) > wanted:
            if self.fit.variables.is_intercept.all():
                break
            self.fit = smaller(self._fitter, self.fit, cap := max(wanted, 0.6 * size))
            self._rounds(cap, self._tuning.patience)

    def _venture(self, most_nodes: float) -> None:
        """Buy at low prices for a while, as some terms pay only together. Keep that if it paid."""
        safe, prices, done = self.fit, self._prices(), len(self.losses)
        for _ in range(min(self._tuning.venture_rounds, self._settings.max_rounds + 1 - done)):
            self._round(self._prices(self._tuning.venture_prices), most_nodes)
        self._rounds(most_nodes, 1)
        if _cost(safe, prices) <= _cost(self.fit, prices):
            self.fit = safe
        # The curve shows no model that was given up.
        self.losses[done:] = [self.fit.point.value] * (len(self.losses) - done)

    def _prices(self, discount: float = 1) -> Prices:
        return current_prices(self._fitter, self.fit, self._settings.parsimony * discount)

    def _rounds(self, most_nodes: float, patience: int) -> None:
        stale = 0
        while stale < patience and len(self.losses) <= self._settings.max_rounds:
            gain = self._round(self._prices(), most_nodes)
            enough = self._tuning.progress * (10 + len(self.fit.coefficients))
            stale = 0 if gain > enough else stale + 1

    def _round(self, prices: Prices, most_nodes: float) -> float:
        gain = self._choose(self._breed(prices), prices, most_nodes)
        self._report(min(len(self.losses), 1))
        self.losses.append(self.fit.point.value)
        return gain

    def _breed(self, prices: Prices) -> Variables:
        """The shortlist. The first is linear, so that a shape has to beat the plain columns."""
        vocabulary, total = self._fitter.vocabulary, self._settings.n_children
        longest = self._settings.max_term_nodes if self.losses else 1
        for done in range(0, total, _BATCH):
            count = min(total - done, _BATCH)
            terms = candidates(vocabulary, self.fit, self._parents, count, self._rng)
            plain = (terms[:, 1] == 0) & np.isin(terms[:, 0], vocabulary.plain)
            wanted = plain | (vocabulary.n_nodes(terms) <= longest)
            new = shortlist(
                self.fit, terms[wanted & ~np.isin(keys_of(terms), self._failed)], prices
            )
            self._parents = new.terms
        return new

    def _choose(self, new: Variables, prices: Prices, most_nodes: float) -> float:
        """Change the model if a refit bears the change out. Returns the gain, after prices."""
        fitter, fit, size = self._fitter, self.fit, len(self.fit.coefficients)
        start = Stepwise(fitter, fit, new, prices)
        # The quadratic model holds only near the fit, so a round may not change too much.
        moves = 6 + size // 2 + fitter.loss.n_outputs
        for most_moves in (moves, 1 + moves // 10):
            (steps := start.copy()).improve(most_moves, most_nodes)
            if np.array_equal(steps.active, start.active):
                return 0
            tried = fitter.fit(*steps.result(), fit.ridge)
            if (gain := _cost(fit, prices) - _cost(tried, prices)) > 0:
                self.fit = fitter.with_own_ridge(tried)
                return gain
        self._failed = np.r_[self._failed, keys_of(new.terms[steps.active[size:]])]
        return 0
