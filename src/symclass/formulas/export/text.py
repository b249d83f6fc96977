"""Print a formula's document as plain text or as HTML."""

import keyword
import unicodedata
from collections.abc import Collection, Container, Sequence
from html import escape
from typing import Any

from symclass.formulas.additive import AdditiveModel
from symclass.formulas.algebra import as_additive, collect_like_terms
from symclass.formulas.decision import Decision
from symclass.formulas.export.document import Block, Sentence, Style, TextTable, build_document
from symclass.formulas.export.infix import (
    ARITHMETIC,
    Equation,
    Notation,
    call,
    is_long,
    parts_to_name,
    plain_number,
    write,
    written_call,
    written_definition,
)
from symclass.formulas.export.wording import Wording, footnoted_imputations, leaves, printable
from symclass.formulas.formula import Formula
from symclass.formulas.operators import BUILT_IN, OPERATORS
from symclass.tables.parsers import Column

_TEMPLATES = ARITHMETIC | {
    "root": "sqrt({0})",
    "square": "{0}**2",
    "ln": "log({0})",
    "if_greater": "{2} if {0} > {1}, else {3}",
    "if_equal": "{2} if {0} == {1}, else {3}",
}
_WIDTH = 92  # of a sentence's lines
_INDENT = "\n" + " " * len("score ")


def _call(name: str) -> str:
    """Return the template of a comparison or a function."""
    operator = OPERATORS[name]
    if operator.sign:
        return f"[{{0}} {operator.sign} {{1}}]"
    return call(operator.title or name, operator.arity)


_NOTATION = Notation(_TEMPLATES, plain_number, _call)
# A column that has the name of one of these functions is quoted.
_FUNCTIONS = {written_call(name, "abcd", _NOTATION).partition("(")[0] for name in BUILT_IN}


def quoted(name: str) -> str:
    """Return a column's name, in backticks unless it can only be read as one variable."""
    is_plain = name.isidentifier() and name == unicodedata.normalize("NFKC", name)
    if is_plain and not keyword.iskeyword(name) and name not in _FUNCTIONS:
        return name
    return "`" + printable(name.replace("\\", "\\\\").replace("`", "\\`")) + "`"


def symbol(column: Column) -> str:
    """Return a column as a formula names it. A duration shows its unit, as in minutes(wait)."""
    name = quoted(column.name)
    return f"{column.unit}({name})" if column.kind == "duration" else name


def _cases(name: str, rows: list[tuple[str, str]], _of_categories: bool) -> str:
    width = max(len(amount) for amount, _ in rows)
    lines = (f"{amount:{width}}   {f'if {case}' if case else 'otherwise'}" for amount, case in rows)
    return (_INDENT + " " * 6).join([f"by {name}:", *lines])


def _meaning(name: str) -> str:
    """Return an operator's definition. That of `if_negative` reads better as a < 0 than 0 > a."""
    definition = written_definition(name, _NOTATION)
    return definition.replace("0 > a", "a < 0") if name == "if_negative" else definition


TEXT = Style(
    wording=Wording(
        text=printable,
        number=plain_number,
        state="[{} is {}]",
        compare="[{} {} {}]",
        in_set="[{} in {{{}}}]",
        days="days({})",
        coalesce="coalesce({}, {})",
        times="*",
        signs={},
    ),
    notation=_NOTATION,
    part="{}{}",
    symbol=symbol,
    label=repr,
    text=printable,
    math=str,
    cases=_cases,
    meaning=_meaning,
    score="score",
    class_score="score[{}]",
    logistic="1 / (1 + exp(-{}))",
    exp="exp({})",
)


def text_notation(formula: Formula, footnoted: Container[int], symbols: Sequence[str]) -> Notation:
    """Return the notation in which `one_line` writes the nodes of `formula`.

    `symbols` are the columns' names. The columns in `footnoted` do not show their imputed value.
    """
    return TEXT.notation_of(formula, leaves(formula, symbols, TEXT.wording, footnoted))


def one_line(formula: Formula, position: int, notation: Notation) -> str:
    """Return a node as one expression. A long part that is repeated moves to a `where` clause."""
    parts = parts_to_name(formula.nodes, [position], min_size=100)
    equations, (pieces,) = write(formula.nodes, [position], notation, parts)
    where = "; ".join(f"{name} = {' '.join(text)}" for name, text in equations)
    return " ".join(pieces) + (f" where {where}" if where else "")


def term_texts(model: AdditiveModel, columns: Sequence[Column]) -> list[str]:
    """Return each of a model's terms as one expression, without its imputed values."""
    notation = text_notation(model, footnoted_imputations(model), list(map(symbol, columns)))
    return [one_line(model, term, notation) for term in model.terms]


def class_formulas(formula: Formula) -> dict[Any, str]:
    """Return each class's score as one complete expression, keyed by the class's label."""
    if as_additive(formula).evolved:
        formula = collect_like_terms(formula)
    notation = text_notation(formula, (), list(map(quoted, formula.columns)))
    pairs = zip(formula.labels, formula.roots, strict=True)
    return {label: one_line(formula, root, notation) for label, root in pairs}


def describe(
    formula: Formula,
    columns: Sequence[Column] | None = None,
    decision: Decision | None = None,
    validation: Sequence[Sequence[int]] = (),
) -> str:
    """Return the whole model as text. The arguments are those of `build_document`."""
    blocks = build_document(formula, TEXT, columns, decision, validation)
    return "\n".join(map(block_text, blocks))


def block_text(block: Block) -> str:
    """Return one block of a document that was built in the style `TEXT`, laid out in lines."""
    if isinstance(block, Equation):
        separator = _INDENT if is_long(block.pieces) else " "
        return f"{block.name} = {separator.join(block.pieces)}"
    if isinstance(block, TextTable):
        columns = []
        for place, cells in enumerate(zip(*block.rows, strict=True)):
            justify = str.ljust if place < block.n_text_columns else str.rjust
            width = max(map(len, cells))
            columns.append([justify(cell, width) for cell in cells])
        return "\n".join(f"    {'  '.join(row)}".rstrip() for row in zip(*columns, strict=True))
    # A line never breaks within an item of a list.
    lines = [block.items[0]]
    for item in block.items[1:]:
        if len(lines[-1] + item) < _WIDTH:
            lines[-1] += f" {item}"
        else:
            lines.append(f"    {item}")
    return "\n".join(lines)


def html_source(
    formula: Formula,
    columns: Sequence[Column] | None = None,
    decision: Decision | None = None,
    validation: Sequence[Sequence[int]] = (),
    complete: Collection[str] = (),
) -> str:
    """Return the whole model as HTML. The arguments are those of `build_document`."""
    blocks = build_document(formula, TEXT, columns, decision, validation, complete)
    return "\n".join(map(_block_html, blocks))


def _block_html(block: Block) -> str:
    if isinstance(block, Sentence):
        return f"<p>{escape(' '.join(block.items))}</p>"
    if not isinstance(block, TextTable):
        return f"<pre>{escape(block_text(block))}</pre>"
    rows = []
    for number, row in enumerate(block.rows):
        tag = "td" if number else "th"
        cells = (_cell(tag, text, place < block.n_text_columns) for place, text in enumerate(row))
        start = '<tr class="section">' if number in block.section_starts else "<tr>"
        rows.append(f"{start}{''.join(cells)}</tr>")
    return f"<table><thead>{rows[0]}</thead><tbody>{''.join(rows[1:])}</tbody></table>"


def _cell(tag: str, text: str, is_text: bool) -> str:
    if not is_text and text.removeprefix("-").replace(".", "").isdigit():
        text = text.replace("-", "\N{MINUS SIGN}")
    return f'<{tag} style="text-align:{"left" if is_text else "right"}">{escape(text)}</{tag}>'
