import gzip
import json
import threading
from concurrent.futures import ThreadPoolExecutor

from fastapi.testclient import TestClient

import phylopower
from phylopower_backend.api import common
from phylopower_backend.app import create_app
from phylopower_backend.services import datasets
from phylopower_backend.settings import Settings
from phylopower_store import owned
from phylopower_store.tables import LOCAL_USER, DatasetRow
from tests.in_process import ORIGIN, TRAITS, TREE, new_dataset, post_files, refusal, running_site
from tests.processes import eventually, submit

TWO_TREES = b"(a:1,b:1);\n((a:1,b:1):1,c:2);"


def test_an_upload_answers_with_what_inspect_shows(site, tmp_path):
    (tmp_path / "t.nwk").write_bytes(TREE)
    (tmp_path / "t.csv").write_bytes(TRAITS)
    view = post_files(site.api, tree=("C:\\data\\t.nwk", TREE)).json()
    account = phylopower.inspect(tmp_path / "t.nwk", tmp_path / "t.csv").to_dict()
    assert account.items() <= view.items()
    assert (view["name"], view["matched"]) == ("t.nwk", 8)
    assert site.api.get(f"/datasets/{view['id']}").json() == view
    assert site.api.get("/datasets").json()["items"] == [view]
    assert site.api.get(f"/datasets/{view['id']}/files/t.csv").content == TRAITS


def test_a_bad_upload_is_refused_and_not_stored(site):
    assert refusal(post_files(site.api, tree=("cut.nwk", TREE[:30])))["field"] == "tree"
    assert refusal(post_files(site.api, tree=None))["detail"] == "'tree' is required."
    assert "named 't.nwk'" in refusal(post_files(site.api, tables=("t.nwk", b"x")))["detail"]
    assert "empty" in refusal(post_files(site.api, tables=("paint.csv", b"")))["detail"]
    assert refusal(post_files(site.api, data={"reading": "{"}))["field"] == "reading"
    assert refusal(post_files(site.api, data={"reading": '{"shet": 1}'}))["field"] == "shet"
    assert site.api.get("/datasets").json()["total"] == 0


def test_reading_options_settle_a_kept_upload_and_reach_its_analyses(site):
    form = {"keep_unreadable": True, "reading": json.dumps({"tree_number": 3})}
    view = post_files(site.api, tree=("t.nwk", TWO_TREES), data=form).json()
    assert (view["tips"], view["problem_field"]) == (None, "tree_number")
    path = f"/datasets/{view['id']}"
    view = site.api.patch(path, json={"reading": {"tree_number": 2}}).json()
    assert (view["tips"], view["problem"]) == (3, None)
    refusal(site.api.patch(path, json={"reading": {"tree_number": 3}}))
    analysis = submit(site.api, kind="toy", dataset=view["id"])
    assert site.api.get(analysis).json()["spec"]["tree_number"] == 2


def test_files_and_paintings_can_be_added_later(site):
    path = f"/datasets/{new_dataset(site.api, traits=None)}"
    view = post_files(site.api, f"{path}/files", tree=None, tables=("p.csv", b"x")).json()
    assert [file["name"] for file in view["files"]] == ["t.nwk", "t.csv", "p.csv"]
    assert view["matched"] == 8
    refusal(post_files(site.api, f"{path}/files", tree=None, traits=None, tables=("t.nwk", b"x")))
    change = {"name": "Finches", "paintings": {"mine": {"file": "p.csv", "column": "x"}}}
    site.api.patch(path, json=change)
    assert change.items() <= site.api.get(path).json().items()


def test_a_data_set_takes_its_analyses_with_it_only_if_told_to(site):
    dataset = new_dataset(site.api)
    analysis = submit(site.api, kind="toy", dataset=dataset)
    site.worker.step()
    assert "has 1 analysis" in refusal(site.api.delete(f"/datasets/{dataset}"), 409)["detail"]
    assert site.api.delete(f"/datasets/{dataset}?with_analyses=true").status_code == 204
    refusal(site.api.get(analysis), 404)
    assert not site.worker.step()


def test_an_upload_with_an_idempotency_key_is_stored_once(site):
    key = {"Idempotency-Key": "once"}
    assert new_dataset(site.api, headers=key) == new_dataset(site.api, headers=key)
    refusal(post_files(site.api, headers=key, traits=None), 409)


def test_an_account_from_an_earlier_reader_is_made_again(site):
    dataset = new_dataset(site.api)
    row = owned.get(site.database, DatasetRow, LOCAL_USER, dataset)
    owned.change(site.database, row, account={"reader_version": 0, "tips": "eight"})
    assert site.api.get("/datasets").json()["items"][0]["tips"] == 8


def test_input_past_each_limit_is_refused(tmp_path, monkeypatch):
    for name, value in [("UPLOAD_BYTES", 5000), ("TIPS", 7), ("TREES", 1)]:
        monkeypatch.setenv(f"PHYLOPOWER_MAX_{name}", str(value))
    with running_site(data_dir=tmp_path) as site:
        for content, status, setting in [
            (b"x" * 100_000, 413, "UPLOAD_BYTES"),
            (b"x" * 5001, 422, "UPLOAD_BYTES"),
            (gzip.compress(b"x" * 5001), 422, "UPLOAD_BYTES"),  # read in another process
            (TREE, 422, "TIPS"),
            (TWO_TREES, 422, "TREES"),
        ]:
            response = post_files(site.api, tree=("t.nwk", content))
            assert f"PHYLOPOWER_MAX_{setting}" in refusal(response, status)["detail"]
        unannounced = iter([b" " * 2**20] * 5)
        refusal(site.api.post("/analyses", content=unannounced), 413)


def test_files_that_were_sent_without_names_are_named_by_their_roles(site):
    view = post_files(site.api, tree=TREE, traits=TRAITS).raise_for_status().json()
    assert ([file["name"] for file in view["files"]], view["matched"]) == (["tree", "traits"], 8)


def test_no_file_of_an_upload_is_ignored(site):
    for path in ("/datasets", f"/datasets/{new_dataset(site.api)}/files"):
        assert refusal(post_files(site.api, path, table=("p.csv", TRAITS)))["field"] == "table"
        twice = [("tree", ("t.nwk", TREE)), *(("traits", (name, TRAITS)) for name in "ab")]
        assert refusal(site.api.post(path, files=twice))["field"] == "traits"


def test_a_data_set_that_a_later_reader_refuses_is_still_listed_and_deletable(site, monkeypatch):
    dataset = new_dataset(site.api)
    monkeypatch.setattr(datasets, "READER_VERSION", -1)
    monkeypatch.setenv("PHYLOPOWER_MAX_UPLOAD_BYTES", "10")
    assert "MAX_UPLOAD_BYTES" in site.api.get("/datasets").json()["items"][0]["problem"]
    assert site.api.get(f"{ORIGIN}/data/{dataset}").is_success
    assert site.api.get(f"/datasets/{dataset}/files/t.nwk").content == TREE
    assert site.api.delete(f"/datasets/{dataset}").status_code == 204


def test_a_request_that_began_before_a_link_was_revoked_does_not_revive_it(site):
    dataset = new_dataset(site.api)
    revoked = site.api.put(f"/datasets/{dataset}/share").json()["share"]
    stale = owned.get(site.database, DatasetRow, LOCAL_USER, dataset)
    site.api.delete(f"/datasets/{dataset}/share")
    assert owned.share(site.database, stale, "new") == "new"
    assert owned.share(site.database, stale, "newer") == "new"
    refusal(site.api.get(f"/shared/datasets/{revoked}"), 404)


def test_many_uploads_that_wait_to_be_read_stall_no_other_request(tmp_path, monkeypatch):
    waiting, read, go_on = [], datasets._read, threading.Event()

    def slow_read(*arguments):
        waiting.append(1)
        go_on.wait(60)
        return read(*arguments)

    monkeypatch.setattr(datasets, "_read", slow_read)
    monkeypatch.setattr(common, "_TURN_SECONDS", 0)
    app = create_app(Settings(data_dir=tmp_path, workers=0, warm_up=False))
    with TestClient(app, f"{ORIGIN}/api/v1") as api, ThreadPoolExecutor(50) as pool:
        uploads = [pool.submit(new_dataset, api) for _ in range(50)]
        try:
            eventually(lambda: len(waiting) == 50, 20)
            assert api.get("/datasets").json()["total"] == 0
        finally:
            go_on.set()
        assert len({upload.result() for upload in uploads}) == 50
