"""A primitive and a loss, for examples/ablation.yaml."""

import numpy as np

import symclass


@symclass.primitive
def bump(a):
    return 1 / (1 + a * a)


def squared_hinge(margin):
    return np.maximum(1 - margin, 0) ** 2
