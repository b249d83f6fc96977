"""Compile the kernels of FormulaClf ahead of a fit."""

import numpy as np

from symclass.engine.core.jit import LANES
from symclass.engine.linalg.dense import gram, inner_products, logs, rows_of
from symclass.engine.terms import kernels, stepwise


def warm_up_terms() -> None:
    """Call each kernel once on tiny arrays of the types that a fit uses.

    That compiles the kernel, or loads it from the disk cache. The results mean nothing.
    """
    rows = rows_of(2, LANES)
    zeros = np.zeros((1, 1), dtype=np.int64)
    zero, one = zeros[0], np.ones(1)
    kernels.standard_terms(rows, zeros, zeros, rows_of(1, 1), rows[0], np.ones((1, 2)), rows)
    kernels.weighted_sums(rows[:1], zero, one, rows)
    kernels.output_products(rows, np.arange(2), rows, gram(rows)[0])
    kernels.add_outer(np.eye(1), one, one)
    kernels.softmax_loss(rows, rows, rows)
    kernels.weighted_squares(rows, rows[0], rows[1], logs(np.ones(2)))
    kernels.best_gains(inner_products(rows[:1], rows), one, np.eye(1), one, one, 1.0, np.ones(2))
    kernels.sweep(np.eye(1), zero)

    columns = np.full((1, 3), -1)
    problem = stepwise.StepwiseProblem(
        zero, one, zero, columns, zero, zero, zero, zero, 1, 0.0, 0.0
    )
    state = stepwise.new_state(problem, np.eye(2), 1, 1)
    stepwise.drop_needless(problem, state)
    stepwise.make_best_move(problem, state, 1.0)
    stepwise.replace_shapes(problem, state, 1.0)
    stepwise.drop_cheapest(problem, state, 1.0)
