"""Reports: on a study, in `build` and `topics/`, and on a user's model.

The Snakefile imports this module, so it uses only the standard library.
"""

import hashlib
import json
from pathlib import Path

CAPTIONS_FILE = "captions.json"


def read_captions(folder: Path | str) -> dict[str, dict[str, dict[str, str]]]:
    """Return the title and caption of each table and figure of the study report in `folder`.

    The keys are "tables" or "figures", and then a name. There are none before a report is built.
    """
    path = Path(folder, CAPTIONS_FILE)
    return json.loads(path.read_bytes()) if path.exists() else {}


def source_digest() -> str:
    """Return a hash of the code behind a report, since Snakemake does not watch imported code."""
    package = Path(__file__).parent
    files = [*package.rglob("*"), *package.with_name("analysis").rglob("*")]
    sources = sorted(path for path in files if path.suffix in {".py", ".txt", ".j2"})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
