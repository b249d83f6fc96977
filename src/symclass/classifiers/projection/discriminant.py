"""Evolutionary LDA and LDA++: reconstructions of Korns (2017), and of Korns and May (2019)."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar

import numpy as np

from symclass.classifiers.base.fitting import (
    NON_NEGATIVE,
    whole_number,
    with_parameters,
)
from symclass.classifiers.projection.estimator import (
    MAX_TREES,
    ProjectionClassifier,
)
from symclass.classifiers.projection.mahalanobis import M2GP_RATES, m2gp_shape
from symclass.engine.multitree.heads import DISCRIMINANT, HeadSettings
from symclass.engine.multitree.run import UNTYPED, Method
from symclass.engine.multitree.variation import ANY_TYPE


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
        return (
            super()
            ._method(n_classes)
            ._replace(
                strategy=self._strategy(pair_tries=int(self.msmo_tries), swarms=bool(self.swarm)),
                column_types=self._encoded_types(),
                n_layers=int(self.n_layers),
            )
        )
