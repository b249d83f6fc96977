"""Studies that differ in their back end alone, side by side, from their published tables.

Usage: python benchmarks/backends.py FIRST_FOLDER SECOND_FOLDER
"""

import argparse
from pathlib import Path

import pandas as pd
from scipy import stats

from symclass.analysis.collect import read_raw


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", type=Path, nargs=2)
    runs = {folder.name: read_raw(folder).replicates for folder in parser.parse_args().folders}
    wins = pd.DataFrame({name: table["winner"].value_counts() for name, table in runs.items()})
    print("| Study | CPU time, s | Mean best score | " + " | ".join(wins.index) + " |")
    print("| --- |" + " ---: |" * (2 + len(wins)))
    for name, table in runs.items():
        cells = [f"{table['cpu_seconds'].sum():,.0f}", f"{table['score'].mean():.3f}"]
        cells += [f"{count:.0f}" for count in wins[name].fillna(0)]
        print(f"| `{name}` | " + " | ".join(cells) + " |")
    # Replicates of one dataset are not independent, so a pair is a dataset's two means.
    first, second = (table.groupby("dataset")["score"].mean() for table in runs.values())
    low, high = stats.ttest_1samp(second - first, 0).confidence_interval()
    print(f"\nSecond less first: {(second - first).mean():+.3f} (95%: {low:+.3f} to {high:+.3f})")


if __name__ == "__main__":
    main()
