"""M2GP, M3GP and M4GP: trees that map each class to a cluster, found by Mahalanobis distance."""

from dataclasses import KW_ONLY
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from symclass._compat import Interval, StrOptions
from symclass.classifiers.base.fitting import whole_number
from symclass.classifiers.projection.estimator import (
    MOST_TREES,
    ProjectionClassifier,
    with_parameters,
)
from symclass.engine.core.driver import Monitor
from symclass.engine.gp import forest_variation as by
from symclass.engine.gp.champion import Polish
from symclass.engine.gp.forest_run import ForestProblem, Method, Projection
from symclass.engine.gp.forest_search import Strategy
from symclass.engine.gp.forest_variation import FIRST_DEPTH, Shape
from symclass.engine.gp.parents import AGE_FITNESS, LEXICASE, TOURNAMENT
from symclass.engine.heads.fitted import MAHALANOBIS, HeadSettings

# Rates count relative to their sum. GPLAB, which M2GP and M3GP ran on, copies a tenth of parents.
_COPIES = {by.COPY: 1 / 9}
M2GP_RATES = {by.CROSSOVER: 0.9, by.MUTATION: 0.1, **_COPIES}
_FIVE_OPERATORS = {
    by.CROSSOVER: 1 / 4,
    by.TREE_CROSSOVER: 1 / 4,
    by.MUTATION: 1 / 6,
    by.ADDITION: 1 / 6,
    by.DELETION: 1 / 6,
}
_MOST_TRIED = 30  # trees, when M2GP chooses their number
_SELECTIONS = {"tournament": TOURNAMENT, "lexicase": LEXICASE, "pareto": AGE_FITNESS}


def m2gp_shape(n_trees: int) -> Shape:
    return Shape(int(n_trees), int(n_trees), p_full=0.75)


@with_parameters
class _NearestCluster(ProjectionClassifier):
    """A row gets the class whose mean is nearest, by that class's own covariance.

    A run ends early once every training row is right.

    shrinkage : float
        How far each class's covariance moves toward the pooled variances. With 0, as published, a
        class whose covariance is singular uses Euclidean distance. Above 0 none is singular.
    """

    _: KW_ONLY
    shrinkage: float = 0.0

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **ProjectionClassifier._parameter_constraints,
        "shrinkage": [Interval(Real, 0, 1, closed="both")],
    }

    def _head(self) -> HeadSettings:
        return HeadSettings(MAHALANOBIS, shrinkage=self.shrinkage)

    def _tournaments(self, polish: Polish = Polish()) -> Strategy:  # noqa: B008
        # As in GPLAB. Going on would only shrink the trees.
        return super()._tournaments(polish)._replace(stops_when_perfect=True)


@with_parameters
class M2GP(_NearestCluster):
    """A fixed number of evolved features, and the class nearest by Mahalanobis distance.

    After Ingalalli, Silva, Castelli and Vanneschi (2014).

    n_trees : int or "auto"
        "auto" is 1 for two classes. For more, it rises from 1 for as long as the best of a random
        population gets better.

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
        "n_trees": [whole_number(1, MOST_TREES), StrOptions({"auto"})],
    }

    def _method(self, n_classes: int) -> Method:
        shape = m2gp_shape(1 if self.n_trees == "auto" else int(self.n_trees))
        return Method(shape, M2GP_RATES, self._tournaments(), self._head())

    def _evolve(self, rng: np.ndarray, problem: ForestProblem, monitor: Monitor) -> Projection:
        method, lowest = self._method(problem.n_classes), np.inf
        if self.n_trees == "auto" and problem.n_classes > 2:
            for n_trees in range(1, min(_MOST_TRIED, self._cap()) + 1):
                wider = method._replace(shape=m2gp_shape(n_trees))
                [error] = self._run(
                    rng, wider, problem, 1, Monitor(lambda _: monitor.progress(0))
                ).errors
                if error >= lowest:
                    break
                method, lowest = wider, error
        return self._run(rng, method, problem, int(self.n_gens), monitor)


@with_parameters
class M3GP(_NearestCluster):
    """M2GP whose individuals start with one tree, and gain, lose and swap whole trees.

    Each generation's best is pruned of the trees it does not need. After Muñoz, Silva and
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
        "max_trees": [whole_number(1, MOST_TREES)],
        "prune_ties": ["boolean"],
    }

    def _method(self, n_classes: int) -> Method:
        shape = Shape(1, int(self.max_trees), min_depth=FIRST_DEPTH, p_full=1.0)
        strategy = self._tournaments(Polish(prunes=True, prunes_ties=bool(self.prune_ties)))
        return Method(shape, _FIVE_OPERATORS | _COPIES, strategy, self._head())


@with_parameters
class M4GP(_NearestCluster):
    """M3GP on one stack program, which leaves the features on its stack, with three selections.

    After La Cava and others (2019).

    selection : "pareto", "lexicase" or "tournament"
        Survival by error and age, with random parents; parents by their hits on single rows, in
        a random order; or parents by tournaments.
    max_nodes : int or None
        The most nodes in the program, without the head. None allows 100.
    tournament_size : int
        How many compete to be a parent, with `selection="tournament"`.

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
        cap, selection = self._cap(), _SELECTIONS[self.selection]
        least = min(max(3, n_classes), cap)
        shape = Shape(0, min(cap, MOST_TREES), min_nodes=least, max_depth=cap)
        size = int(self.tournament_size)
        strategy = Strategy(selection, size, elitist=False, stops_when_perfect=True)
        return Method(shape, _FIVE_OPERATORS, strategy, self._head())
