"""How much faster one fit of GPLearnClf or ClaSyCo is with more threads, on 100,000 rows.

Usage: python benchmarks/threads.py [N_JOBS]    (on an idle machine, since it measures wall time)

The serial share is that of a one-thread fit which threads do not share: everything but scoring
blocks of rows. Amdahl's law turns it into the most that any number of threads can give. It is
derived from the two timings, so it includes what the threads lose by waiting for each other.
"""

import argparse
import time

import numpy as np
from sklearn.datasets import make_classification

from symclass import ClaSyCo, GPLearnClf
from symclass.engine import compile_paper_searches

SEEDS, REPEATS = range(3), 3


def timed_fit(model, X, y):
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start, (model.formula_, model.loss_curve_.tolist())


def seconds_by_threads(kind, X, y, n_jobs):
    """Return the time with one thread and with `n_jobs`. Each fit counts with its best repeat."""
    seconds = np.empty((len(SEEDS), REPEATS, 2))
    for seed, repeat in np.ndindex(seconds.shape[:2]):
        fits = [timed_fit(kind(n_jobs=n, random_state=seed), X, y) for n in (1, n_jobs)]
        seconds[seed, repeat], results = zip(*fits, strict=True)
        assert results[0] == results[1], "The number of threads has changed the result."
    return seconds.min(axis=1).mean(axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("n_jobs", type=int, nargs="?", default=2)
    n_jobs = parser.parse_args().n_jobs
    compile_paper_searches()
    print(f"| Classes | Classifier | 1 thread, s | {n_jobs} threads, s | Times faster ", end="")
    print("| Serial share | At most, with 4 | With 8 |\n| ---: | --- |" + " ---: |" * 6)
    for n_classes in 2, 5:
        X, y = make_classification(
            100_000, 10, n_informative=6, n_classes=n_classes, random_state=0
        )
        for kind in GPLearnClf, ClaSyCo:
            one, several = seconds_by_threads(kind, X, y, n_jobs)
            serial = (several / one - 1 / n_jobs) / (1 - 1 / n_jobs)
            limits = " | ".join(f"{1 / (serial + (1 - serial) / n):.1f}" for n in (4, 8))
            print(
                f"| {n_classes} | {kind.__name__} | {one:.2f} | {several:.2f} "
                f"| {one / several:.2f} | {serial:.0%} | {limits} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
