"""Polytomies, which the likelihoods take as ladders of branches of length 0.

Every split of such a ladder but the top one is a rung.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from phylopower.numerics.arrays import Bools
from phylopower.trees.tree import Tree

# Polytomies are often "resolved" with a length such as 1e-6 or 0.001. As shares of the height:
_TINY = 1e-5  # a branch this short counts as none
_SHORT, _REPEATS = 1e-3, 3  # and so does the shortest inner length up to this, if it recurs


def without_length(tree: Tree) -> Bools:
    """Branches of no duration. An internal one joins two parts of a polytomy."""
    if np.count_nonzero(tree.length <= _SHORT * tree.height) < _REPEATS + 1:  # with the root
        return tree.length <= _TINY * tree.height
    inner = tree.length[~tree.is_tip]
    shortest = inner[inner > _TINY * tree.height].min(initial=np.inf)
    is_shortest = ~tree.is_tip & (tree.length <= shortest * (1 + 1e-6))
    repeats = np.count_nonzero(is_shortest & (tree.length >= shortest))
    is_placeholder = shortest <= _SHORT * tree.height and repeats >= _REPEATS
    return (tree.length <= _TINY * tree.height) | (is_shortest & is_placeholder)


def resolve_polytomies(tree: Tree) -> Tree:
    """Make each polytomy a ladder of unlabelled branches of length 0. Tips keep their order."""
    if tree.n_children.max() <= 2:
        return tree
    parent, length, labels = [-1], [0.0], [tree.labels[0]]
    rung = [0] * tree.n_nodes  # the new node from which an old node's next child hangs
    waiting = tree.n_children.tolist()
    for node, above in enumerate(tree.parent.tolist()[1:], start=1):
        if 2 <= waiting[above] < tree.n_children[above]:
            parent.append(rung[above])
            length.append(0.0)
            labels.append("")
            rung[above] = len(parent) - 1
        waiting[above] -= 1
        rung[node] = len(parent)
        parent.append(rung[above])
        length.append(tree.length[node])
        labels.append(tree.labels[node])
    return Tree(np.array(parent), np.array(length), tuple(labels))


def polytomy_of_rungs(tree: Tree) -> dict[int, int]:
    """For each split of a binary tree that lies within a polytomy, that polytomy's top node."""
    top: dict[int, int] = {}
    for node in np.flatnonzero(without_length(tree) & ~tree.is_tip)[1:].tolist():
        above = int(tree.parent[node])
        top[node] = top.get(above, above)
    return top


@lru_cache(maxsize=1)
def rungs(tree: Tree) -> Counter[int]:
    """For the top node of each polytomy of a binary tree, how many more splits it holds."""
    return Counter(polytomy_of_rungs(tree).values())


def unresolved_like(rng: np.random.Generator, like: Tree, tree: Tree) -> Tree:
    """Give a simulated tree the polytomies of another, in clades of about the same size.

    Ages are not matched, since a clade that is young for its size is the very evidence of a shift.
    """
    if not rungs(like):
        return tree
    size = tree.clade_size.tolist()
    free = sorted(rng.permutation(np.flatnonzero(~tree.is_tip)).tolist(), key=size.__getitem__)
    joined: set[int] = set()
    wanted = [(int(like.clade_size[top]), count) for top, count in rungs(like).items()]
    for nodes, count in sorted(wanted, reverse=True):
        while free:
            at = bisect_left(free, nodes, key=size.__getitem__)
            if at == len(free) or (at and size[free[at - 1]] * size[free[at]] > nodes**2):
                at -= 1
            if (top := free.pop(at)) not in joined:
                joined.update(_splits_below(rng, size, top, count))
                break
    return joined_to_parents(tree, joined)


def joined_to_parents(tree: Tree, nodes: Iterable[int]) -> Tree:
    """With these inner nodes made as old as their parents."""
    depth = tree.depth.copy()
    for node in sorted(nodes):
        depth[node] = depth[tree.parent[node]]
    return replace(tree, length=depth - depth[np.maximum(tree.parent, 0)])


def _splits_below(rng: np.random.Generator, size: list[int], top: int, count: int) -> Iterator[int]:
    """Up to `count` inner nodes at random, each a child of `top` or of an earlier one."""
    node, reach = top, []
    for _ in range(min(count, size[top] // 2 - 1)):
        reach += [child for child in (node + 1, node + 1 + size[node + 1]) if size[child] > 1]
        yield (node := reach.pop(rng.integers(len(reach))))
