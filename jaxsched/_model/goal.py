"""What a plan was made for, which a later `replan` keeps."""

from typing import Any, NamedTuple


class Goal(NamedTuple):
    """The arguments of `solve` or `replan` that have these names.

    Attributes:
        objective: a name or one of `jaxsched.objectives`; `None` stands for a user's own function.
        lost: processors, by index.
        down: `(from, until)` rows for machines and pools.
    """

    objective: Any = "makespan"
    deadline: float | None = None
    budget: float | None = None
    lost: Any = ()
    down: Any = None
