"""Save a model with the files that go with it, and export its formula to other languages."""

import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from symclass._files import write_folder
from symclass.errors import TableError, option
from symclass.formulas.export.dialects import dialect_named
from symclass.formulas.export.latex import latex_source
from symclass.formulas.export.python import python_source
from symclass.formulas.export.sql import sql_source
from symclass.formulas.export.steps import expectation
from symclass.model.model import Model
from symclass.model.store import (
    FORMULA_FILE,
    PAGE_FILE,
    REPORT_FILES,
    listed_files,
    model_files,
)
from symclass.tables.notes import Note, note
from symclass.tables.overrides import COLUMNS_FILE

Report = Callable[[], dict[str, str]]  # It draws a report, and returns each file's text by name.


class SavingWarning(UserWarning):
    """The model was saved, but not where it was asked to be."""


def save(model: Model, report: Report | None, folder: Path, force: bool) -> list[Note]:
    """Write the model to `folder`, and then its columns.yaml, formula.py and any report.

    Returns notes on those further files that could not be made. Without `force`, a file that exists
    already raises TableError.
    """
    makers: dict[str, Report] = {COLUMNS_FILE: lambda: {COLUMNS_FILE: model.schema.to_yaml()}}
    if model.formula:
        makers[FORMULA_FILE] = lambda: {
            FORMULA_FILE: python_source(model.additive, model.schema, model.decision)
        }
    if report:
        makers[PAGE_FILE] = report
    companions = [*makers, *(REPORT_FILES if report else ())]
    files = model_files(model, companions)
    taken = [name for name in (*files, *companions) if (folder / name).exists()]
    if taken and not force:
        raise TableError(
            f"The file {folder / taken[0]} was created meanwhile, and may not be overwritten."
        )
    write_folder(folder, files, stale=listed_files(folder))

    problems = []
    for name, make in makers.items():
        try:
            write_folder(folder, {file: text.encode() for file, text in make().items()}, [])
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            problem = f"The model is saved in {folder}, but {name} is not ({cause})."
            problems.append(note("not_saved", problem=problem))
    return problems


def save_somewhere(model: Model, report: Report, out: Path, force: bool, notes: list[Note]) -> Path:
    """Save to `out`, or else beside it, or else among the temporary files. Return the folder used.

    `out` was free before the search, but its disk may have filled since. Any problems are appended
    to `notes`.
    """
    try:
        notes += save(model, report, out, force)
        return out
    except (OSError, TableError) as error:
        problem = str(error).rstrip(".")

    def save_within(parent: Path | None) -> Path:
        folder = Path(tempfile.mkdtemp(prefix=f"{out.absolute().name}-", dir=parent))
        notes.extend(save(model, report, folder, False))
        return folder

    try:
        folder = save_within(out.absolute().parent)
    except (OSError, TableError):
        folder = save_within(None)
    notes.append(note("saved_elsewhere", folder=folder, out=out, problem=problem))
    warnings.warn(notes[-1], SavingWarning, stacklevel=3)
    return folder


def save_report(report: Report, folder: Path) -> None:
    """Write a report by itself, in the place of any earlier one."""
    files = {name: text.encode() for name, text in report().items()}
    write_folder(folder, files, stale=REPORT_FILES)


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
