"""Ages on a dated tree."""

import numpy as np

from phylopower.arrays import Bools, Floats
from phylopower.trees.tree import Tree

# As a share of the height. Polytomies are often "resolved" with lengths such as 1e-6.
_PLACEHOLDER = 1e-5


def unit_ages(tree: Tree) -> Floats:
    """The age of each node of an ultrametric tree, with 1 at the root."""
    return np.where(tree.is_tip, 0.0, 1 - tree.depth / tree.height)


def without_length(tree: Tree) -> Bools:
    """Branches of no duration. An internal one joins two parts of a polytomy."""
    return tree.length <= _PLACEHOLDER * tree.height
