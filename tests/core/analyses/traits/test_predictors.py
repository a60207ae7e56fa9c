"""Predictors, from the table to the fit."""

import numpy as np
import pytest

from phylopower.errors import InputError
from phylopower.models.predictors import new_columns
from tests import trait_cases as cases
from tests.oracles.gaussian import Dense
from tests.trait_cases import predictors_from

TREE = cases.painted(cases.yule(40))
MASS = np.exp(cases.simulated_trait(TREE, "BM", 1))
DIET = np.array(["fruit", "insects", "leaf", "leaf"] * 10)
Y = 0.7 * np.log(MASS) + (DIET == "leaf") + cases.simulated_trait(TREE, "lambda", 2)
COLUMNS = {"mass": MASS, "diet": DIET}
INTERACTION = ["log(mass)", "diet", "log(mass):diet"]


def fit(predictors, columns=COLUMNS, y=Y, model=cases.LAMBDA, **keys):
    models = [model | {"predictors": predictors}]
    return cases.analyse("fit", TREE, y, columns, **{"models": models, "replicates": 0} | keys)


def estimates(result):
    return {name: each.estimate for name, each in result.fits[0].parameters.items()}


def with_cells(column, cells):
    return [cells.get(row, value) for row, value in enumerate(column.tolist())]


@pytest.mark.parametrize("name", ["BM", "OU painted", "lambda", "BM rates", "OU error", "white"])
def test_fit_has_the_dense_likelihood_and_the_best_coefficients(name):
    spec, logs = cases.MODELS[name][0], np.log(MASS)
    dummies = {f"diet={level}": 1.0 * np.isin(DIET, level) for level in ("insects", "leaf")}
    columns = (
        {"log(mass)": logs} | dummies | {f"log(mass):{k}": logs * v for k, v in dummies.items()}
    )
    result, dense = fit(INTERACTION, model=spec), Dense(TREE, spec, predictors=columns)
    found, values = result.fits[0].log_likelihood, estimates(result)
    assert found == pytest.approx(dense.log_likelihood(values, Y), abs=1e-6)
    assert found == pytest.approx(dense.profile(values, Y, rescale=False)[0], abs=1e-6)


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        (["mass:diet"], ["mass:diet=fruit", "mass:diet=insects", "mass:diet=leaf"]),
        (["mass", "diet : mass"], ["mass", "diet=insects:mass", "diet=leaf:mass"]),
        (["C:N", "log10(C:N):mass"], ["C:N", "log10(C:N):mass"]),
        (["`C:N`:log(mass)"], ["C:N:log(mass)"]),
        (["sex:sea"], ["sex=f:sea=yes", "sex=M:sea=no", "sex=M:sea=yes"]),
    ],
)
def test_terms_become_columns_as_in_r(terms, names):
    factors = {"sex": np.array(["M", "f"] * 20), "sea": np.repeat(["yes", "no"], 20)}
    assert list(predictors_from(terms, COLUMNS | factors | {"C:N": MASS + 1}).names) == names


def test_a_title_wins_over_what_it_looks_like():
    found = predictors_from(["log(mass)"], {"mass": MASS, "log(mass)": Y})
    assert found.values[:, 0].tolist() == Y.tolist()


def test_new_columns_are_those_that_the_old_ones_do_not_span():
    old, new = (predictors_from(terms, COLUMNS) for terms in (["log10(mass)"], INTERACTION))
    assert new_columns(old, new) == [1, 2, 3, 4]
    assert new_columns(new, old) == []


def test_levels_as_people_type_them_read_as_clean_ones():
    typed = {0: "Fruit", 1: " insects ", 2: "LEAF", 3: "leaf.", 4: "N/A", 5: "?", 6: "-999"}
    clean = with_cells(DIET, dict.fromkeys([4, 5, 6], ""))
    results = [fit(["Diet"], {"diet": each}) for each in (with_cells(DIET, typed), clean)]
    assert estimates(results[0]) == estimates(results[1])
    assert list(estimates(results[0]))[-2:] == ["beta[diet=insects]", "beta[diet=leaf]"]


def test_numbers_are_a_factor_only_when_the_user_says_so():
    columns = {"diet": np.unique(DIET, return_inverse=True)[1] + 1}
    assert "used as a number" in " ".join(fit(["diet"], columns).report().summary)
    as_factor = estimates(fit(["diet"], columns, column_roles={"diet": "character"}))
    assert as_factor["beta[diet=3]"] == pytest.approx(estimates(fit(["diet"]))["beta[diet=leaf]"])


def test_compared_models_share_their_species_and_say_who_is_lost():
    columns = {"mass": with_cells(MASS, {0: "", 1: "NA"}), "diet": with_cells(DIET, {1: "", 7: ""})}
    models = ["BM", {"model": "BM", "predictors": "mass"}, {"model": "BM", "predictors": "diet"}]
    result, names = fit([], columns, models=models), TREE.tip_names
    lost = {"no value of 'mass'": names[:2], "no value of 'diet'": [names[1], names[7]]}
    used = result.data.used[0]
    assert (used.tips, {why: sorted(each) for why, each in used.dropped.items()}) == (
        37,
        {why: sorted(each) for why, each in lost.items()},
    )
    assert "2 species with no value of 'diet'" in " ".join(result.report().summary)
    alone = fit([], models=["BM"], drop_tips=[*names[:2], names[7]])
    assert result.fits[0].log_likelihood == pytest.approx(alone.fits[0].log_likelihood)


def test_a_predictor_is_not_the_default_trait():
    result = fit(["log(mass)"], {"mass": MASS, "brain": Y}, y=None)
    assert [use.column for use in result.data.used] == ["brain", "mass"]


def test_a_zero_matters_only_in_a_species_that_is_analysed():
    y, columns = with_cells(Y, {3: ""}), {"mass": with_cells(MASS, {3: 0})}
    assert estimates(fit(["log(mass)"], columns, y)) == estimates(fit(["log(mass)"], y=y))


@pytest.mark.parametrize(
    ("terms", "x", "message"),
    [
        (["mass", "x"], 1000 * MASS + 3, "'x' is collinear with 'mass'"),
        (["log(mass)", "log10(mass)"], Y, r"'log10\(mass\)' is collinear with 'log\(mass\)'"),
        (["diet", "x"], np.where(DIET == "leaf", "a", "b"), "'x=b' is collinear with 'diet=leaf'"),
        (["x"], ["leaf", "Leaf"] * 20, "Column 'x' has only one level"),
        (["x"], [2.5] * 40, "'x' is the same for every species"),
        (["log(x)"], with_cells(MASS, {5: 0}), "log of a zero .* column 'x'"),
        (["log(diet)"], Y, "Column 'diet' holds categories"),
        (["x"], [1.5, 2.5, 7.1] + [""] * 37, "Too few species .* 37 lack 'x'"),
        (["x", "mass"], [1.5, 2.5, 7.1, 3, 9] + [""] * 35, "Too few .* needs at least 6"),
        (["mass", "x"], 2 * Y - 1, "fitted perfectly by 'x'"),
        (["mass:y"], Y, "'y' is the trait"),
        (["x"], list(range(1, 41)), "Column 'x' looks like an ID"),
        (["species"], Y, "Column 'species' holds the species' names"),
        (["x"], [f"voucher{i}" for i in range(40)], "Column 'x' .* too many for a factor"),
        (["x"], with_cells(MASS, {5: "large"}), "'large' .*column 'x'.* not a usable number"),
        (["x"], [""] * 40, "Column 'x' has no value"),
        (["mass", "Mass"], Y, "'mass' is listed twice"),
        (["mass:mass"], Y, "names one column twice"),
        (["mas"], Y, "no column 'mas'. Did you mean 'mass'"),
        (["sqrt(mass)"], Y, "add a column to the table"),
        (["mass:"], Y, "name is missing"),
    ],
)
def test_a_predictor_that_cannot_be_used_is_named(terms, x, message):
    with pytest.raises(InputError, match=message) as caught:
        fit(terms, COLUMNS | {"x": x})
    assert caught.value.field.endswith("predictors")


def test_a_factor_cannot_repeat_the_regimes():
    group = np.array(TREE.painting.names)[TREE.painting.at_nodes[TREE.tips]]
    with pytest.raises(InputError, match="'x=b' is collinear with 'regime b'"):
        fit(["x"], {"x": group}, model=cases.MODELS["OU painted"][0])
