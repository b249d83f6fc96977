"""The table that `symclass predict` writes, as CSV whose text stays text in a spreadsheet."""

from collections.abc import Sequence
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from symclass.errors import TableError
from symclass.formulas.export.wording import printable
from symclass.model.model import Model, sized_values
from symclass.tables.dataset import Dataset
from symclass.tables.io import Batches, RawTable, Stored
from symclass.tables.notes import Note, note
from symclass.tables.overrides import resolve_names
from symclass.tables.reading import TableReader

# A spreadsheet runs a cell that starts like a formula, unless it is just a sign or a number. These
# patterns are for Arrow, in which \pZ and \pC are Unicode's spaces and control characters.
_FORMULA = r"(?s)^[\pZ\pC]*([=@].|[-+])"
_SIGNED_NUMBER = r"^[\pZ\pC]*[-+][\d.,]*([eE][-+]?\d+)?$"
# A cell with one of these is quoted. Spreadsheets may split at the last four too.
_SPECIAL_CHARACTERS = '",\n;\t\r|'
_WRITTEN_ROWS = 100_000  # This many rows are turned into text at a time.


def write_predictions(
    file: TextIO,
    model: Model,
    batches: Batches,
    *,
    formula: bool,
    copy: Sequence[str],
    reasons: int | None,
) -> list[Note]:
    """Predict a table batch by batch, write the results as CSV, and return the notes.

    `file` must be seekable, because the reader may have to start again. The keywords are the
    options of `symclass predict`.
    """
    reader = TableReader(model.needed_columns(formula), model.schema.profiles)
    has_two_sources = reasons is not None and model.black_box and not formula
    for batch, values in reader.read_batches(batches):
        if batch.offset == 0:
            file.seek(0)
            file.truncate()
            copy_notes: set[Note] = set()
            n_agreeing = 0
        rows = Dataset(model.schema, values, len(batch.cells))
        table, batch_notes = prediction_table(
            model, batch, formula=formula, copy=copy, reasons=reasons, rows=rows
        )
        write_csv(file, table, header=batch.offset == 0)
        copy_notes.update(batch_notes)
        if has_two_sources:
            by_formula = model.decision.apply(model.probabilities(rows, formula=True))
            n_agreeing += (table["prediction"].cat.codes == by_formula).sum()

    notes = reader.notes()
    for label in map(str, model.classes):
        if spreadsheet_text(label) != label:
            notes.append(note("escaped_label", label=printable(label)))
    if has_two_sources:
        agreement = n_agreeing / (batch.offset + len(batch.cells))
        notes.append(note("reasons_from_formula", classifier=model.classifier, agreement=agreement))
    elif model.black_box and model.formula:
        code = "formula_answered" if formula else "model_answered"
        notes.append(note(code, classifier=model.classifier))
    return notes + sorted(copy_notes)


def prediction_table(
    model: Model,
    table: RawTable,
    *,
    formula: bool,
    copy: Sequence[str],
    reasons: int | None,
    rows: Dataset | None = None,
) -> tuple[pd.DataFrame, list[Note]]:
    """Return a row of results for each of the table's rows, and notes on the copied columns.

    The keywords are the options of `symclass predict`. `rows` is the table as the model reads it,
    if that has been done already.
    """
    copied = resolve_names(table.cells, copy)
    table.check_computed(copied)
    rows = rows or model.read_rows(table, formula)
    probabilities = model.probabilities(rows, formula)
    predicted = model.decision.apply(probabilities)
    labels = list(map(str, model.classes))
    results = {"prediction": pd.Categorical.from_codes(predicted, labels)}
    for k, label in enumerate(labels):
        results[f"probability_{label}"] = probabilities[:, k]
    if model.card:
        results["points"] = model.card.points(sized_values(rows))
    if reasons is not None:
        results |= model.reason_columns(rows, reasons, predicted)

    copies, notes = {}, []
    for name in copied:
        if name in results:
            raise TableError(f"Cannot copy {name!r}: the predictions have a column of that name.")
        copies[name] = _as_written(table.cells[name], table.stored.get(name))
        if pc.any(_would_run(pa.array(copies[name]))).as_py():
            notes.append(note("escaped_cells", name))
    return pd.DataFrame(copies | results, copy=False), notes


def _as_written(cells: pd.Series, stored: Stored | None) -> pd.api.extensions.ExtensionArray:
    """Return a column's cells as text, with "" where one is missing."""
    if not isinstance(cells.dtype, pd.StringDtype):
        is_date = cells.dtype.kind == "M"
        texts = cells.astype(object)
        if cells.dtype.kind == "f":  # The identifier 1001 must not become 1001.0.
            texts[:] = [np.format_float_positional(cell, trim="-") for cell in cells.to_numpy()]
        cells = texts.where(cells.notna(), "").astype(str)
        stored = Stored.DATE if is_date else stored
    cells = cells.astype("string[pyarrow]").fillna("")
    midnight = " 00:00:00"  # Python adds this to a plain date.
    if stored == Stored.DATE and (cells.str.endswith(midnight) | cells.eq("")).all():
        cells = cells.str.removesuffix(midnight)
    return cells.array


def write_csv(file: TextIO, table: pd.DataFrame, header: bool = True) -> None:
    """Write a table as CSV, with quotes only where they are needed, and NaN as an empty cell.

    Text that a spreadsheet would run is written after an apostrophe.
    """
    if header:
        file.write(",".join(_csv_cells(pa.array(list(table))).to_pylist()) + "\n")
        file.flush()  # The rows are written past the text layer.
    arrow_table = pa.Table.from_pandas(table, preserve_index=False, nthreads=1)
    for batch in arrow_table.to_batches(_WRITTEN_ROWS):
        # Arrow's own writer would quote either all text or none, so the cells are joined here.
        *cells, last = map(_csv_cells, batch.columns)
        last = pc.binary_join_element_wise(last, "", "\n", null_handling="replace")
        lines = pc.binary_join_element_wise(*cells, last, ",", null_handling="replace")
        file.buffer.write(_utf8(lines))


def _csv_cells(cells: pa.Array) -> pa.Array:
    """Return a column as the text of its CSV cells."""
    if pa.types.is_dictionary(cells.type):
        return _csv_cells(cells.dictionary).take(cells.indices)
    texts = cells.cast(pa.string())
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return texts
    texts = _escaped(texts)
    # Looking through the whole text at once is far quicker than matching each cell.
    whole_text = bytes(_utf8(texts))
    if not any(character in whole_text for character in _SPECIAL_CHARACTERS.encode()):
        return texts
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, f"[{_SPECIAL_CHARACTERS}]"), quoted, texts)


def _utf8(texts: pa.Array) -> memoryview:
    """Return all of an array's text, which Arrow stores end to end."""
    _, offsets, data = texts.buffers()
    start, end = np.frombuffer(offsets, np.int32)[[texts.offset, texts.offset + len(texts)]]
    return memoryview(data)[start:end]


def spreadsheet_text(text: str) -> str:
    """Return text with an apostrophe in front if a spreadsheet would otherwise run it."""
    return str(_escaped(pa.array([text]))[0].as_py())


def _escaped(texts: pa.Array) -> pa.Array:
    would_run = _would_run(texts)
    if not pc.any(would_run).as_py():
        return texts
    return pc.if_else(would_run, pc.binary_join_element_wise("'", texts, ""), texts)


def _would_run(texts: pa.Array) -> pa.Array:
    starts_formula = pc.match_substring_regex(texts, _FORMULA)
    if not pc.any(starts_formula).as_py():
        return starts_formula
    return pc.and_not(starts_formula, pc.match_substring_regex(texts, _SIGNED_NUMBER))
