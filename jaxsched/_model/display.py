"""Problems and schedules as files and pictures show them: without padding, and with a name for everything."""

import dataclasses
import re
import unicodedata
from collections.abc import Callable

import numpy as np

from jaxsched._model.errors import InputError
from jaxsched._model.padding import unpadded
from jaxsched._model.problem import SHOWN_FIELDS, Problem, require_problem
from jaxsched._model.schedule import Result, Schedule, schedule_in
from jaxsched._model.timescale import figure_text

# Between their letters, these belong to the spelling of Persian, of Indian scripts and of emoji.
_JOINERS = "\u200c\u200d"


def single(problem: Problem) -> Problem:
    """One problem, without padding and with its names."""
    require_problem(problem)
    return dataclasses.replace(unpadded(problem), **{key: getattr(problem, key) for key in SHOWN_FIELDS})


def plan_of(problem: Problem, result: Schedule | Result) -> Schedule:
    """One schedule of a problem that `single` gave, in NumPy float64 and without padding."""
    schedule = schedule_in(result)
    tasks, processors = problem.times.shape
    processor = np.asarray(schedule.processor)
    if processor.ndim != 1 or (processor >= 0).sum() != tasks or processor.max() >= processors:
        raise InputError(f"this is not one schedule of {tasks} tasks on {processors} processors")
    if not np.isfinite(schedule.makespan):
        raise InputError("the schedule is infeasible: its makespan is infinite")
    start, finish = (np.asarray(times, np.float64)[:tasks] for times in (schedule.start, schedule.finish))
    return Schedule(
        processor[:tasks],
        start,
        finish,
        np.asarray(schedule.order)[:tasks],
        finish.max(),
        np.asarray(schedule.mode)[:tasks],
    )


def task_names_of(problem: Problem) -> tuple[str, ...]:
    """`[n]`; a task without a name goes by its index."""
    return problem.task_names or tuple(map(str, range(len(problem.times))))


def task_titles_of(problem: Problem) -> tuple[str, ...]:
    """`[n]`, what people call the tasks."""
    return problem.task_titles or task_names_of(problem)


def groups_of(problem: Problem) -> tuple[str, ...] | None:
    """`[n]`, each task's job or rule. If none is given, names such as `job/step` and `align_3` show it."""
    if problem.job is not None and np.ptp(problem.job) > 0 and len(problem.job_due) < len(problem.job):
        names = problem.job_names or [f"job {at}" for at in range(len(problem.job_due))]
        return tuple(names[job] if job >= 0 else "" for job in problem.job.tolist())
    if problem.task_groups:
        return problem.task_groups
    jobs = [name.rpartition("/")[0] for name in task_names_of(problem)]
    if all(jobs):
        is_shop = len(problem.edges) and all(jobs[u] == jobs[v] for u, v in problem.edges.tolist())
        return tuple(jobs) if is_shop else None
    rules = [
        re.sub(r" \(.*|(?<![^\W_])(?:[^\W\d_]{0,2}|sample)\d+|\d+", "", name).strip(" _-.")
        for name in task_titles_of(problem)
    ]
    return tuple(rules) if all(rules) and 1 < len({*rules}) <= len(rules) / 3 else None


def processor_names_of(problem: Problem) -> tuple[str, ...]:
    """`[m]`; a processor without a name goes by its index."""
    return problem.processor_names or tuple(map(str, range(len(problem.machine))))


def machine_names_of(problem: Problem) -> tuple[str, ...]:
    """`[m]`, the name of each processor's machine. A machine of one core goes by that core's name."""
    machine = np.asarray(problem.machine).tolist()
    if problem.machine_names:
        return tuple(problem.machine_names[index] for index in machine)
    if problem.processor_names and len(set(machine)) == len(machine):
        return problem.processor_names
    return tuple(map(str, machine))


def names_by_machine(problem: Problem) -> dict[int, str]:
    """The name of each machine that has a processor, by its index."""
    return dict(zip(np.asarray(problem.machine).tolist(), machine_names_of(problem), strict=True))


def printable(text: str, spell: Callable[[str], str] = ascii) -> str:
    """The text with all that could act on a terminal, hide in a name or break a chart spelt out.

    Args:
        spell: gives a character's escape, in quotes.
    """
    if text.isprintable():
        return text
    return "".join(
        character if _is_harmless(text, at) else spell(character)[1:-1] for at, character in enumerate(text)
    )


def _is_harmless(text: str, at: int) -> bool:
    if text[at] in _JOINERS:
        return 0 < at < len(text) - 1 and all(
            not side.isascii() and side.isprintable() for side in (text[at - 1], text[at + 1])
        )
    return text[at].isprintable() or unicodedata.category(text[at]) == "Zs"


def time_text(problem: Problem, time: float) -> str:
    """A time for people to read, with its unit if the problem has one."""
    return problem.timescale.text(time) if problem.timescale and np.isfinite(time) else figure_text(time)


def moment_text(problem: Problem, time: float, ends: bool = False) -> str:
    """A moment of a plan: its date if the plan has a start, and else the time since 0."""
    scale = problem.timescale
    return scale.date_texts(time, ends)[0] if scale and scale.start else time_text(problem, time)
