"""The Gantt chart."""

import itertools
import math
import os
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxsched._model.display import (
    figure_text,
    names_by_machine,
    plan_of,
    processor_names_of,
    single,
    task_names_of,
)
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule, Solution
from jaxsched._plot import canvas
from jaxsched._plot.rules import draw_absences, draw_rules
from jaxsched._plot.traffic import draw_ports, draw_transfers, strip_inches
from jaxsched._plot.usage import draw_usages, strips_beneath
from jaxsched._timing.cores import lanes_of
from jaxsched._timing.sharing.simulation import traffic_under
from jaxsched._timing.usage import usage_of
from jaxsched._timing.waits import critical_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDTH = 12.0
_TALLEST_ROW, _TALLEST_CHART = 0.42, 12.0
_STRIP_INCHES, _MOST_STRIPS = 0.9, 12
_FONT_POINTS = 8
_LETTER_INCHES = 0.72 * _FONT_POINTS / 72
_LINE_INCHES = 1.5 * _FONT_POINTS / 72


def plot_gantt(
    problem: Problem, schedule: Schedule | Result, path: str | os.PathLike[str] | None = None
) -> "Figure":
    """Draws a row for each processor and a bar for each task, with the critical path marked.

    A task covers all the cores that it holds. Memory, pools and other resources are drawn beneath. The
    operations of a shop have their job's colour. With ports, it also shows transfers and the ports' load.
    Closures are hatched, setups are thin grey bars, and a red line runs from each due time that is missed.

    Args:
        path: a `.png`, `.svg` or `.pdf` file to save it to.

    Returns:
        The Matplotlib figure.
    """
    from matplotlib.patches import Patch

    problem = single(problem)
    plan = plan_of(problem, schedule)
    (tasks, processors), rows = problem.times.shape, _Rows.of(problem, plan)
    stated = problem.pools | problem.capacity
    usages = [usage for usage in usage_of(problem, plan) if usage.resource.name in stated][:_MOST_STRIPS]
    row_inches = min(_TALLEST_ROW, _TALLEST_CHART / len(rows.names))
    facts = f"makespan {figure_text(plan.makespan)}, {tasks:,} tasks"
    facts += f" on {processors:,} processors" * bool(problem.cores.any())
    heights = [row_inches * len(rows.names), *[_STRIP_INCHES] * len(usages)]
    heights += [strip_inches(problem)] if problem._ports else []
    figure, axes = canvas.blank(_WIDTH, sum(heights) + 1.4, canvas.titled(problem.name, facts))
    span = plan.makespan or 1.0
    axes.set(
        xlim=(0, span * 1.01),
        ylim=(len(rows.names) - 0.4, -0.6),
        ylabel="processor" * bool(problem.cores.any()),
    )
    _name_rows(axes, rows, row_inches)
    strips = strips_beneath(figure, axes, heights)
    draw_usages(strips[1:], usages)
    for strip, usage in zip(strips[1:], usages, strict=False):
        draw_absences(strip, problem, usage.resource.name, span)
    strips[-1].set_xlabel("time")

    jobs = _jobs(problem)
    legend: list[Any] = (
        [Patch(color=canvas.ORANGE, label="critical path"), Patch(color=canvas.BLUE, label="other tasks")]
        if jobs is None
        else [Patch(fill=False, label="critical path"), Patch(color=canvas.BLUE, label="a colour a job")]
    )
    legend += draw_rules(axes, problem, plan, rows.middle)
    if isinstance(schedule, Solution):
        legend.append(axes.axvline(schedule.lower_bound, color="black", ls=":", lw=1, label="lower bound"))
    if problem._ports:
        traffic = traffic_under(problem, plan, with_loads=True)
        legend.append(draw_transfers(axes, traffic, rows.middle))
        draw_ports(strips[-1], problem, traffic)
    figure.legend(handles=legend, loc="outside lower right", ncols=8, frameon=False, fontsize=9)
    figure.draw_without_rendering()
    inches = (plan.finish - plan.start) / span * axes.get_position().width * _WIDTH
    _draw_bars(axes, plan, rows, critical_path(problem, plan), inches, jobs)
    _name_bars(axes, problem, plan, rows, inches, row_inches)
    return canvas.saved(figure, path)


class _Rows(NamedTuple):
    """The chart's rows, each with a name and a `machine`, and its bars, each with a `task` and two rows.

    A task whose cores are not neighbours has several bars. Its tallest is at its index in `main`.
    """

    names: list[str]
    machine: np.ndarray
    task: np.ndarray
    top: np.ndarray
    bottom: np.ndarray
    main: np.ndarray

    @classmethod
    def of(cls, problem: Problem, plan: Schedule) -> "_Rows":
        lanes, machine = lanes_of(problem, plan)
        names, machines = processor_names_of(problem), names_by_machine(problem)
        shown = np.arange(len(names) * bool(problem.cores.any()), dtype=int)
        extra = len(names) + np.argsort(machine[len(names) :], kind="stable")
        labels = [*names[: len(shown)], *(machines[machine[lane]] * (len(machines) > 1) for lane in extra)]
        shown, row = np.append(shown, extra), np.zeros(len(machine), int)
        row[shown] = np.arange(len(shown))
        runs = [
            (task, run[0], run[-1])
            for task, own in enumerate(np.sort(row[held]) for held in lanes)
            for run in np.split(own, np.flatnonzero(np.diff(own) > 1) + 1)
        ]
        task, top, bottom = np.array(runs).T
        tallest = np.lexsort((top - bottom, task))
        return cls(labels, machine[shown], task, top, bottom, tallest[np.diff(task[tallest], prepend=-1) > 0])

    @property
    def middle(self) -> np.ndarray:
        """`[n]`, the height of each task's name."""
        return (self.top + self.bottom)[self.main] / 2


def _name_rows(axes: "Axes", shown: _Rows, row_inches: float) -> None:
    """Names as many rows as there is room for, and shades every other machine."""
    names = shown.names
    rows = range(0, len(names), math.ceil(_LINE_INCHES / row_inches))
    axes.set_yticks(
        rows, [canvas.label(names[row], 24) for row in rows], fontsize=_FONT_POINTS, **canvas.LITERAL
    )
    borders = np.flatnonzero(np.diff(shown.machine, prepend=-1, append=-1))
    if len(borders) <= len(names):
        for top, bottom in zip(borders[1::2], borders[2::2], strict=False):
            axes.axhspan(top - 0.5, bottom - 0.5, color="#f0f1f3", lw=0, zorder=0)


def _jobs(problem: Problem) -> np.ndarray | None:
    """`[n]`, each task's job: its own, or else that in a name `job/operation` if no edge leaves a job."""
    if problem.job is not None and np.ptp(problem.job):
        return problem.job + 1
    names = [name.rpartition("/")[0] for name in task_names_of(problem)]
    jobs = np.unique(names, return_inverse=True)[1]
    parent, child = jobs[problem.edges.T]
    return jobs if all(names) and jobs.any() and len(parent) and (parent == child).all() else None


def _draw_bars(
    axes: "Axes", plan: Schedule, rows: _Rows, path: list[int], inches: np.ndarray, jobs: np.ndarray | None
) -> None:
    """Neighbours alternate in shade, since a border would swallow a narrow bar. Jobs have a colour each."""
    from matplotlib import colormaps
    from matplotlib.collections import LineCollection, PolyCollection

    x = np.stack([plan.start, plan.finish, plan.finish, plan.start], axis=1)[rows.task]
    y = np.stack([rows.top - 0.4, rows.top - 0.4, rows.bottom + 0.4, rows.bottom + 0.4], axis=1)
    corners, middle, critical = np.stack([x, y], axis=2), rows.middle, np.isin(rows.task, path)
    by_row = np.lexsort((plan.start, middle))
    light = np.isin(rows.task, by_row[~np.isin(by_row, path)][1::2])[~critical]
    # Wide bars have neighbours of both shades, so they get a border too.
    border = np.where((rows.bottom > rows.top) & (inches[rows.task] > 0.04), 0.5, 0)[~critical]
    shades: Any = np.where(light, canvas.LIGHT_BLUE, canvas.BLUE)
    marked: Any = canvas.ORANGE
    # Critical tasks have an outline, so that even the shortest shows.
    outlines = ["#8a3d05" if wide else canvas.ORANGE for wide in inches[rows.task[critical]] > 0.04]
    if jobs is not None:
        # Steps of the golden ratio keep any number of hues apart, and light ones keep the names legible.
        colours = 0.5 + 0.5 * colormaps["hsv"](jobs[rows.task] * 0.618 % 1)
        shades, marked, outlines = colours[~critical], colours[critical], ["black"]
    axes.add_collection(
        PolyCollection(list(corners[~critical]), facecolors=shades, edgecolors="white", lw=border)
    )
    width = 0.5 if jobs is None else 1.2
    axes.add_collection(
        PolyCollection(list(corners[critical]), facecolors=marked, edgecolors=outlines, lw=width)
    )
    hops = [
        [(plan.finish[before], middle[before]), (plan.start[after], middle[after])]
        for before, after in itertools.pairwise(path)
        if middle[before] != middle[after]
    ]
    axes.add_collection(LineCollection(hops, colors="#8a3d05", lw=0.8, alpha=0.8))


def _name_bars(
    axes: "Axes", problem: Problem, plan: Schedule, rows: _Rows, inches: np.ndarray, row_inches: float
) -> None:
    tall, heights = (rows.bottom - rows.top + 1)[rows.main] * row_inches >= _LINE_INCHES, rows.middle
    for task, name in enumerate(task_names_of(problem)):
        room = int(inches[task] / _LETTER_INCHES - 0.5)
        if tall[task] and room >= min(len(name), 7):
            middle = (plan.start[task] + plan.finish[task]) / 2, heights[task]
            text = canvas.label(name, max(room, 3))
            axes.text(
                *middle, text, ha="center", va="center", size=_FONT_POINTS, in_layout=False, **canvas.LITERAL
            )
