"""When a cluster really ran a job, between its queue and the poll that tells Snakemake of the end.

Snakemake marks each output as incomplete, with the cluster's job id, when it submits the job. The job writes
the mark again, without an id, when it starts, and removes it when it ends. So jobs need nothing of ours.
"""

import base64
import json
import pathlib
from collections.abc import Callable, Iterable
from typing import Any

from jaxsched._apps.engines.snakemake.jobs import Job

_QUEUED, _RUNNING, _GONE = range(3)
# The marks are read this often at most, and for this share of the time at most.
_LOOK_SECONDS, _LOOK_SHARE = 0.25, 0.02


class Marks:
    """Sets `ran_from` and `ran_until` of the jobs that it has seen in the queue."""

    def __init__(self, workflow: Any, clock: Callable[[], float]) -> None:
        self._folder, self._clock = pathlib.Path(workflow.persistence.path, "incomplete"), clock
        self._shared = any(use.name == "PERSISTENCE" for use in workflow.storage_settings.shared_fs_usage)
        self._seen: dict[Job, float] = {}
        self._next = 0.0

    def look(self, running: Iterable[Job]) -> None:
        began = self._clock()
        if not self._shared or began < self._next:
            return
        seen = {}
        for job in running:
            if not job.is_remote or job.ran_until is not None:
                continue
            state, now = self._state(job), self._clock()
            if state == _QUEUED:
                seen[job] = now
            elif job in self._seen and state is None:
                seen[job] = self._seen[job]
            elif job in self._seen:
                # The change came at some moment since the last look.
                seen[job], between = now, (self._seen[job] + now) / 2
                job.ran_from = between if job.ran_from is None else job.ran_from
                job.ran_until = between if state == _GONE else None
        self._seen, self._next = seen, began + max(_LOOK_SECONDS, (self._clock() - began) / _LOOK_SHARE)

    def _state(self, job: Job) -> int | None:
        """A mark that is just being written, or cannot be read, tells nothing."""
        output = next((path for member in job.members for path in member.output), None)
        if output is None:
            return None
        try:
            mark = (self._folder / base64.urlsafe_b64encode(output.encode()).decode()).read_bytes()
            return _RUNNING if json.loads(mark)["external_jobid"] is None else _QUEUED
        except FileNotFoundError:
            return _GONE
        except (OSError, ValueError, KeyError):
            return None
