"""A spec's keys as command-line options, and back. A new key or kind needs no code here.

A list is written with commas, or by repeating its option. An object is written as its first key's
value and then `:key=value`, as in `OU:root=stationary:fixed.alpha=0.5`. JSON works for either.
"""

import json
import re
from collections.abc import Iterator, Mapping
from inspect import Parameter
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from phylopower.analyses.kinds import KINDS
from phylopower.errors import InputError
from phylopower.io.reading import Reading

POSITIONAL = ("kind", "tree", "traits")
_COLON = re.compile(r":(?=[\w.\[\] -]+=)")  # before a key
_ALIASES = {key: [f"--{key[:-1]}"] for key in ("models", "methods", "columns", "predictors")}
_METAVARS = {int: "N", float: "NUMBER"}


def _members(annotation: Any) -> list[Any]:
    """The types that a value may have, without their constraints and without None."""
    if get_origin(annotation) is Annotated:
        return _members(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [member for inner in get_args(annotation) for member in _members(inner)]
    return [] if annotation is NoneType else [annotation]


def _bare(annotation: Any) -> Any:
    return _members(annotation)[0]


def _is_model(kind: Any) -> bool:
    return hasattr(kind, "model_fields")


def _fields(model: type[BaseModel]) -> dict[str, FieldInfo]:
    return {field.alias or name: field for name, field in model.model_fields.items()}


def _model_names(kind: Any) -> tuple[str, ...]:
    """The models of a family, if this is a family's spec."""
    field = _fields(kind).get("model") if _is_model(kind) else None
    return get_args(field.annotation) if field else ()


def _objects(annotation: Any) -> list[Any]:
    """The types of object that a key holds, alone or in a list."""
    inner = (member for each in get_args(_bare(annotation)) for member in _members(each))
    return list(filter(_is_model, [*_members(annotation), *inner]))


def _keys_help(annotation: Any) -> str:
    """Each family has models and keys of its own."""
    words = ""
    for kind in _objects(annotation):
        names = ", ".join(_model_names(kind))
        subject = f"The models {names} take the" if names else "Its"
        words += f" {subject} keys: {', '.join(_fields(kind))}."
    return words


def _metavar(kind: Any) -> str:
    if get_origin(kind) in (list, tuple):
        return f"{_metavar(_bare(get_args(kind)[0]))},..."
    if get_origin(kind) is Literal:
        return f"[{'|'.join(map(str, get_args(kind)))}]"
    if _model_names(kind):
        return "MODEL"
    return (
        "KEY=VALUE:..."
        if _is_model(kind) or get_origin(kind) is dict
        else _METAVARS.get(kind, "TEXT")
    )


def parameters(model: type[BaseModel]) -> Iterator[Parameter]:
    """An option for each key. Each defaults to None, so that the model's own default holds."""
    fields = _fields(model)
    for key in sorted(
        fields, key=lambda k: (k in Reading.model_fields, not fields[k].is_required())
    ):
        if key in POSITIONAL:
            continue
        field, flag = fields[key], key.replace("_", "-")
        kind = _bare(field.annotation)
        words = " ".join((field.description or "").split()) + _keys_help(field.annotation)
        if field.is_required():
            words += "  [required]"
        elif isinstance(field.default, str | int | float) and kind is not bool:
            words += f"  [default: {field.default}]"
        if kind is bool:
            typed: Any = Annotated[bool | None, typer.Option(f"--{flag}/--no-{flag}", help=words)]
        else:
            option = typer.Option(
                f"--{flag}", *_ALIASES.get(key, ()), help=words, metavar=_metavar(kind)
            )
            many = get_origin(kind) in (list, tuple, dict)
            typed = Annotated[list[str] | None, option] if many else Annotated[str | None, option]
        yield Parameter(f"key_{key}", Parameter.KEYWORD_ONLY, default=None, annotation=typed)


def given_keys(model: type[BaseModel], options: Mapping[str, Any]) -> dict[str, Any]:
    """The spec keys that the options from `parameters` set."""
    given = ((key, field, options.get(f"key_{key}")) for key, field in _fields(model).items())
    return {key: _parse(field.annotation, text) for key, field, text in given if text is not None}


def _parse(annotation: Any, text: Any) -> Any:
    """What cannot be parsed stays text, for the spec's model to refuse in its own words."""
    kind = _bare(annotation)
    if isinstance(text, list):
        parts = [_parse(kind, each) for each in text]
        if get_origin(kind) is dict and all(isinstance(part, dict) for part in parts):
            return _merged(parts)
        return [item for part in parts for item in (part if isinstance(part, list) else [part])]
    if kind is str or not isinstance(text, str):
        return text
    if text.startswith(("{", "[")):
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            raise InputError(f"{text!r} is not valid JSON: {error.msg}.") from None
    if get_origin(kind) in (list, tuple):
        return [_parse(get_args(kind)[0], item.strip()) for item in _items(text)]
    if _is_model(kind) or get_origin(kind) is dict:
        return _parse_object(_family(annotation, text) or kind, text)
    if get_origin(kind) is Literal:
        return next((choice for choice in get_args(kind) if str(choice) == text), text)
    return text


def _items(text: str) -> list[str]:
    """Split at the commas outside square brackets, which may be nested."""
    items: list[str] = []
    for piece in text.split(","):
        if items and items[-1].count("[") > items[-1].count("]"):
            items[-1] += f",{piece}"
        else:
            items.append(piece)
    return items


def _family(annotation: Any, text: str) -> Any:
    """The spec of the model that the text names, which knows the types of its other keys."""
    parts = {part.lower().removeprefix("model=") for part in _COLON.split(text)}
    named = (k for k in _members(annotation) for name in _model_names(k) if name.lower() in parts)
    return next(named, None)


def _merged(objects: list[dict[str, Any]]) -> dict[str, Any]:
    """The objects of a repeated option as one. A key that is given twice gets a list."""
    found: dict[str, Any] = {}
    for key, value in (item for each in objects for item in each.items()):
        both = (each if isinstance(each, list) else [each] for each in (found.get(key), value))
        found[key] = [item for items in both for item in items] if key in found else value
    return found


def _parse_object(kind: Any, text: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for part in _COLON.split(text):
        path, equals, value = part.partition("=")
        if not equals:
            if not _is_model(kind):
                raise InputError(f"Write {part!r} as KEY=VALUE.")
            path, value = next(iter(_fields(kind))), part
        key, _, rest = path.partition(".") if _is_model(kind) else (path, "", "")
        field = _fields(kind).get(key) if _is_model(kind) else None
        inner = field.annotation if field else (get_args(kind) or (str,))[-1]
        parsed = _parse(inner, f"{rest}={value}" if rest else value)
        if isinstance(parsed, dict) and isinstance(found.get(key), dict):
            parsed = found[key] | parsed
        elif get_origin(_bare(inner)) is list and isinstance(parsed, list) and key in found:
            parsed = [*found[key], *parsed]  # where a comma would start the next model
        found[key] = parsed
    return found


def with_models_by_name(spec: Mapping[str, Any]) -> dict[str, Any]:
    """The same spec, in which a model without options is its name alone."""

    def short(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(short, value))
        return value["model"] if isinstance(value, dict) and list(value) == ["model"] else value

    fields = _fields(KINDS[spec["kind"]].spec)
    models = [key for key in spec if any(map(_model_names, _objects(fields[key].annotation)))]
    return {key: short(value) if key in models else value for key, value in spec.items()}
