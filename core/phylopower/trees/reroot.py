"""Moving a tree's root to the branch that parts an outgroup from the other tips."""

import numpy as np

from phylopower.numerics.arrays import Bools, Floats, Ints
from phylopower.trees.paint import moved
from phylopower.trees.reshape import prune
from phylopower.trees.tree import Painting, Tree


def misplaced_tips(tree: Tree, outgroup: Bools) -> tuple[int, Bools]:
    """The node whose branch best parts the marked tips from the rest, and the tips it gets wrong.

    Both arrays have an entry for each tip.
    """
    marked = np.zeros(tree.n_nodes, dtype=bool)
    marked[tree.tips] = outgroup
    inside = tree.count_in_clades(marked)
    wrong = tree.count_in_clades(tree.is_tip) + outgroup.sum() - 2 * inside
    # The outgroup may be either the clade below the branch or all that is outside it.
    node = 1 + int(np.minimum(wrong, tree.n_tips - wrong)[1:].argmin())
    differs = outgroup != ((tree.tips >= node) & (tree.tips < node + tree.clade_size[node]))
    return node, differs if 2 * wrong[node] <= tree.n_tips else ~differs


def holds_root(tree: Tree, node: int) -> bool:
    """Whether the branch above this node is one of two that meet at the root."""
    return bool(tree.parent[node] == 0 and tree.n_children[0] == 2)


def reroot(tree: Tree, node: int) -> Tree:
    """Root a tree without one-child nodes at the midpoint of the branch above `node`.

    The branches between the old root and the new are turned round. Each keeps its painting, and
    the label of the node that was below it, since support values and regimes describe branches.
    """
    below = 0.5  # the share of the branch that stays above `node`
    if holds_root(tree, node):
        pair = np.flatnonzero(tree.parent == 0)
        node = int(pair[tree.length[pair].argmax()])
        if tree.length[node] > 0:
            below = tree.length[pair].sum() / 2 / tree.length[node]
    nodes, root = np.arange(tree.n_nodes), tree.n_nodes
    on_path = (nodes <= node) & (nodes + tree.clade_size > node)
    path = np.flatnonzero(on_path)

    parent, length = np.append(tree.parent, root), np.append(tree.length, 0.0)
    labels = np.array([*tree.labels, tree.labels[0]], dtype=object)
    for values in (length, labels):
        values[path[:-1]] = values[path[1:]]
    parent[path[:-1]] = path[1:]
    parent[path[-2:]] = root
    length[path[-2:]] *= (1 - below, below)
    labels[path[-2]] = ""

    # In the new preorder each node of the path, last first, brings what is left of its clade.
    order = np.append(root, np.argsort(-tree.sum_from_root(on_path.astype(int)), kind="stable"))
    position = np.argsort(order)
    parent = position[parent[order]]
    parent[0] = -1
    painting = tree.painting and _turned(tree.painting, path, 1 - below, position)
    return prune(Tree(parent, length[order], tuple(labels[order].tolist()), painting))


def _turned(painting: Painting, path: Ints, cut: float, position: Ints) -> Painting:
    """The painting of the rerooted tree, in which `position` gives each node its new number.

    `path` holds the nodes from the old root down to the branch that gets the new one. That root
    lies at the share `cut` of the branch, measured from its old top.
    """
    last = np.flatnonzero(painting.branch == path[-1])
    end = np.cumsum(painting.share[last])
    above = (np.minimum(end, cut) - (end - painting.share[last])).clip(0)
    upper, upper_share = _part(last, above)
    lower, lower_share = _part(last, painting.share[last] - above)
    turned = np.flatnonzero(np.isin(painting.branch, path[1:-1]))[::-1]
    same = np.flatnonzero(~np.isin(painting.branch, path))
    pieces = [
        (same, painting.branch[same], painting.share[same]),
        (turned, path[np.searchsorted(path, painting.branch[turned]) - 1], painting.share[turned]),
        (upper[::-1], np.full(len(upper), path[-2]), upper_share[::-1]),
        (lower, np.full(len(lower), path[-1]), lower_share),
        (lower[:1], np.array([len(position) - 1]), np.ones(1)),
    ]
    segment, branch, share = map(np.concatenate, zip(*pieces, strict=True))
    return moved(Painting(painting.names, branch, painting.regime[segment], share), position)


def _part(segments: Ints, spans: Floats) -> tuple[Ints, Floats]:
    """The segments that reach into one part of a branch, and their shares of that part."""
    kept = spans > 1e-12
    if not kept.any():
        return segments[:1], np.ones(1)
    return segments[kept], spans[kept] / spans[kept].sum()
