"""The fair comparison: equal budgets, and a test fold that chose nothing."""

from functools import partial
from typing import Any

import pandas as pd

from symclass.analysis import ranks
from symclass.analysis.intervals import ENOUGH_DATASETS
from symclass.analysis.results import Results
from symclass.analysis.subgroups import TUNED, UNTOUCHED, subgroups
from symclass.reporting.blocks import Block, Figure, Section, Table
from symclass.reporting.figures import holdout as draw
from symclass.reporting.figures.style import palette
from symclass.reporting.words import Cell, count, estimate, listing, number, p_value, view

TITLE = "Ranking on equal budgets"
RANKING: dict[str, Cell] = {
    "Classifier": "classifier",
    "Mean rank": "mean_rank:.2f",
    "Balanced accuracy": lambda r: estimate(r.score, r.low, r.high, ".3f"),
    "Fit, s": "fit_seconds:,.3f",
    "Nodes": "n_nodes",
}
FRIEDMAN: dict[str, Cell] = {
    "Datasets": "datasets",
    "Classifiers": "classifiers",
    "Chi-square": "chi_square:.2f",
    "p": lambda r: p_value(r.p),
}
# Each cost's heading, its format, and its name in a sentence.
COSTS = {
    "n_nodes": ("Nodes", ",.0f", "the size of the formula"),
    "fit_seconds": ("Fit, s", ",.3f", "the time of one fit"),
    "search_seconds": ("Search, s", ",.1f", "the time of the whole search"),
}
PAIRWISE: dict[str, Cell] = {
    "Classifier": "classifier",
    "Rival": "rival",
    "Won": "wins",
    "Tied": "ties",
    "Lost": "losses",
    "Difference": lambda r: estimate(r.difference, r.low, r.high, "+.3f"),
    "p": lambda r: p_value(r.p),
    "Holm's p": lambda r: p_value(r.p_holm),
}


def ranking(results: Results) -> Section | None:
    if len(ranks.contenders(results)) < 2:
        return None
    runs = ranks.paired_runs(results)
    if runs.empty:
        return Section(
            TITLE, ["No split has been finished by every classifier, so none is ranked."]
        )
    table = ranks.ranking(runs)
    scores = ranks.by_source(runs, "score", "classifier")[table["classifier"]]
    omnibus, pairs = ranks.friedman(scores), ranks.pairwise(scores)
    rates = ranks.square(pairs, "win_rate", 100 - pairs["win_rate"])
    p = ranks.square(pairs, "p_holm", pairs["p_holm"])
    by_group = ranks.subgroup_ranks(scores, subgroups(results, scores.index))
    colours, same = contender_colours(results), results.duplicates()
    findings, tuning = _ranking_findings(table, p), _tuning_note(results, by_group)
    if table["classifier"].iloc[0] in results.tuned:
        findings[-1] = " ".join([findings[-1], *tuning])
    blocks: list[Block] = [
        "Each classifier had a search of its own, on the same splits. Only splits that all of "
        f"them finished are compared: {len(runs) // len(table):,} splits of "
        f"{count(runs['dataset'].nunique(), 'dataset')}, which give "
        f"{count(len(scores), 'observation')} once replicates are averaged and duplicates merged. "
        f"{_omnibus(omnibus)}",
        *([f"The duplicates are {'; '.join(map(listing, same))}."] if same else []),
        Figure("critical_difference", partial(draw.critical_difference, table, p, colours)),
        Table("ranking", table, view(table, RANKING)),
        *tuning,
        Table("subgroups", by_group, _subgroups_view(by_group)),
        Figure("win_rates", partial(draw.win_rates, rates, p)),
        Table("pairwise", pairs, view(pairs, PAIRWISE, grouped=1), folded=True),
        Table("win_rates", rates.reset_index(names="classifier"), _rates_view(rates), folded=True),
        Table("friedman", omnibus, view(omnibus, FRIEDMAN), folded=True),
    ]
    return Section(TITLE, blocks, findings)


def tradeoffs(results: Results) -> Section | None:
    runs = ranks.paired_runs(results)
    if runs.empty:
        return None
    table = ranks.tradeoffs(runs, ranks.ranking(runs))
    columns: dict[str, Cell] = {"Classifier": "classifier", "Balanced accuracy": "score:.3f"}
    fronts = []
    for cost, (heading, spec, words) in COSTS.items():
        columns[heading] = partial(_cost_cell, cost, spec)
        if len(front := table[table[f"front_{cost}"]].sort_values(cost)):
            fronts.append(f"By {words}: {listing(front['classifier'], 30)}.")
    blocks: list[Block] = [
        "A classifier is on the front if none scores as well for less. " + " ".join(fronts),
        Figure("tradeoffs", partial(draw.tradeoffs, table, contender_colours(results))),
        Table("tradeoffs", table, view(table, columns), folded=True),
    ]
    return Section("What a score costs", blocks)


def _cost_cell(cost: str, spec: str, row: Any) -> str:
    return "*" * bool(getattr(row, f"front_{cost}")) + number(getattr(row, cost), spec)


def _tuning_note(results: Results, by_group: pd.DataFrame) -> list[str]:
    sizes = by_group.groupby("subgroup")["datasets"].first()
    if TUNED not in sizes:
        return []
    return [
        f"The defaults of {listing(results.tuned)} were chosen on a half of PMLB that holds "
        f"{sizes[TUNED]} of these distinct datasets. Judge by the other {sizes[UNTOUCHED]}."
    ]


def _subgroups_view(table: pd.DataFrame) -> pd.DataFrame:
    wide = table.pivot_table("mean_rank", "classifier", "subgroup", sort=False)
    cells = wide.map(number, spec=".1f")
    cells.loc["Datasets"] = table.groupby("subgroup")["datasets"].first().map(number)
    return cells.rename(columns=str.capitalize).reset_index(names="Classifier")


def _rates_view(rates: pd.DataFrame) -> pd.DataFrame:
    """The columns go by their rows' numbers, as twenty names would not fit on a page."""
    numbers = [str(place + 1) for place in range(len(rates))]
    cells = rates.map(number).set_axis(numbers, axis=1)
    cells.index = pd.Index(f"{n} {name}" for n, name in zip(numbers, rates.index, strict=True))
    return cells.reset_index(names="Classifier")


def overstatement(results: Results) -> Section | None:
    table = ranks.overstatement(results)
    if table.empty:
        return None
    columns: dict[str, Cell] = {
        "Experiment": "experiment",
        "Datasets": "datasets",
        "Selection score": "selection_score:.3f",
        "Test score": "score:.3f",
        "Difference": lambda r: estimate(r.overstatement, r.low, r.high, "+.3f"),
    }
    named = table.assign(name=[ranks.contenders(results).get(e, e) for e in table["experiment"]])
    blocks: list[Block] = [
        "The best of many trials owes part of its score to luck, which does not carry over to new "
        "rows. Against that, the final model trains on more rows than a trial does, so the "
        "difference can be negative.",
        Figure("overstatement", partial(draw.overstatement, named, contender_colours(results))),
        Table("overstatement", table, view(table, columns), folded=True),
    ]
    mean = table["overstatement"].mean()
    finding = (
        f"The score that selected a model was on average {abs(mean):.3f} "
        f"{'above' if mean >= 0 else 'below'} its score on the untouched test fold"
    )
    if len(table) > 1:
        top = named.loc[named["overstatement"].idxmax()]
        finding += f". The difference was highest for {top['name']}, at {top['overstatement']:+.3f}"
    return Section("How far selection overstates", blocks, [f"{finding}."])


def contender_colours(results: Results) -> dict[str, str]:
    colours = palette(results)
    return {
        name: colours[results.classifiers(e)[0]] for e, name in ranks.contenders(results).items()
    }


def _omnibus(test: pd.DataFrame) -> str:
    if test.empty:
        return "Friedman's test needs three classifiers and two datasets."
    p = test["p"].iloc[0]
    verdict = "rejects" if p < ranks.ALPHA else "does not reject"
    equals = "" if p < 0.001 else "= "
    return f"Friedman's test {verdict} that they all rank alike (p {equals}{p_value(p)})."


def _ranking_findings(table: pd.DataFrame, p: pd.DataFrame) -> list[str]:
    first, last = table.iloc[0], table.iloc[-1]
    leaders = table.loc[table["mean_rank"] == first["mean_rank"], "classifier"]
    if len(leaders) == len(table):
        return ["On equal budgets, all classifiers had the same mean rank."]
    order = (
        f"On equal budgets, {listing(leaders)} had the best mean rank, {first['mean_rank']:.2f} "
        f"of {len(table)}, and {last['classifier']} the worst, {last['mean_rank']:.2f}. The mean "
        f"balanced accuracy on the test fold runs from {table['score'].min():.3f} to "
        f"{table['score'].max():.3f}."
    )
    rivals = p[first["classifier"]].dropna()
    apart, close = rivals.index[rivals < ranks.ALPHA], rivals.index[rivals >= ranks.ALPHA]
    clauses = [f"differs significantly from {listing(apart, 30)}"] if len(apart) else []
    clauses += [f"cannot be told apart from {listing(close, 30)}"] if len(close) else []
    tests = (
        f"By Wilcoxon tests over {count(first['datasets'], 'distinct dataset')}, with Holm's "
        f"correction for every pair of classifiers, {first['classifier']} {', but '.join(clauses)}."
    )
    if first["datasets"] < ENOUGH_DATASETS:
        tests += " With so few datasets the tests can detect very little."
    return [order, tests]
