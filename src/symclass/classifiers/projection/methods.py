"""The earlier GP classifiers: AMAXSC, MDC, M2GP, M3GP, M4GP, evolutionary LDA and LDA++."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar

import numpy as np

from symclass._compat import StrOptions
from symclass.classifiers.base.fitting import (
    NON_NEGATIVE,
    PROBABILITY,
    whole_number,
    with_parameters,
)
from symclass.classifiers.projection.estimator import (
    MAX_TREES,
    ProjectionClassifier,
)
from symclass.engine.gp.loop import Monitor
from symclass.engine.multitree import variation
from symclass.engine.multitree.features import Rows
from symclass.engine.multitree.heads import (
    ARGMAX,
    DISCRIMINANT,
    LEAST_SQUARES,
    MAHALANOBIS,
    HeadSettings,
)
from symclass.engine.multitree.run import UNTYPED, Method
from symclass.engine.multitree.search import AGE_FITNESS, LEXICASE, TOURNAMENT, Strategy
from symclass.engine.multitree.variation import (
    ALIGNED_CROSSOVER,
    ANY_TYPE,
    INITIAL_DEPTH,
    MUTATION,
    Shape,
)


@with_parameters
class _TreePerClass(ProjectionClassifier):
    """An individual holds a tree for each class, and crossover stays within a class.

    p_mutation : float
        The proportion of children made by subtree mutation. The others are made by crossover.
    """

    _: KW_ONLY
    p_mutation: float = 0.1

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **ProjectionClassifier._parameter_constraints,
        "p_mutation": [PROBABILITY],
    }

    def _rates(self) -> dict[int, float]:
        return {ALIGNED_CROSSOVER: 1 - self.p_mutation, MUTATION: self.p_mutation}


@with_parameters
class AMAXSC(_TreePerClass):
    """One tree for each class, evolved together on accuracy. The largest output wins.

    This is a reconstruction of Korns (2018), whose method has no public code.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from symclass import AMAXSC
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = AMAXSC(random_state=0).fit(X, y)
    >>> round(model.score(X, y), 2)
    0.97
    """

    def _method(self, n_classes: int) -> Method:
        shape = Shape(n_classes, n_classes)
        return Method(shape, self._rates(), self._strategy(), HeadSettings(ARGMAX))


@with_parameters
class MDC(_TreePerClass):
    """Multilayer Discriminant Classification: AMAXSC with a weight and an offset for each tree.

    The weights and offsets are fitted by least squares, and then by a coordinate search on
    accuracy. For each new best individual, a bee swarm tunes them further. This is a reconstruction
    of Korns (2018), whose method has no public code.

    sweeps : int
        How many times the coordinate search passes over all the weights.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from symclass import MDC
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = MDC(n_pop=100, random_state=0).fit(X, y)
    >>> round(model.score(X, y), 2)
    0.99
    """

    _: KW_ONLY
    sweeps: int = 3

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **_TreePerClass._parameter_constraints,
        "sweeps": [whole_number(0, 100)],
    }

    def _method(self, n_classes: int) -> Method:
        strategy = self._strategy(swarms=True)
        head = HeadSettings(LEAST_SQUARES, sweeps=self.sweeps)
        return Method(Shape(n_classes, n_classes), self._rates(), strategy, head)


# Rates count relative to their sum. GPLAB, which M2GP and M3GP ran on, copies a tenth of parents.
_COPIES = {variation.COPY: 1 / 9}
M2GP_RATES = {variation.CROSSOVER: 0.9, variation.MUTATION: 0.1, **_COPIES}
_FIVE_OPERATORS = {
    variation.CROSSOVER: 1 / 4,
    variation.TREE_CROSSOVER: 1 / 4,
    variation.MUTATION: 1 / 6,
    variation.ADDITION: 1 / 6,
    variation.DELETION: 1 / 6,
}
_MAX_AUTO_TREES = 30  # when M2GP chooses the number of trees itself
_SELECTIONS = {"tournament": TOURNAMENT, "lexicase": LEXICASE, "pareto": AGE_FITNESS}


def m2gp_shape(n_trees: int) -> Shape:
    """Return the shape of individuals with a fixed number of trees, as in M2GP."""
    return Shape(int(n_trees), int(n_trees), p_full=0.75)


@with_parameters
class _NearestCluster(ProjectionClassifier):
    """A row gets the class whose mean is nearest, by that class's own covariance.

    A run ends early once every training row is classified correctly.

    shrinkage : float
        How far each class's covariance moves toward the pooled variances. With 0, as published, a
        class whose covariance is singular uses Euclidean distance. Above 0 none is singular.
    """

    _: KW_ONLY
    shrinkage: float = 0.0

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **ProjectionClassifier._parameter_constraints,
        "shrinkage": [PROBABILITY],
    }

    def _head(self) -> HeadSettings:
        return HeadSettings(MAHALANOBIS, shrinkage=self.shrinkage)

    def _strategy(self, **options: Any) -> Strategy:
        # GPLAB stops there too. Going on could only shrink the trees.
        return super()._strategy(stops_when_perfect=True, **options)


@with_parameters
class M2GP(_NearestCluster):
    """A fixed number of evolved features, and the class nearest by Mahalanobis distance.

    After Ingalalli, Silva, Castelli and Vanneschi (2014).

    n_trees : int or "auto"
        The number of evolved features. "auto" means 1 for two classes. For more classes, the number
        rises from 1 for as long as the best individual of a random population gets better.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from symclass import M2GP
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = M2GP(n_trees=2, random_state=0).fit(X, y)
    >>> model.transform(X).shape
    (150, 2)
    """

    _: KW_ONLY
    n_trees: int | str = "auto"

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **_NearestCluster._parameter_constraints,
        "n_trees": [whole_number(1, MAX_TREES), StrOptions({"auto"})],
    }

    def _method(self, n_classes: int) -> Method:
        shape = m2gp_shape(1 if self.n_trees == "auto" else int(self.n_trees))
        return Method(shape, M2GP_RATES, self._strategy(), self._head())

    def _choose_method(
        self, rng: np.ndarray, X: np.ndarray, rows: Rows, monitor: Monitor
    ) -> Method:
        """With n_trees="auto", add trees for as long as a random population's best improves."""
        method, lowest_error = self._method(rows.n_classes), np.inf
        if self.n_trees == "auto" and rows.n_classes > 2:
            for n_trees in range(1, min(_MAX_AUTO_TREES, self._max_nodes()) + 1):
                wider = method._replace(shape=m2gp_shape(n_trees))
                model, _ = self._run_method(rng, wider, X, rows, 1, monitor)
                if model.error >= lowest_error:
                    break
                method, lowest_error = wider, model.error
        return method


@with_parameters
class M3GP(_NearestCluster):
    """M2GP whose individuals start with one tree, and gain, lose and swap whole trees.

    Each generation's best individual loses the trees that it does not need. After Muñoz, Silva and
    Trujillo (2015).

    max_trees : int
        The most trees in an individual.
    prune_ties : bool
        Whether pruning also drops a tree that changes no error, as the public implementations do.
        The paper drops one only if the error falls.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from symclass import M3GP
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = M3GP(max_nodes=12, random_state=0).fit(X, y)
    >>> round(model.score(X, y), 2)
    0.99
    """

    _: KW_ONLY
    max_trees: int = 100
    prune_ties: bool = True

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **_NearestCluster._parameter_constraints,
        "max_trees": [whole_number(1, MAX_TREES)],
        "prune_ties": ["boolean"],
    }

    def _method(self, n_classes: int) -> Method:
        shape = Shape(1, int(self.max_trees), min_depth=INITIAL_DEPTH, p_full=1.0)
        strategy = self._strategy(prunes=True, prunes_ties=bool(self.prune_ties))
        return Method(shape, _FIVE_OPERATORS | _COPIES, strategy, self._head())


@with_parameters
class M4GP(_NearestCluster):
    """M3GP on one stack program, which leaves the features on its stack, with three selections.

    After La Cava and others (2019).

    selection : "pareto", "lexicase" or "tournament"
        "pareto" draws parents at random, and chooses survivors by their error and age. "lexicase"
        chooses parents by which rows they get right, taken in a random order. "tournament" chooses
        them by their error.
    max_nodes : int or None
        The most nodes in the program, without the head. None allows 100.
    tournament_size : int
        How many individuals compete in a tournament, with `selection="tournament"`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from symclass import M4GP
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = M4GP(selection="lexicase", random_state=0).fit(X, y)
    >>> round(model.score(X, y), 2)
    1.0
    """

    _: KW_ONLY
    tournament_size: int = 2
    selection: str = "pareto"

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **_NearestCluster._parameter_constraints,
        "selection": [StrOptions(set(_SELECTIONS))],
    }
    _default_max_nodes: ClassVar[int] = 100

    def _method(self, n_classes: int) -> Method:
        cap, selection = self._max_nodes(), _SELECTIONS[self.selection]
        least = min(max(3, n_classes), cap)
        shape = Shape(0, min(cap, MAX_TREES), min_nodes=least, max_depth=cap)
        size = int(self.tournament_size)
        strategy = Strategy(selection, size, elitist=False, stops_when_perfect=True)
        return Method(shape, _FIVE_OPERATORS, strategy, self._head())


@with_parameters
class EvolutionaryLDA(ProjectionClassifier):
    """Linear discriminant analysis on a fixed number of evolved features.

    Each class's score is a weighted sum of the trees. This is a reconstruction of Korns (2017),
    whose method has no public code.

    n_trees : int
        The number of evolved features.
    ridge : float
        Added to the diagonal of the pooled covariance of the standardised features.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from symclass import EvolutionaryLDA
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = EvolutionaryLDA(n_trees=3, random_state=0).fit(X, y)
    >>> len(model.feature_formulas())
    3
    """

    _: KW_ONLY
    n_trees: int = 10
    ridge: float = 1e-6

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **ProjectionClassifier._parameter_constraints,
        "n_trees": [whole_number(1, MAX_TREES)],
        "ridge": [NON_NEGATIVE],
    }

    def _method(self, n_classes: int) -> Method:
        head = HeadSettings(DISCRIMINANT, ridge=self.ridge)
        return Method(m2gp_shape(self.n_trees), M2GP_RATES, self._strategy(), head)


@with_parameters
class LDAPlusPlus(EvolutionaryLDA):
    """Evolutionary LDA with four additions: pairwise tuning, a bee swarm, types and layers.

    With all four turned off, it is EvolutionaryLDA. This is a reconstruction of Korns and May
    (2019), whose method has no public code.

    msmo_tries : int
        How many moves of two weights at a time are tried on each of a generation's best tenth, in
        the manner of sequential minimal optimisation. 0 turns this off.
    swarm : bool
        Whether a bee swarm tunes the weights of each new best individual.
    column_types : list, dict or None
        A type for each column, such as its unit. Give a list in the columns' order, or a dict by
        name or position. Only values of the same type are added, subtracted or compared. A column
        without a type goes with any other.
    n_layers : int
        The number of layers, which share the generations and `max_nodes`. A layer's best trees
        become new leaves for the next layer, and the columns that they use become more likely as
        leaves. 1 turns this off.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from symclass import LDAPlusPlus
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = LDAPlusPlus(n_pop=100, n_gens=20, random_state=0).fit(X, y)
    >>> round(model.score(X, y), 2)
    0.99
    """

    _: KW_ONLY
    msmo_tries: int = 50
    swarm: bool = True
    column_types: Sequence[Hashable] | Mapping[str | int, Hashable] | None = None
    n_layers: int = 2

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **EvolutionaryLDA._parameter_constraints,
        "msmo_tries": [whole_number(0, 10_000)],
        "swarm": ["boolean"],
        "column_types": [list, tuple, np.ndarray, dict, None],
        "n_layers": [whole_number(1, 100)],
    }

    def _encoded_types(self) -> np.ndarray:
        """Return each column's type as a number for the engine."""
        types, count = self.column_types, self.n_features_in_
        if types is None:
            return UNTYPED
        if isinstance(types, Mapping):
            names = getattr(self, "feature_names_in_", range(count))
            unknown = set(types) - {*names, *range(count)}
            if unknown:
                expected = f"keyed by the names or positions of columns, which {unknown} are not"
                raise self._invalid("column_types", expected)
            types = [types.get(name, types.get(j)) for j, name in enumerate(names)]
        if len(types) != count or not all(isinstance(tag, Hashable) for tag in types):
            raise self._invalid("column_types", f"one type for each of the {count} columns")
        numbers = {tag: number for number, tag in enumerate(dict.fromkeys(types), start=1)}
        return np.array(
            [ANY_TYPE if tag is None else numbers[tag] for tag in types], dtype=np.int64
        )

    def _method(self, n_classes: int) -> Method:
        """Return the parent class's method, with LDA++'s local searches, types and layers added."""
        return (
            super()
            ._method(n_classes)
            ._replace(
                strategy=self._strategy(pair_tries=int(self.msmo_tries), swarms=bool(self.swarm)),
                column_types=self._encoded_types(),
                n_layers=int(self.n_layers),
            )
        )
