"""Titles and captions of the tables and figures. The Snakefile imports this: keep it light."""

import hashlib
import tomllib
from pathlib import Path

_HERE = Path(__file__).parent
# {"tables" or "figures": {name: {"title": ..., "caption": ...}}}
CAPTIONS = tomllib.loads((_HERE / "captions.toml").read_text(encoding="utf-8"))
for _own in CAPTIONS.values():
    _own |= {
        f"tradeoffs_{metric}": _own["tradeoffs"]
        for metric in ("balanced_accuracy", "log_loss", "auc")
    }


def source_digest() -> str:
    """Changes with the code behind a report. Snakemake does not watch imported modules."""
    files = [*_HERE.rglob("*"), *_HERE.with_name("analysis").rglob("*")]
    sources = sorted(path for path in files if path.suffix in {".py", ".toml", ".j2", ".css"})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
