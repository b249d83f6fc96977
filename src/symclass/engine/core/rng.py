"""SplitMix64, a random generator whose whole state is a one-element uint64 array."""

import numpy as np

from symclass.engine.core.jit import inlined

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


def generator(seed: int) -> np.ndarray:
    return np.array([seed], dtype=np.uint64)


@inlined
def scramble(value: int | np.integer) -> np.uint64:
    """A one-to-one map of 64 bits in which every input bit moves every output bit."""
    bits = np.uint64(value)
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))


@inlined
def combine(digest: int | np.integer, value: int | np.integer) -> np.uint64:
    """Fold one more integer into a 64-bit hash."""
    return scramble((np.uint64(digest) + GOLDEN) ^ np.uint64(value))


@inlined
def uniform(rng: np.ndarray) -> float:
    """A number in [0, 1)."""
    rng[0] += GOLDEN
    return float(np.int64(scramble(rng[0]) >> np.uint64(11))) * 2.0**-53


@inlined
def below(rng: np.ndarray, count: int) -> int:
    """An integer in [0, count), for a count far under 2**32."""
    rng[0] += GOLDEN
    return int(np.int64(((scramble(rng[0]) >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32)))
