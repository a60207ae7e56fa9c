"""The global search over several parameters: climb from each peak of a grid, and of its ridge."""

import math

import numpy as np

from phylopower.accelerate import inner_kernel, kernel
from phylopower.arrays import Floats, Ints
from phylopower.lanes import WIDTH, clamp, load, store
from phylopower.traits.branches import Layout
from phylopower.traits.newton import CONVERGED, Problem, climb, evaluate, propose, take_best
from phylopower.traits.pruning import Work
from phylopower.traits.search import FLAT, Batch, Search, record, scan_grid

_MOST_PEAKS = 5
_PLAUSIBLE = 2.0  # in log-likelihood, below the best of the grid


@inner_kernel
def _scan_axes(problem: Problem, at: Floats, value: float) -> float:
    """Scan each axis from end to end, and climb again from anything better."""
    axes, axis = problem.search.axes, 0
    while axis < len(at):
        propose(problem.trials, WIDTH, at)
        for lane in range(WIDTH):
            share = lane / (WIDTH - 1)
            problem.trials[0, axis, lane] = axes[axis, 4] * (1 - share) + axes[axis, 5] * share
        if take_best(problem, at, value + 100 * CONVERGED) > value + 100 * CONVERGED:
            value, axis = climb(problem, at, at, -math.inf), 0
            continue
        for lane in (WIDTH - 1, 0):
            if problem.values[0, lane] >= value - FLAT:
                at[axis] = problem.trials[0, axis, lane]
        axis += 1
    return value


@inner_kernel
def _find_peaks(values: Floats, sizes: Ints, margin: float, peaks: Ints) -> None:
    """The highest grid points that no neighbour beats, best first. Unused places hold -1."""
    floor = -math.inf
    for point in range(len(values)):
        floor = max(floor, values[point] - margin)
    for place in range(_MOST_PEAKS):
        peaks[place] = -1
    for point in range(len(values)):
        value, stride = values[point], 1
        if not value > floor:
            continue
        for axis in range(len(sizes) - 1, -1, -1):
            index = point // stride % sizes[axis]
            # Ties go to the earlier point, so that a plateau has one peak.
            if (index > 0 and values[point - stride] >= value - 1e-7) or (
                index < sizes[axis] - 1 and values[point + stride] > value + 1e-7
            ):
                break
            stride *= sizes[axis]
        else:
            carried = point
            for place in range(_MOST_PEAKS):
                if carried >= 0 and (peaks[place] < 0 or values[carried] > values[peaks[place]]):
                    peaks[place], carried = carried, peaks[place]


@inner_kernel
def _best_in_row(values: Floats, rows: int, row: int) -> int:
    """Among the grid's points that share a position on the first axis."""
    stride = len(values) // rows
    best = row * stride
    for point in range(row * stride, (row + 1) * stride):
        if values[point] > values[best]:
            best = point
    return best


@inner_kernel
def _trace_ridge(problem: Problem, values: Floats, top: float, ridge: Floats) -> bool:
    """Spread the lanes over the first axis's plausible rows, and bring each up to the crest.

    A grid hides shallow peaks along a ridge. And where a rate vanishes a whole face is level,
    though the way up from it may start at only one end. `ridge` gets the lanes' positions, then
    their heights. Returns False if the data leave no ridge.
    """
    search, trial = problem.search, problem.trials[0]
    axes, rows, d = search.axes, search.sizes[0], len(trial)
    first, last = rows, 0
    for row in range(rows):
        if values[_best_in_row(values, rows, row)] > top - _PLAUSIBLE:
            first, last = min(first, max(row - 1, 0)), min(row + 1, rows - 1)
    if d == 1 or last - first < 4:
        return False
    for lane in range(WIDTH):
        share = (first + (last - first) * lane / (WIDTH - 1)) / (rows - 1)
        point = _best_in_row(values, rows, int(share * (rows - 1) + 0.5))
        for axis in range(1, d):
            trial[axis, lane] = search.grid[point // WIDTH, axis, point % WIDTH]
        trial[0, lane] = axes[0, 4] * (1 - share) + axes[0, 5] * share
    for width in (0.5, 0.1):
        for axis in range(1, d):
            _refine_lanes(problem, axis, min(width, (axes[axis, 5] - axes[axis, 4]) / 2), ridge)
    evaluate(problem, WIDTH)
    store(ridge, (d,), load(problem.values, (0,)))
    for axis in range(d):
        store(ridge, (axis,), load(trial, (axis,)))
    return True


@inner_kernel
def _refine_lanes(problem: Problem, axis: int, width: float, heights: Floats) -> None:
    """Move each lane along an axis, to the top of the parabola through three points."""
    trial, low, high = problem.trials[0], problem.search.axes[axis, 4], problem.search.axes[axis, 5]
    centre = clamp(load(trial, (axis,)), low + width, high - width)
    for side in range(3):
        store(trial, (axis,), centre + (side - 1) * width)
        evaluate(problem, WIDTH)
        store(heights, (side,), load(problem.values, (0,)))
    below, middle, above = load(heights, (0,)), load(heights, (1,)), load(heights, (2,))
    move = 0.5 * (above - below) / clamp(2.0 * middle - below - above, 1e-12, math.inf)
    store(trial, (axis,), clamp(centre + width * clamp(move, -2.0, 2.0), low, high))


@inner_kernel
def _climb_from_starts(problem: Problem, values: Floats, peaks: Ints, ridge: Floats) -> float:
    """The highest maximum above the grid's peaks and the ridge's. `vectors[-1]` gets its place."""
    search, at, best_at = problem.search, problem.vectors[-2], problem.vectors[-1]
    best, d = -math.inf, len(at)
    # The grid underrates a narrow peak by an amount that grows with the data.
    _find_peaks(values, search.sizes, 3.0 + 0.05 * len(problem.layout.known), peaks)
    has_ridge = peaks[0] >= 0 and _trace_ridge(problem, values, values[peaks[0]], ridge)
    for start in range(len(peaks) + WIDTH * has_ridge):
        lane = start - len(peaks)
        if lane < 0:
            if peaks[start] < 0:
                continue
            for axis in range(d):
                at[axis] = search.grid[peaks[start] // WIDTH, axis, peaks[start] % WIDTH]
        else:
            height = ridge[d, lane]
            is_peak = lane == 0 or height > ridge[d, lane - 1] + FLAT
            is_peak &= lane == WIDTH - 1 or height >= ridge[d, lane + 1] - FLAT
            if not (is_peak and height > best - 0.5):
                continue
            for axis in range(d):
                at[axis] = ridge[axis, lane]
        value = climb(problem, at, best_at, best)
        if value > best:
            best = value
            for axis in range(d):
                best_at[axis] = at[axis]
    return _scan_axes(problem, best_at, best) if best > -math.inf else best


@kernel
def search_starts(layout: Layout, search: Search, work: Work, batch: Batch) -> None:
    count, d = len(batch.rows), len(search.searched)
    values = np.empty((count, len(search.grid), WIDTH))
    scan_grid(layout, search, work, batch, values)
    passes = 1 + (2 * d + d * (d - 1) // 2) // WIDTH
    trials, scores = np.empty((passes, d, WIDTH)), np.empty((passes, WIDTH))
    matrices, vectors = np.empty((2, d, d)), np.zeros((8, d))
    peaks, ridge, mix = np.empty(_MOST_PEAKS, np.int64), np.empty((d + 2, WIDTH)), np.zeros(WIDTH)
    mix[0] = 1.0
    profiles, points = values.reshape(count, -1), 1
    for size in search.sizes:
        points *= size
    if points == 1:  # scattered points, which have no neighbours
        points = profiles.shape[1]
    for index in range(count):
        row, column, held = batch.rows[index : index + 1], batch.columns[index], batch.held[index]
        problem = Problem(
            layout, search, work, batch.y, row, column, held, trials, scores, matrices, vectors
        )
        best = _climb_from_starts(problem, profiles[index, :points], peaks, ridge)
        propose(trials, 1, vectors[-1])
        evaluate(problem, 1)
        batch.fits[index, 0] = scores[0, 0] if best > -math.inf else math.nan
        record(layout, search, work, vectors[-1], mix, batch.fits[index])
