"""FiSSE's section of a report."""

from phylopower.analyses.shifts.fisse.schemas import FisseOptions, FisseResult
from phylopower.analyses.shifts.method import NOMINAL_LEVEL, Description
from phylopower.analyses.shifts.trait_report import STRICTER, history_figure, single_origin
from phylopower.report import figures
from phylopower.report.document import Block, Table, Text
from phylopower.report.numbers import decimals, p_number, rough


def describe(options: FisseOptions, result: FisseResult) -> Description:
    (slow, slower), (fast, faster) = sorted(zip(result.rates, result.states, strict=True))
    finding = (
        f"Where '{result.trait}' is '{faster}' the mean tip rate is {rough(fast)}, and where it is "
        f"'{slower}' {rough(slow)}."
    )
    sign = "≤" if round(result.nominal_p_value * (1 + result.neutral_traits)) <= 2 else "="
    nominal = (
        f"FiSSE's mean tip rates are {rough(fast)} in state '{faster}' and {rough(slow)} in "
        f"'{slower}'. That difference is {decimals(abs(result.score))} standard deviations from "
        f"the mean of {result.neutral_traits:,} neutral traits (nominal two-sided p {sign} "
        f"{p_number(result.nominal_p_value)})."
    )
    explanation = (
        "A tip's rate is high if the branches that lead to it are short, the latest counting most. "
        "It follows recent speciation, and says little about extinction. Missing species lower it, "
        "but they do so for the neutral traits too."
    )
    spread = figures.histograms("The tips' rates in each state.", result.tip_rates, "Tip rate")
    spread.layout["yaxis"]["title"]["text"] = "Tips"
    blocks: list[Block] = [
        Text(text=nominal),
        Text(text=explanation),
        Table(
            caption="Rates per unit of time. Neutral traits leave each state at the rate that fits "
            "the real trait.",
            columns=["State", "Tips", "Mean tip rate Λ", "Rate of leaving the state"],
            rows=[
                [name, f"{result.tips[i]:,}", *map(rough, (result.rates[i], leaving))]
                for i, (name, leaving) in enumerate(
                    zip(result.states, result.neutral.transitions, strict=True)
                )
            ],
        ),
        spread,
        history_figure(result.changes, result.drawing),
    ]
    significant = result.nominal_p_value <= NOMINAL_LEVEL
    finding += STRICTER * (not significant)
    return Description(nominal, blocks, single_origin(result.changes), finding, significant)


def methods_text(options: FisseOptions) -> str:
    return (
        "FiSSE (Rabosky & Goldberg 2017) compared the states' mean inverse equal splits. Their "
        "difference was referred to neutral traits, simulated on the same tree at the trait's two "
        "maximum-likelihood transition rates, whose rarer state had from half to twice as many "
        "tips."
    )
