"""`compare`: which of two models the data support, and whether the tree could tell."""

from typing import Literal

from phylopower.analyses.base import Kind, Result
from phylopower.analyses.histories.mapped_paintings import map_count
from phylopower.analyses.model_choice.across_maps import (
    AcrossMaps,
    across_maps,
    maps_methods,
    maps_report,
)
from phylopower.analyses.model_choice.likelihood_ratio import Comparison
from phylopower.analyses.model_choice.likelihood_ratio_report import (
    comparison_sentence,
    comparison_summary,
    criteria_table,
    delta_figure,
    test_methods,
    test_table,
)
from phylopower.analyses.model_choice.pairs import PairTests
from phylopower.analyses.model_choice.repeated_tests import RepeatedSpec
from phylopower.analyses.traits.adequacy_report import (
    adequacy_methods,
    adequacy_section,
    best_role,
    with_adequacy,
)
from phylopower.analyses.traits.estimates import Fit
from phylopower.analyses.traits.estimates_report import fit_sections, interval_methods
from phylopower.analyses.traits.fitted import checked_seconds, fitted_models, replicate_table
from phylopower.analyses.traits.report import trait_name, trait_report
from phylopower.analyses.traits.sample import Sample
from phylopower.analyses.traits.specs import provenance
from phylopower.engine.stages import Plan, estimated
from phylopower.io.dataset import Dataset
from phylopower.report.challenges import challenge_section, challenge_table
from phylopower.report.document import Report, Section
from phylopower.report.numbers import decimals, p_number


class CompareSpec(RepeatedSpec):
    """Test one trait model against another by simulation, with the test's power."""

    kind: Literal["compare"] = "compare"


class CompareResult(Comparison, Result):
    spec: CompareSpec
    fits: list[Fit]
    """The null's, then the alternative's."""
    swapped: Comparison | None = None
    """The test the other way round, if the null has more parameters and is not rejected."""
    maps: AcrossMaps | None = None
    """If a painting has `maps`. The `verdict` is then that over them all."""


def _tests(spec: CompareSpec, sample: Sample) -> PairTests:
    null, alternative = (len(model.free) for model in sample.models)
    may_swap = null > alternative and not map_count(spec)
    return PairTests(spec, sample, (lambda _: [(0, 1), (1, 0)]) if may_swap else None)


def analyse(spec: CompareSpec, data: Dataset) -> Plan[CompareResult]:
    def seconds(sample: Sample) -> float:
        return checked_seconds(spec, sample, _tests(spec, sample).load(), data.limits)

    if map_count(spec):
        maps, sample, account = yield from across_maps(spec, data, seconds)
    else:
        maps, (sample, account) = None, spec.sample(data)
        yield estimated(seconds(sample))
    tests = _tests(spec, sample)
    observed = yield from tests.observe()
    fits, draws = yield from fitted_models(spec, sample, observed, tests.run(observed))
    test = tests.comparisons[0, 1]
    return CompareResult(
        **provenance(spec, account, sample),
        **dict(test) | {"verdict": (maps or test).verdict},
        fits=fits,
        maps=maps,
        swapped=None if _is_rejection(test) else tests.comparisons.get((1, 0)),
        draws=replicate_table(sample, draws),
    )


def _is_rejection(test: Comparison) -> bool:
    return test.verdict in ("supported", "explained otherwise")


def _with_adequacy(headline: str, by_merit: list[Fit]) -> str:
    return with_adequacy(headline, by_merit[0], best_role("the better model", by_merit))


def _sentences(result: CompareResult, by_merit: list[Fit]) -> list[str]:
    spec, test = result.spec, result.swapped or result
    headline, summary = comparison_sentence(test, spec), comparison_summary(test, spec)
    if result.swapped:
        headline = (
            f"The models are swapped: the null should be the simpler one, {result.alternative}. "
            f"The other way round, {headline.replace('This tree', 'this tree', 1)}"
        )
        nested = f" {result.alternative} can never fit better: {result.null} contains it."
        summary.append(
            f"As you gave it, with {result.null} as the null, δ is {decimals(result.delta)} and "
            f"p = {p_number(result.deciding.p_value.estimate)}."
            f"{nested * (not result.alternative_can_win)} The downloaded result holds both tests."
        )
    return [_with_adequacy(headline, by_merit), *summary]


def describe(result: CompareResult) -> Report:
    spec, swapped = result.spec, result.swapped
    test = swapped or result
    by_merit = sorted(
        result.fits,
        key=lambda fit: (not (_is_rejection(test) and fit.model == test.alternative), fit.AIC),
    )
    headed = (
        {"The test the other way round": swapped, "The test as given": result}
        if swapped
        else {"The test": result}
    )
    sections = [
        challenge_section(challenge_table(test)),
        *(Section(heading=h, blocks=[delta_figure(t), test_table(t)]) for h, t in headed.items()),
        adequacy_section(by_merit),
        Section(heading="Information criteria", blocks=[criteria_table(test)]),
        *fit_sections(spec, result.fits),
    ]
    title = f"{result.null} against {result.alternative}: {trait_name(result)}"
    tested = [test, *(result.maps.tested if result.maps else ())]
    methods = [
        test_methods(spec, tested),
        f"The null was {test.null}.",
        adequacy_methods(result.fits),
        interval_methods(spec),
    ]
    if result.maps:
        sentences, section = maps_report(spec, result.maps)
        sentences[0] = _with_adequacy(sentences[0], by_merit)
        sections.insert(0, section)
        methods.insert(2, maps_methods(result.maps))
    else:
        sentences = _sentences(result, by_merit)
    cited = ["besag1991"] * any(each.challenges for each in tested)
    return trait_report(result, title, sentences, sections, methods, cited)


KIND = Kind("Compare two trait models", CompareResult, analyse, describe)
