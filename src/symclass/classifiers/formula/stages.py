"""A whole fit: a search on the labels, a second on a teacher's probabilities, and the path."""

from itertools import islice

from symclass.classifiers.base.sample import Sample
from symclass.classifiers.formula.model import Fitter, SumOfTerms
from symclass.classifiers.formula.path import Step, path, smaller_models
from symclass.classifiers.formula.search import Effort, Search, Settings
from symclass.classifiers.formula.student import taught_path
from symclass.classifiers.formula.teacher import new_lesson
from symclass.engine.core.driver import Progress

# Past this many rows times classes, the labels alone say enough, and a teacher would be slow.
_MOST_TAUGHT = 25_000
# A formula that leaves less of the loss is nearly a rule, to which a teacher could only add doubt.
_RULE = 0.15
_LEAST_GAIN = 0.03  # nats that a node must gain on the labels


def fit_path(
    fitter: Fitter, sample: Sample, settings: Settings, report: Progress
) -> tuple[list[Step], list[float]]:
    """The models from the smallest to the best, and the losses of the search on the labels."""
    search = Search(fitter, Effort(settings.n_children, most_rows=2500), settings.seed)
    model = linear = search.balanced(search.dense())
    losses = [linear.fit.totals[0]]
    for model in islice(search.rounds(search.with_products(linear)), settings.max_rounds):
        losses.append(model.fit.totals[0])
        report(1)
    best = model if model.cost < linear.cost - fitter.catalogue.entry_price else linear
    if _teachable(fitter, sample, best) and (
        lesson := new_lesson(fitter, sample, best, settings.seed)
    ):
        return taught_path(lesson, best, settings), losses
    steps = [step for _, step in smaller_models(fitter, best, _LEAST_GAIN, fitter)]
    if best is not linear:
        steps += [step for _, step in smaller_models(fitter, linear, _LEAST_GAIN, fitter)]
    return path(steps[0], steps[1:]), losses


def _teachable(fitter: Fitter, sample: Sample, first: SumOfTerms) -> bool:
    # Class weights ask for the labels of rare classes, which a teacher's shrinkage gives up.
    small = len(sample.X) * sample.n_classes <= _MOST_TAUGHT
    noisy = first.fit.totals[0] > _RULE * fitter.empty().fit.totals[0]
    return not sample.class_weighted and small and noisy
