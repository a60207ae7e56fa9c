"""Recognising a sampler's raw output, and choosing which of a file's trees to keep.

A Bayesian sampler starts from an arbitrary tree, and needs a while to reach plausible ones. The
trees that it writes meanwhile are the burn-in.
"""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phylopower.errors import InputError
from phylopower.io.reading import TreeOptions
from phylopower.trees.tree import Tree

DEFAULT_BURN_IN = 0.25  # MrBayes's own

_GENERATION = re.compile(
    r"((?i:gen|generation|state|iter|iteration|rep)|TREE)[._ -]?(\d{1,18})(?!\d)"
)
# Bootstrap replicates and plain lists go by these words too, but count up by one.
_ALSO_COUNTERS = ("rep", "tree")
_STARTING_LENGTHS = (0.1, 0.02)  # MrBayes starts every branch at one of these


class Selection(NamedTuple):
    kept: Sequence[int]  # indices into the file's trees
    burn_in: int = 0  # how many trees are left out as burn-in
    run_starts: Sequence[int] = ()  # each run's first tree, if the file is a sampler's raw output


def select(names: Sequence[str], read: Callable[[int], Tree], options: TreeOptions) -> Selection:
    """Which of the trees with these names are left by 'tree_number', or by burn-in and thinning.

    Several runs may be joined in one file. A fraction is then taken from the start of each run,
    and a number of trees from the start of the file.
    """
    count, number, burn_in = len(names), options.tree_number, options.burn_in or 0
    if number is not None:
        if burn_in or options.thin:
            raise InputError("Give either 'tree_number', or 'burn_in' and 'thin'.", "tree_number")
        if number > count:
            raise InputError(
                f"There is no tree {number:,}: the file holds {count:,}.", "tree_number"
            )
        return Selection(range(number - 1, number))
    if burn_in > 1 and burn_in % 1:
        raise InputError("'burn_in' is a fraction below 1 or a whole number of trees.", "burn_in")
    starts = _run_starts(names)
    if options.burn_in is None and count > 1 and not starts and _starts_like_mrbayes(read):
        starts = [0]
    runs = [range(start, end) for start, end in pairwise([*(starts or [0]), count])]
    if options.burn_in is None and starts:
        kept = [tree for run in runs for tree in run[max(1, int(DEFAULT_BURN_IN * len(run))) :]]
    elif burn_in < 1:
        kept = [tree for run in runs for tree in run[int(burn_in * len(run) + 1e-9) :]]
    else:
        kept = list(range(int(burn_in), count))
    if not kept:
        raise InputError(
            f"A burn-in of {burn_in:,.12g} leaves none of the file's {count:,} trees.", "burn_in"
        )
    return Selection(kept[:: options.thin], count - len(kept), starts)


def _run_starts(names: Sequence[str]) -> list[int]:
    """Where each run begins, if the trees' names count a sampler's generations from its start."""
    found = [match for name in names if (match := _GENERATION.match(name))]
    if len(found) == len(names) > 1:
        generations = [int(match[2]) for match in found]
        first, second = generations[:2]
        if first <= 1 and second - first > (found[0][1].lower() in _ALSO_COUNTERS):
            return [index for index, generation in enumerate(generations) if generation == first]
    return []


def _starts_like_mrbayes(read: Callable[[int], Tree]) -> bool:
    """A program that rewrites the file may renumber the trees, but keeps the starting lengths."""
    try:
        return _is_starting_tree(read(0)) and not _is_starting_tree(read(-1))
    except InputError:  # reported if that tree is used
        return False


def _is_starting_tree(tree: Tree) -> bool:
    """The first tree is written after one generation, which may have changed a few lengths."""
    return any(np.mean(tree.length[1:] == length) > 0.5 for length in _STARTING_LENGTHS)
