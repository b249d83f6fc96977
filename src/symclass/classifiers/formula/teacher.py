"""The probabilities that the formula is to imitate: a blend of an additive model and boosted trees.

A search on the labels must charge much for a node, or it would fit their noise, and so it misses
every small effect. These two models are too large to read, but they shrink small effects in place
of choosing among them. A search on their probabilities meets little noise.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from symclass.classifiers.base.sample import Sample
from symclass.classifiers.formula.model import Fitter, SumOfTerms, Term
from symclass.classifiers.formula.prices import EVOLVED, PLAIN
from symclass.engine.core.opcodes import CLIP, CONSTANT, FEATURE
from symclass.engine.core.rng import generator
from symclass.engine.linalg.dense import combined, rows_of
from symclass.engine.terms.boosting import binned, boost
from symclass.engine.terms.softmax import softmax_loss

_FOLDS = 6
_MOST_TERMS = 150  # of the additive model
_PIECES = 4  # of a column's broken line
_SURE = 4.0  # nats by which a term must beat its price to be given to both models
_DOUBT = 16.0  # nats of held-out loss that make a blend 16 times less likely than the best
_OVER_CONSTANT, _OVER_FIRST = 2.0, 20.0  # nats by which a teacher must beat each
_MIXED, _FEWEST_MIXED = 5, 1200  # mixed rows for each real one, and in all
_MOST_ROWS = 3000  # of both kinds together
_MATES = 8  # random rows, of which the nearest is mixed in


class Lesson(NamedTuple):
    """The training rows and then mixed ones, with two targets."""

    labels: Fitter  # in which the mixed rows weigh nothing
    teacher: Fitter  # in which all rows together weigh as much as the training rows did


def new_lesson(fitter: Fitter, sample: Sample, first: SumOfTerms, seed: int) -> Lesson | None:
    """`first` is a model of the labels, which lends the terms that are beyond doubt.

    There is no lesson if the teacher is no better: the formula would only learn its quirks.
    """
    parents, rows = _with_mixed_rows(sample.X, fitter.catalogue.vocabulary.sources, seed)
    real, weights = np.arange(len(rows)) < len(sample.X), sample.weights[parents]
    wider = sample._replace(X=rows, codes=sample.codes[parents], weights=weights * real)
    labels = fitter.on(wider)
    sure = [t for t, saving in zip(first.terms, first.savings(), strict=True) if saving < -_SURE]
    scores, held_out_loss = _blend(fitter, labels, sample, sure, seed)
    if held_out_loss > _to_beat(fitter, sample, first):
        return None
    teacher = fitter.on(wider._replace(weights=weights * sample.weights.sum() / weights.sum()))
    return Lesson(labels, teacher.imitating(scores))


def _to_beat(fitter: Fitter, sample: Sample, first: SumOfTerms) -> float:
    """The held-out loss below which a teacher is worth imitating."""
    scores = _left_out_scores(first, _copies(sample, len(fitter.weight))).astype(np.float32)
    # Leaving a row out of the fit does not undo its part in choosing the terms and the columns.
    luck = 2 * sum(term.price for term in first.terms) + sample.X.shape[1] * len(fitter.target)
    constant = fitter.empty().fit.totals[0]
    return min(fitter.loss(scores) + luck - _OVER_FIRST, constant - _OVER_CONSTANT)


def _with_mixed_rows(
    X: np.ndarray, sources: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """X and more rows, each after its parent's position. A mixed row has half of its columns from
    a row nearby. On the training rows alone, a formula would learn what the trees memorised."""
    rng = np.random.default_rng(seed)
    count = int(np.clip(_MOST_ROWS - len(X), 0, max(_MIXED * len(X), _FEWEST_MIXED)))
    parents = np.arange(count) * len(X) // max(count, 1)
    scaled = (X / (np.ptp(X, axis=0) + 1e-30)).astype(np.float32, order="C")
    own, candidates = scaled[parents], rng.integers(len(X), size=(_MATES, count))
    distances = np.array([np.abs(scaled[others] - own).sum(axis=1) for others in candidates])
    mates = candidates[distances.argmin(axis=0), np.arange(count)]
    swapped = (rng.random((count, sources.max() + 1)) < 0.5)[:, sources]
    rows = np.vstack([X, np.where(swapped, X[mates], X[parents])])
    return np.append(np.arange(len(X)), parents), np.asfortranarray(rows)


def _blend(
    fitter: Fitter, wider: Fitter, sample: Sample, sure: list[Term], seed: int
) -> tuple[np.ndarray, float]:
    """The teacher's scores on the rows of `wider`, (outputs, rows), and its held-out loss."""
    copies = _copies(sample, len(wider.weight))
    held_out = _folds(wider.weight, copies, sample.codes)
    evolved = [wider.term(t.tree).values[: len(wider.X)] for t in sure if t.group == EVOLVED]
    features = rows_of(wider.X.shape[1] + len(evolved), len(wider.weight))
    features[:, : len(wider.X)] = [*wider.X.T, *evolved]
    problem = wider.target, wider.weight, held_out, fitter.empty().fit.coefficients[:, 0]
    trees = boost(binned(features), *problem, generator(seed), fitter.pause)
    additive, real = _additive(fitter, sure), slice(len(fitter.weight))
    left_out = _left_out_scores(additive, copies[real])
    share, loss = _share_of_trees(fitter, left_out, trees[:, :, real], held_out[:, real])
    columns = wider.columns([wider.term(term.tree) for term in additive.terms])
    scores = combined(additive.fit.coefficients, columns)
    scores += share * (trees.mean(axis=0) - scores)
    return scores, loss


def _share_of_trees(
    fitter: Fitter, additive: np.ndarray, trees: np.ndarray, held_out: np.ndarray
) -> tuple[np.float32, float]:
    """The mean of several shares, each weighted by how well its blend does on held-out rows, and
    the least of their losses there."""
    shares, losses = np.linspace(0, 1, 6, dtype=np.float32), np.zeros(6)
    scratch = rows_of(3, len(fitter.weight))
    for fold, held in zip(trees, held_out, strict=True):
        for i, share in enumerate(shares):
            scores = additive + share * (fold - additive)
            losses[i] += softmax_loss(scores, fitter.target, held, scratch)
    odds = 1 / np.square(np.square(1 + (losses - losses.min()) / _DOUBT))
    return np.float32((odds * shares).sum() / odds.sum()), losses.min()


def _copies(sample: Sample, n_rows: int) -> np.ndarray:
    """How many of the caller's rows each distinct row stands for; 1 on the rows after those."""
    copies = np.ones(n_rows, np.int64)
    copies[: len(sample.copies)] = np.rint(sample.copies).clip(1, 1e6)
    return copies


def _folds(weight: np.ndarray, copies: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each fold's part of each row's weight. The copies are dealt out in turn, class by class."""
    order = np.argsort(codes, kind="stable")
    ends = copies[order].cumsum() + np.arange(_FOLDS)[:, None]
    held_out = rows_of(_FOLDS, len(weight))
    dealt = ends // _FOLDS - (ends - copies[order]) // _FOLDS
    held_out[:, order] = dealt / copies[order] * weight[order]
    return held_out


def _additive(fitter: Fitter, sure: list[Term]) -> SumOfTerms:
    """A ridge regression on the `sure` terms, the columns, and a broken line for each column."""
    groups = fitter.catalogue.groups
    plain = np.flatnonzero(groups[:-1] != EVOLVED)
    # Taking the best of many would make chance look like signal, and weaken the ridge.
    plain = plain[np.linspace(0, len(plain) - 1, min(len(plain), _MOST_TERMS)).astype(int)]
    terms = {term.tree.tobytes(): term for term in sure}
    terms |= {tree.tobytes(): fitter.term(tree) for tree in plain[:, None] << 8 | FEATURE}
    # A ridge for each column, and one for its pieces, lets a few matter much and the rest little.
    slopes, bends = groups.max() + 1, groups.max() + 1 + len(groups)
    whole = [
        _in_own_group(term, slopes) if term.group == PLAIN else term for term in terms.values()
    ]
    pieces = [_in_own_group(fitter.term(tree), bends) for tree in _pieces(fitter, plain)]
    free = [term._replace(direction=0) for term in (*whole, *pieces)]
    ridge = np.full(bends + len(groups), 10.0)
    return fitter.settled(fitter.model(free, ridge, np.zeros((len(fitter.target), 1 + len(free)))))


def _in_own_group(term: Term, first_group: int) -> Term:
    return term._replace(group=first_group + int(term.tree[0] >> 8))


def _pieces(fitter: Fitter, features: np.ndarray) -> list[np.ndarray]:
    """Each feature of more than two values, clipped between each two of a few quantiles."""
    ordered = np.sort(fitter.X[:, features], axis=0)
    curved = np.flatnonzero((np.diff(ordered, axis=0) > 0).sum(axis=0) > 1)
    count = min(_PIECES, (_MOST_TERMS - len(features)) // max(len(curved), 1))
    knots = ordered[(np.linspace(0.02, 0.98, count + 1) * len(ordered)).astype(int)]
    nodes = knots.astype(np.float32).view(np.int32).astype(np.int64) << 8 | CONSTANT
    return [
        np.array([features[j] << 8 | FEATURE, low, high, CLIP])
        for j in curved
        for low, high in pairwise(nodes[:, j])
        if low != high
    ]


def _left_out_scores(model: SumOfTerms, copies: np.ndarray) -> np.ndarray:
    """Each row's scores had one copy of it been left out of the fit, by one Newton step."""
    fit = model.fit
    variances = np.array([np.square(combined(w, fit.columns)).sum(axis=0) for w in fit.inverse])
    variances /= copies
    return fit.scores - variances * fit.residual / np.maximum(1 - variances * fit.curvature, 0.05)
