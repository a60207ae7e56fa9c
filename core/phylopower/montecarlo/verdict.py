"""From a test's p-value and its power to one of three answers."""

import math
from collections.abc import Iterable
from typing import Literal

from phylopower.montecarlo.estimates import Estimate

Verdict = Literal["supported", "not supported, and the test had power", "this tree cannot tell"]
ENOUGH_POWER = 0.8


def verdict_of(
    p_value: Estimate,
    power: Estimate,
    level: float,
    enough: float = ENOUGH_POWER,
    refuted: bool = False,
) -> Verdict:
    """Rejecting the null is no support for an alternative that the data have `refuted`."""
    if rejects(p_value, level) and not refuted:
        return "supported"
    if (power.estimate or 0.0) >= enough:
        return "not supported, and the test had power"
    return "this tree cannot tell"


def rejects(p_value: Estimate, level: float) -> bool:
    return magnitude(p_value) <= level * (1 + 1e-9)


def most_cautious(estimates: Iterable[Estimate]) -> Estimate:
    """The largest of several nulls' p-values or thresholds: the test must reject them all."""
    return max(estimates, key=magnitude)


def magnitude(estimate: Estimate) -> float:
    """What could not be estimated counts as infinite."""
    return math.inf if estimate.estimate is None else estimate.estimate
