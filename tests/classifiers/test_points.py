"""PointsClf's card is what a person would add up, and is the best one that can be found."""

import itertools
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from symclass import PointsClf
from symclass.formulas.card import Card


def patients(rows=3000, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": random.integers(20, 90, rows),
            "smoker": random.random(rows) < 0.4,
            "ward": random.choice(list("abcd"), rows),
            "dose": np.where(random.random(rows) < 0.2, np.nan, random.normal(5, 1, rows)),
            "flag": random.integers(0, 2, rows),
            "noise": random.normal(size=rows),
        }
    )
    total = 3 * (X.age > 60) + 2 * X.smoker - 2 * X.ward.isin(["a", "c"]) + X.dose.isna() - X.flag
    return X, random.random(rows) < expit(0.7 * total - 1)


def by_hand(text, X):
    """The totals, from the printed card alone."""
    total, lines = np.zeros(len(X), dtype=int), text.partition("Then")[0].splitlines()[2:]
    blocks = {}
    for line in lines:
        *title, band, points = re.split(r" {2,}", line.strip())
        if title:
            bands = blocks[title[0]] = []
        bands.append((band, int(points)))
    for name, bands in blocks.items():
        holding = pd.DataFrame({band: holds(band, X[name]) for band, _ in bands})
        if "any other value" in holding:
            holding["any other value"] = ~holding.any(axis=1)
        assert (holding.sum(axis=1) == 1).all()  # The bands exclude each other, and cover all.
        total += holding.to_numpy() @ [points for _, points in bands]
    return total


def holds(band, cells):
    if band == "missing":
        return cells.isna()
    signs = {"over": cells.gt, "up to": cells.le, "under": cells.lt, "from": cells.ge}
    ends = re.findall(r"(over|up to|under|from) (-?[\d.]+)", band)
    if not ends:
        return cells.astype(str).str.lower().isin(band.lower().split(", "))
    return np.all([signs[word](float(end)) for word, end in ends], axis=0)


@pytest.mark.parametrize("seed", range(6))
def test_adding_up_the_printed_card_gives_the_models_probability(seed):
    X, y = patients(300, seed)
    most = 1 + seed
    model = PointsClf(most, 3, random_state=seed).fit(X, y)
    text, card = model.describe(), model.formula_
    names = (card.nodes[term].name for term in card.terms)
    # What an unseen ward gets is no condition that the search chose.
    points = [b for name, (b,) in zip(names, card.coefficients, strict=True) if name != "is_other"]
    assert 1 <= len(points) <= most + (len(points) < len(card.terms))
    assert all(1 <= abs(b) <= 3 for b in points)
    assert set(by_hand(text, X)) <= set(Card(card).totals)
    totals = " ".join(re.findall(r"^ +Total +(.*)$", text, re.MULTILINE)).split()
    percentages = re.findall(r"([\d.]+)%", text)
    table = dict(zip(map(int, totals), map(float, percentages), strict=True))
    looked_up = [table[total] / 100 for total in by_hand(text, X)]
    np.testing.assert_allclose(looked_up, model.predict_proba(X)[:, 1], atol=0.0051)
    least = re.search(r"from a total of (-?\d+) up", text)
    np.testing.assert_array_equal(
        model.predict(X), by_hand(text, X) >= int(least[1]) if least else False
    )


def test_a_planted_card_is_found():
    X, y = patients(8000)
    text = PointsClf(5, 3, random_state=0).fit(X, y).describe()
    assert re.search(r"over 60 +\+3", text)
    assert "noise" not in text
    planted = 3 * (X.age > 60) + 2 * X.smoker - 2 * X.ward.isin(["a", "c"]) + X.dose.isna() - X.flag
    assert np.ptp(by_hand(text, X) - planted) == 0


def test_it_is_as_good_as_the_best_of_all_cards():
    random = np.random.default_rng(1)
    X = (random.random((3000, 4)) + random.random((3000, 1)) > 1).astype(float)
    y = random.random(3000) < expit(X @ [1.9, -1.1, 0.7, 0.45] - 1)

    def loss(points):
        total = (X @ points)[:, None]
        return log_loss(y, LogisticRegression(C=1e6).fit(total, y).predict_proba(total))

    cards = [
        c for c in itertools.product(range(3), *[range(-2, 3)] * 3) if 0 < np.count_nonzero(c) <= 3
    ]
    near = sorted(cards, key=lambda card: -abs(np.corrcoef(X @ card, y)[0, 1]))[:15]
    card = PointsClf(3, 2, random_state=0).fit(X, y)
    assert log_loss(y, card.predict_proba(X)) < min(map(loss, near)) + 2e-4


def test_monotonic_constraints_and_included_columns_hold():
    X, y = patients(600)
    model = PointsClf(
        4, monotonic_cst={"age": -1, "flag": -1}, include=["noise"], random_state=0
    ).fit(X, y)
    assert "    noise " in model.describe()
    for changed in (X.assign(age=X.age + 15), X.assign(flag=X.flag + 1)):
        assert (model.predict_proba(changed)[:, 1] <= model.predict_proba(X)[:, 1]).all()
    assert pickle.loads(pickle.dumps(model)).describe() == model.describe()


def test_uninformative_columns_give_the_class_prior():
    model = PointsClf().fit(np.ones((40, 2)), np.arange(40) < 10)
    assert model.predict_proba([[1, 1]])[0, 1] == pytest.approx(0.25, abs=0.001)


@parametrize_with_checks(
    [PointsClf(3)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "`counts` stands for repeats"
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
