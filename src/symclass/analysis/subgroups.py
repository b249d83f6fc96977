"""Parts of a study's datasets: by size, by kind, and by whether a method was tuned on them."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from symclass.analysis.results import KINDS, Results

SIZE_LIMITS = (100, 250, 500, 1000, 2500, 10_000)
SIZES = [
    f"up to {SIZE_LIMITS[0]:,}",
    *(f"{low + 1:,} to {high:,}" for low, high in pairwise(SIZE_LIMITS)),
    f"over {SIZE_LIMITS[-1]:,}",
]
ALL, TUNED, UNTOUCHED = "all", "tuning set", "outside the tuning set"
# The PMLB datasets that were in view while defaults were chosen: see docs/results/formulas.md.
TUNING_SET = frozenset(Path(__file__).with_name("tuning_set.txt").read_text().split())


def size_of(results: Results, datasets: pd.Series) -> pd.Series:
    """For each dataset's name, its range of rows, as ordered categories."""
    rows = datasets.map(results.datasets.set_index("dataset")["rows"]).astype(float)
    return pd.cut(rows, [0, *SIZE_LIMITS, np.inf], labels=SIZES)


def tuning_split(results: Results, sources: pd.Index) -> dict[str, pd.Index]:
    """The distinct datasets inside and outside the tuning set, where that matters to the study."""
    seen = results.datasets.loc[results.datasets["dataset"].isin(TUNING_SET), "source"]
    inside = sources.isin(seen)
    if not results.tuned or inside.all() or not inside.any():
        return {}
    return {TUNED: sources[inside], UNTOUCHED: sources[~inside]}


def subgroups(results: Results, sources: pd.Index) -> dict[str, pd.Index]:
    """The distinct datasets of each subgroup that is neither empty nor all of them."""
    described = results.datasets.drop_duplicates("source").set_index("source").loc[sources]
    sizes = size_of(results, described["dataset"])
    groups = {kind: sources[described["kind"] == kind] for kind in KINDS}
    groups |= {f"{size} rows": sources[sizes == size] for size in SIZES}
    proper = {name: own for name, own in groups.items() if 0 < len(own) < len(sources)}
    return {ALL: sources} | proper | tuning_split(results, sources)
