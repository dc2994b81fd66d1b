"""The simulation for schedulers that run under `jit`: a call back to the host."""

import dataclasses
import functools
from typing import Any

import jax
import numpy as np

from jaxsched._model.errors import InputError
from jaxsched._model.features import PORTS
from jaxsched._model.padding import sited, unpadded
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._timing.replay import replay
from jaxsched._timing.sharing.simulation import redispatched


def as_simulated(problem: Problem, schedule: Schedule, anew: bool = False) -> Schedule:
    """The schedule itself, or with ports as it would run. With `anew`, it is first `redispatched`."""
    return _on_host(anew, dataclasses.replace(problem, extras=None), schedule) if problem._ports else schedule


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _on_host(anew: bool, problem: Problem, schedule: Schedule) -> Schedule:
    like = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), schedule)
    return jax.pure_callback(
        functools.partial(_retimed, anew), like, problem, schedule, vmap_method="sequential"
    )


@_on_host.defjvp
def _refuse_gradient(anew: bool, primals: Any, tangents: Any) -> Any:
    raise InputError(f"there is no gradient for {PORTS}, since their makespan is simulated")


def _retimed(anew: bool, problem: Problem, schedule: Schedule) -> Schedule:
    problem, schedule = unpadded(jax.tree.map(np.asarray, problem)), jax.tree.map(np.array, schedule)
    if not np.isfinite(schedule.makespan):
        return schedule
    plan = redispatched(problem if problem._sites else sited(problem), schedule) if anew else schedule
    run = replay(problem, plan)
    for name in "processor", "start", "finish", "order":
        getattr(schedule, name)[: len(run.order)] = getattr(run, name)
    return dataclasses.replace(schedule, makespan=np.asarray(run.makespan, schedule.makespan.dtype))
