"""Stepwise selection in a quadratic model of the loss, under a complexity penalty.

A variable is one term in one output, and it is active if it is in the model. `State.matrix` holds
the normal equations, with their right-hand side as the last row and column, and with the active
variables swept in. So its last column has the coefficient of each active variable, and the gradient
of each inactive one.
"""

from typing import NamedTuple

import numpy as np

from symclass.engine.core.jit import LANES, helper, inlined, kernel
from symclass.engine.linalg import gram, inner_products, logs, rows_of
from symclass.engine.terms import kernels
from symclass.engine.terms.kernels import sweep_one

# The families of main effects. Within one output, a column's main effects must be of one family,
# and at most one may be a curve. Two variables that break this rule "clash". FREE never clashes.
FREE, LINE, CURVE, STEP = range(4)

_MIN_GAIN = 0.02  # A smaller gain may be nothing but float32's rounding.
_NONE, _ALL_CLASHING = -1, -2  # These can stand for the outgoing variable of a move.


class StepwiseProblem(NamedTuple):
    """The fixed data of a selection. Arrays run over the variables, with the intercepts first."""

    term: np.ndarray  # a number that is equal for the variables that share a term
    term_penalty: np.ndarray
    term_nodes: np.ndarray
    columns: np.ndarray  # (variables, 3) the distinct columns that each reads, or -1
    sign: np.ndarray  # the sign that the coefficient must have, or 0
    family: np.ndarray
    output: np.ndarray
    forced: np.ndarray  # the forced-in column that it is a main effect of, or -1
    n_intercepts: int
    node_penalty: float
    column_penalty: float


class State(NamedTuple):
    """The current selection, with counters from which a move's penalty can be read at once."""

    matrix: np.ndarray  # (variables + 1, variables + 1)
    active: np.ndarray
    n_clashes: np.ndarray  # (variables,) how many active variables each one clashes with
    term_users: np.ndarray  # (terms,) how many active variables have each term
    column_users: np.ndarray  # (columns,) how many active variables read each column
    forced_users: np.ndarray  # (columns,) how many active main effects each forced-in column has
    n_nodes: np.ndarray  # (1,)
    # The rest is scratch space, because a kernel cannot allocate memory.
    journal: np.ndarray  # the number of toggles in the current move, and then their variables
    pivot_row: np.ndarray
    net_gains: np.ndarray  # (variables,) the gain of the best move that brings each one in
    outgoing: np.ndarray  # (variables,) the variable that this move takes out, or _NONE


def new_state(problem: StepwiseProblem, matrix: np.ndarray, n_active: int, n_columns: int) -> State:
    """Return the state in which the first `n_active` variables are active.

    Those variables must already be swept into `matrix`.
    """
    count = len(problem.term)
    sizes = count, count, n_columns, n_columns, 1, 3 * count + 2
    counters = (np.zeros(size, dtype=np.int64) for size in sizes)
    scratch = np.zeros(count + 1), np.zeros(count), np.zeros(count, dtype=np.int64)
    state = State(matrix, np.zeros(count, dtype=np.bool_), *counters, *scratch)  # type: ignore[call-arg]
    _activate(problem, state, n_active)
    return state


@inlined
def _clash(problem: StepwiseProblem, i: int, j: int) -> bool:
    family = problem.family
    if i == j or family[i] == FREE or family[j] == FREE:
        return False
    if problem.columns[i, 0] != problem.columns[j, 0] or problem.output[i] != problem.output[j]:
        return False
    return family[i] != family[j] or family[i] == CURVE


@inlined
def _is_sole_user(problem: StepwiseProblem, state: State, i: int) -> bool:
    """Return whether no active variable other than i has the term of variable i."""
    return state.term_users[problem.term[i]] == state.active[i]


@inlined
def _nodes(problem: StepwiseProblem, state: State, i: int) -> int:
    """Return the nodes that variable i adds to the other active variables."""
    return 1 + _is_sole_user(problem, state, i) * problem.term_nodes[i]


@helper
def _penalty(problem: StepwiseProblem, state: State, i: int) -> float:
    """Return the penalty that variable i adds to that of the other active variables."""
    penalty = problem.node_penalty + _is_sole_user(problem, state, i) * problem.term_penalty[i]
    for column in problem.columns[i]:
        if column >= 0 and state.column_users[column] == state.active[i]:
            penalty += problem.column_penalty
    return penalty


@inlined
def _loss_change(state: State, i: int) -> float:
    """Return how far the loss falls if variable i is added, or rises if it is dropped."""
    gradient = state.matrix[i, len(state.active)]
    return gradient * gradient / (2 * abs(state.matrix[i, i]))


@inlined
def _is_needed(problem: StepwiseProblem, state: State, i: int) -> bool:
    """Return whether the active variable i is the last main effect of a forced-in column."""
    return problem.forced[i] >= 0 and state.forced_users[problem.forced[i]] == 1


@helper
def _count(problem: StepwiseProblem, state: State, i: int) -> None:
    """Flip whether variable i is active, and update the counters but not the matrix."""
    step = -1 if state.active[i] else 1
    state.n_nodes[0] += step * _nodes(problem, state, i)
    state.active[i] = step > 0
    state.term_users[problem.term[i]] += step
    for column in problem.columns[i]:
        if column >= 0:
            state.column_users[column] += step
    if problem.forced[i] >= 0:
        state.forced_users[problem.forced[i]] += step
    if problem.family[i] != FREE:
        for j in range(len(state.active)):
            state.n_clashes[j] += step * _clash(problem, i, j)


@kernel
def _activate(problem: StepwiseProblem, state: State, n_active: int) -> None:
    for i in range(n_active):
        _count(problem, state, i)
    state.n_nodes[0] -= problem.n_intercepts > 1  # One of several intercepts can be 0.


@helper
def _toggle(problem: StepwiseProblem, state: State, i: int) -> float:
    """Add or drop variable i, and record that in the journal. Return the gain, net of penalties."""
    gain = _loss_change(state, i) - _penalty(problem, state, i)
    sweep_one(state.matrix, i, state.pivot_row)
    _count(problem, state, i)
    state.journal[0] += 1
    state.journal[state.journal[0]] = i
    return gain if state.active[i] else -gain


@helper
def _drop_needless(problem: StepwiseProblem, state: State, kept: int) -> float:
    """Drop variables that have the wrong sign, or that gain less than their penalty.

    The variable `kept` is dropped only for its sign. Returns the net gain.
    """
    gain, last = 0.0, len(state.active)
    while True:
        worst, largest = _NONE, 0.0
        for i in range(problem.n_intercepts, last):
            if not state.active[i]:
                continue
            if state.matrix[i, last] * problem.sign[i] < 0:
                worst, largest = i, np.inf
            elif i != kept and not _is_needed(problem, state, i):
                saving = _penalty(problem, state, i) - _loss_change(state, i)
                if saving > largest:
                    worst, largest = i, saving
        if worst == _NONE:
            return gain
        gain += _toggle(problem, state, worst)


@kernel
def drop_needless(problem: StepwiseProblem, state: State) -> None:
    """Drop the active variables that have the wrong sign, or gain less than their penalty."""
    state.journal[0] = 0
    _drop_needless(problem, state, _NONE)


@helper
def _try_move(
    problem: StepwiseProblem, state: State, outgoing: int, incoming: int, max_nodes: float
) -> bool:
    """Exchange `outgoing` for `incoming`, and return whether the move was kept.

    The move also adds the incoming term to any other output that gains by it, and then drops
    needless variables. All of it is undone unless it is a net gain within the constraints.
    """
    state.journal[0], gain = 0, 0.0
    for i in range(len(state.active)):
        clashes = outgoing == _ALL_CLASHING and _clash(problem, i, incoming)
        if state.active[i] and (i == outgoing or clashes):
            gain += _toggle(problem, state, i)
    gain += _toggle(problem, state, incoming)
    for i in range(len(state.active)):
        if problem.term[i] != problem.term[incoming] or state.active[i] or i == outgoing:
            continue
        has_room = state.n_nodes[0] < max_nodes and state.n_clashes[i] == 0
        if has_room and _loss_change(state, i) > problem.node_penalty:
            gain += _toggle(problem, state, i)
    gain += _drop_needless(problem, state, incoming)

    n_toggles = state.journal[0]
    is_allowed = state.n_nodes[0] <= max_nodes
    for entry in range(1, n_toggles + 1):
        forced = problem.forced[state.journal[entry]]
        is_allowed &= forced < 0 or state.forced_users[forced] > 0
    if is_allowed and gain > _MIN_GAIN:
        return True
    for entry in range(n_toggles, 0, -1):
        sweep_one(state.matrix, state.journal[entry], state.pivot_row)
        _count(problem, state, state.journal[entry])
    return False


@helper
def _rate_exchanges(problem: StepwiseProblem, state: State, old: int, room: float) -> None:
    """Rate replacing the active variable `old` by each inactive one, with `room` nodes to spare.

    Where that beats the inactive variable's best move so far, `net_gains` and `outgoing` are
    updated.
    """
    matrix, last = state.matrix, len(state.active)
    saving = _penalty(problem, state, old) - _loss_change(state, old)
    for new in range(last):
        if state.active[new]:
            continue
        part = matrix[old, new] / -matrix[old, old]
        gradient = matrix[last, new] + part * matrix[old, last]
        curvature = matrix[new, new] + part * matrix[old, new]
        gain = gradient * gradient / (2 * curvature) + saving - problem.node_penalty
        if gain <= state.net_gains[new] or gradient * problem.sign[new] < 0:
            continue
        if state.n_clashes[new] != _clash(problem, old, new):
            continue
        if _is_needed(problem, state, old) and problem.forced[new] != problem.forced[old]:
            continue
        # If the two variables share a term or a column, the exchange keeps that part's penalty.
        shares_term = problem.term[old] == problem.term[new]
        has_new_term = state.term_users[problem.term[new]] == shares_term
        gain -= has_new_term * problem.term_penalty[new]
        for column in problem.columns[new]:
            n_users = state.column_users[column]
            for other in problem.columns[old]:
                n_users -= other == column
            gain -= problem.column_penalty * (column >= 0 and n_users == 0)
        n_added = 1 + has_new_term * problem.term_nodes[new] - _nodes(problem, state, old)
        if gain > state.net_gains[new] and n_added <= room:
            state.net_gains[new], state.outgoing[new] = gain, old


@kernel
def make_best_move(problem: StepwiseProblem, state: State, max_nodes: float) -> bool:
    """Add the best variable, alone or in exchange for another. Return whether the move was kept.

    The best move is tried even if it is no gain by itself, because it may make other variables
    needless.
    """
    room, last = max_nodes - state.n_nodes[0], len(state.active)
    for i in range(last):
        state.net_gains[i], state.outgoing[i] = -np.inf, _NONE
        if state.active[i] or state.n_clashes[i] or _nodes(problem, state, i) > room:
            continue
        if state.matrix[i, last] * problem.sign[i] >= 0:
            state.net_gains[i] = _loss_change(state, i) - _penalty(problem, state, i)
    for old in range(problem.n_intercepts, last):
        if state.active[old]:
            _rate_exchanges(problem, state, old, room)
    best = 0
    for i in range(last):
        if state.net_gains[i] > state.net_gains[best]:
            best = i
    if state.net_gains[best] == -np.inf:
        return False
    return _try_move(problem, state, state.outgoing[best], best, max_nodes)


@kernel
def replace_shapes(problem: StepwiseProblem, state: State, max_nodes: float) -> None:
    """Try to replace several main effects of a column at once, by one of another family."""
    for i in range(len(state.active)):
        if not state.active[i] and state.n_clashes[i] > 1:
            _try_move(problem, state, _ALL_CLASHING, i, max_nodes)


@kernel
def drop_cheapest(problem: StepwiseProblem, state: State, max_nodes: float) -> bool:
    """If the model exceeds `max_nodes`, drop the variable that loses least for each node it frees.

    The main effect of a forced-in column goes last. Returns whether a variable was dropped.
    """
    if state.n_nodes[0] <= max_nodes:
        return False
    cheapest, least = _NONE, np.inf
    for i in range(problem.n_intercepts, len(state.active)):
        if state.active[i]:
            nodes = 1 + problem.term_nodes[i] / state.term_users[problem.term[i]]
            cost = _loss_change(state, i) / nodes + 1e30 * _is_needed(problem, state, i)
            if cheapest == _NONE or cost < least:
                cheapest, least = i, cost
    if cheapest != _NONE:
        state.journal[0] = 0
        _toggle(problem, state, cheapest)
    return cheapest != _NONE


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
    problem = StepwiseProblem(zero, one, zero, columns, zero, zero, zero, zero, 1, 0.0, 0.0)
    state = new_state(problem, np.eye(2), 1, 1)
    drop_needless(problem, state)
    make_best_move(problem, state, 1.0)
    replace_shapes(problem, state, 1.0)
    drop_cheapest(problem, state, 1.0)
