"""An optimised Dask graph on the live workers, as a problem, and a schedule as annotations on it."""

import statistics
from collections.abc import Hashable, Mapping
from typing import Any

import dask
import numpy as np
from dask._task_spec import Task, convert_legacy_graph
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.utils import key_split, parse_bytes

from jaxsched._apps.engines.dask.measures import Measures
from jaxsched._apps.engines.dask.memory import spilling_share
from jaxsched._apps.engines.dask.step import Step
from jaxsched._model.byte_sizes import in_bytes
from jaxsched._model.errors import ImpossibleError, InputError
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule, order_by_start

MOST_TASKS = 10_000
_MOST_CELLS = 2**22
# Our priorities differ by less than this, so that the user's own come first.
_PRIORITY_RANGE = 1e-3


class TaskGraph:
    """One computation's tasks, with the workers that may run them.

    Attributes:
        keys: the tasks, in the problem's order.
        notes: the user's annotations, by kind and then by key.
    """

    def __init__(self, expression: Any, workers: Mapping[str, Mapping[str, Any]]) -> None:
        """Raises `InputError` for what cannot be planned."""
        self._graph = dict(expression.__dask_graph__())
        self._workers = dict(sorted(workers.items(), key=lambda item: str(item[1]["name"])))
        threads = [worker["nthreads"] for worker in self._workers.values()]
        self._machine = np.repeat(np.arange(len(threads)), threads)
        if not workers:
            raise InputError("the cluster has no workers yet")
        if len(self._graph) > (most := min(MOST_TASKS, _MOST_CELLS // sum(threads))):
            raise InputError(
                f"{len(self._graph):,} tasks are more than the limit of {most:,} on this cluster"
            )
        self._tasks = convert_legacy_graph(self._graph)
        self.keys = sorted(self._tasks, key=str)
        self.notes: dict[str, dict[Hashable, Any]] = {
            kind: {key: value(key) if callable(value) else value for key in self.keys}
            for kind, value in dask.get_annotations().items()
        }
        for kind, values in expression.__dask_annotations__().items():
            self.notes[kind] = self.notes.get(kind, {}) | values

    def problem(self, client: Any, times: Measures, sizes: Measures, speeds: Mapping[str, float]) -> Problem:
        """Each thread is a processor, and each worker a machine."""
        index = {key: at for at, key in enumerate(self.keys)}
        rate = parse_bytes(dask.config.get("distributed.scheduler.bandwidth"))
        # Even this little makes a child stay with its parent where nothing else decides.
        unknown = parse_bytes(dask.config.get("distributed.scheduler.default-data-size"))
        data = {key: unknown if (size := sizes.of(key)) is None else size for key in self.keys}
        edges = [
            (index[parent], index[key], data[parent])
            for key in self.keys
            for parent in sorted(self._tasks[key].dependencies & index.keys(), key=index.__getitem__)
        ]
        speed = np.array([speeds[address] for address in self._workers])
        table = np.where([*map(self._allowed, self.keys)], self._seconds(times)[:, None] / speed, np.inf)
        held = [self._note("resources", key) or {} for key in self.keys]
        names, machine = {name for needs in held for name in needs}, self._machine
        return Problem.create(
            table[:, machine],
            edges,
            np.where(machine[:, None] == machine, np.inf, rate),
            release=(self._bytes_to_fetch(client) / rate)[:, machine],
            machine=machine,
            needs={name: [needs.get(name, 0) for needs in held] for name in names},
            capacity={
                name: [one["resources"].get(name, 0) for one in self._workers.values()] for name in names
            },
            task_names=map(str, self.keys),
            machine_names=[worker["name"] for worker in self._workers.values()],
        )

    def room(self, problem: Problem, sizes: Measures) -> dict[str, np.ndarray]:
        """The `[n]` bytes that results keep, and the `[workers]` storage from which on Dask spills them.

        Raises:
            ImpossibleError: if a task's inputs and its result fit no worker. Spilling cannot help there.
        """
        keeps = np.array([sizes.of(key) or 0 for key in self.keys], float)
        limits = np.array([worker["memory_limit"] or np.inf for worker in self._workers.values()], float)
        parent, child = problem.edges.T
        # Only a real task holds its inputs beside a result of its own.
        need = (keeps + np.bincount(child, keeps[parent], len(keeps))) * [*map(self._works, self.keys)]
        most = np.where(np.isfinite(problem.times), limits[self._machine], 0).max(axis=1)
        for task in np.flatnonzero(need > most)[:1]:
            raise ImpossibleError(
                f"the task {self.keys[task]!r} needs {in_bytes(need[task])} for its inputs and its result, "
                "but "
                f"its workers have at most {in_bytes(most[task])} of memory. Nothing has run"
            )
        return {"keeps": keeps, "storage": spilling_share() * limits}

    def steps(self, problem: Problem, schedule: Schedule, sizes: Measures) -> dict[Hashable, Step]:
        """The schedule in Dask's terms."""
        addresses, slowest, steps = list(self._workers), problem.times.max(axis=1), {}
        for place, task in enumerate(order_by_start(schedule)):
            key = self.keys[task]
            steps[key] = Step(
                place,
                addresses[self._machine[schedule.processor[task]]],
                self._may_pin(key),
                seconds=float(schedule.finish[task] - schedule.start[task]),
                slowest=float(slowest[task]),
                finish=float(schedule.finish[task]),
                size=sizes.of(key),
                priority=self._note("priority", key) or 0,
            )
        return steps

    def annotated(self, steps: Mapping[Hashable, Step]) -> HighLevelGraph:
        """With the plan's priorities. Workers are set later, since Dask queues no task that has one."""
        ours = {
            key: step.priority + _PRIORITY_RANGE * (1 - step.place / len(steps))
            for key, step in steps.items()
        }
        notes = self.notes | {"priority": ours}
        layer = MaterializedLayer(self._graph, annotations={kind: own.get for kind, own in notes.items()})
        return HighLevelGraph({"jaxsched": layer}, {"jaxsched": set()})

    def _note(self, kind: str, key: Hashable) -> Any:
        return self.notes.get(kind, {}).get(key)

    def _works(self, key: Hashable) -> bool:
        return isinstance(self._tasks[key], Task) and not key_split(key).startswith("finalize")

    def _may_pin(self, key: Hashable) -> bool:
        """A preferred worker would waive the user's restrictions, and a shuffle sets its own."""
        shuffled = any(key_split(parent) == "shuffle-barrier" for parent in self._tasks[key].dependencies)
        return not (shuffled or self._note("workers", key) or self._note("resources", key))

    def _allowed(self, key: Hashable) -> list[bool]:
        """`[workers]`. An annotation may give names, addresses or hosts."""
        given = self._note("workers", key) or ()
        wanted = set(map(str, given if isinstance(given, list | tuple | set) else [given]))
        named = [
            bool(wanted & {address, address.partition("://")[2], str(worker["name"]), worker["host"]})
            for address, worker in self._workers.items()
        ]
        if wanted and not any(named) and not self._note("allow_other_workers", key):
            raise InputError(f"the task {key!r} may run on none of the workers")
        return named if any(named) else [True] * len(named)

    def _seconds(self, times: Measures) -> np.ndarray:
        """`[n]`. Aliases, data and the joining of results take no time. Other unknown tasks take the mean."""
        found = [times.of(key) for key in self.keys]
        if not (known := [time for time in found if time is not None]):
            prefixes = ", ".join(map(repr, sorted(set(map(key_split, self.keys)))[:8]))
            raise InputError(f"times has no task of this graph, whose prefixes are such as {prefixes}")
        guesses = statistics.fmean(known) * np.array([*map(self._works, self.keys)])
        return np.array([guess if time is None else time for time, guess in zip(found, guesses, strict=True)])

    def _bytes_to_fetch(self, client: Any) -> np.ndarray:
        """`[n, workers]`, of inputs that are already on the cluster, such as a persisted collection."""
        fetched, inputs = np.zeros((len(self.keys), len(self._workers))), {}
        for at, key in enumerate(self.keys):
            inputs[at] = [parent for parent in self._tasks[key].dependencies if parent not in self._tasks]
        if any(inputs.values()):
            holders, sizes = client.who_has(), client.nbytes(summary=False)
            for at, parents in inputs.items():
                for parent in parents:
                    fetched[at] += sizes.get(parent, 0) * ~np.isin(
                        list(self._workers), holders.get(parent, ())
                    )
        return fetched
