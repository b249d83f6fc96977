"""The paper's rule for which replicates and datasets count."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

COUNTS = ["planned", "counted", "over_budget", "timed_out", "no_winner", "missing"]
COLUMNS = ["experiment", "dataset", *COUNTS, "hours", "verdict", "reason"]
USED = ("kept", "provisional")


def retain(replicates: pd.DataFrame, study: Mapping[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a verdict for each experiment and dataset, and the replicates that count.

    A dataset is `kept`, `dropped` for good, or `unfinished`: it can still reach `min_completed`.
    While an experiment's unfinished datasets with results outnumber its kept ones, a report would
    hide most of what is known, so they count as `provisional`.
    """
    replicates = replicates.sort_values("replicate")
    fitting = _within_budget(replicates, study["dataset_hours"])
    timed_out = replicates["status"] == "timed_out"
    no_winner = ~timed_out & replicates["winner"].isna()
    states = replicates[["experiment", "dataset"]].assign(
        counted=fitting & ~timed_out & ~no_winner,
        over_budget=~fitting & ~timed_out & ~no_winner,
        timed_out=timed_out,
        no_winner=no_winner,
        missing=-1,
        hours=replicates["seconds"].astype(float) / 3600,
    )
    plan = pd.MultiIndex.from_product(
        [list(study["experiments"]), study["datasets"]], names=["experiment", "dataset"]
    )
    table = (
        states.groupby(["experiment", "dataset"]).sum().reindex(plan, fill_value=0).reset_index()
    )
    table["planned"] = study["replicates"]
    table["missing"] += study["replicates"]
    table["verdict"] = [_verdict(row, study) for row in table.itertuples()]
    table.loc[_provisional(table), "verdict"] = "provisional"
    table["reason"] = [_reason(row, study) for row in table.itertuples()]
    used = table.loc[table["verdict"].isin(USED), ["experiment", "dataset"]]
    return table[COLUMNS], used.merge(replicates[states["counted"]])


def coverage(table: pd.DataFrame) -> pd.DataFrame:
    """The verdicts of `retain`, summed over each experiment."""
    used = table["verdict"].isin(USED)
    counts = table[["experiment", *COUNTS]].assign(datasets_used=used, datasets_left_out=~used)
    return counts.groupby("experiment", sort=False).sum().reset_index()


def _within_budget(ordered: pd.DataFrame, dataset_hours: float) -> pd.Series:
    spent = ordered["seconds"].astype(float).groupby([ordered["experiment"], ordered["dataset"]])
    return spent.cumsum() <= dataset_hours * 3600


def _verdict(row: Any, study: Mapping[str, Any]) -> str:
    if row.counted >= study["min_completed"]:
        return "kept"
    to_come = row.missing if row.hours < study["dataset_hours"] else 0
    return "unfinished" if row.counted + to_come >= study["min_completed"] else "dropped"


def _provisional(table: pd.DataFrame) -> pd.Series:
    started = (table["verdict"] == "unfinished") & (table["counted"] > 0)
    surplus = started.astype(int) - (table["verdict"] == "kept")
    return started & (surplus.groupby(table["experiment"]).transform("sum") > 0)


def _reason(row: Any, study: Mapping[str, Any]) -> str:
    causes = {
        f"past the budget of {study['dataset_hours']:g} h": row.over_budget,
        "timed out": row.timed_out,
        "had only failed trials": row.no_winner,
        "missing": row.missing,
    }
    lost = ", ".join(f"{count} {cause}" for cause, count in causes.items() if count)
    return (
        lost and f"{row.counted} of {row.planned} count ({study['min_completed']} needed): {lost}"
    )
