"""What a user should bear in mind about a selection's search, and about its scores."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from symclass.selection.choice import Form
from symclass.selection.result.findings import Findings


def of_the_search(found: Findings) -> Iterator[str]:
    yield from found.entrants.notes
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
        level = not any(np.ptp(fold.risks, axis=0).any() for fold in candidate.folds)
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
        yield f"The winner predicts one class, {label!r}, for every held-out row."
    elif found.score.low <= found.chance and found.scores["auc"].low <= 0.5:
        yield "The hold-out does not show that the winner is any better than chance."
    yield from _of_the_holdout(found)
    if found.problem.options.class_weight:
        yield "The probabilities are those of equally common classes, and are no true risks."
    finalists = {each.trial.classifier: each for each in (found.winner, found.formula) if each}
    for name, finalist in finalists.items():
        scored = found.score if finalist is found.winner else found.formula_score
        if scored and finalist.refit_score < scored.low and not (table.n_test or table.time):
            yield (
                f"Refitted on all rows, {name} scores only {finalist.refit_score:.3f} on them, so "
                f"the saved {'formula' if finalist is found.formula else 'model'} is worse than "
                "the one scored; try another seed."
            )


def _of_the_holdout(found: Findings) -> Iterator[str]:
    table, (train, held) = found.table, found.problem.outer
    if absent := np.setdiff1d(table.codes, found.truth).tolist():
        labels = ", ".join(repr(table.classes[code]) for code in absent)
        yield f"No held-out row is of class {labels}, so the scores say nothing about it."
    if (name := table.group or table.time) and found.problem.holdout_clusters is None:
        yield (
            f"The held-out rows have too few values of {name!r} to show how the scores vary with "
            "it, so the intervals treat rows as independent."
        )
    if (
        table.groups is not None
        and (seen := np.isin(table.groups[held], table.groups[train])).any()
    ):
        yield f"{seen.sum():,} test rows share their {name!r} with training rows, so are not new."
    if table.times is not None and (early := table.times[held] < table.times[train].max()).any():
        yield f"{early.sum():,} test rows are earlier by {name!r} than the last training row."
