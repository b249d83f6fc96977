"""Prediction by a forest of decision trees that is stored as flat arrays."""

import numpy as np

from symclass.engine.core.jit import kernel


@kernel
def add_leaf_values(
    X: np.ndarray,
    roots: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    right: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add, to each row of `out`, the `values` of the leaf that the row reaches in each tree.

    `values` is (leaves, classes). Nodes are in depth-first order, so a left child follows its
    parent. A leaf has the feature -1, and its entry in `right` is its row of `values`.
    """
    for root in roots:
        for i in range(len(X)):
            node = root
            while features[node] >= 0:
                node = node + 1 if X[i, features[node]] <= thresholds[node] else right[node]
            for k in range(out.shape[1]):
                out[i, k] += values[right[node], k]
