"""A formula as plain text, in the caller's column names."""

import keyword
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from symclass.formulas.card import Card, as_card, percent
from symclass.formulas.export import wording
from symclass.formulas.export.infix import (
    ARITHMETIC,
    Notation,
    call,
    plain_number,
    repeated_parts,
    spelt_out,
    write,
)
from symclass.formulas.export.wording import Rule, Wording, printable
from symclass.formulas.formula import Formula
from symclass.formulas.operators import ARGUMENTS, OPERATORS, titled
from symclass.formulas.scale import Scale, as_scale
from symclass.formulas.shapes import Cases, for_reading
from symclass.tables.cells import Column

_TEMPLATES = ARITHMETIC | {
    "abs": "abs({0})",
    "root": "sqrt({0})",
    "square": "{0}**2",
    "ln": "log({0})",
    "exp": "exp({0})",
    "sin": "sin({0})",
    "tanh": "tanh({0})",
    "min": "min({0}, {1})",
    "max": "max({0}, {1})",
    "if_greater": "{2} if {0} > {1}, else {3}",
    "if_equal": "{2} if {0} == {1}, else {3}",
}
_TEMPLATES |= {
    name: f"[{{0}} {entry.sign} {{1}}]" if entry.sign else call(entry.title, entry.arity)
    for name, entry in OPERATORS.items()
    if entry.title
}
_WORDING = Wording(
    text=printable,
    number=plain_number,
    is_missing="[{} is missing]",
    is_true="[{} is true]",
    days="days({})",
    coalesce="coalesce({}, {})",
    compare="[{} {sign} {}]",
    in_set="[{} in {{{}}}]",
    times="*",
    at_most="<=",
    at_least=">=",
)
_FUNCTIONS = {template.partition("(")[0] for template in _TEMPLATES.values()}
_TOTALS_A_LINE = 10
_INDENT = "\n" + " " * len("score ")


def quoted(name: str) -> str:
    """A column's name, in backticks unless it reads as one variable and nothing else."""
    plain = name.isidentifier() and name == unicodedata.normalize("NFKC", name)
    if plain and not keyword.iskeyword(name) and name not in _FUNCTIONS:
        return name
    return "`" + printable(name.replace("\\", "\\\\").replace("`", "\\`")) + "`"


def symbol(column: Column) -> str:
    """A table's column as a formula names it: a duration with its unit."""
    name = quoted(column.name)
    return f"{column.unit}({name})" if column.kind == "duration" else name


def text_notation(
    formula: Formula, footnoted: dict[int, float], symbols: Sequence[str] | None = None
) -> Notation:
    names = [quoted(name) for name in formula.columns] if symbols is None else symbols
    prefix = wording.part_prefix(formula.columns)
    leaves = wording.leaves(formula, names, _WORDING, footnoted)
    return Notation(_TEMPLATES, leaves, plain_number, lambda number: f"{prefix}{number}", own=_call)


def one_line(formula: Formula, position: int, notation: Notation) -> str:
    """A node as one expression. Only a long repeated part moves to a `where` clause."""
    parts = repeated_parts(formula.nodes, [position], min_size=100)
    named, (pieces,) = write(formula.nodes, [position], notation, parts)
    where = "; ".join(f"{name} = {' '.join(text)}" for name, text in named.values())
    return " ".join(pieces) + (f" where {where}" if where else "")


def class_formulas(formula: Formula) -> dict[Any, str]:
    """Each class's score as one expression."""
    notation = text_notation(formula, {})
    pairs = zip(formula.labels, formula.roots, strict=True)
    return {label: one_line(formula, root, notation) for label, root in pairs}


def describe(
    formula: Formula, symbols: Sequence[str] | None = None, rule: Rule | None = None
) -> str:
    """The whole model: its parts, its scores, the decision rule, and what its notation means.

    `symbols` is ready-made text for each column, in place of its name. Without a `rule`, the
    largest score wins.
    """
    if card := as_card(formula):
        lines = _card(formula, card, symbols, rule)
        return "\n".join([*lines, *gap_notes(formula, symbols)])
    scale = as_scale(formula)
    lines = _equations(scale.score if scale else formula, symbols)
    lines += _bands(formula, scale, rule) if scale else _decision(formula, rule)
    return "\n".join([*lines, *glossary(formula), *gap_notes(formula, symbols)])


def card_lines(
    formula: Formula, card: Card, symbols: Sequence[str] | None = None
) -> list[tuple[str, str]]:
    """Each condition's points, and its words."""
    notation = text_notation(formula, wording.plain_fills(formula), symbols)
    return [
        (f"{points:+d}", one_line(formula, at, notation)[1:-1]) for points, at in card.conditions
    ]


def card_rule(formula: Formula, card: Card, rule: Rule | None) -> str:
    yes, no = (repr(formula.labels[k]) for k in (card.positive, 1 - card.positive))
    least = wording.least_total(card, rule)
    if least in (None, card.totals[0]):
        return f"Predict {no if least is None else yes} whatever the total."
    return f"Predict {yes} from a total of {least} up, else {no}."


def _card(
    formula: Formula, card: Card, symbols: Sequence[str] | None, rule: Rule | None
) -> list[str]:
    lines = [
        "Add up the points:",
        *(f"{p:>6}  if {text}" for p, text in card_lines(formula, card, symbols)),
    ]
    risk, cells = (
        f"P({formula.labels[card.positive]!r})",
        [*zip(card.totals, map(percent, card.risks), strict=True)],
    )
    for start in range(0, len(cells), _TOTALS_A_LINE):
        for k, name in enumerate(["Total", risk]):
            lines.append(
                name.ljust(len(risk))
                + "".join(f"{cell[k]:>7}" for cell in cells[start : start + _TOTALS_A_LINE])
            )
    line = f"{plain_number(card.intercept)} + {plain_number(card.slope)} * total"
    return [*lines, f"{risk} = 1 / (1 + exp(-({line}))).", card_rule(formula, card, rule)]


def _bands(formula: Formula, scale: Scale, rule: Rule | None) -> list[str]:
    labels = [repr(formula.labels[k]) for k in scale.order]
    cuts = map("{} for {} against {}".format, map(plain_number, scale.cuts), labels[1:], labels)
    *bands, (top, _) = scale.bands(rule.shares if rule else ())
    rules = [f"{formula.labels[k]!r} up to a score of {end:.4g}" for k, end in bands]
    return [
        *_sentence("A class's log odds against the one below are the score less", cuts),
        *_sentence("Predict", [*rules, f"and {formula.labels[top]!r} above that"]),
    ]


def _equations(formula: Formula, symbols: Sequence[str] | None) -> list[str]:
    notation = text_notation(formula, wording.plain_fills(formula), symbols)
    shown, shapes = for_reading(formula)
    names, texts = symbols or [quoted(name) for name in formula.columns], dict(notation.leaves)
    for position, shape in shapes.items():
        texts[position] = _table(*shape_table(formula, shape, names, notation))
    notation = notation._replace(leaves=texts)
    named, scores = write(shown.nodes, shown.roots, notation, wording.named_parts(shown))
    equations = list(named.values())
    if (k := formula.scored_class()) is not None:
        equations.append(("score", scores[k]))
    else:
        pairs = zip(formula.labels, scores, strict=True)
        equations += [(f"score[{label!r}]", pieces) for label, pieces in pairs]
    return [
        f"{name} = {(_INDENT if wording.is_long(pieces) else ' ').join(pieces)}"
        for name, pieces in equations
    ]


def shape_table(
    formula: Formula, shape: Cases, names: Sequence[str], notation: Notation
) -> tuple[str, list[tuple[str, str]]]:
    return wording.shape_rows(formula, shape, names, dict(notation.leaves), _WORDING)


def _table(name: str, rows: list[tuple[str, str]]) -> str:
    width = max(len(amount) for amount, _ in rows)
    lines = (f"{amount:{width}}   {f'if {case}' if case else 'otherwise'}" for amount, case in rows)
    return (_INDENT + " " * 6).join([f"by {name}:", *lines])


def _decision(formula: Formula, rule: Rule | None) -> list[str]:
    labels, k = [repr(label) for label in formula.labels], formula.scored_class()
    if rule is None or wording.is_by_scores(rule):
        if k is None:
            return ["Predict the class with the largest score; ties go to the first."]
        return [f"Predict {labels[k]} if score {'>' if k else '>='} 0, else {labels[1 - k]}."]
    if k is not None:
        link = f"P({labels[k]}) = 1 / (1 + exp(-score))."
    elif formula.one_vs_rest and len(labels) > 2:
        link = "P(class) is in proportion to 1 / (1 + exp(-score))."
    else:
        link = f"P(class) is in proportion to exp(score{' / 2' * formula.one_vs_rest})."
    if rule.positive is None:
        shares = map("{} {:.4g}".format, labels, rule.shares)
        start = "Predict the class with the largest P / share; the shares are"
        return [link, *_sentence(start, shares)]
    yes, no = labels[rule.positive], labels[1 - rule.positive]
    return [link, f"Predict {yes} if P({yes}) {wording.cut_sign(rule)} {rule.cut:.6g}, else {no}."]


def meanings(formula: Formula) -> dict[str, str]:
    """The definition of each function in use that is not common knowledge, by operator."""
    notation = Notation(_TEMPLATES, {}, plain_number, str, own=_call)
    return {
        name: spelt_out(name, notation).replace("0 > a", "a < 0")
        for name, entry in titled(node.name for node in formula.nodes).items()
        if not entry.sign
    }


def _call(name: str) -> str:
    return call(OPERATORS[name].title, OPERATORS[name].arity)


def has_brackets(formula: Formula) -> bool:
    """Whether the formula is written with any of Iverson's brackets."""
    tests = {"is_missing", "in_set", *(name for name, entry in OPERATORS.items() if entry.sign)}
    kinds = {formula.kinds[j] for j in formula.used_columns()}
    names = {node.name for node in formula.nodes}
    return "boolean" in kinds or not tests.isdisjoint(names | titled(names).keys())


def glossary(formula: Formula) -> list[str]:
    """What the formula's functions and brackets mean, one a line."""
    lines = [
        f"{_call(name).format(*ARGUMENTS)} = {meaning}"
        for name, meaning in meanings(formula).items()
    ]
    if has_brackets(formula):
        lines.append("[...] is 1 where it holds, and 0 elsewhere.")
    if any(formula.kinds[j] == "date" for j in formula.used_columns()):
        lines.append("days(...) counts from 1970-01-01.")
    return lines


def gap_notes(formula: Formula, symbols: Sequence[str] | None = None) -> list[str]:
    """What a gap counts as in each column, and a value far below those of training."""
    names = [quoted(name) for name in formula.columns] if symbols is None else symbols
    notes = [
        f"{names[j]} is {wording.value_text(fill, formula.kinds[j])}"
        for j, fill in wording.plain_fills(formula).items()
    ]
    floors = [f"{names[j]} is at least {plain_number(x)}" for j, x in wording.least_values(formula)]
    lists = {"Where it is missing,": notes, "In a logarithm, root or divisor,": floors}
    return [line for start, items in lists.items() if items for line in _sentence(start, items)]


def _sentence(start: str, items: Iterable[str]) -> list[str]:
    """A list after some words, in lines that never break within an item."""
    first, *others = items
    lines = [f"{start} {first}"]
    for item in others:
        if len(lines[-1] + item) < 88:
            lines[-1] += f", {item}"
        else:
            lines[-1:] = [lines[-1] + ",", f"    {item}"]
    return [*lines[:-1], lines[-1] + "."]
