"""Running a study: its config, the jobs that are due, their results, and publishing them."""

from pathlib import Path


def workflow_root() -> Path:
    """Return the folder of the Snakefile: inside an installed package, or the top of a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]
