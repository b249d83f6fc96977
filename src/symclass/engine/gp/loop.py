"""The generation loop that all methods share, and the Python code that runs it in slices.

A method keeps its whole state in a named tuple, called its search, and gives `evolve` four steps:

    begin(search, turn)                 prepare what selection or scoring needs in this turn
    breed(search, turn, member, place)  select parents and make one child
    score(search, turn, first, size)    compute the losses of a batch of children
    end(search, turn)                   decide who survives, and keep the best

A turn is one generation of one population. A kernel returns after a bounded amount of work, called
a slice, so that Python can show progress, react to Ctrl-C and keep a deadline.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from symclass.engine.core.jit import pasted
from symclass.engine.core.opcodes import Token
from symclass.engine.core.program import tokens
from symclass.engine.gp.history import History

# The work in one slice, counted in operations on one row. It takes a few hundredths of a second.
# Results do not depend on it.
SLICE = 100_000_000

Step = Callable[..., None]
# After each slice, it is told how many more turns are done.
Progress = Callable[[int], None]


class Snapshot(NamedTuple):
    """A copy of a population, for Python to look at."""

    nodes: np.ndarray  # (n_pop, the longest length)
    lengths: np.ndarray  # (n_pop,)
    losses: np.ndarray  # (n_pop,)
    case_losses: Callable[[], np.ndarray]  # Computes each individual's loss on each row.


class Monitor(NamedTuple):
    """How a run is observed. Nothing in it changes the result, unless the callback ends the run."""

    progress: Progress = lambda _n_turns: None
    history: History | None = None
    # Is given the generation and a snapshot of each population. Returning True ends the run.
    callback: Callable[[int, list[Snapshot]], bool] | None = None

    def silenced(self) -> "Monitor":
        """Return a monitor for a preliminary run, which only keeps the deadline."""
        return Monitor(lambda _n_turns: self.progress(0))


class Evolved(NamedTuple):
    """The result of a method that evolves one tree for each class."""

    trees: list[list[Token]]  # in postfix order
    losses: np.ndarray  # (generations,) the training loss


class Schedule(NamedTuple):
    """How long a search runs, and how far it has come."""

    n_turns: int
    n_children: int  # in each turn
    batch_size: int  # children that are scored together
    n_born: np.ndarray  # (1,) children so far
    work: np.ndarray  # (1,) operations on one row so far, which the steps count
    pauses: np.ndarray  # (1,) whether the kernel returns after every turn


def new_schedule(n_turns: int, n_children: int, batch_size: int, work: np.ndarray) -> Schedule:
    """Return the schedule of a search that has not started."""
    n_born, pauses = np.zeros((2, 1), dtype=np.int64)
    return Schedule(n_turns, n_children, batch_size, n_born, work, pauses)


@pasted
def evolve(search: Any, budget: int, begin: Step, breed: Step, score: Step, end: Step) -> int:
    """Continue a search until it is over or has done `budget` more work. Return the turns done."""
    n_turns, n_children, batch_size, n_born, work, pauses = search.schedule
    work_limit = work[0] + budget
    while n_born[0] < n_turns * n_children and work[0] < work_limit:
        turn, first = divmod(n_born[0], n_children)
        size = min(batch_size, n_children - first)
        if first == 0:
            begin(search, turn)
        for place in range(size):
            breed(search, turn, first + place, place)
        score(search, turn, first, size)
        n_born[0] += size
        if first + size == n_children:
            end(search, turn)
            if pauses[0]:
                break
    return n_born[0] // n_children


def run_searches(
    advance: Callable[[Any, int], int],
    snapshot: Callable[[Any, int], Snapshot],
    searches: Sequence[Any],
    monitor: Monitor,
    n_populations: int = 1,
) -> tuple[int, bool]:
    """Run searches with equally many turns. With a callback they advance side by side.

    `advance` is a method's kernel, and `snapshot` copies the population of a search's given turn.
    Between them, the searches have `n_populations`. Returns the number of turns that each search
    has done, and whether the callback ended the run.
    """
    n_done = generation = 0
    snapshots = []
    while n_done < searches[0].schedule.n_turns:
        n_before = n_done
        for search in searches:
            search.schedule.pauses[0] = monitor.callback is not None
            n_done = n_before
            while n_done == n_before:
                n_done = advance(search, SLICE)
                monitor.progress(n_done - n_before)
            if monitor.callback:
                snapshots.append(snapshot(search, n_before))
        if monitor.callback and len(snapshots) == n_populations:
            if monitor.callback(generation, snapshots):
                return n_done, True
            generation += 1
            snapshots = []
    return n_done, False


def run_one_vs_rest(
    advance: Callable[[Any, int], int],
    snapshot: Callable[[Any, int], Snapshot],
    best_tree: Callable[[Any, int], np.ndarray],
    start: Callable[[Any, int, History | None], Any],
    random_states: list[Any],
    monitor: Monitor,
) -> Evolved:
    """Evolve a tree for each class against the rest. The losses are means over the classes.

    `start(random_state, target, history)` makes a class's search, and `best_tree` returns the
    result of a search's given turn. `random_states` has an entry for each class. Where entries are
    the same object, each class continues the random stream of the one before it.
    """
    groups: Any = (
        [start(state, target, monitor.history)] for target, state in enumerate(random_states)
    )
    if monitor.callback:
        # A callback sees all the classes in each generation. To find where in a shared random
        # stream a class starts, the class before it must first be run to its end.
        groups = [[]]
        for target, state in enumerate(random_states):
            groups[0].append(start(deepcopy(state), target, monitor.history))
            if any(state is later for later in random_states[target + 1 :]):
                run_searches(advance, snapshot, [start(state, target, None)], monitor.silenced())
    trees, curves = [], []
    for searches in groups:
        n_done, _ = run_searches(advance, snapshot, searches, monitor, len(searches))
        trees += [tokens(best_tree(search, n_done - 1)) for search in searches]
        curves += [search.curve[:n_done] for search in searches]
    return Evolved(trees, np.mean(curves, axis=0))
