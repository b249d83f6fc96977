"""A time limit that reaches a fit through any pipeline or cross-validation around it."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class TimeLimitExceeded(BaseException):
    """The time is up. Like KeyboardInterrupt, it passes through `except Exception`."""


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Stop any symclass fit inside the block after `seconds` of wall time (None: never)."""
    end = math.inf if seconds is None else time.monotonic() + seconds
    token = _deadline.set(min(end, _deadline.get()))
    try:
        yield
    finally:
        _deadline.reset(token)


def check_deadline() -> None:
    """Raise TimeLimitExceeded if the enclosing `time_limit` has run out."""
    if time.monotonic() >= _deadline.get():
        raise TimeLimitExceeded
