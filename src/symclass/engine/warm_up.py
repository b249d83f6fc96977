"""One tiny run of every search, which compiles its kernels or loads them from disk.

In two halves, so that nobody waits for a search that they do not use.
"""

from functools import cache

import numpy as np

from symclass.engine.cartesian_search import Grid, evolve_grids
from symclass.engine.coevolution import coevolve
from symclass.engine.evaluate import evaluate_tree
from symclass.engine.linear_algebra import logs, rows_of
from symclass.engine.population import new_populations
from symclass.engine.program import operations
from symclass.engine.rng import generator
from symclass.engine.scorer import new_scorer
from symclass.engine.softmax import fit_softmax
from symclass.engine.term_gain import RARITY, new_gauge, normalize, price
from symclass.engine.term_search import evolve_terms, new_archive
from symclass.engine.term_variation import new_workshop
from symclass.engine.tree_search import evolve_trees
from symclass.engine.variation import new_primitives


def _ignore(_generations: int = 0) -> None:
    pass


@cache
def warm_up_terms() -> None:
    """FormulaClf's kernels."""
    shop, tree = new_workshop(np.eye(2), np.ones(2), 3, 0), operations(["feature"])
    columns, target = rows_of(2, 1, shop.machine.n_rows)
    evaluate_tree(shop.machine, tree, columns[0])
    normalize(columns[0], shop.share, shop.values[0])
    model = fit_softmax(columns, target, shop.share, np.ones((1, 1)), np.ones((1, 1)), _ignore)
    prices, archive = logs(np.ones(RARITY + 1)), new_archive([tree], 1, 3)
    price(prices, tree, 1.0)
    gauge = new_gauge(model, shop.share, np.ones(2), prices, 1.0)
    evolve_terms(shop, gauge, archive, archive, 0.0, 1, _ignore)


@cache
def warm_up_programs() -> None:
    """The kernels of the paper's three classifiers."""
    rng, functions, max_nodes = generator(0), operations(["add"]), 3
    scorer = new_scorer(np.eye(2), np.arange(2), np.ones(2), max_nodes, np.inf)
    primitives = new_primitives(functions, 2, None, max_nodes)
    populations = new_populations(2, 3, max_nodes, 0.0, 1)
    evolve_trees(rng, scorer, primitives, populations, 2, 1, _ignore)
    coevolve(rng, scorer, primitives, populations, 2, 1, _ignore)
    evolve_grids(rng, scorer, Grid(functions, 2, 1, 1, 1, max_nodes), 2, 1, _ignore)
