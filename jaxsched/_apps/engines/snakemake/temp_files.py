"""Without a limit on storage, keeps about as few `temp()` files as Snakemake's greedy scheduler would.

Files are counted: those of each rule, and all together.
"""

import collections
import heapq
import itertools
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from jaxsched._apps.engines.snakemake.banker import Banker, File, levels
from jaxsched._apps.engines.snakemake.jobs import Job

# We promise twice the files of greedy, and leave the rest for the error of its simulation.
_ALLOWANCE = 1.5
_Rank = tuple[float, bool, int, float, int]


class TempFiles(Banker):
    """A simulated run of greedy gives the limits, and the safe order."""

    def __init__(self, jobs: list[Job], capacity: Mapping[str, int], seconds: Callable[[Job], float]) -> None:
        """`jobs` are those of the whole run, parents first. Their order settles greedy's ties."""
        users = {path: [job] for job in jobs for path in job.makes}
        for job in jobs:
            for path in job.reads & users.keys():
                users[path].append(job)
        rules = dict.fromkeys(rule for job in jobs for rule in job.makes.values())
        row = {rule: at for at, rule in enumerate(rules, 1)}
        files = [File(own, (0, row[own[0].makes[path]])) for path, own in users.items()]

        events = list(_greedy_run(jobs, capacity, seconds)) if users else []
        ends = {job: at for at, (job, begins) in enumerate(events) if not begins}
        starts = {job: at for at, (job, begins) in enumerate(events) if begins}
        spans = [(starts[file.users[0]], max(map(ends.__getitem__, file.users))) for file in files]
        usual = levels(files, spans, (len(row) + 1, len(events))).max(axis=1)
        super().__init__(files, starts, np.ceil(_ALLOWANCE * usual), usual)

    def excuse(self) -> None:
        """Files that are there already, as after a checkpoint, must leave the other jobs room to run."""
        self._most = np.where(self.need > self._most, self.need + self._usual, self._most)


def _greedy_run(
    jobs: list[Job], capacity: Mapping[str, int], seconds: Callable[[Job], float]
) -> Iterator[tuple[Job, bool]]:
    """Each start and end. Greedy starts whatever fits: by priority, and then readers of `temp()` files."""
    place = {job: at for at, job in enumerate(jobs)}
    children: dict[Job, list[Job]] = {job: [] for job in jobs}
    awaited, depth = dict.fromkeys(jobs, 0), dict.fromkeys(jobs, 0)
    for job in jobs:
        for parent in filter(place.__contains__, job.parents):
            children[parent].append(job)
            awaited[job] += 1
            depth[job] = max(depth[job], depth[parent] + 1)
    # Only the best job of each rule is tried, since the others need about the same.
    ready: dict[str, list[_Rank]] = collections.defaultdict(list)
    running: list[tuple[float, int]] = []
    free, now = dict(capacity), 0.0

    def offer(job: Job) -> None:
        # Greedy goes by the sizes of inputs. Of the orders that they may give, we take one that keeps few:
        # depth first, and with the readers of one file together.
        since = now if job.reads else 0
        heapq.heappush(ready[job.rule], (-job.priority, not job.reads, -depth[job], since, place[job]))

    def fits(queue: list[_Rank]) -> bool:
        return bool(queue) and all(free[name] >= need for name, need in jobs[queue[0][-1]].needs.items())

    for job in itertools.filterfalse(awaited.get, jobs):
        offer(job)
    while True:
        while queue := min(filter(fits, ready.values()), key=lambda queue: queue[0], default=None):
            job = jobs[heapq.heappop(queue)[-1]]
            free |= {name: free[name] - need for name, need in job.needs.items()}
            heapq.heappush(running, (now + seconds(job), place[job]))
            yield job, True
        if not running:
            return
        now, at = heapq.heappop(running)
        free |= {name: free[name] + need for name, need in jobs[at].needs.items()}
        yield jobs[at], False
        for child in children[jobs[at]]:
            awaited[child] -= 1
            if not awaited[child]:
                offer(child)
