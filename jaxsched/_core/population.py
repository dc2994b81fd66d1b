"""A population in the core, with the local search that suits its model. `cpu.cpp` is the other side."""

import math
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxsched._core import library
from jaxsched._core.lines import line_of
from jaxsched._core.tables import Arrays, Placed, Tables, as_arguments

LOCAL_SEARCHES = "general walk", "windows", "tabu search", "packing", "loads", "whole jobs"
WALK, WINDOWS, TABU, PACKING, LOADS, JOBS = LOCAL_SEARCHES
# On a GPU, the walk for a problem with rules is a kernel of its own.
WALK_BY_RULES = "general walk with rules"
# A thread that has done its work tells the others to pause. To stop is to drop everything.
PAUSE, STOP = 1, 2
# Beyond this many second and further choices, the windows find the processors sooner than tabu search.
_MOST_ALTERNATIVES = 600
# A step of the tabu search times all tasks again, and a move in a window only a few.
_MOST_TABU_TASKS = 3000
# On many machines with few tasks each, packing's random changes miss the critical path. The walk follows it.
_WIDE_MACHINES, _WIDE_TASKS_A_MACHINE = 16, 25
_SUMMED = "cost", "energy", "tardiness", "flow_time", "late_jobs", "max_lateness", "setup_time"


class Settings(NamedTuple):
    """The settings that `search/population.h` reads. Work is counted in tasks placed."""

    islands: int
    run_work: float
    population: int = 0
    temperature: float = 0.1
    final_temperature: float = 0.002
    crossover_rate: float = 0.5
    mutation_rate: float = 0.0
    sampling_rate: float = 1.0


class Generation(NamedTuple):
    """What each island is to do.

    Attributes:
        progress: how far the search has cooled at the generation's start and at its end.
        signal: `[1]` int32, which another thread may set to `PAUSE` or to `STOP`.
        target: a value at which the island may stop.
        room: no plan is shorter than HEFT's by more than this.
    """

    progress: tuple[float, float]
    work: float
    signal: np.ndarray
    target: float = -math.inf
    room: float = math.inf


def local_search_for(arrays: Mapping[str, np.ndarray]) -> str:
    """The general walk handles every model. The others are faster, and mind the makespan alone."""
    has_limits = arrays["deadline"].size or arrays["budget"] < math.inf
    if (
        not arrays["makespan"]
        or has_limits
        or arrays["item_child"].size
        or arrays["has_rules"]
        or any(arrays[name] for name in _SUMMED)
    ):
        return WALK
    tasks, modes = int(arrays["tasks"]), int(arrays["modes"])
    if arrays["guard"].size:
        is_wide = modes >= _WIDE_MACHINES and tasks <= _WIDE_TASKS_A_MACHINE * modes
        return WALK if is_wide and not arrays["is_exclusive"].any() else PACKING
    if arrays["prices"].size:
        return LOADS
    choices = int(arrays["choice_count"].sum())
    is_shop = choices <= max(min(arrays["times"].size / 2, tasks + _MOST_ALTERNATIVES), tasks)
    return TABU if is_shop and tasks <= _MOST_TABU_TASKS and arrays["is_exclusive"].all() else WINDOWS


class Population:
    """It needs a first plan, from `add`, before it can `advance`.

    Attributes:
        arrays: the model. The core reads them as it runs, so a change in place takes effect.
        name: one of the `LOCAL_SEARCHES`.
    """

    def __init__(self, tables: Tables, goal: Arrays, settings: Settings, by_jobs: bool = False) -> None:
        """With `by_jobs` it moves whole jobs, which the model must allow: see `has_line`."""
        self.tables, self.settings, self.arrays = tables, settings, tables.arrays | as_arguments(goal)
        self.arrays["prices"] = tables.prices
        self.arrays |= as_arguments(line_of(tables.problem, self.arrays))
        self.name, self._handle = JOBS if by_jobs else local_search_for(self.arrays), np.zeros(1, np.uint64)
        self._tasks = len(tables.problem.times)
        self.call("create", kind=LOCAL_SEARCHES.index(self.name), **self.arrays, **settings._asdict())
        weakref.finalize(self, library.call, "destroy", handle=self._handle).atexit = False

    @property
    def kernel(self) -> str:
        return WALK_BY_RULES if self.name == WALK and self.arrays["has_rules"] else self.name

    @property
    def has_line(self) -> bool:
        """Whether the model is a flow shop."""
        return bool(self.arrays["line_task"].size)

    def add(self, placed: Placed) -> Placed:
        """Times and scores the plan in place, and takes it in if it is good enough."""
        self.call("add", **placed._asdict())
        return placed

    def advance(self, island: int, seed: np.uint64, generation: Generation) -> float:
        """Runs one island for one generation, and returns the work done. Islands may run side by side."""
        work = np.array([float(generation.work)])
        self.call("advance", island=island, seed=seed, **generation._asdict() | {"work": work})
        return float(work[0])

    def select(self, seed: np.uint64, progress: float) -> Placed:
        """Joins the islands once all have advanced, and returns the generation's best plan."""
        best = Placed.blank(self._tasks)
        self.call("select", seed=seed, progress=float(progress), **best._asdict())
        return best

    def members(self, most: int) -> list[Placed]:
        """The best come first."""
        state = self.state(most)
        return list(map(Placed, *(state[name] for name in Placed._fields)))

    def state(self, most: int = 2**30) -> dict[str, np.ndarray]:
        """All that lasts from one generation to the next."""
        count = np.zeros(1, np.int32)
        self.call("count", count=count)
        rows = min(int(count[0]), most)
        state = Placed.blank(rows, self._tasks)._asdict()
        state |= {"penalty": np.zeros(rows), "typical_loss": np.zeros(rows), "spread": np.zeros(1)}
        self.call("save", count=rows, **state)
        return state

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.call("restore", **state)

    def call(self, function: str, **arguments: Any) -> None:
        """Runs a function of the library on this population."""
        library.call(function, handle=self._handle, **arguments)
