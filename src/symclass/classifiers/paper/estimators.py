"""The paper's three classifiers: GPLearnClf, CartesianClf and ClaSyCo."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar

from symclass.classifiers.base.fitting import whole_number, with_parameters
from symclass.classifiers.base.genetic import FunctionSet
from symclass.classifiers.base.inputs import Sample
from symclass.classifiers.paper.evolved import BACKENDS, EvolvedClassifier, TreeClassifier
from symclass.classifiers.paper.libraries import evolve_with_cartesian, evolve_with_gplearn
from symclass.engine.gp.cartesian_search import OFFSPRING, Grid, evolve_grids
from symclass.engine.gp.coevolution import coevolve
from symclass.engine.gp.loop import Evolved, Monitor
from symclass.engine.gp.tree_search import evolve_trees


@with_parameters
class GPLearnClf(TreeClassifier):
    """A tree for each class against the rest, evolved on log loss as gplearn does (Sipper 2022).

    Each class has an independent population. Its result is the tree with the lowest loss in the
    last generation.

    p_crossover, p_mutation : float
        The proportions of the children that are made by crossover and by mutation. The others are
        copies. The built-in mutation is subtree, hoist or point mutation, equally often.
    backend : "compiled" or "library"
        "library" runs gplearn itself, which cannot limit a tree's size.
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

    _: KW_ONLY
    backend: str = "compiled"

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **TreeClassifier._parameter_constraints,
        "backend": [BACKENDS],
    }

    def _evolve(
        self, sample: Sample, functions: FunctionSet, seed: int, monitor: Monitor
    ) -> Evolved:
        if self.p_crossover + self.p_mutation > 1 + 1e-9:
            limit = f"at most 1 - p_crossover, and p_crossover is {self.p_crossover}"
            raise self._invalid("p_mutation", limit)
        if self.backend == "compiled":
            return self._run_search(evolve_trees, sample, functions, seed, monitor)
        self._require_defaults_for_library(
            "max_nodes",
            "selection",
            "mutation",
            "crossover",
            "p_crossover",
            "p_mutation",
            "n_elites",
        )
        return evolve_with_gplearn(
            sample,
            functions.operators,
            seed,
            monitor.progress,
            population_size=self.n_pop,
            generations=self.n_gens,
            const_range=self._const_range(),
            parsimony_coefficient=self.parsimony_coefficient,
            tournament_size=self.tournament_size,
        )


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


@with_parameters
class ClaSyCo(TreeClassifier):
    """Cooperative coevolution of one tree for each class, on softmax cross-entropy (Sipper 2022).

    Each class has a population. A tree is scored in a team with its partners, the fittest trees of
    the other populations. The model is the team with the lowest cross-entropy seen.

    p_crossover : float
        The probability that a child is made by crossover. Otherwise it is a copy of one parent.
    p_mutation : float
        The built-in mutation walks a random path down from a child's root. This is the probability,
        at each node, that a random subtree replaces the one there.
    loss_curve_ : ndarray
        The lowest cross-entropy of any team, up to each generation. With another `loss`, it is that
        loss of the true class's log odds.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from symclass import ClaSyCo
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = ClaSyCo(keep_history=True, random_state=0).fit(X, y)
    >>> model.history_.shape
    (110, 6)
    """

    _: KW_ONLY
    division: str = "smooth"
    p_crossover: float = 0.8
    p_mutation: float = 0.3
    n_elites: int = 2

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **TreeClassifier._parameter_constraints,
        "n_pop": [whole_number(2)],
    }
    _one_vs_rest = False

    def _evolve(
        self, sample: Sample, functions: FunctionSet, seed: int, monitor: Monitor
    ) -> Evolved:
        return self._run_search(coevolve, sample, functions, seed, monitor)
