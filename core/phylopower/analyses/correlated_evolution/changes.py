"""The changes that the evidence rests on: how many there are, and which matters most.

A polytomy leaves the order of its splits open, so those of its branches that make the same change
may have inherited it from one ancestor. They count as one change.
"""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phylopower.analyses.correlated_evolution.spec import Changes
from phylopower.analyses.correlated_evolution.statistic import Delta
from phylopower.models.discrete.cells import is_single, tips_in_clades, unknown
from phylopower.models.discrete.pagel import PagelModel, own_cells
from phylopower.models.diversification.polytomies import without_length
from phylopower.numerics.arrays import Bools, Floats, Ints
from phylopower.trees.paint import fewest_changes
from phylopower.trees.tree import Tree

REFITTED = 16  # the changes that seem to matter most, for which the models are fitted again
SECONDS_A_TIP = 2e-5  # of `fewest_states`
_NOTHING = unknown(4)

Change = tuple[int, ...]  # the nodes below it: one, or several that leave the same polytomy


class Side(NamedTuple):
    """A change parts the species in two. This is the part that has fewer with data."""

    nodes: Change
    outside: bool

    def tips(self, tree: Tree) -> Bools:
        is_inside = np.zeros(tree.n_nodes, dtype=bool)
        for node in self.nodes:
            is_inside[node : node + tree.clade_size[node]] = True
        return np.asarray(is_inside[tree.tips] != self.outside)

    def left_out_of(self, model: PagelModel) -> PagelModel:
        return replace(model, cells=np.where(self.tips(model.tree), _NOTHING, model.data))


def _splits(tree: Tree) -> Ints:
    """For each node, the split that it descends from. The parts of a polytomy make one split."""
    splits, is_unresolved = tree.parent.clip(0), without_length(tree) & ~tree.is_tip
    for node in np.flatnonzero(is_unresolved[splits]).tolist():
        splits[node] = splits[splits[node]]
    return splits


def fewest_states(model: PagelModel) -> Ints:
    """Shape (characters, nodes): each character's history with the fewest changes."""
    tree, splits = model.tree, _splits(model.tree)
    given = np.full((2, tree.n_nodes, 1), -1)
    for which in 0, 1:
        cells = own_cells(model.data, which)
        given[which, tree.tips, 0] = np.where(is_single(cells), cells - 1, -1)
    return np.array([fewest_changes(tree, each, 2, splits)[0][:, 0] for each in given])


def changed(tree: Tree, states: Ints) -> Bools:
    """Whether each character changes on the branch above each node."""
    return np.asarray(states != states[:, tree.parent.clip(0)])


def changes_of(tree: Tree, states: Ints) -> list[list[Change]]:
    """For each character."""
    splits, found = _splits(tree), []
    for where in changed(tree, states):
        by_split = defaultdict[int, list[int]](list)
        for node in np.flatnonzero(where).tolist():
            by_split[splits[node]].append(node)
        found.append([tuple(nodes) for nodes in by_split.values()])
    return found


def counted_changes(model: PagelModel, states: Ints) -> list[Changes]:
    return [
        Changes(
            character=character.name,
            states=list(character.states),
            changes=len(changes),
            origins=np.bincount(own[[nodes[0] for nodes in changes]], minlength=2).tolist(),
            in_polytomies=sum(len(nodes) > 1 for nodes in changes),
        )
        for character, own, changes in zip(
            model.characters, states, changes_of(model.tree, states), strict=True
        )
    ]


def most_influential(null: PagelModel, states: Ints, values: list[Floats]) -> Side:
    """Of the changes, the one without whose species δ is smallest.

    `values` are those of the independent and the dependent fit. At these, one pass over the tree
    tells what every branch adds to δ, and only the likeliest need to be fitted again.
    """
    tree, (first, second) = null.tree, changes_of(null.tree, states)
    changes = sorted({*first, *second})
    nodes, starts = np.concatenate(changes), np.cumsum([0, *map(len, changes[:-1])])

    def below(tips: Bools) -> Ints:
        return np.asarray(np.add.reduceat(tips_in_clades(tree, tips)[nodes], starts))

    inside, total = below(null.data != _NOTHING), null.observations
    outside, ends_variation = 2 * inside > total, np.zeros(len(changes), dtype=bool)
    sizes, sides = np.minimum(inside, total - inside), list(map(Side, changes, outside.tolist()))
    for which, cell in np.ndindex(2, 2):
        shows = own_cells(null.data, which) == cell + 1
        ends_variation |= below(shows) == np.where(outside, 0, shows.sum())
    if ends_variation.any():
        return sides[int(np.where(ends_variation, sizes, -1).argmax())]
    is_most = 2 * tips_in_clades(tree, null.data != _NOTHING) > total
    gains = _added(null.depending(), values[1], is_most) - _added(null, values[0], is_most)
    # What several branches add is no sum of their parts, so those with the most species are tried.
    is_lone = np.array([len(each) == 1 for each in changes])
    by_gain = np.argsort(-gains[nodes[starts]].round(9), kind="stable")
    by_size = np.argsort(-sizes, kind="stable")
    likeliest = [*by_gain[is_lone[by_gain]][:REFITTED], *by_size[~is_lone[by_size]][:REFITTED]]
    deltas = Delta(null).of_cells(np.array([sides[i].left_out_of(null).data for i in likeliest]))
    return sides[int(likeliest[np.nan_to_num(deltas, nan=np.inf).round(6).argmin()])]


def _added(model: PagelModel, values: Floats, outside: Bools) -> Floats:
    """For each branch, the log of the chance of the tips on one side, given those on the other."""
    from phylopower.models.discrete.messages import messages  # which loads the kernels

    seen = messages(model.chain, values, model.data)
    unseen = messages(model.chain, values, np.full_like(model.data, _NOTHING))
    with np.errstate(divide="ignore", invalid="ignore"):
        of_the_rest = seen.log_likelihood() - seen.clades_given(unseen)
        return np.where(outside, of_the_rest, seen.clades_given(seen))
