"""Calibration: a method's threshold comes from simulation, in place of its nominal rule."""

from collections.abc import Mapping

from phylopower.analyses.shifts.sampling.schemas import SamplingChallenge
from phylopower.analyses.shifts.scenarios import MatchedTrees, NeutralTraits, RateShift
from phylopower.montecarlo import estimates
from phylopower.montecarlo.challenges import Challenged
from phylopower.montecarlo.estimates import Estimate
from phylopower.montecarlo.histogram import Histogram, histogram
from phylopower.montecarlo.test import (
    DecisionRule,
    MonteCarloTest,
    PowerPoint,
    magnitude,
    monte_carlo_test,
)
from phylopower.numerics.arrays import Floats
from phylopower.schema import Schema

_NO_THRESHOLD = Estimate(estimate=-1e300, low=-1e300, high=-1e300)


class Null(Schema):
    """One way of simulating data without a shift."""

    label: str
    p_value: Estimate
    threshold: Estimate
    failed: int
    """Replicates that could not be simulated or fitted, or that did not converge."""

    @staticmethod
    def of(rule: DecisionRule, observed: float, scenario: MatchedTrees, draws: Floats) -> "Null":
        return Null(
            label=scenario.label,
            p_value=estimates.p_value(observed, draws),
            threshold=estimates.threshold(draws, rule.level),
            failed=estimates.failures(draws),
        )


class PowerAtShift(PowerPoint):
    label: str
    asymmetry: float
    clade_size: int | None
    """The species in the clade that shifts, where that is held in place of its age."""


class Calibration(Challenged, MonteCarloTest):
    """The power is at the spec's `asymmetry`. With a chosen clade, it is the lower of those for
    the clade's age and for its size."""

    challenges: list[SamplingChallenge] = []  # type: ignore[assignment]
    """Run only if the plain test rejects."""
    statistic: float
    replicates: int
    """For each null and each shift."""
    nulls: dict[str, Null]
    shifts: list[PowerAtShift]
    """The one that gives `power`, then the rest of the curve."""
    histogram: Histogram


def calibrate(
    rule: DecisionRule,
    statistic: float,
    nulls: Mapping[str, MatchedTrees],
    shifts: Mapping[RateShift, MatchedTrees],
    draws: Mapping[str, Floats],
    against_own: Mapping[RateShift, Floats],
) -> Calibration:
    """`draws` has the simulated statistics by name. The first shift has the stated asymmetry.

    A method whose trees each need their own threshold also gives `against_own`, which holds the
    statistics of `AgainstOwnNull`. Its power comes from those.
    """
    stated = [shift for shift in shifts if shift.asymmetry == next(iter(shifts)).asymmetry]
    without = {null.label: draws[name] for name, null in nulls.items()}
    test = monte_carlo_test(rule, statistic, [*without.values()], [draws[s.name] for s in stated])
    by_null = {name: Null.of(rule, statistic, null, draws[name]) for name, null in nulls.items()}
    effects, threshold = against_own or {s: draws[s.name] for s in shifts}, test.threshold
    if against_own:  # these trees have faced neutral traits, so only the other nulls are left
        left = (by_null[name] for name in nulls if not isinstance(nulls[name], NeutralTraits))
        threshold = max((null.threshold for null in left), key=magnitude, default=_NO_THRESHOLD)
    points = {
        shift: PowerAtShift.of(
            effects[shift],
            threshold,
            label=scenario.label,
            asymmetry=shift.asymmetry,
            clade_size=shift.subtree_species or None,
        )
        for shift, scenario in shifts.items()
    }
    weakest = min(stated, key=lambda shift: magnitude(points[shift].power))
    test.power = points[weakest].power
    test.verdict = rule.verdict(test.p_value, test.power)
    if test.verdict != "supported" and rule.is_vague(test.power):
        test.verdict = "this tree cannot tell"
    return Calibration(
        **dict(test),
        statistic=statistic,
        replicates=len(draws[weakest.name]),
        nulls=by_null,
        shifts=[points.pop(weakest), *points.values()],
        histogram=histogram(without | {"with the stated shift": draws[weakest.name]}),
    )
