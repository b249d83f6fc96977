"""Running a search in slices, so that Python can show progress, take Ctrl-C and keep a deadline."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from symclass.engine.core.opcodes import Token
from symclass.engine.core.program import tokens
from symclass.engine.core.rng import generator

# Operations on one row per slice, a few hundredths of a second. Results do not depend on it.
SLICE = 100_000_000

# Told how many more generations of one class are done, after every slice.
Progress = Callable[[int], None]


class Census(NamedTuple):
    """One population, after a generation."""

    target: int  # its class, or 0 if it serves all
    best: float  # the loss of the model that the run would give now
    losses: np.ndarray
    genomes: Sequence[np.ndarray]  # as trees, or forests
    evaluations: int  # in this generation
    partners: Sequence[np.ndarray] = ()  # a tree for each class, with which it was scored
    all_known: bool = True  # Otherwise only the lowest loss is that of a whole model.


class Monitor(NamedTuple):
    progress: Progress = lambda _generations: None
    watch: Callable[[Census], None] | None = None
    may_stop: bool = False  # Then no class may run ahead of the others.
    stopped: Callable[[], bool] = lambda: False


class Evolved(NamedTuple):
    trees: list[list[Token]]  # one for each class, in postfix order
    losses: np.ndarray  # (generations,) training loss


class Stepper(NamedTuple):
    """What Python needs of a method. The first two take its search and the turns done so far."""

    census: Callable[[Any, int], Census]
    best: Callable[[Any, int], np.ndarray]
    advance: Callable[[Any, int], int]  # takes a budget of work, and returns the turns done


def drive(
    advance: Callable[[Any, int], int],
    census: Callable[[Any, int], Census],
    searches: Sequence[Any],
    monitor: Monitor,
) -> int:
    """Run searches of equally many turns, side by side if they are watched. Returns the turns."""
    done = 0
    while done < searches[0].schedule.n_turns and not monitor.stopped():
        before = done
        for search in searches:
            search.schedule.pauses[0] = monitor.watch is not None
            while (done := advance(search, SLICE)) == before:
                monitor.progress(0)
            monitor.progress(done - before)
            if monitor.watch:
                monitor.watch(census(search, done))
    return done


def one_against_the_rest(
    stepper: Stepper,
    start: Callable[[np.ndarray, int], Any],
    rng: np.ndarray,
    n_classes: int,
    monitor: Monitor,
) -> Evolved:
    """Evolve a search for each class, which `start` makes. The losses are means over them.

    They take turns with one random stream. To advance side by side, each needs its own.
    """
    groups: Any = ([start(rng, target)] for target in range(n_classes))
    if monitor.may_stop:
        seeds = (int(rng[0]) + (target << 40) for target in range(n_classes))
        groups = [[start(generator(seed), target) for target, seed in enumerate(seeds)]]
    trees, curves = [], []
    for searches in groups:
        done = drive(stepper.advance, stepper.census, searches, monitor)
        trees += [list(tokens(stepper.best(search, done))) for search in searches]
        curves += [search.curve[:done] for search in searches]
    return Evolved(trees, np.mean(curves, axis=0))
