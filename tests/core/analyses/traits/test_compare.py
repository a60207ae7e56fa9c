import math
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import phylopower
from phylopower import InputError
from phylopower.montecarlo.estimates import TIE
from phylopower.traits import replicates
from tests import trait_cases as cases
from tests.trait_cases import analyse

TREE = cases.painted(cases.yule(40))
Y = cases.simulated_trait(TREE, "OU")
BM, OU, LAMBDA = ({"model": name} for name in ("BM", "OU", "lambda"))


def compare(tree=TREE, y=Y, null=BM, alternative=OU, **keys):
    return analyse(
        "compare", tree, y, null=null, alternative=alternative, **{"replicates": 200} | keys
    )


def numbers(result):
    return {key: value for key, value in result.to_dict().items() if key not in ("spec", "data")}


def test_the_figures_follow_from_the_replicates():
    result = compare(replicates=199)
    null, alternative = result.draws["delta"].reshape(2, -1)
    assert result.delta == pytest.approx(
        2 * (result.fits[1].log_likelihood - result.fits[0].log_likelihood)
    )
    assert result.p_value.estimate == (1 + np.sum(null >= result.delta)) / 200
    assert result.threshold.estimate == pytest.approx(np.sort(null)[-10])
    assert result.power.estimate == np.mean(alternative > np.sort(null)[-10])
    assert result.criteria["AIC"].false_positive.estimate == np.mean(null > 2)
    assert result.criteria["BIC"].false_negative.estimate == np.mean(alternative <= math.log(40))
    assert result.calibrated_p_value is None


def test_a_delta_of_zero_ties_with_the_nulls_zeros():
    y = cases.simulated_trait(TREE, "EB", rate=-8.0)
    result = compare(y=y)
    assert abs(result.delta) < TIE
    assert result.p_value.estimate == 1
    assert result.fits[1].on_bound == ["alpha"]
    assert result.fits[1].half_life.estimate is None


def test_a_negative_delta_is_not_clipped():
    result = compare(
        alternative=OU | {"root": "stationary"}, y=cases.simulated_trait(TREE, "EB", rate=-8.0)
    )
    assert result.delta < -1
    assert result.draws["delta"].min() < -1


@pytest.mark.parametrize(
    ("tips", "verdict"),
    [(10, "this tree cannot tell"), (400, "not supported, and the test had power")],
)
def test_near_the_null_the_verdict_rests_on_the_power_at_an_effect(tips, verdict):
    tree = cases.yule(tips).scaled(10)
    result = compare(tree, cases.simulated_trait(tree, "EB", rate=-0.3))
    assert result.power.estimate < 0.15
    assert result.verdict == verdict
    assert result.effect.value == pytest.approx(math.log(2) / 5)
    assert "a half-life of half the tree's height" in result.report().verdict


def test_the_effect_can_be_set():
    weak, strong = (compare(effect={"half_life": h}).power_at_effect.estimate for h in (5, 0.05))
    assert weak < 0.2 < 0.9 < strong
    assert compare(alternative=LAMBDA).effect.value == 0.5
    assert compare(alternative=OU | cases.PAINTED).effect is None


def test_a_null_with_a_shape_is_also_tested_at_its_other_plausible_values():
    result = compare(null=OU, alternative=OU | cases.PAINTED)
    assert result.calibrated_p_value.estimate > result.p_value.estimate
    assert result.calibrated_threshold.estimate > result.threshold.estimate
    plain = compare(null=OU, alternative=OU | cases.PAINTED, calibrate=False)
    assert plain.calibrated_p_value is None
    assert plain.p_value == result.p_value


def test_threads_task_sizes_and_a_resume_folder_change_no_number(monkeypatch, tmp_path):
    keys = {"replicates": 1500, "alternative": OU | cases.PAINTED}
    expected = numbers(compare(**keys))
    assert numbers(compare(**keys, jobs=3, resume=tmp_path)) == expected
    monkeypatch.setattr("phylopower.stages.TASK_SECONDS", 1e-6)
    monkeypatch.setattr(replicates, "_BATCH_VALUES", 1)
    assert numbers(compare(**keys)) == expected


def test_more_replicates_extend_a_run():
    short, long = (compare(replicates=n).draws["delta"].reshape(2, -1) for n in (100, 700))
    assert np.array_equal(short, long[:, :100])


def test_rotation_and_row_order_change_no_number():
    y = {"a": 1.0, "b": 1.4, "c": 3.1, "d": 2.2, "e": 0.3, "f": 0.9}
    trees = (
        "(((a:1,b:1):1,(c:1.5,d:1.5):0.5):1,(e:2,f:2):1);",
        "((f:2,e:2):1,((d:1.5,c:1.5):0.5,(b:1,a:1):1):1);",
    )
    first, second = (
        phylopower.run(
            kind="compare", tree=tree, traits=table, null=BM, alternative=OU, replicates=100, seed=3
        )
        for tree, table in zip(trees, (y, dict(reversed(y.items()))), strict=True)
    )
    assert first.delta == pytest.approx(second.delta, abs=1e-12)
    np.testing.assert_allclose(first.draws["delta"], second.draws["delta"], atol=1e-9)


@pytest.mark.parametrize(
    "name", ["OU painted", "EB", "rate_trend", "white", "BM error", "mean_trend"]
)
def test_other_units_rescale_the_estimates_and_leave_the_test(name):
    tree = cases.with_fossils(TREE)
    y, model = cases.simulated_trait(tree, name), cases.MODELS[name][0]
    base = compare(tree, y, alternative=model)
    scaled = compare(tree.scaled(250), 1e4 + 30 * y, alternative=model)
    assert scaled.delta == pytest.approx(base.delta, abs=1e-6)
    assert scaled.power.estimate == base.power.estimate
    factors = {
        "sigma2": 900 / (1 if name == "white" else 250),
        "error_variance": 900,
        "drift": 30 / 250,
    }
    for parameter, found in scaled.fits[1].parameters.items():
        for key, value in base.fits[1].parameters[parameter]:
            if value is None:
                assert getattr(found, key) is None, parameter
            else:
                is_level = parameter.startswith(("root", "theta"))
                value = 1e4 + 30 * value if is_level else value * factors.get(parameter, 1 / 250)
                assert getattr(found, key) == pytest.approx(value, rel=1e-3), parameter


def test_failed_replicates_are_counted_and_shown(monkeypatch):
    refit = replicates.refit_span

    def unlucky(design, span, *models):
        draws = refit(design, span, *models)
        draws.log_likelihood[:3, -1] = np.nan
        return draws

    monkeypatch.setattr(replicates, "refit_span", unlucky)
    result = compare(interval="percentile")
    assert result.failed == {"null": 3, "alternative": 3, "other": 3}
    assert result.fits[1].failed == 3
    assert "9 replicates are left out" in " ".join(result.report().summary)


def test_calibrated_intervals_of_white_noise_are_the_exact_ones():
    (fit,) = analyse("fit", TREE, Y, models=[{"model": "white"}], replicates=40_000).fits
    low, high = stats.t.interval(0.95, 39, Y.mean(), stats.sem(Y))
    assert fit.parameters["root"].low == pytest.approx(low, abs=0.01 * (high - low))
    assert fit.parameters["root"].high == pytest.approx(high, abs=0.01 * (high - low))
    ends = np.array([fit.parameters["sigma2"].high, fit.parameters["sigma2"].low])
    assert np.diff(stats.chi2.cdf(40 * Y.var() / ends, 39))[0] == pytest.approx(0.95, abs=0.004)


def test_an_end_that_only_a_bound_would_set_is_open():
    y = cases.simulated_trait(TREE, "white")
    ou, pagel = analyse("fit", TREE, y, models=[OU, LAMBDA], replicates=400).fits
    assert ou.parameters["alpha"].low > 1
    assert ou.parameters["alpha"].high is None
    assert ou.parameters["sigma2"].high is None
    assert ou.half_life.low is None
    assert ou.parameters["theta"].low < y.mean() < ou.parameters["theta"].high
    assert pagel.parameters["lambda"].low is None
    assert 0 < pagel.parameters["lambda"].high < 1


def test_the_profile_crosses_its_cutoff_at_the_ends_of_the_interval():
    tree = cases.yule(200)
    (fit,) = analyse("fit", tree, cases.simulated_trait(tree, "OU", alpha=5.0), models=[OU]).fits
    alpha, profile = fit.parameters["alpha"], fit.profiles["alpha"]
    held = analyse(
        "fit",
        tree,
        cases.simulated_trait(tree, "OU", alpha=5.0),
        replicates=0,
        models=[OU | {"fixed": {"alpha": end}} for end in (alpha.low, alpha.high)],
    )
    deviances = [2 * (fit.log_likelihood - each.log_likelihood) for each in held.fits]
    cutoffs = np.interp([alpha.low, alpha.high], profile.values, profile.cutoff)
    assert deviances == pytest.approx(cutoffs, abs=0.02)


STAR = "(a:1,b:1,c:1,d:1,e:1);"
TWINS = "(((a:0,b:0):1,c:1):1,(d:1.5,e:1.5):0.5);"
EVEN = "((a:1,b:1):1,((c:1,d:1):1,e:1):1);"
FIVE = "(((a:0.4,b:0.4):0.6,c:1):1,(d:1.5,e:1.5):0.5);"
TWO_CLADES = [{"regime": "x", "tips": ["a", "c"]}, {"regime": "y", "tips": ["d", "e"]}]


@pytest.mark.parametrize(
    ("tree", "model", "message"),
    [
        (FIVE, {"model": "mean_trend"}, "ultrametric, so a drift"),
        (FIVE, LAMBDA | {"measurement_error": True}, "in the same way"),
        (FIVE, {"model": "white", "measurement_error": True}, "the same thing"),
        (STAR, LAMBDA, "is a star"),
        (STAR, OU, "is a star"),
        (EVEN, {"model": "kappa"}, "the same length"),
        (TWINS, BM, "separates 'a', 'b' from each other"),
        (FIVE, OU | {"painting": {"clades": TWO_CLADES}}, "'background', 'x', 'y' trade off"),
        (FIVE, OU | {"painting": {"column": "own"}}, "more parameters than tips"),
        (FIVE, OU | {"painting": {"column": "partial"}}, "no regime to 'e'"),
        (FIVE, OU | {"painting": {"simmap": True}}, "needs a SIMMAP tree"),
        (FIVE, OU | {"fixed": {"lambda": 1}}, "has only 'alpha', 'sigma2', 'theta'"),
        (FIVE, OU | {"fixed": {"alpha": -1}}, "'alpha' cannot be below 0"),
        (FIVE, OU | {"root": "stationary", "fixed": {"alpha": 0}}, "at or below 0"),
        (FIVE, LAMBDA | {"bounds": {"lambda": [0, 2]}}, "cannot be above 1"),
        (FIVE, OU | {"bounds": {"alpha": [2, 1]}}, "a low value and then a higher"),
        (FIVE, BM | {"root": "fixed"}, "an option of OU"),
        (FIVE, LAMBDA | {"painting": {"column": "own"}}, "Only BM and OU"),
    ],
)
def test_a_model_that_cannot_be_fitted_is_refused_with_the_reason(tree, model, message):
    table = {
        "species": list("abcde"),
        "y": [1.0, 1.5, 3.0, 2.0, 0.2],
        "own": list("pqrst"),
        "partial": ["p", "p", "q", "q", None],
    }
    with pytest.raises(InputError, match=message) as refusal:
        phylopower.run(kind="fit", tree=tree, traits=table, trait="y", models=[model])
    assert refusal.value.field.startswith("models.0")


def test_identical_tips_can_be_fitted_with_an_error():
    y = dict(zip("abcde", [1.0, 1.5, 3.0, 2.0, 0.2], strict=True))
    models = [BM | {"measurement_error": True}]
    (fit,) = phylopower.run(kind="fit", tree=TWINS, traits=y, models=models, replicates=100).fits
    assert fit.parameters["error_variance"].low > 0


def test_identical_tips_with_identical_values_leave_the_error_unbounded():
    y = dict(zip("abcde", [1.0, 1.0, 3.0, 2.0, 0.2], strict=True))
    with pytest.raises(InputError, match="grows without limit"):
        phylopower.run(kind="fit", tree=TWINS, traits=y, models=[BM | {"measurement_error": True}])


def test_a_strong_signal_bounds_the_rate_below_despite_an_estimated_error():
    tree, model = cases.yule(100), BM | {"measurement_error": True}
    (fit,) = analyse("fit", tree, cases.simulated_trait(tree, "BM"), models=[model]).fits
    assert 0.3 < fit.parameters["sigma2"].low < 1


def test_kappa_with_an_error_finds_the_same_maximum_in_any_time_unit():
    y, model = (
        cases.simulated_trait(TREE, "BM error"),
        {"model": "kappa", "measurement_error": True},
    )
    fits = [
        analyse("fit", TREE.scaled(height), y, models=[model], replicates=0).fits[0]
        for height in (1e-6, 1, 1e9)
    ]
    assert np.ptp([fit.log_likelihood for fit in fits]) < 1e-5


def test_the_default_effect_lies_within_the_bounds_and_away_from_the_null():
    assert compare(alternative={"model": "EB", "bounds": {"rate": [0, 10]}}).effect.value > 0
    assert compare(null=LAMBDA | {"fixed": {"lambda": 0.5}}, alternative=LAMBDA).effect is None
    assert compare(alternative=OU | cases.PAINTED, effect={"alpha": 9}).effect.value == 9


def test_a_null_that_contains_the_alternative_is_pointed_out():
    assert "OU contains it" in " ".join(compare(null=OU, alternative=BM).report().summary)


def test_a_column_of_numbered_regimes_is_not_taken_for_the_trait():
    columns, model = {"r": TREE.painting.at_nodes[TREE.tips]}, BM | {"painting": {"column": "r"}}
    assert not analyse("recovery", TREE, columns=columns, model=model, replicates=5).from_fit
    result = analyse("fit", TREE, columns=columns | {"x": Y}, models=[model], replicates=0)
    assert result.data.used[0].column == "x"


def test_a_perfect_fit_is_refused():
    y = TREE.painting.at_nodes[TREE.tips].astype(float)
    with pytest.raises(InputError, match="perfectly"):
        compare(y=y, alternative=OU | cases.PAINTED)


def test_too_few_replicates_for_the_level_are_refused():
    with pytest.raises(InputError, match="needs at least 99 replicates"):
        compare(level=0.01, replicates=50)


def test_a_painting_survives_the_pruning_of_tips():
    y = Y.copy()
    y[::3] = np.nan
    model = OU | cases.PAINTED | {"fixed": {"alpha": 2.0}}
    (fit,) = analyse("fit", TREE, y, models=[model], replicates=0).fits
    values = {name: each.estimate for name, each in fit.parameters.items()}
    oracle, kept = cases.Dense(TREE, model), ~np.isnan(y)
    dense = stats.multivariate_normal(
        oracle.mean(values)[kept], oracle.covariance(values)[np.ix_(kept, kept)]
    )
    assert fit.log_likelihood == pytest.approx(dense.logpdf(y[kept]))


@pytest.mark.parametrize("stem", [True, False])
def test_a_clade_is_painted_from_its_stem_or_its_crown(stem):
    node = int(np.flatnonzero(TREE.painting.at_nodes == 1)[0])
    inside = np.arange(node + (not stem), node + TREE.clade_size[node])
    regime = np.isin(np.arange(TREE.n_nodes), inside).astype(np.int64)
    by_hand = replace(TREE, painting=cases.Painting.of_branches("ab", regime))
    tips = [TREE.labels[tip] for tip in np.intersect1d(inside, TREE.tips)[[0, -1]]]
    clades = {"clades": [{"regime": "b", "tips": tips, "stem": stem}], "background": "a"}
    named, mapped = analyse(
        "fit", by_hand, Y, models=[BM | {"painting": clades}, BM | cases.PAINTED], replicates=0
    ).fits
    assert named.parameters == mapped.parameters


def test_rejecting_the_null_does_not_support_an_alternative_that_fits_far_worse():
    tree = cases.yule(200)
    y = cases.simulated_trait(tree, "BM") + np.random.default_rng(1).normal(0, 0.15, 200)
    result = compare(tree, y, alternative={"model": "white"})
    assert result.p_value.estimate < 0.05
    assert result.delta < 0
    assert result.verdict == "not supported, and the test had power"
    assert "unlike those of either model" in result.report().verdict
    noise = np.random.default_rng(2).normal(size=200)
    assert compare(tree, noise, alternative={"model": "white"}).verdict == "supported"


def test_an_effect_may_be_any_parameter_of_the_alternative():
    tree = cases.painted(cases.yule(300))
    y, rates = cases.simulated_trait(tree, "BM", sigma2=1.0), BM | cases.PAINTED
    plain = compare(tree, y, alternative=rates)
    assert plain.verdict == "this tree cannot tell"
    assert any("set 'effect'" in sentence for sentence in plain.report().summary)
    stated = compare(tree, y, alternative=rates, effect={"sigma2[b]": 4})
    assert stated.verdict == "not supported, and the test had power"
    assert (stated.effect.parameter, stated.effect.value) == ("sigma2[b]", pytest.approx(4))
    with pytest.raises(InputError, match="one parameter"):
        compare(tree, y, alternative=rates, effect={"sigma2[a]": 2, "sigma2[b]": 4})


@pytest.mark.parametrize(("exact", "is_refused"), [(0, False), (1, True), (2, False)])
def test_a_lone_standard_error_of_zero_is_refused(exact, is_refused):
    keys = {"columns": {"se": np.where(np.arange(40) < exact, 0.0, Y.std() / 3)}, "se": "se"}
    if is_refused:
        with pytest.raises(InputError, match=f"'{TREE.tip_names[0]}' has a standard error of 0"):
            compare(**keys, replicates=19)
    else:
        assert compare(**keys, replicates=19).fits[0].parameters["sigma2"].estimate > 1e-3


def test_sisters_that_decide_the_test_by_themselves_are_named_under_the_verdict():
    first = TREE.tips[np.flatnonzero(np.diff(TREE.parent[TREE.tips]) == 0)[0]]
    length = TREE.length.copy()
    length[TREE.parent[first]] += length[first] - 1e-6
    length[first : first + 2] = 1e-6
    warning = compare(replace(TREE, length=length)).report().summary[0]
    assert f"'{TREE.labels[first]}' and '{TREE.labels[first + 1]}'" in warning
    assert not any("apart" in sentence for sentence in compare().report().summary)


def test_the_methods_name_the_trait_as_it_was_analysed():
    methods = compare(y=np.exp(Y), transform="log").report().methods
    assert re.search(r"The data were log\(\w+\) of 40 species", methods)


def test_tips_are_made_level_once_a_fossil_without_data_is_pruned():
    tree = "(((a:1,b:1.0001):1,fossil:0.5):1,(c:2,d:2):1);"
    traits = {"a": 1.0, "b": 2.0, "c": 4.0, "d": 3.5}
    result = phylopower.run(kind="fit", tree=tree, traits=traits, models=[BM], replicates=0)
    assert phylopower.inspect(result.files["tree.nwk"]).ultrametric == "exact"
