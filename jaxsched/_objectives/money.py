"""What a schedule costs in money and in energy.

Both are computed in NumPy float64, unless an argument is traced. The work is linear in the tasks, edges
and machines, so a search can afford them for every individual.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike, DTypeLike

from jaxsched._backend.scalars import get
from jaxsched._model.arrays import AnyArray, namespace
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem, require_problem, sizes_of
from jaxsched._model.promotion import standard_promotion
from jaxsched._model.resources import for_each_core
from jaxsched._model.rules.modes import in_modes
from jaxsched._model.schedule import Result, Schedule, schedule_in
from jaxsched._timing.step import Line, View

# A time is a sum with up to one rounding for each task, but long runs of roundings mostly cancel.
_FEWEST_ROUNDINGS, _MOST_ROUNDINGS = 4, 256


class Tariff(NamedTuple):
    """The problem's fields of these names, without gradients. `transfer_price` is 0 on the diagonal."""

    machine: Array
    price: Array
    rent: Array
    billing_period: Array
    transfer_price: Array
    power: Array
    idle_power: Array

    @classmethod
    def of(cls, problem: Problem, dtype: DTypeLike = float) -> "Tariff":
        numbers = (lax.stop_gradient(jnp.asarray(getattr(problem, name), dtype)) for name in cls._fields[1:])
        tariff = cls(jnp.asarray(problem.machine), *numbers)
        local = jnp.eye(len(tariff.machine), dtype=bool)
        return tariff._replace(transfer_price=jnp.where(local, 0, tariff.transfer_price))


class Leases(NamedTuple):
    """The first starts and last finishes of machines. An unused one opens at `inf`, after it closes."""

    opens: AnyArray
    closes: AnyArray

    @classmethod
    def none(cls, machines: int, dtype: DTypeLike = jnp.float32) -> "Leases":
        return cls(jnp.full(machines, jnp.inf, dtype), jnp.full(machines, -jnp.inf, dtype))

    @property
    def used(self) -> AnyArray:
        return self.closes >= self.opens

    def covering(self, opens: Array, closes: Array, where: ArrayLike = True) -> "Leases":
        """These leases, lengthened `where` asked to hold a stretch of time."""
        sooner, later = where & (opens < self.opens), where & (closes > self.closes)
        return Leases(jnp.where(sooner, opens, self.opens), jnp.where(later, closes, self.closes))


class Bill(NamedTuple):
    """The three parts of a cost: for `busy` time, in `rent`, and for `transfers`."""

    busy: AnyArray
    rent: AnyArray
    transfers: AnyArray


@standard_promotion
def cost(problem: Problem, schedule: Schedule | Result) -> AnyArray:
    """The money that a schedule costs; `inf` if it is infeasible.

    It is `price` for each task's run time and core, plus `rent` for each machine from its first start to its
    last finish, rounded up to whole billing periods, plus `transfer_price` for the data of each edge between
    two processors. A task of time 0 occupies nothing, and an unused machine costs nothing.
    """
    require_support("cost", problem)
    schedule = schedule_in(schedule)
    return _unless_infeasible(schedule, sum(bill(problem, schedule)))


@standard_promotion
def energy(problem: Problem, schedule: Schedule | Result) -> AnyArray:
    """The energy that a schedule uses; `inf` if it is infeasible.

    It is `power` for each task's run time and core, plus `idle_power` from time 0 to the makespan for each
    machine that runs anything.
    """
    require_support("energy", problem)
    schedule = schedule_in(schedule)
    use = _Use(problem, schedule)
    xp = use.xp
    makespan = xp.where(xp.isfinite(schedule.makespan), use.floats(schedule.makespan), 0)
    idle = xp.where(use.on_machines(use.time) > 0, use.floats(problem.idle_power), 0).sum()
    return _unless_infeasible(schedule, use.while_busy(problem.power) + idle * makespan)


def bill(problem: Problem, schedule: Schedule) -> Bill:
    """A feasible schedule's cost in its parts."""
    use = _Use(problem, schedule)
    xp, billed = use.xp, billed_time(use.leases(), problem.billing_period, rounding_of(problem, schedule))
    # A padded edge joins task 0 to itself, and so is local.
    source, target = use.processor[xp.asarray(problem.edges)].T
    tariff = xp.where(source != target, xp.asarray(problem.transfer_price)[source, target], 0)
    return Bill(
        busy=use.while_busy(problem.price),
        rent=(use.floats(problem.rent) * billed).sum(),
        transfers=(tariff * use.floats(problem.data)).sum(),
    )


def leases(problem: Problem, schedule: Schedule) -> Leases:
    """When each of the `k` machines is rented."""
    return _Use(problem, schedule).leases()


def billed_time(lease: Leases, period: AnyArray, rounding: AnyArray = 0.0) -> AnyArray:
    """The time paid for each lease. An overrun within `rounding` of its end begins no period."""
    xp = namespace(lease, period, rounding)
    opens, closes = (xp.where(lease.used, end, 0) for end in lease)
    periods = xp.maximum(xp.ceil((closes - opens - rounding * closes) / xp.where(period > 0, period, 1)), 1)
    return xp.where((period > 0) & lease.used, periods * period, closes - opens)


def added_cost(price: Array, rent: Array, period: Array, lease: Leases, start: Array, time: Array) -> Array:
    """What a task adds to the bill in busy time and rent, at the rates of its processor and machine."""
    longer = billed_time(lease.covering(start, start + time, start + time > start), period)
    return price * time + rent * (longer - billed_time(lease, period))


def inputs_cost(view: View, tariff: Tariff, line: Line, task: Array, processor: Array) -> Array:
    """What it costs to send a task's inputs to a processor."""

    def add(arc: Array, money: Array) -> Array:
        parent, data = view.arc(arc)
        return money + get(tariff.transfer_price, get(line.processor, parent), processor) * data

    return lax.fori_loop(*view.arcs(task), add, jnp.zeros((), line.finish.dtype))


def rounding_of(problem: Problem, schedule: Schedule) -> AnyArray:
    """The relative error that a schedule's times may have gathered in their own dtype."""
    xp = namespace(problem, schedule)
    dtype = xp.asarray(schedule.finish).dtype
    eps = float(np.finfo(dtype if dtype.kind == "f" else np.float64).eps)
    return eps * xp.minimum(_FEWEST_ROUNDINGS + problem._topology.tasks // 2, _MOST_ROUNDINGS)


def has_prices(problem: Problem) -> bool:
    """Whether any schedule of a concrete problem could cost money."""
    remote = ~np.eye(len(problem.price), dtype=bool)
    return bool(np.any(problem.price) or np.any(problem.rent) or np.any(problem.transfer_price[remote]))


def has_power(problem: Problem) -> bool:
    """Whether any schedule of a concrete problem could use energy."""
    return bool(np.any(problem.power) or np.any(problem.idle_power))


def _unless_infeasible(schedule: Schedule, value: AnyArray) -> AnyArray:
    xp = namespace(schedule, value)
    return xp.where(xp.isfinite(schedule.makespan), value, np.inf)[()]


class _Use:
    """Where a schedule keeps processors busy.

    Attributes:
        processor: `[n]`, 0 for padding.
        time: `[n]` run times; 0 for padding and on a forbidden processor, so that no gradient is NaN.
    """

    def __init__(self, problem: Problem, schedule: Schedule) -> None:
        require_problem(problem)
        problem = in_modes(problem, schedule.mode) if np.ndim(schedule.processor) == 1 else problem
        self.problem, self.schedule, self.xp = problem, schedule, namespace(problem, schedule)
        xp, sizes, shape = self.xp, sizes_of(problem), np.shape(schedule.processor)
        if len(shape) != 1:
            raise InputError("this is a stack of schedules: use jax.vmap over it, or jaxsched.unstack")
        given = xp.asarray(schedule.processor)
        if xp is np:
            tasks, processors = int(problem._topology.tasks), int(problem._topology.processors)
            if (given >= 0).sum() != tasks or (given.max() >= processors and np.isfinite(schedule.makespan)):
                raise InputError(f"this is not a schedule of {tasks} tasks on {processors} processors")
        # Either may have padding that the other lacks.
        self._tasks = min(sizes["n"], len(given))
        self.processor = xp.clip(given[: self._tasks], 0, sizes["m"] - 1)
        time = self.floats(xp.asarray(problem.times)[xp.arange(self._tasks), self.processor])
        self.time = xp.where(xp.isfinite(time) & (given[: self._tasks] >= 0), time, 0)

    def floats(self, values: Any) -> AnyArray:
        return np.asarray(values, np.float64) if self.xp is np else self.xp.asarray(values)

    def while_busy(self, rate: AnyArray) -> AnyArray:
        """The sum of an `[m]` rate over all busy time, for each core held."""
        held = for_each_core(self.problem, self.time)
        return (self.floats(rate)[self.processor] * held).sum()

    def on_machines(self, values: AnyArray) -> AnyArray:
        """`[k]`, the largest of `[n]` values among the tasks that occupy each machine, or `-inf`."""
        xp, machines = self.xp, len(self.problem.rent)
        machine = xp.asarray(self.problem.machine)[self.processor]
        values = xp.where((self.time > 0) & xp.isfinite(values), values, -np.inf)
        if xp is not np:
            return jax.ops.segment_max(values, machine, machines)
        largest = np.full(machines, -np.inf)
        np.maximum.at(largest, machine, values)
        return largest

    def leases(self) -> Leases:
        start, finish = (self.floats(x)[: self._tasks] for x in (self.schedule.start, self.schedule.finish))
        return Leases(-self.on_machines(-start), self.on_machines(finish))
