"""Fitting BiSSE, CID-2, HiSSE and CID-4 to one tree and its tips' states.

In a CID model the trait and the hidden letter change independently, and only the letter sets the
rates. So its likelihood is that of the tree under the letters alone, times that of the trait on the
tree. The two are fitted apart, CID-4 needs four states and not eight, and all the neutral traits on
one tree share the first.

These likelihoods have many peaks. The quick search makes short climbs from many starts, with modest
rates and a coarse solver. The long one scouts from more, and follows the best without those limits.
"""

import math
from collections.abc import Iterable, Mapping
from functools import cache, cached_property, lru_cache

import numpy as np

from phylopower.models.diversification.sample import UNKNOWN, SampledTree
from phylopower.models.diversification.sse.bisse import Fit, Likelihood
from phylopower.models.diversification.sse.climber import Climber, Effort
from phylopower.models.diversification.sse.hidden_states import (
    SEARCHED,
    WITH_EFFECT,
    akaike_weights,
    doubled,
    unpacked,
    with_letters,
    with_trait,
)
from phylopower.models.diversification.sse.likelihood import LAST_TERM
from phylopower.montecarlo.streams import stream
from phylopower.numerics.arrays import Floats
from phylopower.numerics.lanes import WIDTH
from phylopower.trees.tree import Tree

QUICK = Effort(8.0, 1e-3, 25, 1e-2, 8.0)
SCOUTING = Effort(10.0, 1e-2, 30, 1e-2, 8.0)
UNCAPPED = Effort(math.inf, 1e-4, 80, 1e-3, 20.0)
EXACT = Effort(math.inf, LAST_TERM, 400, 1e-6, math.inf)

# Where each model's slots are among HiSSE's, for which starts are drawn.
_AS_IN_HISSE = {
    "BiSSE": [0, 1, 4, 5, 8, 9],
    "CID2": [0, 1, 4, 5, 12],
    "HiSSE": [*range(13)],
    "CID4": [*range(8), 12],
}
_QUICK_STARTS = {"BiSSE": 16, "CID2": 16, "HiSSE": 24, "CID4": 16}
_SCOUTS = 48
_PROMISING = 2.0  # how far below the best a scout may end and still be followed
_SAME_PEAK = 1e-3  # in height

# By name, the best fit that is known. `constant` is BiSSE's model V, and `tree` the same without
# the trait. The CID models' are of their letters alone.
Peaks = dict[str, Fit]


class Search:
    """`root` and `conditioned` are as for `bisse.Likelihood`, without the rule "equilibrium"."""

    def __init__(
        self, sample: SampledTree, root: str | float = "weighted", conditioned: bool = True
    ) -> None:
        self.sample, self.observed = sample, Likelihood(sample, root=root, conditioned=conditioned)
        hidden_root = "weighted" if root == "weighted" else "flat"
        self._tree = sample.tree, sample.branch_sampling.tobytes(), hidden_root, conditioned

    @cached_property
    def _unobserved(self) -> Likelihood:
        return _without_trait(*self._tree)

    def climber(self, name: str) -> Climber:
        return Climber(self.observed if name in WITH_EFFECT else self._unobserved, SEARCHED[name])

    def quick(self) -> Peaks:
        """Empty if turnover is too fast for a fit."""
        if not (found := self.observed.fit_models(["V"])):
            return {}
        peaks = {"constant": found["V"], **_quick_letters(*self._tree)}
        for name in WITH_EFFECT:
            peaks[name] = _quick(self.climber(name), name, peaks)
        return peaks if all(math.isfinite(fit.log_likelihood) for fit in peaks.values()) else {}

    def scout(self, name: str, peaks: Peaks, batch: int) -> list[Fit]:
        """The best ends from a further batch of starts, counting from 1."""
        climber = self.climber(name)
        starts = _scattered(climber.two, name, peaks, batch, _SCOUTS)
        return _distinct(climber.climb(starts, SCOUTING))

    def polish(self, name: str, scouted: Iterable[Fit]) -> Fit:
        climber = self.climber(name)
        starts = np.array([fit.rates[climber.variables] for fit in _distinct(scouted)])
        best = climber.climb(starts, UNCAPPED)[0]
        return climber.climb(best.rates[None, climber.variables], EXACT)[0]

    def mean_rates(self, peaks: Peaks) -> Floats:
        """Speciation and extinction by node: averaged over its states, and over the models."""
        weights = akaike_weights(log_likelihoods(peaks))
        total = weights["constant"] * np.tile(
            peaks["tree"].rates[[0, 2], None], self.sample.tree.n_nodes
        )
        for name in SEARCHED:
            sample = self.sample if name in WITH_EFFECT else _hiding_states(self.sample)
            chances = self.climber(name).state_chances(peaks[name].rates, sample)
            total += weights[name] * np.array(unpacked(peaks[name].rates)[:2]) @ chances.T
        return total


def with_nested(peaks: Peaks) -> Peaks:
    """Each model is at least as good as those that are nested in it."""
    bisse = _highest([peaks["BiSSE"], peaks["constant"]])
    two = _highest([peaks["CID2"], peaks["tree"]])
    four = _highest([peaks["CID4"], two._replace(rates=doubled(two.rates))])
    inner = bisse._replace(rates=with_letters(bisse.rates)), _joined(two, peaks)
    hisse = _highest([peaks["HiSSE"], *inner])
    return peaks | {"BiSSE": bisse, "CID2": two, "HiSSE": hisse, "CID4": four}


def models(peaks: Peaks) -> dict[str, Fit]:
    """The fits to the tree and the trait together."""
    whole = peaks | {name: _joined(peaks[name], peaks) for name in ("CID2", "CID4")}
    return {name: whole[name] for name in ("constant", *SEARCHED)}


def log_likelihoods(peaks: Peaks) -> dict[str, float]:
    return {name: fit.log_likelihood for name, fit in models(with_nested(peaks)).items()}


def _joined(letters: Fit, peaks: Mapping[str, Fit]) -> Fit:
    trait = peaks["constant"]
    value = letters.log_likelihood + trait.log_likelihood - peaks["tree"].log_likelihood
    return Fit(value, with_trait(letters.rates, trait.rates), letters.converged and trait.converged)


def _highest(fits: Iterable[Fit]) -> Fit:
    return max(fits, key=lambda fit: fit.log_likelihood)


def _distinct(fits: Iterable[Fit]) -> list[Fit]:
    """The best, as many as the lanes hold."""
    kept: list[Fit] = []
    for fit in sorted(fits, key=lambda fit: -fit.log_likelihood):
        if not kept or kept[-1].log_likelihood - fit.log_likelihood > _SAME_PEAK:
            kept.append(fit)
    return [
        fit for fit in kept[:WIDTH] if fit.log_likelihood >= kept[0].log_likelihood - _PROMISING
    ]


def _hiding_states(sample: SampledTree) -> SampledTree:
    return sample._replace(states=np.full(sample.tree.n_tips, UNKNOWN))


def _without_trait(tree: Tree, fractions: bytes, root: str, conditioned: bool) -> Likelihood:
    sample = SampledTree(tree).with_fractions(np.frombuffer(fractions).copy())
    return Likelihood(_hiding_states(sample), root=root, conditioned=conditioned)


@lru_cache(maxsize=4)
def _quick_letters(tree: Tree, fractions: bytes, root: str, conditioned: bool) -> Peaks:
    two = _without_trait(tree, fractions, root, conditioned)
    peaks = {"tree": two.fit((0, 0, 1, 1, -1, -1), [np.repeat([*two.overall[:2], 0.0], 2)])}
    for name in ("CID2", "CID4"):
        peaks[name] = _quick(Climber(two, SEARCHED[name]), name, peaks)
    return peaks


def _quick(climber: Climber, name: str, peaks: Peaks) -> Fit:
    """The first starts come from the models that are nested in this one."""
    starts = _scattered(climber.two, name, peaks, 0, _QUICK_STARTS[name])
    if name == "BiSSE":
        starts[0] = peaks["constant"].rates
    elif name == "HiSSE":
        starts[0] = _joined(peaks["CID2"], peaks).rates[climber.variables]
        starts[1:3, _AS_IN_HISSE["BiSSE"]] = peaks["BiSSE"].rates
    elif name == "CID4":
        starts[:3, :2], starts[:3, 4:6] = peaks["CID2"].rates[:2], peaks["CID2"].rates[2:4]
    return climber.climb(starts, QUICK)[0]


@cache
def _deviates(batch: int, count: int) -> tuple[Floats, Floats]:
    """Normal ones for each of HiSSE's rates, and uniform ones for each of its states."""
    rng = stream(0, "hidden starts", batch)
    return rng.normal(size=(count, 13)), rng.random((count, 4))


def _scattered(two: Likelihood, name: str, peaks: Peaks, batch: int, count: int) -> Floats:
    """Every other start has the turnover of the constant-rate fit on top of its own. Those of the
    quick search, which is batch 0, are scattered less widely."""
    normals, uniforms = _deviates(batch, count)
    normals, has_turnover = normals * (1.4 if batch else 1.0), (np.arange(count) % 2)[:, None]
    net = max(two.overall.speciation - two.overall.extinction, 0.3 * two.yule)
    speciation = np.where(has_turnover, net, two.yule) * np.exp(0.9 * normals[:, :4] - 0.2)
    rates = (
        np.hstack([speciation, speciation * uniforms**3]) + has_turnover * two.overall.extinction
    )
    trait = peaks["constant"].rates[4:] if name in WITH_EFFECT else np.zeros(2)
    changes = np.tile(np.minimum(trait, two.yule) + two.offset[4] / 4, 2) * np.exp(normals[:, 8:12])
    hidden = 0.1 * two.yule * np.exp(1.3 * normals[:, 12:])
    return np.hstack([rates, changes, hidden])[:, _AS_IN_HISSE[name]]
