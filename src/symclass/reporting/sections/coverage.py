"""What the results leave out: lost replicates, dropped datasets, failed and useless trials."""

import pandas as pd

from symclass.analysis import retention as rule
from symclass.analysis import trials
from symclass.analysis.results import Results
from symclass.reporting.blocks import Block, Notice, Section, Table
from symclass.reporting.words import Cell, count, duration, listing, view

KEY: dict[str, Cell] = {"Experiment": "experiment", "Dataset": "dataset"}
FATES: dict[str, Cell] = {
    "Count": "counted",
    "Over budget": "over_budget",
    "Timed out": "timed_out",
    "No winner": "no_winner",
    "Missing": "missing",
}
UNFOLDED_ROWS = 15
_ASKS_FOR_WEIGHTS = (
    "Trials are scored by balanced accuracy but, as in the paper, trained without weights unless "
    "the config sets them. If the classes are imbalanced, fix the classifiers' class_weight to "
    "“balanced” in the study's config."
)
_MAY_BE_RIGHT = (
    "Its probabilities can still be good, as a rare class may be the likeliest in no row."
)


def retention(results: Results) -> Section:
    study, table = results.study, results.retention
    used = table["verdict"].isin(rule.USED)
    dropped, incomplete = table[~used], table[used & (table["counted"] < table["planned"])]
    totals, versions = rule.coverage(table), trials.versions(results)
    reasons: dict[str, Cell] = KEY | {"Verdict": "verdict", "Replicates": "reason"}
    summary: dict[str, Cell] = {"Experiment": "experiment", "Planned": "planned", **FATES}
    summary |= {"Datasets used": "datasets_used", "Left out": "datasets_left_out"}
    text = (
        "By the paper's rule, a dataset's replicates count, in order, while their summed time fits "
        f"{study['dataset_hours']:g} hours, and the dataset is kept if at least "
        f"{study['min_completed']} of its {study['replicates']} count. A replicate that timed out "
        "does not count, but uses up time."
    )
    if (table["verdict"] == "provisional").any():
        text += (
            " While an experiment's unfinished datasets outnumber its kept ones, those with a "
            "replicate that counts are used provisionally."
        )
    blocks: list[Block] = [
        text + (" No dataset was left out." if dropped.empty else ""),
        Table("coverage", totals, view(totals, summary)),
        Table("dropped", dropped, view(dropped, reasons, grouped=1), len(dropped) > UNFOLDED_ROWS),
        Table(
            "incomplete",
            incomplete,
            view(incomplete, reasons, grouped=1),
            len(incomplete) > UNFOLDED_ROWS,
        ),
        Table(
            "retention",
            table,
            view(table, KEY | FATES | {"Time": lambda r: duration(r.hours)}, 1),
            folded=True,
        ),
        Table(
            "versions",
            versions,
            view(versions, {"Library": "library", "Version": "version"}),
            folded=True,
        ),
    ]
    lost = dropped.loc[dropped["verdict"] == "dropped", "dataset"].unique()
    findings = [
        f"The paper's retention rule dropped {count(len(lost), 'dataset')} from at least one "
        f"experiment: {listing(lost)}."
    ]
    return Section("What is covered", blocks, findings if len(lost) else [])


def troubles(results: Results) -> Section:
    failed, constant = trials.failures(results), trials.constant_models(results)
    failure_columns: dict[str, Cell] = {
        "Experiment": "experiment",
        "Classifier": "classifier",
        "Trials": "trials",
        "Cause": "cause",
        "Datasets": lambda r: listing(r.datasets.split(", ")),
    }
    constant_columns: dict[str, Cell] = {
        "Dataset": "dataset",
        "Classifier": "classifier",
        "Trials": "trials",
        "Constant trials": "constant_trials",
        "Constant wins": "constant_wins",
    }
    by_labels = all(results.metric(e) == "balanced_accuracy" for e in results.experiments)
    n_failed = int(failed["trials"].sum())
    blocks: list[Block] = [
        f"{count(n_failed, 'trial')} failed." if n_failed else "No trial failed.",
        Table(
            "failures",
            failed,
            view(failed, failure_columns, grouped=2),
            len(failed) > UNFOLDED_ROWS,
        ),
        *_constant_notes(constant, by_labels),
        Table(
            "constant_models", constant, view(constant, constant_columns, grouped=1), folded=True
        ),
    ]
    won = int(constant["constant_wins"].sum())
    findings = [
        f"In {count(won, 'run')} the best model predicts a single class, and so learnt nothing."
    ]
    return Section(
        "Failed trials and constant models", blocks, findings if won and by_labels else []
    )


def _constant_notes(constant: pd.DataFrame, by_labels: bool) -> list[Block]:
    notes: list[Block] = []
    won = constant[constant["constant_wins"] > 0]
    if len(won):
        notes.append(
            Notice(
                f"In {count(won['constant_wins'].sum(), 'run')}, on "
                f"{listing(won['dataset'].unique())}, the winner predicts a single class. "
                + (_ASKS_FOR_WEIGHTS if by_labels else _MAY_BE_RIGHT)
            )
        )
    unsplit = constant.loc[constant["could_not_split"], "dataset"]
    if len(unsplit):
        notes.append(
            f"LightGBM could not split {listing(unsplit)}, and predicted one class in every "
            "trial: it needs 20 rows in each leaf, and its sample of the training rows was too "
            "small for two."
        )
    return notes
