"""A population spread over islands, which run side by side and are dealt out anew between runs."""

import concurrent.futures
import dataclasses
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
from jaxsched._run.job import Job
from jaxsched._search.config import Config
from jaxsched._search.evolve import recipe_for, schedule_from
from jaxsched._search.keys import light_key
from jaxsched._search.loop import State, first_generation, next_generation
from jaxsched._search.setting import Setting

MOST_GENERATIONS_AT_ONCE = 64


@jax.jit
def lay_out(problem: Problem) -> tuple[Setting, Schedule]:
    """What all the programs below read, less the config, and HEFT's schedule."""
    setting = Setting.of(problem, Config())
    graph = setting.graph._replace(gaps=jnp.int32(GAPS_IN_ONE_PASS))
    return setting._replace(problem=None, cfg=None), schedule_of(graph, place_heft(problem, graph))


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
    """Each island has `cfg.population` individuals, and a thread of its own.

    Attributes:
        population: `[individuals, length]` of all islands, the fittest first; `fitness` is theirs.
        best: `[length]`, the fittest genes so far; `best_fitness` is theirs.
    """

    def __init__(self, job: Job, setting: Setting, cfg: Config, islands: int, seeds: list[Schedule]) -> None:
        # The host counts the generations, so their number must not make a program of its own.
        self.job, self.cfg, self.islands = job, dataclasses.replace(cfg, generations=0), islands
        self._setting = setting._replace(problem=job.padded, cfg=self.cfg)
        self._threads = concurrent.futures.ThreadPoolExecutor(max(islands, 2))
        n = len(job.padded.times)
        self.population = np.zeros((islands * cfg.population, n if cfg._paper else 2 * n), np.int32)
        self.population[:, n:] = np.arange(self.population.shape[1] - n)
        self._seeds = np.repeat(self.population[:1], len(seeds), axis=0)
        for genes, seed in zip(
            self._seeds.reshape(len(seeds), 1 if cfg._paper else 2, n), seeds, strict=True
        ):
            genes[:, : len(seed.order)] = [seed.processor, seed.order][: len(genes)]
        self.fitness = np.full(len(self.population), np.inf, np.float32)
        self.best, self.best_fitness = self.population[0], np.float32(np.inf)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def compile(self) -> None:
        """Compiles the programs side by side, by running them with nothing to do."""
        calls = [
            (_advance, *self._advance_arguments(0, 0, np.zeros(0), self.cfg._tuning.rounds)),
            (_begin, *self._begin_arguments(0, 0)),
            (_decode, self._setting, self.best),
        ]
        list(self._threads.map(lambda call: self.job.warm_up(*call), calls))

    def begin(self, starts: int) -> None:
        """Makes the first generation from `starts` random starts for each individual."""
        results = self._each(
            _begin, [self._begin_arguments(island, starts) for island in range(self.islands)]
        )
        populations, fitnesses, evaluations = zip(*results, strict=True)
        self.adopt(np.concatenate(populations), np.concatenate(fitnesses))
        self.job.evaluations += float(sum(evaluations))

    def advance(self, generation: int, progress: np.ndarray, rounds: int) -> np.ndarray:
        """Runs one generation for each entry of `progress`, and returns the best fitness after each."""
        arguments = [
            self._advance_arguments(island, generation, progress, rounds) for island in range(self.islands)
        ]
        states, histories = zip(*self._each(_advance, arguments), strict=True)
        history = np.minimum(np.min(histories, axis=0)[: len(progress)], self.best_fitness)
        for state in states:
            self.consider(state.best, state.best_fitness)
        self.adopt(
            *(np.concatenate([getattr(s, name) for s in states]) for name in ("population", "fitness"))
        )
        self.job.evaluations += float(sum(state.evaluations for state in states))
        return history

    def adopt(self, population: np.ndarray, fitness: np.ndarray) -> None:
        """Takes over individuals; if they are too many the fittest, and if too few, copies."""
        ranking = np.argsort(fitness, kind="stable")
        kept = ranking[np.sort(np.arange(len(self.fitness)) % len(fitness))]
        self.population, self.fitness = population[kept], fitness[kept]
        self.consider(self.population[0], self.fitness[0])

    def consider(self, genes: np.ndarray, fitness: np.float32) -> None:
        if fitness < self.best_fitness:
            self.best, self.best_fitness = genes, fitness

    def best_schedule(self) -> Schedule:
        return _decode(self._setting, self.best)

    def _each(self, program: Any, arguments: list[tuple[Any, ...]]) -> list[Any]:
        return list(self._threads.map(lambda given: jax.device_get(program(*given)), arguments))

    def _words(self, *path: int) -> np.ndarray:
        """A key that depends on nothing but the seed and its place, so that a resumed run draws the same."""
        return np.random.SeedSequence(self.job.seed, spawn_key=path).generate_state(2)

    def _tuned(self, **changes: int) -> Setting:
        return self._setting._replace(
            cfg=dataclasses.replace(self.cfg, _tuning=self.cfg._tuning._replace(**changes))
        )

    def _begin_arguments(self, island: int, starts: int) -> tuple[Any, ...]:
        return self._words(island), self._tuned(starts=starts), self._seeds

    def _advance_arguments(
        self, island: int, generation: int, progress: np.ndarray, rounds: int
    ) -> tuple[Any, ...]:
        share = slice(island, None, self.islands)
        cooling = np.pad(progress, (0, MOST_GENERATIONS_AT_ONCE - len(progress))).astype(np.float32)
        people = self.population[share], self.fitness[share]
        words = self._words(island, generation)
        return words, self._tuned(rounds=rounds), *people, np.int32(len(progress)), cooling
