"""What Sipper (2022, arXiv 2206.12706) reports, for comparison with our results."""

from collections.abc import Iterable
from dataclasses import dataclass

SYMBOLIC = ("GPLearnClf", "CartesianClf", "ClaSyCo")
BLACK_BOXES = ("XGBoost", "LightGBM", "DNN")
SYMBOLIC_TOTAL = "Symbolic total"
META_LEARNER_SCORE = 0.35
DATASETS = 162


@dataclass(frozen=True)
class Tally:
    """The datasets and runs behind one of the paper's results, and the percentages of runs won."""

    datasets: int
    runs: int
    percent: dict[str, float]


_TALLIES = {
    frozenset(SYMBOLIC + BLACK_BOXES): {
        "binary": Tally(84, 1653, {SYMBOLIC_TOTAL: 32.6}),
        "multinomial": Tally(48, 869, {SYMBOLIC_TOTAL: 13.8}),
    },
    frozenset(SYMBOLIC): {
        "binary": Tally(61, 1159, {"ClaSyCo": 47.11, "GPLearnClf": 26.83, "CartesianClf": 26.06}),
        "multinomial": Tally(
            18, 282, {"ClaSyCo": 45.39, "GPLearnClf": 31.21, "CartesianClf": 23.4}
        ),
    },
}


def tally(classifiers: Iterable[str], protocol: str, kind: str) -> Tally | None:
    """Return the paper's result for these classifiers, or None if it ran no such experiment."""
    return _TALLIES.get(frozenset(classifiers), {}).get(kind) if protocol == "paper" else None
