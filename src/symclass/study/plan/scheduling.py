"""Keeping Snakemake's own work small in a study of thousands of jobs."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any


def presigned(function: Callable[..., Any]) -> Callable[..., Any]:
    """Snakemake works out a function's signature at every call, a sixth of all its planning."""
    wrapper = partial(function)
    wrapper.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return wrapper
