"""What is recorded of each tip. A cell has one bit set for each state that the tip may be in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylopower.numerics.arrays import Bools, Ints
from phylopower.trees.tree import Tree


def unknown(states: int) -> int:
    return (1 << states) - 1


def is_single(cells: Ints) -> Bools:
    return np.asarray(np.bitwise_count(cells) == 1)


def tips_in_clades(tree: Tree, is_counted: Bools) -> Ints:
    """For each node, how many of its clade's tips are among these."""
    marked = np.zeros(tree.n_nodes, dtype=bool)
    marked[tree.tips] = is_counted
    return np.asarray(tree.count_in_clades(marked))


class Recording(NamedTuple):
    """How a simulated character is recorded, and what it must show to be kept."""

    shown: Ints  # (tips, states): the cell of a tip that is in that state
    required: Sequence[int]  # for each of these cells, some tip must lie surely within it

    @staticmethod
    def complete(tips: int, states: int, required: Sequence[int] | None = None) -> "Recording":
        """Every tip is known. By default every state must be shown."""
        single = 1 << np.arange(states)
        return Recording(
            np.tile(single, (tips, 1)), single.tolist() if required is None else required
        )

    @staticmethod
    def like(cells: Ints, states: int, required: Sequence[int] | None = None) -> "Recording":
        """As these data were. By default it must show each state that some tip is known to have.

        Where the data leave several states open, a replicate says only whether the tip is in one of
        them. That keeps what is recorded from saying more than the likelihood takes it to.
        """
        single, column = 1 << np.arange(states), cells[:, None]
        vague = np.where(column & single, column, unknown(states) & ~column)
        seen = np.unique(cells[is_single(cells)]).tolist()
        shown = np.where(is_single(column), single, vague)
        return Recording(shown, seen if required is None else required)
