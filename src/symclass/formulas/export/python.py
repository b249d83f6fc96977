"""A formula as Python source that needs only NumPy, and computes exactly what the model does.

Column names, categories and labels appear only in string literals, so none can become code.
"""

from symclass.formulas.export.bundle import bundle
from symclass.formulas.export.infix import (
    ARITHMETIC,
    Notation,
    call,
    repeated_parts,
    spelt_out,
    write,
)
from symclass.formulas.export.wording import is_long
from symclass.formulas.formula import CELL_READERS, LARGEST_SCORE, Formula
from symclass.formulas.operators import ARGUMENTS, BUILT_IN, OPERATORS, titled

_TEMPLATES = ARITHMETIC | {
    "abs": "np.abs({0})",
    "root": "np.sqrt({0})",
    "square": "np.square({0})",
    "ln": "np.log({0})",
    "exp": "np.exp({0})",
    "sin": "np.sin({0})",
    "tanh": "np.tanh({0})",
    "min": "np.minimum({0}, {1})",
    "max": "np.maximum({0}, {1})",
    "if_greater": "np.where({0} > {1}, {2}, {3})",
    "if_equal": "np.where({0} == {1}, {2}, {3})",
}
_TEMPLATES |= {
    name: call(op.title, op.arity)
    for name, op in OPERATORS.items()
    if op.title and name in BUILT_IN
}

_OUTPUTS = '''\
@np.errstate(all="ignore")
def outputs(x, n_rows=None):
    """The score of each class, (rows, classes), where x[j] holds the values of column j."""
{body}
    n_rows = len(x[0]) if n_rows is None else n_rows
    table = np.column_stack([np.broadcast_to(score, n_rows) for score in scores])
    # A score that overflowed is made finite, and an undefined one loses.
    return np.clip(np.nan_to_num(table, nan=-{largest}), -{largest}, {largest})


def probabilities(scores):
    logits = {logits}
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    p = odds / odds.sum(axis=1, keepdims=True)
    # Rounding can level scores that differ. The largest stays the most probable.
    rows = np.flatnonzero(p.argmax(axis=1) != scores.argmax(axis=1))
    p[rows, scores[rows].argmax(axis=1)] = np.nextafter(p[rows].max(axis=1), 1)
    return p
'''

_MODULE = '''\
"""A classifier exported by symclass. It needs Python 3.11 and NumPy."""

{imports}

COLUMNS = {columns!r}
LABELS = {labels!r}
KINDS = {kinds!r}  # of the columns that the formula uses, by position
MAY_HAVE_GAPS = {gaps!r}


{outputs}

def predict(X):
    """The class of each row. X is a table with the COLUMNS by name, or rows in their order."""
    return np.array(LABELS)[outputs(*read_table(X)).argmax(axis=1)]


def predict_proba(X):
    """The probability of each class, (rows, classes), in the order of LABELS."""
    return probabilities(outputs(*read_table(X)))


def read_table(X):
    x, n_rows = typed_table(X, COLUMNS, KINDS)
    for j, values in x.items():
        if values.dtype != object:
            if (np.isinf(values) if j in MAY_HAVE_GAPS else ~np.isfinite(values)).any():
                raise ValueError(f"Column {{COLUMNS[j]!r}} must hold finite numbers.")
    return x, n_rows


{readers}
'''


def outputs_source(formula: Formula) -> str:
    """Source of `outputs(x, n_rows)`, `probabilities(scores)` and their helpers.

    It needs the `bundle` of the formula's `cell_readers`.
    """
    notation = Notation(
        _TEMPLATES, _leaves(formula), lambda v: repr(float(v)), "t{}".format, own=_call
    )
    # Python's parser limits how deeply brackets nest, hence the largest depth.
    parts = repeated_parts(formula.nodes, formula.roots, min_size=2, max_depth=12)
    named, scores = write(formula.nodes, formula.roots, notation, parts)
    body = [
        *(f"# x[{j}] is {formula.columns[j]!r}" for j in formula.used_columns()),
        *(f"c{i} = {text}" for i, text in enumerate(_reader_calls(formula).values(), 1)),
        *(f"{name} = {_joined(pieces, '    ')}" for name, pieces in named.values()),
        "scores = [",
        *(
            f"    {_joined(pieces, ' ' * 8)},  # {label!r}"
            for pieces, label in zip(scores, formula.labels, strict=True)
        ),
        "]",
    ]
    logits = "scores"
    if formula.one_vs_rest:
        logits = "scores / 2" if len(formula.roots) == 2 else "-np.logaddexp(0, -scores)"
    main = _OUTPUTS.format(
        body="\n".join(f"    {line}" for line in body), largest=LARGEST_SCORE, logits=logits
    )
    return "\n\n\n".join([*_helpers(formula, notation), main])


def _reader_calls(formula: Formula) -> dict[int, str]:
    calls = {}
    for position, (name, arguments, value) in enumerate(formula.nodes):
        if name in CELL_READERS:
            setting = "" if name == "is_missing" else f", {value!r}"
            calls[position] = f"{name}(x[{int(formula.nodes[arguments[0]].value)}]{setting})"
    return calls


def _leaves(formula: Formula) -> dict[int, str]:
    columns = {i: f"x[{int(n.value)}]" for i, n in enumerate(formula.nodes) if n.name == "column"}
    return columns | {position: f"c{i}" for i, position in enumerate(_reader_calls(formula), 1)}


def _joined(pieces: list[str], indent: str) -> str:
    if len(pieces) == 1 or not is_long(pieces):
        return " ".join(pieces)
    return "(" + "".join(f"\n{indent}    {piece}" for piece in pieces) + f"\n{indent})"


def _helpers(formula: Formula, notation: Notation) -> list[str]:
    # Both branches of a guard are computed, and Python's own 1.0 / 0.0 would raise.
    inside = notation._replace(
        templates=_TEMPLATES | {"over": "np.divide({0}, {1})"}, enclosed=["over"]
    )
    return [
        f"def {_call(name).format(*ARGUMENTS)}:\n    return {spelt_out(name, inside)}"
        for name in titled(node.name for node in formula.nodes)
    ]


def _call(name: str) -> str:
    """A user's operator goes by its whole name, which nothing else in the module has."""
    return _TEMPLATES.get(name) or call(name, OPERATORS[name].arity)


def cell_readers(formula: Formula) -> list[str]:
    return [node.name for node in formula.nodes if node.name in CELL_READERS]


def module_source(formula: Formula) -> str:
    """Source of a module with `predict(X)` and `predict_proba(X)`, for cells as an estimator's."""
    imports, readers = bundle(["typed_table", *cell_readers(formula)])
    return _MODULE.format(
        imports=imports,
        columns=list(formula.columns),
        labels=list(formula.labels),
        kinds={j: formula.kinds[j] for j in formula.used_columns()},
        gaps=sorted(set(formula.used_columns()) - formula.columns_without_gaps()),
        outputs=outputs_source(formula),
        readers=readers,
    )
