"""The random generator, and the growing and cutting of trees."""

import numpy as np
import pytest
from gplearn.genetic import SymbolicRegressor
from numba import njit
from scipy.stats import ks_2samp

from symclass.engine.core.opcodes import ARITIES
from symclass.engine.core.program import operation_codes
from symclass.engine.core.rng import new_rng, randint, uniform
from symclass.engine.gp import variation
from symclass.engine.gp.loop import Monitor
from symclass.engine.gp.population import TreeSettings
from symclass.engine.gp.scorer import new_scorer
from symclass.engine.gp.selection import tournament
from symclass.engine.gp.tree_search import evolve_trees

ARITHMETIC = ["add", "sub", "mul", "div"]


def evolved(functions, n_features, max_nodes, count, generations):
    X = np.random.default_rng(0).normal(size=(4, n_features))
    scorer = new_scorer(X, np.arange(4) % 2, np.ones(4), max_nodes, np.inf)
    primitives = variation.new_primitives(
        operation_codes(functions), n_features, (-1, 1), max_nodes
    )
    settings = TreeSettings(1, count, generations, 0.001, 5, p_crossover=0.9, p_mutation=0.03)
    snapshots = []
    monitor = Monitor(callback=lambda generation, populations: snapshots.extend(populations))
    evolve_trees(0, scorer, primitives, settings, monitor)
    return snapshots[-1]


def is_one_tree(nodes):
    heights = np.cumsum([1 - ARITIES[node & 0xFF] for node in nodes])
    return heights.min() >= 1 and heights[-1] == 1


def test_the_generator_is_splitmix64():
    draw = njit(lambda rng: (uniform(rng), randint(rng, 1000)))
    # The reference generator's first two outputs from the seed 0.
    first, second = 0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4
    assert draw(new_rng(0)) == ((first >> 11) / 2**53, second * 1000 >> 64)


@pytest.mark.parametrize("max_nodes", [1, 2, 7, 60])
def test_every_child_is_a_tree_within_the_cap(max_nodes):
    population = evolved(["neg", "add", "if_positive"], 3, max_nodes, 300, generations=6)
    for tree, length in zip(population.nodes, population.lengths, strict=True):
        assert length <= max_nodes
        assert is_one_tree(tree[:length])


@pytest.mark.parametrize("n_features", [2, 40])
def test_random_trees_have_gplearns_sizes(n_features):
    ours = evolved(ARITHMETIC, n_features, 500, 600, generations=1).lengths
    library = SymbolicRegressor(population_size=600, generations=1, random_state=0)
    library.fit(np.ones((2, n_features)), [0, 1])
    assert ks_2samp(ours, [tree.length_ for tree in library._programs[0]]).pvalue > 0.01


def test_cut_points_and_tournaments_have_the_stated_odds():
    @njit
    def draw(rng, tree, fitness):
        return variation.random_position(rng, tree, 1 / 9), tournament(rng, fitness, 2)

    rng, tree = new_rng(1), np.r_[0, 0, operation_codes(["add"])]
    cuts, winners = zip(
        *(draw(rng, tree, np.array([3.0, 1, 2])) for _ in range(20_000)), strict=True
    )
    assert np.bincount(cuts) / 20_000 == pytest.approx([1 / 11, 1 / 11, 9 / 11], abs=0.01)
    assert np.bincount(winners) / 20_000 == pytest.approx([1 / 9, 5 / 9, 3 / 9], abs=0.01)
