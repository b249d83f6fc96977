"""What the paper's three classifiers share: they evolve one tree for each class."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from joblib import cpu_count, effective_n_jobs

from symclass._compat import Interval, StrOptions
from symclass.classifiers.base.fitting import (
    NON_NEGATIVE,
    PROBABILITY,
    whole_number,
    with_parameters,
)
from symclass.classifiers.base.genetic import FunctionSet, GeneticClassifier, feature_nodes
from symclass.classifiers.base.inputs import Sample
from symclass.classifiers.base.trees import OperatorAdapter
from symclass.engine import compile_paper_searches
from symclass.engine.core.elementary import FAR
from symclass.engine.core.opcodes import Token
from symclass.engine.core.program import split_trees, tokens
from symclass.engine.gp.history import History
from symclass.engine.gp.loop import Evolved, Monitor
from symclass.engine.gp.population import SELECTIONS, TreeSettings
from symclass.engine.gp.scorer import Scorer, new_scorer, threads
from symclass.engine.gp.variation import new_primitives
from symclass.formulas import Formula
from symclass.formulas.graph import Graph

BACKENDS = StrOptions({"compiled", "library"})


@with_parameters
class EvolvedClassifier(GeneticClassifier):
    """A symbolic classifier that evolves one program for each class.

    max_nodes : int or None
        The most nodes in each class's formula. None allows 500.
    loss : "log_loss", "hinge", "brier", a function or its import path
        What evolution minimises. A function is traced as by `symclass.primitive`. It takes the
        margin, which is the log odds that a program gives to the correct side of its class's
        boundary. Only with "log_loss" or "brier" does `predict_proba` estimate probabilities.
    """

    _: KW_ONLY
    loss: Any = "log_loss"

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **GeneticClassifier._parameter_constraints,
        "loss": [str, callable],
    }
    _warm_up = staticmethod(compile_paper_searches)
    _one_vs_rest: ClassVar[bool] = True

    @abstractmethod
    def _n_generations(self) -> int:
        """Return how many generations each class gets."""

    @abstractmethod
    def _evolve(
        self, sample: Sample, functions: FunctionSet, seed: int, monitor: Monitor
    ) -> Evolved:
        """Run the search."""

    def _fit_sample(self, sample: Sample, seed: int) -> None:
        functions, mean, scale = self._function_set(), sample.mean, sample.scale

        def write_formula(trees: list[list[Token]]) -> Formula:
            graph = Graph()
            features = feature_nodes(graph, mean, scale, trees)
            roots = [graph.tree(functions.with_operators(tree), features) for tree in trees]
            return self._finish(graph, roots, self._one_vs_rest)

        def to_formula(parts: list[bytes]) -> Formula:
            nodes = np.frombuffer(b"".join(parts), dtype=np.int64)
            return write_formula(list(map(tokens, split_trees(nodes))))

        n_gens = self._n_generations()
        with self._monitor(sample, functions, sample.n_classes, n_gens, to_formula) as monitor:
            trees, self.loss_curve_ = self._evolve(sample, functions, seed, monitor)
        self.formula_ = write_formula(trees)
        self.n_nodes_ = sum(map(len, trees))

    def _front_table(self, history: History, to_formula: Callable[..., Formula]) -> pd.DataFrame:
        formulas = [to_formula([model.nodes]) for model in history.front()]
        return super()._front_table(history, to_formula).assign(formula=formulas)

    def _scorer(
        self, sample: Sample, functions: FunctionSet, n_nodes: int, exact: bool, n_threads: int = 1
    ) -> Scorer:
        # Log loss against the rest clips its probabilities, as in gplearn and scikit-learn.
        ceiling = float(FAR) if self._one_vs_rest else np.inf
        rows = sample.X, sample.y, sample.weights
        return new_scorer(
            *rows, n_nodes, ceiling, functions.calls, functions.loss, exact, n_threads
        )

    def _require_defaults_for_library(self, *parameters: str) -> None:
        """Raise an error if a parameter that the paper's libraries lack is not at its default."""
        for name in ("loss", "keep_history", "callback", *parameters):
            default = inspect.signature(type(self)).parameters[name].default
            if getattr(self, name) != default:
                raise self._invalid(name, f"{default!r} with backend='library'")


@with_parameters
class TreeClassifier(EvolvedClassifier):
    """An evolved classifier with a population of trees for each class.

    n_pop, n_gens : int
        The number of trees in each class's population, and the number of generations, counting the
        random first one.
    const_range : (low, high) or None
        The range of random constants. With None, every random leaf is a feature.
    parsimony_coefficient : float
        What each node adds to a tree's loss, in tournaments and in the choice of elites.
    tournament_size : int
        How many trees compete in a tournament.
    selection : "tournament", "lexicase", "pareto", a function or its import path
        How parents are chosen. "tournament" compares the loss plus the size penalty. "lexicase"
        goes through the rows in a random order, and keeps the trees that get each one right.
        "pareto" holds tournaments on how many trees are both better and smaller. A function is
        called once for each class and generation, as `selection(population, n, rng)`, with a
        `symclass.Population` and a NumPy generator. It returns `n` positions in the population.
        Each child takes the next two, as its parent and, if it is crossed, its donor.
    mutation : function, its import path, or None
        Replaces the built-in mutation. It is called as `mutation(tree, rng)` on a child with
        probability `p_mutation`, and returns a `symclass.Tree`. A result over `max_nodes` is
        discarded, and the child stays as it was.
    crossover : function, its import path, or None
        Replaces subtree crossover. It is called as `crossover(tree, donor, rng)` with probability
        `p_crossover`, and returns a `symclass.Tree`. A result over `max_nodes` is discarded, and
        the child is a copy of `tree`.
    n_elites : int
        How many of the fittest trees pass unchanged into the next generation.
    n_jobs : int or None
        How many threads share the rows within one fit. None means one, and -1 means all the cores.
        A fit uses at most one thread for each core, and for each 1,024 distinct rows. The result
        has the same bits for any number.
    """

    n_pop: int = 110
    n_gens: int = 110
    _: KW_ONLY
    const_range: tuple[float, float] | None = None
    parsimony_coefficient: float = 0.001
    tournament_size: int = 5
    selection: str | Callable[..., Any] = "tournament"
    mutation: str | Callable[..., Any] | None = None
    crossover: str | Callable[..., Any] | None = None
    p_crossover: float = 0.9
    p_mutation: float = 0.03
    n_elites: int = 0
    n_jobs: int | None = None

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **EvolvedClassifier._parameter_constraints,
        "n_pop": [whole_number(1)],
        "n_gens": [whole_number(1)],
        "const_range": [tuple, list, None],
        "parsimony_coefficient": [NON_NEGATIVE],
        "tournament_size": [whole_number(1)],
        "selection": [str, callable],
        "mutation": [str, callable, None],
        "crossover": [str, callable, None],
        "p_crossover": [PROBABILITY],
        "p_mutation": [PROBABILITY],
        "n_elites": [whole_number(0)],
        "n_jobs": [whole_number(1), Interval(Integral, None, -1, closed="right"), None],
    }

    def _n_generations(self) -> int:
        return int(self.n_gens)

    def _operators(self) -> tuple[Any, Any, Any]:
        """Return the selection, the mutation and the crossover, with import paths resolved."""
        selection = self._user_function("selection", SELECTIONS)
        return selection, self._user_function("mutation"), self._user_function("crossover")

    def _check_parts(self) -> None:
        super()._check_parts()
        self._operators()

    def _run_search(
        self,
        search: Callable[..., Evolved],
        sample: Sample,
        functions: FunctionSet,
        seed: int,
        monitor: Monitor,
    ) -> Evolved:
        """Run one of the engine's two searches on populations of trees."""
        if self.n_elites > self.n_pop:
            raise self._invalid("n_elites", f"at most n_pop, which is {self.n_pop}")
        selection, mutation, crossover = self._operators()
        primitive_set = self._primitive_set(functions)
        adapter = OperatorAdapter(primitive_set, sample.row_positions, seed, sample.n_classes)
        settings = TreeSettings(
            sample.n_classes,
            int(self.n_pop),
            int(self.n_gens),
            float(self.parsimony_coefficient),
            int(self.tournament_size),
            float(self.p_crossover),
            float(self.p_mutation),
            int(self.n_elites),
            adapter.selection(selection) if callable(selection) else selection,
            mutation and adapter.variation(mutation, "mutation"),
            crossover and adapter.variation(crossover, "crossover"),
        )
        # Estimated losses suffice for these two selections, unless a callback is shown the losses.
        exact = selection not in ("tournament", "lexicase") or monitor.callback is not None
        n_threads = (
            1 if self.n_jobs in (None, 1) else min(effective_n_jobs(self.n_jobs), cpu_count())
        )
        scorer = self._scorer(sample, functions, self._max_nodes(), exact, n_threads)
        primitives = new_primitives(functions.nodes, *primitive_set[1:], self._max_nodes())
        with threads(scorer):
            return search(seed, scorer, primitives, settings, monitor)
