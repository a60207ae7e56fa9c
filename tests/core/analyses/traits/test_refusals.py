"""Models and data that cannot be fitted or tested, and their neighbours that can."""

import numpy as np
import pytest

import phylopower
from phylopower import InputError
from tests import trait_cases as cases
from tests.core.analyses.traits.given import TREE, Y, compare
from tests.trait_cases import BM, LAMBDA, OU

STAR = "(a:1,b:1,c:1,d:1,e:1);"
TWINS = "(((a:0,b:0):1,c:1):1,(d:1.5,e:1.5):0.5);"
EVEN = "((a:1,b:1):1,((c:1,d:1):1,e:1):1);"
FIVE = "(((a:0.4,b:0.4):0.6,c:1):1,(d:1.5,e:1.5):0.5);"
TWO_CLADES = [{"regime": "x", "tips": ["a", "c"]}, {"regime": "y", "tips": ["d", "e"]}]


@pytest.mark.parametrize(
    ("tree", "model", "message"),
    [
        (FIVE, {"model": "mean_trend"}, "ultrametric, so a drift"),
        (FIVE, LAMBDA | {"measurement_error": True}, "in the same way"),
        (FIVE, {"model": "white", "measurement_error": True}, "the same thing"),
        (STAR, LAMBDA, "is a star"),
        (STAR, OU, "is a star"),
        (EVEN, {"model": "kappa"}, "the same length"),
        (TWINS, BM, "separates 'a', 'b' from each other"),
        (FIVE, OU | {"painting": {"clades": TWO_CLADES}}, "'background', 'x', 'y' trade off"),
        (FIVE, OU | {"painting": {"column": "own"}}, "more parameters than tips"),
        (FIVE, OU | {"painting": {"column": "partial"}}, "no regime to 'e'"),
        (FIVE, OU | {"painting": {"simmap": True}}, "needs a SIMMAP tree"),
        (FIVE, OU | {"fixed": {"lambda": 1}}, "has only 'alpha', 'sigma2', 'theta'"),
        (FIVE, OU | {"fixed": {"alpha": -1}}, "'alpha' cannot be below 0"),
        (FIVE, OU | {"root": "stationary", "fixed": {"alpha": 0}}, "at or below 0"),
        (FIVE, LAMBDA | {"bounds": {"lambda": [0, 2]}}, "cannot be above 1"),
        (FIVE, OU | {"bounds": {"alpha": [2, 1]}}, "a low value and then a higher"),
        (FIVE, BM | {"root": "fixed"}, "an option of OU"),
        (FIVE, LAMBDA | {"painting": {"column": "own"}}, "Only BM and OU"),
    ],
)
def test_a_model_that_cannot_be_fitted_is_refused_with_the_reason(tree, model, message):
    table = {
        "species": list("abcde"),
        "y": [1.0, 1.5, 3.0, 2.0, 0.2],
        "own": list("pqrst"),
        "partial": ["p", "p", "q", "q", None],
    }
    with pytest.raises(InputError, match=message) as refusal:
        phylopower.run(kind="fit", tree=tree, traits=table, trait="y", models=[model])
    assert refusal.value.field.startswith("models.0")


def test_identical_tips_can_be_fitted_with_an_error():
    y = dict(zip("abcde", [1.0, 1.5, 3.0, 2.0, 0.2], strict=True))
    models = [BM | {"measurement_error": True}]
    (fit,) = phylopower.run(
        kind="fit", tree=TWINS, traits=y, models=models, replicates=100, seed=1
    ).fits
    assert fit.parameters["error_variance"].low > 0


def test_identical_tips_with_identical_values_leave_the_error_unbounded():
    y = dict(zip("abcde", [1.0, 1.0, 3.0, 2.0, 0.2], strict=True))
    with pytest.raises(InputError, match="grows without limit"):
        phylopower.run(kind="fit", tree=TWINS, traits=y, models=[BM | {"measurement_error": True}])


def test_a_perfect_fit_is_refused():
    y = TREE.painting.at_nodes[TREE.tips].astype(float)
    with pytest.raises(InputError, match="perfectly"):
        compare(y=y, alternative=OU | cases.PAINTED)


def test_too_few_replicates_for_the_level_are_refused():
    with pytest.raises(InputError, match="needs at least 99 replicates"):
        compare(level=0.01, replicates=50)


def test_a_standard_error_of_zero_is_refused_only_where_the_rate_collapses_on_it():
    def with_errors(size):
        se = np.where(np.arange(40) == np.abs(Y - Y.mean()).argmin(), 0.0, size * Y.std())
        return compare(columns={"se": se}, se="se", replicates=19)

    with pytest.raises(InputError, match=r"The standard error is 0 for '.*grows without limit"):
        with_errors(1.0)
    assert with_errors(0.2).fits[0].parameters["sigma2"].estimate > 1e-3


@pytest.mark.parametrize(
    ("null", "alternative", "name"),
    [
        (BM, OU, "sigma2"),
        (BM, OU, "root"),
        (BM, BM | cases.PAINTED, "sigma2"),
        (OU, OU | cases.PAINTED, "theta[b]"),
        (BM | cases.PAINTED, OU, "sigma2[b]"),
        (BM | {"measurement_error": True}, OU | {"measurement_error": True}, "error_variance"),
    ],
)
def test_an_effect_must_be_something_that_the_alternative_adds(null, alternative, name):
    with pytest.raises(InputError, match="measures no effect"):
        compare(null=null, alternative=alternative, effect={name: 2})
