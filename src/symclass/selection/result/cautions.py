"""What a user should bear in mind about a selection's search, and about its scores."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from symclass.selection.choice import Form
from symclass.selection.result.findings import Findings
from symclass.selection.result.scores import Design, score_estimate


def of_the_search(found: Findings) -> Iterator[str]:
    yield from found.entrants.notes
    if found.problem.order and not list(found.problem.options.ordered):
        yield "The target is an ordered Categorical, so a formula gives its classes one score."
    if found.stopped:
        yield _early_end(found)
    failed = [trial for trial in found.found.baseline_trials + found.trials if trial.error]
    slow = [trial for trial in failed if str(trial.error).startswith(TimeoutError.__name__)]
    if slow:
        counts = Counter(trial.classifier for trial in slow)
        listed = ", ".join(f"{count} of {name}" for name, count in counts.items())
        yield f"Trials stopped for taking more than their share of the time limit: {listed}."
    if failed := [trial for trial in failed if trial not in slow]:
        first = failed[0]
        yield f"Failed trials: {len(failed)}, the first by {first.classifier} ({first.error})."
    for name, reason in found.failures.items():
        yield f"{name} was passed over after its final fit: {reason}."
    if found.model.classifier not in found.problem.options.classifiers:
        yield "No other model was ready in time, so the baseline is saved."
    if found.baseline and found.problem.options.too_large(size := found.baseline.trial.n_nodes):
        yield f"Logistic regression has {size:,} nodes, more than --max-nodes, so could not win."
    rows = found.fold_rows
    for name, (candidate, *_) in found.found.fronts.items():
        level = len(np.unique(candidate.pooled.risks[:, 0])) <= len(found.problem.folds)
        if level and candidate.form is Form.BLACK_BOX:
            yield f"{name} could not split the {rows:,} rows of a trial, and gave all one risk."


def _early_end(found: Findings) -> str:
    causes = {"interrupt": "Ctrl-C", "terminated": "SIGTERM", "time limit": "The time limit"}
    tried = {trial.classifier for trial in found.trials}
    untried = ", ".join(name for name in found.classifiers if name not in tried)
    return (
        f"{causes[str(found.stopped)]} ended the search after {len(found.trials)} of "
        f"{found.planned_trials} trials" + (f", before it had tried {untried}." if untried else ".")
    )


def of_the_scores(found: Findings) -> Iterator[str]:
    table = found.table
    if len(predicted := np.unique(found.winner.predicted)) == 1:
        label = table.classes[predicted[0]]
        yield f"The winner predicts one class, {label!r}, for every scored row."
    elif found.score.low <= found.chance and found.scores["auc"].low <= 0.5:
        yield "The scores do not show that the winner is any better than chance."
    yield from _of_the_holdout(found)
    if table.time and found.problem.cross_validated:
        yield from _of_a_decline(found)
    if found.problem.options.class_weight:
        yield "The probabilities are those of equally common classes, and are no true risks."


def _of_a_decline(found: Findings) -> Iterator[str]:
    """A mean over the folds of a time series can hide that the model has stopped working."""
    rows = found.winner.held_out
    last = np.isin(found.holdout, found.problem.folds[-1].test)
    latest = score_estimate(
        rows.truth[last], rows.predicted[last], Design(weights=rows.weights).of(last)
    )
    if latest.high < found.score.low:
        yield f"On the last {last.sum():,} rows, the balanced accuracy is only {latest.value:.3f}."


def _of_the_holdout(found: Findings) -> Iterator[str]:
    table, (train, held) = found.table, found.problem.outer
    if absent := np.setdiff1d(table.codes, found.truth).tolist():
        labels = ", ".join(repr(table.classes[code]) for code in absent)
        yield f"No scored row is of class {labels}, so the scores say nothing about it."
    if (name := table.group or table.time) and found.design.clusters is None:
        yield (
            f"The scored rows have too few values of {name!r} to show how the scores vary with "
            "it, so the intervals treat rows as independent."
        )
    if not found.score.has_interval:
        units = "rows" if found.design.clusters is None else "periods" if table.time else "groups"
        yield f"A class has too few scored {units}, so the scores may be far off."
    if not len(held):
        return
    if (
        table.groups is not None
        and (seen := np.isin(table.groups[held], table.groups[train])).any()
    ):
        yield f"{seen.sum():,} test rows share their {name!r} with training rows, so are not new."
    if table.times is not None and (early := table.times[held] < table.times[train].max()).any():
        yield f"{early.sum():,} test rows are earlier by {name!r} than the last training row."
