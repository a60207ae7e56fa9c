"""The challenges to a test, as sentences and a checklist."""

from collections.abc import Callable, Iterable, Mapping

from phylopower.montecarlo.challenges import Challenge, Challenged, ChallengeName
from phylopower.montecarlo.test import Verdict
from phylopower.report.document import Block, Section, Table, Text
from phylopower.report.numbers import p_number, percent, with_interval
from phylopower.report.words import joined

NUISANCES: dict[ChallengeName, str] = {
    "measurement_error": "measurement error",
    "outlier": "one outlying species",
    "scale": "a trait that needs logs",
    "clade_rate": "one clade with a rate of its own",
    "branch_rates": "rates that vary from branch to branch",
    "unpainted": "the same process without regimes",
    "neutral_characters": "a meaningless character",
    "one_clade": "one clade or species",
    "hidden_rates": "fast and slow lineages",
    "uneven_sampling": "uneven sampling",
    "diversified_sampling": "diversified sampling",
}
# How the test is repeated.
_CHANGES: dict[ChallengeName, str] = {
    "measurement_error": "with an estimated measurement error in both models",
    "outlier": "without the species that its relatives predict worst",
    "scale": "on the trait's logarithm",
    "clade_rate": "with a separate rate, in both models, for the clade that differs most",
    "branch_rates": "against data sets whose contrasts are as uneven as the observed ones",
    "unpainted": "against the same process without regimes",
    "neutral_characters": "against simulated characters that have no effect on the trait",
    "one_clade": "with a jump of its own for the most influential branch",
    "hidden_rates": "with a hidden class of faster or slower lineages in both models",
    "uneven_sampling": "with the missing species placed where they best explain the tree",
    "diversified_sampling": "with the tips taken to represent the oldest lineages",
}
_TAKE_LOGS = "Set 'transform' to 'log' and test again."
_INTRODUCTION = (
    "A test can reject its null model for a dull reason, such as one odd species. So it was "
    "repeated with each such nuisance allowed for. A result is supported only if it survives all "
    "these challenges."
)


def _besides(challenge: Challenge) -> list[str]:
    """What a challenge allowed for, other than its own nuisance."""
    has_error = challenge.with_error and challenge.name != "measurement_error"
    lacks_tip = challenge.left_out is not None and challenge.name != "outlier"
    error, tip = "allowing for measurement error too", f"without the outlier {challenge.left_out}"
    return [error] * has_error + [tip] * lacks_tip


def explained(test: Challenged, null: str, alternative: str, has_se: bool = False) -> str:
    """The sentence for the verdict "explained otherwise": the cause, and what to do next."""
    challenge = test.explanation
    assert challenge is not None
    p = ", ".join([f"p = {p_number(challenge.p_value.estimate)}", *_besides(challenge)])
    if test.cause != challenge.name:
        return (
            f"{null} is rejected, but the trait needs logs: on its raw scale the result fails once "
            f"we allow for {NUISANCES[challenge.name]} ({p}). {_TAKE_LOGS}"
        )
    clade = challenge.clade and f"{challenge.clade.name} ({challenge.clade.tips:,} species)"
    errors = (
        "Your standard errors may be too small."
        if has_se
        else "Give standard errors if you have them."
    )
    reasons: dict[ChallengeName, str] = {
        "measurement_error": f"measurement error explains the data as well as {alternative} "
        f"does ({p}). {errors}",
        "outlier": f"that rests on one species, {challenge.left_out}: without it, {p}. Check its "
        "value and its place in the tree.",
        "scale": f"the trait needs logs, and on that scale {alternative} is not supported ({p}). "
        + _TAKE_LOGS,
        "clade_rate": f"a different rate in {clade} explains the data as well as {alternative} "
        f"does ({p}). Analyse that clade apart or, for a measurement, test it as a regime.",
        "branch_rates": f"rates that vary at random between branches explain the data as well as "
        f"{alternative} does ({p}). Look at the largest contrasts, and check their branch lengths.",
        "unpainted": f"the regimes are not the reason: {alternative} is no better than the same "
        f"model without them ({p}). Use that model as the null.",
        "neutral_characters": f"meaningless characters fit as well as that of {alternative} does "
        f"({p}). The trait evolves unevenly, but not with this character: 'find_regimes' can show "
        "where.",
        "one_clade": f"that rests on a single change, in {clade}: allowing for it, {p}. One event "
        "cannot show a general relation.",
        "hidden_rates": f"fast and slow lineages explain the data as well as {alternative} does "
        f"({p}). Give both models 'rate_classes' of 2 and compare them again.",
    }
    error = _failed_error(test)
    # One close pair often shows most of an error that all species have. A gross outlier does not.
    if challenge.name == "outlier" and error and error.left_out is None:
        return (
            f"{null} is rejected, but measurement error explains the data as well as {alternative} "
            f"does (p = {p_number(error.p_value.estimate)}). Most of the evidence rests on one "
            f"species, {challenge.left_out}: without it, {p}. Check its value. {errors}"
        )
    # One jump can outweigh all other contrasts so far that no sign flips reject.
    lead = f"{alternative} fits better" if challenge.name == "one_clade" else f"{null} is rejected"
    return f"{lead}, but {reasons[challenge.name]}"


def _failed_error(test: Challenged) -> Challenge | None:
    failed = (each for each in test.challenges if not each.survived)
    return next((each for each in failed if each.name == "measurement_error"), None)


def without_allowing(untried: Iterable[ChallengeName]) -> str:
    return f"without allowing for {joined((NUISANCES[name] for name in untried), 'or')}"


def verdict_cell(verdict: Verdict, test: Challenged) -> str:
    """For a table of many tests."""
    if verdict == "supported" and test.untried:
        return f"{verdict}, {without_allowing(test.untried)}"
    if verdict != "explained otherwise" or test.cause is None:
        return verdict
    blamed = next(each for each in test.challenges if each.name == test.cause)
    which = blamed.clade.name if blamed.clade else blamed.name == "outlier" and blamed.left_out
    return f"{verdict}: {NUISANCES[blamed.name]}" + f" ({which})" * bool(which)


def challenge_summary(test: Challenged) -> list[str]:
    """What the verdict's own sentence leaves unsaid."""
    failed = [each for each in test.challenges if not each.survived]
    sentences = []
    if test.challenges and not failed:
        sentences.append(f"The result holds when we allow for {_joined(test.challenges)}.")
    if others := _other_causes(test, failed):
        sentences.append(f"Nor does the result hold when we allow for {_joined(others, 'or')}.")
    if not failed and test.challenges[:1] and test.challenges[0].name == "scale":
        sentences.append(f"Logs fit this trait clearly better than its raw values. {_TAKE_LOGS}")
    gross = {each.left_out for each in test.challenges if each.name != "outlier"} - {None}
    sentences += [
        f"{tip} is far from what its relatives predict, so the challenges left it out. "
        "Check its value."
        for tip in gross
        if not failed or failed[0].name != "outlier"
    ]
    skipped = test.skipped_challenges.items()
    return sentences + [
        f"We could not allow for {NUISANCES[name]}: {why}." for name, why in skipped
    ]


def _other_causes(test: Challenged, failed: list[Challenge]) -> list[Challenge]:
    """The failed challenges that the verdict does not name.

    If measurement error alone explains the result, those that also allow for error add nothing.
    """
    error = _failed_error(test)
    if error is None:
        return failed[1:]
    is_told = failed[0].name == "outlier"  # together with the outlier
    return [each for each in failed[1:] if not each.with_error or (each is error and not is_told)]


def _joined(challenges: Iterable[Challenge], word: str = "and") -> str:
    named = (
        NUISANCES[each.name] + _limit(each) * (each.name == "measurement_error")
        for each in challenges
    )
    return joined(named, word)


def _limit(challenge: Challenge) -> str:
    share = challenge.most_error
    return "" if share is None else f" (up to {percent(share)} of the trait's variance)"


def challenge_table(
    test: Challenged,
    caption: str = "The challenges",
    details: Callable[[Challenge], str] | None = None,
) -> list[Block]:
    rows = [
        {
            "Survived": "yes" if each.survived else "NO",
            "Nuisance": NUISANCES[each.name].capitalize(),
            "The test again": (details or _details)(each),
            "p-value": with_interval(each.p_value, p_number),
            "Replicates": f"{each.replicates:,}" + f" ({each.failed:,} failed)" * bool(each.failed),
        }
        for each in test.challenges
    ]
    rows += [
        {
            "Survived": "not run",
            "Nuisance": NUISANCES[name].capitalize(),
            "The test again": f"Skipped: {why}",
            "p-value": "",
            "Replicates": "",
        }
        for name, why in test.skipped_challenges.items()
    ]
    passed = [*(each.survived for each in test.challenges), *[None] * len(test.skipped_challenges)]
    return [Table.of(f"{caption}, with 95% Monte Carlo intervals", rows, passed)] if rows else []


def challenge_section(tables: list[Block]) -> Section:
    return Section(
        heading="Challenges", blocks=[Text(text=_INTRODUCTION), *tables] if tables else []
    )


def _details(challenge: Challenge) -> str:
    if challenge.name == "one_clade" and not challenge.clade:
        return "Unchanged, since no branch stands out"
    text = _CHANGES[challenge.name].capitalize()
    if challenge.clade:
        text += f": {challenge.clade.name}"
    if challenge.name == "outlier":
        text += f": {challenge.left_out}"
    if challenge.name == "measurement_error":
        text += _limit(challenge)
    return "; ".join([text, *_besides(challenge)])


def challenge_methods(
    challenges: Iterable[Challenge], changes: Mapping[ChallengeName, str] = _CHANGES
) -> str:
    """For a paper. Cite "besag1991" with it."""
    challenges = list(challenges)
    names = {each.name for each in challenges}
    if not names:
        return ""
    ways = "; ".join(change for name, change in changes.items() if name in names)
    limits = [each.most_error for each in challenges if each.most_error is not None]
    span = " to ".join(dict.fromkeys(map(percent, sorted(limits)[:1] + sorted(limits)[-1:])))
    combined = any(each.with_error for each in challenges if each.name != "measurement_error")
    gross = any(each.left_out for each in challenges if each.name != "outlier")
    details = (
        f"The null's error was limited to {span} of the trait's variance. " * bool(limits)
        + "Nuisances that the data showed clearly were allowed for together with error. " * combined
        + "A gross outlier was left out of every repeat. " * gross
    )
    return (
        f"Where a test rejected, we repeated it {ways}. {details}We added replicates to each "
        "repeat until its answer was clear (Besag & Clifford 1991), and counted a result as "
        "supported only if every repeat rejected too."
    )
