"""Save and open a model as files that hold no code: JSON, arrays, and the boosters' formats."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from symclass import __version__
from symclass.errors import TableError
from symclass.formulas.additive import AdditiveModel
from symclass.formulas.decision import Calibration, Decision
from symclass.model.model import BlackBox, Ensemble, Member, Model
from symclass.registry import REGISTRY
from symclass.tables.dataset import Schema, column_record
from symclass.tables.drift import Profile
from symclass.tables.encode import (
    Members,
    Number,
    feature_from_record,
    feature_record,
    frequencies_of,
)
from symclass.tables.overrides import COLUMNS_FILE
from symclass.tables.parsers import Column
from symclass.tables.parsers.reader import KINDS

FORMAT_VERSION = 4
MODEL_FILE = "model.json"
PAGE_FILE = "index.html"
FORMULA_FILE = "formula.py"
# The figures and tables that a report may write beside index.html.
REPORT_FILES = [
    *(
        f"report/{name}.svg"
        for name in ("roc", "calibration", "decision_curve", "front", "history")
    ),
    *(f"report/{name}.tsv" for name in ("scores", "thresholds", "subgroups", "periods", "totals")),
    *(f"report/{name}.tsv" for name in ("drift", "changes", "front", "stability", "leaderboard")),
]
WEIGHT_FILES = {name: entry.weights for name, entry in REGISTRY.items() if entry.weights}


def model_files(model: Model, companions: Iterable[str] = ()) -> dict[str, bytes]:
    """Return the contents of each file, by name. `companions` are other files that go with it."""
    files: dict[str, bytes] = {}
    black_box = None
    if isinstance(model.black_box, BlackBox):
        black_box = _black_box_record(model.black_box, WEIGHT_FILES[model.classifier], files)
    elif model.black_box:
        members = [_member_record(member, files) for member in model.black_box.members]
        black_box = {"members": members, "calibration": asdict(model.black_box.calibration)}
    data = {
        "format_version": FORMAT_VERSION,
        "symclass": __version__,
        "target": model.target,
        "classes": model.classes,
        "missing_labels": model.schema.missing_labels,
        "decision": asdict(model.decision),
        "classifier": model.classifier,
        "params": model.params,
        "columns": list(map(column_record, model.schema.columns)),
        "profiles": {name: profile._asdict() for name, profile in model.schema.profiles.items()},
        "black_box": black_box,
        "formula": model.formula and model.formula.to_dict(),
        "term_means": model.term_means,
        "validation": model.validation,
        "development": model.development,
        "files": [*files, *companions],
    }
    data["sha256"] = _digest(data)
    return files | {MODEL_FILE: (json.dumps(data, indent=1, ensure_ascii=False) + "\n").encode()}


def _black_box_record(black_box: BlackBox, name: str, files: dict[str, bytes]) -> dict[str, Any]:
    """Return a black box as plain data, and add its weights to `files` under `name`."""
    files[name] = black_box.estimator.dump_weights()
    return {
        "sha256": hashlib.sha256(files[name]).hexdigest(),
        "features": list(map(feature_record, black_box.features)),
        "frequencies": list(frequencies_of(black_box.features).items()),
        "mean": black_box.mean.tolist(),
        "scale": black_box.scale.tolist(),
        "calibration": asdict(black_box.calibration),
    }


def _member_record(member: Member, files: dict[str, bytes]) -> dict[str, Any]:
    record = {"classifier": member.classifier, "params": member.params, "weight": member.weight}
    if not isinstance(member.predictor, BlackBox):
        return record | {"formula": member.predictor.to_dict()}
    name = _member_file(member.classifier, len(files) + 1)
    return record | {"black_box": _black_box_record(member.predictor, name, files)}


def _member_file(classifier: str, number: int) -> str:
    """Return the name of the weights of an ensemble's black box. They are numbered from 1."""
    return f"{number}-{WEIGHT_FILES[classifier]}"


def load_model(folder: str | Path) -> Model:
    """Open the `Model` that `select` or `save_model` wrote to `folder`. It runs no stored code.

    Examples
    --------
    >>> import symclass
    >>> model = symclass.FormulaClf().fit([[x] for x in range(40)], ["low"] * 20 + ["high"] * 20)
    >>> symclass.save_model(model, "saved")
    >>> symclass.load_model("saved").predict([{"x0": 3}]).tolist()
    ['low']
    """
    folder = Path(folder)
    if not (folder / MODEL_FILE).is_file():
        raise TableError(f"{folder} is not a model's folder: it has no {MODEL_FILE}.")
    try:
        data = json.loads((folder / MODEL_FILE).read_bytes())
        if data["format_version"] > FORMAT_VERSION:
            raise TableError(f"{folder} was saved by a newer symclass; upgrade to open it.")
        if data["format_version"] != 1:
            _require(
                data["sha256"] == _digest(data), f"{MODEL_FILE} has changed since it was saved"
            )
        if data["format_version"] < FORMAT_VERSION:
            from symclass._legacy.models import upgraded

            data = upgraded(data)
        model = _model(folder, data)
        _check_model(model)
    except TableError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        problem = problem.partition("\n")[0].removesuffix(".")
        raise TableError(f"The model in {folder} is damaged or incomplete ({problem}).") from error
    return model


def listed_files(folder: Path) -> list[str]:
    """Return the files that belong to any model in `folder`, besides model.json."""
    try:
        data = json.loads((folder / MODEL_FILE).read_bytes())
        if "files" in data:
            names = data["files"]
        else:  # Earlier formats have no list of files, and index.html may be the user's own.
            names = [FORMULA_FILE] if data["formula"] else []
            names += [WEIGHT_FILES[data["classifier"]]] if data["black_box"] else []
            page = folder / PAGE_FILE
            names += [PAGE_FILE] if page.is_file() and b"by symclass" in page.read_bytes() else []
        ours = [PAGE_FILE, FORMULA_FILE, COLUMNS_FILE, *REPORT_FILES, *WEIGHT_FILES.values()]
        # Only names that symclass writes count, so that an edited list cannot reach other files.
        pattern = rf"(\d+-)?({'|'.join(map(re.escape, ours))})"
        return [name for name in names if re.fullmatch(pattern, name)]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return []


def _digest(data: dict[str, Any]) -> str:
    """Return a checksum of the content, which survives a tool that reformats the JSON."""
    content = json.dumps({key: value for key, value in data.items() if key != "sha256"})
    canonical = json.dumps(json.loads(content, parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()


def _model(folder: Path, data: dict[str, Any]) -> Model:
    columns = tuple(Column(**_with_tuples(column)) for column in data["columns"])
    profiles = {name: _record(Profile, profile) for name, profile in data["profiles"].items()}
    schema = Schema(columns, data["target"], profiles, tuple(data.get("missing_labels", ())))
    return Model(
        schema,
        data["classes"],
        data["classifier"],
        data["params"],
        _predictor(folder, data, schema),
        AdditiveModel.from_dict(data["formula"]) if data["formula"] else None,
        _record(Decision, data["decision"]),
        data["term_means"],
        data["validation"],
        data["development"],
    )


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value


def _record(kind: type, saved: dict[str, Any]) -> Any:
    return kind(**{name: _with_tuples(saved[name]) for name in kind.__annotations__})


def _predictor(folder: Path, data: dict[str, Any], schema: Schema) -> BlackBox | Ensemble | None:
    saved, n_classes = data["black_box"], len(data["classes"])
    if not saved:
        return None
    if "members" not in saved:
        _require(data["classifier"] in WEIGHT_FILES, f"{data['classifier']!r} has no weights")
        return _black_box(folder / WEIGHT_FILES[data["classifier"]], data, schema, n_classes)
    members, n_files = [], 0
    for record in saved["members"]:
        predictor: Any
        if "formula" in record:
            predictor = AdditiveModel.from_dict(record["formula"])
        else:
            n_files += 1
            path = folder / _member_file(record["classifier"], n_files)
            predictor = _black_box(path, record, schema, n_classes)
        members.append(Member(record["classifier"], record["params"], record["weight"], predictor))
    return Ensemble(members, _record(Calibration, saved["calibration"]))


def _black_box(path: Path, data: dict[str, Any], schema: Schema, n_classes: int) -> BlackBox:
    classifier, saved = data["classifier"], data["black_box"]
    frequencies, features = dict(saved["frequencies"]), []
    for record in saved["features"]:
        j = record["column"]
        features.append(
            feature_from_record(record, frequencies.get(j, {}), schema.predictors[j].codes)
        )
    weights = path.read_bytes()
    # The boosters' parsers can crash the process on a damaged file.
    intact = hashlib.sha256(weights).hexdigest() == saved["sha256"]
    _require(intact, f"{path.name} is not the file that was saved")
    estimator = REGISTRY[classifier].load()(**data["params"])
    estimator.classes_ = np.arange(n_classes)
    estimator.n_features_in_ = len(features)
    estimator.load_weights(weights)
    mean, scale = (np.array(saved[key], dtype=np.float64) for key in ("mean", "scale"))
    calibration = _record(Calibration, saved["calibration"])
    black_box = BlackBox(features, mean, scale, estimator, calibration)
    _check_black_box(black_box, schema, n_classes)
    return black_box


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _check_model(model: Model) -> None:
    """Raise ValueError if the parts of an opened model do not fit each other.

    Format 1 has no checksum, so nothing else would notice a lost part.
    """
    classes = model.classes
    _require(len(set(classes)) == len(classes) > 1, "it needs two or more different classes")
    for column in model.columns:
        known = column.kind in KINDS and column.decimal in (".", ",")
        _require(known, f"it does not say how to read column {column.name!r}")
    if not model.black_box:
        entry = REGISTRY.get(model.classifier)
        needs_weights = entry and entry.weights and entry.select != "baseline"
        _require(model.formula and not needs_weights, "its classifier is missing")
    if model.formula:
        _require(model.formula.labels == tuple(classes), "its classes are not its formula's")


def _check_black_box(black_box: BlackBox, schema: Schema, n_classes: int) -> None:
    features, n_features = black_box.features, len(black_box.features)
    _require(black_box.mean.shape == black_box.scale.shape == (n_features,), "a feature is missing")
    _require(np.isfinite(black_box.mean / black_box.scale).all(), "its scaler is not all numbers")
    for feature in features:
        column = schema.predictors[feature.column]
        fits = not isinstance(feature, Members) or set(feature.members) <= set(column.categories)
        if isinstance(feature, Number):
            fits = isinstance(feature.fill, int | float) and column.kind != "category"
        _require(fits, f"a feature does not fit column {column.name!r}")
    try:
        shape = black_box.estimator.predict_proba(np.zeros((1, n_features))).shape
    except Exception as error:  # Each library raises its own class.
        raise ValueError("its features or classes are not those of its weights") from error
    _require(shape == (1, n_classes), "its classes are not those of its weights")
