"""Selection on one number, the fitness, of which less is better."""

import numpy as np

from symclass.engine.core.jit import inlined
from symclass.engine.core.rng import below


@inlined
def tournament(rng: np.ndarray, fitness: np.ndarray, size: int) -> int:
    """The fittest of `size` members drawn with replacement."""
    winner = below(rng, len(fitness))
    for _ in range(size - 1):
        rival = below(rng, len(fitness))
        winner = rival if fitness[rival] < fitness[winner] else winner
    return winner


@inlined
def lowest(values: np.ndarray, skip: int = -1) -> int:
    """The position of the first lowest value, leaving out position `skip`."""
    best = 1 if skip == 0 else 0
    for i in range(len(values)):
        if i != skip and values[i] < values[best]:
            best = i
    return best


@inlined
def sort_by(values: np.ndarray, positions: np.ndarray) -> None:
    """Put `positions` in the order of their values. Shell's sort, as a kernel cannot allocate."""
    gap = len(positions)
    while gap > 1:
        gap = gap // 3 + 1
        for end in range(gap, len(positions)):
            moved, i = positions[end], end
            while i >= gap and values[positions[i - gap]] > values[moved]:
                positions[i] = positions[i - gap]
                i -= gap
            positions[i] = moved
