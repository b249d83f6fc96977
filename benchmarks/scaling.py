"""How the time per individual grows with rows and classes, and the memory of a large fit.

Usage: python benchmarks/scaling.py PLOT.png    (Linux, for the memory)
"""

import argparse
import multiprocessing
import resource
from pathlib import Path

import numpy as np
from engine import GENERATIONS, POPULATION, ours
from matplotlib.figure import Figure

from symclass import CartesianClf, ClaSyCo, GPLearnClf
from symclass.engine import compile_all
from symclass.engine.gp.cartesian_search import OFFSPRING
from symclass.reporting.style import COLOURS

ROWS = [100, 1000, 10_000, 100_000, 1_000_000]
CLASSES = [2, 4, 8, 16, 26]
# Under selection the data decides how large the programs get, and that hides the effect of rows
# and classes. Tournaments of one, and many mutations, keep the programs alike on every table.
MODELS = [
    GPLearnClf(POPULATION, GENERATIONS, tournament_size=1),
    CartesianClf(maxiter=POPULATION * GENERATIONS // OFFSPRING, n_mutations=20),
    ClaSyCo(POPULATION, GENERATIONS, tournament_size=1),
]


def table(rows, classes):
    """Ten normal features, no two rows alike, and a noisy linear rule for each class."""
    rng = np.random.default_rng(0)
    X, slopes = rng.normal(size=(rows, 10)), rng.normal(size=(10, classes))
    parts = np.array_split(X, 100)  # in parts, so that making the table sets no peak of memory
    y = [(part @ slopes + rng.normal(size=(len(part), classes))).argmax(axis=1) for part in parts]
    return X, np.concatenate(y)


def time_by_classes(model):
    """The least of three passes over the same fits, as a busy host only ever adds time."""
    passes = [[ours(model, *table(10_000, n), 26 // n)[0] for n in CLASSES] for _ in range(3)]
    return np.min(passes, axis=0)


def added_megabytes(model):
    """The peak of resident memory during a fit on 1,000,000 x 10 with 10 classes, less before."""
    compile_all()
    X, y = table(1_000_000, 10)
    before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    model.fit(X, y)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before) / 1e6


def plot(by_rows, by_classes, path):
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    for name in by_rows:
        left.loglog(ROWS, by_rows[name], "o-", color=COLOURS[name], label=name)
        right.plot(CLASSES, by_classes[name], "o-", color=COLOURS[name])
    slope = by_rows["ClaSyCo"][0] * np.array(ROWS) / ROWS[0]
    left.loglog(ROWS, slope, ":", color="grey", label="In proportion to rows")
    left.set(xlabel="Rows (2 classes)", ylabel="CPU time per individual, µs")
    left.legend(frameon=False)
    right.set(xlabel="Classes (10,000 rows)", xticks=CLASSES, ylim=(0, None))
    for axes in left, right:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("plot", type=Path)
    path = parser.parse_args().plot
    compile_all()
    # Memory does not depend on the generations, so two will do. Each fit gets a new process.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        short = [GPLearnClf(110, 2), CartesianClf(maxiter=55), ClaSyCo(110, 2)]
        megabytes = pool.map(added_megabytes, short, chunksize=1)
    by_rows, by_classes = {}, {}
    print("| Classifier | ns a row, at " + " | ".join(f"{n:,}" for n in ROWS), end="")
    print(f" | µs, {CLASSES[0]} classes | µs, {CLASSES[-1]} classes | MB added |")
    print("| --- |" + " ---: |" * (len(ROWS) + 3))
    for model, memory in zip(MODELS, megabytes, strict=True):
        name = type(model).__name__
        by_rows[name] = [ours(model, *table(n, 2), 1)[0] for n in ROWS]
        by_classes[name] = time_by_classes(model)
        cells = [*(1000 * np.divide(by_rows[name], ROWS)), *by_classes[name][:: len(CLASSES) - 1]]
        print(f"| {name} | " + " | ".join(f"{cell:.1f}" for cell in cells) + f" | {memory:.0f} |")
    plot(by_rows, by_classes, path)


if __name__ == "__main__":
    main()
