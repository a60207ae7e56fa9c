"""How stable one test's verdict is over many trees, or over stochastic maps of its painting."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from phylopower.analyses.model_choice.effects import power_basis
from phylopower.analyses.model_choice.repeated_tests import Outcome, RepeatedSpec
from phylopower.montecarlo.estimates import Estimate, proportion
from phylopower.montecarlo.histogram import share_histogram
from phylopower.montecarlo.test import Verdict
from phylopower.numerics.arrays import Floats
from phylopower.report import figures
from phylopower.report.challenges import NUISANCES, explained
from phylopower.report.document import Block, Table
from phylopower.report.numbers import counted, interval, number, p_number, percent, with_interval
from phylopower.schema import Schema

_NAMES = {"delta": "δ", "p_value": "p-value", "changes": "changes in the map"}
_MAPS_THAT_AGREE = 95  # percent
_FIRM = "supported", "not supported, and the test had power"
MAPS_RULE = (
    f"A verdict for or against the alternative had to hold on {_MAPS_THAT_AGREE}% of the maps."
)


class Stability(Schema):
    verdict: Verdict
    """The commonest. Over maps, one for or against the alternative needs 95% of them, or else it
    is that the tree cannot tell."""
    verdicts: dict[str, Estimate]
    """The share of the tested trees or maps that give each."""
    spread: dict[str, Estimate]
    """The median over them of each quantity, and the range of the central 95%."""


def commonest(outcomes: Sequence[Outcome]) -> Verdict:
    """A tie goes to the one that claims less."""
    verdict: Verdict = max(get_args(Verdict)[::-1], key=[each.verdict for each in outcomes].count)
    return verdict


def stability(outcomes: Sequence[Outcome]) -> Stability:
    verdict, counts, spread = commonest(outcomes), Counter(o.verdict for o in outcomes), {}
    is_split = 100 * counts[verdict] < _MAPS_THAT_AGREE * len(outcomes)
    if outcomes[0].map and verdict in _FIRM and is_split:
        verdict = "this tree cannot tell"
    for name, values in _columns(outcomes).items():
        low, median, high = np.quantile(
            np.nan_to_num(values[~np.isnan(values)]), [0.025, 0.5, 0.975]
        ).tolist()
        spread[name] = Estimate(estimate=median, low=low, high=high)
    shares = {each: proportion(counts[each], len(outcomes)) for each in get_args(Verdict)}
    return Stability(verdict=verdict, verdicts=shares, spread=spread)


def outcome_table(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """A row for each, as the replicates of a result."""
    maps = {"map": np.array([o.map.number for o in outcomes if o.map])} if outcomes[0].map else {}
    return {**maps, "verdict": np.array([o.verdict for o in outcomes]), **_columns(outcomes)}


def _thing(outcomes: Sequence[Outcome]) -> str:
    return "map" if outcomes[0].map else "tree"


def _columns(outcomes: Sequence[Outcome]) -> dict[str, Floats]:
    rows = [
        {
            "delta": o.delta,
            "p_value": o.deciding_p_value.estimate,
            "power": o.deciding_power.estimate,
        }
        | {f"estimate of {name}": value for name, value in o.estimates.items()}
        | ({"changes": o.map.changes} if o.map else {})
        for o in outcomes
    ]
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: np.array([row.get(name) for row in rows], dtype=float) for name in names}


def verdict_figures(spec: RepeatedSpec, outcomes: Sequence[Outcome]) -> list[Block]:
    if not outcomes:
        return []
    columns, power = _columns(outcomes), f"Power {power_basis(outcomes[0].effect, bare=True)}"
    things = f"{_thing(outcomes)}s"

    def drawn(name: str, title: str, mark: str, value: float) -> Block:
        bins = share_histogram({things.title(): columns[name]})
        marks = [figures.Mark(mark, value, "dash")]
        return figures.histograms(f"{title}, over the {things}.", bins, title, marks)

    p_values = drawn("p_value", "p-value", "Level", spec.level)
    return [p_values, drawn("power", power, "Enough", spec.target_power)]


def _commonest_explanation(outcomes: Sequence[Outcome]) -> tuple[str, Outcome]:
    """With the first one that has it."""
    found = [
        (NUISANCES[outcome.cause], outcome)
        for outcome in outcomes
        if outcome.cause and outcome.verdict == "explained otherwise"
    ]
    ((cause, _),) = Counter(cause for cause, _ in found).most_common(1)
    return next(each for each in found if each[0] == cause)


def _could_turn(spec: RepeatedSpec, outcome: Outcome) -> bool:
    """Whether Monte Carlo error alone could have given it another verdict."""
    limits = [(each.p_value, spec.level) for each in outcome.challenges]
    limits.append((outcome.deciding_p_value, spec.level))
    if not spec.rejects(outcome.deciding_p_value):
        limits.append((outcome.deciding_power, spec.target_power))
    return any((each.low or 0) < limit < (each.high or 0) for each, limit in limits)


def stability_sentences(
    spec: RepeatedSpec, found: Stability, outcomes: Sequence[Outcome]
) -> list[str]:
    """The first is the verdict."""
    pair, p_values = f"{spec.null.label} against {spec.alternative.label}", found.spread["p_value"]
    thing, total, usual = _thing(outcomes), len(outcomes), commonest(outcomes)
    agreeing = sum(each.verdict == usual for each in outcomes)
    count = "all" if agreeing == total else f"{agreeing:,} of"
    where = f" on {count} {total:,} {thing}s" if total > 1 else f", but on a single {thing}"
    sentences = [f"For {pair}, the verdict is '{usual}'{where}."]
    if found.verdict != usual:
        sentences[0] = (
            f"For {pair}, this tree cannot tell: the verdict differs between histories of the "
            f"regimes. It is '{usual}'{where}, short of the {_MAPS_THAT_AGREE}% that are needed."
        )
    if usual == "explained otherwise":
        cause, first = _commonest_explanation(outcomes)
        sentences[0] += f" The usual explanation is {cause}."
        example = explained(
            first, spec.null.label, spec.alternative.label, spec.has_standard_errors
        )
        sentences.append(f"On {thing} {first.name}, {example}")
    if saturated := sum(each.map.saturated for each in outcomes if each.map):
        sentences.append(
            f"For {counted(saturated, 'map')} the painted character is saturated: a rate ran to "
            "the highest searched. Such a map says almost nothing of the past."
        )
    if total > 1:
        low, high = p_number(p_values.low), p_number(p_values.high)
        span = f"is {low}" if low == high else f"runs from {low} to {high}"
        sentences.append(f"On 95% of the {thing}s, p {span}.")
    sure = [each.verdict for each in outcomes if not _could_turn(spec, each)]
    if agreeing < total and len(set(sure)) < 2:
        sentences[0] += " The verdicts may differ by Monte Carlo error alone."
    if unsure := total - len(sure):
        sentences.append(
            f"On {counted(unsure, thing)} the verdict is within Monte Carlo error of another, so "
            "a new seed could change it. Add replicates."
        )
    return sentences


def stability_blocks(
    spec: RepeatedSpec, found: Stability, outcomes: Sequence[Outcome]
) -> list[Block]:
    things = f"{_thing(outcomes)}s"
    verdicts = Table(
        caption=f"Verdicts. Power is {power_basis(outcomes[0].effect, bare=True)}",
        columns=["Verdict", f"Share of {things} (95% interval)"],
        rows=[[name, with_interval(each, percent)] for name, each in found.verdicts.items()],
    )
    spread = Table(
        caption=f"Variation between {things}",
        columns=["Quantity", "Median", f"Central 95% of {things}"],
        rows=[
            [_NAMES.get(name, name), number(each.estimate), interval(each)]
            for name, each in found.spread.items()
        ],
    )
    return [verdicts, *([*verdict_figures(spec, outcomes), spread] if len(outcomes) > 1 else [])]
