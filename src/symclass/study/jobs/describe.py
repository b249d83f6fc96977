"""Measure one dataset: its row of datasets.tsv."""

import json
from pathlib import Path
from typing import Any

from symclass._files import write_atomically
from symclass.analysis.metafeatures import metafeatures
from symclass.datasets.load import load_dataset
from symclass.datasets.source import Source


def preload(arguments: dict[str, Any]) -> None:
    """The imports above are all that it needs."""


def run(arguments: dict[str, Any]) -> None:
    source = Source(**arguments["source"])
    dataset = load_dataset(source)
    rows, features = dataset.X.shape
    shape = {"rows": rows, "features": features, "classes": len(set(dataset.y.tolist()))}
    facts = {"dataset": source.name, "sha256": source.sha256, **shape}
    facts |= metafeatures(dataset.X, dataset.y)
    split = [
        f"Its rows are split by the {role} {name!r}."
        for role in ("group", "time")
        if (name := source.options.get(role))
    ]
    facts |= {"notes": notes} if (notes := split + dataset.notes()) else {}
    write_atomically(Path(arguments["output"]), json.dumps(facts) + "\n")
