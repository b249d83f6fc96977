"""What is known about the benchmark datasets, and the subgroups that a study is reported in."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

# PMLB has these datasets under several names, with the same rows or the same shape and source.
DUPLICATES = (
    ("breast_cancer_wisconsin", "wdbc"),
    ("buggyCrx", "credit_a", "crx"),
    ("chess", "kr_vs_kp"),
    ("cleve", "heart_c"),
    ("cmc", "contraceptive"),
    ("colic", "horse_colic"),
    ("credit_g", "german"),
    ("diabetes", "pima"),
    ("glass", "prnn_fglass"),
    ("heart_h", "hungarian"),
    ("house_votes_84", "vote"),
)
# In each of these datasets, the named column identifies the case or is derived from the label.
LEAKS = {
    "analcatdata_creditscore": "Monthly.credit.card.exp",
    "clean1": "molecule_name",
    "clean2": "molecule_name",
    "collins": "Counter",
    "irish": "Educational_level",
}


def _read_names(file_name: str) -> frozenset[str]:
    lines = Path(__file__).with_name(file_name).read_text().splitlines()
    return frozenset(line for line in lines if not line.startswith("#"))


# The datasets that were consulted while FormulaClf's defaults were chosen.
TUNING_SET = _read_names("tuning_set.txt")
SYNTHETIC = _read_names("synthetic.txt")

KINDS = ("binary", "multinomial")
_SIZE_LIMITS = (100, 250, 500, 1000, 2500, 10_000)
SIZES = [
    f"up to {_SIZE_LIMITS[0]:,}",
    *(f"{low + 1:,} to {high:,}" for low, high in pairwise(_SIZE_LIMITS)),
    f"over {_SIZE_LIMITS[-1]:,}",
]
ALL = "all"
REAL = "real"
INSIDE_TUNING_SET = "tuning set"
OUTSIDE_TUNING_SET = "outside the tuning set"


def classify_datasets(datasets: pd.DataFrame) -> pd.DataFrame:
    """Describe each row of datasets.tsv by `dataset`, `source`, `kind`, `size` and `origin`.

    `source` is the name that a dataset shares with its duplicates.
    """
    names = datasets["dataset"]
    first_name = {name: group[0] for group in DUPLICATES for name in group}
    # Files with the same checksum are duplicates too.
    sources = names.replace(first_name).groupby(datasets["sha256"]).transform("min")
    return datasets[["dataset"]].assign(
        source=sources,
        kind=np.where(datasets["classes"] > 2, KINDS[1], KINDS[0]),
        size=pd.cut(datasets["rows"].astype(float), [0, *_SIZE_LIMITS, np.inf], labels=SIZES),
        origin=np.where(names.isin(SYNTHETIC), "synthetic", REAL),
    )


def subgroups(classified: pd.DataFrame, with_tuning_set: bool) -> dict[str, pd.Index]:
    """Return the sources in each subgroup of the datasets from `classify_datasets`.

    The subgroups are by origin, by kind, by size and, if asked, by membership of the tuning set.
    The first is ALL, and no other is empty or equal to it.
    """
    sources = classified.groupby("source").first()
    partitions = [sources["origin"], sources["kind"], sources["size"].map("{} rows".format)]
    if with_tuning_set:
        consulted = classified["dataset"].isin(TUNING_SET).groupby(classified["source"]).any()
        partitions.append(consulted.map({True: INSIDE_TUNING_SET, False: OUTSIDE_TUNING_SET}))
    groups = {ALL: sources.index}
    for labels in partitions:
        if labels.nunique() > 1:
            groups |= {name: part.index for name, part in sources.groupby(labels, observed=True)}
    return groups
