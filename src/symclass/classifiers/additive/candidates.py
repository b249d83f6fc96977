"""Propose the terms that a round tries, and screen them for a shortlist.

There are far too many products of basis functions to try them all. So a round tries every plain
column, the nonlinear forms of some columns, sets of categories, neighbours of the model's terms,
the best of many pairs, and random variations. Each candidate is rated by a score test (Rao's test)
against the current fit, which needs no refit.
"""

import math
from itertools import combinations

import numpy as np

from symclass.classifiers.additive.basis import (
    MAX_DEGREE,
    Dictionary,
    Role,
    as_terms,
    distinct_terms,
    keys_of,
    log,
    sum_over,
)
from symclass.classifiers.additive.glm import GLMFit, Variables, penalised_inverse
from symclass.classifiers.additive.penalty import Penalty
from symclass.deadline import check_deadline
from symclass.engine.core.jit import LANES
from symclass.engine.linalg import gram, inner_products
from symclass.engine.terms.kernels import PLAIN, best_gains, weighted_squares
from symclass.engine.terms.stepwise import CURVE

_NEIGHBOURS = np.array([-4, -2, -1, 1, 2, 4])  # offsets in the dictionary, so mostly nearby knots
_CHUNK_CELLS = 250_000  # candidates times rows that are evaluated at once, to stay in the cache
_NEGLIGIBLE = 0.02  # the fraction of the rows' influence that screening may ignore


class Candidates:
    """Proposes terms that might improve `fit`. `runners_up` are the last round's shortlist.

    Methods return arrays of shape (terms, 3), in which a term may repeat or be unreadable.
    `readable` turns such arrays into the candidates for screening.
    """

    def __init__(
        self, fit: GLMFit, penalty: Penalty, runners_up: np.ndarray, rng: np.random.RandomState
    ) -> None:
        self._fit, self._penalty, self._rng = fit, penalty, rng
        self._dictionary = penalty.dictionary
        self._tuning = penalty.dictionary.tuning
        self._runners_up = runners_up
        self._model = distinct_terms(fit.variables.terms[~fit.variables.is_intercept])[0]

    def readable(self, *groups: np.ndarray) -> np.ndarray:
        """Return the distinct, readable terms among `groups`, the model and the runners-up."""
        terms = np.concatenate([self._model, self._runners_up, *groups])
        terms = distinct_terms(-np.sort(-terms, axis=1))[0]
        return terms[self._dictionary.are_readable(terms)]

    def main_effects(self, max_set_size: int, every_column: bool = False) -> np.ndarray:
        """Return the plain columns, nonlinear forms, sets, and neighbours of the model's terms.

        A set has at most `max_set_size` categories. For `every_column`, see `_shapes`.
        """
        singles = as_terms(np.concatenate([self._dictionary.plain, self._shapes(every_column)]))
        return np.concatenate([singles, *self._sets(max_set_size), self._neighbours(self._model)])

    def _shapes(self, every_column: bool) -> np.ndarray:
        """Return the nonlinear functions of the model's columns and of a random sample of others.

        Each form is tried at a few evenly spaced knots. With `every_column`, all columns are tried
        at all knots.
        """
        functions = self._dictionary.functions
        columns, has_knot = functions["column"], functions["transform"] != PLAIN
        # The constant 1 has column -1, which indexes the spare last entry.
        is_scanned = np.full(columns.max() + 2, every_column)
        others = self._rng.permutation(np.flatnonzero(np.bincount(columns[has_knot])))
        is_scanned[others[: self._tuning.columns_per_round]] = True
        is_scanned[columns[self._model]] = True
        is_shape = (has_knot | (functions["family"] == CURVE)) & functions["stands_alone"]
        shapes = np.flatnonzero(is_scanned[columns] & is_shape)
        if every_column:  # A card has few lines, so each has to be at its best knot.
            return shapes
        strides = np.ceil(functions["n_constants"][shapes] / self._tuning.knots_per_round)
        return shapes[(shapes + self._rng.randint(2**20)) % strides == 0]

    def _sets(self, max_size: int) -> list[np.ndarray]:
        """Return new sets of categories, as main effects and in place of a set within a product."""
        dictionary, terms = self._dictionary, []
        in_model = [f for f in np.unique(self._model).tolist() if f in dictionary.sets]
        for column, (levels, _) in dictionary.levels.items():
            if len(levels.frequencies) < 3:  # Two levels have only the split that is plain.
                continue
            used = [f for f in in_model if dictionary.functions["column"][f] == column]
            proposed = self._sets_of(column, [dictionary.sets[f] for f in used], max_size)
            new = [dictionary.set_of(column, members) for members in proposed]
            terms.append(as_terms(new))
            rows, slots = np.nonzero(np.isin(self._model, used) & (self._model[:, 1:2] > 0))
            products = self._model[rows].repeat(len(new), axis=0)
            products[np.arange(len(products)), slots.repeat(len(new))] = np.tile(new, len(rows))
            terms.append(products)
        return terms

    def _sets_of(
        self, column: int, used: list[frozenset[int]], max_size: int
    ) -> list[frozenset[int]]:
        """Return promising sets of one column's categories, for a randomly chosen output.

        Sort the categories by their mean residual. As Fisher (1958) showed, the best split into two
        groups is then a prefix of that order, so only the prefixes from both ends are rated. The
        sets that the model has `used` are also merged in pairs, complemented, and changed by adding
        or removing the first or the last category.
        """
        levels, positions = self._dictionary.levels[column]
        loss, n_levels = self._fit.loss, len(levels.names)
        output = self._rng.randint(len(loss.residuals))
        gradient, curvature = (
            np.bincount(positions, derivative[output, : len(positions)], n_levels)[:n_levels]
            for derivative in (loss.residuals, loss.curvatures)
        )
        order = np.argsort(gradient / (curvature + self._fit.ridge), kind="stable")
        sizes = np.arange(1, min(len(levels.frequencies) // 2, max_size, n_levels) + 1)
        log_alternatives = np.array([log(math.comb(n_levels, size)) for size in sizes.tolist()])
        penalties = self._penalty.node * sizes + self._penalty.multiplicity * log_alternatives
        total = loss.curvatures[output].sum(dtype=float) + 1e-9
        proposed = set()
        for ranked in order, order[::-1]:
            inside = curvature[ranked].cumsum()[: len(sizes)]
            variance = inside * (1 - inside / total) + self._fit.ridge * inside / total + 1e-9
            gains = np.square(gradient[ranked].cumsum()[: len(sizes)]) / (2 * variance)
            for best in (gains - penalties).argmax(), gains.argmax():
                proposed.add(frozenset(ranked[: best + 1].tolist()))
        used = [used[i] for i in self._rng.permutation(len(used))[: self._tuning.few_values]]
        proposed |= {first | second for first, second in combinations(used, 2)}
        proposed |= {members ^ {int(order[end])} for members in used for end in (0, -1)}
        proposed |= {frozenset(range(n_levels)) - members for members in used}
        largest = min(max_size, len(levels.frequencies) - 1)
        return sorted((members for members in proposed if 0 < len(members) <= largest), key=sorted)

    def _neighbours(self, terms: np.ndarray) -> np.ndarray:
        """Return each term with one factor dropped, or moved to a nearby knot or form."""
        columns = self._dictionary.functions["column"]
        rows, slots = np.nonzero(terms)
        old = terms[rows, slots][:, None]
        new = np.hstack([(old + _NEIGHBOURS).clip(0, len(columns) - 1), 0 * old])
        changed, choice = np.nonzero((columns[new] == columns[old]) | (new == 0))
        neighbours = terms[rows[changed]]
        neighbours[np.arange(len(neighbours)), slots[changed]] = new[changed, choice]
        return neighbours

    def products(self, n_random: int) -> np.ndarray:
        """Return the best of many pairs, and `n_random` variations of known terms."""
        sampler = _Sampler(self._dictionary, self._rng)
        if not len(sampler.functions):
            return as_terms([])
        return np.concatenate([self._best_pairs(sampler), self._variations(sampler, n_random)])

    def _best_pairs(self, sampler: "_Sampler") -> np.ndarray:
        """Return the best products of sampled functions, with each other or with the model's terms.

        Two matrix products rate thousands of pairs at once. This finds an interaction even between
        columns that have no effect alone.
        """
        loss, count = self._fit.loss, self._tuning.n_paired
        drawn = as_terms(sampler.distinct(count))
        extendable = self._rng.permutation(self._model[self._model[:, -1] == 0])
        parts = np.concatenate([drawn, extendable[: count // 4]])
        values = self._dictionary.values(parts)[0]
        output = self._rng.randint(len(loss.residuals))
        gradient = inner_products(values[: len(drawn)] * loss.residuals[output], values)
        curvature = gram(np.square(values) * np.sqrt(loss.curvatures[output]))[: len(drawn)]
        gains = np.triu(np.square(gradient) / (curvature + self._fit.ridge), 1).ravel()
        # Sorting all the gains would take longer than computing them, so select the best first.
        n_best = min(count // 2, len(gains) - 1)
        best = np.flatnonzero(gains > np.partition(gains, -n_best - 1)[-n_best - 1])
        new, old = np.divmod(best[np.argsort(-gains[best], kind="stable")], len(parts))
        products = np.hstack([parts[old, :-1], drawn[new, :1]])
        return np.concatenate([products, self._neighbours(products[: count // 12])])

    def _variations(self, sampler: "_Sampler", count: int) -> np.ndarray:
        """Return `count` random terms, made by mutation and crossover.

        Each has two parents, which come with equal probability from the model, the runners-up or
        the whole dictionary. With probability 1/2, a parent first has one factor replaced by
        another function of the same column. The child is the first parent with one factor of the
        second.
        """
        rng, rows = self._rng, np.arange(2 * count)
        terms = as_terms(sampler.any(2 * count))
        sources = rng.randint(3, size=2 * count)
        for source, known in enumerate([self._model, self._runners_up]):
            if len(known):
                chosen = np.flatnonzero(sources == source)
                terms[chosen] = known[rng.randint(len(known), size=len(chosen))]
        degrees = sum_over(terms > 0)
        uniform = rng.random_sample((4, 2 * count))
        slots = (uniform[0] * degrees).astype(np.intp)
        old = terms[rows, slots]
        is_exchanged = (self._dictionary.functions["role"][old] == Role.NONE) | (uniform[1] < 0.5)
        terms[rows, slots] = np.where(is_exchanged, sampler.of_same_column(old), old)

        factors = terms[rows, (uniform[2] * degrees).astype(np.intp)][count:]
        # A main effect always gains the factor. In a product it goes to a random slot, where it may
        # replace another factor. The spare fourth slot leaves the product unchanged.
        children = np.hstack([terms[:count], np.zeros((count, 1), np.int64)])
        slots = np.where(degrees[:count] == 1, 1, uniform[3, :count] * (MAX_DEGREE + 1))
        children[rows[:count], slots.astype(np.intp)] = factors
        return children[:, :MAX_DEGREE]


class _Sampler:
    """Draws random basis functions from those that can be a factor of a product.

    All columns are equally likely. Within a column, the functions with a knot are together as
    likely as those without, however many knots there are.
    """

    def __init__(self, dictionary: Dictionary, rng: np.random.RandomState) -> None:
        self._all, self._rng = dictionary.functions, rng
        functions = np.flatnonzero(self._all["role"] != Role.NONE)
        self.functions = functions[np.argsort(self._all["column"][functions], kind="stable")]
        columns = self._all["column"][self.functions]
        groups = 2 * columns + (self._all["transform"][self.functions] != PLAIN)
        weights = 1 / np.bincount(groups)[groups]
        totals = np.bincount(columns, weights, self._all["column"].max() + 1)
        self._weights = weights / totals[columns]
        self._cumulative = self._weights.cumsum()
        # The weights of each column add up to 1, so its functions start at a whole number.
        self._starts = (totals > 0).cumsum() - 1

    def _at(self, points: np.ndarray) -> np.ndarray:
        return self.functions[self._cumulative[:-1].searchsorted(points)]

    def any(self, count: int) -> np.ndarray:
        """Draw `count` functions, with replacement."""
        return self._at(self._rng.random_sample(count) * self._cumulative[-1])

    def of_same_column(self, functions: np.ndarray) -> np.ndarray:
        """For each of `functions`, draw one function of the same column."""
        starts = self._starts[self._all["column"][functions]]
        return self._at(starts + self._rng.random_sample(len(functions)))

    def distinct(self, count: int) -> np.ndarray:
        """Draw up to `count` functions that are not divisors, without replacement."""
        keys = self._rng.random_sample(len(self.functions)) / self._weights
        drawn = self.functions[np.argsort(keys, kind="stable")]
        return drawn[self._all["role"][drawn] != Role.DIVISOR][:count]


def shortlist(fit: GLMFit, terms: np.ndarray, penalty: Penalty) -> Variables:
    """Return the variables outside the model whose estimated gain most exceeds their penalty.

    `terms` are the candidates, distinct and sorted by key. Each is considered for every output.
    """
    dictionary, n_outputs = penalty.dictionary, len(fit.loss.residuals)
    tuning, model = dictionary.tuning, fit.variables
    columns = dictionary.functions["column"][terms]
    is_unused = np.ones(dictionary.functions["column"].max() + 2, dtype=bool)
    is_unused[dictionary.functions["column"][model.terms]] = False
    # Look up the model's variables among the candidates. Their terms incur no further penalty.
    keys, model_keys = keys_of(terms), keys_of(model.terms)
    places = keys.searchsorted(model_keys).clip(max=len(terms) - 1)
    is_in_model = keys[places] == model_keys
    is_new = np.ones(len(terms), dtype=bool)
    is_new[places[is_in_model]] = False

    gains = _gains(fit, terms, penalty)  # (outputs, terms)
    net = gains - penalty.of_terms(terms) * is_new - penalty.column * sum_over(is_unused[columns])
    if n_outputs > 1:  # The classes share a term's penalty, so add what the other classes gain.
        surplus = np.maximum(gains - 1, 0) * is_new
        net += surplus.sum(axis=0) - surplus
    net[model.outputs[is_in_model], places[is_in_model]] = -np.inf
    size = min(int(tuning.shortlist * math.sqrt(n_outputs)), np.isfinite(net).sum())
    order = np.argsort(-net.ravel(), kind="stable")[:size]
    outputs, places = np.divmod(order, len(terms))
    return Variables(terms[places], outputs)


def _gains(fit: GLMFit, terms: np.ndarray, penalty: Penalty) -> np.ndarray:
    """Return the estimated fall in the loss from each term in each output, (outputs, terms)."""
    tests = [_ScoreTest(fit, output, penalty) for output in range(len(fit.loss.residuals))]
    gains = np.zeros((len(tests), len(terms)))
    chunk = max(_CHUNK_CELLS // fit.values.shape[1], 64)
    for start in range(0, len(terms), chunk):
        check_deadline()
        values = penalty.dictionary.values(terms[start : start + chunk])[0]
        for output, test in enumerate(tests):
            gains[output, start : start + chunk] = test.gains(values)
    return gains


class _ScoreTest:
    """Estimates a candidate's gain in one output by one Newton step from the current fit.

    The candidate may be added, or may replace one of the model's terms, whichever gains more.
    """

    def __init__(self, fit: GLMFit, output: int, penalty: Penalty) -> None:
        in_output = fit.variables.outputs == output
        values = fit.values[in_output]
        curvatures, residuals = fit.loss.curvatures[output], fit.loss.residuals[output]
        self._rows = _active_rows(curvatures + np.abs(residuals))
        if self._rows is not None:
            values = values.take(self._rows, axis=1)
            curvatures, residuals = curvatures[self._rows], residuals[self._rows]
        self._curvatures = curvatures
        self._vectors = np.vstack([values * curvatures, residuals])
        covariance = penalised_inverse(gram(values * np.sqrt(curvatures)), fit.ridges[in_output])
        terms = fit.variables.terms[in_output]
        savings = np.where(terms[:, 0] > 0, penalty.of_terms(terms) + penalty.node, -np.inf)
        self._model = covariance, fit.coefficients[in_output], savings, fit.ridge

    def gains(self, values: np.ndarray) -> np.ndarray:
        """Return the gain of each candidate, given their standardised values, (terms, rows)."""
        if self._rows is not None:
            values = values.take(self._rows, axis=1)
        squares, out = np.zeros(len(values)), np.zeros(len(values) + len(self._vectors))
        weighted_squares(values, self._curvatures, np.empty_like(self._curvatures), squares)
        best_gains(inner_products(values, self._vectors), squares, *self._model, out)
        return out[: len(values)]


def _active_rows(influence: np.ndarray) -> np.ndarray | None:
    """Return the rows that hold nearly all the `influence`, or None if that is over half the rows.

    With many classes, most rows are well classified with respect to any one class. Skipping them
    makes screening several times faster.
    """
    ordered = np.sort(influence)
    n_negligible = ordered.cumsum(dtype=float).searchsorted(_NEGLIGIBLE * ordered.sum(dtype=float))
    if 2 * n_negligible < len(influence):
        return None
    is_active = influence > ordered[min(n_negligible, len(influence) - 1)]
    n_padding = LANES - np.count_nonzero(is_active) % LANES  # Kernels need a multiple of LANES.
    is_active[np.flatnonzero(~is_active)[:n_padding]] = True
    return np.flatnonzero(is_active)
