"""The formula that imitates a teacher, and the choice of its size.

A teacher's probabilities have no noise, so each further node helps a little, and only the reader's
attention sets a limit. A formula stays short, at ten lines or so for each of up to three classes,
unless a longer one is much closer to the teacher.
"""

import math
from itertools import islice
from typing import NamedTuple

import numpy as np

from symclass.classifiers.formula.model import Fitter, SumOfTerms
from symclass.classifiers.formula.path import Step, path, smaller_models
from symclass.classifiers.formula.prices import EVOLVED, by_size
from symclass.classifiers.formula.search import Effort, Search, Settings
from symclass.classifiers.formula.teacher import Lesson

_SHORT_NODES, _SHORT_CLASSES = 60, 3
# Nats that a node must gain on a teacher which leads a constant by _LEAD: in the first search, and
# in a short formula.
_SEARCHED, _EARLY, _LEAD = 0.04, 0.02, 200
# Nats that a long formula must gain on any teacher: in all, for each row, for each further node.
_LONG, _LONG_A_ROW, _LATE = 7.0, 0.005, 0.02
_CHEAPER = 3  # times, is a node in the search that extends a long formula
# The last half of a search gains little, so the two get only so many rounds' worth of children.
_FIRST_EFFORT, _SECOND_EFFORT = 24, 6
_MOST_EXTENDED = 800  # nodes

Offer = tuple[float, Step]  # a model, after its loss on the teacher's probabilities


class _Tariff(NamedTuple):
    short: int  # the most nodes of a short formula
    early: float  # the price of each of those
    fee: float  # for having more
    parsimony: float

    def cost(self, offer: Offer) -> float:
        misfit, size = offer[0], offer[1].n_nodes
        length = self.fee + _LATE * (size - self.short) if size > self.short else 0
        return misfit + self.parsimony * (self.early * min(size, self.short) + length)


def taught_path(lesson: Lesson, first: SumOfTerms, settings: Settings) -> list[Step]:
    """Search, choose between short and long, and search again at a price that suits the choice."""
    teacher = lesson.teacher
    # Fixed prices would leave a weak teacher no terms, and give a strong one hundreds.
    lead = teacher.empty().fit.totals[0] - teacher.entropy
    scale = math.sqrt(np.clip(lead / _LEAD, 1e-5, 9))
    short = _SHORT_NODES * min(len(teacher.target), _SHORT_CLASSES)
    fee = _LONG + _LONG_A_ROW * float(teacher.weight.sum(dtype=np.float64))
    tariff, price = _Tariff(short, _EARLY * scale, fee, settings.parsimony), _SEARCHED * scale
    search = _search(teacher, price, _FIRST_EFFORT, settings)
    evolved = [term.tree for term in first.terms if term.group == EVOLVED]
    model = _last(search, search.fitter.added(search.dense(), evolved), settings.max_rounds)
    offers = list(smaller_models(teacher, model, tariff.early, lesson.labels))
    chosen, largest = min(offers, key=tariff.cost)[1].n_nodes, offers[0][1].n_nodes
    if chosen > short and largest < _MOST_EXTENDED:
        model = _continued(teacher, model, price / _CHEAPER, settings)
        for offer in smaller_models(teacher, model, tariff.early / _CHEAPER, lesson.labels):
            if offer[1].n_nodes <= largest:
                break
            offers.append(offer)
    elif chosen <= short < largest / 1.1:
        # Terms that were chosen beside many others are not the best few.
        price = 0.7 * max(price, _gain_of_a_node(offers, short) / max(settings.parsimony, 1))
        model = _continued(teacher, model, price, settings)
        offers += smaller_models(teacher, model, tariff.early, lesson.labels)
    return path(min(offers, key=tariff.cost)[1], [step for _, step in offers])


def _search(teacher: Fitter, price: float, effort: int, settings: Settings) -> Search:
    # It counts in units of a node's price, as if each row had come many times.
    student = teacher.repeated(1 / price, by_size(teacher.catalogue, settings.parsimony))
    children = int(0.7 * settings.n_children)
    return Search(student, Effort(children, 1200, effort * children), settings.seed)


def _continued(teacher: Fitter, model: SumOfTerms, price: float, settings: Settings) -> SumOfTerms:
    search = _search(teacher, price, _SECOND_EFFORT, settings._replace(seed=settings.seed + 1))
    start = search.fitter.model(model.terms, model.ridge, model.fit.coefficients)
    return _last(search, start, settings.max_rounds)


def _last(search: Search, start: SumOfTerms, rounds: int) -> SumOfTerms:
    start = search.balanced(start)
    *_, model = start, *islice(search.rounds(start), rounds)
    return model


def _gain_of_a_node(offers: list[Offer], size: int) -> float:
    """How fast the loss falls with size, near `size`. `offers` go from large to small."""
    low = next(offer for offer in offers if offer[1].n_nodes <= 0.8 * size)
    high = [offers[0], *(offer for offer in offers if offer[1].n_nodes >= 1.3 * size)][-1]
    return (low[0] - high[0]) / (high[1].n_nodes - low[1].n_nodes)
