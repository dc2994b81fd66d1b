"""`invest`: which machines and links a budget should make faster."""

import dataclasses
import functools
import numbers
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax

from jaxsched._apps.invest.upgrades import Upgrades, upgrades_of
from jaxsched._gradients.makespan import makespan
from jaxsched._heuristics.heft import heft
from jaxsched._model.check import check
from jaxsched._model.counts import require_whole
from jaxsched._model.display import plan_of, single
from jaxsched._model.errors import InputError, NoScheduleError
from jaxsched._model.features import require_support
from jaxsched._model.fields import LARGEST
from jaxsched._model.problem import Problem
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.schedule import Result, Schedule, Solution
from jaxsched._solve.loop.signals import sigterm_as_ctrl_c
from jaxsched._timing.replay import replay

_OPTIMIZER = optax.adam(0.1)
# In units of the mean duration of a task, in the first round and in the last.
_TEMPERATURES = 0.1, 0.02
# One very fast machine pays only under another plan, which no gradient of the present one can show.
_LEAP = 3.0


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Investment:
    """How to spend a budget, and what it gives.

    Attributes:
        machines: `[k]`, the money for each machine.
        links: `[k, k]`, the money for the link between two machines, above the diagonal.
        problem: with the speeds and bandwidths bought.
        schedule: of that problem, in float64 and checked.
        history: `[rounds]`, the shortest makespan so far after each. The first is the even split's.
    """

    machines: np.ndarray
    links: np.ndarray
    problem: Problem
    schedule: Schedule
    history: np.ndarray

    @property
    def makespan(self) -> float:
        return float(self.schedule.makespan)

    def __repr__(self) -> str:
        return f"Investment(makespan={self.makespan:.10g}, even split {self.history[0]:.10g})"


@standard_promotion
def invest(
    problem: Problem,
    budget: float,
    *,
    speed_price: Any = 1.0,
    bandwidth_price: Any = 1.0,
    optimizer: optax.GradientTransformation = _OPTIMIZER,
    scheduler: Callable[[Problem], Schedule | Result] = heft,
    rounds: int = 40,
    steps: int = 15,
) -> Investment:
    """Splits a budget over machine speeds and link bandwidths, so that the makespan is short.

    Spending `x` on a machine or a link makes it `1 + x / price` times as fast. From an even split, each
    round schedules once and then follows the gradient of that plan's smooth makespan. Halfway, it starts
    again with most of the money on the favourite so far. The best round is returned, after Ctrl-C or
    SIGTERM too.

    Args:
        speed_price: one number or `[k]`, what doubling each machine's speed costs; `inf` if not for sale.
        bandwidth_price: one number or symmetric `[k, k]`, likewise for the link between two machines,
            both ways. Missing and unlimited links are not for sale.
        optimizer: any of Optax's. Its parameters are the logits of the shares, and its loss is the
            logarithm of the makespan.
        scheduler: any function from a problem to a schedule or a result, such as `solve` with its options.
        rounds: how often the scheduler is called.
        steps: of the optimiser, between two calls.

    Raises:
        NoScheduleError: if the scheduler finds no feasible schedule for the even split.
    """
    problem = single(problem)
    require_support("invest", problem)
    _validate(budget, optimizer, scheduler, rounds, steps)
    upgrades = upgrades_of(problem, float(budget), speed_price, bandwidth_price)
    best: Investment | None = None
    try:
        with sigterm_as_ctrl_c():
            for latest in _rounds(problem, budget, upgrades, optimizer, scheduler, rounds, steps):
                best = latest
    except KeyboardInterrupt:
        if best is None:
            raise
    assert best is not None
    check(best.problem, best.schedule)
    return best


def _rounds(
    problem: Problem,
    budget: float,
    upgrades: Upgrades,
    optimizer: optax.GradientTransformation,
    scheduler: Callable[[Problem], Schedule | Result],
    rounds: int,
    steps: Any,
) -> Iterator[Investment]:
    """The best so far, after each round."""
    logits = jnp.zeros(len(upgrades.items))
    state = optimizer.init(logits)
    history: list[float] = []
    best: Investment | None = None
    for softness in np.geomspace(*_TEMPERATURES, rounds):
        if history and len(history) == rounds // 2:
            logits = logits.at[logits.argmax()].add(_LEAP)
        shares = np.asarray(jax.nn.softmax(logits), np.float64)
        if not np.isfinite(shares).all():
            raise InputError("the optimizer diverged; try a smaller learning rate")
        shares /= shares.sum()
        bought = upgrades.bought(problem, shares)
        result = scheduler(bought)
        plan = _replayed(bought, result)
        if plan is not None and (best is None or plan.makespan < best.makespan):
            best = Investment(*upgrades.laid_out(problem, budget * shares), bought, plan, np.zeros(0))
        if best is None:
            raise NoScheduleError(
                "the scheduler found no feasible schedule; where links are missing, use solve"
            )
        history.append(best.makespan)
        yield dataclasses.replace(best, history=np.array(history))
        if isinstance(result, Solution) and result.interrupted:
            return
        if best.makespan > 0 and len(history) < rounds:
            plan = plan or best.schedule
            temperature = softness * np.mean(plan.finish - plan.start)
            numeric = dataclasses.replace(problem, extras=None)
            logits, state = _descend(optimizer, steps, numeric, upgrades, plan, temperature, logits, state)


def _validate(budget: Any, optimizer: Any, scheduler: Any, rounds: Any, steps: Any) -> None:
    if not isinstance(budget, numbers.Real) or not 0 <= float(budget) <= LARGEST:
        raise InputError(f"budget must be a number from 0 to {LARGEST:g}, but is {budget!r}")
    if not isinstance(optimizer, optax.GradientTransformation):
        raise InputError(f"optimizer must be one of Optax's, such as optax.adam(0.1), but is {optimizer!r}")
    if not callable(scheduler):
        raise InputError(f"scheduler must be a function, such as jaxsched.heft, but is {scheduler!r}")
    require_whole(rounds=rounds, steps=steps)


def _replayed(problem: Problem, result: Schedule | Result) -> Schedule | None:
    """The scheduler's plan in float64, or `None` if it is infeasible."""
    if isinstance(result, Schedule | Result) and not np.isfinite(result.makespan).all():
        return None
    plan = replay(problem, plan_of(problem, result))
    return plan if np.isfinite(plan.makespan) else None


@functools.partial(jax.jit, static_argnums=0)
def _descend(
    optimizer: optax.GradientTransformation,
    steps: Array,
    problem: Problem,
    upgrades: Upgrades,
    plan: Schedule,
    temperature: Array,
    logits: Array,
    state: Any,
) -> tuple[Array, Any]:
    def loss(logits: Array) -> Array:
        return jnp.log(makespan(upgrades.bought(problem, jax.nn.softmax(logits)), plan, temperature))

    def step(_: Array, carry: tuple[Array, Any]) -> tuple[Array, Any]:
        logits, state = carry
        value, gradient = jax.value_and_grad(loss)(logits)
        updates, state = optax.with_extra_args_support(optimizer).update(
            gradient, state, logits, value=value, grad=gradient, value_fn=loss
        )
        return optax.apply_updates(logits, updates), state

    return lax.fori_loop(0, steps, step, (logits, state))
