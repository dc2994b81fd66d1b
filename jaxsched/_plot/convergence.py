"""The best value so far, generation by generation."""

import os
from typing import TYPE_CHECKING

import numpy as np

from jaxsched._model.display import figure_text
from jaxsched._model.errors import InputError
from jaxsched._model.schedule import Result, Solution
from jaxsched._plot import canvas

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_convergence(result: Result, path: str | os.PathLike[str] | None = None) -> "Figure":
    """Draws a search's history; for a `Solution`, between HEFT's makespan and the lower bound.

    Args:
        path: a `.png`, `.svg` or `.pdf` file to save it to.

    Returns:
        The Matplotlib figure.
    """
    from matplotlib.ticker import MaxNLocator

    if not isinstance(result, Result) or np.ndim(result.history) != 1:
        raise InputError("plot_convergence needs one Result, as solve and evolve give")
    # A method that does not search has no history.
    history = np.asarray(result.history if len(result.history) else [result.objective], np.float64)
    of_makespan = bool(np.isclose(result.objective, result.makespan))
    measure = "makespan" if of_makespan else "objective"
    figure, axes = canvas.blank(7.5, 4.2, f"{measure} {figure_text(float(result.objective))}")
    generations = np.arange(1, len(history) + 1)
    axes.step(
        generations, history, "-o", where="post", color=canvas.ORANGE, markevery=[-1], label="best so far"
    )
    if isinstance(result, Solution) and of_makespan:
        if np.isfinite(result.heft_makespan):
            axes.axhline(result.heft_makespan, color=canvas.GREY, ls="--", lw=1, label="HEFT")
        axes.axhline(result.lower_bound, color="black", ls=":", lw=1, label="lower bound")
    axes.set(xlabel="generation", ylabel=measure, xlim=(0, len(history) * 1.02 + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.ticklabel_format(useOffset=False)
    figure.legend(loc="outside lower right", ncols=3, frameon=False, fontsize=9)
    return canvas.saved(figure, path)
