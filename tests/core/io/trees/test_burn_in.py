import pytest

import phylopower
from phylopower.io.limits import Limits
from tests.core.io.given import dataset, notes
from tests.real_files import FOLDER, MANIFEST


def newick(height):
    return f"((a:{height / 2},b:{height / 2}):{height / 2},(c:{height},d:{height}):0);"


def nexus(names):
    """Each tree's height is its number in the file."""
    trees = (f"tree {name} = [&R] {newick(n)}" for n, name in enumerate(names, 1))
    return "#NEXUS\nbegin trees;\n" + "\n".join(trees) + "\nend;"


def named(form, first=0, step=100):
    return nexus(form.format(first + step * n) for n in range(9))


def trace(first):
    rows = (f"{first + 10 * n}\t-12.5\t{newick(n + 1)}\t2.5\n" for n in range(9))
    return "Iteration\tPosterior\tpsi\tage\n" + "".join(rows)


def heights(text, **reading):
    return [round(tree.height) for tree in dataset(text, **reading).trees]


RAW = {
    "MrBayes": named("gen.{}"),
    "MrBayes, from generation 1": named("gen.{}", 1),
    "older MrBayes": named("rep.{}", 1),
    "BEAST": named("STATE_{} [&lnP=-3.5,joint=-4]"),
    "BEAST, every state": named("STATE_{}", 0, 1),
    "ExaBayes": named("gen.{}.{{0}}"),
    "quoted": named("* 'gen.{}'"),
    "RevBayes": trace(0),
    "RevBayes, old line ends": trace(0).replace("\n", "\r"),
    "RevBayes as NEXUS": named("TREE_{}"),
    "names before Newick": "".join(f"STATE_{n}0 {newick(n + 1)}\n" for n in range(9)),
}
NOT_RAW = {
    "burned in": named("gen.{}", 2500),
    "burned-in trace": trace(2500),
    "bootstrap": named("rep.{}", 1, 1),
    "a list": named("tree_{}", 0, 1),
    "a thinned list": named("tree_{}", 1, 10),
    "numbers": named("{}", 1, 1),
    "nameless": "\n".join(newick(n) for n in range(1, 10)),
}


@pytest.mark.parametrize("form", RAW)
def test_a_samplers_raw_output_loses_its_first_quarter_and_says_so(form):
    assert heights(RAW[form]) == [3, 4, 5, 6, 7, 8, 9]
    said = notes(dataset(RAW[form]))["burn_in"]
    assert (said.level, said.option) == ("change", "burn_in")
    assert "25% (2 trees)" in said.text


@pytest.mark.parametrize("form", NOT_RAW)
def test_other_sets_keep_every_tree(form):
    assert heights(NOT_RAW[form]) == list(range(1, 10))
    assert "burn_in" not in notes(dataset(NOT_RAW[form]))


@pytest.mark.parametrize(
    ("reading", "expected"),
    [
        ({"burn_in": 0}, list(range(1, 10))),
        ({"burn_in": 7}, [8, 9]),
        ({"tree_number": 1}, [1]),
        ({"thin": 3}, [3, 6, 9]),
        ({"thin": 3, "burn_in": 0}, [1, 4, 7]),
    ],
)
def test_options_on_raw_output(reading, expected):
    assert heights(RAW["MrBayes"], **reading) == expected


def test_each_run_of_a_joined_file_loses_its_own_start():
    assert heights(nexus(f"gen.{n}00" for n in [*range(8), *range(3)])) == [
        3,
        4,
        5,
        6,
        7,
        8,
        10,
        11,
    ]


@pytest.mark.parametrize(
    ("burn_in", "expected", "level"),
    [(0.5, [3, 4, 7, 8], "info"), (2, [3, 4, 5, 6, 7, 8], "warning"), (6, [7, 8], None)],
)
def test_a_fraction_is_taken_from_each_run_and_a_number_from_the_file(burn_in, expected, level):
    joined = nexus(f"gen.{n}00" for n in [*range(4), *range(4)])
    assert heights(joined, burn_in=burn_in) == expected
    said = notes(dataset(joined, burn_in=burn_in)).get("joined_runs")
    assert (said and said.level) == level


def test_a_lone_tree_is_kept_whatever_its_name():
    assert heights(nexus(["STATE_0"])) == [1]


def test_the_limit_on_trees_counts_those_left_by_the_default_burn_in():
    assert len(dataset(RAW["BEAST"], limits=Limits(trees=7)).trees) == 7
    with pytest.raises(phylopower.InputError, match="limit of 6 trees"):
        dataset(RAW["BEAST"], limits=Limits(trees=6)).account()


def test_renumbered_trees_are_known_by_mrbayess_starting_lengths():
    start = "((a:0.1,b:0.1):0.1,(c:0.1,d:0.1047):0.1);\n"
    assert heights(start + NOT_RAW["nameless"]) == list(range(2, 10))
    assert len(dataset(start * 8).trees) == 8


@pytest.mark.parametrize("entry", [e for e in MANIFEST if e["n_trees"] in ("100", "101")])
def test_real_sets(entry):
    kept = {"mrbayes_posterior.t": 76, "treepl_100_dated.tre": 100}[entry["file"]]
    assert phylopower.inspect(FOLDER / entry["file"]).trees_kept == kept


def test_analyses_leave_out_the_burn_in_and_their_results_say_so():
    given = {"tree": RAW["MrBayes"], "traits": {"a": 1.0, "b": 1.5, "c": 4.0, "d": 2.5}, "seed": 1}
    pair = {"null": {"model": "white"}, "alternative": {"model": "BM"}, "replicates": 19}
    across = phylopower.run(kind="across_trees", **given, **pair)
    assert [tree.name for tree in across.trees] == list("3456789")
    one = phylopower.run(kind="fit", models=[{"model": "BM"}], replicates=0, **given)
    assert (one.data.tree_number, one.data.height) == (3, 3)
    for result in (across, one):
        assert ("change", "burn_in") in [(note.level, note.topic) for note in result.data.notes]
