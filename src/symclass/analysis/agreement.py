"""Whether our implementations and the libraries are equivalent, within margins set beforehand."""

import pandas as pd
from scipy import stats

SCORE_MARGIN = 0.02  # balanced accuracy on the test fold
LOSS_MARGIN = 0.03  # training loss, in nats
SIZE_MARGIN = 0.10  # as a share of the library's mean


def agreement(fits: pd.DataFrame) -> pd.DataFrame:
    """The paired difference, ours less the library's, for each classifier and measure.

    A pair is one library fit and the mean of our fits on its split. The two sides agree if the 90%
    t interval lies within the margin, which is the two one-sided tests at 5%.
    """
    rows = []
    for classifier, group in fits.groupby("classifier", sort=False):
        for measure in ("score", "loss", "size"):
            pairs = group.pivot_table(measure, ["dataset", "split"], "side")
            differences, library = pairs["ours"] - pairs["library"], pairs["library"].mean()
            margin = {"score": SCORE_MARGIN, "loss": LOSS_MARGIN, "size": SIZE_MARGIN * library}
            reach = stats.t.ppf(0.95, len(pairs) - 1) * differences.sem()
            rows.append(
                {
                    "classifier": classifier,
                    "measure": measure,
                    "pairs": len(pairs),
                    "library": library,
                    "ours": pairs["ours"].mean(),
                    "difference": differences.mean(),
                    "low": differences.mean() - reach,
                    "high": differences.mean() + reach,
                    "margin": margin[measure],
                    "agrees": abs(differences.mean()) + reach < margin[measure],
                }
            )
    return pd.DataFrame(rows)
