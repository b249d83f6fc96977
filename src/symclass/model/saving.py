"""Save a model and the files that go with it, so that no later failure loses the model."""

import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

from symclass.formulas.export.python import python_source
from symclass.model.model import Model
from symclass.model.output import write_folder
from symclass.model.store import (
    FORMULA_FILE,
    PAGE_FILE,
    REPORT_FILES,
    listed_files,
    model_files,
)
from symclass.tables.errors import TableError
from symclass.tables.notes import Note, note
from symclass.tables.overrides import COLUMNS_FILE, columns_yaml

Report = Callable[[], dict[str, str]]  # It draws a report, and returns each file's text by name.


class SavingWarning(UserWarning):
    """The model was saved, but not where it was asked to be."""


def save(model: Model, report: Report | None, folder: Path, force: bool) -> list[Note]:
    """Write the model to `folder`, and then its columns.yaml, formula.py and any report.

    Returns notes on those further files that could not be made. Without `force`, a file that exists
    already raises TableError.
    """
    makers: dict[str, Report] = {COLUMNS_FILE: lambda: {COLUMNS_FILE: columns_yaml(model.schema)}}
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
        raise TableError(f"{folder / taken[0]} has appeared, and was not to be overwritten.")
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
