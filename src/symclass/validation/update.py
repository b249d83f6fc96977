"""Model updating: refit a saved model's intercept, slope or coefficients, and keep its terms."""

from dataclasses import replace

import numpy as np
import pandas as pd

from symclass.errors import TableError, option
from symclass.formulas.additive import AdditiveModel, Link
from symclass.formulas.algebra import calibrated
from symclass.formulas.decision import Calibration
from symclass.formulas.export.document import band_text
from symclass.formulas.export.text import term_texts
from symclass.model.model import Model, sized_values
from symclass.search.metrics import Predictions, log_loss
from symclass.search.splits import N_PARTS, RandomSplits, table_splits
from symclass.tables.dataset import Dataset
from symclass.tables.drift import profile_of
from symclass.tables.io import RawTable
from symclass.tables.notes import note
from symclass.tables.spellings import MIN_ROWS
from symclass.validation.calibration import fit_calibration, refitted
from symclass.validation.evaluate import Evaluation, evaluate_model
from symclass.validation.scores import (
    Validation,
    few_events_note,
    predictions_for,
    predictors_of,
    with_development_record,
)

_REFITS = ("intercept", "slope", "coefficients")
_MAX_POINTS = 5  # for one condition of a card, unless the old card gave more


def update_model(
    model: Model, raw: RawTable, refit: str, **roles: str | None
) -> tuple[Model, Evaluation]:
    """Return the updated model, and a cross-validated comparison of it with the old model.

    The arguments are those of `symclass.update`. `roles` holds the names of the columns `by`,
    `group` and `weight`.
    """
    if refit not in _REFITS:
        raise TableError(f"{option('refit')} is one of {', '.join(_REFITS)}, not {refit!r}.")
    notes = []
    if refit == "coefficients" and model.black_box:
        notes.append(note("formula_updated", classifier=model.classifier))
        model = _without_black_box(model)
    before = evaluate_model(model, raw, False, None, **roles)
    table = before.table
    labelled = np.flatnonzero(table.y >= 0)
    counts = np.bincount(table.y[labelled], minlength=len(model.classes))
    if before.validation is None or counts.min() < MIN_ROWS:
        raise TableError(
            f"An update needs {MIN_ROWS} rows of each class in {model.target!r}, and "
            f"{model.classes[counts.argmin()]!r} has {counts.min()}."
        )
    try:
        splits = table_splits(table, seed=0)
    except TableError:
        if roles.get("group") or table.dependence is None:
            raise
        # The group or time is that of training, and an update is often for one new site or period.
        notes.append(note("split_by_row", table.dependence.column))
        splits = RandomSplits(table.y, seed=0)
    folds = splits.folds(labelled, N_PARTS)
    if len({k for fold in folds for k in np.unique(table.y[fold.test])}) < 2:
        units = "groups" if table.times is None else "times"
        raise TableError(f"These rows cannot be cross-validated: too few {units} hold each class.")

    updated = _updated(model, table, labelled, refit)
    fold_models = [_updated(model, table, fold.train, refit) for fold in folds]
    scored_rows = np.concatenate([fold.test for fold in folds])

    def cross_validation(models: list[Model], formula: bool) -> Validation:
        by_fold = [
            _predictions(fold_model, table, fold.test, formula)
            for fold_model, fold in zip(models, folds, strict=True)
        ]
        return Validation(Predictions.concatenate(by_fold), table, scored_rows, models[0].decision)

    # From now on, these rows are the reference with which later tables are compared.
    part = predictors_of(table, labelled)
    validations, probabilities = {}, {}
    for role in ["model", "formula"] if model.formula else ["model"]:
        validations[role] = cross_validation(fold_models, formula=role == "formula")
        probabilities[role] = updated.probabilities(part, formula=role == "formula")
    updated = with_development_record(updated, labelled, validations, probabilities)
    profiles = model.schema.profiles | {
        column.name: profile_of(column, part.values[column.name], table.groups_of(labelled))
        for column in model.columns
        if column.name in part.values
    }
    updated = replace(updated, schema=replace(model.schema, profiles=profiles))

    if refit == "coefficients":
        notes += few_events_note(table.y[labelled], model.additive)
        old, new = _named_coefficients(model), _named_coefficients(updated)
        changes = [(name, old.get(name, 0), new.get(name, 0)) for name in old | new]
    else:
        changes = _calibration_changes(before.validation, refit)
    evaluation = replace(
        before,
        validation=replace(validations["model"], decision=updated.decision),
        other=cross_validation([model] * len(folds), formula=False),
        changes=pd.DataFrame(changes, columns=["term", "before", "after"]),
        refit=refit,
        update_notes=notes,
    )
    return updated, evaluation


def _without_black_box(model: Model) -> Model:
    """Return a model's formula as a model of its own. Raises TableError if there is no formula."""
    record = {"model": model.development.get("formula", {}), "is_calibrated": model.is_calibrated}
    return replace(
        model,
        classifier="Formula",
        params={},
        black_box=None,
        formula=model.additive,
        development=model.development | record,
    )


def _predictions(model: Model, table: Dataset, rows: np.ndarray, formula: bool) -> Predictions:
    probabilities = model.probabilities(predictors_of(table, rows), formula)
    return predictions_for(table, rows, probabilities, model.decision)


def _recalibration(rows: Predictions, refit: str) -> Calibration:
    if refit == "intercept":
        return fit_calibration(rows, smoothed=False, slope_bounds=(1, 1))
    return fit_calibration(rows)


def _updated(model: Model, table: Dataset, rows: np.ndarray, refit: str) -> Model:
    """Return the model refitted to these rows. A black box and a formula are each refitted."""
    black_box, formula, decision = model.black_box, model.formula, model.decision
    if black_box:
        change = _recalibration(_predictions(model, table, rows, formula=False), refit)
        black_box = replace(black_box, calibration=black_box.calibration.followed_by(change))
    if formula and refit == "coefficients":
        formula = _with_new_coefficients(model, table, rows)
    elif formula:
        change = _recalibration(_predictions(model, table, rows, formula=True), refit)
        formula = calibrated(formula, change.slope, change.offsets)
    # The rule divides by the class priors, which are now those of these rows. Balanced class
    # weights had the same effect, which the refit has just removed from the probabilities.
    if decision.shares or (not model.is_calibrated and decision.threshold is None):
        totals = np.bincount(table.y[rows], table.weights_of(rows), len(model.classes)).clip(1e-9)
        decision = replace(decision, shares=tuple((totals / totals.sum()).tolist()))
    return replace(model, black_box=black_box, formula=formula, decision=decision)


def _with_new_coefficients(model: Model, table: Dataset, rows: np.ndarray) -> AdditiveModel:
    """Return the model's formula with the same terms, and coefficients refitted on `rows`."""
    additive = model.additive
    if additive.evolved:
        raise TableError(
            f"This formula was evolved, so it has no coefficients to refit; set {option('refit')} "
            "to slope."
        )
    values, y, weights = (
        sized_values(predictors_of(table, rows)),
        table.y[rows],
        table.weights_of(rows),
    )
    keep_signs = bool(model.development.get("monotonic"))
    if model.card is None:
        return refitted(additive, values, y, weights, keep_signs)

    # Refit a card as a logistic regression on its conditions. Then round the coefficients to points
    # at each possible scale, and keep the card that fits best.
    positive, points = model.card.positive, additive.coefficients
    slope, intercept = additive.link.loadings[positive], additive.link.offsets[positive]
    regression = additive.with_coefficients(points * slope, [intercept], Link.logistic(positive))
    coefficients = refitted(regression, values, y, weights, keep_signs).coefficients
    cards = []
    for largest in range(1, int(np.abs(points).max(initial=_MAX_POINTS)) + 1):
        unit = np.abs(coefficients).max(initial=1e-9) / largest
        # Every condition gets at least one point, so that the card keeps all its lines.
        rounded = np.sign(coefficients) * np.maximum(np.rint(np.abs(coefficients) / unit), 1)
        card = additive.with_coefficients(rounded, [0], Link.points(unit, intercept, positive))
        cards.append(refitted(card, values, y, weights, keep_signs=True))

    def loss(card: AdditiveModel) -> float:
        return log_loss(Predictions(y, y, card.predict_proba(values), weights=weights)).value

    return min(cards, key=loss)


def _calibration_changes(old: Validation, refit: str) -> list[tuple[str, float, float]]:
    """Return the name, old value and new value of each number that a recalibration changes."""
    change = _recalibration(old.rows, refit)
    reference = 0 if old.positive is None else 1 - old.positive
    lines = [("factor on the log odds", 1.0, change.slope)] if refit == "slope" else []
    for k, label in enumerate(old.table.classes):
        if k != reference:
            shift = change.offsets[k] - change.offsets[reference]
            lines.append((f"added to the log odds of {label!r}", 0.0, shift))
    return lines


def _named_coefficients(model: Model) -> dict[str, float]:
    """Return a card's points by the text of each line, or a formula's coefficients by term."""
    additive, link, numbers = model.additive, model.additive.link, {}
    if model.card:
        for block in model.card.blocks:
            column = model.columns[block.column]
            for band in block.bands:
                numbers[f"{column.name}: {band_text(band, column)}"] = float(band.points)
        numbers["log odds for each point"] = link.loadings[model.card.positive]
        numbers["log odds at 0 points"] = link.offsets[model.card.positive]
        return numbers

    table = np.vstack([additive.intercepts, additive.coefficients])  # (1 + terms, scores)
    terms = ["constant", *term_texts(additive, model.columns)]
    for row, k in np.argwhere(table):
        name = terms[row] if table.shape[1] == 1 else f"{terms[row]}, for {model.classes[k]!r}"
        numbers[name] = table[row, k]
    if link.name == "ordinal":
        for rank, intercept in enumerate(link.ordinal_intercepts, 1):
            numbers[f"threshold {rank}"] = intercept
    return numbers
