"""The numbers of FormulaClf's that were set by trial. Prices are in units of summed log loss."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # What a term pays
    node: float = 0.34
    choice: float = 0.8  # times the logarithm of how many alternatives it was picked from
    join: float = 0.8  # the share of that which the choice of a partner column counts for
    usual_nodes: int = 25  # of a score. In a longer one, a node more matters less, and costs less.
    few_classes: int = 4  # Each class has fewer rows beyond so many, and prices fall in step.
    # What a column pays to enter: the sum of these, each times what `prices.py` says
    column: float = -1.3
    strength: float = 1.1
    sparsity: float = 0.7
    rows: float = 0.5
    classes: float = 0.8
    # Shrinkage
    caution: float = 3.3  # multiplies the estimated ridge, as chosen terms look too strong
    many_classes: int = 15  # Beyond so many, terms are hardly chosen, and caution falls to 1.
    exact: float = 0.3  # the share of the loss, left unexplained, below which caution fades
    least_ridge: float = 0.1
    condition_scale: float = 0.2  # the least for a condition, so that a rare one is shrunk more
    # Size
    nodes_a_class: int = 60
    most_nodes: tuple[int, int] = (600, 1600)  # With many classes: one for each row, within these.
    least_share: float = 0.4  # of `nodes_a_class`, which even very many classes may each take
    rows_a_class: int = 2500  # Past so many, prices rise, or a gain that nobody notices would pay.
    # An average of searches
    bag_rows: float = 0.8  # the share that each sees
    bag_prices: float = 0.6
    # Effort
    search_rows: int = 20_000
    cuts: int = 40  # of one column
    all_cuts: int = 16_000  # of all columns together
    scanned_cuts: int = 6  # of those, in a round
    scanned_columns: int = 24  # whose shapes a round tries, beside those in the model
    shortlist: int = 100  # times the root of the number of scores
    alike: int = 3  # of the shortlist, with the same columns and class
    paired: int = 96  # factors, of which a round rates every product
    gambles: int = 4  # moves tried that do not pay by themselves
    progress: float = 0.04  # for each coefficient: the least gain of a round that counts
    patience: int = 3  # rounds without that
    venture_rounds: int = 5  # at the end, with lower prices
    venture_prices: float = 0.25


# A card's size is set by its user, so a condition has to pay for little but its luck.
CARD_TUNING = Tuning(
    node=0.15,
    choice=0.1,
    column=-5,
    condition_scale=0.35,
    cuts=24,
    scanned_cuts=24,
    scanned_columns=150,
    patience=2,
    venture_rounds=0,
)
