"""Numbers and lists as a reader wants them."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

Cell = str | Callable[[Any], str]


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}" + ("" if n == 1 else "s")


def listing(names: Iterable[str], most: int = 8) -> str:
    names = list(names)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def number(value: Any, spec: str = ",.0f") -> str:
    return "" if pd.isna(value) else format(value, spec)


def estimate(value: float, low: float, high: float, spec: str = ".1f", unit: str = "") -> str:
    """A value with its interval, if it has one: `32.6% (25.0 to 40.1)`."""
    # Datasets that all agree give an interval of no width, which would claim certainty.
    interval = f" ({number(low, spec)} to {number(high, spec)})" if high - low > 1e-9 else ""
    return f"{number(value, spec)}{unit}{interval}"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def duration(hours: float) -> str:
    if hours >= 1:
        return f"{hours:,.1f} hours"
    return f"{60 * hours:.1f} minutes" if hours >= 1 / 60 else f"{3600 * hours:.1f} seconds"


def view(table: pd.DataFrame, columns: dict[str, Cell], grouped: int = 0) -> pd.DataFrame:
    """Format a table: each heading maps to a function of the row, or to `column[:format]`.

    The first `grouped` columns show a value only where it changes.
    """
    rows = [[_cell(row, cell) for cell in columns.values()] for row in table.itertuples()]
    shown = pd.DataFrame(rows, columns=list(columns), dtype=object)
    for n in range(grouped, 0, -1):
        lead = shown.iloc[:, :n]
        shown.iloc[(lead == lead.shift()).all(axis=1).to_numpy(), n - 1] = ""
    return shown


def _cell(row: Any, cell: Cell) -> str:
    if callable(cell):
        return cell(row)
    column, _, spec = cell.partition(":")
    value = getattr(row, column)
    return value if isinstance(value, str) else number(value, spec or ",.0f")


def is_numeric(column: pd.Series) -> bool:
    """Whether a formatted column reads best aligned to the right."""
    return bool(column.str.fullmatch(r"([-+<.,%()*\d e]|to|seconds|minutes|hours)*").all())


def capital(name: str) -> str:
    """Unlike `str.capitalize`, it leaves AUC as it is."""
    return name[0].upper() + name[1:]
