"""The published results of all studies, in files that are written once and never changed.

A replicate belongs to what made it: its experiment's fingerprint, its dataset's name and digest,
and its number. The name counts because the split's seed derives from it.

    _archive/FINGERPRINT/DIGEST.json.xz    the replicates that one `publish` added
    _archive/datasets/DIGEST.json.xz       the facts of the datasets that it added

DIGEST is that of the file's own content, so what two people add never collides in git. A file
holds many replicates, as they compress better together and would each take a disk block alone.
"""

import hashlib
import json
import lzma
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from symclass._files import write_atomically
from symclass.storage import records
from symclass.storage.records import TRIAL_FIELDS, Facts, Record, is_ahead, naming_damage

FORMAT = 2
FOLDER = "_archive"  # No study's name begins with an underscore.
_FACTS = "datasets"
_SUFFIX = ".json.xz"

Key = tuple[str, str, int]  # Within one fingerprint: the dataset's name, its digest, the number.


def key_of(record: Record) -> Key:
    return record["dataset"], record["sha256"], record["replicate"]


def keep_furthest(kept: dict[Key, Record], found: Iterable[Record]) -> None:
    """Add records to `kept`. Of two for one replicate the further stays, or else the earlier."""
    for record in found:
        if is_ahead(record, kept.get(key_of(record))):
            kept[key_of(record)] = record


class Archive:
    """The archive in a folder of published studies. It reads each file once."""

    def __init__(self, published: Path) -> None:
        self.folder = published / FOLDER
        self.replicates = cache(self._replicates)

    def _replicates(self, fingerprint: str) -> dict[Key, Record]:
        """The records of a fingerprint. They name no experiment: that is a study's own word."""
        kept: dict[Key, Record] = {}
        keep_furthest(kept, map(_unpacked, self._read(fingerprint)))
        return kept

    @cached_property
    def facts(self) -> dict[tuple[str, str], Facts]:
        """By the dataset's name and digest."""
        kept: dict[tuple[str, str], Facts] = {}
        for facts in self._read(_FACTS):
            if _adds_to(facts, kept):
                kept[facts["dataset"], facts["sha256"]] = facts
        return kept

    def add(self, found: Iterable[Record], datasets: Iterable[Facts]) -> int:
        """Store whatever is new, or further than what is here. Returns how many replicates."""
        new: dict[str, dict[Key, Record]] = defaultdict(dict)
        for record in found:
            if is_ahead(record, self.replicates(record["fingerprint"]).get(key_of(record))):
                keep_furthest(new[record["fingerprint"]], [record])
        if unknown := [facts for facts in datasets if _adds_to(facts, self.facts)]:
            self._write(_FACTS, unknown)
            del self.facts
        for fingerprint, own in new.items():
            self._write(fingerprint, [_packed(own[key]) for key in sorted(own)])
            self.replicates(fingerprint).update(own)
        return sum(map(len, new.values()))

    def _read(self, part: str) -> Iterator[dict[str, Any]]:
        for path in sorted((self.folder / part).glob(f"*{_SUFFIX}")):
            with naming_damage(path):
                text = lzma.decompress(path.read_bytes())
                if path.name != _name_of(text):
                    raise ValueError("its content does not match the digest in its name")
                content = json.loads(text)
                records.require_known_format(content["format"], FORMAT, path)
                items = content["items"]
            yield from items

    def _write(self, part: str, items: list[dict[str, Any]]) -> None:
        content = json.dumps({"format": FORMAT, "items": items}, separators=(",", ":")).encode()
        write_atomically(self.folder / part / _name_of(content), lzma.compress(content))


def _name_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16] + _SUFFIX


def _adds_to(facts: Facts, kept: dict[tuple[str, str], Facts]) -> bool:
    known = kept.get((facts["dataset"], facts["sha256"]))
    return known is None or records.is_measured(facts) > records.is_measured(known)


def _packed(record: Record) -> dict[str, Any]:
    """With a list for each field of the trials, which is a third smaller once compressed."""
    trials = {name: [trial[name] for trial in record["trials"]] for name in TRIAL_FIELDS}
    return {name: value for name, value in record.items() if name != "experiment"} | {
        "trials": trials
    }


def _unpacked(item: dict[str, Any]) -> Record:
    columns = item["trials"]
    rows = zip(*columns.values(), strict=True)
    return item | {"trials": [dict(zip(columns, row, strict=True)) for row in rows]}
