"""The terms that a round tries: each column's shapes, sets of categories, and bred products."""

from itertools import combinations

import numpy as np

from symclass.classifiers.formula.fit import Solution
from symclass.classifiers.formula.prices import columns_of, distinct_terms
from symclass.classifiers.formula.vocabulary import WIDEST, Vocabulary
from symclass.engine.linalg.dense import gram, inner_products
from symclass.engine.terms.values import BELOW, PLAIN

_SET_SIZES = (2, 3, 4, 5, 7, 10, 14, 20)
_NUDGES = np.array([-4, -2, -1, 1, 2, 4])  # places along a column's cuts


def candidates(
    vocabulary: Vocabulary,
    fit: Solution,
    parents: np.ndarray,
    n_children: int,
    rng: np.random.RandomState,
) -> np.ndarray:
    """Distinct, readable terms. `parents` are the best that the last round did not take."""
    own = distinct_terms(fit.variables.terms[~fit.variables.is_intercept])[0]
    singles = np.concatenate([_sets(vocabulary, fit, rng), _shapes(vocabulary, own, rng)])
    pool = [_as_terms(singles), own, parents, _nudged(vocabulary, own)]
    pool.append(_pairs(vocabulary, fit, own, rng))
    pool.append(_children(vocabulary, own, parents, n_children, rng))
    terms = distinct_terms(-np.sort(-np.concatenate(pool), axis=1))[0]
    return terms[vocabulary.are_readable(terms)]


def _as_terms(factors: np.ndarray) -> np.ndarray:
    terms = np.zeros((len(factors), WIDEST), dtype=np.int64)
    terms[:, 0] = factors
    return terms


def _shapes(vocabulary: Vocabulary, own: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """Every column as it comes. For the model's and some others, each form, at a few cuts."""
    tuning, factors = vocabulary.tuning, vocabulary.factors
    cut = factors["shape"] != PLAIN
    others = rng.permutation(np.unique(factors["column"][cut]))[: tuning.scanned_columns]
    scanned = np.isin(factors["column"], np.r_[columns_of(vocabulary, own), others])
    kinds = factors["feature"] * 100 + factors["form"]
    _, places, sizes = np.unique(kinds, return_inverse=True, return_counts=True)
    strides = -(-sizes // tuning.scanned_cuts)[places]
    due = (np.arange(len(factors)) + rng.randint(10**6)) % strides == 0
    shaped = scanned & due & (factors["shape"] != BELOW) & (cut | ~factors["condition"])
    return np.r_[vocabulary.plain, np.flatnonzero(shaped)]


def _sets(vocabulary: Vocabulary, fit: Solution, rng: np.random.RandomState) -> np.ndarray:
    """Categories on which the model errs alike, and the model's own sets, fused or changed."""
    found: list[frozenset[int]] = []
    used = [f for f in np.unique(fit.variables.terms).tolist() if f in vocabulary.members]
    for column, levels in vocabulary.levels.items():
        if len(levels) < 3:
            continue
        k = rng.randint(len(fit.point.residuals))
        errors = vocabulary.level_sums(column, fit.point.residuals[k])
        errors /= vocabulary.level_sums(column, fit.point.curvatures[k]) + 4 * fit.ridge
        order = [levels[i] for i in np.argsort(errors, kind="stable")]
        sizes = [size for size in _SET_SIZES if size <= (len(levels) + 1) // 2]
        found += [frozenset(side[:size]) for side in (order, order[::-1]) for size in sizes]
        own = [vocabulary.members[f] for f in used if vocabulary.factors["column"][f] == column]
        own = [own[i] for i in rng.permutation(len(own))[:6]]
        found += [a | b for a, b in combinations(own, 2)]
        found += [each ^ {level} for each in own for level in {*order[:2], *order[-2:]}]
        found += [frozenset(levels) - each for each in own if 2 * len(each) >= len(levels) - 2]
    numbers = [vocabulary.add_set(levels) for levels in sorted(filter(None, found), key=sorted)]
    vocabulary.commit()
    return np.array(numbers, dtype=np.int64)


def _nudged(vocabulary: Vocabulary, terms: np.ndarray) -> np.ndarray:
    """Each term with one factor moved to a nearby cut or form of its column, or left out."""
    rows, slots = np.nonzero(terms)
    old = terms[rows, slots][:, None]
    new = np.c_[(old + _NUDGES).clip(0, len(vocabulary.factors) - 1), 0 * old]
    columns = vocabulary.factors["column"]
    changed, choice = np.nonzero((columns[new] == columns[old]) | (new == 0))
    children = terms[rows[changed]]
    children[np.arange(len(children)), slots[changed]] = new[changed, choice]
    return children


def _pairs(
    vocabulary: Vocabulary, fit: Solution, own: np.ndarray, rng: np.random.RandomState
) -> np.ndarray:
    """The products, among all of some factors and terms, that go best with the model's errors.

    Two matrix products rate thousands, also of columns that have no effect alone.
    """
    factors, count = vocabulary.factors, vocabulary.tuning.paired
    joinable = np.flatnonzero(factors["joins"] & ~factors["divisor"])
    if not len(joinable):
        return own
    columns = factors["column"][joinable]
    turns = rng.random_sample(len(joinable)) * np.bincount(columns)[columns]  # columns take turns
    drawn = _as_terms(joinable[np.argsort(turns, kind="stable")[:count]])
    parts = np.concatenate([drawn, rng.permutation(own[own[:, -1] == 0])[: count // 4]])
    values, k = vocabulary.values(parts)[0], rng.randint(len(fit.point.residuals))
    pulls = inner_products(values * fit.point.residuals[k], values)[: len(drawn)]
    spreads = gram(np.square(values) * np.sqrt(fit.point.curvatures[k]))[: len(drawn)]
    gains = np.triu(np.square(pulls) / (spreads + fit.ridge), 1)
    new, old = np.divmod(np.argsort(-gains.ravel(), kind="stable")[: count // 2], len(parts))
    products = np.c_[parts[old, :-1], drawn[new, 0]]
    return np.concatenate([products, _nudged(vocabulary, products[: count // 12])])


def _children(
    vocabulary: Vocabulary,
    own: np.ndarray,
    parents: np.ndarray,
    count: int,
    rng: np.random.RandomState,
) -> np.ndarray:
    """A parent gains a factor, or has one replaced.

    Parents and factors come alike from the model, the runners-up and the whole vocabulary.
    """
    factors = vocabulary.factors
    joinable = np.flatnonzero(factors["joins"])
    if not len(joinable):
        return own
    # By column, so that a relative is a random place in its column's stretch. Cuts are many, so
    # half of all draws are from the factors that have none.
    pools = [joinable, joinable[factors["shape"][joinable] == PLAIN]]
    pools = [p[np.argsort(factors["column"][p], kind="stable")] for p in pools if len(p)]

    def relatives(of: np.ndarray) -> np.ndarray:
        drawn = []
        for pool in pools:
            columns, own = factors["column"][pool], factors["column"][of]
            low, high = columns.searchsorted(own), columns.searchsorted(own, "right")
            places = low + (rng.random_sample(len(of)) * (high - low)).astype(int)
            drawn.append(pool[places.clip(0, len(pool) - 1)])
        return np.where(rng.random_sample(len(of)) < 0.5, drawn[0], drawn[-1])

    def draw() -> np.ndarray:
        anyone = _as_terms(relatives(rng.choice(vocabulary.plain, count)))
        sources = [
            each[rng.randint(len(each), size=count)] for each in (own, own, parents) if len(each)
        ]
        terms = np.array([anyone, *sources])[rng.randint(len(sources) + 1, size=count), rows]
        slots = rng.randint(np.count_nonzero(terms, axis=1))
        old = terms[rows, slots]
        varied = ~factors["joins"][old] | (rng.random_sample(count) < 0.4)
        terms[rows, slots] = np.where(varied, relatives(old), old)
        return terms

    rows = np.arange(count)
    children, mates = draw(), draw()
    gift, widths = mates[rows, rng.randint(np.count_nonzero(mates, axis=1))], (children > 0).sum(1)
    # A product is often tried as `draw` has varied it, and a single factor always gets a partner.
    grows = (widths == 1) | (rng.random_sample(count) < 0.6)
    slots = np.where(
        (widths == 1) | (rng.random_sample(count) < 0.5), WIDEST - 1, rng.randint(widths)
    )
    children[rows[grows], slots[grows]] = gift[grows]
    return children
