"""An average of searches on parts of the rows: a longer formula, with less of any one's luck."""

from collections.abc import Sequence

import numpy as np

from symclass.classifiers.formula.fit import Fitter, Solution, Variables
from symclass.classifiers.formula.prices import keys_of


def bag_weights(weights: np.ndarray, share: float, count: int, seed: int) -> list[np.ndarray]:
    """The weights for each search. Every row is left out of about as many."""
    turns = np.random.RandomState(seed).permutation(len(weights)) / len(weights)
    return [weights * ((turns + bag / count) % 1 < share) for bag in range(count)]


def average(fitter: Fitter, fits: Sequence[Solution]) -> Solution:
    """The model whose scores are the mean of theirs."""
    every = Variables(*map(np.concatenate, zip(*(fit.variables for fit in fits), strict=True)))
    keys = np.column_stack([keys_of(every.terms), every.outputs])
    _, firsts, places = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    sums = np.bincount(places.ravel(), np.concatenate([fit.coefficients for fit in fits]))
    return fitter.as_it_is(every.of(firsts), sums / len(fits), max(fit.ridge for fit in fits))
