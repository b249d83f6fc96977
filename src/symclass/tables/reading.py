"""Read a table's columns with the parsers, whole or in batches, and collect notes on them.

How a column is written is a property of the whole table: a date in the last row may show that the
day comes first in all the others. So that batches get the values and the errors that the whole
table would, a `TableReader` gathers two kinds of evidence in a first pass:

- an evenly spaced *sample* of the rows, which shows units, the decimal mark and the order of dates;
- *examples*, which are the first cell of each shape (see `_shape`) in each column that is not
  plainly written. They are parsed again with every batch, so that each batch sees any conflict.

Most files are plain, and then the first pass already gives the final values.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from symclass.tables.drift import DriftMonitor, Profile
from symclass.tables.io import Batches, RawTable, Stored
from symclass.tables.io.typed import place_of
from symclass.tables.notes import Note, note
from symclass.tables.parsers import Column, read_column
from symclass.tables.parsers.arrays import (
    SAMPLE_SIZE,
    Conventions,
    Texts,
    decimal_mark,
    distinct_texts,
    folded_texts,
    holds_text,
    missing_mask,
    native_values,
    sample_texts,
)
from symclass.tables.parsers.numbers import LIMIT_SIGNS, PERCENT, is_currency
from symclass.tables.parsers.reader import (
    as_written,
    find_columns,
    table_conventions,
    written_texts,
)
from symclass.tables.parsers.text import MISSING, PLAIN_NUMBER, category_key, fold
from symclass.tables.spellings import date_notes, decimal_notes, unit_notes

Values = dict[str, np.ndarray]  # parsed columns by name, as `read_column` returns them

_QUANTITIES = ("number", "date", "duration")  # the types whose spelling depends on other cells
_MAX_EXAMPLES = 10_000  # Only a column of free text has more shapes, and it is refused anyway.
_DIGITS_AS_ZERO = str.maketrans("123456789", "0" * 9)
_DIGITS = re.compile(r"\d{1,9}")


def plain_values(cells: pd.Series, column: Column) -> np.ndarray | None:
    """Convert plain numbers or ISO dates with Arrow, or return None if any cell is neither.

    The values are those that the parsers give, but Arrow is about a hundred times as fast.
    """
    is_text = isinstance(cells.dtype, pd.StringDtype) and column.kind in _QUANTITIES
    if column.kind != "number" and column.missing:  # A date may be declared to mean "unknown".
        return None
    # By way of text, a float32 becomes the number that it prints as.
    if not is_text and (cells.dtype != np.float32 or column.kind != "number"):
        return None
    texts = pc.cast(pa.array(cells, from_pandas=True), pa.large_string())
    if is_text and column.decimal == ",":
        if pc.any(pc.match_substring(texts, ".")).as_py():
            return None
        texts = pc.replace_substring(texts, ",", ".")
    arrow_type = pa.timestamp("us") if column.kind == "date" else pa.float64()
    # A cast that fails is slow, so the first cells show which way to try.
    first = texts[:SAMPLE_SIZE]
    values = None
    if _cast(first, arrow_type) is not None:
        values = _cast(texts, arrow_type)
    if values is None and _cast(_with_nulls(first), arrow_type) is not None:
        values = _cast(_with_nulls(texts), arrow_type)
    return values


def _cast(texts: pa.Array, arrow_type: pa.DataType) -> np.ndarray | None:
    try:
        values = pc.cast(texts, arrow_type)
    except pa.ArrowInvalid:
        return None
    return np.require(native_values(values.to_numpy(zero_copy_only=False)), requirements="W")


def _with_nulls(texts: pa.Array) -> pa.Array:
    is_missing = pc.is_in(pc.ascii_lower(texts), pa.array(MISSING, texts.type))
    return pc.if_else(is_missing, None, texts)


class ColumnReader:
    """Reads one column, batch by batch, and keeps count of what deserves a note.

    `profile` describes the column's training rows. Without it, drift is not checked.
    """

    def __init__(self, column: Column, profile: Profile | None = None) -> None:
        self.column = column
        self.profile = profile
        self.written = column  # the column as this table writes it
        self.spelling_notes: list[Note] = []
        self.examples: dict[Hashable, tuple[int, str]] = {}  # by shape: a line and its cell
        self.start_pass()

    def start_pass(self) -> None:
        """Forget the counts, so that the table can be read again."""
        self._drift = self.profile and DriftMonitor(self.column, self.profile)
        self._codes: Counter[float] = Counter()
        self._first_limit = ""
        self._n_limits = 0
        self._has_dash = self._has_zero = False

    def read(self, cells: pd.Series, stored: Stored | None = None) -> np.ndarray:
        """Return the values of a batch of cells. `stored` is what a workbook stores in them."""
        cells, rows = self._with_examples(cells)
        return self._read(cells, plain_values(cells, self.written), rows, stored)

    def read_if_plain(self, cells: pd.Series) -> np.ndarray | None:
        """Return the values if other batches cannot change them; or else keep examples."""
        plain = plain_values(cells, self.written)
        if plain is not None or self.column.kind not in _QUANTITIES:
            return self._read(cells, plain, slice(None), None)
        distinct = cells.drop_duplicates()
        for line, text in zip(distinct.index.tolist(), distinct.tolist(), strict=True):
            if len(self.examples) < _MAX_EXAMPLES:
                self.examples.setdefault(_shape(text), (line, text))
        return None

    def _with_examples(self, cells: pd.Series) -> tuple[pd.Series, slice]:
        """Return the cells among the other batches' examples, and where the cells are."""
        if not self.examples:
            return cells, slice(None)
        examples = pd.Series(dict(self.examples.values()), dtype=cells.dtype)
        before = examples[examples.index < cells.index[0]]
        after = examples[examples.index > cells.index[-1]]
        joined = pd.concat([before, cells, after]).rename_axis(cells.index.name)
        return joined, slice(len(before), len(before) + len(cells))

    def _read(
        self, cells: pd.Series, plain: np.ndarray | None, rows: slice, stored: Stored | None
    ) -> np.ndarray:
        column = self.column
        written = self.written._replace(code_limits=())  # The codes are counted below.
        where = partial(place_of, cells.index)
        if plain is None:
            values = read_column(cells, written, where)[rows]
        else:  # They are numbers now, but may still be infinite or declared as missing.
            values = read_column(plain, written._replace(kind="number"), where)[rows]
        if column.kind == "number" and holds_text(cells):
            # Among plain numbers, only a missing value can be written in a notable way.
            is_notable = np.isnan(values) | (plain is None)
            if is_notable.any():
                self._count_notable(cells.array[rows][is_notable])
            self._has_zero = self._has_zero or not values.all()
        if column.code_limits:
            is_code = np.isin(values, column.missing_numbers)
            if is_code.any():
                self._codes.update(values[is_code].tolist())
                values = np.where(is_code, np.nan, values)
        # A workbook's percentages are put on the scale that the model learned.
        if stored == Stored.FRACTION and PERCENT.fullmatch(column.affix):
            values = np.round(100 * values, 12)
        elif stored == Stored.PERCENT and column.percent:
            values = np.round(values / 100, 14)
        if self._drift:
            self._drift.add(values)
        return values

    def _count_notable(self, cells: pd.api.extensions.ExtensionArray) -> None:
        texts, positions = distinct_texts(cells)
        for text, count in zip(map(str.strip, texts), np.bincount(positions), strict=True):
            self._has_dash |= text == "-"
            if text.startswith(tuple(LIMIT_SIGNS)):
                self._first_limit = self._first_limit or text
                self._n_limits += count

    def notes(self, is_training: bool = False) -> list[Note]:
        """Return the notes on all cells that were read."""
        name, notes = self.column.name, list(self.spelling_notes)
        if self._n_limits:
            notes.append(
                note("detection_limit", name, cell=self._first_limit, count=self._n_limits)
            )
        # A spreadsheet's accounting format shows 0 as a dash, and saves it so in a CSV file.
        was_complete = self.profile and self.profile.missing == 0
        if self._has_dash and not self._has_zero and (is_training or was_complete):
            notes.append(note("dash", name))
        notes += code_notes("missing_value_code", name, self._codes)
        return notes + (self._drift.notes() if self._drift else [])

    def adapt(self, sample: RawTable, cells: pd.Series, texts: Texts, shown: Conventions) -> None:
        """Set `written` and `spelling_notes`, from a sample of a new table.

        `cells` is this column of the sample, `texts` is its `written_texts`, and `shown` has the
        conventions that the table's columns show.
        """
        column = self.written = self.column
        notes = []
        if texts and column.kind == "date":
            self.written = as_written(column, texts, shown)
            notes = date_notes(column.name, texts)
        elif texts:
            decimal = "." if cells.name in sample.stored else shown.decimal
            # Commas between the cells suggest a decimal point, even if training had a decimal
            # comma. Only some other column's decimal comma outweighs that.
            is_overruled = decimal is None and (sample.decimal, column.decimal) == (".", ",")
            all_texts = (sample_texts(other) for _, other in sample.cells.items())
            if is_overruled and decimal_mark(all_texts) == ",":
                decimal, is_overruled = ",", False
            self.written = as_written(column, texts, Conventions("." if is_overruled else decimal))
            notes = unit_notes(self.written, texts)
            if not decimal:
                notes += decimal_notes(self.written, texts, "," if is_overruled else sample.decimal)
            affix = self.written.affix
            if affix not in (column.affix, fold(column.unit)) and not is_currency(affix):
                notes.append(note("new_unit", column.name, unit=affix))
        if self.profile:
            notes += _scale_notes(column, self.profile, cells, texts)
        self.spelling_notes = notes


class TableReader:
    """Reads new rows as the training rows' `columns`, whose `profiles` are given by name."""

    def __init__(self, columns: Sequence[Column], profiles: Mapping[str, Profile]) -> None:
        self._columns = columns
        self._readers = [ColumnReader(column, profiles.get(column.name)) for column in columns]
        self._layout_notes: list[Note] = []
        self._blank_row_notes: list[Note] = []

    def read(self, table: RawTable) -> Values:
        """Return the values of a whole table, or raise TableError."""
        self._adapt(table)
        return self._read_batch(table)

    def read_batches(self, batches: Batches) -> Iterator[tuple[RawTable, Values]]:
        """Yield each batch with its values, in memory that does not grow with the rows.

        If later rows change how earlier ones must be read, the batches start again. So whenever a
        batch has the `offset` 0, the caller must discard those that came before it.
        """
        stride = max(1, batches.n_rows // SAMPLE_SIZE)  # It gives the rows of `sample_texts`.
        sampled_rows = []
        is_plain = True
        for batch in batches.read():
            if batch.offset == 0 and batch.is_last:
                yield batch, self.read(batch)
                return
            if batch.offset == 0:
                self._adapt(batch)
            # Arrow's filter copies only the sampled rows, where pandas would copy the whole batch.
            is_sampled = np.zeros(len(batch.cells), dtype=bool)
            is_sampled[-batch.offset % stride :: stride] = True
            sampled_rows.append(pa.table(dict(batch.cells.items())).filter(is_sampled))
            values = {}
            for reader, cells in self._with_cells(batch):
                plain = reader.read_if_plain(cells)
                if plain is None:
                    is_plain = False
                else:
                    values[reader.column.name] = plain
            if is_plain:
                self._note_rows(batch, values)
                yield batch, values

        assumed = [reader.written for reader in self._readers]
        sample = pa.concat_tables(sampled_rows).to_pandas(use_threads=False)
        self._adapt(RawTable(sample, decimal=batch.decimal))
        if is_plain and assumed == [reader.written for reader in self._readers]:
            return
        for reader in self._readers:
            reader.start_pass()
        for batch in batches.read():
            yield batch, self._read_batch(batch)

    def notes(self) -> list[Note]:
        """Return notes on how the rows were read, and on how they differ from the training rows."""
        column_notes = [item for reader in self._readers for item in reader.notes()]
        return self._layout_notes + column_notes + self._blank_row_notes

    def _adapt(self, sample: RawTable) -> None:
        """Find the columns in a table or a sample of it, and learn how it writes them."""
        self._names = find_columns(sample.cells, self._columns)
        sample.check_computed(self._names)
        pairs = self._with_cells(sample)
        samples = []
        for reader, cells in pairs:
            texts = written_texts(reader.column, cells)
            is_sparse = reader.column.kind != "duration" and texts.total() < SAMPLE_SIZE // 5
            if reader.examples and is_sparse:
                texts += folded_texts([text for _, text in reader.examples.values()])
            samples.append(texts)
        conventions = table_conventions(self._columns, samples)
        for (reader, cells), texts in zip(pairs, samples, strict=True):
            reader.adapt(sample, cells, texts, conventions)

    def _with_cells(self, table: RawTable) -> list[tuple[ColumnReader, pd.Series]]:
        return [
            (reader, _with_known_labels(table, name, reader.column))
            for reader, name in zip(self._readers, self._names, strict=True)
        ]

    def _read_batch(self, table: RawTable) -> Values:
        values = {
            reader.column.name: reader.read(cells, table.stored.get(str(cells.name)))
            for reader, cells in self._with_cells(table)
        }
        self._note_rows(table, values)
        return values

    def _note_rows(self, table: RawTable, values: Values) -> None:
        """Keep the notes on the layout, and point out the first row that has no value at all."""
        self._layout_notes = table.notes
        if len(values) < 2 or self._blank_row_notes:
            return
        rows = np.arange(len(table.cells))
        for column_values in values.values():
            rows = rows[missing_mask(column_values[rows])]
        for row in rows[:100].tolist():
            if all(fold(cell) in MISSING for cell in table.cells.iloc[row]):
                place = place_of(table.cells.index, row)
                self._blank_row_notes = [note("blank_row", place=place)]
                return


def code_notes(code: str, name: str, counts: Counter[float]) -> list[Note]:
    """Return the note of this `code` on a column's missing-value codes, given their counts."""
    listing = " or ".join(f"{value:.15g}" for value in sorted(counts))
    return [note(code, name, codes=listing, count=counts.total())] if counts else []


def _shape(text: str) -> Hashable:
    """Return what cells have in common if they are the same evidence of how a column is written.

    That is their text but for the digits, and whether each of the first two numbers is 0, could be
    a month, or is larger.
    """
    numbers = map(int, _DIGITS.findall(text)[:2])
    return text.translate(_DIGITS_AS_ZERO), *((number > 0) + (number > 12) for number in numbers)


def _with_known_labels(table: RawTable, name: str, column: Column) -> pd.Series:
    """Return a column's cells, with value labels for codes if training had the labels as text."""
    cells, labels = table.cells[name], table.value_labels.get(name)
    if not labels or column.value_labels or column.kind in _QUANTITIES:
        return cells
    if set(map(category_key, column.categories)).isdisjoint(map(category_key, labels.values())):
        return cells
    return cells.map(lambda cell: labels.get(category_key(cell), cell))


def _scale_notes(column: Column, profile: Profile, cells: pd.Series, texts: Texts) -> list[Note]:
    """Point out new cells that may be on another scale than the training rows were."""
    if column.kind == "duration":
        is_plain = any(PLAIN_NUMBER.fullmatch(text) and float(text) for text in sample_texts(cells))
        return [note("plain_duration", column.name, unit=column.unit)] if is_plain else []
    if column.kind != "number" or column.percent or PERCENT.fullmatch(column.affix):
        return []
    if cells.dtype.kind == "m" and profile.quantiles:
        return [note("duration_as_number", column.name)]
    were_fractions = profile.quantiles and max(map(abs, profile.quantiles[1:3])) <= 1
    if not were_fractions and any(map(PERCENT.search, texts)):
        return [note("new_percentages", column.name)]
    return []
