"""Classification through evolutionary symbolic regression."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from symclass.api import load_model, save_model, select
    from symclass.classifiers.cartesian_clf import CartesianClf
    from symclass.classifiers.clasyco import ClaSyCo
    from symclass.classifiers.dnn import DNNClf
    from symclass.classifiers.formula_clf import FormulaClf
    from symclass.classifiers.gplearn_clf import GPLearnClf

__all__ = [
    "CartesianClf",
    "ClaSyCo",
    "DNNClf",
    "FormulaClf",
    "GPLearnClf",
    "load_model",
    "save_model",
    "select",
]

# Imported on first use: each of a study's thousands of jobs pays for every import.
_MODULES = {
    "CartesianClf": "classifiers.cartesian_clf",
    "ClaSyCo": "classifiers.clasyco",
    "DNNClf": "classifiers.dnn",
    "FormulaClf": "classifiers.formula_clf",
    "GPLearnClf": "classifiers.gplearn_clf",
    "load_model": "api",
    "save_model": "api",
    "select": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'symclass' has no attribute {name!r}")
    return getattr(import_module(f"symclass.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
