"""Any Monte Carlo test, as the sentences of its verdict and the figure of its power."""

from collections.abc import Iterable, Mapping

from phylopower.montecarlo.test import DecisionRule, MonteCarloTest, PowerPoint
from phylopower.report import figures
from phylopower.report.document import Block, Figure, warning
from phylopower.report.numbers import counted, interval, p_number, percent


def verdict_sentence(
    test: MonteCarloTest,
    null: str,
    alternative: str,
    effect: str,
    lead: str = "",
    p_value: str = "",
) -> str:
    """`effect` says where the power was found, as in "at a half-life of 10". `lead` goes first.

    `p_value` is the phrase for it, if not the usual one.
    """
    p_value = p_value or f"p = {p_number(test.p_value.estimate)}"
    power = f"{percent(test.power.estimate)} {effect}"
    if test.verdict == "supported":
        return f"{lead}{alternative} is supported over {null} ({p_value})."
    if test.verdict == "this tree cannot tell":
        known = "unknown power" if test.power.estimate is None else f"power {power}"
        start = f"{lead}this" if lead else "This"
        return f"{start} tree cannot tell {alternative} from {null}: {p_value}, with {known}."
    fails = f"{lead}{alternative} is not supported over {null} ({p_value})"
    return f"{fails}, and the test had power: {power}."


def cautions(rule: DecisionRule, test: MonteCarloTest, failed: int) -> list[str]:
    """What could make the verdict other than it seems."""
    other_seeds = (
        f"The p-value's Monte Carlo interval ({interval(test.p_value, p_number)}) includes the "
        f"test's level ({rule.level:g}), so another seed could change the verdict. Add replicates."
    )
    return [other_seeds] * rule.is_close(test.p_value) + [_left_out(failed)] * bool(failed)


def failures(count: int) -> list[Block]:
    return [warning(_left_out(count))] if count else []


def _left_out(count: int) -> str:
    subject = counted(count, "replicate is", "replicates are")
    return f"{subject} left out, because a simulation or a fit failed."


def power_figure(
    rule: DecisionRule,
    caption: str,
    effect: str,
    curves: Mapping[str, Iterable[tuple[float, PowerPoint]]],
) -> Figure:
    """Each curve pairs the sizes of the `effect` with the power there."""
    lines = {
        name: sorted(((size, point.power) for size, point in points), key=lambda pair: pair[0])
        for name, points in curves.items()
    }
    marks = [
        figures.Mark(f"{rule.target_power:.0%} power", rule.target_power, "dash"),
        figures.Mark(f"Level ({percent(rule.level)})", rule.level, "dot"),
    ]
    xaxis = figures.parameter_axis(effect, sorted({x for line in lines.values() for x, _ in line}))
    return figures.curves(caption, lines, xaxis, figures.share_axis("Power"), marks)
