"""The test of a relation, against a dense one."""

from dataclasses import replace

import numpy as np
import pytest

from phylopower.analyses.regression import relations
from phylopower.analyses.regression.relations import Relation, differ_in_predictors
from phylopower.engine.stages import finished
from phylopower.models.continuous.contrasts import whitened
from phylopower.models.continuous.sign_flips import random_signs
from phylopower.montecarlo.test import DecisionRule
from phylopower.trees.reshape import canonical
from tests import trait_cases as cases
from tests.messy_data import evolve
from tests.oracles import regression as oracle
from tests.oracles.gaussian import Dense
from tests.trait_cases import predictors_from

TREES = {
    "yule": cases.yule(37),
    "fossils": cases.with_fossils(cases.yule(32, 1)),
    "polytomies": canonical(cases.polytomous(45))[0],
}
FLIPS, SEED = 499, 7


def model_with(tree, terms, spec=cases.BM):
    rng = np.random.default_rng(1)
    columns = {
        "x": evolve(rng, tree),
        "z": evolve(rng, tree),
        "g": rng.choice([*"abc"], tree.n_tips),
    }
    return relations.with_predictors(cases.model_of(spec, tree), predictors_from(terms, columns))


def signs(tips):
    bits = np.unpackbits(random_signs(SEED, tips, range(FLIPS)), axis=0, bitorder="little")
    return 1 - 2.0 * bits[:tips].T


@pytest.mark.parametrize("tree", TREES.values(), ids=TREES)
@pytest.mark.parametrize("term", ["x", "g"])
def test_p_values_and_the_jump_match_the_dense_test(tree, term):
    model, white = model_with(tree, ["x", "z", "g"]), oracle.contrast_matrix(tree)
    relation = Relation.of(model, model.predictors.columns_of(term))
    null = np.column_stack([np.ones(tree.n_tips), relation.null.predictors.values])
    node = int(np.flatnonzero(tree.count_in_clades(tree.is_tip) == 4)[0])
    y = evolve(np.random.default_rng(2), tree) + 0.3 * relation.columns.sum(axis=1)
    y += 6 * oracle.clade(tree, node)
    values = np.ones(len(model.parameters))
    found = finished(relations.tested, DecisionRule(), relation, y, values, FLIPS, SEED)

    assert oracle.best_jump(tree, white, null, y) == node
    assert set(found.challenge.clade.spanned_by) <= set(tree.labels[node : node + 7])
    assert found.challenge.clade.tips == 4
    designs = null, np.column_stack([null, oracle.clade(tree, node)])
    dense = [oracle.flip_p_value(white, d, relation.columns, y, signs(len(y))) for d in designs]
    dense[1] = 1.0 if oracle.is_reversed(white, *designs, relation.columns, y) else dense[1]
    assert [found.plain.estimate, found.challenge.p_value.estimate] == pytest.approx(dense)
    usual = oracle.f_test(Dense(tree, cases.BM).shared, null, relation.columns, y)
    assert (found.nominal, found.partial_r2) == pytest.approx(usual)
    assert relation.p_values(y[None], FLIPS, SEED)[0] == pytest.approx([dense[0], max(dense)])


@pytest.mark.parametrize("name", ["OU", "OU painted stationary", "kappa", "BM rates", "OU error"])
def test_contrasts_whiten_any_model(name):
    tree, (spec, given) = cases.painted(cases.with_fossils(cases.yule(16))), cases.MODELS[name]
    model = cases.model_of(spec, tree)
    values, fitter = cases.truth(model, given), model.fitter()
    fitter.prune_at(np.array(list(values.values())))
    white = whitened(fitter, np.eye(16))
    assert white @ Dense(tree, spec).covariance(values) @ white.T == pytest.approx(np.eye(16))


def test_a_data_set_gets_the_same_p_values_in_any_block():
    tree, rng = TREES["yule"], np.random.default_rng(3)
    relation = Relation.of(model_with(tree, ["x", "z"], cases.LAMBDA), [0])
    data = np.array([evolve(rng, tree, rng.lognormal(0, 1, tree.n_nodes)) for _ in range(20)])
    together = relation.p_values(data, FLIPS, SEED)
    assert together.tolist() == [relation.p_values(y[None], FLIPS, SEED)[0].tolist() for y in data]
    assert 0 < np.count_nonzero(together[:, 1] > together[:, 0]) < 20


def test_only_models_that_add_predictors_alone_take_this_test():
    tree = TREES["yule"]
    bare, x, both = cases.model_of(cases.BM, tree), *(model_with(tree, t) for t in (["x"], [*"xz"]))
    named = replace(both, spec=both.spec.model_copy(update={"name": "full"}))
    assert all(differ_in_predictors(*pair) for pair in [(bare, x), (x, both), (x, named)])
    other = model_with(tree, ["x"], cases.LAMBDA)
    assert not any(differ_in_predictors(*pair) for pair in [(both, x), (x, bare), (bare, other)])
