"""Testing whether our implementations are equivalent to the libraries that the paper used."""

import math
import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from symclass.registry import REGISTRY, Space, final_step, on_backend
from symclass.search.evaluation import Protocol
from symclass.search.trials import derive_seed
from symclass.tables.dataset import Dataset

# The margins of equivalence, which were set before any result was seen.
SCORE_MARGIN = 0.02  # Balanced accuracy on the test fold.
LOSS_MARGIN = 0.03  # Training loss, in nats.
SIZE_MARGIN = 0.10  # A proportion of the library's mean size.
# The paper's ranges without their costly ends, so that the libraries finish in minutes.
_NARROWED: dict[str, Space] = {
    "GPLearnClf": {"n_pop": {"low": 20, "high": 80}, "n_gens": {"low": 20, "high": 40}},
    "CartesianClf": {"maxiter": {"low": 10, "high": 200, "log": True}},
    "DNN": {},
}


def paired_fits(
    classifier: str, name: str, dataset: Dataset, seed: int, splits: int, repeats: int = 10
) -> pd.DataFrame:
    """Fit the library once and our implementation `repeats` times, on each of `splits` splits.

    All fits on a split share one random draw of parameters. `name` is the dataset's name. Returns
    a row for each fit, with its `side`, test `score`, training `loss` and `size`.
    """
    entry = REGISTRY[classifier].changed(space=_NARROWED[classifier])
    rows = []
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        for split in range(splits):
            split_seed = derive_seed(seed, name, split)
            protocol = Protocol("paper", dataset, split_seed)
            params = _draw_parameters(entry.space, derive_seed(split_seed, "params"))
            # Every fit has its own seed. With MLPClassifier's, DNNClf would agree by construction.
            seeds = [derive_seed(split_seed, "fit", number) for number in range(repeats + 1)]
            models = [("library", _library_model(classifier, params, seeds[0]))]
            models += [("ours", entry.build(params, fit_seed)) for fit_seed in seeds[1:]]
            for side, model in models:
                key = {"classifier": classifier, "dataset": name, "split": split, "side": side}
                rows.append(key | _measure(protocol, model))
    return pd.DataFrame(rows)


def _draw_parameters(space: Space, seed: int) -> dict[str, Any]:
    rng = np.random.RandomState(seed)
    params = {}
    for name, values in space.items():
        if "choices" in values:
            params[name] = values["choices"][rng.randint(len(values["choices"]))]
        elif values.get("log"):
            exponent = rng.uniform(math.log(values["low"]), math.log(values["high"]))
            params[name] = round(math.exp(exponent))
        else:
            params[name] = rng.randint(values["low"], values["high"] + 1)
    return params


def _library_model(classifier: str, params: dict[str, Any], seed: int) -> Any:
    if classifier == "DNN":
        network = MLPClassifier(hidden_layer_sizes=(16,) * 10, random_state=seed, **params)
        return make_pipeline(StandardScaler(), network)
    return on_backend(REGISTRY[classifier], "library").build(params, seed)


def _measure(protocol: Protocol, model: Any) -> dict[str, float]:
    fit = protocol.final_fit(model)
    fitted = final_step(fit.model)
    # MLPClassifier keeps no loss curve under L-BFGS.
    loss = fitted.loss_ if isinstance(fitted, MLPClassifier) else fitted.loss_curve_[-1]
    # Both networks have the same number of weights, so their iterations stand for their size.
    size = fitted.n_iter_ if fit.n_nodes is None else fit.n_nodes
    return {"score": protocol.score(fit), "loss": loss, "size": size}


def agreement(fits: pd.DataFrame) -> pd.DataFrame:
    """Return the mean paired difference, ours minus the library's, for each classifier and measure.

    `fits` are from `paired_fits`. A pair is one library fit and the mean of our fits on its split.
    The two agree if the 90% t interval lies within the margin: the two one-sided tests at 5%.
    """
    rows = []
    for classifier, group in fits.groupby("classifier", sort=False):
        for measure in ("score", "loss", "size"):
            pairs = group.pivot_table(measure, ["dataset", "split"], "side")
            differences = pairs["ours"] - pairs["library"]
            mean = differences.mean()
            radius = stats.t.ppf(0.95, len(pairs) - 1) * differences.sem()
            library = pairs["library"].mean()
            margins = {"score": SCORE_MARGIN, "loss": LOSS_MARGIN, "size": SIZE_MARGIN * library}
            rows.append(
                {
                    "classifier": classifier,
                    "measure": measure,
                    "pairs": len(pairs),
                    "library": library,
                    "ours": pairs["ours"].mean(),
                    "difference": mean,
                    "low": mean - radius,
                    "high": mean + radius,
                    "margin": margins[measure],
                    "agrees": abs(mean) + radius < margins[measure],
                }
            )
    return pd.DataFrame(rows)
