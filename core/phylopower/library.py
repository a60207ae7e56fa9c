"""Analyses from Python, in this process."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from phylopower.analyses.base import Result, Spec
from phylopower.analyses.kinds import KINDS
from phylopower.analyses.parsing import parse_spec, validated
from phylopower.engine.run import Progress, execute, resumed_seed
from phylopower.errors import InputError, located
from phylopower.io.account import Account
from phylopower.io.dataset import Dataset
from phylopower.io.description import as_inspected
from phylopower.io.objects import is_path, table_source, tree_source
from phylopower.io.reading import Reading
from phylopower.io.source import Inputs, Source
from phylopower.schema import Schema

AnySpec = Mapping[str, Any] | Spec | str | os.PathLike[str]

_TIPS_AT_ONCE = 150_000  # over all threads, which then take about 400 MB


def run(
    spec: AnySpec | None = None,
    *,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
    **keys: Any,
) -> Result:
    """Run an analysis, given as a dict, a `Spec` or the path of a JSON file.

    Further keywords are spec keys, and win over the spec's own. `jobs` is the number of threads,
    by default one for each core; it never changes the numbers. `resume` names a folder that keeps
    progress, so that the same call continues an interrupted run.
    """
    parsed, data = load({} if spec is None else spec, resume=resume, **keys)
    _, plan = KINDS[parsed.kind].prepare(parsed, data)
    return execute(plan, jobs=threads(jobs, data), progress=progress, resume=resume)


def inspect(tree: Any, traits: Any = None, **reading: Any) -> Account:
    """What is read from a tree and a trait table, changed and matched."""
    options, inputs = _gather({"tree": tree, "traits": traits, **reading}, Path())
    del options["tree"], options["traits"]
    data = Dataset(inputs, validated(Reading, options))
    account = data.account()
    if account is None:
        raise InputError("There is no tree to inspect.", "tree")
    return as_inspected(account, data.trees.file)


def load(
    spec: AnySpec, folder: Path | None = None, *, resume: str | Path | None = None, **keys: Any
) -> tuple[Spec, Dataset]:
    """Validate a spec and fetch its files, which are relative to `folder` or to a spec's file."""
    if isinstance(spec, str | os.PathLike):
        folder = folder or Path(spec).parent
        # A path that is given beside a spec file is the caller's, so not relative to that file.
        keys |= {k: Path(keys[k]).absolute() for k in ("tree", "traits") if is_path(keys.get(k))}
        spec = _read_spec(Path(spec))
    elif isinstance(spec, Spec):
        spec = {key: getattr(spec, key) for key in type(spec).model_fields}
    if not isinstance(spec, Mapping):
        raise InputError('A spec is an object of keys and values, such as {"kind": "compare"}.')
    mapping, inputs = _gather({**spec, **keys}, folder or Path())
    parsed = parse_spec(mapping)
    if resume is not None and "seed" not in mapping:
        parsed.seed = resumed_seed(resume, parsed.seed)
    return parsed, Dataset(inputs, parsed)


def threads(jobs: int | None, data: Dataset) -> int:
    """Each thread needs memory in proportion to the tips, so a very large tree gets fewer."""
    jobs = cores() if jobs is None else jobs
    return min(jobs, max(_TIPS_AT_ONCE // data.tree.n_tips, 1)) if data.inputs.tree else jobs


def cores() -> int:
    """How many cores this process may use."""
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


def _read_spec(path: Path) -> Any:
    content = Source.read(path).content
    try:
        return json.loads(content, object_pairs_hook=_once_each)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not a valid JSON spec: {error}.") from None


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key '{key}' is given twice")
        found[key] = value
    return found


def _gather(spec: dict[str, Any], folder: Path) -> tuple[dict[str, Any], Inputs]:
    """Fetch what stands under `tree`, `traits` and every `file`, and leave names in its place."""
    tables: dict[str, Source] = {}

    def named(value: Any, key: str | None = None) -> Any:
        if key == "file" and value is not None:
            source = table_source(value, folder, f"table {len(tables) + 1}")
            tables[_name(value, source)] = source
            return _name(value, source)
        if isinstance(value, Schema):
            return {key: named(getattr(value, key), key) for key in type(value).model_fields}
        if isinstance(value, Mapping):
            return {key: named(inner, key) for key, inner in value.items()}
        value = value.tolist() if hasattr(value, "tolist") else value  # from NumPy or pandas
        return list(map(named, value)) if isinstance(value, list | tuple | range) else value

    given = {key: spec.pop(key) for key in ("tree", "traits") if spec.get(key) is not None}
    with located(None, "tree"):
        tree = tree_source(given["tree"], folder) if "tree" in given else None
    with located(None, "traits"):
        traits = None
        if "traits" in given:
            traits = table_source(given["traits"], folder, "traits", spec.get("decimal"))
    sources = {"tree": tree, "traits": traits}
    names = {key: _name(given[key], source) for key, source in sources.items() if source}
    return named(spec) | names, Inputs(tree, traits, tables)


def _name(given: Any, source: Source) -> str:
    return os.fspath(given) if is_path(given) else source.name
