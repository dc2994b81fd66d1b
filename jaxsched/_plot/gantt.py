"""The Gantt chart as a picture."""

import itertools
import math
import os
import re
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxsched._model.display import plan_of, single, task_titles_of, time_text
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule, Solution
from jaxsched._objectives.wording import title_words
from jaxsched._plot import canvas
from jaxsched._plot.axis import set_time_axis
from jaxsched._plot.rows import Boxes, Rows, colours_of, marks_of, numbered_groups
from jaxsched._plot.traffic import draw_ports, draw_transfers, strip_inches
from jaxsched._plot.usage import draw_usages, shown_usages, strips_beneath
from jaxsched._timing.sharing.simulation import traffic_under
from jaxsched._timing.waits import critical_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDTHS, _INCHES_A_BAR = (12.0, 20.0), 0.45
_MACHINE_ROW, _TASK_ROW, _TALLEST_CHART = 0.55, 0.2, 16.0
_STRIP_INCHES = 0.8
_MOST_ACTIVITIES, _MOST_IN_LEGEND, _MOST_LABELS = 150, 24, 1500
_FONT_POINTS = 8, 6.5
_LETTER, _LINE = 0.62 / 72, 1.25 / 72
_RED = "#b91c1c"
# For each kind of mark: how far it reaches above and below its row's middle, and its style.
_MARKS: dict[str, tuple[float, float, dict[str, Any]]] = {
    "setup": (-0.2, 0.2, {"facecolor": canvas.GREY, "linewidth": 0}),
    "also held": (
        -0.4,
        0.4,
        {"facecolor": "white", "edgecolor": canvas.GREY, "hatch": "...", "linewidth": 0.5},
    ),
    "closed": (-0.5, 0.5, canvas.CLOSED),
    "due": (0.2, 0.5, {"facecolor": "black", "edgecolor": "black", "linewidth": 1}),
    "late": (0.43, 0.49, {"facecolor": _RED, "edgecolor": _RED, "linewidth": 0.3}),
}


def plot_gantt(
    problem: Problem,
    schedule: Schedule | Result,
    path: str | os.PathLike[str] | None = None,
    *,
    by: str | None = None,
) -> "Figure":
    """Draws a bar for each task, coloured by its job or rule, with the critical path marked.

    A task covers all the cores that it holds. Memory, pools and storage are drawn beneath. With ports, it
    also shows transfers and the ports' load. Closures are hatched, setups are thin grey bars, and a red line
    runs from each due time that is missed.

    Args:
        path: a `.png`, `.svg` or `.pdf` file to save it to.
        by: "machine" for a row for each processor that is used, or "activity" for one for each task. That
            is the default for a project without machines, of up to 150 tasks.

    Returns:
        The Matplotlib figure.
    """
    problem = single(problem)
    plan = plan_of(problem, schedule)
    if by not in (None, "machine", "activity"):
        raise InputError(f'by must be "machine" or "activity", but is {by!r}')
    by_task = by == "activity" or (not by and not problem.cores.any() and len(plan.start) <= _MOST_ACTIVITIES)
    rows, usages = (
        (Rows.by_activity if by_task else Rows.by_machine)(problem, plan),
        shown_usages(problem, plan),
    )
    row_inches = min(_TASK_ROW if by_task else _MACHINE_ROW, _TALLEST_CHART / len(rows.names))
    width = float(np.clip(_INCHES_A_BAR * np.bincount(rows.top).max(), *_WIDTHS))
    heights = [max(row_inches * len(rows.names), 0.8), *[_STRIP_INCHES] * len(usages)]
    heights += [strip_inches(problem)] if problem._ports else []
    figure, axes = canvas.blank(
        width, sum(heights) + 1.6, canvas.titled(problem.name, title_words(problem, plan, schedule))
    )
    span = plan.makespan or 1.0
    axes.set(xlim=(0, span * 1.01), ylim=(len(rows.names) - 0.4, -0.6))
    _name_rows(axes, rows, row_inches)
    strips = strips_beneath(figure, axes, heights)
    draw_usages(strips[1:], problem, usages, span)
    set_time_axis(strips[-1], problem, span, width - 2)

    groups, group = numbered_groups(problem)
    colours = colours_of(len(groups)) if len(groups) > 1 else None
    legend = _legend(groups, colours)
    legend += (_draw_marks(axes, name, boxes) for name, boxes in marks_of(problem, plan, rows).items())
    if isinstance(schedule, Solution) and schedule.objective_name == "makespan" and not schedule.optimal:
        label = f"no plan ends before {time_text(problem, schedule.lower_bound)}"
        legend.append(axes.axvline(schedule.lower_bound, color="black", ls=":", lw=1, label=label))
    if problem._ports:
        traffic = traffic_under(problem, plan, with_loads=True)
        legend.append(draw_transfers(axes, traffic, rows.middle))
        draw_ports(strips[-1], problem, traffic)
    labels = [handle.get_label() for handle in legend]
    columns = int(width / (0.6 + 9 * _LETTER * max(map(len, labels))))
    shown = figure.legend(
        legend, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=9
    )
    for text in shown.get_texts():
        text.set(**canvas.LITERAL)
    figure.draw_without_rendering()
    inches = (plan.finish - plan.start) / span * axes.get_position().width * width
    _draw_bars(
        axes, plan, rows, critical_path(problem, plan), inches, None if colours is None else colours[group]
    )
    if not by_task:
        _name_bars(axes, problem, plan, rows, inches, row_inches)
    return canvas.saved(figure, path)


def _legend(groups: list[str], colours: np.ndarray | None) -> list[Any]:
    from matplotlib.patches import Patch

    if colours is None:
        return [
            Patch(color=canvas.ORANGE, label="critical path"),
            Patch(color=canvas.BLUE, label="other tasks"),
        ]
    named = [
        (canvas.label(name or "others", 22), colour) for name, colour in zip(groups, colours, strict=True)
    ]
    named = (
        named
        if len(named) <= _MOST_IN_LEGEND
        else [(f"a colour for each of {len(named):,} groups", colours[0])]
    )
    return [
        *(Patch(color=colour, label=name) for name, colour in named),
        Patch(fill=False, label="critical path"),
    ]


def _name_rows(axes: "Axes", shown: Rows, row_inches: float) -> None:
    """Names as many rows as there is room for, and shades every other section."""
    names, points = shown.names, _FONT_POINTS[row_inches < _FONT_POINTS[0] * _LINE]
    rows = range(0, len(names), math.ceil(1.1 * points * _LINE / row_inches))
    axes.set_yticks(rows, [canvas.label(names[row], 36) for row in rows], fontsize=points, **canvas.LITERAL)
    borders = np.flatnonzero(np.diff(shown.section, prepend=-1, append=-1))
    if len(borders) <= len(names):
        for top, bottom in zip(borders[1::2], borders[2::2], strict=False):
            axes.axhspan(top - 0.5, bottom - 0.5, color="#f0f1f3", lw=0, zorder=0)


def _draw_marks(axes: "Axes", name: str, boxes: Boxes) -> Any:
    """Returns what stands for them in the legend."""
    from matplotlib.collections import PolyCollection
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    (above, below, style), (row, left, right) = _MARKS[name], boxes
    x, y = np.stack([left, right, right, left], axis=1), row[:, None] + np.array([above, above, below, below])
    axes.add_collection(PolyCollection(list(np.stack([x, y], axis=2)), zorder=1.5, **style), autolim=False)
    if name in ("due", "late"):
        shape: Any = {"marker": "|", "ls": ""} if name == "due" else {}
        return Line2D([], [], color=style["edgecolor"], label=name, **shape)
    return Patch(label=name, **style)


def _draw_bars(
    axes: "Axes", plan: Schedule, rows: Rows, path: list[int], inches: np.ndarray, colours: np.ndarray | None
) -> None:
    """Without `[n, 3]` colours, neighbours alternate in shade, since a border would swallow a narrow bar."""
    from matplotlib.collections import LineCollection, PolyCollection

    x = np.stack([plan.start, plan.finish, plan.finish, plan.start], axis=1)[rows.task]
    y = np.stack([rows.top - 0.4, rows.top - 0.4, rows.bottom + 0.4, rows.bottom + 0.4], axis=1)
    corners, middle, critical = np.stack([x, y], axis=2), rows.middle, np.isin(rows.task, path)
    by_row, is_wide = np.lexsort((plan.start, middle)), inches[rows.task] > 0.04
    light = np.isin(rows.task, by_row[~np.isin(by_row, path)][1::2])[~critical]
    shades: Any = np.where(light, canvas.LIGHT_BLUE, canvas.BLUE)
    marked: Any = canvas.ORANGE
    # Critical tasks have an outline, so that even the shortest shows.
    outlines = ["#8a3d05" if wide else canvas.ORANGE for wide in is_wide[critical]]
    if colours is not None:
        shades, marked, outlines = colours[rows.task][~critical], colours[rows.task][critical], ["black"]
    border = np.where(is_wide, 0.5, 0)[~critical]
    axes.add_collection(
        PolyCollection(list(corners[~critical]), facecolors=shades, edgecolors="white", lw=border)
    )
    width = 0.5 if colours is None else 1.1
    axes.add_collection(
        PolyCollection(list(corners[critical]), facecolors=marked, edgecolors=outlines, lw=width)
    )
    hops = [
        [(plan.finish[before], middle[before]), (plan.start[after], middle[after])]
        for before, after in itertools.pairwise(path)
        if middle[before] != middle[after]
    ]
    axes.add_collection(LineCollection(hops, colors="#8a3d05", lw=0.8, alpha=0.6))
    if len(moments := np.flatnonzero(plan.start == plan.finish)):
        axes.plot(plan.start[moments], middle[moments], "D", color="black", ms=3, clip_on=False)


def _name_bars(
    axes: "Axes", problem: Problem, plan: Schedule, rows: Rows, inches: np.ndarray, row_inches: float
) -> None:
    """Each bar gets the longest form of its name that fits, lying or standing."""
    heights, middle = 0.8 * (rows.bottom - rows.top + 1)[rows.main] * row_inches, rows.middle
    titles, (groups, group) = task_titles_of(problem), numbered_groups(problem)
    for task in np.argsort(-inches)[:_MOST_LABELS]:
        sides = (inches[task], heights[task], 0), (heights[task], inches[task], 90)
        forms = itertools.product(_forms(titles[task], groups[group[task]]), _FONT_POINTS, sides)
        for text, points, (along, across, angle) in forms:
            if across >= points * _LINE and along >= (len(text) + 0.5) * points * _LETTER:
                place = (plan.start[task] + plan.finish[task]) / 2, middle[task]
                style: dict[str, Any] = {"ha": "center", "va": "center", "in_layout": False} | canvas.LITERAL
                axes.text(*place, text, size=points, rotation=angle, **style)
                break


def _forms(title: str, group: str) -> list[str]:
    """The whole name and shorter ones. An operation is known by its job, and a rule's task by its sample."""
    rest = title.removeprefix(group).strip(" _-:/()") if group else ""
    short = [group] if title.startswith(f"{group}/") else [rest, *re.findall(r"[^\W_]*\d+$", title)]
    forms = [canvas.label(title, 40), *(canvas.label(one, 16) for one in short if one)]
    return [*forms[:1], canvas.label(title, 16), *forms[1:], canvas.label(title, 8)]
