"""What the user declares about columns, in a columns.yaml or in options, and how they are named."""

import os
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from numbers import Real
from pathlib import Path
from typing import Any

from symclass.errors import TableError, option
from symclass.tables.notes import listed
from symclass.tables.parsers import Column
from symclass.tables.parsers.reader import KINDS, ROLES
from symclass.tables.parsers.text import find_column
from symclass.tables.parsers.times import SECONDS

Declared = dict[str, dict[str, Any]]  # By column name, the fields of `Column` that the user gave.

COLUMNS_FILE = "columns.yaml"
# Each key of the file, with its allowed values or else their type.
_KEYS: dict[str, Any] = {
    "type": KINDS,
    "role": ROLES,
    "keep": (True, False),
    "label": str,
    "unit": str,
    "missing": list,
    "codes": list,
    "decimal": (".", ","),
    "day_first": (True, False),
}
_HEADING = f"""\
# How each column is read and used. Edit it, and give it as the option `columns`.
# Whatever it leaves out is inferred.
#   type: {", ".join(KINDS)}
#   role: {", ".join(ROLES)}; with `keep: true`, a group or a time predicts too
#   label, unit: what the report and a points card show
#   missing: values that mean "unknown"
#   codes: numbers that get an effect of their own, as suspected missing-value codes do
"""


def resolve_name(header: Iterable[str], name: str) -> str:
    """Return the column that a user means by `name`, or raise TableError with the nearest one."""
    names, name = list(header), str(name)
    match = name if name in names else find_column(names, name.strip())
    if match is not None:
        return str(match)
    nearest = get_close_matches(name, names, n=1)
    if nearest:
        raise TableError(f"The table has no column {name!r}; did you mean {nearest[0]!r}?")
    raise TableError(f"The table has no column {name!r}; it has {listed(names, 12)}.")


def resolve_names(header: Iterable[str], names: Iterable[str] | str) -> list[str]:
    """Return the columns that a user's names mean. A name may be a comma-separated list."""
    header, resolved = list(header), []
    for name in map(str, [names] if isinstance(names, str) else names):
        is_whole = find_column(header, name.strip()) is not None
        parts = [name] if is_whole else name.split(",")
        resolved += [resolve_name(header, part) for part in parts]
    return list(dict.fromkeys(resolved))


def read_columns_file(source: Any) -> dict[str, dict[str, Any]]:
    """Return each column's checked settings, from the path of a columns.yaml or from a dict."""
    if isinstance(source, str | os.PathLike):
        source = _load_yaml(source)
    if not isinstance(source, Mapping):
        raise TableError(
            f"{option('columns')} must give each column's name and settings, as in "
            "`age: {type: number}`."
        )
    return {str(name): _checked(str(name), entry or {}) for name, entry in source.items()}


def _load_yaml(path: Any) -> Any:
    import yaml  # `predict` needs this module, but not the time that importing YAML takes.

    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        entries = yaml.safe_load(text) or {}
        # The usual loader takes columns named `no` and `007` for a boolean and a number.
        names = yaml.load(text, yaml.BaseLoader) or {}
    except (OSError, UnicodeError, yaml.YAMLError, RecursionError) as error:
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise TableError(f"Cannot read {path}: {reason}.") from error
    if not isinstance(entries, dict):
        return entries
    if len(names) != len(entries):
        raise TableError(f"In {path}, a column's name is not read as text. Put the name in quotes.")
    return dict(zip(names, entries.values(), strict=True))


def _checked(name: str, entry: Any) -> dict[str, Any]:
    """Return one column's settings, or raise TableError if one is unknown or has a wrong value."""
    if not isinstance(entry, Mapping):
        raise TableError(f"Column {name!r} needs settings such as {{role: ignore}}, not {entry!r}.")
    checked = {}
    for key, value in entry.items():
        allowed = _KEYS.get(key)
        if allowed is None:
            raise TableError(
                f"Column {name!r} has no setting {key!r}; there are {', '.join(_KEYS)}."
            )
        if allowed is list:
            value = list(value) if isinstance(value, list | tuple) else [value]
            is_valid = all(isinstance(v, Real if key == "codes" else Real | str) for v in value)
            expected = "a list of numbers" if key == "codes" else "a list of numbers or words"
        elif allowed is str:
            is_valid, expected = isinstance(value, str | Real), "text"
            value = " ".join(str(value).split())
        else:
            is_valid, expected = value in allowed, f"one of {', '.join(map(repr, allowed))}"
        if not is_valid:
            raise TableError(f"The {key} of column {name!r} must be {expected}, not {value!r}.")
        checked[key] = value
    if checked.get("type") == "duration" and checked.get("unit", "days") not in SECONDS:
        raise TableError(f"The unit of the duration {name!r} must be one of {', '.join(SECONDS)}.")
    return checked


def declared_columns(
    header: list[str],
    columns: Any,
    *,
    categorical: Iterable[str],
    keep: Iterable[str],
    roles: Mapping[str, str | None],
) -> Declared:
    """Merge the option `columns` with the other options, which take precedence.

    `roles` maps "group", "time" and "weight" to a column's name or to None. Raises TableError if
    the declarations contradict each other.
    """
    declared: Declared = {}
    known = set(header)
    for name, entry in read_columns_file({} if columns is None else columns).items():
        fields = {"kind" if key == "type" else key: value for key, value in entry.items()}
        for key in fields.keys() & {"missing", "codes"}:
            fields[key] = tuple(v if isinstance(v, str) else float(v) for v in fields[key])
        declared[name if name in known else resolve_name(header, name)] = fields
    for name in resolve_names(header, categorical):
        declared.setdefault(name, {})["kind"] = "category"
    chosen = {role: resolve_name(header, name) for role, name in roles.items() if name is not None}
    if len(set(chosen.values())) < len(chosen):
        raise TableError(
            "One column cannot be more than one of the group, the time and the weight."
        )
    for role, name in chosen.items():
        declared.setdefault(name, {})["role"] = role
    for name in resolve_names(header, keep):
        fields = declared.setdefault(name, {})
        fields |= {"keep": True, "codes": ()}
    for name, fields in declared.items():
        if fields.get("keep") and fields.get("role") == "weight":
            raise TableError(f"The weight {name!r} cannot also be a predictor.")
        if fields.get("role") not in ("group", "time") and fields.pop("keep", False):
            fields["role"] = "predictor"

    given = [fields.get("role") for fields in declared.values()]
    if given.count("group") + given.count("time") > 1:
        raise TableError(
            "Rows can be split by one group or one time; for more, hold rows out yourself, with "
            f"{option('test')}."
        )
    if given.count("weight") > 1:
        raise TableError("Only one column can be the weight.")
    return declared


def columns_yaml(columns: Iterable[Column], target: str, missing_labels: Sequence[str]) -> str:
    """Return a schema's columns as a columns.yaml, with the reason for each role as a comment."""
    import yaml

    flow: dict[str, Any] = {
        "default_flow_style": True,
        "allow_unicode": True,
        "width": float("inf"),
    }
    entries = [(column.name, _entry(column), column.reason) for column in columns]
    if missing_labels:
        entries.append((target, {"missing": list(missing_labels)}, "the target"))
    lines = []
    for name, entry, reason in entries:
        # Each column takes one line, unless YAML forbids that for its name.
        key = yaml.safe_dump([name], **flow).strip()[1:-1]
        text = f"{key}: {yaml.safe_dump(entry, sort_keys=False, **flow)}"
        if len(key) > 1000 or not key.isprintable():
            text = yaml.safe_dump({name: entry}, sort_keys=False)
        reason = "".join(filter(str.isprintable, reason))
        lines.append((f"# {reason[0].upper()}{reason[1:]}.\n" if reason else "") + text)
    return _HEADING + "\n" + "".join(lines)


def _entry(column: Column) -> dict[str, Any]:
    entry: dict[str, Any] = {"type": column.kind, "role": column.role}
    for key in ("keep", "label", "unit", "missing", "codes"):
        value = getattr(column, key)
        if isinstance(value, tuple):
            value = [int(v) if isinstance(v, float) and v.is_integer() else v for v in value]
        if value:
            entry[key] = value
    # The cells alone may not settle these conventions, in which case the user has declared them.
    if column.kind == "number" and column.decimal == ",":
        entry["decimal"] = column.decimal
    if column.kind == "date" and column.day_first is not None:
        entry["day_first"] = column.day_first
    return entry
