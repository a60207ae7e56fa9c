"""The kind `regression`, and its test in the kinds that compare models."""

import json

import numpy as np
import plotly.graph_objects as go
import pytest

import phylopower
from phylopower.analyses.regression.relations import Relation, with_predictors
from phylopower.errors import InputError
from phylopower.io.trees.newick import write_newick
from tests import trait_cases as cases
from tests.messy_data import evolve
from tests.oracles import regression as oracle
from tests.oracles.gaussian import Dense
from tests.shared import shared
from tests.trait_cases import predictors_from

TREE = cases.painted(cases.yule(60, 2))
X, Z, NOISE = (evolve(np.random.default_rng(seed), TREE) for seed in range(3))
GROUP = np.random.default_rng(3).permutation([*"abc"] * 20)
COLUMNS = {"x": X, "z": Z, "group": GROUP}
Y = X + 1.5 * (GROUP == "c") + NOISE
NODE = int(np.abs(TREE.count_in_clades(TREE.is_tip) - 14).argmin())
CLADE = oracle.clade(TREE, NODE)


def regression(formula, y=Y, columns=COLUMNS, tree=TREE, **keys):
    keys = {"replicates": 199, "interval": "percentile"} | keys
    return cases.analyse("regression", tree, y, columns, formula=formula, **keys)


def figures_of(result):
    blocks = (block for section in result.report().sections for block in section.blocks)
    return [block for block in blocks if block.type == "figure"]


@pytest.fixture(scope="module")
def result():
    return regression("y ~ x * group + z", model="BM", interval="calibrated")


def test_each_term_is_tested_given_all_but_its_own_interactions(result):
    dummies = np.column_stack([GROUP == "b", GROUP == "c"]) * 1.0
    design = {"x": X[:, None], "group": dummies, "z": Z[:, None], "x:group": X[:, None] * dummies}
    assert [term.term for term in result.terms] == list(design)
    for term in result.terms:
        within = ["x:group"] * (term.term in ("x", "group"))
        others = [each for name, each in design.items() if name not in (term.term, *within)]
        null = np.column_stack([np.ones(60), *others])
        usual = oracle.f_test(Dense(TREE, cases.BM).shared, null, design[term.term], Y)
        assert (term.nominal_p_value, term.partial_r2) == pytest.approx(usual)
        assert term.within == within
    assert [term.verdict == "supported" for term in result.terms] == [True, True, False, False]
    assert result.report().verdict.startswith("It is supported that y rises with x and differs")
    assert result.fit.adequacy.adequate


def test_pairs_of_levels_are_adjusted_for_their_number(result):
    group = result.terms[1]
    b, c = (each.estimate for each in group.coefficients.values())
    assert [(pair.level, pair.baseline, pair.differs) for pair in group.pairwise] == [
        ("b", "a", False),
        ("c", "a", True),
        ("c", "b", True),
    ]
    assert [pair.estimate.estimate for pair in group.pairwise] == pytest.approx([b, c, c - b])
    least = min(pair.p_value.estimate for pair in group.pairwise)
    assert group.pairwise[1].adjusted_p_value.estimate == pytest.approx(3 * least)
    alone, joint = group.coefficients["beta[group=c]"], group.pairwise[1].estimate
    assert joint.low < alone.low < 1.5 < alone.high < joint.high


def test_an_interval_ends_where_the_test_starts_to_reject():
    found = regression("y ~ x + z", interval="calibrated")
    slope = found.terms[0].estimate
    assert slope == found.fit.parameters["beta[x]"]
    model = with_predictors(cases.model_of(cases.LAMBDA, TREE), predictors_from([*"xz"], COLUMNS))
    step = 0.02 * (slope.high - slope.low)
    tried = [slope.low - step, slope.low + step, slope.high - step, slope.high + step]
    p_values = Relation.of(model, [0]).p_values(Y - np.outer(tried, X), 199, 1)[:, 1]
    assert (p_values > 0.05).tolist() == [False, True, True, False]


def test_the_detectable_effect_has_the_target_power():
    least = regression("y ~ x", replicates=400, model="BM").terms[0].detectable
    # The t test needs a correlation of about 0.35 with 60 species.
    assert 0.33 < least.correlation.estimate < 0.42
    for effect in least.coefficients, {"correlation": least.correlation.estimate}:
        term = regression("y ~ x", replicates=400, model="BM", effect=effect, seed=2).terms[0]
        assert term.power.estimate == pytest.approx(0.8, abs=0.07)


def test_a_negative_verdict_rests_on_the_power_at_the_effect():
    terms = [regression("y ~ z", NOISE, effect={"correlation[z]": r}).terms[0] for r in (0.1, 0.6)]
    expected = ["this tree cannot tell", "not supported, and the test had power"]
    assert [term.verdict for term in terms] == expected


@pytest.mark.parametrize(
    ("x", "jump"),
    [(Z + 12 * CLADE, 12 * CLADE), (np.where(CLADE, "in", "out"), 2.5 * CLADE)],
    ids=["a shared jump", "a group with one origin"],
)
def test_a_term_that_rests_on_one_clade_names_it(x, jump):
    found = regression("y ~ x", NOISE + jump, {"x": x})
    (term,) = found.terms
    assert term.nominal_p_value < 0.05
    assert (term.verdict, term.p_value.estimate > 0.05) == ("explained otherwise", True)
    inside = set(np.array(TREE.tip_names)[CLADE > 0])
    assert term.challenges[0].clade.tips == len(inside)
    assert set(term.challenges[0].clade.spanned_by) <= inside
    assert term.challenges[0].clade.name in found.report().verdict
    assert (term.estimate.low or -1) < 0 < (term.estimate.high or 1)
    assert any(found.plots.terms[0].contrasts.influential)
    plain = regression("y ~ x", NOISE + jump, {"x": x}, challenges=False).terms[0]
    assert (plain.challenges, plain.p_value) == ([], term.plain_p_value)


def test_a_group_that_arose_once_and_shows_nothing_is_said_to_be_untestable():
    found = regression("y ~ x", NOISE, {"x": np.where(CLADE, "in", "out")})
    (term,) = found.terms
    assert (term.verdict, term.only_origin.tips) == ("this tree cannot tell", CLADE.sum())
    assert f"comes from one change, in {term.only_origin.name}" in found.report().verdict
    assert regression("y ~ group", NOISE).terms[0].only_origin is None


def test_an_interaction_without_its_parts_is_not_called_one(result):
    found = regression("y ~ x:group", X + NOISE / 2)
    assert (found.terms[0].verdict, found.terms[0].missing_parts) == ("supported", ["x", "group"])
    assert "interaction" not in found.report().verdict
    assert not any(term.missing_parts for term in result.terms)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x * rare", "only one species has rare=odd"),
        ("y ~ rare * half", "no species has rare=odd and half=second"),
    ],
)
def test_an_interaction_names_the_group_that_is_too_rare(formula, message):
    place = np.arange(60)
    own = {"rare": np.where(place, GROUP, "odd"), "half": np.where(place % 2, "second", "first")}
    with pytest.raises(InputError, match=message):
        regression(formula, columns=COLUMNS | own)


def test_one_species_can_carry_a_term_or_hide_one():
    tip = np.arange(60) == 7
    carried = regression("y ~ x", NOISE + 30 * tip, {"x": Z + 30 * tip})
    assert f"rests on one species, {TREE.tip_names[7]}" in carried.report().verdict
    hidden = regression("y ~ x", X + NOISE - 30 * tip, {"x": X + 30 * tip}, model="BM").terms[0]
    assert (hidden.verdict, hidden.masked_by.clade.tips) == ("explained otherwise", 1)
    assert hidden.estimate.estimate < 0 < 1 < hidden.estimate.high
    drowned = regression("y ~ x", X + NOISE + 1000 * tip, model="BM").terms[0]
    assert (drowned.verdict, drowned.masked_by.clade.tips) == ("this tree cannot tell", 1)


def test_units_row_order_and_rotation_change_no_test():
    plain = regression("y ~ x + group")
    order = np.random.default_rng(0).permutation(60)
    table = {"species": np.array(TREE.tip_names), "y": 5 - 1e3 * Y, "x": X / 50 + 2, "group": GROUP}
    changed = phylopower.regression(
        rotated(TREE.scaled(40)),
        {name: column[order].tolist() for name, column in table.items()},
        formula="y ~ x + group",
        replicates=199,
        interval="percentile",
        seed=1,
    )
    for before, after in zip(plain.terms, changed.terms, strict=True):
        assert (before.p_value, before.verdict) == (after.p_value, after.verdict)
        assert before.partial_r2 == pytest.approx(after.partial_r2, rel=1e-5)
    before, after = plain.terms[0].estimate, changed.terms[0].estimate
    width = before.high - before.low
    assert after.low / -5e4 == pytest.approx(before.high, abs=0.01 * width)


def rotated(tree, node=0):
    children = np.flatnonzero(tree.parent == node)[::-1].tolist()
    inner = f"({','.join(rotated(tree, child) for child in children)})" * bool(children)
    return f"{inner}{tree.labels[node]}" + (f":{float(tree.length[node])!r}" if node else ";")


@pytest.mark.parametrize("name", ["OU painted", "BM rates", "BM error", "white", "EB"])
def test_any_model_serves_for_the_residuals(name):
    columns = COLUMNS | {"se": np.full(60, 0.05)}
    keys = {"se": "se"} if name == "EB" else {}
    found = regression(
        "y ~ x", X + NOISE / 2, columns, model=cases.MODELS[name][0], replicates=39, **keys
    )
    assert found.terms[0].verdict == "supported"
    assert found.terms[0].estimate.estimate == pytest.approx(1, abs=0.3)


def test_the_figures_draw_the_fitted_lines_and_the_usual_band(result):
    values = {name: each.estimate for name, each in result.fit.parameters.items()}
    line = result.plots.data.series[2]
    assert (line.name, sorted(line.species)) == (
        "c",
        sorted(np.array(TREE.tip_names)[GROUP == "c"]),
    )
    b, c, x = GROUP == "b", GROUP == "c", line.at[0]
    design = np.column_stack([np.ones(60), X, b, c, Z, X * b, X * c])
    point = np.array([1, x, 0, 1, Z.mean(), 0, x])
    assert line.fitted[0].estimate == pytest.approx(point @ list(values.values())[1:])
    information = design.T @ np.linalg.solve(Dense(TREE, cases.BM).shared, design)
    variance = values["sigma2"] * 60 / 53 * point @ np.linalg.solve(information, point)
    half = line.fitted[0].high - line.fitted[0].estimate
    assert half == pytest.approx(2.005746 * np.sqrt(variance), rel=1e-5)

    stored = type(result).model_validate_json(json.dumps(result.to_dict(), allow_nan=False))
    assert stored.report() == result.report()
    figures = figures_of(stored)
    assert sum("partial plot" in figure.caption for figure in figures) == 4
    assert all(go.Figure(figure.data, figure.layout).data for figure in figures)


def test_a_huge_tree_gets_figures_of_a_bounded_size():
    tree, rng = cases.yule(4000), np.random.default_rng(1)
    x, y = evolve(rng, tree), evolve(rng, tree) + 50 * (np.arange(4000) == 1234)
    found = regression("y ~ x", y, {"x": x}, tree, model="BM", replicates=19)
    (series,), contrasts = found.plots.data.series, found.plots.terms[0].contrasts
    assert max(len(series.x), len(contrasts.x)) <= 1500
    assert tree.tip_names[1234] in series.species


def test_home_range_rises_with_mass_in_mammals():
    files = (shared(f"published/traits/mammal.{end}") for end in ("nwk", "csv"))
    found = phylopower.regression(*files, formula="log(homeRange) ~ log(bodyMass)", seed=1)
    assert "supported that log(homeRange) rises with log(bodyMass)" in found.report().verdict


@pytest.mark.parametrize(
    ("keys", "field", "message"),
    [
        ({}, "predictors", "at least one predictor"),
        ({"formula": "y ~ x", "predictors": ["z"]}, "predictors", "only once"),
        ({"formula": "z ~ x"}, "trait", "left is z"),
        ({"predictors": ["w"]}, "predictors", "no column 'w'"),
        ({"predictors": "x", "effect": {"correlation": 1}}, "effect", "cannot be above"),
        ({"predictors": "x", "effect": {"beta[z]": 1}}, "effect", "Choose from 'correlation'"),
        (
            {"predictors": "x", "model": cases.BM | {"fixed": {"beta[x]": 1}}},
            "model.fixed",
            "every",
        ),
    ],
)
def test_a_mistake_in_the_spec_is_placed(keys, field, message):
    with pytest.raises(InputError, match=message) as caught:
        cases.analyse("regression", TREE, Y, COLUMNS, **keys)
    assert caught.value.field == field


def with_terms(*terms):
    return cases.LAMBDA | {"predictors": list(terms)}


def test_compare_gives_the_test_of_the_regression():
    keys = {"replicates": 199, "interval": "percentile"}
    y, pair = NOISE + 0.3 * Z, {"null": with_terms("x"), "alternative": with_terms("x", "z")}
    compared = cases.analyse("compare", TREE, y, COLUMNS, **pair, **keys)
    term = regression("y ~ x + z", y).terms[1]
    assert (compared.test, compared.p_value) == ("sign_flips", term.plain_p_value)
    assert compared.verdict == term.verdict
    assert (compared.delta > compared.threshold.estimate) == (compared.p_value.estimate <= 0.05)
    assert compared.power_at_effect.estimate == pytest.approx(term.power.estimate, abs=0.15)
    assert "signs" in compared.report().methods


def test_a_set_of_models_states_only_the_effect_that_each_pair_differs_in():
    models = [with_terms(), with_terms("x"), with_terms("x", "z")]
    keys = {"replicates": 39, "interval": "percentile"}
    chosen = cases.analyse("model_set", TREE, X + NOISE, COLUMNS, models=models, **keys)
    sizes = {(t.null, t.alternative): list(t.effect.sizes) for t in chosen.comparisons}
    assert sizes["lambda (x)", "lambda (x + z)"] == ["correlation[z]"]
    assert sizes["lambda", "lambda (x + z)"] == ["correlation[x]", "correlation[z]"]


def test_a_predictor_that_fits_far_worse_than_the_nulls_is_refuted():
    keys = {"null": with_terms("x"), "alternative": with_terms("z"), "interval": "percentile"}
    compared = cases.analyse("compare", TREE, X + NOISE / 2, COLUMNS, **keys, replicates=39)
    assert (compared.test, compared.alternative_refuted) == ("sign_flips", True)
    assert "fits clearly worse" in compared.report().verdict


def test_compare_does_not_say_rejected_where_the_flips_do_not_reject():
    keys = {"null": with_terms(), "alternative": with_terms("x"), "interval": "percentile"}
    columns = {"x": np.where(CLADE, "in", "out")}
    compared = cases.analyse("compare", TREE, NOISE + 2.5 * CLADE, columns, **keys, replicates=99)
    assert compared.verdict == "explained otherwise"
    assert compared.report().verdict.startswith("lambda (x) fits better, but")


def test_a_shared_jump_misleads_no_kind_that_compares():
    columns, y = {"x": Z + 12 * CLADE, "real": X}, X + NOISE + 12 * CLADE
    keys = {"replicates": 99, "interval": "percentile"}
    models = [with_terms(), with_terms("x"), with_terms("real")]
    chosen = cases.analyse("model_set", TREE, y, columns, models=models, **keys)
    assert {test.test for test in chosen.comparisons} == {"sign_flips"}
    assert chosen.selected != "lambda (x)"
    pair = {"null": models[0], "alternative": models[1]} | keys
    trees = cases.analyse("across_trees", TREE, y, columns, **pair)
    assert trees.verdict == "explained otherwise"
    traits = phylopower.across_traits(
        write_newick(TREE),
        {"species": TREE.tip_names, "y": list(y), "x": list(columns["x"])},
        **pair,
    )
    assert [(each.name, each.verdict == "supported") for each in traits.traits] == [("y", False)]
