"""`size`: how large a machine a workflow needs."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from jaxsched._model.counts import require_whole
from jaxsched._model.display import single
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.fields import FIELDS
from jaxsched._model.padding import sited
from jaxsched._model.problem import Problem, labels_of
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.resources import CORES, MEMORY, TOLERANCE
from jaxsched._model.schedule import Solution
from jaxsched._model.sizing import Size, Sizing
from jaxsched._objectives.limits import TIME_ROUNDING
from jaxsched._solve import arguments
from jaxsched._solve.solve import solve
from jaxsched._timing.usage import usage_of

DEFAULT_SECONDS = 1.0
_MOST_CORES = 4096
# Sizes this close in the knee's measure are equal, since two searches differ by as much.
_EQUAL = 0.01


@standard_promotion
def size(
    problem: Problem,
    cores: Iterable[int],
    memory: Iterable[float] | None = None,
    *,
    core_price: float | None = None,
    memory_price: float | None = None,
    deadline: float | None = None,
    seconds: float | None = None,
    generations: int | None = None,
    seed: int = 0,
) -> Sizing:
    """Plans the tasks on one machine of each size.

    Args:
        problem: on equal processors, which are left aside with their links and prices. Pools stay, and of
            each other resource the machine has as much as the problem's largest does.
        cores: the counts to try.
        memory: the amounts to try with each count, in the unit of `needs["memory"]`; by default no limit.
        core_price: money for a core and a unit of time; likewise `memory_price` for a unit of memory.
        deadline: the longest makespan that serves.
        seconds: for each size; 1 if `generations` is not given either. The rest is as in `solve`.
    """
    return sized(
        solve,
        problem,
        cores,
        memory,
        core_price,
        memory_price,
        deadline,
        seconds=seconds,
        generations=generations,
        seed=seed,
    )


def sized(
    search: Callable[..., Solution],
    problem: Problem,
    cores: Iterable[int],
    memory: Iterable[float] | None,
    core_price: float | None,
    memory_price: float | None,
    deadline: float | None,
    amount_text: Callable[[float], str] = "{:,.15g}".format,
    **settings: Any,
) -> Sizing:
    """`size`, with a `search` that takes the arguments of `solve`. `amount_text` words a memory."""
    problem, deadline = single(problem), arguments.limit("deadline", deadline)
    require_support("size", problem)
    prices = arguments.limit("core_price", core_price), arguments.limit("memory_price", memory_price)
    machines = _machines(problem, cores, memory)
    if prices[1] is not None and memory is None:
        raise InputError("a price of memory needs amounts of memory to try")
    if settings["seconds"] is None and settings["generations"] is None:
        settings["seconds"] = DEFAULT_SECONDS
    sizes: list[Size] = []
    for machine in machines:
        if reason := _too_small(problem, machine, amount_text):
            sizes.append(dataclasses.replace(machine, too_small=reason))
            continue
        # Starting from the plan of a smaller machine, a larger one is never slower.
        smaller = [
            one.solution for one in sizes if one.solution and (one.memory or 0) <= (machine.memory or 0)
        ]
        hurry = {"seconds": 1e-3} if any(one.solution and one.solution.interrupted for one in sizes) else {}
        own = _on_machine(problem, machine)
        start = min(smaller, key=lambda one: one.makespan, default=None)
        sizes.append(
            _measured(machine, own, search(own, initial=start, exact=False, **settings | hurry), prices)
        )
    fitting = [one for one in sizes if one.makespan is not None]
    in_time = [
        one
        for one in fitting
        if deadline is not None and (one.makespan or 0) <= deadline * (1 + TIME_ROUNDING)
    ]
    smallest = min(in_time, key=lambda one: one.cost or 0, default=None)
    return Sizing(sizes=tuple(sizes), knee=_knee(fitting), deadline=deadline, smallest=smallest)


def _machines(problem: Problem, cores: Any, memory: Any) -> list[Size]:
    """Validates what `size` was asked for."""
    times = np.where(np.isinf(problem.times), np.nan, problem.times)
    if np.isnan(times).any() or (times != times[:, :1]).any():
        raise InputError("sizing needs one run time for each task, but the times differ between processors")
    if (problem.cores == 0).all() and CORES not in problem.needs:
        raise InputError("no task holds a core, so their number changes nothing")
    counts, amounts = (list(given) if isinstance(given, Iterable) else [given] for given in (cores, memory))
    if not counts or not amounts:
        raise InputError("there are no sizes to try")
    for count in counts:
        require_whole(cores=count)
        if count > _MOST_CORES:
            raise InputError(f"{count:,} cores are more than the limit of {_MOST_CORES:,}")
    amounts = [arguments.limit("memory", amount) for amount in amounts]
    if memory is not None and not np.any(problem.needs.get(MEMORY, 0)):
        raise InputError(
            "no task says what memory it needs; in Python, read a file with memory= to keep that"
        )
    pairs = itertools.product(sorted(set(counts)), sorted(set(amounts), key=lambda amount: amount or 0))
    return [Size(cores=int(count), memory=amount) for count, amount in pairs]


def _cores_of(problem: Problem) -> np.ndarray:
    """`[n]`. On a very large platform they are a need."""
    return np.ceil(np.asarray(problem.needs.get(CORES, problem.cores)))


def _too_small(problem: Problem, machine: Size, amount_text: Callable[[float], str]) -> str | None:
    wants: list[tuple[np.ndarray, float, Callable[[float], str]]] = [
        (_cores_of(problem), machine.cores, "{:g} cores".format)
    ]
    if machine.memory is not None:
        wants.append((problem.needs[MEMORY], machine.memory, lambda need: f"{amount_text(need)} of memory"))
    for need, has, text in wants:
        if len(over := np.flatnonzero((need > has * (1 + TOLERANCE)) & (problem.times[:, 0] > 0))):
            task, others = (
                over[need[over].argmax()],
                f", and {len(over) - 1:,} more do not fit" * (len(over) > 1),
            )
            return f"{labels_of(problem).task(task)} needs {text(need[task])}{others}"
    return None


def _on_machine(problem: Problem, machine: Size) -> Problem:
    needs = {name: need for name, need in problem.needs.items() if name != CORES}
    capacity = {name: amounts.max() for name, amounts in problem.capacity.items() if name != CORES}
    capacity |= {MEMORY: math.inf if machine.memory is None else machine.memory} if MEMORY in needs else {}
    # What the tasks have stays, and what the processors and machines have is left aside.
    of_tasks: dict[str, Any] = {
        name: getattr(problem, name) for name, field in FIELDS.items() if field.shapes == ("n",)
    }
    of_tasks["cores"] = _cores_of(problem)
    # With sites, every size is one processor to the search, whether or not anything can run short.
    return sited(
        Problem.create(
            np.repeat(problem.times[:, :1], machine.cores, axis=1),
            np.column_stack([problem.edges, problem.data]),
            np.inf,
            release=problem.release.reshape(len(problem.times), -1).min(axis=1),
            machine=0,
            needs=needs,
            capacity=capacity,
            pools={name: amount for name, amount in problem.pools.items() if name not in (CORES, MEMORY)},
            task_names=problem.task_names,
            name=problem.name,
            **of_tasks,
        )
    )


def _measured(machine: Size, problem: Problem, solution: Solution, prices: tuple[float | None, ...]) -> Size:
    peaks = {usage.resource.name: float(usage.held.max()) for usage in usage_of(problem, solution.schedule)}
    makespan, work = float(solution.makespan), float(problem.cores @ problem.times[:, 0])
    rate = (prices[0] or 0) * machine.cores + (prices[1] or 0) * (machine.memory or 0)
    return dataclasses.replace(
        machine,
        problem=problem,
        solution=solution,
        makespan=makespan,
        lower_bound=float(solution.lower_bound),
        peak_memory=peaks.get(MEMORY),
        utilisation=work / (machine.cores * makespan) if makespan else 0.0,
        cost=None if prices == (None, None) else rate * makespan,
    )


def _knee(sizes: list[Size]) -> Size | None:
    """That of Eager, Zahorjan and Lazowska (1989), where speed-up times efficiency is greatest."""
    products = [(one.cost or one.cores * (one.makespan or 0)) * (one.makespan or 0) for one in sizes]
    return next(
        (one for one, own in zip(sizes, products, strict=True) if own <= min(products) * (1 + _EQUAL)), None
    )
