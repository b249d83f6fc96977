"""The one generation loop.

A method is a genome, a variation, a selection and a head. It keeps them in a named tuple, its
search, and hands `evolve` the four steps that join them:

    begin(search, turn)                 make ready what selection or the head needs this turn
    breed(search, turn, member, place)  select parents, and vary them into a child
    score(search, turn, first, size)    let the head give a batch of children their fitness
    end(search, turn)                   decide who survives, and keep the best

A turn is one generation of one population.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from symclass.engine.core.jit import pasted

Step = Callable[..., None]


class Schedule(NamedTuple):
    n_turns: int
    n_children: int  # in each turn
    batch: int  # children that are scored together
    born: np.ndarray  # (1,) children so far
    work: np.ndarray  # (1,) operations on one row so far, which the steps count
    pauses: np.ndarray  # (1,) whether to return after every turn


def new_schedule(n_turns: int, n_children: int, batch: int, work: np.ndarray) -> Schedule:
    born, pauses = np.zeros((2, 1), dtype=np.int64)
    return Schedule(int(n_turns), int(n_children), batch, born, work, pauses)


@pasted
def evolve(search: Any, budget: int, begin: Step, breed: Step, score: Step, end: Step) -> int:
    """Go on until `budget` more work is done or the search is over. Returns the turns done."""
    n_turns, n_children, batch, born, work, pauses = search.schedule
    stop = work[0] + budget
    while born[0] < n_turns * n_children and work[0] < stop:
        turn, first = divmod(born[0], n_children)
        size = min(batch, n_children - first)
        if first == 0:
            begin(search, turn)
        for place in range(size):
            breed(search, turn, first + place, place)
        score(search, turn, first, size)
        born[0] += size
        if first + size == n_children:
            end(search, turn)
            stop = work[0] if pauses[0] else stop
    return born[0] // n_children


@pasted
def finish(schedule: Schedule) -> None:
    """End the search with this turn. For the step `end`."""
    schedule.born[0] = schedule.n_turns * schedule.n_children
