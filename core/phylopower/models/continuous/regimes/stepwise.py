"""What the stepwise searches for optima and for rates have in common.

A shift is named by the node below its branch. It covers that whole branch and the clade, apart from
any clades with shifts of their own. A gain is twice the rise in log-likelihood.
"""

import string
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from phylopower.models.continuous.model import GaussianModel
from phylopower.models.family import Block
from phylopower.numerics.arrays import Bools, Floats, Ints
from phylopower.trees.clades import clade_at
from phylopower.trees.paint import CladeRegime, by_clade, keep_regimes
from phylopower.trees.painting_spec import PaintedClade, PaintingSpec
from phylopower.trees.tree import Tree

Gaussian = TypeVar("Gaussian", bound=GaussianModel)

BACKGROUND = "background"
MOST_SHIFTS = 50
# Shifts hide one another, so a search goes on for this many steps past its best score.
LOOK_AHEAD = 7
TIPS_PER_SHIFT = 4
_BY_CHANCE = 0.05
_SHORT = 0.002  # of the median branch's length


class Scope(NamedTuple):
    """What a search may find."""

    most_shifts: int
    smallest_regime: int  # in tips
    of_rates: bool  # and not of optima

    def steps(self, tree: Tree) -> int:
        return max(min(self.most_shifts, tree.n_tips // TIPS_PER_SHIFT), 1)

    def barred(self, tree: Tree) -> Bools:
        """Branches that would leave a regime too little of the tree to estimate it."""
        if not self.of_rates:
            return tree.is_tip & (tree.length == 0)
        # A tip's own rate needs some length, and could vanish if the root were put at its value.
        is_short = tree.length < _SHORT * np.median(tree.length[tree.length > 0])
        has_the_rest = tree.count_in_clades(tree.is_tip) == tree.n_tips - 1
        barred: Bools = tree.is_tip & (is_short | (tree.depth[tree.parent] == 0)) | has_the_rest
        return barred

    def branches(self, tree: Tree) -> Ints:
        """Where the first shift may lie."""
        tips = tree.count_in_clades(tree.is_tip)
        is_large = np.minimum(tips, tree.n_tips - tips) >= self.smallest_regime
        return np.flatnonzero(is_large & ~self.barred(tree))

    def penalties(self, tree: Tree) -> Floats:
        """By the number of shifts, from 0. The search's score is their gain less this.

        Each shift after the first pays what the best of all branches would seldom gain by chance:
        the critical value of a t test, with Bonferroni's correction.
        """
        from scipy.special import stdtrit  # slow to import, and a spec needs none of it

        freedom = tree.n_tips - 1 - np.arange(2, self.steps(tree) + 1)
        t = stdtrit(freedom, _BY_CHANCE / (2 * max(len(self.branches(tree)), 1)))
        return np.append([0.0, 0.0], np.cumsum(tree.n_tips * np.log1p(t**2 / freedom)))


class Found(NamedTuple):
    """For each data set, the shifts with the best score. There is at least one."""

    score: Floats
    nodes: Ints  # (data sets, steps), in the order found, and filled up with 0


class Additions(NamedTuple):
    """The most promising places for one more shift."""

    before: float  # the gain of the shifts that are there already
    nodes: Ints
    gains: Floats  # that each would add


class Search(ABC):
    """Of a one-regime model, which may have errors, or a clade with a rate of its own."""

    @abstractmethod
    def run(self, block: Block) -> Found: ...

    @abstractmethod
    def additions(self, y: Floats, given: Sequence[int], including: int, at: Floats) -> Additions:
        """`at` has the one-regime model's parameters, and says how large any errors are."""


def tip_spans(tree: Tree) -> Ints:
    """Shape (nodes, 2): each clade's first tip, and the one after its last."""
    nodes = np.arange(tree.n_nodes)
    return np.searchsorted(tree.tips, np.column_stack([nodes, nodes + tree.clade_size]))


def lettered(nodes: Sequence[int]) -> dict[int, str]:
    """A regime for each shift: A to Z, then AA, BB and so on."""
    letters = string.ascii_uppercase
    return {n: letters[i % len(letters)] * (1 + i // len(letters)) for i, n in enumerate(nodes)}


def with_regimes(tree: Tree, regimes: dict[int, str]) -> Tree:
    """`regimes` names the regime that each shift leads to."""
    # Clades that paint nothing come first, to put the regimes in the order given.
    clades = [CladeRegime(0, name, stem=False, descendants=False) for name in regimes.values()]
    clades += [CladeRegime(node, regimes[node]) for node in sorted(regimes)]
    return replace(tree, painting=by_clade(tree, clades, BACKGROUND))


def painting_spec(tree: Tree, regimes: dict[int, str]) -> PaintingSpec:
    clades = [
        PaintedClade(regime=regimes[node], tips=clade_at(tree, node).spanned_by)
        for node in sorted(regimes)
    ]
    return PaintingSpec(clades=clades, background=BACKGROUND)


def painted(null: Gaussian, regimes: dict[int, str]) -> Gaussian:
    """The model with these shifts."""
    if not regimes:
        return null
    spec = null.spec.model_copy(update={"painting": painting_spec(null.tree, regimes)})
    painting = with_regimes(null.tree, regimes).regimes
    in_order = keep_regimes(painting, range(len(painting.names)))
    return replace(null, spec=spec, tree=replace(null.tree, painting=in_order))
