"""Train a dense network in torch, by the solvers and stopping rule of scikit-learn's MLPClassifier.

The layers are so small that calling an operation costs about as much as running it. So this module
does without autograd: every buffer is allocated once, and a pass is a fixed list of in-place
operations. It does without torch.optim too, which takes longer to import than most fits take, and
whose momentum, epsilon and L-BFGS all differ from scikit-learn's.

All parameters are one flat vector. A layer is a (units, inputs + 1) view of it, whose last column
holds the biases. Activations are (units + 1, rows) with a last row of ones, so that a layer is a
single matrix product.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.optimize
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

from symclass.deadline import check_deadline

Step = Callable[[], object]
Report = Callable[[float], None]

_THREAD_POOLS = ThreadpoolController()
_EPSILON = float(np.finfo(np.float64).eps)
# Larger batches go through in blocks, whose activations stay in the CPU's cache.
_BLOCK_ROWS = 512


def _training_table(X: np.ndarray, y: np.ndarray, weights: np.ndarray, n_classes: int) -> Tensor:
    """Return the data as one table, so that one operation can gather a batch.

    Its columns are the features, a 1 for the bias, the one-hot label, and the weight.
    """
    table = np.column_stack([X, np.ones(len(X)), np.eye(n_classes)[y], weights])
    return torch.from_numpy(np.ascontiguousarray(table))


class Network:
    """A network's parameters and their gradient.

    `units` has the size of each layer, from the input to the output. `alpha` is the L2 penalty.
    """

    def __init__(self, units: list[int], activation: str, alpha: float) -> None:
        self.units, self.activation, self.alpha = units, activation, alpha
        size = sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(units))
        self.parameters, self.gradient, self._penalised, self._decay = _zeros(4, size)
        for layer in self.layers(self._penalised):
            layer[:, :-1] = 1
        self._passes: dict[int, _Pass] = {}

    def layers(self, flat: Tensor) -> list[Tensor]:
        """Return a flat vector as one view of shape (units, inputs + 1) for each layer."""
        shapes = [(fan_out, fan_in + 1) for fan_in, fan_out in pairwise(self.units)]
        pieces = flat.split([rows * columns for rows, columns in shapes])
        return [piece.view(shape) for piece, shape in zip(pieces, shapes, strict=True)]

    def initialise(self, random: np.random.RandomState) -> None:
        """Draw Glorot's uniform initial weights, with the same random numbers as MLPClassifier."""
        factor = 2.0 if self.activation == "logistic" else 6.0
        for layer, (fan_in, fan_out) in zip(
            self.layers(self.parameters), pairwise(self.units), strict=True
        ):
            bound = np.sqrt(factor / (fan_in + fan_out))
            layer.numpy()[:] = random.uniform(-bound, bound, (fan_in + 1, fan_out)).T

    def backpropagate(self, table: Tensor, batch: Tensor) -> float:
        """Return the penalised mean loss on the rows `batch` of `table`, and set `gradient`."""
        torch.mul(self.parameters, self._penalised, out=self._decay)
        torch.mul(self._decay, self.alpha, out=self.gradient)
        loss = 0.5 * self.gradient.dot(self._decay).item()
        weight = 0.0
        for block in batch.split(_BLOCK_ROWS) if batch.shape[0] > _BLOCK_ROWS else (batch,):
            size = block.shape[0]
            if size not in self._passes:
                self._passes[size] = _Pass(self, size, table.shape[1])
            block_loss, block_weight = self._passes[size].run(table, block)
            loss += block_loss
            weight += block_weight
        self.gradient.mul_(1 / weight)
        return loss / weight


class _Pass:
    """The forward and backward pass over a fixed number of rows."""

    def __init__(self, network: Network, rows: int, width: int) -> None:
        features, *hidden, outputs = network.units
        self.block = _zeros(rows, width)
        self.weights = self.block[:, -1]
        self.one_hot = self.block[:, features + 1 : -1].T
        # Two classes have one output. Its sigmoid is the softmax against a logit fixed at zero.
        self.logits, self.errors, self.scratch = _zeros(3, self.one_hot.shape[0], rows)
        self.log_likelihoods = _zeros(rows)

        heights = [units + 1 for units in hidden]
        values, slopes = _zeros(2, sum(heights), rows).add_(1)
        inputs = [self.block[:, : features + 1].T, *values.split(heights)]
        results = [*(layer[:-1] for layer in inputs[1:]), self.logits[-outputs:]]

        self.forward = _forward_steps(network, inputs, results)
        self.backward = _slope_steps(network.activation, values, slopes) + _backward_steps(
            network, inputs, [layer[:-1] for layer in slopes.split(heights)], self.errors[-outputs:]
        )

    def run(self, table: Tensor, rows: Tensor) -> tuple[float, float]:
        """Add these rows' gradient to the network's. Return their summed loss and their weight."""
        torch.index_select(table, 0, rows, out=self.block)
        for step in self.forward:
            step()
        probabilities = torch.softmax(self.logits, 0, out=self.errors)
        torch.mul(probabilities, self.one_hot, out=self.scratch)
        torch.sum(self.scratch, 0, out=self.log_likelihoods).clamp_(_EPSILON, 1 - _EPSILON).log_()
        probabilities.sub_(self.one_hot).mul_(self.weights)
        for step in self.backward:
            step()
        return -self.log_likelihoods.dot(self.weights).item(), self.weights.sum().item()


def _forward_steps(network: Network, inputs: list[Tensor], results: list[Tensor]) -> list[Step]:
    """Return the steps that compute each layer's `results` from its `inputs`."""
    steps: list[Step] = []
    layers = network.layers(network.parameters)
    for layer, values, result in zip(layers, inputs, results, strict=True):
        steps.append(partial(torch.mm, layer, values, out=result))
        if layer is not layers[-1] and network.activation != "identity":
            steps.append(_activation_step(network.activation, result))
    return steps


def _activation_step(activation: str, values: Tensor) -> Step:
    if activation == "tanh":
        # In float64, torch's own tanh takes four times as long.
        return partial(np.tanh, values.numpy(), out=values.numpy())
    return values.sigmoid_ if activation == "logistic" else values.relu_


def _slope_steps(activation: str, values: Tensor, slopes: Tensor) -> list[Step]:
    """Return the steps that compute the activation's derivative, for all hidden layers at once."""
    if activation == "identity":
        return []
    if activation == "relu":
        return [partial(torch.sign, values, out=slopes)]
    first_term = values if activation == "logistic" else _zeros(1).add_(1)
    return [partial(torch.addcmul, first_term, values, values, value=-1, out=slopes)]


def _backward_steps(
    network: Network, inputs: list[Tensor], slopes: list[Tensor], delta: Tensor
) -> list[Step]:
    """Return the steps that propagate the output's error `delta` back, and add to the gradient."""
    steps: list[Step] = []
    layers, gradients = network.layers(network.parameters), network.layers(network.gradient)
    # Layers alternate between two buffers.
    deltas = _zeros(2, max(network.units[1:]), delta.shape[1])
    for index in reversed(range(len(layers))):
        steps.append(partial(gradients[index].addmm_, delta, inputs[index].T))
        if index > 0:
            below = deltas[index % 2, : network.units[index]]
            steps.append(partial(torch.mm, layers[index][:, :-1].T, delta, out=below))
            if network.activation != "identity":
                steps.append(partial(below.mul_, slopes[index - 1]))
            delta = below
    return steps


def _zeros(*shape: int) -> Tensor:
    return torch.zeros(shape, dtype=torch.float64)


def train(
    estimator: Any,
    data: tuple[np.ndarray, np.ndarray, np.ndarray],
    units: list[int],
    random: np.random.RandomState,
    report: Report,
) -> list[np.ndarray]:
    """Train a network on one thread, and return its layers as arrays of shape (units, inputs + 1).

    `estimator` is the DNNClf whose parameters apply, and `data` is (X, encoded labels, weights).
    `report` is called with the loss of each epoch.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode(), _THREAD_POOLS.limit(limits=1, user_api="blas"):
            table = _training_table(*data, n_classes=max(units[-1], 2))
            network = Network(units, estimator.activation, estimator.alpha)
            network.initialise(random)
            if estimator.solver == "lbfgs":
                _lbfgs(estimator, network, table, report)
            else:
                _descend(estimator, network, table, random, report)
            return [layer.numpy().copy() for layer in network.layers(network.parameters)]
    finally:
        torch.set_num_threads(threads)


def _lbfgs(estimator: Any, network: Network, table: Tensor, report: Report) -> None:
    """Minimise the loss on all rows by SciPy's L-BFGS-B."""
    parameters, every_row = network.parameters.numpy(), torch.arange(len(table))

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        check_deadline()
        parameters[:] = point
        return network.backpropagate(table, every_row), network.gradient.numpy().copy()

    parameters[:] = scipy.optimize.minimize(
        loss_and_gradient,
        parameters.copy(),
        method="L-BFGS-B",
        jac=True,
        # SciPy looks at this argument's name to decide what to pass.
        callback=lambda intermediate_result: report(float(intermediate_result.fun)),
        options={"maxiter": estimator.max_iter, "maxfun": estimator.max_fun, "gtol": estimator.tol},
    ).x


def _descend(
    estimator: Any,
    network: Network,
    table: Tensor,
    random: np.random.RandomState,
    report: Report,
) -> None:
    """Minimise the loss in minibatches, by Adam or by SGD with Nesterov's momentum."""
    step = (_adam if estimator.solver == "adam" else _nesterov)(estimator, network)
    schedule = estimator.learning_rate if estimator.solver == "sgd" else "constant"
    rate = estimator.learning_rate_init
    order = np.arange(len(table))
    batch_size = 200 if isinstance(estimator.batch_size, str) else int(estimator.batch_size)
    batches = torch.from_numpy(order).split(batch_size)  # views, so shuffled with `order`
    best_loss, stalled = math.inf, 0
    for epoch in range(1, estimator.max_iter + 1):
        order[:] = order[random.permutation(len(order))]
        loss = 0.0
        for batch in batches:
            check_deadline()
            loss += network.backpropagate(table, batch) * batch.shape[0]
            step(rate)
        loss /= len(order)
        report(loss)
        if math.isnan(loss):
            return
        stalled = stalled + 1 if loss > best_loss - estimator.tol else 0
        best_loss = min(best_loss, loss)
        if schedule == "invscaling":
            rate = estimator.learning_rate_init / (epoch * len(order) + 1) ** estimator.power_t
        if stalled > estimator.n_iter_no_change:
            if schedule != "adaptive" or rate <= 1e-6:
                return
            rate, stalled = rate / 5, 0


def _nesterov(estimator: Any, network: Network) -> Callable[[float], None]:
    """Return a function that takes one step of SGD with momentum, at a given learning rate."""
    gradient, velocity = network.gradient, torch.zeros_like(network.parameters)

    def step(rate: float) -> None:
        velocity.mul_(estimator.momentum).sub_(gradient, alpha=rate)
        network.parameters.add_(velocity, alpha=estimator.momentum).sub_(gradient, alpha=rate)

    return step


def _adam(estimator: Any, network: Network) -> Callable[[float], None]:
    """Return a function that takes one step of Adam, at a given learning rate."""
    beta_1, beta_2, gradient = estimator.beta_1, estimator.beta_2, network.gradient
    mean, square, scale = _zeros(3, len(gradient))
    n_steps = 0

    def step(rate: float) -> None:
        """Update the moving averages, and move by their bias-corrected ratio."""
        nonlocal n_steps
        n_steps += 1
        mean.lerp_(gradient, 1 - beta_1)
        square.mul_(beta_2).addcmul_(gradient, gradient, value=1 - beta_2)
        torch.sqrt(square, out=scale).add_(estimator.epsilon)
        rate *= math.sqrt(1 - beta_2**n_steps) / (1 - beta_1**n_steps)
        network.parameters.addcdiv_(mean, scale, value=-rate)

    return step
