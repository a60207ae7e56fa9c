"""The section of a report on change through time."""
# ruff: noqa: RUF001, RUF002

from phylopower.analyses.shifts.method import NOMINAL_LEVEL, Description
from phylopower.analyses.shifts.time.schemas import Gamma, Lineages, TimeOptions, TimeResult
from phylopower.report import figures
from phylopower.report.document import Block, Figure, Table, Text, warning
from phylopower.report.numbers import decimals, interval, p_number, p_phrase, rough, with_interval

_DIVERSIFIED = (
    "This takes the missing species as missing at random. If the tips were chosen to represent "
    "groups, that alone looks like a slowdown: give each group's number of species as "
    "'sampling_table' or, for the oldest lineages, set 'sampling_scheme' to 'diversified'."
)
_ONE_TIP_EACH = (
    "Many tips stand alone for a group. So simulated trees keep one tip for each of their oldest "
    "lineages, which makes the tests cautious where the groups differ much in age."
)


def describe(options: TimeOptions, result: TimeResult) -> Description:
    changing = result.models["changing"]
    start, end = changing.speciation_at_root, changing.speciation_at_present
    change = f"from {rough(start)} at the root to {rough(end)} at the present"
    finding = f"It has {'slowed' if end < start else 'sped up'}, {change}"
    finding += ", if the trend went on after the youngest split" * result.extrapolated + "."
    significant = result.nominal_p_value < NOMINAL_LEVEL
    if not significant:
        finding += (
            " The nominal test and its interval are stricter here than the calibrated test, and "
            "allow a constant rate."
        )
    fit = (
        f"If speciation changes through time, its rate goes {change}: a ratio of "
        f"{rough(result.ratio.estimate)} (95% interval {interval(result.ratio, rough)}; nominal "
        f"p = {p_number(result.nominal_p_value)})."
    )
    nominal = f"{_gamma_sentence(result, end < start)} {fit}"
    blocks: list[Block] = [
        Text(text=nominal),
        _lineages_figure(result.lineages),
        _model_table(result),
        _gamma_table(result.gamma),
        Text(
            text="A tree of living species cannot tell every history from every other: a fall in "
            "speciation and a rise in extinction can leave the same tree. The test asks only "
            "whether constant rates are enough. The trend is one way to describe what they miss."
        ),
    ]
    if not all(model.converged for model in result.models.values()):
        blocks.append(warning("The search for the rates did not converge."))
    if result.one_tip_for_each_group and result.calibration:
        blocks.insert(1, Text(text=_ONE_TIP_EACH))
    caveat = _DIVERSIFIED * (result.sampled_at_random and end < start)
    return Description(nominal, blocks, "", finding, significant, caveat)


def _gamma_sentence(result: TimeResult, has_slowed: bool) -> str:
    """γ tests for a slowdown alone, so it may differ from the verdict. Then say why."""
    gamma, test = result.gamma, result.calibration
    is_supported = test is not None and test.verdict in ("supported", "explained otherwise")
    start = f"The γ statistic is {decimals(gamma.observed)}"
    if gamma.p_value is None:
        return f"{start}; a slowdown makes it negative, but so do missing species."
    p_value = f"one-sided {p_phrase(gamma.p_value)}"
    if gamma.slowdown:
        other = (
            ""
            if is_supported
            else " That looks for a slowdown alone, and is not the verdict's test."
        )
        return f"{start}, lower than constant rates and this sampling explain ({p_value}).{other}"
    other = " Extinction raises γ, and can hide a slowdown from it." * (is_supported and has_slowed)
    return f"{start}, no lower than constant rates and this sampling explain ({p_value}).{other}"


def _lineages_figure(lineages: Lineages) -> Figure:
    ages, data = lineages.ages, []
    caption = "Lineages through time. Under constant speciation alone the line would be straight."
    if lineages.simulated:
        caption = (
            "Lineages through time. At each age, the band holds 95% of the trees that were "
            "simulated with constant rates and this tree's sampling. A slowdown bulges above it."
        )
        band = figures.band(list(zip(ages, lineages.simulated, strict=True)), 0)
        middle = [each.estimate for each in lineages.simulated]
        line = figures.scatter("lines", ages, middle, name="Constant rates", line=figures.pen(0))
        data += [band, line]
    pen = {"color": figures.INK, "shape": "hv"}
    data.append(figures.scatter("lines", ages, lineages.observed, name="This tree", line=pen))
    ticks = {"dtick": "D2" if lineages.observed[-1] < 2000 else 1, "tickformat": ",d"}
    return figures.figure(
        caption,
        data,
        xaxis=figures.axis("Time before the present, in the tree's units", range=[ages[0], 0]),
        yaxis=figures.axis("Lineages", type="log", **ticks),
    )


def _model_table(result: TimeResult) -> Table:
    return Table.of(
        "Rates per unit of time. The changing speciation rate λ rises or falls exponentially.",
        [
            {
                "Model": name.capitalize(),
                "λ at the root": rough(model.speciation_at_root),
                "λ at the present": rough(model.speciation_at_present),
                "Extinction μ": rough(model.extinction),
                "k": str(model.k),
                "Log-likelihood": decimals(model.log_likelihood),
                "AIC": decimals(model.aic),
            }
            for name, model in result.models.items()
        ],
    )


def _gamma_table(gamma: Gamma) -> Table:
    row = {"γ": decimals(gamma.observed), "Nominal p": p_number(gamma.nominal_p_value)}
    if gamma.p_value and gamma.threshold:
        row["Calibrated p"] = with_interval(gamma.p_value, p_number)
        row["Threshold"] = with_interval(gamma.threshold, decimals)
    return Table.of(
        "The γ statistic is negative where splits crowd towards the root. Its p-values are for a "
        "slowdown alone. The nominal one assumes that no species is missing or extinct.",
        [row],
    )


def methods_text(options: TimeOptions) -> str:
    return (
        "Constant rates were compared with a speciation rate that changes exponentially through "
        "time beside constant extinction (Rabosky & Lovette 2008), by maximum likelihood "
        "conditioned on the crown's survival. We also computed γ (Pybus & Harvey 2000), whose "
        "one-sided test used the same simulated trees as any calibration."
    )
