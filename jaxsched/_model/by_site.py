"""A problem with one processor for each site, on which the work no longer grows with the cores."""

import dataclasses

import numpy as np

from jaxsched._model.fields import FIELDS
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
    arrays = {}
    for name, field in FIELDS.items():
        values = getattr(problem, name)
        axes = next(axes for axes in field.shapes if len(axes) == values.ndim)
        rows = (
            leader if axis == "m" else np.arange(size) for axis, size in zip(axes, values.shape, strict=True)
        )
        arrays[name] = values[np.ix_(*rows)]
    running = sites.running._replace(processor=sites.site[sites.running.processor])
    return dataclasses.replace(
        problem,
        **arrays,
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
