"""The hidden-state models as a method of `shift_test` and `shift_power`.

A Monte Carlo test is fair only if the data and the replicates are searched alike. So the statistic
always comes from the quick search, and the long one gives only the fits that are reported.
"""

import math
from typing import TYPE_CHECKING

from numpy.random import Generator

from phylopower.analyses.shifts.hisse import report
from phylopower.analyses.shifts.hisse.schemas import HisseModel, HisseOptions, HisseResult
from phylopower.analyses.shifts.method import Finding, Fitted, subtree_rates
from phylopower.analyses.shifts.neutral_null import NeutralFit, NeutralNullMethod
from phylopower.analyses.shifts.trait_method import too_much_turnover
from phylopower.analyses.shifts.trait_report import trait_history
from phylopower.engine.stages import Plan, Stage, Task, one_task, together
from phylopower.models.diversification.sample import SampledTree
from phylopower.models.diversification.sse import hidden_states
from phylopower.models.diversification.sse.constraints import MOST_TURNOVER
from phylopower.models.diversification.sse.hidden_states import SEARCHED, aic_gap
from phylopower.models.diversification.workload import Workload
from phylopower.numerics.arrays import Floats
from phylopower.report.tree_figure import draw_tree

if TYPE_CHECKING:
    from phylopower.models.diversification.sse.bisse import Fit
    from phylopower.models.diversification.sse.hisse import Peaks, Search

NOMINAL_GAP = 2.0


class Hisse(NeutralNullMethod[HisseOptions, HisseResult]):
    name, title, tests = "hisse", "HiSSE", ("hisse",)
    default_replicates, most_tips = 199, hidden_states.MOST_TIPS
    has_own_null = True
    citations = ("maddison2007", "beaulieu2016")
    describe, methods_text = staticmethod(report.describe), staticmethod(report.methods_text)
    statistic_name = "drop in AIC from an effect of the trait"
    hypotheses = "hidden variation alone", "an effect of the trait on diversification"
    detection_note = (
        "HiSSE detects it if BiSSE or HiSSE has an AIC more than 2 below those of constant rates, "
        "CID-2 and CID-4."
    )
    scoring_note = (
        "HiSSE's rates are length-weighted means inside and outside the true subtree, averaged "
        "over its models."
    )

    def search(self, sample: SampledTree) -> "Search":
        from phylopower.models.diversification.sse.hisse import Search

        options = self.options
        root = options.root_probabilities[0] if options.root_probabilities else options.root
        return Search(sample, root, options.condition_on_survival)

    def fit(self, sample: SampledTree, seed: int) -> Plan[Fitted[HisseResult]]:
        each = self.seconds(Workload.of_sample(sample))
        quick = yield from one_task("Fitting", each, _quick, self, sample)
        found = yield from together(
            self.long_search(name, sample, quick, each) for name in SEARCHED
        )
        peaks = quick | dict(zip(SEARCHED, found, strict=True))
        return (yield from one_task("Fitting", each, _fitted, self, sample, quick, peaks))

    def long_search(
        self, name: str, sample: SampledTree, quick: "Peaks", seconds: float
    ) -> "Plan[Fit]":
        batches = range(1, hidden_states.SCOUTING_BATCHES + 1)
        tasks = [Task(_scout, (self, sample, name, quick, batch), seconds) for batch in batches]
        scouted = [fit for ends in (yield Stage("Fitting", tasks)) for fit in ends]
        starts = [quick[name], *scouted]
        return (yield from one_task("Fitting", seconds, _polish, self, sample, name, starts))

    def examine(self, sample: SampledTree, rng: Generator, load: Workload) -> Plan[Finding | None]:
        return one_task("Fitting", self.seconds(load), _finding, self, sample)

    def statistic(self, sample: SampledTree, rng: Generator, load: Workload) -> Plan[float]:
        return one_task("Fitting", self.seconds(load), _statistic, self, sample)

    def seconds(self, load: Workload) -> float:
        """Faster turnover, and thinner sampling, cut time into more segments."""
        segments = 0.5 * min(load.turnover, MOST_TURNOVER) + 6 - 3 * math.log(load.sampling)
        return 7e-5 * load.tips + segments * (3e-4 + 1e-3 * load.pieces + 2e-6 * load.tips)

    def fit_seconds(self, load: Workload) -> float:
        return (2 + len(SEARCHED) * (1 + hidden_states.SCOUTING_BATCHES)) * self.seconds(load)


def _quick(method: Hisse, sample: SampledTree) -> "Peaks":
    search = method.search(sample)
    if not (peaks := search.quick()):
        raise too_much_turnover("HiSSE", search.observed)
    return peaks


def _scout(
    method: Hisse, sample: SampledTree, name: str, quick: "Peaks", batch: int
) -> "list[Fit]":
    return method.search(sample).scout(name, quick, batch)


def _polish(method: Hisse, sample: SampledTree, name: str, starts: "list[Fit]") -> "Fit":
    return method.search(sample).polish(name, starts)


def _gap(peaks: "Peaks") -> float:
    from phylopower.models.diversification.sse.hisse import log_likelihoods

    return aic_gap(log_likelihoods(peaks)) if peaks else math.nan


def _statistic(method: Hisse, sample: SampledTree) -> float:
    return _gap(method.search(sample).quick())


def _on_branches(sample: SampledTree, at_nodes: Floats) -> Floats:
    """The mean of each branch's two ends."""
    return (at_nodes + at_nodes[sample.tree.parent.clip(0)]) / 2


def _finding(method: Hisse, sample: SampledTree) -> Finding | None:
    search = method.search(sample)
    if not (peaks := search.quick()):
        return None
    gap, (speciation, _) = _gap(peaks), search.mean_rates(peaks)
    return Finding(
        (gap > NOMINAL_GAP,), (gap,), subtree_rates(sample, _on_branches(sample, speciation))
    )


def _fitted(
    method: Hisse, sample: SampledTree, quick: "Peaks", peaks: "Peaks"
) -> Fitted[HisseResult]:
    from phylopower.models.diversification.sse import hisse

    search, peaks = method.search(sample), hisse.with_nested(peaks)
    weights = hidden_states.akaike_weights(hisse.log_likelihoods(peaks))
    cap = search.climber("HiSSE").cap
    models = {
        name: _model(name, fit, weights[name], cap) for name, fit in hisse.models(peaks).items()
    }
    rates, (changes, history) = search.mean_rates(peaks), trait_history(sample)
    zero, one = (
        rates[:, sample.tree.tips[sample.states == state]].mean(axis=1) for state in (0, 1)
    )
    result = HisseResult(
        trait=sample.trait,
        states=sample.state_names,
        tips=sample.state_counts,
        changes=changes,
        neutral=NeutralFit.of(search.observed, peaks["constant"]),
        constant=models.pop("constant"),
        models=models,
        aic_gap=_gap(peaks),
        significant=_gap(peaks) > NOMINAL_GAP,
        tip_speciation=(zero[0], one[0]),
        tip_extinction=(zero[1], one[1]),
        drawing=draw_tree(sample.tree, values=_on_branches(sample, rates[0])),
        history=history,
    )
    return Fitted(result, _gap(quick))


def _model(name: str, fit: "Fit", weight: float, cap: float) -> HisseModel:
    speciation, extinction, transitions = hidden_states.unpacked(fit.rates)
    return HisseModel(
        log_likelihood=fit.log_likelihood,
        k=hidden_states.K[name],
        aic=hidden_states.aic(name, fit.log_likelihood),
        weight=weight,
        speciation=speciation.tolist(),
        extinction=extinction.tolist(),
        transitions=transitions.tolist(),
        converged=fit.converged,
        at_limit=bool(fit.rates.max() > 0.999 * cap),
    )
