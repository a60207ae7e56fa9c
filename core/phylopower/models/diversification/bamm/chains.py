"""Independent chains, run in segments until they have converged.

A chain keeps a bounded number of evenly spaced samples: when it is full, every other one goes and
the spacing doubles. So neither memory nor a segment's output grows with the generations.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from phylopower.engine.stages import TASK_SECONDS, Plan, one_task, together, whole_if_short
from phylopower.models.diversification.bamm.model import BammModel, Records
from phylopower.models.diversification.bamm.samples import BURN_IN, Samples, Segment
from phylopower.models.diversification.bamm.tuning import Tuning
from phylopower.models.diversification.workload import usual_depth
from phylopower.montecarlo.streams import Key, stream
from phylopower.numerics.arrays import Floats

HIGHEST_R_HAT = 1.05
_LONGEST_SEGMENT_SECONDS = 10.0  # between checks for convergence, on a tree of the usual shape
_PILOT_STARTS = (0, 2, 4, 1, 3, 6)  # numbers of shifts
_PILOT_SAMPLES = 100
_TUNING = "BAMM: tuning the proposals"


class Schedule(NamedTuple):
    chains: int
    samples: int  # the most that a chain keeps; even
    thinning: int  # the generations from one sample to the next, at first
    generations: int  # a chain's cap
    ess: float  # what the effective sample sizes must pass
    stop_early: bool = True
    pilot_rounds: int = 1  # more are likelier to find every mode


class Diagnosis(NamedTuple):
    ess: float
    r_hat: float


def diagnose(chains: Floats) -> Diagnosis:
    """The effective sample size and R-hat of a quantity, from an array of chains by samples.

    Each chain is split in two (Gelman et al. 2013, sections 11.4 and 11.5). Halves that disagree
    lower the first and raise the second.
    """
    length = chains.shape[1] // 2
    halves = np.concatenate([chains[:, :length], chains[:, -length:]])
    if np.ptp(halves) == 0:
        return Diagnosis(float(halves.size), 1.0)
    means = halves.mean(axis=1)
    spectrum = np.fft.rfft(halves - means[:, None], 2 * length)
    covariance = np.fft.irfft((np.abs(spectrum) ** 2).mean(axis=0))[:length] / (length - 1)
    within = covariance[0]
    pooled = within * (length - 1) / length + means.var(ddof=1)
    correlation = 1 - (within - covariance) / pooled
    # Geyer's (1992) initial monotone sequence.
    pairs = np.minimum.accumulate(correlation[:-1:2] + correlation[1::2])
    time = max(2 * pairs[pairs > 0].sum() - 1, 1.0)
    return Diagnosis(float(halves.size / time), float(np.sqrt(pooled / max(within, 1e-6 * pooled))))


@dataclass(frozen=True, eq=False)
class Posterior:
    model: BammModel
    whole_chains: Sequence[Samples]
    thinning: int
    needed_ess: float

    @property
    def generations(self) -> int:
        return len(self.whole_chains[0]) * self.thinning

    @property
    def dropped(self) -> int:
        """The samples of each chain's burn-in."""
        return math.ceil(BURN_IN * len(self.whole_chains[0]))

    @cached_property
    def chains(self) -> list[Samples]:
        return [chain.where(np.arange(len(chain)) >= self.dropped) for chain in self.whole_chains]

    @cached_property
    def samples(self) -> Samples:
        return Samples.joined(self.chains)

    @cached_property
    def diagnoses(self) -> tuple[Diagnosis, Diagnosis]:
        """Of the log-likelihood and of the shift count."""
        log_likelihood = np.array([chain.log_likelihood for chain in self.chains])
        shifts = np.array([chain.shifts for chain in self.chains], dtype=float)
        return diagnose(log_likelihood), diagnose(shifts)

    @property
    def any_shift(self) -> float:
        """The probability of at least one shift."""
        return float(np.mean(self.samples.shifts > 0))

    @property
    def ess(self) -> float:
        return min(diagnosis.ess for diagnosis in self.diagnoses)

    @property
    def converged(self) -> bool:
        return all(ess > self.needed_ess and r_hat < HIGHEST_R_HAT for ess, r_hat in self.diagnoses)


def _usual_generation_seconds(tips: int) -> float:
    return 1e-6 * (1 + tips / 400)


def generation_seconds(tips: int, depth: float) -> float:
    """A move recomputes its path to the root, which is long on a ladder."""
    return 1e-6 * (1 + tips / 400 + max(0.0, depth - usual_depth(tips)) / 10)


def _pilot_generations(tips: int) -> int:
    return min(8000 + 60 * tips, 50_000 + 20 * tips)


def _pilot_seconds(tips: int, depth: float, schedule: Schedule) -> float:
    return (1 + schedule.pilot_rounds) * _pilot_generations(tips) * generation_seconds(tips, depth)


def expected_seconds(tips: int, depth: float, schedule: Schedule, lengthening: float) -> float:
    """For a run that is `lengthening` times as long as one that converges at its first check."""
    generations = min(lengthening * schedule.samples * schedule.thinning, schedule.generations)
    sampling = schedule.chains * generations * generation_seconds(tips, depth)
    return _pilot_seconds(tips, depth, schedule) + sampling


def sample_posterior(
    model: BammModel, schedule: Schedule, seed: int, key: Key = ()
) -> Plan[Posterior]:
    """Every other chain starts with shifts."""
    tips, thinning = model.n_tips, schedule.thinning
    pilot_rng = stream(seed, *key, "pilot")
    arguments = model, _pilot_generations(tips), schedule.pilot_rounds, pilot_rng
    seconds = _pilot_seconds(tips, model.depth, schedule)
    tuning = yield from whole_if_short(_TUNING, seconds, _pilot, *arguments)

    starts: list[Any] = [chain % 2 * (chain + 1) for chain in range(schedule.chains)]
    chains: list[Samples] = []
    label, kept = "BAMM: sampling", 0
    while True:
        # This sets the checks and the random streams, so a change in it would change the samples.
        each = thinning * _usual_generation_seconds(tips)
        room = min(schedule.samples, schedule.generations // thinning) - kept
        count = min(room, max(1, int(_LONGEST_SEGMENT_SECONDS / each)))
        segments = yield from together(
            _run(
                label, model, tuning, start, count, thinning, stream(seed, *key, i, thinning, kept)
            )
            for i, start in enumerate(starts)
        )
        starts, kept = [parts[-1].regimes for parts in segments], kept + count
        earlier = [[chain] for chain in chains] or [[] for _ in segments]
        chains = [
            Samples.joined([*old, *(part.samples for part in new)])
            for old, new in zip(earlier, segments, strict=True)
        ]
        posterior = Posterior(model, chains, thinning, schedule.ess)
        full = kept == schedule.samples
        if posterior.generations + thinning * (1 + full) > schedule.generations:
            return posterior
        if schedule.stop_early and 2 * kept >= schedule.samples:
            if posterior.converged:
                return posterior
            label = f"BAMM: sampling on, from an effective sample size of {posterior.ess:,.0f}"
        if full:
            tuning = tuning.updated(model, posterior.chains)
            chains = [chain.where(np.arange(kept) % 2 == 1) for chain in chains]
            thinning, kept = 2 * thinning, kept // 2


def _pilot(model: BammModel, generations: int, rounds: int, rng: Generator) -> Plan[Tuning]:
    """Learn from short runs with and without shifts, each of which guides the next.

    `generations` is the length of one round of them.
    """
    tries, promise = np.zeros((2, len(model.nodes)))
    tuning, runs = Tuning(promise.copy(), {(): 1.0}, np.zeros(0, int), np.zeros(0)), []
    thinning = math.ceil(generations / len(_PILOT_STARTS) / _PILOT_SAMPLES)
    for shifts in _PILOT_STARTS * rounds:
        parts = yield from _run(
            _TUNING, model, tuning, shifts, _PILOT_SAMPLES, thinning, rng, rounds
        )
        runs.append(Samples.joined([part.samples for part in parts]))
        for learnt in (part.learnt for part in parts if part.learnt):
            tries[learnt.nodes] += learnt.tries
            promise[learnt.nodes] += learnt.promise
            tuning = tuning.with_guides(learnt)
        tuning, rng = replace(tuning, chance=promise / np.maximum(tries, 1)), parts[-1].rng
    return tuning.updated(model, runs)


def _run(
    label: str,
    model: BammModel,
    tuning: Tuning,
    start: Records | int,
    samples: int,
    thinning: int,
    rng: Generator,
    pilot_rounds: int = 0,
) -> Plan[list[Segment]]:
    """One stretch of a chain, in pieces that pass on the state and the random stream.

    With `pilot_rounds` it is part of a pilot, whose first round is slow as it fits the guides.
    """
    learning, each = pilot_rounds > 0, generation_seconds(model.n_tips, model.depth)
    each *= 1 + 1 / pilot_rounds if learning else 1
    starts_shifted = isinstance(start, int) and start > 0
    held = int((0.5 if learning else BURN_IN / 2) * samples * thinning) * starts_shifted
    parts = []
    for count, spacing, sampled in _pieces(samples, thinning, math.ceil(TASK_SECONDS / each)):
        arguments = model, tuning, start, count, spacing, rng, held, learning
        part = yield from one_task(label, count * spacing * each, _segment, *arguments)
        start, rng, held = part.regimes, part.rng, max(0, held - count * spacing)
        if learning:
            tuning = tuning.with_guides(part.learnt)
        parts.append(
            part if sampled else part._replace(samples=part.samples.where(np.array([False])))
        )
    return parts


def _pieces(samples: int, thinning: int, most: int) -> Iterator[tuple[int, int, bool]]:
    """For pieces of up to `most` generations: their samples, the spacing, and if they are kept."""
    size = max(1, most // thinning)
    between, rest = divmod(thinning - 1, most)
    for first in range(0, samples, size):
        yield from repeat((1, most, False), between)
        yield min(size, samples - first), rest + 1, True


def _segment(*arguments: Any) -> Any:
    """Imports the kernel only when the task runs, so that replaying a plan needs no numba."""
    from phylopower.models.diversification.bamm.segments import segment

    return segment(*arguments)
