import shlex
from typing import Annotated, Literal

import pytest
import typer
from pydantic import Field
from typer.testing import CliRunner

from phylopower.analyses.kinds import KINDS
from phylopower.analyses.parsing import parse_spec
from phylopower.models.continuous.spec import ContinuousSpec
from phylopower.models.family import ModelSpec
from phylopower.schema import Schema
from phylopower_backend.cli import analyses, build
from phylopower_backend.cli.options import given_keys, parameters
from phylopower_backend.pages.snippets import command_line
from tests.checkout import example


@pytest.fixture
def spec_of(monkeypatch):
    """The spec that a command line would run."""
    monkeypatch.setattr(analyses.library, "load", lambda spec, resume: (parse_spec(spec), None))

    def read(line):
        specs = []
        monkeypatch.setattr(analyses, "_execute", lambda spec, data, **_: specs.append(spec))
        words = shlex.split(line)[1:]
        outcome = CliRunner().invoke(build(words[0]), words, catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.output
        return specs[0]

    return read


@pytest.mark.parametrize(
    ("written", "keys"),
    [
        ("OU:root=stationary:fixed.alpha=0.5", {"root": "stationary", "fixed": {"alpha": 0.5}}),
        ("OU:bounds.alpha=[0.01,20]", {"bounds": {"alpha": (0.01, 20)}}),
        ("OU:predictors=log(a):predictors=a:b", {"predictors": ["log(a)", "a:b"]}),
        ("OU:painting=OU.4", {"painting": {"column": "OU.4"}}),
        ("OU:painting.simmap=true", {"painting": {"simmap": True}}),
        (
            "OU:painting.file=C:/a.csv:painting.column=2",
            {"painting": {"file": "C:/a.csv", "column": "2"}},
        ),
        ("OU:fixed.theta[a.b]=1:fixed.alpha=2", {"fixed": {"theta[a.b]": 1, "alpha": 2}}),
        ('{"model": "OU", "name": "a, b"}', {"name": "a, b"}),
    ],
)
def test_a_model_in_a_list(spec_of, written, keys):
    spec = spec_of(f"phylopower fit --models BM,EB --model {shlex.quote(written)}")
    models = spec.model_dump(exclude_defaults=True)["models"]
    assert models == [{"model": "BM"}, {"model": "EB"}, {"model": "OU"} | keys]


def test_a_matrix_keeps_its_commas_in_a_list_of_models(spec_of):
    spec = spec_of("phylopower fit --models 'ER,custom:matrix=[[0,1],[2,0]]:states=b:states=a,ARD'")
    assert [each.model for each in spec.models] == ["ER", "custom", "ARD"]
    assert (spec.models[1].matrix, spec.models[1].states) == ([[0, 1], [2, 0]], ["b", "a"])


def test_lists_flags_objects_and_either_spelling(spec_of):
    spec = spec_of(
        "phylopower shift_power --methods medusa --tips 50,150 --asymmetry 2 --subtree_age 0.4 "
        "--calibrated --medusa regimes=yule:threshold=4"
    )
    assert (spec.tips, spec.subtree_age, spec.calibrated) == ([50, 150], [0.4], True)
    assert (spec.medusa.regimes, spec.medusa.threshold) == ("yule", 4)


AWKWARD = {
    "kind": "across_traits",
    "tree": "my tree; $(x).nwk",
    "traits": "it's.csv",
    "columns": ["length, mm", "[mass]", "-x"],
    "null": {"model": "BM"},
    "alternative": {"model": "OU", "painting": {"clades": [{"regime": "a:b=c", "tips": ["é"]}]}},
    "calibrate": False,
    "sheet": "--json",
    "separator": ",",
    "missing_values": [],
    "select_rows": {"model": "a"},
    "seed": 1,
}


@pytest.mark.parametrize("kind", [*KINDS, None])
def test_a_spec_copied_as_a_command_reads_back_the_same(spec_of, kind):
    spec = example(kind) if kind else AWKWARD
    assert spec_of(command_line(spec)) == parse_spec(spec)


@pytest.mark.parametrize("kind", KINDS)
def test_every_key_is_an_option_with_help(kind):
    command = typer.main.get_command(build(kind)).commands[kind.replace("_", "-")]
    options = {option.name: option for option in command.params}
    for key in KINDS[kind].spec.model_fields.keys() - {"kind", "tree", "traits"}:
        assert options[f"key_{key}"].help


class CountSpec(ModelSpec):
    model: Literal["Poisson"]
    root: list[int] = []  # another family has a key of this name, which is text


class TwoFamilies(Schema):
    null: Annotated[ContinuousSpec | CountSpec, Field(discriminator="model")]
    models: list[Annotated[ContinuousSpec | CountSpec, Field(discriminator="model")]]


def test_every_family_is_offered():
    for option in parameters(TwoFamilies):
        words = option.annotation.__metadata__[0].help
        assert "The models BM, OU, " in words
        assert "Poisson take the keys: model, bounds, fixed, simulate_at, name, root." in words


def test_a_model_is_read_by_its_own_family():
    options = {
        "key_null": "root=1,2:model=Poisson",
        "key_models": ["OU:root=fixed,poisson:root=[3]:fixed.rate=2"],
    }
    assert given_keys(TwoFamilies, options) == {
        "null": {"model": "Poisson", "root": ["1", "2"]},
        "models": [
            {"model": "OU", "root": "fixed"},
            {"model": "poisson", "root": [3], "fixed": {"rate": "2"}},
        ],
    }
