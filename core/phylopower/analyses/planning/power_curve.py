"""`power_curve`: the power of a test against the true value of a parameter."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from phylopower.analyses.base import Kind
from phylopower.analyses.planning.columns import painted_column
from phylopower.analyses.planning.curves import (
    Curve,
    Line,
    PlainCurves,
    RealisticCurves,
    curve_blocks,
    curve_methods,
    curves_seconds,
)
from phylopower.analyses.planning.effect_path import STEPS, effect_parameter, effect_path
from phylopower.analyses.planning.realistic import Realism, Realistic
from phylopower.analyses.planning.report import (
    PLAIN,
    PlanningResult,
    allowing_for,
    planning_report,
    result_keys,
)
from phylopower.analyses.planning.trees import CurveSpec
from phylopower.analyses.planning.true_values import TrueValues, true_values
from phylopower.analyses.traits.estimates import PaintingAccount, painting_account
from phylopower.engine.stages import Plan, estimated
from phylopower.io.dataset import Dataset
from phylopower.report.document import Report, Table
from phylopower.report.numbers import number, percent, with_interval
from phylopower.schema import Hint

_ROW_BYTES = 26  # a replicate's δ, and its row of `draws`


class PowerCurveSpec(CurveSpec):
    """How power grows with an effect, on your tree or on simulated ones."""

    kind: Literal["power_curve"] = "power_curve"
    parameter: str | None = None
    """What to vary: a parameter of the alternative, such as `alpha`, or the size of an effect. One
    such size is `gap_sd`, the distance from the lowest optimum to the highest in stationary
    standard deviations, √(σ² / 2α). Another is `correlation[mass]`, the trait's correlation with
    the predictor mass. By default it is what the alternative adds to the null."""
    values: list[float] | None = Field(default=None, min_length=1, max_length=100)
    """The parameter's true values, in your units. By default 13 values, from no effect up."""

    hints = {"parameter": Hint(names="parameter_or_alias", place=2), "values": Hint(place=2)}


class RealisticPower(Realistic):
    curves: list[Line]


class PowerCurveResult(PlanningResult):
    spec: PowerCurveSpec
    parameter: str
    curves: list[Curve]
    """Of the plain test on clean data."""
    painting: PaintingAccount | None
    realistic: RealisticPower | None = None


def _values(spec: PowerCurveSpec, true: TrueValues, name: str) -> list[float]:
    if spec.values is not None:
        return spec.values
    meant = {name: 1.0}
    spec.alternative.resolve_aliases(meant, "parameter")
    path = effect_path(true, effect_parameter(true.sample, *meant), None, "values")
    values = list(map(path, STEPS))
    # The only alias is a pull's half-life, and no pull has none.
    return values if name in meant else [math.log(2) / pull for pull in values if pull > 0]


def analyse(spec: PowerCurveSpec, data: Dataset) -> Plan[PowerCurveResult]:
    reference = spec.reference(data)
    sample, recipes = reference.sample, spec.recipes(data, reference)
    realism, points = Realism(spec, sample), len(spec.values or STEPS)
    yield estimated(curves_seconds(realism, data, sample, recipes, points, _ROW_BYTES))
    name = spec.parameter or sample.models[1].settable[effect_parameter(sample, None)].name
    varied = [{name: value} for value in _values(spec, TrueValues.before_fitting(sample), name)]
    true = yield from true_values(spec, sample, varied)
    values = [_values(spec, true, name)] * len(recipes)
    plain, realistic = PlainCurves(spec, true, recipes, name), None
    curves = yield from plain.add(values)
    if realism:
        yield from realism.prepare(true)
        lines = yield from RealisticCurves(realism, recipes, name).add(values)
        realistic = RealisticPower(**realism.keys(varied[0]), curves=lines)
    numbers, count = np.arange(1, len(curves) + 1, dtype=np.int16), len(plain.statistics[0])
    is_simulated = painted_column(sample.models[1]) in spec.simulated_columns
    return PowerCurveResult(
        **result_keys(spec, reference, true, varied[0]),
        parameter=name,
        curves=curves,
        painting=None if is_simulated else painting_account(sample, 1),
        realistic=realistic,
        draws={
            "curve": numbers.repeat(len(values[0]) * count),
            "value": np.repeat(values, count),
            "p_value" if plain.test.by_flips else "delta": np.ravel(plain.statistics),
        },
    )


def _clause(result: PowerCurveResult, curve: Line) -> str:
    spec = result.spec
    enough = [point for point in curve.points if (point.power.estimate or 0) >= spec.target_power]
    target = f"{spec.target_power:.0%}"
    if not enough:
        best = max(curve.points, key=lambda point: point.power.estimate or 0)
        return (
            f"power stays below {target}; it is at most {percent(best.power.estimate)}, at "
            f"{result.parameter} = {number(best.value)}."
        )
    tried = sorted(point.value for point in curve.points)
    reached = sorted(point.value for point in enough)
    where = f"at {result.parameter} = {', '.join(map(number, reached))}"
    if len(reached) == len(tried) > 2:
        where = f"at every {result.parameter} tried"
    start = tried.index(reached[0])
    if 0 < start < len(tried) - len(reached) and tried[start:][: len(reached)] == reached:
        short, first, last = map(number, (tried[start - 1], reached[0], reached[-1]))
        where = f"between {result.parameter} = {short} and {first}, and falls back beyond {last}"
    for values in tried, tried[::-1]:
        if len(reached) < len(tried) and sorted(values[-len(reached) :]) == reached:
            short, first = map(number, values[-len(reached) - 1 :][:2])
            where = f"between {result.parameter} = {short} and {first}"
    return f"power reaches {target} {where}."


def _sentence(result: PowerCurveResult, index: int) -> str:
    curve, realistic = result.curves[index], result.realistic
    if realistic is None:
        return f"{curve.tree}: {_clause(result, curve)}"
    return (
        f"{curve.tree}: {allowing_for(realistic)}, {_clause(result, realistic.curves[index])} "
        f"For {PLAIN}, {_clause(result, curve)}"
    )


def _table(result: PowerCurveResult, what: str, curves: Sequence[Line]) -> Table:
    rows = (
        [number(points[0].value), *(with_interval(point.power, percent) for point in points)]
        for points in zip(*(curve.points for curve in curves), strict=True)
    )
    caption, trees = f"{what}, with 95% Monte Carlo intervals", [curve.tree for curve in curves]
    return Table(caption=caption, columns=[result.parameter, *trees], rows=list(rows))


def describe(result: PowerCurveResult) -> Report:
    spec, curves = result.spec, result.curves
    lines = result.realistic.curves if result.realistic else []
    blocks = curve_blocks(spec, result.parameter, curves, lines)
    blocks += [_table(result, "Realistic power", lines)] if lines else []
    blocks.append(_table(result, f"Power of {PLAIN}" if lines else "Power", curves))
    title = f"Power to tell {spec.alternative.label} from {spec.null.label}"
    sentences = [_sentence(result, index) for index in range(len(curves))]
    methods = curve_methods(spec, result.by_sign_flips)
    return planning_report(result, title, sentences, blocks, methods)


KIND = Kind("Power curve", PowerCurveResult, analyse, describe, tree="optional", traits="optional")
