"""Every kind's example gives the same result from a server as from the library."""

import time

import pytest

import phylopower
from phylopower.analyses.kinds import KINDS
from tests.checkout import EXAMPLES, example
from tests.processes import Server, result_of, submit, upload

BAMM = {"methods": ["bamm"], "replicates": 0}  # its chains make many stages


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(data_dir=tmp_path_factory.mktemp("data"), workers=2, warm_up=False) as server:
        yield server


@pytest.mark.parametrize(("kind", "keys"), [*((kind, {}) for kind in KINDS), ("shift_test", BAMM)])
def test_the_server_gives_the_librarys_result(server, kind, keys):
    spec = example(kind) | {"seed": 1} | keys
    expected = phylopower.run(EXAMPLES / f"{kind}.json", seed=1, jobs=1, **keys).to_dict()
    if files := [EXAMPLES / spec.pop(key) for key in ("tree", "traits") if key in spec]:
        spec["dataset"] = upload(server.api, *files)
    start, path = time.monotonic(), submit(server.api, **spec)
    assert result_of(server.api, path, 900) == expected
    print(f"{kind}: {time.monotonic() - start:.1f} s")
    assert server.api.get(f"{path}/replicates.csv").is_success
    assert [event for event in server.events() if event["level"] != "INFO"] == []
