"""Resources over time, as strips beneath a Gantt chart."""

from typing import TYPE_CHECKING

import numpy as np

from jaxsched._plot import canvas
from jaxsched._timing.usage import Usage

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def strips_beneath(figure: "Figure", chart: "Axes", heights: list[float]) -> list["Axes"]:
    """The chart, and strips with its time. `heights` are theirs."""
    grid, strips = figure.add_gridspec(len(heights), 1, height_ratios=heights), [chart]
    chart.set_subplotspec(grid[0])
    for place in range(1, len(heights)):
        strips[-1].tick_params(labelbottom=False)
        strips.append(figure.add_subplot(grid[place], sharex=chart))
    return strips


def draw_usages(strips: list["Axes"], usages: list[Usage]) -> None:
    """Stacks what each machine holds, under a line at all that there is."""
    from matplotlib.ticker import EngFormatter, MaxNLocator

    for strip, usage in zip(strips, usages, strict=False):
        held = usage.held[usage.held.any(axis=1)]
        if len(held):
            strip.stackplot(usage.moments, held, step="post", colors=[canvas.BLUE, canvas.LIGHT_BLUE], lw=0)
        if np.isfinite(there := usage.resource.capacity.sum()):
            strip.axhline(there, color="black", ls="--", lw=0.8)
        strip.set_ylabel(canvas.label(usage.resource.name, 14), fontsize=9, **canvas.LITERAL)
        strip.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 4, 5, 10], integer=True))
        strip.yaxis.set_major_formatter(EngFormatter() if usage.held.max() >= 1e4 else "{x:g}")
        strip.tick_params(axis="y", labelsize=8)
        strip.spines[["top", "right"]].set_visible(False)
