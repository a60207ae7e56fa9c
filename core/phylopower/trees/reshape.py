"""New trees from old: dropping tips, and putting children in a fixed order."""

import numpy as np

from phylopower.numerics.arrays import Bools, Floats, Ints
from phylopower.trees.paint import moved
from phylopower.trees.tree import Painting, Tree


def prune(tree: Tree, keep: Bools | slice = slice(None)) -> Tree:
    """Keep the marked tips, by default all, and join the branches through every one-child node.

    The root moves to the kept tips' common ancestor. A painting keeps its changes of regime, as
    segments of the joined branches.
    """
    marked = np.zeros(tree.n_nodes, dtype=bool)
    marked[tree.tips[keep]] = True
    alive = tree.count_in_clades(marked) > 0
    stays = marked | (np.bincount(tree.parent[1:][alive[1:]], minlength=tree.n_nodes) > 1)
    if stays.all():
        return tree
    nodes = np.flatnonzero(stays)
    # In preorder a chain of one-child nodes ends at the next node that stays.
    joins = np.searchsorted(nodes, np.arange(tree.n_nodes))
    living = np.flatnonzero(alive)
    length = np.bincount(joins[living], tree.length[living]).astype(float)
    tops = living[np.searchsorted(joins[living], np.arange(len(nodes)))]
    parent = joins[tree.parent[tops]]
    parent[0], length[0] = -1, 0.0
    alive[: nodes[0]] = False
    painting = tree.painting and _joined(tree.painting, tree.length, alive, joins)
    labels = tuple(tree.labels[node] for node in nodes.tolist())
    return Tree(parent, length, labels, painting, tree.arbitrary_root)


def _joined(painting: Painting, length: Floats, alive: Bools, joins: Ints) -> Painting:
    """`alive` marks the old branches that are kept, and `joins` gives the new branch of each."""
    kept = np.flatnonzero(alive[painting.branch])
    branch = joins[painting.branch[kept]]
    at_root = np.count_nonzero(branch == 0) - 1  # the new root keeps only its last segment
    kept, branch = kept[at_root:], branch[at_root:]
    span = painting.share[kept] * length[painting.branch[kept]]
    return Painting.of_segments(painting.names, branch, painting.regime[kept], span)


def canonical(tree: Tree) -> tuple[Tree, Ints]:
    """Order children by clade size, smallest first, then by their first tip name.

    Every rotation of a tree has the same canonical form, so it draws the same replicates. Also
    returns, for each new tip, its index among the old tips.
    """
    first = np.full(tree.n_nodes, tree.n_tips)
    by_name = sorted(range(tree.n_tips), key=tree.tip_names.__getitem__)
    first[tree.tips[by_name]] = np.arange(tree.n_tips)
    rank, parent = first.tolist(), tree.parent.tolist()
    for node in range(tree.n_nodes - 1, 0, -1):
        rank[parent[node]] = min(rank[parent[node]], rank[node])
    # A child's new number is its parent's, plus one, plus the sizes of its earlier sisters' clades.
    order = np.lexsort((rank, tree.clade_size, tree.parent))
    before = np.cumsum(tree.clade_size[order]) - tree.clade_size[order]
    eldest = np.searchsorted(tree.parent[order], tree.parent[order])
    offset = np.zeros(tree.n_nodes, dtype=np.int64)
    offset[order[1:]] = (1 + before - before[eldest])[1:]
    position = tree.sum_from_root(offset)
    old = np.argsort(position)
    new_parent = position[tree.parent[old]]
    new_parent[0] = -1
    painting = tree.painting and moved(tree.painting, position)
    labels = tuple(tree.labels[node] for node in old.tolist())
    ordered = Tree(new_parent, tree.length[old], labels, painting, tree.arbitrary_root)
    return ordered, np.argsort(position[tree.tips])
