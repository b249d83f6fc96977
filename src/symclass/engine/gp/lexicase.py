"""Lexicase selection: take the rows in a random order, and keep whoever gets each one right.

Members with the same hits are never told apart, so the first stands for them all. Each row has
the set of those who get it right, as bits.
"""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.jit import helper
from symclass.engine.core.rng import below, combine
from symclass.engine.core.vectors import WIDTH

_MEAN_REPEATS = 8  # of a row in the urn, at most. Weights that are further apart are rounded.


class Lexicase(NamedTuple):
    hits: np.ndarray  # (n_pop, n_blocks) masks of the rows that each member gets right
    keys: np.ndarray  # (n_pop,) hashes of those
    twins: np.ndarray  # (n_pop,) the first member with the same hits
    solvers: np.ndarray  # (n_rows, n_words)
    sets: np.ndarray  # (2, n_words) all who stand for others, and scratch: the candidates
    urn: np.ndarray  # the rows, each as often as its weight says; those that matter come first
    n_telling: np.ndarray  # (1,) how many in the urn some members get right and others wrong


def new_lexicase(n_pop: int, weights: np.ndarray) -> Lexicase:
    """`weights` is (n_blocks, WIDTH). With no blocks, the selection takes no room."""
    flat, n_words = weights.ravel().astype(np.float64), -(-n_pop // 64)
    real = np.flatnonzero(flat)
    repeats = np.ones(len(real), dtype=np.int64)
    if len(real):
        unit = max(flat[real].min(), flat[real].mean() / _MEAN_REPEATS)
        repeats = np.maximum(np.rint(flat[real] / unit), 1).astype(np.int64)
    return Lexicase(
        hits=np.zeros((n_pop, len(weights)), dtype=np.uint16),
        keys=np.zeros(n_pop, dtype=np.uint64),
        twins=np.zeros(n_pop, dtype=np.int64),
        solvers=np.zeros((len(flat), n_words), dtype=np.int64),
        sets=np.zeros((2, n_words), dtype=np.int64),
        urn=np.repeat(real, repeats),
        n_telling=np.zeros(1, dtype=np.int64),
    )


@helper
def prepare_lexicase(lexicase: Lexicase) -> None:
    """Take the members' hits as those of the parents. `hits` is then free for their children."""
    hits, keys, twins, solvers, sets, urn, n_telling = lexicase
    for member in range(len(hits)):
        key = np.uint64(0)
        for block in range(hits.shape[1]):
            key = combine(key, np.uint64(hits[member, block]))
        keys[member], twin = key, 0
        while keys[twin] != key:
            twin += 1
        twins[member] = twin
        word, bit = member // 64, member % 64
        if bit == 0:
            sets[0, word] = 0
            for row in range(len(solvers)):
                solvers[row, word] = 0
        if twin == member:
            sets[0, word] |= 1 << bit
            for row in range(len(solvers)):
                solvers[row, word] |= (hits[member, row // WIDTH] >> row % WIDTH & 1) << bit
    count = 0
    for place in range(len(urn)):
        row, right, wrong = urn[place], 0, 0
        for word in range(sets.shape[1]):
            right |= solvers[row, word]
            wrong |= solvers[row, word] ^ sets[0, word]
        if right != 0 and wrong != 0:
            urn[place], urn[count] = urn[count], row
            count += 1
    n_telling[0] = count


@helper
def lexicase_parent(rng: np.ndarray, lexicase: Lexicase) -> int:
    _, _, twins, solvers, sets, urn, n_telling = lexicase
    candidates = sets[1]
    for word in range(len(candidates)):
        candidates[word] = sets[0, word]
    for place in range(n_telling[0]):
        drawn = place + below(rng, n_telling[0] - place)
        row = urn[drawn]
        urn[drawn], urn[place] = urn[place], row
        left = 0  # 0, 1, or more
        for word in range(len(candidates)):
            kept = candidates[word] & solvers[row, word]
            left += (kept != 0) + (kept & (kept - 1) != 0)
        if left > 0:
            for word in range(len(candidates)):
                candidates[word] &= solvers[row, word]
        if left == 1:
            break
    while True:
        member = below(rng, len(twins))
        if candidates[twins[member] >> 6] >> (twins[member] & 63) & 1:
            return member
