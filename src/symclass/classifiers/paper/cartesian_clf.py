"""CartesianClf: Cartesian genetic programming, one class against the rest."""

from collections.abc import Sequence
from typing import Any, ClassVar

from symclass.classifiers.base.fitting import whole_number
from symclass.classifiers.base.functions import Functions
from symclass.classifiers.base.sample import Sample
from symclass.classifiers.paper.evolved import BACKENDS, EvolvedClassifier
from symclass.engine.core.driver import Evolved, Monitor
from symclass.engine.core.rng import generator
from symclass.engine.gp.cartesian_search import OFFSPRING, GenomeShape, evolve_grids


class CartesianClf(EvolvedClassifier):
    """One grid of nodes for each class, evolved by a (1 + 4) strategy on log loss.

    Sizes count a formula written out as a tree.

    n_rows, n_columns : int
        The grid. A node reads any feature, or any node of an earlier column.
    maxiter : int
        Generations, of four offspring each.
    n_mutations : int
        Active genes changed in each offspring. The paper's text says one, which leaves inactive
        nodes as they were born and often stalls; the author's code makes three.
    n_generations : int or None
        If given, the generations whatever `maxiter` is, as in the author's code (2500).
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

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **EvolvedClassifier._parameter_constraints,
        "n_rows": [whole_number(1)],
        "n_columns": [whole_number(1)],
        "maxiter": [whole_number(1)],
        "n_mutations": [whole_number(1)],
        "n_generations": [whole_number(1), None],
        "backend": [BACKENDS],
    }

    def __init__(
        self,
        n_rows: int = 10,
        n_columns: int = 10,
        maxiter: int = 1000,
        *,
        function_set: str | Sequence[Any] = "paper",
        division: str = "smooth",
        max_nodes: int | None = None,
        n_mutations: int = 1,
        n_generations: int | None = None,
        backend: str = "compiled",
        loss: Any = "log_loss",
        keep_history: bool = False,
        callback: Any = None,
        standardize: bool = True,
        class_weight: dict | str | None = None,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_rows = n_rows
        self.n_columns = n_columns
        self.maxiter = maxiter
        self.function_set = function_set
        self.division = division
        self.max_nodes = max_nodes
        self.n_mutations = n_mutations
        self.n_generations = n_generations
        self.backend = backend
        self.loss = loss
        self.keep_history = keep_history
        self.callback = callback
        self.standardize = standardize
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state

    def _generations(self) -> int:
        return int(self.n_generations or self.maxiter)

    def _evolve(self, sample: Sample, functions: Functions, seed: int, monitor: Monitor) -> Evolved:
        shape = int(self.n_rows), int(self.n_columns), int(self.n_mutations), self._cap()
        grid, generations = (
            GenomeShape(functions.nodes, sample.X.shape[1], *shape),
            self._generations(),
        )
        if self.backend == "library":
            from symclass.classifiers.backends.cartesian import evolve_with_cartesian

            self._refuse_on_library()
            return evolve_with_cartesian(
                sample, grid, functions.names, generations, seed, monitor.progress
            )
        scorer = self._scorer(sample, functions, OFFSPRING * (grid.n_rows * grid.n_columns + 1))
        return evolve_grids(generator(seed), scorer, grid, sample.n_classes, generations, monitor)
