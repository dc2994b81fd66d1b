"""The axis of time, in the problem's own unit or in dates."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._model.timescale import HOUR, UNITS, figure_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Ticks = tuple[np.ndarray, list[str]]
_CLOCK_STEPS = 1, 5, 15, 30, 60, 300, 900, 1800, HOUR, 2 * HOUR, 4 * HOUR


def title_of(problem: Problem, end: float) -> str:
    if not (scale := problem.timescale):
        return "time"
    return f"working time: {scale.working_time}" if scale.start else f"time ({scale.display(end)[1]})"


def tick_levels(problem: Problem, end: float, most: int) -> Iterator[Ticks]:
    """Ticks from 0 to the end with their labels, in ever wider steps, and first about `most` of them."""
    scale = problem.timescale
    factor, unit = scale.display(end) if scale else (1.0, "")
    power = 10.0 ** np.floor(np.log10(end * factor / most))
    steps = (np.outer(power * 10.0 ** np.arange(7), [1, 2, 5]).ravel() / factor).tolist()
    if scale and scale.start:
        day, week = scale.day / scale.seconds, 7 if scale.working_time == "round the clock" else 5
        steps = [
            step / scale.seconds for step in _CLOCK_STEPS if step < scale.day and UNITS[unit] <= max(step, 60)
        ]
        steps += [day, 2 * day, *(week * day * 2.0**doubling for doubling in range(24))]
    for step in (step for step in steps if end / step <= most):
        times = np.arange(0, end * (1 + 1e-9), step)
        if scale and scale.start:
            dates = np.datetime_as_string(scale.dates(times), "s" if step * scale.seconds < 60 else "m")
            labels = [text[:10] if step >= day else text[5:].replace("T", " ") for text in dates.tolist()]
        else:
            labels = [*map(figure_text, times * factor)]
        yield times, labels
        if len(times) < 4:
            return


def set_time_axis(axes: "Axes", problem: Problem, end: float, inches: float) -> None:
    room = inches / (1.15 if problem.timescale and problem.timescale.start else 0.9)
    for times, labels in tick_levels(problem, end, int(room)):
        axes.set_xticks(times, labels, fontsize=9)
        break
    axes.set_xlabel(title_of(problem, end))
