"""Money and energy in plain Python, which shares nothing with the library, and problems that have both."""

import itertools
import math
from fractions import Fraction

import numpy as np
import reference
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


def every_plan(problem):
    """`[k, 3]` makespan, cost and energy of each assignment in each order, with no needless waiting."""
    (n, m), rows = problem.times.shape, set()
    orders = [
        order
        for order in itertools.permutations(range(n))
        if all(order.index(u) < order.index(v) for u, v in problem.edges.tolist())
    ]
    for processor, order in itertools.product(itertools.product(range(m), repeat=n), orders):
        finish = reference.append_in_order(problem, processor, order)
        if np.isfinite(finish).all():
            start = finish - problem.times[range(n), processor]
            rows.add(
                (finish.max(), cost(problem, processor, start, finish), energy(problem, processor, finish))
            )
    return np.array(sorted(rows))


def front_of(points):
    """The rows that no other dominates, in rising order."""
    points = np.unique(points, axis=0)
    return np.array([point for point in points if (points <= point).all(axis=1).sum() == 1])


def tiny_cloud(seed):
    """Five tasks on a free, slow machine and two paid, fast ones. All numbers are exact in float32."""
    rng = np.random.default_rng(seed)
    work = 4 * rng.integers(1, 9, (5, 1))
    return js.Problem.create(
        work / np.array([[1, 2, 4]]),
        [(u, v, rng.integers(4)) for u, v in [(0, 1), (0, 2), (1, 3), (rng.integers(3), 4)]],
        price=[0, 0.5, 0],
        rent=[0, 0, 2],
        billing_period=[0, 0, 4],
        transfer_price=[[0, 0, 0], [0.25, 0, 0], [0.25, 0, 0]],
        power=[1, 3, 9],
        idle_power=[0.5, 1, 1],
    )
