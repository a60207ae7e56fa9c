"""The likelihood of Mk models and its slopes, against a matrix exponential for every branch."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import expm

from phylopower.models.discrete import schedules
from phylopower.models.discrete.chain import equilibrium, exponentials
from phylopower.models.discrete.messages import messages
from phylopower.models.discrete.model import Nuisance
from phylopower.models.discrete.search import Search
from tests import trait_cases
from tests.character_cases import model_of, named, spec
from tests.oracles import mk

TREES = {
    "fossils": trait_cases.with_fossils(trait_cases.yule(25)),
    "ladder": trait_cases.ladder(12),
    "polytomies": trait_cases.polytomous(30),
    "three tips": trait_cases.yule(3),
}
SPECS = {
    "ER 2": spec("ER", 2),
    "ARD 2": spec("ARD", 2),
    "ARD 2 with λ": spec("ARD", 2, signal=True),
    "ARD 4": spec("ARD", 4),
    "ARD 5": spec("ARD", 5),
    "ER 20": spec("ER", 20),
    "SYM with λ": spec("SYM", signal=True),
    "ordered 7": spec("ordered", 7, rates="different"),
    "cycle": spec("custom", matrix=[[0, 1, 0], [0, 0, 1], [2, 0, 0]]),
    "hidden": spec("ARD", 2, rate_classes=2),
    "hidden 3": spec("ER", 2, rate_classes=3),
}


def random_cells(rng, model, count):
    """With some that are ambiguous or unknown."""
    k, shape = len(model.names), (count, model.tree.n_tips)
    return np.where(
        rng.random(shape) < 0.2, rng.integers(1, 2**k, shape), 1 << rng.integers(0, k, shape)
    )


def random_values(rng, model, count):
    """From a hundredth of a change on the way to a tip, up to the bounds."""
    shares = 10 ** rng.uniform(-4, 0, (count, len(model.parameters)))
    return shares * [each.bounds[1] for each in model.parameters]


@pytest.mark.parametrize("root", ["flat", "equilibrium", "weighted"])
@pytest.mark.parametrize("name", SPECS)
def test_the_likelihood_is_the_oracles(name, root):
    keys, rng = SPECS[name] | {"root": root}, np.random.default_rng(1)
    for tree in TREES.values():
        model = model_of(keys, tree.scaled(37.0))
        cells, values = random_cells(rng, model, 3), random_values(rng, model, 3)
        oracle = mk.Mk(model.tree, keys)
        expected = [
            oracle.log_likelihood(named(model, v), y) for v, y in zip(values, cells, strict=True)
        ]
        assert Search(model.chain).log_likelihood(values, cells) == pytest.approx(
            expected, abs=1e-7
        )
        found = messages(model.chain, values[0], cells[0])
        assert found.log_likelihood() == pytest.approx(expected[0], abs=1e-7)


@pytest.mark.parametrize("root", ["flat", "equilibrium"])
@pytest.mark.parametrize("name", SPECS)
def test_cutting_the_steps_into_segments_changes_no_fit(name, root, monkeypatch):
    def fits():
        rng = np.random.default_rng(4)
        models = [model_of(SPECS[name] | {"root": root}, tree) for tree in TREES.values()]
        return [Search(model.chain).fit(random_cells(rng, model, 2)) for model in models]

    whole = fits()
    monkeypatch.setattr(schedules, "_MOST_UNCUT", 0)
    monkeypatch.setattr(schedules, "_SEGMENT", 23)
    for cut, expected in zip(fits(), whole, strict=True):
        assert np.isfinite(cut.log_likelihood).all()
        assert np.array_equal(cut.log_likelihood, expected.log_likelihood)
        assert np.array_equal(cut.values, expected.values)


def test_a_matrix_with_no_full_set_of_eigenvectors_and_branches_of_no_length():
    keys = spec("custom", 4, matrix=np.eye(4, k=1, dtype=int).tolist())
    tree = trait_cases.yule(12)
    tree = replace(tree, length=np.where(np.arange(tree.n_nodes) % 5, tree.length, 0.0))
    model, cells = model_of(keys, tree), np.resize([15, 12, 9, 14], (1, 12))
    expected = mk.Mk(tree, keys).log_likelihood(named(model, [2.0]), cells[0])
    assert Search(model.chain).log_likelihood(np.array([2.0]), cells) == pytest.approx(expected)


def test_impossible_data_have_no_likelihood():
    model = model_of(spec("ER", 3), TREES["ladder"])
    found = Search(model.chain).log_likelihood(np.zeros(1), np.resize([1, 2], (1, 12)))
    assert found == [-np.inf]


@pytest.mark.parametrize("states", [2, 3])
def test_a_clades_pace_and_a_hidden_pace_multiply_the_rates(states):
    tree, rng = TREES["fossils"], np.random.default_rng(2)
    plain = model_of(spec("ARD", states, signal=True), tree)
    model = replace(plain, nuisance=Nuisance(clade=1, hidden=True))
    (cells,), values = random_cells(rng, model, 1), rng.uniform(0.2, 1, len(model.parameters))
    *_, switch, hidden, clade = values
    oracle, own = mk.Mk(tree, plain.spec.model_dump(exclude_none=True)), named(plain, values[:-3])
    switching = np.kron(switch * np.array([[-1, 1], [1, -1]]), np.eye(states))
    matrix = np.kron(np.diag([1, hidden]), oracle.matrix(own)) + switching
    lengths = oracle.lengths(own)
    lengths[1 : 1 + tree.clade_size[1]] *= clade
    allowed = np.tile(plain.chain.allowed(cells), 2)
    expected = mk.log_likelihood(tree, lengths, matrix, allowed)
    assert Search(model.chain).log_likelihood(values, cells[None]) == pytest.approx(expected)


def test_transition_matrices_and_the_equilibrium():
    rng = np.random.default_rng(3)
    matrix, times = mk.with_diagonal(10 ** rng.uniform(-3, 3, (5, 5))), 10.0 ** np.arange(-9, 2)
    assert exponentials(matrix, times) == pytest.approx(expm(matrix * times[:, None, None]), 1e-8)
    assert equilibrium(matrix) == pytest.approx(mk.root_weights(matrix, "equilibrium", None))


def test_the_tree_costs_the_same_few_steps_for_each_branch():
    chain = model_of(spec("ARD", 4), trait_cases.yule(2000)).chain
    found = schedules.schedule(chain, np.full(12, 100.0), schedules.ROUGH)
    assert len(found.steps) < 3 * 2000
    assert found.entries < 40
