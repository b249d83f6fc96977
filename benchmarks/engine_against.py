"""How many times as fast the paper's tree classifiers are as at an earlier commit.

Usage: python benchmarks/engine_against.py COMMIT PMLB_FOLDER

The two versions run in a process each and take turns on every fit, so both meet the same machine.
It fails if a formula or a loss curve differs in any bit.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

ROOT = Path(__file__).parents[1]
CLASSIFIERS = "GPLearnClf", "ClaSyCo"
# Each dataset's number of seeds.
SMALL = {"iris": 40, "wdbc": 40, "vehicle": 20, "phoneme": 20}
LARGE = {"magic": 10, "adult": 6, "nursery": 6, "pendigits": 3, "connect_4": 3}
LARGE |= dict.fromkeys(("shuttle", "krkopt", "sleep", "letter", "fars"), 2)


def serve(folder):
    """Answer each line `dataset classifier seed` with the fit's CPU time and digest."""
    import functools
    import time

    import joblib
    from pmlb import fetch_data
    from sklearn.model_selection import train_test_split

    import symclass

    @functools.lru_cache(1)
    def training_rows(name):
        X, y = fetch_data(name, return_X_y=True, local_cache_dir=folder)
        return train_test_split(X, y, test_size=0.2, random_state=0)[::2]

    for classifier in CLASSIFIERS:  # so that no timing holds the compiler
        getattr(symclass, classifier)(5, 2).fit(*training_rows("iris"))
    for name, classifier, seed in map(str.split, sys.stdin):
        model, (X, y) = getattr(symclass, classifier)(random_state=int(seed)), training_rows(name)
        start = time.process_time()
        model.fit(X, y)
        seconds = time.process_time() - start
        formula = [model.formula_.to_dict()[key] for key in ("nodes", "roots")]
        print(seconds, joblib.hash((str(formula), model.loss_curve_)), flush=True)


def start_version(source, folder):
    command = [sys.executable, "-c", f"from {Path(__file__).stem} import serve; serve({folder!r})"]
    paths = os.pathsep.join([str(source), str(Path(__file__).parent)])
    environment = os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=environment, **pipes)


def fit(version, request):
    print(request, file=version.stdin, flush=True)
    seconds, digest = version.stdout.readline().split()
    return float(seconds), digest


def speed_up(versions, name, classifier, seeds):
    then = now = 0
    for seed in range(seeds):
        old, new = (fit(version, f"{name} {classifier} {seed}") for version in versions)
        if old[1] != new[1]:
            sys.exit(f"{classifier} gives another result on {name} with seed {seed}.")
        then, now = then + old[0], now + new[0]
    return then / now


def print_row(label, ratios):
    print(f"| {label} |", " | ".join(f"{ratio:.2f}" for ratio in ratios), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("commit")
    parser.add_argument("pmlb_folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as old:
        archive = subprocess.check_output(["git", "archive", arguments.commit, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
        versions = [start_version(Path(root, "src"), arguments.pmlb_folder) for root in (old, ROOT)]
        print("| Dataset |", " | ".join(CLASSIFIERS), "|\n| --- | ---: | ---: |")
        for label, datasets in ("small", SMALL), ("over 10,000 rows", LARGE):
            rows = []
            for name, seeds in datasets.items():
                rows.append([speed_up(versions, name, kind, seeds) for kind in CLASSIFIERS])
                print_row(name, rows[-1])
            print_row(f"Geometric mean, {label}", map(geometric_mean, zip(*rows, strict=True)))
        for version in versions:
            version.communicate()


if __name__ == "__main__":
    main()
