"""A schedule in Chrome's trace format, which Perfetto opens: a process a machine, a thread a processor."""

from typing import Any

import numpy as np

from jaxsched._io.schedules import write
from jaxsched._io.text import json_text
from jaxsched._model.display import machine_names_of, processor_names_of
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule


def dump(problem: Problem, result: Schedule | Result) -> str:
    """One unit of time is shown as a second."""
    # Viewers take id 0 for the idle process, and a thread with its process's id for the main one.
    pids = (np.asarray(problem.machine) + 1).tolist()
    places = [{"pid": pid, "tid": len(pids) + 1 + index} for index, pid in enumerate(pids)]
    events: list[dict[str, Any]] = [
        {"ph": "M", "name": kind, **place, "args": {"name": name}}
        for kind, names in (
            ("process_name", machine_names_of(problem)),
            ("thread_name", processor_names_of(problem)),
        )
        for place, name in zip(places, names, strict=True)
    ]
    for row in sorted(write.rows_of(problem, result), key=lambda row: row["start"]):
        # Whole microseconds, or rounding could make neighbours overlap, and the viewer drop one.
        start, finish = round(row["start"] * 1e6), round(row["finish"] * 1e6)
        events.append(
            {"ph": "X", "name": row["name"], **places[row["processor"]], "ts": start, "dur": finish - start}
        )
    return json_text.dump({"traceEvents": events})
