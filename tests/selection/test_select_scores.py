"""The scores are of the whole procedure, on rows that are really new."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from select_helpers import mixed, quick, quietly, select_command  # noqa: F401
from sklearn import metrics

from symclass import FormulaClf
from symclass.selection import fits
from symclass.selection.diagnostics import helpful_columns
from symclass.selection.options import BASELINE

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).parents[1] / "fixtures/ordinary"


def selected(name, **options):
    target = pd.read_csv(FOLDER / name, nrows=0).columns[-1]
    return quietly(FOLDER / name, target, classifiers=["LightGBM"], **options)


def bent(rows, noise=0, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 2 + noise))).add_prefix("x")
    return frame.assign(outcome=random.random(rows) < expit(frame.x0 + frame.x1.abs() * 2 - 2))


@pytest.mark.parametrize("name", ["visits.csv", "daily.csv"])
def test_dependent_rows_are_split_as_such(name):
    result, blind = selected(name), selected(name, independent=True)
    assert result.scores["auc"].low < 0.5 < result.scores["auc"].high
    assert result.table.dependence.role in [note.code for note in result.notes]
    assert blind.scores["auc"].low > 0.6
    assert blind.table.dependence is None


@pytest.mark.parametrize("name", ["births.csv", "offset-dates.csv"])
def test_a_date_that_is_just_a_predictor_is_no_time_series(name):
    assert selected(name).table.times is None


def test_survey_weights_add_no_evidence():
    old, new = (pd.read_csv(FOLDER / name) for name in ("survey.csv", "survey-new.csv"))
    columns, target = ["age", "hours"], old.columns[-1]
    model = FormulaClf(random_state=0).fit(old[columns], old[target], sample_weight=old.weight)
    assert model.n_nodes_ < 15
    assert metrics.log_loss(new[target], model.predict_proba(new[columns])) < 0.45


def test_the_predictions_file_gives_the_reported_scores(capsys):
    frame = mixed()
    _, out, _ = select_command(capsys, frame, "--classifiers", BASELINE, "--predictions", "p.csv")
    written = pd.read_csv("p.csv")
    assert written.label.equals(frame.outcome.astype(written.label.dtype))
    assert written.iloc[:, 0].tolist() == list(range(2, 152))
    assert f"{metrics.balanced_accuracy_score(written.label, written.prediction):.3f} (" in out
    np.testing.assert_allclose(written.filter(like="probability_").sum(axis=1), 1)


@pytest.mark.parametrize("path", ["t.csv", "m/p.csv", "there.csv"])
def test_the_predictions_file_replaces_nothing(capsys, path):
    Path("there.csv").write_text("mine")
    status, _, err = select_command(capsys, mixed(), "--predictions", path)
    assert (status, Path("there.csv").read_text()) == (1, "mine")
    assert "--predictions" in err or "--force" in err


def test_a_row_has_no_say_in_its_own_prediction():
    frame = bent(200)
    first = quietly(frame, classifiers=["XGBoost"]).predictions
    assert metrics.roc_auc_score(frame.outcome, first.probability_True) < 0.85
    shuffled = frame.assign(outcome=np.random.default_rng(0).permutation(frame.outcome))
    result = quietly(shuffled, classifiers=["XGBoost"])
    seen = metrics.roc_auc_score(shuffled.outcome, result.model.predict_proba(frame)[:, 1])
    assert result.scores["auc"].low < 0.5 < result.scores["auc"].high < seen


@pytest.mark.parametrize("name", ["FormulaClf", BASELINE])
def test_after_a_hold_out_the_saved_formula_has_the_scored_terms(name, monkeypatch):
    pairs, refitted = [], fits.refitted

    def spy(formula, *arguments):
        pairs.append((formula, refitted(formula, *arguments)))
        return pairs[-1][1]

    monkeypatch.setattr(fits, "refitted", spy)
    frame = bent(1000)
    result = quietly(frame, classifiers=[name], plan="holdout")
    ((scored, saved),) = [pair for pair in pairs if pair[1] is result.formula.formula]
    values = result.table.columns_of(result.table.train_rows)
    assert scored.predict_proba(values)[result.holdout] == pytest.approx(
        result.validation.rows.probabilities, abs=1e-4
    )

    def terms(formula):
        return sorted(formula.values(values, sorted(set(formula.terms))).sum(axis=0))

    assert terms(saved) == pytest.approx(terms(scored))
    old, new = (f.predict_proba(values)[result.holdout] for f in (scored, saved))
    assert metrics.log_loss(result.validation.rows.y_true, new) < metrics.log_loss(
        result.validation.rows.y_true, old
    )


def test_a_last_fit_that_went_wrong_is_not_saved(monkeypatch):
    fit_final = fits.fit_final

    def unlucky(problem, proposal, split):
        return fit_final(problem, proposal, split._replace(train=split.train[:12]))

    frame, new = bent(600), bent(4000, seed=1)
    lucky = quietly(frame, classifiers=["FormulaClf"]).model
    monkeypatch.setattr(fits, "fit_final", unlucky)
    saved = quietly(frame, classifiers=["FormulaClf"]).model
    losses = [metrics.log_loss(new.outcome, model.predict_proba(new)) for model in (saved, lucky)]
    assert losses[0] == pytest.approx(losses[1], abs=0.02)


def test_columns_of_noise_are_not_said_to_help():
    result = quietly(bent(800, noise=20), classifiers=[BASELINE])
    helpful = helpful_columns(result.problem, result.model.formula, result.choice.formula)
    assert len(helpful) == 22
    assert [name for name, helps in helpful.items() if helps] == ["x0"]


def test_after_a_hold_out_an_evolved_formula_is_saved_as_it_was_scored():
    frame = bent(1000)
    result = quietly(frame, classifiers=["ClaSyCo"], plan="holdout", out="m")
    assert "refitted" not in Path("m/index.html").read_text()
    probabilities = result.model.predict_proba(frame.iloc[result.holdout], formula=True)
    assert probabilities == pytest.approx(result.validation.rows.probabilities, abs=1e-4)


def test_after_a_hold_out_a_regression_in_an_ensemble_learns_from_all_rows():
    frame = bent(400)
    (held_out,), (whole,) = (
        quietly(frame, classifiers=[BASELINE], plan=plan).fitted.values()
        for plan in ("holdout", "folds")
    )
    values = list(frame.drop(columns="outcome").to_numpy().T)
    assert held_out.black_box.predict_proba(values) == pytest.approx(
        whole.black_box.predict_proba(values)
    )


def test_a_class_that_is_only_in_the_hold_out_is_refused():
    frame = bent(200).assign(day=range(200), outcome=[*"ac" * 90, *"abcb" * 5])
    with pytest.raises(ValueError, match="Every row of class 'b' is held out"):
        quietly(frame, classifiers=["XGBoost"], time="day", plan="holdout")


def test_a_test_table_without_the_time_column_has_no_periods():
    frame = bent(200).assign(day=range(200))
    result = quietly(frame, classifiers=[BASELINE], time="day", test=bent(200, seed=1), out="m")
    assert (result.validation.periods, result.validation.design.clusters) == (None, None)
    assert "not_saved" not in [note.code for note in result.notes]


def test_the_accuracy_does_not_depend_on_the_type_of_the_labels():
    frame = bent(200)
    frame.to_csv("t.csv", index=False)
    model = quietly("t.csv", classifiers=[BASELINE]).model
    expected = np.mean((model.predict(frame) == "True") == frame.outcome)
    assert model.score(frame, frame.outcome) == expected > 0.5
    assert model.score(frame, list(map(str, frame.outcome))) == expected
    assert model.score(frame, ["other"] * 200) == 0
