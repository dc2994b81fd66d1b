"""Generated shops, and graphs whose tasks are tied to processors. The search was tuned on these."""

import numpy as np

import jaxsched as js


def _jobs(times, jobs, data=0.0):
    """A problem whose tasks are `jobs` chains of equal length."""
    length = len(times) // jobs
    return js.Problem.create(times, [(t - 1, t, data) for t in range(len(times)) if t % length])


def job_shop(jobs, machines, seed, stages=1):
    """Each job visits all machines in a random order; with two `stages`, the first half of them first."""
    rng = np.random.default_rng(seed)
    route = (rng.random((jobs, machines)) + np.arange(machines)[None] * stages // machines).argsort(axis=1)
    times = np.full((jobs * machines, machines), np.inf)
    times[np.arange(len(times)), route.ravel()] = rng.integers(1, 100, len(times))
    return _jobs(times, jobs)


def _allowed(rng, tasks, processors, choices):
    """`[tasks, processors]`, with about `choices` true in each row."""
    allowed = rng.random((tasks, processors)) < (choices - 1) / max(processors - 1, 1)
    allowed[np.arange(tasks), rng.integers(processors, size=tasks)] = True
    return allowed


def flexible_shop(jobs, operations, machines, choices, spread, seed, data=0.0):
    """An operation's times on its machines differ by up to the share `spread`, up or down."""
    rng, shape = np.random.default_rng(seed), (jobs * operations, machines)
    times = np.ceil(rng.integers(10, 100, (shape[0], 1)) * (1 + spread * rng.uniform(-1, 1, shape)))
    return _jobs(np.where(_allowed(rng, *shape, choices), times, np.inf), jobs, data)


def tied(problem, choices, seed):
    """The problem with about `choices` processors left to each task."""
    allowed = _allowed(np.random.default_rng(seed), *problem.times.shape, choices)
    edges = np.column_stack([problem.edges, problem.data])
    return js.Problem.create(
        np.where(allowed, problem.times, np.inf), edges, problem.bandwidth, problem.latency
    )
