"""What the user knows of tasks and workers: times, sizes and speeds."""

import collections
import math
import numbers
import statistics
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from dask.utils import key_split

from jaxsched._model.errors import InputError


class Measures:
    """Numbers by a task's key or its prefix."""

    def __init__(self, given: Mapping[Any, Any], what: str) -> None:
        if not isinstance(given, Mapping):
            raise InputError(
                f"{what} must map tasks' keys or prefixes to numbers, but is {type(given).__name__}"
            )
        self._given = {key: _amount(value, f"{what}[{key!r}]") for key, value in given.items()}
        by_prefix = collections.defaultdict(list)
        for key, value in self._given.items():
            by_prefix[key_split(key)].append(value)
        self._means = {prefix: statistics.fmean(values) for prefix, values in by_prefix.items()}

    def of(self, key: Hashable) -> float | None:
        """The task's own, or its collection's, or its prefix's, or the mean of those with its prefix."""
        for name in key, key[0] if isinstance(key, tuple) else key, key_split(key):
            if name in self._given:
                return self._given[name]
        return self._means.get(key_split(key))


def speeds_of(
    workers: Mapping[str, Mapping[str, Any]], given: Mapping[Any, float] | None
) -> dict[str, float]:
    """By address. A worker that is not named has speed 1."""
    if not isinstance(given, Mapping | None):
        raise InputError(f"speeds must map workers' names or addresses to numbers, but is {given!r}")
    speeds = dict.fromkeys(workers, 1.0)
    addresses = {
        str(name): address for address, worker in workers.items() for name in (worker["name"], address)
    }
    for name, speed in (given or {}).items():
        if not (speed := _amount(speed, f"speeds[{name!r}]")):
            raise InputError(f"speeds[{name!r}] must be above 0")
        # One that has died stays in, for the records of an earlier run.
        speeds[addresses.get(str(name), str(name))] = speed
    if given and workers and not addresses.keys() & map(str, given):
        names = ", ".join(repr(worker["name"]) for worker in list(workers.values())[:8])
        raise InputError(f"speeds names no worker of this cluster, which has {names}")
    return speeds


def times_and_sizes(times: Any, sizes: Any, speeds: Mapping[str, float]) -> tuple[Measures, Measures]:
    """Seconds at speed 1, and bytes. `times` may be a task stream, which has both."""
    if times is None or isinstance(times, Mapping):
        return Measures(times or {}, "times"), Measures(sizes or {}, "sizes")
    records = getattr(times, "data", times)
    if not isinstance(records, Sequence) or not all(
        isinstance(r, Mapping) and "startstops" in r for r in records
    ):
        raise InputError(
            "times must map tasks' keys or prefixes to seconds, or be the records of get_task_stream"
        )
    done = [record for record in records if record.get("status", "OK") == "OK"]
    seconds = {
        record["key"]: max(span["stop"] - span["start"], 0) * speeds.get(record.get("worker"), 1)
        for record in done
        for span in record["startstops"]
        if span["action"] == "compute"
    }
    recorded = {record["key"]: record["nbytes"] for record in done if record.get("nbytes") is not None}
    return Measures(seconds, "times"), Measures(recorded if sizes is None else sizes, "sizes")


def _amount(value: Any, what: str) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{what} must be a number, 0 or more, but is {value!r}")
    return float(value)
