"""Newton's method within bounds, for one replicate.

One pruning pass gives sixteen values, so a finite-difference Hessian or a whole line search costs
about as much as a single likelihood would.
"""

import math
from typing import NamedTuple

import numpy as np

from phylopower.accelerate import inner_kernel
from phylopower.arrays import Floats, Ints
from phylopower.lanes import WIDTH
from phylopower.traits.branches import Layout
from phylopower.traits.pruning import Work, replay
from phylopower.traits.search import Search, factor_at, solve

_DIFFERENCE = 2e-4
CONVERGED = 1e-8  # the gain that a further step promises
_LONGEST_STEP = 2.0
_MOST_STEPS = 200
_SAME_PEAK = 0.1
_STRIDES = np.array([8, 4, 2.8, 2, 1.5, 1.2, 1, 0.8, 0.6, 0.4, 0.25, 0.1, 0.04, 0.01, 2e-3, 2e-4])


class Problem(NamedTuple):
    """One replicate, and room for the positions to try on it."""

    layout: Layout
    search: Search
    work: Work
    y: Floats
    row: Ints  # (1,)
    column: int
    held: float
    trials: Floats  # (passes, axes, WIDTH)
    values: Floats  # (passes, WIDTH)
    matrices: Floats  # (2, axes, axes): the negated Hessian, and room to eliminate it
    vectors: Floats  # (8, axes)


@inner_kernel
def propose(trials: Floats, count: int, at: Floats) -> None:
    """Set the first `count` trials, rounded up to whole passes, to one position."""
    for sweep in range((count + WIDTH - 1) // WIDTH):
        for axis in range(len(at)):
            for lane in range(WIDTH):
                trials[sweep, axis, lane] = at[axis]


@inner_kernel
def evaluate(problem: Problem, count: int) -> None:
    for sweep in range((count + WIDTH - 1) // WIDTH):
        factor_at(problem.layout, problem.search, problem.work, problem.trials[sweep])
        replay(problem.layout.merges, problem.work, problem.y, problem.row)
        out = problem.values[sweep : sweep + 1]
        solve(problem.search, problem.work, 0, problem.column, problem.held, 0, out)


@inner_kernel
def _derivatives(problem: Problem, at: Floats, gradient: Floats) -> float:
    """Return the log-likelihood, and fill in the gradient and the negated Hessian."""
    axes, trials, d = problem.search.axes, problem.trials, len(at)
    count = 1 + 2 * d + d * (d - 1) // 2
    propose(trials, count, at)
    # Two points on each axis, a and b: on both sides, or at a bound both inwards.
    a, b, rise = problem.vectors[3], problem.vectors[4], problem.vectors[5]
    trial = 1
    for i in range(d):
        h = min(_DIFFERENCE, (axes[i, 5] - axes[i, 4]) / 4)
        a[i] = h if at[i] + 2 * h <= axes[i, 5] else -h
        b[i] = -a[i] if axes[i, 4] <= at[i] - a[i] <= axes[i, 5] else 2 * a[i]
        for offset in (a[i], b[i]):
            trials[trial // WIDTH, i, trial % WIDTH] += offset
            trial += 1
        for j in range(i):
            trials[trial // WIDTH, i, trial % WIDTH] += a[i]
            trials[trial // WIDTH, j, trial % WIDTH] += a[j]
            trial += 1
    evaluate(problem, count)
    values, hessian = problem.values.flat, problem.matrices[0]
    trial = 1
    for i in range(d):
        rise[i] = values[trial] - values[0]
        half_bend = (rise[i] / a[i] - (values[trial + 1] - values[0]) / b[i]) / (a[i] - b[i])
        gradient[i], hessian[i, i] = rise[i] / a[i] - half_bend * a[i], -2 * half_bend
        trial += 2
        for j in range(i):
            mixed = (rise[i] + rise[j] + values[0] - values[trial]) / (a[i] * a[j])
            hessian[i, j] = hessian[j, i] = mixed
            trial += 1
    return values[0]


@inner_kernel
def _solve(matrix: Floats, step: Floats) -> None:
    """Eliminate in place. Each pivot is made positive, so that the step climbs at a saddle too."""
    d = len(step)
    for i in range(d):
        coupling = 0.0
        for j in range(i + 1, d):
            coupling = max(coupling, matrix[j, i] ** 2 / max(abs(matrix[j, j]), 1e-6) / 4)
        matrix[i, i] = max(abs(matrix[i, i]), coupling, 1e-7)
        for j in range(i + 1, d):
            ratio = matrix[j, i] / matrix[i, i]
            step[j] -= ratio * step[i]
            for k in range(i + 1, d):
                matrix[j, k] -= ratio * matrix[i, k]
    for i in range(d - 1, -1, -1):
        for j in range(i + 1, d):
            step[i] -= matrix[i, j] * step[j]
        step[i] /= matrix[i, i]


@inner_kernel
def _direction(problem: Problem, at: Floats, gradient: Floats, step: Floats) -> float:
    """Newton's step, and the gain that it promises.

    An axis that the gradient or the step presses against a bound is pinned, by a gradient of 0.
    """
    axes, d = problem.search.axes, len(at)
    hessian, matrix = problem.matrices[0], problem.matrices[1]
    for i in range(d):
        step[i] = gradient[i]
    for attempt in range(d + 1):
        has_changed = attempt == 0
        for i in range(d):
            room = axes[i, 5] - at[i] if step[i] > 0 else at[i] - axes[i, 4]
            if gradient[i] != 0.0 and room <= (1e-3 * abs(step[i]) if attempt else 0.0):
                gradient[i], has_changed = 0.0, True
        if not has_changed:
            break
        for i in range(d):
            step[i] = gradient[i]
            for j in range(d):
                matrix[i, j] = hessian[i, j] if gradient[i] != 0.0 and gradient[j] != 0.0 else 0.0
        _solve(matrix, step)
    gain = longest = 0.0
    for i in range(d):
        gain += 0.5 * step[i] * gradient[i]
        longest = max(longest, abs(step[i]))
    for i in range(d):
        step[i] *= _LONGEST_STEP / max(longest, _LONGEST_STEP)
    return gain


@inner_kernel
def take_best(problem: Problem, at: Floats, beating: float) -> float:
    """Evaluate one pass of trials, and move to the best if it is above `beating`."""
    evaluate(problem, WIDTH)
    for lane in range(WIDTH):
        if problem.values[0, lane] > beating:
            beating = problem.values[0, lane]
            for axis in range(len(at)):
                at[axis] = problem.trials[0, axis, lane]
    return beating


@inner_kernel
def _search_line(problem: Problem, at: Floats, step: Floats, value: float) -> float:
    axes = problem.search.axes
    for lane in range(WIDTH):
        for axis in range(len(at)):
            position = at[axis] + _STRIDES[lane] * step[axis]
            problem.trials[0, axis, lane] = min(max(position, axes[axis, 4]), axes[axis, 5])
    return take_best(problem, at, value)


@inner_kernel
def climb(problem: Problem, at: Floats, known: Floats, known_value: float) -> float:
    """Move to the local maximum and return its value, or NaN if the steps run out.

    Gives up early, with a lower value, once it is closing in on the `known` maximum.
    """
    axes, d = problem.search.axes, len(at)
    gradient, step, start = problem.vectors[0], problem.vectors[1], problem.vectors[2]
    start_value, promised = -math.inf, math.inf
    for _ in range(_MOST_STEPS):
        value = _derivatives(problem, at, gradient)
        if value >= start_value:
            gain = _direction(problem, at, gradient, step)
            distance = 0.0
            for axis in range(d):
                distance = max(distance, abs(at[axis] + step[axis] - known[axis]))
            if not gain > CONVERGED or (distance < _SAME_PEAK and value < known_value):
                return value
            is_converging, start_value, promised = gain < 0.2 * promised, value, gain
            for axis in range(d):
                start[axis] = at[axis]
                at[axis] = min(max(at[axis] + step[axis], axes[axis, 4]), axes[axis, 5])
            if is_converging:
                continue
        # The whole step went too far, or steps are making slow progress.
        for axis in range(d):
            at[axis] = start[axis]
        better = _search_line(problem, at, step, start_value)
        if not better - start_value >= 0.1 * CONVERGED:
            return better
        start_value, promised = -math.inf, math.inf
    return math.nan
