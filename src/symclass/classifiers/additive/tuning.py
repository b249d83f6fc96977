"""The tuned constants of the search for terms, and the complexity penalty that they define."""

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
from symclass.engine.linalg.dense import logs


class Tuning(NamedTuple):
    """The tuned constants. A subclass of an estimator can replace them through `tuning`."""

    # The complexity penalty of a term.
    node: float = 0.39  # for each node
    multiplicity: float = 0.65  # times the logarithm of the number of alternatives to the term
    interaction: float = 2.0  # for each product, times the logarithm of the possible partners
    usual_nodes: float = 40  # In a score with more nodes than this, each node costs less.
    few_classes: float = 4  # With more classes, each has fewer rows, so the penalty is lowered.
    # Above this many rows for each class, the penalty grows with the rows, so that significant but
    # negligible terms stay out.
    rows_per_class: float = 2500

    # The penalty for using a column: a constant, and four weights. See `penalty._column_penalty`.
    column: float = -1.25
    column_signal: float = 1.1
    column_sparsity: float = 0.65
    column_rows: float = 0.5
    column_classes: float = 1.1

    # The ridge penalty. Selected terms look stronger than they are, so its estimate is multiplied.
    ridge_multiplier: float = 3.2
    # With more classes than this, the multiplier fades to 1, and the size limit grows more slowly.
    many_classes: float = 15
    nearly_exact: float = 0.3  # Below this fraction of the null loss, the ridge is lowered.
    min_ridge: float = 0.1
    # A condition is standardised by at least this scale, so the ridge shrinks a rare one more.
    min_indicator_scale: float = 0.3

    nodes_a_class: float = 60  # the usual limit on a model's nodes, for each class
    # Rows added to each class in the effective sample size, so that a tiny class does not set it.
    pseudo_count: float = 3

    # An average of several searches.
    subsample: float = 0.8  # the fraction of the rows that each search sees
    subsample_parsimony: float = 0.6  # Averaging removes noise, so each may take more terms.

    card_point: float = 0.1  # the penalty for each point of a card's largest line

    # The effort of a search.
    max_rows: int = 20_000  # A larger table is sampled.
    n_knots: int = 50  # the most knots of one column
    knots_per_round: int = 6  # how many of a column's knots one round tries in each form
    columns_per_round: int = 24  # whose nonlinear forms a round tries, beside the model's own
    shortlist: int = 100  # candidates for stepwise selection, times the root of the outputs
    n_paired: int = 96  # A round rates all pairwise products of this many basis functions.
    min_moves: int = 14  # A round may make this many moves, plus half the model's size.
    min_progress: float = 0.04  # the least gain, for each coefficient, that counts as progress
    patience: int = 4  # A search stops after this many rounds without progress.
    relaxed_rounds: int = 5  # the length of the relaxed-penalty phase on discrete tables
    relaxed_parsimony: float = 0.25  # the factor on the penalty in that phase
    few_values: int = 6  # A column with at most this many values is discrete.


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
