"""`regression`: which predictors a trait is related to, and what the tree could have detected."""

from phylopower.analyses.base import Kind
from phylopower.analyses.regression.plots import Plots, data_plot, plots_seconds
from phylopower.analyses.regression.power import stated_effects
from phylopower.analyses.regression.relations import LABEL, Relation
from phylopower.analyses.regression.report import describe
from phylopower.analyses.regression.spec import RegressionResult, RegressionSpec
from phylopower.analyses.regression.terms import Coefficients, TermAnalysis
from phylopower.analyses.traits import fitted
from phylopower.analyses.traits.predictors import KEY
from phylopower.analyses.traits.sample import Sample
from phylopower.analyses.traits.specs import provenance
from phylopower.engine.costs import Load
from phylopower.engine.stages import Plan, estimated, one_task, together
from phylopower.errors import InputError
from phylopower.fitting.observed import observation
from phylopower.fitting.refits import refit
from phylopower.io.account import Account
from phylopower.io.dataset import Dataset


def _sample(spec: RegressionSpec, data: Dataset) -> tuple[Sample, Account | None]:
    try:
        return spec.sample(data)
    except InputError as error:  # the user gave the predictors beside the model
        error.field = KEY if error.field == f"model.{KEY}" else error.field
        raise


def analyse(spec: RegressionSpec, data: Dataset) -> Plan[RegressionResult]:
    sample, account = _sample(spec, data)
    (model,), y, scan = sample.models, sample.trait, spec.interval_method == "calibrated"
    effects = stated_effects(model, spec.effect).items()
    terms = [TermAnalysis.of(spec, model, y, term, effect) for term, effect in effects]
    coefficients = Coefficients(spec, model, y)
    columns, drawing = range(len(coefficients.indices)), plots_seconds(Relation.of(model, [0]))
    load = Load(coefficients.seconds(len(columns)) + drawing).plus(
        fitted.separate_fits_load(spec, sample), *(term.load() for term in terms)
    )
    yield estimated(fitted.checked_seconds(spec, sample, load, data.limits))

    observed = yield from observation(model, y, scan)
    at_the_fit = refit(fitted.percentile_bootstraps(spec, sample, [observed]))
    ((fit,), draws), estimates, scatter = yield from together(
        [
            fitted.fitted_models(spec, sample, [observed], at_the_fit),
            coefficients.estimates(observed.values, columns),
            one_task(LABEL, drawing, data_plot, model, y, observed.values),
        ]
    )
    if scan:
        fit.parameters |= estimates
    found = yield from together(term.run(observed.values, estimates) for term in terms)
    return RegressionResult(
        **provenance(spec, account, sample),
        terms=[test for test, _ in found],
        fit=fit,
        plots=Plots(data=scatter, terms=[plots for _, plots in found]),
        draws=fitted.replicate_table(sample, draws),
    )


KIND = Kind("Regression and ANOVA", RegressionResult, analyse, describe)
