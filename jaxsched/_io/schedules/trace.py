"""A schedule in Chrome's trace format, which Perfetto opens: a process a machine, a thread a processor."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from jaxsched._io.text import json_text
from jaxsched._model.display import names_by_machine, plan_of, processor_names_of, task_names_of
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule
from jaxsched._timing.cores import lanes_of
from jaxsched._timing.sharing.simulation import traffic_under


def dump(problem: Problem, result: Schedule | Result) -> str:
    """One unit of time is shown as a second, and a task on each core that it holds."""
    plan = plan_of(problem, result)
    lanes, machine = lanes_of(problem, plan)
    names = names_by_machine(problem)
    threads = itertools.chain(processor_names_of(problem), itertools.repeat("no core"))
    # Viewers take id 0 for the idle process, and a thread with its process's id for the main one.
    places = [{"pid": own + 1, "tid": len(machine) + 1 + index} for index, own in enumerate(machine.tolist())]
    events: list[dict[str, Any]] = [
        {"ph": "M", "name": kind, **place, "args": {"name": name}}
        for kind, given in (("process_name", map(names.get, machine.tolist())), ("thread_name", threads))
        for place, name in zip(places, given, strict=False)
    ]
    for task, name in sorted(enumerate(task_names_of(problem)), key=lambda pair: plan.start[pair[0]]):
        # Whole microseconds, or rounding could make neighbours overlap, and the viewer drop one.
        start, finish = round(plan.start[task] * 1e6), round(plan.finish[task] * 1e6)
        events += [
            {"ph": "X", "name": name, **places[lane], "ts": start, "dur": finish - start}
            for lane in lanes[task]
        ]
    return json_text.dump({"traceEvents": [*events, *(_traffic(problem, plan) if problem._ports else ())]})


def _traffic(problem: Problem, plan: Schedule) -> Iterator[dict[str, Any]]:
    """Each transfer under the machine that it goes to, and a counter for each way of each port."""
    traffic, names, machines = (
        traffic_under(problem, plan, with_loads=True),
        task_names_of(problem),
        len(problem.port),
    )
    sent = traffic.transfers
    columns = (column.tolist() for column in (sent.parent, sent.child, sent.receiver, sent.size))
    for number, (parent, child, receiver, size) in enumerate(zip(*columns, strict=True)):
        event = {"cat": "transfer", "name": f"{names[parent]} -> {names[child]}", "id": number}
        event |= {"pid": receiver + 1, "args": {"data": size}}
        for phase, moment in ("b", plan.finish[parent]), ("e", traffic.ends[number]):
            yield event | {"ph": phase, "ts": round(moment * 1e6)}
    before = [0.0] * 2 * machines
    for moment, loads in traffic.loads:
        for port in (port for port, load in enumerate(loads) if not math.isclose(load, before[port])):
            place = {"name": "port in" if port >= machines else "port out", "pid": port % machines + 1}
            yield {"ph": "C", **place, "ts": round(moment * 1e6), "args": {"rate": loads[port]}}
        before = loads
