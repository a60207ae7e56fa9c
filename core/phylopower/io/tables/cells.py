"""What one cell spells: a missing value, or a number with a decimal point or comma."""

import math
import re
import unicodedata
from collections.abc import Sequence
from itertools import islice, takewhile

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "?", ".", "-", "--", "–", "—"}
    | {"n.a", "n/d", "#n/d", "#nv", "\\n", "??", "---", "-999", "-9999"}
    | {"missing", "unknown", "no data", "not available", "n.d.", "n.d"}
)
# Among words these can be states, as "none" is of parental care.
_MISSING_NUMBER = MISSING | {"none", "nd", "nil"}
_SAMPLE = 1000
STATE_SET = re.compile(r"\{([^&]+(?:&[^&]+)+)\}")  # how a matrix's cell of several states is spelt


def _pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{grouping} '’]\d{{3}})+|\d+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?")


OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {decimal: _pattern(decimal, grouping) for decimal, grouping in OTHER_MARK.items()}


def normalized(cell: str) -> str:
    """A cell with plain digits, spaces and minus signs, as far as that keeps its meaning."""
    if cell.isascii():
        return cell
    # A raised digit is a power or a footnote, so 10³ is not 103. In a unit, mm² is mm2.
    number = takewhile(lambda sign: not sign.isalpha(), cell)
    if any(unicodedata.category(sign) == "No" for sign in number):
        return cell
    return unicodedata.normalize("NFKC", cell).replace("−", "-")


def decimal_marks(cell: str) -> str:
    """The decimal marks under which a cell is a number."""
    return "".join(mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell))


def is_number(cell: str) -> bool:
    cell = normalized(cell)
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


def missing_set(given: Sequence[str] | None, usual: frozenset[str]) -> frozenset[str]:
    return usual if given is None else frozenset(["", *(word.strip().lower() for word in given)])


def filled_cells(cells: Sequence[str], missing: Sequence[str] | None) -> list[int]:
    """The indices of the cells that do not spell a missing value."""
    # Codes are read as numbers first, so that they can be judged against the column and counted.
    absent = missing_set(missing, _MISSING_NUMBER)
    absent -= {word for word in absent if word.removeprefix("-").isdecimal()}
    return [index for index, cell in enumerate(cells) if _is_filled(cell, absent)]


def filled_sample(cells: Sequence[str], missing: Sequence[str] | None) -> list[str]:
    absent = missing_set(missing, _MISSING_NUMBER)
    return list(islice((cell for cell in cells if _is_filled(cell, absent)), _SAMPLE))


def _is_filled(cell: str, absent: frozenset[str]) -> bool:
    return cell.lower() not in absent and not (cell[-1:] == "}" and STATE_SET.fullmatch(cell))


def mostly_numbers(cells: Sequence[str]) -> bool:
    """Whether a column is meant as numbers, even if a few of its cells are not."""
    return most_are_numbers(filled_sample(cells, None))


def most_are_numbers(filled: Sequence[str]) -> bool:
    numbers = sum(map(is_number, filled))
    return numbers > 0 and len(filled) - numbers <= max(1, len(filled) // 4)


_AS_PYTHON = {mark: str.maketrans(mark, ".", other + " '’") for mark, other in OTHER_MARK.items()}


def to_number(cell: str, decimal: str) -> float:
    is_valid = _NUMBER[decimal].fullmatch(cell)
    return float(cell.translate(_AS_PYTHON[decimal])) if is_valid else math.nan
