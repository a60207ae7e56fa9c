"""Trees, models and data for the tests and validations of trait analyses."""

from dataclasses import replace

import numpy as np
import pytest

import phylopower
from phylopower.io.trees.newick import write_newick
from phylopower.models.continuous.family import ContinuousModel
from phylopower.models.continuous.spec import ContinuousSpec
from phylopower.models.predictors import build_predictors, transformed
from phylopower.models.terms import read_terms
from phylopower.trees.birth_death import birth_death_tree, join_neighbours, labelled_tree
from phylopower.trees.reshape import canonical
from phylopower.trees.tree import Painting, Tree
from tests.oracles.gaussian import Dense

BM, OU, LAMBDA = ({"model": name} for name in ("BM", "OU", "lambda"))
PAIR = {"null": BM, "alternative": OU}
PAINTED = {"painting": {"simmap": True}}

# At unit height. A painted model has three regimes.
MODELS = {
    "BM": ({"model": "BM"}, {}),
    "OU": ({"model": "OU"}, {"alpha": 2.0}),
    "OU stationary": ({"model": "OU", "root": "stationary"}, {"alpha": 2.0}),
    "OU painted": ({"model": "OU", **PAINTED}, {"alpha": 3.0, "theta[b]": 2.0}),
    "OU painted stationary": (
        {"model": "OU", "root": "stationary", **PAINTED},
        {"alpha": 3.0, "theta[c]": -1.0},
    ),
    "lambda": ({"model": "lambda"}, {"lambda": 0.6}),
    "kappa": ({"model": "kappa"}, {"kappa": 0.5}),
    "delta": ({"model": "delta"}, {"delta": 1.7}),
    "EB": ({"model": "EB"}, {"rate": -2.0}),
    "white": ({"model": "white"}, {}),
    "rate_trend": ({"model": "rate_trend"}, {"slope": 2.0}),
    "mean_trend": ({"model": "mean_trend"}, {"drift": 1.5}),
    "BM rates": ({"model": "BM", **PAINTED}, {"sigma2[b]": 4.0}),
    "BM error": ({"model": "BM", "measurement_error": True}, {"error_variance": 0.1}),
    "OU error": (
        {"model": "OU", "measurement_error": True},
        {"alpha": 2.0, "error_variance": 0.05},
    ),
}
# These need several tips in every regime, which a ladder cannot give them.
_PULLS = {"alpha[a]": 3.0, "alpha[b]": 8.0, "alpha[c]": 4.0}
REGIME_MODELS = {
    "OUMV": (
        OU | PAINTED | {"varies": ["theta", "sigma2"]},
        {"alpha": 3.0, "sigma2[b]": 4.0, "theta[b]": 2.0},
    ),
    "OUMA": (OU | PAINTED | {"varies": ["theta", "alpha"]}, _PULLS | {"theta[b]": 2.0}),
    "OUMVA": (
        OU | PAINTED | {"varies": ["theta", "sigma2", "alpha"]},
        _PULLS | {"sigma2[c]": 4.0, "theta[b]": 2.0},
    ),
}


def yule(tips, seed=0):
    tree = birth_death_tree(np.random.default_rng(seed), speciation=1.0, tips=tips)
    return canonical(tree.scaled(1 / tree.height))[0]


def with_fossils(tree, seed=0):
    shrink = np.where(tree.is_tip, np.random.default_rng(seed).uniform(0.05, 1, tree.n_nodes), 1)
    tree = replace(tree, length=tree.length * shrink)
    return tree.scaled(1 / tree.height)


def ladder(tips):
    return labelled_tree(*join_neighbours(np.arange(1, tips) / (tips - 1)))


def balanced(tips):
    gaps = np.arange(1, tips)
    ages = np.log2(gaps & -gaps) + 1
    return labelled_tree(*join_neighbours(ages / ages.max()))


def polytomous(tips, seed=0):
    """A Yule tree with its short internal branches collapsed."""
    tree = yule(tips, seed)
    stays = tree.is_tip | (tree.length > 0.08) | (tree.parent < 0)
    anchor = np.arange(tree.n_nodes)
    for node in np.flatnonzero(~stays):
        anchor[node] = anchor[tree.parent[node]]
    above = anchor[tree.parent[stays]]
    parent, length = (np.cumsum(stays) - 1)[above], tree.depth[stays] - tree.depth[above]
    parent[0], length[0] = -1, 0.0
    return Tree(parent, length, tuple(np.array(tree.labels)[stays].tolist()))


def painted(tree, regimes=3):
    """Regimes b, c, ... each take a clade of about an equal share, from part way up its stem."""
    tips_below = tree.count_in_clades(tree.is_tip)
    regime, stems = np.zeros(tree.n_nodes, dtype=np.int64), []
    for index in range(1, regimes):
        usable = (tree.count_in_clades(regime > 0) == 0) & (tree.length > 0)
        node = np.where(usable, np.abs(tips_below - tree.n_tips / regimes), np.inf).argmin()
        regime[node : node + tree.clade_size[node]] = index
        stems.append(node)
    stems.sort()
    share = np.where(np.isin(np.arange(tree.n_nodes), stems), 0.75, 1.0)
    painting = Painting(
        tuple("abcdefghijklmnopqrst"[:regimes]),
        np.insert(np.arange(tree.n_nodes), stems, stems),
        np.insert(regime, stems, 0),
        np.insert(share, stems, 0.25),
    )
    return replace(tree, painting=painting)


def model_of(spec, tree, se=None):
    """In standard units, which at unit height are the user's."""
    own = tree if spec.get("painting") else replace(tree, painting=None)
    return ContinuousModel(ContinuousSpec.model_validate(spec), own, se)


def predictors_from(written, columns):
    """From terms as in a spec, and plain arrays by name. An array of text is a factor."""
    terms = read_terms(written, columns, lambda name: pytest.fail(f"There is no column {name}."))
    return build_predictors(terms, {v: transformed(v, columns) for term in terms for v in term})


def truth(model, given):
    return {p.name: float(p.role == "rate") for p in model.parameters} | given


def simulated_trait(tree, name, seed=0, se=None, **values):
    spec, given = MODELS[name]
    values = truth(model_of(spec, tree), given | values)
    return Dense(tree, spec, se).simulate(values, np.random.default_rng(seed), 1)[0]


def analyse(kind, tree, y=None, columns=None, **keys):
    """Run an analysis on a tree, and on a trait `y` and other columns in tip order."""
    spec = {"kind": kind, "tree": write_newick(tree, painted=tree.painting is not None), "seed": 1}
    columns = ({} if y is None else {"y": y}) | (columns or {})
    if columns:
        table = {"species": tree.tip_names} | {k: list(v) for k, v in columns.items()}
        spec |= {"traits": table} | ({} if y is None else {"trait": "y"})
    return phylopower.run(spec, **{"jobs": 1} | keys)
