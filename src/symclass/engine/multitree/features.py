"""The rows and the evolved features as a head sees them, with each class's means and covariances.

The rows are sorted by class, and each class is padded to whole blocks of WIDTH rows. An array with
a number for each class has the shape (n_groups, WIDTH), so class k is at `divmod(k, WIDTH)`.

A child shares all but one of its trees with its parent. So outputs are cached by the hash of their
tree, and covariances by the hashes of their two trees. Losing an entry changes no result.

Trees are evaluated in float64. In float32, a head would take rounding noise for a feature that the
exported formula does not have. Outputs are stored in float32, relative to a typical output.
"""

import math
from decimal import Context
from typing import NamedTuple

import numpy as np

from symclass.engine.core.evaluator import Machine, aligned, evaluate_tree, new_machine
from symclass.engine.core.jit import helper, inlined, pasted
from symclass.engine.core.program import hash_tree, subtree
from symclass.engine.core.rng import mix
from symclass.engine.core.vectors import (
    EVERY_LANE,
    WIDTH,
    broadcast,
    load,
    narrowed,
    store,
    total,
    widened,
)
from symclass.engine.multitree.variation import count_trees

OUTPUT_BYTES = 192 * 2**20  # The cache is larger only if one individual's outputs need more.
PRODUCT_BYTES = 32 * 2**20  # for cached covariances

_LARGEST = 1e18  # A larger output counts as an overflow, because float32 cannot hold its square.
# A tree counts as constant if it varies by no more than rounding could explain.
_ABSOLUTE_NOISE, _RELATIVE_NOISE = 1e-12, 1e-7


class Rows(NamedTuple):
    """The training rows' classes and weights. A place is a position in the sorted, padded rows."""

    n_classes: int
    order: np.ndarray  # (n_places,) the row at each place; padding repeats its class's first row
    places: np.ndarray  # (n_rows,) the place of each row
    first_block: np.ndarray  # (n_classes + 1,) of each class, and the end of the last class
    weight_in_class: np.ndarray  # (n_blocks, WIDTH) They sum to 1 in each class.
    weight: np.ndarray  # (n_blocks, WIDTH) float32, what a wrong prediction costs; 0 on padding
    total_weight: float
    sizes: np.ndarray  # (n_groups, WIDTH) each class's effective sample size
    priors: np.ndarray  # (n_groups, WIDTH) each class's proportion of the weight
    log_priors: np.ndarray
    hits: np.ndarray  # (n_blocks,) masks of the rows that the last fitted head got right
    work: np.ndarray  # (1,) operations on one row so far


def vectors(*shape: int, dtype: type = np.float64) -> np.ndarray:
    """Return an array of zeros with one more axis, of WIDTH lanes."""
    return aligned(math.prod(shape) * WIDTH, dtype).reshape(*shape, WIDTH)


def _by_class(values: np.ndarray) -> np.ndarray:
    padded = vectors(-(-len(values) // WIDTH))
    padded.flat[: len(values)] = values
    return padded


def new_rows(y: np.ndarray, weights: np.ndarray, class_sizes: np.ndarray) -> Rows:
    """Arrange rows whose classes `y` are 0, 1, ..., with at least one row in each."""
    first_block = np.concatenate([[0], np.cumsum(-(-np.bincount(y) // WIDTH))])
    n_blocks = first_block[-1]
    order = np.empty(n_blocks * WIDTH, dtype=np.int64)
    places = np.empty(len(y), dtype=np.int64)
    for k, start in enumerate(first_block[:-1] * WIDTH):
        members = np.flatnonzero(y == k)
        places[members] = start + np.arange(len(members))
        order[start : first_block[k + 1] * WIDTH] = members[0]
    order[places] = np.arange(len(y))
    # Scaling by a power of two keeps whole weights exact, so that equal errors tie.
    weights = np.ldexp(weights, -np.frexp(weights.max())[1]) + np.finfo(np.float64).tiny
    class_totals = np.bincount(y, weights)
    weight_in_class, weight = vectors(n_blocks), vectors(n_blocks, dtype=np.float32)
    weight_in_class.flat[places] = weights / class_totals[y]
    weight.flat[places] = weights
    total_weight = math.fsum(class_totals)
    priors = class_totals / total_weight
    decimal = Context(prec=20)  # The C library's logarithm differs between systems.
    log_priors = np.array([float(decimal.ln(decimal.create_decimal(prior))) for prior in priors])
    return Rows(
        len(priors),
        order,
        places,
        first_block,
        weight_in_class,
        weight,
        total_weight,
        sizes=_by_class(class_sizes),
        priors=_by_class(priors),
        log_priors=_by_class(log_priors),
        hits=np.zeros(n_blocks, dtype=np.uint16),
        work=np.zeros(1, dtype=np.int64),
    )


class Features(NamedTuple):
    """The outputs of the cached trees, which a head reads. Each tree has a slot."""

    slots: np.ndarray  # (max_trees + 3,) those of the current individual's trees, and padding
    origins: np.ndarray  # (n_slots,) what has been subtracted from the outputs
    outputs: np.ndarray  # (n_slots, n_blocks, WIDTH) float32
    means: np.ndarray  # (n_slots, n_groups, WIDTH) in each class
    variances: np.ndarray  # (n_slots, n_groups, WIDTH) in each class, divided by n and not n - 1


class Cache(NamedTuple):
    """The bookkeeping of which trees and covariances have been computed."""

    machine: Machine
    values: np.ndarray  # (n_rows,) scratch: one tree's output
    centred: bool  # If not, the origins are 0, and means and variances are not computed.
    keys: np.ndarray  # (n_slots,) the hash of each slot's tree
    finite: np.ndarray  # (n_slots,)
    last_used: np.ndarray  # (n_slots,) the number of the slot's last look-up
    clock: np.ndarray  # (2,) look-ups so far, and the slot that was filled last
    directory: np.ndarray  # a hash table of the slots, by the low bits of their keys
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
    """Allocate the caches, for a few generations if memory allows. X has a row for each place."""
    machine = new_machine(X, max_nodes, np.float64, calls)
    n_blocks, n_groups = len(rows.weight_in_class), len(rows.sizes)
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
    """Write each class's covariance of the trees in two slots. Their order changes no bit."""
    for k in range(rows.n_classes):
        group, lane = k // WIDTH, k % WIDTH
        mean_a, mean_b = features.means[a, group, lane], features.means[b, group, lane]
        products = broadcast(0.0)
        for block in range(rows.first_block[k], rows.first_block[k + 1]):
            first = widened(load(features.outputs, (a, block))) - mean_a
            second = widened(load(features.outputs, (b, block))) - mean_b
            products += first * second * load(rows.weight_in_class, block)
        out[group, lane] = total(products)
    rows.work[0] += 2 * rows.weight_in_class.size


@helper
def _cache_output(
    rows: Rows, features: Features, slot: int, values: np.ndarray, centred: bool
) -> bool:
    """Put a tree's output and its statistics in a slot. Return whether it is finite."""
    n_blocks, origin = len(rows.weight_in_class), 0.0
    if centred:  # The origin is a median of three, since one huge output would shift a mean.
        a, b, c = values[0], values[n_blocks * WIDTH // 2], values[n_blocks * WIDTH - 1]
        origin = max(min(a, b), min(max(a, b), c))
    noise = _ABSOLUTE_NOISE + _RELATIVE_NOISE * abs(origin)
    finite = constant = EVERY_LANE
    for block in range(n_blocks):
        output = load(values, block * WIDTH) - origin
        finite &= output * output < _LARGEST**2
        constant &= output * output <= noise * noise
        store(features.outputs, (slot, block), narrowed(output))
    if constant == EVERY_LANE:
        for block in range(n_blocks):
            store(features.outputs, (slot, block), broadcast(np.float32(0)))
    features.origins[slot] = origin
    if finite != EVERY_LANE or not abs(origin) < _LARGEST:
        return False
    if centred:
        for k in range(rows.n_classes):
            sums = broadcast(0.0)
            for block in range(rows.first_block[k], rows.first_block[k + 1]):
                stored = load(features.outputs, (slot, block))
                sums += widened(stored) * load(rows.weight_in_class, block)
            features.means[slot, k // WIDTH, k % WIDTH] = total(sums)
        _covariance(rows, features, slot, slot, features.variances[slot])
    return True


@pasted
def compute_features(rows: Rows, features: Features, cache: Cache, individual: np.ndarray) -> int:
    """Fill `features.slots` for an individual. Return its number of trees, or 0 on an overflow."""
    n_trees, n_slots, end = count_trees(individual), len(cache.keys), len(individual)
    # A slot that was used within so many look-ups is never reused, which protects this individual.
    recent = max(n_slots // 2, len(features.slots))
    for j in range(n_trees - 1, -1, -1):
        tree = subtree(individual, end - 1)
        end -= len(tree)
        key = hash_tree(tree)
        entry = key & np.uint64(len(cache.directory) - 1)
        slot = cache.directory[entry]
        cache.clock[0] += 1
        if cache.keys[slot] != key:
            slot = (cache.clock[1] + 1) % n_slots
            while cache.clock[0] - cache.last_used[slot] < recent:
                slot = (slot + 1) % n_slots
            cache.clock[1] = cache.directory[entry] = slot
            cache.keys[slot] = key
            evaluate_tree(cache.machine, tree, cache.values)
            cache.finite[slot] = _cache_output(rows, features, slot, cache.values, cache.centred)
            rows.work[0] += len(cache.values) * (len(tree) + 4)
        cache.last_used[slot], features.slots[j] = cache.clock[0], slot
        if not cache.finite[slot]:
            return 0
    return n_trees


@pasted
def covariances(
    rows: Rows, features: Features, cache: Cache, n_trees: int, out: np.ndarray
) -> None:
    """Write the lower triangles of the classes' covariances, as (groups, trees, trees, WIDTH)."""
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


@inlined
def pooled_covariance(rows: Rows, matrices: np.ndarray, j: int, m: int) -> float:
    """Return the within-class covariance of the trees j and m, pooled over the classes."""
    scatter = count = 0.0
    for group in range(len(matrices)):
        scatter += total(load(matrices, (group, j, m)) * load(rows.sizes, group))
        count += total(load(rows.sizes, group))
    return scatter / max(count - rows.n_classes, 1.0)
