"""The simulation for schedulers that run under `jit`: a call back to the host."""

import dataclasses
from typing import Any

import jax
import numpy as np

from jaxsched._model.errors import InputError
from jaxsched._model.fields import PORTS
from jaxsched._model.padding import unpadded
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.replay import replay


def as_simulated(problem: Problem, schedule: Schedule) -> Schedule:
    """The schedule itself, or with ports as it would run."""
    return _on_host(dataclasses.replace(problem, extras=None), schedule) if problem._ports else schedule


@jax.custom_jvp
def _on_host(problem: Problem, schedule: Schedule) -> Schedule:
    like = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), schedule)
    return jax.pure_callback(_retimed, like, problem, schedule, vmap_method="sequential")


@_on_host.defjvp
def _refuse_gradient(primals: Any, tangents: Any) -> Any:
    raise InputError(f"there is no gradient for {PORTS}, since their makespan is simulated")


def _retimed(problem: Problem, schedule: Schedule) -> Schedule:
    problem, schedule = unpadded(jax.tree.map(np.asarray, problem)), jax.tree.map(np.array, schedule)
    if not np.isfinite(schedule.makespan):
        return schedule
    run = replay(problem, schedule)
    for name in "processor", "start", "finish", "order":
        getattr(schedule, name)[: len(run.order)] = getattr(run, name)
    return dataclasses.replace(schedule, makespan=np.asarray(run.makespan, schedule.makespan.dtype))
