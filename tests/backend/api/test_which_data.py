"""Reading options and paintings belong to the data set, and no stale copy comes back."""

import json

import pytest

from phylopower_backend.services import datasets
from phylopower_store import owned
from phylopower_store.tables import LOCAL_USER, DatasetRow
from tests.in_process import ORIGIN, TREE, new_dataset, post_files, refusal
from tests.processes import submit

SHUFFLED = TREE.replace(b"b:", b"x:").replace(b"h:", b"b:").replace(b"x:", b"h:")
TWO_TIPS = {"clades": [{"regime": "x", "tips": ["a", "d"]}]}


@pytest.fixture
def dataset(site):
    return new_dataset(site.api)


def change(site, dataset, **keys):
    return site.api.patch(f"/datasets/{dataset}", json=keys).raise_for_status().json()


def again(site, path, action="rerun", **body):
    """The new analysis's path and spec."""
    view = site.api.post(f"{path}/{action}", json=body).raise_for_status().json()
    return f"/analyses/{view['id']}", view["spec"]


def shown(site, dataset, painting):
    """The tips that the viewer paints, and what it says of lost clades."""
    labels = site.api.get(f"{ORIGIN}/data/{dataset}/tree").json()["labels"]
    answer = site.api.post(f"{ORIGIN}/data/{dataset}/regimes", json=painting).json()
    tips = [label for label, regime in zip(labels, answer["regime"], strict=True) if regime]
    return "".join(tips), answer["lost"]


def test_a_rerun_takes_the_data_set_as_it_is_and_more_replicates_as_it_was(site, dataset):
    change(site, dataset, reading={"drop_tips": ["a"], "decimal": "."})
    first = submit(site.api, kind="toy", dataset=dataset)
    change(site, dataset, reading={"drop_tips": ["b"], "thin": 1})
    longer, spec = again(site, first, "replicates", add=1)
    assert (spec["drop_tips"], spec["decimal"], "thin" in spec) == (["a"], ".", False)
    for path in (first, longer):
        _, spec = again(site, path)
        assert (spec["drop_tips"], "decimal" in spec, spec["thin"]) == (["b"], False, 1)


def test_an_option_that_a_program_gave_survives_reruns_until_it_is_reset(site, dataset):
    change(site, dataset, reading={"drop_tips": ["a"], "thin": 1})
    path = submit(site.api, kind="toy", dataset=dataset, drop_tips=["a"], thin=None)
    change(site, dataset, reading={"drop_tips": ["b"], "thin": 2})
    for action, body in [("rerun", {}), ("replicates", {"add": 1}), ("rerun", {})]:
        path, spec = again(site, path, action, **body)
        assert (spec["drop_tips"], spec["thin"]) == (["a"], None)
    _, spec = again(site, path, drop_tips=None, thin=None)
    assert (spec["drop_tips"], spec["thin"]) == (["b"], 2)


def test_the_copies_of_a_form_hold_the_data_sets_options(site, dataset):
    change(site, dataset, reading={"drop_tips": ["a"]})
    answer = site.api.post(f"{ORIGIN}/new/check", json={"kind": "toy", "dataset": dataset}).json()
    assert json.loads(answer["snippets"]["spec"])["drop_tips"] == ["a"]
    assert "--drop-tips a" in answer["snippets"]["command"]


def test_a_change_based_on_an_old_version_is_refused_unless_it_is_already_made(site, dataset):
    path = f"/datasets/{dataset}"
    version = site.api.get(path).json()["version"]
    first = change(site, dataset, reading={"drop_tips": ["a"]}, version=version)
    assert change(site, dataset, reading={"drop_tips": ["a"]}, version=version) == first
    for stale in ({"reading": {}}, {"paintings": {"p": TWO_TIPS}}):
        refusal(site.api.patch(path, json=stale | {"version": version}), 409)
    assert site.api.get(path).json() == first


def test_paintings_are_saved_and_deleted_one_at_a_time(site, dataset):
    path = f"/datasets/{dataset}/paintings"
    for name in ("a/b", "c", "c"):
        view = site.api.post(path, json={"name": name, "painting": TWO_TIPS}).json()
    assert list(view["paintings"]) == ["a/b", "c"]
    refusal(site.api.post(path, json={"name": "c", "painting": {"simmap": True}}), 409)
    refusal(site.api.delete(path, params={"name": "c", "version": view["version"] - 1}), 409)
    for _ in range(2):
        site.api.delete(path, params={"name": "a/b", "version": view["version"]}).raise_for_status()
    assert list(site.api.get(f"/datasets/{dataset}").json()["paintings"]) == ["c"]


@pytest.mark.parametrize("overtaken", [0, 1])
def test_changes_that_overlap_leave_an_account_of_both(site, dataset, monkeypatch, overtaken):
    files = {"tree": ("t.nwk", b"(a:1,b:1);" + TREE + TREE), "traits": None}
    post_files(site.api, f"/datasets/{dataset}/files", **files).raise_for_status()
    table = {"tree": None, "traits": ("t.csv", b"species,size\na,1\nb,2\nc,4\n")}
    steps = [
        lambda: change(site, dataset, reading={"tree_number": 2}),
        lambda: post_files(site.api, f"/datasets/{dataset}/files", **table).raise_for_status(),
    ]
    read, first = datasets._read, steps.pop(overtaken)

    def interrupted(*arguments):
        if steps:
            steps.pop()()
        return read(*arguments)

    monkeypatch.setattr(datasets, "_read", interrupted)
    first()
    view = site.api.get(f"/datasets/{dataset}").json()
    assert (view["tips"], view["matched"], len(view["files"])) == (8, 3, 2)


def test_a_saved_painting_of_two_tips_keeps_its_clade(site, dataset):
    change(site, dataset, paintings={"p": TWO_TIPS})
    painting = change(site, dataset, reading={"drop_tips": ["a"]})["paintings"]["p"]
    assert shown(site, dataset, painting) == ("bcd", "")

    other = new_dataset(site.api)
    change(site, other, paintings={"p": TWO_TIPS})
    without_d = TREE.replace(b"(c:2,d:2):1", b"c:3")
    for tree, tips in [(without_d, "abc"), (SHUFFLED, ""), (TREE, "abcd")]:
        view = post_files(site.api, f"/datasets/{other}/files", tree=("t.nwk", tree)).json()
        found, lost = shown(site, other, view["paintings"]["p"])
        assert (found, "is not in this tree" in lost) == (tips, not tips)


def test_a_painting_from_before_the_default_burn_in_keeps_the_first_trees_clade(site):
    trees = [TREE] + 7 * [SHUFFLED]
    lines = [b"tree gen.%d = [&R] %s" % (100 * i, tree) for i, tree in enumerate(trees)]
    nexus = b"\n".join([b"#NEXUS", b"begin trees;", *lines, b"end;"])
    dataset = new_dataset(site.api, tree=("run1.t", nexus))
    row = owned.get(site.database, DatasetRow, LOCAL_USER, dataset)
    owned.change(site.database, row, account={"reader_version": 1}, paintings={"p": TWO_TIPS})
    painting = site.api.get(f"/datasets/{dataset}").json()["paintings"]["p"]
    assert painting["painted_on"] == "(((a,b),(c,d)),((e,f),(g,h)));"


def test_a_painting_says_when_another_root_breaks_its_clade(site, dataset):
    change(site, dataset, paintings={"p": TWO_TIPS})
    painting = change(site, dataset, reading={"outgroup": ["h"]})["paintings"]["p"]
    assert shown(site, dataset, painting) == ("abcd", "")
    change(site, dataset, reading={"outgroup": ["h"], "drop_tips": ["a"]})
    assert shown(site, dataset, painting) == shown(site, dataset, TWO_TIPS) == ("bcd", "")
    change(site, dataset, reading={"outgroup": ["b"]})
    assert "is not in this tree" in shown(site, dataset, painting)[1]


def test_a_rerun_after_another_burn_in_does_not_paint_another_clade(site):
    dataset = new_dataset(site.api, tree=("t.nwk", TREE + SHUFFLED))
    models = [{"model": "BM", "painting": TWO_TIPS}]
    path = submit(site.api, kind="fit", dataset=dataset, trait="size", models=models)
    assert again(site, path)[1]["models"] == models
    change(site, dataset, reading={"burn_in": 1})
    problem = refusal(site.api.post(f"{path}/rerun", json={}))
    assert (problem["field"], "not in this tree" in problem["detail"]) == (
        "models.0.painting",
        True,
    )


def test_a_rerun_across_trees_ties_its_painting_to_no_single_tree(site):
    dataset = new_dataset(site.api, tree=("t.nwk", TREE + SHUFFLED + TREE))
    painting = {"clades": [{"regime": "x", "tips": ["a", "c"]}]}
    pair = {"null": {"model": "BM"}, "alternative": {"model": "OU", "painting": painting}}
    path = submit(site.api, kind="across_trees", dataset=dataset, trait="size", **pair)
    change(site, dataset, reading={"burn_in": 1})
    assert again(site, path)[1]["alternative"] == pair["alternative"]
