"""Resources over time, as strips beneath a Gantt chart."""

from typing import TYPE_CHECKING

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._model.rules import storage
from jaxsched._model.schedule import Schedule
from jaxsched._plot import canvas
from jaxsched._plot.rows import absences_of
from jaxsched._timing.usage import Usage, usage_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_STRIPS = 12


def strips_beneath(figure: "Figure", chart: "Axes", heights: list[float]) -> list["Axes"]:
    """The chart, and strips with its time. `heights` are theirs."""
    grid, strips = figure.add_gridspec(len(heights), 1, height_ratios=heights), [chart]
    chart.set_subplotspec(grid[0])
    for place in range(1, len(heights)):
        strips[-1].tick_params(labelbottom=False)
        strips.append(figure.add_subplot(grid[place], sharex=chart))
    return strips


def shown_usages(problem: Problem, plan: Schedule) -> list[Usage]:
    """The resources that the problem states, and its storage. Of many, the busiest."""
    stated = {*problem.pools, *problem.capacity, storage.NAME}
    usages = [usage for usage in usage_of(problem, plan) if usage.resource.name in stated]
    busiest = sorted(range(len(usages)), key=lambda at: -usages[at].utilisation)[:_MOST_STRIPS]
    return [usages[at] for at in sorted(busiest)]


def amount_text(amount: float) -> str:
    """Large amounts are nearly always bytes, and read as 48 G."""
    power = int(np.clip(np.log10(max(amount, 1)) // 3, 0, 5)) * (amount >= 1e4)
    return f"{amount / 1000**power:.4g} {' kMGTP'[power]}".strip()


def draw_usages(strips: list["Axes"], problem: Problem, usages: list[Usage], until: float) -> None:
    """Stacks what each machine holds, under a line at all that there is."""
    from matplotlib.ticker import MaxNLocator

    for strip, usage in zip(strips, usages, strict=False):
        held = usage.held[usage.held.any(axis=1)]
        if len(held):
            strip.stackplot(usage.moments, held, step="post", colors=[canvas.BLUE, canvas.LIGHT_BLUE], lw=0)
        if np.isfinite(there := usage.resource.capacity.sum()):
            strip.axhline(there, color="black", ls="--", lw=0.8)
        if away := absences_of(problem, usage.resource.name, until):
            strip.fill_between(*away, there, step="post", **canvas.CLOSED)
        strip.set_ylabel(
            canvas.label(usage.resource.name, 20), fontsize=9, rotation=0, ha="right", **canvas.LITERAL
        )
        strip.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 4, 5, 10], integer=True))
        strip.yaxis.set_major_formatter(lambda amount, _: amount_text(amount))
        strip.tick_params(axis="y", labelsize=8)
        strip.spines[["top", "right"]].set_visible(False)
