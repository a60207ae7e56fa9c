"""SIMMAP's histories of a state along each branch."""

import re
from collections.abc import Mapping
from statistics import mode

import numpy as np

from phylopower.errors import InputError
from phylopower.numerics.arrays import Floats, Ints
from phylopower.trees.tree import Painting

History = list[tuple[str, float]]  # states and the time in each, in the order written

_UNWRITABLE = re.compile(r"[,:;{}\[\]'\"]")


def history(written: str, length: str) -> History:
    """Read `:{a,0.2:b,0.8}`, or version 1.5's `[&map={a,0.2,b}]` with the branch's length."""
    inside = "".join(written[written.index("{") + 1 : written.rindex("}")].splitlines())
    words = [word.strip() for word in inside.replace(":", ",").split(",")]
    spans = [float(word) for word in words[1::2]]
    if written.startswith("["):
        rest = float(length) - sum(spans)
        spans.append(0.0 if -1e-4 * float(length) < rest < 0 else rest)
    elif length.strip():
        raise ValueError(length)
    if not all(span >= 0 for span in spans):
        raise ValueError(written)
    return list(zip(words[::2], spans, strict=True))


def painting(histories: Mapping[int, History], parent: Ints) -> Painting:
    """SIMMAP writes each branch from tip to root, but phytools can write either way.

    A state is continuous through a node, so the order with fewer jumps at nodes is the right one.
    """
    parents = parent.tolist()
    unmapped = sum(node not in histories for node in range(1, len(parents)))
    if unmapped:
        raise InputError(f"The tree has SIMMAP histories, but not on {unmapped:,} of its branches.")
    written = [histories[node] for node in range(1, len(parents))]
    branches = min([each[::-1] for each in written], written, key=lambda b: _jumps(b, parents))
    branches = [[(_root_state(branches, parents), 0.0)], *branches]
    names = sorted({state for each in branches for state, _ in each})
    index = {name: number for number, name in enumerate(names)}
    branch = np.repeat(np.arange(len(parents)), [len(each) for each in branches])
    regime = np.array([index[state] for each in branches for state, _ in each])
    span = np.array([span for each in branches for _, span in each])
    return Painting.of_segments(names, branch, regime, span)


def _root_state(branches: list[History], parents: list[int]) -> str:
    first = (each[0][0] for each, above in zip(branches, parents[1:], strict=True) if above == 0)
    return mode(first)


def _jumps(branches: list[History], parents: list[int]) -> int:
    at_node = [_root_state(branches, parents)] + [each[-1][0] for each in branches]
    pairs = zip(branches, parents[1:], strict=True)
    return sum(each[0][0] != at_node[above] for each, above in pairs)


def branch_texts(painting: Painting, length: Floats) -> list[str]:
    """What follows the colon of each node in a SIMMAP tree."""
    names = [_UNWRITABLE.sub("_", name) for name in painting.names]
    spans = (painting.share * length[painting.branch]).tolist()
    segments: list[list[str]] = [[] for _ in length]
    for node, regime, span in zip(
        painting.branch.tolist(), painting.regime.tolist(), spans, strict=True
    ):
        segments[node].append(f"{names[regime]},{span!r}")
    return ["{" + ":".join(reversed(each)) + "}" for each in segments]
