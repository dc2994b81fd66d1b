"""The best value so far, generation by generation."""

import os
from typing import TYPE_CHECKING

import numpy as np

from jaxsched._model.display import figure_text
from jaxsched._model.errors import InputError
from jaxsched._model.schedule import Result, Solution
from jaxsched._objectives.wording import TIMES, objective_text, objective_words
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
    value, problem, factor = figure_text(float(result.objective)), getattr(result, "problem", None), 1.0
    title = f"{measure} {value}"
    if isinstance(result, Solution) and problem:
        name, measure = result.objective_name, objective_words(result.objective_name)
        title = f"{measure} {objective_text(problem, name, result.objective)}"
        if problem.timescale and name in TIMES:
            factor, unit = problem.timescale.display(result.objective)
            measure += f" ({unit})"
    figure, axes = canvas.blank(7.5, 4.2, title)
    generations = np.arange(1, len(history) + 1)
    axes.step(
        generations,
        factor * history,
        "-o",
        where="post",
        color=canvas.ORANGE,
        markevery=[-1],
        label="best so far",
    )
    if isinstance(result, Solution) and of_makespan:
        if np.isfinite(result.heft_makespan):
            axes.axhline(factor * result.heft_makespan, color=canvas.GREY, ls="--", lw=1, label="HEFT")
        axes.axhline(factor * result.lower_bound, color="black", ls=":", lw=1, label="lower bound")
    axes.set(xlabel="generation", ylabel=measure, xlim=(0, len(history) * 1.02 + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.ticklabel_format(useOffset=False)
    figure.legend(loc="outside lower right", ncols=3, frameon=False, fontsize=9)
    return canvas.saved(figure, path)
