"""Writing a table as booktabs LaTeX that fits a page of one or two columns."""

import textwrap
from collections.abc import Iterable

import pandas as pd

from symclass.formulas.export.latex import escape
from symclass.reporting.blocks import Table
from symclass.reporting.words import is_numeric

MAX_FLOAT_ROWS = 50  # A longer table may break across pages.
# Lengths are in points. The widths are those of the article class, narrower than most journals'.
COLUMN_WIDTH = 229
PAGE_WIDTH = 469
PADDING = 3  # On each side of a cell.
# Generous mean widths of one character in \footnotesize.
LETTER_WIDTH = 4.9
DIGIT_WIDTH = 4.0
MIN_WRAPPED_WIDTH = 12 * LETTER_WIDTH


def to_latex(table: Table, study: str) -> str:
    """Return the LaTeX of a table, with the label tab:STUDY:NAME.

    A table that is too wide for a page is continued in further tables, which repeat its first
    column.
    """
    view = table.view
    caption = rf"\caption{{{escape(table.text)}}}\label{{tab:{study}:{table.name}}}"
    parts = []
    while True:
        n_columns = view.shape[1]
        while n_columns > 2 and _total(_fitted_widths(view.iloc[:, :n_columns])) > PAGE_WIDTH:
            n_columns -= 1
        parts.append(_environment(view.iloc[:, :n_columns], caption))
        if n_columns == view.shape[1]:
            return "".join(parts)
        view = view.iloc[:, [0, *range(n_columns, view.shape[1])]]
        caption = rf"\caption{{{escape(table.title)}, continued.}}"


def _environment(view: pd.DataFrame, caption: str) -> str:
    widths = _fitted_widths(view)
    columns = [cells for _, cells in view.items()]
    alignments = "".join(map(_alignment, columns, widths)) or "l"  # LaTeX needs one column.
    head = "\n".join([r"\toprule", _row(map(_heading, columns, widths)), r"\midrule"])
    rows = [_row(map(_cell, row)) for row in view.itertuples(index=False)]
    body = "\n".join([*rows, r"\bottomrule"])
    size = rf"\footnotesize\setlength{{\tabcolsep}}{{{PADDING}pt}}"
    if len(view) > MAX_FLOAT_ROWS:
        return rf"""% Needs the packages booktabs and longtable, which sets its pages in one column.
\ifdim\columnwidth<\textwidth\onecolumn\let\aftertable\twocolumn\else\let\aftertable\relax\fi
{{{size}
\begin{{longtable}}{{{alignments}}}
{caption} \\
{head}
\endfirsthead
{head}
\endhead
{body}
\end{{longtable}}}}\aftertable
"""
    kind = "table" if _total(widths) <= COLUMN_WIDTH else "table*"
    return rf"""% Needs the package booktabs.
\begin{{{kind}}}
\centering{size}
{caption}
\begin{{tabular}}{{{alignments}}}
{head}
{body}
\end{{tabular}}
\end{{{kind}}}
"""


def _natural_width(cells: pd.Series) -> float:
    """Return the width of a column's longest cell, or of the longest word of its heading."""
    character = DIGIT_WIDTH if is_numeric(cells) else LETTER_WIDTH
    longest_word = max(map(len, str(cells.name).split()), default=0)
    return max(character * max(map(len, cells), default=0), LETTER_WIDTH * longest_word)


def _fitted_widths(view: pd.DataFrame) -> list[float]:
    """Return the columns' widths, after narrowing the widest text columns to fit the page."""
    widths = [_natural_width(cells) for _, cells in view.items()]
    text_columns = [i for i, (_, cells) in enumerate(view.items()) if not is_numeric(cells)]
    while text_columns and _total(widths) > PAGE_WIDTH:
        widest = max(text_columns, key=widths.__getitem__)
        if widths[widest] <= MIN_WRAPPED_WIDTH:
            break
        widths[widest] -= LETTER_WIDTH
    return widths


def _total(widths: list[float]) -> float:
    return sum(widths) + 2 * PADDING * len(widths)


def _alignment(cells: pd.Series, width: float) -> str:
    if is_numeric(cells):
        return "r"
    return "l" if width >= _natural_width(cells) else f"p{{{width:.0f}pt}}"


def _heading(cells: pd.Series, width: float) -> str:
    name = str(cells.name)
    lines = textwrap.wrap(name, max(round(width / LETTER_WIDTH), 1), break_long_words=False)
    if len(lines) < 2:
        return escape(name)
    side = "r" if is_numeric(cells) else "l"
    return rf"\shortstack[{side}]{{" + r"\\{}".join(map(escape, lines)) + "}"


def _cell(text: str) -> str:
    # A long dataset name can only be broken at its underscores.
    return escape(text).replace(r"\_", r"\_\allowbreak{}") if len(text) > 14 else escape(text)


def _row(cells: Iterable[str]) -> str:
    row = " & ".join(cells)
    # LaTeX would read a leading bracket or star as part of the line break before it.
    return ("{}" if row.startswith(("[", "*")) else "") + row + r" \\"
