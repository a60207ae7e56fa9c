"""A tree as the rows that `sse.likelihood` sweeps.

A piece is a connected set of branches with one sampling fraction, and so with one chance of
survival at each age. An evenly sampled tree is one piece. A piece's rows are its tips, then its
nodes from the youngest up. If it hangs from another piece, it ends with a row for the top of its
stem, which has one child. Inner pieces come first, so the last row of all is the root.
"""

from typing import NamedTuple

import numpy as np

from phylopower.models.diversification.sample import UNKNOWN, SampledTree, clade_of_nodes, unit_ages
from phylopower.numerics.arrays import Floats, Ints

LEFT, RIGHT, ABOVE = range(3)  # the columns of `Pieces.links`
KIND = LEFT  # a tip has no child, and its state stands there
FIRST_ROW, FIRST_NODE, TOP, TIPS = range(4)  # the columns of `Pieces.rows`

_KINDS = UNKNOWN, 0, 1


class Pieces(NamedTuple):
    age: Floats  # (rows,): as a share of the height, and -1 for a tip
    links: Ints  # (rows, 3): the two children, and the last row that needs this one
    rows: Ints  # (pieces, 4)


class Arrangement(NamedTuple):
    pieces: Pieces
    fractions: Floats  # by piece
    row: Ints  # by node of the tree


def arrange(sample: SampledTree, *, shared: bool = True) -> Arrangement:
    """Each piece starts with three rows, for a tip of unknown state, of state 0 and of state 1.

    If `shared`, all its tips use those rows. Otherwise each tip also has a row of its own.
    """
    tree, fractions, n = sample.tree, sample.branch_sampling, sample.tree.n_nodes
    assert sample.states is not None
    clades = sample.sampled_clades
    stems, count = np.array(clades[::-1], dtype=np.int64), len(clades) + 1
    piece = len(clades) - clade_of_nodes(tree, clades)
    ages, nodes = np.where(tree.is_tip, -1.0, unit_ages(sample.tree)), np.arange(n)[::-1]
    nodes = nodes[~tree.is_tip[nodes]] if shared else nodes  # children first, where ages tie

    # The rows of the kinds, the nodes and the stems, as yet unsorted.
    owner = np.concatenate([np.arange(3 * count) // 3, piece[nodes], np.arange(len(stems))])
    age = np.concatenate([np.full(3 * count, -1.0), ages[nodes], ages[tree.parent[stems]]])
    order = np.lexsort((age, owner))
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    kinds, own, tops = np.split(place, [3 * count, 3 * count + len(nodes)])
    row = np.empty(n, np.int64)
    row[tree.tips] = kinds[3 * piece[tree.tips] + sample.states - UNKNOWN]
    row[nodes] = own
    as_child = row.copy()
    as_child[stems] = tops

    first, inner = kinds[::3], np.flatnonzero(~tree.is_tip)
    last = np.append(tops, len(order) - 1)
    links = np.full((len(order), 3), -1)
    links[kinds, KIND], links[row[tree.tips], KIND] = _KINDS * count, sample.states
    links[row[inner], LEFT] = as_child[inner + 1]
    links[row[inner], RIGHT] = as_child[inner + 1 + tree.clade_size[inner + 1]]
    links[row[1:], ABOVE] = row[tree.parent[1:]]
    links[tops, LEFT], links[row[stems], ABOVE] = row[stems], tops
    links[kinds, ABOVE], links[last, ABOVE] = np.repeat(last, 3), last
    tips = np.bincount(piece[tree.tips], minlength=count)
    rows = np.column_stack([first, first + 3 + tips * (not shared), last, tips])
    return Arrangement(Pieces(age[order], links, rows), fractions[np.append(stems, 0)], row)
