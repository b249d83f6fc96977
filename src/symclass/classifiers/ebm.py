"""A patch for InterpretML's EBM, whose early stopping does not notice a fit that has diverged."""

import math
from functools import cache, wraps
from typing import Any

from symclass import _compat


@cache
def stop_when_diverged() -> None:
    """Make every EBM in this process stop boosting its interactions once their loss becomes NaN.

    InterpretML 0.7.8 goes on for all 50,000 rounds, which takes hours on the dataset
    movement_libras. It then returns the best model from before the NaN. With this patch it returns
    the same model soon after the NaN.
    """
    step = _compat.EbmBooster.apply_term_update

    @wraps(step)
    def apply_term_update(booster: Any) -> float:
        loss = step(booster)
        # Main effects are not stopped. The interactions continue from their random state, so
        # stopping them early would change the model.
        diverged = math.isnan(loss) and any(len(term) > 1 for term in booster.term_features)
        return math.inf if diverged else loss

    _compat.EbmBooster.apply_term_update = apply_term_update
