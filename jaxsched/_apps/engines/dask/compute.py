"""`compute` and `plan`."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import dask
import distributed

from jaxsched._apps.engines.dask import planning
from jaxsched._apps.engines.dask.graph import Graph
from jaxsched._apps.engines.dask.measures import speeds_of, times_and_sizes
from jaxsched._apps.engines.dask.stealing import shielded
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._solve import arguments


def compute(
    *collections: Any,
    client: Any = None,
    times: Any = None,
    speeds: Mapping[Any, float] | None = None,
    sizes: Mapping[Any, float] | None = None,
    seconds: float | None = None,
    optimize_graph: bool = True,
) -> tuple[Any, ...]:
    """What `dask.compute` returns, computed by a plan for the client's workers.

    A graph that cannot be planned runs as it would without us, with a `UserWarning` that says why. So does,
    without a warning, one on which a plan can gain next to nothing.

    Args:
        client: a `distributed.Client`; by default the current one.
        times: seconds at speed 1 by a task's key or prefix, or the records of an earlier `get_task_stream`.
            An unknown task gets its prefix's mean, or else that of all.
        speeds: by a worker's name or address; 1 by default.
        sizes: the bytes of a task's result, by its key or prefix; by default the task stream's.
        seconds: search for this long, with compiling on top. By default as long as is likely to pay.
        optimize_graph: as in `dask.compute`. Fused tasks have other keys than their parts.
    """
    client, describe = _prepared(client, times, speeds, sizes, seconds)

    def run(expression: Any, keys: list[Any], **options: Any) -> Any:
        try:
            graph, problem = describe(expression)
        except InputError as error:
            warnings.warn(f"the graph runs without a plan: {error}", stacklevel=4)
        else:
            if seconds is not None or planning.worth_planning(problem):
                schedule = planning.planned(problem, seconds)
                with shielded(client, graph.keys, problem, schedule):
                    return client.get(graph.annotated(schedule), keys, **options)
        return client.get(expression, keys, **options)

    with client.as_current():
        return dask.compute(*collections, scheduler=run, optimize_graph=optimize_graph)


def plan(
    *collections: Any,
    client: Any = None,
    times: Any = None,
    speeds: Mapping[Any, float] | None = None,
    sizes: Mapping[Any, float] | None = None,
    seconds: float | None = None,
    optimize_graph: bool = True,
) -> tuple[Problem, Schedule]:
    """The problem and the checked schedule that `compute` would make. Nothing runs.

    Tasks are named by their keys. A worker is a machine, and each of its threads a processor.

    Raises:
        InputError: where `compute` would warn.
    """
    client, describe = _prepared(client, times, speeds, sizes, seconds)
    problems = []

    def capture(expression: Any, keys: list[Any]) -> list[None]:
        problems.append(describe(expression)[1])
        return [None] * len(keys)

    with client.as_current():
        dask.compute(
            *dask.base.unpack_collections(*collections)[0], scheduler=capture, optimize_graph=optimize_graph
        )
    if not problems:
        raise InputError("there is no Dask collection to plan")
    return problems[0], planning.planned(problems[0], seconds)


def _prepared(
    client: Any, times: Any, speeds: Any, sizes: Any, seconds: Any
) -> tuple[Any, Callable[[Any], tuple[Graph, Problem]]]:
    """Validates the arguments. Returns the client, and what makes a problem of an optimised graph."""
    arguments.validate(seconds, 0, None, "auto", None)
    try:
        client = client or distributed.Client.current()
    except ValueError:
        raise InputError("there is no Dask client: make a distributed.Client, or pass client=") from None
    if not isinstance(client, distributed.Client) or client.asynchronous:
        raise InputError(f"client must be a distributed.Client that is not asynchronous, but is {client!r}")
    workers = client.scheduler_info(n_workers=-1)["workers"]
    speeds = speeds_of(workers, speeds)
    measures = times_and_sizes(times, sizes, speeds)

    def describe(expression: Any) -> tuple[Graph, Problem]:
        graph = Graph(expression, workers)
        return graph, graph.problem(client, *measures, speeds)

    return client, describe
