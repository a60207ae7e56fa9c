"""The test of `shift_test` at level 0.05, stopped as soon as its decision is known.

With 19 replicates it rejects only if the data beat them all. Stopping at the first that they do not
beat gives the same decision from 3.5 replicates on average.
"""

import numpy as np

from phylopower.analyses.shifts.method import MethodStatistic
from phylopower.analyses.shifts.own_null import AgainstOwnNull
from phylopower.analyses.shifts.scenarios import ConstantRates
from phylopower.engine.stages import finished
from phylopower.models.diversification.birth_death.constant_rates import rates_to_simulate
from phylopower.models.diversification.diversified import cut_off
from phylopower.models.diversification.workload import Workload
from phylopower.montecarlo.estimates import succeeded
from phylopower.montecarlo.test import beats_replicates

REPLICATES = 19


class StoppedTest:
    """One data set's test, from the method's own statistic and scenarios."""

    most_failed = REPLICATES - 1  # of the replicates of all nulls, or else no decision is made
    result = None  # the fit from which a test of a trait takes its nulls

    def __init__(self, method, sample, rng):
        self.method, self.rng, self.load = method, rng, Workload.of_sample(sample)
        self.constant = ConstantRates(cut_off(sample), rates_to_simulate(sample))

    def statistic(self, sample):
        if sample is None:
            return np.nan
        return finished(self.method.statistic, sample, self.rng, self.load)

    def beat(self, constant, *samples):
        """For each, 1 if it beats 19 replicates of every null, or NaN if too many fits fail."""
        values = np.array([self.statistic(sample) for sample in samples])
        outcomes, self._failed = np.ones(len(values)), 0
        for null in reversed(self.method.nulls(constant, self.result).values()):
            left, replicates = outcomes == 1, self._replicates(null)
            outcomes[left] = finished(beats_replicates, values[left], replicates, REPLICATES)
        return outcomes if self._failed <= self.most_failed else np.full(len(values), np.nan)

    def rejects(self):
        return self.beat(self.constant, self.constant.like)[0]

    def against_own_nulls(self, shifted, count):
        """As the analysis tests its simulated trees. Failed fits are left out."""
        statistic = AgainstOwnNull(MethodStatistic(self.method, self.load), REPLICATES)
        blocks = shifted.blocks(int(self.rng.integers(2**32)), (), range(count))
        return succeeded(np.array([finished(statistic.of, block).item() for block in blocks]))

    def _replicates(self, null):
        while self._failed <= self.most_failed:
            value = self.statistic(null.draw(self.rng))
            self._failed += np.isnan(value)
            yield _without_stages(value)


def _without_stages(value):
    yield from ()
    return value
