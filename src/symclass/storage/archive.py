"""Published studies, and the archive that holds their results.

A replicate is identified by what produced it, and not by a study: its experiment's fingerprint,
its dataset's name and checksum, and its number. The name is part of the key because the seed of the
split is derived from it. The archive's files are written once and never changed:

    _archive/FINGERPRINT/DIGEST.json.xz    the replicates that one `publish` added
    _archive/datasets/DIGEST.json.xz       the facts of the datasets that it added

DIGEST is a hash of the file's content, so the files that two people add never collide in git. A
file holds many replicates, because they compress better together.

A study's folder has a study.json, its plan. In format 1 the results lie beside it as flat tables.
In format 2 the plan only names replicates, and the archive holds them.
"""

import hashlib
import json
import lzma
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from symclass._files import write_atomically
from symclass.search.trials import Trial
from symclass.storage import tables
from symclass.storage.records import (
    Facts,
    Key,
    Record,
    count_metafeatures,
    reporting_damage,
    require_known_format,
)

FORMAT = 2
FOLDER = "_archive"  # A study's name cannot begin with an underscore, so this cannot clash.
_FACTS_FOLDER = "datasets"
_SUFFIX = ".json.xz"

Plan = Mapping[str, Any]  # The content of study.json.


class Archive:
    """The archive in `published`, a folder of published studies. Each file is read only once."""

    def __init__(self, published: Path) -> None:
        self.folder = published / FOLDER
        self.replicates = cache(self._read_replicates)

    def _read_replicates(self, fingerprint: str) -> dict[Key, Record]:
        records: dict[Key, Record] = {}
        for item in self._read(fingerprint):
            record = _unpack_trials(item)
            if record.is_further_than(records.get(record.key)):
                records[record.key] = record
        return records

    @cached_property
    def facts(self) -> dict[tuple[str, str], Facts]:
        """The most complete facts of each dataset, by its name and checksum."""
        # Of rows with the same key the last one stays, and of equally complete rows the first.
        rows = sorted(self._read(_FACTS_FOLDER), key=count_metafeatures, reverse=True)
        return {(row["dataset"], row["sha256"]): row for row in reversed(rows)}

    def include(
        self, records: Iterable[Record], datasets: Iterable[Facts]
    ) -> dict[str, list[dict[str, Any]]]:
        """Take in, in memory only, whatever is new or further than what the archive has.

        Returns those items as they would be stored, by the name of their subfolder.
        """
        new = defaultdict(list)
        for facts in datasets:
            key = facts["dataset"], facts["sha256"]
            known = self.facts.get(key)
            if known is None or count_metafeatures(facts) > count_metafeatures(known):
                self.facts[key] = facts
                new[_FACTS_FOLDER].append(facts)
        for record in sorted(records, key=lambda record: record.key):
            stored = self.replicates(record.fingerprint)
            if record.is_further_than(stored.get(record.key)):
                stored[record.key] = record
                new[record.fingerprint].append(_pack_trials(record))
        return new

    def add(self, records: Iterable[Record], datasets: Iterable[Facts]) -> int:
        """Write whatever is new or further than what is stored. Returns the replicates added."""
        new = self.include(records, datasets)
        for subfolder, items in new.items():
            content = json.dumps({"format": FORMAT, "items": items}, separators=(",", ":")).encode()
            write_atomically(self.folder / subfolder / _file_name(content), lzma.compress(content))
        return sum(len(items) for subfolder, items in new.items() if subfolder != _FACTS_FOLDER)

    def results_of(self, plan: Plan) -> tuple[list[Record], list[Facts]]:
        """Return the stored records of a plan's replicates, and the facts of its datasets."""
        records = [
            replace(self.replicates(fingerprint)[key], experiment=experiment)
            for experiment, fingerprint, key in planned_replicates(plan)
            if key in self.replicates(fingerprint)
        ]
        with reporting_damage(self.folder / _FACTS_FOLDER):
            return records, [self.facts[name, plan["sha256"][name]] for name in plan["datasets"]]

    def _read(self, subfolder: str) -> Iterator[dict[str, Any]]:
        for path in sorted((self.folder / subfolder).glob(f"*{_SUFFIX}")):
            with reporting_damage(path):
                text = lzma.decompress(path.read_bytes())
                if path.name != _file_name(text):
                    raise ValueError("its content does not match the digest in its name")
                content = json.loads(text)
                require_known_format(content["format"], FORMAT, path)
                items = content["items"]
            yield from items


def _file_name(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16] + _SUFFIX


def _pack_trials(record: Record) -> dict[str, Any]:
    """Store the trials by column, which compresses a third better.

    The experiment's name is left out, because each study chooses its own.
    """
    item = record.as_dict()
    item["trials"] = {
        name: [trial[name] for trial in item["trials"]] for name in Trial.__annotations__
    }
    del item["experiment"]
    return item


def _unpack_trials(item: dict[str, Any]) -> Record:
    columns = item["trials"]
    rows = zip(*columns.values(), strict=True)
    trials = [dict(zip(columns, row, strict=True)) for row in rows]
    return Record.from_dict(item | {"trials": trials})


def read_plan(folder: Path) -> dict[str, Any]:
    """Return the content of the study.json in `folder`."""
    path = folder / tables.PLAN_FILE
    with reporting_damage(path):
        plan = json.loads(path.read_bytes())
        require_known_format(plan["format"], FORMAT, path)
    return plan


def has_flat_tables(plan: Plan) -> bool:
    """Return whether a study's results lie in its own folder, and not in the archive."""
    return plan["format"] == tables.FORMAT


def count_replicates(plan: Plan, dataset: str) -> int:
    """Return how many replicates of a dataset each experiment of the plan runs."""
    return plan.get("fewer_replicates", {}).get(dataset, plan["replicates"])


def planned_replicates(plan: Plan) -> Iterator[tuple[str, str, Key]]:
    """Yield the experiment's name, its fingerprint and the key of each replicate of a plan."""
    for name, experiment in plan["experiments"].items():
        for dataset in plan["datasets"]:
            for replicate in range(count_replicates(plan, dataset)):
                yield name, experiment["fingerprint"], (dataset, plan["sha256"][dataset], replicate)


def read_study(folder: Path) -> tuple[list[Record], list[Facts]]:
    """Return the records of the study in `folder` and its datasets' facts, in either format."""
    plan = read_plan(folder)
    if has_flat_tables(plan):
        return tables.read_records(folder), tables.read_datasets(folder)
    parent = folder / ".." if folder.name in ("", "..") else folder.parent
    return Archive(parent).results_of(plan)


def all_published(published: Path) -> Archive:
    """Return the archive together with the results of any study published as flat tables."""
    archive = Archive(published)
    for path in sorted(published.glob(f"[!.]*/{tables.PLAN_FILE}")):
        if has_flat_tables(read_plan(path.parent)):
            archive.include(*read_study(path.parent))
    return archive
