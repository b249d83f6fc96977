"""Collecting a study's records into raw tables, and reporting on a partial or published study."""

import json
from pathlib import Path

from symclass._errors import StudyError
from symclass._files import write_atomically
from symclass.analysis import SCORE_TABLES
from symclass.analysis.scores import write_no_scores, write_scores
from symclass.datasets.load import load_dataset
from symclass.reporting import build
from symclass.storage.archive import read_plan, read_study
from symclass.storage.records import Facts, Record
from symclass.storage.tables import PLAN_FILE, read_text, write_raw
from symclass.study.records import read_record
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
    return sum(record["experiment"] in study.experiments for record in records)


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
