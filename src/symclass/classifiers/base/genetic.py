"""What the genetic programming classifiers share: the parts that their programs are made of."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from symclass._compat import InvalidParameterError, StrOptions
from symclass.classifiers.base.fitting import whole_number
from symclass.classifiers.base.functions import FUNCTION_SETS, Functions, imported
from symclass.classifiers.base.history import History
from symclass.classifiers.base.progress import progress
from symclass.classifiers.base.sample import Sample
from symclass.classifiers.base.symbolic import SymbolicClassifier
from symclass.engine.core.driver import Monitor
from symclass.engine.core.opcodes import Token
from symclass.engine.gp.variation import Primitives, new_primitives
from symclass.formulas.graph import Graph
from symclass.formulas.tracing import primitive


def leaves(graph: Graph, sample: Sample, trees: Iterable[list[Token]]) -> list[int]:
    """The node of each standardised column, for `Graph.tree`. Unused columns get none."""
    used = {int(j) for tree in trees for name, j in tree if name == "feature"}
    columns = enumerate(zip(sample.mean, sample.scale, strict=True))
    return [graph.standardized(j, mean, scale) if j in used else -1 for j, (mean, scale) in columns]


class GeneticClassifier(SymbolicClassifier):
    """A symbolic classifier that evolves programs over a set of functions.

    function_set : "paper", "arithmetic", "conditional" or a list
        The paper's ten (add, sub, mul, div, sqrt, log, abs, neg, min, max), the first four of
        them, or the ten with if_positive and if_negative. A list may also name exp, tanh, sin,
        square, greater, less, equal and clip, and hold functions as for `symclass.primitive`, or
        their import paths.
    division : "guarded" or "smooth"
        Whether div is a / b, and 1 where b is all but 0, or a / sqrt(1 + b * b).
    const_range : (low, high) or None
        The range of random constants. With None, every leaf is a feature.
    keep_history : bool
        Whether to keep `history_` and `front_`. It changes no result.
    callback : function, its import path, or None
        Called with each generation's row of `history_`, which is then kept. True ends the fit.
        Classes that evolve apart then advance side by side, which gives other formulas for a seed.
    history_ : DataFrame
        For each `generation`: the `evaluations` so far, the `best_loss` as in `loss_curve_`, and a
        population's `median_loss`, `mean_nodes` and number of `distinct` individuals.
    front_ : DataFrame
        The `n_nodes` and training `loss` of each model met that no smaller one is as good as. The
        paper's three classifiers also give its `formula`, which has `predict`.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **SymbolicClassifier._parameter_constraints,
        "function_set": [StrOptions(set(FUNCTION_SETS)), list, tuple],
        "division": [StrOptions({"guarded", "smooth"})],
        "max_nodes": [whole_number(1, 10_000), None],
        "keep_history": ["boolean"],
        "callback": [callable, str, None],
    }
    keep_history: bool
    callback: Any
    function_set: str | Sequence[Any]
    division: str
    const_range: tuple[float, float] | None  # of the classifiers that grow trees

    def _refuse(self, parameter: str, expected: str) -> InvalidParameterError:
        return InvalidParameterError(
            f"The {parameter!r} parameter of {type(self).__name__} must be {expected}. "
            f"Got {getattr(self, parameter)!r} instead."
        )

    def _functions(self) -> Functions:
        loss = getattr(self, "loss", "log_loss")
        return Functions(self.function_set, self.division, loss, type(self).__name__)

    def _callback(self) -> Any:
        return imported(given, "'callback'") if isinstance(given := self.callback, str) else given

    def _check_parts(self) -> None:
        """Raise ValueError now if a function cannot be imported or traced."""
        self._functions()
        self._callback()

    @contextmanager
    def _watched(self, n_populations: int, n_gens: int) -> Iterator[tuple[Monitor, History | None]]:
        """What follows a run of so many populations."""
        callback = self._callback()
        history = History(n_populations, callback) if self.keep_history or callback else None
        for stale in ("history_", "front_"):
            self.__dict__.pop(stale, None)
        with progress(
            type(self).__name__, n_gens * n_populations, "generation", self.verbose
        ) as report:
            if history is None:
                yield Monitor(report), None
                return
            yield (
                Monitor(report, history.take, callback is not None, lambda: history.stopped),
                history,
            )
        self.history_ = history.table()
        self.front_ = pd.DataFrame([met[:2] for met in history.front], columns=["n_nodes", "loss"])

    def __getstate__(self) -> dict[str, Any]:
        """A fitted model keeps its functions as they were traced, and no callback that is local."""
        state = dict(super().__getstate__())
        if "formula_" in state:
            if not isinstance(given := self.function_set, str):
                state["function_set"] = type(given)(
                    primitive(f) if callable(f) else f for f in given
                )  # type: ignore[call-arg]
            if callable(state.get("loss")):
                state["loss"] = primitive(state["loss"])
            if "<" in getattr(self.callback, "__qualname__", ""):
                state["callback"] = None
        return state

    def _constants(self) -> tuple[float, float] | None:
        if self.const_range is None:
            return None
        ends = [float(end) if isinstance(end, Real) else np.nan for end in self.const_range]
        if len(ends) != 2 or not -1e30 < ends[0] <= ends[1] < 1e30:
            raise self._refuse("const_range", "two finite numbers, the lower first, or None")
        return ends[0], ends[1]

    def _primitives(self, functions: Functions, n_features: int, max_nodes: int) -> Primitives:
        return new_primitives(functions.nodes, n_features, self._constants(), max_nodes)
