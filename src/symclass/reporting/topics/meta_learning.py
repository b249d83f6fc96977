"""Whether the best classifier can be predicted: the paper's meta-learner, and our recommender."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure as Drawing

from symclass.analysis import meta
from symclass.analysis.paper import META_LEARNER_SCORE
from symclass.analysis.ranks import Comparison
from symclass.analysis.results import Results
from symclass.reporting import style
from symclass.reporting.blocks import Block, Figure, Section, Table
from symclass.reporting.style import GREY, INK, PALE, canvas
from symclass.reporting.words import count, with_interval


def _without_data(name: str) -> Section:
    """Return a hidden section with an empty table, for a study that is too small or unfinished."""
    return Section(name, [Table(name, "No results. ", pd.DataFrame(), {})], shown=False)


def meta_learner(results: Results, scores: pd.DataFrame) -> Iterator[Section]:
    """Yield the section on the paper's meta-learner, from its stored `scores`."""
    if scores.empty:
        if results.contests:
            yield _without_data("meta_learner")
        return
    examples = meta.examples(results)
    n_winners = examples["winner"].nunique()
    table = meta.summary(scores)
    wide = table.pivot_table(["score", "shuffled"], "learner", "held_out", sort=False)
    wide.columns = wide.columns.map("_".join)
    means = wide.drop(meta.MAXIMUM)
    by_runs = means.loc[means["score_runs"].idxmax()]
    by_datasets = means.loc[means["score_datasets"].idxmax()]
    headings = {
        "score_runs": "Runs held out",
        "shuffled_runs": "Runs, shuffled",
        "score_datasets": "Datasets held out",
        "shuffled_datasets": "Datasets, shuffled",
    }
    view = wide[list(headings)].map("{:.3f}".format).rename(columns=headings)
    blocks: list[Block] = [
        f"As in the paper, {len(means)} learners with default settings predict the winner of each "
        f"of the {count(len(examples), 'run')} of “{results.main_contest}” from its dataset's "
        "numbers of rows, features and classes. They are scored on "
        f"{count(scores['split'].nunique(), 'random 80/20 split')}. Guessing among {n_winners} "
        f"winners scores {1 / n_winners:.2f}. The paper's best score of {META_LEARNER_SCORE} may "
        "be a learner's mean or a single split, so both are shown.",
        "A random split of the runs puts every dataset on both sides, so a learner can score by "
        "recognising datasets. Shuffling the winners between datasets measures that effect. "
        "Holding out whole datasets, with their duplicates, measures what carries over to a new "
        "dataset.",
        Figure(
            "meta_learner",
            "The paper's meta-learner. Balanced accuracy with the real winners, and with winners "
            "shuffled between datasets. Only the difference between the two is evidence of a "
            "pattern.",
            partial(_draw_meta_learner, table, 1 / n_winners),
        ),
        Table(
            "meta_learner",
            "The paper's meta-learner. Each learner's mean balanced accuracy over the splits, and "
            "the best of any learner on any split. Beside each is its value with shuffled winners.",
            table,
            view.reset_index(names="Learner"),
            folded=True,
        ),
    ]
    finding = (
        "The best meta-learner predicted a run's winner with a mean balanced accuracy of "
        f"{by_runs['score_runs']:.2f}, where the paper has {META_LEARNER_SCORE}. With winners "
        f"shuffled between datasets it reached {by_runs['shuffled_runs']:.2f}. On unseen datasets "
        f"the best reached {by_datasets['score_datasets']:.2f}, and "
        f"{by_datasets['shuffled_datasets']:.2f} with shuffled winners."
    )
    yield Section("Predicting the winner", blocks, [finding])


def _draw_meta_learner(table: pd.DataFrame, chance: float) -> Drawing:
    figure, grid = canvas(0.55 + 0.13 * table["learner"].nunique(), 1, 2, sharex=True, sharey=True)
    for axes, (held_out, rows) in zip(
        grid.flat, table.groupby("held_out", sort=False), strict=True
    ):
        y = range(len(rows))
        axes.hlines(y, rows["shuffled"], rows["score"], color=GREY, lw=0.8)
        axes.plot(rows["score"], y, "o", color=INK, zorder=3, label="Real winners")
        axes.plot(rows["shuffled"], y, "o", mfc="white", mec=GREY, ms=4.2, label="Shuffled")
        axes.axvline(chance, color=GREY, ls=":", label="Guessing")
        axes.axhline(len(rows) - 1.5, color=GREY, lw=0.6)  # The last row is the maximum.
        style.label_rows(axes, list(rows["learner"]))
        axes.set(title=f"{held_out.capitalize()} held out", xlabel="Balanced accuracy")
        axes.locator_params(axis="x", nbins=3)
    grid[0, 0].axvline(META_LEARNER_SCORE, color=INK, ls="--", lw=0.7, label="The paper's best")
    style.legend(figure, *grid[0, 0].get_legend_handles_labels())
    return figure


def recommendation(comparison: Comparison, recommended: pd.DataFrame) -> Section:
    """Return the section on the recommender, from its stored recommendations."""
    if recommended.empty:
        return _without_data("recommender")
    scores = meta.performance(comparison)
    table = meta.evaluate(scores, recommended)
    if len(comparison.runs):
        metric = comparison.measure.name
        basis = f"its {metric} on the test fold"
    else:
        metric = "balanced accuracy"
        basis = "its best trial in each run, which favours classifiers that got more trials"
    gain = with_interval("gain", "+.4f", "gain_")
    blocks: list[Block] = [
        "A random forest predicts each classifier's score from a dataset's meta-features. These "
        "are its shape, class imbalance, feature types, mutual information, redundancy, the scores "
        "of quick models, and two measures of structure: the number of predictive features, and "
        f"heterogeneity. Each of the {len(scores)} distinct datasets is predicted by a forest that "
        f"saw neither that dataset nor a duplicate. A classifier is judged by {basis}.",
        Figure(
            "recommender",
            "Regret of the recommender. The score lost on held-out datasets by following each "
            "kind of recommendation, with a 95% interval. Shorter is better.",
            partial(_draw_regret, table, metric),
        ),
        Table(
            "recommender",
            "Recommending a classifier. Balanced accuracy is that of naming a held-out dataset's "
            "best classifier. Regret is the score lost against that classifier. Gain is the regret "
            "saved against always choosing the best on average. Brackets hold 95% intervals.",
            table,
            {
                "Recommendation": "method",
                "Balanced accuracy": "balanced_accuracy:.3f",
                "Regret": with_interval("regret", ".4f"),
                "Gain": gain,
            },
        ),
    ]
    full = table.iloc[-1]
    outcome = "does not clearly beat"
    if full["gain_low"] > 0:
        outcome = "beats"
    elif full["gain_high"] < 0:
        outcome = "is worse than"
    finding = (
        f"A recommender that reads a dataset's meta-features {outcome} always choosing "
        f"{scores.mean().idxmax()}. On unseen datasets its gain in {metric} is {gain(full)}."
    )
    if meta.WITHOUT_STRUCTURE in table["method"].to_numpy():
        step = with_interval("step", "+.4f", "step_")(full)
        finding += f" Heterogeneity and the number of predictive features contribute {step}."
    return Section("Recommending a classifier", blocks, [finding])


def _draw_regret(table: pd.DataFrame, metric: str) -> Drawing:
    figure, ((axes,),) = canvas(0.45 + 0.17 * len(table))
    axes.barh(table.index, table["regret"], 0.68, color=PALE)
    style.draw_intervals(axes, table, table["method"])
    axes.set(xlim=(0, None), xlabel=f"Mean regret, in {metric}")
    return figure
