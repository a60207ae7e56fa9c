"""Applying the weights of a pruning pass to many replicates, and their likelihoods."""

import math
from typing import cast

import numpy as np

from phylopower.models.continuous.branches import Layout
from phylopower.models.continuous.pruning import ABREAST, GROUP, RUN, Work
from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.kernels import inline_kernel, inner_kernel
from phylopower.numerics.lanes import (
    WIDTH,
    Lanes,
    clamp,
    fill,
    if_less,
    load,
    log,
    multiply_add,
    prefetch,
    store,
)

# How to replay: one replicate at sixteen sets of weights; the same where every h is 1 (see
# `pruning`), which saves a third of the arithmetic; or a tile of replicates, one in each lane.
# They are NumPy's integers, since numba compiles a callee anew for each of Python's.
GENERAL, LEVEL, TILED = cast(list[int], np.arange(3))

# Tips are read from last to first, but too unevenly for the processor to foresee.
_AHEAD = 2 * RUN

# Four replicates take each merge together, since they share the work of finding its operands.
Four = tuple[Lanes, Lanes, Lanes, Lanes]
Rows = tuple[int, int, int, int]


@inline_kernel
def _tip(y: Floats, row: int, tip: int, way: int) -> Lanes:
    at, width = np.uint64(row), np.uint64(WIDTH)  # unsigned indices cannot wrap round
    if way == TILED:
        prefetch(y, (at, tip - _AHEAD, 0))
        prefetch(y, (at, tip - _AHEAD, WIDTH - 1))
        return load(y, (row, tip))
    prefetch(y, (at // width, tip - _AHEAD, at % width))
    return fill(y[at // width, np.uint64(tip), at % width])


@inline_kernel
def _tips(y: Floats, rows: Rows, tip: int, way: int) -> Four:
    a, b, c, d = rows
    return _tip(y, a, tip, way), _tip(y, b, tip, way), _tip(y, c, tip, way), _tip(y, d, tip, way)


@inline_kernel
def _load_four(table: Floats, row: int, r: int) -> Four:
    at = table[np.uint64(row)]
    return load(at, (r,)), load(at, (r + 1,)), load(at, (r + 2,)), load(at, (r + 3,))


@inline_kernel
def _store_four(table: Floats, row: int, r: int, values: Four) -> None:
    for j in range(ABREAST):
        store(table, (row, r + j), values[j])


@inline_kernel
def _add_products(a: Four, b: Four, totals: Four) -> Four:
    return (
        multiply_add(a[0], b[0], totals[0]),
        multiply_add(a[1], b[1], totals[1]),
        multiply_add(a[2], b[2], totals[2]),
        multiply_add(a[3], b[3], totals[3]),
    )


@inline_kernel
def _merge(weights: Floats, merge: int, z1: Lanes, z2: Lanes, level: bool) -> tuple[Lanes, Lanes]:
    """The contrast, and the merged clade's z."""
    w0, w2 = load(weights, (merge, 0)), load(weights, (merge, 2))
    if level:
        difference = z1 - z2
        return w0 * difference, multiply_add(w2, difference, z2)
    w1, w3 = load(weights, (merge, 1)), load(weights, (merge, 3))
    return multiply_add(w0, z1, w1 * z2), multiply_add(w2, z1, w3 * z2)


@inline_kernel
def _take_run(
    layout: Layout, work: Work, y: Floats, rows: Rows, r: int, start: int, keep: bool, way: int
) -> None:
    """Sum the squares of a run's contrasts. With `keep`, leave those in `work.contrasts` too."""
    # Here and below, r - r stands for a literal 0, for which numba would compile helpers again.
    merges, weights, stack, first_place = layout.merges, work.weights, work.stack, r - r
    # A tile must round as its replicates would alone, or the size of a task would show in a result.
    level = layout.is_level if way == TILED else way == LEVEL
    # The clade that merged last stays in registers, until one that does not hold it is begun.
    last = merges[max(start - 1, 0), 0]
    z, squares = _load_four(stack, last, r), _load_four(work.sums, first_place, r)
    for merge in range(start, min(start + RUN, len(merges))):
        at = np.uint64(merge)
        slot, first, second = merges[at, 0], merges[at, 1], merges[at, 2]
        if second < 0:
            z1 = _load_four(stack, slot, r) if first < 0 else _tips(y, rows, first, way)
            z2 = z
        else:
            if first >= 0:
                _store_four(stack, last, r, z)
                z = _tips(y, rows, first, way)
            z1, z2 = z, _tips(y, rows, second, way)
        a = _merge(weights, merge, z1[0], z2[0], level)
        b = _merge(weights, merge, z1[1], z2[1], level)
        c = _merge(weights, merge, z1[2], z2[2], level)
        d = _merge(weights, merge, z1[3], z2[3], level)
        contrasts, z, last = (a[0], b[0], c[0], d[0]), (a[1], b[1], c[1], d[1]), slot
        squares = _add_products(contrasts, contrasts, squares)
        if keep:
            _store_four(work.contrasts, merge - start, first_place, contrasts)
    _store_four(stack, last, r, z)
    _store_four(work.sums, first_place, r, squares)


@inline_kernel
def _project(work: Work, r: int, start: int) -> None:
    """Add a run's contrasts to the projections on each column."""
    for k in range(len(work.basis)):
        totals = _load_four(work.sums, 1 + k, r)
        for merge in range(start, min(start + RUN, len(work.weights))):
            q = load(work.basis, (k, merge))
            contrasts = _load_four(work.contrasts, merge - start, r - r)
            totals = _add_products(contrasts, (q, q, q, q), totals)
        _store_four(work.sums, 1 + k, r, totals)


@inner_kernel
def replay(layout: Layout, work: Work, y: Floats, count: int, way: int) -> None:
    """Fill `work.sums` for the first `count` of `work.rows`, which are replicates or tiles."""
    merges, rows, padded = layout.merges, work.rows, count + -count % ABREAST
    for r in range(padded):
        rows[r] = rows[min(r, count - 1)]
        store(work.stack, (0, r), 0.0)
        for k in range(len(work.sums)):
            store(work.sums, (k, r), 0.0)
    for start in range(0, len(merges), RUN):
        keep = not layout.is_one_mean or start + RUN >= len(merges)  # the root comes last
        for r in range(0, count, ABREAST):
            four = rows[r], rows[r + 1], rows[r + 2], rows[r + 3]
            # Constant arguments give each case a loop of its own, without branches.
            if way == LEVEL:
                _take_run(layout, work, y, four, r, start, keep, LEVEL)
            elif way == GENERAL:
                _take_run(layout, work, y, four, r, start, keep, GENERAL)
            else:
                _take_run(layout, work, y, four, r, start, keep, TILED)
            if keep:
                _project(work, r, start)
    for r in range(padded):
        store(work.stack, (0, r), 0.0)


@inline_kernel
def next_replayed(
    layout: Layout, work: Work, y: Floats, rows: Ints, index: int, before: int, way: int
) -> int:
    """Where `work.sums` holds `rows[index]`, given where it holds the row `before`.

    Replays the next group when it must. A run of equal rows is replayed once.
    """
    if index > 0 and rows[index] == rows[index - 1]:
        return before
    if index > 0 and before + 1 < GROUP:
        return before + 1
    work.rows[0], count = rows[index], 1
    while count < GROUP and index + 1 < len(rows):
        index += 1
        work.rows[count] = rows[index]
        count += rows[index] != rows[index - 1]
    replay(layout, work, y, count, way)
    return 0


@inline_kernel
def log_likelihood(
    work: Work, r: int, limits: Floats, unsolved: int, held: int, value: float, out: Floats
) -> None:
    """Maximise over the scale and the means, for replicate r of the last `replay`.

    `limits` bounds the scale, then each column's mean. Clamping from the last column backwards is
    exact when fixed columns come last, after at most one bounded one. The first `unsolved` columns
    must be free; the maximum does not need their coefficients. `out` gets one value a lane.

    Column `held`, unless it is -1, must have the mean `value`. A column's misfit is the part of
    the data's projection on it that the coefficients leave unexplained. Holding a mean fixes one
    weighted sum of the misfits, `gap`, whose weights `invert` gives. The misfits' squares are least
    when each column takes a share of that gap in proportion to its weight.
    """
    sums, triangle, solved = work.sums, work.triangle, work.solved
    means, tips = len(triangle), len(work.weights)
    squares = load(sums, (0, r))
    residual, penalty, gap = squares, fill(0.0), fill(0.0)
    if held >= 0:
        gap -= load(triangle, (held, held)) * load(work.shrink, (held,)) * value
        for k in range(held, means):
            gap += load(work.inverse, (0, held, k)) * load(sums, (1 + k, r))
    for k in range(means - 1, -1, -1):
        projection = load(sums, (1 + k, r))
        residual -= projection * projection
        if k >= unsolved or 0 <= held <= k:
            for j in range(k + 1, means):
                projection -= load(triangle, (k, j)) * load(solved, (1 + j,))
            pivot, shrink = load(triangle, (k, k)), load(work.shrink, (k,))
            aim = (
                projection - gap * load(work.inverse, (1, held, k)) if 0 <= held < k else projection
            )
            free = if_less(0.0, pivot, aim / pivot, 0.0)
            coefficient = clamp(free, shrink * limits[1 + k, 0], shrink * limits[1 + k, 1])
            coefficient = shrink * value if k == held else coefficient
            store(solved, (1 + k,), coefficient)
            misfit = projection - pivot * coefficient
            penalty += misfit * misfit
            if 0 <= held < k:
                gap -= load(work.inverse, (0, held, k)) * misfit
    residual = clamp(residual, 1e-15 * squares, squares) + penalty
    scale = clamp(residual * (1.0 / tips), limits[0, 0], limits[0, 1])
    store(solved, (0,), scale)
    deviance = tips * log(scale * (2 * math.pi)) + load(work.totals, (0,)) + residual / scale
    store(out, (0,), if_less(deviance, math.inf, deviance * -0.5, -math.inf))
