"""For one data set at given values: what the tips below each node, and all others, say of it."""

from typing import NamedTuple

import numpy as np

from phylopower.models.discrete.chain import Chain
from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.kernels import inline_kernel, lean_kernel


class Messages(NamedTuple):
    """Arrays have shape (nodes, states), and each row sums to 1 unless the data are impossible."""

    below: Floats  # the chance of the clade's tips, given the node's state
    stem: Floats  # the same, given its parent's state
    log_scale: Floats  # (nodes,): the log of what `stem` was divided by
    beside: Floats  # the chances of the parent's state, given the tips outside the node's clade
    above: Floats  # those of the node's own state, given the same tips; for the root, its weights

    def log_likelihood(self) -> float:
        return float(self.log_scale[0] + np.log(self.above[0] @ self.below[0]))

    def clades_given(self, outside: "Messages") -> Floats:
        """The log of the chance of each clade's tips, given what `outside` says of its parent."""
        return np.asarray(self.log_scale + np.log((outside.beside * self.stem).sum(axis=1)))


def messages(chain: Chain, values: Floats, cells: Ints) -> Messages:
    """A node's marginal chances are in proportion to `below` times `above`."""
    tree, chances = chain.tree, chain.transitions(values)
    below, stem, beside, above = np.ones((4, tree.n_nodes, chain.states))
    below[tree.tips] = chain.allowed(cells)
    found = Messages(below, stem, np.zeros(tree.n_nodes), beside, above)
    _upwards(tree.parent, chances, found)
    above[0] = below[0] if chain.root == "weighted" else chain.root_chances(values)
    _downwards(tree.parent, chances, found, above.copy())
    return found


@inline_kernel
def _normalise(rows: Floats, node: int) -> float:
    total = 0.0
    for state in range(rows.shape[1]):
        total += rows[node, state]
    for state in range(rows.shape[1]):
        rows[node, state] /= total
    return total


@lean_kernel
def _upwards(parent: Ints, chances: Floats, found: Messages) -> None:
    """Leaves in `beside` the product of the stems of each node's later siblings."""
    below, stem, log_scale, beside, _ = found
    for node in range(len(parent) - 1, 0, -1):
        for i in range(below.shape[1]):
            stem[node, i] = 0.0
            for j in range(below.shape[1]):
                stem[node, i] += chances[node, i, j] * below[node, j]
        log_scale[node] += np.log(_normalise(stem, node))
        _normalise(below, node)
        for i in range(below.shape[1]):
            beside[node, i] = below[parent[node], i]
            below[parent[node], i] *= stem[node, i]
        log_scale[parent[node]] += log_scale[node] + np.log(_normalise(below, parent[node]))


@lean_kernel
def _downwards(parent: Ints, chances: Floats, found: Messages, so_far: Floats) -> None:
    """`so_far` is each node's `above`, times the stems of the children that have been passed."""
    _, stem, _, beside, above = found
    for node in range(1, len(parent)):
        for i in range(stem.shape[1]):
            beside[node, i] *= so_far[parent[node], i]
            so_far[parent[node], i] *= stem[node, i]
        _normalise(beside, node)
        _normalise(so_far, parent[node])
        for j in range(stem.shape[1]):
            above[node, j] = 0.0
            for i in range(stem.shape[1]):
                above[node, j] += beside[node, i] * chances[node, i, j]
            so_far[node, j] = above[node, j]
