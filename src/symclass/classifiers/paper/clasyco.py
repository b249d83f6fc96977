"""ClaSyCo: classification through symbolic regression and coevolution."""

from collections.abc import Sequence
from typing import Any, ClassVar

from symclass.classifiers.base.fitting import whole_number
from symclass.classifiers.base.functions import Functions
from symclass.classifiers.base.sample import Sample
from symclass.classifiers.paper.evolved import TreeClassifier
from symclass.engine.core.driver import Evolved, Monitor
from symclass.engine.core.rng import generator
from symclass.engine.gp.coevolution import coevolve


class ClaSyCo(TreeClassifier):
    """One population of trees for each class, scored together by softmax cross-entropy.

    The model is the team with the lowest cross-entropy seen.

    p_crossover : float
        The chance that a child has two parents.
    p_mutation : float
        The chance, at each node of a random walk down a child, that a new subtree grows there.
    loss_curve_ : ndarray
        The lowest cross-entropy of any team, up to each generation. With another `loss`, it is that
        of the true class's log odds.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from symclass import ClaSyCo
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = ClaSyCo(keep_history=True, random_state=0).fit(X, y)
    >>> model.history_.shape
    (110, 6)
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **TreeClassifier._parameter_constraints,
        "n_pop": [whole_number(2)],
    }
    _one_vs_rest = False

    def __init__(
        self,
        n_pop: int = 110,
        n_gens: int = 110,
        *,
        function_set: str | Sequence[Any] = "paper",
        division: str = "smooth",
        const_range: tuple[float, float] | None = None,
        max_nodes: int | None = None,
        parsimony_coefficient: float = 0.001,
        tournament_size: int = 5,
        loss: Any = "log_loss",
        selection: str = "tournament",
        p_crossover: float = 0.8,
        p_mutation: float = 0.3,
        n_elites: int = 2,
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
        parts = self._parts(sample, functions, sample.n_classes)
        return coevolve(generator(seed), *parts, sample.n_classes, self._generations(), monitor)
