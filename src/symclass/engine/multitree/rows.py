"""The training rows as a fitted head sees them: class by class, in blocks of one vector.

Whatever has a number for each class is (n_groups, WIDTH), so class k is at `divmod(k, WIDTH)`.
"""

import math
from decimal import Context
from typing import NamedTuple

import numpy as np

from symclass.engine.core.evaluator import aligned
from symclass.engine.core.vectors import WIDTH


class Rows(NamedTuple):
    n_classes: int
    order: np.ndarray
    places: np.ndarray
    first_block: np.ndarray  # (n_classes + 1,) of each class, and the end
    share: np.ndarray  # (n_blocks, WIDTH) of the row in its class; 0 on padding
    weight: np.ndarray  # (n_blocks, WIDTH) float32, what a miss costs; 0 on padding
    total_weight: float
    sizes: np.ndarray  # rows in each class, counting repeats
    priors: np.ndarray  # each class's share of the weight
    log_priors: np.ndarray
    hits: np.ndarray  # (n_blocks,) masks of the rows that the last head got right
    work: np.ndarray  # (1,) operations on one row so far


def vectors(*shape: int, dtype: type = np.float64) -> np.ndarray:
    """An array of vectors, all zero."""
    return aligned(math.prod(shape) * WIDTH, dtype).reshape(*shape, WIDTH)


def _by_class(values: np.ndarray) -> np.ndarray:
    padded = vectors(-(-len(values) // WIDTH))
    padded.flat[: len(values)] = values
    return padded


def new_rows(codes: np.ndarray, weights: np.ndarray, sizes: np.ndarray) -> Rows:
    """Arrange rows whose classes are 0, 1, ..., none of them empty.

    Also returns the row that stands at each place. Padding repeats the first row of its class.
    """
    counts = np.bincount(codes)
    first_block = np.concatenate([[0], np.cumsum(-(-counts // WIDTH))])
    order = np.empty(first_block[-1] * WIDTH, dtype=np.int64)
    share, weight = vectors(first_block[-1]), vectors(first_block[-1], dtype=np.float32)
    # By a power of two, so that whole weights stay exact and equal errors tie.
    weights = np.ldexp(weights, -np.frexp(weights.max())[1]) + np.finfo(np.float64).tiny
    totals = np.bincount(codes, weights)
    for k, start in enumerate(first_block[:-1] * WIDTH):
        members = np.flatnonzero(codes == k)
        span = slice(start, start + len(members))
        order[start : first_block[k + 1] * WIDTH] = members[0]
        order[span] = members
        share.flat[span], weight.flat[span] = weights[members] / totals[k], weights[members]
    total_weight = math.fsum(totals)
    priors = totals / total_weight
    exact = Context(prec=20)  # the C library's logarithm differs between systems
    logs = np.array([float(exact.ln(exact.create_decimal(prior))) for prior in priors])
    sizes, priors, logs = map(_by_class, (sizes, priors, logs))
    hits, work = np.zeros(len(share), dtype=np.uint16), np.zeros(1, dtype=np.int64)
    places = np.unique(order, return_index=True)[1]
    return Rows(
        len(counts),
        order,
        places,
        first_block,
        share,
        weight,
        total_weight,
        sizes,
        priors,
        logs,
        hits,
        work,
    )
