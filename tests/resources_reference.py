"""Resources in plain Python, which shares nothing with the library."""

import itertools
import math

from reference import ready_time


def overdraws(problem, running):
    """Whether `(task, processor)` pairs that run at the same moment hold more than there is."""
    for machine in set(problem.machine.tolist()):
        here = [task for task, processor in running if problem.machine[processor] == machine]
        if sum(problem.cores[task] for task in here) > (problem.machine == machine).sum():
            return True
        for name, capacity in problem.capacity.items():
            if math.fsum(problem.needs[name][task] for task in here) > capacity[machine] * (1 + 1e-13):
                return True
    return any(
        math.fsum(problem.needs[name][task] for task, _ in running) > size * (1 + 1e-13)
        for name, size in problem.pools.items()
    )


def keeps_to_resources(problem, processor, start, finish):
    tasks = [task for task in range(len(start)) if problem.times[task, processor[task]] > 0]
    for moment in start[tasks]:
        running = [(task, processor[task]) for task in tasks if start[task] <= moment < finish[task]]
        named = [processor for task, processor in running if problem.cores[task]]
        if overdraws(problem, running) or len(set(named)) < len(named):
            return False
    return True


def first_fit(problem, placed, task, processor):
    """The earliest start beside the `placed` tasks, a dictionary of `(processor, start, finish)`."""
    where, ends = ({other: slot[column] for other, slot in placed.items()} for column in (0, 2))
    ready, time = ready_time(problem, task, processor, where, ends), problem.times[task, processor]

    def fits(start):
        moments = [start, *(begin for _, begin, _ in placed.values() if start < begin < start + time)]
        beside = ([(t, p) for t, (p, begin, end) in placed.items() if begin <= at < end] for at in moments)
        return not time or not any(overdraws(problem, [*others, (task, processor)]) for others in beside)

    return next(filter(fits, sorted({ready, *(end for end in ends.values() if end > ready)})), math.inf)


def leaders(problem):
    return [problem.machine.tolist().index(machine) for machine in sorted(set(problem.machine.tolist()))]


def list_schedule(problem, order):
    """Finish times when each task in turn goes to the machine on which it ends first."""
    placed = {}
    for task in order:
        starts = {processor: first_fit(problem, placed, task, processor) for processor in leaders(problem)}
        finish, processor = min((start + problem.times[task, p], p) for p, start in starts.items())
        placed[task] = processor, starts[processor], finish
    return [placed[task][2] for task in range(len(order))]


def brute_force(problem):
    """The least makespan over every machine for each task in every order."""
    n, placed, best = len(problem.times), {}, math.inf
    parents = [{u for u, v in problem.edges.tolist() if v == task} for task in range(n)]

    def extend(last_start, makespan):
        nonlocal best
        if len(placed) == n:
            best = makespan
        ready = [task for task in range(n) if task not in placed and parents[task] <= placed.keys()]
        for task, processor in itertools.product(ready, leaders(problem)):
            start = first_fit(problem, placed, task, processor)
            finish = start + problem.times[task, processor]
            # Every schedule without needless waiting is met in the order of its starts.
            if start >= last_start and max(makespan, finish) < best:
                placed[task] = processor, start, finish
                extend(start, max(makespan, finish))
                del placed[task]

    extend(0.0, 0.0)
    return best
