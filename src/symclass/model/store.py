"""A model as files that hold no code: JSON, arrays, and the boosters' own formats."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from symclass import __version__
from symclass.formulas import Formula
from symclass.model import format_1, format_2
from symclass.model.decision import Calibration, Decision
from symclass.model.model import BlackBox, Model
from symclass.model.soundness import check_model, require
from symclass.registry import REGISTRY
from symclass.tables.cells import Column
from symclass.tables.checks.drift import Profile
from symclass.tables.errors import TableError
from symclass.tables.features import feature_from_record, feature_record

FORMAT_VERSION = 3
MODEL_FILE = "model.json"
WEIGHT_FILES = {name: entry.weights for name, entry in REGISTRY.items() if entry.weights}


def model_files(model: Model) -> dict[str, bytes]:
    """The contents of each file, by name."""
    files, black_box = {}, None
    if model.black_box:
        weights = model.black_box.estimator.dump_weights()
        files[WEIGHT_FILES[model.classifier]] = weights
        black_box = {
            "sha256": hashlib.sha256(weights).hexdigest(),
            "features": list(map(feature_record, model.black_box.features)),
            "mean": model.black_box.mean.tolist(),
            "scale": model.black_box.scale.tolist(),
            "calibration": asdict(model.black_box.calibration),
        }
    data = {
        "format_version": FORMAT_VERSION,
        "symclass": __version__,
        "target": model.target,
        "classes": model.classes,
        "decision": asdict(model.decision),
        "classifier": model.classifier,
        "params": model.params,
        "header": model.header,
        "columns": [column._asdict() for column in model.columns],
        "profiles": {name: profile._asdict() for name, profile in model.profiles.items()},
        "black_box": black_box,
        "formula": model.formula and model.formula.to_dict(),
        "term_means": model.term_means,
    }
    data["sha256"] = _digest(data)
    return files | {MODEL_FILE: (json.dumps(data, indent=1, ensure_ascii=False) + "\n").encode()}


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
        if data["format_version"] == 1:
            data = format_1.upgraded(data)
        else:
            require(data["sha256"] == _digest(data), f"{MODEL_FILE} has changed since it was saved")
        model = _model(folder, format_2.upgraded(data) if data["format_version"] < 3 else data)
        check_model(model)
    except TableError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        problem = problem.partition("\n")[0].removesuffix(".")
        raise TableError(f"The model in {folder} is damaged or incomplete ({problem}).") from error
    return model


def _digest(data: dict[str, Any]) -> str:
    """Of the content, so that a tool may indent the file, sort its keys, or write 1.0 as 1."""
    content = json.dumps({key: value for key, value in data.items() if key != "sha256"})
    canonical = json.dumps(json.loads(content, parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()


def _model(folder: Path, data: dict[str, Any]) -> Model:
    black_box = data["black_box"]
    return Model(
        data["target"],
        data["classes"],
        [_record(Column, column) for column in data["columns"]],
        data["classifier"],
        data["params"],
        _black_box(folder, data) if black_box else None,
        Formula.from_dict(data["formula"]) if data["formula"] else None,
        _record(Decision, data["decision"]),
        {name: _record(Profile, profile) for name, profile in data["profiles"].items()},
        data["header"],
        data["term_means"],
    )


def _record(kind: type, saved: dict[str, Any]) -> Any:
    fields = {name: saved[name] for name in kind.__annotations__}
    return kind(**{name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()})


def _black_box(folder: Path, data: dict[str, Any]) -> BlackBox:
    classifier, saved = data["classifier"], data["black_box"]
    features = list(map(feature_from_record, saved["features"]))
    require(classifier in WEIGHT_FILES, f"{classifier!r} is no classifier that has weights")
    weights = (folder / WEIGHT_FILES[classifier]).read_bytes()
    # The boosters' parsers can crash the process on a damaged file.
    intact = hashlib.sha256(weights).hexdigest() == saved["sha256"]
    require(intact, f"{WEIGHT_FILES[classifier]} is not the file that was saved")
    estimator = REGISTRY[classifier].load()(**data["params"])
    estimator.classes_ = np.arange(len(data["classes"]))
    estimator.n_features_in_ = len(features)
    estimator.load_weights(weights)
    mean, scale = (np.array(saved[key], dtype=np.float64) for key in ("mean", "scale"))
    return BlackBox(features, mean, scale, estimator, _record(Calibration, saved["calibration"]))
