"""A mend for InterpretML's EBM, whose early stopping misses a fit that has diverged."""

import math
from functools import cache, wraps
from typing import Any

from symclass import _compat


@cache
def stop_when_diverged() -> None:
    """Make every EBM of this process stop boosting its pairs soon after their loss becomes NaN.

    InterpretML 0.7.8 goes on for all 50,000 rounds, which takes hours on movement_libras, and then
    returns the best model from before the NaN. This returns the same model.
    """
    step = _compat.EbmBooster.apply_term_update

    @wraps(step)
    def apply_term_update(booster: Any) -> float:
        loss = step(booster)
        # Single features go on: the pairs continue their random stream, and so would change.
        diverged = math.isnan(loss) and any(len(term) > 1 for term in booster.term_features)
        return math.inf if diverged else loss

    _compat.EbmBooster.apply_term_update = apply_term_update
