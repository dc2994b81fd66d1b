"""The peak of storage, as an objective of a front."""

import jax.numpy as jnp
import numpy as np

from jaxsched._model.arrays import AnyArray, namespace
from jaxsched._model.problem import Problem
from jaxsched._model.rules.storage import NAME
from jaxsched._model.schedule import Schedule
from jaxsched._objectives.objective import Objective
from jaxsched._timing.storage import holdings_of


def _peak(problem: Problem, schedule: Schedule) -> AnyArray:
    """The most that lies on one disk. A traced problem has no limit that binds, and so one disk."""
    if problem.keeps is None:
        return 0 * schedule.makespan
    if namespace(problem, schedule) is np:
        return holdings_of(problem, schedule).held.max()
    (parent, child), finish, keeps = jnp.asarray(problem.edges).T, schedule.finish, jnp.asarray(problem.keeps)
    changes = jnp.append(keeps, -keeps)
    order = jnp.lexsort((changes, jnp.append(schedule.start, finish.at[parent].max(finish[child]))))
    return changes[order].cumsum().max()


STORAGE = Objective(
    NAME, _peak, lacking=lambda problem: "no task keeps an output" if problem.keeps is None else None
)
