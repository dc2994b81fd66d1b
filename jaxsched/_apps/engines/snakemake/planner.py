"""The search, in a process of its own. `_cli/planner.py` is the other end, and describes the messages."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from typing import Any

from jaxsched._apps.engines.snakemake.disk import Disk, as_outputs
from jaxsched._apps.engines.snakemake.jobs import Job

# The cores are the jobs'. So the search takes two at most, no GPU, and the lowest priority.
_ENVIRONMENT = {"JAX_PLATFORMS": "cpu", "LOKY_MAX_CPU_COUNT": "2"}


def started(module: str, **options: Any) -> subprocess.Popen[bytes]:
    """A process of ours, with pipes to it."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ENVIRONMENT,
        **options,
    )


def request_for(
    spans: Mapping[Job, tuple[float, float]], capacity: Mapping[str, int], disk: Disk | None
) -> dict[str, Any]:
    """What a message says of the jobs, given the start and the finish of each."""
    index = {job: at for at, job in enumerate(spans)}
    request: dict[str, Any] = {
        "names": [job.name for job in spans],
        "spans": [*spans.values()],
        "edges": [(index[one], index[job]) for job in spans for one in job.parents if one in index],
        "needs": {name: [job.needs.get(name, 0) for job in spans] for name in capacity},
        "pools": dict(capacity),
        "priorities": [job.priority for job in spans],
    }
    if disk:
        keeps, reads = as_outputs(disk.files, index)
        request |= {"keeps": keeps.tolist(), "reads": reads.tolist(), "storage": disk.limit}
    return request


class Planner:
    """It answers one request at a time, and ends when its input does."""

    def __init__(self) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = started("jaxsched._cli.planner", stderr=self._errors)

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        """Waits for it, and raises `RuntimeError` if there is none."""
        assert self._process.stdin and self._process.stdout
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
        if line := self._process.stdout.readline():
            return json.loads(line)
        self._errors.seek(0)
        said = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise RuntimeError(f"the search ended with status {self._process.wait()}: {said}")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
