"""A formula's inputs from a row's cells, in SQL or a workbook."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from symclass.formulas.export.cells import words
from symclass.formulas.export.cells.language import Language, Reading, Way
from symclass.formulas.export.cells.numbers import number_ways
from symclass.formulas.export.cells.times import date_ways, duration_value
from symclass.formulas.formula import CELL_READERS, Formula
from symclass.tables.cells.column import LARGEST, Column

BATCH = 25  # columns whose conditions are joined in one step


class Inputs(NamedTuple):
    leaves: dict[int, str]  # by the position of each node that reads a column
    readable: dict[int, str]  # by column: whether its own cell is
    answered: str  # whether the row gets an answer


def read_inputs(say: Language, formula: Formula, columns: Sequence[Column]) -> Inputs:
    leaves: dict[int, str] = {}
    readable: dict[int, str] = {}
    batches: dict[tuple[str, str], list[str]] = defaultdict(list)
    used, bare = formula.used_columns(), formula.columns_without_gaps()
    for start in range(0, len(used), BATCH):
        conditions: dict[tuple[str, str], list[str]] = defaultdict(list)
        for j in used[start : start + BATCH]:
            reading = _read(say, columns[j])
            whole = say.all(reading.readable, *[say.no(reading.gap)] * (j in bare))
            readable[j] = say.step("readable", whole)
            leaves |= _leaves(say, formula, j, reading)
            conditions["unread", ""].append(say.no(readable[j]))
            for role, by_way in ("assumes", reading.assumes), ("opposes", reading.opposes):
                for way, condition in by_way.items():
                    conditions[role, way].append(say.step(role, condition))
        for key, own in conditions.items():
            batches[key].append(say.step(key[0], say.any(*own)))
    faults = [say.any(*batches["unread", ""])] if used else []
    for way in [way for role, way in batches if role == "assumes"]:
        opposed = say.in_any_row("opposed", say.any(*batches["opposes", way]))
        faults.append(say.all(say.any(*batches["assumes", way]), opposed))
    return Inputs(leaves, readable, say.step("answered", say.no(say.any(*faults, "1 = 0"))))


def _leaves(say: Language, formula: Formula, j: int, reading: Reading) -> dict[int, str]:
    """A cell that cannot be read counts as 0, as its row's results are not shown."""
    leaves, own = {}, formula.nodes.index(("column", (), j))
    for position, (name, arguments, value) in enumerate(formula.nodes):
        if position == own and reading.value and j in formula.columns_without_gaps():
            text = reading.value
        elif name not in CELL_READERS or arguments != (own,):
            continue
        elif name == "coalesce":
            text = say.first([(reading.gap, say.constant(value))], reading.value)
        else:
            test = reading.is_member(value) if name == "in_set" and reading.is_member else ""
            text = say.first([(test or reading.gap, 1)], 0)
        leaves[position] = say.step("input", say.call("double", text))
    return leaves


def _read(say: Language, column: Column) -> Reading:
    cell = say.cell(column)
    cased = words.spaced(say, cell.text)
    text = words.folded(say, cased, column)
    gap = words.is_gap(say, text, column)
    if column.kind == "category":
        return words.category(say, cased, text, gap, column)
    if column.kind == "boolean":
        return words.boolean(say, text, gap)
    if cell.typed:
        text = say.when("written", say.any(cell.typed, gap), say.literal(""), text)
    if column.kind == "duration":
        fits, value = duration_value(say, text, column)
        reading = Reading(fits, gap, value)
    elif column.kind == "date":
        own = {None: None, True: "day", False: "month"}[column.day_first]
        reading = _settled(say, *date_ways(say, text, column), own, gap)
    else:
        own = "point" if column.decimal == "." else "comma"
        reading = _settled(say, *number_ways(say, text, column), own, gap)
    typed = [(cell.typed, cell.value)] if cell.typed else []
    value = say.step("value", say.first([(gap, 0), *typed], reading.value))
    finite = f"ABS({value}) <= {say.constant(LARGEST)}"
    readable = say.all(say.any(gap, *[test for test, _ in typed], reading.readable), finite)
    if column.gap_codes:
        gap = say.step("gap", say.any(gap, say.one_of(value, column.gap_codes)))
    return reading._replace(readable=readable, gap=gap, value=say.when("value", finite, value))


def _settled(say: Language, ways: list[Way], marked: str, own: str | None, gap: str) -> Reading:
    """A cell that reads in two ways is read as its column's other cells are, or else as the
    training table's were, which is `own`. `marked` says whether a text may favour one way."""
    a, b = ways if own != ways[1].name else ways[::-1]
    alone = {x: say.all(x.fits, say.no(y.fits)) for x, y in ((a, b), (b, a))}
    shown = {way: say.in_any_row(f"shows_{way.name}", alone[way]) for way in (a, b)}
    twofold = say.step("twofold", say.all(a.fits, b.fits, f"{a.value} <> {b.value}"))
    unsettled = say.no(say.any(*shown.values()))
    unread = say.all(marked, say.no(say.any(a.fits, b.fits)))
    refused = say.any(say.all(*shown.values()), *[unsettled] * (own is None))
    return Reading(
        readable=say.all(say.any(a.fits, b.fits), say.no(say.all(twofold, refused))),
        gap=gap,
        value=say.first([(say.any(alone[b], say.all(twofold, shown[b])), b.value)], a.value),
        assumes={own: say.all(twofold, unsettled)} if own else {},
        opposes={a.name: say.any(alone[b], unread), b.name: say.any(alone[a], unread)},
    )
