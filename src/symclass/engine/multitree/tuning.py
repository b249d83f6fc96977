"""Searches on a linear head's weights for a lower training error, which has no gradient.

Each is given the error of `head.weights`, changes them in place, and returns their new error. None
accepts a loss.
"""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.jit import helper, inlined
from symclass.engine.core.rng import randint, uniform
from symclass.engine.gp.selection import argmin
from symclass.engine.multitree.features import Features
from symclass.engine.multitree.linear import Linear, linear_error
from symclass.engine.multitree.rows import Rows

_STEP = 0.5
_BEES, _ROUNDS = 20, 20
_FORAGERS, _NEIGHBOURS, _NEAR = 5, 3, 0.1  # the best bees, and what each tries how far away
_SCOUTS, _FAR = 5, 1.0  # the worst bees, and how far from the best they start anew


class Swarm(NamedTuple):
    bees: np.ndarray  # (_BEES + 1, n_weights); the last is scratch
    errors: np.ndarray  # (_BEES,)
    places: np.ndarray  # (_BEES,) of each bee, from the best


def new_swarm(n_weights: int) -> Swarm:
    return Swarm(np.zeros((_BEES + 1, n_weights)), np.zeros(_BEES), np.zeros(_BEES, dtype=np.int64))


@helper
def search_coordinates(
    rows: Rows, features: Features, head: Linear, error: float, sweeps: int
) -> float:
    """Move each weight in turn up a step, or else down. The step halves after each sweep."""
    weights, step = head.weights, _STEP
    for _ in range(sweeps):
        for i in range(len(weights)):
            old = weights[i]
            for direction in range(1, -2, -2):
                weights[i] = old + direction * step
                tried = linear_error(rows, features, head, weights)
                if tried < error:
                    error = tried
                    break
                weights[i] = old
        step /= 2
    return error


@helper
def search_pairs(
    rng: np.ndarray, rows: Rows, features: Features, head: Linear, error: float, tries: int
) -> float:
    """Move two random weights at a time, each up or down a step."""
    weights = head.weights
    for _ in range(tries):
        first = randint(rng, len(weights))
        second = (first + 1 + randint(rng, len(weights) - 1)) % len(weights)
        old = weights[first], weights[second]
        weights[first] += _STEP * (2 * randint(rng, 2) - 1)
        weights[second] += _STEP * (2 * randint(rng, 2) - 1)
        tried = linear_error(rows, features, head, weights)
        if tried < error:
            error = tried
        else:
            weights[first], weights[second] = old
    return error


@helper
def _scatter(rng: np.ndarray, centre: np.ndarray, deviation: float, out: np.ndarray) -> None:
    """A sum of three uniform numbers is bell-shaped, and needs no logarithm of the C library."""
    for i in range(len(out)):
        out[i] = centre[i] + deviation * (2 * (uniform(rng) + uniform(rng) + uniform(rng)) - 3)


@inlined
def _place(errors: np.ndarray, bee: int) -> int:
    place = 0
    for other in range(len(errors)):
        place += errors[other] < errors[bee] or (errors[other] == errors[bee] and other < bee)
    return place


@helper
def search_swarm(
    rng: np.ndarray, rows: Rows, features: Features, head: Linear, error: float, swarm: Swarm
) -> float:
    """A bee swarm: the best search around themselves, and the worst start anew around the best."""
    bees, errors, places = swarm
    trial = bees[_BEES]
    for bee in range(_BEES):
        _scatter(rng, head.weights, _NEAR * (bee > 0), bees[bee])
        errors[bee] = linear_error(rows, features, head, bees[bee]) if bee > 0 else error
    for _ in range(_ROUNDS):
        for bee in range(_BEES):
            places[bee] = _place(errors, bee)
        for bee in range(_BEES):
            if places[bee] >= _BEES - _SCOUTS:
                _scatter(rng, bees[argmin(errors, bee)], _FAR, bees[bee])
                errors[bee] = linear_error(rows, features, head, bees[bee])
            for _ in range(_NEIGHBOURS if places[bee] < _FORAGERS else 0):
                _scatter(rng, bees[bee], _NEAR, trial)
                tried = linear_error(rows, features, head, trial)
                if tried < errors[bee]:
                    _scatter(rng, trial, 0.0, bees[bee])
                    errors[bee] = tried
    best = argmin(errors)
    _scatter(rng, bees[best], 0.0, head.weights)
    return errors[best]
