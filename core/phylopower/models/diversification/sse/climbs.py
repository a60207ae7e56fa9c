"""Many climbs of one likelihood from exact slopes, with a start in each lane.

The search is in x = log(1 + rate / offset), as in `sse.search`.
"""

import math
from typing import NamedTuple

from phylopower.models.diversification.sse.gradient import Adjoints, differentiate
from phylopower.models.diversification.sse.likelihood import SLOWEST, Problem, Work, evaluate
from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.kernels import inline_kernel, lean_kernel
from phylopower.numerics.lanes import WIDTH
from phylopower.numerics.quasi_newton import Ascent, advance

# Rough curvatures, found by trial: for any variable, and for speciation and extinction by split.
_LEAST_CURVATURE, _PER_SPLIT = 0.5, (0.5, 0.2)
_FORGETTING = 0.3  # the weight of the last step in `Room.pace`

CLIMB, STEPS, QUIET = range(3)  # the rows of `Room.lanes`
HEIGHT, CONVERGED, POSITION = range(3)  # the columns of a climb's end


class Rules(NamedTuple):
    slots: Ints  # by rate: the variable that sets it, or -1 if it is 0
    offset: Floats  # by variable
    most_steps: int
    converged: float  # the gain that three steps in a row may still make or promise
    patience: float  # a climb gives up if so many more steps like its last would not reach the best


class Room(NamedTuple):
    work: Work
    adjoints: Adjoints
    ascent: Ascent
    lanes: Ints  # (3, WIDTH): each one's climb or -1, its steps, and the last that gained little
    pace: Floats  # (WIDTH,): a running mean of the gains


@inline_kernel
def _set_rates(k: int, rules: Rules, room: Room, lane: int) -> None:
    """An idle lane has rates near 0, which shorten no segment."""
    for rate in range(len(rules.slots)):
        slot, value = rules.slots[rate], 0.0
        if slot >= 0 and room.lanes[CLIMB, lane] >= 0:
            value = rules.offset[slot] * math.expm1(room.ascent.trials[slot, lane])
        room.work.rates[rate, lane] = max(value, SLOWEST) if rate < k else value


@inline_kernel
def _set_slopes(k: int, rules: Rules, room: Room, lane: int) -> None:
    """The rough curvature along a rate's logarithm grows with the splits that bear on it."""
    ascent, adjoints, rates = room.ascent, room.adjoints, room.work.rates
    ascent.values[lane] = room.work.found[0, lane]
    for slot in range(len(rules.offset)):
        ascent.slopes[slot, lane], ascent.curvatures[slot, lane] = 0.0, _LEAST_CURVATURE
    for rate in range(len(rules.slots)):
        slot = rules.slots[rate]
        if slot >= 0:
            stretch = rates[rate, lane] + rules.offset[slot]
            ascent.slopes[slot, lane] += adjoints.rates[rate, lane] * stretch
            if rate < 2 * k:
                splits = max(adjoints.splits[rate % k, lane], 0.0)
                share = stretch / (rates[rate % k, lane] + rules.offset[slot])
                ascent.curvatures[slot, lane] += (
                    splits * min(share, 1.0) ** 2 * _PER_SPLIT[rate // k]
                )
            else:
                ascent.curvatures[slot, lane] += 1.0


@lean_kernel
def climb(problem: Problem, rules: Rules, room: Room, starts: Floats, ends: Floats) -> None:
    """From each row of `starts` to that of `ends`. A lane takes the next start when it is free."""
    k, ascent, lanes = len(problem.root_weights), room.ascent, room.lanes
    taken = ended = 0
    best = -math.inf
    while ended < len(starts):
        for lane in range(WIDTH):
            if lanes[CLIMB, lane] < 0 and taken < len(starts):
                for slot in range(len(rules.offset)):
                    ascent.trials[slot, lane] = starts[taken, slot]
                lanes[CLIMB, lane], lanes[STEPS, lane], lanes[QUIET, lane] = taken, 0, 0
                ascent.heights[lane], room.pace[lane], taken = -math.inf, 1.0, taken + 1
            _set_rates(k, rules, room, lane)
        segments = evaluate(problem, room.work)
        if segments > 0:
            differentiate(problem, room.work, room.adjoints, segments)
        for lane in range(WIDTH):
            job = lanes[CLIMB, lane]
            if job < 0:
                continue
            _set_slopes(k, rules, room, lane)
            before = ascent.heights[lane]
            has_converged = advance(ascent, lane)
            height = ascent.heights[lane]
            progress = max(min(height - before, 10.0), ascent.promised[lane])
            room.pace[lane] += (progress - room.pace[lane]) * _FORGETTING
            lanes[QUIET, lane] = lanes[QUIET, lane] + 1 if progress < rules.converged else 0
            lanes[STEPS, lane], best = lanes[STEPS, lane] + 1, max(best, height)
            has_converged |= lanes[QUIET, lane] == 3
            gives_up = height + rules.patience * room.pace[lane] < best
            if has_converged or gives_up or lanes[STEPS, lane] == rules.most_steps:
                ends[job, HEIGHT], ends[job, CONVERGED] = height, has_converged
                for slot in range(len(rules.offset)):
                    ends[job, POSITION + slot] = ascent.kept[lane, 0, slot]
                lanes[CLIMB, lane], ended = -1, ended + 1
