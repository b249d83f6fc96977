"""Can the best classifier be known in advance? The paper's attempt, and ours."""

from functools import partial

import pandas as pd

from symclass.analysis import meta, paper, ranks, recommender
from symclass.analysis.intervals import ENOUGH_DATASETS
from symclass.analysis.results import Results
from symclass.reporting.blocks import Block, Figure, Section, Table
from symclass.reporting.figures import prediction as draw
from symclass.reporting.words import Cell, count, estimate, view
from symclass.search.measures import MEASURES

UNSCORED = "takes training, so a published study has it only once it is finished."


def meta_learner(results: Results, scores: pd.DataFrame) -> Section | None:
    if all(len(results.classifiers(e)) == 1 for e in results.experiments):
        return None
    title, examples, table = "Predicting the winner", meta.examples(results), meta.summary(scores)
    if table.empty:
        sentence = f"The paper's meta-learner {UNSCORED}"
        if not results.study["meta_runs"]:
            sentence = "The paper's meta-learner is turned off: `meta_runs` is 0."
        elif reason := meta.shortfall(examples):
            sentence = f"There is too little data for the paper's meta-learner: {reason}."
        return Section(title, [sentence, Table("meta_learner", table, pd.DataFrame())])
    winners = examples["winner"].nunique()
    wide = table.pivot_table(["score", "shuffled"], "learner", "held_out", sort=False)
    wide.columns = wide.columns.map("_".join)
    columns: dict[str, Cell] = {
        "Learner": "learner",
        "Runs held out": "score_runs:.3f",
        "Runs, shuffled": "shuffled_runs:.3f",
        "Datasets held out": "score_datasets:.3f",
        "Datasets, shuffled": "shuffled_datasets:.3f",
    }
    top, means = wide.loc[meta.MAXIMUM], wide.drop(meta.MAXIMUM)
    by_runs, by_datasets = (
        means.loc[means[f"score_{unit}"].idxmax()] for unit in ("runs", "datasets")
    )
    blocks: list[Block] = [
        f"As in the paper, {len(means)} learners at their default settings predict the winner of "
        f"each of the {count(len(examples), 'run')} of “{results.main_contest}” from three "
        "attributes of its dataset, over "
        f"{count(scores['split'].nunique(), 'random 80/20 split')}. Guessing among {winners} "
        f"winners scores {1 / winners:.2f}. The paper's “best” of {paper.META_LEARNER_SCORE} may "
        "be a learner's mean or a single split, so both are here: the best single split gave "
        f"{top['score_runs']:.2f}, and {top['shuffled_runs']:.2f} with winners shuffled between "
        "datasets.",
        "A random split of runs puts each dataset on both sides, so a learner can score by "
        "recognising datasets, shuffled or not. Holding out whole datasets, with their duplicates, "
        "asks what a user wants to know: who will win on a new one.",
        Figure("meta_learner", partial(draw.meta_learner, table, 1 / winners)),
        Table("meta_learner", table, view(wide.reset_index(), columns), folded=True),
    ]
    finding = (
        "Predicting a run's winner from rows, features and classes, the best learner averaged a "
        f"balanced accuracy of {by_runs['score_runs']:.2f} (the paper has "
        f"{paper.META_LEARNER_SCORE}), against {by_runs['shuffled_runs']:.2f} with winners "
        "shuffled between datasets. On datasets it had not seen, the best averaged "
        f"{by_datasets['score_datasets']:.2f}, against {by_datasets['shuffled_datasets']:.2f} "
        "shuffled."
    )
    return Section(title, blocks, [finding])


def recommendation(results: Results, recommended: pd.DataFrame) -> Section:
    title = "Recommending a classifier"
    scores, fair = recommender.performance(results)
    table = recommender.evaluate(scores, recommended)
    if table.empty:
        usable = len(scores) if scores.shape[1] > 1 else 0
        sentence = (
            f"There is too little data for the recommender: it needs {ENOUGH_DATASETS} distinct "
            "datasets with scores of the same two or more classifiers, and this study has "
            f"{usable}."
        )
        sentence = sentence if usable < ENOUGH_DATASETS else f"The recommender {UNSCORED}"
        return Section(title, [sentence, Table("recommender", table, pd.DataFrame())])
    columns: dict[str, Cell] = {
        "Advice from": "method",
        "Balanced accuracy": "balanced_accuracy:.3f",
        "Regret": lambda r: estimate(r.regret, r.low, r.high, ".4f"),
        "Gain": lambda r: "" if r.Index == 0 else estimate(r.gain, r.gain_low, r.gain_high, "+.4f"),
    }
    metric = MEASURES[ranks.metrics_of(results)[0] if fair else "balanced_accuracy"].name
    measure = (
        f"{metric} on the test fold, after equally many trials"
        if fair
        else "best trial in each run, which favours those that got more trials"
    )
    blocks: list[Block] = [
        "A random forest predicts how each classifier will do from a dataset's meta-features: "
        "its shape, imbalance, feature types, mutual information, redundancy, and the scores of "
        f"quick linear, additive and interaction models. Each of {len(scores)} distinct datasets "
        "is predicted by a forest that saw neither it nor a duplicate. A classifier is judged by "
        f"its {measure}.",
        Figure("recommender", partial(draw.regret, table, metric)),
        Table("recommender", table, view(table, columns)),
    ]
    return Section(title, blocks, [_verdict(table, scores.mean().idxmax(), metric)])


def _verdict(table: pd.DataFrame, best_on_average: str, metric: str) -> str:
    methods = table.set_index("method")
    ours, always = methods.loc[recommender.ALL_FEATURES], methods.loc[recommender.BASELINE]
    if ours["gain_low"] > 0:
        verdict = "beats"
    else:
        verdict = "does not clearly beat" if ours["gain"] > 0 else "does not beat"
    return (
        f"A recommender that reads a dataset's meta-features {verdict} always choosing "
        f"{best_on_average}: on unseen datasets its choice was {ours['regret']:.3f} of {metric} "
        f"behind each dataset's best classifier, and {best_on_average} {always['regret']:.3f}."
    )
