"""The steps of a model in SQL: reading the cells, and going from the scores to a prediction.

Steps get their final names only when `sql.py` lays out the query. Until then, an expression refers
to step 7 as "\\0" + "7" + "\\0". No name or category can hold the NUL character, so such a
reference cannot be confused with the user's text.
"""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from symclass.formulas.additive import AdditiveModel
from symclass.formulas.decision import Decision
from symclass.formulas.export.dialects import PORTABLE, Dialect
from symclass.formulas.export.infix import ARITHMETIC, Notation, is_long, plain_number
from symclass.formulas.export.steps import (
    Calculation,
    Level,
    Program,
    Special,
    When,
    is_case_sensitive,
    spellings,
)
from symclass.formulas.operators import OPERATORS
from symclass.tables.parsers import Column
from symclass.tables.parsers.text import fold

_FUNCTIONS = {
    "abs": "ABS({0})",
    "root": "SQRT({0})",
    "square": "POWER({0}, 2)",
    "ln": "LN({0})",
    "exp": "EXP({0})",
    "sin": "SIN({0})",
}
# None of these has an ELSE, which would turn NULL into a number. LEAST and GREATEST cannot be used:
# SQLite lacks them, and other databases skip NULL in them.
_CONDITIONS = {
    "min": "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END",
    "max": "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END",
    "if_greater": "CASE WHEN {0} > {1} THEN {2} WHEN {0} <= {1} THEN {3} END",
    "if_equal": "CASE WHEN {0} = {1} THEN {2} WHEN {0} <> {1} THEN {3} END",
}
_COMPARISONS = {"greater": ">", "less": "<", "equal": "="}
_OPPOSITES = {">": "<=", ">=": "<", "<": ">=", "=": "<>"}
_FEW_CATEGORIES = 8  # Up to this many get one WHEN each. More are tested with IN.
_MAX_SUMMANDS = 50  # without brackets, as SQLite limits the depth of an expression to 1,000
REFERENCE = re.compile("\0(\\d+)\0")  # to a step, by its number


class Query(Program):
    """The steps of one SQL query. See `Program` for the methods that it implements."""

    def __init__(
        self, model: AdditiveModel, columns: Sequence[Column], decision: Decision, dialect: Dialect
    ) -> None:
        super().__init__(model, columns)
        self.decision, self.dialect = decision, dialect
        self.as_double = dialect.translate("CAST({0} AS DOUBLE)").format
        self.as_text = dialect.translate("CAST({0} AS TEXT)").format
        templates = ARITHMETIC | _CONDITIONS
        if not model.evolved:
            # In SQLite, a CASE that yields an imputed value such as 7 has the type of that literal.
            # Without the cast, a ratio of two such values would be an integer division.
            templates["over"] = "{0} / " + self.as_double("{1}")
        for name, sql in _FUNCTIONS.items():
            templates[name] = dialect.translate(sql)
        for name, sign in _COMPARISONS.items():
            if dialect.has_booleans:
                sql = dialect.translate(f"CAST({{0}} {sign} {{1}} AS INTEGER)")
            else:
                sql = self.cases(
                    [(f"{{0}} {sign} {{1}}", "1"), (f"{{0}} {_OPPOSITES[sign]} {{1}}", "0")]
                )
            templates[name] = self.indicator(sql)
        self.notation = Notation(templates, self.number, enclosed=["square"])
        # The CASE expression that chooses a class: its opening, and each condition with its class.
        self._opening = "CASE"
        self._choices: list[tuple[str, int | None]] = []

    def add(self, name: str, stage: str, expression: str) -> str:
        self.steps.append(Calculation(name, stage, expression))
        return f"\0{len(self.steps) - 1}\0"

    def add_sum(self, name: str, stage: str, pieces: list[str]) -> str:
        return self.add(name, stage, joined(pieces))

    def number(self, value: float) -> str:
        """Return a numeric literal.

        In an evolved tree it has an exponent, or else SQL would compute 1 / 2 as 0. Other models
        cast their few divisors instead, and keep their short numbers plain.
        """
        text = plain_number(value)
        is_exact = not self.model.evolved and len(text) <= 10
        return text if is_exact or "e" in text else f"{text}e0"

    def indicator(self, expression: str) -> str:
        return self.as_double(expression) if self.model.evolved else expression

    def cases(self, whens: Sequence[When], otherwise: str | None = None) -> str:
        clauses = [f"WHEN {condition} THEN {result}" for condition, result in whens]
        return f"CASE {' '.join(clauses)}{f' ELSE {otherwise}' if otherwise else ''} END"

    def is_valid(self, step: str) -> str:
        return f"{step} IS NOT NULL"

    def source(self, name: str) -> str:
        """Return a column of the user's table."""
        # Unless it is qualified, SQLite takes the quoted name of an absent column for a string.
        return f"source.{self.dialect.identifier(name)}"

    def is_in(self, j: int, members: Sequence[str]) -> str:
        literals = list(map(self.dialect.literal, spellings(self.columns[j], members)))
        return _one_of(self.categories[j], literals)

    def switch(self, j: int, levels: list[Level], otherwise: str) -> str:
        column = self.columns[j]
        results = {text: result for names, result in levels for text in spellings(column, names)}
        if len(results) > _FEW_CATEGORIES:
            return super().switch(j, levels, otherwise)
        return self._lookup(self.categories[j], results, otherwise)

    def _lookup(self, text: str, results: dict[str, str], otherwise: str | None = None) -> str:
        """Return CASE `text` WHEN key THEN result ..., for the keys of `results`."""
        whens = [(self.dialect.literal(key), result) for key, result in results.items()]
        return self.cases(whens, otherwise).replace("CASE", f"CASE {text}", 1)

    def read_category(self, column: Column) -> str:
        """Return a cell's cleaned text, as `Program.read_category` specifies. NULL becomes ''."""
        cell = self.as_text(self.source(column.name))
        text = f"TRIM({cell})" if is_case_sensitive(column) else f"LOWER(TRIM({cell}))"
        text = self.dialect.exact.format(f"COALESCE({text}, '')")
        if not (self.dialect.recomputes and 0 < len(column.categories) <= _FEW_CATEGORIES):
            return text
        # A cell that is spelled as in training skips the trimming and the change of case.
        keys = {
            name: self.dialect.literal(spellings(column, [name])[0]) for name in column.categories
        }
        return self._lookup(cell, keys, text)

    def read(
        self, column: Column, if_missing: str | None, specials: list[Special], result: str | None
    ) -> str:
        """Read a cell as `Program.read` specifies. Text in a numeric column gives no value."""
        cell, dialect = self.source(column.name), self.dialect
        missing = if_missing or "NULL"
        if column.kind == "boolean":
            return self._read_boolean(column, missing, result)
        if column.kind == "date":
            is_date = (dialect.is_date.format(cell), result or dialect.days.format(cell))
            return self.cases([(f"{cell} IS NULL", missing), is_date])

        # A column may hold single precision, so each special number is also tested in that form.
        by_result: dict[str, list[float]] = defaultdict(list)
        for numbers, outcome in [*specials, (column.missing_numbers, missing)]:
            for number in numbers:
                by_result[outcome] += dict.fromkeys([number, _float32(number)])
        if result is None:
            for split in self._fragile_splits(column):
                by_result[self.number(split)].append(_float32(split))
        tests = {
            outcome: _one_of(cell, list(map(self.number, numbers)))
            for outcome, numbers in by_result.items()
        }
        is_missing = f"{cell} IS NULL"
        if missing in tests:
            is_missing += f" OR {tests.pop(missing)}"
        whens = [(is_missing, missing), *((test, outcome) for outcome, test in tests.items())]

        codes = by_result[missing]
        if dialect.recomputes and codes and if_missing and not (result or tests or 0 in codes):
            # Most cells lie between the codes, and one test settles them. It also excludes text,
            # which SQLite sorts after all numbers.
            low = max((math.floor(code) + 1 for code in codes if code < 0), default=-1e300)
            high = min((math.ceil(code) - 1 for code in codes if code > 0), default=1e300)
            imputed = f"COALESCE({cell}, {if_missing})"
            is_usual = f"{imputed} BETWEEN {self.number(low)} AND {self.number(high)}"
            whens.insert(0, (is_usual, self.as_double(imputed)))
        return self.cases(
            [*whens, (dialect.is_number.format(cell), result or self.as_double(cell))]
        )

    def _fragile_splits(self, column: Column) -> list[float]:
        """Return the column's split points whose comparison would flip in single precision.

        `predict` reads the float32 that prints as 1.1 as exactly 1.1. A database reads it as
        1.10000002, which is greater than a split point at 1.1.
        """
        model, splits = self.model, set()
        for name, arguments, _ in model.nodes:
            if name not in _COMPARISONS:
                continue
            left, right = (model.nodes[i] for i in arguments)
            if left.name not in ("coalesce", "column") or right.name != "constant":
                continue
            compare, split = OPERATORS[name].function, right.value
            flips = compare(_float32(split), split) != compare(split, split)
            if flips and self.columns[model.column_of(arguments[0])] is column:
                splits.add(split)
        return sorted(splits)

    def _read_boolean(self, column: Column, if_missing: str, result: str | None) -> str:
        """Read a boolean through its text, as the column may hold booleans, numbers or words."""
        no, yes = column.categories or ("false", "true")
        if_no, if_yes = result or "0", result or "1"
        words = dict.fromkeys([fold(no), "false", "0", "0.0"], if_no)
        words |= dict.fromkeys([fold(yes), "true", "1", "1.0"], if_yes)
        words[""] = if_missing
        value = self._lookup(self.read_category(Column(column.name)), words)
        if self.dialect.recomputes:  # The two usual spellings are tested first, without cleaning.
            usual = {"0": if_no, "1": if_yes} if fold(yes) == "true" else {no: if_no, yes: if_yes}
            value = self._lookup(self.as_text(self.source(column.name)), usual, value)
        return value if result else self.indicator(value)

    def results(self) -> dict[str, str]:
        """Add all steps, and return the expressions of `Program.named_results`."""
        logits = self.scores()
        if self.model.link.name == "ordinal":
            logits = [self.add_score(k, [logit]) for k, logit in enumerate(logits)]
        probabilities = self._two_classes(logits) if len(logits) == 2 else self._softmax(logits)
        if all(type(label) in (int, float) for label in self.model.labels):
            labels = list(map(repr, self.model.labels))
        else:
            labels = [self.dialect.literal(str(label)) for label in self.model.labels]
        return self.named_results(self.by_prediction(labels), probabilities)

    def _two_classes(self, logits: list[str]) -> list[str]:
        """Return the two probabilities, and set how the class is chosen from them."""
        scored = int(logits[1] != "0")  # the class whose log odds the model computes
        log_odds = _difference(logits[scored], logits[1 - scored])
        if not REFERENCE.fullmatch(log_odds):
            log_odds = f"({log_odds})"
        if self.dialect is PORTABLE:  # This is the logistic function too, but it cannot overflow.
            logistic = f"0.5 + 0.5 * TANH(0.5 * {log_odds})"
        else:
            logistic = f"1 / (1 + {self.dialect.exp.format(f'-{log_odds}')})"
        probability = self.add("probability", "probabilities", logistic)
        probabilities = [f"1 - {probability}"]
        probabilities.insert(scored, probability)

        # Both conditions are written out. An ELSE would predict a class for a NULL probability.
        decision = self.decision
        positive, sign = decision.positive or 0, decision.cut_sign
        tests = [
            f"{probabilities[positive]} {s} {decision.cut!r}" for s in (sign, _OPPOSITES[sign])
        ]
        if self.dialect.recomputes:  # This form mentions the probability only once.
            self._opening = f"CASE {tests[0]}"
            tests = ["TRUE", "FALSE"]
        self._choices = [(tests[0], positive), (tests[1], 1 - positive)]
        return probabilities

    def _softmax(self, logits: list[str]) -> list[str]:
        """Return the probabilities of three or more classes, and set how the class is chosen."""
        probabilities = []
        for k, logit in enumerate(logits):
            # 1 / (1 + the odds of each other class against this one) cannot become inf / inf.
            differences = (_difference(other, logit) for other in logits[:k] + logits[k + 1 :])
            odds = [f"+ {self.dialect.exp.format(difference)}" for difference in differences]
            probabilities.append(f"1 / ({joined(['1', *odds])})")

        # A class wins if no earlier one has, and it is at least level with every later one.
        # Dividing probabilities by priors is the same as adding margins to the logits.
        priors = self.decision.shares
        scores = logits if priors else self.saturating_scores or logits
        total = " + ".join(score for score in scores if score != "0") or "0"
        self._choices = [(f"{total} IS NULL", None)]
        for k, score in enumerate(scores):
            later = [
                self.line(math.log(priors[k] / priors[i]) if priors else 0, 1, scores[i])
                for i in range(k + 1, len(scores))
            ]
            self._choices.append((" AND ".join(f"{score} >= {other}" for other in later), k))
        return probabilities

    def by_prediction(self, results: Sequence[str]) -> str:
        """Return the one of `results` that belongs to the predicted class."""
        clauses = []
        for condition, k in self._choices:
            result = "NULL" if k is None else results[k]
            clauses.append(f"WHEN {condition} THEN {result}" if condition else f"ELSE {result}")
        return ("\n    " if len(clauses) > 2 else " ").join([self._opening, *clauses]) + " END"


def _difference(first: str, second: str) -> str:
    if second == "0":
        return first
    return f"-{second}" if first == "0" else f"{first} - {second}"


def _float32(value: float) -> float:
    """Return the nearest number of single precision, unless the value is too large for one."""
    return float(np.float32(value)) if abs(value) < 1e38 else value


def _one_of(value: str, options: list[str]) -> str:
    return f"{value} = {options[0]}" if len(options) == 1 else f"{value} IN ({', '.join(options)})"


def joined(pieces: list[str]) -> str:
    """Return a sum as text, with one term on each line if it is long.

    A very long sum is split into runs in brackets, which keeps its depth within SQLite's limit.
    """
    if len(pieces) > _MAX_SUMMANDS:
        runs = (
            pieces[start : start + _MAX_SUMMANDS] for start in range(0, len(pieces), _MAX_SUMMANDS)
        )
        pieces = [f"+ ({joined(run)})" for run in runs]
    return ("\n      " if is_long(pieces) else " ").join(pieces).removeprefix("+ ")
