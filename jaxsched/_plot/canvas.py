"""What all pictures share: colours, a blank figure, users' text, and saving."""

import io
import os
import pathlib
from typing import TYPE_CHECKING, Any

from jaxsched._model.atomic import write_atomically
from jaxsched._model.display import printable
from jaxsched._model.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")
BLUE, LIGHT_BLUE, ORANGE, GREY = "#79a9d1", "#aecbe4", "#f08a3c", "#6b7280"
CLOSED: dict[str, Any] = {"facecolor": "#e5e7ebcc", "edgecolor": GREY, "hatch": "///", "linewidth": 0}
# Keeps Matplotlib from reading `$x$` as a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def blank(width: float, height: float, title: str) -> tuple["Figure", "Axes"]:
    """A figure of this many inches that pyplot does not know, so that it needs no display."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.add_subplot()
    axes.set_title(title, loc="left", **LITERAL)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def label(name: str, longest: int) -> str:
    """A name on one line, fit for XML. A long one loses its middle: names tend to differ at their ends."""
    text = printable(name)
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[-((longest - 1) // 2) :]}"


def titled(name: str | None, facts: str) -> str:
    return f"{label(name, 40)}: {facts}" if name else facts


def format_of(path: str | os.PathLike[str]) -> str:
    suffix = pathlib.PurePath(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"cannot write {path}: its name must end in one of {', '.join(SUFFIXES)}")
    return suffix[1:]


def saved(figure: "Figure", path: str | os.PathLike[str] | None) -> "Figure":
    import matplotlib

    if path is not None:
        content = io.BytesIO()
        # Text stays text, so that it can be searched and the viewer's fonts apply.
        with matplotlib.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}):
            figure.savefig(content, format=format_of(path), dpi=150)
        write_atomically(path, content.getvalue())
    return figure
