"""The pruning path: ever smaller models, each with rounded coefficients in the columns' units."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from symclass.classifiers.additive.basis import Dictionary, distinct_terms, sum_over
from symclass.classifiers.additive.glm import GLM, GLMFit, Variables
from symclass.classifiers.additive.inputs import shortest
from symclass.classifiers.additive.penalty import n_nodes
from symclass.classifiers.additive.stepwise import pruned
from symclass.engine.core.opcodes import Token
from symclass.engine.linalg import rows_of
from symclass.engine.terms.kernels import weighted_sums
from symclass.formulas import Formula
from symclass.formulas.additive import AdditiveModel, Link
from symclass.formulas.graph import Graph
from symclass.tables.encode import Feature

_ROUNDING = 0.2  # Rounding a coefficient by this many standard errors hardly changes the loss.


class Step(NamedTuple):
    """One model on the pruning path. Pickled estimators hold these fields in this order."""

    n_nodes: int
    loss: float  # the weighted mean log loss on the training rows
    terms: list[list[Token]]  # in postfix order
    coefficients: np.ndarray  # (outputs, 1 + terms), the intercept first
    ordinal_intercepts: tuple[float, ...] = ()  # Ordered classes have these, and an intercept of 0.
    importances: dict[int, float] | None = None  # by the position of each column that it uses

    @property
    def used_features(self) -> list[int]:
        """The positions of the features that the terms read."""
        return sorted({int(j) for term in self.terms for name, j in term if name == "feature"})

    def as_model(
        self, features: Mapping[int, Feature], ranks: Sequence[int], like: Formula
    ) -> AdditiveModel:
        """Return this step as a model with the columns and labels of the formula `like`.

        `features` has the features that the terms read, and `ranks` orders any ordered classes.
        """
        graph = Graph()
        nodes = {j: features[j].node(graph) for j in self.used_features}
        terms = [graph.tree(term, nodes) for term in self.terms]
        link = Link.logistic() if len(self.coefficients) == 1 else Link("softmax")
        if self.ordinal_intercepts:
            link = Link.ordinal(ranks, self.ordinal_intercepts)
        intercepts, slopes = self.coefficients[:, 0], self.coefficients[:, 1:].T
        return AdditiveModel.build(graph, terms, slopes, intercepts, link, like)


def averaged(glm: GLM, fits: Sequence[GLMFit]) -> GLMFit:
    """Return the model whose scores are the mean of the scores of `fits`."""
    terms, outputs = map(np.concatenate, zip(*(fit.variables for fit in fits), strict=True))
    keys = distinct_terms(terms)[1] * glm.loss.n_outputs + outputs
    _, firsts, positions = np.unique(keys, return_index=True, return_inverse=True)
    sums = np.bincount(positions, np.concatenate([fit.coefficients for fit in fits]))
    variables = Variables(terms[firsts], outputs[firsts])
    return glm.evaluate(variables, sums / len(fits), max(fit.ridge for fit in fits))


def pruning_path(glm: GLM, fit: GLMFit) -> list[Step]:
    """Return ever larger models, from a single node up to `fit`, by backward elimination."""
    steps = [_rounded(glm, fit)]
    while not fit.variables.is_intercept.all():
        size = n_nodes(glm.dictionary, fit.variables)
        # Each model is an eighth smaller than the last. Models too long to read get larger steps.
        decrease = max(size / 8, (size - glm.tuning.nodes_a_class) / 3, 1)
        fit = pruned(glm, fit, size - decrease)
        step = _rounded(glm, fit)
        if step.n_nodes < steps[-1].n_nodes:
            steps.append(step)
    if glm.loss.n_outputs > 1 and steps[-1].n_nodes > 1:
        steps.append(_one_node(glm))
    return steps[::-1]


def importances(dictionary: Dictionary, fit: GLMFit) -> dict[int, float]:
    """Return the standard deviation of what each column that `fit` uses adds to the scores.

    A product is divided equally among its factors' columns.
    """
    terms, outputs = fit.variables
    variables, slots = np.nonzero(terms)
    columns = dictionary.functions["column"][terms[variables, slots]]
    n_outputs = len(fit.loss.residuals)
    groups, positions = np.unique(columns * n_outputs + outputs[variables], return_inverse=True)
    portions = fit.coefficients[variables] / sum_over(terms > 0)[variables]
    contributions = rows_of(len(groups), fit.values.shape[1])
    weighted_sums(fit.values[variables], positions, portions, contributions)
    variances = (np.square(contributions) * dictionary.proportions).sum(axis=1)
    totals = np.sqrt(np.bincount(groups // n_outputs, variances))
    return {column: float(totals[column]) for column in np.unique(columns).tolist()}


def _one_node(glm: GLM) -> Step:
    """Return the smallest multiclass model, in which only the commonest class has an intercept."""
    null_scores, scores = glm.loss.null_scores, np.zeros((glm.loss.n_outputs, 1))
    top = int(null_scores.argmax())
    scores[top] = round(null_scores[top] - np.delete(null_scores, top).mean(), 2)
    return Step(1, glm.loss.at(scores).value / glm.loss.total_weight, [], scores, (), {})


def _rounded(glm: GLM, fit: GLMFit) -> Step:
    """Return a fit in the columns' own units, rounded as far as its standard errors allow."""
    dictionary, (means, scales) = glm.dictionary, fit.moments.T
    is_slope, outputs = ~fit.variables.is_intercept, fit.variables.outputs
    precisions = (fit.loss.curvatures[outputs] * np.square(fit.values)).sum(axis=1)
    tolerances = _ROUNDING / np.sqrt(precisions + fit.ridges + 1)
    exact = (fit.coefficients / scales).tolist()
    slopes = np.array(list(map(shortest, exact, (tolerances / scales).tolist())))
    # The intercepts undo the centring with the rounded slopes, so the mean score is unchanged.
    intercepts = np.bincount(outputs, np.where(is_slope, -slopes * means, fit.coefficients))
    if len(intercepts) > 1:
        intercepts -= intercepts[0]
    thresholds = tuple(shortest(t - intercepts[0], tolerances[0] / 2) for t in fit.loss.thresholds)
    constants = [0] if thresholds else list(map(shortest, intercepts, tolerances[~is_slope] / 2))

    terms, positions = distinct_terms(fit.variables.terms[is_slope])
    table = np.zeros((len(constants), len(terms)))
    table[outputs[is_slope], positions] = slopes[is_slope]
    effects = np.bincount(positions, np.abs(fit.coefficients[is_slope]))
    order = _reading_order(dictionary, terms, effects)
    coefficients = np.column_stack([constants, table[:, order]])
    size = int(dictionary.n_nodes(terms).sum() + np.count_nonzero(coefficients)) + len(thresholds)
    return Step(
        n_nodes=max(size, 1),
        loss=fit.loss.value / glm.loss.total_weight,
        terms=[dictionary.tokens(term) for term in terms[order]],
        coefficients=coefficients,
        ordinal_intercepts=thresholds,
        importances=importances(dictionary, fit),
    )


def _reading_order(dictionary: Dictionary, terms: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Return an order that keeps terms of the same columns together, the largest effects first."""
    groups = distinct_terms(np.sort(dictionary.functions["column"][terms] + 1, axis=1))[1]
    return np.lexsort((terms[:, 0], groups, -np.bincount(groups, effects)[groups]))
