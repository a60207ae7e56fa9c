"""The shipped examples, moved to other trees with data that are simulated there."""

import json
from typing import NamedTuple

import numpy as np

from benchmarks.measure import command_cost
from phylopower import library
from phylopower.analyses.kinds import KINDS
from phylopower.io.trees.newick import write_newick
from phylopower.trees.birth_death import birth_death_tree
from phylopower.trees.reshape import canonical
from tests import messy_data, pagel_cases
from tests.checkout import EXAMPLES, example

FEWEST = 39  # replicates, with which a test of two traits can still reject
# Each sort of analysis: its label, its example, and the keys that replace the example's.
ROWS = {name: (name, {}) for name in KINDS if name != "shift_test"} | {
    "compare, a character": ("compare-discrete_character", {}),
    "fit, ancestral states": ("fit-ancestral_states", {}),
    "MEDUSA": ("shift_test", {}),
    "BAMM": ("shift_test", {"methods": ["bamm"]}),
    "BiSSE": ("shift_test-BiSSE", {}),
    "HiSSE": ("shift_test-hidden_states", {}),
    "FiSSE": ("shift_test-FiSSE", {}),
    "time": ("shift_test-slowdown", {}),
}


class Shortened(NamedTuple):
    spec: dict
    estimate: float
    is_whole: bool


def high_turnover(tips):
    """Most of its splits are recent, a shape that nothing is tuned to."""
    tree = birth_death_tree(np.random.default_rng(1), speciation=1, extinction=0.7, tips=tips)
    return canonical(tree.scaled(1 / tree.height))[0]


def shipped(name):
    spec = example(name)
    return spec | {key: str(EXAMPLES / spec[key]) for key in {"tree", "traits"} & {*spec}}


def columns(name, tree):
    """Each has the effect that the example tests, so that the challenges are timed too."""
    rng = np.random.default_rng(1)
    pulled = [messy_data.evolve(rng, tree, alpha=3.0) for _ in range(2)]
    if name == "regression":
        mass, diet, latitude = (messy_data.evolve(rng, tree) for _ in range(3))
        sizes = {"brain": np.exp(0.7 * mass + pulled[0]), "mass": np.exp(mass)}
        return sizes | {"diet": diet > np.median(diet), "latitude": latitude}
    if name == "find_regimes":
        optima = 3.0 * (messy_data.fast_clade(rng, tree) > 1)
        return {"size": messy_data.evolve(rng, tree, alpha=3.0, optima=optima)}
    if example(name).get("trait", "wingL") in ("wingL", "beakD") and "correlated" not in name:
        return dict(zip(("wingL", "beakD"), pulled, strict=True))
    named = example(name).get("characters") or [example(name)["trait"], "other"]
    return dict(zip(named, pagel_cases.coupled(rng, tree), strict=True))


def moved(name, tree, folder):
    """With the default number of replicates. The tree has unit height."""
    spec = {key: value for key, value in shipped(name).items() if key != "replicates"}
    if "tree" not in spec:
        return spec | {"tips": [tree.n_tips] if isinstance(spec["tips"], list) else tree.n_tips}
    trees = [tree, tree.scaled(0.9), tree.scaled(1.1)] if name == "across_trees" else [tree]
    (folder / "tree.nwk").write_text("\n".join(map(write_newick, trees)))
    spec["tree"] = str(folder / "tree.nwk")
    if "traits" in spec:
        table = columns(name, tree)
        rows = [["species", *table], *zip(tree.tip_names, *table.values(), strict=True)]
        (folder / "traits.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
        spec["traits"] = str(folder / "traits.csv")
    return spec


def shortened(spec, seconds):
    """With fewer replicates where the estimate is over so many seconds."""
    parsed, data = library.load(spec)
    estimate = KINDS[parsed.kind].seconds(parsed, data)
    if estimate <= seconds:
        return Shortened(spec, estimate, True)
    spec = spec | {"replicates": max(FEWEST, int((parsed.replicates or 0) * seconds / estimate))}
    return Shortened(spec, KINDS[parsed.kind].seconds(*library.load(spec)), False)


def by_command(spec, folder, jobs=1, **variables):
    """The command's CPU seconds and peak in MB, with its start-up and its report."""
    (folder / "spec.json").write_text(json.dumps(spec))
    options = "--jobs", jobs, "--report", folder / "report.html"
    return command_cost("run", folder / "spec.json", *options, **variables)
