"""What a replicate will cost, before it runs. The Snakefile imports this: standard library only."""

from collections.abc import Sequence


def replicate_seconds(
    rows: int,
    features: int,
    classes: int,
    classifiers: Sequence[str],
    trials: int,
    backend: str = "compiled",
    fits: int = 1,
) -> float:
    """Expected CPU seconds of one replicate job; `fits` is the number of fits a trial makes."""
    return 5 + trials * fits * (0.2 + 1e-4 * rows * classes) * (100 if backend == "library" else 1)


def runtime_minutes(seconds: float) -> int:
    """A scheduler's time limit for a replicate expected to take `seconds`."""
    return int(5 + 4 * seconds / 60)


def memory_mb(rows: int, features: int, classes: int, classifiers: Sequence[str]) -> int:
    """A scheduler's memory limit for one replicate job."""
    return int(1000 + rows * (48 * features + 64 * classes) / 1e6)
