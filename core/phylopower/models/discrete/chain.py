"""A Markov chain on a tree: which parameter sets each rate of change, and on which branches.

Every model of a character is one of these. Times are shares of the tree's height, so a rate is the
number of changes expected on the way from the root to the deepest tip.

What a tip shows is a *cell*: an integer with one bit set for each state that the tip may be in.
"""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal

import numpy as np

from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.axes import Axis, between_poles
from phylopower.trees.tree import Tree

Root = Literal["flat", "equilibrium", "weighted"]

NONE = -1  # in place of the index of a parameter
MOST_CHAIN_STATES = 40  # counting hidden ones
_FACTOR_RANGE = 0.01, 100.0
_USUAL_TOP, _HIGHEST_TOP = 100.0, 10_000.0
_SERIES = 11  # terms of exp(x), which are enough for x up to _SHORT
_SHORT = 1 / 8


@dataclass(frozen=True, eq=False)
class Chain:
    """Its tables hold indices into a vector of parameter values, or NONE."""

    tree: Tree
    rates: Ints  # (states, states), from a row to a column; NONE on the diagonal
    root: Root = "flat"
    shows: Ints | None = None  # (states,): the state that each is seen as, if some are hidden
    factors: Ints | None = None  # (states, states): what multiplies each rate
    paces: Ints | None = None  # (nodes,): what multiplies all rates on the branch above each
    signal: int = NONE  # Pagel's λ

    def __reduce__(self) -> tuple[Any, ...]:
        return Chain, tuple(getattr(self, field.name) for field in fields(self))

    @property
    def states(self) -> int:
        return len(self.rates)

    @cached_property
    def seen_as(self) -> Ints:
        return np.arange(self.states) if self.shows is None else self.shows

    @cached_property
    def size(self) -> int:
        """The number of parameters."""
        tables = self.rates, self.factors, self.paces, self.signal
        return 1 + max(int(np.max(each)) for each in tables if each is not None)

    @cached_property
    def uses(self) -> Ints:
        """How many changes each parameter is the rate of. It is 0 for a factor, and for λ."""
        return np.bincount(self.rates[self.rates != NONE], minlength=self.size)

    @cached_property
    def has_hidden_states(self) -> bool:
        return int(self.seen_as.max()) + 1 < self.states

    @cached_property
    def has_closed_form(self) -> bool:
        """Whether a change is a draw from fixed frequencies, as with two states or one rate."""
        changes = self.rates[~np.eye(self.states, dtype=bool)]
        return self.factors is None and (self.states == 2 or len(set(changes.tolist())) == 1)

    @cached_property
    def total_length(self) -> float:
        return self.tree.total_length / self.tree.height

    @cached_property
    def top_rate(self) -> float:
        """At this rate even a short branch forgets where it began."""
        usual = self.total_length / (self.tree.n_nodes - 1)
        return float(np.clip(10 ** math.ceil(math.log10(4 / usual)), _USUAL_TOP, _HIGHEST_TOP))

    def axis(self, index: int, low: float | None = None, high: float | None = None) -> Axis:
        """A rate's is logarithmic down to about one change on the whole tree, and reaches 0."""
        if index == self.signal:
            axis = between_poles(0.0, 1.0, -0.3, 1.03)
        elif self.uses[index]:
            axis = Axis(0.0, self.top_rate, -min(1 / self.total_length, 0.3))
        else:
            axis = Axis(*_FACTOR_RANGE, -_FACTOR_RANGE[0])
        return axis._replace(
            low=axis.low if low is None else low, high=axis.high if high is None else high
        )

    def matrix(self, values: Floats) -> Floats:
        """The rate matrix Q, whose rows sum to 0."""
        rates = np.append(values, 0.0)[self.rates]
        if self.factors is not None:
            rates *= np.append(values, 1.0)[self.factors]
        return np.asarray(rates - np.diag(rates.sum(axis=1)))

    def lengths(self, values: Floats) -> Floats:
        """How long Q acts on the branch above each node."""
        tree, lengths = self.tree, self.tree.length
        if self.signal != NONE:
            signal = values[self.signal]
            lengths = signal * lengths + (1 - signal) * np.where(tree.is_tip, tree.depth, 0.0)
        paces = 1.0 if self.paces is None else np.append(values, 1.0)[self.paces]
        return np.asarray(lengths * paces / tree.height)

    def transitions(self, values: Floats) -> Floats:
        """Shape (nodes, states, states): the chance of each end of a branch, given its start."""
        return exponentials(self.matrix(values), self.lengths(values))

    def root_chances(self, values: Floats) -> Floats:
        """Before any data are seen. The weighted rule has none, so it starts as the flat one."""
        if self.root == "equilibrium":
            return equilibrium(self.matrix(values))
        return np.full(self.states, 1 / self.states)

    def allowed(self, cells: Ints) -> Floats:
        """With a last axis of states added: 1 for each that the cell allows, and otherwise 0."""
        return (cells[..., None] >> self.seen_as & 1).astype(float)


def exponentials(matrix: Floats, times: Floats) -> Floats:
    """exp(Q t) for each time: a series for a short remainder, and repeated squares."""
    states, fastest = len(matrix), -matrix.diagonal().min()
    step = _SHORT / max(fastest, _SHORT)
    terms = [np.eye(states)]
    for power in range(1, _SERIES):
        terms.append(terms[-1] @ matrix * (step / power))
    rest, whole = np.modf(times / step)
    found = np.tensordot(np.vander(rest, _SERIES, increasing=True), np.array(terms), 1)
    square, steps = np.sum(terms, axis=0), whole.astype(np.int64)
    while steps.any():
        odd = np.flatnonzero(steps & 1)
        found[odd] = (found[odd].reshape(-1, states) @ square).reshape(-1, states, states)
        square, steps = _squared(square), steps >> 1
    return found


def equilibrium(matrix: Floats) -> Floats:
    """The states' frequencies in the long run. If that depends on the start, from a flat one."""
    chances = np.eye(len(matrix)) + matrix / (2 * -matrix.diagonal().min() or 1.0)
    for _ in range(64):
        chances = _squared(chances)
    return np.asarray(chances.mean(axis=0))


def _squared(chances: Floats) -> Floats:
    square = chances @ chances
    return np.asarray(square / square.sum(axis=1, keepdims=True))
