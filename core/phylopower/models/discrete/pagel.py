"""Pagel's (1994) models of two characters with two states each, as one chain of four states.

The joint states are 00, 01, 10 and 11, and only one character changes at a time. A character that
*depends* on the other has a rate of each change for each of the other's states.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from phylopower.engine.costs import Cost
from phylopower.models.discrete.cells import Recording
from phylopower.models.discrete.chain import NONE
from phylopower.models.discrete.family import DiscreteModel
from phylopower.models.discrete.patterns import Pattern
from phylopower.models.discrete.spec import CharacterSpec
from phylopower.models.family import Fits
from phylopower.numerics.arrays import Floats, Ints
from phylopower.trees.tree import Tree

# By character and by its own cell, the joint states that this allows.
_JOINT = np.array([[0, 0b0011, 0b1100, 0b1111], [0, 0b0101, 0b1010, 0b1111]])

ALONE = CharacterSpec(model="ARD")  # the model of either character by itself


class Character(NamedTuple):
    name: str
    states: tuple[str, ...]


def joint_cells(first: Ints, second: Ints) -> Ints:
    return np.asarray(_JOINT[0, first] & _JOINT[1, second])


def own_cells(joint: Ints, character: int) -> Ints:
    return np.asarray(sum(((joint & _JOINT[character, cell]) > 0) * cell for cell in (1, 2)))


@dataclass(frozen=True, eq=False)
class PagelModel(DiscreteModel):
    characters: tuple[Character, ...] = ()
    depends: tuple[bool, bool] = False, False  # whether each does, on the other

    @classmethod
    def independent(cls, tree: Tree, characters: tuple[Character, ...], cells: Ints) -> Self:
        """`cells` are joint ones."""
        first, second = characters
        states = [
            f"{first.name} = {a}, {second.name} = {b}" for a in first.states for b in second.states
        ]
        return cls(ALONE, tree, states=tuple(states), cells=cells, characters=characters)

    def depending(self, first: bool = True, second: bool = True) -> Self:
        return replace(self, depends=(first, second))

    @property
    def data(self) -> Ints:
        assert self.cells is not None
        return self.cells

    @cached_property
    def slots(self) -> Ints:
        """The index of each rate: by character, the state that it leaves, and the other's state."""
        is_new = np.ones((2, 2, 2), dtype=np.int64)
        is_new[..., 1] = np.array(self.depends)[:, None]
        return is_new.cumsum().reshape(2, 2, 2) - 1

    @cached_property
    def pattern(self) -> Pattern:
        rates, names = np.full((4, 4), NONE), {}
        for (which, before, given), index in np.ndenumerate(self.slots):
            own, other = self.characters[which], self.characters[1 - which]
            start = before << 1 - which | given << which
            rates[start, start ^ 2 >> which] = index
            condition = f" | {other.name} = {other.states[given]}" * self.depends[which]
            names[index] = f"{own.name}: {own.states[before]}>{own.states[1 - before]}{condition}"
        return Pattern(rates, list(names.values()))

    @cached_property
    def recording(self) -> Recording:
        """Each character has its own gaps, and must show both its states."""
        shown = [each.recording.shown for each in self.alone]
        joint = joint_cells(shown[0][:, :, None], shown[1][:, None, :])
        return Recording(joint.reshape(-1, 4), _JOINT[:, 1:3].ravel().tolist())

    @cached_property
    def alone(self) -> list[DiscreteModel]:
        """Each character's own model."""
        return [
            DiscreteModel(ALONE, self.tree, states=each.states, cells=own_cells(self.data, which))
            for which, each in enumerate(self.characters)
        ]

    @property
    def constant(self) -> list[str]:
        """The characters that do not show both their states."""
        pairs = zip(self.characters, self.alone, strict=True)
        return [each.name for each, model in pairs if len(model.recording.required) < 2]

    @property
    def _splits(self) -> bool:
        """The likelihood is then the product of two with a closed form, which is far quicker."""
        return not any(self.depends) and self.chain.size == 4

    def maxima(self, cells: Ints, careful: bool = False) -> Fits:
        """For data sets of joint cells. The user's own should get a `careful` search."""
        if not self._splits:
            return _maxima(self, cells, careful)
        first, second = (
            _maxima(model, own_cells(cells, which), careful)
            for which, model in enumerate(self.alone)
        )
        return Fits(
            first.log_likelihood + second.log_likelihood,
            np.hstack([first.values, second.values]),
            np.hstack([first.on_bound, second.on_bound]),
        )

    def maxima_cost(self, careful: bool = False) -> Cost:
        models = self.alone if self._splits else [self]
        wider = sum(each.careful_seconds() for each in models) if careful else 0.0
        return Cost(each=wider).plus(*(each.fit_cost() for each in models))

    def shared_with(self, nested: "PagelModel") -> Ints:
        """For each parameter, the one that stands for it in a model with fewer dependences."""
        return np.asarray(nested.slots.ravel()[np.unique(self.slots, return_index=True)[1]])


def _maxima(model: DiscreteModel, cells: Ints, careful: bool) -> Fits:
    fitter = model.fitter()
    return fitter.fit((fitter.block if careful else fitter.replicates)(cells.astype(float)))


def coupled(rates: Floats, ratio: float) -> Floats:
    """The dependent model's values, around the four `rates` of the independent one.

    A change that makes the characters' states agree is `ratio` times as fast as the same change
    where it makes them differ.
    """
    agrees = np.array([[-0.5, 0.5], [0.5, -0.5]])
    return np.asarray(rates.reshape(2, 2, 1) * ratio**agrees).ravel()
