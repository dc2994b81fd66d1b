"""Transfers and the ports' load, on and beneath a Gantt chart."""

from typing import TYPE_CHECKING

import numpy as np

from jaxsched._model.display import names_by_machine
from jaxsched._model.problem import Problem
from jaxsched._plot import canvas
from jaxsched._timing.sharing.simulation import Simulated

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import LineCollection

_MOST_LINES, _MOST_NAMES, _STRETCHES = 400, 16, 1500
_PORT_INCHES, _MOST_INCHES = 0.16, 2.6


def strip_inches(problem: Problem) -> float:
    return min(2 * len(problem.port) * _PORT_INCHES, _MOST_INCHES)


def draw_transfers(axes: "Axes", traffic: Simulated, heights: np.ndarray) -> "LineCollection":
    """The longest ones, each as a line from its parent's end to where and when it arrives.

    Args:
        heights: `[n]`, of each task's bar.
    """
    from matplotlib.collections import LineCollection

    parent, child = (np.array(tasks, int) for tasks in traffic.transfers[:2])
    ends = [[traffic.schedule.finish[parent], heights[parent]], [traffic.ends, heights[child]]]
    lines = np.transpose(ends, (2, 0, 1))
    longest = lines[np.argsort(lines[:, 0, 0] - lines[:, 1, 0])[:_MOST_LINES]]
    label = "transfers" if len(longest) == len(lines) else f"the {_MOST_LINES} longest transfers"
    drawn = LineCollection(list(longest), colors="#374151", lw=0.5, alpha=0.45, label=label, zorder=3)
    axes.add_collection(drawn, autolim=False)
    return drawn


def draw_ports(strip: "Axes", problem: Problem, traffic: Simulated) -> None:
    """Two rows for each machine, which are the darker the more of its port is in use."""
    moments, loads = (np.array(column) for column in zip(*traffic.loads, strict=True))
    machines, names = len(problem.port), names_by_machine(problem)
    rows = np.arange(2 * machines).reshape(2, -1).T.ravel()
    # The mean over equal stretches, since many loads last less than a pixel.
    carried = np.vstack([0 * loads[:1], (loads[:-1] * np.diff(moments)[:, None]).cumsum(axis=0)])
    borders = np.linspace(0, moments[-1] or 1, _STRETCHES + 1)
    rates = np.array([np.diff(np.interp(borders, moments, carried[:, row])) for row in rows]) / borders[1]
    shares = rates / np.repeat(problem.port, 2)[:, None]
    extent = 0, borders[-1], len(rows) - 0.5, -0.5
    limits = strip.get_xlim()
    strip.imshow(
        shares, cmap="Greys", vmin=0, vmax=1.3, aspect="auto", interpolation="nearest", extent=extent
    )
    labels = [
        f"{canvas.label(names.get(at, ''), 16)} {way}" for at in range(machines) for way in ("out", "in")
    ]
    shown = range(0, len(rows), -(-len(rows) // _MOST_NAMES))
    strip.set_yticks(shown, [labels[row] for row in shown], fontsize=7, **canvas.LITERAL)
    strip.set_ylabel("ports in use", fontsize=9)
    strip.set_xlim(limits)
