"""DNNClf, the deep neural network that the paper compares with."""

import io
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from tqdm import tqdm

from symclass._compat import Interval, StrOptions
from symclass.classifiers.base.fitting import all_or_nothing, whole_number
from symclass.classifiers.base.inputs import prediction_data, training_data

__all__ = ["DNNClf"]


_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda values: values,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
}


class DNNClf(ClassifierMixin, BaseEstimator):
    """A dense network, by default of ten hidden layers of 16 units.

    The parameters have the same meaning as in `sklearn.neural_network.MLPClassifier`, and the same
    `random_state` gives both estimators the same initial weights and batches. `learning_rate` is a
    schedule, which only `solver="sgd"` follows. The network does not scale its input.

    Parameters
    ----------
    hidden_layer_sizes, activation, alpha : as in MLPClassifier
        The hidden layers, their activation function, and the L2 penalty on the weights.
    solver, batch_size, learning_rate, learning_rate_init, power_t : as in MLPClassifier
        The optimiser, and the size of its batches and steps.
    momentum, beta_1, beta_2, epsilon : as in MLPClassifier
        `momentum` applies to the solver "sgd", and the others apply to "adam".
    max_iter, tol, n_iter_no_change, max_fun : as in MLPClassifier
        The stopping rule. Reaching `max_iter` raises no warning, so compare it with `n_iter_`.
    class_weight : dict, "balanced" or None
        Weights of the classes. Rows of weight zero are left out.
    verbose : bool
        Show a progress bar.
    random_state : int, RandomState or None
        Seeds the starting weights and the batches.

    Attributes
    ----------
    coefs_, intercepts_ : list
        Each layer's (inputs, units) weights and its biases. A fitted model predicts without torch.
    loss_curve_ : list
        The training loss of each epoch, or of each iteration of L-BFGS.
    n_iter_ : int
        The length of `loss_curve_`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from symclass import DNNClf
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = DNNClf(hidden_layer_sizes=(16,), solver="lbfgs", random_state=0).fit(X, y)
    >>> model.predict_proba(X).shape
    (150, 3)
    """

    _parameter_constraints: ClassVar[dict] = {
        "hidden_layer_sizes": ["array-like", whole_number(1)],
        "activation": [StrOptions(set(_ACTIVATIONS))],
        "solver": [StrOptions({"lbfgs", "sgd", "adam"})],
        "alpha": [Interval(Real, 0, None, closed="left")],
        "batch_size": [StrOptions({"auto"}), whole_number(1)],
        "learning_rate": [StrOptions({"constant", "invscaling", "adaptive"})],
        "learning_rate_init": [Interval(Real, 0, None, closed="neither")],
        "power_t": [Interval(Real, 0, None, closed="left")],
        "max_iter": [whole_number(1)],
        "tol": [Interval(Real, 0, None, closed="left")],
        "momentum": [Interval(Real, 0, 1, closed="both")],
        "beta_1": [Interval(Real, 0, 1, closed="left")],
        "beta_2": [Interval(Real, 0, 1, closed="left")],
        "epsilon": [Interval(Real, 0, None, closed="neither")],
        "n_iter_no_change": [whole_number(1)],
        "max_fun": [whole_number(1)],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
    }

    classes_: np.ndarray

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int = (16,) * 10,
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 1e-3,
        power_t: float = 0.5,
        max_iter: int = 200,
        tol: float = 1e-4,
        momentum: float = 0.9,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: int = 10,
        max_fun: int = 15000,
        class_weight: dict | str | None = None,
        verbose: bool | int = False,
        random_state: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.power_t = power_t
        self.max_iter = max_iter
        self.tol = tol
        self.momentum = momentum
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.n_iter_no_change = n_iter_no_change
        self.max_fun = max_fun
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the network on the numeric rows `X` and the labels `y`. Return the estimator."""
        from symclass.classifiers.dnn.network import train

        rows, labels, weights = training_data(self, X, y, sample_weight)
        if not weights.all():  # A batch in which every weight is zero would have no mean loss.
            rows, labels, weights = rows[weights > 0], labels[weights > 0], weights[weights > 0]
        outputs = len(self.classes_) if len(self.classes_) > 2 else 1
        units = [rows.shape[1], *self._hidden_units(), outputs]
        losses: list[float] = []
        with tqdm(
            total=self.max_iter, desc="DNNClf", unit="epoch", disable=not self.verbose
        ) as bar:

            def report(loss: float) -> None:
                losses.append(loss)
                bar.set_postfix_str(f"loss {loss:.4f}", refresh=False)
                bar.update()

            random = check_random_state(self.random_state)
            layers = train(self, (rows, labels, weights), units, random, report)
        if not all(np.isfinite(layer).all() for layer in layers):
            raise ValueError("The network's weights became infinite. Scale the input.")
        self.coefs_ = [layer[:, :-1].T.copy() for layer in layers]
        self.intercepts_ = [layer[:, -1].copy() for layer in layers]
        self.loss_curve_, self.n_iter_ = losses, len(losses)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the class probabilities, (rows, classes)."""
        values = prediction_data(self, X)
        for coefs, intercepts in zip(self.coefs_[:-1], self.intercepts_[:-1], strict=True):
            values = _ACTIVATIONS[self.activation](values @ coefs + intercepts)
        logits = values @ self.coefs_[-1] + self.intercepts_[-1]
        if len(self.classes_) == 2:
            return expit(np.hstack([-logits, logits]))
        return softmax(logits, axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def dump_weights(self) -> bytes:
        """Return the layers as an npz file. Each is (inputs + 1, units), with the biases last."""
        file = io.BytesIO()
        np.savez(file, *map(np.vstack, zip(self.coefs_, self.intercepts_, strict=True)))
        return file.getvalue()

    def load_weights(self, weights: bytes) -> None:
        """Restore the layers from the result of `dump_weights`."""
        layers = list(np.load(io.BytesIO(weights), allow_pickle=False).values())
        self.coefs_ = [layer[:-1] for layer in layers]
        self.intercepts_ = [layer[-1] for layer in layers]

    def _hidden_units(self) -> list[int]:
        sizes = np.atleast_1d(self.hidden_layer_sizes)
        if sizes.ndim != 1 or sizes.dtype.kind not in "iu" or not sizes.size or sizes.min() < 1:
            raise ValueError(
                "The 'hidden_layer_sizes' parameter of DNNClf must hold one or more positive "
                f"integers. Got {self.hidden_layer_sizes!r} instead."
            )
        return sizes.tolist()
