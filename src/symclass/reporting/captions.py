"""Titles and captions of the tables and figures. The Snakefile imports this: keep it light."""

import hashlib
import tomllib
from pathlib import Path

from symclass.search.measures import MEASURES

_HERE = Path(__file__).parent
# {"tables" or "figures": {name: {"title": ..., "caption": ...}}}
CAPTIONS = tomllib.loads((_HERE / "captions.toml").read_text(encoding="utf-8"))
# These come again, as NAME_METRIC, for each of a study's metrics after its first.
_FOR_EACH_METRIC = {"critical_difference", "pairwise", "tradeoffs"}
for _own in CAPTIONS.values():
    _own |= {
        f"{name}_{metric}": text | {"title": f"{text['title']}, by {measure.name}"}
        for name, text in _own.items()
        if name in _FOR_EACH_METRIC
        for metric, measure in MEASURES.items()
    }


def source_digest() -> str:
    """Changes with the code behind a report. Snakemake does not watch imported modules."""
    files = [*_HERE.rglob("*"), *_HERE.with_name("analysis").rglob("*")]
    sources = sorted(path for path in files if path.suffix in {".py", ".toml", ".j2", ".css"})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
