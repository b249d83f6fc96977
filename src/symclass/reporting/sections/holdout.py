"""The fair comparison: equal trials, and a test fold that chose nothing."""

from functools import partial
from typing import Any

import pandas as pd

from symclass.analysis import ranks
from symclass.analysis.intervals import ENOUGH_DATASETS
from symclass.analysis.pmlb import LEAKS
from symclass.analysis.results import Results
from symclass.analysis.subgroups import TUNED, UNTOUCHED, subgroups
from symclass.reporting.blocks import Block, Figure, Section, Table
from symclass.reporting.figures import holdout as draw
from symclass.reporting.figures.style import palette
from symclass.reporting.words import Cell, count, estimate, listing, number, p_value, view

TITLE = "Ranking on equal trials"
FRIEDMAN: dict[str, Cell] = {
    "Datasets": "datasets",
    "Classifiers": "classifiers",
    "Chi-square": "chi_square:.2f",
    "p": lambda r: p_value(r.p),
}
# Each cost's heading, its format, and its name in a sentence.
COSTS = {
    "n_nodes": ("Symbols", ",.0f", "the size of the printed formula"),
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
    metrics = ranks.metrics_of(results)
    table, name = ranks.ranking(runs, metrics[0]), ranks.MEASURES[metrics[0]].name
    scores = ranks.by_source(runs, "score", "classifier")[table["classifier"]]
    omnibus, pairs = ranks.friedman(scores), ranks.pairwise(scores)
    rates = ranks.square(pairs, "win_rate", 100 - pairs["win_rate"])
    p = ranks.square(pairs, "p_holm", pairs["p_holm"])
    by_group = ranks.subgroup_ranks(scores, subgroups(results, scores.index))
    colours, same = contender_colours(results), results.duplicates()
    findings, tuning = _ranking_findings(table, p, name), _tuning_note(results, by_group)
    if table["classifier"].iloc[0] in results.tuned:
        findings[-1] = " ".join([findings[-1], *tuning])
    blocks: list[Block] = [
        "Each classifier had a search of its own, on the same splits. Only splits that all of "
        f"them finished are compared: {len(runs) // len(table):,} splits of "
        f"{count(runs['dataset'].nunique(), 'dataset')}, which give "
        f"{count(len(scores), 'observation')} once replicates are averaged and duplicates merged. "
        f"{_omnibus(omnibus)}",
        *_cautions(results, runs),
        *([f"The duplicates are {'; '.join(map(listing, same))}."] if same else []),
        Figure("critical_difference", partial(draw.critical_difference, table, p, colours)),
        Table("ranking", table, view(table, _ranking_columns(name))),
        *_by_each_metric(results, metrics),
        *tuning,
        Table("subgroups", by_group, _subgroups_view(by_group)),
        Figure("win_rates", partial(draw.win_rates, rates, p)),
        Table("pairwise", pairs, view(pairs, PAIRWISE, grouped=1), folded=True),
        Table("win_rates", rates.reset_index(names="classifier"), _rates_view(rates), folded=True),
        Table("friedman", omnibus, view(omnibus, FRIEDMAN), folded=True),
    ]
    return Section(TITLE, blocks, findings)


def _capital(name: str) -> str:
    return name[0].upper() + name[1:]


def _ranking_columns(metric: str) -> dict[str, Cell]:
    return {
        "Classifier": "classifier",
        "Mean rank": "mean_rank:.2f",
        _capital(metric): lambda r: estimate(r.score, r.low, r.high, ".3f"),
        "Fit, s": "fit_seconds:,.3f",
        "Symbols": "n_nodes",
        "At most": "most_nodes",
    }


def _cautions(results: Results, runs: pd.DataFrame) -> list[str]:
    searches = runs[runs["n_trials"] == runs["n_trials"].max()]
    seconds = ranks.by_source(searches, "cpu_seconds", "classifier").median().sort_values()
    notes = []
    if seconds.iloc[-1] > 1.5 * seconds.iloc[0] > 0:
        notes.append(
            f"Equal trials are not equal time: a search of {seconds.index[-1]} takes "
            f"{seconds.iloc[-1] / seconds.iloc[0]:.1f} times as long as one of "
            f"{seconds.index[0]}, by their medians."
        )
    if leaking := ranks.left_out(results):
        named = listing(f"{name} ({LEAKS[name]})" for name in leaking)
        notes.append(
            f"The ranking leaves out datasets with a column that gives the label away: {named}."
        )
    return notes


def _by_each_metric(results: Results, metrics: list[str]) -> list[Block]:
    if len(metrics) == 1:
        return []
    tables = {m: ranks.ranking(ranks.paired_runs(results, m), m) for m in metrics}
    data = pd.concat(tables, names=["metric"]).reset_index("metric").loc[:, :"high"]
    cells = pd.DataFrame({"Classifier": tables[metrics[0]]["classifier"]})
    for metric, table in tables.items():
        own, name = (
            table.set_index("classifier").loc[cells["Classifier"]],
            ranks.MEASURES[metric].name,
        )
        cells[_capital(name)] = [f"{r.score:.3f} ({r.mean_rank:.1f})" for r in own.itertuples()]
    return [Table("metrics", data, cells)]


def tradeoffs(results: Results) -> Section | None:
    if ranks.paired_runs(results).empty:
        return None
    blocks: list[Block] = ["A classifier is on the front if none scores as well for less."]
    for place, metric in enumerate(ranks.metrics_of(results)):
        runs, measure = ranks.paired_runs(results, metric), ranks.MEASURES[metric]
        table = ranks.tradeoffs(runs, ranks.ranking(runs, metric), measure.sign)
        label, name = _capital(measure.name), f"tradeoffs_{metric}" if place else "tradeoffs"
        columns: dict[str, Cell] = {"Classifier": "classifier", label: "score:.3f"}
        fronts = [f"{label}."]
        for cost, (heading, spec, words) in COSTS.items():
            columns[heading] = partial(_cost_cell, cost, spec)
            if len(front := table[table[f"front_{cost}"]].sort_values(cost)):
                fronts.append(f"By {words}: {listing(front['classifier'], 30)}.")
        blocks += [
            " ".join(fronts),
            Figure(
                name,
                partial(draw.tradeoffs, table, contender_colours(results), label, measure.sign),
            ),
            Table(name, table, view(table, columns), folded=True),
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
        f"{'better' if mean >= 0 else 'worse'} than its score on the untouched test fold"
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


def _ranking_findings(table: pd.DataFrame, p: pd.DataFrame, metric: str) -> list[str]:
    first, last = table.iloc[0], table.iloc[-1]
    leaders = table.loc[table["mean_rank"] == first["mean_rank"], "classifier"]
    if len(leaders) == len(table):
        return ["On equal trials, all classifiers had the same mean rank."]
    order = (
        f"On equal trials, {listing(leaders)} had the best mean rank, {first['mean_rank']:.2f} "
        f"of {len(table)}, and {last['classifier']} the worst, {last['mean_rank']:.2f}. The mean "
        f"{metric} on the test fold runs from {table['score'].min():.3f} to "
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
