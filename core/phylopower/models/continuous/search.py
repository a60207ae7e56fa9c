"""What the searches share: their inputs, and many replicates' likelihoods at shared points."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phylopower.models.continuous.branches import Layout
from phylopower.models.continuous.pruning import LARGEST_GAP, Work, factor, invert
from phylopower.models.continuous.replay import GENERAL, LEVEL, TILED, log_likelihood, next_replayed
from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.axes import Axis
from phylopower.numerics.kernels import inline_kernel, inner_kernel, lean_kernel
from phylopower.numerics.lanes import WIDTH, load, store

# A gain in log-likelihood that does not count. An estimate moves to a bound that is this close.
FLAT = 1e-9
TIE = 1e-6  # separate maxima that are this close count as equal
_VALUES_AT_ONCE = 2**19  # in the output of one `evaluate`
_FEWEST_AT_ONCE = 128  # of its replicates, or the passes would hardly be shared

NOTHING, SCALE, MEAN = range(3)


class Search(NamedTuple):
    """Which parameters are free, and where."""

    vector: Floats  # (parameters,): the values of those that are neither searched nor solved
    searched: Ints  # (axes,): indices into the vector
    axes: Floats  # (axes, 6): low, high, pole and bend as in Axis, then the ends' positions
    place: Ints  # (means,): see `factor`
    limits: Floats  # (1 + means, 2): see `log_likelihood`
    unconstrained: int  # how many leading columns are free
    holding: int  # what each row of a batch holds at a value of its own


class Batch(NamedTuple):
    """The replicates to fit, and where their results go."""

    y: Floats
    rows: Ints
    columns: Ints  # (rows,): the column of the mean that each holds, or -1
    held: Floats  # (rows,): see Search.holding
    fits: Floats  # (rows, 1 + parameters): the log-likelihood, then the vector

    def of(self, chosen: Ints | slice) -> "Batch":
        return Batch._make([self.y, *(each[chosen] for each in self[1:])])


class Found(NamedTuple):
    """The best that polynomials have shown so far, for each row of a batch."""

    fits: Floats  # the batch's, with the solved parameters as `evaluate` gives them
    positions: Floats  # (rows, axes)
    doubt: Floats  # (rows,): the highest point of any unresolved panel

    @staticmethod
    def nothing(batch: Batch, axes: int) -> "Found":
        batch.fits[:, 0], count = -math.inf, len(batch.rows)
        return Found(batch.fits, np.zeros((count, axes)), np.full(count, -math.inf))

    def record(self, layout: Layout, search: Search, held: Floats, axes: Floats) -> None:
        """Complete the fits. One that an unresolved panel might beat gets NaN."""
        _record_found(*self, held, axes, search, layout.gap, layout.vanishes)


def axis_table(axes: Sequence[Axis]) -> Floats:
    """See `Search.axes`."""
    return np.array([(*axis[:4], *axis.ends) for axis in axes], dtype=float).reshape(-1, 6)


@inline_kernel
def allowance(top: float, tips: int) -> float:
    """Far out on a profile, where each tip costs thousands, six digits are plenty."""
    return 1e-6 * max(0.0, -top - 1e3 * tips)


@inner_kernel
def value_at(axes: Floats, axis: int, position: float) -> float:
    if position <= axes[axis, 4]:
        return axes[axis, 0]
    if position >= axes[axis, 5]:
        return axes[axis, 1]
    value = axes[axis, 2] + 1.0 / (math.exp(-position) + axes[axis, 3])
    return min(max(value, axes[axis, 0]), axes[axis, 1])


@lean_kernel
def _fill_values(axes: Floats, positions: Floats, values: Floats) -> None:
    for row in range(len(positions)):
        for axis in range(len(axes)):
            for lane in range(positions.shape[2]):
                values[row, axis, lane] = value_at(axes, axis, positions[row, axis, lane])


def values_at(axes: Floats, positions: Floats) -> Floats:
    """The middle of the three dimensions of `positions` runs over the axes."""
    values = np.empty(positions.shape)
    _fill_values(axes, np.ascontiguousarray(positions), values)
    return values


@inline_kernel
def solve(
    search: Search, work: Work, r: int, column: int, held: float, unsolved: int, out: Floats
) -> None:
    if search.holding == SCALE:
        search.limits[0, 0] = search.limits[0, 1] = held
    log_likelihood(work, r, search.limits, unsolved, column, held, out)


@inline_kernel
def _unscale(search: Search, gap: Floats, fit: Floats) -> None:
    """From the coefficients of the scaled columns (see `Design.gap`) to means within limits."""
    scale = len(fit) - 1 - len(gap)
    for k in range(len(gap)):
        value, row = fit[scale + 1 + k], 1 + search.place[k]
        if gap[k] > 0.0:
            value *= math.exp(min(fit[1] * gap[k], LARGEST_GAP))
        fit[scale + 1 + k] = min(max(value, search.limits[row, 0]), search.limits[row, 1])


@lean_kernel
def _record_found(
    fits: Floats,
    positions: Floats,
    doubt: Floats,
    held: Floats,
    axes: Floats,
    search: Search,
    gap: Floats,
    vanishes: bool,
) -> None:
    scale = fits.shape[1] - 1 - len(gap)
    for row in range(len(fits)):
        fit = fits[row]
        fit[0] = fit[0] if doubt[row] < fit[0] - 1.0 else math.nan
        for entry in range(scale - 1):
            fit[1 + entry] = search.vector[entry]
        for axis in range(len(axes)):
            fit[1 + search.searched[axis]] = value_at(axes, axis, positions[row, axis])
        if search.holding == SCALE:
            fit[scale] = held[row]
        elif search.limits[0, 0] == search.limits[0, 1]:
            fit[scale] = search.limits[0, 0]
        for k in range(len(gap) if vanishes else 0):
            fit[scale + 1 + k] /= fit[1]
        _unscale(search, gap, fit)


@lean_kernel
def _evaluate(
    layout: Layout,
    search: Search,
    work: Work,
    batch: Batch,
    points: Floats,
    panels: Ints,
    members: Ints,
    tiled: bool,
    out: Floats,
) -> None:
    """The one kernel here that prunes and replays, so that those are compiled once.

    `batch.rows` is already in the order of `members`.
    """
    way = TILED if tiled else LEVEL if layout.is_level else GENERAL
    unsolved, stop = search.unconstrained if out.shape[2] == 1 else 0, 0
    while stop < len(panels):
        start = stop
        while stop < len(panels) and panels[stop] == panels[start]:
            stop += 1
        rows = batch.rows[start:stop]
        for sweep in range(points.shape[1]):
            for entry in range(len(search.vector)):
                store(work.points, (entry,), search.vector[entry])
            for axis in range(len(search.searched)):
                values = load(points, (panels[start], sweep, axis))
                store(work.points, (search.searched[axis],), values)
            factor(layout, search.place, work)
            if search.holding == MEAN:
                invert(work)
            r = start - start  # not a literal 0, for which numba would compile its users again
            for job in range(start, stop):
                r = next_replayed(layout, work, batch.y, rows, job - start, r, way)
                kept, row = out[job, sweep], members[job]
                solve(search, work, r, batch.columns[row], batch.held[row], unsolved, kept)
                for k in range(len(kept) - 1):
                    solved = load(work.solved, (1 + search.place[k - 1] if k else 0,))
                    if k and len(layout.pull):
                        solved /= load(work.shrink, (search.place[k - 1],))
                    elif k and layout.vanishes and len(search.axes):
                        solved *= load(work.points, (0,))
                    store(kept, (1 + k,), solved)


def scan(layout: Layout, search: Search, work: Work, batch: Batch, points: Floats) -> Floats:
    """Log-likelihoods of shape (rows, passes, WIDTH), at values of shape (passes, axes, WIDTH)."""
    count = len(batch.rows)
    out, panels = np.empty((count, len(points), 1, WIDTH)), np.zeros(count, np.int64)
    _evaluate(layout, search, work, batch, points[None], panels, np.arange(count), False, out)
    return out[:, :, 0]


def evaluate(
    layout: Layout,
    search: Search,
    work: Work,
    batch: Batch,
    points: Floats,
    panels: Ints,
    members: Ints,
    tiled: bool = False,
) -> Iterator[tuple[slice, Floats]]:
    """Fit each of the batch's `members` at the points of its panel. `panels` is sorted.

    `points` has shape (panels, passes, axes, WIDTH). Each part of the members comes with an array
    of shape (members, passes, 2 + means, WIDTH): the log-likelihood, the scale, and the means'
    coefficients. In a search, those that vanish (see `Design`) are multiplied by the shape
    parameter, since a polynomial can follow only that product.
    """
    shape = points.shape[1], 2 + len(layout.gap), WIDTH
    size = max(_VALUES_AT_ONCE // math.prod(shape), _FEWEST_AT_ONCE)
    memory = np.empty((min(size, len(members)), *shape))
    for start in range(0, len(members), size):
        part = slice(start, start + size)
        rows = batch.rows[members[part]]
        chosen, out = (
            Batch(batch.y, rows // WIDTH if tiled else rows, *batch[2:]),
            memory[: len(rows)],
        )
        _evaluate(layout, search, work, chosen, points, panels[part], members[part], tiled, out)
        yield part, out


def solve_at(
    layout: Layout, search: Search, work: Work, batch: Batch, entry: int, values: Floats
) -> Floats:
    """With nothing to search: fit each row with the vector's `entry` at each of `values`.

    The lanes hold the values or, if there is only one, the replicates. Returns the fits, in shape
    (values, rows, 1 + parameters).
    """
    count, padded = len(batch.rows), np.empty(-(-len(values) // WIDTH) * WIDTH)
    padded[: len(values)], padded[len(values) :] = values, values[-1]
    search, fits = (
        search._replace(searched=np.array([entry])),
        np.empty((len(values), *batch.fits.shape)),
    )
    shared = padded.reshape(1, -1, 1, WIDTH), np.zeros(count, np.int64), np.arange(count)
    for part, out in evaluate(layout, search, work, batch, *shared, len(values) == 1):
        _record_lanes(out, part.start, batch.rows, padded, search, layout.gap, fits)
    return fits


@lean_kernel
def _record_lanes(
    out: Floats, start: int, rows: Ints, values: Floats, search: Search, gap: Floats, fits: Floats
) -> None:
    solved = 1 + len(gap)
    for job in range(len(out)):
        for at in range(len(fits)):
            fit, sweep = fits[at, start + job], at // WIDTH
            lane = (rows[start + job] if len(fits) == 1 else at) % WIDTH
            for entry in range(len(search.vector) - solved):
                fit[1 + entry] = search.vector[entry]
            fit[0], fit[1 + search.searched[0]] = out[job, sweep, 0, lane], values[at]
            for k in range(solved):
                fit[k - solved] = out[job, sweep, 1 + k, lane]
            _unscale(search, gap, fit)
