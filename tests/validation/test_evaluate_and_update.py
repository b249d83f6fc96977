"""A saved model on new tables: its scores, its drift and its updates."""

import html
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from scipy.stats import ks_2samp
from select_helpers import DRAW, SAMPLES, command, note_codes, quick, quietly  # noqa: F401
from sklearn import metrics

import symclass
from symclass.reporting import model_report
from symclass.validation.calibration import intercept_estimate, observed_expected
from symclass.validation.intervals import Design

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::symclass.TableWarning")]


def customers(n_rows, seed=0, shift=0, scale=1, monthly=0.55, of_calls=0.8):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "calls": rng.normal(5, 1, n_rows).round(2),
            "contract": np.where(rng.random(n_rows) < monthly, "monthly", "yearly"),
            "site": rng.choice(list("abcde"), n_rows),
        }
    )
    score = of_calls * (frame.calls - 5) + 1.2 * (frame.contract == "monthly") - 2
    return frame.assign(outcome=(rng.random(n_rows) < expit(scale * score + shift)).astype(int))


KINDS = {
    "formula": {"classifiers": ["FormulaClf"]},
    "card": {"classifiers": ["PointsClf"], "points": 4},
    "trees": {"classifiers": ["ExtraTrees"]},
}


@cache
def trained(kind="formula"):
    return quietly(customers(3000), ignore="site", **KINDS[kind])


def test_the_scores_are_those_of_scikit_learn_and_statsmodels():
    model, new = trained().model, customers(2000, 1, shift=0.9, scale=0.6)
    result, p = symclass.evaluate(model, new), model.predict_proba(new)[:, 1]
    binomial = {"family": sm.families.Binomial()}
    intercept = sm.GLM(new.outcome, np.ones(len(p)), offset=logit(p), **binomial).fit()
    slope = sm.GLM(new.outcome, sm.add_constant(logit(p)), **binomial).fit()
    assert {name: score.value for name, score in result.scores.items()} == pytest.approx(
        {
            "auc": metrics.roc_auc_score(new.outcome, p),
            "observed_expected": new.outcome.mean() / p.mean(),
            "calibration_intercept": intercept.params.iloc[0],
            "calibration_slope": slope.params.iloc[1],
            "log_loss": metrics.log_loss(new.outcome, p),
            "brier": metrics.brier_score_loss(new.outcome, p),
            "balanced_accuracy": metrics.balanced_accuracy_score(new.outcome, model.predict(new)),
            "accuracy": metrics.accuracy_score(new.outcome, model.predict(new)),
        },
        abs=1e-5,
    )
    assert result.scores["calibration_slope"][1:] == pytest.approx(
        slope.conf_int().iloc[1], abs=0.01
    )
    assert result.validation.ks == pytest.approx(
        ks_2samp(p[new.outcome == 1], p[new.outcome == 0])[0]
    )
    assert result.development_scores["auc"] == pytest.approx(trained().scores["auc"], abs=1e-6)
    assert {"miscalibrated_mean", "miscalibrated_slope", "lower_auc"} <= set(note_codes(result))


@pytest.mark.parametrize("group_size", [1, 10])
def test_the_intervals_of_calibration_cover(group_size):
    rng, groups = np.random.default_rng(0), np.arange(600) // group_size

    def draw(n_rows, groups):
        scores = rng.normal(-2, 1, n_rows)
        effects = rng.normal(0, 0.7, n_rows)[groups]
        return rng.random(n_rows) < expit(scores + 0.4 + effects), expit(scores)

    design, population = Design(groups if group_size > 1 else None), draw(10**6, np.arange(10**6))
    for estimate in observed_expected, intercept_estimate:
        true = estimate(*population, Design()).value
        intervals = [estimate(*draw(600, groups), design) for _ in range(400)]
        assert 0.92 <= np.mean([low <= true <= high for _, low, high in intervals]) <= 0.99


def test_rows_like_the_training_rows_raise_no_alarm():
    for kind in "formula", "card":
        result = symclass.evaluate(trained(kind).model, customers(3000, 1))
        assert note_codes(result) == []
        assert result.drift.psi.max() < 0.02


def test_drift_needs_no_labels_and_predict_reports_it_too():
    model, new = trained().model, customers(2000, 1, monthly=0.92).drop(columns="outcome")
    result = symclass.evaluate(model, new)
    before, now = (t.contract.value_counts(normalize=True) for t in (customers(3000), new))
    drift = result.drift.set_index("column")
    assert drift.psi["contract"] == pytest.approx(
        ((now - before) * np.log(now / before)).sum(), abs=0.01
    )
    assert drift.index[drift.has_drifted].tolist() == ["contract"]
    assert drift.psi["(the score)"] > 0.1 > drift.psi["calls"]
    assert result.scores == {}
    with pytest.warns(symclass.TableWarning, match="monthly: 5.% of the rows, and now that is 9"):
        model.predict(new)


def test_rows_without_a_label_count_for_drift_alone():
    new = customers(600, 1)
    partly = pd.concat([new, customers(600, 2, monthly=1).assign(outcome=None)])
    whole, result = (symclass.evaluate(trained().model, rows) for rows in (new, partly))
    assert result.scores == whole.scores
    assert result.drift.psi.max() > 0.1 > whole.drift.psi.max()


def test_a_label_that_was_declared_missing_stays_so_in_the_saved_files():
    frame = customers(400).astype({"outcome": str})
    frame.loc[:29, "outcome"] = "Pending"
    declared = {"outcome": {"missing": ["pending"]}}
    quietly(frame, columns=declared, classifiers=["FormulaClf"], out="m")
    expected = metrics.roc_auc_score(
        frame.outcome[30:], symclass.load_model("m").predict_proba(frame[30:])[:, 1]
    )
    assert symclass.evaluate("m", frame).scores["auc"].value == pytest.approx(expected)
    again = quietly(frame, columns="m/columns.yaml", classifiers=["FormulaClf"])
    assert len(again.model.classes) == 2


def test_two_models_are_compared_on_the_same_rows():
    new = customers(1500, 1)
    result = symclass.evaluate(trained().model, new, against=trained("card").model)
    aucs = [
        symclass.evaluate(trained(kind).model, new).scores["auc"] for kind in ("formula", "card")
    ]
    value, low, high = result.comparison["auc"]
    assert value == pytest.approx(aucs[0].value - aucs[1].value)
    assert high - low < (aucs[0].high - aucs[0].low) / 2


def test_each_site_has_intervals_although_sites_are_the_groups():
    result = symclass.evaluate(trained().model, customers(2000, 1), group="site", by="site")
    assert result.subgroups.value.tolist() == list("abcde")
    assert all(score.has_interval for score in [*result.subgroups.auc, *result.subgroups.observed])


def test_a_cards_totals_are_counted():
    model, new = trained("card").model, customers(1500, 1)
    totals = symclass.evaluate(model, new).totals.set_index("total")
    expected = new.outcome.groupby(model.points(new)).agg(["size", "sum"])
    assert totals[["rows", "events"]].to_numpy().tolist() == expected.to_numpy().tolist()


@pytest.mark.parametrize("name", sorted(path.parent.name for path in SAMPLES.glob("*/model.json")))
def test_a_model_of_any_release_is_evaluated_and_updated(name):
    model, rows = symclass.load_model(SAMPLES / name), SAMPLES / name / "rows.csv"
    rows = rows if rows.exists() else SAMPLES / "rows.csv"
    new = pd.concat([pd.read_csv(rows, sep=None, engine="python", dtype=str)] * 12)
    new[model.target] = np.random.default_rng(0).choice(list(map(str, model.classes)), len(new))
    new.to_csv("new.csv", sep=";" if name == "written" else ",", index=False)
    assert 0.1 < symclass.evaluate(model, "new.csv", out="report").scores["auc"].value < 0.9
    updated = symclass.update(model, "new.csv", out="m", verbose=False)
    np.testing.assert_allclose(
        symclass.load_model("m").predict_proba(rows), updated.predict_proba(rows)
    )


@pytest.mark.parametrize("kind", KINDS)
def test_an_intercept_or_a_slope_restores_calibration_and_keeps_the_ranking(kind):
    model, new = trained(kind).model, customers(3000, 1, shift=0.9, scale=0.6)
    before = symclass.evaluate(model, new).scores
    shifted, scaled = (
        symclass.evaluate(symclass.update(model, new, refit=refit, verbose=False), new).scores
        for refit in ("intercept", "slope")
    )
    assert shifted["observed_expected"].value == pytest.approx(1, abs=0.002)
    assert shifted["calibration_slope"].value == pytest.approx(
        before["calibration_slope"].value, 1e-3
    )
    assert scaled["calibration_slope"].value == pytest.approx(1, abs=0.01)
    assert scaled["auc"].value == pytest.approx(before["auc"].value, abs=1e-4)


def test_refitted_coefficients_are_a_logistic_regression_on_the_same_terms(capsys):
    model, new = trained().model, customers(3000, 1, of_calls=0.2)
    updated = symclass.update(model, new, refit="coefficients")
    terms = model.additive.term_values(
        {"calls": new.calls.to_numpy(), "contract": new.contract.to_numpy(object)}
    )
    expected = sm.Logit(new.outcome, sm.add_constant(terms)).fit(disp=False).predict()
    np.testing.assert_allclose(updated.predict_proba(new)[:, 1], expected, atol=0.005)
    assert "Compared with the old model, the updated model has an AUC" in capsys.readouterr().out


def test_an_updated_card_keeps_its_bands():
    model, new = trained("card").model, customers(3000, 1, of_calls=0.25)
    updated = symclass.update(model, new, refit="coefficients", verbose=False)

    def bands(card):
        return {
            (block.column, band._replace(points=0)) for block in card.blocks for band in block.bands
        }

    assert bands(updated.card) == bands(model.card)
    assert updated.points(new).dtype.kind == "i"
    losses = [metrics.log_loss(new.outcome, card.predict_proba(new)) for card in (updated, model)]
    assert losses[0] < losses[1] - 0.01


def test_the_report_opens_with_failures_quotes_no_cell_and_has_its_files(capsys, monkeypatch):
    monkeypatch.setattr(model_report, "svg", DRAW)
    symclass.save_model(trained("card").model, "m")
    new = customers(1000, 1, shift=1).replace({"contract": {"yearly": "Zebulon"}})
    new.assign(site=new.site.replace("a", "=<b>")).to_csv("new.csv", index=False)
    status, out, _ = command(capsys, "evaluate", "m", "new.csv", "--out", "r", "--by", "site")
    page = Path("r/index.html").read_text()
    assert (status, "Zebulon" in out, "=<b>" in page) == (0, True, False)
    opening = html.unescape(page[: page.index("has an AUC")])
    assert "are miscalibrated" in opening
    assert "Column 'contract' holds [withheld], not seen in training" in opening
    files = {path.name: path.read_text() for path in Path("r").rglob("*.*")}
    assert not any("Zebulon" in text for text in files.values())
    assert {"roc.svg", "calibration.svg", "decision_curve.svg", "totals.tsv"} <= files.keys()
    assert "\n'=<b>\t" in files["subgroups.tsv"]
    scores = pd.read_csv("r/report/scores.tsv", sep="\t", index_col=0)
    assert f"{scores.loc['auc', 'Here low']:.3f} to" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate", "m", "new.csv", "--out", "m", "--force"], "holds a model"),
        (["update", "m", "new.csv", "--out", "m", "--force"], "leaves the old model"),
        (["evaluate", "m", "bare.csv", "--against", "m"], "needs labels"),
        (["update", "m", "bare.csv", "--out", "n"], "needs 5 rows of each class"),
        (["evaluate", "m", "new.csv", "--by", "sight"], "did you mean 'site'"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(capsys, arguments, message):
    symclass.save_model(trained().model, "m")
    customers(200).to_csv("new.csv", index=False)
    customers(200).drop(columns="outcome").to_csv("bare.csv", index=False)
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    status, _, err = command(capsys, *arguments)
    assert (status, err.count("\n"), message in err) == (1, 1, True)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def regression(frame, **options):
    return quietly(frame, classifiers=["LogisticRegression"], **options).model


@pytest.mark.parametrize("refit", ["intercept", "coefficients"])
def test_a_model_with_balanced_weights_still_treats_classes_equally_after_an_update(refit):
    model, new = regression(customers(1000), class_weight="balanced", out="m"), customers(1000, 1)
    assert "aims at balanced accuracy" in Path("m/index.html").read_text()
    updated = symclass.update(model, new, refit=refit, verbose=False)
    assert updated.decision.cut == pytest.approx(new.outcome.mean())
    assert (model.is_calibrated, updated.is_calibrated) == (False, True)


@pytest.mark.parametrize("role", ["group", "time"])
def test_a_model_is_updated_for_one_new_site_or_period(capsys, role):
    model = regression(customers(400).assign(unit=np.arange(400) // 20), **{role: "unit"})
    new = customers(400, 1).assign(unit=50)
    symclass.update(model, new)
    assert "cross-validated row by row" in capsys.readouterr().out
    with pytest.raises(ValueError, match="needs 4 groups"):
        symclass.update(model, new, group="unit")


def test_the_time_column_is_read_as_in_training_and_may_be_empty():
    days = pd.date_range("2024", periods=300).strftime("%d/%m/%Y")
    model = regression(customers(300).assign(day=days), time="day")
    new = customers(300, 1).assign(Day=[f"0{1 + row % 9}/02/2025" for row in range(300)])
    assert symclass.evaluate(model, new).validation.periods.value[0] == "1: from 2025-02-01"
    assert symclass.evaluate(model, new.assign(Day=""), out="r").validation.periods is None


@pytest.mark.parametrize("role", ["predictor", "ignore"])
def test_subgroups_have_the_type_that_their_column_had_in_training(role):
    frame = customers(600).assign(site=np.arange(600) % 15)
    columns = {"site": {"type": "category", "role": role, "missing": [14]}}
    subgroups = symclass.evaluate(regression(frame, columns=columns), frame, by="site").subgroups
    assert set(subgroups.value) == {*map(str, range(14)), "(missing)"}
