"""The maximum of a chain's likelihood, for many data sets at once.

The likelihood often has several peaks: slow change, fast change that forgets the tree, and change
away from one or another state at the root. So each data set climbs from several starts, on a rough
likelihood, until enough climbs agree on the highest peak. The best one or two peaks are then
climbed again on a close likelihood, and the exact one is taken at the top.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from phylopower.models.discrete.chain import Chain
from phylopower.models.discrete.climbs import Climbs, Scales, climb, count_changes
from phylopower.models.discrete.schedules import CLOSE, EXACT, ROUGH, Precision, Schedule, schedule
from phylopower.models.discrete.starts import (
    Effort,
    careful_effort,
    profiling_effort,
    starting_values,
    usual_effort,
)
from phylopower.models.discrete.work import Work, work_for
from phylopower.models.family import Fits
from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.axes import Axis
from phylopower.numerics.lanes import WIDTH
from phylopower.numerics.quasi_newton import ascent_within

_ROUGH_GAIN, _CLOSE_GAIN = 1e-3, 1e-8  # a climb ends when a step promises less
_UNFINISHED = 1e-4  # a last climb that still promises this much has failed
_SAME_HEIGHT = 0.02
_NEARLY_AS_HIGH = 0.15  # a second peak within this of the first is climbed closely too
_SAME_PLACE = 0.5  # along every axis
_LEVEL = 1e-7  # a loss that does not count
_HESSIAN_NUMBERS = 2**22  # that are held at once


class _Peaks(NamedTuple):
    """Leading axes are (problems, peaks), or climbs."""

    heights: Floats
    positions: Floats
    hessians: Floats
    promised: Floats


class _Problems(NamedTuple):
    """Each is a data set, with at most one of the searched parameters held at a position."""

    cells: Ints
    rows: Ints
    held: Ints
    at: Floats
    effort: Effort


class Search:
    """It holds scratch space, so each thread makes its own."""

    def __init__(
        self,
        chain: Chain,
        axes: Sequence[Axis] | None = None,
        fixed: Mapping[int, float] = {},
        effort: Effort | None = None,
    ) -> None:
        self.chain, self.fixed = chain, dict(fixed)
        self.axes = list(axes or map(chain.axis, range(chain.size)))
        self.free = np.array([i for i in range(chain.size) if i not in fixed], dtype=np.int64)
        self.effort = effort  # in place of the usual one
        self._highest = np.array([fixed.get(i, axis.high) for i, axis in enumerate(self.axes)])
        low, high, pole, bend = np.array([axis[:4] for axis in self.axes])[self.free].T.copy()
        uses, k, tips = chain.uses[self.free], chain.states, chain.tree.n_tips
        exposure = np.where(uses, uses * chain.total_length / k, np.inf)
        most = np.where(uses, uses * tips / (2 * k * (k - 1)), 2.0)
        self._scales = Scales(self.free, low, high, pole, bend, exposure, most)
        self._ascent = ascent_within(self._positions(low), self._positions(high))
        self._prepared: dict[Precision, tuple[Schedule, Work]] = {}

    def fit(self, cells: Ints, careful: bool = False) -> Fits:
        """`cells` has shape (data sets, tips). A data set's fit does not depend on the others.

        The user's own data get a `careful` search, from many more starts than a replicate does.
        """
        rows, d = np.arange(len(cells)), len(self.free)
        effort = (
            careful_effort(self.chain, d) if careful else self.effort or usual_effort(self.chain, d)
        )
        return self._maximise(
            _Problems(cells, rows, np.full(len(rows), -1), np.zeros(len(rows)), effort)
        )

    def profile(self, indices: Ints, values: Floats, cells: Ints, careful: bool = False) -> Fits:
        """With each parameter held in turn at its value. Leading axes are (values, data sets)."""
        d = len(self.free) - 1
        effort = (
            profiling_effort(self.chain, d)
            if careful
            else self.effort or usual_effort(self.chain, d)
        )
        count = len(cells)
        self._reach(indices, values)
        at = [
            self.axes[index].position(value) for index, value in zip(indices, values, strict=True)
        ]
        held = np.searchsorted(self.free, indices).repeat(count)
        rows = np.tile(np.arange(count), len(values))
        fits = self._maximise(_Problems(cells, rows, held, np.repeat(at, count), effort))
        fits.on_bound[np.arange(len(rows)), indices.repeat(count)] = False
        return Fits._make(each.reshape(len(values), count, *each.shape[1:]) for each in fits)

    def log_likelihood(self, values: Floats, cells: Ints) -> Floats:
        """Of each data set, at one row of values or at its own. Minus infinity is impossible."""
        values = np.broadcast_to(values, (len(cells), self.chain.size))[:, self.free]
        self._reach(self.free, values.max(axis=0))
        return self._exact(cells, np.arange(len(cells)), self._positions(values))

    def _reach(self, indices: Ints, values: Floats) -> None:
        if np.any(values > self._highest[indices]):
            np.maximum.at(self._highest, indices, values)
            self._prepared.clear()

    def _positions(self, values: Floats) -> Floats:
        return np.asarray(-np.log(1 / (values - self._scales.pole) - self._scales.bend))

    def _values(self, positions: Floats) -> Floats:
        scales, ascent = self._scales, self._ascent
        values = scales.pole + 1 / (np.exp(-positions) + scales.bend)
        values = np.where(np.abs(positions - ascent.low) < 1e-12, scales.low, values)
        return np.where(np.abs(positions - ascent.high) < 1e-12, scales.high, values)

    def _run(self, precision: Precision, cells: Ints, climbs: Climbs, tolerance: float) -> None:
        most_steps = 0 if precision == EXACT else 100 + 40 * len(self.free)
        precision = CLOSE if self.chain.has_closed_form and precision == ROUGH else precision
        if precision not in self._prepared:
            steps = schedule(self.chain, self._highest, precision)
            work = work_for(self.chain, steps, with_slopes=precision != EXACT)
            work.values[list(self.fixed)] = np.array(list(self.fixed.values()))[:, None]
            self._prepared[precision] = steps, work
        lanes = np.zeros((4, WIDTH), dtype=np.int64)
        steps, work = self._prepared[precision]
        given = steps, work, self._ascent, self._scales, cells, climbs
        climb(*given, lanes, tolerance, most_steps)

    def _exact(self, cells: Ints, rows: Ints, positions: Floats) -> Floats:
        heights, positions = np.empty(len(rows)), np.ascontiguousarray(positions)
        self._run(
            EXACT, cells, Climbs(rows, rows, positions, np.empty((0, 0, 0)), heights, heights), 0.0
        )
        return heights

    def _climbed(
        self, problems: _Problems, owners: Ints, positions: Floats, hessians: Floats | None = None
    ) -> Climbs:
        """Roughly from new starts, or closely where the Hessians are given."""
        count, d = positions.shape
        held, positions = problems.held[owners], positions.copy()
        holding = np.flatnonzero(held >= 0)
        positions[holding, held[holding]] = problems.at[owners[holding]]
        known = np.zeros((count, d, d)) if hessians is None else hessians
        climbs = Climbs(problems.rows[owners], held, positions, known, *np.empty((2, count)))
        if hessians is None and not problems.effort.is_close:
            self._run(ROUGH, problems.cells, climbs, _ROUGH_GAIN)
        else:
            self._run(CLOSE, problems.cells, climbs, _CLOSE_GAIN)
        return climbs

    def _maximise(self, problems: _Problems) -> Fits:
        cells, count, d = np.ascontiguousarray(problems.cells), len(problems.rows), len(self.free)
        positions, heights = np.zeros((count, d)), np.empty(count)
        size = max(_HESSIAN_NUMBERS // ((d * d + 1) * (problems.effort.batch + 2)), 1)
        for part in (slice(start, start + size) for start in range(0, count, size)):
            some = _Problems(
                cells, problems.rows[part], problems.held[part], problems.at[part], problems.effort
            )
            positions[part], heights[part] = self._highest_peaks(some)
        values = np.tile(self._highest, (count, 1))
        values[:, self.free] = self._values(positions)
        on_bound = np.zeros(values.shape, dtype=bool)
        own, scales = values[:, self.free], self._scales
        on_bound[:, self.free] = (own == scales.low) | (own == scales.high)
        return Fits(np.where(heights > -np.inf, heights, np.nan), values, on_bound)

    def _highest_peaks(self, problems: _Problems) -> tuple[Floats, Floats]:
        """Each problem's best position, and the exact height there."""
        count, d = len(problems.rows), len(self.free)
        if d == 0 or (d == 1 and problems.held[0] == 0):
            positions = problems.at[:, None][:, :d]
            return positions, self._exact(problems.cells, problems.rows, positions)
        peaks = self._explore(problems)
        if not problems.effort.is_close:
            owners, ranks = np.nonzero(peaks.heights >= peaks.heights[:, :1] - _NEARLY_AS_HIGH)
            starts = peaks.positions[owners, ranks], peaks.hessians[owners, ranks]
            climbs, peaks.heights[:] = self._climbed(problems, owners, *starts), -np.inf
            for name in _Peaks._fields:
                getattr(peaks, name)[owners, ranks] = getattr(climbs, name)
        best = np.arange(count), peaks.heights.argmax(axis=1)
        positions, exact = peaks.positions[best], peaks.heights[best]
        if not self.chain.has_closed_form:
            exact = self._exact(problems.cells, problems.rows, positions)
        self._saturate(problems, positions, exact)
        return positions, np.where(peaks.promised[best] < _UNFINISHED, exact, -np.inf)

    def _explore(self, problems: _Problems) -> _Peaks:
        """The highest peak, and the highest that lies elsewhere."""
        (count,), d, effort = problems.rows.shape, len(self.free), problems.effort
        best = _Peaks(*(np.zeros((count, 2, *[d] * axes)) for axes in (0, 1, 2, 0)))
        heights, best.heights[:] = np.full((count, effort.most), -np.inf), -np.inf
        active, changes = np.arange(count), self._changes(problems)
        for first in range(0, effort.most, effort.batch):
            numbers = range(first, min(first + effort.batch, effort.most))
            values = starting_values(self.chain, numbers, changes[active])[..., self.free]
            starts = self._positions(values.clip(self._scales.low, self._scales.high))
            climbs = self._climbed(problems, active.repeat(len(numbers)), starts.reshape(-1, d))
            new = [getattr(climbs, name) for name in _Peaks._fields]
            found = _Peaks._make(each.reshape(-1, len(numbers), *each.shape[1:]) for each in new)
            heights[active, numbers.start : numbers.stop] = found.heights
            _keep_best(best, active, found)
            agreeing = heights[active, : numbers.stop] >= best.heights[active, :1] - _SAME_HEIGHT
            is_open = (agreeing.sum(axis=1) < effort.agreeing) & (changes[active] < effort.plenty)
            if not len(active := active[is_open]):
                break
        return best

    def _changes(self, problems: _Problems) -> Floats:
        tree, first, end = self.chain.tree, problems.rows.min(), problems.rows.max() + 1
        changes, sets = np.empty(end - first), np.empty(tree.n_nodes, dtype=np.int64)
        count_changes(tree.parent, tree.tips, problems.cells[first:end], sets, changes)
        return changes[problems.rows - first]

    def _saturate(self, problems: _Problems, positions: Floats, heights: Floats) -> None:
        """On the plateau where the tree is forgotten, a climb stops anywhere. Go to the bound."""
        scales, is_rate = self._scales, self.chain.uses[self.free] > 0
        values = self._values(positions)
        share = (values / scales.high * is_rate).max(axis=1)
        holds_a_rate = (problems.held >= 0) & is_rate[problems.held]
        rows = np.flatnonzero((share > 0.05) & (share < 1) & ~holds_a_rate)
        if len(rows):
            faster = np.where(is_rate, values[rows] / share[rows, None], values[rows])
            moved = np.where(is_rate, self._positions(faster), positions[rows])
            there = self._exact(problems.cells, problems.rows[rows], moved)
            is_level = there >= heights[rows] - _LEVEL
            positions[rows[is_level]], heights[rows[is_level]] = moved[is_level], there[is_level]


def _keep_best(best: _Peaks, owners: Ints, found: _Peaks) -> None:
    pooled = _Peaks._make(
        np.hstack([old[owners], new]) for old, new in zip(best, found, strict=True)
    )
    rows, top = np.arange(len(owners)), pooled.heights.argmax(axis=1)
    distances = np.abs(pooled.positions - pooled.positions[rows, top, None]).max(axis=2)
    others = np.where(distances > _SAME_PLACE, pooled.heights, -np.inf)
    chosen = np.column_stack([top, others.argmax(axis=1)])
    for kept, each in zip(best, pooled, strict=True):
        kept[owners] = each[rows[:, None], chosen]
    best.heights[owners, 1] = others.max(axis=1)
