"""Reading a study's raw tables as DataFrames."""

import io
import json
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symclass.storage.archive import has_flat_tables, read_plan, read_study
from symclass.storage.details import unpack_predictions
from symclass.storage.records import reporting_damage
from symclass.storage.tables import COLUMNS, read_text, table_texts

RUN = ["experiment", "dataset", "replicate"]  # The columns that identify a replicate.


class _Tables(NamedTuple):
    trials: pd.DataFrame
    replicates: pd.DataFrame
    datasets: pd.DataFrame
    study: dict[str, Any]


class RawTables(_Tables):
    """A tuple of `trials`, `replicates`, `datasets` and `study`, as in docs/formats.md.

    The tables `predictions` and `histories` are unpacked when they are first used.
    """

    details: pd.DataFrame

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The winners' test predictions: `row`, `label`, and `probability_LABEL` for each class.

        A probability is missing where the class belongs to another dataset.
        """
        table = self._unpack("predictions", unpack_predictions, ["row", "label"])
        return table[[*table.columns[:5], *sorted(table.columns[5:], key=_class_order)]]

    @cached_property
    def histories(self) -> pd.DataFrame:
        """The `history_` of each winner that kept one, with a row for each stored generation."""
        return self._unpack("history", pd.DataFrame, ["generation"])

    def _unpack(
        self, field: str, unpack: Callable[[Any], pd.DataFrame], columns: list[str]
    ) -> pd.DataFrame:
        texts = self.details.set_index(RUN)[field].dropna()
        if texts.empty:
            return pd.DataFrame(columns=[*RUN, *columns])
        parts = {key: unpack(json.loads(text)) for key, text in texts.items()}
        return pd.concat(parts, names=RUN).reset_index(RUN).reset_index(drop=True)


def _class_order(column: str) -> tuple[float, str]:
    """Sort numeric labels by value, as scikit-learn's metrics expect, and others by name."""
    number = re.fullmatch(r"probability_(-?\d*\.?\d+)", column)
    return float(number[1]) if number else np.inf, column


def read_raw(folder: Path | str) -> RawTables:
    """Return the raw tables of a study's report folder, or of a published study.

    Empty cells become NaN, and cells that hold JSON stay text.
    """
    folder = Path(folder)
    plan = read_plan(folder)
    if has_flat_tables(plan):
        texts = {name: read_text(folder / name) for name in COLUMNS}
    else:
        # Going through the same text gives both formats the same types and the same bits.
        texts = table_texts(*read_study(folder))
    trials, replicates, datasets, details = (
        _parse_table(folder / name, text) for name, text in texts.items()
    )
    raw = RawTables(trials, replicates, datasets, plan)
    raw.details = details
    return raw


def _parse_table(path: Path, text: str) -> pd.DataFrame:
    # Integer columns are left to pandas, because they may have missing values.
    types = {column: kind for column, kind in COLUMNS[path.name].items() if kind is not int}
    # Floats are read as text first, because the parser of pandas 2 can change their last digit.
    floats = [column for column, kind in types.items() if kind is float]
    types |= dict.fromkeys(floats, object)
    with reporting_damage(path):
        table = pd.read_csv(
            io.StringIO(text), sep="\t", dtype=types, keep_default_na=False, na_values=[""]
        )
        return table.astype(dict.fromkeys(table.columns.intersection(floats), float))
