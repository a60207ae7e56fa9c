import pytest

from phylopower import InputError
from tests.core.io.given import APES, dataset, values, workbook
from tests.core.io.one_table import column_of, star


@pytest.mark.parametrize(
    "unit",
    ["g", " mm", "%", " °C", " mm2 mg-1", " g/cm³", " µm", " days", "kDa", " eggs", " mL O2/h"],
)
def test_one_unit_after_every_number_is_read(unit):
    cells = [f"47.9{unit}", "NA", f"3{unit}", f"1.2e2{unit}", "-999"]
    data, found = column_of(cells)
    assert found.values.tolist() == [47.9, 3, 120]
    assert "unit" in [note.topic for note in found.use.notes]
    assert data.trait_columns() == ["x"]


def test_a_unit_may_be_spelled_in_several_ways_and_follow_a_decimal_comma():
    assert column_of(["1,5 kg", "2Kg", "3,25 kilograms"])[1].values.tolist() == [1.5, 2, 3.25]


def test_an_unknown_unit_must_be_the_same_throughout():
    assert column_of(["1 egg", "3 eggs", "12 eggs"])[1].values.tolist() == [1, 3, 12]
    for cells in ("66 kDa,9 Da,2 kDa", "4th,5th,6th", "1 March,5 March,9 March", "1,2,3 approx"):
        with pytest.raises(InputError, match="remove it from the cells"):
            column_of(cells.split(","))


@pytest.mark.parametrize("odd", ["3.1kg", "3.1"])
def test_mixed_units_are_refused_with_both_cells(odd):
    with pytest.raises(InputError, match=rf"'47.9g' .* row 2 .* and '{odd}' .* row 4 .* same unit"):
        column_of(["47.9g", "12g", odd, "8g"])


def test_a_decimal_comma_applies_to_a_workbooks_text_and_leaves_its_numbers_alone():
    names = ["Homo_sapiens", "Pan_paniscus", "Gorilla_gorilla", "Pongo_abelii"]
    book = workbook(S=[["name", "mass"], *zip(names, [1.234, "2,5", 62.5, "1.234"], strict=True)])
    assert values(book, decimal=",") == [1.234, 2.5, 62.5, 1234]


@pytest.mark.parametrize("marked", ["12.5²", "10³", "¹5", "5₂", "7①", "12² g"])
def test_a_power_or_a_footnote_mark_is_no_further_digit(marked):
    with pytest.raises(InputError, match=f"'{marked}' in column 'x', row 3 .* not a usable number"):
        column_of(["1.5", marked, "2.5", "4", "8"])


def test_standard_errors_must_have_the_traits_unit():
    data = star(x=["1kg", "2kg", "4kg"], se=["10g", "20g", "30g"])
    with pytest.raises(InputError, match="are in 'g'"):
        data.continuous(data.tree, "x", se="se")


@pytest.mark.parametrize("labels", [["12a", "13a", "14a"], ["12a", "12b", "7g"], ["1h30"] * 3])
def test_labels_are_not_measurements(labels):
    data = star(label=labels)
    assert data.trait_columns() == []
    with pytest.raises(InputError, match="remove it from the cells"):
        data.continuous(data.tree, "label")


@pytest.mark.parametrize("both", ["0&1", "0/1", "{01}", "(01)", "0|1", "{0,1}", "1 & 0", "0+1"])
def test_several_states_in_a_cell_are_unknown(both):
    data = star(s=[0, both, 1, both, 1, 0])
    found = data.binary(data.tree, None)
    assert found.states.tolist() == [0, -1, 1, -1, 1, 0]
    assert f"'{both}' (2 cells)" in found.use.notes[0].text


def test_plus_or_minus_is_an_uncertain_state():
    data = star(s=["+", "-", "+/-", "+"])
    assert data.binary(data.tree, "s").states.tolist() == [1, 0, -1, 1]


def test_several_states_make_no_regime_but_a_state_may_hold_a_slash():
    data = star(s=["wet", "dry", "Wet&dry", "shrub/tree"])
    assert data.labels(data.tree, "s")[1:] == ["wet", "dry", None, "shrub/tree"]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["big", "1", "2", "small"], {}, "'big' in column 'x', row 2"),
        (["0", "1", "2", "-2.5"], {"transform": "log"}, r"\(0 in row 2\)"),
    ],
)
def test_the_first_bad_cell_is_the_files_first(cells, options, message):
    names = ["Pongo_abelii", "Gorilla_gorilla", "Pan_paniscus", "Homo_sapiens"]
    data = dataset(APES, "name,x\n" + "\n".join(map(",".join, zip(names, cells, strict=True))))
    with pytest.raises(InputError, match=message):
        data.continuous(data.tree, "x", **options)
