"""Everything that symclass points out about a table or a result, in one catalogue."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

from symclass.errors import option


class Note(str):
    """A sentence for the user. Programs read its attributes, and never its wording.

    Attributes
    ----------
    code : str
        What kind of note it is, such as "leak".
    column : str or None
        The column that it is about.
    severity : "info" or "warning"
        A warning means that a score or a prediction may be wrong.
    without_cells : str
        The same sentence for a report, with any quoted cell withheld.
    """

    code: str
    column: str | None
    severity: str
    without_cells: str


class _Entry(NamedTuple):
    severity: str
    wording: str  # A format string. `{option[keep]}` is the option of that name.


_info = partial(_Entry, "info")
_warning = partial(_Entry, "warning")


CATALOGUE = {
    # The layout of a file
    "several_sheets": _info("Several sheets could hold the table; only {sheet!r} is read."),
    "hidden_rows": _info("The sheet has hidden rows, which are read like the others."),
    "no_header": _info("Column {position} has no header, and is left out."),
    "subheader": _info("The text in {place} seems to continue the header, so it is skipped."),
    "totals_row": _info("The totals in {place} are skipped."),
    "empty_rows": _info("Empty rows are skipped: {count:,}, the first in {place}."),
    "repeated_header": _info("Repeats of the header are skipped: {count:,}, the first in {place}."),
    "uncomputed": _warning("{problem} Until then the column is left out."),
    # How cells are read
    "decimal_mark": _warning(
        "Column {column!r} holds {cell!r}, whose mark could be a decimal mark or a thousands "
        "separator. It is read as {value:.15g}."
    ),
    "number_without_unit": _info(
        "Column {column!r} holds {cell!r} among numbers in {unit!r}; it is taken to be in that "
        "unit too."
    ),
    "dash": _warning(
        "Column {column!r} holds '-', which is read as a missing value; if it means 0, write 0."
    ),
    "detection_limit": _info(
        "Column {column!r} holds limits such as {cell!r} in {count:,} of its rows; each is read as "
        "the number at its limit."
    ),
    "year_first": _warning(
        "Column {column!r} holds {cell!r}, in which the year may come first or last. It is read "
        "with the year last. To remove the ambiguity, write dates as YYYY-MM-DD."
    ),
    "century": _warning(
        "Column {column!r} holds {cell!r}, whose century is not given; it is read as {year}."
    ),
    "swapped_dates": _warning(
        "Column {column!r} holds both {cell!r} and {other!r}; if a spreadsheet converted only some "
        "of its dates, their days and months have changed places."
    ),
    "short_clock": _info(
        "Column {column!r} holds {cell!r}, which is read as hours and minutes, and not as minutes "
        "and seconds. To mean the latter, write the hours too, as in 0:01:30."
    ),
    "numbers_and_text": _warning(
        "Column {column!r} mixes numbers with text such as {cell!r}, so it is read as text."
    ),
    "read_as_text": _warning("{problem} The column is read as text."),
    "equal_numbers": _warning(
        "In column {column!r}, {cell} and {other} are read as one number; if they are codes, name "
        "the column in {option[categorical]}."
    ),
    "merged_spellings": _info(
        "In column {column!r}, spellings such as {cell!r} count as {other!r}."
    ),
    "distinct_spellings": _info(
        "In column {column!r}, codes such as {cell!r} and {other!r} are separate categories."
    ),
    "suspected_code": _info(
        "Column {column!r} holds {codes} in {count:,} of its rows, far from its other values. "
        "That may be a missing-value code, so it is modelled apart from the other numbers; to use "
        "it as an ordinary number, name the column in {option[keep]}."
    ),
    "rare_categories": _info(
        "Column {column!r} has rare categories ({count:,} of them), each with fewer than "
        "{minimum} {units}. They are treated as unseen categories, and no saved file names them."
    ),
    "many_categories": _info(
        "Column {column!r} has {count:,} categories; classifiers that take only numbers tell the "
        "{limit} commonest apart, and pool the others."
    ),
    # Labels and weights
    "missing_word_label": _warning(
        "The label {label!r} ({count:,} rows) is kept as a class; if it means that the label is "
        "unknown, empty those cells."
    ),
    "synonym_labels": _warning(
        "The labels {first!r} and {second!r} are treated as two classes; if they mean the same, "
        "spell them alike."
    ),
    "unlabelled_rows": _info("Rows without a label are left out: {count:,}, the first in {place}."),
    "zero_weights": _info("Rows with a weight of 0 are left out: {count:,}."),
    "weight_as_predictor": _warning(
        "Column {column!r} is named like a sampling weight, but is used as a predictor; if it is "
        "such a weight, name it in {option[weight]}."
    ),
    # What each column is for
    "constant": _info(
        "These columns are constant or have under five filled cells, and are left out: {names}."
    ),
    "identifier": _info(
        "Column {column!r} is left out, because {reason}; to use it, name it in {option[keep]}."
    ),
    "group": _info(
        "Column {column!r} marks repeated subjects: {reason}. Its rows stay together in every "
        "split; {option[independent]} turns that off. {use}"
    ),
    "time": _info(
        "Column {column!r} marks time: {reason}. Earlier rows predict later ones in every split; "
        "{option[independent]} turns that off. {use}"
    ),
    "possible_dependence": _warning(
        "Column {column!r} may mark {marks}: {reason}. Rows are split without regard to it, so if "
        "it does, the scores are too high; then name it in {flag}."
    ),
    "unplaced_rows": _info(
        "Column {column!r} is empty in {count:,} of its rows; the final model learns from them, "
        "but validation leaves them out."
    ),
    # What would make a score misleading
    "copies": _info(
        "{count:,} of the {total:,} rows are copies of others, as after oversampling; a row and "
        "its copies stay on one side of every split, or the score would be too high."
    ),
    "test_overlap": _warning(
        "{count:,} of the test table's {total:,} rows are training rows too, so the score is "
        "higher than it would be on new rows."
    ),
    "unweighted_test": _info(
        "The test table has no weight column {column!r}, so its rows count equally."
    ),
    "leak": _warning(
        "Column {column!r} alone gives {what} away. If it is known only after the outcome, that "
        "is target leakage and the scores mean nothing; then name it in {option[ignore]}."
    ),
    "outlier": _warning(
        "Column {column!r} holds {cell} in {place}, where the rest lie from {low} to {high}; it "
        "can spoil a formula, so correct the cell, or empty it if it stands for no value."
    ),
    "more_outliers": _warning("More columns have extreme outliers too: {count:,} of them."),
    # New rows
    "missing_value_code": _warning(
        "Column {column!r} holds {codes} in {count:,} of its rows, far from its training values; "
        "that is read as a missing value."
    ),
    "new_unit": _warning(
        "Column {column!r} is in {unit!r}, which the training table did not name; its numbers are "
        "taken as they stand."
    ),
    "plain_duration": _warning("Column {column!r} holds plain numbers, which are read as {unit}."),
    "duration_as_number": _warning(
        "Column {column!r} holds durations, where training had plain numbers; they are read in "
        "days."
    ),
    "new_percentages": _warning(
        "Column {column!r} holds percentages, where training had plain numbers. 50% is read as "
        "0.5, so if training wrote that as 50, remove the percent signs."
    ),
    "drift": _warning(
        "Column {column!r} has shifted (population stability index {psi:.2f}). In training it was "
        "{training} of the rows, and now that is {now}."
    ),
    "score_drift": _warning(
        "The predictions have shifted since training (population stability index {psi:.2f})."
    ),
    "no_development_record": _info(
        "This model was saved without its development scores, or without the distribution of some "
        "columns, so those comparisons are left out."
    ),
    "model_answered": _info(
        "These are the predictions of the model ({classifier}); for the formula's, add "
        "{option[formula]}."
    ),
    "formula_answered": _info(
        "These are the predictions of the formula; for those of the model ({classifier}), leave "
        "out {option[formula]}."
    ),
    "blank_row": _warning(
        "There is no value at all in {place}; it is predicted as a row of missing values."
    ),
    "more_missing": _warning("Column {column!r} is empty in {rows}{before}."),
    "unseen_category": _warning(
        "Column {column!r} holds {unseen}, not seen in training, in {rows}; the model knows "
        "{known}."
    ),
    "out_of_range": _warning(
        "Column {column!r} holds values such as {cell} in {rows}, unlike training, where nearly "
        "all lay from {low} to {high}{hint}."
    ),
    # The search and its scores
    "classifiers_left_out": _info("The search leaves out each classifier that {reason}: {names}."),
    "more_trials": _info(
        "Each classifier needs at least one trial, so the search has {count} trials."
    ),
    "ordered_target": _info(
        "The target is an ordered Categorical, so the formula treats its classes as ordinal."
    ),
    "stopped_early": _info("{cause} ended the search after {done} of {planned} trials{untried}."),
    "slow_trials": _info(
        "Trials stopped for taking more than their share of the time limit: {trials}."
    ),
    "failed_trials": _warning("Failed trials: {count}, the first by {classifier} ({error})."),
    "final_fit_failed": _warning(
        "{classifier} was not chosen, because of a problem in its fit on all rows: {reason}."
    ),
    "baseline_saved": _warning(
        "No other model was ready in time, so the logistic regression baseline is saved."
    ),
    "baseline_too_large": _info(
        "Logistic regression has {size:,} nodes, more than {option[max_nodes]} allows, so it "
        "could not be chosen as the formula."
    ),
    "no_splits": _info(
        "{classifier} could not split the {count:,} rows of a trial, so it gave every row the same "
        "probability."
    ),
    "one_class_predicted": _warning(
        "The model predicts one class, {label!r}, for every scored row."
    ),
    "no_skill": _warning("The scores do not show that the model is any better than chance."),
    "balanced_probabilities": _info(
        "The probabilities are those of equally common classes, and are not calibrated."
    ),
    "miscalibrated_mean": _warning(
        "The probabilities of {label!r} are miscalibrated: their mean is {predicted:.3f}, and the "
        "observed rate is {observed:.3f}."
    ),
    "miscalibrated_slope": _warning(
        "The probabilities are too {direction}: the calibration slope is {slope}."
    ),
    "lower_auc": _warning(
        "The AUC is {now:.3f}, clearly below the {before:.3f} that the model had when developed."
    ),
    "few_events": _warning(
        "The formula has {parameters:,} coefficients for {events:,} rows outside the commonest "
        "class. With fewer than ten such rows for each coefficient, its terms may not hold in new "
        "data."
    ),
    "few_scored_events": _info(
        "Only {count:,} scored rows are outside the commonest class; a validation usually needs "
        "{advised} or more."
    ),
    "one_class_labelled": _warning(
        "The labelled rows are all of one class, so there are no scores."
    ),
    "formula_updated": _info(
        "{classifier} has no coefficients to refit, so the updated model is the formula alone."
    ),
    "split_by_row": _info(
        "The new rows have too few values of {column!r} to split by, so the update is "
        "cross-validated row by row. Its scores say nothing about other values of that column."
    ),
    "late_decline": _warning(
        "On the last {count:,} rows, the balanced accuracy is only {score:.3f}."
    ),
    "unscored_classes": _warning(
        "No scored row is of class {labels}, so the scores say nothing about it."
    ),
    "few_clusters": _warning(
        "The scored rows have too few values of {column!r} to show how the scores vary with it, so "
        "the intervals treat rows as independent."
    ),
    "no_interval": _warning("A class has too few scored {units}, so the scores may be far off."),
    "test_groups_seen": _warning(
        "{count:,} test rows share their {column!r} with training rows, so the test scores may be "
        "too good."
    ),
    "test_rows_earlier": _warning(
        "{count:,} test rows are earlier by {column!r} than the last training row."
    ),
    # Files that are written
    "not_saved": _warning("{problem}"),
    "saved_elsewhere": _warning("The model is in {folder} instead of {out}: {problem}."),
    "escaped_label": _info(
        "The label {label} is written after an apostrophe, so that spreadsheets do not run it."
    ),
    "escaped_cells": _info(
        "Cells of {column!r} that spreadsheets would run are written after an apostrophe."
    ),
    "reasons_from_formula": _info(
        "The predictions are {classifier}'s, but the reasons are the formula's, which gives the "
        "same label for {agreement:.1%} of the rows; add {option[formula]} to have both from the "
        "formula."
    ),
    "formula_exported": _info(
        "This export computes the formula. The saved model ({classifier}) cannot be exported, and "
        "its predictions differ from the formula's."
    ),
    "dialect_needed": _info(
        "Databases have no date function in common, so this query is for SQLite; for another "
        "database, give {option[dialect]}."
    ),
    "expected_input": _info("Column {column!r} must hold {expected}."),
    "similar_names": _warning(
        "Another column's name is much like {column!r}. Many databases ignore letter case in "
        "names, so check that yours finds this one."
    ),
}


class _Hidden:
    def __repr__(self) -> str:
        return "[withheld]"

    def __format__(self, _spec: str) -> str:
        return repr(self)


_CELL_FIELDS = {"cell", "other", "value", "year", "unseen", "place", "low", "high"}


class _Options:
    def __getitem__(self, name: str) -> str:
        return option(name)


def note(code: str, column: str | None = None, **fields: Any) -> Note:
    """Return the catalogue's note of this `code`, with `column` and `fields` in its wording."""
    entry = CATALOGUE[code]
    result = Note(entry.wording.format(column=column, option=_Options(), **fields).strip())
    result.code = code
    result.column = column
    result.severity = entry.severity
    if "cell" in fields or "unseen" in fields:  # It quotes cells, which a report must withhold.
        fields |= dict.fromkeys(fields.keys() & _CELL_FIELDS, _Hidden())
    elif code == "read_as_text":
        fields["problem"] = f"Column {column!r} has a cell that cannot be read."
    result.without_cells = entry.wording.format(column=column, option=_Options(), **fields).strip()
    return result


def about_test_table(original: Note) -> Note:
    """Return the same note, marked as being about the test table."""
    marked = Note(f"In the test table: {original}")
    vars(marked).update(vars(original))
    marked.without_cells = f"In the test table: {original.without_cells}"
    return marked


def listed(names: Iterable[Any], limit: int = 8) -> str:
    """Return the first few names in quotes, and how many more there are."""
    names = list(names)
    text = ", ".join(repr(name[:40] if isinstance(name, str) else name) for name in names[:limit])
    return text + (f" and {len(names) - limit:,} more" if len(names) > limit else "")
