"""Decide whether each column is a predictor, an identifier, a group of rows, or their time.

What the user declares comes first. Otherwise each decision rests on what `dependence` measures. A
column's name counts only where that evidence fits two roles equally well.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from symclass.errors import TableError, option
from symclass.tables.checks import find_copies
from symclass.tables.dataset import Dependence, Values
from symclass.tables.dependence import ColumnEvidence, Measurements
from symclass.tables.io import RawTable
from symclass.tables.notes import Note, listed, note
from symclass.tables.overrides import Declared
from symclass.tables.parsers import Column
from symclass.tables.parsers.arrays import missing_mask
from symclass.tables.spellings import MIN_ROWS

_AS_ASKED = "you asked for that"
_MIN_GROUPS = 8  # With fewer values, a column is an ordinary category.
_MANY_VALUES = 20
_MIN_TIMES = 30  # A time needs this many distinct values.
_FEW_ROWS = 10  # With at most this many rows for each value, little can be learned about a value.
_NOTABLE = 0.04  # Dependence matters if it explains this proportion of the label's variance.
# The predictors identify subjects if their intraclass correlations have this mean, or this sum.
_SHARED = 0.25
_IDENTIFYING = 1.2
_SAME_LABEL = 0.9  # At this intraclass correlation, the label belongs to the subject.
_PERSISTENT = 0.1  # Neighbours in time must have this autocorrelation.

_PERSON = r"patient|participant|respondent|person|customer|client|user|student|employee"
_NUMBERED = r"[ _.-]*(id|no\.?|nr\.?|number)"
_PERSON_NAME = re.compile(
    rf"({_PERSON})({_NUMBERED})?|(subject|member|account){_NUMBERED}|id|mrn"
    r"|((full|first|last|sur)[ _.-]*)?name",
    re.IGNORECASE,
)
_IDENTIFIER_NAME = re.compile(
    rf".*((\b|_){_NUMBERED}|(?-i:[a-z]I[Dd]))|subject|index|unnamed: \d+|{_PERSON_NAME.pattern}",
    re.IGNORECASE,
)
# An email address, or a code far longer than any list of categories needs.
_PERSONAL_VALUE = re.compile(r".+@.+\..+|(\D*\d){7}.*")


class Finding(NamedTuple):
    """The role that the evidence suggests for a column."""

    role: str  # "group", "time" or "ignore"
    reason: str
    certain: bool = True  # If not, the column is a predictor that may also have this role.
    keep: bool = False  # whether it is a predictor in any case, as a measurement is
    strength: float = 0  # Of several groups or times, the strongest splits the rows.


def dependence_of(name: str, role: str, values: Values) -> Dependence:
    """Return how to split the rows by the column `name`, whose `role` is "group" or "time"."""
    is_missing = missing_mask(values[name])
    if role == "time":
        return Dependence(name, role, values[name], ~is_missing)
    numbers, distinct = pd.factorize(values[name])
    numbers = np.where(is_missing, len(distinct) + is_missing.cumsum(), numbers)
    # A row without a group may belong to any group, so it is in no fold. But if most rows have
    # none, each is taken to be a subject of its own.
    return Dependence(name, role, numbers, ~is_missing | (is_missing.mean() > 0.5))


class Roles:
    """The roles of a training table's columns.

    `assign` sets the role and the reason in each of `columns`. It also sets `dependence`,
    `possible_dependence`, `originals` and `notes`.
    """

    def __init__(
        self,
        columns: dict[str, Column],
        values: Values,
        y: np.ndarray,
        declared: Declared,
        ignored: list[str],
    ) -> None:
        self.columns = dict(columns)
        self.values = values
        self.dependence: Dependence | None = None
        self.possible_dependence: Dependence | None = None
        self.originals = np.arange(len(y))  # the rows that are not copies of earlier ones
        self.notes: list[Note] = []
        self._y = y
        self._ignored = ignored
        self._fixed = {name for name, fields in declared.items() if "role" in fields}
        self._identifiers: list[str] = []

    @property
    def groups(self) -> np.ndarray | None:
        dependence = self.dependence
        return dependence.keys if dependence and dependence.role == "group" else None

    def assign(self, table: RawTable, independent: bool) -> None:
        """Decide every role. With `independent`, no column is inferred to be a group or a time."""
        for name in self._fixed:
            self._set(name, reason=_AS_ASKED)
        for name in self._ignored:
            if self.columns[name].role in ("predictor", "ignore"):
                self._set(name, role="ignore", reason=_AS_ASKED)
            self._set(name, keep=False)  # A group or a time still splits the rows.
        varying = self._leave_out_constants(table)
        self._leave_out_identifiers()

        given = next((c for c in self.columns.values() if c.role in ("group", "time")), None)
        if given:
            self._split_by(given.name, given.role)
        else:  # With a group or a time, copies stay together in any case.
            self._find_copies()
            self._find_dependence(varying, independent)
        if self.dependence and self.dependence.column and self.groups is not None:
            self._leave_out_aliases(self.dependence.column, self.groups)
        for name in self._identifiers:
            if self.columns[name].role == "ignore":
                self.notes.append(note("identifier", name, reason=self.columns[name].reason))

    def _set(self, name: str, **fields: object) -> None:
        self.columns[name] = self.columns[name]._replace(**fields)  # type: ignore[arg-type]

    def _predictors(self, rows: np.ndarray | slice = slice(None)) -> Values:
        return {
            name: self.values[name][rows]
            for name, column in self.columns.items()
            if column.is_predictor
        }

    def _open_predictors(self) -> list[str]:
        """Return the predictors whose role the user has not declared."""
        return [
            name
            for name, column in self.columns.items()
            if column.role == "predictor" and name not in self._fixed
        ]

    def _leave_out(self, name: str, reason: str) -> None:
        self._set(name, role="ignore", reason=reason)
        self._identifiers.append(name)

    def _leave_out_constants(self, table: RawTable) -> list[str]:
        """Leave out constant and uncalculated columns, and return the names of the others.

        A nearly empty column counts as constant. Its saved median would reveal its few values.
        """
        varying, constant = [], []
        for name, column in self.columns.items():
            values = self.values[name]
            if name in table.uncomputed:
                if column.role == "predictor":
                    self._set(name, role="ignore", reason="its formulas have no stored values")
                    problem = table.uncomputed_problem(name)
                    self.notes.append(note("uncomputed", name, problem=problem))
            elif len(pd.unique(values)) > 1 and np.sum(~missing_mask(values)) >= MIN_ROWS:
                varying.append(name)
            elif column.role == "predictor":
                self._set(name, role="ignore", reason="it is constant, or nearly empty")
                constant.append(name)
        if constant:
            self.notes.append(note("constant", constant[0], names=listed(constant)))
        return varying

    def _leave_out_identifiers(self) -> None:
        variables = Measurements({}, self._y)
        for name in self._open_predictors():
            evidence = ColumnEvidence(self.columns[name], self.values[name], variables)
            finding = _identifier_finding(evidence)
            if finding:
                self._leave_out(name, finding.reason)

    def _find_copies(self) -> None:
        copies = find_copies(list(self._predictors().values()), self._y)
        if copies is not None:
            self.dependence = Dependence(None, "group", copies, np.ones(len(copies), dtype=bool))
            self.originals = np.unique(copies, return_index=True)[1]

    def _find_dependence(self, varying: list[str], independent: bool) -> None:
        """Split by the column with the strongest evidence, or else warn of an uncertain one."""
        rows = self.originals
        variables = Measurements(self._predictors(rows), self._y[rows])
        findings: dict[str, Finding] = {}
        for name in varying:
            column = self.columns[name]
            if column.role == "weight":
                continue
            finding = _dependence_finding(
                ColumnEvidence(column, self.values[name][rows], variables)
            )
            if finding:
                # If the column is left out anyway, nothing is lost by treating it as a group.
                is_free = column.role == "ignore" and finding.role == "group"
                # A role that the user has declared overrules the evidence.
                is_certain = (finding.certain or is_free) and name not in self._fixed
                findings[name] = finding._replace(certain=is_certain)
        ranked = sorted(findings, key=lambda name: -findings[name].strength)
        certain = [name for name in ranked if findings[name].certain]
        if certain and not independent:
            self._adopt(certain[0], findings[certain[0]])
            return
        for name in set(certain) & set(self._open_predictors()):
            if findings[name].role == "group" and not findings[name].keep:
                self._leave_out(name, f"it seems to name subjects: {findings[name].reason}")
        if self.dependence:
            count = len(self._y) - len(rows)
            self.notes.append(note("copies", count=count, total=len(self._y)))
        if ranked and not independent:
            name, finding = ranked[0], findings[ranked[0]]
            self.possible_dependence = dependence_of(name, finding.role, self.values)
            marks = "time" if finding.role == "time" else "repeated subjects"
            fields = {"marks": marks, "reason": finding.reason, "flag": option(finding.role)}
            self.notes.append(note("possible_dependence", name, **fields))

    def _adopt(self, name: str, finding: Finding) -> None:
        """Split the rows as an inferred group or time says."""
        is_only_predictor = list(self._predictors()) == [name]
        keep = self.columns[name].role == "predictor" and (finding.keep or is_only_predictor)
        self._set(name, role=finding.role, keep=keep, reason=finding.reason)
        use = f"It is left out as a predictor; to use it, name it in {option('keep')}."
        self.notes.append(note(finding.role, name, reason=finding.reason, use="" if keep else use))
        self._split_by(name, finding.role)

    def _split_by(self, name: str, role: str) -> None:
        column, values = self.columns[name], self.values[name]
        if missing_mask(values).all():
            raise TableError(f"The {role} {name!r} is empty in every row.")
        if role == "time" and column.kind in ("category", "boolean"):
            raise TableError(
                f"Column {name!r} holds text such as {column.categories[0][:40]!r}, which gives no "
                f"order in time; {option('time')} needs dates or numbers."
            )
        self.dependence = dependence_of(name, role, self.values)
        if not self.dependence.placed.all():
            self.notes.append(note("unplaced_rows", name, count=np.sum(~self.dependence.placed)))

    def _leave_out_aliases(self, group: str, groups: np.ndarray) -> None:
        """Leave out the columns that are other names for the group."""
        rows = ~missing_mask(self.values[group])
        variables = Measurements({}, self._y[rows])
        for name in self._open_predictors():
            values = self.values[name][rows]
            evidence = ColumnEvidence(self.columns[name], values, variables)
            if _names_groups(evidence, groups[rows], values):
                self._leave_out(name, f"it maps one-to-one to {group!r}, so it names the groups")


def _identifier_finding(evidence: ColumnEvidence) -> Finding | None:
    """Return a finding if the column names single rows, or else None."""
    column, sizes = evidence.column, evidence.sizes
    if column.kind == "category":
        if len(sizes) >= MIN_ROWS > sizes.max():
            return Finding(
                "ignore", f"none of its values has {MIN_ROWS} rows, as in names or notes"
            )
        return None
    if not _is_code(evidence) or len(sizes) < MIN_ROWS or 2 * len(sizes) <= sizes.sum():
        return None
    is_named = bool(_IDENTIFIER_NAME.fullmatch(column.name))
    is_counter = _is_counter(evidence)
    if is_counter and evidence.is_sorted_by_label:
        return Finding("ignore", "it counts the rows of a table that is sorted by class")
    is_ranking = evidence.distinct[0] == 1 and evidence.distinct[-1] == len(sizes)
    if is_counter and not is_ranking and evidence.label_has_trend and evidence.label_jumps:
        return Finding("ignore", "it counts the rows of batches that differ in their classes")
    # A counter that predicts the label may be a rank, so then only its name decides.
    if is_counter and (is_named or not evidence.label_has_trend):
        return Finding("ignore", "it counts the rows")
    if is_named and not evidence.label_has_trend:
        return Finding("ignore", "it is named like an identifier, and is unrelated to the label")
    return None


def _dependence_finding(evidence: ColumnEvidence) -> Finding | None:
    """Return a finding if the column marks time or repeated subjects, or may; or else None."""
    time, group = _time_finding(evidence), _group_finding(evidence)
    if group and group.certain and _is_calendar(evidence) and len(evidence.sizes) >= _MANY_VALUES:
        # A split by time also keeps the rows of one day together.
        group = group._replace(role="time", keep=False)
    findings = filter(None, [time, group])
    return max(findings, key=lambda finding: finding.certain, default=None)


def _names_groups(evidence: ColumnEvidence, groups: np.ndarray, values: np.ndarray) -> bool:
    """Return whether a column is a second identifier, which maps one-to-one to these groups."""
    n_groups = len(np.unique(groups[evidence.filled]))
    if len(evidence.sizes) != n_groups or n_groups < _MIN_GROUPS or _is_measurement(evidence):
        return False
    return len(set(zip(groups[evidence.filled], values[evidence.filled], strict=True))) == n_groups


def _time_finding(evidence: ColumnEvidence) -> Finding | None:
    """A column marks time if neighbouring rows are alike beyond what a trend explains."""
    if evidence.column.kind in ("category", "boolean") or len(evidence.sizes) < _MIN_TIMES:
        return None
    label = evidence.label_among_neighbours().largest
    if label < _NOTABLE or evidence.is_sorted_by_label:
        return None
    label_persists = evidence.label_among_neighbours(beyond_trend=True).largest >= _PERSISTENT
    persistence = evidence.predictors_among_neighbours().significant
    smoothness = evidence.predictors_among_neighbours(beyond_trend=False).significant
    strength = label + smoothness.sum() / max(len(smoothness), 1)
    is_clock = _is_calendar(evidence) or _is_counter(evidence)
    if is_clock:
        predictors_persist = persistence.sum() >= _PERSISTENT
    else:
        # Two measurements can lie on one curve, so most of the predictors must follow the column.
        wandering = (persistence >= _PERSISTENT / 2) & (smoothness >= 0.5)
        predictors_persist = wandering.sum() >= max(2, len(wandering) / 2)
    if predictors_persist:
        reason = "rows that are close in it have similar labels and predictors"
        keep = not (is_clock or _is_code(evidence))
        return Finding("time", reason, keep=keep, strength=strength + is_clock)
    if label_persists and (is_clock or _is_code(evidence)):
        reason = "rows that are close in it have similar labels, beyond any trend"
        return Finding("time", reason, certain=is_clock, strength=strength + is_clock)
    return None


def _group_finding(evidence: ColumnEvidence) -> Finding | None:
    """A column marks subjects if rows that are equal in it are alike in other respects too."""
    sizes = evidence.sizes
    if np.count_nonzero(sizes > 1) < _MIN_GROUPS or 2 * sizes.max() > sizes.sum():
        return None
    is_text = evidence.column.kind == "category"
    is_many = len(sizes) >= _MANY_VALUES
    has_few_rows = evidence.rows_per_value <= _FEW_ROWS
    label = evidence.label_among_equals()
    matters = label.largest * evidence.repeated_proportion >= _NOTABLE
    predictors = evidence.predictors_among_equals().significant if matters else np.zeros(0)
    mean_predictor = predictors.sum() / max(len(predictors), 1)

    def finding(reason: str, certain: bool = True) -> Finding:
        keep = _is_measurement(evidence)
        # A subject's code outranks a measurement that is merely constant for each subject.
        return Finding("group", reason, certain, keep, label.largest + mean_predictor + (not keep))

    alike = "rows that are equal in it have similar labels and predictors"
    needed = _IDENTIFYING / 2 if is_many and has_few_rows else _IDENTIFYING
    if is_many:
        identifying = predictors.sum() >= needed or mean_predictor >= _SHARED
    else:
        # So few values are more likely jobs or species than subjects, so it takes more evidence.
        identifying = mean_predictor >= _SHARED * (2 if len(sizes) < _MANY_VALUES * 0.6 else 0.6)
    if identifying:
        if not _is_measurement(evidence) or _is_calendar(evidence):
            return finding(alike)
        # Equal measurements go with similar rows by nature, so it takes more to mark subjects.
        if mean_predictor >= 2 * _SHARED and evidence.repeated_proportion >= 0.5:
            return finding(alike)
        return finding(alike, certain=False) if _is_code(evidence) and is_many else None
    if not _is_code(evidence) or (matters and _is_measurement(evidence)):
        return None

    # The other predictors do not settle it. Only its name or values tell a district from a patient.
    effect = evidence.label_among_equals(beyond_trend=True).largest if matters else 0
    if is_many and effect >= _SAME_LABEL * (1 if is_text else 0.8):
        return finding("rows that are equal in it have the same label")
    if is_text and is_many and all(map(_PERSONAL_VALUE.fullmatch, evidence.distinct[:100])):
        return finding("its values look like personal identifiers, and repeat")
    name = evidence.column.name
    is_unrelated = label.z.max() < 2
    if _PERSON_NAME.fullmatch(name) or (is_unrelated and _IDENTIFIER_NAME.fullmatch(name)):
        return finding("it is named like an identifier, and its values repeat")
    is_like_names = evidence.rows_per_value <= MIN_ROWS or (has_few_rows and is_unrelated)
    if is_text and is_many and is_like_names:
        return finding("it has many values with a few rows each, as names have")
    if is_many and effect * evidence.repeated_proportion >= _NOTABLE:
        return finding("rows that share one of its many values have similar labels", False)
    return None


def _is_code(evidence: ColumnEvidence) -> bool:
    """Whether the values are text, or plain whole numbers."""
    column = evidence.column
    is_plain = column.kind == "number" and not column.affix
    return column.kind == "category" or (is_plain and not (evidence.distinct % 1).any())


def _is_measurement(evidence: ColumnEvidence) -> bool:
    """Whether the column measures something, even if each subject has just one value of it."""
    if not _is_code(evidence):
        return True
    if evidence.column.kind == "category" or _IDENTIFIER_NAME.fullmatch(evidence.column.name):
        return False
    return evidence.label_has_trend and not evidence.is_sorted_by_label


def _is_counter(evidence: ColumnEvidence) -> bool:
    """Whether the values are whole numbers that number the rows, even if some were removed."""
    if not _is_code(evidence) or evidence.sizes.max() > 1:
        return False
    count, span = len(evidence.distinct), np.ptp(evidence.distinct)
    # Measurements that lay this close together would have ties.
    is_dense = span == count - 1 or count**2 / (2 * span) > 10
    # A short run far from 0 is more likely years or ages.
    return bool(is_dense and (count > 200 or 0 <= evidence.distinct[0] <= 1 + span / 10))


def _is_calendar(evidence: ColumnEvidence) -> bool:
    """Whether the values are dates, also if they are written as 20240331."""
    if evidence.column.kind != "number" or not _is_code(evidence):
        return evidence.column.kind == "date"
    year, month_and_day = np.divmod(evidence.distinct, 10_000)
    month, day = np.divmod(month_and_day, 100)
    # That is, the years 1900 to 2100, the months 1 to 12, and the days 1 to 31.
    return bool(((abs(year - 2000) <= 100) & (abs(month - 6.5) < 6) & (abs(day - 16) <= 15)).all())
