"""What every job does around its work: one thread, a quiet log, and plain errors."""

import errno
import json
import logging
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module

from symclass._errors import StudyError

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
    """Call it before NumPy is imported."""
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))


def loaded(name: str, arguments: str) -> Callable[[], None]:
    """The job, ready to run, with its libraries imported."""
    module, values = import_module(f"symclass.study.jobs.{name}"), json.loads(arguments)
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
        loaded(name, arguments)()
        return 0
    except StudyError as error:
        log.error(error)
    except KeyboardInterrupt:
        log.error("Interrupted. Run the same command to go on.")
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            os.write(console, f"{_DISK_FULL}\n".encode())  # The log is on that disk too.
        else:
            log.exception("The job failed.")
    finally:
        with suppress(OSError):
            sys.stdout.flush()
    return 1


def _show_each_warning_once() -> None:
    # Python's own "once" forgets whenever a library touches the filters, as scikit-learn does.
    seen: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        text = f"{category.__name__}: {message}"
        if text not in seen:
            seen.add(text)
            log.warning(text)

    warnings.showwarning = show
