"""Write an expression graph in infix notation, for any language that a `Notation` describes.

Brackets appear only where they are needed to keep the order of operations. A graph shares its
subexpressions, so written out as a tree it can be exponentially large. `parts_to_name` chooses the
subexpressions that get a name and a line of their own, and `write` prints the rest inline.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from symclass.formulas.algebra import SUMS, operands, summands
from symclass.formulas.formula import Node, reachable
from symclass.formulas.operators import ARGUMENTS, OPERATORS, Binding, expand

Text = tuple[str, Binding]  # written text, and the precedence of its outermost operator

ARITHMETIC = {"neg": "-{0}", "mul": "{0} * {1}", "over": "{0} / {1}"}
# Each further term of a sum counts as this much depth. Parsers cope with a long sum far better than
# with nested brackets.
_SUM_DEPTH = 1 / 20
_MAX_SUMMANDS, _MAX_WIDTH = 5, 80  # of a sum that stays on one line


class Notation(NamedTuple):
    """How one language writes expressions.

    An operator is written with its entry in `templates`, or else with what `function` returns. If
    the language has neither, the operator's definition is written out.
    """

    templates: Mapping[str, str]  # by operator, except + and -. The first argument is {0}.
    number: Callable[[float], str]
    function: Callable[[str], str] | None = None  # It returns the template of a call.
    brackets: str = "({})"
    enclosed: Collection[str] = ()  # infix operators whose template has its own brackets
    fractions: tuple[str, ...] = ()  # A text that starts with one needs brackets to be squared.
    leaves: Mapping[int, str] = {}  # finished text by position, at least for nodes that read cells
    part: Callable[[int, list[str]], str] = "t{}".format  # It names a part, by number and text.


class Equation(NamedTuple):
    """A named expression."""

    name: str
    pieces: list[str]  # the terms of its outermost sum. All but the first begin with "+ " or "- ".


def plain_number(value: float) -> str:
    """Return the shortest text that reads back as exactly this number."""
    return repr(float(value)).removesuffix(".0")


def call(name: str, arity: int) -> str:
    """Return the template of a function call, such as "clip({0}, {1}, {2})"."""
    return f"{name}({', '.join(f'{{{j}}}' for j in range(arity))})"


def is_long(pieces: Sequence[str], length: Callable[[str], int] = len) -> bool:
    """Return whether a sum should be printed with one term on each line."""
    whole = " ".join(pieces)
    return len(pieces) > _MAX_SUMMANDS or length(whole) > _MAX_WIDTH or "\n" in whole


def linear_sum(
    constant: float,
    terms: Iterable[tuple[float, str]],
    number: Callable[[float], str],
    times: str = "*",
) -> list[str]:
    """Return the pieces of `constant` plus each (coefficient, text) of `terms`, without zeros."""
    pieces = [number(constant)] if constant else []
    for coefficient, term in terms:
        if not coefficient or term == "0":
            continue
        factor = abs(coefficient) if pieces else coefficient
        product = term if factor == 1 else f"{number(factor)} {times} {term}"
        pieces.append(f"{'+' if coefficient > 0 else '-'} {product}" if pieces else product)
    return pieces or ["0"]


def parts_to_name(
    nodes: Sequence[Node],
    roots: Sequence[int],
    min_size: int,
    *,
    max_size: float = math.inf,
    max_depth: float = math.inf,
    notation: Notation | None = None,
    stacked_sums: bool = False,
    unnamed: Collection[int] = (),
) -> set[int]:
    """Return the positions of the subexpressions of `roots` that should be written under a name.

    Parameters
    ----------
    min_size : int
        A subexpression that is used twice is named if it has at least this many nodes.
    max_size, max_depth : float
        A subexpression is also named if it exceeds either limit.
    notation : Notation or None
        If given, an argument counts once for each time that its operator's template repeats it.
    stacked_sums : bool
        Exempt an outermost sum from the limits, because the caller spreads it over several lines.
    unnamed : collection of int
        Nodes that are written out at every use.
    """
    positions = reachable(nodes, roots)
    names = OPERATORS.keys() & {node.name for node in nodes}
    copies = {name: _copies(name, notation) for name in names}
    uses = Counter(roots)
    for position in reversed(positions):
        name, arguments, _ = nodes[position]
        for argument, count in zip(arguments, copies.get(name, ()), strict=False):
            uses[argument] += count * (uses[position] if position in unnamed else 1)

    nested = operands(nodes[position] for position in positions)
    sizes: dict[int, int] = {}
    depths: dict[int, float] = {}
    parts = set()
    for position in positions:
        name, arguments, _ = nodes[position]
        size, depth = 1, 0.0
        for j, count in enumerate(copies.get(name, ())):
            step = _SUM_DEPTH if j == 0 and name in SUMS else 1
            size += count * sizes[arguments[j]]
            depth = max(depth, step + depths[arguments[j]])
        is_stacked = stacked_sums and name in SUMS and position not in nested
        is_too_large = (size > max_size or depth > max_depth) and not is_stacked
        if is_too_large or (uses[position] > 1 and size >= min_size and position not in unnamed):
            parts.add(position)
            size, depth = 1, 0  # From here on it is only a name.
        sizes[position], depths[position] = size, depth
    return parts


def _copies(name: str, notation: Notation | None) -> list[int]:
    """Return how often each argument appears when the operator is written in this notation."""
    marks = [f"\0{j}" for j in range(OPERATORS[name].arity)]
    text = written_call(name, marks, notation) if notation else "".join(marks)
    return list(map(text.count, marks))


def write(
    nodes: Sequence[Node], roots: Sequence[int], notation: Notation, parts: Collection[int] = ()
) -> tuple[list[Equation], list[list[str]]]:
    """Write the nodes `roots`, with the nodes in `parts` replaced by names.

    Returns the equations of the named parts, each before its first use, and the pieces of each
    root, as in `Equation`.
    """
    # Partial sums are skipped, because writing each of them would take quadratic space.
    needed, sums = set(roots), {}
    for position in range(max(roots, default=-1), -1, -1):
        if position not in needed or position in notation.leaves:
            continue
        if nodes[position].name in SUMS:
            sums[position] = summands(nodes, position, parts)
            needed.update(term for _, term in sums[position])
        else:
            needed.update(nodes[position].arguments)

    texts: dict[int, Text] = {}
    pieces: dict[int, list[str]] = {}
    equations: list[Equation] = []
    for position in sorted(needed):
        name, arguments, value = nodes[position]
        if position in notation.leaves:
            texts[position] = notation.leaves[position], Binding.ATOM
            continue
        if name == "constant":
            texts[position] = _number(value, notation)
        elif position in sums:
            pieces[position] = _sum([(sign, texts[i]) for sign, i in sums[position]], notation)
            texts[position] = " ".join(pieces[position]), Binding.SUM
        else:
            texts[position] = _operation(name, [texts[i] for i in arguments], notation)
        if position in parts:
            right_side = pieces.pop(position, [texts[position][0]])
            name = notation.part(len(equations) + 1, right_side)
            equations.append(Equation(name, right_side))
            texts[position] = name, Binding.ATOM
    return equations, [pieces.get(root, [texts[root][0]]) for root in roots]


def written_call(name: str, arguments: Iterable[str], notation: Notation) -> str:
    """Return the operator `name` applied to `arguments`, which must need no brackets."""
    return _operation(name, [(text, Binding.ATOM) for text in arguments], notation)[0]


def written_definition(name: str, notation: Notation) -> str:
    """Return the definition of the operator `name`, in which the arguments are a, b and c."""
    return _expanded(name, [(letter, Binding.ATOM) for letter in ARGUMENTS], notation)[0]


def _operation(name: str, arguments: Sequence[Text], notation: Notation) -> Text:
    if name in SUMS:
        terms = [(1, arguments[0]), (1 if name == "add" else -1, arguments[1])]
        return " ".join(_sum(terms, notation)), Binding.SUM
    if name in notation.templates:
        template = notation.templates[name]
    elif notation.function:
        template = notation.function(name)
    else:
        return _expanded(name, arguments, notation)
    if name == "square" and arguments[0][0].startswith(notation.fractions):
        arguments = [(arguments[0][0], Binding.PRODUCT)]
    binding = Binding.ATOM if name in notation.enclosed else OPERATORS[name].binding
    texts = [
        _operand(text, binding, notation, is_last=j == len(arguments) - 1)
        for j, text in enumerate(arguments)
    ]
    return template.format(*texts), binding


def _expanded(name: str, arguments: Sequence[Text], notation: Notation) -> Text:
    definition = OPERATORS[name].definition
    assert definition is not None, f"The notation has no template for {name}."
    return expand(
        definition,
        arguments,
        lambda value: _number(value, notation),
        lambda inner, parts: _operation(inner, parts, notation),
    )


def _number(value: float, notation: Notation) -> Text:
    return notation.number(value), Binding.SIGN if value < 0 else Binding.ATOM


def _sum(terms: Sequence[tuple[int, Text]], notation: Notation) -> list[str]:
    (_, (first, _)), *others = terms
    later = (
        f"{'+' if sign > 0 else '-'} {_operand(text, Binding.SUM, notation, is_last=True)}"
        for sign, text in others
    )
    return [first, *later]


def _operand(operand: Text, outer: Binding, notation: Notation, is_last: bool) -> str:
    """Return an operand's text, in brackets if an operator of precedence `outer` needs them."""
    text, inner = operand
    # In floating point, a + (b + c) differs from (a + b) + c. So a right operand of equal
    # precedence keeps its brackets.
    is_loose = inner < outer or (is_last and (inner == outer or text.startswith("-")))
    return notation.brackets.format(text) if is_loose and outer != Binding.ATOM else text
