"""Adding a study's results to the archive, and taking published results back as one's own."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from symclass._errors import StudyError
from symclass._files import replacing, write_atomically
from symclass.storage import archive, tables
from symclass.storage.archive import Archive, key_of
from symclass.storage.records import Record, is_ahead, is_measured
from symclass.storage.studies import Plan, Published, is_flat, planned, read_plan, read_study, view
from symclass.study.config.experiment import Task
from symclass.study.config.study import Study
from symclass.study.results.checkpoint import checkpoint_of, read_progress
from symclass.study.results.records import read_record, write_record
from symclass.study.results.reports import copy_scores, gathered


def publish(study: Study) -> str:
    """Add the new replicates to the archive, and write the report if the study is then finished.

    An unfinished study has only its study.json, which more replicates leave as it is.
    """
    found, datasets = gathered(study)
    store, plan = Archive(study.published.parent), study.plan | {"format": archive.FORMAT}
    if not any(record["experiment"] in study.experiments for record in found):
        raise StudyError(
            f"No replicate of {study.name!r} has finished: there is nothing to publish."
        )
    old = read_plan(study.published) if (study.published / tables.PLAN_FILE).exists() else None
    if old:
        earlier, facts = read_study(study.published)
        if _replicates(plan) < _replicates(old):  # The config runs a part of the published study.
            plan = old | {"format": archive.FORMAT}
        _refuse_losses(study.published, earlier, plan)
        if is_flat(old):  # First, so that the published results keep their times.
            store.add(earlier, facts)
    added = store.add(found, datasets)
    found, datasets = view(plan, store)
    missing = len(_replicates(plan)) - len(found)
    if not missing:
        # Scores take minutes, so those of the same runs are taken over.
        same_runs = not added and old and _basis(old) == _basis(plan)
        with _replacing(study.published, plan) as folder:
            tables.write_raw(folder, plan, found, datasets)
            _write_report(folder, study.published if same_runs else _scored_alike(study, folder))
    elif plan != old:
        with _replacing(study.published, plan):
            pass
    state = (
        f"{missing:,} are still missing, so it has no report yet" if missing else "it is finished"
    )
    return f"Added {added:,} replicates. {study.published} has {len(found):,}; {state}."


def _replicates(plan: Plan) -> set[tuple[str, str, archive.Key]]:
    return set(planned(plan))


def _basis(plan: Plan) -> list[object]:
    """All of a plan that its score tables depend on."""
    settings = ("seed", "meta_runs", "min_completed", "dataset_hours")
    return [_replicates(plan), *(plan[key] for key in settings)]


def _refuse_losses(folder: Path, earlier: list[Record], plan: Plan) -> None:
    kept = _replicates(plan)
    lost = [r for r in earlier if (r["experiment"], r["fingerprint"], key_of(r)) not in kept]
    if lost:
        example = "/".join(map(str, tables.record_key(lost[0])))
        raise StudyError(
            f"{folder} holds {len(lost):,} replicate(s), such as {example}, that this config lacks "
            "or has other settings for. Use the published settings or another `study`, or delete "
            "that folder."
        )


@contextmanager
def _replacing(folder: Path, plan: Plan) -> Iterator[Path]:
    """A new folder for `plan`, built aside and swapped in, so that a failure leaves the old one."""
    with replacing(folder) as new:
        new.mkdir()
        yield new
        write_atomically(new / tables.PLAN_FILE, tables.plan_text(plan))


def _scored_alike(study: Study, raw: Path) -> Path | None:
    """The study's own report, if it was made from the very tables in `raw`."""
    if not all((study.reports / name).exists() for name in tables.RAW_FILES):
        return None
    alike = _basis(read_plan(study.reports)) == _basis(read_plan(raw)) and all(
        tables.read_text(study.reports / name) == tables.read_text(raw / name)
        for name in tables.COLUMNS
    )
    return study.reports if alike else None


def _write_report(folder: Path, scored: Path | None) -> None:
    """Turn a folder of raw tables into one of their report alone.

    They are the archive's records, and not local reruns of them, so `rebuild` gives the same.
    """
    from symclass.analysis.scores import write_scores
    from symclass.reporting.build import build_report

    if not (scored and copy_scores(scored, folder)):
        write_scores(folder)
    build_report(folder)
    for name in tables.COLUMNS:
        (folder / name).unlink()


def restore(study: Study) -> str:
    """Take every published replicate with this config's settings, so that a run skips them."""
    published, tasks = Published(study.published.parent), list(study.tasks())
    usable: list[tuple[Task, Record]] = []
    shorter: list[tuple[Task, Record]] = []
    for task in tasks:
        if longest := _longest_search(task, published):
            (usable if longest[0] is task else shorter).append(longest)
    for task, record in shorter:
        write_atomically(task.checkpoint_path, checkpoint_of(record))
    if not usable and not shorter:
        raise StudyError(
            f"No replicate in {study.published.parent} has this config's settings and data."
        )
    new = [(task, record) for task, record in usable if is_ahead(record, read_record(task))]
    for task, record in new:
        begun = len(read_progress(task.checkpoint_path).trials)
        if record["status"] == "complete" or record["n_trials"] >= begun:
            write_atomically(task.checkpoint_path, checkpoint_of(record))
        write_record(task, record)
    for name, source in study.sources.items():
        facts, path = published.facts(name, source.sha256), study.facts_path(name)
        if facts and is_measured(facts) and not path.exists():
            write_atomically(path, json.dumps(facts) + "\n")
    return (
        f"Restored {len(new):,} replicates. {len(usable) - len(new):,} were here already, and "
        f"{len(tasks) - len(usable):,} are not published."
    ) + f" Of those, {len(shorter):,} go on from searches with fewer trials." * bool(shorter)


def _longest_search(task: Task, published: Published) -> tuple[Task, Record] | None:
    """The replicate itself if it is published, or else its longest search with fewer trials."""
    for each in chain([task], task.with_fewer_trials):
        if record := published.record(task.experiment.name, *each.archived_as):
            return each, record
    return None
