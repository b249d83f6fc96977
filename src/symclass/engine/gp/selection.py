"""Tournament selection, and lexicase selection (Spector 2012).

A tournament compares fitness values, of which lower is better. Lexicase selection goes through the
rows in a random order, and at each row keeps the candidates that classify it correctly.
"""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.jit import helper, inlined
from symclass.engine.core.rng import combine, randint
from symclass.engine.core.vectors import WIDTH, choose, item

# On average a row stands at most this often in the urn. Weights that differ more are rounded.
_MAX_MEAN_REPEATS = 8


@inlined
def tournament(rng: np.ndarray, fitness: np.ndarray, size: int) -> int:
    """Return the fittest of `size` members that are drawn with replacement."""
    winner = randint(rng, len(fitness))
    lowest = item(fitness, winner)
    for _ in range(size - 1):
        challenger = randint(rng, len(fitness))
        winner = choose(item(fitness, challenger) < lowest, challenger, winner)
        lowest = min(lowest, item(fitness, challenger))
    return winner


@inlined
def argmin(values: np.ndarray, skip: int = -1) -> int:
    """Return the position of the first lowest value, leaving out the position `skip`."""
    best = 1 if skip == 0 else 0
    lowest = values[best]
    for i, value in enumerate(values):
        if value < lowest and i != skip:
            best, lowest = i, value
    return best


class Lexicase(NamedTuple):
    """The state of lexicase selection. A set of members is a bit mask of 64-bit words.

    No row can tell apart members that get the same rows right, so the first one represents them.
    """

    hits: np.ndarray  # (n_pop, n_blocks) masks of the rows that each member gets right
    keys: np.ndarray  # (n_pop,) hashes of the members' hits
    representatives: np.ndarray  # (n_pop,) the first member with the same hits
    solvers: np.ndarray  # (n_rows, n_words) the representatives that get each row right
    everyone: np.ndarray  # (n_words,) all the representatives
    candidates: np.ndarray  # (n_words,) scratch: the representatives that are still in the running
    urn: np.ndarray  # The rows, each as often as its weight says. The informative ones come first.
    n_informative: np.ndarray  # (1,) entries of the urn that some members get right and some wrong


def new_lexicase(n_pop: int, weights: np.ndarray) -> Lexicase:
    """Allocate lexicase selection for rows with these `weights`, (n_blocks, WIDTH).

    A search that selects in another way passes no blocks, and then this takes no memory.
    """
    flat = weights.ravel().astype(np.float64)
    rows = np.flatnonzero(flat)  # Padding has no weight.
    if len(rows):
        unit = max(flat[rows].min(), flat[rows].mean() / _MAX_MEAN_REPEATS)
        rows = np.repeat(rows, np.maximum(np.rint(flat[rows] / unit), 1).astype(np.int64))
    n_words = -(-n_pop // 64)
    return Lexicase(
        hits=np.zeros((n_pop, len(weights)), dtype=np.uint16),
        keys=np.zeros(n_pop, dtype=np.uint64),
        representatives=np.zeros(n_pop, dtype=np.int64),
        solvers=np.zeros((len(flat), n_words), dtype=np.int64),
        everyone=np.zeros(n_words, dtype=np.int64),
        candidates=np.zeros(n_words, dtype=np.int64),
        urn=rows,
        n_informative=np.zeros(1, dtype=np.int64),
    )


@helper
def prepare_lexicase(lexicase: Lexicase) -> None:
    """Index the parents' `hits` by row. After that, `hits` is free for their children."""
    hits, keys, representatives, solvers, everyone, _, urn, n_informative = lexicase
    for member in range(len(hits)):
        key = np.uint64(0)
        for block in range(hits.shape[1]):
            key = combine(key, hits[member, block])
        keys[member] = key
        first_alike = 0
        while keys[first_alike] != key:
            first_alike += 1
        representatives[member] = first_alike
        word, bit = divmod(member, 64)
        if bit == 0:
            everyone[word] = 0
            for row in range(len(solvers)):
                solvers[row, word] = 0
        if first_alike == member:
            everyone[word] |= 1 << bit
            for row in range(len(solvers)):
                solvers[row, word] |= (hits[member, row // WIDTH] >> row % WIDTH & 1) << bit
    count = 0
    for place in range(len(urn)):
        row = urn[place]
        right = wrong = 0
        for word in range(len(everyone)):
            right |= solvers[row, word]
            wrong |= solvers[row, word] ^ everyone[word]
        if right != 0 and wrong != 0:
            urn[place], urn[count] = urn[count], row
            count += 1
    n_informative[0] = count


@helper
def lexicase_parent(rng: np.ndarray, lexicase: Lexicase) -> int:
    """Return a member that is chosen by lexicase selection."""
    _, _, representatives, solvers, everyone, candidates, urn, n_informative = lexicase
    for word in range(len(candidates)):
        candidates[word] = everyone[word]
    for place in range(n_informative[0]):
        # One step of a Fisher-Yates shuffle gives the next row.
        drawn = place + randint(rng, n_informative[0] - place)
        row = urn[drawn]
        urn[drawn], urn[place] = urn[place], row
        n_left = 0  # It only tells 0 from 1 from more.
        for word in range(len(candidates)):
            kept = candidates[word] & solvers[row, word]
            n_left += (kept != 0) + (kept & (kept - 1) != 0)
        if n_left > 0:
            for word in range(len(candidates)):
                candidates[word] &= solvers[row, word]
        if n_left == 1:
            break
    # Draw among all the members that the remaining candidates represent.
    while True:
        member = randint(rng, len(representatives))
        if candidates[representatives[member] >> 6] >> (representatives[member] & 63) & 1:
            return member
