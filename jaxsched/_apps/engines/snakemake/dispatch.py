"""Which jobs to start now: the order of the waiting ones, and how it is followed."""

import graphlib
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from jaxsched._apps.engines.snakemake.banker import Banker
from jaxsched._apps.engines.snakemake.jobs import Job
from jaxsched._timing.host_profile import Profile, earliest_start, occupy


def parents_first(jobs: Iterable[Job]) -> list[Job]:
    """The jobs that have not failed, and wait for none that has."""
    kept: dict[Job, None] = {}
    given = {job: job.parents for job in sorted(jobs, key=lambda job: job.name)}
    for job in graphlib.TopologicalSorter(given).static_order():
        if job in given and not job.failed and all(one in kept or one not in given for one in job.parents):
            kept[job] = None
    return list(kept)


def longest_path_first(jobs: list[Job], seconds: Callable[[Job], float]) -> dict[Job, float]:
    """The list rule: the longest path from each job, the longest first. The jobs come parents first."""
    tail = dict.fromkeys(jobs, 0.0)
    for job in reversed(jobs):
        tail[job] += seconds(job)
        for parent in filter(tail.__contains__, job.parents):
            tail[parent] = max(tail[parent], tail[job])
    return dict(sorted(tail.items(), key=lambda item: -item[1]))


def by_priority(order: Iterable[Job]) -> list[Job]:
    """The order, with users' priorities first. A job's counts only as far as its waiting parents' do."""
    counted: dict[Job, float] = {}
    for job in order:
        counted[job] = min([job.priority, *(counted[one] for one in job.parents if one in counted)])
    return sorted(counted, key=lambda job: -counted[job])


def choose(
    order: Mapping[Job, float],
    ready: Collection[Job],
    free: Mapping[str, int],
    left: Mapping[Job, float],
    seconds: Callable[[Job], float],
    temp: Banker,
    lookahead: int,
) -> list[Job]:
    """Follows the order, but puts forward the readers of crowded `temp()` files and holds back their makers.

    Args:
        order: each waiting job's place. The other arguments are as for `to_start`.
        lookahead: resources are kept free for this many coming jobs.
    """
    temp.look()
    urgent = temp.urgent()
    others = sorted(ready, key=lambda job: (-job.priority, job not in urgent, order.get(job, 0), job.name))
    first = [job for job in others if job in urgent]
    coming = list(itertools.islice(_not_held_back(itertools.chain(first, order), temp), lookahead))
    # A ready job that is dearer to the user than a coming one must not wait for it.
    least = min((job.priority for job in coming), default=float("inf"))
    reserving = dict.fromkeys(by_priority([*coming, *(job for job in others if job.priority > least)]))
    others = [job for job in others if job not in reserving]
    return to_start(reserving, others, ready, free, left, seconds, temp.take)


def _not_held_back(order: Iterable[Job], temp: Banker) -> Iterator[Job]:
    given: set[Job] = set()
    for job in order:
        is_due = all(one in given or one.began is not None for one in job.parents)
        if job not in given and is_due and temp.allows(job):
            given.add(job)
            yield job


def to_start(
    reserving: Collection[Job],
    others: Iterable[Job],
    ready: Collection[Job],
    free: Mapping[str, int],
    left: Mapping[Job, float],
    seconds: Callable[[Job], float],
    admit: Callable[[Job], bool] = lambda job: True,
) -> list[Job]:
    """Places jobs in turn, each as early as it fits, and returns those that can start at once.

    Args:
        reserving: these keep their place even if it lies in the future, so that no later job delays them.
        others: ready jobs, which come after them and start only if they fit now.
        free: the resources that are free now.
        left: for each running job, the seconds until it ends.
        admit: has the last word on each job that could start at once.
    """
    profiles = {
        name: Profile(amount + sum(job.needs.get(name, 0) for job in left)) for name, amount in free.items()
    }
    finish, chosen = dict(left), []

    def draws(job: Job) -> list[tuple[Profile, int]]:
        return [(profiles[name], amount) for name, amount in job.needs.items() if name in profiles]

    for job, until in left.items():
        occupy(draws(job), 0.0, until)
    for job in (*reserving, *others):
        awaited = [] if job in ready else [one for one in job.parents if one.ended is None]
        if job not in ready and not (awaited and all(map(finish.__contains__, awaited))):
            continue
        if any(amount > profile.free[-1 if job in reserving else 0] for profile, amount in draws(job)):
            continue
        start = earliest_start(draws(job), max(map(finish.__getitem__, awaited), default=0.0), seconds(job))
        if job in reserving if start else admit(job):
            finish[job] = start + seconds(job)
            occupy(draws(job), start, finish[job])
            chosen += [] if start else [job]
    return chosen
