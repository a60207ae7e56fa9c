"""Painting regimes on a tree: by parsimony from some nodes' states, or by clade."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylopower.numerics.arrays import Bools, Ints
from phylopower.trees.tree import Painting, Tree

TIE_RULE = (
    "a change comes as late as it can, and otherwise the regime with more tips wins, "
    "then the first by name"
)


class CladeRegime(NamedTuple):
    """The regime of a clade, and which of its branches take it."""

    node: int
    regime: str
    stem: bool = True  # the branch above the node
    descendants: bool = True  # the branches below it


def by_parsimony(tree: Tree, states: Sequence[str | None]) -> tuple[Painting, list[int]]:
    """Complete the nodes whose state is None with the fewest changes (Sankoff 1975).

    A branch takes the regime of the node below it. Also returns the nodes that TIE_RULE settled.
    """
    at_tips = Counter(states[tip] for tip in tree.tips.tolist())
    names = sorted({s for s in states if s is not None}, key=lambda name: (-at_tips[name], name))
    index = {name: i for i, name in enumerate(names)}
    given = np.array([[-1 if state is None else index[state]] for state in states])
    regime, tied = fewest_changes(tree, given, len(names))
    return Painting.of_branches(names, regime[:, 0]), np.flatnonzero(tied).tolist()


def fewest_changes(
    tree: Tree, given: Ints, states: int, splits: Ints | None = None
) -> tuple[Ints, Bools]:
    """The most parsimonious state of each node, and whether it was tied, for several characters.

    `given` and both results have shape (nodes, characters). `given` is -1 at the unknown nodes,
    which are the same for all characters. A tie goes to the parent's state, or else the lower one.

    With two states, `splits` can replace each node's parent by the top of its polytomy. The
    branches of a polytomy that differ from its top may then share one change, so the state that
    most of them have is no more parsimonious than the other.
    """
    parents = tree.parent if splits is None else splits
    regime, tied = given.copy(), np.zeros(given.shape, dtype=bool)
    unknown, known = np.flatnonzero(given[:, 0] < 0), np.flatnonzero(given[1:, 0] >= 0) + 1
    # cost[node, character, state] counts the changes below a node in that state, beyond the fewest.
    cost = np.zeros((*given.shape, states), dtype=np.int32)
    np.add.at(cost, parents[known], given[known, :, None] != np.arange(states))
    parent, characters = parents.tolist(), np.arange(given.shape[1])
    for node in unknown[::-1].tolist():
        least = cost[node].min(axis=1, keepdims=True)
        cost[node] -= least
        if node > 0:
            if splits is not None:
                cost[node] *= least == 0
            cost[parent[node]] += cost[node] > 0
    regime[unknown] = cost[unknown].argmin(axis=2)
    for node in unknown[unknown > 0].tolist():
        above = regime[parent[node]]
        staying = cost[node, characters, above]
        np.copyto(regime[node], above, where=staying <= 1)
        cost[node, characters, above] -= 1
    tied[unknown] = (cost[unknown] == cost[unknown].min(axis=2, keepdims=True)).sum(axis=2) > 1
    return regime, tied


def by_clade(tree: Tree, clades: Sequence[CladeRegime], background: str) -> Painting:
    """Later clades paint over earlier ones. A stem runs up through any one-child nodes."""
    names = list(dict.fromkeys([background, *(clade.regime for clade in clades)]))
    regime = np.zeros(tree.n_nodes, dtype=np.int64)
    for node, name, stem, descendants in clades:
        end = node + (tree.clade_size[node] if descendants else 1)
        start = node if stem else node + 1
        while stem and start > 0 and tree.n_children[start - 1] == 1:
            start -= 1
        regime[start:end] = names.index(name)
    return Painting.of_branches(names, regime)


def keep_regimes(painting: Painting, used: Sequence[int]) -> Painting:
    """Keep only these regimes, in order of name. A segment of any other joins the first."""
    kept = sorted(used, key=painting.names.__getitem__)
    renumber = np.zeros(len(painting.names), dtype=np.int64)
    renumber[kept] = np.arange(len(kept))
    names = tuple(painting.names[index] for index in kept)
    return Painting(names, painting.branch, renumber[painting.regime], painting.share)


def moved(painting: Painting, position: Ints) -> Painting:
    """On the same tree with its nodes in another order. `position` gives each its new number."""
    branch = position[painting.branch]
    order = np.argsort(branch, kind="stable")
    return Painting(painting.names, branch[order], painting.regime[order], painting.share[order])


def count_changes(painting: Painting) -> Ints:
    """A matrix of the changes from each row's regime to each column's.

    Only changes within branches are counted, since a stochastic map has none at a node.
    """
    regime, count = painting.regime, len(painting.names)
    pairs = (regime[:-1] * count + regime[1:])[np.diff(painting.branch) == 0]
    return np.bincount(pairs, minlength=count**2).reshape(count, count)
