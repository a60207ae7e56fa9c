from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import phylopower
from phylopower.analyses.regimes.uneven_rates import UnevenRates
from phylopower.errors import InputError
from phylopower.io.trees.newick import parse_newick
from phylopower.models.continuous.regimes.stepwise import Scope
from phylopower.trees.clades import clade_at
from phylopower.trees.reshape import canonical
from tests import messy_data as messy
from tests import trait_cases as cases
from tests.checkout import EXAMPLES
from tests.oracles.gaussian import Dense
from tests.oracles.regimes import regimes

TREE = cases.balanced(64)
HALF, QUARTER = 1, 2  # nodes
PLAIN = {"challenges": False, "replicates": 39}


def find(tree, y, **keys):
    return cases.analyse("find_regimes", tree, y, **{"replicates": 99} | keys)


def shifted(node, tree=TREE, varies="theta", seed=0):
    rng, inside = np.random.default_rng(seed), regimes(tree, [node]) == node
    if varies == "theta":
        return messy.evolve(rng, tree, alpha=8.0, optima=2.5 * inside)
    return messy.evolve(rng, tree, 50.0**inside)


def node_of(clade, tree=TREE):
    nodes = [tree.labels.index(name) for name in clade.spanned_by]
    return tree.common_ancestor(nodes)


@cache
def example():
    return phylopower.run(EXAMPLES / "find_regimes.json", replicates=99, jobs=1)


def test_the_example_has_two_shifts_that_converge():
    result = example()
    assert result.verdict == "supported"
    assert [(each.clade.node, each.regime) for each in result.shifts] == [("n70", "A"), ("n5", "A")]
    assert result.shifts[0].size == pytest.approx(1, abs=0.2)
    assert all(each.survived for each in result.challenges)
    text = str(result)
    assert [
        part for part in ("n70", "raised size", "converge", "circular") if part not in text
    ] == []
    assert len(result.to_frame()) == 2


def test_displacement_is_the_shift_in_the_expected_values():
    shift, half_life = example().shifts[0], example().fits[1].half_life.estimate
    tree = parse_newick((EXAMPLES / "simulated_shift.nwk").read_text())
    age = tree.height - tree.depth[tree.parent[tree.labels.index("n70")]]
    assert shift.displacement == pytest.approx(shift.size * (1 - 0.5 ** (age / half_life)))


@pytest.mark.parametrize(("varies", "model"), [("theta", "OU"), ("sigma2", "BM")])
def test_other_analyses_take_the_painting_though_species_lack_data(varies, model):
    """The sister of the shifted clade has none, so the shift starts a branch higher."""
    tree = cases.with_fossils(TREE)
    y = np.exp(shifted(QUARTER, tree, varies) / 4)
    sister = np.flatnonzero(tree.parent == QUARTER)[1]
    y[regimes(tree, [sister])[tree.tips] == sister] = np.nan
    keys = {"transform": "log", "se": "se", "columns": {"se": 0.01 * y}}
    found = find(tree, y, varies=varies, **PLAIN, **keys)
    assert [each.clade.tips for each in found.shifts] == [8]
    painted = {"model": model, "painting": found["painting"]}
    (fit,) = cases.analyse("fit", tree, y, models=[painted], replicates=0, **keys).fits
    assert fit.log_likelihood == pytest.approx(found.fits[1].log_likelihood, abs=1e-6)
    assert fit.parameters.keys() == found.fits[1].parameters.keys()


def test_compare_takes_the_painting():
    found = example()
    keys = {"tree": EXAMPLES / "simulated_shift.nwk", "traits": EXAMPLES / "simulated_regimes.csv"}
    painted = {"model": "OU", "painting": found.painting}
    result = phylopower.compare(
        **keys, null="OU", alternative=painted, **PLAIN, interval="percentile", calibrate=False
    )
    assert result.fits[1].log_likelihood == pytest.approx(found.fits[1].log_likelihood)
    assert "is circular" in result.report().verdict
    assert "circular" not in str(phylopower.fit(**keys, models=[painted], replicates=0))


@pytest.mark.parametrize("varies", ["theta", "sigma2"])
def test_the_two_branches_at_the_root_are_exact_equivalents(varies):
    (shift,) = find(TREE, shifted(HALF, varies=varies), varies=varies, **PLAIN).shifts
    exact = [each.clade for each in shift.placements if each.exact]
    assert {node_of(each) for each in (shift.clade, *exact)} == {*np.flatnonzero(TREE.parent == 0)}


@pytest.mark.parametrize("varies", ["theta", "sigma2"])
def test_rotation_and_units_change_nothing(varies):
    tree = cases.yule(40)
    node = int(np.abs(tree.count_in_clades(tree.is_tip) - 10).argmin())
    y = shifted(node, tree, varies)
    # Sorting by other names puts the children in another order.
    names = {name: f"{999 - index}" for index, name in enumerate(tree.tip_names)}
    turned, order = canonical(replace(tree, labels=tuple(names.get(n, n) for n in tree.labels)))
    back = {new: old for old, new in names.items()}
    turned = replace(turned, labels=tuple(back.get(n, n) for n in turned.labels)).scaled(70)
    assert turned.tip_names != tree.tip_names
    first = find(tree, y, varies=varies, **PLAIN)
    second = find(turned, 5 + 1000 * y[order], varies=varies, **PLAIN)
    assert first.painting == second.painting is not None
    assert second.score == pytest.approx(first.score)
    assert second.threshold.estimate == pytest.approx(first.threshold.estimate)
    assert second.power.estimate == first.power.estimate
    unit = 1000 if varies == "theta" else 1
    assert second.shifts[0].size == pytest.approx(unit * first.shifts[0].size, rel=1e-3)


def test_a_negative_verdict_rests_on_the_power_at_the_stated_shift():
    y = messy.evolve(np.random.default_rng(0), TREE, alpha=8.0)
    large, small = (find(TREE, y, effect={"gap_sd": size}) for size in (6, 0.2))
    assert (large.shifts, large.painting, large.challenges) == ([], None, [])
    assert large.best_candidate.p_value == large.p_value
    assert large.verdict == "not supported, and the test had power"
    assert small.verdict == "this tree cannot tell"
    assert [each.power for each in large.power_by_clade_size if each.decides] == [large.power]
    assert [each.tips for each in large.power_by_clade_size] == [1, 2, 4, 8, 16, 32]
    assert large.effect.gap == pytest.approx(6 * y.std(), rel=0.2)
    assert "6 standard deviations" in large.report().verdict
    assert "missed in a clade of any size" in " ".join(small.report().summary)


def test_the_sizes_at_which_a_shift_could_be_missed_are_one_range():
    result = find(
        TREE,
        messy.evolve(np.random.default_rng(0), TREE),
        varies="sigma2",
        effect={"sigma2_ratio": 10},
    )
    weak = [each.most_tips for each in result.power_by_clade_size if each.power.estimate < 0.8]
    assert f"missed in a clade of 1 to {max(weak)} species" in " ".join(result.report().summary)


def test_a_jump_under_brownian_motion_is_sized_by_its_displacement():
    rng = np.random.default_rng(3)
    y = messy.evolve(rng, TREE) + 6 * (regimes(TREE, [QUARTER])[TREE.tips] > 0)
    result = find(TREE, y, **PLAIN)
    assert [node_of(each.clade) for each in result.shifts] == [QUARTER]
    assert result.shifts[0].displacement == pytest.approx(6, abs=1.5)


@pytest.mark.parametrize("varies", ["theta", "sigma2"])
def test_an_outlier_is_no_shift_and_hides_none(varies):
    outlier = 300.0 * (np.arange(64) == 50)
    alone = find(TREE, messy.evolve(np.random.default_rng(0), TREE) + outlier, varies=varies)
    assert alone.verdict == "explained otherwise"
    assert alone.explanation.left_out == TREE.tip_names[50]
    beside = find(TREE, shifted(QUARTER, varies=varies) + outlier, varies=varies)
    assert beside.verdict == "supported"
    assert [each.clade.tips for each in beside.shifts] == [1, 16]
    assert beside.shifts[1].name in beside.report().verdict


def test_ties_do_not_make_a_rate_that_cannot_be_fitted():
    y = messy.evolve(np.random.default_rng(0), TREE).round(1)
    y[:8] = y[0]
    result = find(TREE, y, varies="sigma2", **PLAIN)
    assert all(each.estimate > 1e-3 for each in list(result.fits[-1].parameters.values())[:-1])


@pytest.mark.parametrize("tied", [slice(32), slice(32, None)])
def test_nor_do_ties_among_all_the_species_outside_a_clade(tied):
    y = messy.evolve(np.random.default_rng(0), TREE)
    y[tied] = 0.5
    assert find(TREE, y, varies="sigma2", **PLAIN).shifts


def test_where_ties_leave_no_rate_to_fit_the_refusal_says_so():
    tree = parse_newick("(a:2,b:2,c:2,d:2,e:2,f:2,(g:0.001,h:0.001):1.999);")
    with pytest.raises(InputError, match=r"The best shift, in .* many species share a value"):
        find(tree, [1.5] * 6 + [2.2, 3.1], varies="sigma2", **PLAIN)


def test_a_tip_that_zero_lengths_join_to_the_root_gets_no_rate():
    tree = parse_newick("((a:2,(b:1,c:1):1):0,((d:1,e:1):1,(f:1,(g:.5,h:.5):.5):1):0);")
    assert tree.labels.index("a") not in Scope(2, 1, of_rates=True).branches(tree)
    painted = {"model": "BM", "painting": {"clades": [{"regime": "x", "tips": ["a"]}]}}
    with pytest.raises(InputError, match="leads from the root to 'a' alone"):
        cases.analyse("fit", tree, np.arange(8.0), models=[painted], replicates=0)


def test_a_rate_that_errors_hide_is_given_no_ratio():
    y = messy.evolve(np.random.default_rng(0), TREE)
    y[:16] = np.random.default_rng(1).normal(0, 0.01, 16)
    result = find(TREE, y, varies="sigma2", columns={"se": [0.02] * 64}, se="se", **PLAIN)
    assert "slower, though the data cannot say by how much" in result.report().verdict


def test_errors_larger_than_the_spread_leave_no_shift():
    result = find(TREE, shifted(QUARTER), columns={"se": [30.0] * 64}, se="se", replicates=19)
    assert (result.shifts, result.verdict) == ([], "this tree cannot tell")


def test_a_fast_clade_is_no_shift_of_the_optimum():
    result = find(TREE, shifted(QUARTER, varies="sigma2"))
    assert result.verdict == "explained otherwise"
    assert node_of(result.explanation.clade) == QUARTER


def test_errors_from_repeated_rows_count_as_standard_errors_in_the_advice():
    result = find(TREE, shifted(QUARTER, varies="sigma2"))
    result.challenges = [result.explanation.model_copy(update={"name": "measurement_error"})]
    assert "Give standard errors" in result.report().verdict
    result.spec.repeated_rows = "mean_se"
    assert "Your standard errors may be too small" in result.report().verdict


def test_uneven_rates_average_to_the_null_model():
    tree, se = cases.with_fossils(cases.yule(8)), np.linspace(0, 0.4, 8)
    spec, values = cases.MODELS["OU error"][0], {"alpha": 2.0, "sigma2": 3.0, "error_variance": 0.1}
    model = cases.model_of(spec, tree, se)
    scenario = UnevenRates([model], 0, np.array([*values.values(), 0.0]), spread=0.8)
    ((block, *_),) = scenario.blocks(1, (), range(8000))
    data = block.y.swapaxes(1, 2).reshape(-1, 8)
    assert np.cov(data.T) == pytest.approx(Dense(tree, spec, se).covariance(values), abs=0.06)
    assert np.mean((data / data.std(axis=0)) ** 4) > 3.2


def test_a_fossil_clade_is_dated_from_the_present():
    tree = parse_newick("((a:1,b:3):1,c:4);")
    assert [clade_at(tree, node).age for node in (1, 2)] == [3, 2]


@pytest.mark.parametrize(
    ("tips", "keys", "message"),
    [
        (7, {}, "at least 8 species"),
        (12, {"smallest_regime": 7}, "nowhere for a shift"),
        (12, {"effect": {"half_life": 1e9}}, "tree's units"),
        (12, {"effect": {"sigma2_ratio": 2}}, "search for optima has no 'sigma2_ratio'"),
        (12, {"effect": {"gap": 1, "gap_sd": 1}}, "not both"),
    ],
)
def test_refusals(tips, keys, message):
    with pytest.raises(InputError, match=message):
        find(cases.yule(tips), np.arange(tips) ** 0.5, **keys)
