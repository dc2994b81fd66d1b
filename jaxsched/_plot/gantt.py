"""The Gantt chart."""

import itertools
import math
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxsched._model.display import figure_text, plan_of, processor_names_of, single, task_names_of
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule, Solution
from jaxsched._plot import canvas
from jaxsched._timing.waits import critical_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDTH = 12.0
_TALLEST_ROW, _TALLEST_CHART = 0.42, 12.0
_FONT_POINTS = 8
_LETTER_INCHES = 0.72 * _FONT_POINTS / 72
_LINE_INCHES = 1.5 * _FONT_POINTS / 72


def plot_gantt(
    problem: Problem, schedule: Schedule | Result, path: str | os.PathLike[str] | None = None
) -> "Figure":
    """Draws a row for each processor and a bar for each task, with the critical path marked.

    Args:
        path: a `.png`, `.svg` or `.pdf` file to save it to.

    Returns:
        The Matplotlib figure.
    """
    from matplotlib.patches import Patch

    problem = single(problem)
    plan = plan_of(problem, schedule)
    tasks, processors = problem.times.shape
    row_inches = min(_TALLEST_ROW, _TALLEST_CHART / processors)
    facts = f"makespan {figure_text(plan.makespan)}, {tasks:,} tasks on {processors:,} processors"
    figure, axes = canvas.blank(_WIDTH, row_inches * processors + 1.4, canvas.titled(problem.name, facts))
    span = plan.makespan or 1.0
    axes.set(xlim=(0, span * 1.01), ylim=(processors - 0.4, -0.6), xlabel="time", ylabel="processor")
    _name_rows(axes, problem, row_inches)

    legend: list[Any] = [
        Patch(color=canvas.ORANGE, label="critical path"),
        Patch(color=canvas.BLUE, label="other tasks"),
    ]
    if isinstance(schedule, Solution):
        legend.append(axes.axvline(schedule.lower_bound, color="black", ls=":", lw=1, label="lower bound"))
    figure.legend(handles=legend, loc="outside lower right", ncols=3, frameon=False, fontsize=9)
    figure.draw_without_rendering()
    inches = (plan.finish - plan.start) / span * axes.get_position().width * _WIDTH
    _draw_bars(axes, plan, critical_path(problem, plan), inches)
    if row_inches >= _LINE_INCHES:
        _name_bars(axes, problem, plan, inches)
    return canvas.saved(figure, path)


def _name_rows(axes: "Axes", problem: Problem, row_inches: float) -> None:
    """Names as many rows as there is room for, and shades every other machine."""
    names = processor_names_of(problem)
    rows = range(0, len(names), math.ceil(_LINE_INCHES / row_inches))
    axes.set_yticks(
        rows, [canvas.label(names[row], 24) for row in rows], fontsize=_FONT_POINTS, **canvas.LITERAL
    )
    borders = np.flatnonzero(np.diff(problem.machine, prepend=-1, append=-1))
    if len(borders) <= len(names):
        for top, bottom in zip(borders[1::2], borders[2::2], strict=False):
            axes.axhspan(top - 0.5, bottom - 0.5, color="#f0f1f3", lw=0, zorder=0)


def _draw_bars(axes: "Axes", plan: Schedule, path: list[int], inches: np.ndarray) -> None:
    """Neighbours alternate in shade, since a border would swallow a narrow bar."""
    from matplotlib.collections import LineCollection, PolyCollection

    x = np.stack([plan.start, plan.finish, plan.finish, plan.start], axis=1)
    y = plan.processor[:, None] + np.array([[-0.4, -0.4, 0.4, 0.4]])
    corners = np.stack([x, y], axis=2)
    by_row = np.lexsort((plan.start, plan.processor))
    others = by_row[~np.isin(by_row, path)]
    axes.add_collection(
        PolyCollection(list(corners[others]), facecolors=[canvas.BLUE, canvas.LIGHT_BLUE], lw=0)
    )
    # Critical tasks have an outline, so that even the shortest shows.
    outlines = ["#8a3d05" if wide else canvas.ORANGE for wide in inches[path] > 0.04]
    axes.add_collection(
        PolyCollection(list(corners[path]), facecolors=canvas.ORANGE, edgecolors=outlines, lw=0.5)
    )
    hops = [
        [(plan.finish[before], plan.processor[before]), (plan.start[after], plan.processor[after])]
        for before, after in itertools.pairwise(path)
        if plan.processor[before] != plan.processor[after]
    ]
    axes.add_collection(LineCollection(hops, colors="#8a3d05", lw=0.8, alpha=0.8))


def _name_bars(axes: "Axes", problem: Problem, plan: Schedule, inches: np.ndarray) -> None:
    for task, name in enumerate(task_names_of(problem)):
        room = int(inches[task] / _LETTER_INCHES - 0.5)
        if room >= min(len(name), 7):
            middle = (plan.start[task] + plan.finish[task]) / 2, plan.processor[task]
            text = canvas.label(name, max(room, 3))
            axes.text(
                *middle, text, ha="center", va="center", size=_FONT_POINTS, in_layout=False, **canvas.LITERAL
            )
