from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from phylopower.trees.tree import Painting
from tests import trait_cases as cases
from tests.core.analyses.traits.given import TREE, Y
from tests.oracles.gaussian import Dense
from tests.trait_cases import BM, OU, analyse


def test_a_column_of_numbered_regimes_is_not_taken_for_the_trait():
    columns, model = {"r": TREE.painting.at_nodes[TREE.tips]}, BM | {"painting": {"column": "r"}}
    assert not analyse("recovery", TREE, columns=columns, model=model, replicates=5).from_fit
    result = analyse("fit", TREE, columns=columns | {"x": Y}, models=[model], replicates=0)
    assert result.data.used[0].column == "x"


def test_a_painting_survives_the_pruning_of_tips():
    y = Y.copy()
    y[::3] = np.nan
    model = OU | cases.PAINTED | {"fixed": {"alpha": 2.0}}
    (fit,) = analyse("fit", TREE, y, models=[model], replicates=0).fits
    values = {name: each.estimate for name, each in fit.parameters.items()}
    oracle, kept = Dense(TREE, model), ~np.isnan(y)
    dense = stats.multivariate_normal(
        oracle.mean(values)[kept], oracle.covariance(values)[np.ix_(kept, kept)]
    )
    assert fit.log_likelihood == pytest.approx(dense.logpdf(y[kept]))


@pytest.mark.parametrize("stem", [True, False])
def test_a_clade_is_painted_from_its_stem_or_its_crown(stem):
    node = int(np.flatnonzero(TREE.painting.at_nodes == 1)[0])
    inside = np.arange(node + (not stem), node + TREE.clade_size[node])
    regime = np.isin(np.arange(TREE.n_nodes), inside).astype(np.int64)
    by_hand = replace(TREE, painting=Painting.of_branches("ab", regime))
    tips = [TREE.labels[tip] for tip in np.intersect1d(inside, TREE.tips)[[0, -1]]]
    clades = {"clades": [{"regime": "b", "tips": tips, "stem": stem}], "background": "a"}
    named, mapped = analyse(
        "fit", by_hand, Y, models=[BM | {"painting": clades}, BM | cases.PAINTED], replicates=0
    ).fits
    assert named.parameters == mapped.parameters
