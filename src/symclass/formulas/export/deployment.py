"""What SQL and workbooks share: what they ask of a column, and the link."""

from symclass.formulas.export.infix import Notation, operation
from symclass.formulas.formula import Formula
from symclass.formulas.operators import Binding
from symclass.tables.cells import Column
from symclass.tables.cells.units import shown_unit


def quantity(column: Column) -> str:
    """What a formula's number stands for, of a duration or a percentage."""
    return f"a number of {column.unit}" if column.kind == "duration" else "a fraction (0.5 is 50%)"


def expectation(column: Column) -> str:
    """What a column must hold."""
    if column.kind == "duration":
        return f"{quantity(column)}, or a time such as 1:10:48"
    if column.kind == "date":
        written = {None: "", True: " or 31/03/2024", False: " or 03/31/2024"}[column.day_first]
        return f"a date, or text such as 2024-03-31{written}"
    if column.percent:
        return f"{quantity(column)}, or text such as 50%"
    if column.kind == "number":
        unit = f" in {shown_unit(column.unit)}" if column.unit else ""
        return f"a number{unit}" + ", or text such as 1.234,5" * (column.decimal == ",")
    return {"boolean": "true or false", "category": "a category"}[column.kind]


def logit(formula: Formula, score: str, notation: Notation) -> str:
    """The softmax's input for the score that has this name. See `Formula.predict_proba`."""
    if not formula.one_vs_rest:
        return score
    if len(formula.roots) == 2:
        return f"{score} / {notation.number(2)}"
    return operation("log_sigmoid", [(score, Binding.ATOM)], notation)[0]
