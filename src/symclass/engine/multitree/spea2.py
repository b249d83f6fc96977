"""The environmental selection of SPEA2 (Zitzler, Laumanns and Thiele 2001), on two objectives.

Lower is better in both. Errors and ages take few values, so most members share their point with
others. The work is therefore done on the distinct points, each with a count of its members.
"""

import math
from typing import NamedTuple

import numpy as np

from symclass.engine.core.jit import helper, inlined, pasted


class Pool(NamedTuple):
    """The members that compete to survive."""

    objectives: np.ndarray  # (2, size) the input: each member's two objectives
    alive: np.ndarray  # (size,) the result: whether each member survives
    point_of: np.ndarray  # (size,) each member's point
    # The arrays below describe the distinct points, in the order of their first members.
    points: np.ndarray  # (2, size) scaled to [0, 1]
    counts: np.ndarray  # (size,) members that are still in the pool
    strengths: np.ndarray  # (size,) members that the point dominates or equals
    ranks: np.ndarray  # (size,) the dominators' strengths plus a density; 0 if none dominates
    nearest: np.ndarray  # (k,) scratch: squared distances, of which the last gives the density


def new_pool(size: int) -> Pool:
    """Allocate a pool of so many members."""
    objectives, points = np.zeros((2, 2, size))
    point_of, counts, strengths = np.zeros((3, size), dtype=np.int64)
    alive, nearest = np.zeros(size, dtype=np.bool_), np.zeros(math.isqrt(size - 1))
    return Pool(objectives, alive, point_of, points, counts, strengths, np.zeros(size), nearest)


@inlined
def _no_worse(points: np.ndarray, a: int, b: int) -> bool:
    return (points[0, a] <= points[0, b]) & (points[1, a] <= points[1, b])


@inlined
def _squared_distance(points: np.ndarray, a: int, b: int) -> float:
    across, up = points[0, a] - points[0, b], points[1, a] - points[1, b]
    return across * across + up * up


@pasted
def _find_points(pool: Pool) -> int:
    """Fill `point_of`, `points` and `counts`. Return how many points there are."""
    objectives, _, point_of, points, counts, _, _, _ = pool
    n_points = 0
    for member in range(len(point_of)):
        first, second, point = objectives[0, member], objectives[1, member], 0
        points[0, n_points], points[1, n_points], counts[n_points] = first, second, 0
        while (points[0, point] != first) | (points[1, point] != second):
            point += 1
        n_points += point == n_points
        point_of[member] = point
        counts[point] += 1
    for axis in range(2):
        low = high = points[axis, 0]
        for point in range(n_points):
            low, high = min(low, points[axis, point]), max(high, points[axis, point])
        for point in range(n_points):
            points[axis, point] = (points[axis, point] - low) / (high - low if high > low else 1.0)
    return n_points


@pasted
def _density(points: np.ndarray, counts: np.ndarray, point: int, nearest: np.ndarray) -> float:
    """Return SPEA2's density at a point, from the distance to its k-th nearest member."""
    for i in range(len(nearest)):
        nearest[i] = np.inf
    for other in range(len(counts)):
        square, left = _squared_distance(points, point, other), counts[other] - (other == point)
        while square < nearest[len(nearest) - 1] and left > 0:
            i, left = len(nearest) - 1, left - 1
            while i > 0 and square < nearest[i - 1]:
                nearest[i] = nearest[i - 1]
                i -= 1
            nearest[i] = square
    return 1 / (np.sqrt(nearest[len(nearest) - 1]) + 2)


@pasted
def _rank(pool: Pool, counts: np.ndarray) -> None:
    """Fill `strengths` and `ranks`."""
    _, alive, _, points, _, strengths, ranks, nearest = pool
    for point in range(len(counts)):
        strength = 0
        for other in range(len(counts)):
            strength += counts[other] * _no_worse(points, point, other)
        strengths[point] = strength
    for point in range(len(counts)):
        above = -counts[point] * strengths[point]  # A point does not dominate itself.
        for other in range(len(counts)):
            above += counts[other] * strengths[other] * _no_worse(points, other, point)
        ranks[point] = 0
        if above > 0:
            ranks[point] = above / len(alive) + _density(points, counts, point, nearest)


@helper
def _next_neighbours(
    points: np.ndarray, counts: np.ndarray, point: int, beyond: float
) -> tuple[float, int]:
    """Return the least squared distance to a member above `beyond`, and how many are that far."""
    least, members = np.inf, 0
    for other in range(len(counts)):
        square = _squared_distance(points, point, other)
        if counts[other] > 0 and beyond < square <= least:
            members = counts[other] + (members if square == least else 0)
            least = square
    return least, members


@pasted
def _most_crowded(points: np.ndarray, counts: np.ndarray) -> int:
    """Return the point with the nearest neighbour. Ties go by the second nearest, and so on."""
    worst = 0
    for point in range(1, len(counts)):
        # A point's own members are its nearest neighbours.
        distance = worst_distance = 0.0
        n_members, n_worst_members = counts[point], counts[worst]
        while distance == worst_distance and n_members == n_worst_members > 0:
            distance, n_members = _next_neighbours(points, counts, point, distance)
            worst_distance, n_worst_members = _next_neighbours(
                points, counts, worst, worst_distance
            )
        if distance < worst_distance or (
            distance == worst_distance and n_members >= n_worst_members
        ):
            worst = point
    return worst


@helper
def truncate_pool(pool: Pool, n_survivors: int) -> None:
    """Keep the non-dominated members, and then others by rank. Of equals, the earlier survive."""
    _, alive, point_of, points, _, _, ranks, _ = pool
    counts, excess = pool.counts[: _find_points(pool)], len(alive) - n_survivors
    _rank(pool, counts)
    while excess > 0:
        worst = 0
        for point in range(len(counts)):
            worst = point if ranks[point] >= ranks[worst] else worst
        lost = min(counts[worst], excess)
        if ranks[worst] == 0:  # Only the front is left, and it is still too large.
            worst, lost = _most_crowded(points, counts), 1
        counts[worst] -= lost
        ranks[worst], excess = 0, excess - lost
    for member in range(len(alive)):
        alive[member] = counts[point_of[member]] > 0
        counts[point_of[member]] -= 1
