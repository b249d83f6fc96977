"""How often the 95% intervals of `symclass select` hold the truth, in seeded simulations.

    python benchmarks/intervals.py scores [--draws 1000]    # of a fixed model
    python benchmarks/intervals.py select [--draws 200]     # of the whole procedure

The truth is the model's score on 25,000 or more new rows. A cell has the share of the intervals
that hold it, and in brackets the share of draws that got one, if that is not all.
"""

import argparse
import warnings
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from symclass import select
from symclass.search.metrics import Predictions
from symclass.validation.calibration import slope_estimate
from symclass.validation.intervals import Design
from symclass.validation.scores import all_scores

# Rows, rows in a group, the share of events, and how far apart the classes are, in deviations.
WORLDS = {
    "ordinary": (400, 1, 0.3, 1.0),
    "10 events, noise": (1000, 1, 0.01, 0.0),
    "10 events": (1000, 1, 0.01, 1.5),
    "3 of 20 groups": (400, 20, 0.15, 1.0),
    "6 of 60 groups": (600, 10, 0.1, 1.0),
    "near perfect": (200, 1, 0.3, 4.0),
    "near perfect, 10 events": (300, 1, 0.033, 4.0),
}
NEW_ROWS = 200_000


def table(random, rows, size, share, distance):
    """One column tells of the class and two do not. Most of each is shared within a group."""
    groups = np.arange(rows) // size
    event = np.arange(rows // size) < round(share * rows / size)
    X = 0.9 * random.normal(size=(len(event), 3))[groups]
    X += np.sqrt(1 - 0.9**2) * random.normal(size=X.shape)
    X[:, 0] += distance * event[groups]
    return pd.DataFrame(X, columns=list("abc")).assign(family=groups, y=event[groups].astype(int))


@cache
def new_rows(share, distance):
    return table(np.random.default_rng(10**6), NEW_ROWS, 1, share, distance)


def estimates(rows, design):
    return all_scores(rows, design, positive=1) | {"slope": slope_estimate(rows, design)}


def fixed_model(frame, share, distance):
    """The true risks, or on noise those of a model that believes in it."""
    belief = distance or 1.0
    risk = expit(logit(share) + belief * (frame.a.to_numpy() - belief / 2))
    return Predictions(frame.y.to_numpy(), (risk > share).astype(int), np.c_[1 - risk, risk])


@cache
def fixed_truth(*world):
    return estimates(fixed_model(new_rows(*world), *world), Design())


def of_scores(frame, grouped, world):
    design = Design(frame.family.to_numpy() if grouped else None)
    return estimates(fixed_model(frame, *world), design), fixed_truth(*world)


def of_select(frame, grouped, world):
    split = {"group": "family"} if grouped else {"ignore": ["family"]}
    result = select(
        frame, "y", classifiers="LogisticRegression", trials=1, jobs=1, verbose=False, **split
    )
    new = new_rows(*world).iloc[::8]
    risks, rule = (
        result.model.predict_proba(new),
        result.problem.decision(result.problem.plan.train),
    )
    rows = Predictions(new.y.to_numpy(), rule.apply(risks), risks)
    return result.scores | {"slope": result.calibration_slope}, estimates(rows, Design())


def coverage(measure, draws, rows, size, *world):
    """For each score and draw: 1 or 0, or NaN where there is no interval."""
    lines = []
    for seed in range(draws):
        frame = table(np.random.default_rng(seed), rows, size, *world)
        said, true_scores = measure(frame, size > 1, world)
        given = {
            name: s for name, s in said.items() if s and s.has_interval and true_scores.get(name)
        }
        lines.append({n: float(s.low <= true_scores[n].value <= s.high) for n, s in given.items()})
    return pd.DataFrame(lines)


def cell(covered):
    given = covered.notna().mean()
    return f"{covered.mean():.1%}" + (f" ({given:.0%})" if given < 0.995 else "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["scores", "select"])
    parser.add_argument("--draws", type=int)
    options = parser.parse_args()
    measure, draws = (of_scores, 1000) if options.what == "scores" else (of_select, 200)
    warnings.simplefilter("ignore")
    cells = {
        n: coverage(measure, options.draws or draws, *w).apply(cell) for n, w in WORLDS.items()
    }
    print(pd.DataFrame(cells).T.to_string())
