"""From the observed fits to their intervals and adequacy, and to a table of the replicates."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from phylopower.analyses.traits.adequacy import adequacy, adequacy_load
from phylopower.analyses.traits.estimates import Fit, fit_result, painting_account
from phylopower.analyses.traits.sample import Sample
from phylopower.analyses.traits.specs import TraitSpec, labels_of
from phylopower.engine.costs import Load
from phylopower.engine.stages import Plan, together
from phylopower.fitting.intervals import (
    Intervals,
    calibrated_intervals,
    calibrated_load,
    percentile_intervals,
)
from phylopower.fitting.observed import Observed, observation_load, usual_observation
from phylopower.fitting.refits import Draws, Simulation, bootstrap, with_estimates
from phylopower.io.limits import Limits
from phylopower.montecarlo.experiments import Experiment


def fitted_models(
    spec: TraitSpec, sample: Sample, observed: Sequence[Observed], at_the_fits: Plan[list[Draws]]
) -> Plan[tuple[list[Fit], list[Draws]]]:
    """`at_the_fits` simulates under each fit. Its replicates give any percentile intervals."""
    models, method, count = sample.models, spec.interval_method, spec.replicates
    calibrating = (
        calibrated_intervals(model, sample.trait, fit.survey, count, spec.seed, ("interval", i))
        for i, (model, fit) in enumerate(zip(models, observed, strict=True))
        if method == "calibrated"
    )
    draws, *intervals = yield from together([at_the_fits, *calibrating])
    if method == "percentile":
        intervals = list(map(percentile_intervals, models, [each.own for each in draws]))
    found = zip(labels_of(sample), models, observed, intervals or repeat(Intervals()), strict=False)
    fits = [fit_result(*each, method) for each in found]
    for index, fit in enumerate(fits):
        fit.painting = painting_account(sample, index)
    checks = (
        adequacy(model, sample.trait, fit.values, spec.seed)
        for model, fit in zip(models, observed, strict=True)
        if count
    )
    for fit, found_adequacy in zip(fits, (yield from together(checks)), strict=False):
        fit.adequacy = found_adequacy
    return fits, draws


def percentile_bootstraps(
    spec: TraitSpec, sample: Sample, observed: Sequence[Observed]
) -> list[Experiment]:
    """Each model is refitted to its own replicates. Other sorts of interval need none."""
    models, found = sample.models, []
    for i, fit in enumerate(observed if spec.interval_method == "percentile" else []):
        simulation, own = Simulation(models, i, fit.values), with_estimates(models, i, bounds=True)
        found.append(bootstrap(simulation, [own], spec.replicates, spec.seed, ("fit", i)))
    return found


def separate_fits_load(spec: TraitSpec, sample: Sample) -> Load:
    """Of each model's fit to the data, and of `percentile_bootstraps`."""
    models, scan = sample.models, spec.interval_method == "calibrated"
    usual = percentile_bootstraps(spec, sample, list(map(usual_observation, models)))
    loads = [observation_load(model, scan) for model in models] + [each.load() for each in usual]
    return table_load(sample, spec.replicates * bool(usual), 1).plus(*loads)


def checked_seconds(spec: TraitSpec, sample: Sample, others: Load, limits: Limits) -> float:
    """Of `fitted_models` and the `others` work. Refuses it if its outputs would be too large."""
    models, is_calibrated = sample.models, spec.interval_method == "calibrated"
    load = others.plus(*(calibrated_load(m, spec.replicates) for m in models if is_calibrated))
    load = load.plus(*(adequacy_load(model) for model in models if spec.replicates))
    remedy = "Ask for fewer replicates" + (" or fewer models." if len(models) > 2 else ".")
    limits.check_result(load.size, remedy)
    return load.seconds


def table_load(sample: Sample, replicates: int, refits: int) -> Load:
    """Of `replicate_table`, with so many log-likelihoods in a row."""
    names = {parameter.name for model in sample.models for parameter in model.parameters}
    columns = len(names) + refits + (refits == 2)
    return Load(size=len(sample.models) * replicates * (12 + 8 * columns))


def replicate_table(sample: Sample, draws: Sequence[Draws]) -> dict[str, Any]:
    """A row for each replicate: what it was simulated under, and the refits."""
    if not draws:
        return {}
    labels, count = labels_of(sample), len(draws[0].log_likelihood)
    table: dict[str, Any] = {
        # As objects, the rows share their labels and do not each hold a copy.
        "simulated_under": np.array(labels, dtype=object).repeat(count),
        "replicate": np.tile(np.arange(1, count + 1, dtype=np.int32), len(labels)),
    }
    refits = np.concatenate([each.log_likelihood for each in draws])
    refits = sample.models[0].log_likelihood_in_user_units(refits)
    if refits.shape[1] == 1:
        table["log_likelihood"] = refits[:, 0]
    else:
        if len(labels) == 2:
            table["delta"] = 2 * (refits[:, 1] - refits[:, 0])
        table |= {f"log_likelihood[{label}]": refits[:, i] for i, label in enumerate(labels)}
    for index, (model, each) in enumerate(zip(sample.models, draws, strict=True)):
        for parameter, values in zip(model.parameters, each.own.values.T, strict=True):
            if parameter.name not in table:
                table[parameter.name] = np.full(len(refits), np.nan)
            table[parameter.name][index * count : (index + 1) * count] = parameter.to_user(values)
    return table
