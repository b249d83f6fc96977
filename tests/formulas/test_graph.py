"""Formulas over raw columns, in which missing values, categories and dates are nodes."""

import datetime
import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
from formula_helpers import (
    clinic_formula,
    clinic_rows,
    exported,
    module_source,
    quadratic_formula,
    values_of,
)
from scipy.special import expit, log_expit, softmax
from sympy.core.symbol import Str

from symclass.engine.core.opcodes import OPERATIONS
from symclass.formulas import Formula
from symclass.formulas.algebra import calibrated
from symclass.formulas.export.latex import latex_source
from symclass.formulas.export.sympy import expressions
from symclass.formulas.export.text import class_formulas, describe
from symclass.formulas.graph import Graph
from symclass.formulas.operators import OPERATORS
from symclass.tables.parsers import Column, read_column

FIXTURES = Path(__file__).parents[1] / "fixtures"
FRAME, SCORES = clinic_rows()
FORMS = {
    "frame": FRAME,
    "other order": FRAME[FRAME.columns[::-1]].assign(extra="x"),
    "nullable": FRAME.convert_dtypes(),
    "categorical": FRAME.astype({"job": "category"}),
    "dict": FRAME.to_dict("list"),
    "array": FRAME.to_numpy(),
    "lists": FRAME.to_numpy().tolist(),
    "zone": FRAME.assign(seen=FRAME.seen.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "ISO text": FRAME.assign(seen=["2022-01-08", "2022-07-27T14:00+02:00", "", "2022-04-18"]),
}
VALUES = values_of(clinic_formula(), FRAME)


@pytest.mark.parametrize("form", FORMS)
def test_a_formulas_module_takes_raw_rows(form):
    formula, table = clinic_formula(), FORMS[form]
    np.testing.assert_allclose(formula.outputs(VALUES)[:, 1], SCORES)
    np.testing.assert_allclose(formula.predict_proba(VALUES)[:, 1], expit(SCORES))
    module = exported(module_source(formula))
    assert module["predict"](table).tolist() == ["no", "yes", "yes", "no"]
    np.testing.assert_array_equal(module["predict_proba"](table), formula.predict_proba(VALUES))


def test_sympy_takes_raw_rows():
    score = expressions(clinic_formula())["yes"]
    assert 'in_set(job, "freelance", "part time")' in str(score)
    days = FRAME.assign(seen=VALUES["seen"])
    function = sympy.lambdify(sympy.symbols(list(days)), score, "numpy")
    np.testing.assert_allclose(function(*(days[name] for name in days)), SCORES)
    row = {"age": sympy.nan, "job": Str("nurse"), "smoker": 0, "seen": 19200.5}
    assert float(score.subs(row)) == pytest.approx(SCORES[1])
    assert pickle.loads(pickle.dumps(score)).subs(row) == pytest.approx(SCORES[1])


def test_a_table_that_does_not_fit_is_refused_by_name():
    predict = exported(module_source(clinic_formula()))["predict"]
    with pytest.raises(ValueError, match="no column 'job'"):
        predict(FRAME.rename(columns={"job": "work"}))
    with pytest.raises(ValueError, match="Column 'age' holds 'old'"):
        predict(FRAME.assign(age="old"))
    with pytest.raises(ValueError, match="Column 'seen' holds '01/02/2022'"):
        predict(FRAME.assign(seen="01/02/2022"))
    with pytest.raises(ValueError, match="same length"):
        predict(FORMS["dict"] | {"age": [1]})
    with pytest.raises(ValueError, match="rows of 4 cells"):
        predict(np.zeros((2, 3)))


def test_the_module_refuses_a_missing_value_that_the_formula_does_not_impute():
    predict = exported(module_source(quadratic_formula(2, 2)))["predict"]
    with pytest.raises(ValueError, match="'b' must hold finite"):
        predict([[1, None, 1, 1]])


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (pd.Series([1, None], dtype="Int64"), "number", [1, np.nan]),
        (pd.to_timedelta(["36h", None]), "number", [1.5, np.nan]),
        ([True, None], "boolean", [1, np.nan]),
        ([datetime.date(9999, 12, 31), None], "date", [2932896, np.nan]),
        (pd.Categorical([1.0, None, 2.5]), "category", ["1.0", "", "2.5"]),
        (["None", None, 3], "category", ["", "", "3"]),
    ],
)
def test_cells_become_values(cells, kind, values):
    np.testing.assert_array_equal(read_column(cells, Column("x", kind)), values)


def test_text_has_one_term_a_line_and_dates_as_dates():
    assert describe(clinic_formula(additive=True)).splitlines() == [
        "score = -3",
        "      + 0.05 * age",
        "      + 1.5 * [age is missing]",
        '      - 2 * [job in {"freelance", "part time"}]',
        "      + 0.5 * [job is missing]",
        "      + 0.75 * [smoker is true]",
        "      + 0.25 * [seen > 2022-04-18]",
        "      + 0.001 * (days(seen) - days(2022-01-08))",
        "Predict 'yes' if score > 0, else 'no'.",
        "A condition in [...] is 1 if it is true, and 0 otherwise.",
        "days(...) is the number of days since 1970-01-01.",
        "If a value is missing, use 40 for age, false for smoker, 2022-01-08 for seen.",
    ]
    assert class_formulas(clinic_formula())["yes"].startswith("-3 + 0.05 * coalesce(age, 40) + ")


def test_text_names_only_what_is_used_twice():
    graph = Graph()
    node = graph.column(0)
    for step in range(40):
        node = graph.apply("log", graph.apply("add", node, graph.constant(step + 1)))
    assert "t1" not in describe(graph.formula([graph.constant(0), node], "ab", "x"))
    assert "t1 = " in describe(graph.formula([graph.apply("neg", node), node], "ab", "x"))


def test_a_coefficient_that_two_classes_share_stays_on_their_lines():
    graph = Graph()
    step = graph.apply("greater", graph.column(0), graph.constant(5))
    curve = graph.apply("square", graph.apply("min", step, graph.column(1)))
    roots = [graph.weighted_sum([(b, step), (2 * b, curve)], 1) for b in (0.4, -0.4)]
    assert describe(graph.formula(roots, "ab", "xy")).splitlines()[:3] == [
        "t1 = min([x > 5], y)**2",
        "score['a'] = 1 + 0.4 * [x > 5] + 0.8 * t1",
        "score['b'] = 1 - 0.4 * [x > 5] - 0.8 * t1",
    ]


def test_only_a_constant_that_is_a_date_is_printed_as_one():
    graph = Graph()
    bounded = graph.apply("clip", graph.column(0), graph.constant(19000), graph.constant(19100.5))
    since = graph.apply("sub", bounded, graph.constant(19010))
    hinge = graph.apply("max", since, graph.constant(0))
    formula = graph.formula([hinge], "a", ["day"], kinds=["date"])
    assert class_formulas(formula)["a"] == (
        "max(clip(days(day), days(2022-01-08), days(2022-04-18 12:00)) - days(2022-01-18), 0)"
    )


def test_two_imputed_values_of_one_column_are_both_shown():
    graph = Graph()
    roots = [graph.coalesce(graph.column(0), imputed) for imputed in (1, 2)]
    text = describe(graph.formula(roots, "ab", "x"))
    assert ("coalesce(x, 1)" in text, "coalesce(x, 2)" in text, "If a value" in text) == (1, 1, 0)


def test_latex_holds_no_control_characters():
    nasty = "a\x00\x07\x0c\x1b\x7f\x85\u2028\u202e^^M"
    formula = clinic_formula([nasty, "job", "smoker", "seen"], [nasty, "b"], [nasty, "c"])
    source = latex_source(formula)
    assert source.replace("\n", "").isprintable()
    assert "^^" not in source
    assert r"\text{job} \in \{" in source


def test_version_2_opens():
    stored = json.loads((FIXTURES / "formula-v2.json").read_text())
    formula = Formula.from_dict(stored)
    np.testing.assert_allclose(formula.outputs(VALUES)[:, 1], SCORES)
    assert json.loads(json.dumps(formula.to_dict())) == stored | {
        "format_version": 4,
        "frequencies": [],
        "codes": [],
        "operators": [],
    }
    assert pickle.loads(pickle.dumps(formula)) == formula


@pytest.mark.parametrize("key", ["nodes", "roots", "labels", "columns", "kinds"])
def test_a_stored_formula_that_lost_anything_is_refused(key):
    stored = clinic_formula().to_dict()
    for lost in range(len(stored[key])):
        with pytest.raises(ValueError, match="formula"):
            Formula.from_dict(stored | {key: stored[key][:lost] + stored[key][lost + 1 :]})


def test_a_formula_over_features_is_inserted_with_its_answers_unchanged():
    inner, graph = quadratic_formula(3, 4), Graph()
    age, job = graph.column(0), graph.column(1)
    inputs = [graph.coalesce(age, 33.3), graph.indicator("is_missing", age)]
    inputs += [graph.in_set(job, ["nurse"]), graph.indicator("is_missing", job)]
    roots = graph.insert(inner, inputs)
    outer = graph.formula(roots, inner.labels, ["age", "job"], kinds=["number", "category"])
    features = [[20, 0, 0, 0], [33.3, 1, 1, 0], [80, 0, 0, 1], [60, 0, 0, 0]]
    np.testing.assert_array_equal(outer.outputs(VALUES), inner.outputs(features))


@pytest.mark.parametrize(
    ("n_classes", "one_vs_rest"), [(2, False), (2, True), (4, False), (4, True)]
)
def test_calibration_is_part_of_the_graph(n_classes, one_vs_rest):
    formula = Formula.from_dict(
        quadratic_formula(n_classes, 3).to_dict() | {"one_vs_rest": one_vs_rest}
    )
    X, offsets = np.random.default_rng(0).normal(size=(50, 4)), np.linspace(-1, 2, n_classes)
    p = formula.predict_proba(X)
    unchanged = calibrated(formula, 1, np.zeros(n_classes))
    np.testing.assert_allclose(softmax(unchanged.outputs(X), axis=1), p)
    expected = softmax(np.log(p) / 3 + offsets, axis=1)
    np.testing.assert_allclose(calibrated(formula, 1 / 3, offsets).predict_proba(X), expected, 1e-4)


def test_a_calibrated_formula_keeps_its_terms():
    lines = describe(calibrated(clinic_formula(additive=True), 0.5, [1, 2])).splitlines()
    assert lines[:2] == ["score = -0.5", "      + 0.025 * age"]


def test_log_sigmoid_holds_far_out():
    x = np.array([-1e4, -30, -1, 0, 2, 30, 1e4])
    np.testing.assert_allclose(OPERATORS["log_sigmoid"].function(x), log_expit(x), atol=1e-15)


def test_every_operation_of_the_engine_is_an_operator():
    for name in OPERATIONS.keys() - {"feature", "constant", "sqrt", "call1", "call2", "call3"}:
        assert OPERATORS[name].arity == OPERATIONS[name].arity


def test_a_large_graph_is_evaluated_in_little_memory_and_printed():
    formula, X = quadratic_formula(3, 40), np.random.default_rng(0).normal(size=(2000, 4))
    tracemalloc.start()
    scores = formula.outputs(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(formula.nodes) * X[:, 0].nbytes / 20
    np.testing.assert_array_equal(exported(module_source(formula))["outputs"](X.T, len(X)), scores)
    assert describe(formula).count("**2") == latex_source(formula).count("^2") == 120


def test_a_sum_of_thousands_of_terms_is_printed():
    graph = Graph()
    root = graph.weighted_sum([(j + 2, graph.column(0)) for j in range(1500)], 1)
    formula, total = (
        graph.formula([graph.constant(0), root], [0, 1], ["a"]),
        1 + sum(range(2, 1502)),
    )
    assert exported(module_source(formula))["outputs"](np.ones((1, 1)), 1)[0, 1] == total
    assert len(expressions(formula)[1].args) == 1501
    assert describe(formula).startswith(f"score = 1 + {total - 1} * a\n")
