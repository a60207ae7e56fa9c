"""A rooted tree as flat arrays in preorder."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from phylopower.numerics.arrays import Bools, Floats, Ints

Ultrametric = Literal["exact", "rounded", "no"]

EXACT_SPREAD = 1e-8
ROUNDED_SPREAD = 1e-3
ROOTING_REMEDY = (
    "Name the tips of an 'outgroup' to root the tree on their branch, or set 'rooted' to true "
    "if its root is right as written."
)


@dataclass(frozen=True, eq=False)
class Painting:
    """The regime of every point of a tree, as segments of branches.

    Segments are sorted by branch, and within a branch run from the root towards the tips. Every
    node has at least one; the root's single segment gives the root's regime.
    """

    names: tuple[str, ...]
    branch: Ints  # the node below the segment
    regime: Ints  # an index into `names`
    share: Floats  # of the branch's length

    @staticmethod
    def of_branches(names: Sequence[str], regime: Ints) -> "Painting":
        """One regime for each node, which covers the whole branch above it."""
        return Painting(tuple(names), np.arange(len(regime)), regime, np.ones(len(regime)))

    @staticmethod
    def of_segments(names: Sequence[str], branch: Ints, regime: Ints, span: Floats) -> "Painting":
        """From each segment's length. The segments of a branch of no length get equal shares."""
        span = np.where(np.bincount(branch, span)[branch] == 0, 1.0, span)
        return Painting(tuple(names), branch, regime, span / np.bincount(branch, span)[branch])

    @property
    def at_nodes(self) -> Ints:
        """The regime at the tipward end of each branch."""
        return self.regime[np.append(self.branch[1:] != self.branch[:-1], True)]


@dataclass(frozen=True, eq=False)
class Tree:
    """Node 0 is the root, and the clade of node i is the range `i : i + clade_size[i]`.

    Polytomies and one-child nodes are allowed. Per-tip arrays everywhere follow `tips`.
    """

    parent: Ints  # -1 for the root
    length: Floats  # of the branch above each node; 0 for the root
    labels: tuple[str, ...]  # "" for an unlabelled node
    painting: Painting | None = None
    arbitrary_root: bool = False  # the tree is unrooted, and node 0 is only where its file began

    def __reduce__(self) -> tuple[Any, ...]:
        # Leaves out cached properties, which would bloat tasks and change their hashes.
        return Tree, tuple(getattr(self, field.name) for field in fields(self))

    @property
    def n_nodes(self) -> int:
        return len(self.parent)

    @property
    def n_tips(self) -> int:
        return len(self.tips)

    @cached_property
    def n_children(self) -> Ints:
        return np.bincount(self.parent[1:], minlength=self.n_nodes)

    @cached_property
    def is_tip(self) -> Bools:
        return self.n_children == 0

    @cached_property
    def tips(self) -> Ints:
        return np.flatnonzero(self.is_tip)

    @cached_property
    def tip_names(self) -> list[str]:
        return [self.labels[tip] for tip in self.tips.tolist()]

    @cached_property
    def depth(self) -> Floats:
        """The distance of each node from the root."""
        return self.sum_from_root(self.length)

    @cached_property
    def height(self) -> float:
        """The longest path from the root to a tip."""
        return float(self.depth[self.tips].max())

    @property
    def total_length(self) -> float:
        return float(self.length.sum())

    @cached_property
    def clade_size(self) -> Ints:
        """The number of nodes in each clade, its own node included."""
        size, parent = [1] * self.n_nodes, self.parent.tolist()
        for node in range(self.n_nodes - 1, 0, -1):
            size[parent[node]] += size[node]
        return np.array(size)

    @property
    def tip_spread(self) -> float:
        """The range of the tips' depths, as a share of the height."""
        return float(np.ptp(self.depth[self.tips]) / self.height) if self.height > 0 else 0.0

    @property
    def ultrametric(self) -> Ultrametric:
        spread = self.tip_spread
        return "exact" if spread < EXACT_SPREAD else "rounded" if spread < ROUNDED_SPREAD else "no"

    @property
    def regimes(self) -> Painting:
        """The painting, or else one nameless regime."""
        return self.painting or Painting.of_branches([""], np.zeros(self.n_nodes, dtype=np.int64))

    def sum_from_root(self, values: Any) -> Any:
        """For each node, the sum of `values` over its path from the root."""
        total, parent = values.tolist(), self.parent.tolist()
        for node in range(1, self.n_nodes):
            total[node] += total[parent[node]]
        return np.array(total)

    @property
    def looks_unrooted(self) -> bool:
        """If the tips are all equally far from the root, it is trusted whatever the file says."""
        return self.arbitrary_root and self.ultrametric == "no"

    def count_in_clades(self, marked: Any) -> Any:
        """For each node, how many marked nodes its clade holds. Marks may also be amounts."""
        before = np.concatenate(([0], np.cumsum(marked)))
        return before[np.arange(self.n_nodes) + self.clade_size] - before[:-1]

    def common_ancestor(self, nodes: Sequence[int] | Ints) -> int:
        first, last = int(min(nodes)), int(max(nodes))
        ends = np.arange(first + 1) + self.clade_size[: first + 1]
        return int(np.flatnonzero(ends > last)[-1])

    def without_inner_labels(self) -> "Tree":
        labels = zip(self.labels, self.is_tip.tolist(), strict=True)
        return replace(self, labels=tuple(label if is_tip else "" for label, is_tip in labels))

    def scaled(self, factor: float) -> "Tree":
        return replace(self, length=self.length * factor)
