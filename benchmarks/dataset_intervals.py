"""How often a study's 95% intervals cover, when it has few datasets.

    python benchmarks/dataset_intervals.py

Datasets are drawn, with replacement, from the published studies, whose means are the truth.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from symclass.analysis import intervals, ranks
from symclass.analysis.results import Results

PUBLISHED = Path(__file__).parents[1] / "reports/published"
intervals.RESAMPLES = 1000

scores = ranks.Comparison(Results.read(PUBLISHED / "fair")).scores
paper = Results.read(PUBLISHED / "paper").runs
wins = pd.crosstab([paper["experiment"], paper["dataset"]], paper["winner"], normalize="index")
populations = {
    "mean scores": scores,
    "leads": scores.drop(columns="XGBoost").sub(scores["XGBoost"], axis=0),
    "shares of wins": wins.loc["all"],
}
random = np.random.default_rng(0)
for count in (5, 10, 20, 60):
    for name, table in populations.items():
        hits = []
        for _, values in table.items():
            estimates = (intervals.mean_interval(random.choice(values, count)) for _ in range(200))
            hits += [low <= values.mean() <= high for low, high in estimates]
        print(f"{count} datasets, {name}: {np.mean(hits):.1%}")
