"""A problem with one processor for each site, on which the work no longer grows with the cores."""

import dataclasses

import numpy as np

from jaxsched._model.fields import Field, mapped
from jaxsched._model.problem import Problem
from jaxsched._model.sites import is_free_within


def by_site(problem: Problem) -> Problem:
    """The same problem on the sites' leaders, each of which runs many tasks at once. It has no padding.

    It is the problem itself if that would gain nothing, or lose the transfers between a site's cores.
    """
    sites = problem._sites
    if not sites or not sites.merged:
        return problem
    leader, index = sites.leader, np.arange(len(sites.leader), dtype=np.int32)
    in_use = index[np.isfinite(problem.times[:, leader]).any(axis=0)]
    if not all(is_free_within(problem, np.flatnonzero(sites.site == site)) for site in in_use):
        return problem

    def on_leaders(values: np.ndarray, axes: str, _: Field) -> np.ndarray:
        for at, axis in enumerate(axes):
            values = values.take(leader, at) if axis == "m" else values
        return values

    running = sites.running._replace(processor=sites.site[sites.running.processor])
    return dataclasses.replace(
        problem,
        **mapped(problem, on_leaders),
        machine=problem.machine[leader],
        processor_names=problem.processor_names and tuple(problem.processor_names[at] for at in leader),
        _topology=dataclasses.replace(problem._topology, processors=np.int32(len(leader))),
        _sites=dataclasses.replace(sites, site=index, leader=index, running=running, merged=False),
    )


def possible_times(problem: Problem) -> np.ndarray:
    """`[n, m]` times of a problem without padding, with `inf` where a task has no room even alone."""
    if not problem._sites:
        return problem.times
    return np.where(problem._sites.fits[:, problem._sites.site] | (problem.times == 0), problem.times, np.inf)
