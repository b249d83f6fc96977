"""One tiny run of every search, which compiles its kernels or loads them from disk."""

import numpy as np

from symclass.engine.cartesian_search import Grid, evolve_grids
from symclass.engine.coevolution import coevolve
from symclass.engine.loss import new_scorer
from symclass.engine.population import new_populations
from symclass.engine.program import operations
from symclass.engine.rng import generator
from symclass.engine.tree_search import evolve_trees
from symclass.engine.variation import new_primitives


def _ignore(_generations: int) -> None:
    pass


def warm_up() -> None:
    rng, functions, max_nodes = generator(0), operations(["add"]), 3
    scorer = new_scorer(np.eye(2), np.arange(2), np.ones(2), max_nodes, np.inf)
    primitives = new_primitives(functions, 2, None, max_nodes)
    populations = new_populations(2, 3, max_nodes, 0.0, 1)
    evolve_trees(rng, scorer, primitives, populations, 2, 1, _ignore)
    coevolve(rng, scorer, primitives, populations, 2, 1, _ignore)
    evolve_grids(rng, scorer, Grid(functions, 2, 1, 1, 1, max_nodes), 2, 1, _ignore)
