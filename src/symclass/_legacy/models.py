"""Opening what earlier releases stored: model.json, and pickles of FormulaClf and PointsClf.

A model.json is upgraded one format at a time. The pickles name the classes in `__all__`, and the
package's import hook directs their old modules here.
"""

import json
import re
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from symclass.formulas import Formula
from symclass.formulas.algebra import as_additive, over_columns
from symclass.formulas.card import with_whole_points
from symclass.formulas.decision import Calibration, Decision
from symclass.tables.dataset import Schema, column_record
from symclass.tables.encode import Indicator, Members, Number, feature_from_record
from symclass.tables.inference import century_of, code_limits
from symclass.tables.parsers import Column
from symclass.tables.parsers.text import category_key

Data = dict[str, Any]

_MAX_CATEGORIES = 30  # Format 1 kept at most this many categories of a column.
_TEXT = r'"(?:[^"\\]|\\.)*"'
_FIELDS_OF_1 = ("name", "kind", "decimal", "unit", "day_first", "exact_name")
_CENTURY = 36_000  # A little under a hundred years, in days.

__all__ = ["Gap", "Members", "Number", "Units", "upgraded_state"]


def upgraded(data: Data) -> Data:
    """Return the data of any earlier format in format 4. Raises an error if a part is lost."""
    for upgrade in (_from_1, _from_2, _from_3)[data["format_version"] - 1 :]:
        data = upgrade(data)
    return data


def _from_1(data: Data) -> Data:
    """Convert format 1 to format 2.

    In format 1 the formula took encoded features, categories were stored as their `category_key`,
    and there were no profiles.
    """
    features = list(map(_respelt, data["features"]))
    by_column: dict[str, list[Data]] = {column["name"]: [] for column in data["columns"]}
    if {feature["column"] for feature in features} != by_column.keys():
        raise ValueError("a column or feature is lost")
    if data["classifier"] == "DNN" and "activation" not in data["params"]:
        raise ValueError("its activation is lost")  # No other parameter acts after the fit.
    for feature in features:
        by_column[feature["column"]].append(feature)
    columns = [_column_of_1(column, by_column[column["name"]]) for column in data["columns"]]

    formula = data["formula"] and Formula.from_dict(data["formula"])
    if formula:
        if formula.columns != tuple(feature["symbol"] for feature in features):
            raise ValueError("its features are not its formula's")
        records = (_feature_of_2(feature, list(by_column)) for feature in features)
        inputs = [feature_from_record(record, {}, ()) for record in records]
        named = [Column(column["name"], column["kind"]) for column in columns]
        formula = over_columns(formula, inputs, named, formula.labels).to_dict()
    black_box = data["black_box"]
    return data | {
        "columns": columns,
        "profiles": {c["name"]: _profile_of_1(c, by_column[c["name"]]) for c in columns},
        "header": [],
        "decision": asdict(Decision()),
        "black_box": black_box and black_box | {"calibration": asdict(Calibration())},
        "features": features,
        "formula": formula,
        "term_means": None,
    }


def _spelling(feature: Data) -> str | None:
    """Return the user's own spelling of a category, which only the feature's symbol kept."""
    match = re.search(rf" = ({_TEXT})\]$", feature["symbol"])
    return json.loads(match[1]) if match else None


def _respelt(feature: Data) -> Data:
    spelling = _spelling(feature)
    is_same = spelling is not None and category_key(spelling) == feature["value"]
    return feature | {"value": spelling} if feature["kind"] == "equals" and is_same else feature


def _column_of_1(saved: Data, features: list[Data]) -> Data:
    column = {name: saved[name] for name in _FIELDS_OF_1}
    if column["kind"] == "boolean":
        column["categories"] = ["false", _spelling(features[0]) or "true"]
    if column["kind"] == "category":
        words = re.search(rf" is ((?:{_TEXT} or )+)missing\]$", features[-1]["symbol"])
        column["categories"] = [f["value"] for f in features if f["kind"] == "equals"]
        column["gap_words"] = list(map(json.loads, re.findall(_TEXT, words[1]))) if words else []
    return column


def _profile_of_1(column: Data, features: list[Data]) -> Data:
    """Return the profile of a column, as far as its features reveal the training rows."""
    # The features name all categories, unless the column had just two or very many.
    all_known = column["kind"] == "category" and len(features) > 1
    all_known = all_known and len(column["categories"]) < _MAX_CATEGORIES
    return {
        "gaps": None if features[-1]["kind"] == "missing" else 0.0,
        "novelty": 0.0 if all_known else None,
        **dict.fromkeys(["shares", "quantiles", "sizes"], ()),
    }


def _from_2(data: Data) -> Data:
    """Convert format 2 to format 3.

    In format 2 a feature named its column, and columns had no missing-value codes and no century.
    """
    names = [column["name"] for column in data["columns"]]
    features = [_feature_of_2(feature, names) for feature in data["features"]]
    columns = []
    for column in data["columns"]:
        quantiles = data["profiles"][column["name"]]["quantiles"]
        if quantiles and column["kind"] == "date":
            least, low, high, most = quantiles
            ends = [least, most] if most - least < _CENTURY else [low, high]
            column = column | {"century": century_of([], ends)}
        elif quantiles and column["kind"] == "number" and not column["percent"]:
            column = column | {"far": [0, 0]}
        columns.append(column)
    black_box = data["black_box"]
    return data | {
        "columns": columns,
        "black_box": black_box and black_box | {"features": features},
    }


def _feature_of_2(feature: Data, names: list[str]) -> Data:
    value = feature["value"]
    fields = {"value": {"fill": value}, "equals": {"members": [value]}, "missing": {}}
    return {"column": names.index(feature["column"]), **fields[feature["kind"]]}


def _from_3(data: Data) -> Data:
    """Convert format 3 to format 4.

    Format 3 listed only the predictors, and gave an unseen category the effect of some known one.
    """
    profiles: dict[str, Data] = {
        name: {key: value for key, value in profile.items() if key != "gaps"}
        | {"missing": profile["gaps"], "rows": 0, "edges": (), "proportions": ()}
        for name, profile in data["profiles"].items()
    }
    predictors = {c["name"]: _column_of_3(c, profiles[c["name"]]) for c in data["columns"]}
    header = data["header"] or predictors
    columns = [predictors.get(name) or Column(name, role="ignore") for name in header]

    frequencies = {}
    for j, column in enumerate(predictors.values()):
        profile = profiles[column.name]
        # Where training had rare categories, the model has learned what an unknown one means.
        if profile["novelty"] == 0 and 0 < len(profile["shares"]) == len(column.categories):
            frequencies[j] = dict(zip(column.categories, profile["shares"], strict=True))
            if profile["missing"]:
                frequencies[j][""] = round(profile["missing"], 4)

    formula, term_means = data["formula"], data["term_means"]
    if formula:
        formula = Formula.from_dict(formula)
        used = {j: frequencies[j] for j in formula.used_columns() if j in frequencies}
        formula = replace(formula, frequencies=used)
        if as_additive(formula).link.name == "points":
            formula, term_means = with_whole_points(as_additive(formula)), None
        formula = formula.to_dict()
    black_box = data["black_box"]
    return data | {
        "columns": list(map(column_record, columns)),
        "profiles": profiles,
        "black_box": black_box and black_box | {"frequencies": list(frequencies.items())},
        "formula": formula,
        "term_means": term_means,
        "validation": [],
        "development": {},
    }


def _column_of_3(saved: Data, profile: Data) -> Column:
    column = Column(**{key: value for key, value in saved.items() if key in Column._fields})
    words = saved.get("gap_words", ())
    if column.kind != "number":
        return column._replace(missing=tuple(words), categories=tuple(column.categories))
    # The model was trained with the codes of its own rows as missing values, so they stay so.
    column = column._replace(unit="", affix=column.unit, missing=tuple(map(float, words)))
    if saved.get("far") and profile["quantiles"]:
        low, high = code_limits(column, profile["quantiles"][0], profile["quantiles"][-1])
        limits = min(low, saved["far"][0]), max(high, saved["far"][1])
        column = column._replace(code_limits=limits)
    return column


class Gap:
    """The former name of `Indicator`, which marks a column's missing values."""

    def __new__(cls, column: int, _direction: int = 0) -> Any:
        return Indicator(column)


class Units(NamedTuple):
    """How the first release of FormulaClf scaled its columns. It took only finite numbers."""

    origin: np.ndarray
    factor: np.ndarray
    binary: np.ndarray


def upgraded_state(state: dict[str, Any]) -> dict[str, Any]:
    """Return the current attributes of an estimator whose pickled `state` has no schema."""
    state = {"_ranks": ()} | state
    if "_units" in state:
        state["_features"] = {
            j: Number(j, None, origin=origin, factor=factor, binary=binary)
            for j, (origin, factor, binary) in enumerate(zip(*state.pop("_units"), strict=True))
        }
    if "path_" in state:
        state["path_"] = [
            step._replace(terms=[_with_negations(term, state["_features"]) for term in step.terms])
            for step in state["path_"]
        ]
    formula = state["formula_"]
    categories = state.pop("_categories", None) or {}
    if not categories:  # Some releases kept only the categories that the formula names.
        for position, node in enumerate(formula.nodes):
            if node.name == "in_set":
                name = formula.columns[formula.column_of(position)]
                categories[name] = (*categories.get(name, ()), *node.value)
    state.pop("_kinds", None)
    columns = (
        Column(name, kind, categories=tuple(sorted(set(categories.get(name, ())) - {""})))
        for name, kind in zip(formula.columns, formula.kinds, strict=True)
    )
    return state | {"_schema": Schema.of(columns)}


def _with_negations(term: list[Any], features: dict[int, Any]) -> list[Any]:
    """Return a term in which [x == 0] is written as 1 - x wherever x is binary.

    The first releases built their formulas that way, and `pruned` has to give the same models.
    """
    written: list[Any] = []
    for token in term:
        written.append(token)
        match written[-3:]:
            case [("feature", j), ("constant", 0), ("equal", _)]:
                feature = features[int(j)]
                if not isinstance(feature, Number) or feature.binary:
                    written[-3:] = [("constant", 1), ("feature", j), ("sub", 0)]
    return written
