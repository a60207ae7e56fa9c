"""`fit`: estimates and their intervals, for each of some models."""

from typing import Literal

from pydantic import Field

from phylopower.analyses.base import Kind, Result
from phylopower.analyses.histories.history import History, histories, histories_load
from phylopower.analyses.histories.report import (
    history_citations,
    history_methods,
    history_sections,
    history_sentences,
)
from phylopower.analyses.traits import fitted
from phylopower.analyses.traits.adequacy_report import (
    adequacy_methods,
    adequacy_section,
    best_role,
    with_adequacy,
)
from phylopower.analyses.traits.estimates import Fit
from phylopower.analyses.traits.estimates_report import fit_sections, interval_methods
from phylopower.analyses.traits.report import trait_name, trait_report
from phylopower.analyses.traits.specs import SetSpec, labels_of, provenance
from phylopower.engine.stages import Plan, estimated, together
from phylopower.fitting.observed import observation
from phylopower.fitting.refits import refit
from phylopower.io.dataset import Dataset
from phylopower.report.document import Report
from phylopower.report.numbers import decimals
from phylopower.schema import Hint


class FitSpec(SetSpec):
    """Fit models to a trait. With no replicates there are no intervals and no test of adequacy."""

    kind: Literal["fit"] = "fit"
    maps: int = Field(default=0, ge=0, le=10_000)
    """For a discrete character: how many stochastic maps to draw under each model, as SIMMAP trees.
    A map is one possible history of the character. Ancestral states and the expected numbers of
    changes are calculated exactly, so they need no maps."""

    hints = {"maps": Hint(title="Stochastic maps", role="character", place=1)}


class FitResult(Result):
    spec: FitSpec
    fits: list[Fit]
    histories: dict[str, History] = {}
    """For a character, its ancestral states and changes, by the `model` of each fit."""


def analyse(spec: FitSpec, data: Dataset) -> Plan[FitResult]:
    sample, account = spec.sample(data)
    scan = spec.interval_method == "calibrated"
    load = histories_load(sample.models, spec.maps, data.limits)
    load = load.plus(fitted.separate_fits_load(spec, sample))
    yield estimated(fitted.checked_seconds(spec, sample, load, data.limits))
    observed = yield from together(observation(each, sample.trait, scan) for each in sample.models)
    fitted_values = [each.values for each in observed]
    past = yield from histories(
        sample.models, labels_of(sample), fitted_values, spec.maps, spec.seed, data.limits
    )
    at_the_fits = refit(fitted.percentile_bootstraps(spec, sample, observed))
    fits, draws = yield from fitted.fitted_models(spec, sample, observed, at_the_fits)
    result = FitResult(
        **provenance(spec, account, sample),
        fits=fits,
        histories=past.by_model,
        draws=fitted.replicate_table(sample, draws),
    )
    result.files |= past.files
    return result


def describe(result: FitResult) -> Report:
    spec, best = result.spec, min(result.fits, key=lambda fit: fit.AIC)
    sentences = [f"{best.model} has a log-likelihood of {decimals(best.log_likelihood, 3)}."]
    if len(result.fits) > 1:
        sentences = [
            f"{best.model} has the lowest AIC, {decimals(best.AIC)}.",
            "On a phylogeny, AIC often picks the wrong model. To see how often it would on this "
            "tree, run 'compare' or 'model_set'.",
        ]
    role = best_role("the best model", result.fits) if len(result.fits) > 1 else ""
    sentences[0] = with_adequacy(sentences[0], best, role)
    by_aic = sorted(result.fits, key=lambda fit: fit.AIC)
    sections = [*fit_sections(spec, result.fits), adequacy_section(by_aic)]
    past = {fit.model: result.histories[fit.model] for fit in by_aic if result.histories}
    if past:
        # Of a lone model, the ancestors are the answer, and its likelihood says little.
        place = 0 if len(past) == 1 else len(sentences)
        sentences[place:place] = history_sentences(best.model, past[best.model])
        sections[1:1] = history_sections(past, spec.maps)
    count = f"The number of replicates was {spec.replicates:,}."
    methods = [
        interval_methods(spec),
        count * (spec.interval_method == "calibrated"),
        adequacy_methods(result.fits),
        history_methods(past, spec.maps),
    ]
    title, cited = f"Models of {trait_name(result)}", history_citations(past, spec.maps)
    return trait_report(result, title, sentences, sections, methods, cited)


KIND = Kind("Fit trait models", FitResult, analyse, describe)
