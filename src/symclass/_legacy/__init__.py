"""Code that only opens what earlier releases stored.

This module forwards the paths of modules that have moved, which pickles and configs still name.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
    "symclass.classifiers.dnn.estimator": "symclass.classifiers.dnn",
    "symclass.classifiers.paper.cartesian_clf": "symclass.classifiers.paper.estimators",
    "symclass.classifiers.paper.clasyco": "symclass.classifiers.paper.estimators",
    "symclass.classifiers.paper.gplearn_clf": "symclass.classifiers.paper.estimators",
    "symclass.classifiers.projection.argmax": "symclass.classifiers.projection.methods",
    "symclass.classifiers.projection.discriminant": "symclass.classifiers.projection.methods",
    "symclass.classifiers.projection.mahalanobis": "symclass.classifiers.projection.methods",
    "symclass.classifiers.cartesian_clf": "symclass.classifiers.paper.estimators",
    "symclass.classifiers.clasyco": "symclass.classifiers.paper.estimators",
    "symclass.classifiers.gplearn_clf": "symclass.classifiers.paper.estimators",
    "symclass.classifiers.formula_clf": "symclass.classifiers.additive.estimators",
    "symclass.classifiers.formula": "symclass.classifiers.additive",
    "symclass.classifiers.formula.estimator": "symclass.classifiers.additive.estimators",
    "symclass.classifiers.formula.points": "symclass.classifiers.additive.estimators",
    "symclass.classifiers.formula.path": "symclass.classifiers.additive.path",
    "symclass.classifiers.terms": "symclass.classifiers.additive",
    "symclass.classifiers.terms.path": "symclass.classifiers.additive.path",
    "symclass.classifiers.terms.units": "symclass._legacy.models",
    "symclass.classifiers.formula.features": "symclass._legacy.models",
    "symclass.tables.features": "symclass._legacy.models",
}


class _Forwarder:
    """An import hook that resolves a module's old name to the module itself, and not to a copy."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        sys.modules[placeholder.__name__] = import_module(_MOVED[placeholder.__name__])


def forward_moved_modules() -> None:
    """Install the import hook, so that the old names can be imported."""
    # The hook must come first. Otherwise Python would find an old package's submodules in the new
    # package's folder, and run them a second time under their old names.
    sys.meta_path.insert(0, _Forwarder())  # type: ignore[arg-type]
