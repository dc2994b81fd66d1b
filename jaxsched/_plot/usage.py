"""Resources over time, as strips beneath a Gantt chart."""

from typing import TYPE_CHECKING

import numpy as np

from jaxsched._plot import canvas
from jaxsched._timing.usage import Usage

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def draw_usages(figure: "Figure", chart: "Axes", usages: list[Usage], heights: list[float]) -> "Axes":
    """Stacks what each machine holds, under a line at all that there is. Returns the lowest strip.

    Args:
        heights: of the chart, and then of each strip.
    """
    from matplotlib.ticker import EngFormatter, MaxNLocator

    grid, strip = figure.add_gridspec(len(heights), 1, height_ratios=heights), chart
    chart.set_subplotspec(grid[0])
    for place, usage in enumerate(usages, 1):
        strip.tick_params(labelbottom=False)
        strip, held = figure.add_subplot(grid[place], sharex=chart), usage.held[usage.held.any(axis=1)]
        if len(held):
            strip.stackplot(usage.moments, held, step="post", colors=[canvas.BLUE, canvas.LIGHT_BLUE], lw=0)
        if np.isfinite(there := usage.resource.capacity.sum()):
            strip.axhline(there, color="black", ls="--", lw=0.8)
        strip.set_ylabel(canvas.label(usage.resource.name, 14), fontsize=9, **canvas.LITERAL)
        strip.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 4, 5, 10], integer=True))
        strip.yaxis.set_major_formatter(EngFormatter() if usage.held.max() >= 1e4 else "{x:g}")
        strip.tick_params(axis="y", labelsize=8)
        strip.spines[["top", "right"]].set_visible(False)
    return strip
