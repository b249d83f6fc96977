"""What the seven share: parameters, the run, and the evolved features."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from symclass.classifiers.base.docstrings import whole_docstring
from symclass.classifiers.base.fitting import whole_number
from symclass.classifiers.base.genetic import GeneticClassifier
from symclass.classifiers.base.inputs import prediction_data
from symclass.classifiers.base.sample import Sample
from symclass.classifiers.projection.model import n_coefficients, write_model
from symclass.engine.core.driver import Monitor
from symclass.engine.core.rng import generator
from symclass.engine.gp.champion import Polish
from symclass.engine.gp.forest_run import (
    ForestProblem,
    Method,
    Projection,
    new_problem,
    run_method,
    warm_up_forests,
)
from symclass.engine.gp.forest_search import Strategy
from symclass.engine.gp.parents import TOURNAMENT
from symclass.formulas.export.text import class_formulas

Kind = TypeVar("Kind", bound=type)

MOST_TREES = 200  # a head's memory and time grow with the square of its trees


@dataclass_transform(eq_default=False)
def with_parameters(kind: Kind) -> Kind:
    """Write `__init__` from the class's fields and its bases', and complete its docstring."""
    dataclass(eq=False, repr=False)(kind)
    kind.__doc__ = whole_docstring(kind)
    return kind


@with_parameters
class ProjectionClassifier(ClassNamePrefixFeaturesOutMixin, TransformerMixin, GeneticClassifier):
    """Evolves trees that map a row to new features, on the training accuracy of a head.

    n_pop, n_gens : int
        Individuals in the population, and generations, counting the random first one.
    max_nodes : int or None
        The most nodes in all trees together, without the head. None allows 500. A method that
        needs more trees than this gets one node for each.
    tournament_size : int
        How many individuals compete to be a parent. Ties go to the one with fewer nodes.
    class_weight : dict, "balanced" or None
        Weights of the classes in the fitness and the priors. They change no covariance.
    n_trees_ : int
        The number of evolved features, which `transform` gives.
    n_tree_nodes_ : int
        The nodes of the trees as they evolved.
    n_nodes_ : int
        The nodes of the trees, and one for each coefficient of the head.
    loss_curve_ : ndarray
        The lowest training error up to each generation, as a share of the weight.
    """

    n_pop: int = 500
    n_gens: int = 100
    _: KW_ONLY
    function_set: str | Sequence[Any] = "arithmetic"
    division: str = "guarded"
    const_range: tuple[float, float] | None = (0.0, 1.0)
    max_nodes: int | None = None
    tournament_size: int = 5
    keep_history: bool = False
    callback: Any = None
    standardize: bool = True
    class_weight: dict | str | None = None
    verbose: bool = False
    random_state: Any = None

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **GeneticClassifier._parameter_constraints,
        "n_pop": [whole_number(2)],
        "n_gens": [whole_number(1)],
        "const_range": [tuple, list, None],
        "tournament_size": [whole_number(1)],
    }
    _warm_up = staticmethod(warm_up_forests)
    _default_max_nodes: ClassVar[int] = 500

    @abstractmethod
    def _method(self, n_classes: int) -> Method: ...

    def _cap(self) -> int:
        return int(self.max_nodes or self._default_max_nodes)

    def _tournaments(self, polish: Polish = Polish()) -> Strategy:  # noqa: B008
        return Strategy(TOURNAMENT, int(self.tournament_size), polish=polish)

    def _run(
        self, rng: np.ndarray, method: Method, problem: ForestProblem, n_gens: int, monitor: Monitor
    ) -> Projection:
        max_nodes = max(self._cap() // method.n_layers, method.shape.n_trees)
        functions, n_pop = self._functions(), int(self.n_pop)
        primitives = self._primitives(functions, problem.X.shape[1], max_nodes)
        found = run_method(
            rng, method, problem, primitives, n_pop, n_gens, monitor, functions.calls
        )
        return found._replace(layers=[list(map(functions.named, layer)) for layer in found.layers])

    def _evolve(self, rng: np.ndarray, problem: ForestProblem, monitor: Monitor) -> Projection:
        return self._run(rng, self._method(problem.n_classes), problem, int(self.n_gens), monitor)

    def _fit_sample(self, sample: Sample, seed: int) -> None:
        present, codes = np.unique(sample.codes, return_inverse=True)
        problem = new_problem(sample.X, codes, sample.weights, sample.class_sizes[present])
        with self._watched(1, int(self.n_gens)) as (monitor, _):
            projection = self._evolve(generator(seed), problem, monitor)
        graph, trees, scores = write_model(sample, projection)
        self.formula_ = self._finish(graph, scores)
        self.loss_curve_, self.n_trees_ = projection.errors, len(trees)
        self.n_tree_nodes_ = sum(len(tree) for layer in projection.layers for tree in layer)
        self.n_nodes_ = self.n_tree_nodes_ + n_coefficients(projection.scores)
        self._trees = graph.formula(trees, self.get_feature_names_out(), self.formula_.columns)

    @property
    def _n_features_out(self) -> int:
        return self.n_trees_

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The evolved features as the head sees them, (rows, trees). An overflow is made finite."""
        rows = prediction_data(self, X)
        return self._trees.outputs(rows)

    def feature_formulas(self) -> dict[str, str]:
        """Each evolved feature as infix text, by its name in `get_feature_names_out`."""
        self._fitted()
        return class_formulas(self._trees)
