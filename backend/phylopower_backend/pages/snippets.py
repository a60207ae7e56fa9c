"""What a form offers to copy: its spec, and the command and the Python script that run it."""

import json
import re
import shlex
from collections.abc import Mapping
from pprint import pformat
from typing import Any

from phylopower.analyses.kinds import KINDS
from phylopower_backend.cli.options import POSITIONAL, with_models_by_name

_LONGEST_COMMAND = 100_000  # bytes; Linux passes no argument of over 128 KiB


def snippets(spec: Mapping[str, Any]) -> dict[str, str]:
    """Three ways to run a spec in the folder that holds its files."""
    command = command_line(spec)
    if len(command.encode()) > _LONGEST_COMMAND:
        command = (
            "# Too long for a command. Save the spec as spec.json, then:\nphylopower run spec.json"
        )
    return {
        "spec": json.dumps(spec, indent=2, ensure_ascii=False),
        "command": command,
        "python": python_call(spec),
    }


def command_line(spec: Mapping[str, Any]) -> str:
    """The shell command that runs this spec."""
    paths = [spec[key] for key in POSITIONAL[1:] if key in spec]
    words = ["phylopower", spec["kind"].replace("_", "-")]
    words += [f"./{path}" if path.startswith("-") else path for path in paths]
    for key, value in with_models_by_name(spec).items():
        flag = key.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif key not in POSITIONAL and value is not None:
            words += [f"--{flag}", _option_value(value)]
    return shlex.join(words)


def _option_value(value: Any) -> str:
    """The short form where it plainly reads back the same, and otherwise JSON."""
    if not isinstance(value, list | dict):
        return str(value)
    items = value if isinstance(value, list) else [value]
    short = items and all(re.fullmatch(r"[\w.+-]+", str(item)) for item in items)
    return ",".join(map(str, items)) if short else json.dumps(value, ensure_ascii=False)


def python_call(spec: Mapping[str, Any]) -> str:
    """The spec must be valid, since its kind and its keys are written as code."""
    kind, keys = KINDS[spec["kind"]], with_models_by_name(spec)
    data = [key for key in POSITIONAL[1:] if key in keys and getattr(kind, key) != "unused"]
    arguments = [_argument("" if "tree" in data else f"{key}=", keys[key]) for key in data]
    arguments += [_argument(f"{k}=", value) for k, value in keys.items() if k not in POSITIONAL]
    return (
        f"import phylopower\n\nresult = phylopower.{kind.name}(\n{''.join(arguments)})\n"
        "print(result.report().verdict)"
    )


def _argument(start: str, value: Any) -> str:
    start = f"    {start}"
    return start + pformat(value, sort_dicts=False).replace("\n", "\n" + " " * len(start)) + ",\n"
