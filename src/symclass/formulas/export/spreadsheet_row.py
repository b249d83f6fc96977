"""The cell formulas of one row of an exported workbook."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from openpyxl.utils import get_column_letter as letter

from symclass.formulas.export.cells.columns import read_inputs
from symclass.formulas.export.cells.language import Cell, Language
from symclass.formulas.export.deployment import logit
from symclass.formulas.export.infix import ARITHMETIC, Notation, plain_number, repeated_parts, write
from symclass.formulas.export.wording import Rule, cut_sign
from symclass.formulas.formula import Formula
from symclass.formulas.operators import LEAST_EXPONENT
from symclass.tables.cells import Column
from symclass.tables.cells.durations import SECONDS
from symclass.tables.errors import TableError

ROW = "#"  # stands for the row's number
_TEMPLATES = ARITHMETIC | {
    "abs": "ABS({0})",
    "root": "SQRT({0})",
    "square": "POWER({0},2)",  # In a spreadsheet, -x^2 is the square of -x.
    "ln": "LN({0})",
    "exp": "EXP({0})",
    "sin": "SIN({0})",
    "tanh": "TANH({0})",
    "min": "MIN({0},{1})",
    "max": "MAX({0},{1})",
    "if_greater": "IF({0}>{1},{2},{3})",
    "if_equal": "IF({0}={1},{2},{3})",
}
# A cell's formula may have 8,192 characters, and 64 levels of functions.
_LARGEST, _DEEPEST, _MOST_COLUMNS = 170, 12, 16_384


@dataclass
class Row(Language):
    """From the left: cells to type in, results, and steps. The last two have a header and text."""

    templates = {  # noqa: RUF012
        "length": "LEN({})",
        "lower": "LOWER({})",
        "trim": "TRIM({})",
        "replace": "SUBSTITUTE({},{},{})",
        "part": "MID({},{},{})",
        "join": "{}&{}",
        "same": "EXACT({},{})",
        "number": '_xlfn.NUMBERVALUE({},".",",")',  # VALUE follows its user's language.
        "double": "{}",
        "floor": "INT({})",
    }

    entries: list[Column]
    read: list[Column]  # the entries that the formula uses
    n_results: int
    results: list[tuple[str, str]] = field(default_factory=list)
    steps: list[tuple[str, str]] = field(default_factory=list)
    lists: list[Sequence[Any]] = field(default_factory=list)  # the rows of the sheet `lists`
    totals: set[int] = field(default_factory=set)  # the steps whose header is their column's sum
    readable: dict[int, str] = field(default_factory=dict)  # by an entry's place, from 1
    reading: str = ""  # the name of the column whose steps are being added

    def next_step(self, ahead: int = 1) -> str:
        if (place := len(self.entries) + self.n_results + len(self.steps) + ahead) > _MOST_COLUMNS:
            raise TableError(
                "This formula needs more columns than a sheet has; select a smaller one with "
                "--max-nodes, or export it --to python."
            )
        return letter(place) + ROW

    def step(self, name: str, expression: str) -> str:
        self.steps.append((f"{self.reading}: {name}" if self.reading else name, expression))
        return self.next_step(0)

    def listed(self, texts: Sequence[Any]) -> str:
        """The range that holds these texts."""
        if texts not in self.lists:
            self.lists.append(texts)
        number = self.lists.index(texts) + 1
        return f"lists!$A${number}:${letter(len(texts))}${number}"

    def cell(self, column: Column) -> Cell:
        self.reading, cell = column.name, letter(self.entries.index(column) + 1) + ROW
        # Spreadsheets write TRUE and 2.5 as text in the language of their user.
        cases = [
            (f"ISNA({cell})", '""'),
            (f"ISLOGICAL({cell})", f'IF({cell},"true","false")'),
            (f"ISNUMBER({cell})", f'SUBSTITUTE({cell}&"",",",".")'),
        ]
        text, value, form = self.first(cases, f'{cell}&""'), cell, f'LEFT(CELL("format",{cell}))'
        if column.kind == "date":
            value = f"ROUND(({cell}-DATE(1970,1,1))*86400,3)/86400"
        elif column.kind == "duration":  # What is typed as a time is stored in days.
            value = f'IF({form}="D",ROUND({cell}*86400,3)/{SECONDS[column.unit]:g},{cell})'
        elif column.unit == "%":
            value = f'IF({form}="P",ROUND({cell}*100,12),{cell})'
        return Cell(self.step("as text", text), f"ISNUMBER({cell})", value)

    def in_any_row(self, name: str, condition: str) -> str:
        self.totals.add(len(self.steps))
        return f"{self.step(name, f'IFERROR(IF({condition},1,0),0)').replace(ROW, '$1')}>0"

    def literal(self, text: str) -> str:
        """Letters may be the user's, and those stay in cells of text."""
        plain = re.fullmatch(r"[-+.,:/ ~'()<=>%\d]*", text, re.ASCII)
        return f'"{text}"' if plain else self.listed([text]).partition(":")[0]

    def constant(self, number: float) -> str:
        return _number(number)

    def one_of(self, value: str, options: Sequence[str] | Sequence[float]) -> str:
        if list(options) == [""]:
            return f'{value}=""'
        if texts := [option for option in options if isinstance(option, str)]:
            # MATCH and COUNTIF would take * and ? in the text for wildcards.
            return f"SUMPRODUCT(--EXACT({value},{self.listed(texts)}))>0"
        return f"SUMPRODUCT(--({value}={self.listed(options)}))>0"

    def only(self, characters: str, value: str) -> str:
        places = f"ROW(lists!$A$1:INDEX(lists!$A:$A,LEN({value})+1))"
        found = f'FIND(MID({value}&"0",{places},1),{self.literal(characters)})'
        return f"SUMPRODUCT(--ISERROR({found}))=0"

    def all(self, *conditions: str) -> str:
        return f"AND({','.join(conditions)})"

    def any(self, *conditions: str) -> str:
        return f"OR({','.join(conditions)})"

    def first(self, cases: Sequence[tuple[str, object]], otherwise: object) -> str:
        return (
            "".join(f"IF({test},{value}," for test, value in cases)
            + f"{otherwise}{')' * len(cases)}"
        )


def scoring_row(
    formula: Formula, columns: Sequence[Column], rule: Rule, copy: Sequence[str]
) -> Row:
    read = [columns[j] for j in formula.used_columns()]
    # As text, an identifier keeps its leading zeros.
    extra = [Column(name, "category") for name in copy if name not in {c.name for c in read}]
    row = Row(extra + read, read, 1 + len(formula.labels))
    in_use = row.step("row in use", _in_use(row))
    leaves, readable, answered = read_inputs(row, formula, columns)
    row.reading = ""
    row.readable = {row.entries.index(columns[j]) + 1: cell for j, cell in readable.items()}
    in_use = row.step("row is readable", f"IF({in_use},IF({answered},TRUE,NA()),FALSE)")
    scores, probabilities = _scores(row, formula, leaves)
    chosen = _decision(row, formula, rule, scores, probabilities)
    label = f"INDEX(model!$A$2:$A${1 + len(formula.labels)},{chosen})"
    names = ["prediction", *(f"probability_{label}" for label in formula.labels)]
    texts = [f'IF({in_use},{text},"")' for text in (label, *probabilities)]
    row.results = list(zip(names, texts, strict=True))
    return row


def _span(cells: Sequence[str]) -> str:
    return f"{cells[0]}:{cells[-1]}"


def _in_use(row: Row) -> str:
    """Whether anything is typed in this row or below, under the headers as they were exported."""
    if not row.entries:
        return "TRUE"
    last, names = letter(len(row.entries)), row.listed([column.name for column in row.entries])
    same = f"SUMPRODUCT(--EXACT($A$1:${last}$1,{names}))={len(row.entries)}"
    return f"IF({same},COUNTA($A{ROW}:INDEX(${last}:${last},ROWS($A:$A)))>0,NA())"


def _number(value: float) -> str:
    return plain_number(value).upper()


def _scores(row: Row, formula: Formula, leaves: dict[int, str]) -> tuple[list[str], list[str]]:
    """Add the steps from inputs to probabilities. Returns the cells of scores and of those."""
    notation = Notation(_TEMPLATES, leaves, _number, row.next_step, enclosed=["square"])
    parts = repeated_parts(
        formula.nodes, formula.roots, 4, max_size=_LARGEST, max_depth=_DEEPEST, notation=notation
    )
    named, written = write(formula.nodes, formula.roots, notation, parts)
    for number, (_, pieces) in enumerate(named.values(), 1):
        row.step(f"part {number}", "".join(pieces).replace(" ", ""))

    def by_class(header: str, texts: Sequence[str]) -> list[str]:
        pairs = zip(formula.labels, texts, strict=True)
        return [row.step(f"{header} of {label}", text.replace(" ", "")) for label, text in pairs]

    scores = logits = by_class("score", ["".join(pieces) for pieces in written])
    if formula.one_vs_rest:
        logits = by_class("logit", [logit(formula, score, notation) for score in scores])
    least = _number(-LEAST_EXPONENT)
    odds = by_class("odds", [f"EXP(MAX({x}-MAX({_span(logits)}),{least}))" for x in logits])
    return scores, by_class("share of the odds", [f"{x}/SUM({_span(odds)})" for x in odds])


def _decision(
    row: Row, formula: Formula, rule: Rule, scores: list[str], probabilities: list[str]
) -> str:
    """The predicted class's place, from 1. Class k's threshold or share is in model!B{k + 2}."""
    if (k := rule.positive) is not None:
        return f"IF({probabilities[k]}{cut_sign(rule)}model!$B${k + 2},{k + 1},{2 - k})"
    weighed = _span(
        [
            row.step(f"weighed probability of {label}", f"{probabilities[k]}/model!$B${k + 2}")
            for k, label in enumerate(formula.labels)
        ]
    )
    # Where rounding levels two probabilities, the larger score wins.
    top = row.step("largest score", f"MATCH(MAX({_span(scores)}),{_span(scores)},0)")
    return f"IF(INDEX({weighed},{top})>=MAX({weighed}),{top},MATCH(MAX({weighed}),{weighed},0))"
