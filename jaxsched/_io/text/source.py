"""Getting at a file's content, and naming the file in errors."""

import contextlib
import io
import os
import re
from collections.abc import Iterator
from typing import TypeAlias

from jaxsched._io.text import sizes
from jaxsched._model.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]
TRUNCATED = "the file ends too early; is it truncated?"


class _NamedError(InputError):
    """An error that already names its file."""


@contextlib.contextmanager
def blamed_on(source: object) -> Iterator[None]:
    """Puts the file's name before the message of an `InputError`. The innermost file wins."""
    try:
        yield
    except InputError as error:
        if isinstance(error, _NamedError) or not isinstance(source, str | os.PathLike):
            raise
        raise _NamedError(f"{os.fspath(source)}: {error}") from None


def read_bytes(path: FilePath, limit: int = sizes.FILE_BYTES) -> bytes:
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            # A pipe has no size, so it is read up to the limit.
            content = b"" if size > limit else file.read(size or limit + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    if max(size, len(content)) > limit:
        raise InputError(f"the file is larger than the limit of {limit:,} bytes")
    if not content or content.isspace():
        raise InputError("the file is empty")
    return content


def as_text(content: bytes, newline: str | None = None) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", newline=newline).read()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text: save the file as UTF-8") from None


def content_lines(text: str) -> Iterator[tuple[int, list[str]]]:
    """The number and the words of each line that is neither blank nor a `#` comment."""
    for line, match in enumerate(re.finditer(r".*\n?", text), 1):
        if words := match[0].partition("#")[0].split():
            yield line, words
