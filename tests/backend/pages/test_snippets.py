from unittest.mock import Mock

import pytest

from phylopower import library
from phylopower.analyses.kinds import KINDS
from phylopower.analyses.parsing import parse_spec
from phylopower_backend.pages.snippets import python_call
from tests.checkout import example

AWKWARD = {
    "kind": "power_curve",
    "traits": 'it\'s "a"\\n' + " long name" * 12 + ".csv",
    "null": {"model": "BM"},
    "alternative": {"model": "OU", "name": "')\nraise SystemExit #"},
    "select_rows": {"model": "a"},
    "seed": 1,
}


@pytest.mark.parametrize("kind", [*KINDS, None])
def test_a_spec_copied_as_python_reads_back_the_same(kind, monkeypatch):
    spec = {"seed": 1} | (example(kind) if kind else AWKWARD)
    monkeypatch.setattr(library, "load", load := Mock(side_effect=StopIteration))
    with pytest.raises(StopIteration):
        exec(python_call(spec), {})
    keys = dict(load.call_args.kwargs)
    del keys["resume"]
    assert parse_spec(keys) == parse_spec(spec)


def test_files_come_first_and_a_plain_model_is_its_name():
    spec = {"kind": "fit", "models": [{"model": "BM"}], "tree": "t.nwk", "traits": "t.csv"}
    assert "phylopower.fit(\n    't.nwk',\n    't.csv',\n    models=['BM'],\n)" in python_call(spec)
