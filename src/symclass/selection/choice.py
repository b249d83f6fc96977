"""Choose the model and the formula from the candidates' out-of-fold predictions.

The model is found by greedy ensemble selection (Caruana et al. 2004). The formula is the smallest
sum of terms that keeps most of the best one's *gain*, which is how far its score exceeds that of
always predicting the class priors.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from symclass.formulas import Formula
from symclass.registry import Entry
from symclass.search.loop import Proposal
from symclass.search.metrics import MetricValue, Predictions, standard_error
from symclass.search.splits import clusters
from symclass.search.trials import Trial
from symclass.selection.problem import Problem

NEGLIGIBLE = 0.002  # Scores range over about 1. A gain this small justifies no complexity.
FORMULA_GAIN = 0.95  # The formula must keep this fraction of the gain of the best sum of terms.
MODEL_GAIN = 0.98  # A formula that keeps this fraction of the ensemble's gain becomes the model.
_N_GREEDY_STEPS = 20


class Form(Enum):
    """The kinds of model, from the easiest to read to the hardest."""

    SUM_OF_TERMS = 0
    EVOLVED_TREE = 1
    BLACK_BOX = 2

    @classmethod
    def of(cls, entry: Entry) -> "Form":
        """Return the kind of model that a classifier makes."""
        if not entry.symbolic:
            return cls.BLACK_BOX
        return cls.SUM_OF_TERMS if entry.in_select.sums else cls.EVOLVED_TREE


class SizeScore(NamedTuple):
    """The out-of-fold scores of a formula that was pruned to some size."""

    nodes: int
    auc: float
    log_loss: float


@dataclass(frozen=True, eq=False)
class Candidate:
    """A successful trial, with what it predicted and fitted in each fold."""

    proposal: Proposal
    trial: Trial
    form: Form
    pooled: Predictions  # for the test rows of all folds, one fold after another
    formulas: list[Formula | None]  # of each fold; None for a black box or if a class was absent
    size_scores: Sequence[Sequence[SizeScore]]  # of each fold's pruned formulas
    family: str  # Candidates of one family are alike, so an ensemble starts with only the best.

    @property
    def name(self) -> str:
        """The name of its classifier."""
        return self.trial.classifier

    @property
    def n_nodes(self) -> int:
        """The mean size of its formulas, or 0 for a classifier that makes none."""
        return self.trial.n_nodes or 0


Blend = dict[Candidate, float]  # the members of a model, with weights that sum to 1


class Choice(NamedTuple):
    """The chosen model and the chosen formula. The model may be just that formula."""

    model: Blend
    formula: Candidate | None


def ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Sort candidates, best first. Ties go to the smaller formula, then to the earlier trial."""

    def rank(candidate: Any) -> tuple[float, float, int]:
        return -candidate.trial.score, candidate.n_nodes or np.inf, candidate.trial.trial

    return sorted(candidates, key=rank)


def pareto_front(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Return the best candidate, followed by each that is smaller than all the better ones."""
    front: list[Candidate] = []
    for candidate in ranked(candidates):
        if not front or candidate.n_nodes < front[-1].n_nodes:
            front.append(candidate)
    return front


def blended(problem: Problem, members: Sequence[tuple[Predictions, float]]) -> Predictions:
    """Return the weighted mean of several models' probabilities for the same rows."""
    probabilities = np.sum([weight * rows.probabilities for rows, weight in members], axis=0)
    return problem.with_probabilities(members[0][0], probabilities)


def greedy_weights(likelihoods: np.ndarray, start: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return ensemble weights, by repeatedly adding the candidate that most lowers the log loss.

    Parameters
    ----------
    likelihoods : ndarray of shape (candidates, rows)
        Each candidate's predicted probability of each row's true class.
    start : ndarray of bool, of shape (candidates,)
        The initial members. Starting from an average of several overfits less than starting from
        the single best.
    weights : ndarray of shape (rows,)
        The rows' weights in the log loss.
    """
    counts = start.astype(float)
    total = counts @ likelihoods + 1e-15
    for _ in range(_N_GREEDY_STEPS):
        best = (np.log(total + likelihoods) @ weights).argmax()
        counts[best] += 1
        total += likelihoods[best]
    return counts / counts.sum()


class Chooser:
    """Chooses among candidates by their predictions for some of the pooled out-of-fold `rows`."""

    def __init__(self, problem: Problem, rows: Any = slice(None)) -> None:
        self._problem = problem
        self._rows = rows
        self._scores: dict[Candidate, MetricValue] = {}

    def choose(self, candidates: Sequence[Candidate]) -> Choice:
        """Return the model and the formula.

        Several classifiers give an ensemble, unless the formula is nearly as good. A single
        classifier gives its formula, or else its best trial.
        """
        formula, best = self.formula(candidates), self.best(candidates)
        if len({candidate.name for candidate in candidates}) == 1:
            return Choice({formula or best: 1.0}, formula)
        model = self._ensemble(candidates)
        score = self._problem.metric(self.predictions(model)).value
        # The weights minimise log loss, so by another metric a single model may do better.
        if self._problem.options.metric != "log_loss" and self._score(best).value > score:
            model, score = {best: 1.0}, self._score(best).value
        if formula and self._keeps_gain(formula, MODEL_GAIN, score):
            model = {formula: 1.0}
        return Choice(model, formula)

    def best(self, candidates: Iterable[Candidate]) -> Candidate:
        """Return the first candidate with the highest score."""
        return max(candidates, key=lambda candidate: self._score(candidate).value)

    def formula(self, candidates: Sequence[Candidate]) -> Candidate | None:
        """Return the smallest formula that is nearly as good as the best one, if there is any.

        An evolved tree is hard to read, so it has to beat every sum of terms significantly.
        """
        sums = [candidate for candidate in candidates if candidate.form is Form.SUM_OF_TERMS]
        trees = [candidate for candidate in candidates if candidate.form is Form.EVOLVED_TREE]
        if sums:
            trees = [tree for tree in trees if self._is_clearly_better(tree, self.best(sums))]
        formulas = trees or sums
        if not formulas:
            return None
        best_score = self._score(self.best(formulas)).value
        good = [item for item in formulas if self._keeps_gain(item, FORMULA_GAIN, best_score)]
        return min(good, key=lambda item: (item.n_nodes, -self._score(item).value))

    def predictions(self, model: Blend) -> Predictions:
        """Return a model's out-of-fold predictions for this chooser's rows."""
        members = [(member.pooled.subset(self._rows), weight) for member, weight in model.items()]
        return blended(self._problem, members)

    def _score(self, candidate: Candidate) -> MetricValue:
        if candidate not in self._scores:
            self._scores[candidate] = self._problem.metric(candidate.pooled.subset(self._rows))
        return self._scores[candidate]

    def _is_clearly_better(self, candidate: Candidate, other: Candidate) -> bool:
        """Return whether a candidate wins by more than two standard errors and NEGLIGIBLE."""
        first, second = self._score(candidate), self._score(other)
        groups = clusters(self._problem.table.dependence, self._problem.plan.fold_rows)
        groups = None if groups is None else groups[self._rows]
        error = standard_error(first.influence - second.influence, groups)
        return first.value - second.value - NEGLIGIBLE > 2 * error

    def _keeps_gain(self, candidate: Candidate, fraction: float, best_score: float) -> bool:
        """Return whether a candidate has at least this fraction of the gain of `best_score`."""
        rows = candidate.pooled.subset(self._rows)
        shape = rows.probabilities.shape
        priors: Any = np.bincount(rows.y_true, rows.normalised_weights, shape[1])
        if self._problem.options.class_weight:
            priors = 1 / shape[1]
        constant = self._problem.with_probabilities(rows, np.broadcast_to(priors, shape))
        gain = best_score - self._problem.metric(constant).value
        return best_score - self._score(candidate).value <= max((1 - fraction) * gain, NEGLIGIBLE)

    def _ensemble(self, candidates: Sequence[Candidate]) -> Blend:
        """Return a greedy ensemble.

        It starts with the best candidate of each family, if that has half the best gain or more.
        """
        best_score = self._score(self.best(candidates)).value
        leaders = {
            self.best(member for member in candidates if member.family == family)
            for family in {candidate.family for candidate in candidates}
        }
        start = [item in leaders and self._keeps_gain(item, 0.5, best_score) for item in candidates]
        rows = candidates[0].pooled.subset(self._rows)
        positions = np.arange(len(candidates[0].pooled.y_true))[self._rows]
        likelihoods = [item.pooled.probabilities[positions, rows.y_true] for item in candidates]
        row_weights = rows.normalised_weights
        if self._problem.options.class_weight:
            row_weights /= np.bincount(rows.y_true, row_weights)[rows.y_true]
        weights = greedy_weights(np.array(likelihoods), np.array(start), row_weights).tolist()
        return {item: weight for item, weight in zip(candidates, weights, strict=True) if weight}


def choices_without_each_fold(problem: Problem, candidates: Sequence[Candidate]) -> list[Choice]:
    """Return, for each fold, the choice that the predictions of the other folds lead to.

    If a fold is predicted by that choice, its labels affected neither the fit nor the choice. The
    resulting scores are those of the whole selection procedure, and need no further fits (after
    Tsamardinos et al. 2018). A plan with a single fold has to choose on that fold.
    """
    folds = np.asarray(candidates[0].pooled.folds)
    return [
        Chooser(problem, folds != fold if folds.any() else slice(None)).choose(candidates)
        for fold in np.unique(folds)
    ]


def predictions_by_fold(problem: Problem, models: Sequence[Blend]) -> Predictions:
    """Return the pooled out-of-fold predictions when each fold has a model of its own."""
    folds = next(iter(models[0])).pooled.folds
    return Predictions.concatenate(
        [Chooser(problem, folds == fold).predictions(model) for fold, model in enumerate(models)]
    )
