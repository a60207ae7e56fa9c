"""A test of one model against another, as sentences, tables and figures."""

from collections.abc import Sequence
from typing import Protocol

from phylopower.analyses.model_choice.effects import Effect, power_basis
from phylopower.analyses.model_choice.likelihood_ratio import Comparison, TestName
from phylopower.analyses.regression.relations_report import FLIPS_REMARK, flip_methods
from phylopower.analyses.traits.specs import VerdictSpec
from phylopower.montecarlo.challenges import Challenge, largest_p_value
from phylopower.montecarlo.estimates import TIE, Estimate
from phylopower.montecarlo.histogram import Histogram
from phylopower.montecarlo.test import magnitude
from phylopower.report import figures
from phylopower.report.challenges import (
    challenge_methods,
    challenge_summary,
    explained,
    without_allowing,
)
from phylopower.report.document import Figure, Table
from phylopower.report.figures import Mark
from phylopower.report.numbers import decimals, interval, p_number, percent, with_interval
from phylopower.report.verdict import cautions, verdict_sentence
from phylopower.report.words import joined

_MOST_EFFECTS = 20  # each of many trees may have its own
_SAME_AS_ER = "with two states SYM is the same model as ER"
DELTA_AXIS = "δ = 2 × the gain in log-likelihood"


class Tested(Protocol):
    """A comparison, or its summary for one of many trees or traits."""

    test: TestName
    p_value: Estimate
    calibrated_p_value: Estimate | None
    alternative_refuted: bool
    effect: Effect | None
    challenges: list[Challenge]


def comparison_sentence(result: Comparison, spec: VerdictSpec) -> str:
    null, alternative, test = result.null, result.alternative, result.deciding
    if result.explanation:
        return explained(result, null, alternative, has_se=spec.has_standard_errors)
    if result.alternative_refuted and result.delta > magnitude(test.threshold) + TIE:
        return (
            f"{alternative} is not supported over {null}: it fits worse, and the data are unlike "
            f"those of either model (p = {p_number(test.p_value.estimate)} against {null})."
        )
    if result.alternative_refuted and result.test == "sign_flips":
        return (
            f"{alternative} is not supported over {null}: it fits clearly worse "
            f"(δ = {decimals(result.delta)}). To test the support for {null}, swap the models."
        )
    sentence = verdict_sentence(test, null, alternative, power_basis(result.effect))
    if result.verdict == "supported" and result.untried:
        return f"{sentence} That is {without_allowing(result.untried)}."
    return sentence


def comparison_summary(result: Comparison, spec: VerdictSpec) -> list[str]:
    sentences = [
        *challenge_summary(result),
        *[FLIPS_REMARK] * (result.test == "sign_flips"),
        f"The observed δ is {decimals(result.delta)}; the test's threshold at level "
        f"{spec.level:g} is {decimals(result.deciding.threshold.estimate)}.",
        f"Power at the fitted values is {with_interval(result.power_at_fit, percent)}: that is "
        f"how often the test would find {result.alternative} if it were true exactly as fitted.",
    ]
    if result.effect and result.verdict not in ("supported", "explained otherwise"):
        sentences[-1] += (
            " The verdict uses the power at a stated effect instead, because a fitted effect can "
            "be far from the true one."
        )
    if (
        result.verdict == "this tree cannot tell"
        and not result.effect
        and result.alternative_can_win
    ):
        sentences.append(
            "Power is low on any tree where the fit lies near the null. To learn what this tree "
            "could detect, run 'detectable_effect'."
        )
    if not result.alternative_can_win:
        same = _SAME_AS_ER if spec.reads_states else "a painting needs two regimes"
        sentences.append(
            f"{result.alternative} never fits better, even on its own data: {result.null} "
            f"contains it. The null should be the simpler model, and {same}."
        )
    if result.calibrated_p_value:
        sentences.append(
            f"The data leave the parameters of {result.null} in doubt, so the test was repeated "
            "across their plausible values, and these are its most cautious figures. At the best "
            f"fit alone, p = {p_number(result.p_value.estimate)} and power is "
            f"{percent(result.power.estimate)}."
        )
    return sentences + close_calls(result, spec, sum(result.failed.values()))


def close_calls(result: Comparison, spec: VerdictSpec, failed: int = 0) -> list[str]:
    """The verdict rests on the largest p-value, which may be a challenge's."""
    test = result.deciding
    largest = largest_p_value(test.p_value, result.challenges)
    is_close = spec.is_close(largest) and not spec.is_close(test.p_value)
    close = (
        f"A challenge's Monte Carlo interval ({interval(largest, p_number)}) includes the test's "
        f"level ({spec.level:g}), so another seed could change the verdict. Add replicates."
    )
    return [close] * is_close + cautions(spec, test, failed)


def growing_histograms(bins: Histogram, observed: float) -> Figure:
    marks = [Mark("Observed", observed)]
    return figures.histograms("The distributions of δ so far.", bins, DELTA_AXIS, marks)


def delta_figure(result: Comparison) -> Figure:
    thresholds = (
        ("Threshold", result.threshold),
        ("Calibrated threshold", result.calibrated_threshold),
    )
    marks = [Mark("Observed", result.delta)]
    for (label, cutoff), dash in zip(thresholds, ("dash", "longdashdot"), strict=True):
        if cutoff is not None and cutoff.estimate is not None:
            marks.append(Mark(label, cutoff.estimate, dash, figures.colour(4)))
    for (name, criterion), shade in zip(result.criteria.items(), (2, 3, 6), strict=True):
        if criterion.cutoff is not None:
            marks.append(Mark(f"{name} cutoff", criterion.cutoff, "dot", figures.colour(shade)))
    caption = (
        f"δ in data simulated under the fits of {result.null} and of {result.alternative}. The "
        "less the two overlap, the better this tree tells the models apart."
    )
    return figures.histograms(caption, result.histogram, DELTA_AXIS, marks)


def test_table(result: Comparison) -> Table:
    rows = [
        ("δ", Estimate(estimate=result.delta), decimals),
        ("Threshold", result.threshold, decimals),
        ("p-value", result.p_value, p_number),
        ("Power at the fitted values", result.power, percent),
        ("Calibrated threshold", result.calibrated_threshold, decimals),
        ("Calibrated p-value", result.calibrated_p_value, p_number),
        ("Calibrated power at the fitted values", result.calibrated_power, percent),
        (f"Power {power_basis(result.effect)}", result.power_at_effect, percent),
    ]
    return Table(
        caption="The Monte Carlo test",
        columns=["Quantity", "Value", "95% Monte Carlo interval"],
        rows=[
            [name, show(value.estimate), interval(value, show)]
            for name, value, show in rows
            if value
        ],
    )


def criteria_table(result: Comparison) -> Table:
    picks = {"null": result.null, "alternative": result.alternative, None: "undefined"}
    return Table(
        caption="How often each criterion errs on this tree, with 95% Monte Carlo intervals",
        columns=["Criterion", "Picks", "Cutoff on δ", "False positives", "False negatives"],
        rows=[
            [
                name,
                picks[criterion.picks],
                decimals(criterion.cutoff),
                with_interval(criterion.false_positive, percent),
                with_interval(criterion.false_negative, percent),
            ]
            for name, criterion in result.criteria.items()
        ],
    )


def is_overruled(spec: VerdictSpec, test: Tested) -> bool:
    return test.alternative_refuted and spec.rejects(test.calibrated_p_value or test.p_value)


def test_methods(spec: VerdictSpec, tests: Sequence[Tested]) -> str:
    text = (
        f"We simulated {spec.replicates:,} data sets under each fitted model, refitted the models "
        "to each, and compared twice the observed difference in log-likelihood (δ) with its "
        f"distribution under the null, at level {spec.level:g} (Boettiger et al. 2012)."
    )
    if any(flipped := [test.test == "sign_flips" for test in tests]):
        text = f"{text * (not all(flipped))} {flip_methods(spec, spec.replicates, spec.challenges)}"
    bases = dict.fromkeys(power_basis(test.effect, bare=len(tests) > 1) for test in tests)
    effects = joined(list(bases)[:_MOST_EFFECTS], "or")
    text += f" The power behind a negative verdict was that {effects}."
    if any(test.calibrated_p_value for test in tests):
        text += (
            " Where δ's distribution depended on the null's parameters, we took the largest "
            "p-value over the fit and values across its 95% profile-likelihood region."
        )
    if any(is_overruled(spec, test) for test in tests):
        text += (
            " An alternative that fitted worse than the null, and worse than its own simulations "
            "did, was not counted as supported."
        )
    simulated = (c for t in tests if t.test != "sign_flips" for c in t.challenges)
    return f"{text} {challenge_methods(simulated)}".strip()
