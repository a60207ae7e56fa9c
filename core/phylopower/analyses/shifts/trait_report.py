"""What the reports of BiSSE, HiSSE and FiSSE all say of the trait."""

from dataclasses import replace

import numpy as np

from phylopower.analyses.shifts.trait_method import TraitResult
from phylopower.models.diversification.sample import UNKNOWN, SampledTree
from phylopower.report.document import Figure
from phylopower.report.numbers import counted
from phylopower.report.tree_figure import TreeDrawing, draw_tree, tree_figure
from phylopower.trees.paint import by_parsimony, keep_regimes

STRICTER = " The nominal test is stricter here than the calibrated one, and does not reject."


def single_origin(changes: int) -> str:
    return (changes == 1) * (
        "The trait has a single origin, so its effect cannot be told from that of "
        "anything else that sets this clade apart."
    )


def history_figure(changes: int, drawing: TreeDrawing) -> Figure:
    caption = "The tree, coloured by the trait's most parsimonious history, which has"
    return tree_figure(f"{caption} {counted(changes, 'change')}.", drawing)


def root_text(root: str, probabilities: list[float] | None) -> str:
    return {
        "weighted": "weighted by their likelihoods",
        "flat": "weighted equally",
        "equilibrium": "at equilibrium",
        "given": f"given the probabilities {probabilities}",
    }[root]


def trait_history(sample: SampledTree) -> tuple[int, TreeDrawing]:
    """The fewest changes that explain the tips' states, and a drawing of them."""
    tree = sample.tree
    at_nodes = np.full(tree.n_nodes, UNKNOWN)
    at_nodes[tree.tips] = sample.states
    names = [*sample.state_names, None]
    painting, _ = by_parsimony(tree, [names[state] for state in at_nodes.tolist()])
    painting = keep_regimes(painting, range(len(painting.names)))  # colours in order of name
    changes = np.count_nonzero(painting.regime[1:] != painting.regime[tree.parent[1:]])
    return int(changes), draw_tree(replace(tree, painting=painting))


def states_text(result: TraitResult) -> str:
    (zero, one), (zeros, ones, unknown) = result.states, result.tips
    known = f"State 0 is '{zero}' ({counted(zeros, 'tip')}) and state 1 is '{one}' ({ones:,})"
    return known + (f"; the state is unknown in {unknown:,}." if unknown else ".")
