"""Producing a report's text: numbers and lists as a reader wants them, and Jinja templates."""

from collections.abc import Callable, Iterable
from typing import Any

import jinja2
import pandas as pd


def count(n: int, noun: str) -> str:
    """Return a number with its noun, such as "1 trial" or "2,000 trials"."""
    return f"{n:,} {noun}" + ("" if n == 1 else "s")


def listing(names: Iterable[str], most: int = 8) -> str:
    """Return "a, b and c". A list of more than `most` names ends in "and 3 more"."""
    names = list(names)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def number(value: Any, spec: str = ",.0f") -> str:
    """Format a number. A missing value gives an empty string."""
    return "" if pd.isna(value) else format(value, spec)


def estimate(value: float, low: float, high: float, spec: str = ".1f", unit: str = "") -> str:
    """Format a value with its interval, such as "32.6% (25.0 to 40.1)".

    An interval of zero width is left out, because it would claim certainty.
    """
    interval = f" ({number(low, spec)} to {number(high, spec)})" if high - low > 1e-9 else ""
    return f"{number(value, spec)}{unit}{interval}"


def with_interval(column: str, spec: str = ".1f", prefix: str = "") -> Callable[[Any], str]:
    """Return a function that formats a row's `column` with its PREFIXlow and PREFIXhigh."""
    names = column, f"{prefix}low", f"{prefix}high"
    return lambda row: estimate(*(getattr(row, name) for name in names), spec=spec)  # type: ignore[misc]


def p_value(p: float) -> str:
    """Format a p-value to three decimals."""
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def duration(hours: float) -> str:
    """Format a time in hours, minutes or seconds, whichever is the largest unit that it fills."""
    if hours >= 1:
        return f"{hours:,.1f} hours"
    return f"{60 * hours:.1f} minutes" if hours >= 1 / 60 else f"{3600 * hours:.1f} seconds"


def is_numeric(column: pd.Series) -> bool:
    """Return whether a formatted column holds numbers, and so should be aligned to the right."""
    return bool(column.str.fullmatch(r"([-+<.,%()*\d e]|to|seconds|minutes|hours)*").all())


def capital(name: str) -> str:
    """Capitalise the first letter. Unlike `str.capitalize`, this leaves "AUC" as it is."""
    return name[0].upper() + name[1:]


def template(name: str, **filters: Callable[..., Any]) -> jinja2.Template:
    """Return the template of this name in templates/, with extra `filters`.

    An HTML template escapes every value that is put into it.
    """
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("symclass.reporting"),
        undefined=jinja2.StrictUndefined,
        autoescape=name.endswith(".html.j2"),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(filters)
    return templates.get_template(name)
