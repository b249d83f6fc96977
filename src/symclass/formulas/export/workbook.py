"""A model as a workbook whose cells compute the prediction, in Excel or LibreOffice.

The sheet `data` has one case in each row: its inputs, its results, and then the steps between them.
The sheet `model` has the classes and the decision rule, and the sheet `lists` has the categories.
The user's text never appears within a cell formula. It is stored in text cells, to which the
formulas refer.
"""

import io
import re
from collections.abc import Sequence
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter as letter
from openpyxl.worksheet.datavalidation import DataValidation

from symclass.errors import TableError, option
from symclass.formulas.additive import AdditiveModel
from symclass.formulas.decision import Decision
from symclass.formulas.export.document import Writer
from symclass.formulas.export.infix import ARITHMETIC, Notation, plain_number
from symclass.formulas.export.steps import (
    Calculation,
    Program,
    Special,
    When,
    expectation,
    is_case_sensitive,
    spellings,
)
from symclass.formulas.export.text import TEXT
from symclass.tables.parsers import Column
from symclass.tables.parsers.text import BOOLEANS
from symclass.tables.parsers.times import SECONDS

DEFAULT_ROWS = 1000
_MAX_ROWS = 1_048_575  # Excel's limit, without the header
_MAX_COLUMNS = 16_384
_LONGEST_SUM = 3000  # characters, which leaves room for row numbers within a cell's 8,192
_MAX_CASES = 40  # nested IFs in one cell, which leaves room within Excel's 64 levels of nesting
_ROW = "~"  # In a cell reference such as B~, this stands for the number of the row.
_USUAL_SIZE, _LARGEST_SIZE = 2e7, 5e8  # characters in all cell formulas: by default, and at most
_BOLD, _GREY, _CODE = Font(bold=True), Font(color="6E7781"), Font(name="Consolas")
_ENTRY, _RESULT, _WRONG = (
    PatternFill("solid", start_color=colour, end_color=colour)
    for colour in ("FFF7E3", "DDEBF7", "F8B4A8")
)
_FORMATS = {"category": "@", "date": "yyyy-mm-dd", "duration": "[h]:mm:ss"}


def workbook_bytes(
    model: AdditiveModel,
    columns: Sequence[Column],
    decision: Decision,
    rows: int | None = None,
    copy: Sequence[str] = (),
    description: str = "",
) -> bytes:
    """Return the contents of an xlsx file that computes the model's predictions.

    The cell formulas are prepared in `rows` rows. The default is 1,000, or fewer for a large
    formula. `copy` names further columns to type in, such as an identifier. `description` is shown
    on the sheet `model`.
    """
    row = Row(model, columns, decision, copy)
    size = sum(len(text) + 30 for text in row.formulas)
    rows = min(DEFAULT_ROWS, int(_USUAL_SIZE // size) + 1) if rows is None else rows
    most = min(_MAX_ROWS, int(_LARGEST_SIZE // size))
    if not 1 <= rows <= most:
        raise TableError(
            f"Ask for 1 to {most:,} rows: a workbook of this formula can hold no more."
        )
    book = Workbook(write_only=True)
    _write_data(book.create_sheet("data"), row, rows)
    _write_model(book.create_sheet("model"), row, decision, description, rows)
    lists = book.create_sheet("lists")
    for texts in row.lists:
        lists.append([_cell(lists, text) for text in texts])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


class Row(Program):
    """The cell formulas of one row of the sheet `data`. `Program` documents the methods.

    From left to right, a row has the `entries` that the user types in, the `results`, and the
    `steps`.
    """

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

    def __init__(
        self,
        model: AdditiveModel,
        columns: Sequence[Column],
        decision: Decision,
        copy: Sequence[str],
    ) -> None:
        super().__init__(model, columns)
        self.notation = Notation(self._TEMPLATES, self.number, enclosed=["square"])
        self.used = [columns[j] for j in model.used_columns()]
        names = {column.name for column in self.used}
        self.entries = [*(Column(name, "") for name in copy if name not in names), *self.used]
        self.entries = self.entries or [Column("case", "")]
        self.lists: list[Sequence[str]] = []  # the rows of the sheet `lists`
        # By a column's name: the letter of a step that shows an error if the entry is not valid.
        self.checks: dict[str, str] = {}
        has_categories = any(column.kind == "category" for column in self.used)
        self._n_results = 1 + len(model.labels) + bool(self.card) + has_categories
        self.results = self._results(decision)

    @property
    def formulas(self) -> list[str]:
        """The cell formulas of the results and the steps. They are blank in an empty row."""
        is_blank = f"COUNTA($A{_ROW}:${letter(len(self.entries))}{_ROW})=0"
        expressions = [*self.results.values(), *(step.expression for step in self.steps)]
        return [f'=IF({is_blank},"",{expression})' for expression in expressions]

    def add(self, name: str, stage: str, expression: str) -> str:
        """Add a step in the next free column of the sheet, and return the reference to its cell."""
        self.steps.append(Calculation(name, stage, expression))
        place = len(self.entries) + self._n_results + len(self.steps)
        if place > _MAX_COLUMNS:
            raise TableError(
                "This formula needs more columns than a sheet has; select a smaller one with "
                f"{option('max_nodes')}, or export it to Python."
            )
        if stage == "inputs":
            self.checks[name] = letter(place)
        return letter(place) + _ROW

    def add_sum(self, name: str, stage: str, pieces: list[str]) -> str:
        """Add a sum. If it is the model's only score, each term gets a titled column of its own.

        Any other sum is split into several cells only if it is too long for one.
        """
        titles = self._summand_titles() if name in ("score", "points") else []
        name = "total" if name == "points" else name  # The results have a column of that name.
        if len(titles) == len(pieces) > 1:
            cells = [
                self.add(title, "terms", piece.removeprefix("+ "))
                for title, piece in zip(titles, pieces, strict=True)
            ]
            return self.add(name, stage, f"SUM({cells[0]}:{cells[-1]})")
        total = ""
        for piece in pieces:
            if len(total + piece) > _LONGEST_SUM and total:
                total = self.add("part", "parts", total)
            total = f"{total} {piece}" if total else piece.removeprefix("+ ")
        return self.add(name, stage, total)

    def _summand_titles(self) -> list[str]:
        if self.card:
            return [f"points for {self.columns[block.column].name}" for block in self.card.blocks]
        score = Writer(self.model, TEXT, self.columns).one_score()[-1]
        # A shape takes several lines. Its first, such as "by age", is the title.
        return [piece.partition(":\n")[0] for piece in score.pieces]

    def number(self, value: float) -> str:
        return plain_number(value).upper()

    def cases(self, whens: Sequence[When], otherwise: str | None = None) -> str:
        """Return nested IFs. If there are too many for one cell, the later ones become a step."""
        if len(whens) > _MAX_CASES:
            otherwise = self.add("part", "parts", self.cases(whens[_MAX_CASES:], otherwise))
            whens = whens[:_MAX_CASES]
        opening = "".join(f"IF({condition},{result}," for condition, result in whens)
        return f"{opening}{otherwise or 'NA()'}{')' * len(whens)}"

    def is_valid(self, step: str) -> str:
        return f"ISNUMBER({step})"

    def listed(self, texts: Sequence[str]) -> str:
        """Return the range of the sheet `lists` that holds `texts`. They are added if necessary."""
        if texts not in self.lists:
            self.lists.append(texts)
        number = self.lists.index(texts) + 1
        return f"lists!$A${number}:${letter(len(texts))}${number}"

    def _is_listed(self, text: str, words: Sequence[str]) -> str:
        """Return the condition that `text` is one of `words`.

        It uses EXACT, because MATCH and COUNTIF would take * and ? in a category for wildcards.
        """
        filled = list(filter(None, words))
        tests = [f'{text}=""'] if "" in words else []
        if filled:
            tests.append(f"SUMPRODUCT(--EXACT({text},{self.listed(filled)}))>0")
        return f"OR({','.join(tests)})" if len(tests) > 1 else tests[0]

    def is_in(self, j: int, members: Sequence[str]) -> str:
        return self._is_listed(self.categories[j], spellings(self.columns[j], members))

    def _entry(self, column: Column) -> str:
        return letter(self.entries.index(column) + 1) + _ROW

    def read_category(self, column: Column) -> str:
        text = f"TRIM({self._entry(column)})"
        return text if is_case_sensitive(column) else f"LOWER({text})"

    def read(
        self, column: Column, if_missing: str | None, specials: list[Special], result: str | None
    ) -> str:
        """Read an entry as `Program.read` specifies. An empty cell and the text NA are missing."""
        cell, if_missing = self._entry(column), if_missing or "NA()"
        whens = [(f'OR({cell}="",{cell}="NA")', if_missing)]
        if column.kind == "boolean":
            whens.append((f"ISLOGICAL({cell})", result or f"IF({cell},1,0)"))
            for bit in (1, 0):
                words = [word for word, meaning in BOOLEANS.items() if meaning == bit]
                whens.append((self._is_listed(f"LOWER(TRIM({cell}))", words), result or str(bit)))
            return self.cases(whens)
        whens.append((f"NOT(ISNUMBER({cell}))", "NA()"))
        for numbers, outcome in [*specials, (column.missing_numbers, if_missing)]:
            if numbers:
                whens.append((f"OR({cell}={{{','.join(map(self.number, numbers))}}})", outcome))
        value = cell
        if column.kind == "date":
            value = f"{cell}-DATE(1970,1,1)"
        elif column.kind == "duration" and column.unit != "days":
            # A sheet stores a time as a fraction of a day. A whole number was probably typed in the
            # column's own unit, so it is refused rather than read as days.
            whens.append((f"AND({cell}<>0,{cell}=INT({cell}))", "NA()"))
            value = f"ROUND({cell}*86400,3)/{self.number(SECONDS[column.unit])}"
        return self.cases(whens, result or value)

    def _results(self, decision: Decision) -> dict[str, str]:
        """Add all steps, and return the expressions of `Program.named_results`.

        On the sheet `model`, class k is in cell A(k + 2), with its threshold or prior beside it.
        """
        labels = self.model.labels
        probabilities = self._probabilities(self.scores())
        cells = [letter(len(self.entries) + 2 + k) + _ROW for k in range(len(labels))]
        if decision.positive is not None:
            positive = decision.positive
            test = f"{cells[positive]}{decision.cut_sign}model!$B${positive + 2}"
            prediction = f"IF({test},model!$A${positive + 2},model!$A${3 - positive})"
        else:
            ratios, scores = [], self.saturating_scores
            for k, label in enumerate(labels):
                ratio = f"{cells[k]}/model!$B${k + 2}"
                if scores:  # If rounding makes two probabilities equal, the larger score wins.
                    ratio += f"*IF({scores[k]}=MAX({','.join(scores)}),1+1E-12,1)"
                ratios.append(self.add(f"{label}, over its prior", "ratios", ratio))
            area = f"{ratios[0]}:{ratios[-1]}"
            prediction = f"INDEX(model!$A$2:$A${len(labels) + 1},MATCH(MAX({area}),{area},0))"
        return self.named_results(prediction, probabilities)

    def _probabilities(self, logits: list[str]) -> list[str]:
        """Return the softmax of `logits`. Exponents are limited, as an overflow is an error."""
        if len(logits) == 2:
            scored = int(logits[1] != "0")  # the class whose log odds the model computes
            log_odds = logits[scored] if "0" in logits else f"{logits[1]}-{logits[0]}"
            signs = ("", "-") if scored else ("-", "")
            return [f"1/(1+EXP(MIN({sign}({log_odds}),700)))" for sign in signs]
        largest = self.add("largest score", "odds", f"MAX({','.join(logits)})")
        odds = [
            self.add(f"odds of {label}", "odds", f"EXP(MAX({logit}-{largest},-700))")
            for label, logit in zip(self.model.labels, logits, strict=True)
        ]
        return [f"{cell}/SUM({odds[0]}:{odds[-1]})" for cell in odds]


def _cell(sheet: Any, value: Any, **style: Any) -> Any:
    """Return a cell with a fixed value. Text that starts with "=" stays text."""
    if isinstance(value, str):
        # xlsx writes a character that XML cannot hold as _xHHHH_. Text that already looks like that
        # has its underscore escaped.
        unsafe = r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)"
        cell = WriteOnlyCell(sheet, re.sub(unsafe, lambda m: f"_x{ord(m[0]):04X}_", value))
        cell.data_type, cell.quotePrefix = "s", True
    else:
        cell = WriteOnlyCell(sheet, value)
    for name, setting in style.items():
        setattr(cell, name, setting)
    return cell


def _write_data(sheet: Any, row: Row, rows: int) -> None:
    """Write the sheet `data`: its header, and the cell formulas in each of `rows` rows."""
    names = [column.name for column in row.entries] + list(row.results)
    steps = [f"{step.name}, as used" if step.stage == "inputs" else step.name for step in row.steps]
    for place, name in enumerate(names + steps, 1):
        sheet.column_dimensions[letter(place)].width = min(max(len(name) + 3, 13), 30)
    for place, column in enumerate(row.entries, 1):
        number_format = "0.0%" if column.percent else _FORMATS.get(column.kind, "General")
        sheet.column_dimensions[letter(place)].number_format = number_format
        _guide_entry(sheet, row, column, place)
    sheet.freeze_panes = "A2"
    fills = [_ENTRY] * len(row.entries) + [_RESULT] * len(row.results)
    sheet.append(
        [_cell(sheet, name, font=_BOLD, fill=fill) for name, fill in zip(names, fills, strict=True)]
        + [_cell(sheet, name, font=_GREY, alignment=Alignment(wrap_text=True)) for name in steps]
    )
    formulas = row.formulas
    for number in range(2, rows + 2):
        cells: list[Any] = [text.replace(_ROW, str(number)) for text in formulas]
        for place in range(1, 1 + len(row.model.labels)):
            cells[place] = WriteOnlyCell(sheet, cells[place])
            cells[place].number_format = "0.0000"
        sheet.append([None] * len(row.entries) + cells)


def _guide_entry(sheet: Any, row: Row, column: Column, place: int) -> None:
    """Give an entry a drop-down list of its categories, and colour it red if it is not valid."""
    area = f"{letter(place)}2:{letter(place)}{_MAX_ROWS + 1}"
    if column.categories:
        choices = DataValidation(
            "list", row.listed(column.categories), allow_blank=True, sqref=area
        )
        sheet.data_validations.append(choices)
    if column.name in row.checks:
        is_wrong = FormulaRule([f"ISERROR({row.checks[column.name]}2)"], fill=_WRONG)
        sheet.conditional_formatting.add(area, is_wrong)


def _write_model(sheet: Any, row: Row, decision: Decision, description: str, rows: int) -> None:
    """Write the sheet `model`: the classes with their threshold or priors, and the instructions."""
    sheet.column_dimensions["A"].width = sheet.column_dimensions["B"].width = 28
    numbers: list[float | None] = list(decision.shares or [1.0] * len(row.model.labels))
    heading = "Prior: the class with the largest probability / prior is predicted"
    if decision.positive is not None:
        numbers = [decision.cut if k == decision.positive else None for k in range(2)]
        heading = f"Threshold: predict this class if its probability is {decision.cut_sign} this"
    sheet.append([_cell(sheet, text, font=_BOLD) for text in ("Class", heading)])
    for label, number in zip(row.model.labels, numbers, strict=True):
        editable = [] if number is None else [_cell(sheet, number, fill=_ENTRY)]
        sheet.append([_cell(sheet, str(label) if isinstance(label, bool) else label), *editable])
    sections = {
        "How to use this workbook": [
            "Type or paste one case a row on the sheet data, under the yellow headers.",
            f"Its formulas fill {rows:,} rows. For more, copy a whole row downward.",
            "An empty cell is a missing value. If a whole row is missing, type NA in one cell.",
            "The grey columns show the way from the inputs to the results, step by step.",
            "#N/A means that a cell is not of its column's type. That cell turns red.",
            "The yellow numbers above are live: change one, and the predictions follow.",
        ],
        "What the columns hold": [
            f"{c.name}: {'a time such as 1:10:48' if c.kind == 'duration' else expectation(c)}"
            for c in row.used
        ],
        "The model, as exported": description.splitlines(),
    }
    for title, lines in sections.items():
        style = {"font": _CODE} if title.startswith("The model") else {}
        sheet.append([])
        sheet.append([_cell(sheet, title, font=_BOLD)])
        for line in lines:
            sheet.append([_cell(sheet, line, **style)])
