"""The job that measures one dataset, for its row of datasets.tsv."""

import json
from pathlib import Path
from typing import Any

from symclass._files import write_atomically
from symclass.analysis.metafeatures import metafeatures
from symclass.datasets.load import load_dataset
from symclass.datasets.source import Source


def preload(arguments: dict[str, Any]) -> None:
    """Do nothing: the module's own imports are all that the job needs."""


def run(arguments: dict[str, Any]) -> None:
    """Write the dataset's shape, meta-features and notes to the JSON file `output`."""
    source = Source(**arguments["source"])
    dataset = load_dataset(source)
    X = dataset.as_matrix()
    shape = {"rows": len(X), "features": X.shape[1], "classes": len(dataset.classes)}
    facts = {"dataset": source.name, "sha256": source.sha256, **shape}
    facts |= metafeatures(X, dataset.labels)
    notes: list[str] = [
        f"Its rows are split by the {column.role} {column.name!r}."
        for column in dataset.schema.columns
        if column.role in ("group", "time")
    ]
    notes += [item.without_cells for item in dataset.notes]
    if notes:
        facts["notes"] = notes
    write_atomically(Path(arguments["output"]), json.dumps(facts) + "\n")
