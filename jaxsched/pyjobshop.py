"""One line to switch from PyJobShop: its data in, and its `Result` out. It needs the extra [pyjobshop]."""

import math
import time
from typing import Any

import numpy as np
from pyjobshop import Result, ScheduledTask, Solution, SolveStatus

import jaxsched as js
from jaxsched._io.problems.pyjobshop_data import Translation, translated
from jaxsched._io.reading import problem_of
from jaxsched._model.errors import ImpossibleError
from jaxsched._model.topology import parents_first

__all__ = ["solve"]


def solve(
    data: Any,
    *,
    time_limit: float | None = None,
    display: bool = False,
    num_workers: int | None = None,
    initial_solution: Any = None,
    **options: Any,
) -> Any:
    """Like `pyjobshop.solve`, for a `pyjobshop.ProblemData`. It returns a `pyjobshop.Result`.

    Args:
        time_limit: in seconds. A search cannot wait for a proof, so without a finite limit it takes 5.
        display: whether to print the result.
        num_workers: it is not read, since the search uses all cores.
        options: those of `jaxsched.solve`, such as `seed`.

    Raises:
        InputError: naming what our model lacks, such as optional tasks, blocking and earliness.
    """
    began, translation = time.perf_counter(), translated(data)
    weights = translation.weights or {"makespan": 0.0}
    is_plain = list(weights.values()) == [1]
    objective = next(iter(weights)) if is_plain else js.objectives.weighted_sum(**weights)
    try:
        problem = problem_of(translation.workflow)
        initial = _schedule_of(problem, translation, initial_solution) if initial_solution else None
        seconds = (
            None if time_limit in (None, math.inf) else max(time_limit - (time.perf_counter() - began), 1e-3)
        )  # type: ignore[operator]
        found = js.solve(problem, seconds, objective=objective, initial=initial, **options)
    except (js.NoScheduleError, ImpossibleError) as error:
        status = SolveStatus.INFEASIBLE if getattr(error, "impossible", True) else SolveStatus.TIME_LIMIT
        result = Result(math.inf, 0.0, status, time.perf_counter() - began, Solution(data, []))
    else:
        best = Solution(data, _tasks_of(data, translation, found.schedule))
        status = SolveStatus.OPTIMAL if found.optimal else SolveStatus.FEASIBLE
        result = Result(
            float(found.objective), float(found.objective_bound), status, time.perf_counter() - began, best
        )
    if display:
        print(result)
    return result


def _tasks_of(data: Any, translation: Translation, plan: js.Schedule) -> list[Any]:
    tasks = []
    for task in range(data.num_tasks):
        number = translation.modes[task, int(plan.processor[task]), int(plan.mode[task])]
        mode, start, end = data.modes[number], round(plan.start[task]), round(plan.finish[task])
        tasks.append(ScheduledTask(number, mode.resources, start, end, breaks=end - start - mode.duration))
    return tasks


def _schedule_of(problem: js.Problem, translation: Translation, solution: Any) -> js.Schedule:
    ours = {number: cell for cell, number in translation.modes.items()}
    rows = np.zeros((4, len(problem.times)))
    for task, one in enumerate(solution.tasks):
        rows[:, task] = *ours[one.mode][1:], one.start, one.end
    order = parents_first(problem.edges, np.lexsort((rows[3], rows[2])))
    return js.Schedule(rows[0].astype(int), rows[2], rows[3], order, rows[3].max(), rows[1].astype(int))
