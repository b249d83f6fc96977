"""The stepwise search, the penalty and the card search, against brute force."""

import itertools
import math

import numpy as np
import pytest

from symclass.classifiers.additive.basis import Dictionary, as_terms
from symclass.classifiers.additive.card import CardProblem, Conditions
from symclass.classifiers.additive.glm import GLM, LogLoss, Variables
from symclass.classifiers.additive.inputs import CategoryCodes, Constraints
from symclass.classifiers.additive.penalty import Penalty, n_nodes
from symclass.classifiers.additive.stepwise import Stepwise
from symclass.classifiers.additive.tuning import Tuning
from symclass.engine.terms.stepwise import CURVE, FREE
from symclass.tables.encode import Number


def new_glm(X, y, monotonic=None, forced_in=(), kind=Dictionary):
    signs = np.zeros(X.shape[1], dtype=int) if monotonic is None else np.array(monotonic)
    features = [Number(j, 0.0, direction=sign) for j, sign in enumerate(signs)]
    weights = np.ones(len(y))
    dictionary = kind(features, X, weights, Tuning())
    return GLM(dictionary, LogLoss(y, weights, y.max() + 1), Constraints(signs, forced_in))


class Choice:
    """A few variables of every kind around a fit, and the cost of each subset, found directly."""

    def __init__(self, seed, n_classes=2, **constraints):
        rng = np.random.default_rng(seed)
        X = rng.lognormal(0, 0.5, (300, 3)) * rng.lognormal(0, 0.3, (300, 1))
        scores = X @ rng.normal(0, 0.6, (3, n_classes)) + rng.gumbel(size=(300, n_classes))
        self.glm = glm = new_glm(X, (scores - scores.mean(axis=0)).argmax(axis=1), **constraints)
        dictionary = glm.dictionary
        self.fit = glm.initial_fit(dictionary.functions["stands_alone"])
        drawn = rng.integers(1, len(dictionary.functions), (500, 3)) * (rng.random((500, 3)) < 0.6)
        drawn = -np.sort(-drawn)
        terms = np.vstack([as_terms(dictionary.plain), drawn[dictionary.are_readable(drawn)]])
        terms = dict.fromkeys(tuple(t) for t in terms if t[0] not in self.fit.variables.terms)
        pairs = list(itertools.product(terms, range(glm.loss.n_outputs)))[:9]
        self.new = Variables(*map(np.array, zip(*pairs, strict=True)))
        self.variables = self.fit.variables.joined(self.new)
        self.penalty = Penalty(dictionary, *rng.uniform(0.05, 0.4, 4))
        values = dictionary.values(self.variables.terms)[0]
        self.matrix = glm.normal_equations(self.fit, self.variables, values)
        self.intercepts = list(range(glm.loss.n_outputs))

    def stepwise(self):
        return Stepwise(self.glm, self.fit, self.new, self.penalty)

    def cost(self, chosen, max_nodes):
        """The minimum of the quadratic model plus the penalty, or infinity if it breaks a rule."""
        chosen = sorted(chosen)
        right = self.matrix[chosen, -1]
        coefficients = np.linalg.solve(self.matrix[np.ix_(chosen, chosen)], right)
        variables = self.variables.subset(np.array(chosen))
        dictionary = self.glm.dictionary
        functions = dictionary.functions[variables.terms[:, 0]]
        shapes = [
            (function["column"], output, function["family"])
            for function, term, output in zip(functions, *variables, strict=True)
            if not term[1] and function["family"] != FREE
        ]
        pairs = itertools.combinations(shapes, 2)
        is_allowed = (
            not any(a[:2] == b[:2] and (a[2] != b[2] or a[2] == CURVE) for a, b in pairs)
            and (coefficients * functions["monotonic"] >= 0).all()
            and set(self.glm.constraints.forced_in)
            <= set(dictionary.main_effect_columns(variables.terms))
            and n_nodes(dictionary, variables) <= max_nodes
        )
        return self.penalty.of_model(variables) - right @ coefficients / 2 if is_allowed else np.inf

    def subsets(self):
        free = range(len(self.intercepts), len(self.variables.outputs))
        for size in range(len(free) + 1):
            yield from ({*self.intercepts, *s} for s in itertools.combinations(free, size))


@pytest.mark.parametrize(
    ("options", "max_nodes"),
    [({}, np.inf), ({}, 6), ({"n_classes": 3}, np.inf), ({"forced_in": (1,)}, np.inf)],
)
def test_stepwise_ends_at_a_local_minimum_that_is_usually_the_global_one(options, max_nodes):
    n_best = 0
    for seed in range(10):
        choice = Choice(seed, **options)
        stepwise = choice.stepwise()
        stepwise.improve(100, max_nodes)
        chosen = set(stepwise.active.tolist())
        cost = choice.cost(chosen, max_nodes)
        costs = [(subset, choice.cost(subset, max_nodes)) for subset in choice.subsets()]
        neighbours = [c for s, c in costs if len(s - chosen) <= 1 and len(chosen - s) <= 1]
        assert cost <= min(neighbours) + 0.021  # The search ignores smaller gains.
        n_best += cost <= min(c for _, c in costs) + 0.021
    assert n_best >= 8


def test_stepwise_keeps_the_sign_of_a_monotonic_column():
    for seed in range(10):
        choice = Choice(seed, monotonic=[1, -1, 1])
        stepwise = choice.stepwise()
        stepwise.improve(100, np.inf)
        assert choice.cost(stepwise.active.tolist(), np.inf) < np.inf


def test_backward_elimination_drops_what_loses_least():
    choice = Choice(0)
    plain = Variables(as_terms([0, *choice.glm.dictionary.plain]), np.zeros(4, dtype=int))
    fit = choice.glm.fit(plain, np.zeros(4), ridge=1.0)
    stepwise = Stepwise(choice.glm, fit, plain.subset(slice(0)), Penalty(choice.glm.dictionary))
    stepwise.shrink(5)
    refits = {
        kept: choice.glm.fit(plain.subset(np.array(kept)), np.zeros(3), 1.0).objective
        for kept in [(0, 1, 2), (0, 1, 3), (0, 2, 3)]
    }
    assert tuple(stepwise.active) == min(refits, key=refits.get)


def test_the_penalty_of_a_model_worked_by_hand():
    """A set of 2 among 5 categories in two classes, and in one its product with a number."""
    frequencies = dict.fromkeys("abcde", 0.2)
    X = np.column_stack([np.arange(100) % 5, np.linspace(-1, 1, 100), np.linspace(-2, 1, 100)])
    features = [CategoryCodes(0, tuple(frequencies), frequencies), Number(1, 0.0), Number(2, 0.0)]
    dictionary = Dictionary(features, X, np.ones(100), Tuning())
    pair, number = dictionary.set_of(0, frozenset([1, 3])), dictionary.plain[5]
    terms = np.array([[0, 0, 0]] * 3 + [[pair, 0, 0]] * 2 + [[pair, number, 0]])
    variables = Variables(terms, np.array([0, 1, 2, 0, 1, 1]))
    nodes_of_terms = 2 + (2 + 1 + 1)
    assert n_nodes(dictionary, variables) == nodes_of_terms + 3 + 2
    penalty = Penalty(dictionary, node=1, multiplicity=10, interaction=100, column=1000)
    expected = nodes_of_terms + 6 + 10 * 2 * math.log(math.comb(4, 2)) + 100 + 2 * 1000
    assert penalty.of_model(variables) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(8))
def test_the_card_search_finds_the_best_of_all_cards(seed):
    rng = np.random.default_rng(seed)
    X = (rng.random((1000, 5)) + rng.random((1000, 1)) > 1).astype(float)
    y = ((X - 0.5) @ rng.normal(0, 1, 5) + rng.logistic(size=1000) > 0).astype(int)
    glm = new_glm(X, y, kind=Conditions)
    variables = Variables(as_terms([0, *glm.dictionary.plain]), np.zeros(6, dtype=int))
    fit = glm.fit(variables.subset(slice(4)), np.zeros(4), ridge=1.0)
    problem = CardProblem(glm, fit, variables.subset(slice(4, None)), Penalty(glm.dictionary, 0.5))
    searched = min(problem.cost(problem.improved(start, 3, 3)) for start in problem.starts(3))
    cards = np.array(list(itertools.product(range(-3, 4), repeat=5)))
    cards = cards[np.isin(np.count_nonzero(cards, axis=1), [1, 2, 3])]
    assert searched == pytest.approx(min(map(problem.cost, cards)), abs=0.3)
