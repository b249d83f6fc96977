"""One tiny run of each search, which compiles its kernels or loads them from disk."""

from functools import cache

import numpy as np

from symclass.engine.core.driver import Monitor
from symclass.engine.core.program import operations
from symclass.engine.core.rng import generator
from symclass.engine.gp.breeding import new_breeding
from symclass.engine.gp.cartesian_search import GenomeShape, evolve_grids
from symclass.engine.gp.coevolution import coevolve
from symclass.engine.gp.population import new_populations
from symclass.engine.gp.scorer import new_scorer
from symclass.engine.gp.tree_search import evolve_trees
from symclass.engine.gp.variation import new_primitives


@cache
def warm_up_programs() -> None:
    """The kernels of the paper's three classifiers."""
    rng, functions, max_nodes = generator(0), operations(["add"]), 3
    scorer = new_scorer(np.eye(2), np.arange(2), np.ones(2), max_nodes, np.inf)
    primitives = new_primitives(functions, 2, None, max_nodes)
    populations = new_populations(2, 3, max_nodes, 0.0, 1)
    breeding = new_breeding(scorer, 3, "tournament", 0, 0, 0)
    evolve_trees(rng, scorer, primitives, populations, breeding, 2, 1, Monitor())
    coevolve(rng, scorer, primitives, populations, breeding, 2, 1, Monitor())
    evolve_grids(rng, scorer, GenomeShape(functions, 2, 1, 1, 1, max_nodes), 2, 1, Monitor())
