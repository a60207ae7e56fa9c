"""The Gaussian likelihood by pruning (Felsenstein 1973), at sixteen parameter values at once.

A finished clade is one observation z of its node's state, with variance u. Two clades merge into
one, and give off an independent standard normal contrast:

    D = h2^2 u1 + h1^2 u2        contrast = (h2 z1 - h1 z2) / sqrt(D)
    u = u1 u2 / D                z = (h1 u2 z1 + h2 u1 z2) / D

h is 1, except under OU on a tree with fossil tips, where the clade whose nearest tip lies deeper
has h = exp(-alpha excess); where regimes differ in alpha, depth is the integral of alpha over
time. The weights do not depend on the data. So `factor` finds them once,
with the log determinant and the QR factors of the whitened design, and `replay` applies them to
each replicate in a few multiply-adds a tip. `unwhiten` runs them backwards, to simulate.

Data have shape (tiles, tips, WIDTH): replicate r is lane r % WIDTH of tile r // WIDTH.
A parameter vector is the shape parameters, the rates, the error variance, a scale that multiplies
the whole covariance, and the means. The last two kinds are solved in closed form.
"""

import math
from typing import NamedTuple

import numpy as np

from phylopower.models.continuous.branches import Layout
from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.kernels import inline_kernel, inner_kernel, lean_kernel
from phylopower.numerics.lanes import (
    Lanes,
    aligned,
    clamp,
    exp,
    exprel,
    fill,
    if_less,
    load,
    log,
    sqrt,
    store,
)

GROUP = 32  # replicates replayed together; their stacks stay in the first-level cache
ABREAST = 4  # of those, how many are held in registers at a time
RUN = 16  # merges whose weights stay in that cache while every replicate takes them
LARGEST_GAP = 200.0  # keeps the optimum of a regime that no tip remembers finite


class Work(NamedTuple):
    """Scratch space. The last axis of each array holds the lanes."""

    points: Floats  # (parameters,): the input of `factor`
    weights: Floats  # (tips, 4): contrast = w0 z1 + w1 z2, and z = w2 z1 + w3 z2
    basis: Floats  # (means, tips): Q
    triangle: Floats  # (means, means): R
    inverse: Floats  # (2, means, means): see `invert`
    shrink: Floats  # (means,): from a mean parameter to the coefficient of its scaled column
    totals: Floats  # (2,): the log determinant, and how far the design is from losing rank
    spread: Floats  # (slots,): u
    stack: Floats  # (slots, GROUP or means): z
    contrasts: Floats  # (RUN, ABREAST)
    sums: Floats  # (1 + means, GROUP): the contrasts' sum of squares, and their projections on Q
    solved: Floats  # (1 + means,): the scale, and the coefficients
    spare: Floats  # (2,): the second is kept at 0
    # Only where regimes differ in alpha: the integral of alpha down to the nearest tip, ...
    faded: Floats  # (variance terms,): from the end of each segment
    excess: Floats  # (nodes,): less that of its merged siblings
    # Empty unless a gradient is wanted: see `_term`. The design's terms follow the variance's.
    curves: Floats  # (terms, 2)
    rows: Ints  # (GROUP,), without lanes: the replicates to replay


def workspace(layout: Layout) -> Work:
    tips, means, slots = len(layout.known), len(layout.gap), int(layout.nodes[:, 0].max()) + 1
    return Work(
        points=aligned(layout.shapes + layout.rates + 2 + means),
        weights=aligned(tips, 4),
        basis=aligned(means, tips),
        triangle=aligned(means, means),
        inverse=aligned(2, means, means),
        shrink=aligned(means),
        totals=aligned(2),
        spread=aligned(slots),
        stack=aligned(slots, max(GROUP, means)),
        contrasts=aligned(RUN, ABREAST),
        sums=aligned(1 + means, GROUP),
        solved=aligned(1 + means),
        spare=aligned(2),
        faded=aligned(len(layout.pull)),
        excess=aligned(len(layout.nodes) if len(layout.pull) else 0),
        curves=aligned(0, 2),
        rows=np.empty(GROUP, np.int64),
    )


@inline_kernel
def _term(
    table: Floats, row: int, x: Lanes, origin: float, weight: Lanes, curves: Floats, at: int
) -> Lanes:
    """`weight` times a row of `Terms`.

    If that is not linear in x, `curves[at]` keeps the product of the other factors, and the exprel.
    """
    growth, span = table[row, 2], table[row, 3]
    if growth != 0.0:
        weight *= exp(x * growth)
    if span != 0.0:
        relative = exprel(x * span)
        weight *= relative
        if len(curves):
            store(curves, (at, 1), relative)
    if len(curves) and (growth != 0.0 or span != 0.0):
        store(curves, (at, 0), weight)
    return weight * (table[row, 0] + table[row, 1] * (x - origin))


@inner_kernel
def _fade(layout: Layout, place: Ints, work: Work) -> None:
    """Fill `work.faded` and `work.excess`, and put each column's gap in `work.shrink`."""
    nodes, spread, last = layout.nodes, work.spread, len(layout.pull)
    for node in range(len(nodes) - 1, -1, -1):
        slot = nodes[node, 0]
        faded = fill(0.0) if nodes[node, 1] >= 0 else load(spread, (slot,))
        for term in range(last - 1, nodes[node, 4] - 1, -1):
            store(work.faded, (term,), faded)
            faded += load(work.points, (layout.pull[term],)) * layout.variance[term, 0]
        last = nodes[node, 4]
        if nodes[node, 2] and node > 0:
            siblings = load(spread, (slot - 1,))
            store(work.excess, (node,), faded - siblings)
            store(spread, (slot - 1,), clamp(faded, 0.0, siblings))
        else:
            store(spread, (slot,), faded)
    for k in range(len(place)):
        store(work.shrink, (k,), math.inf)
    for term in range(len(layout.columns)):
        at, segment = (place[layout.columns[term]],), layout.segments[term]
        faded = load(work.faded, (segment,)) if segment >= 0 else fill(0.0)
        store(work.shrink, at, clamp(faded, 0.0, load(work.shrink, at)))


@lean_kernel
def factor(layout: Layout, place: Ints, work: Work) -> None:
    """Prune at `work.points`. Mean parameter k becomes column `place[k]` of the QR factors."""
    nodes, known, points, weights = layout.nodes, layout.known, work.points, work.weights
    basis, spread, stack = work.basis, work.spread, work.stack
    means, pulls_differ, curves = len(place), len(layout.pull) > 0, work.curves
    x, error = load(points, (0,)), load(points, (layout.shapes + layout.rates,))
    if pulls_differ:
        _fade(layout, place, work)
    else:
        for k in range(means):
            store(work.shrink, (place[k],), x * layout.gap[k])
    product, log_det = fill(1.0), fill(0.0)
    merge, last_term, last_variance = 0, len(layout.columns), len(layout.rate)
    for node in range(len(nodes) - 1, -1, -1):
        slot, tip = nodes[node, 0], nodes[node, 1]
        u2 = fill(0.0)
        for term in range(nodes[node, 4], last_variance):
            rate = load(points, (layout.rate[term],))
            if pulls_differ:
                x = load(points, (layout.pull[term],))
                if tip < 0 or term < last_variance - 1:  # nothing fades after a tip
                    rate *= exp(load(work.faded, (term,)) * -2.0)
                if len(layout.times) and layout.times[term] >= 0:
                    rate *= load(points, (layout.times[term],))
            u2 += _term(layout.variance, term, x, layout.origin, rate, curves, term)
        if tip >= 0:
            u2 += error + known[tip]
            for k in range(means):
                store(stack, (slot, k), 0.0)
        else:
            u2 += load(spread, (slot,))
        for term in range(nodes[node, 3], last_term):
            column, segment, left = place[layout.columns[term]], layout.segments[term], fill(1.0)
            if pulls_differ and segment >= 0:
                x = load(points, (layout.pull[segment],))
                left = exp(load(work.shrink, (column,)) - load(work.faded, (segment,)))
            added = _term(layout.design, term, x, 0.0, left, curves, len(layout.rate) + term)
            store(stack, (slot, column), load(stack, (slot, column)) + added)
        last_term, last_variance = nodes[node, 3], nodes[node, 4]
        if not nodes[node, 2]:
            store(spread, (slot,), u2)
            continue
        u1, h1, h2 = load(spread, (slot - 1,)), fill(1.0), fill(1.0)
        if pulls_differ or layout.excess[node] != 0.0:
            excess = load(work.excess, (node,)) if pulls_differ else x * layout.excess[node]
            decay = exp(if_less(excess, 0.0, excess, 0.0 - excess))
            h1, h2 = if_less(excess, 0.0, decay, 1.0), if_less(excess, 0.0, 1.0, decay)
        total = h2 * h2 * u1 + h1 * h1 * u2
        inverse = 1.0 / total
        root = sqrt(inverse)
        w0, w1, w2, w3 = h2 * root, 0.0 - h1 * root, h1 * u2 * inverse, h2 * u1 * inverse
        store(weights, (merge, 0), w0)
        store(weights, (merge, 1), w1)
        store(weights, (merge, 2), w2)
        store(weights, (merge, 3), w3)
        for k in range(means):
            z1, z2 = load(stack, (slot - 1, k)), load(stack, (slot, k))
            store(basis, (k, merge), w0 * z1 + w1 * z2)
            store(stack, (slot - 1, k), w2 * z1 + w3 * z2)
        store(spread, (slot - 1,), u1 * u2 * inverse)
        product *= total
        merge += 1
        if merge % 4 == 0 or node == 0:
            log_det += log(product)
            product = fill(1.0)
    store(work.totals, (0,), log_det)
    store(spread, (0,), 0.0)
    for k in range(means):
        store(stack, (0, k), 0.0)
        store(work.shrink, (k,), exp(clamp(0.0 - load(work.shrink, (k,)), -LARGEST_GAP, 0.0)))
    _orthogonalise(basis, work.triangle, work.totals)


@inline_kernel
def _dot(basis: Floats, j: int, k: int) -> Lanes:
    total = fill(0.0)
    for merge in range(basis.shape[1]):
        total += load(basis, (j, merge)) * load(basis, (k, merge))
    return total


@inner_kernel
def _orthogonalise(basis: Floats, triangle: Floats, totals: Floats) -> None:
    """Gram-Schmidt, twice over, which keeps Q orthogonal however close the columns lie."""
    independence = fill(1.0)
    for k in range(len(basis)):
        before = sqrt(_dot(basis, k, k))
        for sweep in range(2):
            for j in range(k):
                overlap = _dot(basis, j, k)
                store(triangle, (j, k), overlap + load(triangle, (j, k)) if sweep else overlap)
                for merge in range(basis.shape[1]):
                    rest = load(basis, (k, merge)) - overlap * load(basis, (j, merge))
                    store(basis, (k, merge), rest)
        norm = sqrt(_dot(basis, k, k)) if k else before
        independence = clamp(norm / before, 0.0, independence)
        inverse = if_less(1e-14 * before, norm, 1.0 / norm, 0.0)
        store(triangle, (k, k), norm)
        for merge in range(basis.shape[1]):
            store(basis, (k, merge), load(basis, (k, merge)) * inverse)
    store(totals, (1,), independence)


@inner_kernel
def invert(work: Work) -> None:
    """Row k of the first table is g, that row of R's inverse times R[k, k].

    The second has g[c] / (g[k]^2 + ... + g[c]^2): see `log_likelihood`.
    """
    triangle, inverse = work.triangle, work.inverse
    for k in range(len(triangle)):
        store(inverse, (0, k, k), 1.0)
        squares = fill(1.0)
        for c in range(k + 1, len(triangle)):
            g, pivot = fill(0.0), load(triangle, (c, c))
            for j in range(k, c):
                g -= load(inverse, (0, k, j)) * load(triangle, (j, c))
            g = if_less(0.0, pivot, g / pivot, 0.0)
            squares += g * g
            store(inverse, (0, k, c), g)
            store(inverse, (1, k, c), g / squares)
