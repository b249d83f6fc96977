"""A formula as LaTeX, for amsmath."""

import re
from collections.abc import Sequence

from symclass.formulas.card import Card, as_card, percent
from symclass.formulas.export import wording
from symclass.formulas.export.infix import Notation, call, plain_number, write
from symclass.formulas.export.text import has_brackets, meanings
from symclass.formulas.export.wording import Rule, Wording, printable
from symclass.formulas.formula import Formula
from symclass.formulas.graph import Graph
from symclass.formulas.operators import ARGUMENTS, OPERATORS
from symclass.formulas.scale import Scale, as_scale
from symclass.formulas.shapes import for_reading

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_TEMPLATES = {
    "neg": "-{0}",
    "abs": r"\left|{0}\right|",
    "root": r"\sqrt{{{0}}}",
    "square": "{{{0}}}^2",
    "ln": r"\ln\left({0}\right)",
    "exp": r"\exp\left({0}\right)",
    "sin": r"\sin\left({0}\right)",
    "tanh": r"\tanh\left({0}\right)",
    "mul": r"{0} \cdot {1}",
    "over": r"\frac{{{0}}}{{{1}}}",
    "min": r"\min\left({0}, {1}\right)",
    "max": r"\max\left({0}, {1}\right)",
}
_WIDEST = 24  # nodes in a term; a page cannot scroll, so a larger one is set in parts
_TOTALS_A_LINE = 7
_LONGEST = 30  # lines in a display, which cannot run over the foot of a page


def escape(text: object) -> str:
    """Text that LaTeX prints as it is. A control character is printed as its code."""
    return printable(re.sub(r"\s", " ", str(text))).translate(_ESCAPES)


def _text(text: object) -> str:
    return rf"\text{{{escape(text)}}}"


def _number(value: float) -> str:
    mantissa, _, exponent = plain_number(value).partition("e")
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa


def _named(title: str, arity: int) -> str:
    return rf"\operatorname{{{{{escape(title)}}}}}\left{call('', arity)[:-1]}\right)"


def _call(name: str) -> str:
    return _named(OPERATORS[name].title, OPERATORS[name].arity)


_TEMPLATES |= {
    name: rf"\left[{{0}} {entry.sign[0]} {{1}}\right]"
    if entry.sign
    else _named(entry.title, entry.arity)
    for name, entry in OPERATORS.items()
    if entry.title
}
_WORDING = Wording(
    text=lambda text: _text(re.sub(r'^"(.*)"$', r"``\1''", text)),
    number=_number,
    is_missing=r"\left[{} \text{{ is missing}}\right]",
    is_true=r"\left[{} \text{{ is true}}\right]",
    days=_named("days", 1),
    coalesce=_named("coalesce", 2),
    compare=r"\left[{} {sign} {}\right]",
    in_set=r"\left[{} \in \{{{}\}}\right]",
    times=r"\cdot",
    at_most=r"\leq",
    at_least=r"\geq",
)


def latex_source(formula: Formula, rule: Rule | None = None, notes: Sequence[str] = ()) -> str:
    """The whole model as an `align*` environment, which may break over pages if it is long.

    Without a `rule`, the largest score wins. `notes` are sentences to end with.
    """
    if card := as_card(formula):
        lines = _card(formula, card) + _decision(formula, rule)
    elif scale := as_scale(formula):
        lines = _equations(scale.score) + _bands(formula, scale, rule)
    else:
        lines = _equations(formula) + _decision(formula, rule)
    lines += [*_glossary(formula), *(f"&{_text(note)}" for note in notes)]
    end = " \\displaybreak[0] \\\\\n" if len(lines) > _LONGEST else " \\\\\n"
    return "\\begin{align*}\n" + end.join(lines) + "\n\\end{align*}\n"


def _card(formula: Formula, card: Card) -> list[str]:
    graph = Graph()
    graph.insert(formula)
    total = graph.weighted_sum(card.conditions, 0)
    points = graph.formula(
        [graph.constant(0), total], formula.labels, formula.columns, kinds=formula.kinds
    )
    lines = _equations(points, r"\text{total}")
    for start in range(0, len(card.totals), _TOTALS_A_LINE):
        own = slice(start, start + _TOTALS_A_LINE)
        totals, risks = (
            " & ".join(map(str, card.totals[own])),
            " & ".join(_text(percent(p)) for p in card.risks[own]),
        )
        cells = rf"\text{{total}} & {totals} \\ \text{{risk}} & {risks}"
        lines.append(rf"&\begin{{array}}{{l{'r' * len(card.totals[own])}}} {cells} \end{{array}}")
    return [*lines, rf"s &= {_number(card.intercept)} + {_number(card.slope)} \cdot \text{{total}}"]


def _bands(formula: Formula, scale: Scale, rule: Rule | None) -> list[str]:
    labels = [_text(formula.labels[k]) for k in scale.order]
    lines = [
        rf"\ln \frac{{P({high})}}{{P({low})}} &= s {'-' if cut > 0 else '+'} {_number(abs(cut))}"
        for low, high, cut in zip(labels, labels[1:], scale.cuts, strict=False)
    ]
    *bands, (top, _) = scale.bands(rule.shares if rule else ())
    rows = [
        (_text(formula.labels[k]), rf"s \leq {_number(float(f'{end:.4g}'))}") for k, end in bands
    ]
    return [*lines, rf"\hat{{y}} &= {_cases([*rows, (_text(formula.labels[top]), '')], '')}"]


def _equations(formula: Formula, score: str = "s") -> list[str]:
    prefix, names = wording.part_prefix(formula.columns), [_text(c) for c in formula.columns]
    shown, shapes = for_reading(formula)
    texts = wording.leaves(formula, names, _WORDING, wording.plain_fills(formula))
    for position, shape in shapes.items():
        name, rows = wording.shape_rows(formula, shape, names, texts, _WORDING)
        texts[position] = _cases(rows, "" if shape.pieces else rf"{name} \text{{ is }} ")
    notation = Notation(
        _TEMPLATES,
        texts,
        _number,
        lambda number: f"{prefix}_{{{number}}}",
        brackets=r"\left({}\right)",
        enclosed=["over"],
        own=_call,
    )
    named, scores = write(shown.nodes, shown.roots, notation, wording.named_parts(shown, _WIDEST))
    equations = list(named.values())
    if (k := formula.scored_class()) is not None:
        equations.append((score, scores[k]))
    else:
        pairs = zip(formula.labels, scores, strict=True)
        equations += [(f"s_{{{_text(label)}}}", pieces) for label, pieces in pairs]
    lines = []
    for name, pieces in equations:
        first, *rest = pieces if wording.is_long(pieces, _printed_length) else [" ".join(pieces)]
        lines += [f"{name} &= {first}", *(rf"&\quad {{}}{piece}" for piece in rest)]
    return lines


def _cases(rows: list[tuple[str, str]], start: str) -> str:
    lines = (
        rf"{amount} & \text{{if }} {start}{case}" if case else rf"{amount} & \text{{otherwise}}"
        for amount, case in rows
    )
    return "\\begin{cases}\n  " + " \\\\\n  ".join(lines) + "\n\\end{cases}"


def _decision(formula: Formula, rule: Rule | None) -> list[str]:
    labels, k = [_text(label) for label in formula.labels], formula.scored_class()

    def choice(yes: int, test: str) -> str:
        return (
            rf"\hat{{y}} &= {labels[yes]} \text{{ if }} {test} \text{{, else }} {labels[1 - yes]}"
        )

    if rule is None or wording.is_by_scores(rule):
        if k is None:
            return [r"\hat{y} &= \operatorname*{arg\,max}_c s_c"]
        return [choice(k, "s > 0" if k else r"s \geq 0")]
    if k is not None:
        link = rf"P({labels[k]}) &= 1 / (1 + e^{{-s}})"
    elif formula.one_vs_rest and len(labels) > 2:
        link = r"P(c) &\propto 1 / (1 + e^{-s_c})"
    else:
        link = rf"P(c) &\propto e^{{s_c{' / 2' * formula.one_vs_rest}}}"
    if (yes := rule.positive) is not None:
        sign = wording.cut_sign(rule).replace(">=", r"\geq")
        return [link, choice(yes, f"P({labels[yes]}) {sign} {_number(float(f'{rule.cut:.6g}'))}")]
    pairs = zip(labels, rule.shares, strict=True)
    shares = [rf"\pi_{{{label}}} &= {_number(float(f'{share:.6g}'))}" for label, share in pairs]
    return [link, r"\hat{y} &= \operatorname*{arg\,max}_c P(c) / \pi_c", *shares]


def _printed_length(source: str) -> int:
    return len(re.sub(r"\\[a-z]+|[{}]", "", source))


def _glossary(formula: Formula) -> list[str]:
    lines = [
        f"{_call(name).format(*ARGUMENTS)} &= {_text(meaning)}"
        for name, meaning in meanings(formula).items()
    ]
    if has_brackets(formula):
        lines.append(r"\left[\ldots\right] &= \text{1 where it holds, and 0 elsewhere}")
    if any(formula.kinds[j] == "date" for j in formula.used_columns()):
        lines.append(_WORDING.days.format(r"\ldots") + r" &= \text{days since 1970-01-01}")
    for j, fill in wording.plain_fills(formula).items():
        value = wording.value_text(fill, formula.kinds[j])
        lines.append(f"{_text(formula.columns[j])} &= {_text(f'{value} where it is missing')}")
    for j, least in wording.least_values(formula):
        where = _text(" in a logarithm, root or divisor")
        lines.append(rf"{_text(formula.columns[j])} &\geq {_number(least)} {where}")
    return lines
