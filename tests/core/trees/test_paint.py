from itertools import product

import numpy as np
import pytest

from phylopower.io.trees.newick import parse_newick
from phylopower.trees.paint import CladeRegime, by_clade, by_parsimony
from tests import trait_cases as cases


@pytest.mark.parametrize("seed", range(10))
def test_parsimony_needs_as_few_changes_as_brute_force(seed):
    tree, rng = cases.polytomous(8, seed), np.random.default_rng(seed)
    states = np.where(tree.is_tip, rng.choice(list("xyz"), tree.n_nodes), None)
    painting, _ = by_parsimony(tree, states.tolist())
    painted = np.array(painting.names)[painting.regime]
    assert painted[tree.tips].tolist() == states[tree.tips].tolist()
    counts = []
    for inner in product("xyz", repeat=tree.n_nodes - 8):
        states[~tree.is_tip] = inner
        counts.append(np.sum(states[1:] != states[tree.parent[1:]]))
    assert np.sum(painted[1:] != painted[tree.parent[1:]]) == min(counts)


def test_ties_follow_the_stated_rule_and_are_listed():
    tree = parse_newick("((a:1,b:1):1,(c:1,d:1,e:1):1);")
    painting, tied = by_parsimony(tree, [None, None, "x", "x", None, "y", "y", "y"])
    assert (painting.names[painting.regime[0]], tied) == ("y", [0])


def test_later_clades_paint_over_earlier_ones_and_stems_pass_one_child_nodes():
    tree = parse_newick("((((a:1,b:1):1):1,c:3):1,d:4);")
    painting = by_clade(
        tree, [CladeRegime(1, "x", stem=False), CladeRegime(3, "y", descendants=False)], "-"
    )
    assert "".join(painting.names[regime] for regime in painting.regime) == "--yyxxx-"
