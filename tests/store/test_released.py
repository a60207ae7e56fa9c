"""What each release stored opens whole. If a test here fails, see docs/stored-formats.md.

The expected values are read from the released file itself, past all of today's code.
"""

import csv
import io
import json
import lzma
import sqlite3
from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from phylopower.version import __version__
from phylopower_store.backup import restore
from phylopower_store.database import Database
from tests.in_process import ORIGIN, running_site
from tests.processes import PASSWORD, result_of
from tests.store.make_released import RELEASED, TOKEN

FILES = sorted(path.name for path in RELEASED.glob("*.db.xz"))
TABLES = ("users", "datasets", "files", "analyses", "outputs")


@pytest.fixture(
    scope="module",
    params=[(name, sort) for name in FILES for sort in ("sqlite", "postgres")],
    ids="-".join,
)
def old(request, tmp_path_factory):
    """A server upgraded in place on SQLite, or restored into Postgres; and the rows as stored."""
    (name, sort), path = request.param, tmp_path_factory.mktemp("released") / "phylopower.db"
    path.write_bytes(lzma.decompress((RELEASED / name).read_bytes()))
    with closing(sqlite3.connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        rows = {table: connection.execute(f"SELECT * FROM {table}").fetchall() for table in TABLES}
    url = f"sqlite:///{path}"
    if sort == "postgres":
        url = request.getfixturevalue("postgres").new_database()
        with closing(Database(url)) as database:
            restore(database, path)
    with running_site(database_url=url, login="required") as site:
        api = site.client(headers={"Authorization": f"Bearer {TOKEN}"})
        yield SimpleNamespace(
            site=site, api=api, get=lambda path: api.get(path).raise_for_status(), **rows
        )


def leaves(value):
    """All values without their keys, which a later version may rename or add to."""
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return Counter(leaf for each in inner for leaf in leaves(each).elements())
    return Counter([value])


def finished(old):
    """Each finished analysis's path, with its outputs by name."""
    return {
        f"/analyses/{row['id']}": {
            each["name"]: each["content"]
            for each in old.outputs
            if each["analysis_id"] == row["id"]
        }
        for row in old.analyses
        if row["status"] == "done"
    }


def test_the_first_release_and_this_one_each_have_a_database():
    assert {"0.1.0.db.xz", f"{__version__}.db.xz"} <= set(FILES)


def test_users_keep_their_passwords_tokens_and_links(old):
    names = {user["name"] for user in old.get("/admin/users").json()}
    assert names == {user["name"] for user in old.users} - {"(local)"} == {"ada", "bo"}
    login = {"name": "ada", "password": PASSWORD}
    assert old.site.client().post("/session", json=login).json() == old.get("/me").json()
    for table in ("datasets", "analyses"):
        (row,) = [row for row in getattr(old, table) if row["share"]]
        assert old.site.api.get(f"/shared/{table}/{row['share']}").json()["id"] == row["id"]
        assert old.site.api.get(f"{ORIGIN}/shared/{table}/{row['share']}").status_code == 200
        assert old.site.api.get(f"/{table}/{row['id']}").status_code == 401


def test_data_sets_keep_their_files_and_settings(old):
    assert old.get("/datasets").json()["total"] == len(old.datasets)
    for row in old.datasets:
        view, account = old.get(f"/datasets/{row['id']}").json(), json.loads(row["account"])
        assert (view["name"], view["tips"], view["problem"]) == (row["name"], account["tips"], None)
        for key in ("reading", "paintings"):
            assert leaves(json.loads(row[key])) <= leaves(view[key])
        old.get(f"{ORIGIN}/data/{row['id']}")
    assert sum(file["role"] == "table" for file in old.files) >= 2
    for file in old.files:
        served = old.get(f"/datasets/{file['dataset_id']}/files/{file['name']}")
        assert served.content == file["content"]


def test_results_reports_and_files_are_as_they_were_written(old):
    assert len(finished(old)) >= 12
    for path, outputs in finished(old).items():
        assert old.get(f"{path}/result").content == outputs["result.json"]
        report = json.loads(outputs["report.json"])
        assert leaves(report) <= leaves(old.get(f"{path}/report").json())
        assert old.get(path).json()["verdict"] == report["verdict"]
        files = sorted(name.removeprefix("files/") for name in outputs if name.startswith("files/"))
        assert old.get(f"{path}/files").json() == files
        for name in files:
            assert old.get(f"{path}/files/{name}").content == outputs[f"files/{name}"]
        for page in (f"{ORIGIN}{path}", f"{ORIGIN}{path}/bundle.zip", f"{path}/report.html"):
            old.get(page)


def test_every_replicate_is_there(old):
    for path, outputs in finished(old).items():
        rows = list(csv.DictReader(io.StringIO(old.get(f"{path}/replicates.csv").text)))
        for index, name in enumerate(json.loads(outputs["draws.json"])):
            stored = np.load(io.BytesIO(outputs[f"draws/{index}.npy"]))
            served = [row[name] for row in rows]
            assert len(served) == len(stored)
            if labels := outputs.get(f"draws/{index}.labels.json"):
                assert served == [json.loads(labels)[code] for code in stored]
            elif stored.dtype.kind in "fi":
                numbers = [float(text.replace("NA", "nan")) for text in served]
                np.testing.assert_array_equal(numbers, stored)


def test_every_spec_is_still_accepted_and_unfinished_work_goes_on(old):
    for row in old.analyses:
        path = f"/analyses/{row['id']}"
        view = old.get(path).json()
        assert (view["name"], view["status"]) == (row["name"], row["status"])
        old.api.post("/analyses/estimate", json=view["spec"]).raise_for_status()
    paths = [f"/analyses/{row['id']}" for row in old.analyses if row["status"] != "done"]
    for path in paths:
        old.api.post(f"{path}/retry").raise_for_status()
    old.site.worker.drain()
    cancelled, queued = (result_of(old.api, path) for path in paths)
    assert cancelled == queued


def test_every_finished_analysis_can_be_rerun(old):
    for path, outputs in finished(old).items():
        rerun = old.api.post(f"{path}/rerun", json={}).raise_for_status().json()
        old.site.worker.drain()
        again, stored = result_of(old.api, f"/analyses/{rerun['id']}"), outputs["result.json"]
        old.api.delete(f"/analyses/{rerun['id']}")
        for key in ("kind", "seed", "delta"):
            assert again.get(key) == pytest.approx(json.loads(stored).get(key), abs=1e-4)


def test_stored_specs_keep_the_defaults_that_they_ran_with(old):
    for row in old.analyses:
        if row["kind"] in ("compare", "model_set", "across_trees", "species_needed", "shift_test"):
            spec, stored = old.get(f"/analyses/{row['id']}").json()["spec"], json.loads(row["spec"])
            assert spec.get("challenges", True) is (row["format"] > 1)
            if row["kind"] == "model_set" and row["format"] == 1:
                assert spec["strategy"] == stored.get("strategy", "ladder")


def test_a_rerun_keeps_its_own_reading_options_and_follows_the_data_sets(old):
    by_kind = {row["kind"]: row for row in old.analyses if row["status"] == "done"}
    for kind, thin in [("across_trees", 4), ("model_set", 3)]:
        row = by_kind[kind]
        dataset = f"/datasets/{row['dataset_id']}"
        before = old.get(dataset).json()["reading"]
        assert ("thin" in before) == (kind == "model_set")
        old.api.patch(dataset, json={"reading": {"thin": 3}}).raise_for_status()
        rerun = old.api.post(f"/analyses/{row['id']}/rerun", json={}).raise_for_status().json()
        old.api.delete(f"/analyses/{rerun['id']}")
        old.api.patch(dataset, json={"reading": before})
        assert rerun["spec"]["thin"] == thin
    sample = old.get(f"/analyses/{by_kind['across_trees']['id']}").json()
    if by_kind["across_trees"]["format"] == 1:
        assert sample["spec"]["burn_in"] == 0  # so that more replicates use the same trees


@pytest.mark.parametrize("methods", [["BAMM", "medusa"], ["medusa"]])
def test_sampling_by_clade_moves_out_of_bamms_options(tmp_path, methods):
    path, clades = tmp_path / "phylopower.db", [{"clade": ["t1"], "fraction": 0.5}]
    path.write_bytes(lzma.decompress((RELEASED / FILES[0]).read_bytes()))
    spec = {"kind": "shift_test", "methods": methods, "bamm": {"ess": 50, "clade_sampling": clades}}
    where = "WHERE kind = 'shift_test'"
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"UPDATE analyses SET spec = ? {where}", [json.dumps(spec)])
    with running_site(database_url=f"sqlite:///{path}"), closing(sqlite3.connect(path)) as reader:
        moved = json.loads(reader.execute(f"SELECT spec FROM analyses {where}").fetchone()[0])
    assert moved["bamm"] == {"ess": 50}
    assert moved.get("clade_sampling") == (clades if "BAMM" in methods else None)
