"""Adding, dropping and exchanging variables, in a quadratic model of the loss around a fit."""

from copy import copy

import numpy as np

from symclass.classifiers.formula.fit import Fitter, Solution, Variables, gradients, ridges
from symclass.classifiers.formula.forms import Family
from symclass.classifiers.formula.prices import Prices, columns_of, distinct_terms, n_nodes
from symclass.engine.terms.quadratic import sweep

_LEAST_GAIN = 0.02
_SPARE = 30  # variables that may give way to one of another output


class Stepwise:
    """Arrays run over the fit's variables and then the new ones, of which some are `active`."""

    def __init__(self, fitter: Fitter, fit: Solution, new: Variables, prices: Prices) -> None:
        vocabulary, self._prices = fitter.vocabulary, prices
        self.variables = variables = fit.variables.joined(new)
        self._matrix = _swept(fitter, fit, variables)
        self.active = np.arange(len(variables.outputs)) < len(fit.coefficients)
        self._free = ~variables.is_intercept
        terms, self._term = distinct_terms(variables.terms)
        self._term_price = prices.of_terms(terms)[self._term]
        self._term_nodes = vocabulary.n_nodes(terms)[self._term]
        columns = vocabulary.factors["column"][variables.terms]
        self._reads = (columns[:, :, None] == columns_of(vocabulary, terms)).any(axis=1) * 1.0
        self._directions = vocabulary.factors["direction"][variables.terms[:, 0]]
        self._clashes = _clashes(vocabulary.families(variables.terms), columns[:, 0], variables)
        required = vocabulary.factors["column"][vocabulary.required]
        self._anchors = vocabulary.anchored(variables.terms)[:, None] == required
        # How many active variables have each term, read each column, and clash with each variable.
        self._uses = np.bincount(self._term, self.active)
        self._readers = self._reads[self.active].sum(axis=0)
        self._blockers = self._clashes[self.active].sum(axis=0)
        self.n_nodes = n_nodes(vocabulary, fit.variables)

    def copy(self) -> "Stepwise":
        other = copy(self)
        for name in ("_matrix", "active", "_uses", "_readers", "_blockers"):
            setattr(other, name, getattr(self, name).copy())
        return other

    def result(self) -> tuple[Variables, np.ndarray, np.ndarray]:
        """The active variables, their coefficients and the covariance of those."""
        own = np.flatnonzero(self.active)
        return self.variables.of(own), self._matrix[own, -1], -self._matrix[np.ix_(own, own)]

    def improve(self, most_moves: int, most_nodes: float) -> None:
        self._drop_needless()
        for _ in range(most_moves):
            if not any(self._try(move, most_nodes) for move in self._promising(most_nodes)):
                break
        # A column may do better with another kind of shape, in place of several terms.
        for i in np.flatnonzero(self._blockers > 1).tolist():
            blockers = np.flatnonzero(self._clashes[i] * self.active).tolist()
            if not self.active[i] and len(blockers) > 1:
                self._try([*blockers, i], most_nodes)

    def shrink(self, most_nodes: float) -> None:
        """Drop what loses least for its nodes, until the model fits or is a constant."""
        while self.n_nodes > most_nodes and (own := self.active & self._free).any():
            nodes = 1 + self._term_nodes / np.maximum(self._uses[self._term], 1)
            own = spare if (spare := own & ~self._needed()).any() else own
            self._toggle(int(np.where(own, self._changes() / nodes, np.inf).argmin()))

    def _needed(self) -> np.ndarray:
        """Which variables are the last of a column that has to stay."""
        return self._anchors[:, self._anchors[self.active].sum(axis=0) == 1].any(axis=1)

    def _changes(self) -> np.ndarray:
        """How far the loss falls if a variable is taken in, or rises if it is taken out."""
        return np.square(self._matrix[:-1, -1]) / (2 * np.abs(self._matrix.diagonal()[:-1]))

    def _costs(self) -> tuple[np.ndarray, np.ndarray]:
        """The price and the nodes that taking a variable in adds, or taking it out saves."""
        alone = self._uses[self._term] == self.active
        columns = (self._reads * (self._readers == self.active[:, None])).sum(axis=1)
        price = self._prices.node + alone * self._term_price + self._prices.column * columns
        return price, 1 + alone * self._term_nodes

    def _toggle(self, i: int) -> float:
        """Take a variable in or out. Returns what that gains, after its price."""
        sign, matrix = -1 if self.active[i] else 1, self._matrix
        alone = self._uses[self._term[i]] == self.active[i]
        columns = (self._reads[i] * (self._readers == self.active[i])).sum()
        price = self._prices.node + alone * self._term_price[i] + self._prices.column * columns
        gain = matrix[i, -1] ** 2 / (2 * matrix[i, i]) - sign * price
        sweep(matrix, np.array([i]))
        self.active[i] = sign > 0
        self._uses[self._term[i]] += sign
        self._readers += sign * self._reads[i]
        self._blockers += sign * self._clashes[i]
        self.n_nodes += sign * int(1 + alone * self._term_nodes[i])
        return float(gain)

    def _drop_needless(self, kept: int | None = None) -> tuple[float, list[int]]:
        gain, dropped = 0.0, list[int]()
        while True:
            spare = self.active & self._free & ~self._needed()
            net = np.where(spare, self._costs()[0] - self._changes(), -np.inf)
            if kept is not None:
                net[kept] = -np.inf
            net[self.active & (self._matrix[:-1, -1] * self._directions < 0)] = np.inf
            if net[worst := int(net.argmax())] <= 0:
                return gain, dropped
            gain += self._toggle(worst)
            dropped.append(worst)

    def _try(self, move: list[int], most_nodes: float) -> bool:
        """Toggle these, of which the last comes in, and any other class's use of it that pays.

        Drop what is then needless. Undo it all unless that is a gain.
        """
        anchored = self._anchors[self.active].any(axis=0)
        gain = sum(map(self._toggle, move))
        newcomer = move[-1]
        for i in np.flatnonzero((self._term == self._term[newcomer]) & ~self.active).tolist():
            pays = self._matrix[i, -1] ** 2 > 2 * self._matrix[i, i] * self._prices.node
            if pays and self.n_nodes < most_nodes and not self._blockers[i] and i not in move:
                gain, move = gain + self._toggle(i), [*move, i]
        more, dropped = self._drop_needless(kept=newcomer)
        whole = (self._anchors[self.active].any(axis=0) >= anchored).all()
        if gain + more > _LEAST_GAIN and self.n_nodes <= most_nodes and whole:
            return True
        for i in reversed(move + dropped):
            self._toggle(i)
        return False

    def _promising(self, most_nodes: float) -> list[list[int]]:
        """For the best few variables: taking each in, alone or in another's place.

        Even one that does not pay may do so by what it makes needless.
        """
        inside, outside = np.flatnonzero(self.active & self._free), np.flatnonzero(~self.active)
        (price, nodes), matrix, room = self._costs(), self._matrix, most_nodes - self.n_nodes
        pull, left, signs = (
            matrix[outside, -1],
            matrix.diagonal()[outside],
            self._directions[outside],
        )
        allowed = (self._blockers[outside] == 0) & (nodes[outside] <= room) & (pull * signs >= 0)
        net = np.where(allowed, self._changes()[outside] - price[outside], -np.inf)
        # Pairs from here on: those within an output, and those with a leaver that is little missed.
        outputs, slack = self.variables.outputs, (price - self._changes())[inside]
        paired = outputs[inside, None] == outputs[outside]
        paired[np.argsort(-slack, kind="stable")[:_SPARE]] = True
        a, b = np.nonzero(paired)
        old, new = inside[a], outside[b]
        regressions = matrix[old, new]
        parts = regressions / -matrix[old, old]
        pulls = pull[b] + parts * matrix[old, -1]
        swaps = np.square(pulls) / (2 * (left[b] + parts * regressions)) - price[new] + slack[a]
        # What the leaver would free and the newcomer needs is not saved. Counts are exact in BLAS.
        last = self._readers == 1
        freed = self._reads[inside][:, last] @ self._reads[outside][:, last].T
        same = (self._term[old] == self._term[new]) & (nodes[old] > 1)
        swaps -= self._prices.column * freed[a, b] + same * self._term_price[new]
        fits = nodes[new] - np.where(same, 1, nodes[old]) <= room
        fits &= (self._blockers[new] == self._clashes[old, new]) & (pulls * signs[b] >= 0)
        fits &= ~self._needed()[old] | (self._anchors[old] & self._anchors[new]).any(axis=1)
        options = np.full((len(inside) + 1, len(outside)), -np.inf)
        options[a[fits], b[fits]], options[-1] = swaps[fits], net
        leavers, best = options.argmax(axis=0), options.max(axis=0)
        return [
            [*inside[leavers[j] : leavers[j] + 1].tolist(), int(outside[j])]
            for j in np.argsort(-best, kind="stable")[: self._prices.vocabulary.tuning.gambles]
            if best[j] > -np.inf
        ]


def _swept(fitter: Fitter, fit: Solution, variables: Variables) -> np.ndarray:
    """The normal equations, bordered by their right-hand side, with the fit's variables in."""
    size, count = len(fit.coefficients), len(variables.outputs)
    values = fit.values if size == count else fitter.vocabulary.values(variables.terms)[0]
    hessian = fitter.loss.hessian(fit.point, values, variables.outputs)
    hessian += np.diag(1e-6 * hessian.diagonal())  # more than float32's rounding
    target = gradients(fit.point, values, variables.outputs)
    target += (hessian[:, :size] * fit.coefficients).sum(axis=1)
    matrix = np.zeros((count + 1, count + 1))
    matrix[:-1, :-1] = hessian + np.diag(ridges(variables, fit.ridge))
    matrix[-1, :-1] = matrix[:-1, -1] = target
    sweep(matrix, np.arange(size))
    return matrix


def _clashes(families: np.ndarray, columns: np.ndarray, variables: Variables) -> np.ndarray:
    """Which pairs would give a column two shapes in one score."""
    a, b = families[:, None], families
    agree = (np.minimum(a, b) == Family.FREE) | ((a == b) & (a != Family.CURVE))
    together = (columns[:, None] == columns) & (variables.outputs[:, None] == variables.outputs)
    return (together & ~agree & ~np.eye(len(columns), dtype=bool)).astype(np.int16)
