"""Export a saved model's formula to another language, from a table's columns to its labels."""

from collections.abc import Sequence

from symclass._errors import option
from symclass.formulas.export.dialects import dialect_named
from symclass.formulas.export.latex import latex_source
from symclass.formulas.export.python import python_source
from symclass.formulas.export.sql import sql_source
from symclass.formulas.export.steps import expectation
from symclass.model.model import Model
from symclass.tables.errors import TableError
from symclass.tables.notes import Note, note


def export(
    model: Model,
    to: str,
    *,
    table: str | None = None,
    dialect: str | None = None,
    reasons: int | None = None,
    copy: Sequence[str] = (),
    rows: int | None = None,
) -> bytes:
    """Return the contents of a file that computes the formula, or raise TableError.

    `to` is "sql", "xlsx", "python" or "latex". The keywords are the options of `symclass export`.
    """
    formula, columns, decision = model.additive, model.columns, model.decision
    for name, value, languages in [
        ("table", table, ["sql"]),
        ("dialect", dialect, ["sql"]),
        ("reasons", reasons, ["sql"]),
        ("copy", copy or None, ["sql", "xlsx"]),
        ("rows", rows, ["xlsx"]),
    ]:
        if value is not None and to not in languages:
            allowed = " or ".join(languages)
            raise TableError(f"{option(name)} goes only with {option('to')} {allowed}.")
    if "" in (table, *copy):
        raise TableError("The name of a table or a column cannot be empty.")
    n_reasons = 0 if reasons is None else model.reason_count(reasons)
    results = ["prediction", "unseen_category", *(f"probability_{y}" for y in model.classes)]
    if model.card:
        results.append("points")
    for place in range(1, n_reasons + 1):
        results += [f"reason_{place}", f"value_{place}", f"contribution_{place}"]
    for name in copy:
        if name.casefold() in map(str.casefold, results):
            raise TableError(f"Cannot copy {name!r}, as the results have a column of that name.")

    if to == "sql":
        return sql_source(
            formula,
            columns,
            decision,
            dialect_named(dialect),
            table=table or "data",
            copy=copy,
            reasons=n_reasons,
            term_means=model.term_means,
            description=model.describe(),
        ).encode()
    if to == "xlsx":
        from symclass.formulas.export.workbook import workbook_bytes

        return workbook_bytes(formula, columns, decision, rows, copy, model.describe())
    if to == "python":
        return python_source(formula, model.schema, decision).encode()
    if to == "latex":
        return latex_source(formula, columns, decision, model.validation).encode()
    raise TableError(f"Cannot export to {to!r}; choose sql, xlsx, python or latex.")


def export_notes(model: Model, to: str, dialect: str | None = None) -> list[Note]:
    """Return what the user should know before relying on an export."""
    notes = [note("formula_exported", classifier=model.classifier)] if model.black_box else []
    columns = model.needed_columns(formula=True) if to == "sql" else []
    if dialect is None and any(column.kind == "date" for column in columns):
        notes.append(note("dialect_needed"))
    for column in columns:
        if column.kind == "duration" or column.percent or column.affix:
            # The training table had text such as "$5" here, but the query takes numbers.
            notes.append(note("expected_input", column.name, expected=expectation(column)))
        if column.exact_name:
            notes.append(note("similar_names", column.name))
    return notes
