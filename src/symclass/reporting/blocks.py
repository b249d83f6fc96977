"""The parts of a study's report. Their text is plain: each output format escapes it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import matplotlib.figure
import pandas as pd

from symclass.reporting.words import number

# How to show a table. Each heading maps to a function of the row, or to "column" or
# "column:format".
Columns = dict[str, Any]


@dataclass
class Captioned:
    """A table or a figure. `name` names its files. The first sentence of `text` is its title."""

    name: str
    text: str

    def __post_init__(self) -> None:
        self.title, _, self.caption = self.text.partition(". ")


@dataclass
class Table(Captioned):
    """A table, whose `data` goes to a TSV file and whose `view` goes to the report and to LaTeX.

    `columns` says how to format `data`, or is the formatted table itself. The first `grouped`
    columns show a value only where it changes. A `folded` table is shown on a click.
    """

    data: pd.DataFrame
    columns: Columns | pd.DataFrame
    grouped: int = 0
    folded: bool = False

    @cached_property
    def view(self) -> pd.DataFrame:
        """The table as a reader sees it, with text in every cell."""
        if isinstance(self.columns, pd.DataFrame):
            view = self.columns.fillna("").astype(object)
        else:
            cells = self.columns.values()
            rows = [[_format(row, cell) for cell in cells] for row in self.data.itertuples()]
            view = pd.DataFrame(rows, columns=list(self.columns), dtype=object)
        for n_keys in range(self.grouped, 0, -1):
            keys = view.iloc[:, :n_keys]
            view.iloc[(keys == keys.shift()).all(axis=1).to_numpy(), n_keys - 1] = ""
        return view


def _format(row: Any, cell: Any) -> str:
    if callable(cell):
        return cell(row)
    column, _, spec = cell.partition(":")
    value = getattr(row, column)
    return value if isinstance(value, str) else number(value, spec or ",.0f")


@dataclass
class Figure(Captioned):
    """A figure, drawn on demand. A `wide` one fills both columns of a two-column page."""

    draw: Callable[[], matplotlib.figure.Figure]
    wide: bool = False


@dataclass
class Listing:
    title: str
    text: str
    folded: bool = True


@dataclass
class Notice:
    text: str


Block = str | Table | Figure | Listing | Notice


@dataclass
class Section:
    """One topic of a report. Its `findings` are sentences for the summary at the top.

    A section that is not `shown` has too little data to say anything. Its tables are still written,
    for programs that read them.
    """

    title: str
    blocks: list[Block]
    findings: list[str] = field(default_factory=list)
    shown: bool = True


@dataclass
class Report:
    """A study's whole report. `design` holds the paragraphs that say what was run."""

    study: str
    introduction: list[Block]
    design: list[str]
    all_sections: list[Section]

    def __post_init__(self) -> None:
        self.title = f"symclass study: {self.study}"
        self.sections = [section for section in self.all_sections if section.shown]
        self.tables = _blocks_of_type(Table, self.all_sections)
        self.figures = _blocks_of_type(Figure, self.sections)


def _blocks_of_type(kind: type, sections: list[Section]) -> list[Any]:
    return [block for section in sections for block in section.blocks if isinstance(block, kind)]
