"""Making sure that jobs find the right Python, and this copy of symclass."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import symclass


def prepare_environment(with_conda: bool) -> None:
    # The jobs call `python3`, also when Snakemake's own environment was never activated.
    _prepend("PATH", Path(sys.executable).parent)
    if with_conda:
        # A conda environment holds only the libraries: a copy of symclass in it would go stale.
        # The link lends it the package, and nothing else that is installed beside the package.
        package = Path(symclass.__file__).resolve().parent
        link = Path(".snakemake", "symclass", "path", "symclass").absolute()
        if link.resolve() != package:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            with suppress(FileExistsError):
                link.symlink_to(package)
        _prepend("PYTHONPATH", link.parent)


def _prepend(variable: str, folder: Path) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))
