"""Islands on several devices: one program under `shard_map`, in which the best migrate round a ring."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh

from jaxsched._evolve import programs
from jaxsched._evolve.data import SearchData
from jaxsched._model.schedule import Schedule
from jaxsched._solve.devices.compiling import warm_up
from jaxsched._solve.devices.islands import Islands, padded_genes, tuned
from jaxsched._solve.devices.mesh import AXIS, SPLIT, WHOLE, DeviceMesh
from jaxsched._solve.loop.checkpoint import Snapshot
from jaxsched._solve.loop.pace import as_cooling
from jaxsched._solve.loop.run import Report
from jaxsched._solve.request import Request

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
    """The best of the islands' candidates. Only the winner's genes travel."""
    all_fitness = lax.all_gather(fitness, AXIS)
    wins = lax.axis_index(AXIS) == all_fitness.argmin()
    return lax.psum(jnp.where(wins, individual, 0), AXIS), all_fitness.min()


def _begin(common: Any) -> tuple[People, Any]:
    words, search, seeds = common
    population, fitness, evaluations = programs.begin(words[lax.axis_index(AXIS)], search, seeds)
    return (population, fitness), (_fittest(population[0], fitness[0]), lax.psum(evaluations, AXIS))


def _advance(common: Any, people: People) -> tuple[People, Any]:
    words, search, cooling = common
    state, history = programs.advance(words[lax.axis_index(AXIS)], search, *people, *cooling)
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
    """Each device of the mesh is an island. Individuals come to the host only for a checkpoint."""

    def __init__(self, request: Request, search: SearchData, seeds: list[Schedule], mesh: DeviceMesh) -> None:
        super().__init__(request, search, seeds, mesh.size)
        self._mesh, self._everywhere = mesh, mesh.put(search._replace(cfg=None), WHOLE)  # type: ignore[arg-type]
        self._people = mesh.put((self._population, self._fitness), SPLIT)

    def compile(self) -> None:
        # In turn, since every process must start its collective operations in the same order.
        warm_up(self._request.clock, *self._advance_call(0, np.zeros(0), rounds=0))
        warm_up(self._request.clock, *self._begin_call(starts=0))
        warm_up(self._request.clock, programs.decode, self._tuned(), self._best)

    def begin(self, starts: int) -> float:
        return self._run(*self._begin_call(starts))[0]

    def advance(self, generation: int, progress: np.ndarray, rounds: int) -> Report:
        earlier = self.best_fitness
        evaluations, history = self._run(*self._advance_call(generation, progress, rounds))
        return Report(np.minimum(history, earlier), evaluations)

    def snapshot(self) -> Snapshot:
        self._population, self._fitness = self._mesh.get(self._people)
        return super().snapshot()

    def restore(self, saved: Snapshot) -> None:
        super().restore(saved)
        if len(saved["fitness"]) == len(self._fitness):
            # Each goes back to its own place, so that the run goes on as if unbroken.
            people = padded_genes(self._request, saved["population"]), saved["fitness"]
        else:
            dealt = np.arange(len(self._fitness)).reshape(-1, self.count).T.ravel()
            people = self._population[dealt], self._fitness[dealt]
        self._people = self._mesh.put(people, SPLIT)

    def _run(self, program: Callable[..., Any], *arguments: Any) -> list[Any]:
        people, news = program(*arguments)
        best, *rest = jax.device_get(news)
        self._people = people
        self._consider(*best)
        self._mesh.agree(self._request.clock)
        return rest

    def _common(self, path: tuple[int, ...], **changes: int) -> tuple[np.ndarray, SearchData]:
        words = np.array([self._request.random_words(island, *path) for island in range(self.count)])
        return words, self._everywhere._replace(cfg=tuned(self._search.cfg, **changes))

    def _begin_call(self, starts: int) -> tuple[Any, ...]:
        return _on(self._mesh.mesh, _begin), (*self._common((), starts=starts), self._seeds)

    def _advance_call(self, generation: int, progress: np.ndarray, rounds: int) -> tuple[Any, ...]:
        common = *self._common((generation,), rounds=rounds), as_cooling(progress)
        return _on(self._mesh.mesh, _advance), common, self._people
