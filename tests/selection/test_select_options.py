"""Points, weights, costs, subgroups, ordered classes and known predictors, through `select`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from select_helpers import exported, note_codes, quick, quietly, select_command  # noqa: F401
from sklearn import metrics
from sklearn.inspection import permutation_importance
from sklearn.pipeline import make_pipeline
from statsmodels.miscmodels.ordinal_model import OrderedModel

from symclass import ClaSyCo, FormulaClf, PointsClf, load_model, save_model
from symclass.formulas.export.document import ordinal_bands
from symclass.model.saving import export
from symclass.search.metrics import Predictions
from symclass.tables.loading import load_table
from symclass.validation.intervals import Design
from symclass.validation.scores import all_scores, net_benefit

pytestmark = pytest.mark.slow

LINEAR, GRADES = ["LogisticRegression"], ["poor", "fair", "good", "fine"]


def people(rows=600, seed=0, intercept=-1):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)).round(2), columns=["a", "b", "noise"])
    frame["site"] = random.choice(["x", "y", "<z>"], rows)
    score = frame.a + 0.7 * frame.b + (frame.site == "x")
    frame["outcome"] = (random.random(rows) < expit(score + intercept)).astype(int)
    return frame, np.take(GRADES, np.digitize(score + random.logistic(size=rows), [-1, 0.5, 2]))


def graded(rows=800, seed=0):
    frame, grades = people(rows, seed)
    return frame.assign(outcome=grades)


def case_control(population, seed=0, rows=300):
    parts = population.groupby("outcome")
    return pd.concat(
        part.sample(rows, random_state=seed).assign(w=len(part) / rows) for _, part in parts
    )


POPULATION = people(40_000, intercept=-4.5)[0]


@pytest.mark.parametrize(
    "name", ["FormulaClf", "LogisticRegression", "DNN", "GPLearnClf", "PointsClf"]
)
def test_a_case_control_sample_with_its_weights_gives_the_populations_risks(name):
    quietly(case_control(POPULATION), weight="w", classifiers=[name], out="m")
    model = load_model("m")
    assert "w" not in [column.name for column in model.columns]
    assert model.predict_proba(POPULATION)[:, 1].mean() == pytest.approx(
        POPULATION.outcome.mean(), rel=0.2
    )
    assert model.decision.cut == pytest.approx(POPULATION.outcome.mean())


def test_weighted_scores_are_scikit_learns_and_the_scale_of_weights_is_nothing():
    sample, test = (case_control(POPULATION, seed) for seed in (0, 1))
    result = quietly(sample, weight="w", test=test, classifiers=LINEAR, by="site")
    risks, given = result.model.predict_proba(test)[:, 1], {"sample_weight": test.w}
    assert result.scores["log_loss"].value == pytest.approx(
        metrics.log_loss(test.outcome, risks, **given)
    )
    flagged = result.model.predict(test)
    chosen = result.thresholds.query("chosen").iloc[0]
    assert chosen.ppv.value == pytest.approx(
        metrics.precision_score(test.outcome, flagged, **given)
    )
    scaled = quietly(sample.assign(w=sample.w * 1000), weight="w", test=test, classifiers=LINEAR)
    assert scaled.model.describe() == result.model.describe()
    plain = quietly(sample, weight="w", test=POPULATION[:3000], classifiers=LINEAR)
    assert any("count equally" in note for note in plain.notes)


def test_weighted_intervals_cover_the_populations_scores():
    def scores(frame, weights=None):
        risk = expit(frame.a + 0.5 * frame.b - 4).to_numpy()
        rows = Predictions(
            frame.outcome.to_numpy(), risk > 0.03, np.c_[1 - risk, risk], None, weights
        )
        return all_scores(rows, Design(weights=weights))

    in_population = scores(POPULATION)
    samples = (case_control(POPULATION, seed, 100) for seed in range(100))
    draws = [scores(sample, sample.w.to_numpy()) for sample in samples]
    for key, true in in_population.items():
        assert np.mean([draw[key].low <= true.value <= draw[key].high for draw in draws]) >= 0.9, (
            key
        )
    assert np.mean([draw["auc"].high - draw["auc"].low for draw in draws]) < 0.15


@pytest.mark.parametrize(
    ("name", "mean", "noted"),
    [
        ("Sampling Weight", 50, 1),
        ("fnlwgt", 50, 1),
        ("weight", 1, 1),
        ("weight", 70, 0),
        ("birth_wt", 3, 0),
    ],
)
def test_a_predictor_that_seems_a_weight_of_sampling_gets_a_note(name, mean, noted):
    frame = people()[0].assign(**{name: lambda t: (mean * (1 + t.noise / 10)).round(3)})
    assert (
        sum(note.code == "weight_as_predictor" for note in load_table(frame, "outcome").notes)
        == noted
    )


def test_rows_of_no_weight_are_left_out():
    frame = people()[0].assign(w=np.arange(600) % 3)
    table = load_table(frame, "outcome", weight="w")
    assert (len(table.y), table.weights.mean()) == (400, pytest.approx(1))


def test_costs_set_the_threshold_and_are_reported_beside_the_two_plain_rules(capsys):
    frame, test = people()[0], people(seed=1)[0]
    result = quietly(frame, costs=(4, 1), test=test, classifiers=LINEAR, out="first")
    flagged, event = exported("first")(test) == 1, test.outcome == 1
    np.testing.assert_array_equal(flagged, result.model.predict_proba(test)[:, 1] >= 0.2)
    expected = {"winner": np.mean(4 * (event & ~flagged) + (flagged & ~event))}
    expected |= {"everyone": 1 - event.mean(), "no one": 4 * event.mean()}
    assert {rule: result.costs[rule].value for rule in expected} == pytest.approx(expected)
    assert "A decision curve" in Path("first/index.html").read_text()
    assert (
        "flagging everyone costs"
        in select_command(capsys, frame, "--costs", "4,1", "--classifiers", *LINEAR)[1]
    )


def test_net_benefit_is_as_worked_by_hand():
    risks, event = np.array([0.1, 0.3, 0.6, 0.9]), np.array([False, True, False, True])
    benefit = net_benefit(risks, event, np.full(4, 0.25), np.array([0.2, 0.5, 0.8]))
    np.testing.assert_allclose(benefit, [0.5 - 0.25 / 4, 0, 0.25])


@pytest.mark.parametrize("ignore", [[], ["site"]])
def test_subgroups_have_scikit_learns_scores_whether_or_not_the_column_predicts(ignore):
    frame, test = people()[0], people(seed=1)[0]
    result = quietly(frame, by="site", ignore=ignore, test=test, classifiers=LINEAR, out="m")
    assert result.subgroups["value"].tolist() == ["<z>", "x", "y"]
    for row in result.subgroups.itertuples():
        members = test[test.site == row.value]
        risks = result.model.predict_proba(members)[:, 1]
        assert (row.rows, row.mean_risk) == (len(members), pytest.approx(risks.mean()))
        assert (
            row.auc.low
            < row.auc.value
            == pytest.approx(metrics.roc_auc_score(members.outcome, risks))
        )
        assert row.sensitivity.value == pytest.approx(
            metrics.recall_score(members.outcome, result.model.predict(members))
        )
    page = Path("m/index.html").read_text()
    assert ("Scores by site" in page, "<z>" in page) == (True, False)


def test_many_numbers_are_cut_into_quarters_and_rare_values_are_not_named():
    frame = graded().assign(who=["rare", None, *["p", "q"] * 399])
    assert quietly(frame, by="a", classifiers=LINEAR).subgroups["rows"].between(190, 210).all()
    result = quietly(frame, by="who", classifiers=LINEAR, out="m").subgroups
    assert result["value"].tolist() == ["p", "q", "(missing)", "(others)"]
    assert result["error_rate"].isna().tolist() == [False, False, True, True]


def test_a_report_has_no_section_that_was_not_asked_for():
    quietly(people()[0], classifiers=LINEAR, out="m")
    page = Path("m/index.html").read_text()
    assert not any(words in page for words in ("Expected cost", "Scores by", "points card"))


def shared_score(model, frame):
    formula = model.formula
    return formula.intercepts[0] + formula.term_values(frame) @ formula.coefficients[:, 0]


@pytest.mark.parametrize("name", ["FormulaClf", "LogisticRegression"])
def test_ordered_classes_share_one_score_and_do_as_well_as_proportional_odds(name):
    frame, new = graded(), graded(5000, 1)
    model = quietly(frame, ordered=",".join(GRADES), classifiers=[name], out="m").model
    link = model.formula.link
    assert [model.classes[k] for k in link.order] == GRADES
    assert model.describe().count("score =") == export(model, "latex").decode().count("s &=") == 1
    score = shared_score(model, new)
    logits = np.cumsum(np.c_[0 * score, score[:, None] - link.ordinal_intercepts], axis=1)
    np.testing.assert_allclose(
        softmax(logits, axis=1), model.predict_proba(new)[:, link.order], atol=1e-9
    )
    bands = ordinal_bands(link, link.ordinal_intercepts)
    classes, ends = zip(*bands, strict=True)
    is_clear = np.abs(score[:, None] - ends).min(axis=1) > 1e-9  # A tie may go either way.
    by_bands = np.take(model.classes, classes)[np.searchsorted(ends, score)]
    np.testing.assert_array_equal(by_bands[is_clear], exported()(new)[is_clear])

    def design(t):
        return np.c_[t.a, t.b, t.noise, t.site == "x", t.site == "y"], t.outcome.map(GRADES.index)

    odds = OrderedModel(*design(frame)[::-1], distr="logit").fit(method="bfgs", disp=False)
    theirs = metrics.log_loss(design(new)[1], odds.predict(design(new)[0]))
    assert metrics.log_loss(new.outcome, model.predict_proba(new)) < theirs + 0.008


def test_an_ordered_categorical_is_ordered_also_after_a_holdout_and_with_a_monotonic_constraint():
    frame = graded().astype({"outcome": pd.CategoricalDtype(["unused", *GRADES], ordered=True)})
    model = quietly(
        frame, classifiers=["FormulaClf"], decreasing=["b"], out="m", plan="holdout"
    ).model
    assert (shared_score(model, frame.assign(b=frame.b + 1)) <= shared_score(model, frame)).all()
    assert (
        np.abs(
            model.predict_proba(frame).mean(axis=0)
            - frame.outcome.value_counts(normalize=True)[model.classes]
        ).max()
        < 0.01
    )
    assert set(model.reasons(frame, 1).reason_1) >= {"a", "site"}
    assert quietly(frame, classifiers=["GPLearnClf"]).formula


def test_a_column_that_is_included_has_a_term_of_its_own():
    frame = people(2000)[0]
    assert "noise" not in quietly(frame, classifiers=["FormulaClf"], max_nodes=5).model.describe()
    result = quietly(frame, classifiers=["FormulaClf", "ClaSyCo"], include="Noise", max_nodes=5)
    assert "noise" in result.model.describe()
    assert any(note.code == "classifiers_left_out" and "ClaSyCo" in note for note in result.notes)
    three = FormulaClf(include=["noise"], random_state=0).fit(
        frame.drop(columns="outcome"), people(2000)[1]
    )
    assert "noise" in three.pruned(12).describe()


@pytest.mark.parametrize("splitting", [{}, {"group": "g"}, {"time": "t"}])
def test_a_card_stays_a_card_through_every_option_and_export(splitting):
    frame = people()[0].assign(
        w=lambda t: 1 + 3 * t.outcome, g=np.arange(600) // 5, t=np.arange(600)
    )
    options = {
        "weight": "w",
        "costs": "1,2",
        "by": "site",
        "positive": 0,
        "ignore": {"g", "t"} - {*splitting.values()},
    }
    result = quietly(
        frame, points=3, classifiers=LINEAR, out="m", plan="holdout", **options, **splitting
    )
    model = load_model("m")
    card = model.card
    # The table has no missing values, so those tests only give an unknown site its average points.
    tests = [card.model.nodes[term].name for term in card.model.terms]
    conditions = [name for name in tests if name not in ("is_other", "is_missing")]
    assert (card.positive, len(conditions)) == (0, 3)
    assert np.isin(
        model.predict_proba(frame, formula=True)[:, 0].round(9), card.probabilities.round(9)
    ).all()
    np.testing.assert_array_equal(exported()(frame), model.predict(frame, formula=True))
    assert all(export(model, to) for to in ("sql", "xlsx", "latex"))
    assert 'class="formula card"' in Path("m/index.html").read_text()
    assert "not_saved" not in note_codes(result)


@pytest.mark.parametrize(
    ("many", "options", "words"),
    [
        (False, "--costs 5,1 --threshold 0.2", "sets the threshold"),
        (False, "--costs 5", "two numbers above 0"),
        (False, "--costs 5,1 --class-weight balanced", "calibrated probabilities"),
        (False, "--points 3 --max-nodes 9", "sets the size"),
        (False, "--points 1 --include a,b", "cannot include 2"),
        (False, "--weight a", "negative in line"),
        (False, "--weight site", "must hold a number"),
        (False, "--by outcome", "The target"),
        (False, "--include a --ignore a", "not one of the predictors"),
        (True, "--points 3", "needs two classes"),
        (True, "--costs 5,1", "needs two classes"),
        (True, "--increasing a", "Without --ordered"),
        (True, "--ordered poor,fair,good", "each class once"),
        (True, "--ordered poor,fair,good,best", "not one of the classes"),
    ],
)
def test_what_makes_no_sense_is_refused_in_a_sentence(capsys, many, options, words):
    status, _, err = select_command(capsys, graded() if many else people()[0], *options.split())
    assert (status, err.count("\n")) == (1, 1)
    assert words in err


def test_a_model_is_a_fitted_classifier_to_scikit_learn():
    frame = people()[0]
    frame["outcome"] = frame.outcome.map({0: "no", 1: "Yes"})
    result = quietly(frame, classifiers=["FormulaClf"], out="m")
    model, X, y = load_model("m"), frame.drop(columns="outcome"), frame.outcome
    risks = model.predict_proba(X)[:, model.classes.index("Yes")]
    area = metrics.roc_auc_score(y == "Yes", risks)
    assert metrics.get_scorer("roc_auc")(model, X, y) == pytest.approx(area)
    assert metrics.RocCurveDisplay.from_estimator(model, X, y).roc_auc == pytest.approx(area)
    importances = permutation_importance(
        model, X, y, scoring="neg_log_loss", n_repeats=2, random_state=0
    )
    assert importances.importances_mean.argmax() == 0
    assert all("score =" in shown._repr_html_() for shown in (model, result))
    with pytest.raises(TypeError, match="cannot be fitted again"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="sorted classes"):
        metrics.get_scorer("roc_auc")(replace(model, classes=["no", "Yes"]), X, y)


@pytest.mark.parametrize("estimator", [FormulaClf(), PointsClf(), ClaSyCo(20, 10)], ids=repr)
def test_a_fitted_estimator_is_saved_exported_and_gives_reasons(estimator):
    frame = people()[0]
    frame["site"] = frame.site.replace("y", "X")
    X = frame.drop(columns=["outcome", "site"] if isinstance(estimator, ClaSyCo) else "outcome")
    save_model(estimator.set_params(random_state=0).fit(X, frame.outcome), "m")
    model = load_model("m")
    np.testing.assert_array_equal(model.predict_proba(X), estimator.predict_proba(X))
    np.testing.assert_array_equal(exported()(X), estimator.predict(X))
    assert (model.reasons(X, 1).reason_1 != "").mean() > 0.7
    assert export(model, "sql")
    with pytest.raises(TypeError, match="outside any pipeline"):
        save_model(make_pipeline(estimator), "other")
    if isinstance(estimator, ClaSyCo):
        with pytest.raises(ValueError, match="has missing values"):
            model.predict(X.mask(X > 1))


@pytest.mark.parametrize("effect", [1e-3, -1e-3])
def test_a_column_is_included_however_weak_its_effect(effect):
    y = np.repeat([0, 1], 30)
    weak = np.tile(np.linspace(-1, 1, 30), 2) + effect * y
    model = FormulaClf(include=[0], random_state=0).fit(weak[:, None], y)
    low, high = model.predict_proba([[-1], [1]])[:, 1]
    assert np.sign(high - low) == np.sign(effect)


def test_a_wide_table_is_screened_within_each_fold():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(60, 1300))).add_prefix("gene")
    chance = quietly(frame.assign(outcome=np.arange(60) % 2), classifiers=LINEAR, out="m")
    assert chance.scores["auc"].low < 0.5
    model = FormulaClf(include=["gene7"], random_state=0).fit(frame, frame.gene1200 > 0)
    assert {7, 1200} <= set(model.formula_.used_columns())
    assert Path("m/index.html").stat().st_size < 400_000
