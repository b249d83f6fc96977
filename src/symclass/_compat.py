"""Every private or changing name of another library that symclass cannot do without, and why.

A release of that library may move one, and then only this file changes. Each is imported on first
use, as the Snakefile and the engine need some and must not pay for the rest.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from operator import attrgetter
from typing import Any

_PRIVATE = {
    # scikit-learn's estimator checks expect its own wording and error class for a bad parameter
    # or a bad weight, and it has no public way to declare constraints.
    "Interval": ("sklearn.utils._param_validation", "Interval"),
    "InvalidParameterError": ("sklearn.utils._param_validation", "InvalidParameterError"),
    "StrOptions": ("sklearn.utils._param_validation", "StrOptions"),
    "check_sample_weight": ("sklearn.utils.validation", "_check_sample_weight"),
    # gplearn's public makers call a function on trial values and wrap it for pickling, which is
    # slow and would tick the progress bar, and its own protected functions have no public table.
    "GplearnFitness": ("gplearn.fitness", "_Fitness"),
    "GplearnFunction": ("gplearn.functions", "_Function"),
    "GPLEARN_FUNCTIONS": ("gplearn.functions", "_function_map"),
    # Numba's guide to intrinsics uses these helpers, but they are no public interface.
    "cgutils": ("numba.core", "cgutils"),
    # InterpretML's public callback sees each loss too, but can only stop all the bags at once.
    "EbmBooster": ("interpret.utils._native", "Booster"),
}

# Without Numba's runtime a kernel cannot allocate, and passing an array counts no references.
NUMBA_WITHOUT_RUNTIME = {"_nrt": False}
_SNAKEMAKE_DEFAULT_RATE = (100, 1)  # jobs, seconds


def __getattr__(name: str) -> Any:
    if name not in _PRIVATE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, attribute = _PRIVATE[name]
    return getattr(import_module(module), attribute)


def validate_params(estimator: Any) -> None:
    """Check an estimator's parameters against its `_parameter_constraints`, if it has them."""
    if hasattr(estimator, "_parameter_constraints"):
        estimator._validate_params()


def logistic_penalty(C: float) -> dict[str, float]:
    """The argument of LogisticRegression, which scikit-learn 1.10 renamed and turned over."""
    from sklearn.linear_model import LogisticRegression

    return {"alpha": 1 / C} if "alpha" in LogisticRegression().get_params() else {"C": C}


def gplearn_nodes(fitted: Any) -> list[Any]:
    """A gplearn model's best tree in prefix order. In public it offers only rounded text."""
    return fitted._program.program


def worksheet_xml(sheet: Any) -> Any:
    """A read-only sheet's XML as a binary file. openpyxl tells nothing of its merged cells."""
    return sheet._get_source()


def wrap_compiler(dispatcher: Any, wrapper: Callable[[Callable[[Any], Any], Any], Any]) -> Any:
    """Have `wrapper(compile, signature)` run whenever Numba would load or compile a function."""
    dispatcher.compile = partial(wrapper, dispatcher.compile)
    return dispatcher


def snakemake_setting(workflow: Any, path: str, default: Any = None) -> Any:
    """An attribute of a Snakefile's `workflow`, where none is public; `default` if it is gone."""
    try:
        return attrgetter(path)(workflow)
    except AttributeError:
        return default


def drop_default_rate_limit(workflow: Any) -> None:
    """Turn off Snakemake's `--max-jobs-per-timespan`, unless the user has set it.

    Under any limit, each job that ends leaves a timer that goes through all waiting jobs once in
    every timespan, for good. A few hundred jobs later Snakemake 9.27 needs a core to itself.
    Call it in `onstart`: while the Snakefile is read, there is no scheduler and no limit yet.
    """
    with suppress(AttributeError):
        limit = workflow.scheduler.job_rate_limiter
        if (limit.max_jobs, limit.timespan) == _SNAKEMAKE_DEFAULT_RATE:
            workflow.scheduler.job_rate_limiter = None
