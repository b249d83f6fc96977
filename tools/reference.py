"""Generate docs/reference/ from the docstrings, the command's help, the config schema and the
registry of classifiers.

    python tools/reference.py
"""

import inspect
import re
from functools import cached_property
from pathlib import Path

import yaml

import symclass
from symclass.cli import verb_parsers
from symclass.model.model import Model
from symclass.registry import REGISTRY
from symclass.selection.result import Result
from symclass.tables.dataset import Inspection
from symclass.tables.notes import Note
from symclass.validation.evaluate import Evaluation

ROOT = Path(__file__).resolve().parents[1]
# For each page of the Python reference: its title, and the public names that it describes.
PYTHON_PAGES = {
    "api": (
        "Select, evaluate, save and load",
        "select inspect evaluate update save_model load_model TableWarning primitive",
    ),
    "formulas": ("FormulaClf and PointsClf", "FormulaClf PointsClf"),
    "paper": ("The paper's classifiers", "ClaSyCo GPLearnClf CartesianClf DNNClf Tree Population"),
    "background": (
        "Background and external methods",
        "AMAXSC MDC M2GP M3GP M4GP EvolutionaryLDA LDAPlusPlus SymbolicOneVsRest",
    ),
}
# Classes that the functions on the page "api" return. They are not in `symclass.__all__`.
RETURNED_CLASSES = [Result, Model, Evaluation, Inspection, Note]
# Members of those classes that other packages of symclass use, and that users should not rely on.
INTERNAL_MEMBERS = {
    "additive", "card", "describe_scored_rows", "labels", "probabilities", "read_rows",
    "reason_columns", "reason_count", "validation",
}  # fmt: skip
GENERATED_NOTICE = "<!-- Written by tools/reference.py. Edit its sources, and run `make docs`. -->"

# A numpydoc section's heading, and an entry in a section: its names, type and description.
_SECTION = re.compile(r"^([A-Z][A-Za-z ]+)\n-{3,}\n", re.MULTILINE)
_ENTRY = re.compile(r"^(\w+(?:, \w+)*) : (.*)\n((?: +.*\n)+)", re.MULTILINE)
# An entry in any other section, such as "Returns": one line, and an indented description.
_DEFINITION = re.compile(r"^(\S.*)\n((?: +.*\n)+)", re.MULTILINE)
_LONGEST_DEMO_VALUE = 19  # characters. A longer value would widen the table of config keys.


def markdown_table(header, rows):
    """Return a Markdown table, with the text of each cell on one line."""
    lines = []
    for row in [header, ["---"] * len(header), *rows]:
        cells = [" ".join(cell.split()).replace("|", r"\|") for cell in row]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def as_code(values):
    """Return the values as a comma-separated list of code spans."""
    return ", ".join(f"`{value}`" for value in values)


def split_docstring(documented):
    """Return a numpydoc docstring's introduction, and the text of each section by its heading."""
    introduction, *parts = _SECTION.split(inspect.getdoc(documented) + "\n")
    return introduction.strip(), dict(zip(parts[::2], parts[1::2], strict=True))


def section_paragraph(heading, section):
    """Return a section that has no table of its own, such as "Returns", as running text."""
    if heading not in ("Notes", "References"):
        section = _DEFINITION.sub(r"`\1`: \2", section)
    return f"**{heading}.** {' '.join(section.split())}"


def member_rows(cls):
    """Yield a table row for each documented public method or property that symclass defines."""
    for name, member in inspect.getmembers(cls):
        function = member.func if isinstance(member, cached_property) else member
        function = getattr(function, "fget", function)
        if name.startswith("_") or name in INTERNAL_MEMBERS or not inspect.isfunction(function):
            continue
        if not inspect.getdoc(function) or not function.__module__.startswith("symclass"):
            continue
        if member is function:  # A method, and not a property.
            arguments = list(inspect.signature(function).parameters)[1:]
            name += f"({', '.join(arguments)})"
        introduction, sections = split_docstring(function)
        sections.pop("Examples", None)  # A table's cell cannot hold a block of code.
        paragraphs = [section_paragraph(heading, text) for heading, text in sections.items()]
        yield f"`{name}`", " ".join([introduction, *paragraphs])


def parameter_table(documented, section):
    """Return the "Parameters" section of a docstring as a table, with the signature's defaults."""
    signature = inspect.signature(documented).parameters
    rows = []
    for joined_names, type_name, meaning in _ENTRY.findall(section):
        names = joined_names.split(", ")
        defaults = [signature[name].default for name in names]
        shown = [repr(default) for default in defaults if default is not inspect.Parameter.empty]
        rows.append([as_code(names), as_code(shown), f"*{type_name}*. {meaning}"])
    return markdown_table(["Parameter", "Default", "Meaning"], rows)


def python_blocks(documented):
    """Yield the Markdown blocks that describe a function or a class."""
    introduction, sections = split_docstring(documented)
    yield f"## {documented.__name__}"
    yield introduction
    if "Examples" in sections:
        yield f"```pycon\n{sections['Examples'].strip()}\n```"
    if "Parameters" in sections:
        yield parameter_table(documented, sections["Parameters"])
    for heading, section in sections.items():
        if heading not in ("Examples", "Parameters", "Attributes"):
            yield section_paragraph(heading, section)
    if inspect.isclass(documented):
        attributes = _ENTRY.findall(sections.get("Attributes", ""))
        rows = [[as_code(names.split(", ")), meaning] for names, _, meaning in attributes]
        rows += member_rows(documented)
        if rows:
            yield markdown_table(["Attribute or method", "Meaning"], rows)


def command_blocks():
    """Yield a heading for each subcommand, and a table for each of its groups of options."""
    for verb, parser in verb_parsers().items():
        yield f"## symclass {verb}"
        yield f"{parser.description[0].upper()}{parser.description[1:]}."
        for group in parser._action_groups:  # argparse has no public way to list the groups.
            rows = [
                [f"`{usage_of(action)}`", action.help % {"default": action.default}]
                for action in group._group_actions
                if action.dest != "help"
            ]
            if rows:
                yield markdown_table([group.title.capitalize(), "Meaning"], rows)


def usage_of(action):
    """Return an argument as a user types it, such as "--out DIR"."""
    words = list(action.option_strings)
    if action.nargs != 0:
        words.append(action.metavar or ",".join(action.choices or ()) or action.dest.upper())
    return " ".join(words)


def config_blocks(path, schema, demo_config=None):
    """Yield a table of the keys of one mapping in the config, and then of each nested mapping.

    `path` is the mapping's dotted name, which is empty at the top level. If `demo_config` is given,
    the table has a column of its values.
    """
    rows = []
    for key, key_schema in schema["properties"].items():
        meaning = key_schema["description"]
        if "enum" in key_schema:
            meaning += f" One of {as_code(key_schema['enum'])}."
        if demo_config:
            rows.append([f"`{key}`", demo_value(demo_config.get(key)), meaning])
        else:
            rows.append([f"`{key}`", meaning])
    header = ["Key", "In the demo", "Meaning"] if demo_config else ["Key", "Meaning"]
    yield f"## `{path}`" if path else "## Top level"
    yield markdown_table(header, rows)

    for key, key_schema in schema["properties"].items():
        # A key can hold a mapping, a list of mappings, or mappings under names that users choose.
        nested_schemas = {
            key: key_schema,
            f"{key}[]": key_schema.get("items"),
            f"{key}.NAME": key_schema.get("additionalProperties"),
        }
        for name, nested in nested_schemas.items():
            if isinstance(nested, dict) and "properties" in nested:
                yield from config_blocks(f"{path}.{name}".lstrip("."), nested)


def demo_value(value):
    """Return a short scalar as a code span, and any other value as an empty cell."""
    if isinstance(value, int | str) and len(str(value)) <= _LONGEST_DEMO_VALUE:
        return f"`{value}`"
    return ""


def search_range(name, distribution):
    """Return a hyperparameter's name, with its choices or its range."""
    if "choices" in distribution:
        return f"`{name}` {', '.join(map(str, distribution['choices']))}"
    scale = " (log)" if distribution.get("log") else ""
    return f"`{name}` {distribution['low']:g} to {distribution['high']:g}{scale}"


def search_space_table():
    """Return a table of each registered classifier's searched and fixed hyperparameters."""
    rows = []
    for entry in REGISTRY.values():
        searched = [search_range(name, values) for name, values in entry.space.items()]
        fixed = [f"{name}={value!r}" for name, value in entry.fixed.items()]
        rows.append([entry.name, "; ".join(searched) or "nothing", as_code(fixed)])
    return markdown_table(["Classifier", "Searched", "Fixed"], rows)


def read_yaml(path):
    return yaml.safe_load((ROOT / path).read_text(encoding="utf-8"))


def pages():
    """Return the text of each page of the reference, by its path."""
    blocks_by_page = {}
    for page, (title, names) in PYTHON_PAGES.items():
        objects = [getattr(symclass, name) for name in names.split()]
        if page == "api":
            objects += RETURNED_CLASSES
        blocks_by_page[page] = [f"# {title}"]
        for documented in objects:
            blocks_by_page[page] += python_blocks(documented)
    blocks_by_page["command"] = [
        "# The command",
        "This page lists the subcommands of `symclass` and their options. "
        "`symclass SUBCOMMAND --help` prints the same text.",
        *command_blocks(),
    ]
    schema = read_yaml("workflow/schemas/config.schema.yaml")
    blocks_by_page["config"] = [
        "# Config keys",
        "This page lists the keys of the YAML file that defines a study. "
        "[Configuring a study](../../config/README.md) has examples.",
        *config_blocks("", schema, read_yaml("config/config.yaml")),
    ]
    blocks_by_page["spaces"] = [
        "# Search spaces",
        "This page lists the classifiers that a study can use, with the hyperparameters that "
        'Optuna searches and those that are fixed. A range marked "(log)" is sampled on a '
        "logarithmic scale. The six classifiers of Sipper 2022 have the same ranges as in that "
        "author's code.",
        search_space_table(),
    ]
    return {
        ROOT / f"docs/reference/{page}.md": "\n\n".join([title, GENERATED_NOTICE, *blocks]) + "\n"
        for page, (title, *blocks) in blocks_by_page.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
