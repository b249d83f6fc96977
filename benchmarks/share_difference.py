"""How far the shares of wins move between two studies of the same datasets and splits.

Usage: python benchmarks/share_difference.py FIRST_FOLDER SECOND_FOLDER
"""

import argparse
from pathlib import Path

from symclass.analysis.datasets import KINDS
from symclass.analysis.intervals import mean_interval
from symclass.analysis.paper import SYMBOLIC, SYMBOLIC_TOTAL
from symclass.analysis.results import Results
from symclass.analysis.wins import winners


def shares(folder):
    """(datasets of each experiment, classifiers): percent of the dataset's runs won."""
    table = winners(Results.read(folder)).set_index(["experiment", "kind", "dataset"])
    won = table.filter(like="wins_").rename(columns=lambda name: name.removeprefix("wins_"))
    won = won.filter(SYMBOLIC).astype(float)
    won[SYMBOLIC_TOTAL] = won.sum(axis=1)
    return 100 * won.div(table["runs"], axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", type=Path, nargs=2)
    first, second = map(shares, parser.parse_args().folders)
    # Pairing by dataset removes what the studies share, which two separate intervals cannot.
    differences = (second - first).dropna()
    print("| Experiment | Classifier | Binary | Multinomial |\n| --- | --- | ---: | ---: |")
    for experiment, difference in differences.groupby("experiment"):
        for name in difference.columns[difference.abs().max() > 1e-9]:
            cells = [
                "{:+.1f} ({:+.1f} to {:+.1f})".format(of_kind.mean(), *mean_interval(of_kind))
                for of_kind in (difference[name].xs(kind, level="kind") for kind in KINDS)
            ]
            print(f"| {experiment} | {name} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    main()
