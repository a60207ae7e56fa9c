"""What the two searches share: their inputs, and the likelihood at sixteen positions."""

import math
from typing import NamedTuple

import numpy as np

from phylopower.accelerate import inner_kernel, kernel
from phylopower.arrays import Floats, Ints
from phylopower.lanes import WIDTH
from phylopower.traits.branches import Layout
from phylopower.traits.pruning import GROUP, LARGEST_GAP, Work, factor, log_likelihood, replay

# A gain in log-likelihood that does not count. An estimate moves to a bound that is this close.
FLAT = 1e-9


class Search(NamedTuple):
    """Which parameters are free, and where."""

    vector: Floats  # (parameters,): the values of those that are neither searched nor solved
    searched: Ints  # (axes,): indices into the vector
    axes: Floats  # (axes, 6): low, high, pole and bend as in Axis, then the ends' positions
    sizes: Ints  # (axes,): of the starting grid
    grid: Floats  # (passes, axes, WIDTH): its positions, the last axis varying fastest
    place: Ints  # (means,): see `factor`
    limits: Floats  # (1 + means, 2): see `log_likelihood`
    unconstrained: int  # how many leading columns are free
    varied: int  # the row of `limits` that each replicate holds at a value of its own, or -1


class Batch(NamedTuple):
    """The replicates to fit, and where their results go."""

    y: Floats
    rows: Ints
    held: Floats  # (rows,): see Search.varied
    fits: Floats  # (rows, 1 + parameters): the log-likelihood, then the vector


@inner_kernel
def value_at(axes: Floats, axis: int, position: float) -> float:
    if position <= axes[axis, 4]:
        return axes[axis, 0]
    if position >= axes[axis, 5]:
        return axes[axis, 1]
    value = axes[axis, 2] + 1.0 / (math.exp(-position) + axes[axis, 3])
    return min(max(value, axes[axis, 0]), axes[axis, 1])


@inner_kernel
def factor_at(layout: Layout, search: Search, work: Work, positions: Floats) -> None:
    """`positions` has shape (axes, WIDTH)."""
    for lane in range(WIDTH):
        for index in range(len(search.vector)):
            work.points[index, lane] = search.vector[index]
        for axis in range(len(search.searched)):
            value = value_at(search.axes, axis, positions[axis, lane])
            work.points[search.searched[axis], lane] = value
    factor(layout, search.place, work)


@inner_kernel
def solve(search: Search, work: Work, r: int, held: float, unsolved: int, out: Floats) -> None:
    if search.varied >= 0:
        search.limits[search.varied, 0] = search.limits[search.varied, 1] = held
    log_likelihood(work, r, search.limits, unsolved, out)


@inner_kernel
def scan_grid(layout: Layout, search: Search, work: Work, batch: Batch, values: Floats) -> None:
    """Every replicate's log-likelihood on the starting grid, into shape (rows, passes, WIDTH)."""
    for sweep in range(len(search.grid)):
        factor_at(layout, search, work, search.grid[sweep])
        for start in range(0, len(batch.rows), GROUP):
            rows = batch.rows[start : start + GROUP]
            replay(layout.merges, work, batch.y, rows)
            for r in range(len(rows)):
                out = values[start + r, sweep : sweep + 1]
                solve(search, work, r, batch.held[start + r], search.unconstrained, out)


@inner_kernel
def record(
    layout: Layout, search: Search, work: Work, positions: Floats, mix: Floats, fit: Floats
) -> None:
    """Write the vector at `positions`, with the solved parameters as a mixture of the lanes'."""
    scale = len(search.vector) - len(work.solved)
    for index in range(scale):
        fit[1 + index] = search.vector[index]
    for axis in range(len(positions)):
        fit[1 + search.searched[axis]] = value_at(search.axes, axis, positions[axis])
    for k in range(len(work.solved)):
        row = 0 if k == 0 else 1 + search.place[k - 1]
        value = 0.0
        for lane in range(WIDTH):
            if mix[lane] != 0.0:
                # A polynomial follows x times a mean, where it cannot follow the mean itself.
                ratio = work.points[0, lane] / fit[1] if k > 0 and layout.vanishes else 1.0
                value += mix[lane] * work.solved[row, lane] * ratio
        if k > 0 and layout.gap[k - 1] > 0.0:
            value *= math.exp(min(fit[1] * layout.gap[k - 1], LARGEST_GAP))
        fit[1 + scale + k] = min(max(value, search.limits[row, 0]), search.limits[row, 1])


@kernel
def solve_at(
    layout: Layout, search: Search, work: Work, batch: Batch, index: int, values: Floats
) -> None:
    """With nothing to search: fit each row with the vector's entry `index` at each of `values`.

    `batch.fits` has a row for each value and replicate, the replicates varying fastest.
    """
    count, nowhere = len(batch.rows), np.empty(0)
    scores, mix = np.empty((1, WIDTH)), np.zeros(WIDTH)
    for first in range(0, len(values), WIDTH):
        for lane in range(WIDTH):
            search.vector[index] = values[min(first + lane, len(values) - 1)]
            for entry in range(len(search.vector)):
                work.points[entry, lane] = search.vector[entry]
        factor(layout, search.place, work)
        for r in range(count):
            if r % GROUP == 0:
                replay(layout.merges, work, batch.y, batch.rows[r : r + GROUP])
            solve(search, work, r % GROUP, batch.held[r], 0, scores)
            for lane in range(min(WIDTH, len(values) - first)):
                fit = batch.fits[(first + lane) * count + r]
                fit[0], search.vector[index], mix[lane] = scores[0, lane], values[first + lane], 1.0
                record(layout, search, work, nowhere, mix, fit)
                mix[lane] = 0.0
