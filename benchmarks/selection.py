"""What `symclass select` costs with its default options, and whether its score is honest.

    python benchmarks/selection.py cost     # 1,000 rows against 10,000
    python benchmarks/selection.py noise    # 20 tables whose labels are pure noise

Both use the made-up patients of examples/patients.py.
"""

import argparse
import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from symclass.api import select
from symclass.engine import compile_all

patients = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "patients.py"))["patients"]


def run_command(rows):
    """CPU seconds, wall seconds and peak megabytes of the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        patients(rows).to_csv(Path(folder, "patients.csv"), index=False)
        command = [Path(sys.executable).with_name("symclass"), "select", "patients.csv"]
        start = time.perf_counter()
        child = subprocess.Popen(
            [*command, "--target", "outcome", "--out", "model"], cwd=folder, stdout=sys.stderr
        )
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise SystemExit("symclass select failed")
    megabyte = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / megabyte


def cost():
    compile_all()
    small, large = np.array([run_command(1_000), run_command(10_000)])
    print("| Rows | CPU seconds | Wall seconds | Peak MB |\n| --- | ---: | ---: | ---: |")
    for name, figures in [("1,000", small), ("10,000", large), ("Ratio", large / small)]:
        print(f"| {name} |", " | ".join(f"{figure:.1f}" for figure in figures), "|")


def noise(tables=20, rows=300):
    results = []  # (tables, 3)
    for seed in range(tables):
        frame = patients(rows, seed)
        frame["outcome"] = np.random.default_rng(seed).permutation(frame["outcome"].to_numpy())
        found = select(frame, "outcome", seed=seed, verbose=False)
        covers = found.score.low <= found.chance <= found.score.high
        results.append((found.winner.trial.score, found.score.value, covers))
        print(f"{seed}: {found.model.classifier} {found.score}", file=sys.stderr)
    searched, reported, covered = np.mean(results, axis=0)
    print(f"Mean cross-validated score of the winner: {searched:.3f}")
    print(f"Mean reported score: {reported:.3f} (chance is 0.500)")
    print(f"Intervals that cover chance: {covered * tables:.0f} of {tables}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("check", choices=["cost", "noise"])
    {"cost": cost, "noise": noise}[parser.parse_args().check]()
