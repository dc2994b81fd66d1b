"""`compute` and `plan`."""

import contextlib
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import dask
import distributed

from jaxsched._apps.engines.dask import following, memory, planning, stealing, step, turns
from jaxsched._apps.engines.dask.graph import TaskGraph
from jaxsched._apps.engines.dask.measures import Measures, speeds_of, times_and_sizes
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._solve import arguments

# These go to the scheduler whole, so that its host needs no jaxsched.
for _module in following, memory, stealing, step, turns:
    cloudpickle.register_pickle_by_value(_module)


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

    Where the plan would hold more than twice what Dask does, or make a worker spill, it leaves tasks to Dask.

    A graph that cannot be planned runs as it would without us, with a `UserWarning` that says why. So does,
    without a warning, one on which a plan can gain next to nothing.

    Args:
        client: a `distributed.Client`; by default the current one.
        times: seconds at speed 1 by a task's key or prefix, or the records of an earlier `get_task_stream`.
            An unknown task gets its prefix's mean, or else that of all.
        speeds: by a worker's name or address; 1 by default.
        sizes: the bytes of a task's result, by its key or prefix; by default the task stream's.
        seconds: search for this long. By default as long as is likely to pay.
        optimize_graph: as in `dask.compute`. Fused tasks have other keys than their parts.

    Raises:
        ImpossibleError: before anything runs, if by the `sizes` some task fits no worker's memory.
    """
    client, describe, given = _prepared(client, times, speeds, sizes, seconds)

    def run(expression: Any, keys: list[Any], **options: Any) -> Any:
        try:
            graph, problem = describe(expression)
        except InputError as error:
            warnings.warn(f"the graph runs without a plan: {error}", stacklevel=4)
        else:
            room = graph.room(problem, given)
            if seconds is not None or planning.worth_planning(problem):
                steps = graph.steps(*planning.planned(problem, seconds, room), given)
                wanted, tolerance = list(dask.core.flatten(keys)), stealing.tolerance_of(steps)
                with _plugged_in(client, following.Follower(steps, wanted, tolerance)):
                    return client.get(graph.annotated(steps), keys, **options)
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
    """The problem, and a checked schedule such as `compute` would make. Nothing runs.

    Tasks are named by their keys. A worker is a machine, and each of its threads a processor.

    Raises:
        InputError: where `compute` would warn.
    """
    client, describe, given = _prepared(client, times, speeds, sizes, seconds)
    problems = []

    def capture(expression: Any, keys: list[Any]) -> list[None]:
        problems.append(describe(expression))
        return [None] * len(keys)

    with client.as_current():
        dask.compute(
            *dask.base.unpack_collections(*collections)[0], scheduler=capture, optimize_graph=optimize_graph
        )
    if not problems:
        raise InputError("there is no Dask collection to plan")
    graph, problem = problems[0]
    return planning.planned(problem, seconds, graph.room(problem, given))


def _prepared(
    client: Any, times: Any, speeds: Any, sizes: Any, seconds: Any
) -> tuple[Any, Callable[[Any], tuple[TaskGraph, Problem]], Measures]:
    """Validates the arguments. Returns the client, what makes a problem of a graph, and the sizes."""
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

    def describe(expression: Any) -> tuple[TaskGraph, Problem]:
        graph = TaskGraph(expression, workers)
        return graph, graph.problem(client, *measures, speeds)

    return client, describe, measures[1]


@contextlib.contextmanager
def _plugged_in(client: Any, plugin: following.Follower) -> Iterator[None]:
    name = f"jaxsched-{uuid.uuid4().hex}"
    client.register_plugin(plugin, name=name)
    try:
        yield
    finally:
        if client.status == "running":
            client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.plugins[name].hand_back())
            client.unregister_scheduler_plugin(name)
