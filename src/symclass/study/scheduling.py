"""Keeping Snakemake's own work small in a study of thousands of jobs."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

_DEFAULT_RATE = (100, 1)  # jobs, seconds


def presigned(function: Callable[..., Any]) -> Callable[..., Any]:
    """Snakemake works out a function's signature at every call, a sixth of all its planning."""
    wrapper = partial(function)
    wrapper.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return wrapper


def drop_default_rate_limit(settings: Any) -> None:
    """Turn off `--max-jobs-per-timespan`, unless the user has set it.

    Under any limit, each job that ends leaves a timer that goes through all waiting jobs once in
    every timespan, for good. A few hundred jobs later Snakemake 9.27 needs a core to itself.
    """
    limit = getattr(settings, "max_jobs_per_timespan", None)
    if limit and (limit.max_jobs, limit.timespan) == _DEFAULT_RATE:
        settings.max_jobs_per_timespan = None
