import numpy as np
import pytest

import phylopower
from phylopower import InputError
from phylopower.analyses.kinds import KINDS
from phylopower.engine.stages import Stage, advance, cost
from phylopower.library import load
from tests import trait_cases as cases
from tests.core.analyses.planning.given import plain
from tests.trait_cases import BM, OU, PAIR

TREE = cases.yule(60)


def needed(tree, alpha, **keys):
    alternative = OU | {"simulate_at": {"alpha": alpha}}
    return plain("species_needed", tree, null=BM, alternative=alternative, replicates=1000, **keys)


def test_the_species_needed_give_the_target_power():
    species = needed(TREE, 2.0, simulated_trees={}).species
    assert species.low <= species.estimate <= species.high
    trees = {"tips": [int(species.estimate)] * 12}
    curves = phylopower.run(
        kind="power_curve",
        challenges=False,
        **PAIR,
        parameter="alpha",
        values=[2],
        simulated_trees=trees,
        seed=2,
        replicates=500,
    ).curves
    powers = [curve.points[0].power.estimate for curve in curves]
    assert np.mean(powers) == pytest.approx(0.8, abs=0.08)


def test_subsamples_stop_at_the_size_of_the_tree():
    weak, strong = needed(TREE, 0.2), needed(TREE, 20.0)
    assert not weak.reachable
    assert weak.points[-1].value == 60
    assert "not reachable" in weak.report().verdict
    assert 5 < strong.species.estimate < 40


def test_planning_for_no_effect_is_refused():
    with pytest.raises(InputError, match="Set the effect"):
        plain("species_needed", TREE, null=BM, alternative=BM | {"measurement_error": True})


def test_regimes_take_their_usual_effect_unless_one_is_set():
    def simulated_at(**values):
        models = {"null": OU, "alternative": OU | cases.PAINTED | {"simulate_at": values}}
        keys = {"replicates": 19, "most_tips": 6}
        return plain("species_needed", cases.painted(TREE), **models, **keys).simulated_at

    assert simulated_at()["alternative"]["gap_sd"] == 2
    assert simulated_at(alpha=5)["null"]["alpha"] == 5
    assert simulated_at(alpha=5)["alternative"]["gap_sd"] == 2
    assert "gap_sd" not in simulated_at(gap=1)["alternative"]
    assert "gap_sd" not in simulated_at(**{"alpha": 5, "theta[b]": 1})["alternative"]


def test_no_number_of_species_will_do_where_the_fit_has_no_pull():
    y = cases.simulated_trait(TREE, "EB", rate=-8.0)
    result = cases.analyse("species_needed", TREE, y, **PAIR, replicates=40)
    assert (result.no_effect, result.realistic.no_effect, result.reachable) == (True, True, False)
    assert "no number of species will do" in result.report().verdict
    assert "most_tips" not in str(result)
    assert not needed(TREE, 0.2).no_effect


def test_the_estimate_of_time_follows_the_size_of_the_effect():
    def prepared(alpha):
        alternative = OU | {"simulate_at": {"alpha": alpha}}
        spec = {"kind": "species_needed", "null": BM, "alternative": alternative, "seed": 1}
        return KINDS["species_needed"].prepare(*load(spec, simulated_trees={}, replicates=200))

    (weak, _), (usual, _), (strong, plan) = map(prepared, (0.5, 1.4, 7))
    assert weak > 3 * usual > 3 * strong
    spent, outputs = 0.0, None
    while isinstance(step := advance(plan, outputs), Stage):
        spent, outputs = spent + cost(step.tasks), [task.run() for task in step.tasks]
    assert 1 / 2.5 < strong / spent < 2.5
