"""The expected cost of a study, as the text that the `cost` target prints."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from symclass.registry import REGISTRY, on_backend
from symclass.reporting.words import count, duration, listing
from symclass.study.config.experiment import Experiment, Task
from symclass.study.plan import cost
from symclass.study.plan.due import Plan
from symclass.study.results.records import read_record

COSTLIEST = 10
MOST_COLUMNS = 4  # With more experiments, only their total fits a terminal.


def expected_hours(plan: Plan, tasks: Iterable[Task]) -> pd.DataFrame:
    """Core-hours per experiment, dataset and classifier, with and without the time limit."""
    rows = []
    for (experiment, dataset), replicates in Counter(task.key[:2] for task in tasks).items():
        seconds = plan.expected_seconds(experiment, dataset)
        allowed = min(1.0, 3600 * plan.study.replicate_hours / sum(seconds.values()))
        for name, own in seconds.items():
            hours = replicates * own / 3600
            rows.append((experiment, dataset, name, allowed * hours, hours))
    return pd.DataFrame(rows, columns=["experiment", "dataset", "classifier", "hours", "unlimited"])


def describe_cost(plan: Plan) -> str:
    """What is done, and what the replicates that are due will take."""
    study, due = plan.study, plan.due()
    done = _done(plan)
    if not due:
        return f"{done[0]} Nothing is due."
    table = expected_hours(plan, due)
    total = table["hours"].sum()
    costliest = _by_experiment(table, "dataset").drop("Total").nlargest(COSTLIEST, "Total")
    shapes = {name: plan.shape(name) for name in costliest.index}
    sizes = pd.DataFrame(shapes, index=["rows", "features", "classes"]).T.map("{:,}".format)
    parts = [
        *done,
        f"Expected cost of {count(len(due), 'replicate')} due: {duration(total)} on one core, "
        "give or take a factor of 2.",
        f"Core-hours by classifier:\n{_text(_by_experiment(table, 'classifier'), total)}",
        f"Core-hours of the costliest datasets:\n{_text(sizes.join(costliest), total)}",
        *_timeouts(table, study.replicate_hours),
        *_unmeasured(study.experiments.values()),
    ]
    return "\n\n".join(parts)


def _done(plan: Plan) -> list[str]:
    finished = (read_record(task) for task in plan.study.tasks() if plan.is_finished(*task.key))
    seconds = [record["cpu_seconds"] for record in finished if record]
    text = f"Done: {count(len(seconds), 'replicate')}, which took {duration(sum(seconds) / 3600)}."
    return [text] if seconds else []


def _by_experiment(table: pd.DataFrame, rows: str) -> pd.DataFrame:
    wide = table.pivot_table("hours", rows, "experiment", "sum", sort=False)
    wide["Total"] = wide.sum(axis=1)
    wide.loc["Total"] = wide.sum()
    if table["experiment"].nunique() > MOST_COLUMNS:
        wide = wide[["Total"]]
    return wide.rename_axis(index=None, columns=None)


def _text(table: pd.DataFrame, total: float) -> str:
    digits = 1 if total >= 10 else 3
    return table.to_string(float_format=f"{{:,.{digits}f}}".format, na_rep="")


def _timeouts(table: pd.DataFrame, replicate_hours: float) -> list[str]:
    stopped = table[table["unlimited"] > table["hours"]]
    if stopped.empty:
        return []
    return [
        f"Replicates of {listing(stopped['dataset'].unique())} are expected to stop at "
        f"replicate_hours ({replicate_hours:g}) in {listing(stopped['experiment'].unique())}. "
        f"Without that limit the study would take {duration(table['unlimited'].sum())}."
    ]


def _unmeasured(experiments: Iterable[Experiment]) -> list[str]:
    entries = {entry.name: (entry, e.backend) for e in experiments for entry in e.entries}
    stand_ins: dict[str, list[str]] = {}
    changed = []
    for name, (entry, backend) in entries.items():
        if (measured := cost.priced_as(entry)[0]) != name:
            stand_ins.setdefault(measured, []).append(name)
        elif entry != on_backend(REGISTRY[name], backend):
            changed.append(name)
    notes = [
        f"Not in the cost model, so priced from {measured}: {listing(names)}."
        for measured, names in stand_ins.items()
    ]
    if changed:
        notes.append(
            f"Changed by this config, but priced at the default settings: {listing(changed)}."
        )
    return notes
