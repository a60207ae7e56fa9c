"""Files as users brought them, against the figures in their manifest."""

import re

import dendropy
import pytest

import phylopower
from phylopower.io.dataset import Dataset, Inputs, Source
from phylopower.io.reading import Reading
from tests.real_files import FOLDER, MANIFEST

ULTRAMETRIC = {"yes": "exact", "up to rounding": "rounded", "no": "no"}


def entries(wanted):
    return [pytest.param(entry, id=entry["file"]) for entry in MANIFEST if wanted(entry)]


@pytest.mark.parametrize("entry", entries(lambda entry: entry["ultrametric"] in ULTRAMETRIC))
def test_a_tree_gives_its_figures(entry):
    account = phylopower.inspect(FOLDER / entry["file"])
    assert (account.trees, account.tips) == (int(entry["n_trees"]), int(entry["n_tips"]))
    assert account.height == pytest.approx(float(entry["height"]), rel=1e-8)
    assert account.total_length == pytest.approx(float(entry["total_branch_length"]), rel=1e-8)
    assert account.ultrametric == ULTRAMETRIC[entry["ultrametric"]]


@pytest.mark.parametrize("entry", entries(lambda entry: entry["height"] == "n/a"))
def test_a_tree_without_lengths_is_refused_for_that_reason(entry):
    with pytest.raises(phylopower.InputError, match="has no branch lengths"):
        phylopower.inspect(FOLDER / entry["file"])


@pytest.mark.parametrize("entry", entries(lambda entry: entry["pairs_with"]))
def test_a_table_gives_its_matches(entry):
    rows, column, _, *counts = map(int, re.findall(r"=(\d+)", entry["name_matching"]))
    files = FOLDER / entry["pairs_with"], FOLDER / entry["file"]
    account = phylopower.inspect(*files)
    if entry["file"] == "ungulates_traits.csv":
        # The manifest's column matches 211 tips. Across underscores its rival matches more.
        assert (account.name_column, account.matched) == ("CanonicalName", 218)
        account = phylopower.inspect(*files, name_column="BinomialName")
    assert (account.rows, account.name_column) == (rows, account.columns[column - 1].name)
    lists = account.tips_without_data, account.rows_without_tip, account.repeated
    assert [account.matched, *map(len, lists)] == counts
    assert not any(each.problem for each in account.columns)


@pytest.mark.parametrize(
    "entry", entries(lambda entry: re.match("ok$|reads(?!.*None)", entry["dendropy_5.1.3_default"]))
)
def test_dendropy_agrees_on_every_tips_depth(entry):
    path = FOLDER / entry["file"]
    file = Dataset(Inputs(Source.read(path)), Reading()).trees.file
    options = {} if file.format == "NeXML" else {"preserve_underscores": True}
    trees = dendropy.TreeList.get(path=path, schema=file.format.lower(), **options)
    assert len(trees) == len(file)
    for index, theirs in enumerate(trees):
        theirs.calc_node_root_distances()
        depths = {tip.taxon.label: tip.root_distance for tip in theirs.leaf_node_iter()}
        ours = file.read(index).tree
        assert dict(zip(ours.tip_names, ours.depth[ours.tips], strict=True)) == pytest.approx(
            depths
        )


def test_mesquites_matrix_is_read_from_the_tree_file():
    source = Source.read(FOLDER / "mesquite_continuous.nex")
    data = Dataset(Inputs(source, source), Reading())
    assert data.trait_columns() == ["length", "width", "speed", "temperature", "personality"]
    found = data.continuous(data.tree, "personality")
    assert found.values[found.tree.tip_names.index("taxon_2")] == -0.0239
