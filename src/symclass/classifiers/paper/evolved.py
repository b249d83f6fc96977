"""What the paper's three classifiers share: one tree for each class."""

import inspect
from abc import abstractmethod
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from symclass._compat import Interval, StrOptions
from symclass.classifiers.base.fitting import whole_number
from symclass.classifiers.base.functions import Functions
from symclass.classifiers.base.genetic import GeneticClassifier, leaves
from symclass.classifiers.base.sample import Sample
from symclass.engine.core.driver import Evolved, Monitor
from symclass.engine.core.elementary import FAR
from symclass.engine.core.opcodes import Token
from symclass.engine.core.program import tokens
from symclass.engine.gp.breeding import SELECTIONS, Breeding, new_breeding
from symclass.engine.gp.population import Populations, new_populations
from symclass.engine.gp.scorer import Scorer, new_scorer
from symclass.engine.gp.variation import Primitives
from symclass.engine.gp.warm_up import warm_up_programs
from symclass.formulas import Formula
from symclass.formulas.graph import Graph

DEFAULT_MAX_NODES = 500
BACKENDS = StrOptions({"compiled", "library"})


class EvolvedClassifier(GeneticClassifier):
    """A symbolic classifier that evolves one program for each class.

    max_nodes : int or None
        The most nodes in each class's formula. None allows 500.
    loss : "log_loss", "hinge", "brier", a function or its import path
        A function is traced as by `symclass.primitive`. It takes the margin: the log odds that a
        program gives to the right side of its class's boundary. Lower is better. Only with log
        loss or "brier" are the probabilities meant as risks.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **GeneticClassifier._parameter_constraints,
        "loss": [str, callable],
    }
    _warm_up = staticmethod(warm_up_programs)
    _one_vs_rest: ClassVar[bool] = True
    max_nodes: int | None

    @abstractmethod
    def _generations(self) -> int:
        """How many generations each class gets."""

    @abstractmethod
    def _evolve(
        self, sample: Sample, functions: Functions, seed: int, monitor: Monitor
    ) -> Evolved: ...

    def _fit_sample(self, sample: Sample, seed: int) -> None:
        functions = self._functions()

        def written(trees: list[list[Token]]) -> Formula:
            graph = Graph()
            features = leaves(graph, sample, trees)
            roots = [graph.tree(functions.named(tree), features) for tree in trees]
            return self._finish(graph, roots, self._one_vs_rest)

        with self._watched(sample.n_classes, self._generations()) as (monitor, history):
            trees, self.loss_curve_ = self._evolve(sample, functions, seed, monitor)
        self.n_nodes_, self.formula_ = sum(map(len, trees)), written(trees)
        if history:
            models = ([list(tokens(tree)) for tree in met.genomes] for met in history.front)
            self.front_["formula"] = list(map(written, models))

    def _cap(self) -> int:
        return int(self.max_nodes or DEFAULT_MAX_NODES)

    def _scorer(self, sample: Sample, functions: Functions, n_nodes: int) -> Scorer:
        # Log loss clips its probabilities, in gplearn and in scikit-learn alike.
        ceiling = float(FAR) if self._one_vs_rest else np.inf
        exact = bool(
            self.keep_history or self.callback or getattr(self, "selection", "") == "pareto"
        )
        rows = sample.X, sample.codes, sample.weights
        return new_scorer(*rows, n_nodes, ceiling, functions.calls, functions.loss, exact)

    def _refuse_on_library(self, *parameters: str) -> None:
        """Those that the paper's own libraries do not take must be at their defaults."""
        for name in ("loss", "keep_history", "callback", *parameters):
            default = inspect.signature(type(self)).parameters[name].default
            if getattr(self, name) != default:
                raise self._refuse(name, f"{default!r} with backend='library'")


class TreeClassifier(EvolvedClassifier):
    """An evolved classifier with populations of trees.

    n_pop, n_gens : int
        Trees in each class's population, and generations, counting the random first one.
    parsimony_coefficient : float
        What each node adds to a tree's loss in selection.
    tournament_size : int
        How many trees compete to be a parent.
    selection : "tournament", "lexicase" or "pareto"
        Parents win tournaments on loss and size penalty; or get the most rows right, taken in a
        random order; or win tournaments on how few others are both better and smaller.
    n_elites : int
        How many of the fittest pass into the next generation as they are.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **EvolvedClassifier._parameter_constraints,
        "n_pop": [whole_number(1)],
        "n_gens": [whole_number(1)],
        "const_range": [tuple, list, None],
        "parsimony_coefficient": [Interval(Real, 0, None, closed="left")],
        "tournament_size": [whole_number(1)],
        "selection": [StrOptions(set(SELECTIONS))],
        "p_crossover": [Interval(Real, 0, 1, closed="both")],
        "p_mutation": [Interval(Real, 0, 1, closed="both")],
        "n_elites": [whole_number(0)],
    }
    selection: str
    p_crossover: float
    p_mutation: float
    n_elites: int
    n_pop: int
    n_gens: int
    parsimony_coefficient: float
    tournament_size: int

    def _generations(self) -> int:
        return int(self.n_gens)

    def _parts(
        self, sample: Sample, functions: Functions, count: int
    ) -> tuple[Scorer, Primitives, Populations, Breeding]:
        """Of a search with `count` populations."""
        if self.n_elites > self.n_pop:
            raise self._refuse("n_elites", f"at most n_pop, which is {self.n_pop}")
        scorer, size = self._scorer(sample, functions, self._cap()), int(self.n_pop)
        return (
            scorer,
            self._primitives(functions, sample.X.shape[1], self._cap()),
            new_populations(
                count, size, self._cap(), self.parsimony_coefficient, self.tournament_size
            ),
            new_breeding(
                scorer, size, self.selection, self.p_crossover, self.p_mutation, self.n_elites
            ),
        )
