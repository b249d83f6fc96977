"""What the results leave out: lost replicates, dropped datasets, failed trials, constant models."""

from symclass.analysis import trials
from symclass.analysis.results import COUNTS, STATUS, USED, Results
from symclass.reporting.blocks import Block, Columns, Notice, Section, Table
from symclass.reporting.words import count, duration, listing

_KEY: Columns = {"Experiment": "experiment", "Dataset": "dataset"}
_OUTCOMES: Columns = {
    "Counted": "counted",
    "Over budget": "over_budget",
    "Timed out": "timed_out",
    "No winner": "no_winner",
    "Missing": "missing",
}
_MAX_UNFOLDED_ROWS = 15


def retention(results: Results) -> Section:
    """Return the section on which replicates and datasets the results include."""
    study = results.study
    table = results.retention
    used = table[STATUS].isin(USED)
    dropped = table[~used]
    incomplete = table[used & (table["counted"] < table["planned"])]
    totals = table[["experiment", *COUNTS]].assign(datasets_used=used, datasets_left_out=~used)
    totals = totals.groupby("experiment", sort=False).sum().reset_index()
    reasons = _KEY | {"Status": STATUS, "Replicates": "reason"}

    text = (
        "The results follow the paper's retention rule. A dataset's replicates count, in order, "
        f"while their total time is within {study['dataset_hours']:g} hours. The dataset is kept "
        f"if at least {study['min_completed']} of its replicates count. A replicate that timed out "
        "does not count, but its time does."
    )
    if (table[STATUS] == "provisional").any():
        text += (
            " While an experiment has more unfinished datasets than kept ones, the unfinished "
            "datasets are included provisionally."
        )
    if dropped.empty:
        text += " No dataset was left out."
    blocks: list[Block] = [
        text,
        Table(
            "coverage",
            "Replicates and datasets. What became of each experiment's planned replicates, and how "
            "many datasets the results include.",
            totals,
            {"Experiment": "experiment", "Planned": "planned"}
            | _OUTCOMES
            | {"Datasets used": "datasets_used", "Left out": "datasets_left_out"},
            folded=len(totals) > _MAX_UNFOLDED_ROWS,
        ),
        Table(
            "dropped",
            "Datasets left out. These have too few replicates that count. An unfinished dataset "
            "may still be kept later.",
            dropped,
            reasons,
            grouped=1,
            folded=len(dropped) > _MAX_UNFOLDED_ROWS,
        ),
        Table(
            "incomplete",
            "Datasets with fewer replicates than planned. The results include these datasets, "
            "although some of their replicates do not count.",
            incomplete,
            reasons,
            grouped=1,
            folded=len(incomplete) > _MAX_UNFOLDED_ROWS,
        ),
        Table(
            "retention",
            "Replicates of every dataset. What became of them in each experiment, and their total "
            "wall time.",
            table,
            _KEY | _OUTCOMES | {"Time": lambda row: duration(row.hours)},
            grouped=1,
            folded=True,
        ),
        Table(
            "versions",
            "Library versions. The replicates ran under these versions.",
            trials.versions(results),
            {"Library": "library", "Version": "version"},
            folded=True,
        ),
    ]
    section = Section("What the results include", blocks)
    lost = table.loc[table[STATUS] == "dropped", "dataset"].unique()
    if len(lost):
        section.findings.append(
            f"The paper's retention rule dropped {count(len(lost), 'dataset')} from at least one "
            f"experiment: {listing(lost)}."
        )
    return section


def failures(results: Results) -> Section:
    """Return the section on trials that raised an error, and on models that predict one class."""
    failed = trials.failures(results)
    n_failed = int(failed["trials"].sum())
    blocks: list[Block] = [
        f"{count(n_failed, 'trial')} failed." if n_failed else "No trial failed.",
        Table(
            "failures",
            "Failed trials. These trials raised an error, and their search went on without them.",
            failed,
            {
                "Experiment": "experiment",
                "Classifier": "classifier",
                "Trials": "trials",
                "Cause": "cause",
                "Datasets": lambda row: listing(row.datasets.split(", ")),
            },
            grouped=2,
            folded=len(failed) > _MAX_UNFOLDED_ROWS,
        ),
    ]
    section = Section("Failed trials and constant models", blocks)

    constant = trials.constant_models(results)
    won = constant[constant["constant_wins"] > 0]
    if len(won):
        runs = count(won["constant_wins"].sum(), "run")
        text = (
            f"In {runs}, on {listing(won['dataset'].unique())}, the winner predicts a single class."
        )
        if all(results.metric(name) == "balanced_accuracy" for name in results.experiments):
            section.findings.append(f"In {runs}, the best model predicts a single class.")
            text += (
                " As in the paper, models are scored by balanced accuracy but trained without "
                "class weights. If the classes are imbalanced, fix the classifiers' class_weight "
                "to “balanced” in the study's config."
            )
        else:
            text += (
                " Its probabilities can still be good, because a rare class need not be the most "
                "probable class of any row."
            )
        blocks.append(Notice(text))
    too_small = constant.loc[constant["could_not_split"], "dataset"]
    if len(too_small):
        blocks.append(
            f"LightGBM could not split {listing(too_small)}, and predicted one class in every "
            "trial. It needs 20 rows in each leaf, and its sample of the training rows was too "
            "small for two leaves."
        )
    blocks.append(
        Table(
            "constant_models",
            "Models that predict one class. On these datasets such a model won a run, or was all "
            "that a classifier produced.",
            constant,
            {
                "Dataset": "dataset",
                "Classifier": "classifier",
                "Trials": "trials",
                "Constant trials": "constant_trials",
                "Constant wins": "constant_wins",
            },
            grouped=1,
            folded=True,
        )
    )
    return section
