"""Telling a code for a missing value, such as -999, from a real value that looks like one."""

import math
from collections.abc import Collection
from typing import Literal

import numpy as np

from phylopower.io.columns.titles import DERIVED, SIGNED, SIZES
from phylopower.numerics.arrays import Floats

Judgement = Literal["real", "doubt", "missing"]

_NINES = [float("9" * digits + end) for digits in range(2, 10) for end in ("", ".9", ".99")]
_OTHERS: list[float] = [-1, -9, -88, -888, -8888, -777, -7777, -998, -9998]
_OTHERS += [8888, 88888, -88888, -666, -6666, -5555, -999.999, -999.25]
# What maps of climate or elevation hold where they have no data, to any number of digits.
_FILLS = (float(np.finfo(np.float32).min), 9.969209968386869e36)
_RASTERS = [float(f"{fill:.{digits}e}") for fill in _FILLS for digits in range(1, 17)]
_RASTERS += [32767, -32767, -32768, 65535, 2**31 - 1, 1 - 2**31, -(2**31), 1e20, -1e20, 1e30, -1e30]
_USUAL = frozenset([*_NINES, *(-code for code in _NINES), *map(float, _OTHERS + _RASTERS)])
# Negative numbers that someone may have made up, such as -555 and -1000.
_MADE_UP = [-float(digit * length) for digit in "12345678" for length in range(3, 7)]
CODES = _USUAL.union(_MADE_UP, (-(10.0**power) for power in range(2, 10)))
# From this size up, a code is hardly ever met by chance.
RARE = 777
_SHARES = frozenset({"%", "percent", "percentage", "pct", "perc", "cover", "support", "identity"})


def judge(code: float, values: Floats, words: Collection[str]) -> Judgement:
    """What `code` is among a column's `values`, under a title of these `words`.

    A code that few databases use, such as -555, is never taken as missing without asking.
    """
    judgement = _judge_as_usual_code(code, values, words)
    if code in _USUAL:
        return judgement
    return "doubt" if judgement == "missing" else "real"


def _judge_as_usual_code(code: float, values: Floats, words: Collection[str]) -> Judgement:
    if code == -1 and ((values < 0) & (values != code) & (values > -9)).any():
        return "real"  # the usual case, settled at little cost
    values = values[~np.isnan(values)]
    count = int((values == code).sum())
    # Other codes are set aside, or they would make this one look like an ordinary value.
    others = values
    for each in _USUAL.intersection(values.tolist()) | {code}:
        if abs(each) >= RARE or (each * code > 0 and abs(each) >= min(abs(code), 99)):
            others = others[others != each]
    if not len(others):
        return "missing" if code <= -99 or (count > 1 and code >= RARE) else "real"
    if 0 < code <= 100 and _SHARES.intersection(words):
        return "real"
    if code < 0 <= others.min():
        return _only_negative(code, count, others, words)
    if code == -1:
        return "real"
    if code <= -RARE and others.min() > -100:
        return "missing"
    # A negative code is judged as the mirror image of a positive one.
    return _by_distance(abs(code), count, others * np.sign(code))


def _only_negative(code: float, count: int, others: Floats, words: Collection[str]) -> Judgement:
    """Judge a code that is the only value below zero."""
    if code == -1 and set(others.tolist()) <= {0, 1}:  # states are often coded -1 and 1
        return "real"
    is_size, is_signed = not SIZES.isdisjoint(words), not SIGNED.isdisjoint(words)
    is_derived = not DERIVED.isdisjoint(words) or any(w.startswith(("log", "ln")) for w in words)
    if code <= -99 or (is_size and not is_signed and not is_derived):
        return "missing"
    gap, spread = others.min() - code, np.ptp(others)
    if is_derived or (is_signed and not is_size):
        return "doubt" if gap > spread and (count > 1 or gap > 10) else "real"
    # Whole numbers may simply run on through zero, as scores do.
    if code == -1 and others.min() == 0 and not (others % 1).any():
        return "real" if count <= (others == 0).sum() + 1 else "doubt"
    if code == -1 and count == 1 and gap <= 1.5 <= spread <= 20:
        return "real"  # the next step down, among small values that reach nearly to zero
    return "missing" if gap > spread or count > 2 or (count > 1 and gap > spread / 3) else "doubt"


def _by_distance(code: float, count: int, others: Floats) -> Judgement:
    """Judge a positive code, which fills `count` cells, by how far it lies from the `others`."""
    top, spread = others.max(), np.ptp(others)
    piled = _is_piled(code, count, others)
    if len(others) >= 5 and others.min() > max(5 * code, code + spread):  # far below the others
        return "missing" if piled else "doubt"
    if _is_within_reach(code, others):
        return "doubt" if piled else "real"
    if code < 2 * top:
        return "doubt" if piled or code >= RARE else "real"
    if piled and (code >= RARE or code - top > spread):
        return "missing"
    if others.min() < 0:
        return "missing" if code - top > spread and code >= 99 else "doubt"
    # Sizes are skewed, so one large value is judged by its ratio to the others.
    positive = others[others > 0]
    ratios = top / positive.min() if len(positive) else 1
    far = code > top * max(min(ratios, 100), 3 if code >= RARE else 10)
    return "missing" if far else "doubt"


def _is_within_reach(code: float, others: Floats) -> bool:
    """Whether the column's next largest value could well be this large."""
    top = others.max()
    if code <= top + min(top, np.ptp(others) / 2):
        return True
    if others.min() < 0 or top <= 0:
        return False
    logs = np.log(np.unique(others[others > 0]))
    # Of n evenly spread values, the next lies beyond the last by about their range over n.
    reach = max(np.ptp(logs) * min(3 / len(logs), 0.3), np.ptp(logs) / 6)
    return bool(math.log(code / top) <= reach)


def is_among_similar(code: float, values: Floats) -> bool:
    return len(_near(code, values[values != code])) >= 2


def _near(code: float, others: Floats) -> Floats:
    return others[np.abs(others - code) <= abs(code) / 10]


def _is_piled(code: float, count: int, others: Floats) -> bool:
    """Whether far more cells have this very value than the values around it would explain."""
    near = _near(code, others)
    fewest = 3 if len(near) >= 2 else 2
    if count < fewest or count <= np.unique(near, return_counts=True)[1].max(initial=0) * 1.5:
        return False
    expected = (len(near) + 1) / (code / 5)  # for each whole number nearby
    # The Poisson chance of so many cells, without its factor exp(-expected).
    log_chance = count * math.log(expected) - math.lgamma(count + 1)
    return log_chance < math.log(1e-3) or (not len(near) and code > 2 * others.max())
