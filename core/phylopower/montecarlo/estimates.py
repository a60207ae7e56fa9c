"""Proportions, p-values, thresholds and power, each with its 95% Monte Carlo interval.

A NaN statistic is a failed replicate. It is left out here; the analysis counts and shows it.
"""

import math

import numpy as np

from phylopower.numerics.arrays import Bools, Floats
from phylopower.schema import Schema

Z95 = 1.959963984540054

# Nested models put much mass at a statistic of 0, which the searches find only to rounding.
TIE = 1e-6


class Estimate(Schema):
    """A number and its interval. An end that is open or was not computed is null."""

    estimate: float | None
    low: float | None = None
    high: float | None = None


def proportion(hits: int, trials: int) -> Estimate:
    """Wilson's score interval."""
    if trials == 0:
        return Estimate(estimate=None)
    centre = (hits + Z95**2 / 2) / (trials + Z95**2)
    half = Z95 * math.sqrt(hits * (trials - hits) / trials + Z95**2 / 4) / (trials + Z95**2)
    return Estimate(
        estimate=hits / trials,
        low=centre - half if hits > 0 else 0.0,
        high=centre + half if hits < trials else 1.0,
    )


def share(hits: Bools) -> Estimate:
    return proportion(int(np.count_nonzero(hits)), hits.size)


def succeeded(statistics: Floats) -> Floats:
    return statistics[~np.isnan(statistics)]


def failures(statistics: Floats) -> int:
    return int(np.count_nonzero(np.isnan(statistics)))


def p_value(observed: float, null: Floats) -> Estimate:
    """(1 + replicates at least as large) / (1 + replicates)."""
    null = succeeded(null)
    return proportion(1 + int(np.count_nonzero(null >= observed - TIE)), 1 + null.size)


def is_floor(p_value: Estimate) -> bool:
    """Whether it is the smallest that its replicates can give, as its interval reveals."""
    return bool(p_value.estimate and p_value == proportion(1, round(1 / p_value.estimate)))


def fewest_replicates(level: float) -> int:
    """With fewer, no p-value can be as small as the level."""
    return math.ceil(1 / level - 1e-9) - 1


def threshold(null: Floats, level: float) -> Estimate:
    """The order statistic that a statistic must exceed for its p-value to be at most `level`."""
    descending = np.sort(succeeded(null))[::-1]
    rank = math.floor(level * (descending.size + 1) + 1e-9)
    spread = math.ceil(Z95 * math.sqrt(descending.size * level * (1 - level)))

    # The normal approximation can leave the upper end open where the largest value would bound it.
    top = 1 if (1 - level) ** descending.size <= 0.025 else 0

    def at(rank: int) -> float | None:
        return float(descending[rank - 1]) if 1 <= rank <= descending.size else None

    return Estimate(estimate=at(rank), low=at(rank + spread), high=at(max(rank - spread, top)))


def power(alternative: Floats, cutoff: Estimate) -> Estimate:
    """The share of statistics above the threshold.

    Its binomial error and the threshold's own error are independent, so they add in quadrature.
    """
    alternative = succeeded(alternative)
    if cutoff.estimate is None or alternative.size == 0:
        return Estimate(estimate=None)
    binomial = share(alternative > cutoff.estimate + TIE)
    value, low, high = binomial.estimate or 0.0, binomial.low or 0.0, binomial.high or 0.0
    least = 0.0 if cutoff.high is None else np.mean(alternative > cutoff.high + TIE)
    most = 1.0 if cutoff.low is None else np.mean(alternative > cutoff.low + TIE)
    return Estimate(
        estimate=value,
        low=max(0.0, value - math.hypot(value - low, value - least)),
        high=min(1.0, value + math.hypot(high - value, most - value)),
    )


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    scaled = p_values[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[np.argsort(order)]


def benjamini_hochberg(p_values: Floats) -> Floats:
    order = np.argsort(-p_values)
    scaled = p_values[order] * len(order) / np.arange(len(order), 0, -1)
    return np.minimum.accumulate(scaled)[np.argsort(order)]


ADJUSTMENTS = {"holm": holm, "fdr": benjamini_hochberg}
