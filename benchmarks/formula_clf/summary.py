"""The scores that score.py stored, as a Markdown table and a plot of accuracy against size.

python benchmarks/formula_clf/summary.py docs/results/formula-clf.png
"""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib import style
from matplotlib.figure import Figure
from score import GROUPS, HERE, METHODS, SIZES

from symclass.analysis.intervals import ratio_interval
from symclass.reporting.style import COLOURS, GREY, STYLE

TITLES = {
    "untouched": "untouched half, up to 1,000 rows",
    "larger": "larger, 1,001 to 5,000 rows",
    "tuning": "tuning half",
}
FAMILY = GROUPS.set_index("dataset")["family"]


def read(group):
    paths = {method: HERE / "scores" / f"{method}-{group}.tsv" for method in METHODS}
    return {method: pd.read_csv(path, sep="\t") for method, path in paths.items() if path.exists()}


def lead(ours, theirs):
    """The mean paired difference, with an interval that resamples whole families of datasets."""
    differences = (
        ours.groupby("dataset")["score"].mean() - theirs.groupby("dataset")["score"].mean()
    )
    low, high = ratio_interval(
        differences.groupby(FAMILY).sum(), differences.groupby(FAMILY).size()
    )
    return f"{differences.mean():+.3f} [{low:+.3f}, {high:+.3f}]"


def rows(group):
    scores = read(group)
    ours = scores["FormulaClf"]
    for method, method_scores in scores.items():
        yield {
            "Datasets": f"{method_scores['dataset'].nunique()} {group}",
            "Method": method,
            "Score": f"{method_scores['score'].mean():.3f}",
            "FormulaClf's lead": "" if method_scores is ours else lead(ours, method_scores),
            "Nodes": f"{method_scores['n_nodes'].median():.0f}" if method_scores is ours else "",
            "Seconds": f"{method_scores['seconds'].median():.3f}",
        }


def draw(axes, group):
    scores = read(group)
    ours = scores.pop("FormulaClf")
    columns = [(f"nodes_{size}", f"score_{size}") for size in SIZES] + [("n_nodes", "score")]
    sizes, means = zip(*(ours[list(pair)].mean() for pair in columns), strict=True)
    axes.plot(sizes, means, "o-", color=COLOURS["FormulaClf"], label="FormulaClf")
    for method, method_scores in scores.items():
        dashes = {"XGBoost": "-", "logistic": "--", "HROCH": ":"}[method]
        axes.axhline(
            method_scores["score"].mean(), color=COLOURS.get(method, GREY), ls=dashes, label=method
        )
    axes.set(xscale="log", xlabel="Mean nodes", title=TITLES[group].capitalize())
    axes.set_xticks(SIZES, SIZES)
    axes.minorticks_off()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("plot", type=Path)
    path = parser.parse_args().plot
    table = pd.DataFrame(row for group in TITLES for row in rows(group))
    print(table.to_markdown(index=False, disable_numparse=True))
    with style.context(STYLE):
        figure = Figure(figsize=(8, 3.2), layout="constrained")
        left, right = figure.subplots(1, 2, sharey=True)
        draw(left, "untouched")
        draw(right, "larger")
        left.set_ylabel("Mean test balanced accuracy")
        left.legend(loc="lower right")
        figure.savefig(path, dpi=120)


if __name__ == "__main__":
    main()
