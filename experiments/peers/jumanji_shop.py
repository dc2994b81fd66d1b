"""Jumanji's `JobShop` on given shops. Its step is one unit of time, with an action for each machine."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import jumanji
from jax import Array
from jumanji.environments.packing.job_shop import JobShop, State
from jumanji.environments.packing.job_shop.generator import RandomGenerator

VERSION = jumanji.__version__


class _Given(RandomGenerator):
    """The usual first state, with our operations for the drawn ones."""

    def __init__(self, routes: Array, durations: Array, longest: int):
        jobs, machines = routes.shape
        super().__init__(jobs, machines, machines, longest)
        self.routes, self.durations = routes, durations

    def __call__(self, key: Array) -> State:
        every = jnp.ones(self.routes.shape, bool)
        blank = super().__call__(key)
        return blank.replace(ops_machine_ids=self.routes, ops_durations=self.durations, ops_mask=every)


def episode(
    key: Array,
    routes: Array,
    durations: Array,
    pick: Callable[[Array, Array], Array],
    longest: int,
    steps: int,
) -> tuple[Array, Array]:
    """How many of the steps the episode took, or 0 if it failed or did not end, and the operations' starts.

    Args:
        routes: `[jobs, machines]`, each operation's machine; likewise `durations`, from 1 to `longest`.
        pick: `(key, mask) ->` a true index of each row.
    """
    # The constructor checks the bounds of its specs, which cannot be done while tracing.
    with jax.ensure_compile_time_eval():
        shop = JobShop(_Given(routes, durations, longest))

    def act(state: State, key: Array) -> tuple[State, tuple[Array, Array]]:
        # A machine waits only when it must, since an episode is lost once all of them do.
        startable = state.action_mask[:, :-1]
        state, seen = shop.step(state, jnp.where(startable.any(axis=1), pick(key, startable), len(routes)))
        return state, (seen.last(), seen.reward)

    state, (last, reward) = jax.lax.scan(act, shop.reset(key)[0], jax.random.split(key, steps))
    end = last.argmax()
    return jnp.where(last[end] & (reward[end] == -1), end + 1, 0), state.scheduled_times
