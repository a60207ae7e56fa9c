"""The command and an upload give the library's account of every real file, or its refusal."""

import json

import pytest

import phylopower
from phylopower_backend.cli import main
from tests.real_files import FOLDER, MANIFEST


@pytest.mark.parametrize("entry", MANIFEST, ids=lambda entry: entry["file"])
def test_one_account_by_library_command_and_upload(entry, plain_site, capsys):
    names = [entry["pairs_with"], entry["file"]] if entry["pairs_with"] else [entry["file"]]
    paths = dict(zip(("tree", "traits"), (FOLDER / name for name in names), strict=False))
    traits = ["--traits", str(paths["traits"])] if "traits" in paths else []
    with pytest.raises(SystemExit) as stopped:
        main(["inspect", str(paths["tree"]), *traits, "--json"])
    printed = capsys.readouterr()
    parts = {key: (path.name, path.read_bytes()) for key, path in paths.items()}
    response = plain_site.api.post("/datasets", files=parts)

    if entry["height"] == "n/a":
        assert (stopped.value.code, response.status_code) == (2, 422)
        assert "has no branch lengths" in printed.err
        assert "has no branch lengths" in response.json()["detail"]
    else:
        account = phylopower.inspect(**paths).to_dict()
        assert (stopped.value.code, json.loads(printed.out)) == (0, account)
        assert {key: response.json()[key] for key in account} == account
