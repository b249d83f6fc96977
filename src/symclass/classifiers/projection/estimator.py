"""What the seven background methods share: their parameters, their run, and their formula."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from symclass.classifiers.base.fitting import whole_number, with_parameters
from symclass.classifiers.base.genetic import FunctionSet, GeneticClassifier, feature_nodes
from symclass.classifiers.base.inputs import Sample
from symclass.classifiers.base.trees import MultiTreePopulation
from symclass.engine.core.rng import new_rng
from symclass.engine.gp.loop import Monitor
from symclass.engine.gp.variation import new_primitives
from symclass.engine.multitree.features import Rows, new_rows
from symclass.engine.multitree.heads import LinearScores
from symclass.engine.multitree.run import Method, Projection, compile_multitree_search, run_method
from symclass.engine.multitree.search import TOURNAMENT, Strategy
from symclass.formulas import Formula
from symclass.formulas.export.text import class_formulas
from symclass.formulas.formula import LARGEST_SCORE
from symclass.formulas.graph import DIGITS, Graph

MAX_TREES = 200  # A head's memory and time grow with the square of its number of trees.

# A head can depend on small differences between nearly equal trees, which the usual six digits
# would lose. These precisions are tried in order.
_PRECISIONS = (DIGITS, 10, 17)


@with_parameters
class ProjectionClassifier(ClassNamePrefixFeaturesOutMixin, TransformerMixin, GeneticClassifier):
    """Evolves trees that map a row to new features, on the accuracy of a head that reads them.

    n_pop, n_gens : int
        The number of individuals, and the number of generations, counting the random first one.
    const_range : (low, high) or None
        The range of random constants. With None, every random leaf is a feature.
    max_nodes : int or None
        The most nodes in all the trees together, without the head. None allows 500. A method that
        needs more trees than this gets one node for each.
    tournament_size : int
        How many individuals compete in a tournament. The one with fewer nodes wins a tie.
    class_weight : dict, "balanced" or None
        Weights of the classes, in the fitness and in the priors. They change no covariance.
    n_trees_ : int
        The number of evolved features, which `transform` returns.
    n_tree_nodes_ : int
        The number of nodes in the trees, as they evolved.
    n_nodes_ : int
        The nodes of the trees, plus one for each coefficient of the head.
    loss_curve_ : ndarray
        The lowest weighted training error rate, up to each generation.
    """

    n_pop: int = 500
    n_gens: int = 100
    _: KW_ONLY
    function_set: str | Sequence[Any] = "arithmetic"
    const_range: tuple[float, float] | None = (0.0, 1.0)
    tournament_size: int = 5

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **GeneticClassifier._parameter_constraints,
        "n_pop": [whole_number(2)],
        "n_gens": [whole_number(1)],
        "const_range": [tuple, list, None],
        "tournament_size": [whole_number(1)],
    }
    _warm_up = staticmethod(compile_multitree_search)
    _population_class = MultiTreePopulation

    @abstractmethod
    def _method(self, n_classes: int) -> Method:
        """Return the description of the method for the engine."""

    def _strategy(self, **options: Any) -> Strategy:
        """Return tournament selection, with any other fields of a Strategy."""
        return Strategy(TOURNAMENT, int(self.tournament_size), **options)

    def _run_method(
        self,
        rng: np.ndarray,
        method: Method,
        X: np.ndarray,
        rows: Rows,
        n_gens: int,
        monitor: Monitor,
    ) -> tuple[Projection, np.ndarray]:
        """Evolve `method` for `n_gens` generations. Returns the best model and the loss curve."""
        max_nodes = max(self._max_nodes() // method.n_layers, method.shape.n_trees)
        functions, n_pop = self._function_set(), int(self.n_pop)
        primitives = new_primitives(functions.nodes, X.shape[1], self._const_range(), max_nodes)
        return run_method(rng, method, X, rows, primitives, n_pop, n_gens, monitor, functions.calls)

    def _choose_method(
        self, rng: np.ndarray, X: np.ndarray, rows: Rows, monitor: Monitor
    ) -> Method:
        """Return the method to run. A subclass may choose it by trial runs."""
        return self._method(rows.n_classes)

    def _fit_sample(self, sample: Sample, seed: int) -> None:
        """Evolve the trees, and store the model as a formula with its size."""
        # A class without weight has no rows in the sample, and the engine does not see it.
        present_classes, y = np.unique(sample.y, return_inverse=True)
        rows = new_rows(y, sample.weights, sample.class_sizes[present_classes])
        functions, rng, n_gens = self._function_set(), new_rng(seed), int(self.n_gens)
        writer = _Writer(functions, sample.mean, sample.scale, sample.n_classes, present_classes)

        def to_formula(parts: list[Projection]) -> Formula:
            graph, _, scores = writer.write(parts[0], _PRECISIONS[-1])
            return self._finish(graph, scores)

        with self._monitor(sample, functions, 1, n_gens, to_formula) as monitor:
            method = self._choose_method(rng, sample.X, rows, monitor.silenced())
            model, self.loss_curve_ = self._run_method(rng, method, sample.X, rows, n_gens, monitor)
        graph, trees, scores = writer.write_with_fewest_digits(model, sample)
        self.formula_ = self._finish(graph, scores)
        self.n_trees_ = len(trees)
        self.n_tree_nodes_ = sum(len(tree) for layer in model.layers for tree in layer)
        # The formula leaves out an offset of 0, and a factor of 0 or 1.
        offsets, factors = model.scores
        n_coefficients = np.count_nonzero(offsets) + np.sum((factors != 0) & (factors != 1))
        self.n_nodes_ = self.n_tree_nodes_ + int(n_coefficients)
        self._trees = graph.formula(trees, self.get_feature_names_out(), self.formula_.columns)

    @property
    def _n_features_out(self) -> int:
        return self.n_trees_

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the evolved features, as an array of (rows, trees). An overflow is made finite."""
        rows = self._rows(X)
        return self._trees.outputs(rows)

    def feature_formulas(self) -> dict[str, str]:
        """Return each evolved feature as infix text, by its name in `get_feature_names_out`."""
        self._fitted()
        return class_formulas(self._trees)


class _WrittenModel(NamedTuple):
    graph: Graph
    trees: list[int]  # the nodes that the head reads
    scores: list[int]  # the node of each class's score


class _Writer(NamedTuple):
    """Writes evolved trees and their fitted head into one expression graph."""

    functions: FunctionSet
    mean: np.ndarray
    scale: np.ndarray
    n_classes: int
    present_classes: np.ndarray

    def write(self, model: Projection, digits: int) -> _WrittenModel:
        """Write a model whose constants have so many significant digits."""
        graph = Graph(digits)
        all_trees = [tree for layer in model.layers for tree in layer]
        features = feature_nodes(graph, self.mean, self.scale, all_trees)
        for tree in all_trees:
            features.append(graph.tree(self.functions.with_operators(tree), features))
        trees = features[-len(model.layers[-1]) :]
        class_score = _weighted_sum if isinstance(model.scores, LinearScores) else _closeness
        scores = np.full(self.n_classes, graph.constant(-LARGEST_SCORE))
        scores[self.present_classes] = [
            class_score(graph, trees, *fitted) for fitted in zip(*model.scores, strict=True)
        ]
        return _WrittenModel(graph, trees, scores.tolist())

    def write_with_fewest_digits(self, model: Projection, sample: Sample) -> _WrittenModel:
        """Write a model with the fewest digits that keep the training error that evolution saw."""
        X = sample.X * self.scale + self.mean
        labels, columns = range(self.n_classes), list(map(str, range(X.shape[1])))
        attempts = []
        for digits in _PRECISIONS:
            written = self.write(model, digits)
            predicted = written.graph.formula(written.scores, labels, columns).predict(X)
            error = np.average(predicted != sample.y, weights=sample.weights)
            if error <= model.error * (1 + 1e-5):  # The engine summed its error in float32.
                return written
            attempts.append((error, digits, written))
        return min(attempts)[2]


def _weighted_sum(graph: Graph, terms: list[int], intercept: float, factors: np.ndarray) -> int:
    pairs = zip(factors.tolist(), terms, strict=True)
    kept = [(graph.rounded(factor), term) for factor, term in pairs if factor != 0]
    return graph.weighted_sum(kept, graph.rounded(intercept))


def _closeness(graph: Graph, trees: list[int], mean: np.ndarray, whitening: np.ndarray) -> int:
    """Add minus half the squared Mahalanobis distance, as a sum of squares. Return its node."""
    centres = (graph.constant(graph.rounded(centre)) for centre in mean)
    offsets = [graph.apply("sub", *pair) for pair in zip(trees, centres, strict=True)]
    squares = [graph.apply("square", _weighted_sum(graph, offsets, 0, row)) for row in whitening]
    minus_half = graph.constant(-0.5)
    return graph.apply("mul", minus_half, _weighted_sum(graph, squares, 0, np.ones(len(trees))))
