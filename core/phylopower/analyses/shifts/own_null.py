"""The power of a test against neutral traits, whose threshold belongs to the tree.

A tree with a real effect has uneven rates, so neutral traits score higher on it than on an even
one. The user's threshold therefore does not serve a simulated tree, and each is given its own.
"""

import math
from dataclasses import dataclass

import numpy as np

from phylopower.analyses.shifts.method import MethodStatistic
from phylopower.analyses.shifts.neutral_null import NeutralFit
from phylopower.analyses.shifts.scenarios import MatchedTrees, NeutralTraits, Replicate
from phylopower.engine.costs import Cost
from phylopower.engine.stages import Plan, one_task
from phylopower.models.diversification.sample import SampledTree
from phylopower.montecarlo.estimates import fewest_replicates
from phylopower.montecarlo.experiments import Experiment, Statistic
from phylopower.montecarlo.streams import stream
from phylopower.montecarlo.test import beats_replicates
from phylopower.numerics.arrays import Floats

_FEWEST_TREES = 10


@dataclass(frozen=True)
class AgainstOwnNull(Statistic):
    """A tree's statistic if it beats that of every neutral trait, and otherwise minus infinity."""

    plain: MethodStatistic
    traits: int  # the fewest with which a test at the level is exact
    columns = 1

    def of(self, block: Replicate) -> Plan[Floats]:
        own = yield from self.plain.of(block)
        if math.isnan(own.item()):
            return own
        seconds = self.plain.method.seconds(self.plain.load)
        neutral = yield from one_task("Fitting", seconds, _neutral_traits, block, 2 * self.traits)
        # Half of the traits are spares, which replace any whose fit fails.
        replicates = (self.plain.value(block._replace(sample=sample)) for sample in neutral)
        outcome = yield from beats_replicates(own, replicates, self.traits)
        return np.select([outcome == 1, outcome == 0], [own, -np.inf], np.nan)

    def cost(self, scenario: MatchedTrees) -> Cost:
        """A tree that beats its traits needs them all, and any other tree needs only a few."""
        return Cost(each=(2 + 2 * self.traits / 3) * self.plain.cost(scenario).each)

    def stored_bytes(self) -> float:
        return 5000 + (70 + 20 * self.traits) * self.plain.load.tips


def _neutral_traits(block: Replicate, count: int) -> list[SampledTree | None]:
    from phylopower.models.diversification.sse.bisse import Likelihood

    assert block.sample is not None
    likelihood, rng = Likelihood(block.sample), stream(block.seed, *block.key, "neutral traits")
    if not (fits := likelihood.fit_models(["V"])):
        return []
    null = NeutralTraits(block.sample, NeutralFit.of(likelihood, fits["V"]).process(block.sample))
    return [null.draw(rng) for _ in range(count)]


def against_own_null(experiment: Experiment, level: float) -> Experiment:
    """The same experiment on its first quarter of trees, since each now needs many fits."""
    assert isinstance(experiment.statistic, MethodStatistic)
    count = min(max(experiment.replicates // 4, _FEWEST_TREES), experiment.replicates)
    statistic = AgainstOwnNull(experiment.statistic, fewest_replicates(level))
    return experiment._replace(statistic=statistic, replicates=count)
