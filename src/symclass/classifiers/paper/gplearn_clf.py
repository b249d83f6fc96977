"""GPLearnClf: tree-based genetic programming, one class against the rest."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar

from symclass.classifiers.base.fitting import with_parameters
from symclass.classifiers.base.functions import FunctionSet
from symclass.classifiers.base.sample import Sample
from symclass.classifiers.paper.evolved import BACKENDS, TreeClassifier
from symclass.classifiers.paper.libraries import evolve_with_gplearn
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
