"""Replans a Snakemake run, in a process that its scheduler starts. Each message is a line of JSON.

A request has the moment `now`, the `seconds` to search for, and the jobs: their `names`, `edges`, `needs` of
the `pools`, `priorities`, and `spans`, each a start and a finish. A job that starts at `now` has not begun,
and such jobs come in their present order. The answer has the `order` of the jobs by their starts, and the
`makespan`.
"""

import dataclasses
import json
import os
import sys
import warnings
from typing import Any

import numpy as np

import jaxsched as js
from jaxsched._apps.replan.progress import past_of
from jaxsched._apps.replan.remaining import Remainder

_NAMES = {"_cores": "cores", "_nodes": "jobs at once"}


def answer(request: dict[str, Any]) -> dict[str, Any]:
    _, plan = plan_for(request)
    return {"order": np.argsort(plan.start, kind="stable").tolist(), "makespan": float(plan.makespan)}


def plan_for(request: dict[str, Any]) -> tuple[js.Problem, js.Schedule]:
    now, (start, finish) = request["now"], np.array(request["spans"]).T
    needs, pools = ({_NAMES.get(k, k): v for k, v in request[key].items()} for key in ("needs", "pools"))
    problem = js.Problem.create(
        (finish - start)[:, None],
        request["edges"],
        cores=0,
        needs=needs,
        pools=pools,
        task_names=request["names"],
    )
    plan = js.Schedule(np.zeros(len(start), np.int32), start, finish, np.arange(len(start)), finish.max())
    if request["seconds"]:
        plan = js.replan(problem, plan, now, seconds=request["seconds"]).schedule
    plan = _with_priorities(problem, plan, now, np.array(request["priorities"], float))
    js.check(problem, plan, now)
    return problem, plan


def _with_priorities(problem: js.Problem, plan: js.Schedule, now: float, priority: np.ndarray) -> js.Schedule:
    """The search does not know the user's priorities, so they reorder its plan."""
    order = plan.order[np.lexsort((plan.start[plan.order], -priority[plan.order]))]
    rest = Remainder(problem, past_of(problem, dataclasses.replace(plan, order=order), now, ()))
    return rest.joined(rest.first_plan)


if __name__ == "__main__":
    os.nice(19)
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
