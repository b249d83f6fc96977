"""What a column looked like in training, and whether new rows still look like that."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from symclass.tables.display import category_counts, inner_range, rounded, rounded_quantiles, shown
from symclass.tables.notes import Note, listed, note
from symclass.tables.parsers import Column
from symclass.tables.parsers.arrays import missing_mask
from symclass.tables.parsers.text import fold
from symclass.tables.spellings import MIN_ROWS

LARGE_PSI = 0.25  # From this population stability index, a shift is customarily called major.
_MIN_PROPORTION = 0.005  # No proportion is expected to be smaller, however large training was.
_ODDS = 100  # A proportion is reported only if the odds against it by chance are longer.
_MAX_WORDS = 300  # At most this many categories are compared in the search for typos.
_MAX_UNSEEN = 10_000  # At most this many unseen categories are counted by name.
_MAX_QUOTED = 1000  # A note quotes the median of at most this many unusual values.
_DAYS_PER_YEAR = 365.25
_MAX_BINS = 10
_ROWS_PER_BIN = 20


class Profile(NamedTuple):
    """A summary of a column's training rows, which reveals no single row (see `inner_range`).

    Proportions are of all training rows, unless stated otherwise. They are None if the model was
    saved without them. The fields' names are keys of model.json.
    """

    missing: float | None  # The proportion of missing values.
    novelty: float | None = None  # The proportion whose category is too rare to be kept.
    shares: tuple[float, ...] = ()  # The proportion of each of the column's categories.
    quantiles: tuple[float, ...] = ()  # The low end, the 1st and 99th percentile, the high end.
    rows: int = 0  # How many rows or groups had a value, or 0 if that is not known.
    sizes: tuple[float, ...] = ()  # The 10th and 90th percentile of absolute values other than 0.
    edges: tuple[float, ...] = ()  # Rounded deciles. Each bin includes its upper edge.
    proportions: tuple[float, ...] = ()  # Of the rows that have a value, the part in each bin.


def profile_of(column: Column, values: np.ndarray, groups: np.ndarray | None = None) -> Profile:
    """Return the profile of a column's training values. Rows of one of `groups` count as one."""

    def n_units(rows: np.ndarray) -> int:
        return int(rows.sum()) if groups is None else len(np.unique(groups[rows]))

    def ends(numbers: np.ndarray, rows: np.ndarray, tail: float) -> tuple[float, float]:
        return inner_range(column, numbers[rows], tail, None if groups is None else groups[rows])

    is_missing = missing_mask(values)
    missing = float(is_missing.mean())
    if column.kind == "category":
        counts = category_counts(values)
        known = [counts[name] for name in column.categories]
        novelty = (len(values) - counts[""] - sum(known)) / len(values)
        proportions = tuple(round(count / len(values), 4) for count in known)
        return Profile(missing, novelty, proportions, rows=n_units(~is_missing))

    filled = ~is_missing & ~np.isin(values, column.codes)
    if filled.sum() < MIN_ROWS:  # Any summary of so few values would reveal them.
        return Profile(missing)
    edges, proportions = bins_of(values[filled], n_units(filled))
    profile = Profile(missing, rows=n_units(filled), edges=edges, proportions=proportions)
    if column.kind == "boolean":
        return profile
    least, most = ends(values, filled, 0)
    nonzero = filled & (values != 0)
    return profile._replace(
        quantiles=(least, *ends(values, filled, 0.01), most),
        sizes=ends(np.abs(values), nonzero, 0.1) if nonzero.sum() >= MIN_ROWS else (),
    )


def bins_of(values: np.ndarray, n_units: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Return the edges of up to ten bins at round quantiles, and the values' proportion in each.

    `n_units` is the number of independent rows or groups, which limits the number of bins.
    """
    n_bins = min(max(n_units // _ROWS_PER_BIN, 2), _MAX_BINS)
    ordered = np.sort(values[:: 1 + len(values) // 20_000])
    quantiles = ordered[np.arange(1, n_bins) * len(ordered) // n_bins].tolist()
    edges = rounded_quantiles(quantiles)
    largest = float(ordered[-1])
    if max(edges) >= largest > ordered[0]:  # The largest value is common, so it gets its own bin.
        second_largest = float(ordered[ordered < largest][-1])
        middle = rounded(second_largest / 2 + largest / 2, largest - second_largest)
        edges = sorted({middle, *(edge for edge in edges if edge < largest)})
    counts = bin_counts(edges, values)
    return tuple(edges), tuple((counts / counts.sum()).round(4).tolist())


def bin_counts(edges: Sequence[float], values: np.ndarray) -> np.ndarray:
    """Return the number of values in each bin, (edges + 1,)."""
    at_most = [np.count_nonzero(values <= edge) for edge in edges]
    return np.diff([0, *at_most, len(values)])


def psi(proportions: np.ndarray, counts: np.ndarray) -> float:
    """Return the population stability index of `counts`, against the training `proportions`.

    Each bin counts as at least half a new row, and a 2,000th of all rows. An empty bin would
    otherwise make the index infinite.
    """
    least = max(0.5 / counts.sum(), 0.0005)
    before, now = proportions.clip(least), (counts / counts.sum()).clip(least)
    return float(((now - before) * np.log(now / before)).sum())


def is_drift(index: float, n_bins: int, n_new: int, n_training: int) -> bool:
    """Return whether a population stability index is large, and far beyond sampling error.

    Without drift, the scaled index is about chi-square. The limit is five standard deviations up.
    """
    by_chance = (n_bins + 5 * math.sqrt(2 * n_bins)) * (1 / n_new + 1 / (n_training or n_new))
    return index > max(LARGE_PSI, by_chance)


class Shift(NamedTuple):
    """How far a column's distribution has moved since training."""

    psi: float  # NaN if the model was saved without the training distribution
    has_drifted: bool
    training: str  # the category or range that has changed most, with its proportion in training
    now: str  # its proportion in the new rows


def shift_of(column: Column, profile: Profile, values: np.ndarray) -> Shift:
    """Compare a column's new values with its training rows, as `DriftMonitor.shift` does."""
    monitor = DriftMonitor(column, profile)
    monitor.add(values)
    return monitor.shift()


class DriftMonitor:
    """Compares a column's new values, batch by batch, with the profile of its training rows."""

    def __init__(self, column: Column, profile: Profile) -> None:
        self._column = column
        self._profile = profile
        self._known = dict.fromkeys(column.categories, 0)  # Each category's number of rows.
        self._unseen: Counter[str] = Counter()
        self._bins = np.zeros(len(profile.edges) + 1, dtype=int)
        self._n_rows = self._n_missing = self._n_nonzero = 0
        # For each test of `_unusual`: the number of values that meet it, and the first of them.
        self._n_unusual: Counter[str] = Counter()
        self._quoted: defaultdict[str, list[float]] = defaultdict(list)

        least, low, high, most = profile.quantiles or (0, 0, 0, 0)
        self._usual_range = (least, most) if low == high else (low, high)
        self._has_range = self._usual_range[0] != self._usual_range[1]
        is_year = 1900 <= least <= most <= 2100 and not (least % 1 or most % 1)
        self._is_time = column.kind == "date" or is_year
        margin = 10 * (most - least)
        if self._is_time:  # New rows are later than the training rows as a matter of course.
            margin = max(most - least, 10 * (1 if column.kind != "date" else _DAYS_PER_YEAR))
        # If the training values were all of one size, a far smaller one is extreme too.
        tiny = least / 20 if 5 * least > most and not self._is_time else 0
        self._extreme_limits = least - margin, most + margin, tiny

    def add(self, values: np.ndarray) -> None:
        """Count a batch of the column's values."""
        self._n_rows += len(values)
        if self._column.kind == "category":
            for name, count in category_counts(values).items():
                if not name:
                    self._n_missing += count
                elif name in self._known:
                    self._known[name] += count
                elif name in self._unseen or len(self._unseen) < _MAX_UNSEEN:
                    self._unseen[name] += count
            return
        is_left_out = np.isnan(values)
        self._n_missing += int(np.count_nonzero(is_left_out))
        for code in self._column.codes:
            is_left_out |= values == code
        if is_left_out.any():
            values = values[~is_left_out]
        self._bins += bin_counts(self._profile.edges, values)
        self._n_nonzero += int(np.count_nonzero(values != 0))
        for test, mask in self._unusual(values).items():
            self._n_unusual[test] += int(np.count_nonzero(mask))
            room = _MAX_QUOTED - len(self._quoted[test])
            if room:
                self._quoted[test] += values[mask][:room].tolist()

    def is_ordinary(self, value: Any) -> bool:
        """Return whether a table of one row with this value would get no note."""
        if value == "" or value != value:  # It is missing.
            missing = self._profile.missing
            return missing is None or not _exceeds(1, 1, missing, by=0)
        if self._column.kind == "category":
            return value in self._known
        # One row is too few to be significant in any other test of `_unusual`.
        return math.isfinite(value) and not (self._has_range and self._is_extreme(value))

    def _is_extreme(self, values: Any) -> Any:
        lowest, highest, tiny = self._extreme_limits
        return (values < lowest) | (values > highest) | ((values > 0) & (values < tiny))

    def _unusual(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """Return a mask of the values that meet each test, in the order of their precedence."""
        if not self._has_range:  # Nearly all training rows had one value, so nothing is known.
            return {}
        masks = {}
        if not self._is_time:
            low, high = self._usual_range
            margin = (high - low) / 4
            masks["outside"] = (values < low - margin) | (values > high + margin)
            if self._profile.sizes:
                # In another unit, values may crowd near 0 and still be within the range.
                small, large = self._profile.sizes
                sizes = np.abs(values)
                masks["small"] = (sizes > 0) & (sizes < small / 2)
                masks["large"] = sizes > 2 * large
        return masks | {"extreme": self._is_extreme(values)}

    def shift(self) -> Shift:
        """Return the population stability index. Missing values and unseen categories are bins."""
        column, profile, n_rows = self._column, self._profile, self._n_rows
        if profile.missing is None or not (profile.shares or profile.proportions) or not n_rows:
            return Shift(math.nan, False, "", "")
        if column.kind == "category":
            counts = np.array([*self._known.values(), self._n_unseen, self._n_missing])
            before = np.array([*profile.shares, profile.novelty or 0, profile.missing])
            names = [*(shown(column, name) for name in column.categories), "rare or unseen"]
        else:
            # Missing-value codes are in no bin, so the bins are scaled up to cover their rows.
            scale = (n_rows - self._n_missing) / max(self._bins.sum(), 1)
            counts = np.append(self._bins * scale, self._n_missing)
            before = np.multiply(profile.proportions, 1 - profile.missing)
            before = np.append(before, profile.missing)
        index = psi(before, counts)
        has_drifted = is_drift(index, len(before), n_rows, profile.rows)
        now = counts / max(counts.sum(), 1)
        if column.kind == "boolean":
            names, before, now = [shown(column, True)], before[-2:], now[-2:]
        elif column.kind != "category":  # A cumulative proportion tells more than one bin's does.
            names = [f"up to {shown(column, edge, 6)}" for edge in profile.edges]
            before, now = (np.append(bins[:-2].cumsum(), bins[-1]) for bins in (before, now))
        # Of two categories that have changed equally, name the one that has grown.
        at = int((np.abs(now - before) + 1e-3 * (now > before)).argmax())
        name = [*names, "missing"][at]
        return Shift(index, has_drifted, f"{name}: {before[at]:.0%}", f"{now[at]:.0%}")

    def notes(self) -> list[Note]:
        """Return notes on how the values differ from the training rows."""
        is_category = self._column.kind == "category"
        notes = self._missing_notes()
        notes += self._unseen_notes() if is_category else self._range_notes()
        if not notes and self._n_rows >= 5 * _ROWS_PER_BIN and not self._is_time:
            shift = self.shift()
            if shift.has_drifted:
                notes.append(note("drift", self._column.name, **shift._asdict()))
        return notes

    @property
    def _n_unseen(self) -> int:
        return self._n_rows - self._n_missing - sum(self._known.values())

    def _missing_notes(self) -> list[Note]:
        count, n_rows, expected = self._n_missing, self._n_rows, self._profile.missing
        if expected is None:
            is_notable = count == n_rows >= 10
            before = ""
        else:
            is_notable = _exceeds(count, n_rows, expected, by=0 if count == n_rows else 0.2)
            before = f", against {expected:.0%} in training"
        if not is_notable:
            return []
        return [note("more_missing", self._column.name, rows=self._rows(count), before=before)]

    def _unseen_notes(self) -> list[Note]:
        column, profile = self._column, self._profile
        unseen, count = self._unseen, self._n_unseen
        if profile.novelty is None or not count:
            return []
        # A small proportion matters too if it has replaced a category that should be there.
        expected = zip(self._known.values(), profile.shares, strict=False)
        has_vanished = any(not seen and part * self._n_rows >= 10 for seen, part in expected)
        excess = 0.02 if has_vanished else 0.1
        if profile.novelty and not _exceeds(count, self._n_rows, profile.novelty, by=excess):
            # Training had as many rare categories, so only those that look like typos are notable.
            words = [fold(name) for name in column.categories[:_MAX_WORDS] if name.isalpha()]
            names = list(unseen)[:_MAX_WORDS]
            typos = [name for name in names if get_close_matches(fold(name), words, 1, 0.8)]
            unseen = Counter({name: unseen[name] for name in typos})
            count = unseen.total()
        if not count:
            return []
        listing = listed((name for name, _ in unseen.most_common()), 5)
        fields = {"rows": self._rows(count), "known": listed(column.categories, 5)}
        return [note("unseen_category", column.name, unseen=listing, **fields)]

    def _range_notes(self) -> list[Note]:
        column, profile, n_filled = self._column, self._profile, self._bins.sum()
        # Four training rows may lie beyond each end, which in a small table is a large proportion.
        trimmed = min(2 * (MIN_ROWS - 1) / profile.rows, 1) if profile.rows else 0
        for test, count in self._n_unusual.items():
            if test == "outside":
                is_notable = _exceeds(count, n_filled, max(trimmed, 0.02), by=0.15)
            elif test != "extreme":
                is_notable = _exceeds(count, self._n_nonzero, max(trimmed, 0.1), by=0.4)
            else:  # Even one extreme value is notable, unless it is a time.
                is_notable = _exceeds(count, n_filled, 0, by=0.1) if self._is_time else count > 0
            if is_notable:
                median = np.quantile(self._quoted[test], 0.5, method="lower")
                cell, low, high = (shown(column, x, 6) for x in (median, *profile.quantiles[1:3]))
                hint = "" if column.kind == "date" else "; check its unit"
                fields = {"cell": cell, "low": low, "high": high, "hint": hint}
                return [note("out_of_range", column.name, rows=self._rows(count), **fields)]
        return []

    def _rows(self, count: int) -> str:
        part = count / self._n_rows
        percent = f"{part:.0%}" if 0.01 <= part <= 0.99 or part == 1 else f"{100 * part:.3g}%"
        return f"{percent} of the rows ({count:,} of {self._n_rows:,})"


def _exceeds(count: int, n_rows: int, expected: float, by: float) -> bool:
    """Return whether count / n_rows exceeds the `expected` proportion `by` so much, significantly.

    The test is Chernoff's bound on the tail of the binomial distribution.
    """
    observed, expected = count / max(n_rows, 1), max(expected, _MIN_PROPORTION)
    if observed <= expected or observed < expected + by - _MIN_PROPORTION:
        return False
    divergence = observed * math.log(observed / expected)
    if observed < 1:
        divergence += (1 - observed) * math.log((1 - observed) / (1 - expected))
    return n_rows * divergence > math.log(_ODDS)
