"""Files as the user gave them, and their text."""

import gzip
import io
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import charset_normalizer

from phylopower.errors import InputError, located
from phylopower.io.limits import Limits

# Trees and tables hold too little prose to tell code pages apart. So the detector gets only these
# candidates and the file's first bytes. Given more freedom, it misjudges even valid UTF-8.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_JUDGED_BYTES = 16
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_GZIP = b"\x1f\x8b"
_CHUNK = 2**20


@dataclass(frozen=True)
class Source:
    """A file as the user gave it."""

    name: str
    content: bytes = field(repr=False)
    header_row: int | None = None  # known for a table that was made from a Python object

    @staticmethod
    def read(path: Path, limits: Limits | None = None) -> "Source":
        limits = limits or Limits()
        if "\0" in str(path):
            raise InputError(f"Cannot read {str(path)!a}: no file can have that name.")
        try:
            with path.open("rb") as file, located(path.name):
                limits.check_bytes(path.stat().st_size)
                return Source(path.name, _up_to(file, limits.upload_bytes))
        except OSError as error:
            raise InputError(f"Cannot read '{path}': {error.strerror}.") from None
        except UnicodeError:
            raise InputError(f"Cannot read {str(path)!a}: this system has no such name.") from None

    def chunks(self, limits: Limits) -> Iterator[bytes]:
        """The content piece by piece, out of its gzip wrapping if it has one."""
        limits.check_bytes(len(self.content))
        file: io.BufferedIOBase = io.BytesIO(self.content)
        if self.content.startswith(_GZIP):
            file = gzip.GzipFile(fileobj=file)
        try:
            while chunk := file.read(_CHUNK):
                limits.check_bytes(file.tell(), " once unpacked")
                yield chunk
        except (EOFError, OSError, zlib.error):
            raise InputError(
                f"The gzip file is cut off or damaged, within its {len(self.content):,} bytes."
            ) from None

    def unpacked(self, limits: Limits) -> bytes:
        """The content, out of its gzip wrapping if it has one."""
        content = self.content
        limits.check_bytes(len(content))
        if content.startswith(_GZIP):
            whole = io.BytesIO()
            whole.writelines(self.chunks(limits))
            content = whole.getvalue()
        if not content or content.isspace():
            raise InputError("The file is empty.")
        return content


@dataclass(frozen=True)
class Inputs:
    tree: Source | None = None
    traits: Source | None = None
    tables: Mapping[str, Source] = field(default_factory=dict)  # by a spec's `file` value


def _up_to(file: io.BufferedIOBase, most: int) -> bytes:
    """All of a file, or enough to show that it holds more than `most` bytes."""
    content = io.BytesIO()
    while content.tell() <= most and (chunk := file.read(_CHUNK)):
        content.write(chunk)
    return content.getvalue()


def decode(content: bytes, encoding: str | None = None) -> str:
    candidates = [encoding] if encoding else _ENCODINGS
    match = charset_normalizer.from_bytes(
        content, steps=1, chunk_size=_JUDGED_BYTES, threshold=1e9, cp_isolation=candidates
    ).best()
    if match is None:
        raise InputError(f"The file is not text in the encoding '{encoding}'.", "encoding")
    return str(match)


def place(text: str, offset: int) -> str:
    """Where an editor shows this offset."""
    breaks = sum(text.count(end, 0, offset) for end in "\r\n") - text.count("\r\n", 0, offset)
    column = offset - max(text.rfind(end, 0, offset) for end in "\r\n")
    return f"line {breaks + 1:,}, column {column:,}"
