"""The compiled engine. Its kernels take and return arrays, and never validate input or print.

The kernels are imported only when they are needed, because importing Numba is slow.
"""

from functools import cache


@cache
def compile_paper_searches() -> None:
    """Compile the kernels of the paper's three classifiers, or load them from the disk cache.

    Each search runs once, on two rows.
    """
    import numpy as np

    from symclass.engine.core.program import operation_codes
    from symclass.engine.gp import cartesian_search, coevolution, population, tree_search
    from symclass.engine.gp.loop import Monitor
    from symclass.engine.gp.scorer import new_scorer, work_on_queue
    from symclass.engine.gp.variation import new_primitives

    functions = operation_codes(["add"])
    scorer = new_scorer(np.eye(2), np.arange(2), np.ones(2), n_nodes=3, ceiling=np.inf)
    work_on_queue(scorer.machine, scorer.loss, scorer.dag.code, scorer.queue, 0)
    primitives = new_primitives(functions, 2, None, max_nodes=3)
    settings = population.TreeSettings(n_classes=2, n_pop=2, n_gens=1)
    # The callback asks for the loss on each row, which has a kernel of its own.
    monitor = Monitor(callback=lambda _generation, snapshots: snapshots[0].case_losses() is None)
    tree_search.evolve_trees(0, scorer, primitives, settings, monitor)
    coevolution.coevolve(0, scorer, primitives, settings, Monitor())
    grid = cartesian_search.Grid(functions, 2, n_rows=1, n_columns=1, n_mutations=1, max_nodes=3)
    cartesian_search.evolve_grids(0, scorer, grid, 2, 1, Monitor())


def compile_all() -> None:
    """Compile every kernel, and so fill Numba's disk cache."""
    from symclass.engine.multitree.run import compile_multitree_search
    from symclass.engine.terms.stepwise import warm_up_terms

    compile_paper_searches()
    warm_up_terms()
    compile_multitree_search()
