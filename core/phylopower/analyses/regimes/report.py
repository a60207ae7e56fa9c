"""A search for shifts, as sentences, tables and figures."""

from itertools import groupby

from phylopower.analyses.regimes.selection import MERGING_LOSS
from phylopower.analyses.regimes.spec import CladePower, FindRegimesResult, Shift
from phylopower.analyses.traits.adequacy_report import (
    adequacy_methods,
    adequacy_section,
    with_adequacy,
)
from phylopower.analyses.traits.estimates_report import parameter_key
from phylopower.analyses.traits.report import trait_name, trait_report
from phylopower.models.continuous.regimes.stepwise import BACKGROUND, MOST_SHIFTS, TIPS_PER_SHIFT
from phylopower.montecarlo.histogram import Histogram, histogram
from phylopower.montecarlo.test import PowerPoint
from phylopower.numerics.arrays import Floats
from phylopower.report import figures
from phylopower.report.challenges import (
    challenge_methods,
    challenge_section,
    challenge_summary,
    challenge_table,
    explained,
)
from phylopower.report.document import Block, Figure, Report, Section, Table, Text
from phylopower.report.figures import Mark
from phylopower.report.numbers import (
    counted,
    decimals,
    number,
    p_number,
    percent,
    rough,
    with_interval,
)
from phylopower.report.tree_figure import tree_figure
from phylopower.report.verdict import cautions, power_figure, verdict_sentence
from phylopower.report.words import joined

_SCORE_AXIS = "The search's score"
_CIRCULAR = (
    "The result holds these regimes as a painting, which 'fit' and 'compare' take as it is. "
    "Testing it again on the same data would be circular: these data chose it, so that p-value "
    "would be far too small. Use it to estimate, or to test another trait."
)
_WEAK_PULL = 1.0  # a half-life, as a share of the tree's height


def score_histogram(scores: Floats) -> Histogram:
    return histogram({"Data sets with one regime": scores})


def growing_scores(scores: Floats, observed: float) -> Figure:
    marks = [Mark("Observed", observed)]
    return figures.histograms("The scores so far.", score_histogram(scores), _SCORE_AXIS, marks)


def describe(result: FindRegimesResult) -> Report:
    sections = [
        Section(heading="Shifts" if result.shifts else "The tree", blocks=_shift_blocks(result)),
        challenge_section(challenge_table(result)),
        Section(heading="The test", blocks=_test_blocks(result)),
        Section(heading="Power", blocks=_power_blocks(result)),
        Section(heading="Estimates", blocks=_estimates(result)),
        adequacy_section(result.fits[-1:]),
    ]
    title = f"Shifts of the {_varied(result)}: {trait_name(result)}"
    cited = ["butler2004" if result.spec.seeks_optima else "omeara2006"]
    cited += ["ingram2013"] * bool(result.shifts)
    cited += ["besag1991"] * bool(result.challenges)
    verdict = _verdict(result)
    if not result.explanation:
        verdict = with_adequacy(verdict, result.fits[-1], "the model")
    sentences = [verdict, *_summary(result)]
    return trait_report(result, title, sentences, sections, _methods(result), cited)


def _varied(result: FindRegimesResult) -> str:
    return "optimum" if result.spec.seeks_optima else "rate"


def _verdict(result: FindRegimesResult) -> str:
    shift, count = f"a shift of the {_varied(result)}", len(result.shifts)
    if result.explanation:
        return explained(result, "One regime", shift, has_se=result.spec.has_standard_errors)
    several = f"a model with {count} shifts of the {_varied(result)}"
    effect = f"for {_stated(result)} in {_sizes(_deciding(result))}"
    text = verdict_sentence(result, "one regime", several if count > 1 else shift, effect)
    text = text[0].upper() + text[1:]
    if not result.shifts:
        return text
    # A shift in one species may be only an error in its value.
    best = next((each for each in result.shifts if each.clade.tips > 1), result.shifts[0])
    where = "It" if count == 1 else "The clearest" if best is result.shifts[0] else "One"
    return f"{text} {where} is in {_place(best)}, {_change(result, best)}."


def _place(shift: Shift) -> str:
    return shift.name + f", a group of {shift.clade.tips:,} species" * (shift.clade.tips > 1)


def _change(result: FindRegimesResult, shift: Shift) -> str:
    if shift.displacement is None:
        change = "faster" if shift.size > 1 else "slower"
        if _has_open_ratio(result, shift):
            return f"and makes evolution there {change}, though the data cannot say by how much"
        return f"and makes evolution there {rough(max(shift.size, 1 / shift.size))} times {change}"
    moved = f"{'raised' if shift.size > 0 else 'lowered'} {trait_name(result)}"
    optimum = f" (the optimum moved by {rough(abs(shift.size))})" * (not _has_weak_pull(result))
    return f"and has {moved} there by {rough(abs(shift.displacement))}{optimum}"


def _has_open_ratio(result: FindRegimesResult, shift: Shift) -> bool:
    """A rate that errors can hide runs to the end of its range, which then sets the ratio."""
    rates = {f"sigma2[{regime}]" for regime in (shift.regime, shift.previous_regime)}
    return not rates.isdisjoint(result.fits[-1].on_bound)


def _has_weak_pull(result: FindRegimesResult) -> bool:
    share = result.fits[-1].half_life_share
    return share is not None and (share.estimate is None or share.estimate > _WEAK_PULL)


def _stated(result: FindRegimesResult) -> str:
    shift = result.effect
    if shift.gap is None:
        return f"a rate {rough(shift.sigma2_ratio)} times as high"
    return (
        f"a shift of {rough(shift.gap_sd)} standard deviations ({rough(shift.gap)} in "
        f"{trait_name(result)}, at a half-life of {rough(shift.half_life)})"
    )


def _deciding(result: FindRegimesResult) -> CladePower:
    return next(each for each in result.power_by_clade_size if each.decides)


def _range(*points: CladePower) -> str:
    return " to ".join(dict.fromkeys([f"{points[0].fewest_tips:,}", f"{points[-1].most_tips:,}"]))


def _sizes(point: CladePower) -> str:
    return "a single species" if point.most_tips == 1 else f"a clade of {_range(point)} species"


def _summary(result: FindRegimesResult) -> list[str]:
    sentences = challenge_summary(result)
    if result.verdict == "supported":
        sentences += _about_the_shifts(result)
    elif result.explanation and result.explanation.name == "clade_rate":
        sentences.append("To look for shifts of the rate, set 'varies' to 'sigma2'.")
    elif best := result.best_candidate:
        sentences.append(f"The best candidate, in {_place(best)}, could be chance.")
    points, target = result.power_by_clade_size, result.spec.target_power
    runs = groupby(points, key=lambda point: (point.power.estimate or 0) < target)
    if not result.shifts and (weak := [list(run) for is_weak, run in runs if is_weak]):
        ranges = ", or ".join(_range(*run) for run in weak)
        sizes = "any size" if weak == [points] else f"{ranges} species"
        sentences.append(f"Such a shift could well be missed in a clade of {sizes}.")
    return sentences + cautions(result.spec, result, result.failed)


def _about_the_shifts(result: FindRegimesResult) -> list[str]:
    shifts, sentences = dict(enumerate(result.shifts, 1)), []
    for regime in dict.fromkeys(each.regime for each in result.shifts):
        sharing = [n for n, each in shifts.items() if each.regime == regime]
        if regime == BACKGROUND:
            sentences.append(f"The background's {_varied(result)} returns at {_numbered(sharing)}.")
        elif sharing[1:]:
            sentences.append(
                f"The data cannot tell apart the new {_varied(result)} of {_numbered(sharing)}, so "
                f"these converge on regime {regime}."
            )
    if single := [n for n, each in shifts.items() if each.clade.tips == 1]:
        sentences.append(
            f"Only one species shows {'each of ' * bool(single[1:])}{_numbered(single)}. An error "
            "in its value would look the same, so check it."
        )
    if weak := [n for n, each in shifts.items() if not result.spec.rejects(each.p_value)]:
        sentences.append(f"Taken singly, {_numbered(weak)} could be chance.")
    if count := result.shifts_explained_otherwise:
        sentences.append(
            f"We left out {counted(count, 'further shift')} that measurement error, or one clade's "
            "own rate, can account for."
        )
    if _has_weak_pull(result):
        sentences.append(
            "The pull is weak, with a half-life longer than the tree's height. The data then show "
            "how far a shift has moved its species, but not where the new optimum lies."
        )
    if result.reached_limit:
        can_rise = result.spec.most_shifts < min(result.drawing.tips // TIPS_PER_SHIFT, MOST_SHIFTS)
        remedy = " Raise 'most_shifts'." * can_rise
        sentences.append(f"The search stopped at its limit, so there may be more shifts.{remedy}")
    return [*sentences, _CIRCULAR]


def _numbered(numbers: list[int]) -> str:
    return f"shift{'s' * bool(numbers[1:])} {joined(map(str, numbers))}"


def _shift_blocks(result: FindRegimesResult) -> list[Block]:
    if not result.shifts:
        return [
            tree_figure("The tree, with the branch that came nearest to a shift.", result.drawing)
        ]
    caption = "The regimes. Each shift lies on a circled branch, and has its number in the table."
    rows = [_shift_row(result, str(n), each) for n, each in enumerate(result.shifts, 1)]
    others = [
        {
            "Shift": str(n),
            "Could also be in": other.clade.name,
            "Species": f"{other.clade.tips:,}",
            "Loss of gain": "none: it is the same model" if other.exact else decimals(other.loss),
        }
        for n, each in enumerate(result.shifts, 1)
        for other in each.placements
    ]
    key = (
        "A shift's gain is twice the log-likelihood that it adds to the other shifts. Its p-value "
        "is how often a search of data with one regime scores as much. Sizes tend to be too large "
        "where the gain is small, because the search picks what chance has helped."
    )
    doubt = "These shifts are explained otherwise, so do not report them as findings."
    return [
        *[Text(text=doubt, warning=True)] * bool(result.explanation),
        tree_figure(caption, result.drawing, painting=result.painting),
        Table.of("The shifts, the clearest first", rows),
        Text(text=key),
        Table.of("Other placements, within two units of log-likelihood", others)
        if others
        else Text(text="No other branch fits any shift within two units of log-likelihood."),
    ]


def _shift_row(result: FindRegimesResult, label: str, shift: Shift) -> dict[str, str]:
    size = {
        "Rate multiplied by": "undetermined"
        if _has_open_ratio(result, shift)
        else rough(shift.size)
    }
    if shift.displacement is not None:
        optimum = "undetermined" if _has_weak_pull(result) else rough(shift.size)
        size = {"Species moved by": rough(shift.displacement), "Optimum moved by": optimum}
    return {
        "Shift": label,
        "Species": f"{shift.clade.tips:,}",
        "Regime": f"{shift.previous_regime} → {shift.regime}",
        **size,
        "Gain": decimals(shift.gain),
        "p-value": p_number(shift.p_value.estimate),
        "Clade": shift.name,  # last, where long names push nothing out of sight
    }


def _test_blocks(result: FindRegimesResult) -> list[Block]:
    marks = [Mark("Observed", result.score)]
    if result.threshold.estimate is not None:
        marks.append(Mark("Threshold", result.threshold.estimate, "dash", figures.colour(4)))
    caption = (
        "The best score that the same search reaches in data simulated with one regime. The score "
        "is twice the gain in log-likelihood, less a penalty for each shift after the first."
    )
    rows = [
        {"Quantity": "Score", "Value": decimals(result.score)},
        {"Quantity": "Threshold", "Value": with_interval(result.threshold, decimals)},
        {"Quantity": "p-value", "Value": with_interval(result.p_value, p_number)},
    ]
    return [
        figures.histograms(caption, result.histogram, _SCORE_AXIS, marks),
        Table.of("The Monte Carlo test, with 95% Monte Carlo intervals", rows),
    ]


def _power_blocks(result: FindRegimesResult) -> list[Block]:
    points = result.power_by_clade_size
    curves: dict[str, list[tuple[float, PowerPoint]]] = {
        "A shift is found": [(each.tips, each) for each in points],
        "On the right branch": [(each.tips, PowerPoint(power=each.located)) for each in points],
    }
    caption = f"The plain test's power to find {_stated(result)}, in clades of this tree."
    rows = [
        {
            "Species in the clade": _range(each),
            "A shift is found": with_interval(each.power, percent),
            "On the right branch": with_interval(each.located, percent),
        }
        for each in points
    ]
    return [
        power_figure(result.spec, caption, "Species in the clade", curves),
        Table.of("Power by clade size, with 95% Monte Carlo intervals", rows),
    ]


def _estimates(result: FindRegimesResult) -> list[Block]:
    blocks: list[Block] = []
    for fit in result.fits:
        values = {name: each.estimate for name, each in fit.parameters.items()}
        values |= {"half-life": fit.half_life.estimate} if fit.half_life else {}
        rows = [[name, "infinite" if v is None else number(v)] for name, v in values.items()]
        rows.append(["log-likelihood", decimals(fit.log_likelihood, 3)])
        blocks.append(Table(caption=fit.model, columns=["Quantity", "Estimate"], rows=rows))
    (model,) = result.spec.keyed_models().values()
    return [*blocks, Text(text=parameter_key(model))]


def _methods(result: FindRegimesResult) -> list[str]:
    spec = result.spec
    scope = spec.scope
    return [
        f"We searched the branches stepwise for up to {counted(scope.most_shifts, 'shift')} of the "
        f"{_varied(result)} (at most one for every four species), leaving at least "
        f"{scope.smallest_regime:,} species on each side of a shift. The search's score was twice "
        "the gain in log-likelihood, less a Bonferroni critical value for each shift after the "
        f"first. We repeated the search on {spec.replicates:,} data sets simulated with one "
        f"regime, and compared the observed score with theirs at level {spec.level:g}.",
        "We then moved each shift to its best branch given the others, dropped those whose own "
        "gain fell short of the test's threshold, and merged regimes where that lowered twice the "
        f"log-likelihood by less than {MERGING_LOSS} (after Ingram & Mahler 2013)."
        * bool(result.shifts),
        f"We found the power by simulating {_stated(result)} in clades of each size. A negative "
        f"verdict rested on the power in {_sizes(_deciding(result))}.",
        "We also dropped shifts that fell short once measurement error, or one clade's own rate, "
        "was allowed for." * bool(result.shifts_explained_otherwise),
        challenge_methods(result.challenges),
        adequacy_methods(result.fits),
    ]
