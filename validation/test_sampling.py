"""Shift tests hold their level and report their power when species are not missing at random.

Every data set is a complete tree from which tips are then taken out, by code that the analyses do
not use. Its sampling is then stated in a spec, as a user would state it.
"""

import numpy as np
import pytest

import phylopower
from phylopower.analyses.shifts.scenarios import RateShift
from phylopower.analyses.shifts.shift_test import _prepare
from phylopower.analyses.shifts.uneven_sampling import _place, is_challenged
from phylopower.engine.stages import finished
from phylopower.io.trees.newick import write_newick
from phylopower.library import load
from phylopower.models.diversification.birth_death.composite import composite_tree
from phylopower.models.diversification.birth_death.design import by_age
from phylopower.models.diversification.sample import SampledTree
from phylopower.models.diversification.sse.bisse import Likelihood
from phylopower.models.diversification.sse.simulation import neutral_trait
from phylopower.montecarlo.streams import stream
from phylopower.trees.birth_death import BirthDeath, birth_death_tree
from tests.oracles.diversification import node_ages
from tests.oracles.sampling import kept_tips, oldest_lineages, tips_of
from validation.stopped import REPLICATES, StoppedTest
from validation.test_hidden_states import (
    LEAST_REJECTED,
    MOST_REJECTED,
    USUAL_AGE,
    rate_of,
    with_a_fast_state,
)
from validation.test_shifts import BISSE_LEAST, _without_intervals  # noqa: F401

SPECIES = {"medusa": 200, "bisse": 150, "bamm": 70, "fisse": 150, "time": 150}  # before thinning
WITH_TRAIT = "bisse", "fisse"
RATES = BirthDeath(0.2, 0.05)


@pytest.fixture(autouse=True)
def _with_a_replicates_search(monkeypatch):
    """BiSSE's thorough search of the user's data would take most of the time."""
    usual = Likelihood.fit_models
    monkeypatch.setattr(Likelihood, "fit_models", lambda *given, thorough=False: usual(*given))


def one_complete_clade(rng, whole, clades=1):
    """Clades of about a quarter of the species are complete, and 40% of the rest are kept."""
    tree, inside, entries = whole.tree, np.zeros(whole.tree.n_tips, dtype=bool), []
    for node in np.argsort(np.abs(tree.clade_size - tree.n_nodes / (3 + clades))):
        if len(entries) < clades and not (inside & (own := tips_of(tree, node))).any():
            names = np.array(tree.tip_names)[own].tolist()
            entries.append({"clade": [names[0], names[-1]], "fraction": 1})
            inside |= own
    sample = kept_tips(whole, inside | (rng.random(tree.n_tips) < 0.4))
    return sample, {"sampling": 0.4, "clade_sampling": entries}


def table_of_groups(rng, whole):
    """Every lineage of 45% of the tree's age is a group, with from 10% to all of its species."""
    tree, age = whole.tree, node_ages(whole.tree) / whole.tree.height
    group, known, keep = np.zeros((3, tree.n_tips), dtype=int)
    for node in np.flatnonzero((age < 0.45) & (age[tree.parent] >= 0.45)):
        own = np.flatnonzero(tips_of(tree, node))
        group[own], known[own] = node, len(own)
        keep[rng.choice(own, int(np.ceil(rng.uniform(0.1, 1) * len(own))), replace=False)] = 1
    columns = {"family": [f"f{node}" for node in group[keep > 0]], "known": known[keep > 0]}
    keys = {"sampling_table": {"group": "family", "species": "known"}, "traits": columns}
    return kept_tips(whole, keep > 0), keys


def diversified(rng, whole):
    tips = round(0.45 * whole.tree.n_tips)
    keys = {"sampling": tips / whole.tree.n_tips, "sampling_scheme": "diversified"}
    return kept_tips(whole, oldest_lineages(rng, whole.tree, tips)), keys


SCHEMES = [one_complete_clade, table_of_groups, diversified]


def spec_of(name, sample, seed, traits=(), **keys):
    columns = dict(traits)
    if name in WITH_TRAIT:
        columns["state"], keys["trait"] = sample.states, "state"
    if columns:
        keys["traits"] = {"species": sample.tree.tip_names} | columns
    spec = {"kind": "shift_test", "methods": [name], "tree": write_newick(sample.tree)}
    return spec | {"replicates": REPLICATES, "seed": seed} | keys


def run(sample, seed, **keys):
    """MEDUSA is quick enough for the whole analysis."""
    return phylopower.run(spec_of("medusa", sample, seed, **keys), jobs=1).medusa.calibration


class OfSpec(StoppedTest):
    """Of the sample that a spec describes."""

    def __init__(self, spec, rng):
        self.spec, data = load(spec)
        (method,) = self.spec.chosen
        super().__init__(method, _prepare(self.spec, data)[0], rng)
        if method.needs_trait:
            self.result = finished(method.fit, self.constant.like, self.spec.seed).result

    def survives(self):
        if not is_challenged(self.spec, self.constant.like, self.method):
            return 1.0
        placed = _place(self.constant.like)[0]
        return self.beat(placed, placed.like)[0]


def true_null(name, scheme, asymmetry, seed):
    """With a shift, the trait is neutral all the same."""
    rng, species = stream(seed, "level", scheme.__name__), SPECIES[name]
    if asymmetry == 1:
        tree = birth_death_tree(rng, speciation=0.2, extinction=0.05, tips=species)
        whole = SampledTree(tree, states=np.zeros(species, dtype=int))
    else:
        whole = composite_tree(rng, by_age(RATES, asymmetry, 0.4, species, 5))
    if name in WITH_TRAIT:
        whole = neutral_trait(rng, whole, (0.02, 0.02), 0.5, (30, species))
    sample, keys = scheme(rng, whole)
    return OfSpec(spec_of(name, sample, seed, **keys), rng).rejects()


@pytest.mark.parametrize(
    ("name", "asymmetry", "count", "least"),
    [
        ("medusa", 1, 1000, LEAST_REJECTED),
        ("bamm", 1, 100, LEAST_REJECTED),
        ("bisse", 3.5, 100, LEAST_REJECTED),
        ("bisse", 1, 100, BISSE_LEAST),
    ],
)
def test_the_level_holds_with_the_true_sampling(name, asymmetry, count, least):
    """The bounds are on the schemes together, and on each that has 1,000 data sets."""
    together = []
    for scheme in SCHEMES:
        decisions = [true_null(name, scheme, asymmetry, seed) for seed in range(count)]
        rate = rate_of(scheme.__name__, decisions)
        assert count < 1000 or least <= rate <= MOST_REJECTED
        together += decisions
    assert least <= rate_of("together", together) <= MOST_REJECTED


def unstated_clades(name, clades, seed):
    """The plain test's decision, and the verdict's. The trait marks the complete clade."""
    rng, species = stream(seed, "challenge"), 2 * SPECIES[name]
    whole = SampledTree(birth_death_tree(rng, speciation=0.2, extinction=0.05, tips=species))
    sample, keys = one_complete_clade(rng, whole, clades)
    tree, overall = sample.tree, sample.tree.n_tips / species
    if name == "medusa":
        return decisions_of(run(sample, seed, sampling=overall))
    ends = [tree.labels.index(tip) for tip in keys["clade_sampling"][0]["clade"]]
    sample = sample._replace(states=tips_of(tree, tree.common_ancestor(ends)).astype(int))
    test = OfSpec(spec_of(name, sample, seed, sampling=overall), rng)
    plain = test.rejects()
    return plain, test.survives() if plain == 1 else plain


def decisions_of(test):
    return test.verdict in ("supported", "explained otherwise"), test.verdict == "supported"


@pytest.mark.parametrize(
    ("name", "clades", "count"),
    [
        ("medusa", 1, 300),
        ("medusa", 2, 300),
        ("bisse", 1, 100),
        ("bamm", 1, 100),
        ("fisse", 1, 100),
        ("time", 1, 100),
    ],
)
def test_complete_clades_do_not_pass_for_a_shift(name, clades, count):
    plain, verdict = np.array([unstated_clades(name, clades, s) for s in range(count)], float).T
    assert rate_of("plain", plain) > 0.2 or name != "medusa"
    assert rate_of("supported", verdict) <= 0.1


def real_shift(sampling, seed):
    design = by_age(RATES._replace(sampling=sampling), 3.5, 0.4, 150, 5)
    sample = composite_tree(stream(seed, "survival"), design)
    return decisions_of(run(sample, seed, sampling=sampling))


@pytest.mark.parametrize(("sampling", "least"), [(0.9, 0.8), (0.5, 0.3)])
def test_a_real_shift_can_survive_the_challenge(sampling, least):
    plain, verdict = np.array([real_shift(sampling, seed) for seed in range(100)], float).T
    assert rate_of("supported", verdict) >= least * rate_of("plain", plain)


def detection(name, scheme, seed):
    """Whether a real shift is found, and the power that is reported for such a shift."""
    rng, shift = stream(seed, "power", scheme.__name__), RateShift(3 if name == "bamm" else 2, 0.4)
    design = by_age(RATES, *shift[:2], SPECIES[name], 5)
    sample, keys = scheme(rng, composite_tree(rng, design))
    while name in WITH_TRAIT and not np.ptp(sample.states):
        sample, keys = scheme(rng, composite_tree(rng, design))
    if name == "medusa":
        test = run(sample, seed, asymmetry=shift.asymmetry, **keys)
        return decisions_of(test)[1], test.power.estimate
    return found_and_reported(OfSpec(spec_of(name, sample, seed, **keys), rng), shift)


def found_and_reported(test, shift):
    shifted = test.method.shifted(test.constant, test.result, shift)
    if test.method.has_own_null:
        null = test.method.nulls(test.constant, test.result)["fitted_null"]
        threshold = np.nanmax([test.statistic(null.draw(test.rng)) for _ in range(REPLICATES)])
        simulated = test.against_own_nulls(shifted, 2) > threshold
        return test.rejects(), simulated.mean() if len(simulated) else np.nan
    drawn = [shifted.draw(test.rng) for _ in range(2)]
    found, *simulated = test.beat(test.constant, test.constant.like, *drawn)
    return found, np.mean([each for each in simulated if not np.isnan(each)] or np.nan)


@pytest.mark.parametrize(("name", "count"), [("medusa", 200), ("bisse", 50), ("bamm", 50)])
def test_the_reported_power_is_the_real_rate_of_detection(name, count):
    """The bound is on the schemes together, and on each that has 200 data sets."""

    def error(label, found, reported):
        real, mean = rate_of(label, found), np.nanmean(reported)
        print(f"and reported {mean:.1%}, from {np.isfinite(reported).sum()} data sets")
        return abs(mean - real)

    together = []
    for scheme in SCHEMES:
        rows = [detection(name, scheme, seed) for seed in range(count)]
        assert error(scheme.__name__, *np.array(rows, float).T) <= 0.1 or count < 200
        together += rows
    assert error("together", *np.array(together, float).T) <= 0.1


def test_bisses_power_for_a_fast_state_is_its_rate_of_detection():
    rows = []
    for seed in range(150):
        rng = stream(seed, "power")
        test = OfSpec(spec_of("bisse", with_a_fast_state(rng, USUAL_AGE), seed), rng)
        rows.append(found_and_reported(test, RateShift(3.5, None)))
    found, reported = np.array(rows, float).T
    print(f"reported {np.nanmean(reported):.1%}")
    assert abs(np.nanmean(reported) - rate_of("detected", found)) <= 0.1
