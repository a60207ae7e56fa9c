"""`detectable_effect`: the weakest effect that a tree detects with a chosen power."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from phylopower.analyses.base import Kind
from phylopower.analyses.planning.curves import (
    Curve,
    Line,
    PlainCurves,
    RealisticCurves,
    curve_blocks,
    curve_methods,
    curves_seconds,
)
from phylopower.analyses.planning.effect_path import STEPS, Path, effect_parameter, effect_path
from phylopower.analyses.planning.realistic import Realism, Realistic
from phylopower.analyses.planning.report import (
    PLAIN,
    PlanningResult,
    allowing_for,
    planning_report,
    result_keys,
)
from phylopower.analyses.planning.trees import CurveSpec, TreeRecipe, heights
from phylopower.analyses.planning.true_values import TrueValues, true_values
from phylopower.analyses.traits.estimates import half_life
from phylopower.engine.stages import Plan, estimated
from phylopower.io.dataset import Dataset
from phylopower.montecarlo.estimates import Estimate
from phylopower.montecarlo.test import crossing
from phylopower.report.document import Report
from phylopower.report.numbers import number, percent, rough, with_interval
from phylopower.schema import Hint, Schema

_FINE = 9
_POINTS = len(STEPS) + _FINE - 1
_ROW_BYTES = 8  # a replicate's δ


class DetectableEffectSpec(CurveSpec):
    """How weak an effect could this tree detect?"""

    kind: Literal["detectable_effect"] = "detectable_effect"
    parameter: str | None = None
    """What measures the effect: a parameter of the alternative, such as `alpha`, or a size. One
    size is `gap_sd`, the distance from the lowest optimum to the highest in stationary
    standard deviations, √(σ² / 2α). Another is `correlation[mass]`, the trait's correlation with
    the predictor mass. By default it is what the alternative adds to the null."""
    search: tuple[float, float] | None = None
    """Two values of `parameter` to search between: the one that means no effect, and then the
    strongest effect to try. By default the parameter's whole range."""

    hints = {"target_power": Hint(place=1), "parameter": Hint(names="parameter", place=2)}


class Detectable(Schema):
    tree: str
    tips: int
    reachable: bool
    effect: Estimate
    """Null where the power is not reachable."""
    half_life_share: Estimate | None = None


class RealisticEffects(Realistic):
    effects: list[Detectable]
    curves: list[Line]


class DetectableEffectResult(PlanningResult):
    spec: DetectableEffectSpec
    parameter: str
    searched: tuple[float, float]
    effects: list[Detectable]
    """One for each tree, for the plain test on clean data."""
    curves: list[Curve]
    realistic: RealisticEffects | None = None


def analyse(spec: DetectableEffectSpec, data: Dataset) -> Plan[DetectableEffectResult]:
    reference = spec.reference(data)
    sample, recipes = reference.sample, spec.recipes(data, reference)
    realism = Realism(spec, sample)
    yield estimated(curves_seconds(realism, data, sample, recipes, _POINTS, _ROW_BYTES))
    index = effect_parameter(sample, spec.parameter)
    parameter = sample.models[1].settable[index]
    name, has_half_life = parameter.name, parameter.decays
    unfitted = effect_path(TrueValues.before_fitting(sample), index, spec.search, "search")
    trial = {name: unfitted(1.0)}
    true = yield from true_values(spec, sample, [trial])
    path = effect_path(true, index, spec.search, "search")
    search = _Search(path, spec.target_power, recipes, has_half_life)
    plain, realistic = (yield from search.run(PlainCurves(spec, true, recipes, name))), None
    if realism:
        yield from realism.prepare(true)
        found = yield from search.run(RealisticCurves(realism, recipes, name))
        realistic = RealisticEffects(**realism.keys(trial), **found)
    return DetectableEffectResult(
        **result_keys(spec, reference, true, trial),
        **plain,
        parameter=name,
        searched=(path(0), path(1)),
        realistic=realistic,
    )


class _Search(NamedTuple):
    path: Path
    target: float
    recipes: Sequence[TreeRecipe]
    has_half_life: bool

    def run(self, maker: PlainCurves | RealisticCurves) -> Plan[dict[str, Any]]:
        """The `effects` and `curves` of a result."""
        path, target, recipes, has_half_life = self
        curves: Sequence[Line] = yield from maker.add([list(map(path, STEPS))] * len(recipes))
        finer = [_around_crossing(curve, target) for curve in curves]
        if any(finer):
            curves = yield from maker.add([list(map(path, steps)) for steps in finer])
        tall = (yield from heights(recipes)) if has_half_life else [1.0] * len(recipes)
        effects = []
        for height, curve, steps in zip(tall, curves, finer, strict=True):
            pairs = zip([*STEPS, *steps], curve.points, strict=True)
            ordered = sorted(pairs, key=lambda pair: pair[0])
            curve.points = [point for _, point in ordered]
            found = crossing([t for t, _ in ordered], curve.points, target)
            estimate, weak, strong = (None if t is None else path(t) for t in found)
            low, high = (weak, strong) if path(0) < path(1) else (strong, weak)
            effect = Estimate(estimate=estimate, low=low, high=high)
            share = half_life(effect, height) if has_half_life and estimate else None
            keys = {"reachable": estimate is not None, "effect": effect, "half_life_share": share}
            effects.append(Detectable(tree=curve.tree, tips=curve.tips, **keys))
        return {"effects": effects, "curves": curves}


def _around_crossing(curve: Line, target: float) -> list[float]:
    """New steps across the coarse cells in which the power or its band reaches the target."""
    found = crossing(STEPS.tolist(), curve.points, target)
    cells = np.searchsorted(STEPS, [t for t in found if t])
    if len(cells) == 0:
        return []
    steps = np.linspace(STEPS[cells.min() - 1], STEPS[cells.max()], _FINE + 1)[1:-1]
    return [step for step in steps.tolist() if np.abs(STEPS - step).min() > 1e-9]


def _clause(result: DetectableEffectResult, found: Detectable, curve: Line) -> str:
    target, name = f"{result.spec.target_power:.0%}", result.parameter
    if not found.reachable:
        best = max(point.power.estimate or 0.0 for point in curve.points)
        start, end = map(number, result.searched)
        return (
            f"{target} power is not reachable for any {name} from {start} to {end}; "
            f"the most is {percent(best)}."
        )
    if found.effect.estimate == result.searched[0]:
        return (
            f"power is over {target} already at {name} = {number(result.searched[0])}, where the "
            "models differ in other ways."
        )
    effect = with_interval(found.effect, rough)
    clause = f"the weakest effect detected with {target} power is {name} = {effect}"
    if found.half_life_share:
        clause += f", a half-life of {number(found.half_life_share.estimate, 2)} times its height"
    return clause + "."


def _sentence(result: DetectableEffectResult, index: int) -> str:
    curve, realistic = result.curves[index], result.realistic
    plain = _clause(result, result.effects[index], curve)
    if realistic is None:
        return f"{curve.tree}: {plain}"
    clause = _clause(result, realistic.effects[index], realistic.curves[index])
    return f"{curve.tree}: {allowing_for(realistic)}, {clause} For {PLAIN}, {plain}"


def describe(result: DetectableEffectResult) -> Report:
    spec, curves = result.spec, result.curves
    sentences = [_sentence(result, index) for index in range(len(curves))]
    title = f"The weakest detectable effect: {spec.null.label} against {spec.alternative.label}"
    reading = (
        "The effect and its interval are where the power and its 95% Monte Carlo band reach "
        f"{spec.target_power:.0%}."
    )
    lines = result.realistic.curves if result.realistic else []
    blocks = curve_blocks(spec, result.parameter, curves, lines)
    methods = curve_methods(spec, result.by_sign_flips)
    return planning_report(result, title, sentences, blocks, methods, reading)


KIND = Kind(
    "Weakest detectable effect",
    DetectableEffectResult,
    analyse,
    describe,
    tree="optional",
    traits="optional",
)
