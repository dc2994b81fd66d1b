"""The methods of `solve`, by name. Each hands its schedules to the job."""

from collections.abc import Callable

from jaxsched._heuristics.cpop import cpop
from jaxsched._heuristics.heft import heft
from jaxsched._heuristics.peft import peft
from jaxsched._model.errors import InputError
from jaxsched._run.evolution import memetic_search
from jaxsched._run.job import Job
from jaxsched._run.one_pass import one_pass
from jaxsched._search.config import Config


def _paper(job: Job) -> None:
    if job.config is not None and not job.config._paper:
        raise InputError('the method "paper" needs a config made by Config.paper(), or none')
    job.config = job.config or Config.paper()
    memetic_search(job)


METHODS: dict[str, Callable[[Job], None]] = {
    "auto": memetic_search,
    "paper": _paper,
    "heft": one_pass(heft),
    "cpop": one_pass(cpop),
    "peft": one_pass(peft),
}
