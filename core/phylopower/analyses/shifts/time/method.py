"""A change of the speciation rate through time, as a method of `shift_test` and `shift_power`."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from phylopower.analyses.shifts.method import NOMINAL_LEVEL, Finding, Fitted, Method, subtree_rates
from phylopower.analyses.shifts.scenarios import ConstantRates, MatchedTrees, RateShift
from phylopower.analyses.shifts.time import report
from phylopower.analyses.shifts.time.scenarios import (
    AGES,
    GammaAndLineages,
    Rescaled,
    Slowdown,
    has_one_tip_for_each_group,
)
from phylopower.analyses.shifts.time.schemas import (
    Gamma,
    Lineages,
    TimeModel,
    TimeOptions,
    TimeResult,
)
from phylopower.engine.stages import Plan, one_task
from phylopower.models.diversification.sample import SampledTree, unit_ages
from phylopower.models.diversification.time_varying.lineages import gamma, lineages, split_ages
from phylopower.models.diversification.workload import Workload
from phylopower.montecarlo import estimates
from phylopower.montecarlo.estimates import Estimate
from phylopower.montecarlo.experiments import Experiment, run_experiments
from phylopower.montecarlo.test import DecisionRule

if TYPE_CHECKING:
    from phylopower.models.diversification.time_varying.likelihood import Fit

_MOST_TREES = 10_000  # for gamma and the band, since each keeps a whole curve


class Time(Method[TimeOptions, TimeResult]):
    name, title, tests = "time", "Time trend", ("time",)
    locates_shifts, shifts_a_clade, misled_by_diversified_sampling = False, False, True
    effect_name = "The speciation rate at the root over that at the present"
    default_replicates = 1000
    citations = ("rabosky2008", "pybus2000")
    describe, methods_text = staticmethod(report.describe), staticmethod(report.methods_text)
    statistic_name = "likelihood ratio δ of a changing speciation rate"
    hypotheses = "a constant one", "a speciation rate that changes"
    detection_note = (
        "The test of change through time looks for no clade, so it shows how often a clade's shift "
        "passes for a change in the whole tree."
    )

    def fit(self, sample: SampledTree, seed: int) -> Plan[Fitted[TimeResult]]:
        return one_task("Fitting", self.fit_seconds(Workload.of_sample(sample)), _fit, sample)

    def examine(self, sample: SampledTree, rng: Generator, load: Workload) -> Plan[Finding | None]:
        return one_task("Fitting", self.seconds(load), _finding, sample)

    def statistic(self, sample: SampledTree, rng: Generator, load: Workload) -> Plan[float]:
        return one_task("Fitting", self.seconds(load), _statistic, sample)

    def seconds(self, load: Workload) -> float:
        return (5e-4 + 4e-6 * load.tips) * (1 - 0.3 * math.log(load.sampling))

    def fit_seconds(self, load: Workload) -> float:
        return 0.005 + 13 * self.seconds(load)

    def nulls(self, constant: ConstantRates, result: TimeResult) -> dict[str, MatchedTrees]:
        return {"constant_rates": Rescaled(constant.like, constant.rates)}

    def effects(self, shifts: list[RateShift]) -> list[RateShift]:
        """The question is whether speciation slowed, so 2 and 0.5 both stand for a halving."""
        folds = dict.fromkeys(max(each.asymmetry, 1 / each.asymmetry) for each in shifts)
        return [RateShift(fold, None) for fold in folds]

    def shifted(
        self, constant: ConstantRates, result: TimeResult, shift: RateShift
    ) -> MatchedTrees:
        turnover = min(1.0, constant.rates.extinction / constant.rates.speciation)
        return Slowdown(constant.like, shift.asymmetry, turnover)

    def beside_calibration(
        self, rule: DecisionRule, null: Experiment, result: TimeResult
    ) -> Plan[TimeResult]:
        """gamma's test and the band of lineages, from the same trees."""
        count = min(null.replicates, _MOST_TREES)
        experiment = null._replace(statistic=GammaAndLineages(), replicates=count)
        (table,) = yield from run_experiments("Counting lineages", [experiment])
        table = table[~np.isnan(table[:, 0])]
        if len(table) == 0:
            return result
        p_value = estimates.p_value(-result.gamma.observed, -table[:, 0])
        upper = estimates.threshold(-table[:, 0], rule.level)
        value, low, high = (end and -end for end in (upper.estimate, upper.high, upper.low))
        threshold = Estimate(estimate=value, low=low, high=high)
        tested = {"p_value": p_value, "threshold": threshold, "slowdown": rule.rejects(p_value)}
        band = [
            Estimate(estimate=middle, low=low, high=high)
            for middle, low, high in np.quantile(table[:, 1:], [0.5, 0.025, 0.975], axis=0).T
        ]
        return result.model_copy(
            update={
                "gamma": result.gamma.model_copy(update=tested),
                "lineages": result.lineages.model_copy(update={"simulated": band}),
            }
        )


def _delta(constant: "Fit", changing: "Fit") -> float:
    return 2 * (changing.log_likelihood - constant.log_likelihood)


def _trusted(constant: "Fit", changing: "Fit") -> float:
    delta = _delta(constant, changing)
    return delta if constant.converged and changing.converged and delta < math.inf else math.nan


def _nominal_p_value(delta: float) -> float:
    """By χ² with one degree of freedom."""
    return math.erfc(math.sqrt(delta / 2))


def _statistic(sample: SampledTree) -> float:
    from phylopower.models.diversification.time_varying.likelihood import Likelihood

    return _trusted(*Likelihood(sample).fit_models())


def _finding(sample: SampledTree) -> Finding | None:
    from phylopower.models.diversification.time_varying.likelihood import Likelihood

    constant, changing = Likelihood(sample).fit_models()
    if not math.isfinite(delta := _delta(constant, changing)):
        return None
    middles = unit_ages(sample.tree) + sample.tree.length / (2 * sample.tree.height)
    return Finding(
        significant=(_nominal_p_value(delta) < NOMINAL_LEVEL,),
        statistics=(delta,),
        rates=subtree_rates(sample, changing.speciation * np.exp(changing.decline * middles)),
        converged=constant.converged and changing.converged,
    )


def _fit(sample: SampledTree) -> Fitted[TimeResult]:
    from phylopower.models.diversification.time_varying.likelihood import Likelihood

    likelihood, ages = Likelihood(sample), split_ages(sample)
    constant, changing = likelihood.fit_models()
    delta, observed = _delta(constant, changing), gamma(ages)
    # A diversified tree is fitted up to its youngest split, and the trend goes on from there.
    stretch = 1 + sample.cut / sample.tree.height
    interval = likelihood.interval(constant, changing)
    result = TimeResult(
        models={"constant": _model(constant, 2, stretch), "changing": _model(changing, 3, stretch)},
        ratio=Estimate(**{key: end and end**stretch for key, end in interval}),
        delta=delta,
        nominal_p_value=_nominal_p_value(delta),
        gamma=Gamma(observed=observed, nominal_p_value=math.erfc(-observed / math.sqrt(2)) / 2),
        lineages=Lineages(
            ages=(AGES * ages[0]).tolist(), observed=lineages(ages, AGES * ages[0]).tolist()
        ),
        sampled_at_random=sample.sampling < 1 and sample.fractions is None and not sample.living,
        one_tip_for_each_group=has_one_tip_for_each_group(sample),
        extrapolated=sample.cut > 0,
    )
    return Fitted(result, _trusted(constant, changing))


def _model(fit: "Fit", k: int, stretch: float) -> TimeModel:
    return TimeModel(
        log_likelihood=fit.log_likelihood,
        k=k,
        aic=2 * (k - fit.log_likelihood),
        speciation_at_root=fit.speciation * math.exp(fit.decline),
        speciation_at_present=fit.speciation * math.exp(fit.decline * (1 - stretch)),
        extinction=fit.extinction,
        converged=fit.converged,
    )
