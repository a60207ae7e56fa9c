"""Power against the number of species, and the search for the number that is enough."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phylopower.analyses.planning.power import ANY_TRUTH, LABEL, PlainTest, Point, mean_power
from phylopower.analyses.planning.realistic import Realism, Run, scored
from phylopower.analyses.planning.survival import Examined, Survival
from phylopower.analyses.planning.trees import PlanningSpec, TreeRecipe
from phylopower.analyses.planning.true_values import TrueValues
from phylopower.engine import stages
from phylopower.engine.costs import Load
from phylopower.models.family import Model
from phylopower.models.parameters import addressed
from phylopower.montecarlo import estimates
from phylopower.montecarlo.estimates import Estimate
from phylopower.montecarlo.experiments import Experiment, run_experiments
from phylopower.montecarlo.test import crossing
from phylopower.report.document import Block, Figure
from phylopower.report.verdict import power_figure
from phylopower.schema import Schema

TREES = 20  # of each size
FINE = 4  # sizes between the two that enclose the answer
_SECONDS_AT_ONCE = 5000  # of trees side by side, whose tasks are all listed together
_FEWEST_TREES = 5
_TIPS_OF_A_SIZE = 6400  # large trees differ little, so the realistic answer draws fewer of them
_SHARE_EXAMINED = 0.4  # of the usual sample, at each size: all sizes pool theirs
_MOST_SAMPLES = 4
_NEAR = 0.2  # the target power
_JUST_BELOW = 0.85  # times the species that the plain test needs
# For estimates of time: the tips that the plain test needs for a usual effect, and for one that
# looks like error.
_USUAL_ANSWER, _USUAL_ANSWER_FOR_ERROR = 250, 40
# The sizes that the realistic search then tends to try, as multiples of that answer.
_USUALLY_TRIED = _JUST_BELOW, 2 * _JUST_BELOW, 2.2, 2.7
_LARGEST_IN_VAIN = 1000  # tips, to show how far short of the target the realistic power falls


class Needed(Schema):
    reachable: bool
    species: Estimate
    """Null where the power is not reachable."""
    points: list[Point]
    """Each value is a number of tips, and each power a mean over trees."""
    unusable_trees: int
    """Trees on which a model is not identifiable. They count as having no power."""
    no_effect: bool = False
    """At its values the alternative is the same as the null, so no number of species will do."""


class SizeSearch(ABC):
    at_once: int  # sizes that are tried together
    fine: int

    def __init__(self, spec: PlanningSpec, first: TreeRecipe) -> None:
        self.spec, self.first, self.unusable = spec, first, 0

    @abstractmethod
    def add(self, true: TrueValues, sizes: Sequence[int]) -> stages.Plan[None]: ...

    @abstractmethod
    def points(self) -> list[Point]:
        """In order of size."""

    def search(self, true: TrueValues, sizes: Sequence[int]) -> stages.Plan[Needed]:
        """Tries sizes in turn until the power is surely enough, and then some in between."""
        points, found = list[Point](), list[float | None]([None] * 3)
        for some in stages.spans(len(sizes), self.at_once):
            yield from self.add(true, sizes[some.start : some.stop])
            if (found := self._crossing(points := self.points()))[2] is not None:
                break
        if finer := _between([int(point.value) for point in points], found[0], self.fine):
            yield from self.add(true, finer)
            found = self._crossing(points := self.points())
        estimate, low, high = (None if tips is None else math.ceil(tips - 1e-6) for tips in found)
        is_open = not points or low == points[0].value
        return Needed(
            reachable=estimate is not None,
            species=Estimate(estimate=estimate, low=None if is_open else low, high=high),
            points=points,
            unusable_trees=self.unusable,
            no_effect=estimate is None and true.has_no_effect,
        )

    def _crossing(self, points: Sequence[Point]) -> list[float | None]:
        logs = np.log([point.value for point in points]).tolist()
        found = crossing(logs, points, self.spec.target_power)
        return [None if each is None else math.exp(each) for each in found]


def doubling(fewest: int, most: int) -> list[int]:
    return [fewest << step for step in range(((most - 1) // fewest).bit_length())] + [most]


def likely_answer(null: Model, alternative: Model) -> float:
    """A guess at the tips that the plain test needs, made before any fit, to estimate the time.

    An effect of half the size needs about four times as many. One that looks like error shows
    between the closest relatives, so a few tips reveal it at almost any size.
    """
    if alternative.allows_error and not null.allows_error:
        return _USUAL_ANSWER_FOR_ERROR
    settable, shared = alternative.settable, {each.name for each in null.parameters}
    strengths = []  # each stated effect, as a multiple of its usual size
    for index, value in addressed(settable, alternative.spec.simulate_at, "simulate_at").items():
        each = settable[index]
        if each.effect is not None and each.neutral is not None and each.name not in shared:
            departure = each.to_standard(value) - each.neutral
            strengths.append(abs(departure / (each.effect - each.neutral)))
    return _USUAL_ANSWER / float(np.clip(max(strengths, default=1.0), 1e-3, 1e3)) ** 2


def _between(sizes: list[int], estimate: float | None, count: int) -> list[int]:
    """New sizes, between the two that enclose the estimate."""
    above = 0 if estimate is None else int(np.searchsorted(sizes, estimate - 1e-6))
    if above == 0:
        return []
    steps = np.geomspace(sizes[above - 1], sizes[above], count + 2).round().astype(int)
    return sorted(set(steps.tolist()) - set(sizes))


def _power(test: PlainTest, designs: Sequence[Experiment]) -> stages.Plan[tuple[float, int]]:
    """The power on one tree, or NaN if it is unusable, and how many replicates failed."""
    tables = yield from stages.attempted(run_experiments(LABEL, designs))
    if isinstance(tables, stages.Refused):
        return math.nan, 0
    null, alternative = map(test.statistic, tables)
    found = test.power(alternative, estimates.threshold(null, test.spec.level))
    return found.estimate or 0.0, estimates.failures(null) + estimates.failures(alternative)


class PlainSizes(SizeSearch):
    """For the plain test on clean data."""

    at_once, fine = 3, FINE

    def __init__(self, spec: PlanningSpec, first: TreeRecipe) -> None:
        super().__init__(spec, first)
        self.test = PlainTest.of(spec, first.reference)
        self.found: list[Point] = []

    def load(self, sizes: Sequence[int], answer: float) -> Load:
        """Its time is that of a search with this answer, and its size that of the longest one."""
        loads = [self._tree_load(replace(self.first, tips=tips)).times(TREES) for tips in sizes]
        enough = bisect_left(sizes, answer)
        tried = loads[: (enough // self.at_once + 1) * self.at_once]
        tried += loads[enough : enough + 1] * (FINE - 1)  # the finer sizes lie below that one
        size = sum(each.size for each in loads) + FINE * loads[-1].size
        return Load(sum(each.seconds for each in tried), size)

    def _tree_load(self, tree: TreeRecipe) -> Load:
        """A tree that takes a single task keeps none of its replicates."""
        designs = (self.test.experiment(tree, 0, ANY_TRUTH, n, ()) for n in self.test.counts(TREES))
        load = Load(tree.seconds).plus(*(each.load() for each in designs))
        return load if load.seconds > stages.LONGEST_TASK else Load(load.seconds)

    def points(self) -> list[Point]:
        return sorted(self.found, key=lambda point: point.value)

    def add(self, true: TrueValues, sizes: Sequence[int]) -> stages.Plan[None]:
        test, counts = self.test, self.test.counts(TREES)
        truths = [true.of(source) if source in true.sources else ANY_TRUTH for source in range(2)]

        def trial(tree: TreeRecipe) -> stages.Plan[tuple[float, int]]:
            key = tree.tips, tree.number
            designs = [test.experiment(tree, i, truths[i], counts[i], key) for i in range(2)]
            return stages.whole_if_short("", self._tree_load(tree).seconds, _power, test, designs)

        so_far: list[Block] = [size_figure(self.spec, self.points())] if self.found else []
        trees = [replace(self.first, tips=tips, number=n) for tips in sizes for n in range(TREES)]
        count = _SECONDS_AT_ONCE / self._tree_load(trees[-1]).seconds
        label = f"Trying up to {sizes[-1]:,} species"
        outputs = yield from stages.side_by_side(label, map(trial, trees), count, lambda _: so_far)
        for place, tips in enumerate(sizes):
            powers, failed = zip(*outputs[place * TREES : (place + 1) * TREES], strict=True)
            self.unusable += sum(map(math.isnan, powers))
            power = mean_power(np.nan_to_num(powers).tolist(), TREES * counts[1])
            self.found.append(Point(value=tips, power=power, failed=sum(failed)))


class RealisticSizes(SizeSearch):
    """The data sets that are examined at one size serve all sizes."""

    at_once, fine = 1, 2

    def __init__(self, realism: Realism, first: TreeRecipe) -> None:
        super().__init__(realism.spec, first)
        self.realism, self.examined, self.samples = realism, list[Examined](), 0
        self.runs: dict[int, list[Run | None]] = {}
        if realism.by_flips:  # which is cheap enough for the plain test's own sizes and trees
            self.fine = FINE

    def _trees(self, tips: int) -> list[TreeRecipe]:
        takes_all = self.first.columns or self.realism.by_flips
        count = TREES if takes_all else max(_TIPS_OF_A_SIZE // tips, _FEWEST_TREES)
        return [replace(self.first, tips=tips, number=n) for n in range(min(count, TREES))]

    def load(self, sizes: Sequence[int], answer: float) -> Load:
        """If the plain test needs about `answer` tips."""
        tried = {min(int(max(answer, sizes[0]) * each), sizes[-1]) for each in _USUALLY_TRIED}
        groups = map(self._trees, tried)
        loads = (self.realism.load(each[0], len(each), 1, _SHARE_EXAMINED) for each in groups)
        return Load().plus(*loads)

    def worth_trying(self, sizes: Sequence[int], plain: Needed) -> list[int]:
        """Fewer species than the plain test needs on clean data are seldom enough."""
        if self.realism.true.has_no_effect:
            return []
        if plain.species.estimate is None:
            return [*sizes[-1:]] * (sizes[-1] <= _LARGEST_IN_VAIN)
        if self.realism.by_flips:
            return list(sizes[max(bisect_left(sizes, plain.species.low or 0) - 1, 0) :])
        return doubling(max(sizes[0], int(_JUST_BELOW * plain.species.estimate)), sizes[-1])

    def points(self) -> list[Point]:
        chance = Survival(self.spec, self.examined)
        return [self.realism.point(tips, self.runs[tips], chance) for tips in sorted(self.runs)]

    def add(self, true: TrueValues, sizes: Sequence[int]) -> stages.Plan[None]:
        realism, truth = self.realism, true.of(1)
        for tips in sizes:
            trees = self._trees(tips)
            designs = (realism.experiment(t, truth, len(trees), (tips, t.number)) for t in trees)
            plans = (stages.attempted(scored([each])) for each in designs)
            label = f"Trying {tips:,} species, with realistic data"
            outputs = yield from stages.side_by_side(label, plans, TREES)
            runs = [None if isinstance(each, stages.Refused) else each[0] for each in outputs]
            usable = [run for run in runs if run is not None]
            self.runs[tips], self.unusable = runs, self.unusable + len(runs) - len(usable)
            if self._needs_examining(tips):
                self.samples += 1
                self.examined += yield from realism.examine(
                    usable, trees[0], (tips,), _SHARE_EXAMINED
                )

    def _needs_examining(self, tips: int) -> bool:
        """That takes most of the time, and matters only near the answer."""
        if not self.examined:
            return True
        chance = Survival(self.spec, self.examined)
        power = self.realism.point(tips, self.runs[tips], chance).power.estimate or 0.0
        return self.samples < _MOST_SAMPLES and abs(power - self.spec.target_power) < _NEAR


def size_figure(
    spec: PlanningSpec, plain: Sequence[Point], realistic: Sequence[Point] = ()
) -> Figure:
    lines = {"Realistic": realistic, "Plain test, clean data": plain}
    if not realistic:
        lines = {"Mean power": plain}
    caption = "Mean power over the trees of each size, with its 95% interval."
    curves = {name: [(point.value, point) for point in points] for name, points in lines.items()}
    return power_figure(spec, caption, "Species", curves)
