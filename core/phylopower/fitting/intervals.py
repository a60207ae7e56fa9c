"""Intervals for parameters. A calibrated one holds the values that a test does not reject."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from phylopower.engine.costs import Load
from phylopower.engine.stages import Plan, together
from phylopower.fitting.cutoffs import (
    MISS_RATE,
    Cutoff,
    Restated,
    Survey,
    cutoff_experiment,
    cutoff_lines,
    cutoff_replicates,
    cutoffs_from,
    free_ratios,
    usual_survey,
)
from phylopower.fitting.profiles import Profiler, given, holding, profiling
from phylopower.fitting.refits import refit
from phylopower.models.family import Fits, Model
from phylopower.montecarlo.experiments import Experiment
from phylopower.montecarlo.streams import Key
from phylopower.numerics.arrays import Bools, Floats
from phylopower.numerics.axes import AnyAxis

# Shares of the way from the estimate to a bound: fine near the estimate, even further out.
_OUTWARDS = np.append(2.0 ** np.arange(-12, -3), np.arange(1, 9) / 8)
_REFINING = np.arange(1, 8) / 8
_DRAWN = 32
_FEWEST_PERCENTILES = 19

IntervalMethod = Literal["calibrated", "percentile"]


class Interval(NamedTuple):
    """In standard units. An end that the data do not set is None."""

    low: float | None = None
    high: float | None = None
    profile: Floats = np.empty((0, 3))  # (points, 3): a value, its deviance and its cutoff


class Intervals(NamedTuple):
    of: Mapping[int, Interval] = {}  # by parameter, and then by ratio
    failed: int = 0  # replicates


def percentiles(estimates: Floats) -> Floats:
    """The paper's intervals: shape (2, parameters), from replicates simulated at the fit."""
    return np.quantile(estimates, [MISS_RATE / 2, 1 - MISS_RATE / 2], axis=0)


def percentile_intervals(model: Model, refits: Fits) -> Intervals:
    lost = np.isnan(refits.log_likelihood)
    if (~lost).sum() < _FEWEST_PERCENTILES:
        return Intervals({}, int(lost.sum()))
    ends = percentiles(refits.values[~lost]).T.tolist()
    for index, side in model.open_ends(refits.of(~lost), MISS_RATE / 2):
        ends[index][side] = None
    found = {index: Interval(*ends[index]) for index in model.free}
    for index, ratio in free_ratios(model).items():
        restated = ratio.values(refits.values[~lost])
        low, high = percentiles(restated)[:, ratio.numerator].tolist()
        below = model.parameters[ratio.denominator]
        is_open = not below.bounded and ends[ratio.denominator][0] <= below.bounds[0]
        found[index] = Interval(low, None if is_open else high)
    return Intervals(found, int(lost.sum()))


def _experiments(
    model: Model, surveyed: Survey, replicates: int, seed: int, key: Key
) -> list[Experiment]:
    count, ratios = cutoff_replicates(model, surveyed.points, replicates), free_ratios(model)
    return [cutoff_experiment(model, ratios, point, count, seed, key) for point in surveyed.points]


def calibrated_intervals(
    model: Model, y: Floats, surveyed: Survey | None, replicates: int, seed: int, key: Key
) -> Plan[Intervals]:
    """Simulate the cutoffs, then find where each profile crosses its own."""
    if surveyed is None or not model.free:
        return Intervals()
    runs = yield from refit(_experiments(model, surveyed, replicates, seed, key))
    ratios, simulated = free_ratios(model), zip(surveyed.points, runs, strict=True)
    table = {point: cutoffs_from(model, ratios, point, run) for point, run in simulated}
    cutoffs, seconds = cutoff_lines(model, ratios, surveyed, table), _inversion_load(model).seconds
    found = yield from profiling(
        "Finding the intervals", seconds, model, partial(given, y), _invert, cutoffs
    )
    return Intervals(found, sum(run.failed for run in runs))


def calibrated_load(model: Model, replicates: int) -> Load:
    experiments = _experiments(model, usual_survey(model), replicates, 0, ()) if model.free else []
    return _inversion_load(model).plus(*(each.load() for each in experiments))


def _inversion_load(model: Model) -> Load:
    tried = 2 * (len(_OUTWARDS) + 2 * len(_REFINING))
    load = Load(model.fit_cost().of(1) + model.careful_seconds())
    groups = [(model, group) for group in model.profiled_together(model.free)]
    groups += [(each.model, (each.numerator,)) for each in free_ratios(model).values()]
    for own, group in groups:
        is_drawn = own is model and group[0] in _drawn(model)
        count, cost = tried * len(group) + _DRAWN * is_drawn, own.profile_cost(group[0])
        seconds = (3 + is_drawn) * cost.shared + count * cost.each
        load = load.plus(Load(seconds, 9 * count * len(model.parameters)))
    return load


def _drawn(model: Model) -> list[int]:
    """The parameters whose profiles a report shows."""
    return model.structural or model.free[:1]


def _invert(profiler: Profiler, cutoffs: dict[int, Cutoff]) -> Plan[dict[int, Interval]]:
    model, (best, axes) = profiler.model, (yield from profiler.fit())
    top, estimates = best.log_likelihood[0], best.values[0]
    profiles = _Profiles(profiler, cutoffs, top, estimates, axes, _drawn(model))

    def of_ratio(index: int, ratio: Restated) -> Plan[dict[int, Interval]]:
        held, own = ratio.numerator, profiler.of(ratio.model)
        lines, axes = {held: cutoffs[index]}, dict(enumerate(ratio.model.axes))
        found = yield from _Profiles(own, lines, top, ratio.values(estimates), axes).invert([held])
        return {index: found[held]}

    plans = [profiles.invert(group) for group in model.profiled_together(model.free)]
    found = yield from together(plans + [of_ratio(*each) for each in free_ratios(model).items()])
    return {index: each for group in found for index, each in group.items()}


class _Profiles:
    def __init__(
        self,
        profiler: Profiler,
        cutoffs: dict[int, Cutoff],
        top: float,
        estimates: Floats,
        axes: Mapping[int, AnyAxis],
        drawn: Sequence[int] = (),
    ) -> None:
        self.profiler, self.model, self.cutoffs = profiler, profiler.model, cutoffs
        self.top, self.estimates, self.axes, self.drawn = top, estimates, axes, drawn

    def test(
        self, indices: Sequence[int], positions: Floats
    ) -> Plan[tuple[Floats, Floats, Floats]]:
        """At each position twice the drop from the maximum, its cutoff, and the best values.

        Each row of `positions` lies along the axis of its own parameter.
        """
        held = [self.axes[i].value(row) for i, row in zip(indices, positions, strict=True)]
        owners = np.repeat(indices, positions.shape[1]).tolist()
        (fits,) = yield from self.profiler.profiles([holding(owners, np.concatenate(held))])
        deviance = np.nan_to_num(2 * (self.top - fits.log_likelihood), nan=1e12).clip(0)
        values = np.nan_to_num(fits.values).reshape(*positions.shape, -1)
        cutoff = [self.cutoffs[i].at(row) for i, row in zip(indices, values, strict=True)]
        return deviance.reshape(positions.shape), np.array(cutoff), values

    def invert(self, group: Sequence[int]) -> Plan[dict[int, Interval]]:
        """All ends at once: arrays have two rows for each parameter, low and then high."""
        indices, sides = np.repeat(group, 2).tolist(), np.arange(2 * len(group))
        inner = np.array([self._centre(index) for index in indices])
        outer = np.ravel([self.axes[index].ends for index in group])
        below, above = np.full(len(sides), -1.0), np.ones(len(sides))
        is_open = np.zeros(len(sides), dtype=bool)
        for shares in (_OUTWARDS, _REFINING, _REFINING):
            tried = inner[:, None] + (outer - inner)[:, None] * shares
            deviance, cutoff, values = yield from self.test(indices, tried)
            excess = np.sqrt(deviance) - np.sqrt(cutoff)  # roots make it nearly linear
            if shares is _OUTWARDS:
                is_open = excess[:, -1] <= 0
            tried = np.column_stack([inner, tried, outer])
            excess = np.column_stack([below, excess, above])
            # The outermost value that is kept: a second peak belongs to the interval.
            last = np.where(excess <= 0, np.arange(excess.shape[1]), 0).max(axis=1)
            inner, outer = tried[sides, last], tried[sides, last + 1]
            below, above = excess[sides, last], excess[sides, last + 1]
        ends = inner + (outer - inner) * below / (below - above)
        is_open |= [
            self.model.is_set_by_a_bound(i, side % 2, best, self.axes)
            for side, (i, best) in enumerate(zip(indices, values[:, -1], strict=True))
        ]
        pairs = zip(group, ends.reshape(-1, 2), is_open.reshape(-1, 2), strict=True)
        found = yield from together(self._interval(*pair) for pair in pairs)
        return dict(zip(group, found, strict=True))

    def _centre(self, index: int) -> float:
        axis = self.axes[index]
        return float(axis.position(min(max(self.estimates[index], axis.low), axis.high)))

    def _interval(self, index: int, ends: Floats, is_open: Bools) -> Plan[Interval]:
        axis, estimate = self.axes[index], self.estimates[index]
        is_open = is_open | [estimate < axis.low, estimate > axis.high]
        low, high = (
            None if o else float(v) for o, v in zip(is_open, axis.value(ends), strict=True)
        )
        if index in self.drawn:
            return Interval(low, high, (yield from self._curve(index, ends)))
        return Interval(low, high)

    def _curve(self, index: int, ends: Floats) -> Plan[Floats]:
        axis, margin = self.axes[index], 0.25 * (ends[1] - ends[0])
        low, high = np.clip([ends[0] - margin, ends[1] + margin], *axis.ends)
        positions = np.sort(np.append(np.linspace(low, high, _DRAWN - 1), self._centre(index)))
        (deviance,), (cutoff,), _ = yield from self.test([index], positions[None])
        return np.column_stack([axis.value(positions), deviance, cutoff])
