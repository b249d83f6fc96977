"""The evaluator and the loss against NumPy and SciPy, written here from their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.special import log_expit, logsumexp

from symclass.engine.core import elementary
from symclass.engine.core.dag import add_output, add_tree
from symclass.engine.core.evaluator import BLOCK, evaluate_tree, new_machine
from symclass.engine.core.opcodes import NAMES
from symclass.engine.core.program import hash_tree, tokens
from symclass.engine.core.vectors import broadcast, first
from symclass.engine.gp.history import Individuals
from symclass.engine.gp.log_loss import block_estimate, block_loss, estimate_error, new_loss
from symclass.engine.gp.population import new_populations, score_members
from symclass.engine.gp.scorer import new_scorer, score_batch, score_trees, stage

pytestmark = pytest.mark.slow

GUARD = np.float32(0.001)
ORACLE = {
    "neg": np.negative,
    "abs": np.abs,
    "sqrt": lambda a: np.sqrt(np.abs(a)),
    "log": lambda a: np.where(np.abs(a) > GUARD, np.log(np.abs(a)), 0),
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": lambda a, b: np.where(np.abs(b) > GUARD, a / b, 1),
    "smooth_div": lambda a, b: a / np.sqrt(1 + b * b),
    "min": np.minimum,
    "max": np.maximum,
    "if_positive": lambda a, b, c: np.where(a > 0, b, c),
    "if_negative": lambda a, b, c: np.where(a < 0, b, c),
}
ARITY = {name: 1 + (i >= 4) + (i >= 11) for i, name in enumerate(ORACLE)}
ROW_COUNTS = st.sampled_from([1, 31, 32, 33, BLOCK, BLOCK + 1, 2 * BLOCK + 77])
SEEDS = st.integers(0, 2**31)


def trees(names):
    """Nested tuples; an int is a column and a float a constant."""

    def branch(children):
        return st.one_of([st.tuples(st.just(n), *[children] * ARITY[n]) for n in names])

    return st.recursive(st.integers(0, 2) | st.floats(-2, 2, width=32), branch, max_leaves=12)


def encode(tree):
    if isinstance(tree, int):
        return [tree << 8 | NAMES.index("feature")]
    if isinstance(tree, float):
        return [int(np.float32(tree).view(np.int32)) << 8 | NAMES.index("constant")]
    return [node for child in tree[1:] for node in encode(child)] + [NAMES.index(tree[0])]


@np.errstate(all="ignore")
def oracle(tree, X):
    if isinstance(tree, tuple):
        return ORACLE[tree[0]](*(oracle(child, X) for child in tree[1:]))
    return X[:, tree] if isinstance(tree, int) else np.full(len(X), tree, dtype=X.dtype)


def rows(seed, count):
    """A third of the values lie at or beside the points where protection switches."""
    rng = np.random.default_rng(seed)
    edges = rng.choice([0, 0.0005, 0.001, -0.001, 0.0011, -4], (count, 3))
    return np.where(rng.random((count, 3)) < 1 / 3, edges, rng.normal(size=(count, 3))).astype("f4")


def evaluate(tree, X):
    machine = new_machine(X, 100)
    out = np.empty(machine.n_rows, dtype=np.float32)
    evaluate_tree(machine, np.array(encode(tree)), out)
    return out[: len(X)]


@njit
def _stage(scorer, place, tree):
    if stage(scorer, place, hash_tree(tree)):
        scorer.batch.sources[place] = add_output(scorer.dag, add_tree(scorer.dag, tree), place)


@njit
def _score(scorer, size, target, bound):
    score_batch(scorer, size, target, bound)


def score(scorer, batch, target, bound=np.inf):
    for place, tree in enumerate(batch):
        _stage(scorer, place, np.array(encode(tree)))
    _score(scorer, len(batch), target, bound)
    return scorer.batch.losses[: len(batch)].tolist()


def population_of(batch, parsimony=0.0):
    population = new_populations(1, len(batch), 100, parsimony, 1)
    for member, nodes in enumerate(map(encode, batch)):
        population.nodes[0, member, : len(nodes)], population.lengths[0, member] = nodes, len(nodes)
    return population


@given(trees([name for name in ORACLE if name != "log"]), SEEDS, ROW_COUNTS)
def test_trees_give_numpys_float32_values_exactly(tree, seed, count):
    X = rows(seed, count)
    np.testing.assert_array_equal(evaluate(tree, X), oracle(tree, X))


def test_log_matches_numpy_over_the_whole_range():
    sizes = np.r_[np.geomspace(1e-6, 3e38, 3000), np.linspace(0.5, 2, 999), 0, 0.001]
    X = np.r_[sizes, -sizes].astype("f4")[:, None]
    expected = oracle(("log", 0), X.astype("f8"))
    np.testing.assert_allclose(evaluate(("log", 0), X), expected, rtol=5e-7, atol=1e-9)


def test_logaddexp_matches_numpy():
    compiled = njit(lambda a, b: first(elementary.logaddexp(broadcast(a), broadcast(b))))
    for a, b in [(0, 0), (1.5, -2), (-80, 30), (-np.inf, 3), (1e30, 1e30)]:
        assert compiled(np.float32(a), np.float32(b)) == pytest.approx(np.logaddexp(a, b), rel=1e-6)


@given(trees(list(ORACLE)), SEEDS, ROW_COUNTS, st.sampled_from([np.inf, 5.0]))
def test_loss_is_weighted_log_loss(tree, seed, count, ceiling):
    X, rng = rows(seed, count), np.random.default_rng(seed)
    y, weights = rng.integers(0, 3, count), rng.random(count) + 0.1
    output = evaluate(tree, X).astype("f8")
    losses = np.minimum(-log_expit(np.where(y == 1, output, -output)), ceiling)
    scorer = new_scorer(X, y, weights, 100, ceiling)
    for _ in range(2):  # computed, and then remembered
        [loss] = score(scorer, [tree], 1)
        assert loss == pytest.approx(np.average(losses, weights=weights), rel=1e-5, abs=1e-12)


@given(SEEDS, ROW_COUNTS)
def test_an_offset_makes_it_the_trees_part_of_the_cross_entropy(seed, count):
    rng = np.random.default_rng(seed)
    outputs, y = 5 * rng.normal(size=(count, 4)).astype("f4"), rng.integers(0, 4, count)
    true_output, offset = outputs[np.arange(count), y], logsumexp(outputs[:, 1:], axis=1)
    scorer = new_scorer(outputs, y, np.ones(count), 100, np.inf)
    scorer.loss.offset[:count] = offset
    [part] = score(scorer, [0], 0)
    whole = np.mean(logsumexp(outputs, axis=1) - true_output)
    assert part + np.mean((y != 0) * (offset - true_output)) == pytest.approx(whole, abs=1e-5)


@pytest.mark.parametrize("tree", [("mul", 0, 0), ("neg", ("mul", 0, 0)), ("log", ("mul", 0, 0))])
def test_an_output_that_overflows_on_one_row_is_the_worst(tree):
    scorer = new_scorer(np.array([[1.0], [1e30]]), np.array([0, 1]), np.ones(2), 100, 5.0)
    before, loss, after = score(scorer, [0, tree, ("abs", 0)], 1)
    assert loss == np.inf
    assert before == after == pytest.approx(np.log1p(np.e) / 2)


def test_a_bound_never_changes_a_comparison_with_it():
    def bounded(margin, bound):
        scorer = new_scorer(np.full((600, 1), margin), np.zeros(600), np.ones(600), 1, np.inf)
        return score(scorer, [0], 0, bound)[0]

    for margin in np.r_[np.linspace(-8, 8, 321), -50, 50]:
        exact = bounded(margin, np.inf)
        assert bounded(margin, exact) == exact
        assert bounded(margin, 0.3 * exact) > 0.3 * exact
        assert bounded(margin, 0.99999 * exact) > 0.99999 * exact


@given(st.lists(trees(list(ORACLE)), min_size=2, max_size=8), SEEDS, ROW_COUNTS)
def test_a_loss_does_not_depend_on_the_rest_of_its_batch(batch, seed, count):
    data = rows(seed, count), np.arange(count) % 2, np.ones(count), 100, np.inf
    alone = [score(new_scorer(*data), [tree], 1)[0] for tree in batch]
    scorer = new_scorer(*data)
    score(scorer, batch[1:2], 1)  # so that one of them is remembered
    assert score(scorer, batch, 1) == alone
    bound = alone[0]
    for exact, loss in zip(alone, score(new_scorer(*data), batch, 1, bound), strict=True):
        assert loss == exact or bound < min(loss, exact)


def test_what_trees_share_is_computed_once():
    shared = ("sqrt", ("add", 0, 1.5))
    scorer = new_scorer(rows(0, 5), np.arange(5) % 2, np.ones(5), 100, np.inf)
    for place, tree in enumerate([("mul", shared, shared), ("sub", shared, 2), shared, shared]):
        _stage(scorer, place, np.array(encode(tree)))
    # The constant, add, sqrt, mul and sub, and an output for each distinct tree.
    assert scorer.dag.n_used[0] == 5 + 3


def test_more_trees_than_one_graph_holds_are_all_scored():
    batch = [("mul", ("add", 0, float(k)), 0.001) for k in range(1500)]
    X, y = rows(0, 40), np.arange(40) % 2
    population, scorer = population_of(batch), new_scorer(X, y, np.ones(40), 100, np.inf)
    assert 4 * len(batch) > 2 * len(scorer.dag.nodes)
    scored = Individuals(*(array[0] for array in population[:4]))
    compiled = njit(lambda s, t, members: score_trees(s, t, members, 1, np.uint64(0), True))
    compiled(scorer, scored, np.arange(len(batch)))
    expected = [-log_expit((2 * y - 1) * oracle(tree, X)).mean() for tree in batch]
    np.testing.assert_allclose(scored.losses, expected, rtol=1e-5)


@njit
def _worst_relative_error(machine, loss, margins, output):
    worst = 0.0
    for margin in margins:
        output[:] = margin
        exact, estimate = (
            block_loss(machine, loss, output, 0, 0),
            block_estimate(loss, output, 0, 0),
        )
        worst = max(worst, abs(exact - estimate) / estimate_error(min(exact, estimate)))
    return worst


@pytest.mark.parametrize("ceiling", [np.inf, float(elementary.FAR)])
def test_an_estimate_is_within_its_error_bound_for_every_margin(ceiling):
    """All rows alike is the worst case, as their errors then add up."""
    sizes = np.r_[np.linspace(0, 14, 200_001), np.geomspace(1e-9, 1e37, 5000)].astype("f4")
    loss = new_loss(np.zeros(BLOCK), np.ones(BLOCK), BLOCK, ceiling)
    worst = _worst_relative_error(
        new_machine(np.zeros((BLOCK, 1)), 1), loss, np.r_[sizes, -sizes], np.zeros(BLOCK, "f4")
    )
    assert 0.5 < worst < 0.95


_score_members = njit(
    lambda s, p, first, size: score_members(s, p, 0, first, size, 1, np.uint64(0))
)


@given(st.lists(trees(list(ORACLE)), min_size=1, max_size=12), SEEDS, st.sampled_from([0, 0.001]))
def test_estimates_order_a_population_as_exact_losses_do(batch, seed, parsimony):
    # Copies, and near twins whose losses differ by less than an estimate's error.
    batch = [*batch, *batch[:2], *(("add", t, e) for t in batch for e in (0.0, 1e-6, 1e-5, 1e-4))]
    count = 2 * BLOCK
    data = rows(seed, count), np.arange(count) % 2, np.ones(count), 2000, np.inf
    exact = np.array(score(new_scorer(*data), batch, 1))
    population, scorer = population_of(batch, parsimony), new_scorer(*data)
    _score_members(scorer, population, 0, 3)
    _score_members(scorer, population, 3, len(batch) - 3)
    fitness, estimated = exact + parsimony * population.lengths[0], population.fitness[0]
    np.testing.assert_array_equal(estimated[:, None] < estimated, fitness[:, None] < fitness)
    assert population.losses[0].argmin() == exact.argmin()
    assert population.losses[0].min() == exact.min()


def test_tokens_read_a_tree_back():
    tree = np.array(encode(("sub", 70_000, -0.5)))
    assert list(tokens(tree)) == [("feature", 70_000), ("constant", -0.5), ("sub", 0)]
