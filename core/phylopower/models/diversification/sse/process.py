"""BiSSE as a process to simulate: the chance of survival and the mean size of its clades.

A tilt weights each tree by z^tips. That moves the sizes of trees, and changes nothing among trees
of one size, so it makes even an unlikely size easy to draw. For a lineage in state i, let j be the
other state, S as in `sse.likelihood`, and b_i its B_ii. Let u_i be the mean of z^tips over outcomes
with a tip, and m_i that of tips * z^tips:

    du_i/dt = (b_i - 2 speciation_i S_i + speciation_i u_i) u_i + transition_i u_j
    dm_i/dt = (b_i - 2 speciation_i S_i + 2 speciation_i u_i) m_i + transition_i m_j

Without a tilt u is S. All are integrated as logarithms, since S may be minute and m huge.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylopower.numerics.arrays import Floats

_LARGEST_LOG = 600.0
_RUNAWAY = 1e6


class Solution(NamedTuple):
    weight: Floats  # u, by state and age
    root_in_state_0: float  # under the tilt
    mean_tips: float


class BisseProcess(NamedTuple):
    """A tree of a given crown age whose rates depend on a binary state."""

    rates: tuple[float, ...]  # lambda0, lambda1, mu0, mu1, q01, q10
    age: float
    sampling: tuple[float, float] = (1.0, 1.0)
    root_in_state_0: float = 1.0
    tilt: float = 0.0  # log z

    def solve(self, shares: Sequence[float] = (), counted: Sequence[float] = (1, 1)) -> Solution:
        """At these shares of the crown age. A tip in state i counts `counted[i]` times."""
        from scipy.integrate import odeint

        speciation, extinction, transition = np.reshape(self.rates, (3, 2)) * self.age
        net = speciation - extinction - transition
        crowding = np.array([[-1, 0], [-2, 1], [-2, 2]])

        def slopes(logs: Floats, _: float) -> Floats:
            rows = logs.reshape(3, 2)
            inflow = transition * np.exp(np.minimum(rows[:, ::-1] - rows, _LARGEST_LOG))
            chances = np.exp(np.minimum(rows[:2], 50.0))
            # Too strong a tilt sends u to infinity. Slowing time leaves the mean merely huge.
            pace = 1 / (1 + (chances.max() / _RUNAWAY) ** 4)
            return pace * (net + inflow + speciation * (crowding @ chances)).ravel()

        start = np.log(self.sampling) + np.array([[0.0], [self.tilt], [self.tilt]])
        start[2] += np.log(counted)
        logs = odeint(slopes, start.ravel(), [0, *shares, 1], rtol=1e-9, mxstep=10**5)
        survival, weight, tips = logs[-1].reshape(3, 2)
        with np.errstate(divide="ignore"):
            root = np.log([self.root_in_state_0, 1 - self.root_in_state_0])
        root += 2 * (weight - survival)
        root = np.exp(root - np.logaddexp(*root))
        mean = 2 * root @ np.exp(np.minimum(tips - weight, _LARGEST_LOG))
        weights = np.exp(logs[1:-1, 2:4].T.clip(-_LARGEST_LOG, None))
        return Solution(weights, float(root[0]), float(mean))

    def mean_tips(self, counted: Sequence[float] = (1, 1)) -> float:
        return self.solve(counted=counted).mean_tips

    def rough_mean_tips(self) -> float:
        """In closed form, and exact if the states have the same rates.

        A lineage that leaves any tip then leaves one, and one more for each birth that is expected
        and sampled. Otherwise this is too low where the root's lineages seldom survive.
        """
        from scipy.linalg import expm

        speciation, extinction, (q01, q10) = np.reshape(self.rates, (3, 2)) * self.age
        flow = np.zeros((3, 3))  # among the lineages in each state and the births
        flow[:2, :2] = np.diag(speciation - extinction) + np.array([[-q01, q01], [q10, -q10]])
        flow[:2, 2] = speciation * self.sampling
        with np.errstate(all="ignore"):
            births = expm(flow)[:2, 2] @ [self.root_in_state_0, 1 - self.root_in_state_0]
        return 2 + 2 * float(births) if births >= 0 else math.inf

    def aimed_at(self, tips: int) -> "BisseProcess":
        """Tilted, by bisection, until the mean size is within a quarter of `tips`."""
        low, high, process = -10.0, 10.0, self
        for _ in range(50):
            excess = math.log(process.mean_tips() / tips)
            if abs(excess) < 0.2:
                break
            low, high = (low, process.tilt) if excess > 0 else (process.tilt, high)
            # Tilts are mostly near 0, so halve the range on a scale that is fine there.
            middle = (math.asinh(low * tips) + math.asinh(high * tips)) / 2
            process = self._replace(tilt=math.sinh(middle) / tips)
        return process
