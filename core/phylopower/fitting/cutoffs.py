"""Simulated cutoffs for the likelihood-ratio test of each parameter.

A value lies in a parameter's interval if its deviance, twice the drop in log-likelihood, is below a
cutoff. The right cutoff depends on the model's structural parameters, such as OU's alpha. Each of
those is scanned, and the test is simulated at a few candidate values across its plausible range,
with the other parameters at their best values there. Between the candidates, cutoffs are
interpolated. A parameter that is not structural takes the cutoff of the structural values that fit
best with it, where the family says that this is exact, and otherwise the largest cutoff.

A ratio of two parameters is tested at its denominator's candidates, by holding it in a model that
has it as a parameter. Its cutoffs come after those of the parameters.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phylopower.engine.costs import Load
from phylopower.engine.stages import Plan
from phylopower.fitting.profiles import Profiler, holding
from phylopower.fitting.refits import Draws, Refit, Refits, Simulated, Simulation
from phylopower.models.family import Fits, Model
from phylopower.montecarlo.estimates import TIE, threshold
from phylopower.montecarlo.experiments import Experiment
from phylopower.montecarlo.streams import Key
from phylopower.numerics.arrays import Floats
from phylopower.numerics.axes import AnyAxis, spaced

MISS_RATE = 0.05
SCAN = 33
_WIDEST = 9.0  # a deviance above any cutoff that is met in practice
_PLAUSIBLE = 3.84  # the deviance that bounds the usual 95% profile-likelihood interval
_MOST_PLAUSIBLE = 4


class Restated(NamedTuple):
    """A model that has a ratio of two parameters in place of its numerator."""

    model: Model
    numerator: int
    denominator: int

    def values(self, plain: Floats) -> Floats:
        """From the plain model's values, along the last axis. Their denominator may be 0."""
        values, least = np.array(plain), self.model.parameters[self.denominator].bounds[0]
        below = values[..., self.denominator]
        below[below == 0] = least
        values[..., self.numerator] /= below
        return values


Ratios = Mapping[int, Restated]  # by an index that follows those of the parameters


def free_ratios(model: Model) -> Ratios:
    """Those of which neither part is fixed."""
    return {
        index: Restated(each.model, each.numerator, each.denominator)
        for index, each in enumerate(model.ratios, len(model.parameters))
        if each.model is not None
    }


def width(model: Model, ratios: Ratios) -> int:
    """Of an array with a place for each parameter and each of these ratios."""
    return max(ratios, default=len(model.parameters) - 1) + 1


class Point(NamedTuple):
    """Values to simulate at, and the structural parameter whose candidate they are."""

    values: tuple[float, ...]
    scanned: int | None = None

    def tested(self, model: Model) -> list[int]:
        """The shape parameters' candidates serve all the parameters that are not structural.

        A regime's own shape serves no other such regime. With no shape, the first scan serves all.
        """
        shapes = [index for index in model.having("shape") if index in model.structural]
        if self.scanned is not None and self.scanned not in (shapes or model.structural[:1]):
            return [self.scanned]
        others = {model.parameters[index].regime for index in shapes if index != self.scanned}
        served = {i for i in model.free if model.parameters[i].regime not in others}
        return sorted(served - {*model.structural} | {*model.structural} & {self.scanned})

    def tested_ratios(self, ratios: Ratios) -> Ratios:
        return {index: each for index, each in ratios.items() if each.denominator == self.scanned}


Cutoffs = Mapping[Point, Floats]  # one for each parameter, and then for each ratio


class Scan(NamedTuple):
    """The profile of one structural parameter, for one data set."""

    parameter: int
    positions: Floats  # along its axis
    deviance: Floats
    estimate: float  # a position
    candidates: dict[int, Point]  # by index into the positions
    plausible: list[Floats]  # other fits that the data allow


class Survey(NamedTuple):
    """Where one data set's tests must be simulated."""

    best: Point
    scans: list[Scan]

    @property
    def points(self) -> list[Point]:
        points = [point for scan in self.scans for point in scan.candidates.values()]
        return list(dict.fromkeys(points)) or [self.best]

    @property
    def plausible(self) -> list[Floats]:
        return [values for scan in self.scans for values in scan.plausible]


class Cutoff(NamedTuple):
    """A broken line along the axis of one parameter, which need not be the one that is tested."""

    along: int
    axis: AnyAxis
    positions: Floats
    values: Floats

    def at(self, fit: Floats) -> Floats:
        """For fits, of shape (..., parameters), that hold the tested parameter at some value."""
        if len(self.values) == 1:
            return np.full(fit.shape[:-1], self.values[0])
        position = self.axis.position(fit[..., self.along].clip(self.axis.low, self.axis.high))
        return np.asarray(np.interp(position, self.positions, self.values))


def survey(profiler: Profiler, fits: Fits, axes: Mapping[int, AnyAxis]) -> Plan[list[Survey]]:
    model = profiler.model
    surveys = [
        Survey(Point(tuple(best)), []) for best in model.shareable(fits.values, None, SCAN).tolist()
    ]
    steps = 8 if len(model.structural) == 1 else 4
    scans = [holding(index, spaced(axes[index], SCAN)) for index in model.structural]
    for index, held in zip(model.structural, (yield from profiler.profiles(scans)), strict=True):
        axis = axes[index]
        positions = np.linspace(*axis.ends, SCAN)
        deviances = 2 * (fits.log_likelihood - held.log_likelihood).T
        estimates = axis.position(fits.values[:, index].clip(axis.low, axis.high))
        points = model.shareable(held.values, index, SCAN)
        for row, (deviance, estimate) in enumerate(zip(deviances, estimates, strict=True)):
            after = int(np.searchsorted(positions, estimate))
            is_shape = model.parameters[index].role == "shape"
            chosen = _across(deviance, after, steps) if is_shape else _at_the_ends(deviance, after)
            candidates = {
                at: Point(tuple(points[at, row].tolist()), index)
                for at in chosen
                if not np.isnan(deviance[at])
            }
            plausible = [held.values[at, row] for at in _plausible(deviance, len(model.structural))]
            surveys[row].scans.append(
                Scan(index, positions, deviance, estimate, candidates, plausible)
            )
    return surveys


def survey_load(model: Model) -> Load:
    """For one data set. The size is that of the scans' fits, which the survey outlives."""
    seconds = sum(model.profile_cost(index).of(SCAN) for index in model.structural)
    return Load(seconds, 9 * SCAN * len(model.structural) * len(model.parameters))


def usual_survey(model: Model) -> Survey:
    """A stand-in with as many points and plausible fits as data usually give."""
    values, scans = np.ones(len(model.parameters)), []
    best, plausible = (
        tuple(values.tolist()),
        max(2, _MOST_PLAUSIBLE // max(len(model.structural), 1)),
    )
    for index in model.structural:
        count = 7 if model.structural == model.having("shape")[:1] else 4
        candidates = {at: Point((float(at), *best[1:]), index) for at in range(count)}
        scans.append(Scan(index, values, values, 0.0, candidates, [values] * plausible))
    return Survey(Point(best), scans)


def _enclosing(deviance: Floats, after: int, most: float) -> tuple[int, int]:
    """The scan points just outside those up to a deviance. The estimate lies before `after`."""
    inside = np.flatnonzero(deviance <= most).tolist()
    low, high = min([after, *inside[:1]]) - 1, max([after - 1, *inside[-1:]]) + 1
    return max(low, 0), min(high, SCAN - 1)


def _across(deviance: Floats, after: int, steps: int) -> list[int]:
    """Even steps over the plausible range, on halving grids so that data sets share them."""
    low, high = _enclosing(deviance, after, _WIDEST)
    stride = 1
    while high - low > steps * stride:
        stride *= 2
    return list(range(low // stride * stride, high + stride, stride))


def _at_the_ends(deviance: Floats, after: int) -> list[int]:
    """A variance's plausible range can span many decades, but only its ends need a cutoff."""
    low, high = _enclosing(deviance, after, 1.5)
    return sorted({min(low + 1, high), max(high - 1, low), *_enclosing(deviance, after, 4.0)})


def _plausible(deviance: Floats, scans: int) -> list[int]:
    allowed = np.flatnonzero(deviance <= _PLAUSIBLE)
    count = min(len(allowed), max(2, _MOST_PLAUSIBLE // scans))
    return allowed[np.linspace(0, len(allowed) - 1, count).round().astype(int)].tolist()


@dataclass(frozen=True, kw_only=True)
class _RestatedRefits(Refits):
    """Each model is held at its own statement of the true values."""

    true: tuple[tuple[float, ...], ...]  # by model

    def of(self, block: Simulated) -> Plan[Floats]:
        tables = []
        for refit in self.refits:
            own = block._replace(values=np.array(self.true[refit.model]))
            tables.append((yield from Refits((refit,)).of(own)))
        return np.hstack(tables)


def cutoff_experiment(
    model: Model, ratios: Ratios, point: Point, count: int, seed: int, key: Key
) -> Experiment:
    values, tested = np.array(point.values), list(point.tested_ratios(ratios).values())
    refits = [Refit(0), *(Refit(0, held) for held in model.profiled_together(point.tested(model)))]
    refits += [Refit(place, (each.numerator,)) for place, each in enumerate(tested, 1)]
    true = (point.values, *(tuple(each.values(values).tolist()) for each in tested))
    simulation = Simulation([model, *(each.model for each in tested)], 0, values)
    return Experiment(simulation, _RestatedRefits(tuple(refits), true=true), count, seed, key)


def cutoff_replicates(model: Model, points: Sequence[Point], replicates: int) -> int:
    """Replicates at each point, so that all cost less than twice a comparison's own."""
    fits = sum(len(point.tested(model)) for point in points)
    affordable = 4 * replicates // fits if model.searched < 2 else replicates // fits
    return max(min(max(affordable, 99), replicates), 39)


def cutoffs_from(model: Model, ratios: Ratios, point: Point, draws: Draws) -> Floats:
    deviances = 2 * (draws.log_likelihood[:, :1] - draws.log_likelihood[:, 1:])
    cutoffs = np.zeros(width(model, ratios))
    tested = [*point.tested(model), *point.tested_ratios(ratios)]
    for index, deviance in zip(tested, deviances.T, strict=True):
        cutoff = threshold(deviance, MISS_RATE).estimate
        cutoffs[index] = np.inf if cutoff is None else max(cutoff, 0.0) + TIE
    return cutoffs.clip(max=1e6)


def cutoff_lines(
    model: Model, ratios: Ratios, surveyed: Survey, table: Cutoffs
) -> dict[int, Cutoff]:
    """For each free parameter and ratio, the deviance up to which a value lies in its interval."""
    lines = {}
    largest = np.zeros(len(model.parameters)) if surveyed.scans else table[surveyed.best]
    for scan in surveyed.scans:
        positions, axis = scan.positions[list(scan.candidates)], model.axes[scan.parameter]
        cutoffs = np.array([table[point] for point in scan.candidates.values()])
        its_ratios = Point((), scan.parameter).tested_ratios(ratios)
        for index in [scan.parameter, *model.following_the_shape, *its_ratios]:
            lines[index] = Cutoff(scan.parameter, axis, positions, cutoffs[:, index])
        own = np.interp(scan.positions, positions, cutoffs[:, scan.parameter])
        inside = np.append(scan.positions[scan.deviance <= own], scan.estimate)
        within = [np.interp(inside, positions, cutoffs[:, i]).max() for i in range(len(largest))]
        largest = np.maximum(largest, within)
    level = {i: Cutoff(i, model.axes[i], np.zeros(1), largest[i : i + 1]) for i in model.free}
    return level | lines
