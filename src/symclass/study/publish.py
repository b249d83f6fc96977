"""A study's results as a whole: collecting, reporting, publishing and restoring them."""

import json
from dataclasses import replace
from itertools import chain
from pathlib import Path

from symclass._files import replacing, write_atomically
from symclass.analysis import SCORE_TABLES
from symclass.analysis.scores import write_no_scores, write_scores
from symclass.datasets.load import load_dataset
from symclass.errors import StudyError
from symclass.reporting import build
from symclass.storage import tables
from symclass.storage.archive import (
    FORMAT,
    Archive,
    Plan,
    all_published,
    planned_replicates,
    read_plan,
    read_study,
)
from symclass.storage.records import Facts, Record, count_metafeatures
from symclass.storage.tables import PLAN_FILE, read_text, write_raw
from symclass.study.experiment import Task
from symclass.study.records import (
    checkpoint_of,
    new_record,
    read_progress,
    read_record,
    write_record,
)
from symclass.study.study import Study


def gather(study: Study) -> tuple[list[Record], list[Facts]]:
    """Return the records of the study and of its baselines, and the facts of its datasets."""
    records = list(filter(None, map(read_record, study.tasks())))
    if study.baselines:
        records += study.baselines.records(study.plan)
    return records, [_facts(study, name) for name in study.sources]


def _facts(study: Study, dataset: str) -> Facts:
    path = study.facts_path(dataset)
    if path.exists():
        return json.loads(path.read_text(encoding="utf-8"))
    source = study.sources[dataset]
    rows, features, classes = source.rows, source.features, source.classes
    if source.kind == "table":  # The planned shape of a user's table is only a guess.
        table = load_dataset(source)
        rows, features = table.as_matrix().shape
        classes = len(table.classes)
    shape = {"rows": rows, "features": features, "classes": classes}
    return {"dataset": dataset, "sha256": source.sha256, **shape}


def collect(study: Study) -> int:
    """Write the raw tables. Returns how many of the study's own replicates they hold."""
    records, datasets = gather(study)
    write_raw(study.reports, study.plan, records, datasets)
    return sum(record.experiment in study.experiments for record in records)


def collect_all(study: Study) -> None:
    """Write the raw tables of a finished study, and mark them as complete."""
    n_missing = len(list(study.tasks())) - collect(study)
    if n_missing:
        raise StudyError(f"{n_missing} records changed while the study ran. Run it again.")
    write_atomically(study.collected, study.as_json())


def report_so_far(study: Study) -> Path:
    """Write the report from whichever replicates have finished. Returns the path of its page."""
    # The default target must not mistake these tables for complete ones.
    study.collected.unlink(missing_ok=True)
    print(f"{collect(study):,} of {len(list(study.tasks())):,} replicates have a record.")
    write_scores(study.reports)
    return build.build_report(study.reports)


def rebuild(study: Study) -> Path:
    """Write the report from the published results, with no data and no training."""
    if not (study.published / PLAN_FILE).exists():
        raise StudyError(f"{study.published} holds no published study. Is `--configfile` right?")
    records, datasets = read_study(study.published)
    study.collected.unlink(missing_ok=True)
    write_raw(study.reports, read_plan(study.published), records, datasets)
    if not copy_scores(study.published, study.reports):
        write_no_scores(study.reports)
    return build.build_report(study.reports)


def copy_scores(source: Path, target: Path) -> bool:
    """Copy the score tables between two folders. Returns False if `source` has none."""
    if not all((source / name).exists() for name in SCORE_TABLES):
        return False
    for name in SCORE_TABLES:
        write_atomically(target / name, read_text(source / name))
    return True


def publish(study: Study) -> str:
    """Add the study's new replicates to the archive, and publish its report if it is finished.

    An unfinished study is published as its study.json alone. Returns a message for the user.
    """
    records, datasets = gather(study)
    if not any(record.experiment in study.experiments for record in records):
        raise StudyError(
            f"No replicate of {study.name!r} has finished: there is nothing to publish."
        )
    archive = Archive(study.published.parent)
    plan = study.plan | {"format": FORMAT}

    old_plan, old_results = None, None
    if (study.published / tables.PLAN_FILE).exists():
        old_plan = read_plan(study.published)
        old_results = read_study(study.published)
        if set(planned_replicates(plan)) < set(planned_replicates(old_plan)):
            # The config runs only a part of the published study, which keeps its wider plan.
            plan = old_plan | {"format": FORMAT}
        _refuse_losses(study.published, old_results[0], plan)
        # This moves a study of format 1 into the archive. It comes first, so that the published
        # records are kept in preference to local reruns of them.
        archive.add(*old_results)
    n_added = archive.add(records, datasets)

    results = archive.results_of(plan)
    n_published = len(results[0])
    n_missing = len(list(planned_replicates(plan))) - n_published
    if not n_missing or plan != old_plan:
        # The new folder replaces the old one only when it is complete.
        with replacing(study.published) as folder:
            folder.mkdir()
            if not n_missing:
                tables.write_raw(folder, plan, *results)
                unchanged = old_plan and results == old_results and _same_scoring(old_plan, plan)
                _write_report(
                    folder, study.published if unchanged else _local_report(study, folder)
                )
            write_atomically(folder / tables.PLAN_FILE, tables.plan_text(plan))
    state = "it is finished"
    if n_missing:
        state = f"{n_missing:,} are still missing, so it has no report yet"
    return f"Added {n_added:,} replicates. {study.published} has {n_published:,}; {state}."


def _same_scoring(first: Plan, second: Plan) -> bool:
    """Return whether two plans give the same score tables from the same results."""
    keys = ("seed", "meta_runs", "min_completed", "dataset_hours")
    return all(first[key] == second[key] for key in keys)


def _refuse_losses(folder: Path, published: list[Record], plan: Plan) -> None:
    planned = set(planned_replicates(plan))
    lost = [
        record
        for record in published
        if (record.experiment, record.fingerprint, record.key) not in planned
    ]
    if lost:
        example = f"{lost[0].experiment}/{lost[0].dataset}/{lost[0].replicate}"
        raise StudyError(
            f"{folder} holds {len(lost):,} replicate(s), such as {example}, that this config lacks "
            "or has other settings for. Use the published settings or another `study`, or delete "
            "that folder."
        )


def _local_report(study: Study, folder: Path) -> Path | None:
    """Return the study's local report folder, if it has the same raw tables as `folder`."""
    if not all((study.reports / name).exists() for name in tables.RAW_FILES):
        return None
    same_tables = all(
        tables.read_text(study.reports / name) == tables.read_text(folder / name)
        for name in tables.COLUMNS
    )
    if same_tables and _same_scoring(read_plan(study.reports), read_plan(folder)):
        return study.reports
    return None


def _write_report(folder: Path, scores_from: Path | None) -> None:
    """Replace the raw tables in `folder` by their report.

    The score tables take minutes to compute, so they are copied from `scores_from` if it has them.
    """
    if not (scores_from and copy_scores(scores_from, folder)):
        write_scores(folder)
    build.build_report(folder)
    for name in tables.COLUMNS:
        (folder / name).unlink()


def restore(study: Study) -> str:
    """Copy every published replicate that has this study's settings, so that a run skips it.

    A published search with fewer trials becomes a checkpoint to continue from. Returns a message.
    """
    archive = all_published(study.published.parent)
    n_restored = n_present = n_shorter = 0
    tasks = list(study.tasks())
    for task in tasks:
        published_task, record = _longest_search(task, archive)
        if record is None:
            continue
        checkpoint = published_task.checkpoint_path
        if published_task is not task:
            if not _checkpoint_is_ahead(published_task, record):
                write_atomically(checkpoint, checkpoint_of(record))
            n_shorter += 1
        elif record.is_further_than(read_record(task)) and not _checkpoint_is_ahead(task, record):
            write_atomically(checkpoint, checkpoint_of(record))
            write_record(task, replace(record, experiment=task.experiment.name))
            n_restored += 1
        else:
            n_present += 1
    if not n_restored + n_present + n_shorter:
        raise StudyError(
            f"No replicate in {study.published.parent} has this config's settings and data."
        )

    for name, source in study.sources.items():
        facts = archive.facts.get((name, source.sha256), {})
        if count_metafeatures(facts) and not study.facts_path(name).exists():
            write_atomically(study.facts_path(name), json.dumps(facts) + "\n")
    message = (
        f"Restored {n_restored:,} replicates. {n_present:,} were here already, and "
        f"{len(tasks) - n_restored - n_present:,} are not published."
    )
    if n_shorter:
        message += f" Of those, {n_shorter:,} go on from searches with fewer trials."
    return message


def _checkpoint_is_ahead(task: Task, published: Record) -> bool:
    """Return whether the local search has got further than the published one."""
    return new_record(task, read_progress(task.checkpoint_path)).is_further_than(published)


def _longest_search(task: Task, archive: Archive) -> tuple[Task, Record | None]:
    """Return the published replicate or, failing that, its longest search with fewer trials."""
    key = task.source.name, task.source.sha256, task.replicate
    for candidate in chain([task], task.shorter_searches):
        record = archive.replicates(candidate.experiment.fingerprint).get(key)
        if record:
            return candidate, record
    return task, None
