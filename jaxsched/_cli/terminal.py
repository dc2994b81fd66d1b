"""Text for the terminal. Nothing in it is read as markup, so users' names stay as they are."""

import sys
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from jaxsched._model.display import printable

# Exit statuses. 1 is an infeasible schedule, in `check`.
BAD_INPUT, LOST_PROCESS = 2, 3


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def complain(kind: str, message: object) -> None:
    """A warning or an error, on standard error."""
    print(printable(f"{kind}: {message}"), file=sys.stderr, flush=True)


def show_table(rows: Iterable[Sequence[str]], right: Iterable[int] = ()) -> None:
    """Aligned columns; those in `right` end at the same place."""
    cells, right = [[printable(cell) for cell in row] for row in rows], set(right)
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (gaps[at] + cell if at in right else cell + gaps[at] for at, cell in enumerate(row))
        say("  ".join(padded).rstrip())


def show_json(text: str) -> None:
    """JSON is UTF-8, whatever the terminal's encoding."""
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()
