"""Classification through evolutionary symbolic regression."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from symclass._legacy import forward_moved_modules

if TYPE_CHECKING:
    from symclass.api import evaluate, inspect, load_model, save_model, select, update
    from symclass.classifiers.additive.estimators import FormulaClf, PointsClf
    from symclass.classifiers.base.trees import Population, Tree
    from symclass.classifiers.dnn import DNNClf
    from symclass.classifiers.outside.one_vs_rest import SymbolicOneVsRest
    from symclass.classifiers.paper.estimators import CartesianClf, ClaSyCo, GPLearnClf
    from symclass.classifiers.projection.methods import (
        AMAXSC,
        M2GP,
        M3GP,
        M4GP,
        MDC,
        EvolutionaryLDA,
        LDAPlusPlus,
    )
    from symclass.errors import TableWarning
    from symclass.formulas.tracing import primitive

__version__ = "0.3.0"
__all__ = [
    "AMAXSC",
    "M2GP",
    "M3GP",
    "M4GP",
    "MDC",
    "CartesianClf",
    "ClaSyCo",
    "DNNClf",
    "EvolutionaryLDA",
    "FormulaClf",
    "GPLearnClf",
    "LDAPlusPlus",
    "PointsClf",
    "Population",
    "SymbolicOneVsRest",
    "TableWarning",
    "Tree",
    "evaluate",
    "inspect",
    "load_model",
    "primitive",
    "save_model",
    "select",
    "update",
]

# Imported on first use: a study starts thousands of processes, and each would repeat every import.
_MODULES = {
    "CartesianClf": "classifiers.paper.estimators",
    "ClaSyCo": "classifiers.paper.estimators",
    "DNNClf": "classifiers.dnn",
    "FormulaClf": "classifiers.additive.estimators",
    "PointsClf": "classifiers.additive.estimators",
    "GPLearnClf": "classifiers.paper.estimators",
    "AMAXSC": "classifiers.projection.methods",
    "MDC": "classifiers.projection.methods",
    "M2GP": "classifiers.projection.methods",
    "M3GP": "classifiers.projection.methods",
    "M4GP": "classifiers.projection.methods",
    "EvolutionaryLDA": "classifiers.projection.methods",
    "LDAPlusPlus": "classifiers.projection.methods",
    "SymbolicOneVsRest": "classifiers.outside.one_vs_rest",
    "Population": "classifiers.base.trees",
    "Tree": "classifiers.base.trees",
    "primitive": "formulas.tracing",
    "TableWarning": "errors",
    "load_model": "model.store",
    "inspect": "api",
    "evaluate": "api",
    "update": "api",
    "save_model": "api",
    "select": "api",
}

forward_moved_modules()


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'symclass' has no attribute {name!r}")
    return getattr(import_module(f"symclass.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
