"""Converting a study's records to its raw tables, which are TSV files, and back."""

import csv
import gzip
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any, get_args

from symclass._files import write_atomically
from symclass.search.trials import Trial
from symclass.storage.records import Facts, Record, reporting_damage

FORMAT = 1
PLAN_FILE = "study.json"

_KEY = ("experiment", "dataset", "replicate")
# These fields are stored apart from replicates.tsv, which would otherwise be too large to open.
_DETAIL_FIELDS = ("predictions", "history")
_JSON_COLUMNS = ("params", "formula", "versions", "notes", *_DETAIL_FIELDS)
_FIELD_TYPES = Record.__annotations__ | Trial.__annotations__


def _columns(names: Iterable[str]) -> dict[str, type]:
    """Return the type of each of these fields of a record or a trial: int, float or else str."""
    columns: dict[str, type] = {}
    for name in names:
        kind = (get_args(_FIELD_TYPES[name]) or [_FIELD_TYPES[name]])[0]  # `int | None` is int.
        columns[name] = kind if kind in (int, float) else str
    return columns


_NOT_IN_REPLICATES = (*_DETAIL_FIELDS, "sha256", "trials")
# The columns of each file, with their types. In datasets.tsv the meta-features follow these.
COLUMNS: dict[str, dict[str, type]] = {
    "trials.tsv.gz": _columns([*_KEY, *Trial.__annotations__]),
    "replicates.tsv": _columns(
        name for name in Record.__annotations__ if name not in _NOT_IN_REPLICATES
    ),
    "datasets.tsv": {"dataset": str, "sha256": str, "rows": int, "features": int, "classes": int},
    "details.tsv.gz": _columns([*_KEY, *_DETAIL_FIELDS]),
}
TRIALS, REPLICATES, DATASETS, DETAILS = COLUMNS
RAW_FILES = (*COLUMNS, PLAN_FILE)


def table_texts(records: Sequence[Record], datasets: Sequence[Facts]) -> dict[str, str]:
    """Return the text of each raw table, by file name. Equal records always give equal text."""
    trials = (vars(record) | vars(trial) for record in records for trial in record.trials)
    details = (vars(record) for record in records if record.predictions or record.history)
    dataset_columns = [*COLUMNS[DATASETS], *(name for row in datasets for name in row)]
    return {
        TRIALS: _to_tsv(COLUMNS[TRIALS], trials),
        REPLICATES: _to_tsv(COLUMNS[REPLICATES], map(vars, records)),
        DATASETS: _to_tsv(dict.fromkeys(dataset_columns), datasets),
        DETAILS: _to_tsv(COLUMNS[DETAILS], details),
    }


def write_raw(
    folder: Path, plan: Mapping[str, Any], records: Sequence[Record], datasets: Sequence[Facts]
) -> None:
    """Write the raw tables and study.json into `folder`."""
    for name, text in table_texts(records, datasets).items():
        content = text.encode()
        if name.endswith(".gz"):
            content = gzip.compress(content, 6, mtime=0)
        write_atomically(folder / name, content)
    write_atomically(folder / PLAN_FILE, plan_text({**plan, "format": FORMAT}))


def plan_text(plan: Mapping[str, Any]) -> str:
    """Return the text of study.json."""
    return json.dumps(plan, indent=1) + "\n"


def read_text(path: Path) -> str:
    """Return a table's text. A truncated file is refused, as it would pass for a smaller study."""
    if path.name == DETAILS and not path.exists():  # symclass 0.1 did not write this table.
        return _to_tsv(COLUMNS[DETAILS], [])
    with reporting_damage(path):
        content = path.read_bytes()
        text = (gzip.decompress(content) if path.suffix == ".gz" else content).decode()
        if not text.endswith("\n"):
            raise ValueError("its last line is cut")
    return text


def read_datasets(folder: Path) -> list[Facts]:
    """Return the `datasets` that `write_raw` was given."""
    return _read_rows(folder / DATASETS)


def read_records(folder: Path) -> list[Record]:
    """Return the `records` that `write_raw` was given."""
    checksums = {row["dataset"]: row["sha256"] for row in read_datasets(folder)}
    key_of = itemgetter(*_KEY)
    details = {key_of(row): row for row in _read_rows(folder / DETAILS)}
    trials = defaultdict(list)
    for row in _read_rows(folder / TRIALS):
        trials[key_of(row)].append({name: row[name] for name in Trial.__annotations__})

    records = []
    for row in _read_rows(folder / REPLICATES):
        row |= details.get(key_of(row), {})
        with reporting_damage(folder / DATASETS):
            row["sha256"] = checksums[row["dataset"]]
        row["trials"] = trials.pop(key_of(row), [])
        with reporting_damage(folder / REPLICATES):
            records.append(Record.from_dict(row))
    if trials:
        with reporting_damage(folder / REPLICATES):
            raise ValueError(f"it lacks replicates that {TRIALS} has")
    return records


def _to_tsv(columns: Mapping[str, Any], rows: Iterable[Mapping[str, Any]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter="\t", lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_format_cell(name, row.get(name)) for name in columns] for row in rows)
    return buffer.getvalue()


def _format_cell(column: str, value: Any) -> Any:
    if value is None or value != value:  # Only NaN differs from itself.
        return ""
    return json.dumps(value) if column in _JSON_COLUMNS else value


def _read_rows(path: Path) -> list[dict[str, Any]]:
    # A column that is not listed is a meta-feature, and its numbers are valid JSON.
    parsers = COLUMNS[path.name] | dict.fromkeys(_JSON_COLUMNS, json.loads)
    csv.field_size_limit(2**31 - 1)  # The formula for many classes is one very long cell.
    header, *rows = csv.reader(io.StringIO(read_text(path), newline=""), delimiter="\t")
    with reporting_damage(path):
        return [
            {
                column: parsers.get(column, json.loads)(text) if text else None
                for column, text in zip(header, row, strict=True)
            }
            for row in rows
        ]
