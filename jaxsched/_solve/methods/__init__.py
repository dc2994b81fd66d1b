"""The methods of `solve`, by name. Each hands its schedules to the job."""

import functools
from collections.abc import Callable, Iterator

import jax

from jaxsched._heuristics.cost_aware import cheapest_first, cost_weighted
from jaxsched._heuristics.cpop import cpop
from jaxsched._heuristics.greedy import max_min, mct, min_min, sufferage
from jaxsched._heuristics.heft import heft
from jaxsched._heuristics.peft import peft
from jaxsched._model.errors import InputError
from jaxsched._search.config import Config
from jaxsched._solve.devices.batch import batch_search, chunks
from jaxsched._solve.devices.mesh import DeviceMesh
from jaxsched._solve.methods.cost import cost_search, suits_thrift
from jaxsched._solve.methods.independent import gpals_search, only_loads_matter, priced_search
from jaxsched._solve.methods.memetic import memetic_search
from jaxsched._solve.methods.one_pass import one_pass
from jaxsched._solve.request import Job


def _auto(job: Job) -> None:
    if suits_thrift(job):
        cost_search(job, _general)
    else:
        _general(job)


def _general(job: Job) -> None:
    (priced_search if only_loads_matter(job) else memetic_search)(job)


def _paper(job: Job) -> None:
    if job.config is not None and not job.config._paper:
        raise InputError('the method "paper" needs a config made by Config.paper(), or none')
    job.config = job.config or Config.paper()
    memetic_search(job)


METHODS: dict[str, Callable[[Job], None]] = {
    "auto": _auto,
    "paper": _paper,
    "heft": one_pass(heft),
    "cpop": one_pass(cpop),
    "peft": one_pass(peft),
    "mct": one_pass(mct),
    "min_min": one_pass(min_min),
    "max_min": one_pass(max_min),
    "sufferage": one_pass(sufferage),
    "cheapest_first": one_pass(cheapest_first),
    "cost_weighted": one_pass(cost_weighted),
    "gpals": gpals_search("min_min"),
    "gpals_mct": gpals_search("mct"),
}


def turns(
    jobs: list[Job], method: str, fleet: DeviceMesh | None
) -> Iterator[tuple[list[Job], Callable[[], None]]]:
    """The groups of jobs that are searched at the same time, each with its search."""
    if fleet is None and jax.default_backend() != "cpu":
        fleet = DeviceMesh(jax.local_devices()[:1])
    batches = fleet is not None and method == "auto" and len(jobs) > 1
    together = []
    for job in jobs:
        if batches and not job.constrained and not only_loads_matter(job):
            together.append(job)
        else:
            yield [job], functools.partial(METHODS[method], job)
    if fleet:
        yield from (
            (chunk, functools.partial(batch_search, chunk, fleet)) for chunk in chunks(together, fleet)
        )
