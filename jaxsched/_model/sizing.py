"""What machines of several sizes make of one workflow."""

import dataclasses

from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Solution


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Size:
    """One machine. If it is too small for some task, `too_small` says which, and all that follows is `None`.

    Attributes:
        memory: `None` for no limit.
        name: that in the table of machines, if there is one.
        makespan: that of the `solution`, or longer if the engine has a `start_rate`.
        problem: the workflow on this machine, with its checked `solution`.
        lower_bound: no schedule on this machine is shorter.
        peak_memory: the most that the plan holds at once.
        utilisation: the share of the cores' time that tasks hold.
        cost: the machine's price for the makespan; `None` without prices.
    """

    cores: int
    memory: float | None
    name: str | None = None
    too_small: str | None = None
    problem: Problem | None = dataclasses.field(default=None, repr=False)
    solution: Solution | None = dataclasses.field(default=None, repr=False)
    makespan: float | None = None
    lower_bound: float | None = None
    peak_memory: float | None = None
    utilisation: float | None = None
    cost: float | None = None


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Sizing:
    """The answer of `size`.

    Attributes:
        sizes: by rising cores, and then memory.
        knee: the size past which a larger one loses more in use than it gains in speed: that of the least
            product of the makespan and the cost or, without prices, the cores' time.
        deadline: as given.
        smallest: of the sizes that meet the deadline the cheapest or, without prices, the first; or `None`.
        per_sample: with `samples`, the steps that were repeated, and the number of `recorded_samples`.
    """

    sizes: tuple[Size, ...]
    knee: Size | None
    deadline: float | None
    smallest: Size | None
    per_sample: tuple[str, ...] = ()
    recorded_samples: int | None = None
