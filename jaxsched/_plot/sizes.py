"""The makespan against a machine's cores."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from jaxsched._model.display import figure_text
from jaxsched._model.errors import InputError
from jaxsched._model.sizing import Sizing
from jaxsched._plot import canvas

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_sizes(
    sizing: Sizing,
    path: str | os.PathLike[str] | None = None,
    *,
    _amount_text: Callable[[float], str] = figure_text,
) -> "Figure":
    """Draws a line for each amount of memory, with the lower bounds dotted, the knee and the deadline.

    Args:
        path: a `.png`, `.svg` or `.pdf` file to save it to.

    Returns:
        The Matplotlib figure.
    """
    if not isinstance(sizing, Sizing) or not (knee := sizing.knee) or not knee.problem:
        raise InputError("plot_sizes needs what size gives, with a size that fits")
    figure, axes = canvas.blank(7.5, 4.4, canvas.titled(knee.problem.name, "the makespan on each size"))
    longest, scale = max(one.makespan or 0 for one in sizing.sizes), knee.problem.timescale
    factor, unit = scale.display(longest) if scale else (1.0, "")
    fitting = [one for one in sizing.sizes if one.solution]
    for memory in sorted({one.memory for one in fitting}, key=lambda amount: amount or 0):
        own = [(one.cores, one.makespan, one.lower_bound) for one in fitting if one.memory == memory]
        cores, makespans, bounds = (np.array(own) * [1, factor, factor]).T
        (line,) = axes.plot(cores, makespans, "-o", label="plan" if memory is None else _amount_text(memory))
        axes.plot(cores, bounds, ":", color=line.get_color(), lw=1)
    axes.plot([], [], ":", color="black", lw=1, label="lower bound")
    axes.plot(
        [knee.cores], [factor * (knee.makespan or 0)], "o", ms=14, mfc="none", color="black", label="knee"
    )
    if sizing.deadline is not None:
        axes.axhline(factor * sizing.deadline, color=canvas.GREY, ls="--", lw=1, label="deadline")
    counts = sorted({one.cores for one in fitting})
    axes.set(xscale="log", xlabel="cores", ylabel="makespan" + f" ({unit})" * bool(unit), ylim=(0, None))
    axes.set_xticks(counts, list(map(str, counts)))
    axes.minorticks_off()
    figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    return canvas.saved(figure, path)
