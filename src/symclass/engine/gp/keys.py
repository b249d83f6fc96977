"""Hashes, by which a search knows what it has already computed."""

import numpy as np

from symclass.engine.core.jit import inlined
from symclass.engine.core.rng import GOLDEN, combine, scramble


@inlined
def tree_key(context: int | np.integer, tree: np.ndarray) -> np.uint64:
    """A hash of a tree or a forest."""
    # A sum, so that no node waits for the one before it.
    key, salt = np.uint64(0), combine(context, len(tree))
    for node in tree:
        salt += GOLDEN
        key += scramble(salt ^ np.uint64(node))
    return scramble(key)  # or two trees that swap a node would keep the sum of their keys


def table_size(at_most: int) -> int:
    """A power of two, so that a key's low bits are its position."""
    return 1 << max(int(at_most), 1).bit_length() - 1
