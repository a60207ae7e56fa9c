"""Cells as the states of a character: their spellings, and cells that give several states."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from phylopower.io.columns.numbers import listed_numbers
from phylopower.io.names.spelling import fold
from phylopower.io.tables.cells import MISSING, STATE_SET, missing_set

_BRACKETED = re.compile(r"[({\[](.+)[)}\]]")
_JOIN = re.compile(r"[&/|+]| or | and ")
_JOIN_BESIDE_PLUS = re.compile(r"[&/|]| or | and ")  # where + is a state, as in +/-
_JOIN_IN_BRACKETS = re.compile(r"[&/|+,;]+")
_LISTED_DIGITS = re.compile(r"[0-9](?:(?: ?; ?|, | )[0-9])+")  # 0,1 could be a decimal
_NUMBERED = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_CODE = re.compile(r"-9{2,}(?:[.,]0+)?")


class States(NamedTuple):
    of_cells: list[str | None]  # None where a cell is missing or uncertain
    uncertain: Counter[str]  # the cells that give several states
    options: dict[str, list[str]]  # the states that each of those gives


def read_states(cells: Sequence[str], missing: Sequence[str] | None, cased: bool = False) -> States:
    """A column's states. Unless it is `cased`, Wet and wet both get the commoner spelling."""
    counts = Counter(cells)
    absent = missing_set(missing, MISSING - {"-"} if "+" in counts else MISSING)
    listed = listed_numbers(missing)
    keys = {
        cell: cell if cased else fold(cell.rstrip("."))
        for cell, _ in counts.most_common()
        if cell.lower() not in absent
        and not (missing is None and _CODE.fullmatch(cell))
        and not (listed and listed & listed_numbers([cell]))
    }
    parts = {cell: _parts(key) for cell, key in keys.items()}
    for cell in (cell for cell in parts if len(parts[cell]) > 1):
        parts[cell] = [part.strip() if cased else fold(part.rstrip(".")) for part in parts[cell]]
    known = {key for cell, key in keys.items() if len(parts[cell]) == 1}
    if all(len(key) == 1 for key in known) and any(map(str.isdecimal, known)):
        known.update("0123456789")  # a numbered state may occur only in uncertain cells
    uncertain = Counter({c: counts[c] for c in keys if _is_uncertain(c, parts[c], known)})
    spelling: dict[str, str] = {}
    state = {c: spelling.setdefault(key, c) for c, key in keys.items() if c not in uncertain}
    options = {cell: [spelling.get(part, part) for part in parts[cell]] for cell in uncertain}
    return States(list(map(state.get, cells)), uncertain, options)


def in_order(states: Collection[str]) -> tuple[str, ...]:
    """Numbers by their size, and anything else by the alphabet."""
    are_numbers = all(map(_NUMBERED.fullmatch, states))
    return tuple(sorted(sorted(states), key=float) if are_numbers else sorted(states))


def _parts(key: str) -> list[str]:
    """The states that a cell may be listing, as 0&1, {01} and (0,1) all list 0 and 1."""
    if inside := STATE_SET.fullmatch(key):
        return inside[1].split("&")
    if inside := _BRACKETED.fullmatch(key):
        parts = _JOIN_IN_BRACKETS.split(inside[1].strip())
        parts = parts if len(parts) > 1 else inside[1].split()
        return parts if len(parts) > 1 else list(inside[1])
    if _LISTED_DIGITS.fullmatch(key):
        return list(filter(str.isdecimal, key))
    for join in (_JOIN, _JOIN_BESIDE_PLUS):
        if all(parts := [part.strip() for part in join.split(key)]):
            return parts
    return [key]


def _is_uncertain(cell: str, parts: Sequence[str], known: Collection[str]) -> bool:
    are_states = bool(STATE_SET.fullmatch(cell)) or all(part in known for part in parts)
    return len(set(parts)) > 1 and are_states
