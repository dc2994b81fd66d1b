"""A problem in whole numbers, as the process with CP-SAT gets it. That process must not import JAX.

Every schedule that the checker accepts gives one of the statement, with no higher objective, if its times are
rounded down. So a bound on the statement is a bound on the problem.
"""

from typing import NamedTuple

import numpy as np


class Holder(NamedTuple):
    """A processor, a machine's part of a resource, or a pool.

    Attributes:
        options: those that take the `amounts` of it.
        absences: `(from, until, amount)` rows.
        setups: `[u + 1, u]` between the `u` options, with a last row for the first one; or `None`.
        in_order: whether it takes the jobs in the common order.
    """

    capacity: int
    options: np.ndarray
    amounts: np.ndarray
    absences: np.ndarray
    setups: np.ndarray | None
    in_order: bool


class Limit(NamedTuple):
    """A rule that may be why there is no plan: `point` lies at least `length` after the point `source`.

    Task `t` starts at point `2 t` and ends at `2 t + 1`, and point -1 is time 0. Limits of one `name` go
    together.
    """

    name: str
    source: int
    point: int
    length: int


class Stock(NamedTuple):
    name: str
    use: np.ndarray
    amount: int


class Disk(NamedTuple):
    """It holds the `[n]` outputs of the tasks that take one of its `options`."""

    size: int
    options: np.ndarray
    keeps: np.ndarray


class Job(NamedTuple):
    """Some tasks that count in the objective, with a weight for each measure. `due` is -1 for none."""

    tasks: list[int]
    release: int
    due: int
    flow_time: int
    tardiness: int
    late_jobs: int
    max_lateness: int


class Statement(NamedTuple):
    """`n` tasks, each of which takes one of its `o` options.

    Attributes:
        task: `[o]`, rising, like each option's `site`, `time` and `release`.
        closures: for each option, the `(from, until)` rows of times in which it cannot run.
        pauses: `[n]`, whether the task stops over those, and then goes on.
        may_last_longer: whether such a task may, since closures were rounded or left out.
        edges: `[e, 2]`, with `[e, s, s]` `delays` between sites, which are -1 without a link.
        lags: `(source, point, length)` rows, which hold as a `Limit` does.
        job: `[n]`, each task's, or -1.
        alike: lists of sites that could trade places.
        horizon: if there is a plan, a best one ends by then.
        makespan: its weight, like that of `setup_time`.
    """

    task: np.ndarray
    site: np.ndarray
    time: np.ndarray
    release: np.ndarray
    closures: list[np.ndarray]
    pauses: np.ndarray
    may_last_longer: bool
    edges: np.ndarray
    delays: np.ndarray
    lags: np.ndarray
    limits: list[Limit]
    holders: list[Holder]
    stocks: list[Stock]
    disks: list[Disk]
    job: np.ndarray
    alike: list[list[int]]
    horizon: int
    makespan: int
    setup_time: int
    jobs: list[Job]


class Found(NamedTuple):
    """A plan: each task's option and start, and its objective."""

    option: np.ndarray
    start: np.ndarray
    value: int


class Clash(NamedTuple):
    """Limits that cannot all hold.

    Attributes:
        is_smallest: whether they could without any one of them.
        give: the least time by which they must all be eased, or 0 if that is not known.
    """

    names: list[str]
    is_smallest: bool
    give: float


class Cutoff(NamedTuple):
    """Only a `value` up to this is worth finding, given the best `plan`. Both are `None` without one."""

    value: int | None
    plan: Found | None
