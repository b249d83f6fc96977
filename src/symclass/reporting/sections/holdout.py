"""The fair comparison: equal budgets, and a test fold that chose nothing."""

from functools import partial

import pandas as pd

from symclass.analysis import ranks
from symclass.analysis.intervals import ENOUGH_DATASETS
from symclass.analysis.results import Results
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
    colours, same = _contender_colours(results), results.duplicates()
    blocks: list[Block] = [
        "Each classifier had a search of its own, on the same splits. Only splits that all of "
        f"them finished are compared: {len(runs) // len(table):,} splits of "
        f"{count(runs['dataset'].nunique(), 'dataset')}, which give "
        f"{count(len(scores), 'observation')} once replicates are averaged and duplicates merged. "
        f"{_omnibus(omnibus)}",
        *([f"The duplicates are {'; '.join(map(listing, same))}."] if same else []),
        Figure("critical_difference", partial(draw.critical_difference, table, p, colours)),
        Table("ranking", table, view(table, RANKING)),
        Figure("win_rates", partial(draw.win_rates, rates, p)),
        Figure("tradeoffs", partial(draw.tradeoffs, table, colours)),
        Table("pairwise", pairs, view(pairs, PAIRWISE, grouped=1), folded=True),
        Table(
            "win_rates",
            rates.reset_index(names="classifier"),
            rates.map(number).reset_index(names="Classifier"),
            folded=True,
        ),
        Table("friedman", omnibus, view(omnibus, FRIEDMAN), folded=True),
    ]
    return Section(TITLE, blocks, _ranking_findings(table, p))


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
        Figure("overstatement", partial(draw.overstatement, named, _contender_colours(results))),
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


def _contender_colours(results: Results) -> dict[str, str]:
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
    clauses = [f"differs significantly from {listing(apart)}"] if len(apart) else []
    clauses += [f"cannot be told apart from {listing(close)}"] if len(close) else []
    tests = (
        f"By Holm-corrected Wilcoxon tests over {count(first['datasets'], 'distinct dataset')}, "
        f"{first['classifier']} {', but '.join(clauses)}."
    )
    if first["datasets"] < ENOUGH_DATASETS:
        tests += " With so few datasets the tests can detect very little."
    return [order, tests]
