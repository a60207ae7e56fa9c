"""Climbing within bounds by Newton's method in a trust region, with finite differences.

A likelihood kernel takes a whole vector of lanes at once, so a point and the trials around it that
give the slope and the curvature cost about as much as the point alone. The quadratic through them
is maximised within the bounds and within a radius, which grows while it predicts well.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.kernels import inner_kernel
from phylopower.numerics.lanes import WIDTH, Lanes, store

_LONGEST_STEP = 2.0


class Tolerances(NamedTuple):
    difference: float  # the step of the finite differences
    converged: float  # the gain that a further step may still promise
    last_gain: float  # after a well-predicted step that gains so little, the next is negligible
    same_peak: float  # a distance
    most_steps: int  # rejected ones included


class Climb(NamedTuple):
    """The bounds of a search over d variables, and room for its work."""

    low: Floats  # (d,)
    high: Floats
    tolerances: Tolerances
    positions: Floats  # (d, WIDTH): what the objective is given
    heights: Floats  # (WIDTH,): and what it returned
    pairs: Ints  # (trials, 2): the one or two variables along which each trial steps, or -1
    values: Floats  # (trials,): trial 0 is the point itself
    curvature: Floats  # (d, d)
    vectors: Floats  # (7, d)


def climb_within(low: Floats, high: Floats, tolerances: Tolerances) -> Climb:
    d, trials = len(low), (len(low) + 1) * (len(low) + 2) // 2
    stencil = np.zeros((d, WIDTH)), np.zeros(WIDTH), np.full((trials, 2), -1), np.zeros(trials)
    return Climb(low, high, tolerances, *stencil, np.zeros((d, d)), np.zeros((7, d)))


@inner_kernel
def _arrange(climb: Climb, x: Floats, nudge: Floats) -> None:
    """Single steps, then pairs. Those on a bound come last, since they are mostly not needed."""
    low, high, pairs, trial = climb.low, climb.high, climb.pairs, 1 + len(x)
    for i in range(len(x)):
        h = min(climb.tolerances.difference, (high[i] - low[i]) / 4)
        pairs[1 + i, 0], nudge[i] = i, h if x[i] + 2 * h <= high[i] else -h
    for inside in (True, False):
        for i in range(len(x)):
            for j in range(i + 1):
                if (low[i] < x[i] < high[i] and low[j] < x[j] < high[j]) == inside:
                    pairs[trial, 0], pairs[trial, 1] = i, j
                    trial += 1


@inner_kernel
def _move(
    climb: Climb, slope: Floats, step: Floats, way: Floats, low: Floats, high: Floats
) -> float:
    """Go on along `way` to the top of the quadratic, or to the edge of the box. Gives the gain."""
    pull, bend, room = 0.0, 0.0, math.inf
    for i in range(len(step)):
        if way[i] != 0.0:
            room = min(room, ((high[i] if way[i] > 0 else low[i]) - step[i]) / way[i])
            pull += way[i] * slope[i]
            for j in range(len(step)):
                pull += way[i] * climb.curvature[i, j] * step[j]
                bend += way[i] * climb.curvature[i, j] * way[j]
    if not pull > 0:
        return 0.0
    length = min(room, -pull / bend) if bend < 0 else room
    for i in range(len(step)):
        step[i] += length * way[i]
    return length * (pull + bend * length / 2)


@inner_kernel
def _best_step(climb: Climb, slope: Floats, step: Floats, low: Floats, high: Floats) -> float:
    """Maximise the quadratic in a box, one variable at a time. Returns its gain.

    Along a ridge such moves zigzag, so each round also goes on in the way that it went.
    """
    curvature, way, total = climb.curvature, climb.vectors[6], 0.0
    for i in range(len(step)):
        step[i] = way[i] = 0.0
    for _ in range(500):
        before = total
        for i in range(len(step)):
            pull, bend = slope[i], curvature[i, i]
            for j in range(len(step)):
                pull += curvature[i, j] * step[j]
            move = -pull / bend if bend < 0 else math.copysign(math.inf, pull)
            way[i] = move = min(max(move, low[i] - step[i]), high[i] - step[i])
            step[i] += move
            total += move * (pull + bend * move / 2)
            if not low[i] < step[i] < high[i]:
                way[i] = 0.0
        if before > 0:
            total += _move(climb, slope, step, way, low, high)
        if not total - before > 1e-5 * total:
            break
    return total


def optimiser(objective: Callable[[Any, Floats], Lanes]) -> Callable[..., tuple[float, bool]]:
    """The climbing kernel for `objective(problem, positions)`, itself a kernel."""

    @inner_kernel
    def sweep(problem: Any, climb: Climb, x: Floats, nudge: Floats, first: int) -> None:
        """Evaluate the point, and as many trials from `first` on as the other lanes hold."""
        count = min(WIDTH, len(climb.pairs) - first + 1)
        for i in range(len(x)):
            store(climb.positions, (i,), x[i])
        for lane in range(1, count):
            for side in range(2):
                along = climb.pairs[first + lane - 1, side]
                if along >= 0:
                    climb.positions[along, lane] += nudge[along]
        store(climb.heights, (), objective(problem, climb.positions))
        for lane in range(count):
            climb.values[first + lane - 1 if lane else 0] = climb.heights[lane]

    @inner_kernel
    def differentiate(problem: Any, climb: Climb, x: Floats, nudge: Floats, slope: Floats) -> None:
        """After the first sweep at x. A variable that is pressed against a bound is held there."""
        values, d, swept = climb.values, len(x), WIDTH
        while swept <= d:
            sweep(problem, climb, x, nudge, swept)
            swept += WIDTH - 1
        for i in range(d):
            rise = (values[1 + i] - values[0]) / nudge[i]
            is_held = (x[i] <= climb.low[i] and rise <= 0) or (x[i] >= climb.high[i] and rise >= 0)
            slope[i] = math.inf if is_held else rise
        for trial in range(1 + d, len(values)):
            i, j = climb.pairs[trial, 0], climb.pairs[trial, 1]
            bend = -1.0 * (i == j)
            if math.inf not in (slope[i], slope[j]):
                if trial >= swept:
                    sweep(problem, climb, x, nudge, trial)
                    swept = trial + WIDTH - 1
                bend = values[trial] - values[1 + i] - values[1 + j] + values[0]
                bend /= nudge[i] * nudge[j]
            climb.curvature[i, j] = climb.curvature[j, i] = bend
        for i in range(d):
            bias = climb.curvature[i, i] * nudge[i] / 2
            slope[i] = 0.0 if slope[i] == math.inf else slope[i] - bias

    @inner_kernel
    def climb_from(
        problem: Any, climb: Climb, x: Floats, known: Floats, known_value: float
    ) -> tuple[float, bool]:
        """Move x to a local maximum. Returns its value, and whether the search converged.

        A search that closes in on the `known` maximum from below gives up, with minus infinity.
        """
        vectors, tolerances = climb.vectors, climb.tolerances
        trial, nudge, slope = vectors[0], vectors[1], vectors[2]
        step, low, high = vectors[3], vectors[4], vectors[5]
        for i in range(len(x)):
            trial[i] = x[i]
        value, radius, promised, length, converged = -math.inf, 1.0, math.nan, 0.0, False
        for _ in range(tolerances.most_steps):
            _arrange(climb, trial, nudge)
            sweep(problem, climb, trial, nudge, 1)
            gain = climb.values[0] - value
            as_promised = abs(gain / promised - 1) < 0.1 and length < radius
            converged |= 0 < gain < tolerances.last_gain and as_promised
            if not gain >= promised / 4 and value > -math.inf:
                radius = length / 3
            elif gain > promised * 3 / 4:
                radius = min(_LONGEST_STEP, max(radius, 2 * length))
            for i in range(len(x) if gain > 0 else 0):
                x[i], value = trial[i], climb.values[0]
            if converged or value == -math.inf:
                return value, True
            if gain > 0:
                differentiate(problem, climb, x, nudge, slope)
            for i in range(len(x)):
                low[i], high[i] = (
                    max(-radius, climb.low[i] - x[i]),
                    min(radius, climb.high[i] - x[i]),
                )
            promised, length = _best_step(climb, slope, step, low, high), 0.0
            if math.isnan(promised):
                return -math.inf, False
            is_known = value + promised < known_value + 1e-3
            for i in range(len(x)):
                trial[i], length = x[i] + step[i], max(length, abs(step[i]))
                if not climb.low[i] + 1e-12 < trial[i] < climb.high[i] - 1e-12:
                    trial[i] = climb.low[i] if trial[i] <= climb.low[i] + 1e-12 else climb.high[i]
                is_known &= abs(trial[i] - known[i]) < tolerances.same_peak
            if is_known:
                return -math.inf, True
            converged = promised < tolerances.converged
            if converged and length < tolerances.difference:  # so short a step needs no check
                for i in range(len(x)):
                    x[i] = trial[i]
                return value + promised, True
        return value, converged

    return climb_from
