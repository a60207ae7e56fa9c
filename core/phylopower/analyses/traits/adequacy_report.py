"""The adequacy of fitted models, in plain words, as a table, and as a figure of their contrasts."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from phylopower.analyses.traits.estimates import Fit
from phylopower.fitting.adequacy import STATISTICS, Adequacy, DrawnContrasts
from phylopower.report import figures
from phylopower.report.document import Block, Figure, Section, Table, Text
from phylopower.report.numbers import MISSING, p_number, rough
from phylopower.report.verdict import failures

_MOST_DRAWN = 4  # models
_CLEAR = 0.01  # smaller p-values are not told apart
_USUAL_SIZE = math.sqrt(2 / math.pi)  # the mean absolute value of a standard normal variable

# What it means when the data lie on each side of the replicates.
_MEANINGS = {
    ("m_sig", "high"): "the species differ more than it predicts",
    ("m_sig", "low"): "the species differ less than it predicts",
    ("c_var", "high"): "change is more uneven over the tree than it allows",
    ("c_var", "low"): "change is more even over the tree than it predicts",
    ("s_var", "high"): "the differences that it expects to be large are larger than it predicts",
    ("s_var", "low"): "the differences that it expects to be small are larger than it predicts",
    ("s_asr", "high"): "the trait changes faster where it is large, as when it needs logs",
    ("s_asr", "low"): "the trait changes faster where it is small",
    ("s_hgt", "high"): "there was more change early in the tree, and less lately, than it predicts",
    ("s_hgt", "low"): "there was more change lately, and less early in the tree, than it predicts",
    ("d_cdf", "high"): "the sizes of the changes are not normally distributed, as with rare jumps",
}
# What s_var means instead, by whether the contrasts between close relatives are the smaller ones.
_BY_AGE = {
    True: "close relatives differ less, and distant ones more, than it predicts",
    False: "close relatives differ more than it predicts, as with measurement error",
}
_INTRODUCTION = (
    "A model can beat another and still be unlike the data. A contrast is the difference between "
    "two sister lineages, over the standard deviation that the fitted model expects of it. Its "
    "size is its absolute value. A model is inadequate if the data's contrasts are unlike those of "
    "data simulated under it. A small tree finds few models inadequate."
)
_KEY = (
    "Here m_sig is the mean squared contrast, which a fitted rate keeps near 1; c_var is how much "
    "the sizes vary; s_var, s_asr and s_hgt are the slopes of size against the expected variance, "
    "the ancestral value and the depth of the node; and d_cdf is the distance from a normal "
    "distribution. Only the overall p-value allows for there being six."
)


def _ways(adequacy: Adequacy, brief: bool = False) -> list[str]:
    """How the data are unlike the model. The clearest come first, and d_cdf says least."""
    p_values = {name: getattr(adequacy, name).p_value.estimate for name in STATISTICS}
    names = sorted(
        (n for n in STATISTICS if n == adequacy.worst or p_values[n] <= adequacy.level),
        key=lambda name: (max(p_values[name], _CLEAR), name == "d_cdf", name != adequacy.worst),
    )
    if brief:
        names[1:] = [name for name in names[1:2] if p_values[name] <= _CLEAR and name != "d_cdf"]
    keys = [(name, getattr(adequacy, name).side) for name in names]
    return [_meaning(key, adequacy.contrasts) for key in keys if key in _MEANINGS]


def _meaning(key: tuple[str, str], drawn: DrawnContrasts) -> str:
    if key == ("c_var", "high"):
        return f"{_MEANINGS[key]}, above all between {drawn.between[0]}"
    if key[0] == "s_var":
        # BM expects the smallest differences between close relatives. White noise and a strong
        # pull expect them between large clades, whose means vary little.
        closest = np.array(drawn.age) <= np.quantile(drawn.age, 0.25)
        found, expected = (
            bool(np.mean(each, where=closest) < np.mean(each))
            for each in (drawn.size, drawn.variance)
        )
        if found == (expected == (key[1] == "high")):
            return _BY_AGE[found]
    return _MEANINGS[key]


def _inadequate(subject: str, adequacy: Adequacy, ways: Sequence[str]) -> str:
    p_value = p_number(adequacy.p_value.estimate)
    return f"{subject} is inadequate (p = {p_value}): {'; '.join(ways)}."


def with_adequacy(headline: str, fit: Fit, role: str = "") -> str:
    """Adds a sentence if the fit is inadequate. `role` is a phrase such as "the better model"."""
    if fit.adequacy is None or fit.adequacy.adequate:
        return headline
    subject = f"{role[0].upper()}{role[1:]}, {fit.model}," if role else fit.model
    return f"{headline} {_inadequate(subject, fit.adequacy, _ways(fit.adequacy, brief=True))}"


def best_role(role: str, fits: Sequence[Fit]) -> str:
    """The role for `with_adequacy`. If no fit is adequate, it reads "even the best model"."""
    return role if any(fit.adequacy and fit.adequacy.adequate for fit in fits) else f"even {role}"


def adequacy_cell(adequacy: Adequacy | None) -> str:
    if adequacy is None:
        return MISSING
    return f"{'yes' if adequacy.adequate else 'NO'} (p = {p_number(adequacy.p_value.estimate)})"


def adequacy_section(fits: Sequence[Fit]) -> Section:
    """The fit that matters most comes first. Only the first few have their contrasts drawn."""
    tested = {fit.model: fit.adequacy for fit in fits if fit.adequacy}
    if not tested:
        return Section(heading="Adequacy", blocks=[])
    rows = [
        {"Model": model, "Adequate": adequacy_cell(each)}
        | {name: _cell(each, name) for name in STATISTICS}
        for model, each in tested.items()
    ]
    blocks: list[Block] = [
        Text(text=_INTRODUCTION),
        Table.of("The overall test, and each statistic with its p-value in brackets", rows),
        Text(text=_KEY),
    ]
    blocks += [
        Text(text=_inadequate(model, each, _ways(each)), warning=model == fits[0].model)
        for model, each in tested.items()
        if not each.adequate
    ]
    blocks += failures(sum(each.failed for each in tested.values()))
    blocks += [_figure(model, tested[model].contrasts) for model in list(tested)[:_MOST_DRAWN]]
    return Section(heading="Adequacy", blocks=blocks)


def _cell(adequacy: Adequacy, name: str) -> str:
    each = getattr(adequacy, name)
    if each.observed is None:
        return MISSING
    return f"{rough(each.observed)} ({p_number(each.p_value.estimate)})"


def _figure(model: str, drawn: DrawnContrasts) -> Figure:
    panels = {
        "Size expected at its rank": drawn.expected,
        "Expected standard deviation": [math.sqrt(each) for each in drawn.variance],
        "Ancestral value": drawn.ancestor,
        "Age of the node": drawn.age,
    }
    names = [figures.plain(f"Between {each}") for each in drawn.between]
    names += [""] * (len(drawn.size) - len(names))
    data: list[dict[str, Any]] = []
    layout: dict[str, Any] = {}
    for index, (title, across) in enumerate(panels.items()):
        number, ends = str(index + 1) * bool(index), [min(across), max(across)]
        axes = {"xaxis": f"x{number}", "yaxis": f"y{number}"}
        marker = {"color": figures.colour(0), "size": 6, "opacity": 0.65}
        line = {"color": figures.INK, "dash": "dash", "width": 1.5}
        usual = [_USUAL_SIZE] * 2 if index else ends
        data += [
            figures.scatter(
                "markers", across, drawn.size, marker=marker, text=names, name="", **axes
            ),
            figures.scatter("lines", ends, usual, line=line, hoverinfo="skip", **axes),
        ]
        layout[f"xaxis{number}"] = figures.axis(title)
        layout[f"yaxis{number}"] = figures.axis(
            "" if index % 2 else "Size of the contrast", rangemode="tozero"
        )
    shown = (
        f" Of {drawn.total:,}, the {len(drawn.between)} largest and an even sample of the rest "
        "are drawn."
    )
    return figures.figure(
        f"The contrasts under {model}. If it is adequate, they follow the line in the first panel, "
        f"and show no trend in the others.{shown * (drawn.total > len(drawn.size))}",
        data,
        grid={"rows": 2, "columns": 2, "pattern": "independent", "xgap": 0.14, "ygap": 0.3},
        height=520,
        showlegend=False,
        **layout,
    )


def adequacy_methods(fits: Sequence[Fit]) -> str:
    tested = [fit.adequacy for fit in fits if fit.adequacy]
    if not tested:
        return ""
    counts = " or ".join(map(str, sorted({each.replicates for each in tested})))
    return (
        "We judged adequacy by the six statistics of Pennell et al. (2015), against "
        f"{counts} data sets that were simulated under each fit and refitted. The smallest of the "
        f"six p-values was tested against its own simulated values, at level {tested[0].level:g}."
    )
