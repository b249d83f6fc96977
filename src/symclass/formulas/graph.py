"""Build a formula as an expression graph, and simplify it along the way.

Equal subexpressions are stored once (hash-consing). Constants are folded, and identities such as
x + 0 are removed before a node is stored.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from symclass.engine.core.opcodes import DIV_GUARD, GUARD
from symclass.formulas.formula import Formula, Node, reachable
from symclass.formulas.operators import OPERATORS

# Evolution computes in float32, so any further digits of a constant would be noise.
DIGITS = 6
Nodes = Sequence[int] | Mapping[int, int]  # a node's position for each column or feature


class Graph:
    """A formula under construction.

    The methods refer to a node by its position in `nodes`. Each method that adds a node returns the
    node's position. `formula` returns the finished model.

    Parameters
    ----------
    digits : int
        The significant digits that are kept of evolved, measured and folded constants.
    """

    def __init__(self, digits: int = DIGITS) -> None:
        self.digits = digits
        self.nodes: list[Node] = []
        # These two become the attributes of `Formula` that have the same names.
        self.frequencies: dict[int, dict[str, float]] = {}
        self.codes: dict[int, tuple[float, ...]] = {}
        self._positions: dict[Node, int] = {}

    def rounded(self, value: float) -> float:
        """Return `value` rounded to the graph's significant digits."""
        return float(f"{value:.{self.digits}g}")

    def column(
        self, index: int, frequencies: dict[str, float] | None = None, codes: Sequence[float] = ()
    ) -> int:
        """Add the input column `index`.

        `frequencies` are the training proportions of its categories, and `codes` are its
        missing-value codes. Both apply wherever the formula reads the column.
        """
        if frequencies:
            self.frequencies[int(index)] = frequencies
        if codes:
            self.codes[int(index)] = tuple(codes)
        return self.store(Node("column", value=int(index)))

    def constant(self, value: float) -> int:
        """Add a number, without rounding it."""
        return self.store(Node("constant", value=float(value) + 0.0))  # + 0.0 turns -0.0 into 0.0

    def indicator(self, test: str, column: int, code: float = 0) -> int:
        """Add a 0/1 test of the node `column`: "is_missing", "is_other", or "is_code" of `code`."""
        return self.store(Node(test, (column,), code))

    def coalesce(self, column: int, imputed: float) -> int:
        """Add the node `column` with its missing values replaced by `imputed`."""
        return self.store(Node("coalesce", (column,), float(imputed) + 0.0))

    def in_set(self, column: int, members: Iterable[str]) -> int:
        """Add a 0/1 test of whether the category in the node `column` is one of `members`."""
        ordered = tuple(sorted(set(map(str, members))))
        return self.store(Node("in_set", (column,), ordered)) if ordered else self.constant(0)

    def insert(self, formula: Formula, inputs: Nodes | None = None) -> list[int]:
        """Copy a formula without simplifying it, and return the positions of its scores.

        If `inputs` is given, the node `inputs[j]` takes the place of the formula's column j.
        """
        if inputs is None:
            self.frequencies |= formula.frequencies
            self.codes |= formula.codes
        moved: list[int] = []
        for name, arguments, value in formula.nodes:
            if name == "column" and inputs is not None:
                moved.append(inputs[int(value)])
            else:
                moved.append(self.store(Node(name, tuple(moved[i] for i in arguments), value)))
        return [moved[root] for root in formula.roots]

    def standardized(self, index: int, mean: float, scale: float) -> int:
        """Add (column - mean) / scale. The mean is rounded to as many decimals as the scale."""
        decimals = self.digits - 1 - math.floor(math.log10(scale))
        centred = self.apply("sub", self.column(index), self.constant(round(float(mean), decimals)))
        return self.apply("over", centred, self.constant(self.rounded(scale)))

    def tree(self, tokens: Iterable[tuple[str, float]], features: Nodes) -> int:
        """Add one of the engine's trees, given as postfix `tokens`, and return its root.

        The tree's feature j is the node `features[j]`. A "constant" token is rounded, and an
        "exact" token is not.
        """
        stack: list[int] = []
        for name, value in tokens:
            if name == "feature":
                stack.append(features[int(value)])
            elif name in ("constant", "exact"):
                stack.append(self.constant(value if name == "exact" else self.rounded(value)))
            elif name == "sqrt":
                stack.append(self.apply("root", self.apply("abs", stack.pop())))
            else:
                count = OPERATORS[name].arity
                stack[-count:] = [self.apply(name, *stack[-count:])]
        return stack.pop()

    def apply(self, name: str, *arguments: int) -> int:
        """Add the operator `name` of the nodes `arguments`, or a simpler node that equals it."""
        values = [self._value(position) for position in arguments]
        if None not in values:
            with np.errstate(all="ignore"):
                result = float(OPERATORS[name].function(*values))
            if math.isfinite(result):
                return self.constant(self.rounded(result))
        if name in ("add", "mul", "min", "max"):
            # The arguments of a commutative operator get one order, so that a + b and b + a are the
            # same node. A constant comes first in a product (2 * x), and last otherwise (x + 2).
            arguments = tuple(
                sorted(arguments, key=lambda i: ((self._value(i) is None) == (name == "mul"), i))
            )
        simpler = self._simplify(name, arguments)
        return self.store(Node(name, arguments)) if simpler is None else simpler

    def weighted_sum(self, terms: Iterable[tuple[float, int]], intercept: float) -> int:
        """Add `intercept` plus each (coefficient, node) of `terms`, summed in the given order."""
        total = self.constant(intercept)
        for coefficient, term in terms:
            if self._value(total) == 0:
                total = self.apply("mul", self.constant(coefficient), term)
            elif coefficient != 0:
                product = self.apply("mul", self.constant(abs(coefficient)), term)
                total = self.store(Node("add" if coefficient > 0 else "sub", (total, product)))
        return total

    def formula(
        self,
        roots: Sequence[int],
        labels: Sequence[Any],
        columns: Sequence[str],
        one_vs_rest: bool = False,
        kinds: Sequence[str] = (),
    ) -> Formula:
        """Return the finished model, in which the nodes `roots` are the classes' scores.

        Nodes that no score needs are left out. See `Formula` for the other arguments.
        """
        moved = {old: new for new, old in enumerate(reachable(self.nodes, roots))}
        nodes = tuple(
            Node(name, tuple(moved[old] for old in arguments), value)
            for name, arguments, value in (self.nodes[old] for old in moved)
        )
        used = sorted(node.value for node in nodes if node.name == "column")
        return Formula(
            nodes,
            tuple(moved[root] for root in roots),
            tuple(labels),
            tuple(columns),
            one_vs_rest,
            tuple(kinds),
            frequencies={j: self.frequencies[j] for j in used if j in self.frequencies},
            codes={j: self.codes[j] for j in used if j in self.codes},
        )

    def store(self, node: Node) -> int:
        """Add a node without simplifying it. If the graph already has it, return that position."""
        if node not in self._positions:
            self._positions[node] = len(self.nodes)
            self.nodes.append(node)
        return self._positions[node]

    def _value(self, position: int) -> float | None:
        """Return the number in a constant node, and None for any other node."""
        node = self.nodes[position]
        return node.value if node.name == "constant" else None

    def _parts(self, position: int, name: str) -> tuple[int, ...]:
        """Return a node's arguments if its operator is `name`, and an empty tuple otherwise."""
        node = self.nodes[position]
        return node.arguments if node.name == name else ()

    def _negated(self, position: int) -> int | None:
        """Return x if the node is -x or a negative constant, and None otherwise."""
        value = self._value(position)
        if value is not None and value < 0:
            return self.constant(-value)
        return next(iter(self._parts(position, "neg")), None)

    def _unsigned(self, position: int) -> int:
        """Return the node that lies under any negations and absolute values."""
        while self.nodes[position].name in ("neg", "abs"):
            position = self.nodes[position].arguments[0]
        return position

    def _simplify(self, name: str, arguments: tuple[int, ...]) -> int | None:
        """Return a simpler node that equals this operation, or None if no rule applies."""
        match name, arguments:
            case "add", [a, b]:
                return self._simplify_add(a, b)
            case "sub", [a, b]:
                return self._simplify_sub(a, b)
            case "mul", [a, b]:
                return self._simplify_mul(a, b)
            case "div" | "smooth_div" | "over", [a, b]:
                return self._simplify_quotient(name, a, b)
            case "neg", [a] if self._parts(a, "sub"):  # -(x - y) is y - x.
                return self.apply("sub", *reversed(self._parts(a, "sub")))
            case "neg", [a]:
                return self._negated(a)
            case "abs" | "square" | "log", [a] if self._unsigned(a) != a:  # These ignore the sign.
                return self.apply(name, self._unsigned(a))
            case "abs", [a] if len(set(self._parts(a, "mul"))) == 1 or self._parts(a, "root"):
                return a  # Neither x * x nor a root is ever negative.
            case "min" | "max", [a, b]:
                # min(min(x, y), y) is min(x, y), and min(x, max(x, y)) is x. Likewise for max.
                opposite = "max" if name == "min" else "min"
                for x, y in (a, b), (b, a):
                    if x == y or y in self._parts(x, name) or x in self._parts(y, opposite):
                        return x
            case "if_positive" | "if_negative", [test, then, otherwise]:
                value = self._value(test)
                if value is not None:
                    holds = value > 0 if name == "if_positive" else value < 0
                    return then if holds else otherwise
                if then == otherwise:
                    return then
        return None

    def _simplify_add(self, a: int, b: int) -> int | None:
        if a == b:
            return self.apply("mul", self.constant(2), a)
        for x, y in ((a, b), (b, a)):
            if self._value(y) == 0:
                return x
            negated = self._negated(y)
            if negated is not None:
                return self.apply("sub", x, negated)
            if self._parts(x, "sub")[1:] == (y,):  # (z - y) + y is z.
                return self._parts(x, "sub")[0]
        return None

    def _simplify_sub(self, a: int, b: int) -> int | None:
        if a == b:
            return self.constant(0)
        if self._value(b) == 0:
            return a
        if self._value(a) == 0:
            return self.apply("neg", b)
        negated = self._negated(b)
        if negated is not None:
            return self.apply("add", a, negated)
        if b in self._parts(a, "add"):  # (z + b) - b is z.
            first, second = self._parts(a, "add")
            return second if first == b else first
        if self._parts(b, "sub")[:1] == (a,):  # a - (a - z) is z.
            return self._parts(b, "sub")[1]
        # In a - (a + z) and in (b - z) - b, the reversed difference is one of the two cases above.
        if a in self._parts(b, "add") or self._parts(a, "sub")[:1] == (b,):
            return self.apply("neg", self.apply("sub", b, a))
        return None

    def _simplify_mul(self, a: int, b: int) -> int | None:
        factor = self._value(a)
        if factor in (0, 1):
            return b if factor else a
        if factor == -1:
            return self.apply("neg", b)
        if a == b and self._unsigned(a) != a:
            return self.apply("mul", self._unsigned(a), self._unsigned(a))
        x, y = self._negated(a), self._negated(b)
        return None if x is None or y is None else self.apply("mul", x, y)

    def _simplify_quotient(self, name: str, a: int, b: int) -> int | None:
        """Division by a constant needs no protection, so it becomes the plain operator "over"."""
        divisor = self._value(b)
        match name:
            case "over" if divisor == 1:
                return a
            case "div" if a == b:
                return self.constant(1)
            case "div" if divisor is not None:
                is_guarded = abs(divisor) <= GUARD
                return self.constant(DIV_GUARD.fallback) if is_guarded else self.apply("over", a, b)
            case "smooth_div" if self._value(a) == 0:
                return a
            case "smooth_div" if divisor is not None:
                return self.apply("over", a, self.constant(self.rounded(math.hypot(1, divisor))))
            case "smooth_div" if self._unsigned(b) != b:
                return self.apply(name, a, self._unsigned(b))
        return None
