"""The classifiers that a search can choose from, and their search spaces, as plain data.

A space maps each parameter to `{"low": a, "high": b}` (whole numbers if both ends are, with an
optional `"log": True`) or to `{"choices": [...]}`. Importing this module imports no classifier.
"""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

Space = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Entry:
    """One classifier in a search."""

    name: str
    estimator: str  # Import path of the class.
    space: Space = field(default_factory=dict)
    fixed: Mapping[str, Any] = field(default_factory=dict)
    scale: bool = True  # Put a StandardScaler in front. The symbolic classifiers have their own.
    version: int = 1  # Raised by hand whenever the same seed would give another result.
    libraries: tuple[str, ...] = ()  # Modules whose versions its results depend on.

    def load(self) -> type:
        module, _, name = self.estimator.rpartition(".")
        return getattr(import_module(module), name)

    def warm_up(self) -> None:
        """Import the classifier, and compile or load its part of the engine, if it has one."""
        if warm_up := getattr(self.load(), "_warm_up", None):
            warm_up()

    def build(self, params: Mapping[str, Any], seed: int) -> Any:
        """An unfitted, seeded, one-thread estimator, behind its scaler if it needs one."""
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        kind = self.load()
        accepted = inspect.signature(kind).parameters
        implied = {"random_state": seed, "n_jobs": 1}
        arguments: dict[str, Any] = {name: implied[name] for name in implied if name in accepted}
        for name, value in {**self.fixed, **params}.items():
            # YAML and JSON have no tuples, which is what estimators ask for.
            arguments[name] = tuple(value) if isinstance(value, list) else value
        model = kind(**arguments)
        return make_pipeline(StandardScaler(), model) if self.scale else model

    def changed(
        self, fixed: Mapping[str, Any] | None = None, space: Space | None = None
    ) -> "Entry":
        """This entry with some parameters fixed, and others searched over new ranges."""
        fixed, space = fixed or {}, space or {}
        ranges = dict(self.space)
        for name, new in space.items():
            # `gamma: {low: 0, high: 1}` must not turn a real parameter into a whole number.
            real = "low" in new and isinstance(ranges.get(name, {}).get("low"), float)
            ranges[name] = {**new, "low": float(new["low"])} if real else new
        return replace(
            self,
            fixed={name: v for name, v in {**self.fixed, **fixed}.items() if name not in space},
            space={name: v for name, v in ranges.items() if name not in fixed},
        )


def final_step(model: Any) -> Any:
    """The classifier inside whatever `Entry.build` returned."""
    return model.steps[-1][1] if hasattr(model, "steps") else model


_POPULATION: Space = {"n_pop": {"low": 20, "high": 200}, "n_gens": {"low": 20, "high": 200}}
_BOOSTING: Space = {
    "n_estimators": {"low": 10, "high": 1000, "log": True},
    "learning_rate": {"low": 0.01, "high": 0.2},
    "max_depth": {"low": 4, "high": 6},
}

_ENTRIES = [
    Entry("GPLearnClf", "symclass.GPLearnClf", _POPULATION, scale=False, libraries=("numba",)),
    Entry(
        "CartesianClf",
        "symclass.CartesianClf",
        {
            "n_rows": {"low": 1, "high": 10},
            "n_columns": {"low": 1, "high": 10},
            "maxiter": {"low": 10, "high": 1000, "log": True},
        },
        scale=False,
        libraries=("numba",),
    ),
    Entry("ClaSyCo", "symclass.ClaSyCo", _POPULATION, scale=False, libraries=("numba",)),
    Entry(
        "XGBoost",
        "symclass.classifiers.boosters.XGBoostClf",
        {**_BOOSTING, "gamma": {"low": 0.0, "high": 0.4}, "subsample": {"low": 0.5, "high": 1.0}},
        libraries=("xgboost",),
    ),
    Entry(
        "LightGBM",
        "symclass.classifiers.boosters.LightGBMClf",
        {
            **_BOOSTING,
            "bagging_fraction": {"low": 0.5, "high": 0.95},
            "bagging_freq": {"low": 1, "high": 10},
        },
        libraries=("lightgbm",),
    ),
    Entry(
        "DNN",
        "symclass.DNNClf",
        {
            "activation": {"choices": ["identity", "logistic", "tanh", "relu"]},
            "solver": {"choices": ["lbfgs", "sgd", "adam"]},
            "learning_rate": {"choices": ["constant", "invscaling", "adaptive"]},
        },
        libraries=("torch",),
    ),
    Entry(
        "FormulaClf",
        "symclass.FormulaClf",
        {
            "n_children": {"low": 300, "high": 3000, "log": True},
            "parsimony": {"low": 0.7, "high": 3.0, "log": True},
        },
        scale=False,
        libraries=("numba",),
    ),
]
REGISTRY = {entry.name: entry for entry in _ENTRIES}

_BACKEND_LIBRARIES = {"GPLearnClf": "gplearn", "CartesianClf": "cartesian"}


def on_backend(entry: Entry, backend: str) -> Entry:
    """The entry on the paper's own library, if `backend` asks for that and there is one."""
    if entry.name not in _BACKEND_LIBRARIES or entry.fixed.get("backend", backend) != "library":
        return entry
    libraries = (*entry.libraries, _BACKEND_LIBRARIES[entry.name])
    return replace(entry.changed(fixed={"backend": "library"}), libraries=libraries)
