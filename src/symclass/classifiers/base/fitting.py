"""What every estimator needs around its parameters and its `fit`."""

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from numbers import Integral, Real
from typing import Any, TypeVar, cast, dataclass_transform

from symclass._compat import Interval, validate_params
from symclass.deadline import check_deadline

Fit = TypeVar("Fit", bound=Callable[..., Any])
EstimatorClass = TypeVar("EstimatorClass", bound=type)

PROBABILITY = Interval(Real, 0, 1, closed="both")
NON_NEGATIVE = Interval(Real, 0, None, closed="left")

# An entry of a docstring is "name : type" or "name, name : type", and the indented lines below it.
_ENTRY = re.compile(r"^(\w+(?:, \w+)*) : .*\n(?: +.*\n)+", re.MULTILINE)
_HEADING = re.compile(r"^(Parameters|Attributes)\n-+\n", re.MULTILINE)


def whole_number(least: int, most: int | None = None) -> Interval:
    """Return the constraint that a parameter is an integer from `least` to `most`."""
    return Interval(Integral, least, most, closed="left" if most is None else "both")


def all_or_nothing(fit: Fit) -> Fit:
    """Decorate `fit` to check the parameters, and to undo its changes if it fails or is stopped.

    Otherwise an old model could stand beside new `classes_`, and predict wrong labels. For this to
    work, a fit must replace its attributes and never change them in place.
    """

    @wraps(fit)
    def guarded(estimator: Any, *arguments: Any, **keywords: Any) -> Any:
        """Fit, or else restore the attributes."""
        validate_params(estimator)
        before = dict(vars(estimator))
        try:
            return fit(estimator, *arguments, **keywords)
        except BaseException:
            estimator.__dict__ = before
            raise

    return cast(Fit, guarded)


@dataclass_transform(eq_default=False)
def with_parameters(estimator_class: EstimatorClass) -> EstimatorClass:
    """Give a class an `__init__` that stores its fields and its bases', and a full docstring."""
    dataclass(eq=False, repr=False)(estimator_class)
    estimator_class.__doc__ = full_docstring(estimator_class)
    return estimator_class


def full_docstring(estimator_class: type) -> str:
    """Return a class's own prose, followed by all its parameters and fitted attributes.

    A parameter is described once, in the docstring of the class that declares it. If a subclass
    describes it again, the nearest description wins.
    """
    entries: dict[str, str] = {}
    for base in estimator_class.__mro__:
        if base.__module__.startswith("symclass."):
            for entry in _ENTRY.finditer(_declared_docstring(base)):
                entries = dict.fromkeys(entry[1].split(", "), entry[0]) | entries
    parameters = inspect.signature(estimator_class).parameters
    sections = {
        "Parameters": [name for name in parameters if name in entries],
        "Attributes": [name for name in entries if name.endswith("_")],
    }
    prose, *examples = _declared_docstring(estimator_class).partition("Examples\n--------\n")
    parts = [_ENTRY.sub("", _HEADING.sub("", prose))]
    for title, names in sections.items():
        text = "".join(dict.fromkeys(entries[name] for name in names))
        parts.append(f"{title}\n{'-' * len(title)}\n{text}")
    return re.sub(r"\n{3,}", "\n\n", "\n".join([*parts, "".join(examples)]))


def _declared_docstring(estimator_class: type) -> str:
    return inspect.cleandoc(vars(estimator_class).get("__doc__") or "") + "\n"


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
