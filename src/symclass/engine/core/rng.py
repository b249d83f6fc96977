"""The SplitMix64 random generator (Steele, Lea and Flood 2014), and hashing by its mixing function.

A generator's whole state is a uint64 array of one element.
"""

import numpy as np

from symclass.engine.core.jit import inlined

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 divided by the golden ratio
FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
SECOND_FACTOR = np.uint64(0x94D049BB133111EB)


def new_rng(seed: int) -> np.ndarray:
    """Return a generator's state."""
    return np.array([seed], dtype=np.uint64)


@inlined
def mix(value: int | np.integer) -> np.uint64:
    """Map 64 bits one to one, so that every bit of the input affects every bit of the output."""
    bits = np.uint64(value)
    bits = (bits ^ (bits >> np.uint64(30))) * FIRST_FACTOR
    bits = (bits ^ (bits >> np.uint64(27))) * SECOND_FACTOR
    return bits ^ (bits >> np.uint64(31))


@inlined
def combine(digest: int | np.integer, value: int | np.integer) -> np.uint64:
    """Fold one more integer into a 64-bit hash."""
    return mix((np.uint64(digest) + GOLDEN) ^ np.uint64(value))


@inlined
def uniform(rng: np.ndarray) -> float:
    """Draw a number from [0, 1)."""
    rng[0] += GOLDEN
    return float(np.int64(mix(rng[0]) >> np.uint64(11))) * 2.0**-53


@inlined
def randint(rng: np.ndarray, count: int) -> int:
    """Draw an integer from [0, count). The count must be far below 2**32."""
    rng[0] += GOLDEN
    return int(np.int64(((mix(rng[0]) >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32)))
