"""MLPClassifier's three solvers and its stopping rule, on a torch network.

torch.optim is not used: it takes longer to import than most fits take, and its momentum, its
epsilon and its L-BFGS all differ from scikit-learn's.
"""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np
import scipy.optimize
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

from symclass.classifiers.dnn.network import Network, training_table
from symclass.deadline import check_deadline

Report = Callable[[float], None]

_THREAD_POOLS = ThreadpoolController()


class SolverSettings(Protocol):
    """DNNClf's parameters, as far as training reads them."""

    activation: str
    solver: str
    alpha: float
    batch_size: int | str
    learning_rate: str
    learning_rate_init: float
    power_t: float
    max_iter: int
    tol: float
    momentum: float
    beta_1: float
    beta_2: float
    epsilon: float
    n_iter_no_change: int
    max_fun: int


def train(
    settings: SolverSettings,
    data: tuple[np.ndarray, np.ndarray, np.ndarray],
    units: list[int],
    random: np.random.RandomState,
    report: Report,
) -> list[np.ndarray]:
    """Fit to (rows, codes, weights) on one thread, calling `report` with each epoch's loss.

    Returns each layer as (units, inputs + 1), the biases last.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode(), _THREAD_POOLS.limit(limits=1, user_api="blas"):
            table = training_table(*data, classes=max(units[-1], 2))
            network = Network(units, settings.activation, settings.alpha)
            network.initialise(random)
            if settings.solver == "lbfgs":
                _lbfgs(settings, network, table, report)
            else:
                _descend(settings, network, table, random, report)
            return [layer.numpy().copy() for layer in network.layers(network.parameters)]
    finally:
        torch.set_num_threads(threads)


def _lbfgs(settings: SolverSettings, network: Network, table: Tensor, report: Report) -> None:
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
        options={"maxiter": settings.max_iter, "maxfun": settings.max_fun, "gtol": settings.tol},
    ).x


def _descend(
    settings: SolverSettings,
    network: Network,
    table: Tensor,
    random: np.random.RandomState,
    report: Report,
) -> None:
    solver = (_Adam if settings.solver == "adam" else _Nesterov)(settings, network)
    schedule = settings.learning_rate if settings.solver == "sgd" else "constant"
    rate = settings.learning_rate_init
    order = np.arange(len(table))
    batch_size = 200 if isinstance(settings.batch_size, str) else int(settings.batch_size)
    batches = torch.from_numpy(order).split(batch_size)  # Views: they follow `order`.
    best_loss, stalled = math.inf, 0
    for epoch in range(1, settings.max_iter + 1):
        order[:] = order[random.permutation(len(order))]
        loss = 0.0
        for batch in batches:
            check_deadline()
            loss += network.backpropagate(table, batch) * batch.shape[0]
            solver.step(rate)
        loss /= len(order)
        report(loss)
        if math.isnan(loss):
            return
        stalled = stalled + 1 if loss > best_loss - settings.tol else 0
        best_loss = min(best_loss, loss)
        if schedule == "invscaling":
            rate = settings.learning_rate_init / (epoch * len(order) + 1) ** settings.power_t
        if stalled > settings.n_iter_no_change:
            if schedule != "adaptive" or rate <= 1e-6:
                return
            rate, stalled = rate / 5, 0


class _Nesterov:
    def __init__(self, settings: SolverSettings, network: Network) -> None:
        self.momentum, self.network = settings.momentum, network
        self.velocity = torch.zeros_like(network.parameters)

    def step(self, rate: float) -> None:
        gradient = self.network.gradient
        self.velocity.mul_(self.momentum).sub_(gradient, alpha=rate)
        self.network.parameters.add_(self.velocity, alpha=self.momentum).sub_(gradient, alpha=rate)


class _Adam:
    def __init__(self, settings: SolverSettings, network: Network) -> None:
        self.settings, self.network, self.steps = settings, network, 0
        self.mean, self.square, self.scale = network.parameters.new_zeros(
            3, len(network.parameters)
        )

    def step(self, rate: float) -> None:
        beta_1, beta_2, gradient = self.settings.beta_1, self.settings.beta_2, self.network.gradient
        self.steps += 1
        self.mean.lerp_(gradient, 1 - beta_1)
        self.square.mul_(beta_2).addcmul_(gradient, gradient, value=1 - beta_2)
        torch.sqrt(self.square, out=self.scale).add_(self.settings.epsilon)
        rate *= math.sqrt(1 - beta_2**self.steps) / (1 - beta_1**self.steps)
        self.network.parameters.addcdiv_(self.mean, self.scale, value=-rate)
