"""AMAXSC and MDC: one tree for each class. Both are reconstructions of Korns (2018)."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar

from symclass.classifiers.base.fitting import (
    PROBABILITY,
    whole_number,
    with_parameters,
)
from symclass.classifiers.projection.estimator import ProjectionClassifier
from symclass.engine.multitree.heads import ARGMAX, LEAST_SQUARES, HeadSettings
from symclass.engine.multitree.run import Method
from symclass.engine.multitree.variation import ALIGNED_CROSSOVER, MUTATION, Shape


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

    These are fitted by least squares, and then by a coordinate search on accuracy. For each new
    best individual, a bee swarm tunes them further. This is a reconstruction of Korns (2018), whose
    method has no public code.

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
