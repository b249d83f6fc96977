"""Which of a round's candidates deserve a closer look, by their Newton gain in one output."""

from typing import NamedTuple

import numpy as np

from symclass.classifiers.formula.fit import Solution, Variables, covariance_of
from symclass.classifiers.formula.loss import rows_in_doubt
from symclass.classifiers.formula.prices import Prices, columns_of, keys_of
from symclass.deadline import check_deadline
from symclass.engine.linalg.dense import gram, inner_products
from symclass.engine.terms.quadratic import best_gains, weighted_squares

_CHUNK_CELLS = 250_000  # of the candidates' values at a time, so that they stay in the cache


def shortlist(fit: Solution, terms: np.ndarray, prices: Prices) -> Variables:
    """The best new variables, of which only a few have the same columns."""
    vocabulary, n_outputs = prices.vocabulary, len(fit.point.residuals)
    columns = vocabulary.factors["column"][terms]
    entering = (terms > 0) & ~np.isin(columns, columns_of(vocabulary, fit.variables.terms))
    keys, own_keys = keys_of(terms), keys_of(fit.variables.terms)
    costs = prices.of_terms(terms) * ~np.isin(keys, own_keys) + prices.column * entering.sum(axis=1)
    gains = _gains(fit, terms, prices)  # (outputs, terms)
    # A term is paid for once, so what other classes would gain by it counts too.
    spare = np.maximum(gains - 1, 0) * ~np.isin(keys, own_keys)
    net = gains - costs + spare.sum(axis=0) - spare
    for k in range(n_outputs):
        net[k, np.isin(keys, own_keys[fit.variables.outputs == k])] = -np.inf
    order = np.argsort(-net.ravel(), kind="stable")[: np.isfinite(net).sum()]
    outputs, places = np.divmod(order, len(terms))
    groups = keys_of(np.sort(columns + 1, axis=1))[places] * n_outputs + outputs
    by_group = np.argsort(groups, kind="stable")
    ranks = np.empty(len(order), dtype=np.int64)
    ranks[by_group] = np.arange(len(order)) - groups[by_group].searchsorted(groups[by_group])
    tuning = vocabulary.tuning
    chosen = np.flatnonzero(ranks < tuning.alike)[: int(tuning.shortlist * n_outputs**0.5)]
    return Variables(terms[places[chosen]], outputs[chosen])


class _Output(NamedTuple):
    """What one output's gains are found from."""

    rows: np.ndarray | None  # those still in doubt, if they are few
    curvatures: np.ndarray
    against: np.ndarray  # (variables + 1, rows) their values times the curvatures; the residuals
    model: tuple[np.ndarray, np.ndarray, np.ndarray, float]  # as `best_gains` takes it


def _gains(fit: Solution, terms: np.ndarray, prices: Prices) -> np.ndarray:
    outputs = [_output(fit, k, prices) for k in range(len(fit.point.residuals))]
    gains, step = np.zeros((len(outputs), len(terms))), max(_CHUNK_CELLS // fit.values.shape[1], 64)
    for start in range(0, len(terms), step):
        check_deadline()
        values = prices.vocabulary.values(terms[start : start + step])[0]
        for k, (rows, curvatures, against, model) in enumerate(outputs):
            own = values if rows is None else values.take(rows, axis=1)
            squares, out = np.zeros(len(own)), np.zeros(len(own) + len(against))
            weighted_squares(own, curvatures, np.empty_like(curvatures), squares)
            best_gains(inner_products(own, against), squares, *model, out)
            gains[k, start : start + step] = out[: len(own)]
    return gains


def _output(fit: Solution, k: int, prices: Prices) -> _Output:
    own = fit.variables.outputs == k
    values, curvatures, residuals = fit.values[own], fit.point.curvatures[k], fit.point.residuals[k]
    rows = rows_in_doubt(curvatures + np.abs(residuals))
    if few := len(rows) < 0.4 * len(curvatures):
        values, curvatures, residuals = values.take(rows, axis=1), curvatures[rows], residuals[rows]
    covariance = covariance_of(gram(values * np.sqrt(curvatures)), fit.ridges[own])
    terms = fit.variables.terms[own]
    refunds = np.where(terms[:, 0] > 0, prices.of_terms(terms) + prices.node, -np.inf)
    model = covariance, fit.coefficients[own], refunds, fit.ridge
    return _Output(
        rows if few else None, curvatures, np.vstack([values * curvatures, residuals]), model
    )
