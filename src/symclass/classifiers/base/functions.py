"""Turning a classifier's `function_set` and `loss` into nodes and code that the engine can run."""

from collections.abc import Callable, Iterable, Sequence
from pkgutil import resolve_name
from typing import Any

import numpy as np

from symclass.engine.core.evaluator import assemble_functions
from symclass.engine.core.opcodes import OPERATIONS, Token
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
