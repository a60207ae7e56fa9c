"""`shift_test`: fit each method to the user's tree, then calibrate it by simulation."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from phylopower.analyses.base import Kind
from phylopower.analyses.shifts.calibration import Calibration, calibrate
from phylopower.analyses.shifts.clades import Clade, clade_at, find_clade
from phylopower.analyses.shifts.method import Fitted
from phylopower.analyses.shifts.methods import AnyMethod
from phylopower.analyses.shifts.scenarios import Effect, Scenario, drawing_seconds
from phylopower.analyses.shifts.shift_report import describe, statistic_figure
from phylopower.analyses.shifts.shift_spec import BirthDeathFit, ShiftTestResult, ShiftTestSpec
from phylopower.analyses.shifts.user_sample import Prepared, prepare
from phylopower.arrays import Floats
from phylopower.diversification.design import FEWEST_SUBTREE_TIPS
from phylopower.diversification.sample import Sample
from phylopower.errors import InputError
from phylopower.io.dataset import Dataset
from phylopower.io.newick import write_newick
from phylopower.montecarlo.histogram import histogram
from phylopower.montecarlo.streams import stream
from phylopower.report.document import Block
from phylopower.stages import Plan, Stage, Task, chunks, together
from phylopower.trees.birth_death import MOST_EXPECTED_TIPS, BirthDeath

Draws = dict[str, Floats]


def plan(spec: ShiftTestSpec, data: Dataset) -> Plan[ShiftTestResult]:
    sample, polytomies, account = _prepare(spec, data)
    clade, effects = _effects(spec, sample)
    methods = spec.chosen
    (rates, overall), *fits = yield from together(
        [_constant_rates(sample), *(method.fit(sample, spec.seed) for method in methods)]
    )
    calibrated = yield from together(
        _calibrate(spec, method, sample, fit, rates, effects)
        for method, fit in zip(methods, fits, strict=True)
    )
    draws: Draws = {}
    results, files = {}, {"tree.nwk": write_newick(sample.tree) + "\n"}
    for method, fit, (calibration, simulated) in zip(methods, fits, calibrated, strict=True):
        results[method.name] = fit.result.model_copy(update={"calibration": calibration})
        draws |= {f"{method.name}_{name}": column for name, column in simulated.items()}
        files |= fit.files
    rows = max(map(len, draws.values()), default=0)
    return ShiftTestResult(
        seed=spec.seed,
        spec=spec,
        data=account,
        verdict=_verdict([calibration for calibration, _ in calibrated]),
        tips=sample.tree.n_tips,
        species=sample.species,
        sampling=sample.sampling,
        age=sample.tree.height,
        polytomies=polytomies,
        clade=clade,
        birth_death=overall,
        draws={k: np.pad(v, (0, rows - len(v)), constant_values=np.nan) for k, v in draws.items()},
        files=files,
        **results,
    )


def _prepare(spec: ShiftTestSpec, data: Dataset) -> Prepared:
    prepared = prepare(data, spec.sampling, "bisse" in spec.methods, spec.trait, spec.richness)
    if "bisse" in spec.methods and spec.bisse.sampling and spec.sampling == 1:
        known = np.array(prepared.sample.state_counts[:2])
        overall = float(known.sum() / (known / spec.bisse.sampling).sum())
        prepared = prepared._replace(sample=prepared.sample._replace(sampling=overall))
    species = prepared.sample.species
    most = max(map(spec.replicates_for, spec.chosen))
    if most and species > MOST_EXPECTED_TIPS:
        raise InputError(
            f"Calibration simulates every species, and the tips stand for {species:,}; the limit "
            f"is {MOST_EXPECTED_TIPS:,}. Set 'replicates' to 0 for the nominal search alone.",
            "replicates",
        )
    return prepared


def _effects(spec: ShiftTestSpec, sample: Sample) -> tuple[Clade | None, list[Effect]]:
    """The chosen clade, and the shifts to find the power for.

    A clade's age and rate set its size, so a simulated one can have the age or the size, not both.
    """
    if spec.clade is None:
        return None, [Effect(asymmetry, spec.subtree_age) for asymmetry in spec.asymmetries]
    tree = sample.tree
    node = find_clade(tree, spec.clade, "clade")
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
    return clade, [Effect(value, share, size) for size in sizes for value in spec.asymmetries]


def _constant_rates(sample: Sample) -> Plan[tuple[BirthDeath, BirthDeathFit]]:
    seconds = 0.01 + 2e-5 * sample.tree.n_tips
    (fit,) = yield Stage("Fitting", [Task(_fit_constant_rates, (sample,), seconds)])
    return fit


def _fit_constant_rates(sample: Sample) -> tuple[BirthDeath, BirthDeathFit]:
    from phylopower.diversification.constant_rates import (
        LOWEST_NET,
        fit_birth_death,
        rates_to_simulate,
    )
    from phylopower.diversification.profiles import regime_intervals

    value, rates = fit_birth_death(sample)
    branches = np.arange(1, sample.tree.n_nodes)
    parameters = regime_intervals(sample, branches, rates[:2], LOWEST_NET, False)
    return rates_to_simulate(sample), BirthDeathFit(log_likelihood=value, parameters=parameters)


def _calibrate(
    spec: ShiftTestSpec,
    method: AnyMethod,
    sample: Sample,
    fit: Fitted[Any],
    rates: BirthDeath,
    effects: list[Effect],
) -> Plan[tuple[Calibration | None, Draws]]:
    count = spec.replicates_for(method)
    if count == 0 or math.isnan(fit.statistic):
        return None, {}
    nulls = method.nulls(sample, fit.result, rates)
    shifts = {each.name: method.shifted(sample, fit.result, rates, each) for each in effects}
    scenarios, each = nulls | shifts, _replicate_seconds(method, sample)
    work = [(name, rows) for rows in chunks(count, each) for name in scenarios]
    tasks = [
        Task(simulate, (method, scenarios[name], spec.seed, name, rows), each * len(rows))
        for name, rows in work
    ]

    def gather(outputs: Sequence[Floats | None]) -> Draws:
        draws = {name: np.full(count, np.nan) for name in scenarios}
        for (name, rows), output in zip(work, outputs, strict=True):
            if output is not None:
                draws[name][rows] = output
        return draws

    def preview(outputs: Sequence[Floats | None]) -> list[Block]:
        draws = gather(outputs)
        bins = histogram({null.label: draws[name] for name, null in nulls.items()})
        return [statistic_figure(method, bins, fit.statistic)]

    def labelled(group: Mapping[str, Scenario]) -> list[tuple[str, Floats]]:
        return [(scenario.label, draws[name]) for name, scenario in group.items()]

    draws = gather((yield Stage("Simulating trees", tasks, preview)))
    without = dict(zip(nulls, labelled(nulls), strict=True))
    shifted = dict(zip(effects, labelled(shifts), strict=True))
    return calibrate(fit.statistic, without, shifted, spec.level), draws


def simulate(method: AnyMethod, scenario: Scenario, seed: int, name: str, rows: range) -> Floats:
    """The stream of trees has no method in its key, so methods with one scenario share trees."""
    statistics = np.full(len(rows), np.nan)
    for index, replicate in enumerate(rows):
        if sample := scenario.draw(stream(seed, name, replicate)):
            statistics[index] = method.statistic(sample, stream(seed, name, replicate, method.name))
    return statistics


def _verdict(calibrations: Sequence[Calibration | None]) -> Any:
    verdicts = {calibration.verdict for calibration in calibrations if calibration}
    if len(verdicts) <= 1:
        return verdicts.pop() if verdicts else "not calibrated"
    return "the methods disagree" if "supported" in verdicts else "this tree cannot tell"


def _replicate_seconds(method: AnyMethod, sample: Sample) -> float:
    return method.seconds(sample.tree.n_tips) + drawing_seconds(sample)


def seconds(spec: ShiftTestSpec, data: Dataset) -> float:
    sample, total = _prepare(spec, data).sample, 0.0
    _, effects = _effects(spec, sample)
    for method in spec.chosen:
        sets = len(effects) + method.null_count
        total += method.fit_seconds(sample.tree.n_tips)
        total += sets * spec.replicates_for(method) * _replicate_seconds(method, sample)
    return total


KIND = Kind(
    name="shift_test",
    title="Test a tree for speciation-rate shifts",
    spec=ShiftTestSpec,
    result=ShiftTestResult,
    plan=plan,
    seconds=seconds,
    describe=describe,
)
