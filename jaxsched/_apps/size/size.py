"""`size`: how large a machine a workflow needs."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from jaxsched._apps.simulate.simulate import spacing_of
from jaxsched._apps.size.samples import Scaled, scaled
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
from jaxsched._timing.replay import replay
from jaxsched._timing.usage import usage_of

DEFAULT_SECONDS = 1.0
_MOST_CORES = 4096
# Sizes this close in the knee's measure are equal, since two searches differ by as much.
_EQUAL = 0.01


@standard_promotion
def size(
    problem: Problem,
    cores: Iterable[int] | None = None,
    memory: Iterable[float] | None = None,
    *,
    core_price: float | None = None,
    memory_price: float | None = None,
    machines: Iterable[tuple[str, int, float | None, float | None]] | None = None,
    samples: int | None = None,
    recorded_samples: int | None = None,
    overhead: float = 0.0,
    start_rate: float | None = None,
    deadline: float | None = None,
    seconds: float | None = None,
    generations: int | None = None,
    seed: int = 0,
    _search: Callable[..., Solution] = solve,
    _amount_text: Callable[[float], str] = "{:,.15g}".format,
) -> Sizing:
    """Plans the tasks on one machine of each size.

    Args:
        problem: on equal processors, which are left aside with their links and prices. Pools stay, and of
            each other resource the machine has as much as the problem's largest does.
        cores: the counts to try.
        memory: the amounts to try with each count, in the unit of `needs["memory"]`; by default no limit.
            An engine holds what a task requests, so the needs should be requests and not measurements.
        core_price: money for a core and a unit of time; likewise `memory_price` for a unit of memory.
        machines: in place of those four, rows of a name, cores, memory and the price of a unit of time.
        samples: plans for this many, by repeating the steps that run for each sample. By default the
            number of `recorded_samples` is the commonest number of tasks in a step.
        overhead: the time that the engine adds to each task. `start_rate` is as in `simulate`.
        deadline: the longest makespan that serves.
        seconds: for each size; 1 if `generations` is not given either. The rest is as in `solve`.
    """
    problem, deadline = single(problem), arguments.limit("deadline", deadline)
    require_support("size", problem)
    _require_one_time(problem)
    if machines is None:
        prices = arguments.limit("core_price", core_price), arguments.limit("memory_price", memory_price)
        machines = _grid(cores, memory, *prices)
    elif any(one is not None for one in (cores, memory, core_price, memory_price)):
        raise InputError("the machines have their own cores, memory and prices: give them alone")
    if memory is not None and not np.any(problem.needs.get(MEMORY, 0)):
        raise InputError(
            "no task says what memory it needs; in Python, read a file with memory= to keep that"
        )
    copies = None if samples is None else scaled(problem, samples, recorded_samples)
    overhead, spacing = arguments.limit("overhead", overhead) or 0.0, spacing_of(problem, start_rate)
    if seconds is None and generations is None:
        seconds = DEFAULT_SECONDS
    sizes: list[Size] = []
    for machine, price in _validated(machines):
        if reason := _too_small(problem, machine, _amount_text):
            sizes.append(dataclasses.replace(machine, too_small=reason))
            continue
        # Starting from the plan of a smaller machine, a larger one is never slower.
        solved = [one for one in sizes if one.solution]
        smaller = [one.solution for one in solved if (one.memory or math.inf) <= (machine.memory or math.inf)]
        start = min(filter(None, smaller), key=lambda one: one.makespan, default=None)
        budget = 1e-3 if any(one.solution and one.solution.interrupted for one in sizes) else seconds
        own = _on_machine(problem, machine, overhead, copies)
        solution = _search(
            own, initial=start, exact=False, seconds=budget, generations=generations, seed=seed
        )
        sizes.append(_measured(machine, own, solution, price, spacing))
    fitting = [one for one in sizes if one.makespan is not None]
    in_time = [
        one
        for one in fitting
        if deadline is not None and (one.makespan or 0) <= deadline * (1 + TIME_ROUNDING)
    ]
    return Sizing(
        sizes=tuple(sizes),
        knee=_knee(fitting),
        deadline=deadline,
        smallest=min(in_time, key=lambda one: one.cost or 0, default=None),
        per_sample=copies.per_sample if copies else (),
        recorded_samples=copies.recorded if copies else None,
    )


def _require_one_time(problem: Problem) -> None:
    times = np.where(np.isinf(problem.times), np.nan, problem.times)
    if np.isnan(times).any() or (times != times[:, :1]).any():
        raise InputError("sizing needs one run time for each task, but the times differ between processors")
    if (problem.cores == 0).all() and CORES not in problem.needs:
        raise InputError("no task holds a core, so their number changes nothing")


def _grid(cores: Any, memory: Any, core_price: float | None, memory_price: float | None) -> list[Any]:
    """Each count of cores with each amount of memory, as rows of `machines`."""
    if cores is None:
        raise InputError("give the numbers of cores to try, or a table of machines")
    if memory_price is not None and memory is None:
        raise InputError("a price of memory needs amounts of memory to try")
    counts, amounts = (list(given) if isinstance(given, Iterable) else [given] for given in (cores, memory))
    for count in counts:
        require_whole(cores=count)
    pairs = itertools.product(set(counts), {arguments.limit("memory", amount) for amount in amounts})
    is_priced = (core_price, memory_price) != (None, None)
    return [
        (
            None,
            count,
            amount,
            (core_price or 0) * count + (memory_price or 0) * (amount or 0) if is_priced else None,
        )
        for count, amount in pairs
    ]


def _validated(machines: Iterable[Any]) -> list[tuple[Size, float | None]]:
    """Each machine with its price, by rising cores and then memory."""
    rows = []
    for row in machines:
        if not isinstance(row, tuple | list) or len(row) != 4:
            raise InputError(f"a machine is a row of a name, cores, memory and a price, but one is {row!r}")
        require_whole(cores=row[1])
        if row[1] > _MOST_CORES:
            raise InputError(f"{row[1]:,} cores are more than the limit of {_MOST_CORES:,}")
        machine = Size(name=row[0], cores=int(row[1]), memory=arguments.limit("memory", row[2]))
        rows.append((machine, arguments.limit("price", row[3])))
    if not rows:
        raise InputError("there are no sizes to try")
    if len({price is None for _, price in rows}) > 1:
        raise InputError("some machines have a price and others have none, so their costs cannot be compared")
    return sorted(rows, key=lambda row: (row[0].cores, row[0].memory or math.inf))


def _cores_of(problem: Problem) -> np.ndarray:
    """`[n]`. On a very large platform they are a need."""
    return np.ceil(np.asarray(problem.needs.get(CORES, problem.cores)))


def _too_small(problem: Problem, machine: Size, amount_text: Callable[[float], str]) -> str | None:
    wants: list[tuple[np.ndarray, float, Callable[[float], str]]] = [
        (_cores_of(problem), machine.cores, "{:g} cores".format)
    ]
    if machine.memory is not None and MEMORY in problem.needs:
        wants.append((problem.needs[MEMORY], machine.memory, lambda need: f"{amount_text(need)} of memory"))
    for need, has, text in wants:
        if len(over := np.flatnonzero((need > has * (1 + TOLERANCE)) & (problem.times[:, 0] > 0))):
            task, others = (
                over[need[over].argmax()],
                f", and {len(over) - 1:,} more do not fit" * (len(over) > 1),
            )
            return f"{labels_of(problem).task(task)} needs {text(need[task])}{others}"
    return None


def _on_machine(problem: Problem, machine: Size, overhead: float, copies: Scaled | None) -> Problem:
    tasks = copies.origin if copies else np.arange(len(problem.times))
    needs = {name: need[tasks] for name, need in problem.needs.items() if name != CORES}
    capacity = {name: amounts.max() for name, amounts in problem.capacity.items() if name != CORES}
    capacity |= {MEMORY: math.inf if machine.memory is None else machine.memory} if MEMORY in needs else {}
    # What the tasks have stays, and what the processors and machines have is left aside.
    of_tasks: dict[str, Any] = {
        name: getattr(problem, name)[tasks] for name, field in FIELDS.items() if field.shapes == ("n",)
    }
    of_tasks["cores"] = _cores_of(problem)[tasks]
    # With sites, every size is one processor to the search, whether or not anything can run short.
    return sited(
        Problem.create(
            np.repeat(problem.times[tasks, :1] + overhead, machine.cores, axis=1),
            copies.edges if copies else np.column_stack([problem.edges, problem.data]),
            np.inf,
            release=problem.release.reshape(len(problem.times), -1).min(axis=1)[tasks],
            machine=0,
            needs=needs,
            capacity=capacity,
            pools={name: amount for name, amount in problem.pools.items() if name not in (CORES, MEMORY)},
            task_names=copies.names if copies else problem.task_names,
            timescale=problem.timescale,
            name=problem.name,
            **of_tasks,
        )
    )


def _measured(
    machine: Size, problem: Problem, solution: Solution, price: float | None, spacing: float
) -> Size:
    peaks = {usage.resource.name: float(usage.held.max()) for usage in usage_of(problem, solution.schedule)}
    run = replay(problem, solution.schedule, spacing=spacing) if spacing else solution.schedule
    makespan, work = float(run.makespan), float(problem.cores @ problem.times[:, 0])
    return dataclasses.replace(
        machine,
        problem=problem,
        solution=solution,
        makespan=makespan,
        lower_bound=float(solution.lower_bound),
        peak_memory=peaks.get(MEMORY),
        utilisation=work / (machine.cores * makespan) if makespan else 0.0,
        cost=None if price is None else price * makespan,
    )


def _knee(sizes: list[Size]) -> Size | None:
    """The size at which speed-up times efficiency is greatest (Eager, Zahorjan and Lazowska, 1989)."""
    products = [(one.cost or one.cores * (one.makespan or 0)) * (one.makespan or 0) for one in sizes]
    return next(
        (one for one, own in zip(sizes, products, strict=True) if own <= min(products) * (1 + _EQUAL)), None
    )
