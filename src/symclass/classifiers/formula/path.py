"""From a model to ever smaller ones, each with short coefficients in the terms' own units.

A smaller model is fitted to the probabilities of the whole one, not to the labels. So it keeps the
whole one's shrinkage, and the terms that stay make up for those that go.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from symclass.classifiers.formula.model import (
    INTERCEPT_RIDGE,
    Fitter,
    SumOfTerms,
    Term,
    against_direction,
    made_up_for,
)
from symclass.classifiers.formula.units import short
from symclass.engine.core.opcodes import Token
from symclass.engine.core.program import tokens
from symclass.engine.linalg.dense import inner_products
from symclass.engine.linalg.hessian import HELD
from symclass.engine.terms.softmax import fit_softmax

_SHRINK = 0.1  # the share of its nodes that each model has fewer than the last, at least
_ROUNDING = 0.15  # of a coefficient, in standard errors
_RIDGE = 0.02


class Step(NamedTuple):
    """One model of the path."""

    n_nodes: int
    loss: float  # the weighted mean log loss on the training rows
    terms: list[list[Token]]
    coefficients: np.ndarray  # (outputs, 1 + terms), the intercept first


class _Entry(NamedTuple):
    term: Term
    tokens: list[Token]
    n_nodes: int
    columns: frozenset[int]
    spread: float


def _entry(fitter: Fitter, term: Term) -> _Entry:
    reading, sources = list(tokens(term.tree)), fitter.catalogue.vocabulary.sources
    columns = frozenset(sources[int(j)] for name, j in reading if name == "feature")
    spread = np.sqrt((fitter.weight * np.square(term.values)).sum(dtype=np.float64))
    return _Entry(term, reading, fitter.n_nodes(term), columns, spread)


class _Shrinking:
    """A model from which coefficients and terms are being taken away."""

    def __init__(self, fitter: Fitter, model: SumOfTerms) -> None:
        self.fitter, self.entries = fitter, [_entry(fitter, term) for term in model.terms]
        start, columns = model.fit.coefficients.copy(), model.fit.columns
        ridge = np.full(start.shape, _RIDGE * min(model.ridge.min(), 1))
        ridge[:, 0] = INTERCEPT_RIDGE
        self.fit = fit_softmax(columns, fitter.target, fitter.weight, ridge, start, fitter.pause, 0)
        self.target = self.fit.probabilities
        if len(start) > 1:
            # Adding a term to every score changes nothing, so the middle class can do without.
            start[:, 1:] -= np.sort(start, axis=0)[len(start) // 2, 1:]
        self._refit((start == 0) & (np.arange(start.shape[1]) > 0), start)

    def _refit(self, held: np.ndarray, start: np.ndarray) -> None:
        ridge, fitter = np.where(held, HELD, self.fit.ridge), self.fitter
        kept = np.flatnonzero((ridge[:, 1:] < HELD).any(axis=0))
        self.entries = [self.entries[j] for j in kept]
        terms = [entry.term for entry in self.entries]
        ridge, start = (a.take([0, *kept + 1], axis=1) for a in (ridge, np.where(held, 0, start)))
        problem = fitter.columns(terms), self.target, fitter.weight, ridge
        self.fit = fit_softmax(*problem, start, fitter.pause)
        if (wrong := against_direction(terms, self.fit)).any():
            self._refit(np.arange(1 + len(terms)) == 1 + wrong.argmax(), self.fit.coefficients)

    def _rates(self) -> np.ndarray:
        """How far the loss would rise for each node saved, (outputs + 1, terms). Each row but the
        last offers one output's coefficients, and the last offers whole terms."""
        free = self.fit.ridge[:, 1:] < HELD
        variances = np.square(self.fit.inverse).sum(axis=1)[:, 1:]
        rises = np.square(self.fit.coefficients[:, 1:]) / np.where(free, variances, 1) / 2
        whole = rises.sum(axis=0) / (self._sizes() + free.sum(axis=0))
        return np.vstack([np.where(free, rises, np.inf), whole])

    def _sizes(self) -> np.ndarray:
        return np.array([entry.n_nodes for entry in self.entries], dtype=np.int64)

    def _drop(self, rates: np.ndarray, most_moves: int, most_nodes: float) -> None:
        """Make the cheapest moves. Of two terms that stand in for each other, only one goes."""
        free, sizes = self.fit.ridge[:, 1:] < HELD, self._sizes()
        held, saved, inverse = ~free, 0, self.fit.inverse[:, :, 1:]
        for move in np.argsort(rates, axis=None, kind="stable")[:most_moves].tolist():
            k, j = divmod(move, len(sizes))
            outputs = np.flatnonzero(~held[:, j]) if k == len(held) else [k] * int(not held[k, j])
            if len(outputs) == 0 or _entangled(
                inverse, outputs[0], j, held[outputs[0]] & free[outputs[0]]
            ):
                continue
            held[outputs, j] = True
            saved += len(outputs) + sizes[j] * held[:, j].all()
            if saved >= most_nodes:
                break
        gone = np.insert(held, 0, False, axis=1)
        self._refit(gone, made_up_for(self.fit, gone & (self.fit.ridge < HELD)))

    def thin(self, least_gain: float) -> None:
        """Drop what gains too little for each node, most of it at a time."""
        while self.entries and (weak := int(((rates := self._rates()) < least_gain).sum())):
            self._drop(rates, (2 * weak + 2) // 3, np.inf)
            if weak < 0.02 * rates.size:
                break

    def shrink(self, n_nodes: float) -> None:
        """Drop the coefficients and terms that gain least for their size, `n_nodes` in all."""
        rates = self._rates()
        self._drop(rates, rates.size, n_nodes)

    def _rounded(self) -> np.ndarray:
        fit = self.fit
        moments = [(entry.term.mean, entry.term.scale) for entry in self.entries]
        means, scales = np.array(moments).reshape(-1, 2).T
        # The intercept makes up for the rounding where it matters most: at the class's boundary.
        sums = inner_products(fit.curvature, fit.columns)
        totals = sums[:, :1] + 0.01
        centres, squares = sums / totals, inner_products(fit.curvature, np.square(fit.columns))
        hessians = np.maximum(squares - sums * centres, 0) + 1
        rounded = np.zeros(fit.ridge.shape)
        slopes, exact = rounded[:, 1:], fit.coefficients[:, 1:]
        used, tolerances = exact != 0, _ROUNDING / np.sqrt(hessians[:, 1:]) / scales
        slopes[used] = [*map(short, (exact / scales)[used].tolist(), tolerances[used].tolist())]
        shifts = (exact - slopes * scales) * centres[:, 1:] - slopes * means
        intercepts = fit.coefficients[:, 0] + shifts.sum(axis=1)
        rounded[:, 0] = [*map(short, intercepts, _ROUNDING / np.sqrt(totals[:, 0]))]
        return rounded

    def _order(self) -> list[int]:
        """The terms by importance, with those of the same columns together."""
        slopes = self.fit.coefficients[:, 1:]
        if len(slopes) > 1:
            slopes = slopes - slopes.mean(axis=0)
        importances = np.abs(slopes).sum(axis=0) * [entry.spread for entry in self.entries]
        totals: Counter[frozenset[int]] = Counter()
        for entry, importance in zip(self.entries, importances, strict=True):
            totals[entry.columns] += importance
        keys = [(-totals[e.columns], -i) for e, i in zip(self.entries, importances, strict=True)]
        return sorted(range(len(keys)), key=keys.__getitem__)

    def step(self, labels: Fitter) -> tuple[float, Step]:
        order, scores = self._order(), self.fit.scores
        coefficients = self._rounded().take([0, *(j + 1 for j in order)], axis=1)
        n_nodes = int(self._sizes().sum() + np.count_nonzero(coefficients))
        loss = float(labels.loss(scores) / labels.weight.sum())
        terms = [self.entries[j].tokens for j in order]
        return self.fitter.loss(scores), Step(n_nodes, loss, terms, coefficients)

    def keep_one_intercept(self) -> None:
        start = self.fit.coefficients
        self._refit(np.arange(len(start))[:, None] != start.argmax(), np.zeros(start.shape))


def _entangled(inverse: np.ndarray, k: int, j: int, going: np.ndarray) -> bool:
    if not going.any():
        return False
    own, others = inverse[k, :, j, None], inverse[k][:, going]
    overlap = np.square((own * others).sum(axis=0)) / np.square(others).sum(axis=0)
    return overlap.max() > 0.4 * np.square(own).sum()


def smaller_models(
    fitter: Fitter, model: SumOfTerms, least_gain: float, labels: Fitter
) -> Iterator[tuple[float, Step]]:
    """The model, then smaller and smaller ones, down to a single number.

    Each comes after its loss on the target of `fitter`. `labels` has the same rows.
    """
    state = _Shrinking(fitter, model)
    state.thin(least_gain)
    while True:
        misfit, step = state.step(labels)
        yield misfit, step
        if not state.entries:
            break
        state.shrink((_SHRINK if step.n_nodes < 200 else 2 * _SHRINK) * step.n_nodes)
    if step.n_nodes > 1:
        state.keep_one_intercept()
        yield state.step(labels)


def path(best: Step, others: Iterable[Step]) -> list[Step]:
    """The smaller models that beat every still smaller one, smallest first, and then `best`."""
    steps: list[Step] = []
    for step in sorted(others, key=lambda step: (step.n_nodes, step.loss)):
        if step.n_nodes < best.n_nodes and (not steps or step.loss < steps[-1].loss):
            steps.append(step)
    return [*steps, best]
