"""The dictionary of basis functions, and the values of the terms that are made from them.

A basis function is one column in one form, such as `max(age, 50)` or `[job = "cook"]`. A term is a
product of up to three basis functions. It is stored as their three positions in the dictionary, in
falling order, so an array of terms has the shape (terms, 3). Position 0 is the constant 1. A main
effect is therefore (f, 0, 0), and the intercept is (0, 0, 0).
"""

import math
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

from symclass.classifiers.additive.inputs import CategoryCodes, shortest
from symclass.classifiers.additive.tuning import Tuning
from symclass.engine.core.opcodes import Token
from symclass.engine.linalg import logs, padded, rows_of
from symclass.engine.terms import kernels
from symclass.engine.terms.stepwise import CURVE, FREE, LINE, STEP
from symclass.formulas.operators import OPERATORS
from symclass.tables.encode import MAX_CATEGORIES, Feature, Indicator, Members, Number
from symclass.tables.spellings import MIN_ROWS

MAX_DEGREE = 3  # basis functions in a term
_SAFE_MAGNITUDE = 1e12  # Columns within this factor of 1 can be multiplied without overflow.
# A column that lies this many times its range from zero is measured from a nearby round number.
_FAR_FROM_ZERO = 100


class Role(IntEnum):
    """The part that a basis function can play in a product. With NONE, it is only a main effect."""

    NONE = 0
    CONDITION = 1
    NUMBER = 2
    DIVISOR = 3


class BasisForm(NamedTuple):
    """One kind of basis function."""

    postfix: str  # its expression in a formula's operators, of the column x and a constant c
    n_nodes: int  # A guard, such as the `max` under a logarithm, is not counted.
    family: int  # A column's main effects must all be lines with knots, or steps, or one curve.
    role: Role = Role.NONE
    increasing: bool = False  # whether it never falls as x rises
    # How the kernel computes it from the stored column. With PLAIN, its own values are stored.
    transform: int = kernels.PLAIN


FORMS = {
    "indicator": BasisForm("x", 1, FREE, Role.CONDITION, True),
    "equal": BasisForm("x c equal", 3, FREE, Role.CONDITION, False, kernels.EQUAL),
    "above": BasisForm("x c greater", 3, STEP, Role.CONDITION, True, kernels.ABOVE),
    "below": BasisForm("x c less", 3, STEP, Role.CONDITION, False, kernels.BELOW),
    "linear": BasisForm("x", 1, LINE, Role.NUMBER, True),
    "shifted": BasisForm("x c sub", 3, LINE, Role.NUMBER, True),
    "right_hinge": BasisForm("x c max", 3, LINE, Role.NONE, True, kernels.MAXIMUM),
    "left_hinge": BasisForm("x c min", 3, LINE, Role.NONE, True, kernels.MINIMUM),
    "quadratic": BasisForm("x c sub square", 4, CURVE, Role.NONE, False, kernels.QUADRATIC),
    "square": BasisForm("x square", 2, CURVE, Role.NUMBER),
    "root": BasisForm("x 0 max root", 2, CURVE, Role.NONE, True),
    "log": BasisForm("x c max ln", 2, CURVE, Role.NUMBER, True),
    "shifted_log": BasisForm("x 0 max c add ln", 4, CURVE, Role.NONE, True),
    "inverse": BasisForm("x c max", 1, CURVE, Role.DIVISOR),
    "inverse_square": BasisForm("x c max square", 2, CURVE, Role.DIVISOR),
}
_FORM_NAMES = list(FORMS)
# The record of one basis function.
_FUNCTION = np.dtype(
    [
        ("feature", np.int64),  # a position in `Dictionary.features`
        ("column", np.int64),  # a position among the table's columns
        ("form", np.int64),  # a position in FORMS. The next four fields come from that form.
        ("n_nodes", np.int64),
        ("family", np.int64),
        ("role", np.int64),
        ("transform", np.int64),
        ("monotonic", np.int64),  # the sign that its coefficient must have, or 0
        ("stands_alone", bool),  # False if, as a main effect, it is collinear with another one
        ("is_of_value", bool),  # False for an indicator of missing values
        ("log_multiplicity", float),  # the logarithm of the number of alternatives to it
        ("stored", np.int64),  # the row of `Dictionary._stored` that it is computed from
        ("unit", float),  # Its true values are offset + unit * (what the kernel computes).
        ("offset", float),
        ("n_constants", np.int64),  # how many functions have the same column and form
        ("constant", float),  # c, in the column's units
        ("stored_constant", np.float32),  # c, in the units of the stored row
    ],
    align=True,
)


class _Block(NamedTuple):
    """The basis functions of one column and one form, which differ only in their constant."""

    form: str
    constants: Sequence[float] = (0.0,)
    multiplicity: float = 1
    stands_alone: bool = True


class Dictionary:
    """The basis functions of one training table.

    Parameters
    ----------
    features : sequence of Feature or CategoryCodes
    X : ndarray of shape (rows, features)
    weights : ndarray of shape (rows,)
        They add up to the effective sample size.
    tuning : Tuning

    Attributes
    ----------
    functions : structured array
        One record for each basis function. Those of a numeric column are consecutive.
    features : list
        What the functions are computed from. A set of categories is added when it is first tried.
    plain : list of int
        The functions of a linear model: each column as it is, or its commonest categories.
    levels : dict
        For each categorical column, its `CategoryCodes` and each row's category as a position.
    sets : dict
        For each function that tests for a set of categories, the positions of those categories.
    is_discrete : bool
        Whether every column has only a few values.
    proportions : ndarray
        The weights, normalised to sum to 1, and padded with zeros for the kernels.
    """

    def __init__(
        self,
        features: Sequence[Feature | CategoryCodes],
        X: np.ndarray,
        weights: np.ndarray,
        tuning: Tuning,
    ) -> None:
        self.tuning = tuning
        self.features: list[Feature] = []
        self.plain: list[int] = []
        self.levels: dict[int, tuple[CategoryCodes, np.ndarray]] = {}
        self.sets: dict[int, frozenset[int]] = {}
        self.is_discrete = True
        self.proportions = padded(weights / weights.sum())
        self._weights = weights
        self._known_sets: dict[tuple[int, frozenset[int]], int] = {}
        # `functions` is a view of a buffer that grows. Its first record is the constant 1.
        self._buffer = np.zeros(64, _FUNCTION)
        self.functions = self._buffer[:1]
        self.functions["column"] = -1
        self.functions["unit"] = 1
        self._stored = rows_of(2 * len(features) + 1, len(self.proportions))
        self._n_stored = 1
        for feature, x in zip(features, X.T, strict=True):
            if isinstance(feature, CategoryCodes):
                self._add_levels(feature, x.astype(np.intp))
            else:
                self._add_feature(feature, x)

    def _add_feature(self, feature: Feature, x: np.ndarray) -> None:
        """Add every form of a numeric feature, or the one function of an indicator."""
        self.plain.append(len(self.functions))
        self.features.append(feature)
        if not isinstance(feature, Number):
            self._append(_Block("indicator"), *self._store(x))
            return
        distinct, positions = np.unique(x, return_inverse=True)
        self.is_discrete &= len(distinct) <= self.tuning.few_values
        origin = _origin(distinct[0], distinct[-1])
        is_safe = 1 / _SAFE_MAGNITUDE < max(-distinct[0], distinct[-1]) < _SAFE_MAGNITUDE
        stored_x = self._store(x - origin)
        masses = np.bincount(positions, self._weights)  # the total weight of each distinct value
        for block in _numeric_blocks(distinct, masses, origin, is_safe, self.tuning):
            form = FORMS[block.form]
            if not block.constants or (feature.direction and not form.increasing):
                continue
            stored = stored_x
            if form.family == CURVE and form.transform == kernels.PLAIN:
                stored = self._store(_form_values(form, distinct, block.constants[0])[positions])
            self._append(block, *stored, origin, is_safe)

    def _add_levels(self, levels: CategoryCodes, positions: np.ndarray) -> None:
        """Add a categorical column, with an indicator of each of its commonest categories."""
        self.levels[levels.column] = levels, positions
        self.is_discrete &= len(levels.names) <= self.tuning.few_values
        commonest = np.argsort([-levels.frequencies[name] for name in levels.names], kind="stable")
        for level in sorted(commonest[:MAX_CATEGORIES].tolist()):
            self.plain.append(self.set_of(levels.column, frozenset([level])))

    def set_of(self, column: int, members: frozenset[int]) -> int:
        """Return the function that is 1 for the categories `members`. It is added if it is new."""
        if (column, members) in self._known_sets:
            return self._known_sets[column, members]
        levels, positions = self.levels[column]
        n_levels = len(levels.frequencies)  # Missing values may count as a level.
        names = tuple(levels.names[level] for level in sorted(members))
        self.features.append(Members(column, names, n_levels, 0, levels.frequencies))
        # The function's value for each category, then for "missing", and then for "unknown".
        table = np.zeros(len(levels.names) + 2)
        table[list(members)] = 1
        table[-1] = sum(levels.frequencies[name] for name in names)
        # As main effects, a set and its complement are collinear, so only the smaller one is used.
        # Of two equal halves, it is the one without the baseline: "missing", or else category 0.
        wins_tie = 0 not in members or "" in levels.frequencies
        is_smaller = 2 * len(members) < n_levels + wins_tie
        multiplicity = math.comb(n_levels - 1, len(members)) or 1
        function = len(self.functions)
        self._append(
            _Block("indicator", (0,), multiplicity, is_smaller), *self._store(table[positions])
        )
        self._known_sets[column, members] = function
        self.sets[function] = members
        return function

    def _store(self, values: np.ndarray) -> tuple[int, float]:
        """Store `values` as float32, scaled to within [-1, 1]. Return their row and the scale."""
        if self._n_stored == len(self._stored):
            larger = rows_of(2 * self._n_stored, len(self.proportions))
            larger[: self._n_stored] = self._stored
            self._stored = larger
        unit = float(np.abs(values).max()) or 1.0
        self._stored[self._n_stored, : len(values)] = values / unit
        self._n_stored += 1
        return self._n_stored - 1, unit

    def _append(
        self, block: _Block, stored: int, unit: float, origin: float = 0, is_safe: bool = True
    ) -> None:
        """Add a block of basis functions of the newest feature.

        `stored` and `unit` come from `_store`, and `origin` was subtracted from the stored values.
        If the column's magnitude is not `is_safe`, only its conditions may enter products.
        """
        feature, form = self.features[-1], FORMS[block.form]
        start, count = len(self.functions), len(block.constants)
        if start + count > len(self._buffer):
            self._buffer = np.concatenate([self._buffer, np.zeros(start + count, _FUNCTION)])
        self.functions = self._buffer[: start + count]
        # A product could break a monotonic constraint, so a constrained column stays out of them.
        can_multiply = not feature.direction and (is_safe or form.role == Role.CONDITION)
        is_comparison = form.role == Role.CONDITION and form.transform != kernels.PLAIN
        output_unit = unit * unit if block.form == "quadratic" else unit
        added = self.functions[start:]
        # These are the fields of _FUNCTION in order. One assignment is far faster than one each.
        added[:] = (
            len(self.features) - 1,
            feature.column,
            _FORM_NAMES.index(block.form),
            form.n_nodes + feature.n_nodes - 1,
            form.family,
            form.role if can_multiply else Role.NONE,
            form.transform,
            feature.direction,
            block.stands_alone,
            not isinstance(feature, Indicator),
            log(block.multiplicity),
            stored,
            1.0 if is_comparison else output_unit,
            origin if block.form.endswith("hinge") else 0.0,
            count,
            block.constants[0],
            (block.constants[0] - origin) / unit if form.transform != kernels.PLAIN else 0,
        )
        if count > 1:
            added["constant"] = block.constants
            added["stored_constant"] = (added["constant"] - origin) / unit

    def values(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the standardised values of `terms`, and the moments that standardised them.

        The values are float32 of shape (terms, padded rows). The moments have the shape (terms, 2),
        with each term's mean and scale in the columns' own units.
        """
        functions = self.functions
        moments = np.zeros((len(terms), 2))
        moments[:, 1] = self.tuning.min_indicator_scale * self.are_conditions(terms)
        out = rows_of(len(terms) + 1, len(self.proportions), zeros=False)
        stored, transforms = functions["stored"][terms], functions["transform"][terms]
        constants = functions["stored_constant"][terms]
        kernels.standard_terms(
            self._stored, stored, transforms, constants, self.proportions, moments, out
        )
        moments *= functions["unit"][terms].prod(axis=1, keepdims=True)
        moments[:, 0] += functions["offset"][terms[:, 0]]
        return out[:-1], moments

    def are_conditions(self, terms: np.ndarray) -> np.ndarray:
        """Return whether each term is a product of conditions only, and so is always 0 or 1."""
        return sum_over(~_IS_CONDITION[self.functions["form"][terms]] & (terms > 0)) == 0

    def n_nodes(self, terms: np.ndarray) -> np.ndarray:
        """Return each term's size in nodes. A divisor on its own is 1 / x, which adds two nodes."""
        is_reciprocal = (terms[:, 1] == 0) & _IS_DIVISOR[self.functions["form"][terms[:, 0]]]
        return sum_over(self.functions["n_nodes"][terms]) + n_products(terms) + 2 * is_reciprocal

    def main_effect_columns(self, terms: np.ndarray) -> np.ndarray:
        """Return each term's column, or -1 for a product or an indicator of missing values."""
        first = terms[:, 0]
        is_main = (terms[:, 1] == 0) & self.functions["is_of_value"][first]
        return np.where(is_main, self.functions["column"][first], -1)

    def are_readable(self, terms: np.ndarray) -> np.ndarray:
        """Return whether each term is simple enough to be allowed in a formula.

        A term may be a main effect, or conditions times at most two numbers. A divisor needs a
        number above it, and at most one number may be transformed. A column may appear only once,
        or twice as the two ends of a range.
        """
        functions, is_used = self.functions, terms > 0
        roles, families = functions["role"][terms], functions["family"][terms]
        numbers, divisors = sum_over(roles == Role.NUMBER), sum_over(roles == Role.DIVISOR)
        is_product = sum_over(is_used & (roles == Role.NONE)) == 0
        is_product &= (numbers + divisors <= 2) & (divisors <= numbers)
        is_product &= sum_over(families == CURVE) <= 1
        columns, transforms = functions["column"][terms], functions["transform"][terms]
        for a, b in (0, 1), (0, 2), (1, 2):
            is_range = (families[:, a] == STEP) & (families[:, b] == STEP)
            is_range &= transforms[:, a] != transforms[:, b]
            is_product &= ~is_used[:, b] | (columns[:, a] != columns[:, b]) | is_range
        return np.where(is_used[:, 1], is_product, functions["stands_alone"][terms[:, 0]])

    def tokens(self, term: np.ndarray) -> list[Token]:
        """Return a term as postfix tokens, in the form conditions * (numbers / divisor)."""
        by_role: dict[Role, list[list[Token]]] = {role: [] for role in Role}
        for function in self.functions[term[term > 0][::-1]]:
            form = FORMS[_FORM_NAMES[function["form"]]]
            leaves = {
                "x": ("feature", int(function["feature"])),
                "c": ("exact", float(function["constant"])),
                "0": ("exact", 0.0),
            }
            written = [leaves.get(word, (word, 0)) for word in form.postfix.split()]
            by_role[form.role or Role.NUMBER].append(written)
        quantity = _product(by_role[Role.NUMBER])
        for divisor in by_role[Role.DIVISOR]:
            quantity = [*(quantity or [("exact", 1.0)]), *divisor, ("over", 0)]
        return _product([*by_role[Role.CONDITION], quantity])


_IS_CONDITION = np.array([form.role == Role.CONDITION for form in FORMS.values()])
_IS_DIVISOR = np.array([form.role == Role.DIVISOR for form in FORMS.values()])


def as_terms(functions: Sequence[int] | np.ndarray) -> np.ndarray:
    """Return the main effect of each basis function, as terms of shape (functions, 3)."""
    terms = np.zeros((len(functions), MAX_DEGREE), dtype=np.int64)
    terms[:, 0] = functions
    return terms


def keys_of(terms: np.ndarray) -> np.ndarray:
    """Return one integer for each term, by which terms can be compared and sorted."""
    return (terms[:, 0] << 42) + (terms[:, 1] << 21) + terms[:, 2]


def distinct_terms(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct terms, sorted by key, and the position of each given term among them."""
    _, firsts, positions = np.unique(keys_of(terms), return_index=True, return_inverse=True)
    return terms[firsts], positions


def sum_over(values: np.ndarray) -> np.ndarray:
    """Sum an array of shape (terms, 3) over its last axis, several times faster than `sum`."""
    return values[:, 0] * 1 + values[:, 1] + values[:, 2]  # The * 1 turns booleans into integers.


def n_products(terms: np.ndarray) -> np.ndarray:
    """Return the number of multiplications in each term."""
    return (terms[:, 1] > 0).astype(int) + (terms[:, 2] > 0)


@cache
def log(value: float) -> float:
    """Return a logarithm that is the same on every CPU. `value` may be an integer of any size."""
    halvings = max(int(value).bit_length() - 64, 0)
    value = int(value) >> halvings if halvings else value
    return float(logs(np.array([value], dtype=float))[0]) + halvings * 0.6931471805599453


def _product(factors: list[list[Token]]) -> list[Token]:
    """Return the postfix product of `factors`, of which the empty ones are skipped."""
    tokens: list[Token] = []
    for factor in filter(None, factors):
        tokens += [*factor, ("mul", 0)] if tokens else factor
    return tokens


def _form_values(form: BasisForm, x: np.ndarray, constant: float) -> np.ndarray:
    """Return a basis function's values at `x`. For a divisor, they are the reciprocals."""
    stack: list = []
    for word in form.postfix.split():
        if word in OPERATORS:
            function = logs if word == "ln" else OPERATORS[word].function
            arity = OPERATORS[word].arity
            stack[-arity:] = [function(*stack[-arity:])]
        else:
            stack.append({"x": x, "c": constant, "0": 0.0}[word])
    return 1 / stack[0] if form.role == Role.DIVISOR else stack[0]


def _origin(low: float, high: float) -> float:
    """Return a round number to subtract from a column of this range, or 0 if it needs none."""
    middle, radius = float(low / 2 + high / 2), float(high / 2 - low / 2)
    return shortest(middle, radius) if abs(middle) / (2 * _FAR_FROM_ZERO) > radius else 0.0


def _numeric_blocks(
    distinct: np.ndarray, masses: np.ndarray, origin: float, is_safe: bool, tuning: Tuning
) -> Iterator[_Block]:
    """Yield the basis functions of a numeric column, beginning with the column itself.

    `distinct` are the column's sorted values, and `masses` are their total weights.
    """
    if distinct.tolist() == [0, 1]:
        yield _Block("indicator")
        yield _Block("equal", stands_alone=False)
        return
    yield _Block("shifted" if origin else "linear", [origin])
    if len(distinct) == 1:
        return
    # A column with few values may hold coded categories, so each value gets an indicator. In any
    # other column only a common minimum gets one, as a spike at 0 is often a special case.
    cases = distinct.tolist() if len(distinct) <= tuning.few_values else []
    if not cases and masses[0] * tuning.few_values > masses.sum():
        cases = distinct[:1].tolist()
    short_cases = [value for value in cases if float(f"{value:.4g}") == value]
    yield _Block("equal", short_cases, max(len(cases), 2))
    knots = _knots(distinct, masses, tuning.n_knots)
    multiplicity = 2 + 2 * math.sqrt(len(knots))  # Nearby knots are not independent choices.
    yield _Block("above", knots, multiplicity)
    if len(distinct) == 2:
        return
    yield _Block("below", [k for k in knots if k > distinct[0]], multiplicity, stands_alone=False)
    # A step in a far tail can mark a rare event, but a hinge there would rest on too few rows.
    below = masses.cumsum()[distinct.searchsorted(knots, side="right") - 1] / masses.sum()
    is_inner = (np.minimum(below, 1 - below) * tuning.n_knots > 1) & (distinct[0] < np.array(knots))
    inner = np.array(knots)[is_inner].tolist()
    yield _Block("right_hinge", inner, multiplicity)
    yield _Block("left_hinge", inner, multiplicity)
    if not is_safe:
        return
    yield _Block("quadratic", inner, multiplicity)
    if not origin and distinct[0] > 0:
        guard = [float(f"{distinct[0] / 2:.1g}")]  # A smaller value in a new row is raised to this.
        for name in "log", "square", "inverse", "inverse_square":
            yield _Block(name, guard, 3 if name.endswith("square") else 2)
    elif not origin and distinct[0] == 0:
        yield _Block("root", multiplicity=2)
        yield _Block("square", multiplicity=3)
        yield _Block("shifted_log", [float(f"{distinct[1]:.1g}")], 2)


def _knots(distinct: np.ndarray, masses: np.ndarray, count: int) -> list[float]:
    """Return up to `count` round knots, at weighted quantiles that are denser in the tails.

    Each value's weight is capped at the weight between two knots. So if most rows hold 0, or the
    imputed value, the knots are still placed among the other values.
    """
    if len(distinct) <= count:
        places = np.arange(len(distinct) - 1)
    else:
        descending = np.sort(masses)[::-1]
        remaining = descending[::-1].cumsum()[::-1]
        cap = (remaining[:count] / (count - np.arange(count))).min()
        cumulative = np.minimum(masses, cap).cumsum()
        even = np.arange(1, count + 1) / (count + 1)
        quantiles = even * even * (3 - 2 * even)  # the smoothstep function
        places = np.unique(cumulative[:-2].searchsorted(quantiles * cumulative[-1]))
    if len(distinct) > MIN_ROWS * 2:
        # A knot needs MIN_ROWS rows on each side, so that it does not reveal their values.
        below = masses.cumsum()[places] / min(masses.mean(), 1)
        above = masses.sum() / min(masses.mean(), 1) - below
        places = places[np.minimum(below, above) > MIN_ROWS - 0.5]
    lows = distinct[places].tolist()
    highs = lows[1:] + distinct[places[-1:] + 1].tolist()
    return list(map(_round_between, lows, highs))


def _round_between(low: float, high: float) -> float:
    """Return a number with few digits in the half-open interval [low, high)."""
    radius = high / 2 - low / 2
    rounded = 0.0 if low <= 0 < high else shortest(low + radius * 0.999, radius)
    return rounded if low <= rounded < high else low
