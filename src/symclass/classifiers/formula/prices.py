"""What a model pays for its nodes, for having been picked from many, and for its columns."""

from typing import NamedTuple

import numpy as np

from symclass.classifiers.formula.fit import Fitter, Solution, Variables
from symclass.classifiers.formula.vocabulary import Vocabulary
from symclass.engine.linalg.dense import logs


class Prices(NamedTuple):
    vocabulary: Vocabulary
    node: float
    choice: float
    column: float

    def of_terms(self, terms: np.ndarray) -> np.ndarray:
        """Paid once, however many classes use a term. Each coefficient costs a node more."""
        vocabulary = self.vocabulary
        partners = logs(np.array([2.0 * vocabulary.n_columns]))[0]
        rivals = vocabulary.factors["rivals"][terms].sum(axis=1)
        rivals += vocabulary.tuning.join * partners * np.count_nonzero(terms[:, 1:], axis=1)
        return self.node * vocabulary.n_nodes(terms) + self.choice * rivals

    def of_model(self, variables: Variables) -> float:
        terms = distinct_terms(variables.terms)[0]
        columns = len(columns_of(self.vocabulary, terms))
        return float(
            self.of_terms(terms).sum() + self.node * len(variables.terms) + self.column * columns
        )


def current_prices(fitter: Fitter, fit: Solution, parsimony: float) -> Prices:
    """The table sets a column's price, which is high where a weak effect is likely to be chance."""
    vocabulary, n_outputs = fitter.vocabulary, fitter.loss.n_outputs
    tuning, used = vocabulary.tuning, len(columns_of(vocabulary, fit.variables.terms))
    slopes = fit.coefficients[~fit.variables.is_intercept]
    precision = fit.point.curvatures.sum(dtype=float) / n_outputs
    signal = precision * (np.square(slopes).sum() + 0.1) / (len(slopes) + 1)
    odds_against = (vocabulary.n_columns - used + 1) / (used + 1)
    occam, sparsity, rows = logs(np.array([1 + signal, odds_against, fitter.loss.total / 1000]))
    column = (
        tuning.column
        + tuning.strength * occam / 2  # Occam's factor: the other effects are far above the noise
        + tuning.sparsity * sparsity  # few of the columns have proved useful
        + tuning.rows * rows  # what just passes a test on many rows is small
        + tuning.classes * np.sqrt(max(n_outputs - 2, 0))  # noise has a chance in each class
    )
    discount = min(tuning.few_classes / n_outputs, 1)
    length = max(n_nodes(vocabulary, fit.variables) / (tuning.usual_nodes * n_outputs), 1)
    each = tuning.node * discount / length, tuning.choice * discount, max(float(column), 0)
    return Prices(vocabulary, *(parsimony * price for price in each))


def columns_of(vocabulary: Vocabulary, terms: np.ndarray) -> np.ndarray:
    return np.unique(vocabulary.factors["column"][terms[terms > 0]])


def keys_of(terms: np.ndarray) -> np.ndarray:
    """One integer for each term."""
    return (terms[:, 0] << 42) + (terms[:, 1] << 21) + terms[:, 2]


def distinct_terms(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """And the place of each given one among them."""
    _, firsts, places = np.unique(keys_of(terms), return_index=True, return_inverse=True)
    return terms[firsts], places


def n_nodes(vocabulary: Vocabulary, variables: Variables) -> int:
    """With many classes, one intercept is 0."""
    terms = distinct_terms(variables.terms)[0]
    spare = variables.is_intercept.sum() > 1
    return int(vocabulary.n_nodes(terms).sum() + len(variables.terms) - spare)
