"""Money and energy in plain Python, which shares nothing with the library, and problems that have both."""

import math
from fractions import Fraction

import numpy as np
from strategies import random_problem

import jaxsched as js


def priced_problem(seed, tasks, processors, **features):
    """A `random_problem` whose processors share machines, with every kind of price in quarters."""
    base, rng = random_problem(seed, tasks, processors, **features), np.random.default_rng([seed, 1])
    machine = rng.integers(processors, size=processors)

    def quarters(*shape):
        return rng.integers(0, 12, shape) / 4 * (rng.random(shape) < 0.7)

    return js.Problem.create(
        base.times,
        np.column_stack([base.edges, base.data]),
        base.bandwidth,
        base.latency,
        release=base.release,
        available=base.available,
        machine=machine,
        price=quarters(processors),
        rent=quarters(machine.max() + 1),
        billing_period=4 * quarters(machine.max() + 1),
        transfer_price=quarters(processors, processors),
        power=quarters(processors),
        idle_power=quarters(machine.max() + 1),
    )


def _tasks_by_machine(problem, processor):
    tasks = {}
    for task, p in enumerate(processor):
        if problem.times[task, p] > 0:
            tasks.setdefault(problem.machine[p], []).append(task)
    return tasks


def cost(problem, processor, start, finish):
    """Billing is in exact fractions of the times given."""
    total = sum(problem.price[p] * problem.times[task, p] for task, p in enumerate(processor))
    for (u, v), data in zip(problem.edges, problem.data, strict=True):
        if processor[u] != processor[v]:
            total += problem.transfer_price[processor[u], processor[v]] * data
    for machine, tasks in _tasks_by_machine(problem, processor).items():
        span = Fraction(float(max(finish[tasks]))) - Fraction(float(min(start[tasks])))
        period = Fraction(problem.billing_period[machine])
        total += problem.rent[machine] * float(math.ceil(span / period) * period if period else span)
    return total


def energy(problem, processor, finish):
    busy = sum(problem.power[p] * problem.times[task, p] for task, p in enumerate(processor))
    return busy + sum(problem.idle_power[k] * max(finish) for k in _tasks_by_machine(problem, processor))
