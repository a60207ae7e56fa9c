"""What a tree's branch lengths say: what is refused, what is mended, and what is only named."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from phylopower.errors import InputError, listing
from phylopower.io.account import Note, note
from phylopower.io.names.spelling import check_distinct
from phylopower.io.reading import Reading
from phylopower.io.trees.read_tree import ReadTree
from phylopower.numerics.arrays import Bools, Ints
from phylopower.report.numbers import counted
from phylopower.trees.tree import EXACT_SPREAD, ROUNDED_SPREAD, Tree


def check(tree: Tree) -> None:
    """Refuse a tree that no option can make usable."""
    if tree.n_tips < 2:
        raise InputError("The tree has only one tip. Is this a tree file?")
    missing = np.isnan(tree.length)
    bare = _labels(tree, np.flatnonzero(missing & tree.is_tip))
    if 0 < len(bare) < tree.n_tips and all(map(str.isdecimal, bare)):
        raise InputError(
            f"Branch lengths are missing on the tips {listing(bare)}. If these are the ends of "
            "lengths written with decimal commas, save the tree with decimal points."
        )
    if not np.nan_to_num(tree.length).any():
        zeros = "" if missing.any() else " other than zero"
        raise InputError(
            f"The tree has no branch lengths{zeros}. Every model here needs them: "
            "use a dated tree, or export this one with its lengths."
        )
    if missing.any():
        raise InputError(
            f"Branch lengths are missing on {_branches(tree, missing)}. "
            "Add them, or export the tree again with all its lengths."
        )
    if not 1e-100 < np.abs(tree.length).max() < 1e100 or tree.height <= 0:
        raise InputError("The branch lengths are all negative, or too large or small to use.")
    check_distinct(tree.tip_names)


def mend(tree: Tree, reading: Reading) -> Tree:
    """The tree to analyse: without negative branches, and with rounded tips made level."""
    if tree.length.min() < 0:
        problem = _negative(tree, reading)
        if problem.level == "blocking":
            raise problem.error()
        tree = _collapsed(tree)
    return levelled(tree)


def levelled(tree: Tree) -> Tree:
    """Mend rounding by lengthening tip branches, which keeps the height and the topology."""
    if tree.ultrametric != "rounded":
        return tree
    ends = tree.is_tip
    if not tree.length[tree.tips].all():
        # Tips at no distance move as one: a gap made of rounding would pass for fast evolution.
        positive = tree.length > 0
        flat = tree.count_in_clades(positive) == positive
        ends = flat & ~flat[tree.parent]
        ends[0] = False
    length = tree.length + ends * (tree.height - tree.depth)
    return replace(tree, length=length)


def _collapsed(tree: Tree) -> Tree:
    depth, parent = tree.depth.tolist(), tree.parent.tolist()
    for node in range(1, tree.n_nodes):
        depth[node] = max(depth[node], depth[parent[node]])
    length = np.array(depth) - np.array(depth)[tree.parent]
    length[0] = 0.0
    return replace(tree, length=length)


def coincident_tips(tree: Tree) -> list[str]:
    """Tips at no distance from another tip, which no model without error can tell apart."""
    if tree.length[tree.tips].all():
        return []
    anchor = list(range(tree.n_nodes))
    for node in np.flatnonzero(tree.length == 0)[1:].tolist():
        anchor[node] = anchor[tree.parent[node]]
    at = np.array(anchor)[tree.tips]
    return _labels(tree, tree.tips[np.bincount(at)[at] > 1])


def _labels(tree: Tree, nodes: Ints) -> list[str]:
    return [tree.labels[node] for node in nodes.tolist()]


def _branches(tree: Tree, marked: Bools) -> str:
    """Count the marked branches, and place the first few by the tips below them."""
    nodes = np.flatnonzero(marked)
    shown = []
    for node in nodes[:3].tolist():
        first = tree.tips[np.searchsorted(tree.tips, node)]
        last = node + tree.clade_size[node] - 1
        clade = f"the ancestor of '{tree.labels[first]}' and " if first != last else ""
        shown.append(f"{clade}'{tree.labels[last]}'")
    more = "; and others" if len(nodes) > len(shown) else ""
    return f"{counted(len(nodes), 'branch', 'branches')} (above {'; '.join(shown)}{more})"


def _negative(tree: Tree, reading: Reading) -> Note:
    worst = float(tree.length.min())
    text = f"The length is negative on {_branches(tree, tree.length < 0)}, down to {worst:.3g}. "
    if reading.negative_lengths or -worst < EXACT_SPREAD * tree.height:
        text += "Each such node is moved to its parent, and all other dates are kept."
        return note("change", "negative_lengths", text)
    text += (
        "A summary of dated trees can put a node before its parent. Summarise again with common "
        "ancestor heights, or set 'negative_lengths' to 'collapse' to move each such node to its "
        "parent."
    )
    return note("blocking", "negative_lengths", text, "negative_lengths")


def describe(read: ReadTree, reading: Reading) -> Iterator[Note]:
    """All that a user should know of a tree that passed `check`."""
    tree = read.tree
    if tree.length.min() < 0:
        yield _negative(tree, reading)
    yield from _tip_dates(tree)
    if read.supports:
        text = (
            "Inner branches have two numbers, as in '):0.95:2'. The first is taken as a support "
            "value, and the second as the length."
        )
        yield note("info", "supports", text)
    if read.root_edge:
        text = f"The root edge of {read.root_edge:.6g}, the branch above the root, is left out."
        yield note("change", "root_edge", text)
    yield from _zero_lengths(tree)
    yield from _shape(tree)


def _tip_dates(tree: Tree) -> Iterator[Note]:
    short = tree.height - tree.depth[tree.tips]
    spread = f"Tip depths differ by up to {short.max():.3g}"
    if tree.ultrametric == "rounded":
        text = (
            f"{spread} ({tree.tip_spread:.1e} of the height), which is rounding. Tip branches are "
            "lengthened to end level, which keeps the topology."
        )
        yield note("change", "rounding", text)
    elif tree.ultrametric == "no":
        early = _labels(tree, tree.tips[short >= ROUNDED_SPREAD * tree.height])
        text = (
            f"{spread} ({100 * tree.tip_spread:.3g}% of the height), too much for rounding, so "
            f"the tree is used as it is. Of its {tree.n_tips:,} tips, {len(early):,} "
            f"{'ends' if len(early) == 1 else 'end'} early: {listing(early, 3)}. That is right for "
            "fossils and dated samples. If the branch lengths measure genetic change (a "
            "phylogram), rates are not per unit of time: date the tree first."
        )
        yield note("warning", "not_ultrametric", text)


def _zero_lengths(tree: Tree) -> Iterator[Note]:
    zero = tree.length == 0
    zero[0] = False
    if (zero & ~tree.is_tip).any():
        text = (
            f"The length is zero on {_branches(tree, zero & ~tree.is_tip)}, so several splits "
            "happen at once, as in a polytomy. Trait models take such branches as they are."
        )
        yield note("info", "zero_inner_lengths", text)
    if (zero & tree.is_tip).any():
        text = (
            f"The length is zero on {_branches(tree, zero & tree.is_tip)}. Such a tip is kept, "
            "as a sampled ancestor; 'drop_tips' leaves it out."
        )
        yield note("info", "zero_tip_lengths", text, "drop_tips")
    if twins := coincident_tips(tree):
        text = (
            f"The tips {listing(twins)} are at zero distance from one another, so a trait can "
            "differ between them only by error. Leave one of each pair out with 'drop_tips', or "
            "give the model measurement error."
        )
        yield note("warning", "coincident_tips", text, "drop_tips")


def _shape(tree: Tree) -> Iterator[Note]:
    if polytomies := int(np.count_nonzero(tree.n_children > 2)):
        text = (
            f"The tree has {counted(polytomies, 'polytomy', 'polytomies')}, the largest with "
            f"{tree.n_children.max():,} branches. A polytomy is a node that splits into more than "
            "two branches. Trait models take it as it is."
        )
        yield note("info", "polytomies", text)
    single = np.flatnonzero(tree.n_children == 1)
    if len(single):
        named = [label for label in _labels(tree, single) if label]
        names = f" ({listing(named, 3)})" if named else ""
        text = (
            f"The tree has {counted(len(single), 'one-child node')}{names}. The branches through "
            "each are joined, and it does not count as a tip."
        )
        yield note("change", "one_child_nodes", text)
