"""Storing the results of the two analyses that train models, so that a rebuild trains nothing."""

from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from symclass.analysis import SCORE_TABLES, meta
from symclass.analysis.ranks import Comparison
from symclass.analysis.results import Results

# A report on a running study should not wait for 2,400 fits. It states how many splits it used.
SPLITS_WHILE_UNFINISHED = 5


def write_scores(folder: Path | str, meta_runs: int | None = None) -> None:
    """Train the meta-learner and the recommender on the raw tables in `folder`, and store both.

    `meta_runs` is the number of splits that the meta-learner is scored on. The default is the
    study's own setting.
    """
    results = Results.read(folder)
    if meta_runs is None:
        meta_runs = results.study["meta_runs"]
        if results.n_missing:
            meta_runs = min(meta_runs, SPLITS_WHILE_UNFINISHED)
    with threadpool_limits(1):
        meta_scores = meta.meta_scores(results, meta_runs)
        _write(folder, meta_scores, meta.recommendations(Comparison(results)))


def write_no_scores(folder: Path | str) -> None:
    """Write empty score tables, for a report that must not train anything."""
    _write(
        folder, pd.DataFrame(columns=meta.SCORE_COLUMNS), pd.DataFrame(columns=meta.CHOICE_COLUMNS)
    )


def _write(folder: Path | str, *tables: pd.DataFrame) -> None:
    for name, table in zip(SCORE_TABLES, tables, strict=True):
        table.to_csv(Path(folder) / name, sep="\t", index=False, lineterminator="\n")


def read_scores(folder: Path) -> list[pd.DataFrame]:
    """Return the stored scores of the meta-learner, and the stored recommendations."""
    names = dict.fromkeys(["experiment", *meta.CHOICE_COLUMNS], str)  # A dataset may be named 007.
    return [
        pd.read_csv(folder / name, sep="\t", dtype=names, keep_default_na=False)
        for name in SCORE_TABLES
    ]
