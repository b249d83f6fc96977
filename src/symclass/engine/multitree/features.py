"""The outputs of an individual's trees, and their means and covariances in each class.

A child shares all but one tree with its parent. So outputs are kept by the hash of their tree and
covariances by the hashes of their two, and only what is new is computed. A lost entry costs time
and changes no result.

Trees run in float64, as a head would take the rounding noise of float32 for a feature that the
exported formula does not have. Outputs are kept in float32, measured from a typical one.
"""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.evaluator import Machine, evaluate_tree, new_machine
from symclass.engine.core.jit import helper, pasted
from symclass.engine.core.program import hash_tree, subtree_start
from symclass.engine.core.rng import mix
from symclass.engine.core.vectors import (
    EVERY_LANE,
    WIDTH,
    load,
    narrowed,
    spread,
    store,
    total,
    widened,
)
from symclass.engine.multitree.rows import Rows, vectors
from symclass.engine.multitree.variation import count_trees

OUTPUT_BYTES = 192 * 2**20  # or one individual's outputs, if they take more
PRODUCT_BYTES = 32 * 2**20

_LARGEST = 1e18  # an output beyond this has overflowed, as float32 cannot hold its square
# A tree is constant if it varies by no more than rounding would: by this much, plus this share.
_NOISE, _RELATIVE_NOISE = 1e-12, 1e-7


class Features(NamedTuple):
    """What a head reads. Each tree in the cache has a slot."""

    slots: np.ndarray  # (max_trees + 3,) of the current individual's trees
    origins: np.ndarray  # (n_slots,) what the outputs are measured from
    outputs: np.ndarray  # (n_slots, n_blocks, WIDTH) float32
    means: np.ndarray  # (n_slots, n_groups, WIDTH) in each class
    variances: np.ndarray  # (n_slots, n_groups, WIDTH) in each class, divided by n and not n - 1


class Cache(NamedTuple):
    machine: Machine
    values: np.ndarray  # (n_rows,) scratch: one tree's output
    centred: bool  # if not, origins are 0 and there are no means or variances
    keys: np.ndarray  # (n_slots,) hash of the tree in each
    finite: np.ndarray  # (n_slots,)
    last_used: np.ndarray  # (n_slots,) in look-ups
    clock: np.ndarray  # (2,) look-ups so far, and the slot that was filled last
    directory: np.ndarray  # a slot for the low bits of each hash
    pair_keys: np.ndarray  # (n_pairs,)
    pair_covariances: np.ndarray  # (n_pairs, n_groups, WIDTH)


def new_features(
    X: np.ndarray,
    rows: Rows,
    max_nodes: int,
    max_trees: int,
    n_pop: int,
    centred: bool,
    calls: np.ndarray,
) -> tuple[Features, Cache]:
    """X has a row for each place in `rows`. The caches hold a few generations, if they may."""
    machine = new_machine(X, max_nodes, np.float64, calls)
    n_blocks, n_groups = len(rows.share), len(rows.sizes)
    slot_bytes = WIDTH * (4 * n_blocks + 16 * n_groups)
    n_slots = max(min(4 * n_pop + 2 * max_trees, OUTPUT_BYTES // slot_bytes), max_trees + 4)
    n_pairs = table_size(min(256 * n_pop, PRODUCT_BYTES // (8 + 8 * WIDTH * n_groups)))
    features = Features(
        slots=np.zeros(max_trees + 3, dtype=np.int64),
        origins=np.zeros(n_slots),
        outputs=vectors(n_slots, n_blocks, dtype=np.float32),
        means=vectors(n_slots, n_groups),
        variances=vectors(n_slots, n_groups),
    )
    cache = Cache(
        machine=machine,
        values=vectors(machine.n_rows // WIDTH).ravel(),
        centred=centred,
        keys=np.zeros(n_slots, dtype=np.uint64),
        finite=np.zeros(n_slots, dtype=np.bool_),
        last_used=np.full(n_slots, -n_slots, dtype=np.int64),
        clock=np.zeros(2, dtype=np.int64),
        directory=np.zeros(table_size(16 * n_slots), dtype=np.int64),
        pair_keys=np.zeros(n_pairs, dtype=np.uint64),
        pair_covariances=vectors(n_pairs, n_groups),
    )
    return features, cache


@helper
def _covariance(rows: Rows, features: Features, a: int, b: int, out: np.ndarray) -> None:
    """Of the trees in two slots, in each class. Their order changes no bit of it."""
    for k in range(len(rows.first_block) - 1):
        group, lane = k // WIDTH, k % WIDTH
        mean_a, mean_b = features.means[a, group, lane], features.means[b, group, lane]
        products = spread(0.0)
        for block in range(rows.first_block[k], rows.first_block[k + 1]):
            first = widened(load(features.outputs, (a, block))) - mean_a
            second = widened(load(features.outputs, (b, block))) - mean_b
            products += first * second * load(rows.share, block)
        out[group, lane] = total(products)
    rows.work[0] += 2 * rows.share.size


@helper
def _keep(rows: Rows, features: Features, slot: int, values: np.ndarray, centred: bool) -> bool:
    """Put a tree's output in a slot. Returns whether it is finite."""
    n_blocks, origin = len(rows.share), 0.0
    if centred:  # the median of three, since a mean would follow one huge output
        a, b, c = values[0], values[n_blocks * WIDTH // 2], values[n_blocks * WIDTH - 1]
        origin = max(min(a, b), min(max(a, b), c))
    noise = _NOISE + _RELATIVE_NOISE * abs(origin)
    finite = level = EVERY_LANE
    for block in range(n_blocks):
        output = load(values, block * WIDTH) - origin
        finite &= output * output < _LARGEST**2
        level &= output * output <= noise * noise
        store(features.outputs, (slot, block), narrowed(output))
    if level == EVERY_LANE:
        for block in range(n_blocks):
            store(features.outputs, (slot, block), spread(np.float32(0)))
    features.origins[slot] = origin
    if finite != EVERY_LANE or not abs(origin) < _LARGEST:
        return False
    if centred:
        for k in range(len(rows.first_block) - 1):
            sums = spread(0.0)
            for block in range(rows.first_block[k], rows.first_block[k + 1]):
                sums += widened(load(features.outputs, (slot, block))) * load(rows.share, block)
            features.means[slot, k // WIDTH, k % WIDTH] = total(sums)
        _covariance(rows, features, slot, slot, features.variances[slot])
    return True


@pasted
def gather(rows: Rows, features: Features, cache: Cache, forest: np.ndarray) -> int:
    """Fill `features.slots` for a forest. Returns how many trees it has, or 0 if one overflows."""
    n_trees, n_slots, end = count_trees(forest), len(cache.keys), len(forest)
    recent = max(n_slots // 2, len(features.slots))  # such slots stay, so this forest's do
    for j in range(n_trees - 1, -1, -1):
        tree = forest[subtree_start(forest, end - 1) : end]
        key, end = hash_tree(tree), end - len(tree)
        entry = key & np.uint64(len(cache.directory) - 1)
        slot = cache.directory[entry]
        cache.clock[0] += 1
        if cache.keys[slot] != key:
            slot = (cache.clock[1] + 1) % n_slots
            while cache.clock[0] - cache.last_used[slot] < recent:
                slot = (slot + 1) % n_slots
            cache.clock[1], cache.directory[entry], cache.keys[slot] = slot, slot, key
            evaluate_tree(cache.machine, tree, cache.values)
            cache.finite[slot] = _keep(rows, features, slot, cache.values, cache.centred)
            rows.work[0] += len(cache.values) * (len(tree) + 4)
        cache.last_used[slot], features.slots[j] = cache.clock[0], slot
        if not cache.finite[slot]:
            return 0
    return n_trees


@pasted
def covariances(
    rows: Rows, features: Features, cache: Cache, n_trees: int, out: np.ndarray
) -> None:
    """Write the lower triangle of each class's matrix to `out`, (n_groups, trees, trees, WIDTH)."""
    for j in range(n_trees):
        a = features.slots[j]
        for m in range(j):
            b = features.slots[m]
            key = mix(cache.keys[a] + cache.keys[b])
            entry = np.int64(key & np.uint64(len(cache.pair_keys) - 1))
            if cache.pair_keys[entry] != key:
                cache.pair_keys[entry] = key
                _covariance(rows, features, a, b, cache.pair_covariances[entry])
            for group in range(len(out)):
                store(out, (group, j, m), load(cache.pair_covariances, (entry, group)))
        for group in range(len(out)):
            store(out, (group, j, j), load(features.variances, (a, group)))


def table_size(at_most: int) -> int:
    """Return a power of two, so that a hash's low bits can be its place in a table."""
    return 1 << max(int(at_most), 1).bit_length() - 1
