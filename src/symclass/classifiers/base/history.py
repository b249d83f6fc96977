"""What a run was like in each generation, and the best model of each size that it met."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symclass.engine.core.driver import Census

COLUMNS = ["generation", "evaluations", "best_loss", "median_loss", "mean_nodes", "distinct"]


class Met(NamedTuple):
    n_nodes: int
    loss: float
    genomes: list[np.ndarray]


class History:
    """Takes each population's census. A generation has its row once all have given theirs."""

    def __init__(self, n_populations: int, callback: Callable[[pd.Series], Any] | None) -> None:
        self.stopped = False
        self._count, self._callback = n_populations, callback
        self._rows: list[list[float]] = []
        self._figures: dict[int, list[list[float]]] = defaultdict(list)  # by population
        self._best: dict[int, dict[int, Met]] = defaultdict(dict)  # by class, then by size

    def take(self, census: Census) -> None:
        sizes, distinct = (
            list(map(len, census.genomes)),
            {each.tobytes() for each in census.genomes},
        )
        spread = float(np.median(census.losses)), float(np.mean(sizes)), len(distinct)
        self._figures[census.target].append([census.evaluations, census.best, *spread])
        self._remember(census, sizes)
        if len(self._figures) < self._count or census.target < self._count - 1:
            return
        generation = len(self._rows)
        figures = np.array([own[generation] for own in self._figures.values()])
        best, *others = figures[:, 1:].mean(axis=0).tolist()
        evaluations = int(figures[:, 0].sum()) + (self._rows[-1][1] if generation else 0)
        self._rows.append(
            [generation, evaluations, census.best if census.partners else best, *others]
        )
        if self._callback:
            self.stopped = bool(self._callback(pd.Series(self._rows[-1], COLUMNS, dtype=object)))

    def _remember(self, census: Census, sizes: list[int]) -> None:
        team, k = list(census.partners), census.target
        best, others = self._best[0 if team else k], sum(map(len, team[:k] + team[k + 1 :]))
        for i in range(len(sizes)) if census.all_known else [int(census.losses.argmin())]:
            size, loss = sizes[i] + others, float(census.losses[i])
            if size not in best or loss < best[size].loss:
                genomes = [*team[:k], census.genomes[i], *team[k + 1 :]]
                best[size] = Met(size, loss, [genome.copy() for genome in genomes])

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self._rows, columns=COLUMNS)

    @cached_property
    def front(self) -> list[Met]:
        """Of a finished run, from the smallest.

        Classes that evolve apart are joined, and their losses averaged.
        """
        joined, count = [Met(0, 0.0, [])], len(self._best)
        for own in map(_undominated, (best.values() for best in self._best.values())):
            joined = _undominated(
                Met(a.n_nodes + b.n_nodes, a.loss + b.loss / count, a.genomes + b.genomes)
                for a in joined
                for b in own
            )
        return joined


def _undominated(models: Iterable[Met]) -> list[Met]:
    front: list[Met] = []
    for model in sorted(models, key=lambda each: each[:2]):
        if model.loss < (front[-1].loss if front else np.inf):
            front.append(model)
    return front
