"""A formula's own terms, with their coefficients fitted to more rows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from symclass.formulas import Formula
from symclass.formulas.algebra import weighted_terms
from symclass.formulas.graph import Graph
from symclass.formulas.scale import as_scale, ordered_scores

_DIGITS = 3  # of a coefficient, beyond those of its term's spread
_PRIOR = 0.5  # rows' worth of belief in each old coefficient, for one that separates the classes


def refitted(
    formula: Formula,
    values: Mapping[str, np.ndarray],
    codes: np.ndarray,
    new: np.ndarray,
    weights: np.ndarray,
    keep_signs: bool,
) -> Formula:
    """The formula, a softmax of sums, fitted to all these rows, of which it has not seen the `new`.

    The others take part by the formula's own probabilities. Those hold what it learned from their
    labels, and so keep its shrinkage, whatever method it came from.
    """
    graph, scale = Graph(), as_scale(formula)
    sums = [
        weighted_terms(graph.nodes, root)
        for root in graph.insert(scale.score if scale else formula)
    ]
    intercepts = np.array([intercept for _, intercept in sums])
    loadings = np.eye(len(sums))  # (sums, classes) how much of each sum is in each class's score
    if scale:
        sums, loadings = sums[1:], np.array([scale.ranks], dtype=float)
        intercepts = np.r_[0, np.cumsum(intercepts[1] - scale.cuts)][scale.ranks]
    positions = sorted({term for terms, _ in sums for _, term in terms})
    old = np.zeros((len(positions), len(sums)))
    for k, (terms, _) in enumerate(sums):
        for coefficient, term in terms:
            old[positions.index(term), k] += coefficient
    whole = Formula(tuple(graph.nodes), (), (), formula.columns, False, formula.kinds)
    X = whole.values(values, positions)
    if not positions or not np.isfinite(X).all():
        return formula
    targets = np.where(new[:, None], np.eye(len(intercepts))[codes], formula.predict_proba(values))
    mean, spread = X.mean(axis=0), np.where(X.std(axis=0) > 0, X.std(axis=0), 1)[:, None]
    moves = (old @ loadings).any(axis=0) | (intercepts != 0)
    start = _Coefficients(intercepts + mean @ old @ loadings, moves, old * spread, loadings)
    found = _fitted((X - mean) / spread.T, targets, weights, start, keep_signs)
    slopes = np.array([[float(f"{b:.{_DIGITS}g}") for b in row] for row in found.slopes / spread])
    intercepts = (found.intercepts - mean @ slopes @ loadings).round(_DIGITS)
    roots = [
        graph.weighted_sum(
            [(b, t) for b, t in zip(own, positions, strict=True) if b], 0 if scale else a
        )
        for own, a in zip(slopes.T.tolist(), intercepts.tolist(), strict=False)
    ]
    if scale:
        roots = ordered_scores(
            graph, roots[0], scale.ranks, (-np.diff(intercepts[scale.order])).tolist()
        )
    return graph.formula(roots, formula.labels, formula.columns, False, formula.kinds)


class _Coefficients(NamedTuple):
    intercepts: np.ndarray  # (classes,)
    moves: np.ndarray  # which of those may change
    slopes: np.ndarray  # (terms, sums); one that is 0 stays so
    loadings: np.ndarray


def _fitted(
    X: np.ndarray, targets: np.ndarray, weights: np.ndarray, start: _Coefficients, keep_signs: bool
) -> _Coefficients:
    """Those of least cross-entropy."""
    free, count = start.slopes != 0, int(start.moves.sum())
    first = np.r_[start.intercepts[start.moves], start.slopes[free]]

    def at(moved: np.ndarray) -> _Coefficients:
        intercepts, slopes = start.intercepts.copy(), start.slopes.copy()
        intercepts[start.moves], slopes[free] = moved[:count], moved[count:]
        return start._replace(intercepts=intercepts, slopes=slopes)

    def loss_and_gradient(moved: np.ndarray) -> tuple[float, np.ndarray]:
        own, change = at(moved), moved - first
        logs = log_softmax(own.intercepts + X @ own.slopes @ own.loadings, axis=1)
        loss = -weights @ (targets * logs).sum(axis=1) + _PRIOR / 8 * change @ change
        errors = weights[:, None] * (np.exp(logs) - targets)
        gradient = np.r_[errors.sum(axis=0)[start.moves], (X.T @ errors @ own.loadings.T)[free]]
        return loss / len(X), (gradient + _PRIOR / 4 * change) / len(X)

    # A term stays in the formula, so it keeps a little of its coefficient.
    bounds = [
        (None, None)
        if i < count or not keep_signs
        else (b / 100, None)
        if b > 0
        else (None, b / 100)
        for i, b in enumerate(first)
    ]
    options = {"maxiter": 200, "gtol": 1e-6, "ftol": 1e-12}
    return at(minimize(loss_and_gradient, first, jac=True, bounds=bounds, options=options).x)
