"""The metrics that a study can select and rank by. The Snakefile imports this: keep it light."""

import math
from typing import NamedTuple


class Measure(NamedTuple):
    column: str  # of the replicates
    name: str
    sign: int  # that makes higher better
    most: float


# By their functions' names in metrics.py.
MEASURES = {
    "balanced_accuracy": Measure("score", "balanced accuracy", 1, 1),
    "log_loss": Measure("log_loss", "log loss", -1, math.inf),
    "auc": Measure("auc", "AUC", 1, 1),
}
