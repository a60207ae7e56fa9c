"""`species_needed`: how many species it takes to detect an effect with a chosen power."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from phylopower.analyses.base import Kind
from phylopower.analyses.planning.power import PlainTest, Point
from phylopower.analyses.planning.realistic import Realism, Realistic
from phylopower.analyses.planning.report import (
    PLAIN,
    PlanningResult,
    allowing_for,
    planning_report,
    result_keys,
)
from phylopower.analyses.planning.sizes import (
    TREES,
    Needed,
    PlainSizes,
    RealisticSizes,
    doubling,
    likely_answer,
    size_figure,
)
from phylopower.analyses.planning.trees import (
    PlanningSpec,
    Reference,
    TreeProcess,
    TreeRecipe,
    check_size,
)
from phylopower.analyses.planning.true_values import fitting_load, true_values
from phylopower.engine.stages import Plan, estimated
from phylopower.errors import InputError
from phylopower.io.dataset import Dataset
from phylopower.models.parameters import Parameter, addressed
from phylopower.report.document import Block, Report, Table, warning
from phylopower.report.numbers import number, percent, rough, with_interval
from phylopower.report.verdict import failures
from phylopower.schema import Hint

_FEWEST_TIPS = 5


class SpeciesNeededSpec(PlanningSpec):
    """How many species would it take? Set the effect under the alternative's `simulate_at`."""

    kind: Literal["species_needed"] = "species_needed"
    simulated_trees: Annotated[TreeProcess | None, Hint(first={})] = None
    """Use simulated trees, which can be larger than yours. By default, subsamples of your tree."""
    most_tips: int = Field(default=5000, ge=_FEWEST_TIPS)
    """The largest tree to try."""

    hints = {
        "alternative": Hint(first={"model": "OU", "simulate_at": {}}),
        "target_power": Hint(place=4),
    }

    def sizes(self, reference: Reference) -> list[int]:
        sample, _, columns = reference
        most = self.most_tips if self.simulated_trees else min(self.most_tips, sample.tree.n_tips)
        least = [*(len(m.free) + 1 for m in sample.models), *(c.fewest_tips for c in columns)]
        return doubling(max(_FEWEST_TIPS, *least), most)


class RealisticSpecies(Needed, Realistic):
    pass


class SpeciesNeededResult(Needed, PlanningResult):
    """Its own `species`, `reachable` and `points` are those of the plain test on clean data."""

    spec: SpeciesNeededSpec
    trees: str
    realistic: RealisticSpecies | None = None


def _with_an_effect(reference: Reference) -> Reference:
    """What the alternative adds takes its usual size, unless the spec or a fit gives it one."""
    sample, _, columns = reference
    null, model = sample.models
    spec, unseen = model.spec, [each for each in columns if not each.is_observed]
    given = {model.settable[i] for i in addressed(model.settable, spec.simulate_at, "simulate_at")}

    def is_open(measure: Parameter) -> bool:
        is_fitted = sample.y is not None and not any(c.explains(model, measure) for c in unseen)
        own = {model.parameters[index] for index in model.set_by(measure)}
        is_set = any(
            (each.role, each.term) == (measure.role, measure.term)
            if each in model.measures
            else each in own and (each.term or each.name in spec.simulate_at)
            for each in given
        )
        return not is_fitted and not is_set

    added = [each for each in model.measures_beyond(null) if each.effect is not None]
    usual = {m.name: m.to_user(m.effect) for m in added} if all(map(is_open, added)) else {}
    if sample.y is None and (effect := model.default_effect) and spec.painted_by is None:
        parameter = model.parameters[effect.parameter]
        if parameter.name not in null.spec.simulate_at or not added:
            usual[parameter.name] = parameter.to_user(effect.value)
    values = usual | spec.simulate_at
    if sample.y is None and not values and not spec.fixed and model.uses_the_tree:
        raise InputError(
            f"Set the effect to detect under the 'simulate_at' of {spec.label}, or give a trait.",
            "alternative.simulate_at",
        )
    model = replace(model, spec=spec.model_copy(update={"simulate_at": values}))
    return reference._replace(sample=sample._replace(models=[null, model]))


def analyse(spec: SpeciesNeededSpec, data: Dataset) -> Plan[SpeciesNeededResult]:
    reference = _with_an_effect(spec.reference(data))
    sample, sizes = reference.sample, spec.sizes(reference)
    first = TreeRecipe.of(reference, spec.simulated_trees, spec.seed)
    check_size(sizes[-1], data, "most_tips")
    plain, realism = PlainSizes(spec, first), Realism(spec, sample)
    real, answer = RealisticSizes(realism, first), likely_answer(*sample.models)
    searching = plain.load(sizes, answer).plus(real.load(sizes, answer))
    load = fitting_load(sample).plus(realism.fitting_load(), searching)
    data.limits.check_result(load.size, "Ask for fewer replicates, or lower 'most_tips'.")
    yield estimated(load.seconds)
    replace(first, tips=sizes[0]).check()
    true = yield from true_values(spec, sample)
    needed, realistic = (yield from plain.search(true, sizes)), None
    if realism:
        yield from realism.prepare(true)
        found = yield from real.search(realism.true, real.worth_trying(sizes, needed))
        realistic = RealisticSpecies(**realism.keys(), **dict(found))
    process = spec.simulated_trees
    return SpeciesNeededResult(
        **result_keys(spec, reference, true),
        **dict(needed),
        trees=f"{process.label} trees" if process else "subsamples of your tree",
        realistic=realistic,
    )


def _clause(spec: SpeciesNeededSpec, needed: Needed) -> str:
    target, species = f"{spec.target_power:.0%} power", with_interval(needed.species, rough)
    if needed.no_effect:
        return (
            f"no number of species will do: at these values {spec.alternative.label} is the same "
            f"as {spec.null.label}, so there is nothing to detect."
        )
    if not needed.reachable and not needed.points:
        return f"{target} is not reachable."
    if not needed.reachable:
        last = needed.points[-1]
        power = percent(last.power.estimate)
        return f"{target} is not reachable: {last.value:,.0f} species give {power}."
    if needed.species.estimate == needed.points[0].value:
        return f"the fewest species tried, {species}, already give {target}."
    return f"it takes {species} species to reach {target}."


def _sentences(result: SpeciesNeededResult) -> list[str]:
    spec, realistic = result.spec, result.realistic
    headline = f"On {result.trees}, {_clause(spec, result)}"
    if realistic and not (result.no_effect and realistic.no_effect):
        lead = f"On {result.trees}, {allowing_for(realistic)}, {_clause(spec, realistic)}"
        headline = f"{lead} For {PLAIN}, {_clause(spec, result)}"
    if (answer := realistic or result).no_effect:
        remedy = "Set the smallest effect that would interest you under the alternative's "
        return [headline, remedy + "'simulate_at'."]
    if answer.reachable:
        return [headline]
    if not spec.simulated_trees and result.points[-1].value < spec.most_tips:
        painted = ", with 'simulated_columns'" * bool(
            spec.alternative.painted_by or result.by_sign_flips
        )
        return [headline, f"To look beyond the size of your tree, use 'simulated_trees'{painted}."]
    if any(getattr(each, "origins", None) for each in spec.simulated_columns.values()):
        remedy = "Raise 'most_tips' or 'origins'. With few origins, more species add little."
        return [headline, remedy]
    return [headline, "Raise 'most_tips' to look further."]


def _table(what: str, points: Sequence[Point]) -> Table:
    return Table(
        caption=f"{what}, with 95% intervals",
        columns=["Species", "Power"],
        rows=[[number(p.value, 7), with_interval(p.power, percent)] for p in points],
    )


def _methods(result: SpeciesNeededResult) -> str:
    spec = result.spec
    null, alternative = PlainTest(spec, result.by_sign_flips).counts(TREES)
    trees = result.trees if spec.simulated_trees else "random subsamples of the tree"
    text = f"For each number of species we drew {TREES} {trees}. On each we simulated "
    if result.by_sign_flips:
        return text + (
            f"{alternative:,} data sets, and tested each at level {spec.level:g} by flipping the "
            "signs of its residual contrasts."
        )
    return text + (
        f"{null:,} data sets under the null and {alternative:,} under the alternative, and "
        f"tested at level {spec.level:g} (Boettiger et al. 2012)."
    )


def describe(result: SpeciesNeededResult) -> Report:
    spec, real = result.spec, result.realistic.points if result.realistic else []
    blocks: list[Block] = [size_figure(spec, result.points, real)]
    blocks += [_table("Mean realistic power", real)] if real else []
    blocks.append(_table(f"Mean power of {PLAIN}" if real else "Mean power", result.points))
    blocks += failures(sum(point.failed for point in (*result.points, *real)))
    if result.unusable_trees:
        unusable = f"On {result.unusable_trees:,} trees a model was not identifiable."
        blocks.append(warning(f"{unusable} They count as having no power."))
    title = f"Species needed to tell {spec.alternative.label} from {spec.null.label}"
    return planning_report(result, title, _sentences(result), blocks, _methods(result))


KIND = Kind(
    "Species needed", SpeciesNeededResult, analyse, describe, tree="optional", traits="optional"
)
