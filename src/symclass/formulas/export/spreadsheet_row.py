"""The cell formulas of one row of an exported workbook."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from openpyxl.utils import get_column_letter as letter

from symclass.formulas.export.deployment import GAP_WORDS, boolean_words, logit, spellings
from symclass.formulas.export.infix import ARITHMETIC, Notation, plain_number, repeated_parts, write
from symclass.formulas.export.text import text_notation
from symclass.formulas.export.wording import Rule, cut_sign
from symclass.formulas.formula import Formula
from symclass.formulas.operators import LEAST_EXPONENT
from symclass.tables.cells import Column

ROW = "#"  # stands for the row's number
_TEMPLATES = ARITHMETIC | {
    "abs": "ABS({0})",
    "root": "SQRT({0})",
    "square": "POWER({0},2)",  # In a spreadsheet, -x^2 is the square of -x.
    "ln": "LN({0})",
    "exp": "EXP({0})",
    "min": "MIN({0},{1})",
    "max": "MAX({0},{1})",
    "if_greater": "IF({0}>{1},{2},{3})",
    "if_equal": "IF({0}={1},{2},{3})",
}
# A cell's formula may have 8,192 characters, and 64 levels of functions.
_LARGEST, _DEEPEST = 170, 12


@dataclass
class Row:
    """From the left: cells to type in, results, and steps. The last two have a header and text."""

    entries: list[Column]
    read: list[Column]  # the entries that the formula uses
    n_results: int
    results: list[tuple[str, str]] = field(default_factory=list)
    steps: list[tuple[str, str]] = field(default_factory=list)
    lists: list[Sequence[str]] = field(default_factory=list)  # the rows of the sheet `lists`
    # By an entry's place, from 1: the range of its categories, and the step that has its value.
    choices: dict[int, str] = field(default_factory=dict)
    values: dict[int, str] = field(default_factory=dict)

    def next_step(self, ahead: int = 1) -> str:
        return letter(len(self.entries) + self.n_results + len(self.steps) + ahead) + ROW

    def step(self, header: str, text: str) -> str:
        """Add a step. Returns its cell."""
        self.steps.append((header, text))
        return self.next_step(0)

    def listed(self, texts: Sequence[str]) -> str:
        """The range that holds these texts."""
        if texts not in self.lists:
            self.lists.append(texts)
        number = self.lists.index(texts) + 1
        return f"lists!$A${number}:${letter(len(texts))}${number}"

    def is_one_of(self, cell: str, texts: Sequence[str]) -> str:
        # MATCH and COUNTIF would take * and ? in the text for wildcards.
        return f"SUMPRODUCT(--EXACT({cell},LOWER({self.listed(texts)})))>0"


def scoring_row(
    formula: Formula, columns: Sequence[Column], rule: Rule, copy: Sequence[str]
) -> Row:
    read = [columns[j] for j in formula.used_columns()]
    # As text, an identifier keeps its leading zeros.
    extra = [Column(name, "category") for name in copy if name not in {c.name for c in read}]
    row = Row(extra + read, read, 1 + len(formula.labels))
    in_use = row.step("row in use", _in_use(row))
    leaves = _inputs(row, formula, columns)
    if row.values:  # An error in a branch that is not taken would go unseen.
        numbers = _span(list(row.values.values()))
        in_use = row.step("row is readable", f"IF({in_use},SUM({numbers})*0=0,FALSE)")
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


def _inputs(row: Row, formula: Formula, columns: Sequence[Column]) -> dict[int, str]:
    """Add the steps that read the entries. Returns the cell of each node that reads a column."""
    bare, texts, gaps, values = formula.columns_without_gaps(), {}, {}, {}
    for j in formula.used_columns():
        column, place = columns[j], row.entries.index(columns[j]) + 1
        cell = letter(place) + ROW
        # Spreadsheets write TRUE and 2.5 as text in the language of their user.
        written = f'IF(ISNUMBER({cell}),SUBSTITUTE({cell}&"",",","."),LOWER(TRIM({cell})))'
        written = f'IF(ISLOGICAL({cell}),IF({cell},"true","false"),{written})'
        texts[j] = row.step(f"{column.name}, as text", f'IF(ISNA({cell}),"",{written})')
        gaps[j] = f'OR({texts[j]}="",{row.is_one_of(texts[j], GAP_WORDS[1:])})'
        if column.categories:
            row.choices[place] = row.listed(column.categories)
        if column.kind != "category":
            value = _value(row, column, cell, texts[j], gaps[j], "NA()" if j in bare else '""')
            values[j] = row.values[place] = row.step(f"{column.name}, as a number", value)
            gaps[j] = f'{values[j]}=""'
    leaves, headers = {}, text_notation(formula, {}).leaves
    for position, (name, arguments, value) in enumerate(formula.nodes):
        if name == "column":
            leaves[position] = values.get(int(value), "")
        elif name in ("coalesce", "is_missing", "in_set"):
            j = int(formula.nodes[arguments[0]].value)
            if name == "coalesce":
                text = f"IF({gaps[j]},{_number(value)},{values[j]})"
            elif name == "in_set":
                text = f"IF({row.is_one_of(texts[j], spellings(value, columns[j]))},1,0)"
            else:
                text = f"IF({gaps[j]},1,0)"
            leaves[position] = row.step(headers[position], text)
    return leaves


def _value(row: Row, column: Column, cell: str, text: str, is_gap: str, gap: str) -> str:
    """A number, `gap` in a gap, or #N/A."""
    if column.kind == "boolean":  # As in `predict`, any other word is a gap.
        yes, no = (row.is_one_of(text, boolean_words(value)) for value in (True, False))
        return f"IF({yes},1,IF({no},0,{gap}))"
    if column.kind != "date":
        return f"IF(ISNUMBER({cell}),{cell},IF({is_gap},{gap},NA()))"
    # Of dates as text, only ISO 8601 means the same in every country.
    iso = f'AND(MID({text},5,1)="-",MID({text},8,1)="-")'
    typed = f'IF({iso},IFERROR(VALUE(SUBSTITUTE({text},"t"," ")),NA()),NA())'
    serial = f"IF(ISNUMBER({cell}),{cell},{typed})"
    return f"IF({is_gap},{gap},ROUND(({serial}-DATE(1970,1,1))*86400,3)/86400)"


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
