"""`hisse`, `fisse` and `time` hold their level and report their real power, and peaks are found."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from phylopower.analyses.shifts.neutral_null import NeutralFit
from phylopower.analyses.shifts.scenarios import RateShift
from phylopower.analyses.shifts.shift_spec import ShiftTestSpec
from phylopower.engine.stages import finished
from phylopower.models.diversification.birth_death.composite import composite_tree, tree_from_ages
from phylopower.models.diversification.birth_death.design import by_age
from phylopower.models.diversification.diversified import diversified_share
from phylopower.models.diversification.sample import SampledTree
from phylopower.models.diversification.sse import hisse
from phylopower.models.diversification.sse.bisse import Likelihood
from phylopower.models.diversification.sse.climber import Effort
from phylopower.models.diversification.sse.hidden_states import SEARCHED
from phylopower.models.diversification.sse.process import BisseProcess
from phylopower.models.diversification.sse.simulation import bisse_tree, neutral_trait
from phylopower.models.diversification.time_varying.lineages import gamma, split_ages
from phylopower.models.diversification.time_varying.process import ChangingRates
from phylopower.montecarlo.estimates import share, succeeded
from phylopower.montecarlo.streams import stream
from phylopower.report.numbers import percent, with_interval
from phylopower.trees.birth_death import BirthDeath, birth_death_tree
from phylopower.trees.reshape import prune
from validation.stopped import REPLICATES, StoppedTest

LEAST_REJECTED, MOST_REJECTED, MOST_FAILED = 0.02, 0.07, 0.02
USUAL_AGE = 15.1  # at which `with_a_fast_state` has 80 tips on average; at 22 it has 465
SCHEMES = ("complete", "random", "by clade", "diversified")


class OfSample(StoppedTest):
    """Of a sample as it stands, with no spec to read and no full fit."""

    most_failed = 0

    def __init__(self, name, sample, rng):
        (method,) = ShiftTestSpec(methods=["time" if name == "gamma" else name]).chosen
        super().__init__(method, sample, rng)
        self.name = name
        if method.needs_trait:
            likelihood = Likelihood(self.constant.like)
            neutral = NeutralFit.of(likelihood, likelihood.fit_models(["V"])["V"])
            self.result = SimpleNamespace(neutral=neutral)

    def statistic(self, sample):
        if self.name == "gamma" and sample is not None:
            return -gamma(split_ages(sample))
        return super().statistic(sample)

    def draws(self, scenario, count):
        return [self.statistic(scenario.draw(self.rng)) for _ in range(count)]

    def power(self, asymmetry, count):
        shifted = self.method.shifted(self.constant, self.result, RateShift(asymmetry, None))
        if self.method.has_own_null:
            return np.mean(np.isfinite(self.against_own_nulls(shifted, count // 3)))
        (null,) = self.method.nulls(self.constant, self.result).values()
        threshold = np.nanmax(self.draws(null, REPLICATES))
        return np.mean(succeeded(np.array(self.draws(shifted, count))) > threshold)


def rate_of(label, decisions):
    decisions = np.array(decisions)
    rate, failed = share(decisions[~np.isnan(decisions)] == 1), np.isnan(decisions).sum()
    print(
        f"{label}: {with_interval(rate, percent)} of {len(decisions)}, {failed} failed", flush=True
    )
    assert failed <= MOST_FAILED * len(decisions)
    return rate.estimate


def sampled(rng, scheme, asymmetry, tips):
    """A tree of about so many tips, with its true sampling."""
    species = tips if scheme in ("complete", "random") else 2 * tips
    base = BirthDeath(0.2, 0.05, 0.4 if scheme == "random" else 1.0)
    whole = composite_tree(rng, by_age(base, asymmetry, 0.4, species, 5))
    if scheme == "diversified":
        return diversified_share(whole, 0.5)
    return with_one_complete_clade(rng, whole.tree) if scheme == "by clade" else whole


def with_one_complete_clade(rng, tree):
    """The clade nearest to a quarter of the species is complete, and 35% of the rest are kept."""
    top = int(np.argmin(abs(tree.clade_size - tree.n_nodes / 4)))
    inside = (top < tree.tips) & (tree.tips < top + tree.clade_size[top])
    kept = prune(tree, inside | (rng.random(tree.n_tips) < 0.35))
    fractions, top = np.full(kept.n_nodes, 0.35), kept.labels.index(tree.labels[top])
    fractions[top : top + kept.clade_size[top]] = 1.0
    return SampledTree(kept, states=np.zeros(kept.n_tips, int)).with_fractions(fractions)


def with_neutral_trait(rng, sample, changes):
    rate, tips = changes / sample.tree.total_length, sample.tree.n_tips
    return neutral_trait(rng, sample, (rate, rate), 0.5, (tips // 10, tips))


@pytest.mark.parametrize(("asymmetry", "count"), [(3.5, 150), (1.0, 75)])
@pytest.mark.parametrize("name", ["hisse", "fisse"])
def test_neutral_traits_are_supported_as_often_as_the_level_says(name, asymmetry, count):
    """A trait changes about 3, 10 or 30 times. The bounds are on all the schemes together."""
    everything = []
    for scheme in SCHEMES:
        decisions = []
        for index in range(count):
            rng = stream(index, "level", scheme, str(asymmetry))
            tree = sampled(rng, scheme, asymmetry, 60)
            sample = with_neutral_trait(rng, tree, (3, 10, 30)[index % 3])
            decisions.append(OfSample(name, sample, rng).rejects())
        rate_of(f"{name}, asymmetry {asymmetry}, {scheme}", decisions)
        everything += decisions
    assert LEAST_REJECTED <= rate_of("together", everything) <= MOST_REJECTED


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("name", ["time", "gamma"])
def test_constant_rates_are_rejected_as_often_as_the_level_says(name, scheme):
    """gamma is one-sided, and cautious under extinction. So its trees have none."""
    decisions = []
    for index in range(1000):
        rng = stream(index, "time", scheme)
        sample = constant_tree(
            rng, scheme, 0.0 if name == "gamma" else (0.0, 0.05, 0.15)[index % 3]
        )
        decisions.append(OfSample(name, sample, rng).rejects())
    assert LEAST_REJECTED <= rate_of(f"{name}, {scheme}", decisions) <= MOST_REJECTED


def constant_tree(rng, scheme, extinction):
    fraction, tips = (0.4, 60) if scheme == "random" else (1.0, 60 if scheme == "complete" else 120)
    tree = birth_death_tree(
        rng, speciation=0.2, extinction=extinction, tips=tips, sampling=fraction
    )
    if scheme == "by clade":
        return with_one_complete_clade(rng, tree)._replace(states=None)
    sample = SampledTree(tree, fraction)
    return diversified_share(sample, 0.5) if scheme == "diversified" else sample


def check_power(name, draw, asymmetry, count, every):
    """Each data set is tested, and one in `every` also gives the power that would be reported."""
    decisions, reported = [], []
    for index in range(count):
        rng = stream(index, "power")
        test = OfSample(name, draw(rng), rng)
        decisions.append(test.rejects())
        reported += [test.power(asymmetry, 10)] if index % every == 0 else []
    real = rate_of(f"{name} detected", decisions)
    print(f"and reported {np.mean(reported):.1%} on average, over {len(reported)} data sets")
    assert abs(np.mean(reported) - real) <= 0.1


def with_a_fast_state(rng, age):
    """About 80 tips, of which those in state 1 speciate 3.5 times as fast."""
    process = BisseProcess((0.1, 0.35, 0.03, 0.03, 0.04, 0.08), age, root_in_state_0=0.5)
    return bisse_tree(rng, process.aimed_at(80), (75, 85), (8, 85))


@pytest.mark.parametrize("age", [USUAL_AGE, 22.0])
@pytest.mark.parametrize("name", ["hisse", "fisse"])
def test_the_power_for_a_trait_is_its_rate_of_detection(name, age):
    check_power(name, partial(with_a_fast_state, age=age), 3.5, 150, 3)


@pytest.mark.parametrize("scheme", ["complete", "diversified"])
def test_the_power_for_a_slowdown_is_its_rate_of_detection(scheme):
    process = ChangingRates(0.1, 0.02, np.log(4), 20.0)

    def draw(rng):
        sample = SampledTree(
            tree_from_ages(process.draw_node_ages(rng, round(process.mean_tips())))
        )
        return diversified_share(sample, 0.5) if scheme == "diversified" else sample

    check_power("time", draw, 4.0, 400, 4)


def test_the_long_search_seldom_misses_a_peak(monkeypatch):
    """Beside one with four times its starts, twice its limit on rates and longer climbs."""
    (method,), short = ShiftTestSpec(methods=["hisse"]).chosen, []
    for index in range(20):
        rng = stream(index, "peaks")
        sample = sampled(rng, "complete", (1.0, 3.5)[index % 2], (50, 100)[index // 2 % 2])
        sample = with_neutral_trait(rng, sample, 10) if index % 3 else sample
        search = method.search(sample)
        quick = search.quick()
        usual = {name: finished(method.long_search, name, sample, quick, 1.0) for name in SEARCHED}
        with monkeypatch.context() as patch:
            patch.setattr(hisse, "SCOUTING", Effort(20.0, 1e-3, 50, 3e-3, 15.0))
            scouted = {
                n: [f for b in range(3, 11) for f in search.scout(n, quick, b)] for n in usual
            }
        best = {name: search.polish(name, [usual[name], *scouted[name]]) for name in SEARCHED}
        values = [hisse.log_likelihoods(quick | peaks) for peaks in (best, usual, {})]
        short.append([[values[0][n] - each[n] for n in SEARCHED] for each in values[1:]])
    for label, gaps in zip(("long", "quick"), np.swapaxes(short, 0, 1), strict=True):
        counts = {limit: (gaps > limit).sum(axis=0).tolist() for limit in (0.01, 0.1, 1.0)}
        print(f"{label} search, {[*SEARCHED]} short by over: {counts}; most {gaps.max(axis=0)}")
    assert (np.array(short)[:, 0] > 0.1).mean() <= 0.1
