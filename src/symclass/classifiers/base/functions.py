"""From a classifier's `function_set` and `loss` to what the engine runs, and back to operators."""

from collections.abc import Callable, Iterable, Sequence
from pkgutil import resolve_name
from typing import Any

import numpy as np

from symclass.engine.core.calls import assembled
from symclass.engine.core.opcodes import OPERATIONS, Token
from symclass.formulas.tracing import Primitive, primitive

_ARITHMETIC = ("add", "sub", "mul", "div")
_PAPER = (*_ARITHMETIC, "sqrt", "log", "abs", "neg", "min", "max")
FUNCTION_SETS = {
    "arithmetic": _ARITHMETIC,
    "paper": _PAPER,
    "conditional": (*_PAPER, "if_positive", "if_negative"),
}
FUNCTIONS = (
    *FUNCTION_SETS["conditional"],
    "exp",
    "tanh",
    "sin",
    "square",
    "greater",
    "less",
    "equal",
    "clip",
)
LOSSES: dict[str, Callable[[Any], Any] | None] = {
    "log_loss": None,  # The engine has its own.
    "hinge": lambda margin: np.maximum(1 - margin, 0),
    "brier": lambda margin: (1 / (1 + np.exp(margin))) ** 2,
}


def imported(path: str, what: str) -> Any:
    try:
        return resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"Cannot import {path!r}, for {what}: {error}.") from error


def traced(function: Any, known: Iterable[str], what: str) -> Primitive:
    """A function, or the one that an import path names."""
    if isinstance(function, str) and "." in function:
        function = imported(function, what)
    if not callable(function):
        raise ValueError(
            f"{what} must name {', '.join(known)}, a function or its import path. Got {function!r}."
        )
    return primitive(function)


class Functions:
    def __init__(
        self, function_set: str | Sequence[Any], division: str, loss: Any, owner: str
    ) -> None:
        what = f"The 'function_set' parameter of {owner}"
        given = FUNCTION_SETS[function_set] if isinstance(function_set, str) else function_set
        names = {"div": "smooth_div" if division == "smooth" else "div", "exp": "protected_exp"}
        chosen = dict.fromkeys(
            names.get(each, each)
            if isinstance(each, str) and each in FUNCTIONS
            else traced(each, FUNCTIONS, what)
            for each in given
        )
        own = [each for each in chosen if isinstance(each, Primitive)]
        if not chosen or len({each.title for each in own}) < len(own):
            raise ValueError(f"{what} must have one or more functions, each with its own name.")
        what = f"The 'loss' parameter of {owner}"
        loss = LOSSES.get(loss, loss) if isinstance(loss, str) else loss
        losses = [] if loss is None else [traced(loss, LOSSES, what)]
        if losses and losses[0].arity != 1:
            raise ValueError(f"{what} must take one argument, the margin.")
        self.calls, nodes = assembled([(each.arity, each.definition) for each in own + losses])
        calling = dict(zip(own, nodes, strict=False))
        self.names = [each if isinstance(each, str) else each.name for each in chosen]
        self.nodes = np.array(
            [OPERATIONS[f].code if isinstance(f, str) else calling[f] for f in chosen],
            dtype=np.int64,
        )
        self.loss = nodes[-1] if losses else 0
        self._by_row = {node >> 8: each.name for each, node in calling.items()}

    def named(self, tree: Iterable[Token]) -> list[Token]:
        """With each call as the operator that it stands for."""
        return [
            (self._by_row[int(value)], 0) if name in _CALLS else (name, value)
            for name, value in tree
        ]


_CALLS = ("call1", "call2", "call3")
