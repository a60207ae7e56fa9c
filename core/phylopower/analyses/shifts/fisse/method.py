"""FiSSE as a method of `shift_test` and `shift_power`.

How large a difference between the states' tip rates arises by chance depends on the tree. So it is
divided by its standard deviation among that tree's neutral traits. One threshold then serves both
the user's tree and the simulated trees that give the power.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from phylopower.analyses.shifts.fisse import report
from phylopower.analyses.shifts.fisse.schemas import FisseOptions, FisseResult
from phylopower.analyses.shifts.method import NOMINAL_LEVEL, Finding, Fitted
from phylopower.analyses.shifts.neutral_null import NeutralFit, NeutralNullMethod
from phylopower.analyses.shifts.scenarios import about_as_rare
from phylopower.analyses.shifts.trait_method import too_much_turnover
from phylopower.analyses.shifts.trait_report import trait_history
from phylopower.engine.stages import Plan, one_task
from phylopower.errors import InputError
from phylopower.models.diversification.sample import SampledTree
from phylopower.models.diversification.sse.constraints import MOST_TURNOVER
from phylopower.models.diversification.sse.fisse import mean_rates, tip_rates
from phylopower.models.diversification.workload import Workload
from phylopower.montecarlo.histogram import histogram
from phylopower.montecarlo.streams import stream
from phylopower.numerics.arrays import Floats

_BATCH = 199  # neutral traits for a simulated data set
_USERS_BATCHES = 5
_MOST_TRIES = 125  # for each trait of a batch, roughly, before `neutral_states` gives up
_FEWEST = 39  # with fewer, no two-sided p-value reaches 0.05


class Fisse(NeutralNullMethod[FisseOptions, FisseResult]):
    name, title, tests = "fisse", "FiSSE", ("fisse",)
    default_replicates = 500
    citations = ("rabosky2017",)
    describe, methods_text = staticmethod(report.describe), staticmethod(report.methods_text)
    statistic_name = "standardised difference in tip rates"
    detection_note = (
        "FiSSE detects it if its two-sided p-value among neutral traits is at most 0.05."
    )
    scoring_note = "FiSSE's rates are the mean tip rates of the two states."

    def fit(self, sample: SampledTree, seed: int) -> Plan[Fitted[FisseResult]]:
        return one_task("Fitting", self.fit_seconds(Workload.of_sample(sample)), _fit, sample, seed)

    def examine(self, sample: SampledTree, rng: Generator, load: Workload) -> Plan[Finding | None]:
        return one_task("Fitting", self.seconds(load), _finding, sample, rng)

    def statistic(self, sample: SampledTree, rng: Generator, load: Workload) -> Plan[float]:
        finding = yield from self.examine(sample, rng, load)
        return finding.statistics[0] if finding else math.nan

    def seconds(self, load: Workload) -> float:
        each_piece = 3e-4 + 3e-5 * min(load.turnover, MOST_TURNOVER)
        # A few changes seldom fall deep in a large tree, so most neutral traits are then too rare.
        tries = min(load.tips / (30 * load.changes), _MOST_TRIES)
        return 1.3e-3 + (1.4e-5 + 1.5e-8 * _BATCH * tries) * load.tips + load.pieces * each_piece

    def fit_seconds(self, load: Workload) -> float:
        return 0.02 + _USERS_BATCHES * self.seconds(load)


class _Comparison(NamedTuple):
    neutral: NeutralFit
    tip_rates: Floats
    rates: tuple[float, float]
    differences: Floats  # Λ1 − Λ0 of each neutral trait, less the real trait's

    @property
    def score(self) -> float:
        """0 on a tree whose tips all have one rate."""
        spread = float(self.differences.std(ddof=1))
        return -float(self.differences.mean()) / spread if spread > self.rounding else 0.0

    @property
    def p_value(self) -> float:
        tails = (int(np.sum(side * self.differences >= -self.rounding)) for side in (1, -1))
        return min(1.0, 2 * (1 + min(tails)) / (1 + len(self.differences)))

    @property
    def rounding(self) -> float:
        return 1e-9 * max(self.rates)


def _compare(sample: SampledTree, rng: Generator, batches: int) -> _Comparison:
    from phylopower.models.diversification.sse.bisse import Likelihood
    from phylopower.models.diversification.sse.simulation import neutral_states

    likelihood = Likelihood(sample)
    if not (fits := likelihood.fit_models(["V"])):
        raise too_much_turnover("FiSSE's neutral trait", likelihood)
    assert sample.states is not None
    neutral, rates = NeutralFit.of(likelihood, fits["V"]), tip_rates(sample.tree, sample.cut)
    like = neutral.transitions, neutral.root_in_state_0, about_as_rare(sample.state_counts[:2])
    drawn = (neutral_states(rng, sample, *like, _BATCH, _FEWEST // batches) for _ in range(batches))
    means = [mean_rates(rates, states) for states in drawn]
    (zeros, ones), (zero, one) = np.hstack(means), map(float, mean_rates(rates, sample.states))
    if len(zeros) < _FEWEST:
        raise InputError(
            "FiSSE needs neutral traits whose rarer state is about as rare as this trait's, and "
            f"only {len(zeros)} could be simulated on this tree.",
            "trait",
        )
    return _Comparison(neutral, rates, (zero, one), ones - zeros - (one - zero))


def _finding(sample: SampledTree, rng: Generator) -> Finding | None:
    if 0 in sample.state_counts[:2]:  # the sampling of a simulated tree has left out a state
        return None
    try:
        found = _compare(sample, rng, 1)
    except InputError:
        return None
    return Finding((found.p_value <= NOMINAL_LEVEL,), (abs(found.score),), found.rates)


def _fit(sample: SampledTree, seed: int) -> Fitted[FisseResult]:
    found = _compare(sample, stream(seed, "fisse"), _USERS_BATCHES)
    changes, drawing = trait_history(sample)
    by_state = {
        name: found.tip_rates[sample.states == i] for i, name in enumerate(sample.state_names)
    }
    result = FisseResult(
        trait=sample.trait,
        states=sample.state_names,
        tips=sample.state_counts,
        changes=changes,
        neutral=found.neutral,
        rates=found.rates,
        score=found.score,
        nominal_p_value=found.p_value,
        neutral_traits=len(found.differences),
        tip_rates=histogram(by_state, 20),
        drawing=drawing,
    )
    return Fitted(result, abs(found.score))
