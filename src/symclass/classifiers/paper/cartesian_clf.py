"""CartesianClf: Cartesian genetic programming, one class against the rest."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar

from symclass.classifiers.base.fitting import whole_number, with_parameters
from symclass.classifiers.base.functions import FunctionSet
from symclass.classifiers.base.sample import Sample
from symclass.classifiers.paper.evolved import BACKENDS, EvolvedClassifier
from symclass.classifiers.paper.libraries import evolve_with_cartesian
from symclass.engine.gp.cartesian_search import OFFSPRING, Grid, evolve_grids
from symclass.engine.gp.loop import Evolved, Monitor


@with_parameters
class CartesianClf(EvolvedClassifier):
    """Cartesian genetic programming for each class against the rest, on log loss (Sipper 2022).

    Each class has a grid of nodes, which evolves by a (1 + 4) strategy. A formula's size is that of
    the tree into which it can be written out.

    n_rows, n_columns : int
        The shape of the grid. A node can read any feature, and any node of an earlier column.
    maxiter : int
        The number of generations, each of which has four offspring.
    n_mutations : int
        How many genes of active nodes change in each offspring. The paper's text says one, which
        never changes an inactive node and often stalls. The author's code changes three.
    n_generations : int or None
        If given, the number of generations whatever `maxiter` is. The author's code fixes it in
        this way, at 2500.
    backend : "compiled" or "library"
        "library" runs the cartesian package.
    loss_curve_ : ndarray
        The parent's loss after each generation, averaged over the classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from symclass import CartesianClf
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = CartesianClf(n_mutations=3, random_state=0).fit(X, y)
    >>> round(model.score(X, y), 2)
    0.96
    """

    n_rows: int = 10
    n_columns: int = 10
    maxiter: int = 1000
    _: KW_ONLY
    division: str = "smooth"
    n_mutations: int = 1
    n_generations: int | None = None
    backend: str = "compiled"

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **EvolvedClassifier._parameter_constraints,
        "n_rows": [whole_number(1)],
        "n_columns": [whole_number(1)],
        "maxiter": [whole_number(1)],
        "n_mutations": [whole_number(1)],
        "n_generations": [whole_number(1), None],
        "backend": [BACKENDS],
    }

    def _n_generations(self) -> int:
        return int(self.n_generations or self.maxiter)

    def _evolve(
        self, sample: Sample, functions: FunctionSet, seed: int, monitor: Monitor
    ) -> Evolved:
        n_gens = self._n_generations()
        grid = Grid(
            functions.nodes,
            self.n_features_in_,
            int(self.n_rows),
            int(self.n_columns),
            int(self.n_mutations),
            self._max_nodes(),
        )
        if self.backend == "library":
            self._require_defaults_for_library()
            operators = functions.operators
            return evolve_with_cartesian(sample, grid, operators, n_gens, seed, monitor.progress)
        n_nodes = OFFSPRING * (grid.n_rows * grid.n_columns + 1)
        # The history shows the losses of discarded offspring too, so they must then be exact.
        scorer = self._scorer(sample, functions, n_nodes, exact=monitor.history is not None)
        return evolve_grids(seed, scorer, grid, sample.n_classes, n_gens, monitor)
