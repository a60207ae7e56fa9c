"""Every branch of a tree and what an analysis found there, for the tree viewer."""

import math
from collections.abc import Collection, Mapping

import numpy as np
from pydantic import Field

from phylopower.numerics.arrays import Floats
from phylopower.schema import Schema
from phylopower.trees.painting_spec import PaintingSpec
from phylopower.trees.tree import Tree

MOST_TIPS = 50_000  # a larger tree would add many megabytes to its result
_DIGITS = 7  # of the largest number in a list


class Change(Schema):
    """A change of regime within the branch above a node."""

    node: int
    at: float
    """The share of the branch that lies before it."""
    before: int
    """The regime up to this point."""


class WholeTree(Schema):
    """Nodes are in preorder, from the root. Each list has an entry for each node."""

    parent: list[int]
    length: list[float]
    labels: list[str]
    """The tips' names, and "" for the other nodes."""
    regimes: list[str] = Field(default=[])
    """The names of the regimes or states."""
    regime: list[int] | None = None
    """Which of them each branch has at its tipward end."""
    changes: list[Change] = Field(default=[])
    probabilities: list[list[float]] | None = None
    """The probability of each regime or state."""
    values: list[float] | None = None
    """A number that colours the branch, in place of its regime."""
    pins: dict[int, str] = Field(default={})
    """Labels for some branches, by node."""
    crowns: list[int] = Field(default=[])
    """The pins that mark their node, and not the branch above it."""


class TreeView(Schema):
    """What a figure hands to the tree viewer."""

    key: str
    """Tells it from the report's other trees."""
    caption: str
    tree: WholeTree
    scale_title: str = ""
    painting: PaintingSpec | None = None
    """What saving it as a painting stores. By default that is worked out from the tree."""


def whole_tree(
    tree: Tree,
    *,
    values: Floats | None = None,
    pins: Mapping[int, str] | None = None,
    crowns: Collection[int] = (),
    probabilities: Floats | None = None,
) -> WholeTree:
    """`probabilities` has shape (nodes, regimes), in the order of the tree's painting."""
    painting = tree.painting if values is None else None
    return WholeTree(
        parent=tree.parent.tolist(),
        length=_rounded(tree.length),
        labels=list(tree.without_inner_labels().labels),
        regimes=list(painting.names) if painting else [],
        regime=painting.at_nodes.tolist() if painting else None,
        changes=_changes(tree) if painting else [],
        probabilities=None if probabilities is None else np.round(probabilities, 3).tolist(),
        values=None if values is None else _rounded(values),
        pins=dict(pins or {}),
        crowns=sorted(crowns),
    )


def _rounded(values: Floats) -> list[float]:
    largest = float(np.abs(values).max()) or 1.0
    rounded: list[float] = np.round(values, _DIGITS - math.ceil(math.log10(largest))).tolist()
    return rounded


def _changes(tree: Tree) -> list[Change]:
    branch, regime, share = tree.regimes.branch, tree.regimes.regime, tree.regimes.share
    ends = np.cumsum(share)
    ends -= (ends - share)[np.searchsorted(branch, branch)]
    within = np.flatnonzero((branch[1:] == branch[:-1]) & (regime[1:] != regime[:-1]))
    return [Change(node=branch[i], at=round(ends[i], 4), before=regime[i]) for i in within.tolist()]
