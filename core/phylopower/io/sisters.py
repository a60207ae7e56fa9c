"""Finding a pair of sister tips that is so close that it alone sets a trait's rate."""

import numpy as np

from phylopower.arrays import Floats
from phylopower.io.account import Note, note
from phylopower.trees.tree import Tree

_CLOSE = 1e-3  # as a share of the height
_FEWEST_PAIRS = 5
_FAR_FASTER = 100  # than the mean of the other pairs, which chance alone hardly ever gives


def dominant_sisters(tree: Tree, values: Floats) -> list[Note]:
    distance = tree.length[tree.tips[:-1]] + tree.length[tree.tips[1:]]
    pairs = np.flatnonzero((np.diff(tree.parent[tree.tips]) == 0) & (distance > 0))
    if len(pairs) < _FEWEST_PAIRS:
        return []
    rates = (np.diff(values)[pairs] / np.ptp(values)) ** 2 / distance[pairs]
    fastest, others = pairs[rates.argmax()], np.sort(rates)[:-1]
    outweighs = rates.max() > max(_FAR_FASTER * others.mean(), others.sum())
    if not outweighs or distance[fastest] > _CLOSE * tree.height:
        return []
    first, second = tree.tip_names[fastest : fastest + 2]
    text = (
        f"The tips '{first}' and '{second}' are only {distance[fastest]:.2g} apart, and their "
        "difference outweighs that of all other sister tips together. It can decide a test by "
        "itself, in favour of OU or λ. If the length is a placeholder or the difference is noise, "
        "leave one out with 'drop_tips', or allow for measurement error."
    )
    return [note("warning", "dominant_sisters", text, "drop_tips")]
