"""BAMM as a method of `shift_test` and `shift_power`."""

import math
from dataclasses import replace

from numpy.random import Generator

from phylopower.analyses.shifts.bamm import report
from phylopower.analyses.shifts.bamm.bammtools import bammtools_files
from phylopower.analyses.shifts.bamm.options import LEAST_SAMPLING, BammOptions
from phylopower.analyses.shifts.bamm.result import BammResult
from phylopower.analyses.shifts.bamm.summary import summarise
from phylopower.analyses.shifts.method import Finding, Fitted, Method, subtree_rates
from phylopower.engine.stages import Plan, Stage, Task, one_task, together
from phylopower.errors import InputError
from phylopower.models.diversification.bamm.chains import (
    Posterior,
    Schedule,
    expected_seconds,
    sample_posterior,
)
from phylopower.models.diversification.bamm.configurations import Shifts
from phylopower.models.diversification.sample import SampledTree
from phylopower.models.diversification.workload import Workload
from phylopower.montecarlo.streams import SEED_LIMIT


class Bamm(Method[BammOptions, BammResult]):
    name = "bamm"
    title = "BAMM"
    tests = ("bamm",)
    locates_shifts = True
    default_replicates, most_tips = 99, 30_000
    citations = ("rabosky2014",)
    describe, methods_text = staticmethod(report.describe), staticmethod(report.methods_text)
    statistic_name = "posterior probability of at least one shift"
    detection_note = "BAMM's shifts are those of its best configuration."
    scoring_note = (
        "BAMM's rates are posterior means over the subtree with its stem, and over all other "
        "branches, as in the paper."
    )

    def fit(self, sample: SampledTree, seed: int) -> Plan[Fitted[BammResult]]:
        options, tree = self.options, sample.tree
        model = options.model(tree, sample.branch_sampling[tree.tips])
        options.clade_nodes(tree)  # an unknown name is refused before any work
        plans = [
            sample_posterior(model, options.schedule(tree.n_tips, brief=False), seed, ("bamm",))
        ]
        for index, expected in enumerate(self._other_priors):
            other = replace(model, priors=model.priors._replace(expected_shifts=expected))
            schedule = options.schedule(tree.n_tips, brief=True)
            plans.append(sample_posterior(other, schedule, seed, ("bamm prior", index)))
        found = yield from together(plans)
        # A copy has no cached properties, which would otherwise be stored with the tasks.
        posteriors = [replace(posterior) for posterior in found]
        summary, export = self._summary_seconds(Workload.of_sample(sample))
        tasks = [
            Task(summarise, (options, sample, posteriors), summary),
            Task(bammtools_files, (tree, posteriors[0]), export),
        ]
        (result, tables), files = yield Stage("BAMM: summarising", tasks)
        return Fitted(result, _statistic(found[0]), files | tables)

    @property
    def _other_priors(self) -> list[float]:
        return sorted(set(self.options.other_expected_shifts) - {self.options.expected_shifts})

    def _posterior(self, sample: SampledTree, rng: Generator) -> Plan[Posterior | None]:
        try:
            fractions = sample.branch_sampling[sample.tree.tips].clip(LEAST_SAMPLING)
            model = self.options.model(sample.tree, fractions)
        except InputError as error:
            if error.field == "bamm.min_clade_size":  # other simulated trees may have such a clade
                return None
            raise
        schedule = self.options.schedule(sample.tree.n_tips, brief=True)
        return (yield from sample_posterior(model, schedule, int(rng.integers(SEED_LIMIT))))

    def statistic(self, sample: SampledTree, rng: Generator, load: Workload) -> Plan[float]:
        return _statistic((yield from self._posterior(sample, rng)))

    def examine(self, sample: SampledTree, rng: Generator, load: Workload) -> Plan[Finding | None]:
        posterior = yield from self._posterior(sample, rng)
        if posterior is None:
            return None
        seconds = _rates_seconds(load, self.options.schedule(load.tips, brief=True))
        given = self.options, sample, replace(posterior)
        return (yield from one_task("BAMM: summarising", seconds, _finding, *given))

    def _run_seconds(self, load: Workload, *, brief: bool, shifted: float = 1.0) -> float:
        schedule = self.options.schedule(load.tips, brief=brief)
        return expected_seconds(load.tips, load.depth, schedule, shifted * _lengthening(load))

    def seconds(self, load: Workload) -> float:
        """A simulated tree often has a shift, which slows the chains, most on a large tree."""
        return min(1.3 + load.tips / 700, 2.0) * self._run_seconds(load, brief=True)

    def fit_seconds(self, load: Workload) -> float:
        # Unlike a simulated tree, a large real one has dozens of shifts, which mix more slowly.
        shifted = max(1, load.tips / 1000)
        own, other = (self._run_seconds(load, brief=b, shifted=shifted) for b in (False, True))
        return own + len(self._other_priors) * other + sum(self._summary_seconds(load))

    def _summary_seconds(self, load: Workload) -> tuple[float, float]:
        """For the result, and for the export."""
        schedule = self.options.schedule(load.tips, brief=False)
        events = _events(load, schedule, self.options.expected_shifts + load.tips / 200)
        summary = 0.05 + 3e-5 * load.tips + _rates_seconds(load, schedule) + 2e-6 * events
        return summary, 4e-6 * events

    def stored_bytes(self, load: Workload) -> float:
        schedule = self.options.schedule(load.tips, brief=True)
        events = _events(load, schedule, self.options.expected_shifts)
        # The tree, its model and its guides; the samples; and the state after each task.
        return 600 * load.tips + 60 * events + 2000 * self._run_seconds(load, brief=True)

    def fit_bytes(self, load: Workload) -> float:
        own, other = (self.options.schedule(load.tips, brief=brief) for brief in (False, True))
        events = 150 * _events(load, own, self.options.expected_shifts + load.tips / 200)
        events += sum(40 * _events(load, other, n + load.tips / 200) for n in self._other_priors)
        return events + 500 * load.tips


def _lengthening(load: Workload) -> float:
    """Polytomies and ladders look like many shifts, so their chains converge later."""
    clustered = 1.5 * max(0.0, load.unresolved - 0.5) * math.sqrt(load.tips)
    scattered = 1 + 30 * min(load.unresolved, 0.4) ** 2  # a few runs in a hundred are very long
    return max(2 ** min(clustered, 12), scattered) * max(1, load.depth / 50)


def _events(load: Workload, schedule: Schedule, shifts: float) -> float:
    """How many regimes a run's samples hold, where a resolved tree would have so many shifts."""
    clustered = 0.15 * max(0.0, load.unresolved - 0.5) * load.tips
    return schedule.chains * schedule.samples * (1 + shifts + clustered)


def _rates_seconds(load: Workload, schedule: Schedule) -> float:
    return 3e-8 * load.tips * schedule.chains * schedule.samples


def _statistic(posterior: Posterior | None) -> float:
    return posterior.any_shift if posterior and posterior.converged else math.nan


def _finding(options: BammOptions, sample: SampledTree, posterior: Posterior) -> Finding:
    from phylopower.models.diversification.bamm.rates import branch_rates

    best = Shifts(posterior.model, posterior.samples, options.core_threshold).best
    speciation = branch_rates(posterior.model, posterior.samples).branches[0]
    rates = subtree_rates(sample, speciation, with_stem=True)
    return Finding((bool(best),), (posterior.any_shift,), rates, best, posterior.converged)
