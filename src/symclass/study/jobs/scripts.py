"""The frame around each of the workflow's scripts."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from symclass._errors import StudyError
from symclass.study.jobs.runner import use_one_thread


@contextmanager
def logged(log: str) -> Iterator[None]:
    """Send errors to the rule's log: a StudyError as its message, any other with a traceback."""
    use_one_thread()
    if "" not in sys.path:
        sys.path.append("")  # A user's classifier may live in the working folder, as for jobs.
    with Path(log).open("w", encoding="utf-8") as file, redirect_stderr(file):
        try:
            yield
        except StudyError as error:
            print(error, file=file)
            sys.exit(1)
        except Exception:
            traceback.print_exc()
            sys.exit(1)
