"""What to do after a verdict, as changes to its spec."""

from collections.abc import Iterator, Sequence
from functools import singledispatch
from typing import Any

from phylopower.analyses.base import Result
from phylopower.analyses.correlated_evolution.spec import CorrelatedEvolutionResult
from phylopower.analyses.model_choice.across_traits import AcrossTraitsResult
from phylopower.analyses.model_choice.across_trees import AcrossTreesResult
from phylopower.analyses.model_choice.compare import CompareResult
from phylopower.analyses.model_choice.effects import Effect
from phylopower.analyses.model_choice.fit import FitResult
from phylopower.analyses.model_choice.model_set import ModelSetResult
from phylopower.analyses.parsing import parse_spec
from phylopower.analyses.planning.detectable_effect import DetectableEffectResult
from phylopower.analyses.planning.power_curve import PowerCurveResult
from phylopower.analyses.planning.recovery import RecoveryResult
from phylopower.analyses.planning.species_needed import SpeciesNeededResult
from phylopower.analyses.questions import CARRIED, PLANNING_REPLICATES
from phylopower.analyses.regimes.spec import FindRegimesResult
from phylopower.analyses.regression.spec import RegressionResult, RegressionSpec
from phylopower.analyses.shifts.scenarios import DEFAULT_SUBTREE_AGE
from phylopower.analyses.shifts.shift_spec import ShiftTestResult
from phylopower.analyses.traits.estimates import Fit
from phylopower.errors import InputError
from phylopower.fitting.adequacy import Adequacy
from phylopower.io.columns.roles import names_a_deviation
from phylopower.io.columns.titles import title_words
from phylopower.io.reading import Reading
from phylopower.models.continuous.spec import ContinuousSpec
from phylopower.models.family import ModelSpec
from phylopower.montecarlo.challenges import Challenged, largest_p_value
from phylopower.montecarlo.estimates import Estimate
from phylopower.montecarlo.test import magnitude
from phylopower.report.document import NextStep, Report
from phylopower.schema import Schema

_MOST_STEPS = 4
_STRONG_EFFECT = 10  # a ratio of rates
_CANNOT_TELL = "this tree cannot tell"
_OF_ONE_RATE = "name", "fixed", "bounds", "simulate_at"
_OF_THE_DATA = {"tree", "traits", *Reading.model_fields}

Steps = Iterator[NextStep]


def report_with_steps(result: Result) -> Report:
    """The first few steps that make a valid spec, with the most pressing first."""
    steps: dict[str, NextStep] = {}
    for step in _steps(result):
        if _is_valid(result, step):
            steps.setdefault(step.label, step)
    offered = [*steps.values()][:_MOST_STEPS] or [_in_the_form("Change the settings")]
    return result.report().model_copy(update={"next_steps": offered})


def _is_valid(result: Result, step: NextStep) -> bool:
    merged = _given(result.spec) | {"kind": result.kind} | step.changes
    try:
        parse_spec({key: value for key, value in merged.items() if value is not None})
    except InputError:
        return False
    return True


def _given(keys: Schema, *without: str) -> dict[str, Any]:
    given = keys.model_dump(mode="json", exclude_unset=True, exclude=set(without))
    return {key: value for key, value in given.items() if value is not None}


def _again(result: Result, label: str, why: str, **changes: Any) -> NextStep:
    """The same analysis, with these keys changed."""
    if isinstance(spec := result.spec, RegressionSpec):  # a formula would overrule them
        plain = {key: getattr(spec, key) for key in ("formula", "trait", "transform", "predictors")}
        changes = plain | {"model": _given(spec.model)} | changes
    return NextStep(label=label, why=why, changes=changes)


def _another(result: Result, label: str, why: str, kind: str, **keys: Any) -> NextStep:
    """Another kind of analysis, of the same trait."""
    dropped = dict.fromkeys(sorted(result.spec.model_fields_set - _OF_THE_DATA))
    carried = {key: getattr(result.spec, key) for key in CARRIED if hasattr(result.spec, key)}
    return NextStep(label=label, why=why, changes=dropped | carried | keys | {"kind": kind})


def _in_the_form(label: str, why: str = "Opens the form as you left it.") -> NextStep:
    return NextStep(label=label, why=why, changes={})


@singledispatch
def _steps(result: Result) -> Steps:
    yield from ()


@_steps.register
def _(result: CompareResult) -> Steps:
    spec, test = result.spec, result.swapped or result
    null, alternative = (spec.null, spec.alternative)[:: -1 if result.swapped else 1]
    if result.swapped:
        pair = {"null": _given(null), "alternative": _given(alternative)}
        yield _again(result, "Swap the models", "The null should be the simpler one.", **pair)
    if any(each.name == "unpainted" and not each.survived for each in test.challenges):
        what = "optimum" if alternative.model == "OU" else "rate"
        why = "The two models then differ only in the regimes, which are what you ask about."
        plain = _given(alternative, "painting", "varies", "name", "fixed", "bounds", "simulate_at")
        yield _again(result, f"Test against one {what}", why, null=plain)
    yield from _remedies(result, [test])
    yield from _if_large_values_change_faster(result, result.fits)
    yield from _if_close(result, [largest_p_value(test.deciding.p_value, test.challenges)])
    if test.verdict == _CANNOT_TELL:
        yield from _planning(result, null, alternative, test.effect)
    if not isinstance(alternative, ContinuousSpec):
        better = alternative if test.verdict == "supported" else null
        why = f"Estimates the ancestors' states and the changes under {better.label}."
        yield _another(result, "See where it changed", why, "fit", models=[_given(better)])
        return
    if all(fit.adequacy and not fit.adequacy.adequate for fit in result.fits):
        yield _search(result, "sigma2")
    if not (alternative.painting or alternative.predictors):
        models = [_given(null), _given(alternative)]
        usual = ("BM", "OU", "EB", "lambda")
        models += [{"model": name} for name in usual if name not in (null.model, alternative.model)]
        why = "Ranks these two among the usual models, and tests each against the others."
        yield _another(result, "Try other models too", why, "model_set", models=models)
    yield _search(result, "theta")


def _remedies(result: Result, tests: Sequence[Challenged]) -> Steps:
    """For the nuisances that the challenges found."""
    spec: Any = result.spec
    ran = [each for test in tests for each in test.challenges]
    causes = {test.cause for test in tests}
    if any(each.name == "scale" for each in ran) and not spec.transform:
        yield _on_logs(result, "Logs fit this trait clearly better than its raw values.")
        return  # on the wrong scale, the other challenges mislead
    # Every result has a worst tip. It matters if it decides the result, or is far off.
    tips = [each.left_out for each in ran if each.name != "outlier"]
    for blamed in filter(None, (test.explanation for test in tests)):
        is_alone = blamed.name == "one_clade" and blamed.clade and blamed.clade.tips == 1
        tips.insert(0, blamed.clade.name if blamed.clade and is_alone else blamed.left_out)
    for tip in [each for each in tips if each and _can_do_without(result, each)][:1]:
        why = (
            "This species is far from its relatives' values, or decides the result alone. Check "
            "its value first. If it is a typing error, correct the table and keep the species."
        )
        yield _again(result, f"Leave out {tip}", why, drop_tips=[*(spec.drop_tips or ()), tip])
    if any(each.name == "measurement_error" and not each.survived for each in ran):
        yield from _with_error(result)
    if causes & {"clade_rate", "branch_rates", "neutral_characters"}:
        yield _search(result, "sigma2")
    if causes & {"one_clade", "neutral_characters"}:
        yield _search(result, "theta")


def _can_do_without(result: Result, tip: str) -> bool:
    """A predictor or a painting that sets only this tip apart would have nothing left to test."""
    if isinstance(result, RegressionResult):
        origins = filter(None, (term.only_origin for term in result.terms))
        return not any(each.tips == 1 and each.name == tip for each in origins)
    # A fit counts each regime's tips but does not name them, so any lone tip may be this one.
    paintings = filter(None, (fit.painting for fit in getattr(result, "fits", ())))
    return not any(len(each.tips) == 2 and 1 in each.tips.values() for each in paintings)


def _on_logs(result: Result, why: str) -> NextStep:
    return _again(result, "Refit on logs", why, transform="log")


def _if_large_values_change_faster(result: Result, fits: Sequence[Fit]) -> Steps:
    """Without a rejection there are no challenges, and only adequacy shows the need for logs."""

    def shows_it(check: Adequacy | None) -> bool:
        if check is None or check.adequate or check.s_asr.side != "high":
            return False
        is_clear = magnitude(check.s_asr.p_value) <= check.level
        return is_clear and min(check.contrasts.ancestor) > 0

    if not getattr(result.spec, "transform", None) and all(shows_it(f.adequacy) for f in fits):
        yield _on_logs(result, "Large values change faster than small ones, which logs even out.")


def _with_error(result: Result) -> Steps:
    spec: Any = result.spec
    for column in result.data.columns if result.data and spec.trait and not spec.se else ():
        words = title_words(column.name)
        is_own = set(title_words(spec.trait)) <= set(words)
        if column.role == "standard_error" and is_own and not names_a_deviation(words):
            why = "The table seems to hold this trait's standard errors."
            yield _again(result, f"Use the errors in {column.name}", why, se=column.name)
    error = {"measurement_error": True}
    changes: dict[str, Any] = error
    if not hasattr(spec, "measurement_error"):
        changes = {key: _given(model) | error for key, model in spec.keyed_models().items()}
    if hasattr(spec, "models"):
        changes = {"models": list(changes.values())}
    why = "Every model then estimates how much of the variation is error."
    yield _again(result, "Allow for measurement error", why, **changes)


def _search(result: Result, varies: str) -> NextStep:
    what = "optimum" if varies == "theta" else "rate"
    label, why = f"Find where the {what} shifts", f"Searches for clades with their own {what}."
    if isinstance(result, FindRegimesResult):
        return _again(result, label, why, varies=varies, effect=None)
    return _another(result, label, why, "find_regimes", varies=varies)


def _if_close(result: Result, p_values: Sequence[Estimate]) -> Steps:
    spec: Any = result.spec
    if any(map(spec.is_close, p_values)):
        yield _more_replicates(result, replicates=4 * spec.replicates)


def _more_replicates(result: Result, **changes: Any) -> NextStep:
    why = "The p-value is so near the level that another seed could change the verdict."
    return _again(result, "Run four times the replicates", why, **changes)


def _planning(
    result: Result, null: ModelSpec, alternative: ModelSpec, effect: Effect | None
) -> Steps:
    pair = {"null": _given(null), "alternative": _given(alternative)}
    if not any(each.painted_by or getattr(each, "predictors", ()) for each in (null, alternative)):
        stated = pair["alternative"] | ({"simulate_at": effect.sizes} if effect else {})
        keys: dict[str, Any] = pair | {"alternative": stated, "simulated_trees": {}, "se": None}
        keys["replicates"] = PLANNING_REPLICATES
        why = "Finds how many species would give this test enough power, on simulated trees."
        yield _another(result, "Plan a larger study", why, "species_needed", **keys)
    why = "Finds the weakest effect that this test would usually find on this tree."
    yield _another(result, "See what this tree could detect", why, "detectable_effect", **pair)


@_steps.register
def _(result: FitResult) -> Steps:
    yield from _if_large_values_change_faster(result, result.fits)
    models = [_given(each) for each in result.spec.models]
    why = "AIC alone does not say whether this tree can tell the models apart."
    yield _another(result, "Test these models", why, "model_set", models=models)
    if [each.model for each in result.spec.models] == ["ER"]:
        why = "The ancestors' states can change if some changes are faster than others."
        pair = {"null": models[0], "alternative": _given(result.spec.models[0], *_OF_ONE_RATE)}
        pair["alternative"]["model"] = "ARD"
        yield _another(result, "Test whether the rates differ", why, "compare", **pair)
    best = min(range(len(models)), key=lambda index: result.fits[index].AIC)
    why = "Simulates data at this fit, and shows how near the truth its estimates come."
    label = f"Check the estimates of {result.fits[best].model}"
    yield _another(result, label, why, "recovery", model=models[best])


@_steps.register
def _(result: ModelSetResult) -> Steps:
    yield from _remedies(result, result.comparisons)
    yield from _if_large_values_change_faster(result, result.fits)
    models = dict(zip((fit.model for fit in result.fits), result.spec.models, strict=True))
    for test in result.comparisons:
        if test.verdict == _CANNOT_TELL and result.selected == test.null:
            yield from _planning(result, models[test.null], models[test.alternative], test.effect)
            break
    if isinstance(models[result.selected], ContinuousSpec):
        yield _search(result, "theta")


@_steps.register
def _(result: AcrossTreesResult) -> Steps:
    yield from _remedies(result, [each for each in result.trees if each.verdict == result.verdict])
    spec = result.spec
    if result.verdict == _CANNOT_TELL:
        yield from _planning(result, spec.null, spec.alternative, result.trees[0].effect)
    pair = {"null": _given(spec.null), "alternative": _given(spec.alternative)}
    why = "Gives the first tree's estimates, figures and checks in full."
    yield _another(result, "Look closely at one tree", why, "compare", **pair)


@_steps.register
def _(result: AcrossTraitsResult) -> Steps:
    spec = result.spec
    pair = {"null": _given(spec.null), "alternative": _given(spec.alternative)}
    why = "Gives its estimates, figures and checks. Report the adjusted p-value from this page."
    for each in sorted(result.traits, key=lambda each: each.adjusted_p_value.estimate or 1)[:2]:
        keys = pair | {"trait": each.name, "se": spec.se_columns.get(each.name)}
        yield _another(result, f"Look closely at {each.name}", why, "compare", **keys)


@_steps.register
def _(result: FindRegimesResult) -> Steps:
    spec = result.spec
    own = _search(result, spec.varies).label
    yield from (step for step in _remedies(result, [result]) if step.label != own)
    yield from _if_close(result, [largest_p_value(result.p_value, result.challenges)])
    (model,) = spec.keyed_models().values()
    if result.painting and result.verdict == "supported":
        painted = [_given(model) | {"painting": _given(result.painting)}]
        why = "Gives each regime's estimates. The search chose them, so intervals are too narrow."
        yield _another(result, "Fit these regimes", why, "fit", models=painted)
    yield _search(result, "sigma2" if spec.seeks_optima else "theta")


@_steps.register
def _(result: RegressionResult) -> Steps:
    yield from _remedies(result, result.terms)
    yield from _if_large_values_change_faster(result, [result.fit])
    yield from _if_close(result, [term.p_value for term in result.terms])
    for term in [each for each in result.terms if each.verdict == _CANNOT_TELL][:1]:
        if not term.is_interaction:
            column = {"model": "ER", "states": term.levels} if term.levels else {"model": "BM"}
            model = _given(result.spec.model)
            yield _another(
                result,
                "Plan a larger study",
                f"Finds how many species would reveal a relation with {term.term}, at a "
                "correlation of 0.3, on simulated trees.",
                "species_needed",
                null=model,
                alternative=model | {"predictors": ["predictor"]},
                simulated_columns={"predictor": column},
                simulated_trees={},
                replicates=PLANNING_REPLICATES,
                se=None,
            )
    yield _in_the_form("Change the predictors")


@_steps.register
def _(result: CorrelatedEvolutionResult) -> Steps:
    spec = result.spec
    yield from _if_close(result, [largest_p_value(result.p_value, result.challenges)])
    if result.verdict == _CANNOT_TELL and spec.effect.q_ratio < _STRONG_EFFECT:
        why = f"Finds the power if one character made the other {_STRONG_EFFECT} times as fast."
        effect = {"q_ratio": _STRONG_EFFECT}
        yield _again(result, "Try a stronger dependence", why, effect=effect)
    why = "Estimates the ancestors' states. A relation needs several separate changes."
    for name in spec.characters:
        yield _another(result, f"See where {name} changed", why, "fit", trait=name, models=["ER"])


@_steps.register
def _(result: ShiftTestResult) -> Steps:
    spec = result.spec
    if result.verdict == "not calibrated":
        why = "Simulates trees with no shift, which a verdict needs."
        yield _again(result, "Calibrate the test", why, replicates=None)
    if result.likelier_scheme:
        why = "That way of choosing species fits the ages of the splits far better."
        scheme = result.likelier_scheme
        yield _again(result, f"Assume {scheme} sampling", why, sampling_scheme=scheme)
    if "bisse" in spec.methods and "hisse" not in spec.methods and result.verdict == "supported":
        why = "Asks whether an unmeasured trait explains the rates as well as yours does."
        yield _again(result, "Test against hidden states", why, methods=["hisse"], richness=None)
    if not all(each.survived for each in result.challenges):
        why = "Opens the form. Give each clade's fraction under “Sampling by clade”."
        yield _in_the_form("Give the sampling of each clade", why)
        return
    yield from _if_undecided(result)
    why = "Missing species can pass for a shift. Say what share of them the tree holds."
    yield _in_the_form("Change the sampling or the methods", why)


def _if_undecided(result: ShiftTestResult) -> Steps:
    spec = result.spec
    tests = {name: test for name in spec.methods if (test := getattr(result, name).calibration)}
    more = {
        name: _given(getattr(spec, name)) | {"replicates": 4 * test.replicates}
        for name, test in tests.items()
        if spec.is_close(largest_p_value(test.p_value, test.challenges))
    }
    if more:
        yield _more_replicates(result, **more)
    unsure = [name for name, test in tests.items() if test.verdict == _CANNOT_TELL]
    # A study of shifts in one clade says nothing about a trait's effect, or about a slowdown.
    if "medusa" in unsure and not (spec.richness or spec.clade):
        yield _another(
            result,
            "Plan a larger study",
            "Finds how often MEDUSA would detect such a shift in larger, simulated trees.",
            "shift_power",
            methods=["medusa"],
            tips=[max(50, result.tips) * times for times in (1, 2, 4)],
            asymmetry=[spec.asymmetry],
            subtree_age=[spec.subtree_age or DEFAULT_SUBTREE_AGE],
            sampling=result.sampling,
            sampling_scheme=spec.sampling_scheme,
            level=spec.level,
            target_power=spec.target_power,
            calibrated=True,
            trait=None,
        )
    fold = 2 * max(spec.asymmetry, 1 / spec.asymmetry)
    if unsure and fold <= _STRONG_EFFECT:
        why = f"Finds the power if the rate of speciation changed {fold:g}-fold."
        stronger = fold if spec.asymmetry >= 1 else 1 / fold
        yield _again(result, "Try a stronger effect", why, asymmetry=stronger)


@_steps.register
def _(result: PowerCurveResult | DetectableEffectResult) -> Steps:
    spec = result.spec
    for step in _planning(result, spec.null, spec.alternative, None):
        has_trees = result.data or "simulated_trees" in step.changes
        if has_trees and step.changes["kind"] != result.kind:
            yield step
    yield _in_the_form("Try another effect")


@_steps.register
def _(result: SpeciesNeededResult) -> Steps:
    spec, answer = result.spec, result.realistic or result
    if not (answer.reachable or answer.no_effect or spec.simulated_trees):
        why = "Simulated trees can be larger than yours."
        yield _again(result, "Look beyond your tree", why, simulated_trees={}, se=None)
    yield _in_the_form("Try another effect")


@_steps.register
def _(result: RecoveryResult) -> Steps:
    yield _in_the_form("Try other true values")
