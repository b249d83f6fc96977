"""A formula is read column by column, and what is read is what is computed."""

import re

import numpy as np
import pytest

from symclass.formulas.additive import tidy_sum
from symclass.formulas.export.latex import latex_source
from symclass.formulas.export.text import class_formulas, describe
from symclass.formulas.graph import Graph


def formula_of(make, intercept=0.5, kinds=("number", "category", "boolean")):
    g = Graph()
    x, flag = g.coalesce(g.column(0), 3), g.coalesce(g.column(2), 0)
    score = g.weighted_sum(make(g, x, g.column(1), flag), intercept)
    return g.formula([g.constant(0), score], "ny", ["x", "job", "flag"], kinds=kinds)


def with_knot(g, name, x, knot):
    return g.apply(name, x, g.constant(knot))


def test_a_line_with_a_knot_is_given_by_its_pieces_and_a_category_by_its_levels():
    formula = formula_of(
        lambda g, x, job, _: [
            (0.2, x),
            (-0.5, with_knot(g, "max", x, 10)),
            (1, g.in_set(job, ["cook", "nurse"])),
            (0.25, g.in_set(job, ["nurse"])),
        ]
    )
    assert describe(formula).splitlines()[:8] == [
        "score = -2.5",
        "      + by x:",
        "            0.2 * (x - 10)    if x <= 10",
        "            -0.3 * (x - 10)   if x > 10",
        "      + by job:",
        '            1.25   if "nurse"',
        '            1      if "cook"',
        "            0      otherwise",
    ]
    source = latex_source(formula)
    assert source.count(r"\begin{cases}") == 2
    assert r"-0.3 \cdot (\text{x} - 10) & \text{if } \text{x} > 10" in source


@pytest.mark.parametrize("seed", range(30))
def test_the_printed_pieces_give_the_scores(seed):
    random = np.random.default_rng(seed)
    names = random.choice(["max", "min", "greater", "less"], 4)
    parts = dict(
        zip(zip(names, random.integers(-3, 4, 4), strict=True), [-0.5, 2, 0.25, -1.5], strict=True)
    )
    formula = formula_of(
        lambda g, x, *_: [(0.7, x), *((b, with_knot(g, n, x, c)) for (n, c), b in parts.items())]
    )
    text, xs = describe(formula), np.arange(-4, 4.5, 0.5)
    start = re.match(r"score = (\S+)\n", text)
    pieces = re.findall(r"^ {12}(.+?) +if (.+)$", text, re.MULTILINE)
    for x, score in zip(xs, formula.outputs({"x": xs})[:, 1], strict=True):
        added = [eval(amount, {"x": x}) for amount, case in pieces if eval(case, {"x": x})]
        assert len(added) == 1
        assert float(start[1] if start else 0) + added[0] == pytest.approx(score)


def test_a_guard_is_a_footnote_and_a_coefficient_needs_no_brackets():
    def terms(g, x, _, flag):
        guarded = with_knot(g, "max", x, 0.5)
        unset = g.apply("mul", with_knot(g, "equal", flag, 0), g.apply("ln", guarded))
        return [(2, unset), (-3, g.apply("over", g.constant(1), g.apply("square", guarded)))]

    formula = formula_of(terms)
    text = describe(formula)
    assert text.startswith("score = 0.5 + 2 * [flag is false] * log(x) - 3 / x**2\n")
    assert "Within a logarithm, root or divisor, use at least 0.5 for x." in text
    assert "max(coalesce(x, 3), 0.5)" in class_formulas(formula)["y"]
    assert np.isfinite(formula.predict_proba({"x": [0, -1], "flag": [0, 0]})).all()


def test_a_constant_that_a_columns_table_takes_over_is_not_printed():
    formula = formula_of(lambda g, x, *_: [(0.1, with_knot(g, "max", x, 3))], intercept=-0.3)
    assert describe(formula).startswith("score = by x:")


def test_a_first_term_is_subtracted_from_a_constant_that_a_table_leaves():
    formula = formula_of(
        lambda g, x, _, flag: [(-2, flag), (1, with_knot(g, "max", x, 3))], intercept=0
    )
    assert describe(formula).split()[:6] == ["score", "=", "3", "-", "2", "*"]


def test_a_sum_of_short_numbers_is_the_decimal_one_at_any_scale():
    rng = np.random.default_rng(0)
    for power in range(-20, 21):
        whole = rng.integers(-9999, 9999, 4).tolist()
        for last in (whole[-1], 1 - sum(whole[:-1]), -sum(whole[:-1])):
            parts = [*whole[:-1], last]
            total = tidy_sum(*(float(f"{part}e{power}") for part in parts))
            assert repr(total) == repr(float(f"{sum(parts)}e{power}"))
