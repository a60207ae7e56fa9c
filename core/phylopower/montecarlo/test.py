"""The one Monte Carlo test: from simulated statistics to a verdict, and to a power curve."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from phylopower.engine.stages import Plan
from phylopower.errors import InputError
from phylopower.montecarlo import estimates
from phylopower.montecarlo.estimates import Estimate
from phylopower.numerics.arrays import Floats
from phylopower.schema import Schema

Verdict = Literal[
    "supported",
    "explained otherwise",
    "not supported, and the test had power",
    "this tree cannot tell",
]


class DecisionRule(Schema):
    """The spec keys by which a p-value and a power become a verdict."""

    level: float = Field(default=0.05, gt=0, le=0.5, title="Significance level")
    """The test's false-positive rate."""
    target_power: float = Field(default=0.8, gt=0, lt=1)
    """The power that counts as enough."""

    def rejects(self, p_value: Estimate) -> bool:
        return magnitude(p_value) <= self.level * (1 + 1e-9)

    def is_close(self, p_value: Estimate) -> bool:
        """Whether another seed could put it on the other side of the level."""
        return (p_value.low or 0) < self.level < (p_value.high or 0)

    def is_vague(self, power: Estimate) -> bool:
        """Whether a power seems enough, but rests on so few replicates that it may be far lower."""
        is_enough = (power.estimate or 0.0) >= self.target_power
        return is_enough and power.low is not None and power.low < self.target_power / 2

    def verdict(self, p_value: Estimate, power: Estimate, refuted: bool = False) -> Verdict:
        """Rejecting the null is no support for an alternative that the data have `refuted`."""
        if self.rejects(p_value) and not refuted:
            return "supported"
        if (power.estimate or 0.0) >= self.target_power:
            return "not supported, and the test had power"
        return "this tree cannot tell"

    def check_replicates(self, count: int, remedy: str = "", key: str = "replicates") -> None:
        if count < (fewest := estimates.fewest_replicates(self.level)):
            needs = (
                f"A test at level {self.level:g} needs at least {fewest:,} {key.replace('_', ' ')}"
            )
            raise InputError(f"{needs}, not {count:,}. {remedy}".strip(), key)


class MonteCarloTest(Schema):
    """What every test's result holds."""

    verdict: Verdict
    p_value: Estimate
    threshold: Estimate
    """The value that the statistic must exceed."""
    power: Estimate


def monte_carlo_test(
    rule: DecisionRule,
    observed: float,
    nulls: Sequence[Floats],
    effects: Sequence[Floats],
    refuted: bool = False,
) -> MonteCarloTest:
    """From the statistic under each null scenario, and under each scenario with an effect.

    The test must reject every null, and its power is that at the effect which it finds least often.
    """
    p_value = max((estimates.p_value(observed, null) for null in nulls), key=magnitude)
    threshold = max((estimates.threshold(null, rule.level) for null in nulls), key=magnitude)
    power = min((estimates.power(effect, threshold) for effect in effects), key=magnitude)
    verdict = rule.verdict(p_value, power, refuted)
    return MonteCarloTest(verdict=verdict, p_value=p_value, threshold=threshold, power=power)


def beats_replicates(
    observed: Floats, replicates: Iterable[Plan[float]], count: int
) -> Plan[Floats]:
    """For each statistic, 1 if it exceeds the first `count` replicates that succeed, or else 0.

    With the fewest replicates that a level allows, that is the whole test. So it can stop at the
    first replicate that is as large. The answer is NaN for a statistic that is NaN, and where the
    replicates run out before it is known.
    """
    outcomes, waiting = np.where(np.isnan(observed), np.nan, 1.0), iter(replicates)
    while count and (outcomes == 1).any():
        if (replicate := next(waiting, None)) is None:
            return np.where(outcomes == 1, np.nan, outcomes)
        value = yield from replicate
        outcomes[value >= observed - estimates.TIE] = 0.0
        count -= not math.isnan(value)
    return outcomes


def magnitude(estimate: Estimate) -> float:
    """The estimate as a number to sort by. One that could not be made counts as infinite."""
    return math.inf if estimate.estimate is None else estimate.estimate


class PowerPoint(Schema):
    """Subclasses add the keys that say which effect was simulated."""

    power: Estimate
    failed: int = 0
    """Replicates that are left out, because they could not be simulated or fitted."""

    @classmethod
    def of(cls, statistics: Floats, threshold: Estimate, **effect: Any) -> Self:
        power = estimates.power(statistics, threshold)
        return cls(power=power, failed=estimates.failures(statistics), **effect)


def crossing(
    positions: Sequence[float], points: Sequence[PowerPoint], target: float
) -> list[float | None]:
    """Where the power, the top of its band and the foot of its band first reach the target."""

    def first(end: str) -> float | None:
        heights = [getattr(point.power, end) or 0.0 for point in points]
        if heights[0] >= target:
            return positions[0]
        for (left, below), (right, above) in pairwise(zip(positions, heights, strict=True)):
            if above >= target:
                return left + (right - left) * (target - below) / (above - below)
        return None

    return [first("estimate"), first("high"), first("low")]
