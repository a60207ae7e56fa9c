"""A character's model on one tree: its states, its parameters and its chain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from string import ascii_lowercase
from typing import NamedTuple, Self

import numpy as np

from phylopower.errors import InputError, listing
from phylopower.models.discrete import patterns
from phylopower.models.discrete.cells import Recording, unknown
from phylopower.models.discrete.chain import NONE, Chain
from phylopower.models.discrete.spec import MOST_STATES, RATE, SIGNAL, SWITCH, CharacterSpec
from phylopower.models.family import Model, Trait
from phylopower.models.parameters import Parameter, restricted
from phylopower.numerics.arrays import Bools, Floats, Ints
from phylopower.numerics.axes import Axis
from phylopower.trees.tree import Tree

_FASTEST = 1e6  # the highest rate that can be asked for, over the tree's height
_PACE = Parameter("pace", "rate", "a multiple of all the rates", possible=(0.0, _FASTEST))


class Nuisance(NamedTuple):
    """What a challenge adds to a model."""

    clade: int | None = None  # a node whose clade, with its stem, has a pace of its own
    hidden: bool = False  # lineages switch to and from a hidden class with a pace of its own


_NO_NUISANCE = Nuisance()


@dataclass(frozen=True, eq=False)
class MkModel(Model):
    spec: CharacterSpec
    states: tuple[str, ...] = ()  # in the order of a cell's bits; by default the spec's
    cells: Ints | None = None  # of the data, whose gaps and states the replicates must have
    nuisance: Nuisance = _NO_NUISANCE

    @classmethod
    def of(
        cls, spec: CharacterSpec, tree: Tree, trait: Trait | None, compared: Sequence[CharacterSpec]
    ) -> Self:
        """A state that any of the models lists is a state of them all, even if no tip has it."""
        seen = trait.states if trait else ()
        states = tuple(dict.fromkeys([*seen, *(s for each in compared for s in each.states or ())]))
        sizes = [len(each.matrix) for each in compared if each.matrix]
        states = states or tuple(ascii_lowercase[: max(sizes, default=2)])
        if len(states) > MOST_STATES:
            raise InputError(f"A character can have at most {MOST_STATES} states.", "states")
        if trait is None:
            return cls(spec, tree, states=states)
        cells = trait.values.astype(np.int64)
        cells[cells == 0] = unknown(len(states))
        model = cls(spec, tree, states=states, cells=cells)
        model._check_order()
        return model

    def _check_order(self) -> None:
        """Words are sorted by the alphabet, which is no order of theirs."""
        spec, names = self.spec, self.names
        is_directed = spec.model == "irreversible" or (spec.model == "ordered" and len(names) > 2)
        if (
            is_directed
            and not spec.states
            and not all(n.lstrip("-").replace(".", "", 1).isdecimal() for n in names)
        ):
            raise InputError(
                f"The {spec.model} model needs the states in order. List them under 'states': "
                f"the data have {listing(names, MOST_STATES)}.",
                "states",
            )

    def standardised(self, values: Floats) -> Floats:
        """A trait's 0 is a missing cell, which allows every state."""
        return np.where(values == 0, unknown(len(self.names)), values).astype(float)

    @cached_property
    def names(self) -> tuple[str, ...]:
        usual = ascii_lowercase[: len(self.spec.matrix or "ab")]
        return self.states or tuple(self.spec.states or usual)

    @cached_property
    def pattern(self) -> patterns.Pattern:
        """Of the states that are seen, in the order of `names`."""
        spec, names = self.spec, self.names
        order = list(spec.states or names)
        if lacking := [name for name in names if name not in order]:
            raise InputError(
                f"The 'states' of {spec.label} lack {listing(lacking, MOST_STATES)}. List every "
                "state, spelt as in the data and in any other model.",
                "states",
            )
        matrix = np.array(spec.matrix or patterns.numbered(spec.model, spec.sharing, len(order)))
        if len(matrix) != len(order):
            raise InputError(
                f"The 'matrix' has {len(matrix)} rows, but there are {len(order)} states: "
                f"{listing(names, MOST_STATES)}.",
                "matrix",
            )
        rates, labels = patterns.pattern(matrix, order)
        place = [order.index(name) for name in names]
        is_lone = len(labels) == 1 and (spec.sharing == "equal" or spec.matrix)
        return patterns.Pattern(rates[np.ix_(place, place)], [""] if is_lone else labels)

    @cached_property
    def _layout(self) -> tuple[Chain, list[Parameter]]:
        """The rates of change come first, then any switches, λ and what a challenge adds."""
        spec, tree, (rates, labels) = self.spec, self.tree, self.pattern
        k, changes, classes = len(rates), len(labels), spec.rate_classes
        if classes > 1:
            (rates, labels), changes = patterns.with_classes(self.pattern, classes)
        listed = [
            _named(RATE if index < changes else SWITCH, label) for index, label in enumerate(labels)
        ]
        signal, factors, paces = len(listed) if spec.signal else NONE, None, None
        listed += [SIGNAL] * spec.signal
        if self.nuisance.hidden:
            rates, factors = patterns.with_hidden_pace(rates, len(listed), len(listed) + 1)
            listed += [SWITCH, _PACE]
        if (node := self.nuisance.clade) is not None:
            paces = np.full(tree.n_nodes, NONE)
            paces[node : node + tree.clade_size[node]] = len(listed)
            listed.append(_PACE)
        shows = np.arange(len(rates)) % k
        return Chain(tree, rates, spec.root or "flat", shows, factors, paces, signal), listed

    @property
    def chain(self) -> Chain:
        return self._layout[0]

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        (chain, listed), height = self._layout, self.tree.height
        placed = []
        for index, each in enumerate(listed):
            each = each._replace(bounds=chain.axis(index)[:2])
            if chain.uses[index]:
                each = each._replace(scale=1 / height, possible=(0.0, _FASTEST))
            placed.append(each)
        return restricted(placed, self.spec.bounds, self.spec.fixed)

    def axis(self, index: int, low: float, high: float) -> Axis:
        return self.chain.axis(index, low, high)

    @cached_property
    def recording(self) -> Recording:
        """On a tree that the data are not from, every tip is known."""
        if self.cells is None:
            return Recording.complete(self.tree.n_tips, len(self.names))
        return Recording.like(self.cells, len(self.names))

    @property
    def observations(self) -> int:
        if self.cells is None:
            return self.tree.n_tips
        return int(np.count_nonzero(self.cells != unknown(len(self.names))))

    def on_tips(self, keep: Bools) -> Self:
        model = super().on_tips(keep)
        if self.cells is None:
            return model
        cell_of = dict(zip(self.tree.tip_names, self.cells.tolist(), strict=True))
        return replace(model, cells=np.array([cell_of[name] for name in model.tree.tip_names]))

    def on_tree(self, tree: Tree) -> Self:
        return replace(self, tree=tree, cells=None)


def _named(parameter: Parameter, label: str) -> Parameter:
    return parameter._replace(name=f"{parameter.name}[{label}]") if label else parameter
