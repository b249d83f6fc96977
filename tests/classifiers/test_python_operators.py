"""A user's selection, mutation and crossover, and the trees and populations that they are given."""

import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.special import log_expit
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.preprocessing import scale

import symclass
from symclass import M3GP, CartesianClf, ClaSyCo, GPLearnClf

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
EXAMPLES = runpy.run_path(str(ROOT / "examples/my_parts.py"))
IRIS, CANCER = load_iris(return_X_y=True), load_breast_cancer(return_X_y=True)
ARITHMETIC = {"add": np.add, "sub": np.subtract, "mul": np.multiply}
BOTH = pytest.mark.parametrize("kind", [GPLearnClf, ClaSyCo])


def small(kind, **settings):
    size = {"maxiter": 6} if kind is CartesianClf else {"n_pop": 30, "n_gens": 6}
    return kind(**size | {"function_set": list(ARITHMETIC), "random_state": 0} | settings)


def generations(model, data=IRIS):
    """Fit the model, and return each generation's list of populations."""
    seen = []
    model.set_params(callback=lambda row, populations: seen.append(populations)).fit(*data)
    return seen


def evaluate(tree, X):
    if tree.children:
        return ARITHMETIC[tree.name](*(evaluate(child, X) for child in tree.children))
    return X[:, tree.value] if tree.name == "feature" else np.full(len(X), tree.value)


def uniformly(population, n, rng):
    return rng.integers(len(population), size=n)


@pytest.fixture(scope="module")
def any_tree():
    model = small(GPLearnClf, function_set=["neg", "add", "div"], const_range=(1, 2), n_gens=1)
    return generations(model)[0][0].trees[0]


def test_a_tree_is_built_read_and_edited(any_tree):
    x0, x3, half = any_tree.feature(0), any_tree.feature(3), any_tree.constant(-0.5)
    tree = any_tree.apply("add", x0, any_tree.apply("div", any_tree.apply("neg", x3), half))
    assert str(tree) == "add(x0, div(neg(x3), -0.5))"
    assert (tree.size, tree.depth, tree.name, tree.value) == (6, 3, "add", None)
    assert (x3.name, x3.value, x3.depth, x3.children, half.value) == ("feature", 3, 0, (), -0.5)
    assert [subtree.size for subtree in tree.subtrees()] == [1, 1, 2, 1, 4, 6]
    assert tree.children == (x0, tree.subtree(4))
    assert str(tree.replace(2, tree)) == f"add(x0, div({tree}, -0.5))"
    assert tree.replace(-1, x0) == x0
    assert (tree.functions, tree.n_features) == ({"neg": 1, "add": 2, "div": 2}, 4)
    assert len({tree, pickle.loads(pickle.dumps(tree)), x0}) == 2
    with pytest.raises(AttributeError):
        tree.nodes = ()


def test_grown_trees_keep_to_their_depths_and_use_every_primitive(any_tree):
    rng = np.random.default_rng(0)
    trees = [any_tree.grow(rng, max_depth=3, min_depth=1) for _ in range(200)]
    assert {tree.depth for tree in trees} == {1, 2, 3}
    subtrees = [subtree for tree in trees for subtree in tree.subtrees()]
    assert {tree.name for tree in subtrees} == {"neg", "add", "div", "feature", "constant"}
    assert {tree.value for tree in subtrees if tree.name == "feature"} == {0, 1, 2, 3}
    assert all(1 <= tree.value <= 2 for tree in subtrees if tree.name == "constant")


@BOTH
def test_the_children_are_what_the_three_operators_return(kind):
    def fixed_parents(population, n, rng):
        return [3, 7] * (n // 2)

    def add(tree, donor, rng):
        return tree.apply("add", tree, donor)

    def square(tree, rng):
        return tree.apply("mul", tree, tree)

    def parents_and_children(**settings):
        model = small(kind, selection=fixed_parents, crossover=add, mutation=square, n_elites=0)
        first, second = generations(model.set_params(n_gens=2, **settings))
        return first[2].trees[3], first[2].trees[7], set(map(str, second[2].trees))

    parent, donor, children = parents_and_children(p_crossover=1, p_mutation=0)
    assert children == {f"add({parent}, {donor})"}
    parent, _, children = parents_and_children(p_crossover=0, p_mutation=1)
    assert children == {f"mul({parent}, {parent})"}
    parent, _, children = parents_and_children(p_crossover=0, p_mutation=0)
    assert children == {str(parent)}


@BOTH
def test_a_child_over_the_size_limit_is_discarded(kind):
    doubling = {"mutation": lambda tree, rng: tree.apply("add", tree, tree), "p_mutation": 1}
    model = small(kind, selection=uniformly, p_crossover=0, max_nodes=20, **doubling)
    sizes = generations(model)[-1][0].sizes
    assert np.median(sizes) >= 10
    assert sizes.max() <= 20


@pytest.mark.parametrize("kind", [GPLearnClf, CartesianClf])
@pytest.mark.parametrize("loss", ["log_loss", "hinge"])
def test_case_losses_are_those_of_the_trees_on_the_callers_rows(kind, loss):
    X, y = IRIS  # It has a repeated row, which the engine merges.
    for target, population in enumerate(generations(small(kind, loss=loss))[-1]):
        outputs = np.array([evaluate(tree, scale(X)) for tree in population.trees])
        margins = np.where(y == target, outputs, -outputs)
        expected = np.maximum(1 - margins, 0)
        if loss == "log_loss":
            expected = np.minimum(-log_expit(margins), -np.log(1e-15))
        np.testing.assert_allclose(population.case_losses, expected, rtol=1e-3, atol=1e-4)
        np.testing.assert_allclose(population.losses, expected.mean(axis=1), rtol=1e-4)
        assert population.sizes.tolist() == [tree.size for tree in population.trees]


@pytest.mark.parametrize("kind", [ClaSyCo, M3GP])
def test_case_losses_average_to_the_losses_even_after_the_run(kind):
    for populations in generations(small(kind)):
        for population in populations:
            means = population.case_losses.mean(axis=1)
            np.testing.assert_allclose(means, population.losses, rtol=1e-4)


def test_a_background_method_shows_each_individuals_trees():
    [population] = generations(small(M3GP))[-1]
    sizes = [sum(tree.size for tree in trees) for trees in population.trees]
    assert sizes == population.sizes.tolist()
    assert max(map(len, population.trees)) > 1


@BOTH
@pytest.mark.parametrize(
    "operator",
    [
        {"selection": "double_tournament"},
        {"mutation": "subtree_mutation"},
        {"crossover": "size_fair_crossover"},
    ],
)
def test_an_example_operator_learns_and_a_seed_fixes_its_result(kind, operator, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    [(parameter, name)] = operator.items()

    def fit(**settings):
        return small(kind, n_pop=60, n_gens=12, **settings).fit(*CANCER)

    model = fit(**{parameter: EXAMPLES[name]})
    assert model.score(*CANCER) > 0.9
    assert model.formula_ != fit().formula_
    by_path = fit(**{parameter: f"examples.my_parts.{name}"}, callback=lambda row: False)
    assert by_path.formula_ == model.formula_


def test_double_tournament_limits_bloat():
    def mean_size(selection):
        settings = {"selection": selection, "parsimony_coefficient": 0, "keep_history": True}
        return (
            ClaSyCo(n_gens=60, random_state=0, **settings).fit(*CANCER).history_.mean_nodes.mean()
        )

    assert mean_size(EXAMPLES["double_tournament"]) < 0.7 * mean_size("tournament")


@BOTH
@pytest.mark.parametrize(
    ("operator", "message"),
    [
        ({"selection": lambda population, n, rng: None}, "must return .* positions"),
        ({"selection": lambda population, n, rng: [0]}, "must return .* positions"),
        ({"selection": lambda population, n, rng: np.zeros(n)}, "float64"),
        ({"selection": lambda population, n, rng: [30] * n}, "from 0 to 29"),
        ({"selection": lambda population, n, rng: [-1] * n}, "from 0 to 29"),
        ({"selection": "roulette"}, "'selection' parameter .* tournament, lexicase, pareto"),
        ({"mutation": "nowhere.mutate"}, "Cannot import 'nowhere.mutate'"),
        ({"mutation": lambda tree, rng: str(tree)}, "mutation function must return a symclass"),
        ({"mutation": lambda tree, rng: tree.feature(4)}, "from 0 to 3"),
        ({"mutation": lambda tree, rng: tree.constant(np.nan)}, "must be finite"),
        ({"mutation": lambda tree, rng: tree.apply("add", tree)}, "no function 'add' of 1"),
        ({"mutation": lambda tree, rng: tree.subtree(tree.size)}, "has no position"),
        ({"crossover": lambda tree, donor, rng: (tree, donor)}, "crossover function must return"),
        ({"crossover": lambda tree, donor, rng: tree.replace(0, 1)}, "replace must be given"),
    ],
)
def test_a_bad_operator_is_refused_with_the_reason(kind, operator, message):
    model = small(kind, p_crossover=0.5, p_mutation=0.5, **operator)
    with pytest.raises((TypeError, ValueError, IndexError), match=message):
        model.fit(*IRIS)
    assert not hasattr(model, "formula_")


def test_a_tree_of_another_fit_is_refused(any_tree):
    with pytest.raises(ValueError, match="of this fit"):
        small(ClaSyCo, mutation=lambda tree, rng: any_tree).fit(*IRIS)


def test_a_fitted_model_is_saved_and_opens_without_its_operators(tmp_path):
    model = small(ClaSyCo, selection=uniformly, mutation=lambda tree, rng: tree).fit(*IRIS)
    expected = model.predict_proba(IRIS[0])
    (tmp_path / "pickle").write_bytes(pickle.dumps((model, IRIS[0], expected)))
    check = "import pickle; model, X, p = pickle.load(open('pickle', 'rb')); "
    check += "assert (model.predict_proba(X) == p).all()"
    subprocess.run([sys.executable, "-c", check], cwd=tmp_path, check=True)
    assert pickle.loads(pickle.dumps(model)).set_params(mutation=None).fit(*IRIS).formula_
    symclass.save_model(model, tmp_path / "saved")
    np.testing.assert_allclose(
        symclass.load_model(tmp_path / "saved").predict_proba(IRIS[0]), expected
    )


@pytest.mark.parametrize("bump", [EXAMPLES["bump"], "examples.my_parts.bump"])
def test_a_named_set_in_a_list_is_expanded(bump, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    paper = ["add", "sub", "mul", "div", "sqrt", "log", "abs", "neg", "min", "max"]
    model = small(ClaSyCo, function_set=["paper", bump, "add"])
    assert list(generations(model)[0][0].trees[0].functions) == [*paper, "bump"]
    assert model.formula_ == small(ClaSyCo, function_set=[*paper, bump]).fit(*IRIS).formula_
