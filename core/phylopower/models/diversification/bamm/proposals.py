"""Random branches, positions and scores, and their densities."""

import math
from typing import NamedTuple

import numpy as np

from phylopower.models.diversification.bamm.guides import Triple, determinant, to_scores
from phylopower.models.diversification.bamm.model import Records
from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.kernels import inner_kernel

# Scores are logistic. At the first spread that is close to normal, with heavier tails.
SPREAD, WIDE_SPREAD = 0.6, 1.6


class Branches(NamedTuple):
    """Where shifts are proposed, and how those proposals fared."""

    weight: Floats
    cumulative: Floats
    room: float  # the length of all branches that may hold a shift
    tries: Floats
    promise: Floats  # summed over tries: an estimate of the branch's shift probability


class Modes(NamedTuple):
    """Configurations to leap between. Shifts on branches that are in none of them stay."""

    nodes: Ints  # a row for each, padded with 0
    weight: Floats
    cumulative: Floats
    tags: Ints  # by node: a random number, or 0 for a branch that is in none
    tag_sums: Ints  # by mode: the sum of its branches' tags, by which it is recognised


@inner_kernel
def draw_scores(rng: np.random.Generator, spread: float) -> Triple:
    a, b, c = rng.random(), rng.random(), rng.random()
    return (
        spread * math.log(a / (1 - a)),
        spread * math.log(b / (1 - b)),
        spread * math.log(c / (1 - c)),
    )


@inner_kernel
def log_proposal(guide: Records, regime: Records, spread: float) -> float:
    """The density of a regime's point as a draw from a guide."""
    z, density, exponent = to_scores(guide, regime), determinant(guide, regime["varies"]), 0.0
    for axis in range(0 if regime["varies"] else 1, 3):
        distance = abs(z[axis]) / spread
        density /= spread * (1 + math.exp(-distance)) ** 2
        exponent += distance
    return math.log(density) - exponent


@inner_kernel
def draw_index(cumulative: Floats, rng: np.random.Generator) -> int:
    return int(np.searchsorted(cumulative, rng.random(), side="right"))


@inner_kernel
def neighbour(nodes: Records, node: int, rng: np.random.Generator) -> int:
    """The parent, sister or a child, each with a chance of 1/4. Failing that, the node itself."""
    way, parent = int(4 * rng.random()), nodes[node]["parent"]
    if way == 0:
        return parent if parent > 0 else node
    if way == 1:
        return nodes[node]["end"] if node == parent + 1 else parent + 1
    if nodes[node]["tips"] == 1:
        return node
    return node + 1 if way == 2 else nodes[node + 1]["end"]


@inner_kernel
def draw_age(branch: Records, rng: np.random.Generator) -> float:
    """Half of the time anywhere on a branch, and otherwise in its tipward `window`."""
    span = branch["room"] if rng.random() < 0.5 else branch["window"]
    return branch["age"] + (1 - rng.random()) * span


@inner_kernel
def age_density(branch: Records, age: float) -> float:
    return 0.5 / branch["room"] + 0.5 * (age - branch["age"] <= branch["window"]) / branch["window"]
