"""From a painting's spec to the regime of every branch."""

from typing import NamedTuple

import numpy as np

from phylopower.errors import InputError, listing
from phylopower.io.columns.roles import FEW_STATES
from phylopower.io.dataset import Dataset
from phylopower.io.painted_clades import find_clades
from phylopower.trees.paint import by_clade, by_parsimony
from phylopower.trees.painting_spec import PaintingSpec
from phylopower.trees.tree import Painting, Tree

MOST_REGIMES = 100


class Painted(NamedTuple):
    painting: Painting
    completed: int = 0  # how many nodes parsimony painted
    tied: tuple[int, ...] = ()  # those among them that its tie rule settled
    unpainted_tips: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()  # a sentence for each clade that the tree no longer has


def paint(spec: PaintingSpec, tree: Tree, data: Dataset) -> Painted:
    """Paint the whole tree, before any pruning."""
    painted = paint_what_is_left(spec, tree, data)
    if painted.lost:
        raise InputError(
            f"{lost_clades(painted)} Paint this tree anew, or use the tree that was painted."
        )
    return painted


def lost_clades(painted: Painted) -> str:
    first, *others = painted.lost
    return (
        f"{first} Of the other painted clades, {len(others):,} cannot be found."
        if others
        else first
    )


def paint_what_is_left(spec: PaintingSpec, tree: Tree, data: Dataset) -> Painted:
    """Clades that the tree no longer has stay unpainted. This is to show, never to analyse."""
    check_single(spec)
    if spec.column is not None:
        return _from_column(spec.column, tree, data.labels(tree, spec.column, spec.file))
    if spec.clades is not None:
        _check_count({clade.regime for clade in spec.clades}, "The clades")
        clades, lost = find_clades(spec, tree, data)
        return Painted(by_clade(tree, clades, spec.background), lost=tuple(lost))
    if tree.painting is None:
        raise InputError("The tree carries no regimes: 'simmap' needs a SIMMAP tree.", "simmap")
    _check_count(set(tree.painting.names), "The tree's branches")
    return Painted(tree.painting)


def check_single(spec: PaintingSpec) -> None:
    """For whatever can use only one history."""
    if spec.maps:
        raise InputError(
            "Only 'compare' and 'across_trees' can repeat their test over stochastic maps. Use one "
            "of those, or leave out 'maps' to paint by parsimony.",
            "maps",
        )


def states_to_map(spec: PaintingSpec, tree: Tree, data: Dataset) -> list[str | None]:
    """For each node. Only tips have one, and those that have none get theirs from each map."""
    assert spec.column is not None
    states = data.labels(tree, spec.column, spec.file)
    if any(states[node] is not None for node in np.flatnonzero(~tree.is_tip).tolist()):
        raise InputError(
            f"Column '{spec.column}' gives internal nodes their regimes, so its history is already "
            "settled. Leave out 'maps', or the rows for those nodes.",
            "maps",
        )
    if not 2 <= (count := len(set(states) - {None})) <= FEW_STATES:
        raise InputError(
            f"Maps need from 2 to {FEW_STATES} states, but among the tree's tips column "
            f"'{spec.column}' has {count:,}.",
            "maps",
        )
    return states


def _from_column(column: str, tree: Tree, states: list[str | None]) -> Painted:
    regimes = {state for state in states if state is not None}
    if not regimes:
        raise InputError(f"Column '{column}' gives no tip or node of the tree a regime.", "column")
    _check_count(regimes, f"The values of column '{column}'")
    inner = np.flatnonzero(~tree.is_tip).tolist()
    missing = [tree.labels[node] for node in inner if tree.labels[node] and states[node] is None]
    if missing and any(states[node] is not None for node in inner):
        raise InputError(
            f"Column '{column}' paints some internal nodes, but not {listing(missing)}. Give "
            "every labelled node a regime, or the tips alone, which parsimony then completes.",
            "column",
        )
    painting, tied = by_parsimony(tree, states)
    unpainted = tuple(tree.labels[tip] for tip in tree.tips.tolist() if states[tip] is None)
    return Painted(painting, states.count(None), tuple(tied), unpainted)


def _check_count(regimes: set[str], subject: str) -> None:
    if len(regimes) > MOST_REGIMES:
        raise InputError(
            f"{subject} make {len(regimes):,} regimes; the limit is {MOST_REGIMES}. "
            "A painting needs categories, not measurements."
        )
