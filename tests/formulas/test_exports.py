"""Every form of a formula computes what the unsimplified tree does."""

import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
from formula_helpers import EDGES, build, exported, module_source, random_tree
from sklearn.datasets import make_classification

from symclass import M3GP, MDC, CartesianClf, ClaSyCo, FormulaClf, GPLearnClf, LDAPlusPlus
from symclass.formulas import Formula
from symclass.formulas.export.latex import latex_source
from symclass.formulas.export.sympy import expressions
from symclass.formulas.export.text import class_formulas, describe
from symclass.formulas.graph import Graph
from symclass.formulas.tracing import primitive

AWKWARD = ["N", "E", "I", "lambda", "exec", "rain %", "a b", "a_b", "t1", "np", "min", "вес"]
AWKWARD += ["x'\"\n#", "`", "{0}", "<script>", "\\"]
SPELT_OUT = {
    "sqrt": np.sqrt,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "protected_log": lambda a: np.where(np.abs(a) > 0.001, np.log(np.abs(a)), 0),
    "protected_div": lambda a, b: np.where(np.abs(b) > 0.001, np.divide(a, b), 1),
    "smooth_div": lambda a, b: a / np.sqrt(1 + b**2),
    "if_positive": lambda a, b, c: np.where(a > 0, b, c),
    "if_negative": lambda a, b, c: np.where(a < 0, b, c),
    "clip": lambda a, b, c: np.minimum(np.maximum(a, b), c),
    "coalesce": lambda a, b: np.where(np.isnan(a), b, a),
}
NAIVE = SPELT_OUT | {
    "sqrt": lambda a: np.sqrt(np.abs(a)),
    "log": SPELT_OUT["protected_log"],
    "div": SPELT_OUT["protected_div"],
    "neg": np.negative,
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "square": lambda a: a * a,
    "greater": lambda a, b: 1.0 * (a > b),
    "less": lambda a, b: 1.0 * (a < b),
    "equal": lambda a, b: 1.0 * (a == b),
}

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


def naive(tree, X):
    if not isinstance(tree, tuple):
        return X[:, tree] if isinstance(tree, int) else np.full(len(X), tree)
    return NAIVE[tree[0]](*(naive(child, X) for child in tree[1:]))


def as_printed(text, columns):
    """The value of a printed formula, in which square brackets turn a comparison into 0 or 1."""
    return eval(
        text.replace("[", "np.float64(").replace("]", ")"), SPELT_OUT | columns | {"np": np}
    )


def by_sympy(scores, table):
    symbols = [sympy.Symbol(name) for name in table]
    with sympy.evaluate(False):  # or renaming the symbols would reorder sums
        functions = [sympy.lambdify(symbols, s, "numpy", dummify=True) for s in scores.values()]
    return np.column_stack([np.broadcast_to(f(*table.values.T), len(table)) for f in functions])


def test_simplifying_and_printing_keep_the_value():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 2))
    for _ in range(3000):
        tree = random_tree(rng, 2, depth=3)
        formula = build([tree])
        values = formula.outputs(X)[:, 0]
        np.testing.assert_allclose(values, naive(tree, X), rtol=2e-4, atol=2e-4, err_msg=str(tree))
        text = class_formulas(formula)["low"]
        printed = as_printed(text, {"a": X[:, 0], "b": X[:, 1]})
        np.testing.assert_allclose(printed, values, rtol=1e-14, err_msg=text)


@pytest.mark.parametrize(
    ("tree", "text"),
    [
        (("add", 0, ("sub", 1, 1)), "a"),
        (("mul", ("div", 0, 0), ("neg", ("neg", 1))), "b"),
        (("sub", ("add", 0, 1), 1), "a"),
        (("add", 0, ("neg", 1)), "a - b"),
        (("sub", 0, ("add", 1, 2.0)), "a - (b + 2)"),
        (("max", 0, ("min", 0, 1)), "a"),
        (("if_positive", 1.0, 0, ("log", 1)), "a"),
        (("sqrt", ("neg", 0)), "sqrt(abs(a))"),
        (("div", ("log", 0), 1), "protected_div(protected_log(a), b)"),
    ],
)
def test_text_is_short_infix(tree, text):
    assert class_formulas(build([tree])) == {"low": text}


@pytest.mark.parametrize("seed", range(40))
def test_python_and_sympy_reproduce_predictions_at_the_protected_points(seed):
    names = np.random.default_rng(seed).permutation(AWKWARD).tolist()
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.choice(EDGES, (60, 4)), columns=names[:4])
    formula = build([random_tree(rng, 4) for _ in range(3)], names[:4])
    outputs, expected = formula.outputs(table), formula.predict(table)
    module = exported(module_source(formula))
    np.testing.assert_array_equal(module["outputs"](table.values.T, len(table)), outputs)
    for X in table.values, table[table.columns[::-1]], table.to_dict("list"):
        np.testing.assert_array_equal(module["predict"](X), expected)
    np.testing.assert_allclose(by_sympy(expressions(formula), table), outputs, 1e-9, 1e-7)


@pytest.mark.parametrize("kind", [GPLearnClf, CartesianClf, ClaSyCo, FormulaClf])
@pytest.mark.parametrize("seed", range(4))
def test_fitted_models_export_their_predictions(kind, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.choice(EDGES, (150, len(AWKWARD))), columns=AWKWARD)
    y = table.iloc[:, rng.permutation(len(AWKWARD))[:3]].idxmax(axis=1)
    model = kind(random_state=seed)
    if kind is not FormulaClf:
        model.set_params(function_set="conditional", standardize=seed % 2 == 0)
    expected = model.fit(table, y).predict(table)
    np.testing.assert_array_equal(exported(model.to_python())["predict"](table), expected)
    scores = by_sympy(model.to_sympy(), table)
    clear = np.diff(np.sort(scores, axis=1))[:, -1] > 1e-6
    assert clear.mean() > 0.5
    first_row = {sympy.Symbol(name): value for name, value in table.iloc[0].items()}
    substituted = [float(score.subs(first_row)) for score in model.to_sympy().values()]
    np.testing.assert_allclose(substituted, scores[0], atol=1e-6)
    np.testing.assert_array_equal(model.classes_[scores.argmax(axis=1)][clear], expected[clear])


@pytest.mark.parametrize("kind", [MDC, M3GP, LDAPlusPlus])
def test_a_fitted_head_is_part_of_every_form(kind):
    X, y = make_classification(200, 6, n_informative=4, n_classes=3, random_state=0)
    table = pd.DataFrame(X).add_prefix("c")
    model = kind(40, 10, max_nodes=30, random_state=0).fit(table, y)
    scores = model.decision_function(table)
    np.testing.assert_array_equal(exported(model.to_python())["outputs"](X.T, len(X)), scores)
    np.testing.assert_allclose(by_sympy(model.to_sympy(), table), scores, 1e-6, 1e-6)
    printed = [as_printed(text, dict(table)) for text in model.formulas().values()]
    np.testing.assert_allclose(np.column_stack(printed), scores, 1e-6, 1e-6)


@pytest.mark.parametrize(
    "model", [GPLearnClf(), CartesianClf(n_mutations=3), ClaSyCo(), FormulaClf()], ids=str
)
def test_a_narrow_column_far_from_zero_is_found_and_named(model):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 12))).add_prefix("c")
    table["c2"] = 5000 + 0.01 * table.c2
    y = table.c2 > 5000
    model.set_params(random_state=0).fit(table[:300], y[:300])
    assert model.score(table[300:], y[300:]) >= 0.95
    assert re.search(r"c2 [->] (5000|4999\.9)", model.describe())
    np.testing.assert_array_equal(
        exported(model.to_python())["predict"](table), model.predict(table)
    )
    printed = [as_printed(text, dict(table)) for text in model.formulas().values()]
    np.testing.assert_array_equal(printed[1] > printed[0], model.predict(table))


def test_the_export_runs_without_the_package(tmp_path):
    source = module_source(build([("div", 0, 1), ("log", 0)]))
    source += "\nimport sys\nprint(predict([[9, 1]])[0], 'symclass' in sys.modules)"
    (tmp_path / "model.py").write_text(source)
    done = subprocess.run([sys.executable, tmp_path / "model.py"], capture_output=True, text=True)
    assert done.stdout == "low False\n"


def test_a_deep_tree_is_exported():
    graph = Graph()
    root = graph.tree([("feature", 0)] + [("log", 0)] * 3000, [graph.column(0)])
    formula, X = graph.formula([root], [0], ["a"]), np.array([[3.0]])
    assert exported(module_source(formula))["outputs"](X.T, len(X)) == formula.outputs(X)


def test_awkward_names_stay_distinct_variables():
    graph = Graph()
    roots = [graph.column(j) for j in range(len(AWKWARD))]
    formula = graph.formula(roots, range(len(roots)), AWKWARD)
    texts = list(class_formulas(formula).values())
    assert texts[:8] == ["N", "E", "I", "`lambda`", "exec", "`rain %`", "`a b`", "a_b"]
    assert len(set(texts)) == len(AWKWARD)
    assert [score.name for score in expressions(formula).values()] == AWKWARD


def test_sympy_spells_out_the_protection():
    score = expressions(build([("add", ("div", ("sqrt", 0), 1), ("log", 1))]))["low"]
    for form in score, score.rewrite(sympy.Piecewise):
        assert form.subs({"a": -4, "b": 0.0005}) == 1
        assert float(form.subs({"a": -4, "b": -4})) == pytest.approx(-0.5 + np.log(4))
    assert score.subs({"b": 0, "a": 1}) == 1
    assert not score.rewrite(sympy.Piecewise).atoms(type(score.args[0]), type(score.args[1]))


def test_the_description_holds_the_rule_and_the_operators():
    shared = ("mul", ("add", 0, 1), ("sub", 0, 1))
    assert describe(build([("log", shared), shared], ["t1", "b c"])).splitlines() == [
        "tt1 = (t1 + `b c`) * (t1 - `b c`)",
        "score['low'] = protected_log(tt1)",
        'score["it\'s {mid}"] = tt1',
        "Predict the class with the largest score; ties go to the first.",
        "protected_log(a) = log(abs(a)) if abs(a) > 0.001, else 0",
    ]


def test_latex_escapes_names_and_labels():
    source = latex_source(
        build([("div", 0, 2.0), ("mul", 1e-7, ("add", 0, 1))], ["a_b & 5%", "\\x"])
    )
    assert r"s_{\text{low}} &= \frac{\text{a\_b \& 5\%}}{2}" in source
    assert r"s_{\text{it's \{mid\}}} &= 1 \times 10^{-7} \cdot \left(" in source
    assert r"\text{\textbackslash{}x}\right)" in source


def test_latex_squares_a_whole_fraction():
    half = ("div", 0, 2.0)
    source = latex_source(build([("square", half), ("neg", half)]))
    assert r"&= {\left(\frac{\text{a}}{2}\right)}^2" in source
    assert r"&= -\frac{\text{a}}{2}" in source


def test_a_users_function_is_described_as_it_was_defined():
    function = primitive(lambda a, b: b + 10 > a)
    text = describe(build([(function.name, 0, 1), ("if_negative", 0, 1, 2.0)]))
    assert "f(a, b) = [b + 10 > a]" in text
    assert "if_negative(a, b, c) = b if a < 0, else c" in text


def test_a_stored_formula_still_opens():
    stored = json.loads((Path(__file__).parents[1] / "fixtures/formula-v1.json").read_text())
    formula = Formula.from_dict(stored)
    assert formula.outputs([[9, 2], [1, 0]]).tolist() == [[4.5, 3], [1, 1]]
    assert list(formula.predict([[9, 2], [1, 0], [4, 4]])) == ["no", "no", "yes"]
    assert pickle.loads(pickle.dumps(formula)) == formula
    with pytest.raises(ValueError, match="newer symclass"):
        Formula.from_dict(stored | {"format_version": 99})
