"""Numbers as a reader should see them."""

from collections.abc import Callable

from phylopower.montecarlo.estimates import Estimate, is_floor

MISSING = "–"


def number(value: float | None, digits: int = 4) -> str:
    if value is None:
        return MISSING
    if 10**digits - 0.5 <= abs(value) < 1e9:  # or 9999.7 would be written 1e+04
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"  # adding 0 turns -0 into 0


def rough(value: float | None) -> str:
    return number(value, 3)


def p_number(value: float | None) -> str:
    return number(value, 2)


def p_phrase(p_value: Estimate) -> str:
    """With "≤" where no replicate reached the data, since more might give a smaller p-value."""
    return f"p {'≤' if is_floor(p_value) else '='} {p_number(p_value.estimate)}"


def decimals(value: float | None, places: int = 2) -> str:
    return MISSING if value is None else f"{round(value, places) + 0.0:.{places}f}"


def percent(value: float | None) -> str:
    return MISSING if value is None else f"{decimals(100 * value, 1)}%"


def interval(estimate: Estimate, show: Callable[[float | None], str] = number) -> str:
    if estimate.low is None and estimate.high is None:
        return MISSING
    if estimate.low is None:
        return f"up to {show(estimate.high)}"
    if estimate.high is None:
        return f"{show(estimate.low)} or more"
    return f"{show(estimate.low)} to {show(estimate.high)}"


def with_interval(estimate: Estimate, show: Callable[[float | None], str] = number) -> str:
    ends = interval(estimate, show)
    return show(estimate.estimate) if ends == MISSING else f"{show(estimate.estimate)} ({ends})"


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"1 {one}" if count == 1 else f"{count:,} {many or one + 's'}"


def megabytes(size: int) -> str:
    return f"{number(size / 2**20)} MB" if size >= 2**20 else f"{size:,} bytes"
