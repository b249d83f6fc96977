"""A formula as a Python module that needs only NumPy, and computes exactly what the model does.

Column names, categories and labels appear only in string literals and comments, so none of them can
become code. To read a table as `predict` does, the module carries a copy of the source of the
functions in `symclass.tables.parsers` that it needs.
"""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import symclass
from symclass.formulas.additive import AdditiveModel, Link
from symclass.formulas.decision import Decision
from symclass.formulas.export.infix import (
    ARITHMETIC,
    Notation,
    call,
    is_long,
    parts_to_name,
    write,
    written_definition,
)
from symclass.formulas.export.text import describe
from symclass.formulas.export.wording import printable
from symclass.formulas.formula import CELL_READERS, LARGEST_SCORE, Formula
from symclass.formulas.operators import ARGUMENTS, BUILT_IN, OPERATORS, titled
from symclass.tables.dataset import Schema, column_record

_TEMPLATES = ARITHMETIC | {
    "root": "np.sqrt({0})",
    "ln": "np.log({0})",
    "min": "np.minimum({0}, {1})",
    "max": "np.maximum({0}, {1})",
    "if_greater": "np.where({0} > {1}, {2}, {3})",
    "if_equal": "np.where({0} == {1}, {2}, {3})",
}
# The modules of `tables.parsers` whose source is copied. Each may use only the ones before it, the
# standard library and NumPy.
_PARSER_MODULES = "text numbers times arrays reader".split()  # noqa: SIM905

_MODULE = '''\
"""A classifier exported by symclass. It needs Python 3.11 and NumPy.

Its functions take a DataFrame or a dict of columns, with cells as in the training table. Columns
match by name, and others are ignored. An array must have the columns of HEADER, in that order.
"""

{description}

{imports}

LABELS = np.array({labels})
{setting}


def predict(table):
    """The label of each row."""
    p = predict_proba(table)
    return LABELS[{decision}]


def predict_proba(table):
    """The probability of each class, (rows, classes), in the order of LABELS."""
    scores = outputs(*read_inputs(table))
    logits = {logits}
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    p = odds / odds.sum(axis=1, keepdims=True)
    # Rounding can make two probabilities equal. The class with the larger score stays ahead.
    rows = np.flatnonzero(p.argmax(axis=1) != scores.argmax(axis=1))
    p[rows, scores[rows].argmax(axis=1)] = np.nextafter(p[rows].max(axis=1), 1)
    return p


{functions}


def read_inputs(table):
    """The values of the formula's columns by position, and the number of rows."""
    values, n_rows = read_table(table, list(COLUMNS.values()), HEADER)
    x = dict(zip(COLUMNS, values))
    for j in {unimputed}:
        if np.isnan(x[j]).any():
            raise ValueError(f"Column {{COLUMNS[j].name!r}} must hold finite numbers.")
    return x, n_rows


# The rest of this file reads the table's cells. It is a copy of the code that symclass uses.

{reader}


HEADER = {header!r}
COLUMNS = {{
{columns}}}
'''

_OUTPUTS = '''\
@np.errstate(all="ignore")
def outputs(x, n_rows):
    """The score of each class, (rows, classes), where x[j] holds the values of column j."""
{body}
    table = np.column_stack([np.broadcast_to(score, n_rows) for score in scores])
    # A score that overflowed is made finite, and a NaN becomes the lowest score.
    return np.clip(np.nan_to_num(table, nan=-{largest}), -{largest}, {largest})'''

_POINTS = '''\
def points(table):
    """The card's total for each row."""
    x, n_rows = read_inputs(table)
{body}
    return (np.zeros(n_rows) + scores[0]).astype(int)'''


def python_source(model: AdditiveModel, schema: Schema, decision: Decision) -> str:
    """Return the source of a module with `predict`, `predict_proba` and, for a card, `points`.

    The module reads its input as `schema` does, and chooses a class by `decision`.
    """
    if decision.positive is not None and decision.threshold is not None:
        positive = decision.positive
        setting = f"THRESHOLD = {float(decision.threshold)!r}"
        chosen = f"np.where(p[:, {positive}] >= THRESHOLD, {positive}, {1 - positive})"
    else:
        priors = list(map(float, decision.shares)) or [1.0] * len(model.labels)
        setting = f"PRIORS = {priors!r}"
        chosen = "(p / PRIORS).argmax(axis=1)"
    logits = "scores"
    if model.one_vs_rest:
        logits = "scores / 2" if len(model.roots) == 2 else "-np.logaddexp(0, -scores)"

    functions = [_definition(name) for name in titled(node.name for node in model.nodes)]
    functions.append(_OUTPUTS.format(body=_body(model), largest=LARGEST_SCORE))
    if model.link.name == "points":
        # Without a link, the only score is the sum of the points.
        total = model.with_coefficients(model.coefficients, [0], Link("softmax"))
        functions.append(_POINTS.format(body=_body(replace(total, labels=("points",)))))

    columns = []
    for j in model.used_columns():
        fields = column_record(schema.predictors[j]._replace(reason=""))
        columns.append(f"    {j}: Column({', '.join(f'{k}={v!r}' for k, v in fields.items())}),\n")
    readers = [node.name for node in model.nodes if node.name in CELL_READERS]
    imports, reader = bundle(["read_table", *readers])
    description = describe(model, schema.predictors, decision)
    has_mixed_labels = len(set(map(type, model.labels))) > 1
    return _MODULE.format(
        # `printable` escapes any character that would end a comment's line early.
        description="\n".join(f"# {printable(line)}".rstrip() for line in description.split("\n")),
        imports=imports,
        labels=repr(list(model.labels)) + (", dtype=object" if has_mixed_labels else ""),
        setting=setting,
        decision=chosen,
        logits=logits,
        functions="\n\n\n".join(functions),
        unimputed=sorted(model.columns_without_imputation()),
        reader=reader,
        header=[column.name for column in schema.columns],
        columns="".join(columns),
    )


def _body(formula: Formula) -> str:
    """Return the statements that compute a formula's scores, as a list named `scores`."""
    lines = [f"# x[{j}] is {formula.columns[j]!r}" for j in formula.used_columns()]
    leaves = {}
    numbers = count(1)
    for position, node in enumerate(formula.nodes):
        if node.name == "column":
            leaves[position] = f"x[{int(node.value)}]"
        elif node.name in CELL_READERS:
            leaves[position] = f"c{next(numbers)}"
            arguments = [leaves[node.arguments[0]], *map(repr, formula.reader_arguments(position))]
            lines.append(f"{leaves[position]} = {node.name}({', '.join(arguments)})")
    # The depth is limited because Python's parser limits how deeply brackets can nest.
    parts = parts_to_name(formula.nodes, formula.roots, min_size=2, max_depth=12)
    equations, scores = write(
        formula.nodes, formula.roots, _NOTATION._replace(leaves=leaves), parts
    )
    lines += [f"{name} = {_joined(pieces, '    ')}" for name, pieces in equations]
    lines.append("scores = [")
    for pieces, label in zip(scores, formula.labels, strict=True):
        lines.append(f"    {_joined(pieces, ' ' * 8)},  # {label!r}")
    lines.append("]")
    return "\n".join(f"    {line}" for line in lines)


def _joined(pieces: list[str], indent: str) -> str:
    if len(pieces) == 1 or not is_long(pieces):
        return " ".join(pieces)
    return "(" + "".join(f"\n{indent}    {piece}" for piece in pieces) + f"\n{indent})"


def _call(name: str) -> str:
    """Return the template of a function call.

    An operator without a title is NumPy's function of the same name. A user's operator goes by its
    full name, whose digest keeps it from clashing with any other name in the module.
    """
    operator = OPERATORS[name]
    title = operator.title if name in BUILT_IN else name
    return call(title or f"np.{name}", operator.arity)


_NOTATION = Notation(_TEMPLATES, lambda value: repr(float(value)), _call, enclosed=["square"])


def _definition(name: str) -> str:
    """Return the source of the function that computes a defined operator."""
    # np.where computes both of its branches, and Python's own 1.0 / 0.0 would raise an error.
    templates = _TEMPLATES | {"over": "np.divide({0}, {1})"}
    notation = _NOTATION._replace(templates=templates, enclosed=["square", "over"])
    body = written_definition(name, notation)
    return f"def {_call(name).format(*ARGUMENTS)}:\n    return {body}"


class _Statement(NamedTuple):
    """A top-level statement in one of the parsers' modules."""

    defines: set[str]
    needs: set[str]
    source: str


def bundle(names: Iterable[str]) -> tuple[str, str]:
    """Return the source of the parsers' functions `names`, with everything that they depend on.

    The result is two texts: the imports, and the definitions.
    """
    wanted = {"np", *names}
    n_wanted = 0
    while len(wanted) > n_wanted:
        n_wanted = len(wanted)
        chosen = [statement for statement in _statements() if statement.defines & wanted]
        wanted.update(*(statement.needs for statement in chosen))
    imports, definitions = set(), []
    for _, _, source in chosen:
        if source.startswith(("import ", "from ")):
            imports.add(source)
        else:
            is_block = source.startswith(("def ", "class ", "@"))
            definitions.append(f"\n\n{source}\n\n" if is_block else source)
    plain_first = sorted(imports, key=lambda line: (line.startswith("from"), line))
    # Two blank lines stand around each function and class, also where two of them meet.
    return "\n".join(plain_first), "\n".join(definitions).strip().replace("\n" * 5, "\n" * 3)


@cache
def _statements() -> list[_Statement]:
    package = Path(symclass.__file__).parent
    parsers = [package / "tables" / "parsers" / f"{name}.py" for name in _PARSER_MODULES]
    paths = [package / "errors.py", *parsers]
    return [item for path in paths for item in _parsed(path.read_text(encoding="utf-8"))]


def _parsed(source: str) -> Iterator[_Statement]:
    """Yield a module's imports, functions, classes and assignments."""
    lines, end = source.split("\n"), 0
    for node in ast.parse(source).body:
        # The text starts where the last statement ended, so it includes decorators and comments.
        text = "\n".join(lines[end : node.end_lineno]).strip()
        end = node.end_lineno or 0
        needs = {item.id for item in ast.walk(node) if isinstance(item, ast.Name)}
        match node:
            case ast.Import(aliases):
                yield _Statement({alias.asname or alias.name for alias in aliases}, needs, text)
            case ast.ImportFrom(str(module), aliases) if not module.startswith("symclass"):
                for alias in aliases:
                    yield _Statement({alias.name}, needs, f"from {module} import {alias.name}")
            case ast.FunctionDef(name) | ast.ClassDef(name):
                yield _Statement({name}, needs, text)
            case ast.Assign([target, *_]) | ast.AnnAssign(target) | ast.AugAssign(target):
                yield _Statement({ast.unparse(target)}, needs, text)
