"""Whether a tree's root can be trusted, and rooting it on an outgroup."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from phylopower.errors import InputError, listing, located
from phylopower.io.account import Note, note
from phylopower.io.names.lookup import find_nodes
from phylopower.io.reading import Reading
from phylopower.io.trees.read_tree import ReadTree
from phylopower.trees.reroot import holds_root, misplaced_tips, reroot
from phylopower.trees.reshape import prune
from phylopower.trees.tree import ROOTING_REMEDY, Tree


def _why_unrooted(read: ReadTree) -> str | None:
    """Why the root may be only where a program happened to start writing the tree."""
    if read.rooted or read.tree.ultrametric != "no":
        return None
    if read.rooted is False:
        return "the file marks it so"
    splits = read.tree.n_children
    return "its base has three or more branches" if splits[(splits > 1).argmax()] > 2 else None


def rooted_and_pruned(read: ReadTree, reading: Reading) -> Tree:
    """Rooting comes first, so that an outgroup can root the tree and then be left out."""
    tree = read.tree
    dropped = _tips_of(tree, reading.drop_tips or [], "drop_tips")
    if tree.n_tips - len(dropped) < 2:
        raise InputError("'drop_tips' leaves fewer than two tips.", "drop_tips")
    if reading.outgroup:
        tree = _on_outgroup(read, _tips_of(tree, reading.outgroup, "outgroup"), dropped)
    elif not reading.rooted and _why_unrooted(read):
        tree = replace(tree, arbitrary_root=True)
    return _without(tree, dropped) if dropped else tree


def _tips_of(tree: Tree, names: Sequence[str], key: str) -> set[str]:
    """The tips with these names, and those of clades with these labels."""
    if not names:
        return set()
    named = np.zeros(tree.n_nodes, dtype=bool)
    with located(None, key):
        for node in find_nodes(tree, names):
            named[node : node + tree.clade_size[node]] = True
    return set(compress(tree.tip_names, named[tree.tips]))


def _without(tree: Tree, tips: set[str]) -> Tree:
    return prune(tree, np.array([name not in tips for name in tree.tip_names]))


def _on_outgroup(read: ReadTree, outgroup: set[str], dropped: set[str]) -> Tree:
    # A tip that is to be left out anyway cannot spoil the outgroup by falling within it.
    for ignored in (set(), dropped - outgroup):
        if len(outgroup | ignored) == read.tree.n_tips:
            raise InputError("The 'outgroup' leaves no other tips. Name fewer.", "outgroup")
        tree = _without(read.tree, ignored)
        node, wrong = misplaced_tips(tree, np.array([tip in outgroup for tip in tree.tip_names]))
        if not wrong.any():
            is_dated = read.rooted or tree.ultrametric != "no"
            return tree if is_dated and holds_root(tree, node) else reroot(tree, node)
    raise InputError(
        "The tips of the 'outgroup' are no clade: no branch has them all on one side and all "
        "other tips on the other. The branch that comes closest has "
        f"{listing(list(compress(tree.tip_names, wrong)))} on the wrong side. Change the "
        "outgroup; a single tip always works.",
        "outgroup",
    )


def describe(read: ReadTree, reading: Reading) -> Iterator[Note]:
    if reading.outgroup:
        yield _outgroup_note(read, reading)
    elif (doubt := _why_unrooted(read)) and reading.rooted:
        text = f"The tree looks unrooted ({doubt}), but its root is used as written, as confirmed."
        yield note("info", "root", text, "rooted")
    elif doubt:
        text = (
            f"The tree looks unrooted: {doubt}, and its tips are not level. Models that depend on "
            f"the root cannot run until it is settled. {ROOTING_REMEDY} Plain BM and white "
            "noise can run now. Their rates, and a test between them, do not depend on the root; "
            "BM's value at the root, its log-likelihood and so its AIC do."
        )
        yield note("warning", "unrooted", text, "outgroup")
        text = "The root is not confirmed. If you rooted the tree yourself, set 'rooted' to true."
        yield note("info", "root", text, "rooted")


def _outgroup_note(read: ReadTree, reading: Reading) -> Note:
    try:
        tree = rooted_and_pruned(read, reading)
    except InputError as error:
        return note("blocking", "root", str(error), error.field)
    text = (
        f"The tree is rooted on the branch to the outgroup {listing(reading.outgroup or [], 50)}: "
        "at its midpoint, unless the tree is dated or marked as rooted and has its root on that "
        f"branch already. The height is then {tree.height:.6g}."
    )
    if read.tree.ultrametric != "no" and tree.ultrametric == "no":
        text += " Its tips were level, and no longer are: is this the outgroup that you meant?"
        return note("warning", "root", text, "outgroup")
    return note("change", "root", text, "outgroup")
