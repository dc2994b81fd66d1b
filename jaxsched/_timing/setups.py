"""The setups that a schedule has, in NumPy or traced."""

from typing import NamedTuple

from jaxsched._model.arrays import AnyArray, namespace
from jaxsched._model.problem import Problem
from jaxsched._model.rules.modes import in_modes
from jaxsched._model.schedule import Schedule


class Turns(NamedTuple):
    """Each task's turn on each processor that it holds. Rows that do not `exist` fill the arrays up.

    Attributes:
        before: the task that had the turn before, or -1.
        setup: the time that the processor needs between the two.
    """

    task: AnyArray
    processor: AnyArray
    before: AnyArray
    setup: AnyArray
    exists: AnyArray


def turns_of(problem: Problem, schedule: Schedule) -> Turns:
    """The turns on the machines of a problem with rules. They are differentiable in its setups."""
    xp, chosen = namespace(problem, schedule), in_modes(problem, schedule.mode)
    task, processor = xp.arange(len(schedule.start)), xp.asarray(schedule.processor)
    exists = (xp.asarray(chosen.cores) > 0) & (processor >= 0)
    if chosen.holds is not None:
        holds = xp.asarray(chosen.holds)[:, problem.machine] * problem.processor_mask[None] > 0
        tasks, processors = xp.indices(holds.shape).reshape(2, -1)
        task, processor, exists = map(
            xp.append, (task, processor, exists), (tasks, processors, holds.ravel())
        )
    exists &= xp.asarray(schedule.finish > schedule.start)[task]
    order = xp.lexsort((xp.asarray(schedule.start)[task], xp.where(exists, processor, -1)))
    task, processor, exists = task[order], processor[order], exists[order]
    follows = xp.roll(exists, 1) & (xp.roll(processor, 1) == processor) & (xp.arange(len(task)) > 0)
    before, setup = xp.where(follows, xp.roll(task, 1), -1), xp.zeros(len(task))
    if problem.setups is not None and problem.first_setup.size:
        family, machine = xp.asarray(problem.family), xp.asarray(problem.machine)[processor]
        between = xp.where(
            family[before] >= 0, xp.asarray(problem.setups)[machine, family[before], family[task]], 0
        )
        setup = xp.where(follows, between, xp.asarray(problem.first_setup)[machine, family[task]])
        setup = xp.where(exists & (family[task] >= 0), setup, 0)
    return Turns(task, processor, before, setup, exists)


def setup_time(problem: Problem, schedule: Schedule) -> AnyArray:
    """The time of all setups, first ones included."""
    return 0 * schedule.finish[0] if problem.setups is None else turns_of(problem, schedule).setup.sum()
