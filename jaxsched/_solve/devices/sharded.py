"""Islands on several devices: one program under `shard_map`, in which the best migrate round a ring."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh

from jaxsched._model.schedule import Schedule
from jaxsched._run import genes
from jaxsched._search import programs
from jaxsched._search.config import Config
from jaxsched._search.data import SearchData
from jaxsched._solve.devices.islands import Islands, tuned
from jaxsched._solve.devices.mesh import AXIS, SPLIT, WHOLE, DeviceMesh
from jaxsched._solve.loop.checkpoint import Snapshot
from jaxsched._solve.loop.pace import as_cooling
from jaxsched._solve.request import Job

# The population and its fitness, each with a first axis that is split over the devices.
People = tuple[Array, Array]


def migrants(population: int) -> int:
    """How many individuals leave each island after a run of generations."""
    return max(population // 32, 1)


def _migrate(population: Array, fitness: Array) -> People:
    """The best move on to the next island. Copying them instead would soon leave one family."""
    leaving, islands = jnp.argsort(fitness)[: migrants(len(fitness))], lax.axis_size(AXIS)
    ring = [(island, (island + 1) % islands) for island in range(islands)]
    arriving = lax.ppermute((population[leaving], fitness[leaving]), AXIS, ring)
    return population.at[leaving].set(arriving[0]), fitness.at[leaving].set(arriving[1])


def _fittest(individual: Array, fitness: Array) -> tuple[Array, Array]:
    """Of each island's candidate, the best; only the winner's genes travel."""
    all_fitness = lax.all_gather(fitness, AXIS)
    wins = lax.axis_index(AXIS) == all_fitness.argmin()
    return lax.psum(jnp.where(wins, individual, 0), AXIS), all_fitness.min()


def _begin(common: Any) -> tuple[People, Any]:
    words, setting, seeds = common
    population, fitness, evaluations = programs.begin(words[lax.axis_index(AXIS)], setting, seeds)
    return (population, fitness), (_fittest(population[0], fitness[0]), lax.psum(evaluations, AXIS))


def _advance(common: Any, people: People) -> tuple[People, Any]:
    words, setting, cooling = common
    state, history = programs.advance(words[lax.axis_index(AXIS)], setting, *people, *cooling)
    news = (
        _fittest(state.best, state.best_fitness),
        lax.psum(state.evaluations, AXIS),
        lax.pmin(history, AXIS),
    )
    return _migrate(state.population, state.fitness), news


@functools.cache
def _on(mesh: Mesh, island: Callable[..., Any]) -> Callable[..., Any]:
    specs = (WHOLE, SPLIT) if island is _advance else (WHOLE,)
    return jax.jit(
        jax.shard_map(island, mesh=mesh, in_specs=specs, out_specs=(SPLIT, WHOLE), check_vma=False)
    )


class ShardedIslands(Islands):
    """Each device of the fleet is an island. Individuals come to the host only for a checkpoint."""

    def __init__(
        self, job: Job, setting: SearchData, cfg: Config, seeds: list[Schedule], fleet: DeviceMesh
    ) -> None:
        super().__init__(job, setting, cfg, seeds)
        self._fleet, self._everywhere = fleet, fleet.put(self._setting, WHOLE)
        self._people = fleet.put((self._population, self._fitness), SPLIT)

    def compile(self) -> None:
        # In turn, since every process must start its collective operations in the same order.
        self._job.warm_up(*self._advance_call(0, np.zeros(0), rounds=0))
        self._job.warm_up(*self._begin_call(starts=0))
        self._job.warm_up(programs.decode, self._tuned(), self._best)

    def begin(self, starts: int) -> None:
        self._run(*self._begin_call(starts))

    def advance(self, generation: int, progress: np.ndarray, rounds: int) -> np.ndarray:
        if self._fleet.interrupted:
            raise KeyboardInterrupt
        earlier = self.best_fitness
        (history,) = self._run(*self._advance_call(generation, progress, rounds))
        return np.minimum(history[: len(progress)], earlier)

    def snapshot(self) -> Snapshot:
        self._population, self._fitness = self._fleet.get(self._people)
        return super().snapshot()

    def restore(self, saved: Snapshot) -> None:
        super().restore(saved)
        if len(saved.fitness) == len(self._fitness):
            # Each goes back to its own place, so that the run goes on as if unbroken.
            people = genes.padded(self._job, saved.population), saved.fitness
        else:
            dealt = np.arange(len(self._fitness)).reshape(-1, self._fleet.size).T.ravel()
            people = self._population[dealt], self._fitness[dealt]
        self._people = self._fleet.put(people, SPLIT)

    def _run(self, program: Callable[..., Any], *arguments: Any) -> list[np.ndarray]:
        people, news = program(*arguments)
        best, evaluations, *rest = jax.device_get(news)
        self._people = people
        self._consider(*best)
        self._job.evaluations += float(evaluations)
        self._fleet.agree(self._job.clock)
        return rest

    def _common(self, path: tuple[int, ...], **changes: int) -> tuple[np.ndarray, SearchData]:
        words = np.array([self._job.random_words(island, *path) for island in range(self._fleet.size)])
        return words, self._everywhere._replace(cfg=tuned(self._cfg, **changes))

    def _begin_call(self, starts: int) -> tuple[Any, ...]:
        return _on(self._fleet.mesh, _begin), (*self._common((), starts=starts), self._seeds)

    def _advance_call(self, generation: int, progress: np.ndarray, rounds: int) -> tuple[Any, ...]:
        common = *self._common((generation,), rounds=rounds), as_cooling(progress)
        return _on(self._fleet.mesh, _advance), common, self._people
