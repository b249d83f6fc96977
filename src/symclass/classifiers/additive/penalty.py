"""The complexity penalty: a description length of the model, in units of summed log loss.

    penalty = node * (nodes of the distinct terms + coefficients)
            + multiplicity * sum over those terms of log(alternatives to the term)
            + interaction * products within those terms
            + column * columns used

As in the extended BIC, choosing one of many alternatives costs the logarithm of their number. The
four weights depend on the table and on the current fit, and stay fixed during one round.
"""

import math
from typing import NamedTuple

import numpy as np

from symclass.classifiers.additive.basis import (
    Dictionary,
    distinct_terms,
    log,
    n_products,
    sum_over,
)
from symclass.classifiers.additive.glm import GLM, GLMFit, Variables
from symclass.engine.linalg import logs


class Penalty(NamedTuple):
    """The four weights of the complexity penalty, for the terms of one dictionary."""

    dictionary: Dictionary
    node: float = 0
    multiplicity: float = 0
    interaction: float = 0
    column: float = 0

    def of_terms(self, terms: np.ndarray) -> np.ndarray:
        """Return each term's penalty. A model incurs it once, however many classes use the term."""
        log_alternatives = sum_over(self.dictionary.functions["log_multiplicity"][terms])
        return (
            self.node * self.dictionary.n_nodes(terms)
            + self.multiplicity * log_alternatives
            + self.interaction * n_products(terms)
        )

    def of_model(self, variables: Variables) -> float:
        """Return the whole complexity penalty of a model with these variables."""
        terms = distinct_terms(variables.terms)[0]
        n_columns = _n_columns(self.dictionary, terms)
        of_terms = float(self.of_terms(terms).sum())
        return of_terms + self.node * len(variables.terms) + self.column * n_columns

    def total(self, fit: GLMFit) -> float:
        """Return what the search minimises: the loss plus the ridge and complexity penalties."""
        return fit.objective + self.of_model(fit.variables)


def penalty_at(glm: GLM, fit: GLMFit, parsimony: float) -> Penalty:
    """Return the penalty for a round that starts from `fit`. It is proportional to `parsimony`."""
    tuning, n_outputs = glm.tuning, glm.loss.n_outputs
    scale = parsimony * min(tuning.few_classes / n_outputs, 1)
    length = max(n_nodes(glm.dictionary, fit.variables) / (tuning.usual_nodes * n_outputs), 1)
    # A factor of a product is chosen from about two forms of each column. Among discrete columns,
    # products are the usual way to state a rule, so that choice costs what any other does. Among
    # measurements, interactions are less plausible, so it costs more.
    interaction = tuning.multiplicity if glm.dictionary.is_discrete else tuning.interaction
    return Penalty(
        glm.dictionary,
        node=scale * tuning.node / length,
        multiplicity=scale * tuning.multiplicity,
        interaction=scale * interaction * log(2 * glm.constraints.n_columns),
        column=parsimony * _column_penalty(glm, fit),
    )


def _column_penalty(glm: GLM, fit: GLMFit) -> float:
    """Return the penalty for using one more column.

    It is high in a table where a weak effect is likely to be noise. There are four signs of that:

    - The other effects are far above the noise. This term is Occam's factor.
    - Few of the columns have proved useful.
    - There are many rows, so an effect that is only just significant is small.
    - There are many classes, each of which gives a column another chance to look useful.
    """
    tuning, n_outputs = glm.tuning, glm.loss.n_outputs
    n_used = _n_columns(glm.dictionary, fit.variables.terms)
    slopes = fit.coefficients[~fit.variables.is_intercept]
    precision = fit.loss.curvatures.sum(dtype=float) / n_outputs
    signal_to_noise = precision * (np.square(slopes).sum() + 0.1) / (len(slopes) + 1)
    odds_against = (glm.constraints.n_columns - n_used + 1) / (n_used + 1)
    thousands = glm.loss.total_weight / 1000
    signal, sparsity, rows = logs(np.array([1 + signal_to_noise, odds_against, thousands]))
    penalty = (
        tuning.column
        + tuning.column_signal * signal / 2
        + tuning.column_sparsity * sparsity
        + tuning.column_rows * rows
        + tuning.column_classes * math.sqrt(max(n_outputs - 2, 0))
    )
    return max(float(penalty), 0)


def _n_columns(dictionary: Dictionary, terms: np.ndarray) -> int:
    return len(np.unique(dictionary.functions["column"][terms[terms > 0]]))


def n_nodes(dictionary: Dictionary, variables: Variables) -> int:
    """Return a model's size: the nodes of its distinct terms, plus one for each coefficient.

    If there are several intercepts, one of them can be set to 0, so it is not counted.
    """
    terms = distinct_terms(variables.terms)[0]
    has_spare_intercept = variables.is_intercept.sum() > 1
    return int(dictionary.n_nodes(terms).sum() + len(variables.terms) - has_spare_intercept)
