"""Fitting the BiSSE models to one tree and its tips' states."""

import math
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from phylopower.engine.checkpoints import Checkpoint
from phylopower.models.diversification.birth_death.constant_rates import fit_birth_death
from phylopower.models.diversification.birth_death.profiles import profile_interval
from phylopower.models.diversification.sample import SampledTree
from phylopower.models.diversification.sse.constraints import (
    MOST_TURNOVER,
    SLOTS,
    K,
    equal_pairs,
    nested,
)
from phylopower.models.diversification.sse.likelihood import (
    GIVEN,
    ROOT_RULES,
    Problem,
    evaluate,
    workspace,
)
from phylopower.models.diversification.sse.pieces import arrange
from phylopower.models.diversification.sse.search import Search, climb_over, highest_peak
from phylopower.montecarlo.estimates import Estimate
from phylopower.montecarlo.streams import stream
from phylopower.numerics.arrays import Floats

# Searches stop at this multiple of the tree's overall speciation rate. A trait that changes so
# fast has no phylogenetic signal, and the likelihood is all but flat beyond.
RATE_CAP = 100.0
# They also stop this far above that rate, per tree height, since faster rates take longer to solve.
_MOST_ABOVE = 3000.0

_SCATTERED_STARTS = 64  # for each model, in a thorough search
_MOST_STEPS, _SCOUTING_STEPS = 600, 30
_SCOUTED_TURNOVER = 3.0  # times the rate without extinction


@cache
def _scattered() -> Floats:
    """Rates as multiples of a typical speciation rate."""
    centre, spread = np.repeat([0.0, -1.0, -2.0], 2), np.repeat([1.0, 1.5, 2.0], 2)
    return np.exp(stream(0, "starts").normal(centre, spread, (_SCATTERED_STARTS, 6)))


class Fit(NamedTuple):
    """In the tree's own units."""

    log_likelihood: float
    rates: Floats
    converged: bool


class Likelihood:
    """The likelihood of one sample. `root` names a rule, or gives the probability of state 0."""

    def __init__(
        self,
        sample: SampledTree,
        *,
        root: str | float = "weighted",
        conditioned: bool = True,
        sampling: Sequence[float] | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.checkpoint = checkpoint
        tree, (f0, f1) = sample.tree, sampling or (sample.sampling, sample.sampling)
        rule, weight = GIVEN, 0.5
        if isinstance(root, str):
            rule = ROOT_RULES.get(root, rule)
        else:
            weight = float(root)
        pieces, fractions, _ = arrange(sample)
        by_state = np.array([sampling], float) if sampling else np.outer(fractions, [1.0, 1.0])
        self.problem = Problem(pieces, by_state, rule, (weight, 1 - weight), conditioned)
        self.work, self.height = workspace(self.problem), tree.height
        # About how many rows are carried from one segment of time to the next.
        self.lineages = float(tree.length[~tree.is_tip].sum()) / tree.height + 4 * len(fractions)
        self.units = (tree.n_tips - 1 - conditioned) * math.log(tree.height)
        stateless = sample._replace(sampling=(f0 + f1) / 2)
        self.overall = fit_birth_death(stateless)[1]
        self.yule = fit_birth_death(stateless, yule=True)[1].speciation
        one_event = 1 / tree.total_length
        speciation = max(self.overall.speciation, one_event)
        self.cap = min(RATE_CAP * speciation, speciation + _MOST_ABOVE / tree.height)
        self.offset = np.repeat([0.3 * speciation, 0.3 * speciation, 2 * one_event], 2)

    def log_likelihood(self, rates: Floats) -> float:
        return self._evaluate(rates)[0] - self.units

    def root_in_state_0(self, rates: Floats) -> float:
        return self._evaluate(rates)[1]

    def _evaluate(self, rates: Floats) -> list[float]:
        self.work.rates[:] = rates[:, None] * self.height
        evaluate(self.problem, self.work)
        return self.work.found[:, 0].tolist()

    def fit_models(
        self, wanted: Iterable[str] = SLOTS, *, thorough: bool = False
    ) -> dict[str, Fit]:
        """The wanted models and all that are nested in them, from whose optima they start.

        A `thorough` search also starts from points scattered over all plausible rates.
        The result is empty if turnover is too fast, or if any model cannot be fitted.
        """
        fits: dict[str, Fit] = {}
        wanted = list(wanted) if self.overall.speciation * self.height <= MOST_TURNOVER else []
        for name in SLOTS:
            if any(nested(name, outer) for outer in wanted):
                inner = [fits[m] for m in fits if K[m] == K[name] - 1 and nested(m, name)]
                inner.sort(key=lambda fit: -fit.log_likelihood)
                starts = self._starts(name, inner)
                starts += [self._scout(SLOTS[name])] if thorough else []
                fits[name] = self.fit(SLOTS[name], starts)
        return fits if all(math.isfinite(fit.log_likelihood) for fit in fits.values()) else {}

    def _starts(self, model: str, inner: list[Fit]) -> list[Floats]:
        speciation, extinction, _ = self.overall
        change = (speciation - extinction if speciation > extinction else speciation) / 5
        ways = [(change, change)]
        if not equal_pairs(model)[2]:
            # Either state may be the ancestral one, and each reading has a peak of its own.
            ways += [(3 * change, 0.0), (0.0, 3 * change)]
        shared = speciation, speciation, extinction, extinction
        starts = [fit.rates for fit in inner] + [np.array(shared + way) for way in ways]
        # One state that grows fast beside one that barely grows can look like high turnover.
        same_speciation, same_extinction, _ = equal_pairs(model)
        for poor in np.eye(2):
            if not same_speciation:
                starts.append(self.yule * np.array([*(1 - 0.8 * poor), 0, 0, 0.03, 0.03]))
            elif not same_extinction:
                starts.append(self.yule * np.array([1, 1, *poor, 0.03, 0.03]))
        return starts

    def _scout(self, slots: Sequence[int]) -> Floats:
        """The best rates that short climbs reach. A long one may crawl along a ridge."""
        unit = min(self.overall.speciation, _SCOUTED_TURNOVER * self.yule)
        return self.fit(slots, list(unit * _scattered()), _SCOUTING_STEPS).rates

    def fit(self, slots: Sequence[int], starts: Sequence[Floats], steps: int = _MOST_STEPS) -> Fit:
        """The highest of the maxima that the starts lead to."""
        offset, cap = self.offset * self.height, self.cap * self.height
        search = Search(self.problem, self.work, np.array(slots), offset, cap, np.zeros(6))
        scaled, best = np.array(starts) * self.height, np.append([-math.inf, 0], np.zeros(6))
        climbs = partial(highest_peak, search, climb_over(slots, steps))
        if self.checkpoint is None:
            best = climbs(scaled, best)
        else:  # the same climbs, one at a time
            for start in scaled:
                best = self.checkpoint.step(partial(climbs, start[None], best))
        return Fit(float(best[0]) - self.units, best[2:] / self.height, bool(best[1]))

    def rounded(self, fit: Fit) -> Fit:
        """With a speciation rate at its floor as 0, unless the likelihood is then 0 / 0."""
        rates = np.where(fit.rates * self.height < 1e-11, 0.0, fit.rates)
        same = abs(self.log_likelihood(rates) - fit.log_likelihood) < 1e-7
        return fit._replace(rates=rates) if same else fit

    def interval(self, model: str, fit: Fit, slot: int) -> Estimate:
        """The profile interval of the rates in one of a model's slots."""
        held = np.array(SLOTS[model]) == slot
        slots = [-1 if other == slot else other - (other > slot) for other in SLOTS[model]]

        estimate, unit = fit.rates[held][0], self.offset[held][0]
        found = {estimate: fit.rates}
        # Under high turnover only speciation less extinction is well known, so these move as one.
        partners = np.append(held[[2, 3, 0, 1]], [False, False])
        followers = np.array([np.zeros(6), partners, np.arange(6) < 4 * partners.any()])

        def start(origin: float, rate: float) -> Floats:
            moved = (found[origin] + (rate - origin) * followers).clip(0)
            return self.fit(slots, list(np.where(held, rate, moved)), steps=1).rates

        def profile(rate: float) -> float:
            nearest = min(found, key=lambda tried: abs(tried - rate))
            best = self.fit(slots, [start(nearest, rate), start(estimate, rate)])
            # Moving the held rate alone may lead to another ridge, but can be a long crawl.
            alone = self.fit(slots, [np.where(held, rate, fit.rates)], 2 * _SCOUTING_STEPS)
            if alone.log_likelihood > best.log_likelihood + 1e-4:
                best = self.fit(slots, [alone.rates])
            if math.isfinite(best.log_likelihood):
                found[rate] = best.rates
            return best.log_likelihood

        return profile_interval(profile, estimate, fit.log_likelihood, unit, self.cap)
