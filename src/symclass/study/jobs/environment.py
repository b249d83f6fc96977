"""Making sure that jobs find the right Python, and this copy of symclass."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

import symclass


def put_this_python_first() -> None:
    """The jobs call `python3`, also when Snakemake's own environment was never activated."""
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])


def conda_shell_prefix() -> str:
    """What a job's shell runs once Snakemake has activated its conda environment.

    Where another environment was active, conda puts the new one at that one's place in PATH,
    which may be behind a venv.
    """
    package = shlex.quote(str(_lend_package()))
    return f'set -euo pipefail; export PATH="$CONDA_PREFIX/bin:$PATH" PYTHONPATH={package}; '


def _lend_package() -> Path:
    """A folder for PYTHONPATH that holds this package, and nothing that is installed beside it.

    A conda environment has only the libraries: a copy of symclass in it would go stale.
    """
    package = Path(symclass.__file__).resolve().parent
    link = Path(".snakemake", "symclass", "path", "symclass")
    if link.resolve() != package:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(package)
    return link.parent
