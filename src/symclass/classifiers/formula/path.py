"""From a model to ever smaller ones, each with short coefficients in the terms' own units."""

from typing import NamedTuple

import numpy as np

from symclass.classifiers.formula.fit import Fitter, Solution
from symclass.classifiers.formula.forms import FORMS
from symclass.classifiers.formula.prices import distinct_terms, n_nodes
from symclass.classifiers.formula.search import smaller
from symclass.classifiers.formula.units import short
from symclass.classifiers.formula.vocabulary import Vocabulary
from symclass.engine.core.opcodes import Token

_SHRINK = 0.12  # the share of its nodes that each model has fewer than the last, at least
_LONG = 60  # nodes, beyond which models are further apart
_ROUNDING = 0.2  # of a coefficient, in its standard errors if the others are held


class Step(NamedTuple):
    """One model of the path."""

    n_nodes: int
    loss: float  # the weighted mean log loss on the training rows
    terms: list[list[Token]]  # in postfix order
    coefficients: np.ndarray  # (outputs, 1 + terms), the intercept first
    cuts: tuple[float, ...] = ()  # With ordered classes there is one output, and no intercept.


def path(fitter: Fitter, fit: Solution) -> list[Step]:
    """From one node up to this model."""
    steps = [_step(fitter, fit)]
    while not fit.variables.is_intercept.all():
        size = n_nodes(fitter.vocabulary, fit.variables)
        fit = smaller(fitter, fit, size - max(_SHRINK * size, (size - _LONG) / 3, 1))
        if (step := _step(fitter, fit)).n_nodes < steps[-1].n_nodes:
            steps.append(step)
    if fitter.loss.n_outputs > 1 and steps[-1].n_nodes > 1:
        steps.append(_one_node(fitter))
    return steps[::-1]


def _one_node(fitter: Fitter) -> Step:
    """Of many classes, only the commonest has an intercept."""
    priors, scores = fitter.loss.priors, np.zeros((fitter.loss.n_outputs, 1))
    top = int(priors.argmax())
    scores[top] = round(priors[top] - np.delete(priors, top).mean(), 2)
    return Step(1, fitter.loss.at(scores).value / fitter.loss.total, [], scores)


def _step(fitter: Fitter, fit: Solution) -> Step:
    vocabulary, (means, scales) = fitter.vocabulary, fit.moments.T
    precisions = (fit.point.curvatures[fit.variables.outputs] * np.square(fit.values)).sum(axis=1)
    tolerances = _ROUNDING / np.sqrt(precisions + fit.ridges + 1)
    slopes = np.array([*map(short, fit.coefficients / scales, tolerances / scales)])
    own, outputs = ~fit.variables.is_intercept, fit.variables.outputs
    intercepts = np.bincount(outputs, np.where(own, -slopes * means, fit.coefficients))
    if len(intercepts) > 1:
        intercepts -= intercepts[0]
    terms, places = distinct_terms(fit.variables.terms[own])
    table = np.zeros((len(intercepts), len(terms)))
    table[outputs[own], places] = slopes[own]
    order = _reading_order(vocabulary, terms, np.bincount(places, np.abs(fit.coefficients[own])))
    rounded = [*map(short, intercepts, tolerances[~own] / 2)]
    cuts = tuple(short(cut - intercepts[0], tolerances[0] / 2) for cut in fit.point.cuts)
    coefficients = np.column_stack([[0] if cuts else rounded, table[:, order]])
    size = max(int(vocabulary.n_nodes(terms).sum() + np.count_nonzero(coefficients)) + len(cuts), 1)
    written = [term_tokens(vocabulary, term) for term in terms[order]]
    return Step(size, fit.point.value / fitter.loss.total, written, coefficients, cuts)


def _reading_order(vocabulary: Vocabulary, terms: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Terms of the same columns together, and those that matter most first."""
    groups = distinct_terms(np.sort(vocabulary.factors["column"][terms] + 1, axis=1))[1]
    return np.lexsort((terms[:, 0], groups, -np.bincount(groups, effects)[groups]))


def term_tokens(vocabulary: Vocabulary, term: np.ndarray) -> list[Token]:
    """The conditions, times the numbers over the divisor."""
    by_role: dict[str, list[list[Token]]] = {"condition": [], "number": [], "divisor": []}
    for number in term[term > 0][::-1]:
        factor, form = vocabulary.factors[number], FORMS[vocabulary.form(number)]
        leaves = {"x": ("feature", int(factor["feature"])), "0": ("exact", 0.0)}
        leaves["c"] = ("exact", float(factor["constant"]))
        tokens = [leaves.get(word, (word, 0)) for word in form.postfix.split()]
        by_role[form.role or "number"].append(tokens)
    conditions, numbers, divisors = by_role.values()
    quantity = _product(numbers)
    if divisors:
        quantity = [*(quantity or [("exact", 1.0)]), *divisors[0], ("over", 0)]
    return _product([*conditions, quantity] if quantity else conditions)


def _product(factors: list[list[Token]]) -> list[Token]:
    tokens: list[Token] = []
    for factor in factors:
        tokens += [*factor, ("mul", 0)] if tokens else factor
    return tokens
