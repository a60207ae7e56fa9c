"""Finding a painting's clades in a tree that may differ from the one that was painted."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from phylopower.errors import InputError, listing, located
from phylopower.io.dataset import Dataset
from phylopower.io.names.lookup import find_nodes, nodes_by_key
from phylopower.io.names.spelling import fold
from phylopower.io.trees.newick import parse_newick, write_newick
from phylopower.numerics.arrays import Ints
from phylopower.trees.paint import CladeRegime
from phylopower.trees.painting_spec import PaintedClade, PaintingSpec
from phylopower.trees.reshape import prune
from phylopower.trees.tree import Tree


class FoundClades(NamedTuple):
    clades: list[CladeRegime]  # one that is not found paints nothing
    lost: list[str]  # a sentence for each clade whose tips are there, but are no longer that clade


def find_clades(spec: PaintingSpec, tree: Tree, data: Dataset) -> FoundClades:
    """`tree` is one of the data's trees."""
    clades = spec.clades or []
    if spec.painted_on is not None:
        with located("The tree in 'painted_on'", "painted_on"):
            original = _parsed(spec.painted_on)
            placed = _at_nodes(clades, original)
    else:
        original = _with_named_tips(clades, tree, data)
        placed = _at_nodes(clades, original)
    if original is tree:
        return FoundClades(placed, [])
    return _in_other_tree(placed, original, tree, data.reading.drop_tips or [])


def pinned(spec: PaintingSpec, data: Dataset) -> str | None:
    """The present tree's topology, as a painting's `painted_on`. None if it names inner nodes."""
    clades = spec.clades or []
    tree = _with_named_tips(clades, data.tree, data)
    if not tree.is_tip[find_nodes(tree, _names(clades))].all():
        return None
    tree = prune(tree).without_inner_labels()
    return write_newick(Tree(tree.parent, np.full(tree.n_nodes, np.nan), tree.labels))


_parsed = lru_cache(maxsize=4)(parse_newick)  # every tree of a posterior sample asks for it


def _names(clades: list[PaintedClade]) -> list[str]:
    return [name for clade in clades for name in clade.tips]


def _with_named_tips(clades: list[PaintedClade], tree: Tree, data: Dataset) -> Tree:
    """The tree before 'drop_tips', if a clade is named by a tip that was dropped."""
    if data.reading.drop_tips and set(map(fold, _names(clades))) - nodes_by_key(tree).keys():
        return data.trees.before_dropping(tree)
    return tree


def _at_nodes(clades: list[PaintedClade], tree: Tree) -> list[CladeRegime]:
    nodes = iter(find_nodes(tree, _names(clades)))
    tops = [tree.common_ancestor([next(nodes) for _ in clade.tips]) for clade in clades]
    return [
        CladeRegime(top, clade.regime, clade.stem, clade.descendants)
        for top, clade in zip(tops, clades, strict=True)
    ]


def _in_other_tree(
    placed: list[CladeRegime], original: Tree, tree: Tree, dropped: list[str]
) -> FoundClades:
    """A clade is found if, among the tips that both trees have, it holds the same ones."""
    tips = dict(zip(map(fold, tree.tip_names), tree.tips.tolist(), strict=True))
    keys = list(map(fold, original.tip_names))
    place = np.full(original.n_nodes, -1)  # each of the original's tips, as a node of `tree`
    place[original.tips] = [tips.get(key, -1) for key in keys]
    shared = np.zeros(tree.n_nodes, dtype=bool)
    shared[place[place >= 0]] = True
    if not shared.any():
        raise InputError("The painting was made on a tree that shares no tip with this one.")
    shared_below = tree.count_in_clades(shared)

    # A tip that is gone without 'drop_tips' may have been renamed, if the tree has new tips.
    asked = set(map(fold, dropped))
    gone = np.zeros(original.n_nodes, dtype=bool)
    gone[original.tips] = [key not in tips and key not in asked for key in keys]
    doubtful = (original.count_in_clades(gone) > 0) & (shared_below[0] < tree.n_tips)

    found = FoundClades([], [])
    for node, regime, stem, descendants in placed:
        inside = node + np.flatnonzero(place[node : node + original.clade_size[node]] >= 0)
        clade_regime, fault = CladeRegime(0, regime, stem=False, descendants=False), None
        top = tree.common_ancestor(place[inside]) if len(inside) else None
        if top is not None and shared_below[top] > len(inside):
            others = np.setdiff1d(_tips_below(tree, top), place[inside])
            fault = (
                "is not in this tree: here the smallest clade with those tips also holds "
                f"{_listed(tree, others[shared[others]])}"
            )
        elif doubtful[node] and (
            top is None or (top > 0 and shared_below[tree.parent[top]] == len(inside))
        ):
            below = _tips_below(original, node)
            fault = (
                f"cannot be placed: this tree lacks {_listed(original, below[gone[below]])}, "
                "and has new tips that may belong to the clade"
            )
        elif top is not None and original.common_ancestor(inside) == node:
            clade_regime = CladeRegime(top, regime, stem, descendants)
        elif top is not None and descendants:
            # The stem has joined a branch within the clade, and takes that branch's regime.
            clade_regime = CladeRegime(top, regime)
        found.clades.append(clade_regime)
        if fault:
            members = _listed(original, _tips_below(original, node))
            found.lost.append(f"The clade painted '{regime}' ({members}) {fault}.")
    return found


def _tips_below(tree: Tree, node: int) -> Ints:
    return node + np.flatnonzero(tree.is_tip[node : node + tree.clade_size[node]])


def _listed(tree: Tree, nodes: Ints) -> str:
    return listing([tree.labels[node] for node in nodes.tolist()], 3)
