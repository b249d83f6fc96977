"""The environment of jobs and scripts: their Python, one thread, a log, and plain errors."""

import errno
import json
import logging
import os
import shlex
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import symclass
from symclass.errors import StudyError

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
_DISK_FULL = "The disk is full. Free some space and run the same command: finished trials are kept."
log = logging.getLogger("symclass")


def use_one_thread() -> None:
    """Limit the numerical libraries to one thread. Call this before NumPy is imported."""
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))


def load_job(name: str, arguments: str) -> Callable[[], None]:
    """Import the libraries of the job `name`, and return a function that runs it."""
    module = import_module(f"symclass.study.jobs.{name}")
    values = json.loads(arguments)
    module.preload(values)
    return partial(module.run, values)


def run_job(name: str, arguments: str) -> int:
    """Run a job and return its exit status. Standard error is its log."""
    console = os.dup(1)
    os.dup2(2, 1)
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    _show_each_warning_once()
    try:
        load_job(name, arguments)()
        return 0
    except StudyError as error:
        log.error(error)
    except KeyboardInterrupt:
        log.error("Interrupted. Run the same command to go on.")
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            os.write(console, f"{_DISK_FULL}\n".encode())  # The log is on the full disk too.
        else:
            log.exception("The job failed.")
    finally:
        with suppress(OSError):
            sys.stdout.flush()
    return 1


def _show_each_warning_once() -> None:
    # Python's "once" filter forgets what it has shown whenever a library changes the filters.
    seen: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        text = f"{category.__name__}: {message}"
        if text not in seen:
            seen.add(text)
            log.warning(text)

    warnings.showwarning = show


@contextmanager
def logged(log_path: str) -> Iterator[None]:
    """Wrap one of the workflow's scripts, sending its errors to the rule's log file.

    A StudyError is logged as its message alone, and any other error with its traceback.
    """
    use_one_thread()
    if "" not in sys.path:
        sys.path.append("")  # A user's classifier may be a module in the working folder.
    with Path(log_path).open("w", encoding="utf-8") as file, redirect_stderr(file):
        try:
            yield
        except StudyError as error:
            print(error, file=file)
            sys.exit(1)
        except Exception:
            traceback.print_exc()
            sys.exit(1)


def put_this_python_first() -> None:
    """Make the jobs' `python3` this interpreter, even if its environment was never activated."""
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])


def conda_shell_prefix() -> str:
    """Return the shell commands that a job runs after Snakemake activates its conda environment.

    That environment has only the libraries, since a copy of symclass in it would go stale. So
    PYTHONPATH names a folder that holds a link to this package and nothing else. PATH is set too,
    because conda may put the environment behind an active venv.
    """
    package = Path(symclass.__file__).resolve().parent
    link = Path(".snakemake", "symclass", "path", "symclass")
    if link.resolve() != package:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        with suppress(FileExistsError):  # Another job may have made it meanwhile.
            link.symlink_to(package)
    folder = shlex.quote(str(link.parent))
    return f'set -euo pipefail; export PATH="$CONDA_PREFIX/bin:$PATH" PYTHONPATH={folder}; '
