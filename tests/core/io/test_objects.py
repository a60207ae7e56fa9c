import io

import dendropy
import numpy as np
import pandas as pd
import pytest

import phylopower
from phylopower.io.trees.newick import parse_newick
from phylopower.library import load
from tests.core.io.given import APES, MASS, same_tree

NAMES = ["Homo sapiens", "Pan paniscus", "Gorilla gorilla", "Pongo abelii"]
BY_NAME = dict(zip(NAMES, MASS, strict=True))
FRAME = pd.DataFrame({"species": NAMES, "mass": MASS})

pytestmark = pytest.mark.usefixtures("toy")


def data(**keys):
    return load({"kind": "toy", "tree": APES, **keys})[1]


@pytest.mark.parametrize(
    "tree",
    [
        APES,
        APES.removesuffix(";"),
        APES.encode(),
        parse_newick(APES),
        [APES, APES],
        dendropy.Tree.get(data=APES, schema="newick", preserve_underscores=True),
        dendropy.TreeList.get(data=APES * 2, schema="newick", preserve_underscores=True),
    ],
)
def test_trees_as_objects(tree):
    assert same_tree(data(tree=tree).tree, parse_newick(APES))


@pytest.mark.parametrize(
    "traits",
    [
        FRAME,
        FRAME[::-1],
        FRAME.iloc[[2, 0, 1, 3]],
        FRAME.set_index("species"),
        FRAME.set_index("species").mass,
        FRAME.set_index("species").T,
        FRAME.assign(order="Primates").set_index(["order", "species"]),
        FRAME.convert_dtypes(),
        pd.Series(BY_NAME),
        BY_NAME,
        {"mass": BY_NAME},
        {"mass": pd.Series(BY_NAME)},
        {name: {"mass": mass} for name, mass in BY_NAME.items()},
        {"mass": np.array(MASS), "who": NAMES},
        FRAME.to_csv(),
        io.StringIO(FRAME.to_csv()),
        FRAME.to_dict(),
        FRAME.to_dict("records"),
        dict(FRAME),
    ],
)
def test_tables_as_objects(traits):
    found = data(traits=traits)
    assert found.continuous(found.tree, None).values.tolist() == MASS


def test_a_frame_keeps_every_digit_its_gaps_and_its_numbered_columns():
    found = data(traits=pd.DataFrame({7: [1 / 3, np.nan, pd.NA, 1e-30]}, index=NAMES))
    assert found.continuous(found.tree, "7").values.tolist() == [1 / 3, 1e-30]


def test_a_decimal_comma_applies_to_a_frames_text_and_leaves_its_floats_alone():
    columns = {"stored": [1.234, 2.5, 3.0, 1.5e-30], "typed": ["0,5", "1.234", "2,5", "3"]}
    found = data(traits=pd.DataFrame(columns, index=NAMES), decimal=",")
    assert found.continuous(found.tree, "stored").values.tolist() == columns["stored"]
    assert found.continuous(found.tree, "typed").values.tolist() == [0.5, 1234, 2.5, 3]


@pytest.mark.parametrize("form", [dict, pd.DataFrame])
@pytest.mark.parametrize("gap", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT])
def test_a_gap_is_no_state_whatever_is_listed_as_missing(form, gap):
    table = form({"species": NAMES, "care": ["None", gap, "both", "both"]})
    found = data(traits=table, missing_values=["x"])
    assert found.cells(found.tree, "care") == ["None", None, "both", "both"]


def test_a_further_table_may_be_an_object():
    spec, found = load({"kind": "toy", "tree": APES, "extras": [{"file": FRAME}]})
    assert found.labels(found.tree, "mass", spec.extras[0].file)[-1] == "0.5"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tree": 5}, "A tree is a path"),
        ({"tree": "absent.nwk"}, "Cannot read 'absent.nwk'"),
        ({"traits": "~$traits.xlsx"}, r"Cannot read '~\$traits.xlsx'"),
        ({"tree": "a\0"}, "no file can have that name"),
        ({"traits": np.zeros(4)}, "A table is a path"),
        ({"traits": {"name": NAMES, "x": [1]}}, "lists of one length"),
        ({"burnin": 3}, "Did you mean 'burn_in'"),
    ],
)
def test_a_wrong_object_gets_a_message(keys, message):
    with pytest.raises(phylopower.InputError, match=message) as caught:
        phylopower.inspect(**{"tree": APES} | keys)
    assert caught.value.field == next(iter(keys))


def test_an_account_shows_itself_and_keeps_names_as_text():
    account = phylopower.inspect(APES, BY_NAME | {"<b>Aus</b>": 1})
    assert account["matched"] == account.to_dict()["matched"] == 4
    assert "<b>Aus</b>" in str(account)
    assert "&lt;b&gt;Aus" in account._repr_html_()
