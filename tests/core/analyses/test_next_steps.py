import numpy as np
import pytest

from phylopower.analyses.next_steps import report_with_steps
from tests import trait_cases as cases
from tests.messy_data import evolve
from tests.trait_cases import OU, PAIR

TREE = cases.yule(40)
SLIP = TREE.length[TREE.tips].argmin()  # a wrong value misleads most on a short branch
IS_ODD = np.arange(TREE.n_tips) == SLIP
ODD, OTHER = TREE.tip_names[SLIP], TREE.tip_names[SLIP - 10]
RNG = np.random.default_rng(1)
TRAIT, MASS = (np.where(IS_ODD, 25, evolve(RNG, TREE)) for _ in range(2))
COLUMNS = {"mass": MASS, "diet": np.where(IS_ODD, "meat", "seeds")}
QUICK = {"interval": "percentile"}


def analyse(kind, keys):
    given = {key: value for key, value in keys.items() if value is not None}
    return cases.analyse(kind, TREE, TRAIT, COLUMNS, replicates=100, **given)


def leaving_out(result):
    return [s for s in report_with_steps(result).next_steps if s.label.startswith("Leave out")]


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("compare", QUICK | PAIR),
        ("find_regimes", {}),
        ("regression", QUICK | {"formula": "y ~ mass"}),
    ],
)
def test_leaving_out_the_blamed_tip_gives_a_spec_that_runs(kind, keys):
    keys = keys | {"drop_tips": [OTHER]}
    (step,) = leaving_out(analyse(kind, keys))
    again = analyse(kind, keys | step.changes)
    assert (step.label, again.spec.drop_tips) == (f"Leave out {ODD}", [OTHER, ODD])
    assert ODD not in again.report().verdict


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("compare", {"null": OU, "alternative": OU | {"painting": {"column": "diet"}}}),
        ("regression", {"predictors": ["diet"]}),
        ("regression", {"predictors": ["mass", "diet"]}),
    ],
)
def test_a_tip_that_is_a_whole_group_is_not_offered_for_leaving_out(kind, keys):
    result = analyse(kind, QUICK | keys)
    assert ODD in result.report().verdict
    assert not leaving_out(result)
