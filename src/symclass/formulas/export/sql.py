"""A model as one SQL SELECT statement over typed columns.

`sql_steps` writes the expressions. This module names the steps and arranges them in common table
expressions. The user's text appears only in quoted names, string literals and comments.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

from symclass.errors import TableError, option
from symclass.formulas.additive import AdditiveModel, reason_coefficients, reason_origin
from symclass.formulas.card import Block
from symclass.formulas.decision import Decision
from symclass.formulas.export.dialects import PORTABLE, Dialect
from symclass.formulas.export.document import band_text
from symclass.formulas.export.infix import linear_sum
from symclass.formulas.export.sql_steps import REFERENCE, Query, joined
from symclass.formulas.export.steps import expectation
from symclass.formulas.export.wording import printable
from symclass.tables.parsers import Column
from symclass.tables.parsers.text import fold

_NEEDS_NO_QUOTES = re.compile(r"(score|points|probability|term|part)(_\d+)?")
_MAX_STEPS = 1600  # the most columns in a row of PostgreSQL
# SQLite and PostgreSQL copy a step into each of its uses, unless it is materialised. Copying lets a
# lookup use the table's indexes, but beyond this many characters it costs more than it saves.
_MAX_INLINED = 300_000


def reason_results(query: Query, n: int, term_means: Sequence[float] | None) -> dict[str, str]:
    """Add the steps for `n` reasons to a query whose `results` have been computed.

    Returns the expressions of `reason_K`, `value_K` and `contribution_K`, for K from 1 to `n`.
    """
    model = query.model
    positions = list(map(str, range(len(model.labels))))
    predicted = query.add("predicted", "labels", query.by_prediction(positions))
    if query.card:
        names = [_line_name(query, block) for block in query.card.blocks]
        amounts = list(map(query.block, query.card.blocks))
    else:
        texts = (" & ".join(model.columns[j] for j in group) for group in model.groups)
        names = list(map(query.dialect.literal, texts))
        amounts = _contributions(query, predicted, term_means)
    amounts = [query.add("contribution", "contributions", amount) for amount in amounts]
    ranks = _ranks(query, _strengths(query, amounts, predicted))
    values = [query.add("value", "inputs", _cell_texts(query, group)) for group in model.groups]
    results = {}
    for place in range(1, n + 1):
        tests = [f"{rank} = {place}" for rank in ranks]
        for name, choices in ("reason", names), ("value", values), ("contribution", amounts):
            whens = list(zip(tests, choices, strict=True))
            results[f"{name}_{place}"] = query.cases(whens) if whens else "NULL"
    return results


def _line_name(query: Query, block: Block) -> str:
    """Return the text of the card's line that a row is on, within one block."""
    column = query.columns[block.column]
    return query.block(
        block, lambda band: query.dialect.literal(f"{column.name}: {band_text(band, column)}")
    )


def _contributions(query: Query, predicted: str, term_means: Sequence[float] | None) -> list[str]:
    """Return the sum of each group of terms, minus its mean, for the `predicted` class."""
    model = query.model
    coefficients = reason_coefficients(model, query.decision.positive)  # (terms, classes)
    origin = reason_origin(model, term_means)
    terms = [f"({' '.join(pieces)})" for pieces in query.write(model.nodes, model.terms, {})]
    contributions = []
    for group in model.groups.values():
        by_class = []
        for slopes in coefficients[group].T:
            products = zip(slopes, (terms[term] for term in group), strict=True)
            by_class.append(" ".join(linear_sum(-slopes @ origin[group], products, query.number)))
        whens = [(f"{predicted} = {k}", amount) for k, amount in enumerate(by_class)]
        amount = by_class[0] if len(set(by_class)) == 1 else query.cases(whens)
        contributions.append(query.as_double(amount))
    return contributions


def _strengths(query: Query, amounts: list[str], predicted: str) -> list[str]:
    """Add how far each amount pushes toward the prediction. It is NULL if it is no reason."""
    positive = query.card.positive if query.card else query.decision.positive
    if query.model.link.name == "ordinal":  # These reasons push away from the mean score.
        sign = f"SIGN({' + '.join(amounts) or 0})"
    elif positive is None:
        sign = "1"
    else:
        sign = f"CASE {predicted} WHEN {positive} THEN 1 WHEN {1 - positive} THEN -1 END"
    strengths = []
    for amount in amounts:
        strength = f"{sign} * {amount}"
        # Every line of a card that has points is a reason, whichever way it pushes.
        is_reason = f"{amount} <> 0" if query.card else f"{strength} > 0"
        strengths.append(query.add("strength", "strengths", query.cases([(is_reason, strength)])))
    return strengths


def _ranks(query: Query, strengths: list[str]) -> list[str]:
    """Add each strength's rank, from 1 for the largest. A tie goes to the earlier one."""
    ranks = []
    for place, strength in enumerate(strengths):
        is_ahead = [f"{other} >= {strength}" for other in strengths[:place]]
        is_ahead += [f"{other} > {strength}" for other in strengths[place + 1 :]]
        rank = joined(["1", *(f"+ {query.cases([(test, '1')], '0')}" for test in is_ahead)])
        ranks.append(query.add("rank", "ranks", query.cases([(query.is_valid(strength), rank)])))
    return ranks


def _cell_texts(query: Query, group: tuple[int, ...]) -> str:
    """Return the cells of the columns in `group` as one text."""
    cells = (query.as_text(query.source(query.columns[j].name)) for j in group)
    concatenate = query.dialect.translate("{0} || ' & ' || {1}").format
    return reduce(concatenate, (f"COALESCE({cell}, 'missing')" for cell in cells))


def sql_source(
    model: AdditiveModel,
    columns: Sequence[Column],
    decision: Decision,
    dialect: Dialect = PORTABLE,
    *,
    table: str = "data",
    copy: Sequence[str] = (),
    reasons: int = 0,
    term_means: Sequence[float] | None = None,
    description: str = "",
) -> str:
    """Return a query that applies the model to each row of `table`.

    The query gives the columns in `copy`, the columns of `Program.named_results`, and as many
    `reasons` as are asked for. Reasons are measured from `term_means`. The opening comment holds
    the `description`, and says what each of the model's `columns` must hold.
    """
    query = Query(model, columns, decision, dialect)
    results = {name: query.add(name, "copies", query.source(name)) for name in copy}
    results |= query.results()
    if reasons:
        results |= reason_results(query, reasons, term_means)
    used = [columns[j] for j in model.used_columns()]
    needs_sqlite = dialect is PORTABLE and any(column.kind == "date" for column in used)
    comments = [
        f"A classifier exported by symclass, for {'SQLite' if needs_sqlite else dialect.title}.",
        "",
        *description.split("\n"),
        "",
        *(f"{column.name!r} must hold {expectation(column)}." for column in used),
        "NULL is a missing value. A cell of another type gives NULL results, or an error.",
    ]
    # In Spark, a backslash at the end of a comment would continue it on the next line.
    lines = (f"-- {printable(line)}".rstrip("\\ ") for line in comments)
    return "\n".join([*lines, _statement(query, table, results)])


def _statement(query: Query, table: str, results: dict[str, str]) -> str:
    """Return the SELECT of `results`, after one common table expression for each depth of steps.

    SQL does not let a column use another one of the same SELECT. So a step's depth is one more than
    that of the deepest step that it uses.
    """
    if len(query.steps) > _MAX_STEPS:
        raise TableError(
            "This formula needs more intermediate columns than a database allows. Select a "
            f"smaller one with {option('max_nodes')}, or export it to Python."
        )
    dialect, names = query.dialect, _step_names(query)
    depths: list[int] = []
    sizes: list[int] = []  # in characters, once every step that it uses has been copied into it

    def used_steps(expression: str) -> list[int]:
        return list(map(int, REFERENCE.findall(expression)))

    def inlined_size(expression: str) -> int:
        return len(expression) + sum(sizes[step] for step in used_steps(expression))

    def selected(expression: str, name: str) -> str:
        return f"{REFERENCE.sub(lambda match: names[int(match[1])], expression)} AS {name}"

    items: dict[int, list[str]] = defaultdict(list)  # by depth
    stages = {0: "inputs"}  # A deeper table is named after the stage of its first step.
    for name, (_, stage, expression) in zip(names, query.steps, strict=True):
        depth = 1 + max((depths[step] for step in used_steps(expression)), default=-1)
        depths.append(depth)
        sizes.append(inlined_size(expression))
        items[depth].append(selected(expression, name))
        stages.setdefault(depth, stage)

    is_large = inlined_size(" ".join(results.values())) > _MAX_INLINED
    keyword = "AS MATERIALIZED" if is_large and dialect.materializes else "AS"
    source = f"{dialect.table(table)} AS source"
    taken, tables = {fold(table).strip('"')}, []
    for depth in items:
        title = f"{stages[depth]}_{depth}" if stages[depth] in taken else stages[depth]
        taken.add(title)
        select = "SELECT *," if depth else "SELECT"
        body = ",\n    ".join(items[depth])
        tables.append(f"{title} {keyword} (\n  {select}\n    {body}\n  FROM {source}\n)")
        source = title
    body = ",\n  ".join(selected(sql, dialect.identifier(name)) for name, sql in results.items())
    return f"WITH {', '.join(tables)}\nSELECT\n  {body}\nFROM {source}\n"


def _step_names(query: Query) -> list[str]:
    """Return an identifier for each step, unique in any letter case and within 63 bytes.

    PostgreSQL would silently truncate a longer name.
    """
    names, taken = [], set()
    for step in query.steps:
        stem = step.name.encode()[:50].decode(errors="ignore").strip() or "column"
        name, number = stem, 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(name.casefold())
        names.append(name if _NEEDS_NO_QUOTES.fullmatch(name) else query.dialect.identifier(name))
    return names
