"""The schedule of a run whose problem has changed since: it may lack tasks."""

import re

import numpy as np

from jaxsched._io.schedules import goals
from jaxsched._io.schedules.read import as_read_back, from_json, from_table, is_json, read_schedule, table_in
from jaxsched._io.text import json_text, values
from jaxsched._io.text.source import FilePath, as_text, blamed_on, read_bytes
from jaxsched._model.display import machine_names_of, task_names_of
from jaxsched._model.errors import InputError, InvalidScheduleError
from jaxsched._model.goal import Goal
from jaxsched._model.part import part_of
from jaxsched._model.problem import Problem, labels_of
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.objective import OBJECTIVES


def read_running(path: FilePath, problem: Problem) -> Schedule:
    """As `read_schedule`, but a task that the file lacks gets processor -1 and comes last in the order."""
    with blamed_on(path):
        machine_of = _machines_by_name(content := read_bytes(path))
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
        whole = Schedule(processor, times[0], times[1], order, plan.makespan, mode)
        if processor.max() < len(problem.machine):
            _refuse_edited_dates(content, problem, whole, written)
    return whole


def read_goal(path: FilePath) -> tuple[Goal, str | None]:
    """What a plan was made for, and in JSON the digest of its problem."""
    with blamed_on(path):
        if not is_json(content := read_bytes(path)):
            table = table_in(content)
            cells = [] if (column := table.column(["goal"])) is None else table.texts(column)
            return goals.from_cell(next(filter(None, cells), "")), None
        document = json_text.parse(as_text(content))
        # An earlier release wrote only the objective's name.
        name = values.member(document, "objective", dict, "the schedule", optional=True).get("name")
        goal = values.member(document, "goal", dict, "the schedule", optional=True)
        digest = values.member(document, "problem", str, "the schedule", optional=True)
        return goals.from_document(
            goal or ({"objective": name} if name in OBJECTIVES else {})
        ), digest or None


def _refuse_edited_dates(content: bytes, problem: Problem, plan: Schedule, written: list[str]) -> None:
    """Only the numbers count. So a date that has changed, beside numbers that have not, would be lost."""
    scale, table = problem.timescale, None if is_json(content) else table_in(content)
    if not scale or not scale.start or not table or (column := table.column(["finish date"])) is None:
        return
    planned = np.isclose(plan.finish - plan.start, problem.times[np.arange(len(written)), plan.processor])
    task_of, days = dict(zip(written, np.arange(len(written)), strict=True)), scale.dates(plan.finish, True)
    for row, (name, cell) in enumerate(zip(from_table(table)[0], table.texts(column), strict=True)):
        task = task_of.get(name)
        if task is not None and planned[task] and re.fullmatch(r"\d{4}-\d\d-\d\d.*", cell):
            start = table.rows[row].cell(table.column(["start date"]) or 0)
            is_same_start = start[:10] == str(scale.dates(plan.start[task]))[:10]
            if is_same_start and cell[:10] not in (
                str(days[task])[:10],
                str(days[task] - np.timedelta64(1, "s"))[:10],
            ):
                raise InputError(
                    f"{table.place(row, column)} is not the date of its 'finish', and only that counts: edit "
                    "the column 'finish', or delete the dates"
                )


def _machines_by_name(content: bytes) -> dict[str, str | None]:
    """The file's tasks, each with the name of its machine if that is given."""
    if is_json(content):
        names, rows = from_json(as_text(content))[0], json_text.parse(as_text(content))["tasks"]
        machines = [str(row["machine"]) if "machine" in row else None for row in rows]
    else:
        table = table_in(content)
        names, column = from_table(table)[0], table.column(["machine"])
        machines = [None] * len(names) if column is None else [*table.texts(column)]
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
