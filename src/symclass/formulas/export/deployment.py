"""What SQL and workbooks share: the spellings that a cell may have, and the link."""

from symclass.formulas.export.infix import Notation, operation
from symclass.formulas.formula import Formula
from symclass.formulas.operators import Binding
from symclass.tables.cells import Column
from symclass.tables.cells.words import BOOLEANS, MISSING, category_key

GAP_WORDS = sorted(MISSING)


def boolean_words(value: bool) -> list[str]:
    return [*(word for word, meant in BOOLEANS.items() if meant == value), f"{value:.1f}"]


def spellings(members: tuple[str, ...], column: Column) -> list[str]:
    """Texts to compare a cell with, once both are in lower case, to find one of `members`.

    Neither language can fold Unicode as `predict` does, and SQLite lowers only A to Z.
    """
    found: dict[str, str] = {}
    for member in members:
        key = category_key(member, column.literal)
        for text in (member.strip(), key, f"{key}.0", key.upper(), key.title(), key.capitalize()):
            if category_key(text, column.literal) == key:
                found.setdefault(text.encode().lower().decode(), text)
    return list(found.values())


def expectation(column: Column) -> str:
    """What a column must hold."""
    if column.kind == "duration":
        return f"a number of {column.unit}"
    if column.kind == "number":
        return "a fraction (0.5 is 50%)" if column.percent else "a number"
    return {"date": "a date", "boolean": "true or false", "category": "a category"}[column.kind]


def logit(formula: Formula, score: str, notation: Notation) -> str:
    """The softmax's input for the score that has this name. See `Formula.predict_proba`."""
    if not formula.one_vs_rest:
        return score
    if len(formula.roots) == 2:
        return f"{score} / {notation.number(2)}"
    return operation("log_sigmoid", [(score, Binding.ATOM)], notation)[0]
