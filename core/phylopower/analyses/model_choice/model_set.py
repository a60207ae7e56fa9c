"""`model_set`: choosing among several models, with simulations that all their tests share."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from phylopower.analyses.base import Kind, Result
from phylopower.analyses.model_choice import selection
from phylopower.analyses.model_choice.likelihood_ratio import Comparison
from phylopower.analyses.model_choice.likelihood_ratio_report import (
    close_calls,
    comparison_sentence,
    delta_figure,
    test_methods,
)
from phylopower.analyses.model_choice.pairs import PairTests
from phylopower.analyses.model_choice.selection import Ranked, Score, Strategy
from phylopower.analyses.traits.adequacy_report import (
    adequacy_cell,
    adequacy_methods,
    adequacy_section,
    best_role,
    with_adequacy,
)
from phylopower.analyses.traits.estimates import CRITERIA, Fit, penalties
from phylopower.analyses.traits.estimates_report import fit_sections, interval_methods
from phylopower.analyses.traits.fitted import checked_seconds, fitted_models, replicate_table
from phylopower.analyses.traits.report import trait_name, trait_report
from phylopower.analyses.traits.specs import MOST_MODELS, SetSpec, VerdictSpec, provenance
from phylopower.engine.stages import Plan, estimated
from phylopower.fitting.observed import Observed
from phylopower.fitting.refits import Draws
from phylopower.io.dataset import Dataset
from phylopower.models.families import AnyModel
from phylopower.models.family import Model
from phylopower.montecarlo.estimates import TIE, Estimate, share
from phylopower.report import figures
from phylopower.report.challenges import (
    NUISANCES,
    challenge_section,
    challenge_table,
    verdict_cell,
    without_allowing,
)
from phylopower.report.document import Block, Report, Section, Table
from phylopower.report.numbers import decimals, p_number, percent, with_interval
from phylopower.report.verdict import failures
from phylopower.report.words import joined
from phylopower.schema import Hint

_MOST_DRAWN = 10
_MOST_SENTENCES = 4  # about single tests
_STRATEGIES = {
    "ladder": "We ordered the models by their number of parameters. From the simplest, we moved to "
    "the best of the same or the next size that was supported, until none was.",
    "all_pairs": "We tested every pair of models.",
    "top_aic": "We tested every model against the {top} with the lowest AIC.",
}
_NULLS = "The null had fewer parameters or, with as many, the lower likelihood."
_SELECTION = (
    "Of the simplest model and those that were supported over another, we selected the simplest "
    "over which none was supported."
)
_EXPLAINED = (
    "A rejection that was explained otherwise counted against the null only if the alternative was "
    "supported over another model that fitted at least as well as that null."
)
_LABELS = {"ladder": "A ladder from the simplest", "top_aic": "Against the best by AIC"}


class ModelSetSpec(VerdictSpec, SetSpec):
    """Choose among several trait models, and see how often AIC, AICc and BIC would be right."""

    kind: Literal["model_set"] = "model_set"
    models: list[AnyModel] = Field(min_length=2, max_length=MOST_MODELS)
    """The candidates, in any order."""
    strategy: Strategy = "all_pairs"
    """Which models to test against each other. `all_pairs` tests every pair. `ladder` starts at the
    simplest model, and moves to a more complex one for as long as one is supported. `top_aic` tests
    every model against the one with the lowest AIC."""
    top: Annotated[int, Hint(when={"strategy": ["top_aic"]})] = Field(default=1, ge=1)
    """For `top_aic`: how many of the best models each other one is tested against."""

    hints = {"models": Hint(first=["BM", "OU", "EB"]), "strategy": Hint(choices=_LABELS, place=1)}


class ModelSetResult(Result):
    spec: ModelSetSpec
    ranking: list[Ranked]
    """All the models, with the lowest AICc first."""
    selected: str
    plausible: list[str]
    """The other models that the data cannot tell from the selected one, best first."""
    fits: list[Fit]
    """In the order of `models`, as are the rows and columns of `confusion`."""
    comparisons: list[Comparison]
    confusion: dict[str, list[list[Estimate]]]
    """By criterion: how often it picks each model (column) when each is true (row)."""
    failed: int
    """Replicates that the confusion matrices leave out, because a fit failed."""


def analyse(spec: ModelSetSpec, data: Dataset) -> Plan[ModelSetResult]:
    listed, account = spec.sample(data)
    # Random streams are keyed by a model's place.
    order = selection.canonical_order(listed.models)
    models, places = [listed.models[i] for i in order], np.argsort(order).tolist()
    sample = listed._replace(models=models, paintings=[listed.paintings[i] for i in order])

    def scores(observed: Sequence[Observed]) -> list[Score]:
        return [Score(len(m.free), o.log_likelihood) for m, o in zip(models, observed, strict=True)]

    pairs = PairTests(
        spec, sample, lambda fits: selection.pairs_to_test(spec.strategy, spec.top, scores(fits))
    )
    yield estimated(checked_seconds(spec, sample, pairs.load(), data.limits))
    observed = yield from pairs.observe()
    fits, draws = yield from fitted_models(spec, sample, observed, pairs.run(observed))
    selected, tests = selection.select(spec.strategy, scores(observed), pairs.comparisons)
    ranking = selection.ranking(fits, selected, selection.plausible(len(fits), selected, tests))
    return ModelSetResult(
        **provenance(spec, account, sample),
        ranking=ranking,
        selected=fits[selected].model,
        plausible=[each.model for each in ranking if each.plausible],
        fits=[fits[place] for place in places],
        comparisons=list(tests.values()),
        confusion={name: _confusion(name, models, draws, places) for name in CRITERIA},
        failed=sum(each.failed for each in draws),
        draws=replicate_table(sample, draws),
    )


def _confusion(
    name: str, models: Sequence[Model], draws: Sequence[Draws], places: Sequence[int]
) -> list[list[Estimate]]:
    """A model for which the criterion is undefined is never picked. A tie goes to the simpler."""
    penalty = np.array([penalties(model)[name] for model in models], dtype=float)
    penalty = np.nan_to_num(penalty, nan=np.inf) + TIE * np.arange(len(models))
    rows = []
    for place in places:
        scores = penalty - 2 * draws[place].log_likelihood
        picks = scores[np.isfinite(scores.min(axis=1))].argmin(axis=1)
        rows.append([share(picks == index) for index in places])
    return rows


def _sentences(result: ModelSetResult, fits: Sequence[Fit]) -> list[str]:
    """`fits` start with the selected model's, and then follow the ranking."""
    spec, selected, first = result.spec, result.selected, result.ranking[0].model
    own = [test for test in result.comparisons if selected in (test.null, test.alternative)]
    beaten = [test.null for test in own if test.verdict == "supported"]
    lead = (
        f"The ladder stops at {selected}"
        if spec.strategy == "ladder"
        else f"{selected} is selected"
    )
    why = f"it is supported over {joined(beaten)}" if beaten else "no model is supported over it"
    if untried := dict.fromkeys(n for t in own if t.null in beaten for n in t.untried):
        why += f", {without_allowing(untried)}"
    tested = {name for test in own for name in (test.null, test.alternative)}
    untold = joined((name for name in result.plausible if name in tested), "or")
    headline = f"{lead}: {why}." + f" The data cannot tell {selected} from {untold}." * bool(untold)
    doubts = {
        t.alternative: t for t in own if t.null == selected and t.verdict == "explained otherwise"
    }
    doubt = next((doubts[fit.model] for fit in fits if fit.model in doubts), None)
    if doubt and doubt.cause:
        cause = NUISANCES[doubt.cause]
        headline = (
            f"{lead}, but only for want of a better model. It is rejected, and the data cannot "
            f"tell whether {doubt.alternative} or {cause} is the reason."
        )
    sentences = [with_adequacy(headline, fits[0], best_role("the selected model", fits))]
    if doubt and untold:
        sentences.append(f"Besides {selected}, no test rules out {untold}.")
    if untested := [name for name in result.plausible if name not in tested]:
        sentences.append(
            f"{selected} was not tested against {joined(untested, 'or')}; 'all_pairs' does so."
        )
    shown = result.comparisons if len(result.comparisons) <= _MOST_SENTENCES else own
    sentences += [_pair_sentence(test, spec) for test in shown]
    if first != selected and result.ranking[0].AICc is not None:
        sentences.append(f"AICc would have picked {first}.")
    close = (caution for test in own for caution in close_calls(test, spec))
    return sentences + list(close)[:1]


def _pair_sentence(test: Comparison, spec: ModelSetSpec) -> str:
    against = f"Against {test.alternative}, " * (test.verdict == "explained otherwise")
    return against + comparison_sentence(test, spec)


def _ranking_table(result: ModelSetResult, fits: Sequence[Fit]) -> Table:
    adequacy = {fit.model: fit.adequacy for fit in fits}
    rows = [
        {
            "Model": each.model,
            "Parameters": str(each.k),
            "Log-likelihood": decimals(each.log_likelihood),
            "ΔAICc": decimals(each.delta_AICc),
            "Weight": decimals(each.weight, 3),
            **({"Adequate": adequacy_cell(adequacy[each.model])} if any(adequacy.values()) else {}),
            "By the tests": "selected" * each.selected
            or "plausible" * each.plausible
            or "ruled out",
        }
        for each in result.ranking
    ]
    return Table.of("The models, with the lowest AICc first", rows)


def _test_blocks(tests: Sequence[Comparison]) -> list[Block]:
    rows = [
        {
            "Null": test.null,
            "Alternative": test.alternative,
            "δ": decimals(test.delta),
            "p-value": with_interval(test.deciding.p_value, p_number),
            "Power at the fitted values": with_interval(test.power_at_fit, percent),
            "Verdict": verdict_cell(test.verdict, test),
        }
        for test in tests
    ]
    caption = "The tests, with 95% Monte Carlo intervals. They are not adjusted for their number"
    failed = sum(sum(test.failed.values()) for test in tests)
    return [Table.of(caption, rows), *failures(failed), *map(delta_figure, tests[:_MOST_DRAWN])]


def describe(result: ModelSetResult) -> Report:
    spec, labels, tests = result.spec, [fit.model for fit in result.fits], result.comparisons
    ranked = sorted(result.ranking, key=lambda each: not each.selected)
    fits = [result.fits[labels.index(each.model)] for each in ranked]
    challenges = [
        block
        for test in tests
        for block in challenge_table(test, f"{test.null} against {test.alternative}")
    ]
    confusion: list[Block] = [
        figures.share_grid(
            f"How often {name} picks each model, when each fitted model is true.",
            [[cell.estimate for cell in row] for row in matrix],
            ("True model", labels),
            (f"Picked by {name}", labels),
        )
        for name, matrix in result.confusion.items()
    ]
    sections = [
        Section(heading="Ranking", blocks=[_ranking_table(result, fits)]),
        Section(heading="The tests", blocks=_test_blocks(tests)),
        challenge_section(challenges),
        adequacy_section(fits),
        Section(heading="Information criteria", blocks=confusion + failures(result.failed)),
        *fit_sections(spec, result.fits),
    ]
    is_challenged = any(test.challenges for test in tests)
    methods = [
        _STRATEGIES[spec.strategy].format(top=spec.top if spec.top > 1 else "one"),
        _NULLS,
        test_methods(spec, tests),
        *([] if spec.strategy == "ladder" else [_SELECTION, _EXPLAINED * is_challenged]),
        adequacy_methods(fits),
        interval_methods(spec),
    ]
    title = f"Choosing a model of {trait_name(result)}"
    cited = ["besag1991"] * is_challenged
    return trait_report(result, title, _sentences(result, fits), sections, methods, cited)


KIND = Kind("Choose among trait models", ModelSetResult, analyse, describe)
