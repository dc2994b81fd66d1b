"""Many problems at once: grouped by size, split over the devices, and under `vmap` on each."""

import collections
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from jaxsched._run import genes
from jaxsched._search import programs
from jaxsched._search.config import Config
from jaxsched._search.data import SearchData
from jaxsched._solve.devices import sizing
from jaxsched._solve.devices.islands import tuned
from jaxsched._solve.devices.mesh import SPLIT, WHOLE, DeviceMesh
from jaxsched._solve.loop.pace import Pace, as_cooling
from jaxsched._solve.loop.run import in_user_units, may_be_optimal
from jaxsched._solve.methods.memetic import affordable_starts, config_for, first_schedules, room_of
from jaxsched._solve.request import Job


def chunks(jobs: Sequence[Job], fleet: DeviceMesh) -> Iterator[list[Job]]:
    """The jobs in groups that share one program, and that the devices hold at once."""
    groups = collections.defaultdict(list)
    for job in jobs:
        leaves, structure = jax.tree.flatten(job.padded_on_host)
        groups[structure, len(job.initial), *map(np.shape, leaves)].append(job)
    for group in groups.values():
        most = fleet.size * sizing.problems_a_device(group[0].padded_on_host.times.shape, group[0].config)
        yield from (group[first : first + most] for first in range(0, len(group), most))


@functools.cache
def _for_each(mesh: Mesh, program: Callable[..., Any]) -> Callable[..., Any]:
    """`program(common, own)` for each row of `own`."""
    rows = jax.vmap(program, (None, 0))
    return jax.jit(jax.shard_map(rows, mesh=mesh, in_specs=(WHOLE, SPLIT), out_specs=SPLIT, check_vma=False))


def _lay_out(_: None, problem: Any) -> Any:
    setting, plan = programs.lay_out(problem)
    return setting._replace(problem=problem), plan


def _begin(cfg: Config, own: tuple[Any, SearchData, Any]) -> Any:
    words, setting, seeds = own
    population, fitness, evaluations = programs.begin(words, setting._replace(cfg=cfg), seeds)
    return (population, fitness), population[0], fitness[0], evaluations


def _advance(common: tuple[Config, Any], own: tuple[Any, SearchData, Any]) -> Any:
    (cfg, cooling), (words, setting, people) = common, own
    state, history = programs.advance(words, setting._replace(cfg=cfg), *people, *cooling)
    return (state.population, state.fitness), state.best, history, state.evaluations


def _decode(cfg: Config, own: tuple[SearchData, Any]) -> Any:
    return programs.decode(own[0]._replace(cfg=cfg), own[1])


class _Batch:
    """One chunk's search. Its jobs share a clock and every option; the first sets the pace."""

    def __init__(self, jobs: list[Job], fleet: DeviceMesh) -> None:
        self._jobs, self._lead, self._fleet = jobs, jobs[0], fleet
        # Each device gets a power of two, so that few programs serve every length of list.
        each = 1 << (-(-len(jobs) // fleet.size) - 1).bit_length()
        self._rows, self._cfg = each * fleet.size, config_for(self._lead, sharing=each)

    def search(self) -> None:
        jobs, lead, cfg = self._jobs, self._lead, self._cfg
        problems = self._spread([job.padded_on_host for job in jobs])
        began = lead.clock.seconds
        self._setting, plans = self._run(_lay_out, None, problems)
        pass_seconds = lead.clock.seconds - began
        seeds = [first_schedules(job, cfg, plan) for job, plan in self._by_job(plans)]
        if all(job.optimal for job in jobs):
            return

        self._setting = self._setting._replace(room=self._spread([room_of(job) for job in jobs]))
        rows = self._spread([genes.of_schedules(job, cfg, own) for job, own in zip(jobs, seeds, strict=True)])
        first = tuned(cfg, starts=affordable_starts(lead, cfg, pass_seconds))
        people, *news = self._run(_begin, first, (self._words(), self._setting, rows))
        self._best, self._fitness, evaluations = map(np.array, self._fleet.get(news))
        for job, spent in zip(jobs, evaluations, strict=False):
            job.evaluations += 1 + float(spent)
        try:
            self._evolve(people, Pace(lead, sizing.most_rounds(cfg), pass_seconds, 0.0))
        finally:
            self._offer()

    def _offer(self) -> None:
        plans = self._run(_decode, tuned(self._cfg), (self._setting, self._fleet.put(self._best, SPLIT)))
        for job, plan in self._by_job(plans):
            job.offer(plan)

    def _evolve(self, people: Any, pace: Pace) -> None:
        while len(progress := pace.next_run()):
            self._lead.progress(pace.progress, self._lead.value)
            if all(map(may_be_optimal, self._jobs, self._fitness)):
                self._offer()
                if all(job.optimal for job in self._jobs):
                    return
            if self._fleet.interrupted:
                raise KeyboardInterrupt
            began, common = pace.seconds, (tuned(self._cfg, rounds=pace.rounds), as_cooling(progress))
            people, *news = self._run(
                _advance, common, (self._words(len(self._lead.history)), self._setting, people)
            )
            best, history, evaluations = self._fleet.get(news)
            history = np.minimum(history[:, : len(progress)], self._fitness[:, None])
            gains = history[:, -1] < self._fitness
            self._best[gains], self._fitness = best[gains], history[:, -1]
            for job, own, spent in zip(self._jobs, history, evaluations, strict=False):
                job.history += np.minimum(in_user_units(job, own), job.value).tolist()
                job.evaluations += float(spent)
            pace.record(len(progress), pace.seconds - began)

    def _run(self, program: Callable[..., Any], common: Any, own: Any) -> Any:
        result = self._lead.run(_for_each(self._fleet.mesh, program), common, own)
        self._fleet.agree(self._lead.clock)
        return result

    def _spread(self, trees: list[Any]) -> Any:
        """One pytree a job, stacked and split over the devices. Spare rows repeat the first."""
        filled = trees + trees[:1] * (self._rows - len(trees))
        return self._fleet.put(jax.tree.map(lambda *leaves: np.stack(leaves), *filled), SPLIT)

    def _by_job(self, tree: Any) -> Iterator[tuple[Job, Any]]:
        leaves, structure = jax.tree.flatten(self._fleet.get(tree))
        return zip(
            self._jobs,
            (jax.tree.unflatten(structure, row) for row in zip(*leaves, strict=True)),
            strict=False,
        )

    def _words(self, *path: int) -> Any:
        """Every problem draws what it would alone, so its place in the list does not matter."""
        return self._spread([self._lead.random_words(0, *path)])


def batch_search(jobs: list[Job], fleet: DeviceMesh) -> None:
    """The memetic search on one of the `chunks`."""
    for job in jobs:
        job.device = str(fleet)
    with fleet.together(jobs[0].clock):
        _Batch(jobs, fleet).search()
