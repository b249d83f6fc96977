"""A study's raw tables as DataFrames: where every analysis starts."""

import io
import json
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symclass.storage.details import unpacked_predictions
from symclass.storage.records import naming_damage
from symclass.storage.studies import is_flat, read_plan, read_study
from symclass.storage.tables import COLUMNS, read_text, table_texts

RUN = ["experiment", "dataset", "replicate"]


class _Tables(NamedTuple):
    trials: pd.DataFrame
    replicates: pd.DataFrame
    datasets: pd.DataFrame
    study: dict[str, Any]


class RawTables(_Tables):
    """`trials`, `replicates`, `datasets` and `study`, and two tables unpacked when asked."""

    details: pd.DataFrame

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """For each test row of each winner: its `row` in the dataset, its `label`, and
        `probability_LABEL`, which is empty for the classes of other datasets."""
        table = self._unpacked("predictions", unpacked_predictions, ["row", "label"])

        # Numbers in their own order, as scikit-learn's metrics expect.
        def key(name: str) -> tuple[float, str]:
            number = re.fullmatch(r"probability_(-?[\d.]*\d)", name)
            return float(number[1]) if number and number[1].count(".") < 2 else np.inf, name

        return table[[*table.columns[:5], *sorted(table.columns[5:], key=key)]]

    @cached_property
    def histories(self) -> pd.DataFrame:
        """The winners' `history_`, where they kept one."""
        return self._unpacked("history", pd.DataFrame, ["generation"])

    def _unpacked(
        self, field: str, unpack: Callable[[Any], pd.DataFrame], columns: list[str]
    ) -> pd.DataFrame:
        texts = self.details.set_index(RUN)[field].dropna()
        if texts.empty:
            return pd.DataFrame(columns=[*RUN, *columns])
        parts = {key: unpack(json.loads(text)) for key, text in texts.items()}
        return pd.concat(parts, names=RUN).reset_index(RUN).reset_index(drop=True)


def read_raw(folder: Path | str) -> RawTables:
    """The raw tables of a report or a published study. Empty cells are NaN; JSON stays text."""
    folder = Path(folder)
    plan = read_plan(folder)
    if is_flat(plan):
        texts = {name: read_text(folder / name) for name in COLUMNS}
    else:  # By way of the same text, so that both forms give the same types and the same bits.
        texts = table_texts(*read_study(folder))
    trials, replicates, datasets, details = (_frame(folder / n, text) for n, text in texts.items())
    raw = RawTables(trials, replicates, datasets, plan)
    raw.details = details
    return raw


def _frame(path: Path, text: str) -> pd.DataFrame:
    types = {column: kind for column, kind in COLUMNS[path.name].items() if kind is not int}
    # Through text, as the parser of pandas 2 can change a float's last digit.
    floats = [column for column, kind in types.items() if kind is float]
    types |= dict.fromkeys(floats, object)
    with naming_damage(path):
        frame = pd.read_csv(
            io.StringIO(text), sep="\t", dtype=types, keep_default_na=False, na_values=[""]
        )
        return frame.astype(dict.fromkeys(frame.columns.intersection(floats), float))
