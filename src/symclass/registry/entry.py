"""The registry's description of one classifier, and how an estimator is built from it.

A space maps each parameter to `{"low": a, "high": b}` (whole numbers if both ends are, with an
optional `"log": True`) or to `{"choices": [...]}`. With `"when": {parameter: value or values}` it
is searched only where an earlier parameter has such a value.
"""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, Literal, NamedTuple

Space = Mapping[str, Mapping[str, Any]]


class Cost(NamedTuple):
    """The expected time of a classifier that study/cost_model.json has no measurements of."""

    like: str = "XGBoost"  # The measured classifier that it resembles.
    factor: float = 1.0  # Its time, as a multiple of that classifier's.


class LibraryBackend(NamedTuple):
    """The paper's own library for a classifier, which `backend: library` runs."""

    module: str
    slowdown: float  # How many times slower a trial is on a tiny table: see docs/results/speed.md.


class InSelect(NamedTuple):
    """How `select` searches a classifier, where that differs from a study."""

    turn: int = 9  # Under a time limit, lower numbers run first. They give a good model soonest.
    fixed: Mapping[str, Any] = {}
    space: Mapping[str, Any] = {}
    start: Mapping[str, Any] = {}  # The first trial, where that is not the estimator's defaults.
    capped: bool = True  # Whether `max_nodes` bounds the whole model, and not only its trees.
    sums: bool = False  # Whether its formula is a weighted sum of plain terms.
    portfolio: Sequence[Mapping[str, Any]] = ()  # The settings that are tried without a search.


@dataclass(frozen=True)
class Entry:
    """Everything that symclass knows about one classifier."""

    name: str
    estimator: str  # Import path of the class.
    space: Space = field(default_factory=dict)
    fixed: Mapping[str, Any] = field(default_factory=dict)
    scale: bool = True  # Put a StandardScaler in front. The symbolic classifiers have their own.
    version: int = 1  # Raised by hand whenever the same seed would give another result.
    libraries: tuple[str, ...] = ()  # Modules whose versions its results depend on.
    symbolic: bool = False  # Whether its model is a formula.
    takes_frames: bool = False  # Whether it handles missing values and categories itself.
    colour: str | None = None  # Its colour in figures. The default is a spare colour.
    cost: Cost = field(default_factory=Cost)
    library_backend: LibraryBackend | None = None
    select: Literal["baseline", "by default", "on request", "for points", "never"] = "never"
    in_select: InSelect = field(default_factory=InSelect)
    tuned_on_pmlb: bool = False  # Whether its defaults were chosen on some of PMLB.
    weights: str | None = None  # The file of a saved model that holds `dump_weights()`.
    patch: str | None = None  # The import path of a fix to its library, which changes no result.
    code: str = ""  # A digest of the user's own files that it runs.

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Entry":
        """Rebuild an entry that was converted to JSON data by `dataclasses.asdict`."""
        backend = fields["library_backend"] and LibraryBackend(*fields["library_backend"])
        in_select = InSelect(*fields["in_select"])
        tuples = {
            "libraries": tuple(fields["libraries"]),
            "cost": Cost(*fields["cost"]),
            "in_select": in_select._replace(portfolio=tuple(in_select.portfolio)),
        }
        return cls(**{**fields, **tuples, "library_backend": backend})

    def load(self) -> Any:
        """Import and return the estimator's class."""
        kind = _imported(self.estimator)
        if self.patch:
            _imported(self.patch)()
        return kind

    def warm_up(self) -> None:
        """Import the classifier, and compile or load its part of the engine, if it has one."""
        kind = self.load()
        if hasattr(kind, "_warm_up"):
            kind._warm_up()

    def build(self, params: Mapping[str, Any], seed: int) -> Any:
        """Return an unfitted, seeded, single-threaded estimator, behind its scaler if any."""
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        kind = self.load()
        accepted = inspect.signature(kind).parameters
        implied = {"random_state": seed, "n_jobs": 1}
        arguments: dict[str, Any] = {name: implied[name] for name in implied if name in accepted}
        for name, value in {**self.fixed, **params}.items():
            # Settings reach a job as JSON, which has neither tuples nor integer keys.
            if isinstance(value, dict):
                value = {int(key) if str(key).isdecimal() else key: value[key] for key in value}
            arguments[name] = tuple(value) if isinstance(value, list) else value
        model = kind(**arguments)
        return make_pipeline(StandardScaler(), model) if self.scale else model

    def applies(self, name: str, params: Mapping[str, Any]) -> bool:
        """Return whether the parameter `name` is searched, given the earlier parameters' values."""
        known = {**self.fixed, **params}
        return all(
            key in known and known[key] in (wanted if isinstance(wanted, list) else [wanted])
            for key, wanted in self.space[name].get("when", {}).items()
        )

    def changed(
        self, fixed: Mapping[str, Any] | None = None, space: Space | None = None
    ) -> "Entry":
        """Return a copy with some parameters fixed, and others searched over new ranges."""
        fixed = fixed or {}
        space = space or {}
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


def _imported(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)


def final_step(model: Any) -> Any:
    """Return the classifier inside an estimator from `Entry.build`, which may be a pipeline."""
    return model.steps[-1][1] if hasattr(model, "steps") else model
