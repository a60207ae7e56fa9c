"""Real analyses: the same numbers everywhere, and bad data refused before they are queued."""

import json

import pytest

import phylopower
from tests.in_process import TRAITS, new_dataset, post_files, refusal
from tests.processes import Process, Server, command, eventually, result_of
from tests.workloads import COMPARISON, commands_result, long_comparison, send


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(data_dir=tmp_path_factory.mktemp("data"), workers=2, login="required") as server:
        server.create_admin()
        server.await_workers(2)
        yield server


def test_library_command_and_rest_give_identical_numbers(server, tmp_path):
    spec = long_comparison(tmp_path, 1.5, tips=300)  # long enough to be split among workers
    served = result_of(server.api, send(server.api, spec))
    assert commands_result(spec, tmp_path, "--jobs", 3) == served
    assert phylopower.run(tmp_path / "spec.json", jobs=1).to_dict() == served


def test_a_killed_command_resumes_to_the_same_numbers(tmp_path):
    spec, kept = long_comparison(tmp_path, 3, tips=300), tmp_path / "progress"
    del spec["seed"]
    (tmp_path / "first.json").write_text(json.dumps(spec, default=str))
    with Process(command("run", tmp_path / "first.json", "--jobs", 1, "--resume", kept)):
        eventually(lambda: len(list(kept.glob("*.task"))) >= 2, 600)
    before = {path: path.stat().st_mtime_ns for path in kept.glob("*.task")}
    resumed = commands_result(spec, tmp_path, "--resume", kept)
    assert before == {path: path.stat().st_mtime_ns for path in before}

    fresh = tmp_path / "fresh"
    assert (
        phylopower.run(tmp_path / "spec.json", seed=resumed["seed"], resume=fresh).to_dict()
        == resumed
    )
    tasks = [{path.name for path in folder.glob("*.task")} for folder in (kept, fresh)]
    assert before.keys() < set(kept.glob("*.task"))
    assert tasks[0] == tasks[1]  # so none was computed again under another name


def table(values):
    return b"species,size\n" + b"".join(
        b"%c,%s\n" % row for row in zip(b"abcdefgh", values, strict=False)
    )


@pytest.mark.parametrize(
    ("traits", "keys", "words"),
    [
        (TRAITS, {"trait": "mass"}, "'mass'"),
        (TRAITS.replace(b"2.2", b"big"), {}, "'big'"),
        (table([b"1"] * 8), {}, "same"),
        (table([b"1", b"2"]), {}, "tips"),
        (TRAITS.replace(b"2.2", b"-2.2"), {"transform": "log"}, "log"),
        (TRAITS, {"nul": {}}, "'nul'"),
    ],
)
def test_bad_data_get_422_before_anything_is_queued(site, traits, keys, words):
    spec = COMPARISON | {
        "trait": "size",
        "dataset": new_dataset(site.api, traits=("t.csv", traits)),
    }
    assert words in refusal(site.api.post("/analyses", json=spec | keys))["detail"]
    assert site.api.get("/analyses").json()["total"] == 0


def test_no_shared_names_get_422(site):
    response = post_files(site.api, traits=("t.csv", b"species,size\nx,1\ny,2\nz,3\n"))
    assert "share no species names" in refusal(response)["detail"]
