"""What clients are shown of data sets and analyses."""

import json
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AfterValidator, ConfigDict, JsonValue, StringConstraints

from phylopower.io.account import Account
from phylopower.report.document import Block
from phylopower.schema import Schema
from phylopower.trees.tree import Ultrametric
from phylopower_store.tables import Role, Status

Item = TypeVar("Item")

NAME_LENGTH = 200


def _storable(value: dict[str, JsonValue]) -> dict[str, JsonValue]:
    try:
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise ValueError("It holds text that is not valid Unicode.") from None
    return value


Name = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=NAME_LENGTH, pattern=r"^[^\x00-\x1f]*$"
    ),
]
JsonObject = Annotated[dict[str, JsonValue], AfterValidator(_storable)]


class Page(Schema, Generic[Item]):
    items: list[Item]
    """The newest first."""
    total: int
    """How many items there are on all pages."""
    limit: int
    offset: int


class FileView(Schema):
    model_config = ConfigDict(from_attributes=True)

    role: Role
    name: str
    size: int
    sha256: str


class DatasetView(Account):
    """A data set, and what `phylopower inspect` shows of it."""

    model_config = ConfigDict(extra="ignore")

    id: str
    name: str
    created: datetime
    version: int
    """Rises with each change of its files, reading options or paintings."""
    files: list[FileView]
    reading: dict[str, Any]
    """The reading options by which its analyses read the files."""
    paintings: dict[str, Any]
    """Saved paintings, by name."""
    share: str | None
    """The secret of its read-only link, if it has one."""
    problem: str | None
    """Why the files cannot be read with these options. The figures are then null."""
    problem_field: str | None

    trees: int | None = None  # type: ignore[assignment]
    tips: int | None = None  # type: ignore[assignment]
    height: float | None = None  # type: ignore[assignment]
    total_length: float | None = None  # type: ignore[assignment]
    ultrametric: Ultrametric | None = None  # type: ignore[assignment]


class AnalysisView(Schema):
    id: str
    name: str
    kind: str
    dataset: str | None
    spec: dict[str, Any]
    """As submitted, with its seed and reading options. It can be submitted again as it is."""
    status: Status
    label: str
    """What is being done now."""
    progress: float
    """From 0 to 1."""
    seconds_left: float | None
    """An estimate from the recent pace, while it runs and is not compiling."""
    preview: list[Block]
    """Partial results, as blocks of a report."""
    verdict: str | None
    error: str | None
    """Why it failed."""
    error_field: str | None
    share: str | None
    """The secret of its read-only link, if it has one."""
    created: datetime
    started: datetime | None
    finished: datetime | None


class TimeEstimate(Schema):
    seconds: float
    """On the workers that are alive now, if nobody else is using them."""
    cpu_seconds: float
    workers: int
