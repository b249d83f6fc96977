"""The constants of FormulaClf and PointsClf that were chosen by experiment.

`benchmarks/formula_clf/ablation.py` measures the effect of each. Penalties are in units of log loss
summed over the rows, and `penalty.py` has the equation in which they appear.
"""

from typing import NamedTuple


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
