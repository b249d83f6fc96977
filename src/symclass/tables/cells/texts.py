"""Whole columns of text at once, as a loop over a file's cells in Python would be slow."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from symclass.tables.cells.words import MISSING


def is_strings(cells: Any) -> bool:
    return isinstance(getattr(cells, "dtype", None), pd.StringDtype)


def distinct_texts(cells: Any) -> tuple[list[str], np.ndarray]:
    """The different cells as text, and each cell's position among them."""
    if is_strings(cells):
        positions, distinct = pd.factorize(cells, use_na_sentinel=False)
        return list(map(str, distinct.tolist())), positions
    texts = list(map(str, np.asarray(cells)))
    position = {text: at for at, text in enumerate(dict.fromkeys(texts))}
    return list(position), np.fromiter(map(position.__getitem__, texts), np.intp, len(texts))


def plain_numbers(strings: pd.Series) -> np.ndarray | None:
    """The column as floats, if it holds only gaps and numbers as programs write them."""
    texts = pa.array(strings, pa.large_string())
    empty = pc.is_in(pc.ascii_lower(texts), pa.array(MISSING, pa.large_string()))
    try:
        numbers = pc.cast(pc.if_else(empty, None, texts), pa.float64())
    except pa.ArrowInvalid:
        return None
    return np.array(numbers.to_numpy(zero_copy_only=False))
