"""Simulated characters that are worth a study: each state has enough of the species."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from phylopower.errors import InputError
from phylopower.models.discrete.cells import Recording
from phylopower.models.discrete.chain import NONE, Chain
from phylopower.models.discrete.model import MkModel
from phylopower.models.discrete.spec import CharacterSpec
from phylopower.numerics.arrays import Bools, Floats, Ints
from phylopower.trees.tree import Tree

_MOST_TRIES = 100
_SMALLEST_SHARE = 0.25  # of the tips that a state would have if all had equally many
_SCATTER = 0.25  # of the logarithm of a clade's size, about the size that is wanted
_NODES_AT_ONCE = 2**17


class Candidates:
    """The family's simulator, for callers that choose a history by how many tips each state has."""

    def __init__(self, chain: Chain, values: Floats, root: Floats | None = None) -> None:
        from phylopower.models.discrete.simulation import Simulator  # which loads the kernels

        self._chain, self._states = chain, int(chain.seen_as.max()) + 1
        # Each tip records its state's number, from 1, since a cell of 0 marks a failure.
        numbers = np.tile(np.arange(1, self._states + 1), (chain.tree.n_tips, 1))
        self._simulator = Simulator(chain, values, Recording(numbers, ()), root)

    def batches(
        self, rng: np.random.Generator, tries: int, first: int = 4, with_nodes: bool = False
    ) -> Iterator[tuple[Ints, Ints]]:
        """The states of the tips and, if asked, of the nodes, a row for each try. Batches grow."""
        seed, start = int(rng.integers(2**63)), 0
        largest = max(_NODES_AT_ONCE // self._chain.tree.n_nodes, 1)
        while start < tries:
            span = range(start, min(start + min(first + start, largest), tries))
            drawn, start = self._simulator.draw(seed, (), span, with_nodes), span.stop
            yield drawn.cells - 1, self._chain.seen_as[drawn.states]

    def accepted(
        self,
        rng: np.random.Generator,
        tries: int,
        count: int,
        accepts: Callable[[Ints], Bools],
        fewest: int = 0,
    ) -> Ints:
        """The tips' states in the first `count` tries that it `accepts`. There may be fewer.

        It gives up once it is clear that all the tries would not give the `fewest` that are of use.
        """
        kept, found, tried = [], 0, 0
        for tips, _ in self.batches(rng, tries, first=count + 3):
            kept.append(tips[accepts(tips)])
            found, tried = found + len(kept[-1]), tried + len(tips)
            at_best = (math.sqrt(found + 1) + 1.5) ** 2  # three standard errors on a Poisson count
            if found >= count or at_best * tries < fewest * tried:
                break
        return np.concatenate(kept)[:count]

    def closest(
        self, rng: np.random.Generator, tries: int, shortfall: Callable[[Ints], Floats]
    ) -> Ints:
        """The nodes' states in the first try that falls short by nothing, or else by least.

        `shortfall` is given a row for each try, with its number of tips in each state.
        """
        best, least = np.empty(0, dtype=np.int64), np.inf
        for tips, nodes in self.batches(rng, tries, with_nodes=True):
            tips += self._states * np.arange(len(tips))[:, None]
            counts = np.bincount(tips.ravel(), minlength=self._states * len(tips))
            short = shortfall(counts.reshape(len(tips), -1)).clip(0)
            if short.min() < least:
                best, least = nodes[short.argmin()], short.min()
            if least == 0:
                break
        return best


def rate_into_each(tree: Tree, states: int) -> Chain:
    """A change's rate depends only on the state that it leads to (Felsenstein 1981).

    Those rates are in proportion to the states' frequencies. With two states they are any pair.
    """
    return Chain(tree, np.where(np.eye(states, dtype=bool), NONE, np.arange(states)))


def fewest_tips(spec: CharacterSpec, states: int) -> int:
    return 3 * (spec.origins or 1) * (states - 1) + 1


def history(model: MkModel, values: Floats, rng: np.random.Generator) -> Ints:
    """The state of every node, and so of the branch above it."""
    tree, states = model.tree, len(model.names)
    if model.spec.origins is not None:
        return _from_origins(model.spec.origins, states, tree, rng)
    enough = _SMALLEST_SHARE * tree.n_tips / states
    candidates = Candidates(model.chain, values)
    best = candidates.closest(rng, _MOST_TRIES, lambda counts: enough - counts.min(axis=1))
    if len(np.unique(best[tree.tips])) < states:
        rates = zip(model.parameters, values, strict=True)
        raise InputError(
            f"At {', '.join(f'{each.name} = {each.to_user(value):g}' for each, value in rates)}, "
            f"{tree.n_tips:,} species hardly ever show all {states} states. "
            "Raise 'q', or give the number of 'origins'."
        )
    return best


def _from_origins(origins: int, states: int, tree: Tree, rng: np.random.Generator) -> Ints:
    """Each origin takes a whole clade, of about the size that makes the groups equal.

    Some sister of each clade keeps the first state, or fewer changes would explain the tips.
    """
    size, drawn = tree.count_in_clades(tree.is_tip), np.zeros(tree.n_nodes, dtype=np.int64)
    nodes, end = np.arange(tree.n_nodes), np.arange(tree.n_nodes) + tree.clade_size
    is_open, wanted = nodes > 0, np.full(states, tree.n_tips / states)
    scatter = _SCATTER * rng.gumbel(size=tree.n_nodes)
    for left in range(origins, 0, -1):
        for state in range(1, states):
            if not is_open.any():
                raise InputError(
                    f"A tree of {tree.n_tips:,} species has no room for {origins:,} independent "
                    "origins of each group. Lower 'origins', or use more species."
                )
            misfit = np.abs(np.log(size / max(wanted[state] / left, 1))) - scatter
            node = int(np.where(is_open, misfit, np.inf).argmin())
            drawn[node : end[node]] = state
            wanted[state] -= size[node]
            is_open &= (end <= node) | (nodes >= end[node])
            sisters = np.flatnonzero(tree.parent == tree.parent[node])
            is_open[sisters] &= np.count_nonzero(drawn[sisters] == 0) > 1
    return drawn
