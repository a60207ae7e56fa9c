"""`shift_test`: fit each method to the user's tree, then calibrate it by simulation."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from phylopower.analyses.base import Kind
from phylopower.analyses.shifts.calibration import Calibration, calibrate
from phylopower.analyses.shifts.clades import find_clades
from phylopower.analyses.shifts.method import Fitted, MethodResult, MethodStatistic, check_stored
from phylopower.analyses.shifts.own_null import against_own_null
from phylopower.analyses.shifts.sampling.schemas import Scheme
from phylopower.analyses.shifts.sampling.stated import (
    FromTable,
    as_diversified,
    uneven_sampling,
    with_clade_sampling,
)
from phylopower.analyses.shifts.scenarios import ConstantRates, RateShift
from phylopower.analyses.shifts.shift_report import describe, statistic_figure
from phylopower.analyses.shifts.shift_spec import BirthDeathFit, ShiftTestResult, ShiftTestSpec
from phylopower.analyses.shifts.uneven_sampling import challenged, is_challenged, placing_seconds
from phylopower.analyses.shifts.user_sample import prepare
from phylopower.engine.stages import Plan, Task, estimated, in_stages, one_task, together
from phylopower.errors import InputError
from phylopower.io.account import Account
from phylopower.io.dataset import Dataset
from phylopower.io.limits import Limits
from phylopower.io.trees.newick import write_newick
from phylopower.models.diversification.birth_death.design import FEWEST_SUBTREE_TIPS
from phylopower.models.diversification.polytomies import rungs
from phylopower.models.diversification.sample import SampledTree
from phylopower.models.diversification.workload import Workload
from phylopower.montecarlo.challenges import USUAL_REPLICATES
from phylopower.montecarlo.experiments import Experiment, run_experiments
from phylopower.montecarlo.histogram import histogram
from phylopower.numerics.arrays import Floats
from phylopower.report.document import Block
from phylopower.trees.birth_death import MOST_EXPECTED_TIPS, BirthDeath
from phylopower.trees.clades import Clade, clade_at

Draws = dict[str, Floats]

_CLEAR_EVIDENCE = 5.0  # in log-likelihood, between the sampling schemes


def analyse(spec: ShiftTestSpec, data: Dataset) -> Plan[ShiftTestResult]:
    sample, account, table = _prepare(spec, data)
    clade, shifts = _shifts(spec, sample)
    methods, load = spec.chosen, Workload.of_sample(sample)
    like = load.simulated_like(sample)
    if shifts[0].subtree_age:  # the trait of a simulated tree then marks one clade
        like = like._replace(changes=1)
    yield estimated(_checked_seconds(spec, sample, load, like, shifts, data.limits))
    task = Task(_fit_constant_rates, (sample,), _constant_rates_seconds(sample))
    analysed = sample
    if sample.living:
        analysed = yield from one_task("Fitting", task.seconds, _cut_off, sample)
    ((rates, overall, likelier),), *fits = yield from together(
        [in_stages("Fitting", [task]), *(method.fit(analysed, spec.seed) for method in methods)]
    )
    constant = ConstantRates(analysed, rates)
    calibrated = yield from together(
        _calibrate(spec, MethodStatistic(method, like), fit, constant, shifts)
        for method, fit in zip(methods, fits, strict=True)
    )
    plain = [result for result, _ in calibrated]
    tests = yield from challenged(spec, analysed, plain, likelier)
    if spec.sampling_scheme == "random":  # a slowdown also lacks young splits, so trust the user
        likelier = None
    for test in tests:
        if likelier and test and test.verdict == "not supported, and the test had power":
            test.verdict = "this tree cannot tell"
    draws: Draws = {}
    results, files = {}, {"tree.nwk": write_newick(sample.tree) + "\n"}
    for method, fit, test, (own, simulated) in zip(methods, fits, tests, calibrated, strict=True):
        results[method.name] = own.model_copy(update={"calibration": test})
        draws |= {f"{method.name}_{name}": column for name, column in simulated.items()}
        files |= fit.files
    rows = max(map(len, draws.values()), default=0)
    return ShiftTestResult(
        seed=spec.seed,
        spec=spec,
        data=account,
        verdict=_verdict(tests),
        tips=sample.tree.n_tips,
        species=sample.species,
        sampling=sample.sampling,
        clade_sampling=uneven_sampling(sample, tops) if (tops := sample.sampled_clades) else None,
        cut=analysed.cut,
        likelier_scheme=likelier,
        sampling_groups=list(table.groups),
        sampling_warnings=list(table.warnings),
        challenges=[each for test in tests if test for each in test.challenges],
        age=sample.tree.height,
        polytomies=[clade_at(sample.tree, node) for node in sorted(rungs(sample.tree))],
        clade=clade,
        birth_death=overall,
        draws={k: np.pad(v, (0, rows - len(v)), constant_values=np.nan) for k, v in draws.items()},
        files=files,
        **results,
    )


def _prepare(spec: ShiftTestSpec, data: Dataset) -> tuple[SampledTree, Account | None, FromTable]:
    with_trait = any(method.needs_trait for method in spec.chosen)
    sample, matches = prepare(data, spec.sampling, with_trait, spec.trait, spec.richness)
    if "bisse" in spec.methods and spec.bisse.sampling and spec.sampling == 1:
        known = np.array(sample.state_counts[:2])
        sample = sample._replace(sampling=float(known.sum() / (known / spec.bisse.sampling).sum()))
    sample, table = with_clade_sampling(sample, spec, data)
    if spec.sampling_scheme == "diversified":
        sample = as_diversified(sample)
    for method in spec.chosen:
        method.check_tips(sample.tree.n_tips)
    if any(map(spec.replicates_for, spec.chosen)) and sample.whole.tips > MOST_EXPECTED_TIPS:
        raise InputError(
            f"Calibration simulates every species, and the tips stand for {sample.whole.tips:,}; "
            f"the limit is {MOST_EXPECTED_TIPS:,}. Set 'replicates' to 0 for the nominal search "
            "alone.",
            "replicates",
        )
    return sample, data.account(*matches), table


def _shifts(spec: ShiftTestSpec, sample: SampledTree) -> tuple[Clade | None, list[RateShift]]:
    """The chosen clade, and the shifts to find the power for.

    A clade's age and rate set its size, so a simulated one can have the age or the size, not both.
    """
    if spec.clade is None or not any(method.shifts_a_clade for method in spec.chosen):
        return None, [RateShift(asymmetry, spec.subtree_age) for asymmetry in spec.asymmetries]
    tree = sample.tree
    (node,) = find_clades(tree, [spec.clade], "clade")
    clade = clade_at(tree, node)
    if not 1e-6 < clade.age / tree.height < 1 - 1e-6:
        fault = "is as old as the whole tree" if clade.age > tree.height / 2 else "has no age"
        raise InputError(
            f"The chosen clade, {clade.name}, {fault}. Name an inner node, or tips that span one.",
            "clade",
        )
    inside = (node < tree.tips) & (tree.tips < node + tree.clade_size[node])
    species = clade.tips if sample.richness is None else int(sample.richness[inside].sum())
    sizes = [0, species] if species >= FEWEST_SUBTREE_TIPS else [0]
    share = clade.age / tree.height
    return clade, [RateShift(value, share, size) for size in sizes for value in spec.asymmetries]


def _constant_rates_seconds(sample: SampledTree) -> float:
    return 0.005 + 1.3e-5 * sample.tree.n_tips


def _fit_constant_rates(sample: SampledTree) -> tuple[BirthDeath, BirthDeathFit, Scheme | None]:
    from phylopower.models.diversification.birth_death.constant_rates import (
        LOWEST_NET,
        fit_birth_death,
        rates_to_simulate,
        with_missing_species,
    )
    from phylopower.models.diversification.birth_death.profiles import regime_intervals

    value, rates = fit_birth_death(sample)
    branches = np.arange(1, sample.tree.n_nodes)
    parameters = regime_intervals(
        with_missing_species(sample), branches, rates[:2], LOWEST_NET, False
    )
    fit = BirthDeathFit(log_likelihood=value, parameters=parameters)
    return rates_to_simulate(sample), fit, _likelier_scheme(sample)


def _likelier_scheme(sample: SampledTree) -> Scheme | None:
    from phylopower.models.diversification.diversified import evidence_for_diversified

    tips = sample.tree.n_tips
    if (
        round(tips / sample.sampling) == tips
        or sample.richness is not None
        or sample.sampled_clades
    ):
        return None
    evidence = evidence_for_diversified(sample)
    if sample.living:
        return "random" if evidence < -_CLEAR_EVIDENCE else None
    return "diversified" if evidence > _CLEAR_EVIDENCE else None


def _cut_off(sample: SampledTree) -> SampledTree:
    from phylopower.models.diversification.diversified import cut_off

    return cut_off(sample)


def _calibrate(
    spec: ShiftTestSpec,
    statistic: MethodStatistic,
    fit: Fitted[Any],
    constant: ConstantRates,
    shifts: list[RateShift],
) -> Plan[tuple[MethodResult, Draws]]:
    """The method's result with its plain test, and the simulated statistics."""
    method, count = statistic.method, spec.replicates_for(statistic.method)
    if count == 0 or math.isnan(fit.statistic):
        return fit.result, {}
    nulls = method.nulls(constant, fit.result)
    shifted = {
        shift: method.shifted(constant, fit.result, shift) for shift in method.effects(shifts)
    }
    scenarios = nulls | {shift.name: scenario for shift, scenario in shifted.items()}

    def preview(tables: list[Floats]) -> list[Block]:
        bins = histogram({null.label: tables[i].ravel() for i, null in enumerate(nulls.values())})
        return [statistic_figure(method, bins, fit.statistic)]

    experiments = [Experiment(s, statistic, count, spec.seed, (k,)) for k, s in scenarios.items()]
    effects = experiments[len(nulls) :] if method.has_own_null else []
    again = [against_own_null(each, spec.level) for each in effects]
    tables = yield from run_experiments("Simulating trees", experiments + again, preview)
    draws = {name: table.ravel() for name, table in zip(scenarios, tables, strict=False)}
    own = {s: t.ravel() for s, t in zip(shifted, tables[len(experiments) :], strict=False)}
    result = yield from method.beside_calibration(spec, experiments[0], fit.result)
    calibration = calibrate(spec, fit.statistic, nulls, shifted, draws, own)
    return result.model_copy(update={"calibration": calibration}), draws


def _verdict(calibrations: Sequence[Calibration | None]) -> Any:
    verdicts = {calibration.verdict for calibration in calibrations if calibration}
    if len(verdicts) <= 1:
        return verdicts.pop() if verdicts else "not calibrated"
    if "supported" in verdicts:
        return "the methods disagree"
    return "explained otherwise" if "explained otherwise" in verdicts else "this tree cannot tell"


def _checked_seconds(
    spec: ShiftTestSpec,
    sample: SampledTree,
    load: Workload,
    like: Workload,
    shifts: list[RateShift],
    limits: Limits,
) -> float:
    """The estimate of time, unless the run would keep too much. `like` is of a simulated tree."""
    scenario = ConstantRates(sample, BirthDeath(1.0, 0.0))
    total, experiments = _constant_rates_seconds(sample), []
    for method in spec.chosen:
        total += method.fit_seconds(load)
        if count := spec.replicates_for(method):
            # The real scenarios need the fits, but each costs as much as this one.
            experiment = Experiment(scenario, MethodStatistic(method, like), count, spec.seed, ())
            experiments += [experiment] * (method.null_count + len(method.effects(shifts)))
            total += sum(map(method.setup_seconds, shifts))
            if method.has_own_null:
                experiments += [against_own_null(experiment, spec.level)] * len(shifts)
            if is_challenged(spec, sample, method):
                retest = experiment._replace(replicates=min(count, USUAL_REPLICATES))
                total += placing_seconds(sample) + method.null_count * retest.load().seconds
    fits = sum(method.fit_bytes(load) for method in spec.chosen)
    remedy = "Lower BAMM's 'ess' or 'expected_shifts', or list fewer 'other_expected_shifts'."
    limits.check_result(fits, remedy, "bamm")
    # A statistic is kept as a task's output, and again among the draws.
    draws = 16 * len(experiments) * max(map(spec.replicates_for, spec.chosen))
    limits.check_result(fits + draws, "Ask for fewer replicates, or a shorter 'power_curve'.")
    check_stored(experiments, limits)
    return total + sum(each.load().seconds for each in experiments)


KIND = Kind(
    "Test a tree for speciation-rate shifts", ShiftTestResult, analyse, describe, traits="optional"
)
