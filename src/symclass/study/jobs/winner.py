"""Refitting a search's winner and its best formula, and scoring them on the test fold."""

import logging
from collections.abc import Sequence
from typing import Any

import pandas as pd
from sklearn.calibration import CalibratedClassifierCV

from symclass.formulas import Formula
from symclass.formulas.algebra import over_columns
from symclass.formulas.export.text import describe
from symclass.registry import Entry, final_step
from symclass.search import metrics
from symclass.search.evaluation import Fit, Protocol
from symclass.search.trials import Trial, best_trial, timed
from symclass.storage.details import pack_history, pack_predictions
from symclass.study.experiment import Experiment
from symclass.tables.dataset import Fold

log = logging.getLogger(__name__)


def outcome(experiment: Experiment, protocol: Protocol, trials: Sequence[Trial]) -> dict[str, Any]:
    """Return the fields of a record that describe the best trial and the best symbolic trial.

    The result is empty if every trial failed.
    """
    winner = best_trial(trials)
    if winner is None:
        return {}
    entries = {entry.name: entry for entry in experiment.entries}
    was_selected = experiment.protocol == "paper" or experiment.uses_inner_folds
    fields = {
        "winner": winner.classifier,
        "selection_score": winner.score if was_selected else None,
    }

    symbolic = best_trial(trial for trial in trials if entries[trial.classifier].symbolic)
    tested = _test(entries[symbolic.classifier], protocol, symbolic) if symbolic else {}
    if symbolic and tested:
        fields["formula"] = tested.pop("formula")
        fields["formula_classifier"] = symbolic.classifier
        fields["formula_score"] = tested["score"]
        fields["formula_nodes"] = tested["n_nodes"]

    if experiment.uses_inner_folds or experiment.scoring:
        if symbolic is not winner:
            tested = _test(entries[winner.classifier], protocol, winner)
        return fields | tested
    # The winning trial was itself scored on the test fold, so it needs no second fit.
    return fields | {
        "score": winner.score,
        "fit_seconds": winner.seconds,
        "n_nodes": winner.n_nodes,
        "history": tested.get("history") if symbolic is winner else None,
    }


def _test(entry: Entry, protocol: Protocol, trial: Trial) -> dict[str, Any]:
    """Fit a trial's model on the whole training fold. Returns its fields, or {} if that fails."""

    def refit() -> Fit:
        return protocol.final_fit(entry.build(trial.params, trial.seed), entry.takes_frames)

    fit, seconds = (protocol.only_fit, trial.seconds) if protocol.only_fit else timed(refit)
    if isinstance(fit, Exception):
        log.error("Trial %d cannot be fitted on the training fold.", trial.trial, exc_info=fit)
        return {}
    fields: dict[str, Any] = {
        "score": protocol.score(fit),
        "fit_seconds": seconds,
        "n_nodes": fit.n_nodes,
    }
    predictions = fit.predictions
    if predictions.probabilities is not None:
        fields["auc"] = metrics.auc(predictions).value
        fields["log_loss"] = metrics.log_loss(predictions).value
        fields["predictions"] = pack_predictions(
            protocol.test_rows, predictions.y_true, predictions.probabilities, protocol.classes
        )
    history = getattr(final_step(fit.model), "history_", None)
    if isinstance(history, pd.DataFrame) and "evaluations" in history:
        if hasattr(final_step(fit.model), "staged_predict_proba"):
            fold = protocol.outer.as_frames() if entry.takes_frames else protocol.outer
            history = history.assign(test_score=_staged_scores(entry, fit.model, fold))
        fields["history"] = pack_history(history)
    if entry.symbolic:
        fields["formula"] = _formula_text(entry, fit, protocol.outer)
    return fields


def _staged_scores(entry: Entry, model: Any, fold: Fold) -> list[float]:
    """Return the balanced accuracy on the test fold of each generation's best model."""
    X = model[:-1].transform(fold.X_test) if entry.scale else fold.X_test
    classifier = final_step(model)
    stages = (classifier.classes_[p.argmax(axis=1)] for p in classifier.staged_predict_proba(X))
    return [metrics.balanced_accuracy(metrics.Predictions(fold.y_test, y)).value for y in stages]


def _formula_text(entry: Entry, fit: Fit, fold: Fold) -> str | None:
    """Return the model's formula in the dataset's own columns, or as a user's class writes it."""
    model = final_step(fit.model)
    if isinstance(model, CalibratedClassifierCV):
        model = final_step(model.calibrated_classifiers_[0].estimator)
    formula = getattr(model, "formula_", None)
    columns_are_known = not entry.takes_frames or getattr(model, "takes_typed_tables", False)
    writer = getattr(model, "describe", None) or getattr(model, "sympy", None)
    if isinstance(formula, Formula) and columns_are_known:
        features = () if entry.takes_frames else fold.features
        columns = fold.dataset.columns
        text = describe(over_columns(formula, features, columns, formula.labels), columns)
    elif writer:
        text = str(writer())
    elif formula is not None:
        text = str(formula)
    elif type(model).__str__ is not object.__str__:
        text = str(model)
    else:
        return None
    return f"{text}\nThe columns are standardised." if entry.scale else text
