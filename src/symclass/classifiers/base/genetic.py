"""What the genetic programming classifiers share: their primitives, history and callback."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY
from functools import cached_property
from numbers import Real
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from symclass._compat import InvalidParameterError, StrOptions
from symclass.classifiers.base.fitting import progress, whole_number, with_parameters
from symclass.classifiers.base.inputs import Sample
from symclass.classifiers.base.symbolic import SymbolicClassifier
from symclass.classifiers.base.trees import Population, PrimitiveSet
from symclass.engine.core.evaluator import assemble_functions
from symclass.engine.core.opcodes import OPERATIONS, Token
from symclass.engine.gp.history import COLUMNS, History
from symclass.engine.gp.loop import Monitor, Snapshot
from symclass.formulas import Formula
from symclass.formulas.graph import Graph
from symclass.formulas.tracing import Primitive, primitive

_ARITHMETIC = ("add", "sub", "mul", "div")
_PAPER = (*_ARITHMETIC, "sqrt", "log", "abs", "neg", "min", "max")
_CONDITIONAL = (*_PAPER, "if_positive", "if_negative")
FUNCTION_SETS = {"arithmetic": _ARITHMETIC, "paper": _PAPER, "conditional": _CONDITIONAL}
FUNCTIONS = (*_CONDITIONAL, "exp", "tanh", "sin", "square", "greater", "less", "equal", "clip")
LOSSES: dict[str, Callable[[Any], Any] | None] = {
    "log_loss": None,  # It is built into the engine.
    "hinge": lambda margin: np.maximum(1 - margin, 0),
    "brier": lambda margin: (1 / (1 + np.exp(margin))) ** 2,
}


def resolve_function(value: Any, subject: str, built_in: Iterable[str] = ()) -> Callable[..., Any]:
    """Return `value` if it is a function, or else the function that it names by an import path.

    A ValueError starts with `subject`, and lists the `built_in` names that would also have done.
    """
    function = value
    if isinstance(value, str) and ("." in value or ":" in value):
        try:
            function = resolve_name(value)
        except (ImportError, AttributeError, ValueError) as error:
            raise ValueError(f"Cannot import {value!r}: {error}. {subject} names it.") from error
    if not callable(function):
        choices = ", ".join([*built_in, "a function or its import path"])
        raise ValueError(f"{subject} must name {choices}. Got {value!r}.")
    return function


class FunctionSet:
    """A classifier's functions and its loss, as the engine runs them.

    Attributes
    ----------
    nodes : ndarray
        The engine's node for each function.
    titles : list of str
        What the user calls each function.
    operators : list of str
        Each function's name among the operators of formulas.
    calls : ndarray
        The code of the user's functions and loss.
    loss : int
        The node that calls the loss, or 0 for log loss.
    """

    def __init__(
        self, function_set: str | Sequence[Any], division: str, loss: Any, owner: str
    ) -> None:
        subject = f"The 'function_set' parameter of {owner}"
        functions = _listed_functions(function_set, subject)
        traced = [function for function in functions if isinstance(function, Primitive)]
        if not functions or len({function.title for function in traced}) < len(traced):
            raise ValueError(f"{subject} must have one or more functions, each with its own name.")
        losses = _traced_losses(loss, f"The 'loss' parameter of {owner}")
        self.calls, call_nodes = assemble_functions(
            [(function.arity, function.definition) for function in traced + losses]
        )
        self.loss = call_nodes.pop() if losses else 0

        renamed = {"div": "smooth_div" if division == "smooth" else "div", "exp": "protected_exp"}
        self.titles = list(map(str, functions))
        self.operators = [renamed.get(f, f) if isinstance(f, str) else f.name for f in functions]
        traced_nodes = {f.name: node for f, node in zip(traced, call_nodes, strict=True)}
        nodes = [traced_nodes.get(name) or OPERATIONS[name].code for name in self.operators]
        self.nodes = np.array(nodes, dtype=np.int64)
        self._operator_at_row = {node >> 8: name for name, node in traced_nodes.items()}

    def with_operators(self, tree: Iterable[Token]) -> list[Token]:
        """Return a tree with each call of a user's function replaced by the function's operator."""
        return [
            (self._operator_at_row[int(value)], 0) if name.startswith("call") else (name, value)
            for name, value in tree
        ]


def _listed_functions(function_set: str | Sequence[Any], subject: str) -> list[str | Primitive]:
    """Return each function once, as a built-in name or as a traced function."""
    functions: list[str | Primitive] = []
    for item in [function_set] if isinstance(function_set, str) else function_set:
        if isinstance(item, str) and item in (*FUNCTION_SETS, *FUNCTIONS):
            functions += FUNCTION_SETS.get(item, [item])
        else:
            functions.append(
                primitive(resolve_function(item, subject, [*FUNCTION_SETS, *FUNCTIONS]))
            )
    return list(dict.fromkeys(functions))


def _traced_losses(loss: Any, subject: str) -> list[Primitive]:
    """Return a list of the traced loss, which is empty for log loss."""
    function = LOSSES.get(loss, loss) if isinstance(loss, str) else loss
    if function is None:
        return []
    traced = primitive(resolve_function(function, subject, LOSSES))
    if traced.arity != 1:
        raise ValueError(f"{subject} must take one argument, the margin.")
    return [traced]


def feature_nodes(
    graph: Graph, mean: np.ndarray, scale: np.ndarray, trees: Iterable[list[Token]]
) -> list[int]:
    """Add the standardised columns that the trees use to a graph. Return each column's node.

    A column that no tree uses has the node -1.
    """
    used = {int(j) for tree in trees for name, j in tree if name == "feature"}
    return [graph.standardized(j, mean[j], scale[j]) if j in used else -1 for j in range(len(mean))]


@with_parameters
class GeneticClassifier(SymbolicClassifier):
    """A symbolic classifier that evolves programs from a set of functions.

    function_set : "paper", "arithmetic", "conditional" or a list
        "paper" has the paper's ten functions: add, sub, mul, div, sqrt, log, abs, neg, min and max.
        "arithmetic" has the first four, and "conditional" adds if_positive and if_negative to the
        ten. A list may name these sets and their functions, and also exp, tanh, sin, square,
        greater, less, equal and clip. It may hold your own functions (see `symclass.primitive`) or
        their import paths, as in `["paper", bump]`.
    division : "guarded" or "smooth"
        What div computes. "guarded" is a / b, or 1 if b is within 0.001 of zero. "smooth" is
        a / sqrt(1 + b * b).
    keep_history : bool
        Whether to keep `history_` and `front_`, and to offer `staged_predict_proba`. It changes no
        result.
    callback : function, its import path, or None
        Called after each generation, as `callback(row)` or `callback(row, populations)`. `row` is
        the generation's row of `history_`, which is then kept. `populations` is a list with a
        `symclass.Population` for each class, or just one in a background method. If the callback
        returns True, the fit ends. Otherwise it changes no result. To keep that promise, GPLearnClf
        and CartesianClf first run all classes but the last to their end, so ending early saves them
        little time.
    history_ : DataFrame
        A row for each `generation`, with the `evaluations` so far and the `best_loss` as in
        `loss_curve_`. It also has the population's `median_loss`, `mean_nodes` and number of
        `distinct` individuals, which are averaged over the classes if each has a population.
    front_ : DataFrame
        The Pareto front of all the models that were evaluated, with their `n_nodes` and training
        `loss`. The paper's three classifiers also give each `formula`, which has `predict`.
    """

    _: KW_ONLY
    function_set: str | Sequence[Any] = "paper"
    division: str = "guarded"
    max_nodes: int | None = None
    keep_history: bool = False
    callback: Any = None
    standardize: bool = True
    class_weight: dict | str | None = None
    verbose: bool = False
    random_state: Any = None

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **SymbolicClassifier._parameter_constraints,
        "function_set": [StrOptions(set(FUNCTION_SETS)), list, tuple],
        "division": [StrOptions({"guarded", "smooth"})],
        "max_nodes": [whole_number(1, 10_000), None],
        "keep_history": ["boolean"],
        "callback": [callable, str, None],
    }
    _default_max_nodes: ClassVar[int] = 500
    _population_class: ClassVar[type[Population]] = Population

    def _invalid(self, parameter: str, expected: str) -> InvalidParameterError:
        """Return an error about a parameter, in scikit-learn's wording."""
        return InvalidParameterError(
            f"The {parameter!r} parameter of {type(self).__name__} must be {expected}. "
            f"Got {getattr(self, parameter)!r} instead."
        )

    def _max_nodes(self) -> int:
        return int(self.max_nodes or self._default_max_nodes)

    def _function_set(self) -> FunctionSet:
        loss = getattr(self, "loss", "log_loss")
        return FunctionSet(self.function_set, self.division, loss, type(self).__name__)

    def _user_function(self, parameter: str, built_in: Sequence[str] = ()) -> Any:
        """Return a parameter's function, imported if need be. None and built-in names stay."""
        value = getattr(self, parameter)
        if value is None or value in built_in:
            return value
        subject = f"The {parameter!r} parameter of {type(self).__name__}"
        return resolve_function(value, subject, built_in)

    def _check_parts(self) -> None:
        """Raise a ValueError now if one of the user's functions cannot be imported or traced."""
        self._function_set()
        self._user_function("callback")

    def _const_range(self) -> tuple[float, float] | None:
        const_range = getattr(self, "const_range", None)
        if const_range is None:
            return None
        ends = [float(end) if isinstance(end, Real) else np.nan for end in const_range]
        if len(ends) != 2 or not -1e30 < ends[0] <= ends[1] < 1e30:
            raise self._invalid("const_range", "two finite numbers, the lower first, or None")
        return ends[0], ends[1]

    def _primitive_set(self, functions: FunctionSet) -> PrimitiveSet:
        nodes = dict(zip(functions.titles, functions.nodes.tolist(), strict=True))
        return PrimitiveSet(nodes, self.n_features_in_, self._const_range())

    @contextmanager
    def _monitor(
        self,
        sample: Sample,
        functions: FunctionSet,
        n_populations: int,
        n_gens: int,
        to_formula: Callable[[list[Any]], Formula],
    ) -> Iterator[Monitor]:
        """Yield the monitor of a run, and keep its history afterwards if one is wanted.

        `to_formula` turns a model of the history, as a list of its parts, into a formula. It is
        kept until it is needed, so it must not refer to the training rows.
        """
        callback = self._user_function("callback")
        history = History(n_gens, n_populations) if self.keep_history or callback else None
        for name in ("history_", "front_", "_stages", "_run"):
            self.__dict__.pop(name, None)

        def after_generation(generation: int, snapshots: list[Snapshot]) -> bool:
            """Call the user's callback, and return whether it ends the fit."""
            assert history
            generation += history.first_generation
            columns = history.columns(generation, generation + 1).values()
            row = pd.Series([column.item() for column in columns], COLUMNS, dtype=object)
            if not _takes_two_arguments(callback):
                return bool(callback(row))
            context = self._primitive_set(functions), sample.row_positions
            return bool(callback(row, [self._population_class(s, *context) for s in snapshots]))

        name, n_turns = type(self).__name__, n_gens * n_populations
        with progress(name, n_turns, "generation", self.verbose) as report:
            yield Monitor(report, history, after_generation if callback else None)
        if history:
            self.history_ = pd.DataFrame(history.columns(0, len(self.loss_curve_)))
            # Writing out the models of a run can take longer than the run, so it waits for a use.
            self._run = history, to_formula

    @cached_property
    def front_(self) -> pd.DataFrame:
        if "_run" not in vars(self):
            raise AttributeError("front_ is available only after a fit with keep_history=True.")
        return self._front_table(*self._run)

    def _front_table(self, history: History, to_formula: Callable[..., Formula]) -> pd.DataFrame:
        return pd.DataFrame([model[:2] for model in history.front()], columns=["n_nodes", "loss"])

    @cached_property
    def _stages(self) -> dict[int, Formula]:
        """The best model, by each generation in which it changed."""
        if "_run" not in vars(self):
            raise ValueError("staged_predict_proba needs a new fit with keep_history=True.")
        history, to_formula = self._run
        *earlier, (last_change, _) = history.stages().items()
        stages = {generation: to_formula(parts) for generation, parts in earlier}
        return stages | {last_change: self.formula_}

    @available_if(lambda self: self.keep_history or self.callback)
    def staged_predict_proba(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """Yield probabilities of shape (rows, classes) for each row of `history_`.

        They come from the best model so far, which is the one that the fit would have returned
        after that generation. Its loss is the row's `best_loss`. The last array is that of
        `predict_proba`. This method needs `keep_history=True`.
        """
        rows = self._rows(X)
        stages = self._stages
        for generation in range(len(self.history_)):
            if generation in stages:
                probabilities = stages[generation].predict_proba(rows)
            yield probabilities.copy()

    def __getstate__(self) -> dict[str, Any]:
        """Return the state to pickle. A fitted model opens without the user's source files.

        Functions and the loss are kept as they were traced. Operators are kept as import paths,
        which only a new fit needs. A callback that cannot be pickled is dropped.
        """
        state = dict(super().__getstate__())
        if state.pop("_run", None):
            state |= {"front_": self.front_, "_stages": self._stages}
        if "formula_" not in state:
            return state
        if not isinstance(self.function_set, str):
            traced = (primitive(item) if callable(item) else item for item in self.function_set)
            state["function_set"] = type(self.function_set)(traced)  # type: ignore[call-arg]
        if callable(state.get("loss")):
            state["loss"] = primitive(state["loss"])
        for name in ("selection", "mutation", "crossover"):
            if inspect.isfunction(state.get(name)):
                state[name] = f"{state[name].__module__}.{state[name].__qualname__}"
        if "<" in getattr(self.callback, "__qualname__", ""):  # <lambda> or <locals>
            state["callback"] = None
        return state


def _takes_two_arguments(callback: Callable[..., Any]) -> bool:
    """Return whether a callback cannot be called with the row alone."""
    try:
        inspect.signature(callback).bind(None)
    except TypeError:
        return True
    except ValueError:  # A built-in function, such as `print`, may have no signature.
        pass
    return False
