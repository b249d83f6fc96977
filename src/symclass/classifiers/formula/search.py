"""Choosing the terms: start from a linear model, then add, drop and re-evolve while that pays."""

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from symclass.classifiers.formula.model import Fitter, SumOfTerms
from symclass.classifiers.formula.prices import EVOLVED
from symclass.classifiers.formula.rows import RowSubsets
from symclass.engine.core.opcodes import ARITIES, CONSTANT, FEATURE, MUL
from symclass.engine.terms.gain import Quadratic
from symclass.engine.terms.quadratic import with_term
from symclass.engine.terms.search import Shortlist, evolve_terms, new_archive
from symclass.engine.terms.variation import Breeder

_FIRST_COLUMNS = 80  # the most in the linear start; others can still enter one by one
_FIRST_FACTORS = 6
_NICHES, _REFINING_NICHES = 64, 8
_FRESH = 0.25  # the share of children whose parent is a random column
_REFINING = 0.15  # children for re-evolving one term, as a share of a round's
_FOLLOWING = 0.15  # children for each further term of a round, as a share of the first one's
_COMPANY = 0.3  # a further term must promise this share of the first one's profit
_PATIENCE = 2  # rounds without a new term, each longer than the last, before the search ends
_COEFFICIENTS = 2  # of evolved terms for each row, at which a search of many classes ends
_TRIES = 6  # refits after a round of re-evolving
# In nats:
_CLEARLY = 5.0
_LONG_SHOT = 3.0  # a term is tried if its estimated gain is within this of its price
_PROGRESS = 0.05  # the least fall in cost that counts
# As shares of the cost: what new terms must save, what dropping one must promise for each output
# to be worth a refit, and what re-evolving must save if it is to go on.
_SLIGHT, _SPARE, _SETTLED = 0.002, 0.00004, 0.005

Offer = tuple[float, np.ndarray]  # a tree, after the estimated change in cost


class Settings(NamedTuple):
    n_children: int
    parsimony: float
    max_rounds: int
    seed: int


class Effort(NamedTuple):
    n_children: int  # in a round
    most_rows: int  # on which gains are estimated
    most_children: float = np.inf  # in all, after which no round begins


class Search:
    def __init__(self, fitter: Fitter, effort: Effort, seed: int) -> None:
        self.fitter, self.rows = fitter, RowSubsets(fitter, seed, effort.most_rows)
        # Terms of one node are all in `columns` already.
        self.n_children = effort.n_children if fitter.max_nodes > 1 else 0
        self.plain = list(np.arange(fitter.machine.n_features)[:, None] << 8 | FEATURE)
        self.columns = new_archive(self.plain, len(self.plain), 1)
        self.archive = new_archive(self.plain, _NICHES, fitter.max_nodes)
        self.last_gain, self.children_left = 0.0, effort.most_children

    def dense(self) -> SumOfTerms:
        """A ridge regression on the columns."""
        model = self.fitter.empty()
        breeder, expansion = self.rows.around(model)
        self._evolve(self.columns, model, breeder, expansion.quadratic, 0)
        given = self.fitter.catalogue.groups[:-1] != EVOLVED
        losses = np.where(given, self.columns.losses, np.inf)
        best = np.argsort(losses, kind="stable")[:_FIRST_COLUMNS]
        usable = [self.plain[j] for j in best if losses[j] < np.inf]
        return self.fitter.settled(self.fitter.added(model, usable))

    def with_products(self, linear: SumOfTerms) -> SumOfTerms:
        """The linear model with products of its strongest columns, if that is clearly better.

        They are offered all at once, since one product may help only beside another.
        """
        if self.fitter.max_nodes < 3:
            return linear
        ranked = (linear.terms[j] for j in np.argsort(linear.savings(), kind="stable"))
        strongest = [term.tree[0] for term in ranked if not term.direction][:_FIRST_FACTORS]
        sources = self.fitter.catalogue.vocabulary.sources
        pairs = [
            (a, b) for a, b in combinations(strongest, 2) if sources[a >> 8] != sources[b >> 8]
        ]
        model = self.fitter.added(linear, [np.array([a, b, MUL]) for a, b in pairs])
        model = self.balanced(model)
        return model if model.cost < linear.cost - _CLEARLY else linear

    def balanced(self, model: SumOfTerms) -> SumOfTerms:
        """Let the ridge settle, then drop what does not pay, until neither changes the model."""
        while True:
            model = self.fitter.settled(model)
            if (pruned := self._pruned(model)) is model:
                return model
            model = pruned

    def rounds(self, model: SumOfTerms) -> Iterator[SumOfTerms]:
        """The model after each round, until no term pays for itself."""
        failures, unrefined, settled = 0, 0, False
        most_terms = _COEFFICIENTS * self.fitter.weight.sum() / len(self.fitter.target)
        while failures < _PATIENCE and sum(len(t.tree) > 1 for t in model.terms) < most_terms:
            larger = self._extended(model, self.n_children * (1 + failures))
            if larger is None:
                failures += 1
            else:
                unrefined += len(larger.terms) - len(model.terms)
                model = self._pruned(self.fitter.rebalanced(larger))
                failures, settled = 0, False
            if not settled and (larger is None or unrefined >= max(4, len(model.terms) // 2)):
                refined = self._refined(model)
                unrefined, settled = 0, refined.cost > model.cost - max(1, _SETTLED * model.cost)
                failures = failures if settled else 0
                model = self._pruned(self.fitter.rebalanced(refined))
            yield model
            if self.children_left < 0:
                break

    def _evolve(
        self,
        archive: Shortlist,
        model: SumOfTerms,
        breeder: Breeder,
        quadratic: Quadratic,
        n_children: float,
        fresh: float = 0.0,
    ) -> None:
        self.children_left -= n_children
        trees = [term.tree for term in model.terms] or self.plain[:1]
        in_use = new_archive(trees, len(trees), self.fitter.max_nodes)
        evolve_terms(breeder, quadratic, archive, in_use, fresh, int(n_children), self.fitter.pause)

    def _extended(self, model: SumOfTerms, n_children: int) -> SumOfTerms | None:
        """The model with more terms, if any are found that lower the cost."""
        breeder, expansion = self.rows.around(model, self.last_gain)
        quadratic, known = expansion.quadratic, {term.tree.tobytes() for term in model.terms}
        self._evolve(self.columns, model, breeder, quadratic, 0)
        self._evolve(self.archive, model, breeder, quadratic, n_children, _FRESH)
        offers = _best([self.columns, self.archive], known, 3)
        offers = [(change, tree) for change, tree in offers if change < _LONG_SHOT]
        team = [tree for _, tree in offers[:1]]
        while team and offers[0][0] < -_CLEARLY and len(team) <= len(model.terms) // 4:
            known.add(team[-1].tobytes())
            quadratic = with_term(quadratic, team[-1], model.ridge[EVOLVED])
            self._evolve(self.archive, model, breeder, quadratic, _FOLLOWING * n_children, _FRESH)
            more = _best([self.archive], known, 1)
            if not more or more[0][0] > _COMPANY * offers[0][0]:
                break
            team.append(more[0][1])
        # The gains are only estimates, so a refit has the last word.
        self.last_gain = 0.0
        for trees in [team] * (len(team) > 1) + [[tree] for _, tree in offers]:
            larger = self.fitter.added(model, trees)
            if larger.cost < model.cost - _PROGRESS - _SLIGHT * model.cost:
                self.last_gain = (model.cost - larger.cost) / len(trees)
                return larger
        return None

    def _pruned(self, model: SumOfTerms) -> SumOfTerms:
        """The model without the terms that do not pay."""
        while model.terms:
            savings = model.savings()
            spare = savings > _SPARE * len(self.fitter.target) * model.cost
            worst = np.argsort(-savings, kind="stable")[: spare.sum()].tolist()
            # Several at once if possible. Two terms may each be spare only beside the other.
            batches = [worst[: len(worst) // share] for share in (2, 6) if len(worst) >= 2 * share]
            for batch in [*batches, *([j] for j in worst[:2])]:
                smaller = self.fitter.dropped(model, batch)
                if smaller.cost < model.cost:
                    model = smaller
                    break
            else:
                break
        return model

    def _refined(self, model: SumOfTerms) -> SumOfTerms:
        """The model after each term has been evolved further, as if it had been taken out."""
        breeder, expansion = self.rows.around(model)
        known, rivals = {term.tree.tobytes() for term in model.terms}, []
        for position, term in enumerate(model.terms):
            if len(term.tree) == 1 and len(model.terms) > 30:
                continue
            founders = [term.tree, *_shortenings(term.tree)]
            archive = new_archive(founders, len(founders) + _REFINING_NICHES, self.fitter.max_nodes)
            quadratic = expansion.without(position + 1)
            own = new_archive([term.tree], 1, self.fitter.max_nodes)
            self._evolve(own, model, breeder, quadratic, 0)
            n_children = self.n_children * _REFINING / (1 if len(term.tree) > 1 else 3)
            self._evolve(archive, model, breeder, quadratic, n_children)
            for change, tree in _best([archive], known, 1):
                if change < own.losses[0] - _PROGRESS:
                    known.add(tree.tobytes())
                    rivals.append((change - own.losses[0], term, tree))
        rivals.sort(key=lambda rival: rival[0])
        # All at once if that helps, else each half by itself, and so on.
        pending, tries = [rivals], _TRIES
        while pending and tries:
            batch, positions = pending.pop(), {id(term): j for j, term in enumerate(model.terms)}
            trees = {positions[id(term)]: tree for _, term, tree in batch if id(term) in positions}
            if not trees:
                continue
            rival, tries = self.fitter.replaced(model, trees), tries - 1
            if rival.cost < model.cost - _PROGRESS:
                model = rival
            elif len(batch) > 1:
                pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
        return model


def _shortenings(tree: np.ndarray) -> Iterator[np.ndarray]:
    """The tree with one operation replaced by one of its arguments, in every way."""
    starts: list[int] = []  # of the subtrees on the stack
    for root, code in enumerate((tree & 0xFF).tolist()):
        first = len(starts) - ARITIES[code]
        bounds = [*starts[first:], root]
        for start, end in pairwise(bounds):
            if tree[end - 1] & 0xFF != CONSTANT:
                yield np.concatenate([tree[: bounds[0]], tree[start:end], tree[root + 1 :]])
        starts[first:] = bounds[:1]


def _best(archives: list[Shortlist], known: set[bytes], count: int) -> list[Offer]:
    """The `count` best terms that are not `known`."""
    offers: dict[bytes, Offer] = {}
    for archive in archives:
        enough = len(offers) + min(count, 2)
        for niche in np.argsort(archive.losses, kind="stable"):
            if len(offers) == enough or archive.losses[niche] == np.inf:
                break
            tree = archive.trees[niche, : archive.lengths[niche]].copy()
            if tree.tobytes() not in known:
                offers[tree.tobytes()] = archive.losses[niche], tree
    return sorted(offers.values(), key=lambda offer: offer[0])[:count]
