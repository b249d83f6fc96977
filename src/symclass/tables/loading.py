"""Read a table as a `Dataset`: for training, which infers its schema, or to evaluate a model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from symclass.errors import TableError, UnreadableCell, option
from symclass.tables import checks
from symclass.tables.dataset import Dataset, Dependence, Schema, Values, read_cells
from symclass.tables.display import min_groups, shareable_values, subgroups_of
from symclass.tables.encode import MAX_CATEGORIES
from symclass.tables.inference import TypeInference, category_column, with_codes
from symclass.tables.io import RawTable, open_table, typed
from symclass.tables.io.typed import place_of
from symclass.tables.labels import Labels, read_known_labels, read_labels
from symclass.tables.notes import Note, about_test_table, note
from symclass.tables.overrides import Declared, declared_columns, resolve_name, resolve_names
from symclass.tables.parsers import Column, read_column
from symclass.tables.parsers.text import category_key, find_column
from symclass.tables.reading import ColumnReader, code_notes
from symclass.tables.roles import Roles, dependence_of

_MAX_COMPARED = 1000  # If a new table has this many predictors, only the needed ones are read.
_LARGEST = 1e100  # The square of this value, summed over a column, is still finite.


def load_table(
    source: Any,
    target: str,
    *,
    columns: Any = None,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    keep: Iterable[str] = (),
    monotonic: Iterable[str] = (),
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    by: str | None = None,
    test: Any = None,
    independent: bool = False,
    encoding: str = "utf-8",
) -> Dataset:
    """Read a file or a frame for training, or raise TableError with the reason.

    The options are those of `symclass.select`. An ordered Categorical keeps its order if it is
    among the `monotonic` columns. The rows of a `test` table are added last, and have no say in
    the schema.
    """
    table = open_table(source, [str(target)], encoding, labelled=True)
    header = list(table.cells)
    target = resolve_name(header, target)
    given_roles = {"group": group, "time": time, "weight": weight}
    declared = declared_columns(
        header, columns, categorical=categorical, keep=keep, roles=given_roles
    )
    ignored = resolve_names(header, ignore)
    by = None if by is None else resolve_name(header, by)
    target_fields = declared.pop(target, {})
    if target in (*ignored, by) or target_fields.get("role", "predictor") != "predictor":
        raise TableError(f"The target {target!r} cannot be ignored, or have another role.")
    by_role = {fields.get("role"): name for name, fields in declared.items()}
    if independent and by_role.keys() & {"group", "time"}:
        raise TableError(
            f"{option('independent')} splits rows at random, so leave out the group or time."
        )
    table.check_computed(filter(None, [target, by, *map(by_role.get, given_roles)]))

    table, weights = _weighted_rows(table, by_role.get("weight"))
    missing_labels = tuple(map(category_key, target_fields.get("missing", ())))
    target_cells = _target_cells(table, target, missing_labels)
    labels = read_labels(target_cells, table.typed, target_fields.get("kind") == "category")
    table, y, weights = _labelled_rows(table, labels, weights)

    names = [name for name in header if name != target]
    unused = {*ignored, *(name for name in declared if declared[name].get("role") == "ignore")}
    inferred, values, cell_notes = _read_columns(table, names, declared, unused)
    roles = Roles(inferred, values, y, declared, ignored)
    roles.assign(table, independent)
    schema, column_notes = _final_schema(roles, declared, resolve_names(header, monotonic), target)
    schema = replace(schema, missing_labels=missing_labels)
    # A column that is left out needs no notes on its cells, unless they say why.
    explaining = ("numbers_and_text", "merged_spellings")
    cell_notes = [
        item
        for item in cell_notes
        if item.code in explaining or schema.by_name[str(item.column)].is_predictor
    ]
    dataset = Dataset(
        schema,
        {column.name: values[column.name] for column in schema.predictors},
        len(y),
        y,
        labels.classes,
        class_order=_class_order(table.cells[target]),
        weights=weights,
        dependence=roles.dependence,
        possible_dependence=roles.possible_dependence,
        lines=table.cells.index,
        notes=table.notes + labels.notes + cell_notes + roles.notes + column_notes,
    )
    _check_predictors(dataset)
    notes = checks.outlier_notes(dataset) + checks.leak_notes(dataset, roles.originals)
    if weights is None:
        notes += checks.weight_notes(dataset)
    dataset = replace(dataset, notes=dataset.notes + notes)

    if test is not None:
        try:
            dataset, values = _with_test_rows(dataset, values, test, by, encoding)
        except TableError as error:
            raise TableError(f"In the test table: {error}") from None
    if by is not None:
        is_group = by == schema.name_of("group")
        groups = None if is_group else dataset.groups
        column = schema.by_name[by]
        if not column.is_predictor:  # The schema has neither its codes nor its value labels.
            column = with_codes(inferred[by], values[by])
        dataset = replace(dataset, subgroups=subgroups_of(column, values[by], groups))
    return dataset


def load_new_rows(
    table: RawTable,
    schema: Schema,
    classes: list[Any],
    needed: list[Column],
    by: str | None = None,
    group: str | None = None,
    weight: str | None = None,
) -> Dataset:
    """Read rows to evaluate a model on, and return them. A row without a label has the class -1.

    The table must have the `needed` predictors. The model's other predictors, its target, and the
    group, time and weight of its training table are read if they are there. `by`, `group` and
    `weight` are the options of `symclass.evaluate`.
    """
    header = list(table.cells)

    def column_for(role: str, given: str | None = None) -> str | None:
        trained = schema.name_of(role)
        return resolve_name(header, given) if given else trained and find_column(header, trained)

    table, weights = _weighted_rows(table, column_for("weight", weight))
    wanted = {column.name for column in needed}
    present = [
        column
        for column in schema.predictors
        if column.name in wanted or find_column(header, column.name)
    ]
    values, notes = schema.transform(table, present if len(present) < _MAX_COMPARED else needed)
    y, target = np.full(len(table.cells), -1), find_column(header, schema.target)
    if target and any(str(cell).strip() for cell in table.cells[target].dropna().unique()):
        table.check_computed([target])
        labels = read_known_labels(_target_cells(table, target, schema.missing_labels), classes)
        y, notes = labels.y, notes + labels.notes

    role, split_by = "group", column_for("group", group)
    if not split_by:
        role, split_by = "time", column_for("time")
    dependence = None
    if split_by:
        column, keys = _read_as_in_training(table, split_by, schema, values, role == "group")
        dependence = dependence_of(column.name, role, {column.name: keys})
    weights = None if weights is None else weights / weights.mean()
    dataset = Dataset(
        schema,
        values,
        len(y),
        y,
        classes,
        weights=weights,
        dependence=dependence,
        lines=table.cells.index,
        notes=notes,
    )
    if not by:
        return dataset
    by = resolve_name(header, by)
    is_group = by == split_by and role == "group"
    column, cells = _read_as_in_training(table, by, schema, values, is_group)
    groups = None if is_group else dataset.groups
    return replace(dataset, subgroups=subgroups_of(column, cells, groups))


def _read_as_in_training(
    table: RawTable, name: str, schema: Schema, predictors: Values, is_group: bool
) -> tuple[Column, np.ndarray]:
    """Return a new table's column and its values, with the type that it had in training, if any.

    `predictors` has the columns that have been read already.
    """
    trained = schema.by_name.get(find_column(schema.by_name, name))
    declared: dict[str, Any] = {"missing": trained.missing} if trained else {}
    if is_group or (trained and trained.kind == "category"):
        # The schema lacks the rare and the new categories, so they are inferred again.
        declared["kind"] = "category"
    elif trained and trained.name in predictors:
        return trained, predictors[trained.name]
    elif trained and trained.role != "ignore":  # A column that was constant may have any type.
        return trained, schema.transform(table, [trained])[0][trained.name]
    alone = replace(table, cells=table.cells[[name]])
    columns, values, _ = _read_columns(alone, [name], {name: declared}, set())
    return with_codes(columns[name], values[name]), values[name]


def _weighted_rows(table: RawTable, name: str | None) -> tuple[RawTable, np.ndarray | None]:
    """Return the rows whose weight is not 0, and their weights."""
    if name is None:
        return table, None
    column = TypeInference(replace(table, cells=table.cells[[name]])).infer(name)[0]
    if column.kind != "number":
        raise TableError(f"The weight column {name!r} must hold a number in each row.")
    weights = read_cells(table, table.cells[name], column)
    for is_wrong, problem in ((np.isnan(weights), "empty"), (weights < 0, "negative")):
        if is_wrong.any():
            place = place_of(table.cells.index, is_wrong.argmax())
            raise TableError(
                f"The weight column {name!r} is {problem} in {place}. Give every row a weight of 0 "
                "or more."
            )
    if not weights.any():
        raise TableError(f"The weight {name!r} is 0 in every row.")
    if not weights.all():
        notes = [*table.notes, note("zero_weights", name, count=np.sum(weights == 0))]
        table = replace(table, cells=table.cells[weights > 0], notes=notes)
    return table, weights[weights > 0]


def _target_cells(table: RawTable, target: str, missing_labels: Sequence[str]) -> pd.Series:
    """Return the target's cells, as their value labels if each class has a different one."""
    cells = table.cells[target]
    if missing_labels:
        cells = cells.mask(cells.map(category_key).isin(missing_labels).to_numpy(bool))
    value_labels = table.value_labels.get(target)
    if not value_labels:
        return cells
    named = cells.map(category_key).map(value_labels)
    is_one_to_one = named.nunique() == cells.nunique() and named.count() == cells.count()
    return named if is_one_to_one else cells


def _labelled_rows(
    table: RawTable, labels: Labels, weights: np.ndarray | None
) -> tuple[RawTable, np.ndarray, np.ndarray | None]:
    """Return the rows that have a label, their classes, and their weights with a mean of 1."""
    labelled = labels.y >= 0
    if not labelled.all():
        table = replace(table, cells=table.cells[labelled])
    if weights is not None:
        weights = weights[labelled] / weights[labelled].mean()
        # After rounding to single precision, weights that differ only by a factor are identical.
        weights = weights.astype(np.float32).astype(np.float64).clip(1e-30)
    return table, labels.y[labelled], weights


def _class_order(cells: pd.Series) -> list[Any]:
    """Return the classes of an ordered Categorical from the lowest, or else an empty list."""
    if not getattr(cells.dtype, "ordered", False):
        return []
    return [label for label in cells.dtype.categories if (cells == label).any()]


def _read_columns(
    table: RawTable, names: list[str], declared: Declared, unused: set[str]
) -> tuple[dict[str, Column], Values, list[Note]]:
    """Infer each column's type, and return the columns, their values, and notes on their cells.

    An `unused` column whose cells do not fit one type is read as text, rather than refused.
    """
    inference = TypeInference(table)
    columns, values, notes = {}, {}, []
    for name in names:
        cells, fields = table.cells[name], declared.get(name, {})
        if fields.get("role") == "group" and not fields.get("keep"):
            fields = {"kind": "category"} | fields  # The codes 2.1 and 2.10 are two subjects.
        try:
            column, remarks = inference.infer(name, fields)
            reader = ColumnReader(column)
            values[name] = reader.read(cells)
        except TableError as error:
            if name in unused:
                column = category_column(cells)[0]
                values[name] = read_column(cells, column)
            elif isinstance(error, UnreadableCell):
                hint = f", or name the column in {option('categorical')} or {option('ignore')}."
                raise TableError(str(error).removesuffix(".") + hint) from None
            else:
                raise
        columns[name] = column
        if name not in unused:
            notes += remarks + reader.notes(is_training=True)
    return columns, values, notes


def _final_schema(
    roles: Roles, declared: Declared, monotonic: list[str], target: str
) -> tuple[Schema, list[Note]]:
    """Return the schema to save, which has missing-value codes but no rare categories."""
    groups = roles.groups
    columns, notes = [], []
    for name, column in roles.columns.items():
        values = roles.values[name]
        if not column.is_predictor:
            columns.append(column._replace(categories=(), value_labels=()))
            continue
        if column.kind == "category" or column.value_labels:
            column = column._replace(ordered=column.ordered and name in monotonic)
            column, rare_notes = _without_rare_values(column, values, groups)
            notes += rare_notes
        codes = declared.get(name, {}).get("codes")
        if codes is None:
            column = with_codes(column, values)
            counts = Counter(values[np.isin(values, column.codes)].tolist())
            notes += code_notes("suspected_code", name, counts)
        elif codes:
            column = with_codes(column, values)._replace(codes=codes)
        columns.append(column)
    return Schema.of(columns, target), notes


def _without_rare_values(
    column: Column, values: np.ndarray, groups: np.ndarray | None
) -> tuple[Column, list[Note]]:
    """Drop the categories and value labels that are rare enough to identify a person."""
    if column.ordered:  # A scale needs all of its levels.
        return column, []
    common = set(shareable_values(values, groups).index)
    keys = set(map(category_key, common))
    categories = tuple(name for name in column.categories if name in common)
    notes = []
    n_rare = len(set(values) - common - {""}) if column.kind == "category" else 0
    if n_rare:
        units = "rows" if groups is None else "groups"
        minimum = min_groups(groups)
        notes.append(
            note("rare_categories", column.name, minimum=minimum, units=units, count=n_rare)
        )
    if len(categories) > MAX_CATEGORIES:
        count = len(categories)
        notes.append(note("many_categories", column.name, count=count, limit=MAX_CATEGORIES))
    value_labels = tuple(pair for pair in column.value_labels if pair[0] in keys)
    if column.kind != "category":
        categories = column.categories
    return column._replace(categories=categories, value_labels=value_labels), notes


def _check_predictors(dataset: Dataset) -> None:
    """Raise TableError if no predictor is left, a value is huge, or the encoding is too large."""
    schema = dataset.schema
    if not dataset.columns:
        reasons = "".join(f"; {column.name!r}: {column.reason}" for column in schema.columns[:5])
        raise TableError(f"No column is left to predict {schema.target!r} from{reasons}.")
    n_features = 0
    for column in dataset.columns:
        values = dataset.values[column.name]
        if column.kind == "category":
            n_features += min(len(column.categories), MAX_CATEGORIES) + ("" in values)
            continue
        n_features += 1
        if (np.abs(values) > _LARGEST).any():
            row = int(np.nanargmax(np.abs(values)))
            raise TableError(
                f"Column {column.name!r} holds {values[row]:g} in {place_of(dataset.lines, row)}, "
                "which is too large; put a smaller number there, or empty the cell."
            )
    if n_features * dataset.n_rows > typed.MAX_CELLS:
        raise TableError(
            f"With a column for each category, the table is past the limit of {typed.MAX_CELLS:,} "
            f"cells; use fewer rows, or name columns with many categories in {option('ignore')}."
        )


def _with_test_rows(
    dataset: Dataset, values: Values, source: Any, by: str | None, encoding: str
) -> tuple[Dataset, Values]:
    """Return the dataset and `values` with a test table's rows appended.

    `values` has every column of the training table, and not only the predictors.
    """
    schema = dataset.profiled_schema()
    table = open_table(source, [schema.target, *dataset.values], encoding, labelled=True)
    target = resolve_name(table.cells, schema.target)
    table.check_computed([target])
    # A sample of the population, to test a model of a weighted one, has no weights.
    weight = schema.name_of("weight")
    table, weights = _weighted_rows(table, weight and find_column(table.cells, weight))
    labels = read_known_labels(_target_cells(table, target, schema.missing_labels), dataset.classes)
    table, y, weights = _labelled_rows(table, labels, weights)
    new, notes = schema.transform(table)
    notes = list(map(about_test_table, labels.notes + notes))

    dependence = dataset.dependence
    split_by = dependence and dependence.column
    others = [by, split_by if split_by and find_column(table.cells, split_by) else None]
    unread = []
    for name in others:
        if name and name not in new:
            column = schema.by_name[name]
            if column.kind == "category":
                # The schema has dropped its categories, which are needed to match spellings.
                column = column._replace(categories=tuple(set(values[name]) - {""}))
            unread.append(column)
    new |= schema.transform(table, unread)[0]
    values = {name: np.concatenate([values[name], new[name]]) for name in new}
    if dependence and dependence.column in values:
        dependence = dependence_of(str(dependence.column), dependence.role, values)
    elif dependence:  # Each test row is a new group, or has an unknown time.
        new_keys = np.full(len(y), np.nan)
        if dependence.role == "group":
            new_keys = dependence.keys.max() + 1 + np.arange(len(y))
        keys = np.r_[dependence.keys, new_keys]
        placed = np.r_[dependence.placed, np.ones(len(y), dtype=bool)]
        dependence = Dependence(dependence.column, dependence.role, keys, placed)
    if dataset.weights is not None:
        if weights is None:
            notes.append(note("unweighted_test", weight))
        weights = np.r_[dataset.weights, np.ones(len(y)) if weights is None else weights]

    dataset = replace(
        dataset,
        values={name: values[name] for name in dataset.values},
        n_rows=dataset.n_rows + len(y),
        y=np.r_[dataset.y, y],
        weights=weights,
        dependence=dependence,
        possible_dependence=None,  # The test table says what new rows are.
        lines=dataset.lines.append(table.cells.index).rename(dataset.lines.name),
        n_test=len(y),
    )
    return replace(dataset, notes=dataset.notes + notes + checks.overlap_notes(dataset)), values
