import hashlib
import json
import lzma
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from studies import QUICK, ROOT, SYMBOLIC, local_study, records, results

from symclass.analysis.collect import read_raw
from symclass.errors import StudyError
from symclass.storage.archive import read_study
from symclass.storage.tables import RAW_FILES, read_records
from symclass.study.jobs.replicate import run_replicate
from symclass.study.publish import collect, publish, rebuild, restore
from symclass.study.records import read_progress, read_record

CONFIG = {
    "study": "sample",
    "datasets": ["builtin_iris"],
    "replicates": 2,
    "trials": 4,
    "classifiers": QUICK,
    "experiments": {"NA": {"classifiers": SYMBOLIC}},
}
SAMPLES = ROOT / "tests/fixtures/study-format-1"
PUBLISHED = Path("reports/published")


@pytest.fixture(autouse=True)
def tables_only(tmp_path, monkeypatch):
    """A scratch folder, and no drawing: the workflow's tests and the report's own see to that."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("symclass.reporting.build.write_figure", lambda *_: None)
    monkeypatch.setattr("symclass.reporting.build.write_pages", lambda *_: None)


def stored():
    return {path: path.read_bytes() for path in PUBLISHED.rglob("*") if path.is_file()}


def as_dicts(records):
    return [record.as_dict() for record in records]


def published_replicates(study):
    return read_raw(study.published).replicates["replicate"].tolist()


def run(numbers, **changes):
    study = local_study(CONFIG | changes)
    for replicate in numbers:
        run_replicate(study.task("NA", "builtin_iris", replicate))
    return study


def test_raw_tables_hold_the_whole_of_each_record():
    study = run([0, 1])
    collect(study)
    first = [(study.reports / name).read_bytes() for name in RAW_FILES]
    assert as_dicts(read_records(study.reports)) == list(records(Path()).values())
    raw = read_raw(study.reports)
    trials = [trial for record in records(Path()).values() for trial in record["trials"]]
    assert raw.trials["score"].tolist() == [trial["score"] for trial in trials]
    assert set(raw.trials["experiment"]) == {"NA"}
    collect(study)
    assert [(study.reports / name).read_bytes() for name in RAW_FILES] == first


def test_records_of_other_settings_stay_out_of_the_tables():
    run([0, 1])
    study = run([1], seed=7)
    assert collect(study) == 1
    assert read_raw(study.reports).replicates["replicate"].tolist() == [1]


def test_a_published_study_reads_as_its_flat_tables_do():
    study = run([0, 1])
    collect(study)
    assert publish(study) == "Added 2 replicates. reports/published/sample has 2; it is finished."
    assert read_study(study.published) == read_study(study.reports)
    for ours, flat in zip(read_raw(study.published)[:3], read_raw(study.reports), strict=False):
        pd.testing.assert_frame_equal(ours, flat)


def test_publishing_more_adds_one_file_and_changes_none():
    publish(run([0], replicates=3))
    before = stored()
    assert [path.name for path in (PUBLISHED / "sample").iterdir()] == ["study.json"]
    shutil.rmtree("results")
    study = run([0, 1], replicates=3)  # Replicate 0 again, with other times.
    assert publish(study).startswith("Added 1 ")
    assert before.items() < stored().items()
    assert len(stored()) == len(before) + 1
    before = stored()
    assert publish(study).startswith("Added 0 ")
    assert stored() == before


def test_a_finished_report_is_of_the_archive_and_not_of_a_rerun():
    publish(run([0]))
    shutil.rmtree("results")
    study = run([0, 1])
    publish(study)
    before = stored()
    publish(study)
    assert stored() == before
    rebuild(study)
    for table in (study.published / "tables").iterdir():
        assert (study.reports / "tables" / table.name).read_bytes() == table.read_bytes()


def test_two_peoples_additions_merge_without_a_conflict():
    def git(*arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *who, *arguments], check=True, capture_output=True)

    def commit(study):
        publish(study)
        shutil.rmtree("results")
        git("add", "reports/published")
        git("commit", "--message", "Publish")
        return study

    git("init", "--initial-branch", "one")
    study = commit(run([0], replicates=5))
    git("branch", "other")
    commit(run([1, 2], replicates=3))  # A config that is only a part of the published study.
    git("switch", "other")
    commit(run([2, 3], replicates=5))
    git("merge", "one")
    assert published_replicates(study) == [0, 1, 2, 3]


def test_studies_share_their_replicates_and_restore_each_others():
    publish(run([0, 1]))
    archived, original = set(stored()), results(Path())
    shutil.rmtree("results")
    experiments = {"renamed": {"classifiers": SYMBOLIC}}
    wider = local_study(CONFIG | {"study": "wider", "replicates": 3, "experiments": experiments})
    assert restore(wider) == "Restored 2 replicates. 0 were here already, and 1 are not published."
    assert [r | {"experiment": "NA"} for r in results(Path()).values()] == list(original.values())
    assert publish(wider).startswith("Added 0 ")
    assert set(stored()) - archived == {wider.published / "study.json"}
    assert published_replicates(wider) == [0, 1]
    with pytest.raises(StudyError, match="No replicate in reports/published has"):
        restore(run([], seed=7))


def test_publishing_never_drops_a_replicate():
    with pytest.raises(StudyError, match="nothing to publish"):
        publish(run([]))
    publish(run([0]))
    before = stored()
    with pytest.raises(StudyError, match=r"NA/builtin_iris/0, that this config lacks"):
        publish(run([0], seed=7))
    assert stored() == before
    shutil.rmtree("results")
    publish(study := run([1]))
    assert published_replicates(study) == [0, 1]
    assert sorted(path.name for path in PUBLISHED.iterdir()) == ["_archive", "sample"]


def publish_in_format_1(replicates):
    study = run(replicates)
    collect(study)
    shutil.move(study.reports, study.published)
    return study


def test_a_study_published_in_format_1_is_restored_rebuilt_and_moved_to_the_archive():
    PUBLISHED.mkdir(parents=True)
    study = publish_in_format_1([0])
    (first,) = records(Path()).values()
    shutil.rmtree("results")
    rebuild(study)
    assert as_dicts(read_records(study.reports)) == [first]
    assert restore(run([], study="another")).startswith("Restored 1 ")
    publish(run([0, 1]))
    assert not (study.published / "trials.tsv.gz").exists()
    assert read_study(study.published)[0][0].as_dict() == first


@pytest.mark.parametrize(
    "harm", [lambda b: b[:-9], lambda b: b"", lambda b: b[:40] + b"\xff" + b[41:]]
)
@pytest.mark.parametrize(
    ("flat", "pattern"),
    [
        *((True, f"sample/{name}") for name in RAW_FILES),
        *(
            (False, name)
            for name in ("_archive/datasets/*", "_archive/????????????????/*", "*/*.json")
        ),
    ],
)
def test_a_cut_or_damaged_file_is_named(flat, pattern, harm):
    PUBLISHED.mkdir(parents=True)
    study = publish_in_format_1([0]) if flat else run([0])
    if not flat:
        publish(study)
    (path,) = PUBLISHED.glob(pattern)
    path.write_bytes(harm(path.read_bytes()))
    for target in (publish, restore, rebuild, lambda study: read_raw(study.published)):
        with pytest.raises(StudyError, match=re.escape(f"{path} is missing, cut short or damaged")):
            target(study)


def test_a_published_time_out_is_continued_elsewhere():
    study = run([0])
    whole, task = results(Path()), study.task("NA", "builtin_iris", 0)
    record = read_record(task).as_dict()
    cut = {"status": "timed_out", "n_trials": 2, "trials": record["trials"][:2]}
    task.record_path.write_text(json.dumps(record | cut))
    publish(study)
    shutil.rmtree("results")
    restore(study)
    resumed = run_replicate(task).as_dict()
    assert resumed["trials"][:2] == record["trials"][:2]  # They keep their old times.
    assert results(Path()) == whole


@pytest.mark.parametrize("trials", [4, 5])
def test_restoring_a_time_out_keeps_a_search_that_got_further_here(trials):
    study = run([0])
    task = study.task("NA", "builtin_iris", 0)
    record = read_record(task).as_dict()
    cut = {"status": "timed_out", "n_trials": 2, "trials": record["trials"][:2]}
    task.record_path.write_text(json.dumps(record | cut))
    publish(study)
    run([0], seed=7)  # This replaces the record, so only the checkpoint has the four trials.
    restore(run([], trials=trials))
    assert len(read_progress(task.checkpoint_path).trials) == 4
    assert read_record(task) is None


def test_stored_samples_of_format_1_still_open():
    (record,) = read_records(SAMPLES)
    assert record.as_dict() == {"cpu": None} | json.loads((SAMPLES / "record.json").read_text())
    progress = read_progress(SAMPLES / "checkpoint.jsonl")
    assert progress.trials == record.trials
    assert progress.outcome["formula"] == record.formula
    assert len(read_raw(SAMPLES).trials) == 4


def test_the_stored_sample_of_format_2_still_opens():
    assert read_study(ROOT / "tests/fixtures/study-format-2/sample") == read_study(SAMPLES)


def test_an_archive_file_with_a_changed_score_is_refused_by_name():
    publish(study := run([0]))
    (path,) = PUBLISHED.glob("_archive/????????????????/*")
    content = json.loads(lzma.decompress(path.read_bytes()))
    content["items"][0]["score"] = 0.123
    path.write_bytes(lzma.compress(json.dumps(content, separators=(",", ":")).encode()))
    for target in (publish, restore, rebuild):
        with pytest.raises(StudyError, match=f"{re.escape(str(path))}.*digest in its name"):
            target(study)


def test_a_newer_archive_is_refused():
    publish(study := run([0]))
    content = b'{"format": 3}'
    name = f"{hashlib.sha256(content).hexdigest()[:16]}.json.xz"
    next(PUBLISHED.rglob("*.xz")).with_name(name).write_bytes(lzma.compress(content))
    with pytest.raises(StudyError, match="newer symclass"):
        read_raw(study.published)


def test_a_newer_format_is_refused():
    task = run([]).task("NA", "builtin_iris", 0)
    task.record_path.parent.mkdir(parents=True)
    task.record_path.write_text('{"format": 2}')
    with pytest.raises(StudyError, match="newer symclass"):
        read_record(task)
