"""A formula as one SELECT, in the SQL that SQLite, DuckDB and PostgreSQL share.

The user's text appears only in quoted names, string literals and comments.
"""

from collections.abc import Sequence
from typing import Any

from symclass.formulas.export.cells.columns import read_inputs
from symclass.formulas.export.deployment import expectation, logit
from symclass.formulas.export.infix import ARITHMETIC, Notation, repeated_parts, write
from symclass.formulas.export.sql_query import Query, identifier
from symclass.formulas.export.wording import Rule, cut_sign, is_long, printable
from symclass.formulas.formula import Formula
from symclass.formulas.operators import LEAST_EXPONENT, OPERATORS
from symclass.tables.cells import Column

_number, _literal, _double = Query().constant, Query().literal, Query.templates["double"].format
_TEMPLATES = ARITHMETIC | {
    "abs": "ABS({0})",
    "root": "SQRT({0})",
    "square": "POWER({0}, 2)",
    "ln": "LN({0})",
    "exp": "EXP({0})",
    "sin": "SIN({0})",
    # SQLite has no LEAST, and the others have no MIN of two values.
    "min": "CASE WHEN {0} < {1} THEN {0} ELSE {1} END",
    "max": "CASE WHEN {0} > {1} THEN {0} ELSE {1} END",
    "if_greater": "CASE WHEN {0} > {1} THEN {2} ELSE {3} END",
    "if_equal": "CASE WHEN {0} = {1} THEN {2} ELSE {3} END",
}


def _indicator(test: str) -> str:
    """PostgreSQL would do decimal arithmetic on a bare 1 or 0, and so round differently."""
    return _double(f"CASE WHEN {test} THEN 1 ELSE 0 END")


_TEMPLATES |= {
    name: _indicator(f"{{0}} {entry.sign[0]} {{1}}")
    for name, entry in OPERATORS.items()
    if entry.sign
}
_DEEPEST = 6  # Before version 3.46, SQLite's parser holds only about 15 nested calls.
_LONGEST = 50  # SQLite limits the heights of a query's expressions to 1,000 in all.


def sql_source(
    formula: Formula,
    columns: Sequence[Column],
    rule: Rule,
    table: str = "data",
    copy: Sequence[str] = (),
    description: str = "",
) -> str:
    """A query for the columns in `copy`, the prediction, and each class's probability.

    `columns` says how to read each of the formula's columns.
    """
    query, used = Query(), formula.used_columns()
    results = [f"{query.source(name)} AS {identifier(name)}" for name in copy]
    leaves, _, answered = read_inputs(query, formula, columns)
    query.steps |= _scores(formula, leaves)
    prediction = _decision(formula, rule, query.steps)
    results.append(
        f"CASE\n    WHEN NOT {answered} THEN NULL\n    {prediction}\n  END AS prediction"
    )
    results += [
        f"CASE WHEN {answered} THEN p{k} END AS {identifier(f'probability_{label}')}"
        for k, label in enumerate(formula.labels)
    ]
    notes = [
        "A classifier exported by symclass, for SQLite, DuckDB and PostgreSQL.",
        "",
        *description.splitlines(),
        "",
        *(f"{columns[j].name!r} must hold {expectation(columns[j])}." for j in used),
        "NULL is a gap. A row gets NULL results if a cell of it cannot be read.",
    ]
    comment = "".join(f"-- {printable(line)}".rstrip() + "\n" for line in notes)
    return comment + query.text(table, results)


def _scores(formula: Formula, leaves: dict[int, str]) -> dict[str, str]:
    """Definitions that end in each class's score s{k} and probability p{k}."""
    notation = Notation(_TEMPLATES, leaves, _number, "t{}".format, enclosed=["square"])
    parts = repeated_parts(
        formula.nodes, formula.roots, 4, max_depth=_DEEPEST, notation=notation, stacked_sums=True
    )
    named, scores = write(formula.nodes, formula.roots, notation, parts)
    steps = {name: _joined(pieces) for name, pieces in named.values()}
    classes = range(len(scores))
    steps |= {f"s{k}": _double(_joined(scores[k])) for k in classes}
    logits = [f"s{k}" for k in classes]
    if formula.one_vs_rest:
        steps |= {f"logit{k}": logit(formula, f"s{k}", notation) for k in classes}
        logits = [f"logit{k}" for k in classes]
    top, least = _largest(logits, steps), _number(-LEAST_EXPONENT)
    for k, name in enumerate(logits):
        steps[f"odds{k}"] = (
            f"CASE WHEN {name} - {top} > {least} THEN EXP({name} - {top}) ELSE 0 END"
        )
    steps["total"] = " + ".join(f"odds{k}" for k in classes)
    return steps | {f"p{k}": f"odds{k} / total" for k in classes}


def _joined(pieces: list[str]) -> str:
    """A sum. A very long one is added up in brackets."""
    if len(pieces) > _LONGEST:
        runs = (pieces[start : start + _LONGEST] for start in range(0, len(pieces), _LONGEST))
        pieces = [f"+ ({_joined(run)})" for run in runs]
    return ("\n      " if is_long(pieces) else " ").join(pieces).removeprefix("+ ")


def _largest(names: Sequence[str], steps: dict[str, str]) -> str:
    """Define the largest of some values, by halves. Returns its name."""
    if len(names) == 1:
        return names[0]
    half = len(names) // 2
    pair = _largest(names[:half], steps), _largest(names[half:], steps)
    name = f"max_{names[0]}_{names[-1]}"
    steps[name] = _TEMPLATES["max"].format(*pair)
    return name


def _decision(formula: Formula, rule: Rule, steps: dict[str, str]) -> str:
    """The WHEN clauses that choose a label. What they need is added to `steps`."""
    labels = _labels(formula.labels)
    if rule.positive is not None:
        reached = f"p{rule.positive} {cut_sign(rule)} {_number(rule.cut)}"
        return f"WHEN {reached} THEN {labels[rule.positive]} ELSE {labels[1 - rule.positive]}"
    top = _largest([f"s{k}" for k in range(len(labels))], steps)
    cases = [(f"s{k} = {top}", label) for k, label in enumerate(labels)]
    if rule.shares:
        weighed = {f"w{k}": f"p{k} / {_number(share)}" for k, share in enumerate(rule.shares)}
        steps |= weighed
        best = _largest(list(weighed), steps)
        leads = [(f"w{k} = {best}", label) for k, label in enumerate(labels)]
        # Where rounding levels two probabilities, the larger score wins.
        both = [(f"{a} AND {b}", label) for (a, label), (b, _) in zip(leads, cases, strict=True)]
        cases = both + leads
    return "\n    ".join(f"WHEN {test} THEN {label}" for test, label in cases)


def _labels(labels: Sequence[Any]) -> list[str]:
    if all(type(label) in (int, float) for label in labels):
        return [repr(label) for label in labels]
    return [_literal(str(label)) for label in labels]
