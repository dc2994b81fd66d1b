"""Text for the terminal. Nothing in it is read as markup, so users' names stay as they are."""

import contextlib
import io
import json
import os
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from rich.cells import cell_len

from jaxsched._model.display import printable
from jaxsched._model.errors import InputError

# Exit statuses. 1 is an infeasible schedule, in `check`.
BAD_INPUT, LOST_PROCESS = 2, 3
_LEFT_TO_RIGHT_MARK = "\u200e"


@contextlib.contextmanager
def opened() -> Iterator[None]:
    """Surrounds a command. A stream that was closed gets a stand-in, so that no file takes its number."""
    # Writing to the first stand-in fails, as it should; what goes to the second is dropped.
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    finally:
        # Typer prints its help by itself.
        with _writing(sys.stdout):
            pass


def say(text: str = "") -> None:
    with _writing(sys.stdout):
        print(printable(text))


def complain(kind: str, message: object) -> None:
    """A warning or an error, on standard error. If that fails, there is nowhere left to say so."""
    with contextlib.suppress(InputError), _writing(sys.stderr):
        print(printable(f"{kind}: {message}"), file=sys.stderr)


def show_table(rows: Iterable[Sequence[str]], right: Iterable[int] = ()) -> None:
    """Aligned columns; those in `right` end at the same place."""
    cells, right = [[_in_place(printable(cell)) for cell in row] for row in rows], set(right)
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (gaps[at] + cell if at in right else cell + gaps[at] for at, cell in enumerate(row))
        with _writing(sys.stdout):
            print("  ".join(padded).rstrip())


def _in_place(cell: str) -> str:
    """Hebrew or Arabic gets invisible marks around it, or a terminal would reverse the numbers beside it."""
    turns = not cell.isascii() and {"R", "AL", "AN"} & set(map(unicodedata.bidirectional, cell))
    return f"{_LEFT_TO_RIGHT_MARK}{cell}{_LEFT_TO_RIGHT_MARK}" if turns else cell


def show_json(text: str) -> None:
    """JSON is UTF-8, whatever the terminal's encoding. Its own escapes leave the names as they are."""
    lines = (printable(line, json.dumps) for line in text.split("\n"))
    with _writing(sys.stdout):
        sys.stdout.buffer.write("\n".join(lines).encode())


@contextlib.contextmanager
def _writing(stream: TextIO) -> Iterator[None]:
    """Flushes after the block, and raises `InputError` if the stream is full or closed."""
    try:
        yield
        stream.flush()
    except OSError as error:
        # Python would otherwise fail on the same text again when it exits.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        raise InputError(f"cannot write to standard output: {error.strerror}") from None
