"""Whether each replicate's own intervals hold the truth.

A value lies in a calibrated interval when its test does not reject it, so the ends need not be
found. Replicates share the simulations behind their cutoffs wherever their points coincide.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from phylopower.engine import stages
from phylopower.engine.costs import Cost, Load
from phylopower.fitting import cutoffs
from phylopower.fitting.cutoffs import Point, Survey
from phylopower.fitting.intervals import IntervalMethod, percentiles
from phylopower.fitting.profiles import Profiler, StagedProfiler, holding
from phylopower.fitting.refits import Draws, Refits, refit, with_estimates
from phylopower.models.family import Block, Fitter, Model
from phylopower.montecarlo.streams import Key
from phylopower.numerics.arrays import Bools, Floats

_BOOTSTRAP = 199
_USUAL_REPLICATES = 2000
_PROFILING = "Profiling each replicate"
_SIMULATING = "Simulating for the intervals"
_AT_ONCE = 16  # replicates, or points, that each take several tasks


class Trial(NamedTuple):
    """One replicate."""

    estimates: Point
    deviance: Floats  # of the true value of each parameter, and then of each ratio
    held: Floats  # (as many, parameters): the fit with each at its true value
    survey: Survey | None


class CoverageCheck(NamedTuple):
    model: Model
    method: IntervalMethod
    replicates: int  # of the analysis whose intervals are checked
    seed: int
    ratios: cutoffs.Ratios = {}  # whose calibrated intervals are checked too

    @property
    def is_cheap(self) -> bool:
        model = self.model
        return self.method == "calibrated" and model.is_pivotal and len(model.structural) < 2

    def load(self, count: int) -> Load:
        """Of `intervals_hold`."""
        model, is_calibrated = self.model, self.method == "calibrated"
        usual, width = cutoffs.usual_survey(model), len(model.parameters)
        alone, among_many = self._trial_seconds()
        points = usual.points if is_calibrated else [usual.best]
        # A trial is made of Python objects, which is what its size stands for.
        trial = Load(among_many, 700 + 8 * width**2 + len(points) * (400 + 32 * width))
        if alone > stages.LONGEST_TASK:
            trial = Load(alone, trial.size + cutoffs.survey_load(model).size)
        loads, sets = self._point_loads(self._size(usual), points), float(count)
        if is_calibrated and model.is_pivotal:
            # On a large tree the estimates lie close together, and so share more of their points.
            along_each = min(max(200 / model.tree.n_tips**0.5, 4.0), 20.0)
            sets = min(sets, along_each ** min(len(model.structural), 9) / len(points))
        is_split = max(each.seconds for each in loads) > stages.LONGEST_TASK
        simulating = Load().plus(*loads).times(sets)
        return trial.times(count).plus(simulating if is_split else Load(simulating.seconds))

    def intervals_hold(self, true: Floats, count: int, key: Key) -> stages.Plan[tuple[Bools, int]]:
        """For the first `count` replicates, shape (count, parameters); and the inner failures."""
        model, (alone, each) = self.model, self._trial_seconds()
        if alone > stages.LONGEST_TASK:
            sources = (partial(_replicate, true, self.seed, key, number) for number in range(count))
            plans = (self.trials(StagedProfiler(_PROFILING, model, data), true) for data in sources)
            batches = yield from stages.side_by_side(_PROFILING, plans, _AT_ONCE)
        else:
            tasks = (
                stages.Task(
                    _simulated_trials, (self, true, key, span), alone + each * (len(span) - 1)
                )
                for span in stages.spans(
                    count, model.span_size(model.tree.n_tips, Cost(alone, each))
                )
            )
            batches = yield from stages.in_stages(_PROFILING, tasks)
        return (yield from self.trials_hold(true, [trial for some in batches for trial in some]))

    def trials(self, profiler: Profiler, true: Floats) -> stages.Plan[list[Trial]]:
        """Leaves out a replicate whose fit fails."""
        fits, axes = yield from profiler.fit()
        if not (kept := ~np.isnan(fits.log_likelihood)).any():
            return []
        if not kept.all():
            profiler.block, fits = Block(profiler.block.y, profiler.block.rows[kept]), fits.of(kept)
        deviance = np.zeros((len(fits.values), cutoffs.width(self.model, self.ratios)))
        best = np.zeros((*deviance.shape, len(true)))
        surveys: list[Survey] | list[None] = [None] * len(deviance)
        if self.method == "calibrated":
            surveys = yield from cutoffs.survey(profiler, fits, axes)
            groups = [list(group) for group in self.model.profiled_together(self.model.free)]
            profiles = yield from profiler.profiles([holding(each, true[each]) for each in groups])
            for index, ratio in self.ratios.items():
                at_truth = holding(ratio.numerator, ratio.values(true)[[ratio.numerator]])
                profiles += yield from profiler.of(ratio.model).profiles([at_truth])
                groups.append([index])
            for group, held in zip(groups, profiles, strict=True):
                deviance[:, group] = 2 * (fits.log_likelihood - held.log_likelihood).T
                best[:, group] = held.values.swapaxes(0, 1)
        points = [Point(tuple(values)) for values in fits.values.tolist()]
        return list(map(Trial, points, deviance, best, surveys))

    def trials_hold(self, true: Floats, trials: list[Trial]) -> stages.Plan[tuple[Bools, int]]:
        # Each point draws from the stream of the first trial that needs it, or all from one.
        streams: dict[Point, int] = {}
        for number, trial in enumerate(trials):
            for point in trial.survey.points if trial.survey else [trial.estimates]:
                streams.setdefault(point, 0 if self.is_cheap else number)
        size, points = self._size(trials[0].survey if trials else None), list(streams.items())
        seconds, summaries = (
            [each.seconds for each in self._point_loads(size, list(streams))],
            list[Any](),
        )
        if (slowest := max(seconds, default=1.0)) > stages.LONGEST_TASK:
            for span in stages.spans(len(points), _AT_ONCE):
                designs = [self.design(size, *points[i]) for i in span]
                outputs = yield from refit(designs, label=_SIMULATING)
                summaries += map(self.summary, [points[i][0] for i in span], outputs)
        else:
            parts = [slice(span.start, span.stop) for span in stages.chunks(len(points), slowest)]
            tasks = (
                stages.Task(_summaries, (self, points[p], size), sum(seconds[p])) for p in parts
            )
            batches = yield from stages.in_stages(_SIMULATING, tasks)
            summaries = [summary for batch in batches for summary in batch]
        table = {point: summary for point, (summary, _) in zip(streams, summaries, strict=True)}
        return _hits(self, true, trials, table), sum(failed for _, failed in summaries)

    def design(self, size: int, point: Point, number: int) -> Any:
        key = ("coverage", number)
        design = cutoffs.cutoff_experiment(self.model, self.ratios, point, size, self.seed, key)
        own = Refits((with_estimates([self.model], 0, bounds=False),))
        return design._replace(statistic=own) if self.method == "percentile" else design

    def summary(self, point: Point, draws: Draws) -> tuple[Floats, int]:
        """A point's cutoffs or its percentile interval, and how many of its replicates failed."""
        if self.method == "calibrated":
            return cutoffs.cutoffs_from(self.model, self.ratios, point, draws), draws.failed
        failed, values = np.isnan(draws.own.log_likelihood), draws.own.values
        return percentiles(values if failed.all() else values[~failed]), draws.failed

    def _size(self, first: Survey | None) -> int:
        if self.is_cheap:  # all replicates share these cutoffs, and so their error
            return min(max(2 * self.replicates, 1000), 20_000)
        if first is not None and self.method == "calibrated":
            return cutoffs.cutoff_replicates(self.model, first.points, _USUAL_REPLICATES)
        return _BOOTSTRAP

    def _trial_seconds(self) -> tuple[float, float]:
        """For a replicate on its own, and for one among many."""
        model, fit = self.model, self.model.fit_cost()
        if self.method == "percentile":
            return fit.of(1), fit.each + 1e-5
        groups = model.profiled_together(model.free)
        alone = fit.of(1) + cutoffs.survey_load(model).seconds
        alone += sum(model.profile_cost(group[0]).of(len(group)) for group in groups)
        among_many = fit.each + sum(model.fit_cost(group).each for group in groups)
        among_many += sum(cutoffs.SCAN * model.fit_cost((i,)).each + 1e-4 for i in model.structural)
        return alone, among_many + 2e-5

    def _point_loads(self, size: int, points: Sequence[Point]) -> list[Load]:
        """Points of one scan cost the same."""
        kinds = {point.scanned: point for point in points}
        loads = {scanned: self.design(size, point, 0).load() for scanned, point in kinds.items()}
        return [loads[point.scanned] for point in points]


def _replicate(true: Floats, seed: int, key: Key, number: int, fitter: Fitter) -> Block:
    return next(fitter.simulate(true, seed, key, range(number, number + 1)))


def _simulated_trials(check: CoverageCheck, true: Floats, key: Key, span: range) -> list[Trial]:
    fitter = check.model.fitter()
    blocks = fitter.simulate(true, check.seed, key, span)
    profilers = (Profiler(check.model, fitter, block) for block in blocks)
    return [trial for each in profilers for trial in stages.finished(check.trials, each, true)]


def _summaries(check: CoverageCheck, points: Sequence[tuple[Point, int]], size: int) -> list[Any]:
    fitter_of, summaries = cache(lambda model: model.fitter()), []
    for point, number in points:
        simulation, refits, _, seed, key = check.design(size, point, number)
        fitters = [fitter_of(model) for model in simulation.models]
        blocks = simulation.blocks(seed, key, range(size), fitters.__getitem__)
        table = np.concatenate([stages.finished(refits.of, block) for block in blocks])
        summaries.append(check.summary(point, refits.draws(table, simulation)))
    return summaries


def _hits(check: CoverageCheck, true: Floats, trials: list[Trial], table: cutoffs.Cutoffs) -> Bools:
    hits = np.zeros((len(trials), cutoffs.width(check.model, check.ratios)), dtype=bool)
    for row, trial in enumerate(trials):
        if trial.survey is None:
            low, high = table[trial.estimates]
            hits[row] = (low <= true) & (true <= high)
            continue
        lines = cutoffs.cutoff_lines(check.model, check.ratios, trial.survey, table)
        for index, line in lines.items():
            hits[row, index] = trial.deviance[index] <= line.at(trial.held[index])
    return hits
