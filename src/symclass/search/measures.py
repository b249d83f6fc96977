"""The metrics by which a study can select and rank classifiers.

The Snakefile imports this module, so it must not import NumPy or any other slow library.
"""

import math
from typing import NamedTuple


class Measure(NamedTuple):
    """How a metric is stored, named and ordered."""

    column: str  # its column in the table of replicates
    name: str  # its name in reports
    sign: int  # 1 if higher values are better, and -1 if lower values are
    most: float  # its largest possible value


# Each key is the name of a function in metrics.py.
MEASURES = {
    "balanced_accuracy": Measure("score", "balanced accuracy", 1, 1),
    "log_loss": Measure("log_loss", "log loss", -1, math.inf),
    "auc": Measure("auc", "AUC", 1, 1),
}
