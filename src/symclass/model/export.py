"""A saved model's formula in other languages, each from the raw table to the user's labels."""

from collections.abc import Sequence

from symclass.formulas.export.bundle import bundle
from symclass.formulas.export.deployment import expectation, quantity
from symclass.formulas.export.latex import latex_source
from symclass.formulas.export.python import cell_readers, outputs_source
from symclass.formulas.export.sql import sql_source
from symclass.formulas.export.wording import printable
from symclass.model.model import Model
from symclass.tables.cells import Column
from symclass.tables.errors import TableError

# The user's text appears only in string literals and in comments.
_MODULE = '''\
"""A classifier exported by symclass. It needs Python 3.11 and NumPy.

`predict(table)` and `predict_proba(table)` take a DataFrame or a dict of columns, with cells as in
the training table. Columns match by name, and others are ignored.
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
    values, n_rows = read_table(table, COLUMNS)
    return probabilities(outputs(dict(zip({positions}, values)), n_rows))


{outputs}

# The rest reads the table's cells. It is symclass's own source, which `predict` runs.

{reader}


COLUMNS = [
{columns}]
'''


def export(
    model: Model,
    to: str,
    *,
    table: str | None = None,
    copy: Sequence[str] = (),
    rows: int | None = None,
) -> bytes:
    """The contents of a file in "sql", "xlsx", "python" or "latex", as `symclass export` writes."""
    formula, columns, decision = model.required_formula(), model.columns, model.decision
    for option, given, formats in [
        ("--table", table is not None, ["sql"]),
        ("--copy", bool(copy), ["sql", "xlsx"]),
        ("--rows", rows is not None, ["xlsx"]),
    ]:
        if given and to not in formats:
            raise TableError(f"{option} goes only with --to {' or '.join(formats)}.")
    if "" in (table, *copy):
        raise TableError("The name of a table or a column cannot be empty.")
    results = {"prediction", *(f"probability_{label}".casefold() for label in model.classes)}
    if taken := [name for name in copy if name.casefold() in results]:
        raise TableError(f"Cannot copy {taken[0]!r}, as the results have a column of that name.")
    if to == "sql":
        sql = sql_source(formula, columns, decision, table or "data", copy, model.describe())
        return sql.encode()
    if to == "xlsx":
        from symclass.formulas.export.spreadsheet import workbook_bytes

        return workbook_bytes(formula, columns, decision, rows, copy, model.describe())
    if to == "python":
        return formula_source(model).encode()
    if to == "latex":
        scaled = (
            c for c in model.needed_columns(formula=True) if c.kind == "duration" or c.percent
        )
        notes = [f"{column.name} is {quantity(column)}." for column in scaled]
        return latex_source(formula, decision, notes).encode()
    raise TableError(f"Cannot export to {to!r}; choose sql, xlsx, python or latex.")


def formula_source(model: Model) -> str:
    """Source of a module with `predict` and `predict_proba`, which needs only NumPy."""
    formula, decision = model.required_formula(), model.decision
    if (yes := decision.positive) is not None and decision.threshold is not None:
        setting = f"THRESHOLD = {float(decision.threshold)!r}"
        chosen = f"np.where(p[:, {yes}] >= THRESHOLD, {yes}, {1 - yes})"
    else:
        shares = [float(share) for share in decision.shares] or [1.0] * len(model.classes)
        setting, chosen = f"SHARES = {shares!r}", "(p / SHARES).argmax(axis=1)"
    imports, reader = bundle(["read_table", *cell_readers(formula)])
    mixed = len({type(label) for label in model.classes}) > 1
    return _MODULE.format(
        # No character may end a comment's line early.
        description="\n".join(f"# {printable(line)}" for line in model.describe().split("\n")),
        imports=imports,
        labels=repr(model.classes) + (", dtype=object" if mixed else ""),
        setting=setting,
        decision=chosen,
        positions=formula.used_columns(),
        outputs=outputs_source(formula),
        reader=reader,
        columns="".join(map(_column_source, model.needed_columns(formula=True))),
    )


def _column_source(column: Column) -> str:
    usual = Column._field_defaults
    fields = (f"{k}={v!r}" for k, v in column._asdict().items() if k not in usual or v != usual[k])
    return f"    Column({', '.join(fields)}),\n"


def export_notes(model: Model, to: str) -> list[str]:
    """What the user should know before relying on an export."""
    notes = []
    if model.black_box is not None:
        notes.append(
            f"This is the formula, as in predict --formula, and not the winner, {model.classifier}."
        )
    for column in model.needed_columns(formula=True) if to in ("sql", "xlsx") else ():
        if column.kind in ("duration", "date"):  # `predict` knows more ways to write these.
            notes.append(f"Column {column.name!r} must hold {expectation(column)}.")
        if column.exact_name and to == "sql":
            notes.append(
                f"Another column's name is much like {column.name!r}. SQLite and DuckDB ignore "
                "letter case in names, so check that they find this one."
            )
    return notes
