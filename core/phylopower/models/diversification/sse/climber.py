"""Climbing one SSE model from many starts, in the tree's own units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylopower.errors import InputError
from phylopower.models.diversification.sample import SampledTree
from phylopower.models.diversification.sse.bisse import Fit, Likelihood
from phylopower.models.diversification.sse.climbs import (
    CONVERGED,
    HEIGHT,
    POSITION,
    Room,
    Rules,
    climb,
)
from phylopower.models.diversification.sse.gradient import adjoints_for, differentiate
from phylopower.models.diversification.sse.hidden_states import count_states
from phylopower.models.diversification.sse.likelihood import (
    GIVEN,
    SLOWEST,
    WEIGHT,
    Problem,
    Work,
    evaluate,
    workspace,
)
from phylopower.models.diversification.sse.pieces import arrange
from phylopower.numerics.arrays import Floats
from phylopower.numerics.lanes import WIDTH
from phylopower.numerics.quasi_newton import ascent_within

_MOST_SLOTS = 2**19  # of a tape, at 512 bytes each for four states


class Effort(NamedTuple):
    cap: float  # on rates, as a multiple of the speciation rate without extinction
    last_term: float  # of the solver's series
    most_steps: int  # this and the rest are as in `climbs.Rules`
    converged: float
    patience: float


class Climber:
    """`two` is a likelihood with two states, whose data, root and conditioning it shares."""

    def __init__(self, two: Likelihood, slots: Sequence[int]) -> None:
        self.two, self.slots, self.k = two, np.array(slots), count_states(slots)
        self.problem = two.problem._replace(
            sampling=np.tile(two.problem.sampling, self.k // 2),
            root_weights=np.tile(two.problem.root_weights, self.k // 2) * 2 / self.k,
        )
        self.variables = np.array([slots.index(slot) for slot in range(max(slots) + 1)])
        self.is_transition = self.variables >= 2 * self.k
        self.offset = np.where(self.is_transition, two.offset[4], two.offset[0]) * two.height
        self.cap = min(two.cap, _MOST_SLOTS / (2 * two.lineages * two.height))

    def climb(self, starts: Floats, effort: Effort) -> list[Fit]:
        """From each row of `starts`, which has a rate for each slot. The best end comes first."""
        two, problem = self.two, self.problem._replace(last_term=effort.last_term)
        cap = (
            np.where(self.is_transition, 0.0, 1.5 * two.overall.speciation) + effort.cap * two.yule
        )
        cap = np.minimum(cap, self.cap) * two.height
        high = np.log1p(cap / self.offset)
        work, ascent = _taped(problem, two.lineages, cap.max()), ascent_within(0 * high, high)
        room = Room(work, adjoints_for(problem), ascent, np.full((3, WIDTH), -1), np.zeros(WIDTH))
        positions = np.minimum(np.log1p(starts * two.height / self.offset), high)
        ends = np.empty((len(starts), POSITION + len(high)))
        rules = Rules(self.slots, self.offset, *effort[2:])
        climb(problem, rules, room, np.ascontiguousarray(positions), ends)
        ends = ends[np.argsort(-ends[:, HEIGHT], kind="stable")]
        rates = (self.offset * np.expm1(ends[:, POSITION:]))[:, self.slots] * (self.slots >= 0)
        rates[:, : self.k] = np.maximum(rates[:, : self.k], SLOWEST)
        return [
            Fit(float(end[HEIGHT]) - two.units, each / two.height, bool(end[CONVERGED]))
            for end, each in zip(ends, rates, strict=True)
        ]

    def log_likelihood(self, rates: Floats) -> float:
        return float(self._evaluated(rates).found[0, 0]) - self.two.units

    def state_chances(self, rates: Floats, sample: SampledTree) -> Floats:
        """By node and state, given all the data, to about four digits. `sample` holds them."""
        pieces, _, row = arrange(sample, shared=False)
        weights = self._evaluated(rates).vectors[WEIGHT, :, 0].copy()
        problem = Problem(pieces, self.problem.sampling, GIVEN, weights, False, 1e-5)
        # Each tip is now carried on its own.
        lineages = self.two.lineages + sample.tree.total_length / self.two.height
        work = _taped(problem, lineages, rates.max() * self.two.height, 4 * _MOST_SLOTS)
        work.rates[:], adjoints = rates[:, None] * self.two.height, adjoints_for(problem)
        if (segments := evaluate(problem, work)) == 0:
            raise InputError("The tree is too large for its hidden states at rates this fast.")
        differentiate(problem, work, adjoints, segments)
        at_tips = np.where(sample.tree.is_tip[:, None], work.y[row, :, 0], 1.0)
        return (adjoints.y[row, :, 0] * at_tips).clip(0, 1)

    def _evaluated(self, rates: Floats) -> Work:
        work = workspace(self.problem)
        work.rates[:] = rates[:, None] * self.two.height
        evaluate(self.problem, work)
        return work


def _taped(problem: Problem, lineages: float, cap: float, most: int = _MOST_SLOTS) -> Work:
    """With room for the segments that rates up to `cap` could need. Most is never touched."""
    segments = 50 + int(5 * cap)
    slots = min(int(segments * lineages), most) + len(problem.pieces.age)
    return workspace(problem, segments * len(problem.pieces.rows), slots)
