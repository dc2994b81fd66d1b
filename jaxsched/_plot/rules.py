"""What a Gantt chart shows of the rules: closures, setups, further machines, and times that are due."""

from typing import TYPE_CHECKING, Any

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._model.resources import CORES
from jaxsched._model.rules.calendars import repeated
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.completion import lateness
from jaxsched._plot import canvas
from jaxsched._timing.setups import turns_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CLOSED: dict[str, Any] = {"facecolor": "#e5e7ebcc", "edgecolor": canvas.GREY, "hatch": "///", "linewidth": 0}
_SETUP = {"facecolor": canvas.GREY, "linewidth": 0}
_HELD = {"facecolor": "white", "edgecolor": canvas.GREY, "hatch": "...", "linewidth": 0.5}
_RED = "#b91c1c"


def draw_rules(axes: "Axes", problem: Problem, plan: Schedule, middle: np.ndarray) -> list[Any]:
    """Returns what belongs in the legend. `[n]` heights are the tasks'; row `p` is processor `p`."""
    legend = _late(axes, problem, plan, middle)
    if not problem._rules or not problem.cores.any():
        return legend
    turns = turns_of(problem, plan)
    task, row, _, setup, _ = (column[turns.exists] for column in turns)
    is_further, start = row != plan.processor[task], plan.start[task]
    legend += _boxes(axes, row[setup > 0], (start - setup)[setup > 0], start[setup > 0], 0.2, "setup", _SETUP)
    legend += _boxes(
        axes, row[is_further], start[is_further], plan.finish[task][is_further], 0.4, "also held", _HELD
    )
    if (closed := problem.closed) and CORES in closed.amount:
        which, begins, ends = repeated(closed, plan.makespan)
        # Of a machine that is partly closed, the last cores are shown as away.
        from_end = np.array(
            [np.count_nonzero(problem.machine[at:] == own) for at, own in enumerate(problem.machine)]
        )
        at, row = np.nonzero(
            (closed.machine[which, None] == problem.machine) & (closed.amount[CORES][which, None] >= from_end)
        )
        legend += _boxes(
            axes, row, begins[at], np.minimum(ends[at], 2 * plan.makespan), 0.5, "closed", _CLOSED
        )
    return legend


def draw_absences(strip: "Axes", problem: Problem, pool: str, until: float) -> None:
    """Hangs what is away of a pool from the line of its capacity."""
    if (
        (closed := problem.closed)
        and pool in closed.amount
        and pool in problem.pools
        and problem.pools[pool] < np.inf
    ):
        which, begins, ends = repeated(closed, until)
        moments = np.unique(np.minimum([0, until, *begins, *ends], until))
        gone = np.minimum(closed.amount[pool][which], problem.pools[pool]) @ (
            (begins[:, None] <= moments) & (moments < ends[:, None])
        )
        strip.fill_between(
            moments, np.maximum(problem.pools[pool] - gone, 0), problem.pools[pool], step="post", **_CLOSED
        )


def _boxes(
    axes: "Axes", row: np.ndarray, left: np.ndarray, right: np.ndarray, half: float, label: str, style: Any
) -> list[Any]:
    from matplotlib.collections import PolyCollection
    from matplotlib.patches import Patch

    x, y = np.stack([left, right, right, left], axis=1), row[:, None] + half * np.array([-1, -1, 1, 1])
    axes.add_collection(PolyCollection(list(np.stack([x, y], axis=2)), zorder=1.5, **style))
    return [Patch(label=label, **style)] if len(row) else []


def _late(axes: "Axes", problem: Problem, plan: Schedule, middle: np.ndarray) -> list[Any]:
    """A line from each due time that is missed to the finish that misses it."""
    late, tasks = lateness(problem, plan), np.arange(len(middle))
    if problem.job is not None:
        last = np.zeros(len(problem.job_due) + 1, int)
        last[problem.job[plan.finish.argsort()]] = plan.finish.argsort()
        tasks = np.append(tasks, last[:-1])
    finish, height = plan.finish[tasks[late > 0]], middle[tasks[late > 0]] + 0.45
    return (
        [axes.hlines(height, finish - late[late > 0], finish, _RED, lw=1, label="late")] if late.any() else []
    )
