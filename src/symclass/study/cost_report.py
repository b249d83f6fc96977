"""The text that the target `cost` prints: what is done, and what the rest is expected to take."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import pandas as pd
from numba.core import event

from symclass.registry import REGISTRY, Entry, on_backend
from symclass.reporting.words import count, duration, listing
from symclass.study import cost
from symclass.study.experiment import Task
from symclass.study.plan import Planner
from symclass.study.records import read_record

N_COSTLIEST = 10
MAX_COLUMNS = 3  # With more experiments, only their total fits the width of a terminal.
# The typical CPU time to compile one family of searches, such as the paper's three classifiers.
COMPILE_SECONDS = 25


def expected_hours(planner: Planner, tasks: Iterable[Task]) -> pd.DataFrame:
    """Return the core-hours of `tasks` for each experiment, dataset and classifier.

    `hours` allows for the time limit of a replicate, and `unlimited` does not.
    """
    rows = []
    for (experiment, dataset), n_replicates in Counter(task.key[:2] for task in tasks).items():
        by_classifier = planner.expected_seconds(experiment, dataset)
        allowed = min(1.0, 3600 * planner.study.replicate_hours / sum(by_classifier.values()))
        for name, seconds in by_classifier.items():
            hours = n_replicates * seconds / 3600
            rows.append((experiment, dataset, name, allowed * hours, hours))
    return pd.DataFrame(rows, columns=["experiment", "dataset", "classifier", "hours", "unlimited"])


def describe_cost(planner: Planner) -> str:
    """Return the report on a study's cost, as paragraphs for a terminal."""
    return "\n\n".join(_paragraphs(planner))


def _paragraphs(planner: Planner) -> Iterator[str]:
    study = planner.study
    finished = (read_record(task) for task in study.tasks() if planner.is_finished(*task.key))
    spent = [record.cpu_seconds for record in finished if record]
    if spent:
        yield f"Done: {count(len(spent), 'replicate')}, which took {duration(sum(spent) / 3600)}."
    due = planner.due()
    if not due:
        yield "Nothing is due."
        return

    table = expected_hours(planner, due)
    entries = {entry.name: entry for task in due for entry in task.experiment.entries}
    compile_hours = COMPILE_SECONDS * count_uncompiled(entries.values()) / 3600
    total = duration(table["hours"].sum() + compile_hours)
    text = f"Expected cost of {count(len(due), 'replicate')} due: {total} on one core, "
    text += "give or take a factor of 2."
    if compile_hours:
        text += f" That includes {duration(compile_hours)} to compile the engine, once."
    yield text

    yield f"CPU time by classifier:\n{_format(_by_experiment(table, 'classifier')).to_string()}"
    costliest = _by_experiment(table, "dataset").drop("Total").nlargest(N_COSTLIEST, "Total")
    shapes = {name: planner.shape(name) for name in costliest.index}
    sizes = pd.DataFrame(shapes, index=["rows", "features", "classes"]).T.map("{:,}".format)
    yield f"CPU time of the costliest datasets:\n{sizes.join(_format(costliest)).to_string()}"

    stopped = table[table["unlimited"] > table["hours"]]
    if len(stopped):
        yield (
            f"Replicates of {listing(stopped['dataset'].unique())} are expected to stop at "
            f"replicate_hours ({study.replicate_hours:g}) in "
            f"{listing(stopped['experiment'].unique())}. "
            f"Without that limit the study would take {duration(table['unlimited'].sum())}."
        )
    yield from _caveats(entries.values(), study.backend)


def _by_experiment(table: pd.DataFrame, rows: str) -> pd.DataFrame:
    wide = table.pivot_table("hours", rows, "experiment", "sum", sort=False)
    wide["Total"] = wide.sum(axis=1)
    wide.loc["Total"] = wide.sum()
    if table["experiment"].nunique() > MAX_COLUMNS:
        wide = wide[["Total"]]
    return wide.rename_axis(index=None, columns=None)


def _format(hours: pd.DataFrame) -> pd.DataFrame:
    return hours.map(duration, na_action="ignore").fillna("")


def _caveats(entries: Iterable[Entry], backend: str) -> Iterator[str]:
    stand_ins = defaultdict(list)
    changed = []
    for entry in entries:
        measured, _ = cost.measured_as(entry)
        if measured != entry.name:
            stand_ins[measured].append(entry.name)
        elif entry != on_backend(REGISTRY[entry.name], backend):
            changed.append(entry.name)
    for measured, names in stand_ins.items():
        yield f"Not in the cost model, so estimated from {measured}: {listing(names)}."
    if changed:
        yield f"Changed by this config, but estimated at the default settings: {listing(changed)}."


class _NotCompiled(BaseException):
    """Stops a warm-up at the first kernel that is not in Numba's cache."""


class _StopCompiler(event.Listener):
    def on_start(self, _event: event.Event) -> None:
        raise _NotCompiled

    def on_end(self, _event: event.Event) -> None:
        pass


def count_uncompiled(entries: Iterable[Entry]) -> int:
    """Count the families of searches that these classifiers need, and that are not compiled yet."""
    classes = (entry.load() for entry in entries if "numba" in entry.libraries)
    n_uncompiled = 0
    for warm_up in {kind._warm_up for kind in classes if hasattr(kind, "_warm_up")}:
        try:
            with event.install_listener("numba:compile", _StopCompiler()):
                warm_up()
        except _NotCompiled:
            n_uncompiled += 1
    return n_uncompiled
