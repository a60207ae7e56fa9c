"""Simulated trees and their states as files that `shift_test` and other programs read."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylopower.io.limits import Limits
from phylopower.io.trees.newick import write_newick
from phylopower.models.diversification.sample import SampledTree
from phylopower.report.spreadsheet import columns_csv


class Written(NamedTuple):
    newick: str
    states: NDArray[np.int8] | None
    facts: Mapping[str, object]


def check_size(limits: Limits, trees: int, tips: float, key: str, besides: float = 0.0) -> None:
    """`besides` is what the analysis keeps anyway, in bytes."""
    remedy = f"{trees:,} trees of about {tips:,.0f} tips are too many to export: lower '{key}'."
    # A tip's text is counted with the copies that are made of it while it is stored.
    limits.check_result(besides + trees * (1000 + 100 * tips), remedy, key)


def writing_seconds(tips: float) -> float:
    return 1e-4 + 2.8e-6 * tips


def written(sample: SampledTree, **facts: object) -> Written:
    tree = sample.tree
    facts |= {"tips": tree.n_tips, "age": tree.height}
    if sample.states is not None:
        facts["tips_in_state_1"] = int(sample.states.sum())
    if sample.subtree is not None:
        facts["subtree_node"] = tree.labels[sample.subtree]
    states = None if sample.states is None else sample.states.astype(np.int8)
    return Written(write_newick(tree), states, facts)


def files(trees: Sequence[Written]) -> dict[str, str]:
    """Tips are t1, t2, ... in every tree, so one table holds the states, with a column a tree."""
    facts = {"tree": np.arange(1, len(trees) + 1)}
    facts |= {key: np.array([tree.facts[key] for tree in trees]) for key in trees[0].facts}
    texts = {
        "trees.nwk": "".join(tree.newick + "\n" for tree in trees),
        "trees.csv": "".join(columns_csv(facts)),
    }
    most = int(facts["tips"].max())
    states = {
        f"tree_{number}": np.append(tree.states.astype("U2"), ["NA"] * (most - len(tree.states)))
        for number, tree in enumerate(trees, start=1)
        if tree.states is not None
    }
    if states:
        species = np.array([f"t{tip}" for tip in range(1, most + 1)])
        texts["states.csv"] = "".join(columns_csv({"species": species} | states))
    return texts
