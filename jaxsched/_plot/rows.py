"""What a Gantt chart holds, whether it is drawn as a picture or on a page."""

from typing import NamedTuple

import numpy as np

from jaxsched._model.display import groups_of, names_by_machine, processor_names_of, task_titles_of
from jaxsched._model.problem import Problem
from jaxsched._model.resources import CORES
from jaxsched._model.rules.calendars import repeated
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.completion import due_of_tasks, lateness
from jaxsched._timing.cores import lanes_of
from jaxsched._timing.setups import turns_of


class Rows(NamedTuple):
    """The rows, each with a name and a `section`, and the bars, each with a `task` and two rows.

    A task whose cores are not neighbours has several bars. Its tallest is at its index in `main`.

    Attributes:
        section: neighbours that belong together, such as a machine's cores, have the same.
        of_processor: `[m]`, each one's row, or -1 if it has none.
    """

    names: list[str]
    section: np.ndarray
    task: np.ndarray
    top: np.ndarray
    bottom: np.ndarray
    main: np.ndarray
    of_processor: np.ndarray

    @classmethod
    def by_machine(cls, problem: Problem, plan: Schedule) -> "Rows":
        """A row for each processor that does anything, and further ones for tasks that hold none."""
        lanes, machine = lanes_of(problem, plan)
        names, machines, used = (
            processor_names_of(problem),
            names_by_machine(problem),
            np.zeros(len(machine), bool),
        )
        used[np.concatenate(lanes)] = True
        if problem._rules:
            used[(turns := turns_of(problem, plan)).processor[turns.exists]] = True
        extra = len(names) + np.argsort(machine[len(names) :], kind="stable")
        shown, row = np.append(np.flatnonzero(used[: len(names)]), extra), np.full(len(machine), -1)
        labels = [
            names[at] if at < len(names) else machines[machine[at]] * (len(machines) > 1) for at in shown
        ]
        row[shown] = np.arange(len(shown))
        runs = [
            (task, run[0], run[-1])
            for task, own in enumerate(np.sort(row[held]) for held in lanes)
            for run in (np.split(own, np.flatnonzero(np.diff(own) > 1) + 1) if len(own) > 1 else [own])
        ]
        task, top, bottom = np.array(runs).T
        tallest = np.lexsort((top - bottom, task))
        main = tallest[np.diff(task[tallest], prepend=-1) > 0]
        return cls(labels, machine[shown], task, top, bottom, main, row[: len(names)])

    @classmethod
    def by_activity(cls, problem: Problem, plan: Schedule) -> "Rows":
        """A row for each task. Its group's tasks stand together, and all by their starts."""
        tasks, titles, group = (
            np.arange(len(plan.start)),
            task_titles_of(problem),
            numbered_groups(problem)[1],
        )
        first = np.full(group.max() + 1, np.inf)
        np.minimum.at(first, group, plan.start)
        order = np.lexsort((plan.finish, plan.start, group, first[group]))
        row = np.argsort(order)
        return cls(
            [titles[task] for task in order], group[order], tasks, row, row, tasks, 0 * problem.machine - 1
        )

    @property
    def middle(self) -> np.ndarray:
        """`[n]`, the height of each task's name."""
        return (self.top + self.bottom)[self.main] / 2


def numbered_groups(problem: Problem) -> tuple[list[str], np.ndarray]:
    """The groups' names in the order in which they first come, and each task's. Without any, all are one."""
    groups = groups_of(problem) or [""] * len(problem.times)
    index = {name: at for at, name in enumerate(dict.fromkeys(groups))}
    return [*index], np.array([index[name] for name in groups])


def colours_of(count: int) -> np.ndarray:
    """`[count, 3]`, light enough for black text. Steps of the golden ratio keep any number of hues apart."""
    hue, shade = np.arange(count) * 0.618 + 0.58, 0.2 + 0.07 * (np.arange(count) % 3)
    return 0.97 - shade[:, None] * (1 - np.cos(2 * np.pi * (hue[:, None] - np.arange(3) / 3)))


class Boxes(NamedTuple):
    """`[b]` stretches of time, each in a row."""

    row: np.ndarray
    left: np.ndarray
    right: np.ndarray


def marks_of(problem: Problem, plan: Schedule, rows: Rows) -> dict[str, Boxes]:
    """Setups, machines that are "also held", closures, due times, and the time by which each is missed."""
    found, by_task, tasks = (
        _due_times(problem, plan, rows),
        (rows.of_processor < 0).all(),
        np.arange(len(plan.start)),
    )
    if problem._rules and problem.cores.any():
        turns = turns_of(problem, plan)
        task, processor, _, setup, _ = (column[turns.exists] for column in turns)
        row, start = rows.top[rows.main][task] if by_task else rows.of_processor[processor], plan.start[task]
        further = (processor != plan.processor[task]) & ~by_task
        found["setup"] = Boxes(row[setup > 0], (start - setup)[setup > 0], start[setup > 0])
        found["also held"] = Boxes(row[further], start[further], plan.finish[task][further])
    if (closed := problem.closed) and CORES in closed.amount:
        which, begins, ends = repeated(closed, plan.makespan)
        if by_task:
            # A task shows the closures that it pauses over.
            paused = tasks[plan.finish - plan.start > problem.times[tasks, plan.processor] * (1 + 1e-9)]
            is_own = closed.machine[which, None] == problem.machine[plan.processor[paused]]
            at, own = np.nonzero(
                is_own & (begins[:, None] >= plan.start[paused]) & (ends[:, None] <= plan.finish[paused])
            )
            row = rows.top[paused[own]]
        else:
            # Of a machine that is partly closed, the last cores are shown as away.
            from_end = [
                np.count_nonzero(problem.machine[at:] == own) for at, own in enumerate(problem.machine)
            ]
            is_away = (closed.machine[which, None] == problem.machine) & (
                closed.amount[CORES][which, None] >= from_end
            )
            at, own = np.nonzero(is_away & (rows.of_processor >= 0))
            row = rows.of_processor[own]
        found["closed"] = Boxes(row, begins[at], np.minimum(ends[at], 2 * plan.makespan))
    return {name: boxes for name, boxes in found.items() if len(boxes.row)}


def _due_times(problem: Problem, plan: Schedule, rows: Rows) -> dict[str, Boxes]:
    """A job's due time stands in the row of its last task."""
    tasks, due, late = (
        np.arange(len(plan.start)),
        problem.due.copy(),
        lateness(problem, plan)[: len(plan.start)],
    )
    if problem.job is not None:
        last = np.zeros(len(problem.job_due) + 1, int)
        last[problem.job[plan.finish.argsort()]] = plan.finish.argsort()
        last = np.intersect1d(last[:-1], tasks[problem.job >= 0])
        due[last] = due_of_tasks(problem)[last]
        late[last] = np.maximum(late[last], lateness(problem, plan)[len(tasks) + problem.job[last]])
    due, row = (
        np.minimum(due, np.inf if problem.deadline is None else problem.deadline),
        rows.bottom[rows.main],
    )
    shown = due <= plan.makespan
    return {
        "due": Boxes(row[shown], due[shown], due[shown]),
        "late": Boxes(row[late > 0], (plan.finish - late)[late > 0], plan.finish[late > 0]),
    }


def absences_of(problem: Problem, pool: str, until: float) -> tuple[np.ndarray, np.ndarray] | None:
    """The moments at which a pool's size changes, and its size from then on; `None` if it never does."""
    closed = problem.closed
    if not (closed and pool in closed.amount and problem.pools.get(pool, np.inf) < np.inf):
        return None
    which, begins, ends = repeated(closed, until)
    moments, amount = (
        np.unique(np.minimum([0, until, *begins, *ends], until)),
        np.minimum(closed.amount[pool][which], problem.pools[pool]),
    )
    come, go = (
        np.bincount(moments.searchsorted(times), amount, len(moments) + 1)[:-1] for times in (begins, ends)
    )
    return moments, np.maximum(problem.pools[pool] - (come - go).cumsum(), 0)
