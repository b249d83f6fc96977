"""Each row's strongest reasons in SQL, with the same answers as `Model.reasons`.

A reason is a set of columns, or a line of a card. Its contribution is what it adds to the log odds
or to the total. Plain SQL cannot sort the columns of a row, so each contribution gets a rank by
counting the contributions that are ahead of it.
"""

from collections.abc import Sequence
from functools import reduce

from symclass.formulas.card import Block
from symclass.formulas.export.document import band_text
from symclass.formulas.export.infix import linear_sum
from symclass.formulas.export.sql_steps import Query, joined
from symclass.formulas.reasons import reason_coefficients, reason_origin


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
