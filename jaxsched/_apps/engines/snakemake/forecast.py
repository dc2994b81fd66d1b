"""When the run will end, and when that is worth saying."""

import collections
import datetime
import heapq
import math
from collections.abc import Mapping

from jaxsched._apps.engines.snakemake.banker import File
from jaxsched._apps.engines.snakemake.jobs import Job
from jaxsched._timing.host_profile import Profile, earliest_start, occupy

# A forecast is repeated when the end has moved by this share of the run, or when this share has passed.
_MOVED, _PASSED, _LEAST_GAP = 0.1, 0.25, 5.0


def rest_of(
    seconds: Mapping[Job, float], capacity: Mapping[str, int], files: list[File], limit: float
) -> float:
    """The seconds until the end, if each job in turn starts as early as it fits.

    Args:
        seconds: what is left of the running jobs, and then the times of the waiting ones in their order.
        files: those that count against the `limit` on storage.
    """
    profiles, finish = {name: Profile(amount) for name, amount in capacity.items()}, dict[Job, float]()
    used, unplaced = collections.defaultdict(list), [0] * len(files)
    for at, file in enumerate(files):
        for job in filter(seconds.__contains__, file.users):
            used[job].append(at)
            unplaced[at] += 1
    held, has_room = sum(file.amount for file in files if file.users[0] not in seconds), 0.0
    deletions: list[tuple[float, int]] = []
    for job, time in seconds.items():
        held += (made := sum(files[at].amount for at in used[job] if files[at].users[0] is job))
        while held > limit and deletions and job.began is None:
            moment, amount = heapq.heappop(deletions)
            has_room, held = max(has_room, moment), held - amount
        draws = [(profiles[name], amount) for name, amount in job.needs.items()]
        ready = max([has_room * bool(made), *(finish.get(one, 0) for one in job.parents)])
        start = earliest_start(draws, ready, time) if job.began is None else 0.0
        finish[job] = start + time
        occupy(draws, start, finish[job])
        for at in used[job]:
            unplaced[at] -= 1
            if not unplaced[at]:
                last = max(finish.get(user, 0) for user in files[at].users)
                heapq.heappush(deletions, (last, files[at].amount))
    return max(finish.values(), default=0.0)


class Forecasts:
    """Remembers the last one."""

    def __init__(self) -> None:
        self._said_at, self._end = -math.inf, 0.0

    def news(self, now: float, rest: float, doubt: float) -> str | None:
        """A line for the log, unless the last one still holds. `doubt` is the logarithm of the range."""
        end, since = now + rest, now - self._said_at
        if since < _LEAST_GAP or (abs(end - self._end) < _MOVED * end and since < _PASSED * end):
            return None
        self._said_at, self._end = now, end
        low, high = (_text(rest * math.exp(sign * doubt)) for sign in (-1, 1))
        clock = datetime.datetime.now() + datetime.timedelta(seconds=min(rest, 1e9))
        when = f"{clock:%H:%M}" if clock.date() == datetime.date.today() else f"{clock:%H:%M on %Y-%m-%d}"
        return f"jaxsched expects the end in {_text(rest)} ({low} to {high}), at {when}"


def _text(seconds: float) -> str:
    if seconds < 300:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 3 * 3600 else f"{seconds / 3600:,.1f} h"
