"""BiSSE as a method of `shift_test` and `shift_power`."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from phylopower.analyses.shifts.bisse import report
from phylopower.analyses.shifts.bisse.schemas import (
    BisseModel,
    BisseOptions,
    BisseResult,
    NominalTest,
)
from phylopower.analyses.shifts.method import NOMINAL_LEVEL, Finding, Fitted
from phylopower.analyses.shifts.scenarios import (
    ConstantRates,
    FittedBisse,
    MatchedTrees,
)
from phylopower.analyses.shifts.trait_method import TraitMethod, too_much_turnover
from phylopower.analyses.shifts.trait_report import trait_history
from phylopower.engine.checkpoints import Checkpoint, in_steps
from phylopower.engine.stages import TASK_SECONDS, Plan, Task, together
from phylopower.models.diversification.sample import SampledTree
from phylopower.models.diversification.sse import constraints
from phylopower.models.diversification.sse.process import BisseProcess
from phylopower.models.diversification.workload import Workload
from phylopower.montecarlo.estimates import Estimate

if TYPE_CHECKING:
    from phylopower.models.diversification.sse import bisse

_MODELS = tuple(reversed(constraints.SLOTS))
_INTERVALS = [(name, slot) for name in _MODELS for slot in range(constraints.K[name])]
_CLIMBS, _THOROUGH_CLIMBS, _INTERVAL_CLIMBS = 40, 560, 130  # roughly, in each kind of search


class Bisse(TraitMethod[BisseOptions, BisseResult]):
    name, title, tests = "bisse", "BiSSE", ("bisse_1", "bisse_2", "bisse_3")
    default_replicates, null_count = 500, 2
    has_own_null = True
    citations = ("maddison2007", "fitzjohn2009")
    describe, methods_text = staticmethod(report.describe), staticmethod(report.methods_text)
    statistic_name = "drop in AIC from unequal speciation rates"
    scoring_note = (
        "BiSSE's rates are those of the lowest-AIC model with unequal λ, a choice on which the "
        "paper is silent."
    )
    detection_note = report.ONE_DEGREE

    @property
    def main_test(self) -> str:
        return self.options.test

    @property
    def main_title(self) -> str:
        return f"{self.title} (approach {self.options.approach})"

    def likelihood(
        self, sample: SampledTree, checkpoint: Checkpoint | None = None
    ) -> "bisse.Likelihood":
        from phylopower.models.diversification.sse.bisse import Likelihood

        options = self.options
        return Likelihood(
            sample,
            root=options.root_probabilities[0] if options.root_probabilities else options.root,
            conditioned=options.condition_on_survival,
            sampling=options.sampling,
            checkpoint=checkpoint,
        )

    def fit(self, sample: SampledTree, seed: int) -> Plan[Fitted[BisseResult]]:
        load = Workload.of_sample(sample)
        search = Task(_fit, (self, sample), self._search_seconds(load))
        fits, result = yield from _climbs("Fitting", search, _THOROUGH_CLIMBS, load)
        seconds = self._interval_seconds(load)
        tasks = [Task(_profile, (self, sample, m, fits[m], i), seconds) for m, i in _INTERVALS]
        found = yield from together(
            _climbs("Profiling rates", task, _INTERVAL_CLIMBS, load) for task in tasks
        )
        intervals = dict(zip(_INTERVALS, found, strict=True))
        for name, model in result.models.items():
            model.parameters = {
                r: intervals[name, constraints.SLOTS[name][i]]
                for i, r in enumerate(constraints.RATES)
            }
        return Fitted(result, _aic_gap(fits, self.options.approach))

    def examine(self, sample: SampledTree, rng: Generator, load: Workload) -> Plan[Finding | None]:
        return _climbs("Fitting", Task(_finding, (self, sample), self.seconds(load)), _CLIMBS, load)

    def statistic(self, sample: SampledTree, rng: Generator, load: Workload) -> Plan[float]:
        search = Task(_statistic, (self, sample), self.seconds(load))
        return _climbs("Fitting", search, _CLIMBS, load)

    def _passes(self, load: Workload) -> tuple[float, float]:
        """The time that a search spends at the nodes, and the speciation rate per tree height.

        Faster turnover cuts time into more segments, and thinner sampling lengthens the climbs.
        """
        sampling = float(np.mean(self.options.sampling or load.sampling))
        turnover = min(load.turnover * load.sampling / sampling, constraints.MOST_TURNOVER)
        at_nodes = 1.4e-3 + 7e-4 * load.pieces + 2.1e-5 * load.tips
        return at_nodes * (1 - 0.3 * math.log(sampling)), turnover

    def seconds(self, load: Workload) -> float:
        at_nodes, turnover = self._passes(load)
        return at_nodes + 1.6e-4 * turnover * load.pieces

    def _search_seconds(self, load: Workload) -> float:
        at_nodes, turnover = self._passes(load)
        return 22 * at_nodes + 0.07 * math.sqrt(turnover)

    def _interval_seconds(self, load: Workload) -> float:
        return 0.7 * self.seconds(load)

    def fit_seconds(self, load: Workload) -> float:
        return self._search_seconds(load) + len(_INTERVALS) * self._interval_seconds(load)

    def stored_bytes(self, load: Workload) -> float:
        return 5000 + 70 * load.tips

    def neutral(self, like: SampledTree, result: BisseResult) -> BisseProcess:
        return self._process(like, result.models["V"])

    def nulls(self, constant: ConstantRates, result: BisseResult) -> dict[str, MatchedTrees]:
        like, null = constant.like, result.models[result.tests[self.main_test].null]
        fitted = FittedBisse(like, self._process(like, null))
        return {"fitted_null": fitted, **super().nulls(constant, result)}

    def _process(self, sample: SampledTree, model: BisseModel) -> BisseProcess:
        _, age, sampling = sample.whole
        f0, f1 = self.options.sampling or (sampling, sampling)
        rates = tuple(model.parameters[rate].estimate or 0.0 for rate in constraints.RATES)
        return BisseProcess(rates, age, (f0, f1), model.root_in_state_0)


def _finding(
    method: Bisse, sample: SampledTree, checkpoint: Checkpoint | None = None
) -> Finding | None:
    if not (fits := method.likelihood(sample, checkpoint).fit_models()):
        return None
    comparisons = _comparisons(fits)
    lambda0, lambda1, *_ = fits[comparisons[0].alternative].rates
    return Finding(
        significant=tuple(each.p_value < NOMINAL_LEVEL for each in comparisons),
        statistics=tuple(each.aic_gap for each in comparisons),
        rates=(lambda0, lambda1),
        converged=all(fit.converged for fit in fits.values()),
    )


def _statistic(method: Bisse, sample: SampledTree, checkpoint: Checkpoint | None = None) -> float:
    approach = method.options.approach
    fits = method.likelihood(sample, checkpoint).fit_models(constraints.APPROACHES[approach][1])
    return _aic_gap(fits, approach) if fits else math.nan


def _aic_gap(fits: "dict[str, bisse.Fit]", approach: int) -> float:
    """NaN unless both of the models that are compared have converged."""
    chosen = constraints.compare({name: fit.log_likelihood for name, fit in fits.items()}, approach)
    trusted = fits[chosen.null].converged and fits[chosen.alternative].converged
    return chosen.aic_gap if trusted else math.nan


def _comparisons(fits: "dict[str, bisse.Fit]") -> list[constraints.Comparison]:
    log_likelihoods = {name: fit.log_likelihood for name, fit in fits.items()}
    return [constraints.compare(log_likelihoods, approach) for approach in constraints.APPROACHES]


def _nominal(comparison: constraints.Comparison) -> NominalTest:
    return NominalTest(
        **comparison._asdict(),
        degrees_of_freedom=comparison.degrees_of_freedom,
        p_value=comparison.p_value,
        significant=comparison.p_value < NOMINAL_LEVEL,
    )


def _climbs(label: str, search: Task, climbs: int, load: Workload) -> Plan[Any]:
    """Each task first arranges the tree for the kernel, so tasks on a huge tree are made longer."""
    return in_steps(label, search, climbs, max(TASK_SECONDS, 8e-6 * load.tips))


def _fit(
    method: Bisse, sample: SampledTree, checkpoint: Checkpoint | None = None
) -> "tuple[dict[str, bisse.Fit], BisseResult]":
    """The result lacks its models' `parameters`, whose intervals are tasks of their own."""
    likelihood = method.likelihood(sample, checkpoint)
    found = likelihood.fit_models(thorough=True)
    fits = {name: likelihood.rounded(fit) for name, fit in found.items()}
    if not fits:
        raise too_much_turnover("BiSSE", likelihood)
    changes, drawing = trait_history(sample)
    return fits, BisseResult(
        trait=sample.trait,
        states=sample.state_names,
        tips=sample.state_counts,
        changes=changes,
        models={name: _without_intervals(likelihood, name, fits[name]) for name in _MODELS},
        tests=dict(zip(method.tests, map(_nominal, _comparisons(fits)), strict=True)),
        drawing=drawing,
    )


def _profile(
    method: Bisse,
    sample: SampledTree,
    name: str,
    fit: "bisse.Fit",
    slot: int,
    checkpoint: Checkpoint | None = None,
) -> Estimate:
    return method.likelihood(sample, checkpoint).interval(name, fit, slot)


def _without_intervals(likelihood: "bisse.Likelihood", name: str, fit: "bisse.Fit") -> BisseModel:
    return BisseModel(
        log_likelihood=fit.log_likelihood,
        k=constraints.K[name],
        aic=2 * (constraints.K[name] - fit.log_likelihood),
        parameters={},
        root_in_state_0=likelihood.root_in_state_0(fit.rates),
        converged=fit.converged,
        at_limit=[constraints.RATES[i] for i in np.flatnonzero(fit.rates > 0.999 * likelihood.cap)],
    )
