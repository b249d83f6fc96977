"""What the search knows of each feature: how it may be used, what it costs, and how it is shrunk.

A search over many terms finds some that fit noise, and a term's price is what such a one would
gain, in nats.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from symclass.engine.core import opcodes as op
from symclass.engine.linalg.dense import logs
from symclass.engine.terms.gain import Prices
from symclass.engine.terms.kinds import FALLS, RISES, UNSIGNED, column_kinds
from symclass.engine.terms.variation import Vocabulary
from symclass.tables.features import Feature, Members, Number

NODE_PRICE = 0.5  # of an operation or a constant; a feature costs this times log(its rivals)
PLAIN_PRICE = 0.1  # of a term that is just a column, a gap or a category
RARITY_PRICE = 2.0  # times the log of a term's kurtosis
ENTRY_PRICE = 4.0  # of having any evolved term, since many tables are simply linear
OCCAM = 0.25
_DRAWS = 64  # places in a row of `Vocabulary.choices`

# Terms of one group share a ridge. The categories of each column are one more group.
PLAIN, EVOLVED = 0, 1


class Catalogue(NamedTuple):
    vocabulary: Vocabulary
    prices: Prices
    groups: np.ndarray  # (features + 1,) of each feature alone, and last of a larger term
    sizes: np.ndarray  # (features,) in nodes
    entry_price: float


def new_catalogue(features: Sequence[Feature], X: np.ndarray, parsimony: float) -> Catalogue:
    """`X` holds the features' values."""
    kinds, sources = column_kinds(X), []
    groups: list[int] = []
    choices: list[np.ndarray] = []
    for _, positions in groupby(range(len(features)), lambda j: features[j].column):
        own = list(positions)
        draws, levels = own, PLAIN
        if isinstance(features[own[0]], Number):
            draws = own[:1] * 6 + own  # its gaps are drawn less often
        elif len(own) > 2:
            levels = max([EVOLVED, *groups]) + 1
        groups += [EVOLVED if _is_set(features[j]) else levels for j in own]
        sources += [len(choices)] * len(own)
        choices.append(np.resize(draws, _DRAWS))
    kinds |= [
        {1: RISES, -1: FALLS}.get(feature.direction, 0 if isinstance(feature, Number) else UNSIGNED)
        for feature in features
    ]
    rivals = [float(getattr(feature, "rivals", 1)) for feature in features]
    inside = NODE_PRICE * logs(max(len(choices), 2) * np.array(rivals))
    alone = np.where(np.equal(groups, EVOLVED), inside, PLAIN_PRICE)
    operations = np.full(len(op.NAMES), NODE_PRICE)
    prices = (parsimony * part for part in (operations, inside, alone))
    return Catalogue(
        Vocabulary(kinds, np.array(sources), np.array(choices)),
        Prices(next(prices), next(prices), next(prices), parsimony * RARITY_PRICE, OCCAM),
        np.array([*groups, EVOLVED]),
        np.array([feature.n_nodes for feature in features]),
        parsimony * ENTRY_PRICE,
    )


def _is_set(feature: Feature) -> bool:
    return isinstance(feature, Members) and len(feature.members) > 1


def by_size(catalogue: Catalogue, parsimony: float) -> Catalogue:
    """The prices for a target without noise, where a node costs only the reader's attention."""
    sizes = parsimony * catalogue.sizes
    prices = Prices(np.full(len(op.NAMES), parsimony), sizes, sizes, parsimony * 0.3, 0.0)
    return catalogue._replace(prices=prices, groups=(catalogue.groups == EVOLVED).astype(np.int64))
