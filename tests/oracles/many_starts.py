"""A trait model's maximum by brute force: many random starts, and finite differences.

It shares the pruning pass with the product, whose likelihoods are checked against dense matrices.
It shares neither the gradient, the optimiser nor the choice of starts.
"""

import math

import numpy as np

from phylopower.models.continuous.pruning import factor
from phylopower.models.continuous.replay import GENERAL, log_likelihood, next_replayed
from phylopower.models.continuous.search import axis_table, value_at
from phylopower.numerics.axes import Axis
from phylopower.numerics.kernels import inner_kernel, kernel
from phylopower.numerics.lanes import WIDTH, if_less, load
from phylopower.numerics.optimiser import Tolerances, climb_within, optimiser

TOLERANCES = Tolerances(1e-4, 1e-7, last_gain=1e-6, same_peak=0.1, most_steps=100)


@inner_kernel
def _objective(problem, positions):
    layout, search, work, y, rows = problem
    for lane in range(WIDTH):
        for entry in range(len(search.vector)):
            work.points[entry, lane] = search.vector[entry]
        for axis in range(len(positions)):
            value = value_at(search.axes, axis, positions[axis, lane])
            work.points[search.searched[axis], lane] = value
    factor(layout, search.place, work)
    next_replayed(layout, work, y, rows, 0, 0, GENERAL)
    log_likelihood(work, 0, search.limits, 0, -1, 0.0, work.spare)
    # A design that has lost rank gives only rounding error.
    return if_less(1e-9, load(work.totals, (1,)), load(work.spare, (0,)), -math.inf)


_climb = optimiser(_objective)


@kernel
def _highest(problem, climb, starts):
    best, place = -math.inf, starts[0]
    for start in starts:
        value, _ = _climb(problem, climb, start, place, best)
        if value > best:
            best, place = value, start
    return best


def maxima(model, data, starts):
    """Half of the starts lie anywhere within the bounds, and half have moderate variances."""
    fitter, rng = model.fitter(), np.random.default_rng(0)
    search, (y, rows) = fitter._search(None), fitter.block(data)
    axes = axis_table([Axis(*row[:3], max(row[3], 0.0)) for row in search.axes])
    low, high = axes[:, 4:].T.copy()
    points = rng.uniform(low, high, (len(rows), starts, len(low)))
    moderate = rng.normal(0, 3, points[:, ::2].shape).clip(low, high)
    points[:, ::2] = np.where(search.searched < fitter.layout.shapes, points[:, ::2], moderate)
    given = fitter.layout, search._replace(axes=axes), fitter.work, y
    climb = climb_within(low, high, TOLERANCES)
    return np.array([_highest((*given, rows[r : r + 1]), climb, points[r]) for r in rows])
