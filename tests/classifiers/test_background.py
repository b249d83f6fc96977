"""What is particular to the seven methods of several trees. test_symbolic.py has the rest."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine, make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import symclass
from symclass import AMAXSC, M2GP, M3GP, M4GP, MDC, EvolutionaryLDA, LDAPlusPlus

pytestmark = pytest.mark.slow

KINDS = [AMAXSC, MDC, M2GP, M3GP, M4GP, EvolutionaryLDA, LDAPlusPlus]
VARIANTS = [kind(40, 12, random_state=0) for kind in KINDS]
VARIANTS += [M4GP(40, 12, selection=name, random_state=0) for name in ("lexicase", "tournament")]
IRIS = load_iris(return_X_y=True)
HARD = make_classification(300, 8, n_informative=5, n_classes=4, flip_y=0.1, random_state=0)


@pytest.fixture(params=VARIANTS, ids=lambda m: type(m).__name__ + getattr(m, "selection", ""))
def model(request):
    return clone(request.param)


def test_the_model_has_the_error_that_evolution_saw(model):
    X, y = HARD
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    curve = model.fit(X, y, sample_weight=weights).loss_curve_
    assert 1 - model.score(X, y, weights) == pytest.approx(curve[-1], abs=0.01)
    assert (np.diff(curve) <= 0).all()
    assert curve[-1] < curve[0]


def test_the_heads_read_what_transform_gives():
    X, y = HARD
    nearest = M3GP(40, 12, random_state=0).fit(X, y)
    Z = nearest.transform(X)
    distances = [
        cdist(Z, [Z[y == k].mean(axis=0)], "mahalanobis", VI=np.linalg.inv(np.cov(Z[y == k].T)))
        for k in range(4)
    ]
    scores = -(np.hstack(distances) ** 2) / 2
    np.testing.assert_allclose(nearest.decision_function(X), scores, rtol=0.01, atol=0.01)
    linear = EvolutionaryLDA(40, 12, n_trees=4, random_state=0).fit(X, y)
    Z = linear.transform(X)
    expected = LinearDiscriminantAnalysis().fit(Z, y).predict_proba(Z)
    np.testing.assert_allclose(linear.predict_proba(X), expected, atol=0.01)  # n - K against n
    argmax = AMAXSC(40, 12, random_state=0).fit(X, y)
    np.testing.assert_array_equal(argmax.predict(X), argmax.transform(X).argmax(axis=1))


def test_the_features_serve_in_a_pipeline(model):
    X, y = load_wine(return_X_y=True, as_frame=True)
    steps = make_pipeline(model, StandardScaler(), LogisticRegression())
    assert steps.set_output(transform="pandas").fit(X, y).score(X, y) > 0.7
    assert list(model.transform(X)) == list(model.feature_formulas())
    assert model.transform(X).shape == (len(X), model.n_trees_)


AWKWARD = {
    "a class of one row": (IRIS[0][:101], IRIS[1][:101]),
    "a row for each class": (np.eye(5), np.arange(5)),
    "constant columns": (np.ones((150, 3)), IRIS[1]),
    "one column twice": (IRIS[0][:, [2, 2]], IRIS[1]),
    "huge values": (IRIS[0] * 1e150, IRIS[1]),
    "tiny values": (IRIS[0] * 1e-150, IRIS[1]),
}


@pytest.mark.parametrize("table", AWKWARD)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_awkward_table_gives_a_model(model, table):
    X, y = AWKWARD[table]
    model.set_params(standardize=False).fit(X, y)
    rows = np.vstack([X, X * 1e150, -X])
    np.testing.assert_allclose(model.predict_proba(rows).sum(axis=1), 1)
    assert np.isfinite(model.transform(rows)).all()


def test_a_class_that_outweighs_the_rest_is_never_missed(model):
    """In place of scikit-learn's check of class weights, which wants the rest given up."""
    X, y = HARD
    assert (model.fit(X, y).predict(X[y == 0]) != 0).any()
    model.set_params(class_weight={0: 1000}, n_pop=200, n_gens=30)
    assert (model.fit(X, y).predict(X[y == 0]) == 0).all()


def test_the_trees_keep_to_their_caps(model):
    assert model.set_params(max_nodes=24).fit(*HARD).n_tree_nodes_ <= 24
    assert M3GP(40, 30, max_trees=2, random_state=0).fit(*HARD).n_trees_ == 2


def test_pruning_on_ties_leaves_no_tree_to_spare():
    X, y = load_wine(return_X_y=True)
    sizes = {
        ties: [M3GP(40, 30, prune_ties=ties, random_state=s).fit(X, y).n_trees_ for s in range(10)]
        for ties in (True, False)
    }
    assert sum(sizes[True]) < sum(sizes[False])


def test_m2gp_chooses_one_tree_only_for_two_classes():
    X, y = HARD
    assert M2GP(40, 2, random_state=0).fit(X, y > 1).n_trees_ == 1
    assert M2GP(200, 2, random_state=0).fit(X, y).n_trees_ > 1


@pytest.mark.parametrize("kind", [M2GP, M3GP, M4GP])
def test_a_run_ends_once_every_row_is_right(kind):
    X, y = IRIS[0][:100], IRIS[1][:100]
    curve = kind(40, 50, random_state=0).fit(X, y).loss_curve_
    assert np.flatnonzero(curve == 0).tolist() == [len(curve) - 1]


def test_lda_plus_plus_is_evolutionary_lda_but_for_each_addition():
    plain = EvolutionaryLDA(40, 12, random_state=0).fit(*HARD)
    off = {"msmo_tries": 0, "swarm": False, "n_layers": 1, "random_state": 0}
    assert LDAPlusPlus(40, 12, **off).fit(*HARD).formula_ == plain.formula_
    for on in {"msmo_tries": 50}, {"swarm": True}, {"n_layers": 2}, {"column_types": [*"aaaabbbb"]}:
        assert LDAPlusPlus(40, 12, **off | on).fit(*HARD).formula_ != plain.formula_


def test_values_of_two_types_are_never_added():
    X = pd.DataFrame(HARD[0][:, :4], columns=["kg1", "kg2", "m1", "m2"])
    model = LDAPlusPlus(40, 12, function_set=["add", "sub"], n_trees=2, random_state=0)

    def mixed():
        features = map(sympy.sympify, model.fit(X, HARD[1]).feature_formulas().values())
        return [tree for tree in features if len({s.name[0] for s in tree.free_symbols}) > 1]

    assert mixed()
    model.set_params(column_types={name: name[:-1] for name in X})
    assert not mixed()
    with pytest.raises(ValueError, match=r"'column_types'.*weight"):
        model.set_params(column_types={"weight": "kg"}).fit(X, HARD[1])


@pytest.mark.parametrize("name", [kind.__name__ for kind in KINDS])
def test_select_takes_each_by_name_and_saves_it(name, tmp_path):
    frame = load_iris(as_frame=True).frame
    options = {"classifiers": [name], "trials": 1, "jobs": 1, "verbose": False}
    result = symclass.select(frame, "target", out=tmp_path / "model", **options)
    saved = symclass.load_model(tmp_path / "model")
    assert saved.classifier == name
    np.testing.assert_array_equal(saved.predict_proba(frame), result.model.predict_proba(frame))
    assert np.mean(saved.predict(frame) == frame["target"]) > 0.85


def test_the_default_classifiers_load_none_of_their_kernels():
    script = "import sys; from symclass.registry import warm_up_defaults; warm_up_defaults(); "
    script += "print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "symclass.engine.gp.coevolution" in loaded
    assert "symclass.engine.multitree" not in loaded
