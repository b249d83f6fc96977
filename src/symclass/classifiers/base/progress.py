"""Reporting a search's progress, which also checks the deadline."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from symclass.deadline import check_deadline


@contextmanager
def progress(name: str, total: int, unit: str, verbose: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the number of steps just done.

    It raises TimeLimitExceeded if the time is up. With `verbose`, it also advances a progress bar.
    """
    if not verbose:
        yield lambda _steps: check_deadline()
        return
    from tqdm.auto import tqdm

    with tqdm(total=total, desc=name, unit=unit) as bar:

        def update(steps: int) -> None:
            bar.update(steps)
            check_deadline()

        yield update
