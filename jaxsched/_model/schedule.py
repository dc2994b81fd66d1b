"""Schedules, and the results that carry them."""

import dataclasses
import importlib
from typing import Any

import jax
import numpy as np

from jaxsched._model.arrays import AnyArray, is_traced, namespace
from jaxsched._model.errors import InputError
from jaxsched._model.goal import Goal

_MOST_IN_NOTEBOOK = 10_000


def _show(value: AnyArray) -> str:
    if is_traced(value) or not hasattr(value, "dtype"):
        return repr(value)
    return f"{value:.10g}" if np.ndim(value) == 0 else np.array2string(np.asarray(value), threshold=6)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Schedule:
    """Where and when each task runs, in the problem's numbering.

    Attributes:
        processor: `[n]`; of several cores the first, and -1 for padding.
        start: `[n]`.
        finish: `[n]`.
        order: `[n]`, the tasks in an order that is topological and is each processor's own.
        makespan: the last finish; `inf` if the plan breaks a rule, as by a forbidden processor.
        mode: `[n]`; 0 is the task as `times` and `needs` give it, which is the default.
    """

    processor: AnyArray
    start: AnyArray
    finish: AnyArray
    order: AnyArray
    makespan: AnyArray
    mode: AnyArray = None

    def __post_init__(self) -> None:
        # JAX also builds a schedule around axes and placeholders, which must stay as they are.
        if self.mode is None and isinstance(self.processor, np.ndarray | jax.Array | list):
            object.__setattr__(
                self, "mode", namespace(self.processor).zeros(np.shape(self.processor), np.int32)
            )

    def __repr__(self) -> str:
        tasks = getattr(self.processor, "shape", ("?",))[-1]
        return f"Schedule(makespan={_show(self.makespan)}, {tasks} tasks)"


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What a search found.

    Attributes:
        schedule: the best one.
        objective: its value; the makespan unless another objective was given.
        evaluations: the work done, in passes over all tasks.
        history: `[generations]`, the best objective so far after each.
    """

    schedule: Schedule
    objective: AnyArray
    evaluations: AnyArray
    history: AnyArray

    @property
    def makespan(self) -> AnyArray:
        return self.schedule.makespan

    def __repr__(self) -> str:
        shown = {name: _show(getattr(self, name)) for name in ("makespan", "objective", "evaluations")}
        return f"Result({', '.join(f'{name}={text}' for name, text in shown.items())})"


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Result):
    """A `Result` of `solve`: in float64, and checked.

    Attributes:
        lower_bound: no schedule has a shorter makespan.
        objective_bound: no schedule has a lower objective.
        optimal: whether the objective is proven to be the least possible.
        heft_makespan: HEFT's on the same problem; `inf` if it ran into a missing link.
        seconds: the time taken, without compiling.
        compile_seconds: the time spent compiling, or loading compiled programs.
        interrupted: whether Ctrl-C or SIGTERM ended the search.
        device: what it ran on, in words.
        searches: the names of the searches that ran; none if the first plan needed no search.
        objective_name: what `objective` is the value of.
        problem: the one that was solved, without padding. Like the `goal`, which holds the objective and
            the limits for `replan`, it is no part of the pytree.
    """

    lower_bound: float
    objective_bound: float = 0.0
    optimal: bool
    heft_makespan: float
    seconds: float
    compile_seconds: float
    interrupted: bool
    device: str = dataclasses.field(metadata={"static": True})
    searches: tuple[str, ...] = dataclasses.field(default=(), metadata={"static": True})
    objective_name: str = dataclasses.field(default="makespan", metadata={"static": True})
    problem: Any = None
    goal: Goal = dataclasses.field(default_factory=Goal)

    def _repr_html_(self) -> str | None:
        """A notebook shows the page of `report`."""
        if self.problem is None or len(self.problem.times) > _MOST_IN_NOTEBOOK:
            return None
        # The page is made by a higher layer, which must not be imported before it is needed.
        return importlib.import_module("jaxsched._output.report.page").in_notebook(self)

    def __repr__(self) -> str:
        length, bound = f"makespan={self.makespan:.10g}", f"lower_bound={self.lower_bound:.10g}"
        shown = [length, "optimal" if self.optimal else bound]
        if self.objective_name != "makespan":
            name = self.objective_name if self.objective_name.isidentifier() else "objective"
            shown = [
                f"{name}={self.objective:.10g}",
                *["optimal"] * self.optimal,
                length,
                f"makespan_{bound}",
            ]
        return f"Solution({', '.join(shown)}, seconds={self.seconds:.2f})"


def register_solution(kind: type) -> None:
    fields = {field.name: field.metadata.get("static") for field in dataclasses.fields(kind)}
    static, dropped = [name for name in fields if fields[name]], ["problem", "goal"]
    jax.tree_util.register_dataclass(
        kind, [name for name in fields if name not in static + dropped], static, dropped
    )


register_solution(Solution)


def order_by_start(plan: Schedule) -> np.ndarray:
    """`[n]`. Tasks that start together keep the plan's order, so a parent stays before its child."""
    return np.asarray(plan.order)[np.argsort(plan.start[plan.order], kind="stable")]


def schedule_in(given: object, argument: str = "schedule") -> Schedule:
    """The schedule itself, or a result's. Every public function takes either."""
    schedule = given.schedule if isinstance(given, Result) else given
    if not isinstance(schedule, Schedule):
        raise InputError(f"{argument} must be a Schedule or a Result, not a {type(schedule).__name__}")
    return schedule
