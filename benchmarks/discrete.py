"""Mk models: a replicate beside castor's, whole comparisons, and growth with the tree."""

import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

import phylopower
from benchmarks.measure import cpu_seconds, print_header, print_row, run_r
from phylopower.analyses.kinds import KINDS
from phylopower.io.trees.newick import write_newick
from phylopower.library import load
from tests import trait_cases as cases
from tests.character_cases import model_of, simulated, spec

# By states and tips: the ratio to reach, our replicates and castor's.
TARGETS = {
    (2, 50): (500, 2000, 60),
    (2, 1000): (500, 2000, 15),
    (4, 50): (500, 500, 20),
    (4, 1000): (500, 128, 4),
}
CASTOR = """
tree <- read_tree("{newick}"); k <- {states}; set.seed(1)
Q <- matrix(1 / (k - 1), k, k); diag(Q) <- -1
replicate <- function() {{
  repeat {{
    y <- simulate_mk_model(tree, Q, include_nodes = FALSE)$tip_states
    if (length(unique(y)) == k) break
  }}
  for (model in c("ER", "ARD")) fit_mk(tree, k, y, rate_model = model, root_prior = "flat")
}}
replicate()
cat(cpu(for (i in 1:{count}) replicate()) / {count})
"""


def replicates(tree, states, count):
    """Each is simulated under ER, with one change from the root to a tip, and fitted twice."""
    fitters = [model_of(spec(name, states), tree).fitter() for name in ("ER", "ARD")]
    for block in fitters[0].simulate(np.array([1 / (states - 1)]), 1, (), range(count)):
        for fitter in fitters:
            assert not np.isnan(fitter.fit(block).log_likelihood).any()


def beside_castor():
    print_header(
        "A replicate of ER against ARD",
        "States",
        "Tips",
        "Ours, µs",
        "castor, ms",
        "Ratio",
        "Target",
    )
    met = True
    for (states, tips), (target, count, theirs) in TARGETS.items():
        tree = cases.yule(tips)
        ours = cpu_seconds(partial(replicates, tree, states, count), 2, warm=False) / count
        code = CASTOR.format(newick=write_newick(tree).strip(), states=states, count=theirs)
        peer = run_r(["castor"], code)
        shown = (f"{1e3 * peer[0]:.1f}", f"{peer[0] / ours:,.0f}") if peer else ("no R", "")
        print_row(states, f"{tips:,}", f"{1e6 * ours:,.0f}", *shown, target)
        met &= not peer or peer[0] / ours >= target
    return met


def growth():
    print_header("Sixteen replicates, for each tip", "States", "Tips", "CPU µs", "Peak kB")
    for states in 2, 4:
        for tips in 500, 5000, 50_000:
            tree = cases.yule(tips)
            seconds = cpu_seconds(partial(replicates, tree, states, 16), 1, warm=False)
            tracemalloc.start()
            fitter = model_of(spec("ARD", states), tree).fitter()
            fitter.fit(next(fitter.simulate(np.zeros(states**2 - states) + 0.5, 1, (), range(1))))
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print_row(
                states, f"{tips:,}", f"{1e6 * seconds / tips:.1f}", f"{peak / tips / 1e3:.1f}"
            )


def compared(keys):
    phylopower.run(keys, seed=1, jobs=1).report()


def whole():
    print_header(
        "A whole default comparison of ER and ARD", "States", "Tips", "CPU seconds", "Estimated"
    )
    for states, tips in (2, 200), (2, 1000), (3, 100):
        tree = cases.yule(tips)
        (y,) = simulated(spec("ER", states), tree, {"q": 1 / (states - 1)})
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "tree.nwk")).write_text(write_newick(tree))
            table = {"species": tree.tip_names, "y": list(y)}
            keys = {
                "kind": "compare",
                "tree": path,
                "traits": table,
                "null": "ER",
                "alternative": "ARD",
            }
            seconds = cpu_seconds(partial(compared, keys), 1, warm=False)
            print_row(
                states,
                f"{tips:,}",
                f"{seconds:.1f}",
                f"{KINDS['compare'].seconds(*load(keys)):.1f}",
            )


def main():
    """Arguments, if any, pick among `castor`, `growth` and `whole`. A missed ratio fails."""
    parts = {"castor": beside_castor, "growth": growth, "whole": whole}
    replicates(cases.yule(20), 2, 1)
    outcomes = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit("A target was missed." if False in outcomes else 0)


if __name__ == "__main__":
    main()
