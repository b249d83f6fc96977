"""Probabilities and log loss, with the same bits on every CPU."""

import numpy as np
from numpy import float32

from symclass.engine.core.elementary import decay, log
from symclass.engine.core.jit import kernel
from symclass.engine.core.vectors import WIDTH, larger, load, spread, store, total, widened


@kernel
def softmax_loss(scores: np.ndarray, labels: np.ndarray, out: np.ndarray) -> float:
    """Write the probabilities to `out`, and return the summed log loss.

    All are (classes, rows). `labels` has each row's weight in its class, and 0 in the others.
    """
    loss = spread(0.0)
    for i in range(0, scores.shape[1], WIDTH):
        top, odds = load(scores[0], i), spread(float32(0))
        for k in range(1, len(scores)):
            top = larger(load(scores[k], i), top)
        for k in range(len(scores)):
            own = decay(load(scores[k], i) - top)
            store(out[k], i, own)
            odds += own
        normaliser = log(odds)
        for k in range(len(scores)):
            store(out[k], i, load(out[k], i) / odds)
            loss += widened(load(labels[k], i) * ((top - load(scores[k], i)) + normaliser))
    return total(loss)
