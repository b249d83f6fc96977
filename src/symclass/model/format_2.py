"""Bring a model.json of format 2 to format 3.

Its features named their columns, and its profiles held each column's least and greatest value.
"""

from typing import Any

from symclass.tables.cells import Column
from symclass.tables.gap_codes import beyond
from symclass.tables.inference import century_of

_CENTURY = 36_000  # days, nearly


def upgraded(data: dict[str, Any]) -> dict[str, Any]:
    names = [column["name"] for column in data["columns"]]
    features = [upgraded_feature(feature, names) for feature in data["features"]]
    return data | {
        "columns": [_column(c, data["profiles"][c["name"]]["quantiles"]) for c in data["columns"]],
        "black_box": data["black_box"] and data["black_box"] | {"features": features},
    }


def upgraded_feature(feature: dict[str, Any], names: list[str]) -> dict[str, Any]:
    value = feature["value"]
    own = {"value": {"fill": value}, "equals": {"members": [value]}, "missing": {}}[feature["kind"]]
    return {"column": names.index(feature["column"]), **own}


def _column(saved: dict[str, Any], quantiles: list[float]) -> dict[str, Any]:
    """With what its training rows say of codes and centuries. Those rows read as they did."""
    column = Column(**saved)
    if quantiles:
        least, low, high, most = quantiles
        column = beyond(column, least, most)
        if column.kind == "date":
            ends: Any = [least, most] if most - least < _CENTURY else [low, high]
            column = column._replace(century=century_of([], ends))
    return column._asdict()
