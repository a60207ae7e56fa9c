import pytest

from phylopower.report.numbers import megabytes, number, percent, rough
from phylopower.report.verdict import failures


@pytest.mark.parametrize(
    ("show", "value", "expected"),
    [
        (number, 9999.4, "9999"),
        (number, 9999.7, "10,000"),
        (rough, -999.7, "-1,000"),
        (number, -0.0, "0"),
        (percent, -1e-9, "0.0%"),
        (percent, 0.0512, "5.1%"),
        (megabytes, 20 * 2**30, "20,480 MB"),
    ],
)
def test_rounding_brings_no_exponent_and_no_negative_zero(show, value, expected):
    assert show(value) == expected


def test_one_failed_replicate_is_singular():
    assert failures(1)[0].text.startswith("1 replicate is left out")
