"""A formula's own terms, with their coefficients fitted to more rows."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from symclass.formulas import Formula
from symclass.formulas.algebra import weighted_terms
from symclass.formulas.graph import Graph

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
    graph = Graph()
    sums = [weighted_terms(graph.nodes, root) for root in graph.insert(formula)]
    positions = sorted({term for terms, _ in sums for _, term in terms})
    old = np.zeros((len(positions), len(sums)))  # (terms, classes)
    for k, (terms, _) in enumerate(sums):
        for coefficient, term in terms:
            old[positions.index(term), k] += coefficient
    whole = Formula(tuple(graph.nodes), (), (), formula.columns, False, formula.kinds)
    X = whole.values(values, positions)
    if not positions or not np.isfinite(X).all():
        return formula
    targets = np.where(new[:, None], np.eye(len(sums))[codes], formula.predict_proba(values))
    mean, scale = X.mean(axis=0), np.where(X.std(axis=0) > 0, X.std(axis=0), 1)[:, None]
    intercepts = np.array([intercept for _, intercept in sums])
    start = np.vstack([intercepts + mean @ old, old * scale])
    free = np.vstack([old.any(axis=0) | (intercepts != 0), old != 0])
    design = np.column_stack([np.ones(len(X)), (X - mean) / scale.T])
    found = _fitted(design, targets, weights, start, free, keep_signs)
    slopes = [[float(f"{b:.{_DIGITS}g}") for b in row] for row in found[1:] / scale]
    intercepts = (found[0] - mean @ np.array(slopes)).round(_DIGITS)
    roots = [
        graph.weighted_sum(
            [(slopes[t][k], term) for t, term in enumerate(positions) if old[t, k]], b
        )
        for k, b in enumerate(intercepts.tolist())
    ]
    return graph.formula(roots, formula.labels, formula.columns, False, formula.kinds)


def _fitted(
    design: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    start: np.ndarray,
    free: np.ndarray,
    keep_signs: bool,
) -> np.ndarray:
    """The coefficients, (1 + terms, classes), of least cross-entropy. Only the `free` ones move."""

    def loss_and_gradient(moved: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = start.copy()
        coefficients[free] = moved
        logs, change = log_softmax(design @ coefficients, axis=1), moved - start[free]
        loss = -weights @ (targets * logs).sum(axis=1) + _PRIOR / 8 * change @ change
        gradient = design.T @ (weights[:, None] * (np.exp(logs) - targets))
        return loss / len(design), (gradient[free] + _PRIOR / 4 * change) / len(design)

    signs = np.sign(start) * keep_signs * (np.arange(len(start)) > 0)[:, None]
    # A term stays in the formula, so it keeps a little of its coefficient.
    bounds = [
        (b / 100, None) if sign > 0 else (None, b / 100) if sign < 0 else (None, None)
        for sign, b in zip(signs[free], start[free], strict=True)
    ]
    found = start.copy()
    options = {"maxiter": 200, "gtol": 1e-6, "ftol": 1e-12}
    found[free] = minimize(
        loss_and_gradient, start[free], jac=True, bounds=bounds, options=options
    ).x
    return found
