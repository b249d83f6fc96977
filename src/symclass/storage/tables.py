"""A study's flat tables, from its records and back again."""

import csv
import gzip
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from symclass._files import write_atomically
from symclass.storage import records
from symclass.storage.records import Facts, Record, naming_damage

FORMAT = 1
PLAN_FILE = "study.json"

_KEY = {"experiment": str, "dataset": str, "replicate": int}
# Each file's columns and their types. The datasets' meta-features follow these.
COLUMNS: dict[str, dict[str, type]] = {
    "trials.tsv.gz": _KEY | records.TRIAL_FIELDS,
    "replicates.tsv": {
        **_KEY,
        "status": str,
        **records.USAGE_FIELDS,
        "n_trials": int,
        **records.OUTCOME_FIELDS,
        **dict.fromkeys(("protocol", "backend", "fingerprint", "versions", "cpu"), str),
        **records.PROBABILITY_FIELDS,
    },
    "datasets.tsv": {"dataset": str, "sha256": str, "rows": int, "features": int, "classes": int},
    "details.tsv.gz": _KEY | records.DETAIL_FIELDS,
}
TRIALS, REPLICATES, DATASETS, DETAILS = COLUMNS
RAW_FILES = (*COLUMNS, PLAN_FILE)
_JSON_COLUMNS = ("params", "formula", "versions", "notes", *records.DETAIL_FIELDS)


def table_texts(found: Iterable[Record], datasets: Sequence[Facts]) -> dict[str, str]:
    """The text of each table, by its file's name. The same records always give the same text."""
    trials, replicates, details = (_Table(COLUMNS[name]) for name in (TRIALS, REPLICATES, DETAILS))
    for record in found:
        if record.keys() & records.DETAIL_FIELDS:
            details.add(record)
        replicates.add(record)
        key = {name: record[name] for name in _KEY}
        for trial in record["trials"]:
            trials.add(key | trial)
    measures = (name for row in datasets for name in row)
    described = _Table(dict.fromkeys([*COLUMNS[DATASETS], *measures]))
    for row in datasets:
        described.add(row)
    tables = trials, replicates, described, details
    return {name: table.text() for name, table in zip(COLUMNS, tables, strict=True)}


def write_raw(
    folder: Path, plan: Mapping[str, Any], found: Iterable[Record], datasets: Sequence[Facts]
) -> None:
    for name, text in table_texts(found, datasets).items():
        content = text.encode()
        write_atomically(
            folder / name, gzip.compress(content, 6, mtime=0) if name.endswith(".gz") else content
        )
    write_atomically(folder / PLAN_FILE, plan_text({**plan, "format": FORMAT}))


def plan_text(plan: Mapping[str, Any]) -> str:
    return json.dumps(plan, indent=1) + "\n"


def read_text(path: Path) -> str:
    """A table's text, whole: a cut file would otherwise pass for a smaller study."""
    if path.name == DETAILS and not path.exists():  # Earlier releases had none.
        return _Table(COLUMNS[DETAILS]).text()
    with naming_damage(path):
        content = path.read_bytes()
        text = (gzip.decompress(content) if path.suffix == ".gz" else content).decode()
        if not text.endswith("\n"):
            raise ValueError("its last line is cut")
    return text


def read_datasets(folder: Path) -> list[Facts]:
    """The `datasets` that `write_raw` was given."""
    return _read_rows(folder / DATASETS)


def read_records(folder: Path) -> list[Record]:
    """The records that `write_raw` was given."""
    digests = {row["dataset"]: row["sha256"] for row in read_datasets(folder)}
    trials = defaultdict(list)
    for row in _read_rows(folder / TRIALS):
        trials[tuple(row.pop(name) for name in _KEY)].append(row)
    found, details = [], {record_key(row): row for row in _read_rows(folder / DETAILS)}
    for row in _read_rows(folder / REPLICATES):
        with naming_damage(folder / DATASETS):
            sha256 = digests[row["dataset"]]
        own = trials.pop(record_key(row), [])
        row |= details.get(record_key(row), {})
        row = {k: v for k, v in row.items() if v is not None or k not in records.EXTRA_FIELDS}
        found.append({"format": records.FORMAT, **row, "sha256": sha256, "trials": own})
    if trials:
        with naming_damage(folder / REPLICATES):
            raise ValueError(f"it lacks replicates that {TRIALS} has")
    return found


def record_key(record: Record) -> tuple[Any, ...]:
    return tuple(record[name] for name in _KEY)


class _Table:
    def __init__(self, columns: Iterable[str]) -> None:
        self._columns = list(columns)
        self._buffer = io.StringIO()
        self._writer = csv.writer(self._buffer, delimiter="\t", lineterminator="\n")
        self._writer.writerow(self._columns)

    def add(self, row: Mapping[str, Any]) -> None:
        self._writer.writerow([_cell(name, row.get(name)) for name in self._columns])

    def text(self) -> str:
        return self._buffer.getvalue()


def _cell(column: str, value: Any) -> Any:
    if value is None or value != value:  # NaN
        return ""
    return json.dumps(value) if column in _JSON_COLUMNS else value


def _read_rows(path: Path) -> list[dict[str, Any]]:
    kinds = COLUMNS[path.name]

    def value(column: str, text: str) -> Any:
        if not text:
            return None
        # The columns that no format lists are meta-features, all numbers.
        return json.loads(text) if column in _JSON_COLUMNS else kinds.get(column, json.loads)(text)

    csv.field_size_limit(2**31 - 1)  # A formula of many classes is one long cell.
    header, *rows = csv.reader(io.StringIO(read_text(path), newline=""), delimiter="\t")
    with naming_damage(path):
        return [
            {column: value(column, text) for column, text in zip(header, row, strict=True)}
            for row in rows
        ]
