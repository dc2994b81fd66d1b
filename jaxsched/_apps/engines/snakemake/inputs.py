"""How large each job's sample is, and what that says of a job which has never run."""

import contextlib
import math
import os
import pathlib
import statistics
from collections.abc import Mapping
from typing import Any

from jaxsched._apps.engines.snakemake import records
from jaxsched._apps.engines.snakemake.jobs import name_of

# Samples that differ by less than this, in the logarithm of their size, tell nothing of the power.
_LEAST_SPREAD = 0.1
_MOST_POWER = 2.0


def bytes_of(path: str) -> int | None:
    """The size of a file, or of all files in a folder."""
    with contextlib.suppress(OSError):
        if os.path.isdir(path):
            return sum(file.lstat().st_size for file in pathlib.Path(path).rglob("*"))
        return os.lstat(path).st_size
    return None


class Inputs:
    """A sample's size is that of the files which no rule makes, and whose names hold a wildcard's value.

    Attributes:
        record: the sample's size when each job last ran.
    """

    def __init__(self, dag: Any) -> None:
        self._dag, self.record = dag, records.Record(records.INPUTS)
        self._sources: dict[Any, dict[str, int]] = {}

    def size(self, job: Any) -> int:
        """The bytes of the sample that one of Snakemake's jobs works on, or 0 if they are unknown."""
        return sum(self._sources_of(job).values())

    def note(self, job: Any) -> None:
        if size := self.size(job):
            self.record[job.rule.name][name_of(job)] = size

    def _sources_of(self, job: Any) -> dict[str, int]:
        if job not in self._sources:
            wildcards, parents = job.wildcards_dict.items(), self._dag.job_dependencies(job)
            made = {path for parent in parents for path in parent.output}
            own = [str(path) for path in job.input if path not in made and not path.is_storage]
            found = {
                path: bytes_of(os.path.realpath(path)) or 0
                for path in own
                if any(str(value) in path for _, value in wildcards)
            }
            self._sources[job] = found
            for parent in (parent for parent in parents if wildcards & parent.wildcards_dict.items()):
                if parent.rule is not job.rule:
                    found |= self._sources_of(parent)
        return self._sources[job]


class Growth:
    """A rule's values, such as its jobs' seconds, as a power of the sample's size."""

    def __init__(self, values: Mapping[str, float], sizes: Mapping[str, float]) -> None:
        """Both are by job. Until samples of different sizes are known, the power is 1."""
        pairs = [(sizes[job], value) for job, value in values.items() if value and sizes.get(job)]
        self._power = 1.0
        logs = list(zip(*((math.log(size), math.log(value)) for size, value in pairs), strict=True))
        if pairs and max(logs[0]) - min(logs[0]) > _LEAST_SPREAD:
            self._power = min(max(statistics.linear_regression(*logs).slope, 0), _MOST_POWER)
        self._factors = [value / size**self._power for size, value in pairs]
        self._mean, self._most = statistics.fmean(values.values()), max(values.values())
        self._mean_factor, self._most_factor = (of(self._factors or [0]) for of in (statistics.fmean, max))

    def likely(self, size: float) -> float:
        return self._mean_factor * size**self._power if size and self._factors else self._mean

    def highest(self, size: float) -> float:
        return self._most_factor * size**self._power if size and self._factors else self._most
