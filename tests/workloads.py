"""Analyses that take a chosen time, for tests and benchmarks of the service."""

import json
import subprocess

import numpy as np

from phylopower.analyses.kinds import KINDS
from phylopower.library import load
from tests.checkout import EXAMPLES
from tests.processes import command, submit, upload

COMPARISON = {"kind": "compare", "null": {"model": "BM"}, "alternative": {"model": "OU"}, "seed": 1}
GEOSPIZA = COMPARISON | {
    "tree": EXAMPLES / "geospiza.nwk",
    "traits": EXAMPLES / "geospiza_traits.csv",
    "trait": "wingL",
}


def random_newick(tips, rng):
    """Neighbouring clades join, round by round, at random ages."""
    clades = [(f"t{tip}", 0.0) for tip in range(tips)]
    while len(clades) > 1:
        joined = []
        for (left, a), (right, b) in zip(clades[::2], clades[1::2], strict=False):
            age = max(a, b) + rng.uniform(0.1, 1)
            joined.append((f"({left}:{age - a!r},{right}:{age - b!r})", age))
        clades = clades[2 * len(joined) :] + joined
    return clades[0][0] + ";"


def long_comparison(folder, seconds, tips=2000):
    """A spec, with its files in `folder`, of about this many estimated CPU seconds."""
    rng = np.random.default_rng(1)
    spec = COMPARISON | {"tree": folder / "tree.nwk", "traits": folder / "traits.csv"}
    spec["tree"].write_text(random_newick(tips, rng))
    rows = (f"t{tip},{value}\n" for tip, value in enumerate(rng.normal(size=tips)))
    spec["traits"].write_text("species,size\n" + "".join(rows))
    few, many = (KINDS["compare"].seconds(*load(spec, replicates=n)) for n in (10_000, 20_000))
    return spec | {"replicates": max(100, round(10_000 * (1 + (seconds - few) / (many - few))))}


def for_server(api, spec):
    """The same spec with its files uploaded."""
    keys = {key: value for key, value in spec.items() if key not in ("tree", "traits")}
    return keys | {"dataset": upload(api, spec["tree"], spec["traits"])}


def send(api, spec):
    return submit(api, **for_server(api, spec))


def commands_result(spec, folder, *options):
    """What `phylopower run` prints, with the files named as a server names them."""
    names = {key: spec[key].name for key in ("tree", "traits")}
    for key, name in names.items():
        (folder / name).write_bytes(spec[key].read_bytes())
    (folder / "spec.json").write_text(json.dumps(spec | names))
    arguments = command("run", folder / "spec.json", "--json", *options)
    return json.loads(subprocess.run(arguments, capture_output=True, check=True).stdout)
