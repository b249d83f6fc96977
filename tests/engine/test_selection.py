"""Lexicase and SPEA2, against cases that were worked by hand and against plain loops."""

from itertools import permutations

import numpy as np
import pytest
from numba import njit

from symclass.engine.core.rng import new_rng
from symclass.engine.core.vectors import WIDTH
from symclass.engine.gp.selection import lexicase_parent, new_lexicase, prepare_lexicase
from symclass.engine.multitree.spea2 import new_pool, truncate_pool


@njit
def _count_parents(rng, lexicase, counts, n_draws):
    prepare_lexicase(lexicase)
    for _ in range(n_draws):
        counts[lexicase_parent(rng, lexicase)] += 1


@njit
def _truncate(pool, n_survivors):
    truncate_pool(pool, n_survivors)


def chances(hits, weights=1, n_draws=40_000):
    """How often each member is drawn. `hits` is (members, rows)."""
    hits = np.array(hits)
    block = np.zeros((1, WIDTH), np.float32)
    block[0, : hits.shape[1]] = weights
    lexicase, counts = new_lexicase(len(hits), block), np.zeros(len(hits))
    lexicase.hits[:, 0] = hits @ (1 << np.arange(hits.shape[1]))
    _count_parents(new_rng(0), lexicase, counts, n_draws)
    return counts / n_draws


def survivors(points, n_survivors):
    pool = new_pool(len(points))
    pool.objectives[:] = np.transpose(points)
    _truncate(pool, n_survivors)
    return np.flatnonzero(pool.alive).tolist()


def test_lexicase_by_hand():
    # If row 0 or 1 comes first, the first two members are left, and are equally likely.
    # Row 2 alone picks the specialist. The fourth is never the best, and the fifth never right.
    hits = [[1, 1, 0], [1, 1, 0], [0, 0, 1], [1, 0, 0], [0, 0, 0]]
    assert chances(hits) == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0, 0], abs=0.01)
    # With twice the weight, row 2 comes first half the time.
    assert chances(hits, [1, 1, 2]) == pytest.approx([1 / 4, 1 / 4, 1 / 2, 0, 0], abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_lexicase_against_every_order_of_the_rows(seed):
    rng = np.random.default_rng(seed)
    hits = rng.random((150, 6)) < 0.25  # more members than two words of bits hold
    expected = np.zeros(len(hits))
    for order in permutations(range(6)):
        left = np.arange(len(hits))
        for row in order:
            left = left[hits[left, row] == hits[left, row].max()]
        expected[left] += 1 / len(left) / 720
    observed = chances(hits)
    np.testing.assert_array_equal(observed > 0, expected > 0)
    np.testing.assert_allclose(observed, expected, atol=0.01)


def test_spea2_fills_by_the_strength_of_dominators():
    # Members 0 to 3 dominate or equal 2, 4, 2 and 2 of the six, and the first three are the front.
    # In sixths, the dominators of member 3 sum to 4, those of 4 to 2 + 4, and of 5 to 4 + 2 + 2.
    points = [(0, 6), (2, 2), (9, 0), (3, 3), (2.5, 7), (10, 4)]
    assert survivors(points, 3) == [0, 1, 2]
    assert survivors(points, 4) == [0, 1, 2, 3]
    assert survivors(points, 5) == [0, 1, 2, 3, 4]


def test_spea2_thins_a_front_where_it_is_crowded():
    # x = 4 and x = 5 are the closest pair, and the second neighbour of 4 is the nearer.
    front = [(x, 10 - x) for x in (0, 4, 5, 10)]
    assert survivors(front, 3) == [0, 2, 3]
    assert survivors(front, 2) == [0, 3]
    assert survivors([*front, front[0]], 4) == [0, 1, 2, 3]


@pytest.mark.parametrize("seed", range(20))
def test_spea2_against_its_definition(seed):
    rng = np.random.default_rng(seed)
    points = np.column_stack([rng.integers(0, 12, 41), rng.integers(0, 6, 41)]).astype(float)
    no_worse = (points[:, None] <= points).all(axis=2)
    dominates = no_worse & ~no_worse.T
    scaled = (points - points.min(axis=0)) / np.ptp(points, axis=0)
    sixth = np.sort(np.linalg.norm(scaled[:, None] - scaled, axis=2))[:, 6]
    ranks = (no_worse.mean(axis=1) @ dominates + 1 / (sixth + 2)) * dominates.any(axis=0)
    np.testing.assert_allclose(np.sort(ranks[survivors(points, 20)]), np.sort(ranks)[:20])
