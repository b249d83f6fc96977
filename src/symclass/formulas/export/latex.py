"""A formula as LaTeX for the body of a document. It needs the package amsmath."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from symclass.formulas.decision import Decision
from symclass.formulas.export.document import Sentence, Style, TextTable, build_document
from symclass.formulas.export.infix import Equation, Notation, call, is_long, plain_number
from symclass.formulas.export.text import TEXT
from symclass.formulas.export.wording import Wording, printable
from symclass.formulas.formula import Formula
from symclass.formulas.operators import OPERATORS
from symclass.tables.parsers import Column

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
_MAX_LINES = 30  # A display or a table with more lines must be able to break across pages.


def escape(text: object) -> str:
    """Return `text` so that LaTeX prints it literally, with control characters as escapes."""
    return printable(re.sub(r"\s", " ", str(text))).translate(_ESCAPES)


def _text(text: object) -> str:
    return rf"\text{{{escape(text)}}}"


def _number(value: float) -> str:
    mantissa, _, exponent = plain_number(value).partition("e")
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa


def _named(title: str, arity: int) -> str:
    """Return the template of a call to the function `title`."""
    return rf"\operatorname{{{{{escape(title)}}}}}\left{call('', arity)[:-1]}\right)"


def _call(name: str) -> str:
    """Return the template of a comparison, or of an operator that has a title."""
    operator = OPERATORS[name]
    if operator.sign:
        return rf"\left[{{0}} {operator.sign[0]} {{1}}\right]"
    return _named(operator.title, operator.arity)


def _cases(name: str, rows: list[tuple[str, str]], of_categories: bool) -> str:
    start = rf"\text{{if }} {name} \text{{ is }}" if of_categories else r"\text{if }"
    lines = (
        f"{amount} & {start} {case}" if case else rf"{amount} & \text{{otherwise}}"
        for amount, case in rows
    )
    return "\\begin{cases}\n  " + " \\\\\n  ".join(lines) + "\n\\end{cases}"


LATEX = Style(
    wording=Wording(
        text=lambda text: _text(re.sub(r'^"(.*)"$', r"``\1''", text)),
        number=_number,
        state=r"\left[{} \text{{ is {}}}\right]",
        compare=r"\left[{} {} {}\right]",
        in_set=r"\left[{} \in \{{{}\}}\right]",
        days=_named("days", 1),
        coalesce=_named("coalesce", 2),
        times=r"\cdot",
        signs={"<=": r"\leq", ">=": r"\geq"},
    ),
    notation=Notation(
        _TEMPLATES, _number, _call, r"\left({}\right)", enclosed=["over"], fractions=(r"\frac",)
    ),
    part="{}_{{{}}}",
    symbol=lambda column: _text(column.name),
    label=_text,
    text=escape,
    math="${}$".format,
    cases=_cases,
    meaning=lambda name: _text(TEXT.meaning(name)),
    score="s",
    class_score="s_{{{}}}",
    logistic="1 / (1 + e^{{-{}}})",
    exp="e^{{{}}}",
    widest_term=14,  # A printed page cannot scroll sideways.
    table_columns=6,
)


def latex_source(
    formula: Formula,
    columns: Sequence[Column] | None = None,
    decision: Decision | None = None,
    validation: Sequence[Sequence[int]] = (),
) -> str:
    """Return the whole model as LaTeX. The arguments are those of `build_document`."""
    blocks = build_document(formula, LATEX, columns, decision, validation)
    # Consecutive blocks of one type share an environment, which aligns equations with each other.
    layouts: dict[type, Any] = {Equation: _display, TextTable: _tables, Sentence: _sentences}
    return "\n\n".join(layouts[kind](run) for kind, run in groupby(blocks, type)) + "\n"


def _sentences(sentences: Iterable[Sentence]) -> str:
    lines = "\\par\n".join(" ".join(sentence.items) for sentence in sentences)
    return f"\\begin{{flushleft}}\n{lines}\n\\end{{flushleft}}"


def _display(equations: Iterable[Equation]) -> str:
    lines = []
    for name, pieces in equations:
        first, *rest = pieces if is_long(pieces, _printed_length) else [" ".join(pieces)]
        lines += [f"{name} &= {first}", *(rf"&\quad {{}}{piece}" for piece in rest)]
    end = " \\displaybreak[0] \\\\\n" if len(lines) > _MAX_LINES else " \\\\\n"
    return "\\begin{align*}\n" + end.join(lines) + "\n\\end{align*}"


def _tables(tables: Iterable[TextTable]) -> str:
    return "\n\n".join(map(_table, tables))


def _table(table: TextTable) -> str:
    """Split a long table into parts with the same header, so that a page can end between them."""
    widths = [max(map(_printed_length, column)) for column in zip(*table.rows, strict=True)]
    # Long text wraps within a paragraph column. Numbers are aligned to the right.
    text_widths = widths[: table.n_text_columns]
    layout = "".join("l" if width < 40 else r"p{0.42\linewidth}" for width in text_widths)
    layout += "r" * (len(widths) - table.n_text_columns)
    # After \\ or \hline, a cell that starts with [ or * would be taken for an argument.
    opening = r"\raggedright{}" if layout.startswith("p") else "{}"
    header, *rows = (opening + " & ".join(row) + r" \\" for row in table.rows)
    size = r"\footnotesize\setlength{\tabcolsep}{3pt}" if sum(widths) > 60 else r"\small"
    for start in table.section_starts[1:]:
        rows[start - 1] = rf"\hline {rows[start - 1]}"
    parts = []
    for start in range(0, len(rows), _MAX_LINES):
        body = "\n".join(
            [r"\hline", header, r"\hline", *rows[start : start + _MAX_LINES], r"\hline"]
        )
        parts.append(
            f"\\begin{{center}}{size}\n\\begin{{tabular}}{{{layout}}}\n{body}\n"
            "\\end{tabular}\n\\end{center}"
        )
    return "\n".join(parts)


def _printed_length(source: str) -> int:
    """Estimate how many characters a piece of LaTeX takes on the page."""
    return len(re.sub(r"\\[a-z]+|[{}$]", "", source))
