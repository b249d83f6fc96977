"""Opening a FormulaClf that the first release pickled. It took only numbers, and no gaps."""

from typing import Any, NamedTuple

import numpy as np

from symclass.tables.features import Number


class Units(NamedTuple):
    """What it has in place of features. Each is (columns,)."""

    origin: np.ndarray
    factor: np.ndarray
    binary: np.ndarray


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    features = {
        j: Number(j, None, origin=origin, factor=factor, binary=binary)
        for j, (origin, factor, binary) in enumerate(zip(*state.pop("_units"), strict=True))
    }
    return state | {"_kinds": (), "_features": features, "monotonic_cst": None}
