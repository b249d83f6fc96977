"""The classifiers that a search can choose from, as plain data. None of them is imported here."""

from dataclasses import replace
from typing import Any

from symclass.registry.entry import Cost, Entry, InSelect, LibraryBackend, Space, final_step

__all__ = [
    "REGISTRY",
    "Entry",
    "Space",
    "final_step",
    "on_backend",
    "shipped",
    "takes_frames_by_default",
    "users_entry",
    "warm_up_defaults",
]


_POPULATION: Space = {"n_pop": {"low": 20, "high": 200}, "n_gens": {"low": 20, "high": 200}}
# The paper fixes the size penalty, and its smallest populations rarely win a search.
_TUNED_POPULATION: Space = {
    "n_pop": {"low": 100, "high": 200},
    "n_gens": {"low": 100, "high": 200},
    "parsimony_coefficient": {"low": 0.00001, "high": 0.01, "log": True},
}
_BOOSTING: Space = {
    "n_estimators": {"low": 10, "high": 1000, "log": True},
    "learning_rate": {"low": 0.01, "high": 0.2},
    "max_depth": {"low": 4, "high": 6},
}
# The paper lets formulas grow freely. Those of `select` are meant to be read.
_READABLE = InSelect(turn=4, fixed={"max_nodes": 30})
# Calibrated probabilities need shallower trees than labels do. With several classes, the paper's
# 1,000 rounds would also take most of the time.
_FOR_PROBABILITIES = InSelect(
    turn=1,
    space={
        "n_estimators": {"low": 40, "high": 300, "log": True},
        "learning_rate": {"low": 0.02, "high": 0.2, "log": True},
        "max_depth": {"low": 2, "high": 6},
    },
    start={"n_estimators": 120, "learning_rate": 0.06, "max_depth": 3, "subsample": 0.6},
)
_SLOW_BOOSTING = {
    "n_estimators": 300,
    "learning_rate": 0.03,
    "max_depth": 4,
    "subsample": 0.75,
    "colsample_bytree": 0.75,
}
_DEEP_START = {"n_estimators": 100, "learning_rate": 0.06, "max_depth": 6, "bagging_freq": 1}
# The paper's ten layers, with almost no penalty, give badly overconfident probabilities.
_SHALLOW_NETWORK = InSelect(
    turn=3,
    fixed={
        "hidden_layer_sizes": [32],
        "solver": "lbfgs",
        "learning_rate": "constant",
        "max_iter": 100,
    },
    space={
        "activation": {"choices": ["relu", "tanh"]},
        "alpha": {"low": 1.0, "high": 100.0, "log": True},
    },
)
_BAGGED_BOOSTING: Space = {
    **_BOOSTING,
    "bagging_fraction": {"low": 0.5, "high": 0.95},
    "bagging_freq": {"low": 1, "high": 10},
}


def _symbolic(name: str, space: Space, colour: str, **others: Any) -> Entry:
    """Return the entry of a classifier on the compiled engine, which scales its own input."""
    entry = Entry(name, f"symclass.{name}", space, scale=False, libraries=("numba",), symbolic=True)
    return replace(entry, colour=colour, **{"select": "by default", **others})


def _tuned(name: str, space: Space, colour: str) -> Entry:
    """Return the entry of one of the paper's three, with its limit on size searched too."""
    entry = _symbolic(name, space, colour, select="never")
    return replace(entry, name=f"{name}Tuned")


def _background(
    name: str, space: Space, colour: str, in_select: Space, capped: bool = False, **others: Any
) -> Entry:
    """Return the entry of one of the earlier GP methods that the paper cites."""
    return _symbolic(
        name,
        {**_POPULATION, **space},
        colour,
        select="on request",
        in_select=InSelect(5, {"max_nodes": 60}, in_select, capped=capped),
        **others,
    )


_MUTATION: Space = {"p_mutation": {"low": 0.1, "high": 0.5}}
_SHRINKAGE: Space = {"shrinkage": {"choices": [0.0, 0.001, 0.01, 0.1]}}
# Counts of trees are searched on a log scale: a small table overfits many.
_DISCRIMINANT: Space = {
    "n_trees": {"low": 2, "high": 25, "log": True},
    "ridge": {"low": 1e-6, "high": 0.1, "log": True},
}
_FEW_TREES = {"low": 2, "high": 8}
# Without shrinkage, distances to a small class are on another scale. Calibration cannot fix that.
_SOME_SHRINKAGE: Space = {"shrinkage": {"choices": [0.1, 0.01]}}


# Colours are warm for symbolic classifiers and cool for the others. The paper's six have Okabe and
# Ito's colour-blind-safe set. `select` tries the entries in this order, so formulas go first: a
# search that is cut short still has one.
_ENTRIES = [
    _symbolic(
        "FormulaClf",
        {
            "n_children": {"low": 300, "high": 3000, "log": True},
            "parsimony": {"low": 0.4, "high": 2.5, "log": True},
        },
        "#882255",
        version=5,
        takes_frames=True,
        tuned_on_pmlb=True,
        in_select=InSelect(
            turn=2,
            space={"parsimony": {"low": 0.8, "high": 2.5, "log": True}},
            sums=True,
            portfolio=({"parsimony": 1.0}, {"parsimony": 0.6}, {"parsimony": 0.6, "n_searches": 4}),
        ),
    ),
    _symbolic(
        "PointsClf",
        {"max_points": {"low": 2, "high": 5}},
        "#B35806",
        version=2,
        takes_frames=True,
        cost=Cost("FormulaClf", 0.4),
        select="for points",
        in_select=InSelect(turn=-1, capped=False, sums=True),
    ),
    _symbolic("ClaSyCo", _POPULATION, "#D55E00", in_select=_READABLE),
    _symbolic(
        "GPLearnClf",
        _POPULATION,
        "#E69F00",
        library_backend=LibraryBackend("gplearn", 350),
        in_select=_READABLE,
    ),
    _symbolic(
        "CartesianClf",
        {
            "n_rows": {"low": 1, "high": 10},
            "n_columns": {"low": 1, "high": 10},
            "maxiter": {"low": 10, "high": 1000, "log": True},
        },
        "#CC79A7",
        library_backend=LibraryBackend("cartesian", 3000),
        in_select=_READABLE,
    ),
    Entry(
        "XGBoost",
        "symclass.classifiers.boosters.XGBoostClf",
        {**_BOOSTING, "gamma": {"low": 0.0, "high": 0.4}, "subsample": {"low": 0.5, "high": 1.0}},
        libraries=("xgboost",),
        colour="#0072B2",
        select="by default",
        in_select=_FOR_PROBABILITIES._replace(portfolio=(_SLOW_BOOSTING,)),
        weights="xgboost.json",
    ),
    Entry(
        "LightGBM",
        "symclass.classifiers.boosters.LightGBMClf",
        _BAGGED_BOOSTING,
        libraries=("lightgbm",),
        colour="#56B4E9",
        select="by default",
        in_select=_FOR_PROBABILITIES._replace(turn=0, start=_DEEP_START),
        weights="lightgbm.txt",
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
        colour="#009E73",
        select="by default",
        in_select=_SHALLOW_NETWORK,
        weights="network.npz",
    ),
    Entry(
        "LogisticRegression",
        "symclass.classifiers.logistic.LogisticClf",
        {"C": {"low": 0.001, "high": 1000.0, "log": True}},
        weights="linear.json",
        scale=False,
        colour="#5F6B7A",
        select="baseline",
        in_select=InSelect(sums=True, portfolio=tuple({"C": C} for C in (1.0, 0.1, 0.01, 30.0))),
    ),
    Entry(
        "ExtraTrees",
        "symclass.classifiers.extra_trees.ExtraTreesClf",
        {
            "max_features": {"low": 0.1, "high": 1.0},
            "min_samples_leaf": {"low": 5, "high": 30, "log": True},
        },
        scale=False,
        libraries=("numba",),
        colour="#44AA99",
        select="by default",
        in_select=InSelect(turn=3, portfolio=({"n_estimators": 100},)),
        weights="trees.npz",
    ),
    _background("AMAXSC", _MUTATION, "#A6761D", {}, capped=True, cost=Cost("M4GP", 0.3)),
    _background(
        "MDC", {**_MUTATION, "sweeps": {"low": 0, "high": 5}}, "#663311", {}, cost=Cost("M4GP", 1.0)
    ),
    _background(
        "M2GP",
        {"n_trees": {"low": 1, "high": 15, "log": True}, **_SHRINKAGE},
        "#F4A582",
        {"n_trees": {**_FEW_TREES, "low": 1}, **_SOME_SHRINKAGE},
        cost=Cost("M4GP", 0.6),
    ),
    _background(
        "M3GP",
        {"max_trees": {"low": 2, "high": 20, "log": True}, **_SHRINKAGE},
        "#EE3377",
        {"max_trees": _FEW_TREES, **_SOME_SHRINKAGE},
        cost=Cost("M4GP", 0.5),
    ),
    _background(
        "M4GP",
        {
            "selection": {"choices": ["pareto", "lexicase", "tournament"]},
            "max_nodes": {"low": 10, "high": 100, "log": True},
            **_SHRINKAGE,
        },
        "#A50F15",
        {"max_nodes": {"low": 10, "high": 30}, **_SOME_SHRINKAGE},
    ),
    _background(
        "EvolutionaryLDA",
        _DISCRIMINANT,
        "#BBAA22",
        {"n_trees": _FEW_TREES},
        cost=Cost("LDAPlusPlus", 0.55),
    ),
    _background(
        "LDAPlusPlus",
        {**_DISCRIMINANT, "n_layers": {"low": 1, "high": 3}, "msmo_tries": {"low": 0, "high": 200}},
        "#AA4499",
        {"n_trees": _FEW_TREES},
    ),
    _tuned("ClaSyCo", _TUNED_POPULATION, "#8C3D00"),
    _tuned("GPLearnClf", _TUNED_POPULATION, "#B07A00"),
    _tuned(
        "CartesianClf",
        {
            "n_rows": {"low": 1, "high": 10},
            "n_columns": {"low": 2, "high": 30, "log": True},
            "maxiter": {"low": 500, "high": 5000, "log": True},
            "n_mutations": {"low": 1, "high": 6},
            "max_nodes": {"low": 10, "high": 200, "log": True},
        },
        "#99507A",
    ),
    Entry(
        "LightGBMTuned",
        "symclass.classifiers.boosters.LightGBMClf",
        {
            **_BAGGED_BOOSTING,
            "min_child_samples": {"low": 1, "high": 40, "log": True},
            "reg_lambda": {"low": 0.001, "high": 10.0, "log": True},
        },
        libraries=("lightgbm",),
        colour="#2B8CBE",
    ),
    Entry(
        "RandomForest",
        "sklearn.ensemble.RandomForestClassifier",
        {
            "max_features": {"low": 0.1, "high": 1.0},
            "min_samples_leaf": {"low": 1, "high": 10, "log": True},
            "criterion": {"choices": ["gini", "entropy"]},
        },
        scale=False,
        colour="#117733",
    ),
    Entry(
        "SVM",
        "sklearn.svm.SVC",
        {
            "C": {"low": 0.1, "high": 100.0, "log": True},
            "gamma": {"low": 0.002, "high": 0.5, "log": True},
        },
        colour="#6699CC",
    ),
    Entry(
        "Operon",
        "symclass.classifiers.outside.operon.OperonClf",
        {**_POPULATION, "max_length": {"low": 10, "high": 50}},
        scale=False,
        libraries=("pyoperon",),
        symbolic=True,
        colour="#DDAA33",
    ),
    # Optimising a tree's constants costs about ten evaluations, so there are fewer trees.
    Entry(
        "OperonTuned",
        "symclass.classifiers.outside.operon.OperonClf",
        {
            "n_pop": {"low": 30, "high": 120},
            "n_gens": {"low": 10, "high": 30},
            "max_length": {"low": 10, "high": 50},
            "optimizer_iterations": {"low": 1, "high": 3},
        },
        scale=False,
        libraries=("pyoperon",),
        symbolic=True,
        colour="#997711",
    ),
    # These two are optional dependencies, and are meant to run once, at their defaults.
    Entry(
        "CatBoost",
        "catboost.CatBoostClassifier",
        fixed={"thread_count": 1, "verbose": False, "allow_writing_files": False},
        scale=False,
        libraries=("catboost",),
        colour="#332288",
    ),
    Entry(
        "EBM",
        "interpret.glassbox.ExplainableBoostingClassifier",
        fixed={"outer_bags": 4},
        scale=False,
        libraries=("interpret",),
        colour="#44AA99",
        patch="symclass.classifiers.boosters.stop_when_diverged",
    ),
]
REGISTRY = {entry.name: entry for entry in _ENTRIES}


def shipped(entry: Entry) -> bool:
    """Return whether an entry is one of the registry's, perhaps with changed settings."""
    return entry.name in REGISTRY and REGISTRY[entry.name].estimator == entry.estimator


def users_entry(name: str, estimator: str) -> Entry:
    """Return the entry for a classifier that a config defines by its class's import path.

    If the class is a shipped one, the entry inherits that class's properties. The search space, the
    fixed parameters and the scaler always come from the config.
    """
    library = estimator.partition(".")[0]
    kind = estimator.rpartition(".")[2]
    if library != "symclass":
        return Entry(name, estimator, libraries=(library,))
    # Classes are matched by name, because one class can be imported by several paths.
    parent = next(
        (entry for entry in REGISTRY.values() if entry.estimator.endswith(f".{kind}")), None
    )
    if parent is None:
        return Entry(name, estimator)
    inherited = ("version", "libraries", "symbolic", "takes_frames", "tuned_on_pmlb")
    values = {key: getattr(parent, key) for key in inherited}
    return Entry(name, estimator, cost=Cost(parent.name), **values)


def takes_frames_by_default(entry: Entry) -> bool:
    """Return the value that `takes_frames` has for this entry if the config does not set it."""
    return users_entry(entry.name, entry.estimator).takes_frames and not entry.scale


def on_backend(entry: Entry, backend: str) -> Entry:
    """Return the entry set to run on the paper's library, if `backend` asks for one that exists."""
    if not entry.library_backend or entry.fixed.get("backend", backend) != "library":
        return entry
    libraries = (*entry.libraries, entry.library_backend.module)
    return replace(entry.changed(fixed={"backend": "library"}), libraries=libraries)


def warm_up_defaults() -> None:
    """Compile what `select` uses unless it is asked for other classifiers."""
    for entry in REGISTRY.values():
        if entry.symbolic and entry.select == "by default":
            entry.warm_up()
