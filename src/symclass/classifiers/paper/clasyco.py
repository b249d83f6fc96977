"""ClaSyCo: classification through symbolic regression and coevolution."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar

from symclass.classifiers.base.fitting import whole_number, with_parameters
from symclass.classifiers.base.functions import FunctionSet
from symclass.classifiers.base.sample import Sample
from symclass.classifiers.paper.evolved import TreeClassifier
from symclass.engine.gp.coevolution import coevolve
from symclass.engine.gp.loop import Evolved, Monitor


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
