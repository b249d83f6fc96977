"""One classifier against all the others: the comparison that a paper on it needs."""

from functools import partial

import pandas as pd

from symclass.analysis import ranks
from symclass.analysis.results import Results
from symclass.analysis.subgroups import ALL, UNTOUCHED, tuning_split
from symclass.reporting.blocks import Block, Figure, Section, Table
from symclass.reporting.figures import holdout as draw
from symclass.reporting.sections.holdout import PAIRWISE, contender_colours
from symclass.reporting.words import Cell, count, listing, view
from symclass.search.measures import MEASURES


def one_against_all(results: Results) -> Section | None:
    runs, experiment = ranks.paired_runs(results), results.study.get("focus")
    focus = ranks.contenders(results).get(experiment or "")
    if runs.empty or not experiment or not focus:
        return None
    scores = ranks.by_source(runs, "score", "classifier")
    scores = scores[scores.mean().sort_values(ascending=False, kind="stable").index]
    groups, split = {ALL: scores.index}, tuning_split(results, scores.index)
    if split and results.classifiers(experiment)[0] in results.tuned:
        groups = {UNTOUCHED: split[UNTOUCHED], **groups}
    table = ranks.versus(scores, focus, groups)
    lead, where = table[table["subgroup"] == next(iter(groups))], next(iter(groups.values()))
    datasets = count(len(where), "distinct dataset") + " that it was not tuned on" * (
        len(groups) > 1
    )
    columns: dict[str, Cell] = {"Datasets": "subgroup"} if len(groups) > 1 else {}
    columns |= {heading: cell for heading, cell in PAIRWISE.items() if cell != "classifier"}
    metric = MEASURES[ranks.metrics_of(results)[0]].name
    blocks: list[Block] = [
        f"{focus} is the study's focus, so Holm's correction here covers only its "
        f"{count(len(lead), 'comparison')}, and not every pair. The figure is of the "
        f"{datasets}.",
        Figure("versus", partial(draw.versus, lead, contender_colours(results), metric)),
        Table("versus", table, view(table, columns, grouped=len(groups) - 1)),
    ]
    return Section("One against all", blocks, [f"On the {datasets}, {focus} {_verdict(lead)}."])


def _verdict(table: pd.DataFrame) -> str:
    apart = table["p_holm"] < ranks.ALPHA
    outcomes = {
        "is significantly ahead of": apart & (table["difference"] > 0),
        "is significantly behind": apart & (table["difference"] <= 0),
        "cannot be told apart from": ~apart,
    }
    return "; it ".join(
        f"{words} {listing(table.loc[rivals, 'rival'], 30)}"
        for words, rivals in outcomes.items()
        if rivals.any()
    )
