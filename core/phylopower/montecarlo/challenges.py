"""Challenges: a test that rejects is asked again, with an ordinary nuisance allowed for.

A Monte Carlo test is exact when the null model is true, and real data are never that clean. Only
what survives every challenge counts as supported.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from phylopower.engine.stages import Plan
from phylopower.errors import InputError
from phylopower.montecarlo import estimates
from phylopower.montecarlo.estimates import Estimate
from phylopower.montecarlo.experiments import Experiment, Scenario, Statistic, run_experiments
from phylopower.montecarlo.streams import Key
from phylopower.montecarlo.test import DecisionRule, Verdict, magnitude
from phylopower.schema import Schema
from phylopower.trees.clades import Clade

ChallengeName = Literal[
    "measurement_error",
    "outlier",
    "scale",
    "clade_rate",
    "branch_rates",
    "unpainted",
    "neutral_characters",
    "one_clade",
    "hidden_rates",
    "uneven_sampling",
    "diversified_sampling",
]

LABEL = "Challenging the result"
# A challenge that is skipped for this reason casts no doubt on the result.
IS_THE_HYPOTHESIS = "it is the hypothesis itself"
USUAL_REPLICATES = 128  # enough to be sure of a p-value under 0.05, if none of them beats the data
_FIRST_REPLICATES = 32
# Once so many replicates reach the data's statistic, a p-value's error is a quarter of itself.
_ENOUGH_BEATEN = 16


class Challenge(Schema):
    name: ChallengeName
    p_value: Estimate
    survived: bool
    replicates: int
    failed: int = 0
    """Replicates that are left out, because a fit failed."""
    left_out: str | None = None
    """A tip that this test did without."""
    clade: Clade | None = None
    """The clade that it gave a rate or a jump of its own."""
    with_error: bool = False
    """Whether it added a measurement error to the null."""
    most_error: float | None = None
    """The limit on that error, if it had one, as a share of the trait's variance."""


class Challenged(Schema):
    """What the result of a test holds of its challenges."""

    challenges: list[Challenge] = []
    """Run only if the plain test rejects. The nuisance that the data show most comes first."""
    skipped_challenges: dict[ChallengeName, str] = {}
    """Those that could not be run, and why."""

    @property
    def explanation(self) -> Challenge | None:
        """The first challenge that the result did not survive."""
        return next((each for each in self.challenges if not each.survived), None)

    @property
    def cause(self) -> ChallengeName | None:
        """The nuisance to blame. The wrong scale also makes a trait fail other challenges."""
        if self.explanation is None:
            return None
        return "scale" if self.challenges[0].name == "scale" else self.explanation.name

    @property
    def untried(self) -> list[ChallengeName]:
        """The nuisances that could still explain the result, since no challenge ruled them out."""
        return [name for name, why in self.skipped_challenges.items() if why != IS_THE_HYPOTHESIS]

    def challenged(self, plain: Verdict) -> Verdict:
        return "explained otherwise" if plain == "supported" and self.explanation else plain


class Retest(NamedTuple):
    """The data's statistic, and how to simulate it under the null. Large values reject."""

    observed: float
    scenario: Scenario
    statistic: Statistic
    weights: tuple[float, ...] = (1.0,)  # of its first columns, in the number that is tested


def run_challenge(
    rule: DecisionRule, retest: Retest, most: int, seed: int, key: Key, **described: Any
) -> Plan[Challenge]:
    p_value, count, failed = yield from sequential_test(LABEL, rule, retest, most, seed, key)
    survived = rule.rejects(p_value)
    return Challenge(
        p_value=p_value, survived=survived, replicates=count, failed=failed, **described
    )


def sequential_test(
    label: str, rule: DecisionRule, retest: Retest, most: int, seed: int, key: Key
) -> Plan[tuple[Estimate, int, int]]:
    """The p-value, its replicates, and how many of them failed.

    Adds replicates, up to `most`, until the answer is sure (Besag & Clifford 1991).
    A test that could not have rejected, or that has no statistic, is refused: it shows nothing.
    """
    observed, scenario, statistic, weights = retest
    if math.isnan(observed):
        raise InputError("The models have no finite likelihood on these data.")
    null, total = np.empty(0), _FIRST_REPLICATES
    while True:
        count = min(total, most) - len(null)
        experiment = Experiment(scenario, statistic, count, seed, (*key, total))
        (table,) = yield from run_experiments(label, [experiment])
        null, total = np.append(null, (table[:, : len(weights)] * weights).sum(axis=1)), 4 * total
        p_value = estimates.p_value(observed, null)
        beaten = magnitude(p_value) * len(estimates.succeeded(null)) >= _ENOUGH_BEATEN
        is_sure = (p_value.high or 1) < rule.level or (beaten and (p_value.low or 0) > rule.level)
        if is_sure or len(null) >= most:
            break
    failed = estimates.failures(null)
    if not is_sure and len(null) - failed < min(estimates.fewest_replicates(rule.level), len(null)):
        raise InputError(f"A fit failed on {failed:,} of its {len(null):,} replicates.")
    return p_value, len(null), failed


def unfitted(reason: object) -> str:
    """Why a challenge is skipped, from the refusal of its models."""
    return f"it cannot be fitted here. {reason}".rstrip(".")


def largest_p_value(plain: Estimate, challenges: Sequence[Challenge]) -> Estimate:
    """The p-value of the claim that the null is false whatever the nuisance."""
    return max([plain, *(each.p_value for each in challenges)], key=magnitude)
