"""A softmax over terms, and the cost by which two such models are compared.

The cost is in nats: the log loss, a ridge penalty, part of the Occam factor, and the terms' prices.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from symclass.classifiers.base.sample import Sample
from symclass.classifiers.formula.prices import EVOLVED, Catalogue
from symclass.engine.core.evaluator import evaluate_tree, new_machine
from symclass.engine.core.opcodes import FEATURE
from symclass.engine.linalg.dense import logs, rows_of
from symclass.engine.terms.gain import OVERLAP, normalize, price
from symclass.engine.terms.kinds import term_direction
from symclass.engine.terms.softmax import Softmax, fit_softmax, softmax_loss
from symclass.engine.terms.variation import GROWTH

# A ridge is estimated as if its group had one more coefficient, whose square is this.
PRIOR_PLAIN = 1.0
PRIOR_EVOLVED = 1.0
LEVEL_COUNT = 2.0
LEAST_RIDGE = 0.0001
INTERCEPT_RIDGE = 0.0001


class Term(NamedTuple):
    tree: np.ndarray
    values: np.ndarray  # (rows,) less `mean`, over `scale`
    mean: float
    scale: float
    price: float
    group: int  # whose ridge it has
    direction: int  # the sign that its coefficient must have; 0 if it is free


class SumOfTerms(NamedTuple):
    terms: list[Term]
    ridge: np.ndarray  # (groups,)
    fit: Softmax  # its first column is the intercept's, and the terms follow
    cost: float
    variances: np.ndarray  # (outputs, 1 + terms) of the coefficients
    occam: float

    def savings(self) -> np.ndarray:
        """About how much the cost would fall without each term."""
        overlap = OVERLAP if len(self.fit.ridge) > 1 else 1
        rises = overlap * np.square(self.fit.coefficients) / self.variances
        rises += self.occam * logs(self.variances * self.fit.ridge)
        return np.array([term.price for term in self.terms]) - rises.sum(axis=0)[1:] / 2


def against_direction(terms: Sequence[Term], fit: Softmax) -> np.ndarray:
    """How far each term's coefficient is on the wrong side of zero."""
    return np.maximum(-fit.coefficients[0, 1:] * [term.direction for term in terms], 0)


def made_up_for(fit: Softmax, gone: np.ndarray) -> np.ndarray:
    """Coefficients to start from when those marked `gone` become 0: the others make up for it.

    That is exact for one of a quadratic loss. For several it is not tried.
    """
    start = np.where(gone, 0, fit.coefficients)
    if len(columns := np.flatnonzero(gone.any(axis=0))) == 1:
        j = columns[0]
        covariances = (fit.inverse * fit.inverse[:, :, j, None]).sum(axis=1)
        steps = (fit.coefficients - start)[:, j] / np.maximum(covariances[:, j], 1e-300)
        start = np.where(gone, 0, start - covariances * steps[:, None])
    return start


class Fitter:
    """Fits models to one sample, whose weights sum to the number of rows that they are worth."""

    def __init__(
        self, sample: Sample, catalogue: Catalogue, max_nodes: int, pause: Callable[[], None]
    ) -> None:
        self.X, self.catalogue, self.max_nodes, self.pause = sample.X, catalogue, max_nodes, pause
        self.machine = new_machine(sample.X, 2 * max_nodes + GROWTH)
        count, rows = len(sample.X), self.machine.n_rows
        classes = np.arange(sample.n_classes)[1 if sample.n_classes == 2 else 0 :]
        self.weight, self._share, self._scratch = rows_of(3, rows)
        self.target = rows_of(len(classes), rows)
        self.weight[:count] = sample.weights
        self._share[:count] = sample.weights / sample.weights.sum()
        self.target[:, :count] = sample.codes == classes[:, None]
        self.entropy = 0.0  # the least loss on the target

    def on(self, sample: Sample) -> "Fitter":
        return Fitter(sample, self.catalogue, self.max_nodes, self.pause)

    def imitating(self, scores: np.ndarray) -> Self:
        """A fitter to the probabilities of these scores, in place of the labels."""
        other, scratch = copy(self), rows_of(3, len(self.weight))
        other.target = np.positive(scores, out=rows_of(*scores.shape))
        softmax_loss(other.target, self.target, self.weight, scratch)
        other.entropy = other.loss(scores)
        return other

    def repeated(self, times: float, catalogue: Catalogue) -> Self:
        """A fitter with other prices, to which each row has come so many `times`."""
        other = copy(self)
        other.weight = np.multiply(self.weight, times, out=rows_of(len(self.weight)))
        other.entropy, other.catalogue = times * self.entropy, catalogue
        return other

    def loss(self, scores: np.ndarray) -> float:
        return softmax_loss(scores.copy(), self.target, self.weight, rows_of(3, len(self.weight)))

    def term(self, tree: np.ndarray) -> Term:
        values, catalogue = rows_of(len(self.weight)), self.catalogue
        evaluate_tree(self.machine, tree, values)
        mean, scale, kurtosis = normalize(values, self._share, self._scratch)
        if scale == 0:  # it varies on a sample of the rows, but overflows on another
            values[:], scale = 0, 1.0
        group = catalogue.groups[tree[0] >> 8 if len(tree) == 1 else -1]
        sign = term_direction(catalogue.vocabulary.kinds, tree, self.machine.stack)
        return Term(tree, values, mean, scale, price(catalogue.prices, tree, kurtosis), group, sign)

    def n_nodes(self, term: Term) -> int:
        features = term.tree[term.tree & 0xFF == FEATURE] >> 8
        return len(term.tree) + int((self.catalogue.sizes[features] - 1).sum())

    def columns(self, terms: Sequence[Term]) -> np.ndarray:
        columns = rows_of(1 + len(terms), len(self.weight))
        columns[0] = 1
        for column, term in zip(columns[1:], terms, strict=True):
            column[:] = term.values
        return columns

    def model(self, terms: list[Term], ridge: np.ndarray, start: np.ndarray) -> SumOfTerms:
        """The fitted model, without any term whose coefficient would be against its direction."""
        ridges = np.empty(start.shape)
        ridges[:, 0], ridges[:, 1:] = INTERCEPT_RIDGE, ridge[[term.group for term in terms]]
        fit = fit_softmax(self.columns(terms), self.target, self.weight, ridges, start, self.pause)
        if any(t.direction for t in terms) and (wrong := against_direction(terms, fit)).any():
            j = wrong.argmax()
            return self.model(terms[:j] + terms[j + 1 :], ridge, np.delete(start, j + 1, axis=1))
        occam = self.catalogue.prices.occam
        volume = -logs(fit.inverse.diagonal(axis1=1, axis2=2) * np.sqrt(ridges)).sum()
        prices = np.sum([term.price for term in terms])
        cost = fit.totals.sum() - self.entropy + occam * volume + prices
        return SumOfTerms(terms, ridge, fit, float(cost), np.square(fit.inverse).sum(axis=1), occam)

    def empty(self) -> SumOfTerms:
        ridge = np.ones(self.catalogue.groups.max() + 1)
        return self.model([], ridge, np.zeros((len(self.target), 1)))

    def added(self, model: SumOfTerms, trees: Sequence[np.ndarray]) -> SumOfTerms:
        start = np.hstack([model.fit.coefficients, np.zeros((len(self.target), len(trees)))])
        return self.model([*model.terms, *map(self.term, trees)], model.ridge, start)

    def replaced(self, model: SumOfTerms, trees: Mapping[int, np.ndarray]) -> SumOfTerms:
        """The model with other trees at some positions."""
        terms, start = model.terms.copy(), model.fit.coefficients.copy()
        for j, tree in trees.items():
            terms[j] = new = self.term(tree)
            weighted = self._share * new.values
            overlap, length = (
                (weighted * model.terms[j].values).sum(),
                (weighted * new.values).sum(),
            )
            start[:, j + 1] *= overlap / (length + 1e-9)
        return self.model(terms, model.ridge, start)

    def dropped(self, model: SumOfTerms, positions: Collection[int]) -> SumOfTerms:
        gone = np.zeros(model.variances.shape, dtype=bool)
        gone[:, [j + 1 for j in positions]] = True
        terms = [term for j, term in enumerate(model.terms) if j not in positions]
        start = np.compress(~gone[0], made_up_for(model.fit, gone), axis=1)
        return self.model(terms, model.ridge, start)

    def settled(self, model: SumOfTerms) -> SumOfTerms:
        """The model once its ridge has settled."""
        for _ in range(10):
            before, model = model, self.rebalanced(model)
            if model is before:
                break
        return model

    def rebalanced(self, model: SumOfTerms) -> SumOfTerms:
        """The model with the ridge that its coefficients suggest, by one step of MacKay's rule.
        The model itself, if that is about the ridge that it has.

        That is a strong ridge for many weak effects, and a weak one for an exact rule.
        """
        groups = np.array([term.group for term in model.terms], dtype=np.int64)
        determined = (1 - model.variances * model.fit.ridge).sum(axis=0)[1:]
        squares = np.square(model.fit.coefficients).sum(axis=0)[1:]
        count, size = (np.bincount(groups, x, len(model.ridge)) for x in (determined, squares))
        plain = np.arange(len(count)) != EVOLVED
        typical = (size[plain].sum() + PRIOR_PLAIN) / (count[plain].sum() + 1)
        ridge = (count + LEVEL_COUNT) / (size + LEVEL_COUNT * typical)
        ridge[EVOLVED] = (count[EVOLVED] + 1) / (size[EVOLVED] + PRIOR_EVOLVED)
        ridge = np.maximum(ridge, LEAST_RIDGE)
        if (np.abs(ridge - model.ridge) < 0.2 * model.ridge)[groups].all():
            return model
        return self.model(model.terms, ridge, model.fit.coefficients)
