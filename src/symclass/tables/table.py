"""Read a table for training: from its grid to labels and typed columns, with notes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from symclass.tables import roles
from symclass.tables.cells.words import find_column
from symclass.tables.checks.copies import copies_note, find_copies, overlap_notes
from symclass.tables.checks.dependence import group_numbers, is_time_series, most_telling
from symclass.tables.checks.identifiers import names_groups
from symclass.tables.checks.leaks import leak_notes
from symclass.tables.checks.outliers import outlier_notes
from symclass.tables.errors import CellNote, TableError
from symclass.tables.grid import Grid, read_grid
from symclass.tables.labelled import LabelledTable
from symclass.tables.labels import Labels, read_known_labels, read_labels
from symclass.tables.names import all_named, named
from symclass.tables.new_rows import read_new_rows
from symclass.tables.predictors import Wishes, add_predictors


def load_table(
    source: Any,
    target: str,
    *,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    keep: Iterable[str] = (),
    directed: Iterable[str] = (),
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    by: str | None = None,
    test: Any = None,
    independent: bool = True,
    encoding: str = "utf-8",
) -> LabelledTable:
    """Read a file or a frame for training; raise TableError if it will not do.

    Columns in `ignore` are left out, those in `categorical` are categories whatever they hold,
    and those in `keep` are used even if they look like identifiers or are the `group` or `time`.
    Unless rows are `independent`, a repeated identifier or a time series is split as such.
    An ordered Categorical in `directed` keeps its order.
    `weight` names the weights of sampling, and `by` a column of subgroups to score.
    The rows of a `test` table are added last, and have no say in how a column is read.
    """
    grid = read_grid(source, [str(target)], encoding)
    target = named(grid.cells, target)
    ignored, categories, kept = (all_named(grid.cells, n) for n in (ignore, categorical, keep))
    group, time, weight, by = others = [
        None if name is None else named(grid.cells, name) for name in (group, time, weight, by)
    ]
    if target in ignored:
        raise TableError(f"The target {target!r} cannot be ignored.")
    if target in others:
        raise TableError(f"The target {target!r} cannot be a --group, --time, --weight or --by.")
    if weight is not None and weight in (group, time, *kept):
        raise TableError(
            f"The weight {weight!r} cannot also be a --group, a --time or a predictor."
        )
    grid.check_computed(name for name in (target, *others) if name)

    grid = _weighted_rows(grid, weight)
    labels = read_labels(grid.cells[target], grid.typed, categorical=target in categories)
    grid, codes = _labelled_rows(grid, labels)
    header = [name for name in grid.cells if name != target]
    notes = grid.notes + labels.notes
    table = LabelledTable(
        target, labels.classes, codes, notes, header, grid.cells.index, group=group, time=time
    )
    table.weight, table.by = weight, by
    if getattr(kind := grid.cells[target].dtype, "ordered", False) and grid.knows_order:
        table.order = [label for label in kind.categories if (grid.cells[target] == label).any()]
    table.left_out = dict.fromkeys(ignored, "ignored on request")
    if weight is not None:
        table.left_out[weight] = "weighs the rows"
        table.weights = roles.read_weights(grid, weight)
    for name, reason in ((group, "tells the groups apart"), (time, "puts the rows in order")):
        if name is not None and name not in kept:
            table.left_out[name] = reason

    names = [name for name in header if name not in table.left_out]
    add_predictors(table, grid, names, Wishes(categories, kept, all_named(grid.cells, directed)))
    if not independent and group is None and time is None:
        _recognise_dependence(table, kept)
    _add_cautions(table, grid)
    grids = [grid] if test is None else [grid, _add_test_rows(table, test, encoding)]
    if group is not None:
        table.groups = roles.read_groups(grids, group)
    if time is not None:
        table.times = roles.read_times(grids, time)
    if by is not None:
        table.subgroups = roles.read_subgroups(grids, table, by)
    table.identifiers.clear()
    return table


def _recognise_dependence(table: LabelledTable, kept: list[str]) -> None:
    repeated = {n: v for n, (column, v) in table.identifiers.items() if names_groups(column, v)}
    timed = [*table.identifiers.values(), *zip(table.columns, table.values.values(), strict=True)]
    series = ((c, v) for c, v in timed if is_time_series(c, v, table.codes))
    if repeated:
        table.group = name = most_telling(repeated, table.codes)
        table.groups, table.left_out[name] = group_numbers(repeated[name]), "tells the groups apart"
        finding = f"Column {name!r} looks like an identifier and repeats, so its rows stay together"
    elif found := next(series, None):
        name = found[0].name
        table.time, table.times = name, found[1]
        finding = f"The rows are a time series by {name!r}, so earlier rows predict later ones"
        if name not in kept and len(table.columns) > (name in table.values):
            table.columns = [column for column in table.columns if column.name != name]
            table.values.pop(name, None)
            table.left_out[name] = "puts the rows in order"
    else:
        return
    table.recognised = True
    table.notes = [note for note in table.notes if not note.startswith(f"Column {name!r} looks")]
    table.notes.append(f"{finding} in every split; --independent turns that off.")


def _weighted_rows(grid: Grid, weight: str | None) -> Grid:
    if weight is None or not (idle := roles.weightless(grid, weight)).any():
        return grid
    if idle.all():
        raise TableError(f"The weight {weight!r} is 0 in every row.")
    note = f"Rows with a weight of 0 are left out: {idle.sum():,}."
    return replace(grid, cells=grid.cells[~idle], notes=[*grid.notes, note])


def _labelled_rows(grid: Grid, labels: Labels) -> tuple[Grid, np.ndarray]:
    labelled = labels.codes >= 0
    cells = grid.cells if labelled.all() else grid.cells[labelled]
    return replace(grid, cells=cells), labels.codes[labelled]


def _add_cautions(table: LabelledTable, grid: Grid) -> None:
    rows, grouped = table.train_rows, table.group is not None
    table.notes += map(CellNote, outlier_notes(table.columns, table.values, grid.where))
    if not grouped and table.time is None:  # Copies share their group, and their time.
        table.copies = find_copies(list(table.values.values()), table.codes)
    if table.copies is not None:
        table.notes.append(copies_note(table.copies))
        rows = np.unique(table.copies, return_index=True)[1]
    table.notes += leak_notes(table.columns, table.values, table.codes, rows, grouped)
    table.notes += roles.weight_notes(table) if table.weight is None else []


def _add_test_rows(table: LabelledTable, source: Any, encoding: str) -> Grid:
    try:
        grid = read_grid(source, [table.target, *table.values], encoding)
        splitting = () if table.recognised else (table.group, table.time)
        # A sample of the population, to test a model of a weighted one, has no weights.
        weight = table.weight and find_column(grid.cells, table.weight) and table.weight
        others = [name for name in (table.target, *splitting, table.by, weight) if name]
        found = {named(grid.cells, name): name for name in others}
        grid.check_computed(found)
        grid.cells = grid.cells.rename(columns=found)
        grid = _weighted_rows(grid, weight)
        labels = read_known_labels(grid.cells[table.target], table.classes)
        grid, codes = _labelled_rows(grid, labels)
        new = read_new_rows(grid, table.columns, table.profiles())
        weights = roles.read_weights(grid, weight) if weight else np.ones(len(codes))
    except TableError as error:
        raise TableError(f"In the test table: {error}") from None
    table.notes += [CellNote(f"In the test table: {note}") for note in labels.notes + new.notes]
    table.values = {name: np.concatenate([v, new.values[name]]) for name, v in table.values.items()}
    table.codes, table.n_test = np.concatenate([table.codes, codes]), len(codes)
    table.notes += overlap_notes(list(table.values.values()), table.codes, table.n_test)
    table.lines = table.lines.append(grid.cells.index).rename(table.lines.name)
    if table.weights is not None:
        table.weights = np.concatenate([table.weights, weights])
        table.notes += [f"The test table has no {table.weight!r}, so its rows count equally."] * (
            not weight
        )
    # What was found in the training rows is for their folds alone.
    if table.copies is not None:
        table.copies = np.concatenate([table.copies, table.test_rows])
    if table.groups is not None:
        table.groups = np.concatenate([table.groups, table.groups.max() + table.test_rows])
    if table.times is not None:
        table.times = np.concatenate([table.times, table.times.max() + table.test_rows])
    return grid
