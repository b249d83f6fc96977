"""Writing a graph in infix notation, with just the brackets that keep its order of operations."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from symclass.formulas.algebra import summands
from symclass.formulas.formula import Node, reachable
from symclass.formulas.operators import ARGUMENTS, BUILT_IN, OPERATORS, Binding, expand

Text = tuple[str, Binding]
_SUM_STEP = 1 / 20  # Parsers take a long sum far better than they take brackets within brackets.


class Notation(NamedTuple):
    """A language. An operator that has no template is written as its definition."""

    templates: Mapping[str, str]  # of each operator but + and -, with {0} for its first argument
    leaves: Mapping[int, str]  # ready text for some nodes, and for all that read a column
    number: Callable[[float], str]
    part: Callable[[int], str]  # the name of the nth part that stands on a line of its own
    brackets: str = "({})"
    enclosed: Collection[str] = ()  # the infix operators whose template brackets its arguments
    own: Callable[[str], str] | None = None  # the template of an operator that a user defined


class Written(NamedTuple):
    """Each text is in pieces: the terms of its outermost sum, with their signs."""

    parts: dict[int, tuple[str, list[str]]]  # name and text by position, in the order of need
    scores: list[list[str]]


ARITHMETIC = {"neg": "-{0}", "mul": "{0} * {1}", "over": "{0} / {1}"}


def plain_number(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(value)).removesuffix(".0")


def call(name: str, arity: int) -> str:
    """The template of a function's call."""
    return f"{name}({', '.join(f'{{{j}}}' for j in range(arity))})"


def repeated_parts(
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
    """The parts that deserve a name: those of `min_size` nodes or more that are written twice,
    and any that would otherwise pass `max_size` or `max_depth`.

    With a `notation`, an argument counts as often as its operator is written with it. With
    `stacked_sums` a sum may be of any size, as the printer lays its terms out, but is named
    where it is large and stands within another expression. Nodes in `unnamed` are written out at
    each use.
    """
    positions = reachable(nodes, roots)
    copies = {
        name: _copies(name, notation) for name in {node.name for node in nodes} & OPERATORS.keys()
    }
    uses, nested = Counter(roots), set[int]()
    for position in reversed(positions):
        name, arguments, _ = nodes[position]
        for argument, count in zip(arguments, copies.get(name, ()), strict=False):
            uses[argument] += count * (uses[position] if position in unnamed else 1)
        nested.update(arguments[name in ("add", "sub") :])
    measures: dict[int, tuple[int, float]] = {}  # size and depth
    parts = set()
    for position in positions:
        name, arguments, _ = nodes[position]
        size, depth = 1, 0.0
        for j, count in enumerate(copies.get(name, ())):
            step = _SUM_STEP if j == 0 and name in ("add", "sub") else 1
            size += count * measures[arguments[j]][0]
            depth = max(depth, step + measures[arguments[j]][1])
        stacked = stacked_sums and name in ("add", "sub") and position not in nested
        too_large = (size > max_size or depth > max_depth) and not stacked
        if too_large or (uses[position] > 1 and size >= min_size and position not in unnamed):
            parts.add(position)
        measures[position] = (1, 0.0) if position in parts else (size, depth)
    return parts


def _copies(name: str, notation: Notation | None) -> list[int]:
    marks = [f"\0{j}" for j in range(OPERATORS[name].arity)]
    if notation is None:
        return [1] * len(marks)
    text, _ = operation(name, [(mark, Binding.ATOM) for mark in marks], notation)
    return [text.count(mark) for mark in marks]


def write(
    nodes: Sequence[Node], roots: Sequence[int], notation: Notation, parts: Collection[int] = ()
) -> Written:
    """Write the scores at `roots`, with the nodes in `parts` under names of their own."""
    # Only whole sums are written: the text of every partial sum would take quadratic space.
    needed, sums = set(roots), {}
    for position in range(max(roots), -1, -1):
        if position in needed and position not in notation.leaves:
            if nodes[position].name in ("add", "sub"):
                sums[position] = summands(nodes, position, parts)
                needed.update(term for _, term in sums[position])
            else:
                needed.update(nodes[position].arguments)
    texts: dict[int, Text] = {}
    pieces: dict[int, list[str]] = {}
    named: dict[int, tuple[str, list[str]]] = {}
    for position in sorted(needed):
        name, arguments, value = nodes[position]
        if position in notation.leaves:
            texts[position] = notation.leaves[position], Binding.ATOM
        elif name == "constant":
            texts[position] = _number(value, notation)
        elif position in sums:
            pieces[position] = _sum([(sign, texts[i]) for sign, i in sums[position]], notation)
            texts[position] = " ".join(pieces[position]), Binding.SUM
        else:
            texts[position] = operation(name, [texts[i] for i in arguments], notation)
        if position in parts and position not in notation.leaves:
            name = notation.part(len(named) + 1)
            named[position] = name, pieces.pop(position, [texts[position][0]])
            texts[position] = name, Binding.ATOM
    return Written(named, [pieces.get(root, [texts[root][0]]) for root in roots])


def spelt_out(name: str, notation: Notation) -> str:
    """An operator's definition, over arguments that are called a, b and c."""
    return _expanded(name, [(letter, Binding.ATOM) for letter in ARGUMENTS], notation)[0]


def operation(name: str, arguments: Sequence[Text], notation: Notation) -> Text:
    if name in ("add", "sub"):
        terms = [(1, arguments[0]), (1 if name == "add" else -1, arguments[1])]
        return " ".join(_sum(terms, notation)), Binding.SUM
    if name not in BUILT_IN and notation.own:
        return notation.own(name).format(*(text for text, _ in arguments)), Binding.ATOM
    if name not in notation.templates:
        return _expanded(name, arguments, notation)
    binding = Binding.ATOM if name in notation.enclosed else OPERATORS[name].binding
    texts = [
        _operand(text, binding, notation, last=j == len(arguments) - 1)
        for j, text in enumerate(arguments)
    ]
    return notation.templates[name].format(*texts), binding


def _expanded(name: str, arguments: Sequence[Text], notation: Notation) -> Text:
    definition = OPERATORS[name].definition
    assert definition is not None, f"The notation lacks the primitive {name}."
    return expand(
        definition,
        arguments,
        lambda value: _number(value, notation),
        lambda inner, parts: operation(inner, parts, notation),
    )


def _number(value: float, notation: Notation) -> Text:
    return notation.number(value), Binding.SIGN if value < 0 else Binding.ATOM


def _sum(terms: Sequence[tuple[int, Text]], notation: Notation) -> list[str]:
    later = (
        f"{'+' if sign > 0 else '-'} {_operand(text, Binding.SUM, notation, last=True)}"
        for sign, text in terms[1:]
    )
    return [terms[0][1][0], *later]


def _operand(operand: Text, outer: Binding, notation: Notation, last: bool) -> str:
    # Floating-point a + (b + c) is not (a + b) + c, so equals on the right keep their brackets.
    text, inner = operand
    loose = inner < outer or (last and (inner == outer or text.startswith("-")))
    return notation.brackets.format(text) if loose and outer != Binding.ATOM else text
