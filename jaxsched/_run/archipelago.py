"""A population spread over islands, which run side by side and are dealt out anew between runs."""

import concurrent.futures
import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsched._decode.graph import GAPS_IN_ONE_PASS
from jaxsched._decode.place import schedule_of
from jaxsched._heuristics.heft import place_heft
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._run.checkpoint import Snapshot
from jaxsched._run.job import Job
from jaxsched._run.pace import as_cooling
from jaxsched._search.config import Config
from jaxsched._search.evolve import recipe_for, schedule_from
from jaxsched._search.keys import light_key
from jaxsched._search.loop import State, first_generation, next_generation
from jaxsched._search.setting import Setting


@jax.jit
def lay_out(problem: Problem) -> tuple[Setting, Schedule]:
    """What all the programs below read, less the problem and config, and HEFT's schedule."""
    setting = Setting.of(problem, Config())
    graph = setting.graph._replace(gaps=jnp.int32(GAPS_IN_ONE_PASS))
    left_out: Any = None
    return setting._replace(problem=left_out, cfg=left_out), schedule_of(graph, place_heft(problem, graph))


@jax.jit
def _begin(words: Array, setting: Setting, seeds: Array) -> tuple[Array, Array, Array]:
    state = first_generation(light_key(words), recipe_for(setting, seeds))
    return state.population, state.fitness, state.evaluations


@jax.jit
def _advance(
    words: Array, setting: Setting, population: Array, fitness: Array, count: Array, progress: Array
) -> tuple[State, Array]:
    """`count` generations, each at its entry of `progress`. Returns the best fitness after each too."""
    recipe = recipe_for(setting, population[:1])

    def generation(number: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
        state = next_generation(carry[0], recipe, setting.cfg, progress[number])
        return state, carry[1].at[number].set(state.best_fitness)

    state = State(population, fitness, population[0], fitness[0], jnp.int32(0), jnp.float32(0), words)
    return lax.fori_loop(jnp.int32(0), count, generation, (state, jnp.zeros_like(progress)))


@jax.jit
def _decode(setting: Setting, genes: Array) -> Schedule:
    return schedule_from(setting.problem, setting.graph, setting.cfg, genes)


class Archipelago:
    """Each of the job's workers is an island with `cfg.population` individuals, and a thread of its own."""

    def __init__(self, job: Job, setting: Setting, cfg: Config, seeds: list[Schedule]) -> None:
        # The host counts the generations, so their number must not make a program of its own.
        self._setting = setting._replace(problem=job.padded, cfg=dataclasses.replace(cfg, generations=0))
        self._job, self._rows = job, 1 if cfg._paper else 2
        self._threads = concurrent.futures.ThreadPoolExecutor(max(job.workers, 2))
        plans = np.array([[seed.processor, seed.order][: self._rows] for seed in seeds])
        self._seeds = self._padded(plans.reshape(len(seeds), self._rows, len(job.problem.times)))
        # All islands' individuals, the fittest first.
        self._population = self._padded(np.zeros((job.workers * cfg.population, self._rows, 0)))
        self._fitness = np.full(len(self._population), np.inf, np.float32)
        self._best, self.best_fitness = self._population[0], np.float32(np.inf)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def compile(self) -> None:
        """Compiles the programs side by side, by running them with nothing to do."""
        calls = [
            (_advance, *self._advance_arguments(0, 0, np.zeros(0), rounds=0)),
            (_begin, *self._begin_arguments(0, starts=0)),
            (_decode, self._setting, self._best),
        ]
        list(self._threads.map(lambda call: self._job.warm_up(*call), calls))

    def begin(self, starts: int) -> None:
        """Makes the first generation from `starts` random starts for each individual."""
        results = self._on_each(_begin, lambda island: self._begin_arguments(island, starts))
        populations, fitnesses, evaluations = zip(*results, strict=True)
        self._adopt(np.concatenate(populations), np.concatenate(fitnesses))
        self._job.evaluations += float(sum(evaluations))

    def advance(self, generation: int, progress: np.ndarray, rounds: int) -> np.ndarray:
        results = self._on_each(
            _advance, lambda island: self._advance_arguments(island, generation, progress, rounds)
        )
        states, histories = zip(*results, strict=True)
        history = np.minimum(np.min(histories, axis=0)[: len(progress)], self.best_fitness)
        for state in states:
            self._consider(state.best, state.best_fitness)
        self._adopt(
            np.concatenate([s.population for s in states]), np.concatenate([s.fitness for s in states])
        )
        self._job.evaluations += float(sum(state.evaluations for state in states))
        return history

    def best_plan(self) -> Schedule:
        return _decode(self._setting, self._best)

    def snapshot(self) -> Snapshot:
        """Row 1 of the default algorithm's individuals is the order."""
        genes = np.concatenate([self._best[None], self._population])
        rows = genes.reshape(len(genes), self._rows, -1)[..., : len(self._job.problem.times)]
        return Snapshot(rows[1:], self._fitness, rows[0], np.asarray(self.best_fitness))

    def restore(self, saved: Snapshot) -> None:
        self._consider(self._padded(saved.best[None])[0], np.float32(saved.best_fitness))
        self._adopt(self._padded(saved.population), saved.fitness)

    def _padded(self, rows: np.ndarray) -> np.ndarray:
        """`[k, length]` genes from `[k, rows, tasks]` processors and orders."""
        n = len(self._job.padded.times)
        genes = np.zeros((len(rows), self._rows, n), np.int32)
        genes[:, 1:] = np.arange(n)
        genes[..., : rows.shape[2]] = rows
        return genes.reshape(len(rows), self._rows * n)

    def _adopt(self, population: np.ndarray, fitness: np.ndarray) -> None:
        """Takes over individuals; if they are too many the fittest, and if too few, copies."""
        kept = np.argsort(fitness, kind="stable")[np.sort(np.arange(len(self._fitness)) % len(fitness))]
        self._population, self._fitness = population[kept], fitness[kept]
        self._consider(self._population[0], self._fitness[0])

    def _consider(self, genes: np.ndarray, fitness: np.float32) -> None:
        if fitness < self.best_fitness:
            self._best, self.best_fitness = genes, fitness

    def _on_each(self, program: Callable[..., Any], arguments: Callable[[int], tuple[Any, ...]]) -> list[Any]:
        calls = map(arguments, range(self._job.workers))
        return list(self._threads.map(lambda call: jax.device_get(program(*call)), calls))

    def _tuned(self, **changes: int) -> Setting:
        cfg = self._setting.cfg
        return self._setting._replace(cfg=dataclasses.replace(cfg, _tuning=cfg._tuning._replace(**changes)))

    def _begin_arguments(self, island: int, starts: int) -> tuple[Any, ...]:
        return self._job.random_words(island), self._tuned(starts=starts), self._seeds

    def _advance_arguments(
        self, island: int, generation: int, progress: np.ndarray, rounds: int
    ) -> tuple[Any, ...]:
        share, words = slice(island, None, self._job.workers), self._job.random_words(island, generation)
        return (
            words,
            self._tuned(rounds=rounds),
            self._population[share],
            self._fitness[share],
            *as_cooling(progress),
        )
