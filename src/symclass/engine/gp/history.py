"""The record of a run: statistics of each generation, the best models, and the Pareto front.

Kernels compute the statistics themselves, through a `Recorder`. They call the `History` in Python
only to hand it a model that is new on the front or is the new best, so a record costs little.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from symclass.engine.core.jit import call_python, helper, inlined
from symclass.engine.core.program import hash_tree
from symclass.engine.gp.selection import argmin

COLUMNS = ["generation", "evaluations", "best_loss", "median_loss", "mean_nodes", "distinct"]


class Individuals(NamedTuple):
    """One generation of one population."""

    nodes: np.ndarray  # (n_pop, max_nodes)
    lengths: np.ndarray  # (n_pop,) how many of its nodes each individual uses
    losses: np.ndarray  # (n_pop,)
    keys: np.ndarray  # (n_pop,) uint64 hashes, by which equal individuals are known


class Recorder(NamedTuple):
    """What the kernel of one search needs in order to write to a `History`."""

    history: int  # The `id` of the History, or 0 if nothing is recorded.
    # The searches of a one-against-the-rest method each evolve one part of the model. For the
    # other methods the part is 0.
    part: int
    ceiling: float  # A higher loss is recorded as this.
    first_generation: int  # The generations that earlier searches of the fit have run.
    statistics: np.ndarray  # (n_gens, n_populations, 5) the COLUMNS after "generation"
    front: np.ndarray  # (max_nodes + 1,) the lowest loss so far with at most that many nodes
    best_key: np.ndarray  # (1,) the hash of the last best model
    best_loss: np.ndarray  # (1,) and its loss
    scratch: np.ndarray  # (n_pop,) for finding a median
    seen_keys: np.ndarray  # A hash set with more places than there are individuals.


class FrontModel(NamedTuple):
    """A model that no smaller one is as good as."""

    n_nodes: int
    loss: float
    nodes: bytes  # Its trees end to end, as int64.


class History:
    """What a fit has recorded so far.

    `read_model` turns the nodes of a new best model into what `best_models` keeps. A method whose
    model is more than its trees replaces that function.
    """

    def __init__(self, n_gens: int, n_populations: int) -> None:
        self.statistics = np.zeros((n_gens, n_populations, len(COLUMNS) - 1))
        self.first_generation = 0  # Where the next search's generations start.
        self.read_model: Callable[[bytes], Any] = bytes
        # By part, and then by each generation in which the part's best model changed.
        self.best_models: dict[int, dict[int, Any]] = defaultdict(dict)
        self._candidates: dict[int, list[FrontModel]] = defaultdict(list)

    def add_best(self, part: int, generation: int, nodes: bytes) -> None:
        """Take a new best model from a kernel."""
        self.best_models[part][generation] = self.read_model(nodes)

    def add_to_front(self, part: int, loss: float, *pieces: bytes) -> None:
        """Take a model from a kernel, which no smaller model of its search is as good as."""
        nodes = b"".join(pieces)
        self._candidates[part].append(FrontModel(len(nodes) // 8, loss, nodes))

    def columns(self, first: int, last: int) -> dict[str, np.ndarray]:
        """Return the COLUMNS for the generations from `first` to before `last`."""
        statistics = self.statistics[first:last]
        evaluations = statistics[:, :, 0].sum(axis=1).astype(np.int64)
        means = statistics.mean(axis=1)
        if len(self.best_models) == 1:
            # The populations share one model, whose loss is known after the last one's turn.
            means[:, 1] = statistics[:, -1, 1]
        return dict(zip(COLUMNS, [np.arange(first, last), evaluations, *means.T[1:]], strict=True))

    def front(self) -> list[FrontModel]:
        """Return the Pareto front of size against loss, from the smallest model.

        Parts that evolved separately are joined into whole models, and their losses are averaged.
        """
        models = [FrontModel(0, 0.0, b"")]
        n_parts = len(self._candidates)
        for _, candidates in sorted(self._candidates.items()):
            models = _non_dominated(
                FrontModel(a.n_nodes + b.n_nodes, a.loss + b.loss / n_parts, a.nodes + b.nodes)
                for a, b in product(models, _non_dominated(candidates))
            )
        # If every individual of a part overflowed, there is no whole model to show.
        return models if n_parts == len(self.best_models) else []

    def stages(self) -> dict[int, list[Any]]:
        """Return the best model's parts, by each generation in which one of them changed."""
        current = {}
        stages = {}
        for generation in sorted(set().union(*self.best_models.values())):
            for part, models in self.best_models.items():
                if generation in models:
                    current[part] = models[generation]
            stages[generation] = list(current.values())
        return stages


def _non_dominated(models: Iterable[FrontModel]) -> list[FrontModel]:
    front: list[FrontModel] = []
    for model in sorted(models, key=lambda model: model[:2]):
        if not front or model.loss < front[-1].loss:
            front.append(model)
    return front


def new_recorder(
    history: History | None, n_pop: int, max_nodes: int, part: int = 0, ceiling: float = np.inf
) -> Recorder:
    """Return a recorder for models of up to `max_nodes`. Without a history it records nothing."""
    return Recorder(
        history=id(history) if history else 0,
        part=part,
        ceiling=ceiling,
        first_generation=history.first_generation if history else 0,
        statistics=(history or History(0, 0)).statistics,
        front=np.full(max_nodes + 1, np.inf),
        best_key=np.zeros(1, dtype=np.uint64),
        best_loss=np.zeros(1),
        scratch=np.zeros(n_pop),
        seen_keys=np.zeros(4 << n_pop.bit_length(), dtype=np.uint64),
    )


@helper
def middle_values(values: np.ndarray, scratch: np.ndarray) -> tuple[float, float]:
    """Return the two values whose mean is the median, by quickselect. None may be NaN."""
    remaining, rank = values, len(values) // 2
    while True:
        upper = remaining[len(remaining) // 2]
        n_lower = n_equal = 0
        for i in range(len(remaining)):
            n_lower += remaining[i] < upper
            n_equal += remaining[i] == upper
        if n_lower <= rank < n_lower + n_equal:
            break
        # Keep the side that has the rank. Writing every value avoids a branch.
        sign = 1.0 if rank < n_lower else -1.0
        n_kept = 0
        for i in range(len(remaining)):
            scratch[n_kept] = value = remaining[i]
            n_kept += sign * value < sign * upper
        remaining = scratch[:n_kept]
        if rank >= n_lower:
            rank -= n_lower + n_equal
    lower, n_lower = -np.inf, 0
    for value in values:
        n_lower += value < upper
        lower = max(lower, value if value < upper else -np.inf)
    return lower if 2 * n_lower == len(values) else upper, upper


@inlined
def _count_distinct(keys: np.ndarray, seen_keys: np.ndarray) -> int:
    """Count the distinct hashes, in a hash set with linear probing."""
    for place in range(len(seen_keys)):
        seen_keys[place] = 0
    count, mask = 0, np.uint64(len(seen_keys) - 1)
    for key in keys:
        place = key & mask
        while min(seen_keys[place], seen_keys[place] ^ key) != 0:  # neither free nor this key
            place = (place + np.uint64(1)) & mask
        count += seen_keys[place] == 0
        seen_keys[place] = key
    return count


@helper
def record_population(
    recorder: Recorder,
    generation: int,
    population: int,
    individuals: Individuals,
    shift: float,
    before: np.ndarray,
    after: np.ndarray,
    only_lowest: bool,
) -> None:
    """Record a population's statistics, and add its individuals to the front where they belong.

    An individual's model consists of the trees `before`, its own, and the trees `after`. That
    model's loss is the individual's plus `shift`. With `only_lowest`, this holds only for the
    individual with the lowest loss, so no other is considered for the front.
    """
    nodes, lengths, losses, keys = individuals
    front, ceiling = recorder.front, recorder.ceiling
    only = argmin(losses) if only_lowest else -1
    total_length = 0
    for member in range(len(losses)):
        total_length += lengths[member]
        size = len(before) + lengths[member] + len(after)
        loss = min(losses[member] + shift, ceiling)
        if loss < front[size] and (only < 0 or member == only):
            tree = nodes[member, : lengths[member]]
            call_python(
                recorder.history, "add_to_front", (recorder.part, loss, before, tree, after)
            )
            while size < len(front) and loss < front[size]:
                front[size] = loss
                size += 1
    lower, upper = middle_values(losses, recorder.scratch)
    row = recorder.statistics[recorder.first_generation + generation, population]
    row[2] = (min(lower + shift, ceiling) + min(upper + shift, ceiling)) / 2
    row[3] = total_length / len(losses)
    row[4] = _count_distinct(keys, recorder.seen_keys)


@helper
def record_best(
    recorder: Recorder,
    generation: int,
    population: int,
    model: np.ndarray,
    loss: float,
    n_evaluations: int,
) -> None:
    """Record the model that the search would return now, and this turn's evaluations."""
    generation += recorder.first_generation
    row = recorder.statistics[generation, population]
    row[0] = n_evaluations + recorder.statistics[max(generation - 1, 0), population, 0]
    row[1] = min(loss, recorder.ceiling)
    key = hash_tree(model)
    if key != recorder.best_key[0] or loss != recorder.best_loss[0]:
        recorder.best_key[0] = key
        recorder.best_loss[0] = loss
        call_python(recorder.history, "add_best", (recorder.part, generation, model))
