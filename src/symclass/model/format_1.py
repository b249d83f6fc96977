"""Bring a model.json of format 1 to format 2, with no answer changed.

Its formula took encoded features, its categories were known by key, and it had no profiles.
"""

import json
import re
from dataclasses import asdict
from typing import Any, NamedTuple

from symclass.formulas import Formula
from symclass.formulas.algebra import over_columns
from symclass.model.decision import Calibration, Decision
from symclass.model.format_2 import upgraded_feature
from symclass.model.soundness import require
from symclass.tables.cells import Column
from symclass.tables.cells.words import category_key
from symclass.tables.checks.drift import Profile
from symclass.tables.features import feature_from_record

_MAX_CATEGORIES = 30
_TEXT = r'"(?:[^"\\]|\\.)*"'
_FIELDS = ("name", "kind", "decimal", "unit", "day_first", "exact_name")


class _Feature(NamedTuple):
    column: str
    kind: str  # "value", "equals" or "missing"
    value: Any
    symbol: str


def upgraded(data: dict[str, Any]) -> dict[str, Any]:
    features = [_respelt(_Feature(**feature)) for feature in data["features"]]
    own: dict[str, list[_Feature]] = {column["name"]: [] for column in data["columns"]}
    require({feature.column for feature in features} == own.keys(), "a column or feature is lost")
    # No other parameter acts after the fit.
    require(data["classifier"] != "DNN" or "activation" in data["params"], "its activation is lost")
    for feature in features:
        own[feature.column].append(feature)
    columns = [_column(column, own[column["name"]]) for column in data["columns"]]

    formula = data["formula"] and Formula.from_dict(data["formula"])
    if formula:
        symbols = tuple(feature.symbol for feature in features)
        require(formula.columns == symbols, "its features are not its formula's")
        inputs = [feature_from_record(upgraded_feature(f._asdict(), list(own))) for f in features]
        formula = over_columns(formula, inputs, columns, formula.labels).to_dict()
    return data | {
        "columns": [column._asdict() for column in columns],
        "profiles": {c.name: _profile(c, own[c.name])._asdict() for c in columns},
        "header": [],
        "decision": asdict(Decision()),
        "black_box": data["black_box"]
        and data["black_box"] | {"calibration": asdict(Calibration())},
        "features": [feature._asdict() for feature in features],
        "formula": formula,
        "term_means": None,
    }


def _spelling(feature: _Feature) -> str | None:
    """The user's own spelling, which only the symbol kept."""
    match = re.search(rf" = ({_TEXT})\]$", feature.symbol)
    return json.loads(match[1]) if match else None


def _respelt(feature: _Feature) -> _Feature:
    spelling = _spelling(feature) if feature.kind == "equals" else None
    same = spelling is not None and category_key(spelling) == feature.value
    return feature._replace(value=spelling) if same else feature


def _column(saved: dict[str, Any], features: list[_Feature]) -> Column:
    column = Column(*(saved[name] for name in _FIELDS))
    if column.kind == "boolean":
        return column._replace(categories=("false", _spelling(features[0]) or "true"))
    if column.kind != "category":
        return column
    gaps = re.search(rf" is ((?:{_TEXT} or )+)missing\]$", features[-1].symbol)
    return column._replace(
        categories=tuple(feature.value for feature in features if feature.kind == "equals"),
        gap_words=tuple(map(json.loads, re.findall(_TEXT, gaps[1]))) if gaps else (),
    )


def _profile(column: Column, features: list[_Feature]) -> Profile:
    """What can still be told of the training rows."""
    had_gaps = features[-1].kind == "missing"
    # Of two categories only one became a feature, and of many only the commonest.
    all_known = column.kind == "category" and len(features) > 1
    all_known &= len(column.categories) < _MAX_CATEGORIES
    return Profile(gaps=None if had_gaps else 0.0, novelty=0.0 if all_known else None)
