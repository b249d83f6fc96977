"""The search: rounds of proposing terms, selecting among them stepwise, and refitting.

Within a round, the loss is replaced by its second-order approximation around the current fit. In
that quadratic model, the sweep operator adds or drops a variable exactly and cheaply. A refit with
the true loss then confirms the change, or rejects it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symclass.classifiers.additive.basis import as_terms, distinct_terms, keys_of
from symclass.classifiers.additive.candidates import Candidates, shortlist
from symclass.classifiers.additive.glm import GLM, GLMFit, Variables
from symclass.classifiers.additive.penalty import Penalty, n_nodes, penalty_at
from symclass.deadline import check_deadline
from symclass.engine.terms import stepwise as kernels
from symclass.engine.terms.kernels import sweep

_BATCH = 10_000  # the most random candidates that are held in memory at once


class Stepwise:
    """Stepwise selection among the variables of `fit` and some `new` ones, in the quadratic model.

    `variables` has those of the fit, followed by the new ones. At first only the former are active.
    """

    def __init__(self, glm: GLM, fit: GLMFit, new: Variables, penalty: Penalty) -> None:
        dictionary, functions = glm.dictionary, glm.dictionary.functions
        self.variables = fit.variables.joined(new)
        terms, outputs = self.variables
        values = dictionary.values(terms)[0] if len(new.outputs) else fit.values
        matrix = glm.normal_equations(fit, self.variables, values)
        sweep(matrix, np.arange(len(fit.coefficients)))

        columns = functions["column"][terms]
        for a, b in (0, 1), (0, 2), (1, 2):  # The two ends of a range are one column.
            columns[columns[:, a] == columns[:, b], b] = -1
        main_effects = dictionary.main_effect_columns(terms)
        is_forced = np.zeros(glm.constraints.n_columns + 1, dtype=bool)
        is_forced[list(glm.constraints.forced_in)] = True
        self._problem = kernels.StepwiseProblem(
            term=distinct_terms(terms)[1],
            term_penalty=penalty.of_terms(terms),
            term_nodes=dictionary.n_nodes(terms),
            columns=columns,
            sign=functions["monotonic"][terms[:, 0]],
            family=np.where(terms[:, 1] > 0, kernels.FREE, functions["family"][terms[:, 0]]),
            output=outputs,
            forced=np.where(is_forced[main_effects], main_effects, -1),
            n_intercepts=glm.loss.n_outputs,
            node_penalty=float(penalty.node),
            column_penalty=float(penalty.column),
        )
        self._start = kernels.new_state(
            self._problem, matrix, len(fit.coefficients), glm.constraints.n_columns
        )
        self._state = self._start

    def improve(self, max_moves: int, max_nodes: float) -> bool:
        """Start again from the fit, and make up to `max_moves` additions or exchanges.

        The model may not exceed `max_nodes`. Returns whether the active variables have changed.
        """
        self._state = state = kernels.State(*(array.copy() for array in self._start))
        kernels.drop_needless(self._problem, state)
        for _ in range(max_moves):
            check_deadline()
            if not kernels.make_best_move(self._problem, state, float(max_nodes)):
                break
        kernels.replace_shapes(self._problem, state, float(max_nodes))
        return not np.array_equal(state.active, self._start.active)

    def shrink(self, max_nodes: float) -> None:
        """Drop the least useful variables, down to `max_nodes` nodes or to the intercepts."""
        while kernels.drop_cheapest(self._problem, self._state, float(max_nodes)):
            check_deadline()

    @property
    def active(self) -> np.ndarray:
        """The positions of the selected variables within `variables`."""
        return np.flatnonzero(self._state.active)

    def refit(self, glm: GLM, ridge: float) -> GLMFit:
        """Fit the selected variables with the true loss, starting from the quadratic model."""
        active, matrix = self.active, self._state.matrix
        covariance = -matrix[active[:, None], active]
        return glm.fit(self.variables.subset(active), matrix[active, -1], ridge, covariance)


def pruned(glm: GLM, fit: GLMFit, max_nodes: float) -> GLMFit:
    """Return a smaller fit of at most `max_nodes` nodes, by backward elimination."""
    stepwise = Stepwise(glm, fit, fit.variables.subset(slice(0)), Penalty(glm.dictionary))
    stepwise.shrink(max_nodes)
    return stepwise.refit(glm, fit.ridge)


class Settings(NamedTuple):
    """The parameters of FormulaClf that a search needs."""

    parsimony: float
    n_children: int
    max_term_nodes: int
    max_rounds: int


class Search:
    """One search for a model.

    `fit` is the current model, and `losses` has the training loss after each round. `report` is
    called with the number of rounds by which a progress bar should advance.
    """

    def __init__(
        self,
        glm: GLM,
        settings: Settings,
        rng: np.random.RandomState,
        report: Callable[[int], None] = lambda _: None,
    ) -> None:
        self._glm, self._settings, self._rng, self._report = glm, settings, rng, report
        self._runners_up = as_terms([])
        self._rejected = keys_of(self._runners_up)  # terms that a refit did not confirm
        self.fit = glm.initial_fit(self._admissible_functions())
        self.losses: list[float] = []

    def run(self, usual_limit: float, max_nodes: float) -> None:
        """Search within `usual_limit` nodes, then halve the model until it fits `max_nodes`.

        The search goes on after each halving. If a tight limit applied from the start, it would be
        used up by whichever terms came first.
        """
        self._rounds(usual_limit, self._glm.tuning.patience)
        if self._glm.dictionary.is_discrete and self._size() < usual_limit / 2:
            self._relax(usual_limit)
        while self._size() > max_nodes and not self.fit.variables.is_intercept.all():
            limit = max(max_nodes, self._size() / 2)
            self.fit = pruned(self._glm, self.fit, limit)
            self._rounds(limit, self._glm.tuning.patience)

    def _admissible_functions(self) -> np.ndarray:
        """Return a mask of the basis functions that may be a main effect."""
        return self._glm.dictionary.functions["stands_alone"]

    def _size(self) -> int:
        return n_nodes(self._glm.dictionary, self.fit.variables)

    def penalty(self, factor: float = 1) -> Penalty:
        """Return the complexity penalty at the current fit, multiplied by `factor`."""
        return penalty_at(self._glm, self.fit, self._settings.parsimony * factor)

    def _has_rounds_left(self) -> bool:
        return len(self.losses) <= self._settings.max_rounds

    def _rounds(self, max_nodes: float, patience: int) -> None:
        """Run rounds until `patience` of them in a row have made no progress."""
        n_stale = 0
        while n_stale < patience and self._has_rounds_left():
            gain = self._round(self.penalty(), max_nodes)
            is_progress = gain > self._glm.tuning.min_progress * len(self.fit.coefficients)
            # The first two rounds try no products, so they must not end the search.
            n_stale = 0 if is_progress or len(self.losses) <= 2 else n_stale + 1

    def _relax(self, max_nodes: float) -> None:
        """Search with a lower penalty, and keep the result if it wins under the full one.

        The terms of a logical rule, such as XOR, may help only together. A lower penalty lets them
        enter one at a time.
        """
        tuning, before, n_done = self._glm.tuning, self.fit, len(self.losses)
        penalty = self.penalty()
        for _ in range(tuning.relaxed_rounds):
            if self._has_rounds_left():
                self._round(self.penalty(tuning.relaxed_parsimony), max_nodes)
        self._rounds(max_nodes, 1)
        if penalty.total(before) <= penalty.total(self.fit):
            self.fit = before
        # The loss curve should not show the larger models that the phase passed through.
        self.losses[n_done:] = [self.fit.loss.value] * (len(self.losses) - n_done)

    def _round(self, penalty: Penalty, max_nodes: float) -> float:
        gain = self._choose(self.propose(penalty), penalty, max_nodes)
        self._report(1 if self.losses else 0)  # The linear start does not count as a round.
        self.losses.append(self.fit.loss.value)
        return gain

    def propose(self, penalty: Penalty) -> Variables:
        """Return the shortlist of new variables for the next round.

        The first round tries only linear terms, and the second only main effects. So a nonlinear
        form has to beat the plain column, and a product has to beat the main effects. A table of
        discrete columns gets products from the second round on.
        """
        dictionary, settings = self._glm.dictionary, self._settings
        plain = as_terms(dictionary.plain)
        if not self.losses or settings.max_term_nodes == 1:
            terms = Candidates(self.fit, penalty, self._runners_up, self._rng).readable(plain)
            return self._screen(terms, penalty)
        for n_done in range(0, settings.n_children, _BATCH):
            candidates = Candidates(self.fit, penalty, self._runners_up, self._rng)
            groups = [candidates.main_effects(settings.max_term_nodes)]
            if len(self.losses) > 1 or dictionary.is_discrete:
                groups.append(candidates.products(min(settings.n_children - n_done, _BATCH)))
            terms = candidates.readable(*groups)
            is_too_long = dictionary.n_nodes(terms) > settings.max_term_nodes
            # A plain column is always allowed, even if clipping it takes more nodes.
            is_too_long[is_too_long] = ~np.isin(keys_of(terms[is_too_long]), keys_of(plain))
            # Each batch includes the last one's shortlist, so the final shortlist covers them all.
            new = self._screen(terms[~is_too_long], penalty)
        return new

    def _screen(self, terms: np.ndarray, penalty: Penalty) -> Variables:
        """Return the shortlist of `terms`, without any that a refit has already rejected."""
        if len(self._rejected):
            terms = terms[~np.isin(keys_of(terms), self._rejected)]
        if not len(terms):
            return self.fit.variables.subset(slice(0))
        new = shortlist(self.fit, terms, penalty)
        self._runners_up = new.terms
        return new

    def _choose(self, new: Variables, penalty: Penalty, max_nodes: float) -> float:
        """Select among the `new` variables, and adopt the result if a refit confirms the gain.

        Returns the fall in the penalised loss, which is 0 if the model stays as it was.
        """
        glm, size = self._glm, len(self.fit.coefficients)
        stepwise = Stepwise(glm, self.fit, new, penalty)
        # The quadratic model is accurate only near the fit, so the number of moves is limited. If
        # the refit disagrees, try once more with a tenth of the moves.
        n_moves = glm.tuning.min_moves + glm.loss.n_outputs + size // 2
        for max_moves in n_moves, max(n_moves // 10, 1):
            if not stepwise.improve(max_moves, max_nodes):
                return 0
            refitted = stepwise.refit(glm, self.fit.ridge)
            gain = penalty.total(self.fit) - penalty.total(refitted)
            if gain > 0:
                self.fit = glm.with_estimated_ridge(refitted)
                return gain
        added = stepwise.variables.terms[stepwise.active[stepwise.active >= size]]
        self._rejected = np.concatenate([self._rejected, keys_of(added)])
        return 0
