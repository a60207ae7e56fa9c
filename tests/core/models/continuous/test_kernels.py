from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from phylopower.fitting.profiles import holding
from phylopower.models.continuous import fitter as fitting
from phylopower.models.continuous.simulation import unwhiten
from phylopower.montecarlo.streams import stream
from phylopower.numerics.axes import spaced
from phylopower.numerics.normals import draw_normals
from tests import trait_cases as cases
from tests.oracles.gaussian import SHAPES, Dense

TREES = {
    "yule": cases.yule(30),
    "fossils": cases.with_fossils(cases.yule(30, seed=1)),
    "ladder": cases.ladder(20),
    "polytomies": cases.with_fossils(cases.polytomous(30)),
}
EVERY_CASE = [
    (tree, name)
    for tree in TREES
    for name in cases.MODELS
    if name != "mean_trend" or TREES[tree].ultrametric == "no"
]


def set_up(tree, name, se=None, count=8, **keys):
    spec, given = cases.MODELS[name]
    tree = cases.painted(TREES[tree])
    model, oracle = cases.model_of(spec | keys, tree, se), Dense(tree, spec, se)
    values = cases.truth(model, given)
    return model.fitter(), oracle, values, oracle.simulate(values, np.random.default_rng(1), count)


def named(fitter, values):
    return dict(zip((p.name for p in fitter.model.parameters), values, strict=True))


@pytest.mark.parametrize("has_se", [False, True])
@pytest.mark.parametrize(("tree", "name"), EVERY_CASE)
def test_the_maximum_is_the_dense_likelihood_at_the_estimates(tree, name, has_se):
    se = np.linspace(0.05, 0.3, TREES[tree].n_tips) if has_se else None
    fitter, oracle, values, data = set_up(tree, name, se)
    fits = fitter.fit(fitter.block(data))
    for y, top, estimates in zip(data, fits.log_likelihood, fits.values, strict=True):
        assert top == pytest.approx(oracle.log_likelihood(named(fitter, estimates), y), abs=1e-6)
        assert top > oracle.log_likelihood(values, y)


@pytest.mark.parametrize("name", cases.MODELS)
def test_estimates_anywhere_in_their_range_give_the_maximum_that_is_reported(name):
    fitter, oracle, _, _ = set_up("fossils", name)
    data = np.vstack([set_up("fossils", source, count=60)[3] for source in ("BM", "EB", "white")])
    fits = fitter.fit(fitter.block(data))
    dense = [
        oracle.log_likelihood(named(fitter, v), y) for v, y in zip(fits.values, data, strict=True)
    ]
    np.testing.assert_allclose(fits.log_likelihood, dense, atol=1e-6)


@pytest.mark.parametrize(("tree", "name"), EVERY_CASE)
def test_simulated_data_have_exactly_the_dense_mean_and_covariance(tree, name):
    se = np.linspace(0, 0.3, TREES[tree].n_tips)
    fitter, oracle, values, _ = set_up(tree, name, se)
    noise = np.vstack([np.zeros(len(se)), np.eye(len(se))])
    tiled = fitter.block(np.zeros_like(noise)).y
    fitter.prune_at(np.array(list(values.values())))
    unwhiten(fitter.layout.merges, fitter.work, tiled, fitter.block(noise).y)
    mean, *responses = tiled.swapaxes(1, 2).reshape(-1, len(se))[: len(noise)]
    np.testing.assert_allclose(mean, oracle.mean(values), atol=1e-12)
    deviations = np.array(responses) - mean
    np.testing.assert_allclose(deviations.T @ deviations, oracle.covariance(values), atol=1e-11)


ONE_SHAPE = [(t, n) for t, n in EVERY_CASE if n.split()[0] in SHAPES and "error" not in n]


@pytest.mark.parametrize(("tree", "name"), ONE_SHAPE)
def test_the_whole_profile_matches_and_no_dense_grid_point_is_higher(tree, name):
    fitter, oracle, values, data = set_up(tree, name, count=40)
    y, shapes = fitter.block(data), spaced(fitter.searched_axes()[0], 101)
    grid = [values | {SHAPES[oracle.name]: shape} for shape in shapes]
    expected = np.array([oracle.profile(point, data, rescale=True) for point in grid])
    np.testing.assert_allclose(
        fitter.profile(*holding(0, shapes), y).log_likelihood, expected, atol=1e-6
    )
    assert np.all(fitter.fit(y).log_likelihood > expected.max(axis=0) - 1e-6)


@pytest.mark.parametrize("name", cases.MODELS)
def test_holding_a_parameter_is_fixing_it(name):
    fitter, oracle, values, data = set_up("fossils", name)
    y = fitter.block(data)
    for index, (parameter, value) in enumerate(values.items()):
        held = fitter.profile(*holding(index, np.array([value])), y)
        fixed = set_up("fossils", name, fixed={parameter: value})[0].fit(y)
        np.testing.assert_allclose(held.log_likelihood[0], fixed.log_likelihood, atol=1e-7)
        assert np.all(fixed.values[:, index] == pytest.approx(value))
        dense = oracle.log_likelihood(named(fitter, fixed.values[0]), data[0])
        assert fixed.log_likelihood[0] == pytest.approx(dense, abs=1e-6)


@pytest.mark.parametrize("has_se", [False, True])
@pytest.mark.parametrize("name", cases.MODELS)
def test_a_profile_is_a_true_likelihood_from_end_to_end(name, has_se):
    fitter, oracle, _, data = set_up("fossils", name, np.full(30, 0.1) if has_se else None, 2)
    y = fitter.block(data)
    top = fitter.fit(y).log_likelihood
    for index, axis in enumerate(fitter.model.axes):
        held = fitter.profile(*holding(index, axis.value(np.linspace(*axis.ends, 15))), y)
        assert np.all(held.log_likelihood < top + 1e-5)
        for found, values in zip(held.log_likelihood[:, 0], held.values[:, 0], strict=True):
            if found > top[0] - 100:
                dense = oracle.log_likelihood(named(fitter, values), data[0])
                assert found == pytest.approx(dense, abs=1e-3)


@pytest.mark.parametrize("parameter", ["alpha", "sigma2", "theta"])
def test_a_bounded_fit_is_the_best_within_its_bounds(parameter):
    fitter, _, values, data = set_up("yule", "OU", count=30)
    low, high = values[parameter] + 0.1, values[parameter] + 0.3
    y, index = fitter.block(data), list(values).index(parameter)
    fits = set_up("yule", "OU", bounds={parameter: [low, high]})[0].fit(y)
    scan = fitter.profile(*holding(index, np.linspace(low, high, 201)), y).log_likelihood
    np.testing.assert_allclose(fits.log_likelihood, scan.max(axis=0), atol=1e-5)
    assert np.array_equal(fits.on_bound[:, index], np.isin(fits.values[:, index], [low, high]))
    assert fits.on_bound[:, index].any()


@pytest.mark.parametrize("name", ["OU painted", "OU error"])
def test_a_fit_does_not_depend_on_its_batch(name):
    fitter, _, _, data = set_up("yule", name, count=70)
    together = fitter.fit(fitter.block(data))
    for row in (0, 33, 69):
        alone = fitter.fit(fitter.block(data[row : row + 1]))
        assert alone.log_likelihood[0] == together.log_likelihood[row]
        assert np.array_equal(alone.values[0], together.values[row])


@pytest.mark.parametrize("tree", TREES)
@pytest.mark.parametrize("name", ["OU", "OU painted", "lambda"])
def test_a_held_value_gives_the_same_fit_alone_as_among_others(tree, name):
    fitter, _, _, data = set_up(tree, name, count=20)
    block, values = fitter.block(data), np.linspace(0.1, 0.9, 5)
    together = fitter.profile(np.zeros(5, int), values, block)
    for at, value in enumerate(values):
        alone = fitter.profile(np.zeros(1, int), np.array([value]), block)
        assert np.array_equal(alone.log_likelihood[0], together.log_likelihood[at])
        assert np.array_equal(alone.values[0], together.values[at])


def test_many_rates_are_fitted_from_scattered_starts():
    tree, spec = cases.painted(cases.yule(120), 9), {"model": "BM", **cases.PAINTED}
    fitter, oracle = cases.model_of(spec, tree).fitter(), Dense(tree, spec)
    values = cases.truth(fitter.model, {"sigma2[c]": 9.0, "sigma2[f]": 0.2})
    data = oracle.simulate(values, np.random.default_rng(0), 1)
    best = oracle.climb(
        values, dict.fromkeys(oracle.rates[1:], np.geomspace(1e-4, 1e4, 19)), data[0]
    )
    assert fitter.fit(fitter.block(data)).log_likelihood[0] > best - 1e-6


@pytest.mark.parametrize(
    "limits", [{}, {"fixed": {"theta[a]": 0.3}}, {"bounds": {"theta[b]": [0.0, 0.2]}}]
)
def test_means_that_are_held_in_one_call_are_each_held_as_if_fixed(limits):
    fitter, _, _, data = set_up("fossils", "OU painted", count=40, **limits)
    y, model = fitter.block(data), fitter.model
    means = np.array([index for index in model.having("mean") if index in model.free])
    together = fitter.profile(means, np.full(len(means), 0.1), y)
    for index, held in zip(means, together.log_likelihood, strict=True):
        fixed = limits.get("fixed", {}) | {model.parameters[index].name: 0.1}
        alone = set_up("fossils", "OU painted", **limits | {"fixed": fixed})[0].fit(y)
        np.testing.assert_allclose(held, alone.log_likelihood, atol=1e-6)


def test_normal_deviates_are_numpys_own():
    ours, theirs, drawn = stream(5, "null"), stream(5, "null"), np.empty(300_000)
    for _ in range(2):  # the second time, from where the first left off
        draw_normals(ours, drawn)
        np.testing.assert_allclose(drawn, theirs.standard_normal(len(drawn)), rtol=1e-15)
    assert np.abs(drawn).max() > 4  # the tail has a method of its own


ERROR = {"measurement_error": True}
TWO_PARAMETERS = {
    "OU error": cases.OU | ERROR,
    "OU se": cases.OU,
    "delta error": {"model": "delta"} | ERROR,
    "optima and error": cases.OU | cases.PAINTED | ERROR,
    "three rates": cases.BM | cases.PAINTED,
    "clade rate and error": cases.BM | ERROR,
}


def with_two_parameters(name, tree, count):
    tree = cases.painted(TREES[tree])
    se = np.linspace(0.05, 0.4, tree.n_tips) if name.endswith(" se") else None
    model = cases.model_of(TWO_PARAMETERS[name], tree, se)
    if name.startswith("clade"):
        model = replace(model, own_rate=int(np.abs(tree.clade_size - tree.n_tips / 2).argmin()))
    sources = "BM", "OU error", "BM rates", "white"
    data = [cases.simulated_trait(tree, *each, se) for each in product(sources, range(count // 4))]
    return model.fitter(), np.array(data)


@pytest.mark.parametrize("tree", ["yule", "fossils"])
@pytest.mark.parametrize("name", TWO_PARAMETERS)
def test_a_search_over_two_parameters_finds_the_highest_maximum(name, tree, monkeypatch):
    """No profile is higher, and the maximum is the exact likelihood at the estimates."""
    climbed, climb = [], fitting.search_starts
    monkeypatch.setattr(
        fitting, "search_starts", lambda *given: (climbed.extend(given[3].rows), climb(*given))
    )
    fitter, data = with_two_parameters(name, tree, 48)
    model, y = fitter.model, fitter.block(data)
    fits = fitter.fit(y)
    if name.endswith("error"):  # panels need little help
        assert len(climbed) <= 2
    for index in model.structural[:2]:
        profiles = fitter.profile(*holding(index, spaced(model.axes[index], 60)), y)
        rates = profiles.values[..., model.having("rate")]
        is_searched = rates.max(axis=-1) <= 1e6 * rates.min(axis=-1)  # a fit's widest ratio
        best = np.max(profiles.log_likelihood, axis=0, where=is_searched, initial=-np.inf)
        assert np.all(fits.log_likelihood > best - 1e-6)
    for row in range(0, len(data), 4):
        spec = model.spec.model_copy(update={"fixed": named(fitter, fits.values[row])})
        exact = replace(model, spec=spec).fitter().fit(fitter.block(data[[row]]))
        assert fits.log_likelihood[row] == pytest.approx(exact.log_likelihood[0], abs=5e-7)


def test_white_noise_is_put_down_to_the_pull_and_not_to_error():
    tree = cases.balanced(16)
    fitter = cases.model_of(cases.OU | ERROR, tree).fitter()
    data = np.tile([1.0, -1.0], 8) + np.random.default_rng(0).normal(0, 0.1, (20, 16))
    fits = fitter.fit(fitter.block(data))  # sisters differ most, so independence fits best
    white = -8 * (np.log(2 * np.pi * data.var(axis=1)) + 1)
    np.testing.assert_allclose(fits.log_likelihood, white, atol=1e-7)
    assert np.all(fits.values[:, [0, 2]] == [1000.0, 0.0])


@pytest.mark.parametrize("name", ["BM", "kappa", "BM error", "OU error", "BM rates"])
def test_a_long_batch_is_fitted_as_its_parts_are(name):
    fitter, _, _, data = set_up("polytomies", name, count=4200)
    y, chosen = fitter.block(data), np.array([3, 17, 18, 700, 4095, 4096, 4199])
    together, apart = fitter.fit(y), fitter.fit(y._replace(rows=chosen))
    assert np.array_equal(together.log_likelihood[chosen], apart.log_likelihood)
    assert np.array_equal(together.values[chosen], apart.values)
