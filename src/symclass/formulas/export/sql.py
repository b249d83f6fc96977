"""A formula as one SELECT, in the SQL that SQLite, DuckDB and PostgreSQL share.

The user's text appears only in quoted names, string literals and comments.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from symclass.formulas.export.deployment import expectation, logit
from symclass.formulas.export.infix import ARITHMETIC, Notation, plain_number, repeated_parts, write
from symclass.formulas.export.sql_cells import cell_values, double, identifier, is_member, literal
from symclass.formulas.export.wording import Rule, cut_sign, is_long, printable
from symclass.formulas.formula import Formula
from symclass.formulas.operators import LEAST_EXPONENT, OPERATORS
from symclass.tables.cells import Column

_TEMPLATES = ARITHMETIC | {
    "abs": "ABS({0})",
    "root": "SQRT({0})",
    "square": "POWER({0}, 2)",
    "ln": "LN({0})",
    "exp": "EXP({0})",
    # SQLite has no LEAST, and the others have no MIN of two values.
    "min": "CASE WHEN {0} < {1} THEN {0} ELSE {1} END",
    "max": "CASE WHEN {0} > {1} THEN {0} ELSE {1} END",
    "if_greater": "CASE WHEN {0} > {1} THEN {2} ELSE {3} END",
    "if_equal": "CASE WHEN {0} = {1} THEN {2} ELSE {3} END",
}


def _indicator(test: str) -> str:
    """PostgreSQL would do decimal arithmetic on a bare 1 or 0, and so round differently."""
    return double(f"CASE WHEN {test} THEN 1 ELSE 0 END")


_TEMPLATES |= {
    name: _indicator(f"{{0}} {entry.sign[0]} {{1}}")
    for name, entry in OPERATORS.items()
    if entry.sign
}
_DEEPEST = 6  # Before version 3.46, SQLite's parser holds only about 15 nested calls.
_LONGEST = 50  # SQLite limits the heights of a query's expressions to 1,000 in all.


def _number(value: float) -> str:
    """With an exponent, a literal is neither an integer nor one of DuckDB's decimals."""
    text = plain_number(value)
    return text if "e" in text else f"{text}e0"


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
    used = formula.used_columns()
    # Unless it is qualified, SQLite takes the quoted name of a column that is absent for a string.
    sources = {"place": "ROW_NUMBER() OVER ()"}
    sources |= {f"copy{i}": f"source.{identifier(name)}" for i, name in enumerate(copy)}
    sources |= {f"cell{j}": f"source.{identifier(columns[j].name)}" for j in used}
    steps = {name: sql for j in used for name, sql in cell_values(j, columns[j]).items()}
    steps["readable"] = _readable(formula, columns)
    steps |= _scores(formula, columns)
    prediction = _decision(formula, rule, steps)

    results = [f"copy{i} AS {identifier(name)}" for i, name in enumerate(copy)]
    results.append(f"CASE\n    WHEN NOT readable THEN NULL\n    {prediction}\n  END AS prediction")
    results += [
        f"CASE WHEN readable THEN p{k} END AS {identifier(f'probability_{label}')}"
        for k, label in enumerate(formula.labels)
    ]
    notes = [
        "A classifier exported by symclass, for SQLite, DuckDB and PostgreSQL.",
        "",
        *description.splitlines(),
        "",
        *(f"{columns[j].name!r} must hold {expectation(columns[j])}." for j in used),
        "NULL is a gap. A row gets NULL results if a number or a date in it cannot be read.",
    ]
    comment = "".join(f"-- {printable(line)}".rstrip() + "\n" for line in notes)
    return comment + _query(table, sources, steps, results)


def _readable(formula: Formula, columns: Sequence[Column]) -> str:
    bare = formula.columns_without_gaps()
    tests = [
        f"x{j} IS NOT NULL" if j in bare else f"(gap{j} OR x{j} IS NOT NULL)"
        for j in formula.used_columns()
        if columns[j].kind != "category"
    ]
    groups = [
        "\n      AND ".join(tests[start : start + _LONGEST])
        for start in range(0, len(tests), _LONGEST)
    ]
    return " AND ".join(f"({group})" for group in groups) or "TRUE"


def _scores(formula: Formula, columns: Sequence[Column]) -> dict[str, str]:
    """Definitions that end in each class's score s{k} and probability p{k}."""
    steps: dict[str, str] = {}
    leaves: dict[int, str] = {}
    for position, (name, arguments, value) in enumerate(formula.nodes):
        if name == "column":
            leaves[position] = f"x{int(value)}"
        elif name not in OPERATORS and arguments:
            j = int(formula.nodes[arguments[0]].value)
            leaves[position] = f"input{len(steps)}"
            if name == "coalesce":
                steps[leaves[position]] = f"COALESCE(x{j}, {_number(value)})"
            else:
                test = is_member(j, value, columns[j]) if name == "in_set" else f"gap{j}"
                steps[leaves[position]] = _indicator(test)
    notation = Notation(_TEMPLATES, leaves, _number, "t{}".format, enclosed=["square"])
    parts = repeated_parts(
        formula.nodes, formula.roots, 4, max_depth=_DEEPEST, notation=notation, stacked_sums=True
    )
    named, scores = write(formula.nodes, formula.roots, notation, parts)
    steps |= {name: _joined(pieces) for name, pieces in named.values()}
    classes = range(len(scores))
    steps |= {f"s{k}": double(_joined(scores[k])) for k in classes}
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
    return [literal(str(label)) for label in labels]


def _query(
    table: str, sources: Mapping[str, str], steps: Mapping[str, str], results: list[str]
) -> str:
    """One common table expression for each depth of definitions.

    Each passes on only what a later one needs, as a row may have about 1,600 columns. They are
    materialized, or a planner would copy every definition into each of its uses.
    """
    depth = dict.fromkeys(sources, 0)
    last_use = dict(depth)
    for name, sql in [*steps.items(), ("", " ".join([*results, "place"]))]:
        needs = depth.keys() & re.findall(r"\w+", re.sub(r"""'[^']*'|"[^"]*\"""", "", sql))
        level = 1 + max((depth[need] for need in (needs if name else depth)), default=0)
        last_use |= {need: max(last_use[need], level) for need in needs}
        depth[name] = last_use[name] = level
    end = depth.pop("")
    prefix = "stage" if table.lower().startswith("step") else "step"
    definitions, previous, blocks = {**sources, **steps}, f"{identifier(table)} AS source", []
    for level in range(end):
        live = [name for name in depth if depth[name] <= level < last_use[name]]
        carried = ", ".join(name for name in live if depth[name] < level)
        new = [f"{definitions[name]} AS {name}" for name in live if depth[name] == level]
        if new:
            items = ",\n    ".join(filter(None, [carried, *new]))
            body = f"  SELECT\n    {items}\n  FROM {previous}"
            blocks.append(f"{prefix}{level} AS MATERIALIZED (\n{body}\n)")
            previous = f"{prefix}{level}"
    selected = ",\n  ".join(results)
    last = f"SELECT\n  {selected}\nFROM {previous}\nORDER BY {previous}.place"
    return f"WITH {', '.join(blocks)}\n{last}\n"
