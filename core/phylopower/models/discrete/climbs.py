"""Many climbs up a chain's likelihood, sixteen at a time. A lane that finishes takes the next."""

import math
from typing import NamedTuple

import numpy as np

from phylopower.models.discrete.pruning import evaluate
from phylopower.models.discrete.schedules import Schedule
from phylopower.models.discrete.work import Work
from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.kernels import inline_kernel, lean_kernel
from phylopower.numerics.lanes import WIDTH, exp, if_less, load, store
from phylopower.numerics.quasi_newton import Ascent, advance

_RESUMED = -1e300  # a height from which `advance` keeps the Hessian that it is given
_AT_AN_END = 1e-24  # the squared distance within which a position is a bound


class Scales(NamedTuple):
    """For each searched parameter: its `Axis`, and what sets its rough curvature."""

    parameter: Ints
    low: Floats
    high: Floats
    pole: Floats
    bend: Floats
    exposure: Floats  # the changes to expect for each unit of a rate
    most: Floats  # the curvature, however many changes there are


class Climbs(NamedTuple):
    """A row for each climb. All but the first two arrays are updated."""

    rows: Ints  # its data set
    held: Ints  # which of the searched parameters stays where it starts, or -1
    positions: Floats  # (climbs, searched)
    hessians: Floats  # (climbs, searched, searched); 0 where none is known yet
    heights: Floats  # minus infinity where the data are impossible
    promised: Floats  # the gain that a further step was expected to bring


@inline_kernel
def _load(work: Work, cells: Ints, lane: int) -> None:
    for tip in range(np.uint64(len(cells))):  # unsigned indices need no check for wrapping
        work.cells[tip, np.uint64(lane)] = cells[tip]


@inline_kernel
def _evaluate(
    schedule: Schedule, work: Work, ascent: Ascent, scales: Scales, with_slopes: bool
) -> None:
    """At each lane's trial, with slopes along the axes."""
    for i in range(len(scales.parameter)):
        trial = load(ascent.trials, (i,))
        value = scales.pole[i] + 1.0 / (exp(0.0 - trial) + scales.bend[i])
        below, above = trial - ascent.low[i], trial - ascent.high[i]
        value = if_less(below * below, _AT_AN_END, scales.low[i], value)
        value = if_less(above * above, _AT_AN_END, scales.high[i], value)
        store(work.values, (scales.parameter[i],), value)
    evaluate(schedule, work, with_slopes)
    height = load(work.height, ())
    store(ascent.values, (), if_less(-math.inf, height, height, -math.inf))
    for i in range(len(scales.parameter)):
        span = load(work.values, (scales.parameter[i],)) - scales.pole[i]
        slope = load(work.slopes, (scales.parameter[i],)) * span * (1.0 - scales.bend[i] * span)
        store(ascent.slopes, (i,), slope)
        spread = 1.0 / (span * scales.exposure[i]) + 1.0 / scales.most[i]
        store(ascent.curvatures, (i,), 1.0 / spread)


@lean_kernel
def climb(
    schedule: Schedule,
    work: Work,
    ascent: Ascent,
    scales: Scales,
    cells: Ints,
    climbs: Climbs,
    lanes: Ints,
    tolerance: float,
    most_steps: int,
) -> None:
    """Each stops when two steps in turn promise less than the tolerance. With no steps, it is only
    evaluated. `lanes` has shape (4, WIDTH), for each one's climb, data set, steps and calm steps.
    """
    d, following, busy = len(scales.parameter), 0, 0
    for lane in range(WIDTH):
        lanes[0, lane] = lanes[1, lane] = -1
    while busy or following < len(climbs.rows):
        for lane in range(WIDTH):
            if lanes[0, lane] >= 0 or following == len(climbs.rows):
                continue
            own, following, busy = following, following + 1, busy + 1
            if lanes[1, lane] != climbs.rows[own]:
                _load(work, cells[climbs.rows[own]], lane)
            lanes[0, lane], lanes[1, lane] = own, climbs.rows[own]
            lanes[2, lane] = lanes[3, lane] = 0
            is_resumed = most_steps > 0 and climbs.hessians[own, 0, 0] > 0
            ascent.heights[lane] = _RESUMED if is_resumed else -math.inf
            ascent.radii[lane], ascent.promised[lane] = 1.0, 0.0
            for i in range(d):
                ascent.trials[i, lane] = ascent.kept[lane, 0, i] = climbs.positions[own, i]
                ascent.kept[lane, 2, i] = 1.0
                for j in range(d if is_resumed else 0):
                    ascent.hessians[lane, i, j] = climbs.hessians[own, i, j]
        _evaluate(schedule, work, ascent, scales, most_steps > 0)
        for lane in range(WIDTH):
            own = lanes[0, lane]
            if own < 0:
                continue
            if most_steps == 0:
                climbs.heights[own], lanes[0, lane], busy = ascent.values[lane], -1, busy - 1
                continue
            if climbs.held[own] >= 0:
                ascent.slopes[climbs.held[own], lane] = 0.0
            has_converged = advance(ascent, lane)
            lanes[2, lane] += 1
            lanes[3, lane] = lanes[3, lane] + 1 if ascent.promised[lane] < tolerance else 0
            if has_converged or lanes[3, lane] == 2 or lanes[2, lane] == most_steps:
                height = ascent.heights[lane]
                climbs.heights[own] = height if height > _RESUMED else -math.inf
                climbs.promised[own], lanes[0, lane], busy = ascent.promised[lane], -1, busy - 1
                for i in range(d):
                    climbs.positions[own, i] = ascent.kept[lane, 0, i]
                    for j in range(d):
                        climbs.hessians[own, i, j] = ascent.hessians[lane, i, j]


@lean_kernel
def count_changes(parent: Ints, tips: Ints, cells: Ints, sets: Ints, counts: Floats) -> None:
    """The fewest changes that each data set needs (Fitch 1971), with polytomies as ladders."""
    for row in range(len(cells)):
        own, count = cells[row], 0
        for node in range(len(parent)):
            sets[node] = -1
        for tip in range(len(tips)):
            sets[np.uint64(tips[tip])] = own[tip]
        for back in range(1, len(parent)):
            child = np.uint64(len(parent) - back)
            above = np.uint64(parent[child])
            shared = sets[child] & sets[above]
            count += shared == 0
            sets[above] = shared if shared else sets[child] | sets[above]
        counts[row] = count
