"""`recovery`: how well a tree recovers a model's parameters, when the model is true."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from phylopower.analyses.base import Kind, Result
from phylopower.analyses.planning.report import origin, stated
from phylopower.analyses.planning.true_values import fitting_load, in_user_units, true_values
from phylopower.analyses.traits.estimates import PaintingAccount, painting_account
from phylopower.analyses.traits.estimates_report import painting_section, parameter_key
from phylopower.analyses.traits.report import trait_report
from phylopower.analyses.traits.specs import OPTIONAL_TRAIT, TraitSpec, provenance
from phylopower.engine.costs import Load
from phylopower.engine.stages import Plan, estimated, one_task
from phylopower.errors import InputError
from phylopower.fitting.coverage import CoverageCheck
from phylopower.fitting.refits import Draws, Simulation, bootstrap, refit, with_estimates
from phylopower.io.dataset import Dataset
from phylopower.models.families import AnyModel
from phylopower.models.family import Model, ModelSpec
from phylopower.models.parameters import Sizes
from phylopower.montecarlo.estimates import Estimate, share
from phylopower.montecarlo.experiments import Experiment
from phylopower.montecarlo.histogram import Histogram, histogram
from phylopower.numerics.arrays import Floats
from phylopower.report import figures
from phylopower.report.document import Block, Figure, Report, Section, Table, Text
from phylopower.report.numbers import interval, number, percent, rough, with_interval
from phylopower.report.verdict import failures
from phylopower.schema import Hint, Schema

_KEY = ("recovery",)
_CONDITIONED = (
    "A simulated character that lacks a state is drawn again, as you would not have analysed it. "
    "So a rate that gives very few changes on this tree is estimated too high."
)


class RecoverySpec(TraitSpec):
    """Simulate under a model and refit it, to see the bias and spread of its estimates."""

    kind: Literal["recovery"] = "recovery"
    model: Annotated[AnyModel, Hint(first={"model": "lambda", "simulate_at": {"lambda": 0.6}})]
    """The true model. Give its values under `simulate_at`, or a trait to fit."""
    coverage_replicates: int | None = Field(default=None, ge=0)
    """How many of the simulated data sets also get 95% intervals, to count how often these hold the
    true value. By default up to 2,000, or 200 for a model whose intervals are slow to find."""

    hints = OPTIONAL_TRAIT

    def keyed_models(self) -> Mapping[str, ModelSpec]:
        return {"model": self.model}


class Recovered(Schema):
    truth: float
    mean: float
    bias: float
    standard_error: float
    """The Monte Carlo error of the mean and of the bias."""
    median: Estimate
    """With the range of the central 95% of the estimates."""
    on_bound: Estimate
    at_low_bound: Estimate
    at_high_bound: Estimate
    coverage: Estimate
    """The share of 95% intervals that hold the truth."""
    histogram: Histogram


class RecoveryResult(Result):
    spec: RecoverySpec
    model: str
    tips: int
    from_fit: bool
    simulated_at: dict[str, float]
    parameters: dict[str, Recovered]
    coverage_replicates: int
    beyond_bounds: list[str]
    """Parameters whose true value lies outside the range that a fit searches."""
    failed: int
    painting: PaintingAccount | None


def analyse(spec: RecoverySpec, data: Dataset) -> Plan[RecoveryResult]:
    sample, account = spec.sample(data, needs_trait=False)
    (model,) = sample.models
    if spec.replicates < 2:
        raise InputError("Recovery needs at least 2 replicates.", "replicates")
    if not model.free:
        raise InputError("Every parameter is fixed, so there is nothing to recover.", "model.fixed")
    check = CoverageCheck(model, spec.interval, spec.replicates, spec.seed)
    usual, asked = 2000 if check.is_cheap else 200, spec.coverage_replicates
    count = min(spec.replicates, usual if asked is None else asked)
    table = Load(size=spec.replicates * (4 + 8 * len(model.free)))
    fits = _experiment(spec, model, np.ones(len(model.parameters))).load().plus(table)
    intervals = check.load(count)
    total = fits.plus(intervals, fitting_load(sample))
    key = "coverage_replicates" if intervals.size > fits.size else "replicates"
    data.limits.check_result(total.size, f"Ask for fewer '{key}'.", key)
    yield estimated(total.seconds)
    values, sizes, given = (yield from true_values(spec, sample)).of(0)
    if sizes:
        values = yield from one_task("", model.fit_cost().of(1), _at_sizes, model, values, sizes)
    true = in_user_units(model, values) | given

    def preview(so_far: Sequence[Draws]) -> list[Block]:
        columns = _estimates(model, so_far[0]) if len(so_far[0].log_likelihood) else {}
        return [
            _figure(name, _bins(column), true[name]) for name, column in list(columns.items())[:3]
        ]

    (draws,) = yield from refit([_experiment(spec, model, values)], preview)
    hits, lost = yield from check.intervals_hold(values, count, _KEY)
    succeeded = ~np.isnan(draws.log_likelihood[:, 0])
    if not succeeded.any():
        raise InputError("Every fit failed at these values.", "model.simulate_at")
    estimates, own, parameters = _estimates(model, draws), draws.own.of(succeeded), {}
    for index, (name, column) in zip(model.free, estimates.items(), strict=True):
        middle = model.axes[index].value(sum(model.axes[index].ends) / 2)
        is_low, on_bound = own.values[:, index] < middle, own.on_bound[:, index]
        column, covered = column[succeeded], hits[:, index]
        parameters[name] = _recovered(column, true[name], on_bound, is_low, covered)
    return RecoveryResult(
        **provenance(spec, account, sample),
        model=model.spec.label,
        tips=model.tree.n_tips,
        from_fit=sample.y is not None,
        simulated_at=true,
        parameters=parameters,
        coverage_replicates=len(hits),
        beyond_bounds=[
            parameter.name
            for parameter, value in zip(model.parameters, values, strict=True)
            if parameter.fixed is None and not parameter.bounds[0] <= value <= parameter.bounds[1]
        ],
        failed=int((~succeeded).sum()) + lost,
        painting=painting_account(sample, 0),
        draws={"replicate": np.arange(1, spec.replicates + 1, dtype=np.int32), **estimates},
    )


def _at_sizes(model: Model, values: Floats, sizes: Sizes) -> Floats:
    return model.at_sizes(values, sizes)


def _experiment(spec: RecoverySpec, model: Model, values: Floats) -> Experiment:
    own = with_estimates([model], 0, bounds=True)
    return bootstrap(Simulation([model], 0, values), [own], spec.replicates, spec.seed, _KEY)


def _estimates(model: Model, draws: Draws) -> dict[str, Floats]:
    values = np.where(np.isnan(draws.log_likelihood), np.nan, draws.own.values)
    return {model.parameters[i].name: model.parameters[i].to_user(values[:, i]) for i in model.free}


def _bins(estimates: Floats) -> Histogram:
    return histogram({"Estimates": estimates}, bins=40, tail=0.01)


def _recovered(estimates: Floats, true: float, on_bound: Any, is_low: Any, hits: Any) -> Recovered:
    low, median, high = np.quantile(estimates, [0.025, 0.5, 0.975]).tolist()
    size = np.abs(estimates).max() or 1.0  # an optimum that no tip remembers can be immense
    return Recovered(
        truth=true,
        mean=estimates.mean(),
        bias=estimates.mean() - true,
        standard_error=size * (estimates / size).std() / np.sqrt(len(estimates)),
        median=Estimate(estimate=median, low=low, high=high),
        on_bound=share(on_bound),
        at_low_bound=share(on_bound & is_low),
        at_high_bound=share(on_bound & ~is_low),
        coverage=share(hits),
        histogram=_bins(estimates),
    )


def _figure(name: str, bins: Histogram, true: float) -> Figure:
    caption = f"The estimates of {name}."
    return figures.histograms(caption, bins, name, [figures.Mark("True value", true)])


def describe(result: RecoveryResult) -> Report:
    spec = result.spec
    true = stated(spec.model, result.simulated_at)
    plain = [each.name for each in spec.model.parameters if each.neutral is None]
    # The headline is about a parameter that measures an effect, if there is one.
    name = min(result.parameters, key=lambda name: name.partition("[")[0] in plain)
    first = result.parameters[name]
    sentences = [
        f"On these {result.tips:,} tips, a true {name} of {rough(first.truth)} is estimated as "
        f"{rough(first.mean)} on average; 95% of the estimates run from "
        f"{interval(first.median, rough)}.",
        *(
            f"{percent(each.on_bound.estimate)} of the estimates of {name} lie on a bound, at the "
            "edge of the range searched."
            for name, each in result.parameters.items()
            if each.on_bound.estimate
        ),
        *(
            f"The true {name} is outside the range searched: widen its 'bounds'."
            for name in result.beyond_bounds
        ),
        f"{true} {origin(result)}",
        *[_CONDITIONED] * spec.reads_states,
    ]
    caption = (
        f"Estimates from {spec.replicates:,} replicates, and the coverage of 95% "
        f"{spec.interval} intervals in {result.coverage_replicates:,} of them"
    )
    rows = [_row(name, each) for name, each in result.parameters.items()]
    blocks = [
        Table.of(caption, rows),
        Text(text=parameter_key(spec.model)),
        *failures(result.failed),
    ]
    blocks += [_figure(name, p.histogram, p.truth) for name, p in result.parameters.items()]
    regimes = painting_section([(result.model, result.painting)])
    methods = f"We refitted it to {spec.replicates:,} simulated data sets (Boettiger et al. 2012)."
    sections = [Section(heading="Estimates", blocks=blocks), regimes]
    return trait_report(result, f"Recovery of {result.model}", sentences, sections, [true, methods])


def _row(name: str, each: Recovered) -> dict[str, str]:
    return {
        "Parameter": name,
        "Truth": number(each.truth),
        "Mean": number(each.mean),
        "Bias": f"{rough(each.bias)} ± {number(each.standard_error, 2)}",
        "Median (95% range)": with_interval(each.median, rough),
        "On a bound": with_interval(each.on_bound, percent),
        "Coverage": with_interval(each.coverage, percent),
    }


KIND = Kind("Parameter recovery", RecoveryResult, analyse, describe, traits="optional")
