"""`species_needed`: how many species it takes to detect an effect with a chosen power."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field

from phylopower.analyses.base import Kind, Result
from phylopower.analyses.traits import power, truth, wording
from phylopower.analyses.traits.forest import PlanningSpec, TreeProcess, check_size
from phylopower.analyses.traits.power import Point, Truths
from phylopower.analyses.traits.specs import provenance
from phylopower.analyses.traits.study import delta
from phylopower.engine import execute
from phylopower.errors import InputError
from phylopower.io.dataset import Dataset
from phylopower.montecarlo import estimates
from phylopower.montecarlo.estimates import Estimate
from phylopower.montecarlo.streams import stream
from phylopower.report.document import Block, Figure, Report, Section, Table
from phylopower.report.numbers import number, percent, rough, with_interval
from phylopower.stages import Plan, Stage, Task
from phylopower.traits.identifiability import check_model
from phylopower.traits.model import Model
from phylopower.traits.replicates import replicate_seconds, run_experiments
from phylopower.traits.sample import Sample, on_tips

_TREES = 20  # of each size
_T95 = 2.093  # Student's t, for that many
_FEWEST_TIPS = 5
_SIZES_A_STAGE = 3
_FINE = 4


class SpeciesNeededSpec(PlanningSpec):
    """How many species would it take? Set the effect under the alternative's `simulate_at`."""

    kind: Literal["species_needed"] = "species_needed"
    simulated_trees: TreeProcess | None = None
    """Use simulated trees, which can be larger than yours. By default, subsamples of your tree."""
    most_tips: int = Field(default=5000, ge=_FEWEST_TIPS)
    """The largest tree to try."""

    @property
    def counts(self) -> tuple[int, int]:
        """Replicates on each tree, under the null and under the alternative."""
        null = max(self.replicates // 4, estimates.fewest_replicates(self.level))
        return null, -(-self.replicates // _TREES)

    def sizes(self, sample: Sample) -> list[int]:
        most = self.most_tips if self.simulated_trees else min(self.most_tips, sample.tree.n_tips)
        fewest = max(_FEWEST_TIPS, *(len(model.free) + 1 for model in sample.models))
        return [fewest << step for step in range(((most - 1) // fewest).bit_length())] + [most]


class SpeciesNeededResult(Result):
    spec: SpeciesNeededSpec
    trees: str
    from_fit: bool
    simulated_at: dict[str, dict[str, float]]
    reachable: bool
    species: Estimate
    """Null where the power is not reachable."""
    points: list[Point]
    """Each value is a number of tips, and each power a mean over trees."""
    unusable_trees: int
    """Trees on which a model is not identifiable. They count as having no power."""


def _with_an_effect(sample: Sample) -> Sample:
    """With no trait and no value given, the shape parameter takes its default effect."""
    null, alternative = sample.models
    spec, first = alternative.spec, alternative.parameters[0]
    if sample.y is not None:
        return sample
    values, size = spec.simulate_at, alternative.default_effect
    if size is not None and spec.painting is None:
        values = {first.name: first.to_user(size)} | values
    if not values and not spec.fixed and spec.process.phylogenetic:
        raise InputError(
            f"Set the effect to detect under the 'simulate_at' of {spec.label}, or give a trait.",
            "alternative.simulate_at",
        )
    alternative = replace(alternative, spec=spec.model_copy(update={"simulate_at": values}))
    return sample._replace(models=[null, alternative])


def _models_on_tree(spec: SpeciesNeededSpec, sample: Sample, tips: int, number: int) -> list[Model]:
    if spec.simulated_trees:
        tree = spec.simulated_trees.draw(tips, sample.tree.height, spec.seed, (tips, number))
        models = [replace(model, tree=tree) for model in sample.models]
    else:
        keep = stream(spec.seed, "subsample", number).permutation(sample.tree.n_tips) < tips
        models = [on_tips(model, keep) for model in sample.models]
    for model in models:
        check_model(model, None)
    return models


def _try_tree(spec: SpeciesNeededSpec, truths: Truths, tips: int, number: int) -> tuple[float, int]:
    """The power on one tree, or NaN if it is unusable, and how many replicates failed."""
    try:
        models = _models_on_tree(spec, truths.sample, tips, number)
    except InputError:
        return math.nan, 0
    designs = [
        power.experiment(
            models, source, truths.on(models, source, {}), count, spec.seed, (tips, number)
        )
        for source, count in enumerate(spec.counts)
    ]
    null, alternative = (delta(draws, 0, 1) for draws in execute(run_experiments("", designs)))
    found = estimates.power(alternative, estimates.threshold(null, spec.level))
    return found.estimate or 0.0, estimates.failures(null) + estimates.failures(alternative)


def _tree_seconds(spec: SpeciesNeededSpec, sample: Sample, tips: int) -> float:
    return 2e-3 + 1e-5 * tips + sum(spec.counts) * replicate_seconds(sample.models, tips)


def _point(spec: SpeciesNeededSpec, tips: int, trees: Sequence[tuple[float, int]]) -> Point:
    """The interval takes in the differences between trees, and is never below the binomial one."""
    powers = np.nan_to_num([each for each, _ in trees])
    mean, half = float(powers.mean()), _T95 * float(powers.std(ddof=1)) / math.sqrt(_TREES)
    trials = _TREES * spec.counts[1]
    pooled = estimates.proportion(round(mean * trials), trials)
    low, high = min(mean - half, pooled.low or 0.0), max(mean + half, pooled.high or 0.0)
    band = Estimate(estimate=mean, low=max(low, 0.0), high=min(high, 1.0))
    return Point(value=tips, power=band, failed=sum(failed for _, failed in trees))


def plan(spec: SpeciesNeededSpec, data: Dataset) -> Plan[SpeciesNeededResult]:
    sample, account = spec.reference(data)
    sample = _with_an_effect(sample)
    waiting = spec.sizes(sample)
    check_size(waiting[-1], data, "most_tips")
    if spec.simulated_trees:  # what no ultrametric tree can identify is refused at once
        _models_on_tree(spec, sample, waiting[0], 0)
    truths = Truths(sample, (yield from truth.fitted_values(sample, [*spec.keyed_models()])))
    tried: dict[int, Sequence[Any]] = {}

    def points() -> list[Point]:
        return [_point(spec, tips, tried[tips]) for tips in sorted(tried)]

    def crossing() -> list[float | None]:
        logs = np.log(sorted(tried)).tolist()
        found = power.crossing(logs, [point.power for point in points()], spec.target_power)
        return [None if each is None else math.exp(each) for each in found]

    def try_sizes(sizes: Sequence[int]) -> Plan[None]:
        so_far: list[Block] = [_figure(spec, points())] if tried else []
        tasks = [
            Task(_try_tree, (spec, truths, tips, number), _tree_seconds(spec, sample, tips))
            for tips in sizes
            for number in range(_TREES)
        ]
        outputs = yield Stage(f"Trying up to {sizes[-1]:,} species", tasks, lambda _: so_far)
        tried.update({tips: outputs[i * _TREES : (i + 1) * _TREES] for i, tips in enumerate(sizes)})

    while waiting and (not tried or crossing()[2] is None):
        yield from try_sizes(waiting[:_SIZES_A_STAGE])
        del waiting[:_SIZES_A_STAGE]
    if finer := _between(sorted(tried), crossing()[0]):
        yield from try_sizes(finer)
    estimate, low, high = (None if tips is None else math.ceil(tips - 1e-6) for tips in crossing())
    return SpeciesNeededResult(
        **provenance(spec, account, sample if account else None),
        trees=f"{spec.simulated_trees.label} trees"
        if spec.simulated_trees
        else "subsamples of your tree",
        from_fit=sample.y is not None,
        simulated_at=truths.stated({}),
        reachable=estimate is not None,
        species=Estimate(estimate=estimate, low=None if low == min(tried) else low, high=high),
        points=points(),
        unusable_trees=sum(math.isnan(each) for trees in tried.values() for each, _ in trees),
    )


def _between(sizes: list[int], estimate: float | None) -> list[int]:
    """New sizes, between the two that enclose the estimate."""
    above = 0 if estimate is None else int(np.searchsorted(sizes, estimate - 1e-6))
    if above == 0:
        return []
    steps = np.geomspace(sizes[above - 1], sizes[above], _FINE + 2).round().astype(int)
    return sorted(set(steps.tolist()) - set(sizes))


def seconds(spec: SpeciesNeededSpec, data: Dataset) -> float:
    """If the search goes all the way."""
    sample = spec.reference(data)[0]
    return _TREES * sum(_tree_seconds(spec, sample, tips) for tips in spec.sizes(sample))


def _figure(spec: SpeciesNeededSpec, points: Sequence[Point]) -> Figure:
    caption = f"Mean power over {_TREES} trees of each size, with its 95% interval."
    return power.power_figure(spec, caption, "Species", {"Mean power": points})


def describe(result: SpeciesNeededResult) -> Report:
    spec, last = result.spec, result.points[-1]
    target = f"{spec.target_power:.0%} power"
    needed = with_interval(result.species, rough)
    sentences = [f"On {result.trees}, it takes {needed} species to reach {target}."]
    if result.species.estimate == result.points[0].value:
        sentences = [
            f"On {result.trees}, the fewest species tried, {needed}, already give {target}."
        ]
    if not result.reachable:
        sentences = [
            f"On {result.trees}, {target} is not reachable: {last.value:,.0f} species give "
            f"{percent(last.power.estimate)}.",
            "Raise 'most_tips' to look further."
            if last.value == spec.most_tips
            else "To look beyond the size of your tree, use 'simulated_trees'.",
        ]
    settings = power.settings_sentences(spec, result.simulated_at)
    table = Table(
        caption="Mean power, with 95% intervals",
        columns=["Species", "Power"],
        rows=[[number(p.value, 7), with_interval(p.power, percent)] for p in result.points],
    )
    blocks = [
        _figure(spec, result.points),
        table,
        *wording.failures(sum(p.failed for p in result.points)),
    ]
    if result.unusable_trees:
        blocks.append(
            wording.warning(
                f"On {result.unusable_trees:,} trees a model was not identifiable. "
                "They count as having no power."
            )
        )
    null, alternative = spec.counts
    return wording.trait_report(
        result,
        spec,
        f"Species needed to tell {spec.alternative.label} from {spec.null.label}",
        [*sentences, " ".join([*settings, truth.origin(result.from_fit)])],
        [Section(heading="Power", blocks=blocks)],
        [
            f"For each number of species we drew {_TREES} {result.trees}. On each we simulated "
            f"{null:,} data sets under the null and {alternative:,} under the alternative, and "
            f"tested at level {spec.level:g} (Boettiger et al. 2012).",
            *settings,
        ],
    )


KIND = Kind(
    "species_needed",
    "Species needed",
    SpeciesNeededSpec,
    SpeciesNeededResult,
    plan,
    seconds,
    describe,
)
