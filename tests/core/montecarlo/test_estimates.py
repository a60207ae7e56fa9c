import numpy as np
import pytest
from scipy import stats

from phylopower.engine.stages import finished
from phylopower.montecarlo import estimates
from phylopower.montecarlo.estimates import benjamini_hochberg, holm
from phylopower.montecarlo.histogram import histogram
from phylopower.montecarlo.streams import stream
from phylopower.montecarlo.test import beats_replicates


@pytest.mark.parametrize("hits", [0, 7, 50])
def test_a_proportion_has_wilsons_interval(hits):
    found, expected = (
        estimates.proportion(hits, 50),
        stats.binomtest(hits, 50).proportion_ci(method="wilson"),
    )
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_rounding_size_differences_tie_and_failures_do_not_count():
    assert estimates.p_value(1e-9, np.array([-1e-9, 0.0, 3.0, -1.0, np.nan])).estimate == 4 / 5


@pytest.mark.parametrize("count", [19, 100, 999])
def test_exceeding_the_threshold_is_the_same_as_a_small_p_value(count):
    null = np.random.default_rng(0).chisquare(1, count).round(1)
    cutoff = estimates.threshold(null, 0.05).estimate
    for observed in np.arange(0, 12, 0.05):
        assert (observed > cutoff + estimates.TIE) == (
            estimates.p_value(observed, null).estimate <= 0.05
        )


def test_the_interval_of_power_covers_because_it_includes_the_thresholds_error():
    rng, true = np.random.default_rng(1), stats.norm.sf(stats.norm.isf(0.05) - 1.6)
    covered = binomial_alone = 0
    for _ in range(600):
        null, alternative = rng.normal([[0], [1.6]], size=(2, 1000))
        cutoff = estimates.threshold(null, 0.05)
        found, naive = (
            estimates.power(alternative, cutoff),
            estimates.share(alternative > cutoff.estimate),
        )
        covered += found.low <= true <= found.high
        binomial_alone += naive.low <= true <= naive.high
    assert binomial_alone / 600 < 0.8 < 0.92 < covered / 600 < 0.985


def test_adjusted_p_values():
    p_values = np.array([0.04, 0.001, 0.03, 0.5])
    assert holm(p_values) == pytest.approx([0.09, 0.004, 0.09, 0.5])
    assert benjamini_hochberg(p_values) == pytest.approx(stats.false_discovery_control(p_values))


def test_a_histogram_counts_far_values_apart_and_piles_none_in_its_last_bar():
    values = np.append(np.random.default_rng(0).normal(size=5000), [1e9, np.nan])
    bins = histogram({"wide": values, "constant": np.zeros(3), "empty": np.empty(0)})
    totals = [sum(counts) for counts in bins.counts.values()]
    assert totals == [5001 - bins.beyond, 3, 0]
    assert bins.edges[-1] < 5
    assert bins.counts["wide"] == np.histogram(values[:-1], bins.edges)[0].tolist()


def test_a_stream_depends_on_its_seed_and_key_alone():
    draws = [
        stream(*key).random()
        for key in [(1, "a", 0), (1, "a", 0), (1, "a", 1), (1, "b", 0), (2, "a", 0)]
    ]
    assert draws[0] == draws[1]
    assert len(set(draws)) == 4


@pytest.mark.parametrize(("count", "has_limit"), [(39, False), (71, False), (72, True), (99, True)])
def test_the_largest_replicate_bounds_the_threshold_once_it_can(count, has_limit):
    assert (stats.binom.cdf(0, count, 0.05) <= 0.025) == has_limit
    high = estimates.threshold(np.arange(float(count)), 0.05).high
    assert high == (count - 1 if has_limit else None)


@pytest.mark.parametrize(
    ("replicates", "expected", "used"),
    [
        ([1, 2, 3, 9], [0, 1, np.nan], 3),
        ([1, 5, 3], [0, 0, np.nan], 2),
        ([np.nan, 1, 1, 1], [1, 1, np.nan], 4),
        ([2, np.nan, 1], [0, np.nan, np.nan], 3),
    ],
)
def test_a_stopped_test_runs_only_the_replicates_that_decide_it(replicates, expected, used):
    ran = []

    def replicate(value):
        yield from ()
        ran.append(value)
        return value

    outcomes = finished(beats_replicates, np.array([2, 5, np.nan]), map(replicate, replicates), 3)
    np.testing.assert_equal(outcomes, expected)
    assert len(ran) == used
