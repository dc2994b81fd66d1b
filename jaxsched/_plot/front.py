"""A front: each objective against each other one."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxsched._model.errors import InputError
from jaxsched._model.front import Front
from jaxsched._plot import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SHAPES = "sD^vPX"
_DARK_BLUE = "#2f6690"


def plot_front(
    front: Front,
    path: str | os.PathLike[str] | None = None,
    *,
    marks: Mapping[str, Sequence[float]] | None = None,
) -> "Figure":
    """Draws two objectives as a staircase, three with one as colour, and more on parallel axes.

    Args:
        path: a `.png`, `.svg` or `.pdf` file to save it to.
        marks: other points to show, by name: each has one value for each objective.

    Returns:
        The Matplotlib figure.
    """
    if not isinstance(front, Front) or np.ndim(front.objectives) != 2:
        raise InputError("plot_front needs one Front, as pareto and dbea give")
    values = np.asarray(front.objectives, np.float64)[np.asarray(front.valid)]
    if not len(values):
        raise InputError("the front has no valid point to draw")
    others = {str(name): np.asarray(point, np.float64) for name, point in (marks or {}).items()}
    for name, point in others.items():
        if point.shape != values.shape[1:]:
            raise InputError(
                f"the mark {name!r} must have one value for each of {values.shape[1]} objectives"
            )
    others = {name: point for name, point in others.items() if np.isfinite(point).all()}
    names = [canvas.label(name, 24) for name in front.names]
    figure, axes = canvas.blank(7.5, 4.6, f"a front of {len(values)} point{'s' * (len(values) > 1)}")
    (_draw_plane if len(names) <= 3 else _draw_parallel)(axes, names, values, list(others.values()))
    if others:
        lines = axes.lines[-len(others) :]
        labels = [canvas.label(name, 24) for name in others]
        legend = figure.legend(lines, labels, loc="outside lower right", ncols=4, frameon=False, fontsize=9)
        for text in legend.get_texts():
            text.set(**canvas.LITERAL)
    return canvas.saved(figure, path)


def _draw_plane(axes: "Axes", names: list[str], values: np.ndarray, marks: list[np.ndarray]) -> None:
    x, y, *colour = values.T
    if colour:
        dots = axes.scatter(x, y, c=colour[0], s=24, cmap="viridis")
        axes.figure.colorbar(dots).set_label(names[2], **canvas.LITERAL)
    else:
        axes.step(x, y, where="post", color=canvas.LIGHT_BLUE)
        axes.plot(x, y, "o", color=_DARK_BLUE, ms=4)
    for at, point in enumerate(marks):
        axes.plot(*point[:2], _SHAPES[at % len(_SHAPES)], color=canvas.ORANGE, ms=8, mfc="none", mew=1.6)
    axes.set_xlabel(names[0], **canvas.LITERAL)
    axes.set_ylabel(names[1], **canvas.LITERAL)
    axes.ticklabel_format(useOffset=False)


def _draw_parallel(axes: "Axes", names: list[str], values: np.ndarray, marks: list[np.ndarray]) -> None:
    everything = np.vstack([values, *marks])
    least, most = everything.min(axis=0), everything.max(axis=0)
    scaled = (everything - least) / np.where(most > least, most - least, 1)
    axes.plot(scaled[: len(values)].T, color=_DARK_BLUE, lw=0.8, alpha=0.4)
    for at, point in enumerate(scaled[len(values) :]):
        axes.plot(point, marker=_SHAPES[at % len(_SHAPES)], color=canvas.ORANGE, mfc="none")
    labels = [f"{name}\n{low:.4g} to {high:.4g}" for name, low, high in zip(names, least, most, strict=True)]
    turned: dict[str, Any] = {"rotation": 90, "fontsize": 8} if len(names) > 5 else {}
    axes.set_xticks(range(len(names)), labels, **turned, **canvas.LITERAL)
    axes.set_yticks([0, 1], ["least", "most"])
    axes.grid(axis="x")
