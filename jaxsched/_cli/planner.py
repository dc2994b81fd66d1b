"""Replans a Snakemake run, in a process that its scheduler starts. Each message is a line of JSON.

A request has the moment `now`, the `seconds` to search for, and the jobs: their `names`, `edges`, `needs` of
the `pools`, `priorities`, and `spans`, each a start and a finish. A job that starts at `now` has not begun,
and such jobs come in their present order. With a limit on `storage`, each job `keeps` some bytes until those
that follow it in `reads` have ended. The answer has the `order` of the jobs by their starts, which is empty
if no plan was found.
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
    try:
        plan = _within_storage(request) if "storage" in request else plan_for(request)[1]
    except (js.NoScheduleError, js.InputError):
        if "storage" not in request:
            raise
        return {"order": []}
    return {"order": np.argsort(plan.start, kind="stable").tolist()}


def _within_storage(request: dict[str, Any]) -> js.Schedule:
    """A child that reads no temporary file of its parent waits for it by a lag, which holds nothing."""
    others = {*map(tuple, request["edges"])} - {*map(tuple, request["reads"])}
    lags = [(parent, child, "FS", 0) for parent, child in sorted(others)]
    limit = {"keeps": request["keeps"], "storage": request["storage"]}
    problem, plan = _as_given(request, request["reads"], lags=lags, **limit)
    return js.replan(problem, plan, request["now"], seconds=request["seconds"], move_cost=0).schedule


def _as_given(request: dict[str, Any], edges: Any, **rules: Any) -> tuple[js.Problem, js.Schedule]:
    start, finish = np.array(request["spans"]).T
    needs, pools = ({_NAMES.get(k, k): v for k, v in request[key].items()} for key in ("needs", "pools"))
    problem = js.Problem.create(
        (finish - start)[:, None],
        edges,
        cores=0,
        needs=needs,
        pools=pools,
        task_names=request["names"],
        **rules,
    )
    return problem, js.Schedule(
        np.zeros(len(start), np.int32), start, finish, np.arange(len(start)), finish.max()
    )


def plan_for(request: dict[str, Any]) -> tuple[js.Problem, js.Schedule]:
    now, (problem, plan) = request["now"], _as_given(request, request["edges"])
    if request["seconds"]:
        plan = js.replan(problem, plan, now, seconds=request["seconds"], move_cost=0).schedule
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
