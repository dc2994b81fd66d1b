"""The lower bound on the makespan of any problem."""

import dataclasses

import numpy as np

from jaxsched._bounds.load import bound_at_prices
from jaxsched._bounds.resources import resource_bound
from jaxsched._bounds.rules import rule_bound
from jaxsched._model.arrays import AnyArray, is_traced
from jaxsched._model.by_site import by_site, possible_times
from jaxsched._model.features import require_support
from jaxsched._model.padding import unpadded
from jaxsched._model.ports import without_ports
from jaxsched._model.problem import Problem, require_problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.resources import cores_in_each
from jaxsched._model.rules.plain import relaxed
from jaxsched._model.stacking import unstack


@standard_promotion
def lower_bound(problem: Problem) -> AnyArray:
    """A time that no schedule's makespan is under; `inf` proves that there is no schedule.

    It is the greatest of the longest path with the transfers that cannot be avoided, and of several
    bounds on the load, in which each processor's time has a price. With resources the load is that of each
    resource, and of sets of tasks that cannot run together. A transfer has its ports to itself. With rules
    it also counts the paths through lags, and the time that setups and closures take from a holder.

    Returns:
        A float, or for a stack an array of its problems' bounds. They are worked out on the host in float64,
        so call it outside `jit` and `vmap`.
    """
    require_problem(problem)
    require_support("lower_bound", problem)
    if problem.times.ndim > 2 and not is_traced(problem):
        return np.array([lower_bound(one) for one in unstack(problem)])
    problem = unpadded(problem)
    if problem._rules:
        return max(lower_bound(relaxed(problem)), rule_bound(problem))
    problem = by_site(without_ports(problem))
    if not problem._sites:
        return bound_at_prices(problem, None)
    bound = resource_bound(problem)
    # Where each task has a processor to itself, the other resources only make it harder.
    if np.all(problem.cores > 0) and np.all(cores_in_each(problem) == 1):
        alone = dataclasses.replace(problem, times=possible_times(problem), _sites=None)
        bound = max(bound, bound_at_prices(alone, None))
    return bound
