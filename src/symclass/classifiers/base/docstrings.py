"""Whole docstrings for `help`, from parameters that are each described once, where declared."""

import inspect
import re

# "name : type" or "name, name : type", and the indented lines below it.
_ENTRY = re.compile(r"^(\w+(?:, \w+)*) : .*\n(?: +.*\n)+", re.MULTILINE)
_HEADING = re.compile(r"^(Parameters|Attributes)\n-+\n", re.MULTILINE)


def _own(kind: type) -> str:
    return inspect.cleandoc(vars(kind).get("__doc__") or "") + "\n"


def whole_docstring(kind: type) -> str:
    """A class's own prose, then its parameters and attributes as the nearest class describes them.

    Fitted attributes are the names that end in an underscore.
    """
    entries: dict[str, str] = {}
    for base in kind.__mro__:
        if base.__module__.startswith("symclass."):
            for entry in _ENTRY.finditer(_own(base)):
                entries = dict.fromkeys(entry[1].split(", "), entry[0]) | entries
    sections = {
        "Parameters": [name for name in inspect.signature(kind).parameters if name in entries],
        "Attributes": [name for name in entries if name.endswith("_")],
    }
    prose, *examples = _own(kind).partition("Examples\n--------\n")
    parts = [_ENTRY.sub("", _HEADING.sub("", prose))]
    for title, names in sections.items():
        text = "".join(dict.fromkeys(entries[name] for name in names))
        parts.append(f"{title}\n{'-' * len(title)}\n{text}")
    return re.sub(r"\n{3,}", "\n\n", "\n".join([*parts, "".join(examples)]))
