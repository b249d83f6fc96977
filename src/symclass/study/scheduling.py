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


def drop_default_rate_limit(scheduler: Any) -> None:
    """Turn off `--max-jobs-per-timespan`, unless the user has set it.

    Under any limit, each job that ends leaves a timer that goes through all waiting jobs once in
    every timespan, for good. A few hundred jobs later Snakemake 9.27 needs a core to itself.
    Call it in `onstart`: while the Snakefile is read, there is no scheduler and no limit yet.
    """
    limit = scheduler.job_rate_limiter
    if limit and (limit.max_jobs, limit.timespan) == _DEFAULT_RATE:
        scheduler.job_rate_limiter = None
