"""The task graph, in layers from top to bottom."""

import os
from typing import TYPE_CHECKING

import numpy as np

from jaxsched._model.display import single, task_titles_of
from jaxsched._model.problem import Problem
from jaxsched._model.shape import depths
from jaxsched._plot import canvas

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDTH = 12.0
_MOST_NAMED_LAYERS = 24
_LETTER_INCHES = 0.075


def plot_graph(problem: Problem, path: str | os.PathLike[str] | None = None) -> "Figure":
    """Draws each task below its parents: by name where there is room, else as a dot sized by its time.

    Args:
        path: a `.png`, `.svg` or `.pdf` file to save it to.

    Returns:
        The Matplotlib figure.
    """
    from matplotlib.collections import LineCollection

    problem = single(problem)
    depth, names = depths(problem), task_titles_of(problem)
    widths = np.bincount(depth)
    points = np.stack([_across(problem.edges, depth, widths), depth], axis=1)
    facts = f"{len(names):,} tasks, {len(problem.edges):,} edges, running from top to bottom"
    width = float(np.clip(1.6 * widths.max(), 8, _WIDTH))
    height = float(np.clip(0.7 * len(widths) + 0.6, 2.5, 12))
    figure, axes = canvas.blank(width, height, canvas.titled(problem.name, facts))
    axes.set(xlim=(0, 1), ylim=(len(widths) - 0.5, -0.5))
    axes.set_axis_off()
    faintness = float(np.clip(12 / np.sqrt(len(problem.edges) + 1), 0.06, 0.8))
    axes.add_collection(
        LineCollection(list(points[problem.edges]), colors=canvas.GREY, lw=0.7, alpha=faintness)
    )

    room = (width / widths / _LETTER_INCHES - 3).astype(int)[depth]
    named = (room >= np.minimum([len(name) for name in names], 9)) & (len(widths) <= _MOST_NAMED_LAYERS)
    box = {"boxstyle": "round", "facecolor": canvas.LIGHT_BLUE, "linewidth": 0}
    for task in np.flatnonzero(named):
        text = canvas.label(names[task], int(np.clip(room[task], 3, 40)))
        x, y = points[task]
        axes.text(x, y, text, ha="center", va="center", size=8, bbox=box, in_layout=False, **canvas.LITERAL)
    time = problem.times.min(axis=1)
    areas = 5 + 70 * time / (time.max() or 1)
    axes.scatter(points[~named, 0], points[~named, 1], s=areas[~named], color="#3977ad", lw=0, zorder=2)
    return canvas.saved(figure, path)


def _across(edges: np.ndarray, depth: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """`[n]` in (0, 1). To cross few edges, each layer is sorted by where its tasks' neighbours are."""
    first_of_layer = (widths.cumsum() - widths)[depth]

    def spread(key: np.ndarray) -> np.ndarray:
        return (np.argsort(np.lexsort((key, depth))) - first_of_layer + 0.5) / widths[depth]

    x = spread(np.arange(len(depth)))
    # Parents, children and both in turn; parents last, so that the picture reads downwards.
    both = np.concatenate([edges, edges[:, ::-1]])
    for pairs in [edges[:, ::-1], both, edges] * 6 + [edges] * 6:
        pull = np.bincount(pairs[:, 1], x[pairs[:, 0]], len(x)) + 0.01 * x
        x = spread(pull / (np.bincount(pairs[:, 1], minlength=len(x)) + 0.01))
    return x
