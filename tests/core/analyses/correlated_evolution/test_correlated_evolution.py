"""Pagel's test: its likelihoods, its replicates, its verdicts and its refusals."""

from dataclasses import replace
from functools import cache, reduce

import numpy as np
import pytest
from scipy import optimize, stats

import phylopower
from phylopower.analyses.correlated_evolution import changes
from phylopower.analyses.correlated_evolution.statistic import Delta, fit
from phylopower.engine.stages import finished
from phylopower.errors import InputError
from phylopower.fitting.refits import Simulation
from phylopower.io.trees.newick import write_newick
from phylopower.models.discrete.pagel import coupled, own_cells
from phylopower.trees.paint import fewest_changes
from tests import pagel_cases as cases
from tests import trait_cases
from tests.checkout import EXAMPLES
from tests.trait_cases import yule


def rng(seed=0):
    return np.random.default_rng(seed)


@cache
def one_way():
    tree = yule(300)
    pair = cases.one_way(rng(), tree, missing=0.05)
    return tree, pair, cases.analyse(tree, pair)


@pytest.mark.parametrize(
    "tree",
    [yule(30).scaled(1e6), trait_cases.polytomous(40), trait_cases.with_fossils(yule(30))],
    ids=["in years", "polytomies", "fossils"],
)
def test_likelihoods_are_those_of_matrix_exponentials(tree):
    pair = cases.coupled(rng(), tree, rate=1 / tree.height, missing=0.15)
    result = cases.analyse(tree, pair, challenges=False)
    assert [(each.model, each.k) for each in result.fits] == [("independent", 4), ("dependent", 8)]
    for each in [*result.fits, *(test.without for test in result.directions)]:
        expected = cases.log_likelihood(tree, cases.matrix_of(each), pair)
        assert each.log_likelihood == pytest.approx(expected, abs=1e-6)
    assert result.delta == 2 * (result.fits[1].log_likelihood - result.fits[0].log_likelihood)
    assert result.nominal_p_value == pytest.approx(stats.chi2.sf(result.delta, 4))


def test_the_oracle_climbs_no_higher():
    tree = yule(20)
    pair = cases.coupled(rng(1), tree)
    ours = cases.analyse(tree, pair, challenges=False).fits[1].log_likelihood
    found = optimize.minimize(
        lambda logs: -cases.log_likelihood(tree, cases.matrix(*np.exp(logs).reshape(2, 4)), pair),
        np.zeros(8),
        bounds=[(-12, np.log(100))] * 8,
    )
    assert ours >= -found.fun - 1e-6


def test_replicates_have_the_gaps_of_the_data_and_both_characters_vary():
    tree = yule(20)
    pair = cases.independent(rng(), tree, missing=0.3)
    null = cases.model_of(tree, pair)
    (made,) = Simulation([null], 0, np.full(4, 0.02)).blocks(1, (), range(200))
    for which, own in enumerate(pair):
        cells = own_cells(null.data_sets(made.block).astype(int), which)
        assert ((cells == 3) == (own < 0)).all()
        assert ((cells == 1).any(axis=1) & (cells == 2).any(axis=1)).all()


def test_the_effect_multiplies_each_rate_by_the_ratio():
    model = cases.model_of(yule(8), cases.independent(rng(), yule(8))).depending()
    expected = cases.matrix([1 / 3, 6, 3, 2 / 3], [1, 12, 9, 4 / 3])
    assert model.chain.matrix(coupled(np.arange(1.0, 5), 9)) == pytest.approx(expected)


def test_a_real_dependence_is_supported_and_has_a_direction():
    _, pair, result = one_way()
    assert result.verdict == "supported"
    assert [each.name for each in result.challenges] == ["one_clade", "clade_rate", "hidden_rates"]
    assert [(each.character, each.supported) for each in result.directions] == [
        ("x", False),
        ("y", True),
    ]
    assert result.counts == [[sum(([x, y] == pair.T).all(axis=1)) for y in (0, 1)] for x in (0, 1)]
    assert "The rates of y depend on x" in str(result)


def test_a_stored_result_gives_the_same_report():
    result = one_way()[2]
    assert type(result).model_validate_json(result.model_dump_json()).report() == result.report()
    assert "Maddison & FitzJohn" in result.report().methods


def test_the_order_of_the_characters_changes_no_fit():
    tree, pair, result = one_way()
    swapped = cases.analyse(tree, pair, characters=["y", "x"], replicates=19, challenges=False)
    assert swapped.delta == pytest.approx(result.delta, abs=1e-5)
    assert swapped.challenges == []
    assert [each.delta for each in swapped.directions[::-1]] == pytest.approx(
        [each.delta for each in result.directions], abs=1e-5
    )


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("make", [cases.one_origin, cases.burst])
def test_one_event_is_never_supported(make, seed):
    tree = yule(60, seed)
    result = cases.analyse(tree, make(rng(seed), tree))
    assert result.verdict != "supported"
    assert (result.independent_changes, result.directions) == (1, [])
    if make is cases.one_origin:
        assert result.verdict == "explained otherwise"
        assert result.explanation.name == "one_clade"
        assert (result.influence.constant, result.shared_branches) == (["x", "y"], 1)
        assert result.influence.left_out <= 30
        assert "One event cannot show" in result.report().verdict


def genus(species, inner):
    """One polytomy, or a comb of `inner` branches that stands in for it."""
    tips = [f"g{number}:1" for number in range(species)]
    if inner is None:
        return f"({','.join(tips)})"
    return reduce(lambda comb, tip: f"({comb}:{inner},{tip})", tips[2:], f"({tips[0]},{tips[1]})")


@pytest.mark.parametrize("inner", [None, 0, 1e-6, 0.001])
def test_one_origin_within_a_polytomy_is_one_change(inner):
    others = write_newick(yule(40)).rstrip(";")
    tree = f"({genus(24, inner)}:1,{others}:1);"
    x = [number % 2 for number in range(24)] + [0] * 40
    table = {"species": [f"g{n}" for n in range(24)] + [*yule(40).tip_names], "x": x, "y": x}
    result = phylopower.correlated_evolution(
        tree, table, characters=["x", "y"], replicates=39, seed=1
    )
    assert (result.verdict, result.independent_changes) == ("explained otherwise", 1)
    assert (result.influence.branches, result.influence.left_out) == (12, 12)
    assert "12 species on 12 branches of the polytomy" in result.report().verdict


def test_a_resolved_tree_has_the_history_of_ordinary_parsimony():
    tree = yule(200)
    pair = cases.independent(rng(), tree, 3.0, missing=0.2)
    given = np.full((2, tree.n_nodes, 1), -1)
    given[:, tree.tips, 0] = pair
    expected = [fewest_changes(tree, each, 2)[0][:, 0] for each in given]
    assert np.array_equal(changes.fewest_states(cases.model_of(tree, pair)), expected)


def test_the_most_influential_change_is_that_of_refitting_without_each():
    tree = yule(120)
    null = cases.model_of(tree, cases.burst(rng(3), tree, strays=6))
    states = changes.fewest_states(null)
    values = [finished(fit, model).values for model in (null, null.depending())]
    sizes = tree.count_in_clades(tree.is_tip)
    nodes = np.flatnonzero(changes.changed(tree, states).any(axis=0))
    sides = [changes.Side((node,), sizes[node] > 60) for node in nodes]
    assert len(sides) > changes.REFITTED
    deltas = Delta(null).of_cells(np.array([each.left_out_of(null).data for each in sides]))
    assert changes.most_influential(null, states, values) == sides[deltas.argmin()]


def test_few_changes_cannot_tell():
    result = cases.analyse(yule(16), cases.independent(rng(), yule(16), 0.5))
    assert result.verdict == "this tree cannot tell"
    assert (result.challenges, result.influence) == ([], None)


def test_ambiguous_cells_are_unknown_and_species_without_a_row_are_pruned():
    tree = yule(30)
    pair = cases.coupled(rng(), tree)
    pair[0, :3] = pair[1, 2:6] = -1
    expected = cases.analyse(tree, pair, challenges=False, drop_tips=tree.tip_names[-1:])
    x, y = pair.astype(str).tolist()
    x[:3], y[2:6] = ["0&1", "{01}", ""], ["?", "NA", "0/1", ""]
    table = {"species": tree.tip_names[:-1], "x": x[:-1], "y": y[:-1]}
    keys = {"characters": ["x", "y"], "replicates": 39, "challenges": False}
    result = trait_cases.analyse("correlated_evolution", tree, traits=table, **keys)
    assert (result.delta, result.p_value) == (expected.delta, expected.p_value)


def test_the_example_and_the_number_of_workers():
    one, two = (
        phylopower.run(EXAMPLES / "correlated_evolution.json", replicates=19, jobs=jobs)
        for jobs in (1, 2)
    )
    assert one.verdict == "supported"
    assert one.to_dict() == two.to_dict()
    for sign in "positive", "negative":
        curve = [each.power.estimate for each in one.power_curve if each.association == sign]
        assert curve[0] < curve[-1]


COLUMNS = {
    "x": list("aabbaabbaabb"),
    "y": list("cdcdcdcdcdcd"),
    "three": list("abcabcabcabc"),
    "same": list("aaaaaaaaaaa?"),
    "sparse": list("ab??????abab"),
    "size": [0.37 * n for n in range(12)],
}


@pytest.mark.parametrize(
    ("characters", "message"),
    [
        (["x"], "exactly two"),
        (["x", "X"], "given twice"),
        (["x", "three"], "has 3 states"),
        (["same", "x"], "only the state 'a'"),
        (["x", "sparse"], "at least 8 species"),
        (["x", "size"], "holds measurements"),
        (["x", "absent"], "absent"),
    ],
)
def test_refusals_name_the_characters(characters, message):
    with pytest.raises(InputError, match=message) as caught:
        trait_cases.analyse("correlated_evolution", yule(12), None, COLUMNS, characters=characters)
    assert caught.value.field == "characters"


def test_species_that_differ_at_no_distance_are_refused():
    tree = trait_cases.balanced(16)
    tree = replace(tree, length=np.where(tree.is_tip, 0.0, tree.length))
    with pytest.raises(InputError, match="length 0"):
        cases.analyse(tree, np.array([[0, 1] * 8] * 2))


def test_an_unrooted_tree_is_refused():
    tree = "((a:1,b:2):1,((c:1,d:3):1,e:1):2,((f:1,g:2):1,h:4):1);"
    table = {"species": list("abcdefgh"), "x": COLUMNS["x"][:8], "y": COLUMNS["y"][:8]}
    with pytest.raises(InputError, match="unrooted"):
        phylopower.correlated_evolution(tree=tree, traits=table, characters=["x", "y"])
