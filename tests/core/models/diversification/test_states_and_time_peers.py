"""The solver for k states and the model of change through time, against the peers' answers."""

import json

import numpy as np
import pytest

import phylopower
from phylopower.io.trees.newick import parse_newick
from phylopower.models.diversification.sample import UNKNOWN, SampledTree, spanning
from phylopower.models.diversification.sse.bisse import Likelihood
from phylopower.models.diversification.sse.climber import Climber
from phylopower.models.diversification.sse.hidden_states import packed
from phylopower.models.diversification.time_varying import likelihood as time_varying
from phylopower.models.diversification.time_varying.lineages import gamma, split_ages
from tests.shared import PEERS

STATED = json.loads((PEERS / "diversification" / "states.json").read_text())
FITTED = json.loads((PEERS / "diversification" / "hisse.json").read_text())


def sample_of(inputs):
    return SampledTree(parse_newick(inputs["tree"]), states=np.array(inputs["states"]))


def log_likelihood(sample, case):
    rates = packed(*(np.array(case[key]) for key in ("speciation", "extinction", "transitions")))
    return Climber(Likelihood(sample), range(len(rates))).log_likelihood(rates)


@pytest.mark.parametrize("case", STATED["cases"], ids=lambda case: case["peer"])
def test_likelihoods_at_stated_rates(case):
    sample = sample_of(STATED)
    tree, fractions = sample.tree, np.full(sample.tree.n_nodes, case["sampling"])
    for clade in case["clades"]:
        first, last = map(list(tree.tip_names).index, clade["tips"])
        top = spanning(tree, first, last - first + 1)
        fractions[top : top + tree.clade_size[top]] = clade["fraction"]
    if not case["has_trait"]:
        sample = sample._replace(states=np.full(tree.n_tips, UNKNOWN))
    found = log_likelihood(sample.with_fractions(fractions), case)
    assert found == pytest.approx(case["log_likelihood"], abs=1e-5)


def test_no_maximum_is_below_hisses():
    sample = sample_of(FITTED)
    traits = {"species": sample.tree.tip_names, "state": FITTED["states"]}
    ours = phylopower.shift_test(FITTED["tree"], traits, methods=["hisse"], replicates=0, seed=1)
    for name, theirs in FITTED["fits"].items():
        assert log_likelihood(sample, theirs) == pytest.approx(theirs["log_likelihood"], abs=1e-5)
        assert ours.hisse.models[name].log_likelihood >= theirs["log_likelihood"]


@pytest.mark.parametrize("case", STATED["changing"])
def test_changing_rates_have_diversitrees_likelihood(case):
    sample = SampledTree(parse_newick(STATED["tree"]), case["sampling"])
    _, changing = time_varying.Likelihood(sample).fit_models()
    assert changing.log_likelihood == pytest.approx(case["log_likelihood"], abs=1e-5)


def test_gamma_is_apes():
    assert gamma(split_ages(sample_of(STATED))) == pytest.approx(STATED["gamma"])
