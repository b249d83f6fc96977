"""A formula as a fragment of HTML, for the report."""

from collections.abc import Collection, Sequence
from html import escape

from symclass.formulas.decision import Decision
from symclass.formulas.export.document import Block, Sentence, TextTable, build_document
from symclass.formulas.export.text import TEXT, block_text
from symclass.formulas.formula import Formula
from symclass.tables.parsers import Column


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
