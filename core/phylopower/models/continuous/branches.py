"""The one form that every model's variances and means take, and the order of the pruning pass."""

from typing import NamedTuple

import numpy as np

from phylopower.numerics.arrays import Floats, Ints
from phylopower.trees.tree import Tree


class Terms(NamedTuple):
    """Functions of the shape parameter x, one for each branch or segment:

    (base + slope (x - origin)) exp(growth x) exprel(span x),    exprel(t) = (exp(t) - 1) / t
    """

    base: Floats
    slope: Floats | float = 0.0
    growth: Floats | float = 0.0
    span: Floats | float = 0.0
    origin: float = 0.0

    def table(self) -> Floats:
        """Shape (terms, 4), without the origin."""
        return np.column_stack(np.broadcast_arrays(*self[:4]))


class Variance(NamedTuple):
    """What each branch, or each segment of one, adds to the variance. Sorted by node."""

    node: Ints
    rate: Ints  # which of the model's rates multiplies it
    terms: Terms
    pull: Ints  # its alpha, where regimes differ in that; otherwise this is empty
    times: Ints = np.zeros(0, np.int64)  # with `pull` only: an alpha that multiplies it, or -1


class Design(NamedTuple):
    """What each mean parameter adds to the expected trait, as terms sorted by node."""

    node: Ints
    column: Ints
    terms: Terms
    # Each column is held divided by exp(-gap x), so that it never underflows.
    gap: Floats
    # The columns shrink in proportion to x near 0, so the means grow as 1 / x.
    vanishes: bool = False
    segment: Ints | int = -1  # of the painting, for a term that is a pull towards an optimum

    def with_columns(self, tips: Ints, values: Floats) -> "Design":
        """Further columns that do not depend on x. `values` has shape (tips, columns)."""
        count = values.shape[1]
        node = np.append(self.node, tips.repeat(count))
        column = np.append(self.column, np.tile(len(self.gap) + np.arange(count), len(tips)))
        table = np.vstack([self.terms.table(), Terms(values.ravel()).table()])
        segment = np.append(np.broadcast_to(self.segment, len(self.node)), np.full(values.size, -1))
        order, gap = np.argsort(node, kind="stable"), np.append(self.gap, np.zeros(count))
        terms = Terms(*table[order].T)
        return Design(node[order], column[order], terms, gap, self.vanishes, segment[order])


class Layout(NamedTuple):
    """A model on a tree, as the kernels read it.

    Nodes are visited in reverse preorder, with the finished clades on a stack. Each child after
    the first merges into the slot below its own; so does the root, into slot 0, which holds
    zeros. That makes one merge, and one contrast, for each tip.
    """

    # (nodes, 5): slot, tip or -1, whether it merges, its first design term, its first variance term
    nodes: Ints
    merges: Ints  # (tips, 3): the lower slot; the tip that each operand is, or -1
    shapes: int  # how many entries of a parameter vector come before the rates
    rates: int
    variance: Floats  # (variance terms, 4): see Terms
    origin: float
    rate: Ints  # (variance terms,): the entry of the vector that multiplies each
    pull: Ints  # (variance terms,) or empty: see Variance
    times: Ints  # likewise
    excess: Floats  # (nodes,): how much deeper its nearest tip lies than its merged siblings'
    known: Floats  # (tips,): known error variances
    design: Floats  # (design terms, 4): see Terms
    columns: Ints  # (design terms,)
    segments: Ints  # (design terms,): see Design
    gap: Floats  # (means,)
    vanishes: bool
    is_level: bool  # whether every h is 1: see `pruning`
    is_one_mean: bool  # whether all tips share a mean that cancels in every contrast but the root's


def nearest_tips(tree: Tree) -> tuple[Floats, Floats]:
    """For each node the depth of its clade's shallowest tip, and `Layout.excess`."""
    if tree.tip_spread < 1e-13:
        return np.full(tree.n_nodes, tree.height), np.zeros(tree.n_nodes)
    reach = np.where(tree.is_tip, tree.depth, np.inf).tolist()
    excess, parent = [0.0] * tree.n_nodes, tree.parent.tolist()
    for node in range(tree.n_nodes - 1, 0, -1):
        siblings = reach[parent[node]]
        excess[node] = reach[node] - siblings if siblings < np.inf else 0.0
        reach[parent[node]] = min(siblings, reach[node])
    return np.array(reach), np.array(excess)


def lay_out(
    tree: Tree, variance: Variance, rates: int, design: Design, excess: Floats, known: Floats
) -> Layout:
    """The tree has no one-child nodes. With its largest clades last, the stack stays shallow."""
    end = np.arange(tree.n_nodes) + tree.clade_size
    merges = end != end[tree.parent]
    merges[0] = True
    slot = tree.sum_from_root(merges.astype(np.int64))
    tip = np.where(tree.is_tip, np.cumsum(tree.is_tip) - 1, -1)
    merging = np.flatnonzero(merges)[::-1]
    bare_tip = np.append(np.where(merges, -1, tip), -1)
    firsts = [np.searchsorted(each.node, np.arange(tree.n_nodes)) for each in (design, variance)]
    shapes, variances, means = 1, variance.terms.table(), design.terms.table()
    if len(variance.pull):
        # How much has faded by the tips then depends on every alpha, so the kernel works it out.
        shapes, variances[:, 2], means[:, 2] = int(variance.pull.max()) + 1, 0.0, 0.0
        design = design._replace(gap=np.zeros(len(design.gap)), vanishes=False)
    is_level = not (len(variance.pull) or excess.any())
    is_shared = np.array_equal(design.node, tree.tips) and bool((means == means[0]).all())
    return Layout(
        nodes=np.column_stack([slot, tip, merges, *firsts]),
        merges=np.column_stack([slot[merging] - 1, bare_tip[end[merging]], tip[merging]]),
        shapes=shapes,
        rates=rates,
        variance=variances,
        origin=variance.terms.origin,
        rate=shapes + variance.rate,
        pull=variance.pull,
        times=variance.times,
        excess=excess,
        known=known,
        design=means,
        columns=design.column,
        segments=np.full(len(design.node), design.segment),
        gap=design.gap,
        vanishes=design.vanishes,
        is_level=is_level,
        is_one_mean=is_level and is_shared and len(design.gap) == 1,
    )
