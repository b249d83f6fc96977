"""GPLearnClf: tree-based genetic programming, one class against the rest."""

from collections.abc import Sequence
from typing import Any, ClassVar

from symclass.classifiers.base.functions import Functions
from symclass.classifiers.base.sample import Sample
from symclass.classifiers.paper.evolved import BACKENDS, TreeClassifier
from symclass.engine.core.driver import Evolved, Monitor
from symclass.engine.core.rng import generator
from symclass.engine.gp.tree_search import evolve_trees


class GPLearnClf(TreeClassifier):
    """One independent population of trees for each class, evolved as gplearn does, on log loss.

    p_crossover, p_mutation : float
        The shares of children made by crossover, and by subtree, hoist or point mutation in equal
        parts. The others are copies.
    backend : "compiled" or "library"
        "library" runs gplearn itself, which cannot cap a tree's size.
    loss_curve_ : ndarray
        Each generation's lowest loss, averaged over the classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from symclass import GPLearnClf
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = GPLearnClf(function_set=["add", "mul", "tanh"], random_state=0).fit(X, y)
    >>> round(model.score(X, y), 2)
    0.81
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **TreeClassifier._parameter_constraints,
        "backend": [BACKENDS],
    }

    def __init__(
        self,
        n_pop: int = 110,
        n_gens: int = 110,
        *,
        function_set: str | Sequence[Any] = "paper",
        division: str = "guarded",
        const_range: tuple[float, float] | None = None,
        max_nodes: int | None = None,
        parsimony_coefficient: float = 0.001,
        tournament_size: int = 5,
        backend: str = "compiled",
        loss: Any = "log_loss",
        selection: str = "tournament",
        p_crossover: float = 0.9,
        p_mutation: float = 0.03,
        n_elites: int = 0,
        keep_history: bool = False,
        callback: Any = None,
        standardize: bool = True,
        class_weight: dict | str | None = None,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_pop = n_pop
        self.n_gens = n_gens
        self.function_set = function_set
        self.division = division
        self.const_range = const_range
        self.max_nodes = max_nodes
        self.parsimony_coefficient = parsimony_coefficient
        self.tournament_size = tournament_size
        self.backend = backend
        self.loss = loss
        self.selection = selection
        self.p_crossover = p_crossover
        self.p_mutation = p_mutation
        self.n_elites = n_elites
        self.keep_history = keep_history
        self.callback = callback
        self.standardize = standardize
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state

    def _evolve(self, sample: Sample, functions: Functions, seed: int, monitor: Monitor) -> Evolved:
        if self.p_crossover + self.p_mutation > 1 + 1e-9:
            raise self._refuse(
                "p_mutation", f"at most 1 less p_crossover, which is {self.p_crossover}"
            )
        if self.backend == "library":
            return self._evolve_with_library(sample, functions, seed, monitor)
        parts = self._parts(sample, functions, 1)
        return evolve_trees(generator(seed), *parts, sample.n_classes, self._generations(), monitor)

    def _evolve_with_library(
        self, sample: Sample, functions: Functions, seed: int, monitor: Monitor
    ) -> Evolved:
        from symclass.classifiers.backends.gplearn import evolve_with_gplearn

        self._refuse_on_library("max_nodes", "selection", "p_crossover", "p_mutation", "n_elites")
        return evolve_with_gplearn(
            sample,
            functions.names,
            seed,
            monitor.progress,
            population_size=self.n_pop,
            generations=self.n_gens,
            const_range=self._constants(),
            parsimony_coefficient=self.parsimony_coefficient,
            tournament_size=self.tournament_size,
        )
