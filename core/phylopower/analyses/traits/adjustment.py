"""Adjusting Monte Carlo p-values for the number of tests."""

from collections.abc import Sequence

import numpy as np

from phylopower.montecarlo.estimates import ADJUSTMENTS, Estimate


def adjusted(p_values: Sequence[Estimate], method: str) -> list[Estimate]:
    """The ends of their intervals are adjusted in the same way as the estimates."""
    ends = [
        ADJUSTMENTS[method](np.array([getattr(p, end) for p in p_values])).tolist()
        for end in ("estimate", "low", "high")
    ]
    return [Estimate(estimate=p, low=low, high=high) for p, low, high in zip(*ends, strict=True)]
