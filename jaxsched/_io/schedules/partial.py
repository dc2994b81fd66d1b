"""The schedule of a run whose problem has changed since: it may lack tasks."""

import numpy as np

from jaxsched._io.schedules.read import as_read_back, from_csv, from_json, read_schedule
from jaxsched._io.text import json_text, sheet
from jaxsched._io.text.source import FilePath, as_text, blamed_on, read_bytes
from jaxsched._model.display import machine_names_of, task_names_of
from jaxsched._model.errors import InputError, InvalidScheduleError
from jaxsched._model.part import part_of
from jaxsched._model.problem import Problem, labels_of
from jaxsched._model.schedule import Schedule


def read_running(path: FilePath, problem: Problem) -> Schedule:
    """As `read_schedule`, but a task that the file lacks gets processor -1 and comes last in the order."""
    with blamed_on(path):
        machine_of = _machines_by_name(read_bytes(path))
    own = task_names_of(problem)
    spellings = [(name, as_read_back(name)) for name in own]
    side = 0 if machine_of.keys() <= set(own) else 1
    written = [pair[side] if pair[side] in machine_of else pair[0] for pair in spellings]
    listed = np.array([name in machine_of for name in written])
    tasks = np.flatnonzero(listed)
    if not len(tasks):
        raise InputError(f"{path}: the schedule has none of the problem's tasks")
    try:
        plan = read_schedule(path, part_of(problem, tasks))
    except InvalidScheduleError as error:
        raise InputError(f"{path}: {error}") from None

    processor, times = np.full(len(own), -1), np.zeros((2, len(own)))
    mode = np.zeros_like(processor)
    processor[tasks], times[:, tasks], mode[tasks] = plan.processor, (plan.start, plan.finish), plan.mode
    with blamed_on(path):
        _refuse_renumbering(problem, processor, [machine_of.get(name) for name in written])
    order = np.append(tasks[plan.order], np.flatnonzero(~listed))
    return Schedule(processor, times[0], times[1], order, plan.makespan, mode)


def _machines_by_name(content: bytes) -> dict[str, str | None]:
    """The file's tasks, each with the name of its machine if that is given."""
    text = as_text(content)
    if text.lstrip().startswith("{"):
        names = from_json(text)[0]
        machines = [
            str(row["machine"]) if "machine" in row else None for row in json_text.parse(text)["tasks"]
        ]
    else:
        names, table = from_csv(content)[0], sheet.parse(content).headed_by(["processor"])
        column = table.column(["machine"]) if table else None
        machines = [None] * len(names) if table is None or column is None else [*table.texts(column)]
    return dict(zip(names, machines, strict=True))


def _refuse_renumbering(problem: Problem, processor: np.ndarray, stated: list[str | None]) -> None:
    """Processors go by index, so a machine that was put in or taken out before others would shift them."""
    machines = machine_names_of(problem)
    known = set(machines)
    for task, (index, name) in enumerate(zip(processor.tolist(), stated, strict=True)):
        if name in known and 0 <= index < len(machines) and machines[index] != name:
            raise InputError(
                f"{labels_of(problem).task(task)} is on processor {index} of machine {name!r}, but that "
                f"processor is now part of {machines[index]!r}; keep lost machines, and add new ones last"
            )
