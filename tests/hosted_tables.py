"""Seeded tables with a column of every type, models of them, and what `predict` answers."""

import warnings
from functools import cache

import numpy as np
import pandas as pd

import symclass
from symclass.model.predictions import prediction_table
from symclass.tables.io import open_table

WARDS = ["North", "two\nlines", "it's \\ 100%", "Équipe", "7"]
KINDS = {
    "formula": {"classifiers": ["FormulaClf"], "threshold": 0.3},
    "card": {"classifiers": ["PointsClf"], "points": 8, "positive": 0},
    "classes": {"classifiers": ["FormulaClf"], "max_nodes": 40},
    "ordered": {"classifiers": ["LogisticRegression"], "ordered": [0, 1, 2]},
    "trees": {"classifiers": ["GPLearnClf"], "max_nodes": 45},
}


def table(n_rows, seed):
    """Rows with missing values in every column, and their log odds."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "id": np.arange(n_rows),
            "dose": rng.uniform(0.2, 2, n_rows).round(1),
            "rating": rng.choice([1, 2, 3, 4, 5, 99], n_rows).astype(float),
            "ward": rng.choice(WARDS, n_rows),
            "smoker": pd.array(rng.random(n_rows) < 0.4, dtype="boolean"),
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, n_rows), "D"),
            "wait": rng.integers(5, 90, n_rows).astype(float),
        }
    )
    score = 3 * (rows.dose > 1.1) + np.where(rows.rating == 99, 2, rows.rating / 2 - 1.5)
    score += rows.ward.map(dict(zip(WARDS, [2, -2, 0, 1, -1], strict=True)))
    score += 1.5 * rows.smoker.astype(float) + rows.seen.dt.day_of_year / 100 - rows.wait / 25
    for name in rows.columns[1:]:
        is_missing = rng.random(n_rows) < (0 if name == "ward" and seed % 2 else 0.06)
        rows[name], score = rows[name].mask(is_missing), score + is_missing
    return rows, score + rng.logistic(size=n_rows)


@cache
def selected(kind, seed, ignore=()):
    rows, score = table(900, seed)
    quantiles = [0.5] if kind in ("formula", "card") else [0.3, 0.7]
    rows = rows.assign(
        wait=pd.to_timedelta(rows.wait, "min"), y=np.digitize(score, score.quantile(quantiles))
    )
    options = {"trials": 1, "jobs": 1, "verbose": False, "ignore": ignore, **KINDS[kind]}
    return symclass.select(rows, "y", **options).model


def new_rows(seed):
    """With what training never had: other spellings, an unseen ward, a code, and float32."""
    rows = table(80, seed + 10)[0].astype({"dose": "float32"})
    rows.loc[:3, "ward"] = [" north ", "NORTH", "annex", None]
    rows.loc[4:6, "rating"] = [-999, 9999, 0]
    return rows


def expected_answers(model, rows, reasons=None):
    with warnings.catch_warnings(action="ignore"):
        answers, _ = prediction_table(
            model, open_table(rows, []), formula=True, copy=[], reasons=reasons
        )
    if any(column.name == "ward" for column in model.needed_columns(formula=True)):
        answers["unseen_category"] = (rows.ward == "annex").astype(int)
    return answers.astype({"prediction": int})


def assert_same_answers(results, expected):
    """A float32 in a database is a little off the number that it prints as."""
    for name, cells in expected.items():
        if name.startswith("reason"):
            assert results[name].fillna("").tolist() == cells.tolist(), name
        elif not name.startswith("value"):  # Each database writes a value as text in its own way.
            np.testing.assert_allclose(results[name].astype(float), cells, 1e-5, 1e-6, err_msg=name)
