"""A population spread over islands, which run side by side and are dealt out anew between runs."""

import concurrent.futures
import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxsched._model.schedule import Schedule
from jaxsched._run import genes
from jaxsched._search import programs
from jaxsched._search.config import Config
from jaxsched._search.data import SearchData
from jaxsched._solve.loop.checkpoint import Snapshot
from jaxsched._solve.loop.pace import as_cooling
from jaxsched._solve.request import Job


def tuned(cfg: Config, **changes: int) -> Config:
    """A config as programs take it. The host counts the generations, so their number makes no new program."""
    return dataclasses.replace(cfg, generations=0, _tuning=cfg._tuning._replace(**changes))


class Islands:
    """Each of the job's workers is an island with `cfg.population` individuals, and a thread of its own."""

    def __init__(self, job: Job, setting: SearchData, cfg: Config, seeds: list[Schedule]) -> None:
        self._job, self._cfg, self._setting = job, cfg, setting._replace(problem=job.padded)
        self._threads = concurrent.futures.ThreadPoolExecutor(max(job.workers, 2))
        self._seeds = genes.of_schedules(job, cfg, seeds)
        # All islands' individuals, the fittest first.
        self._population = genes.padded(job, np.zeros((job.workers * cfg.population, genes.rows_of(cfg), 0)))
        self._fitness = np.full(len(self._population), np.inf, np.float32)
        self._best, self.best_fitness = self._population[0], np.float32(np.inf)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def compile(self) -> None:
        """Compiles the programs side by side, by running them with nothing to do."""
        calls = [
            (programs.advance, *self._advance_arguments(0, 0, np.zeros(0), rounds=0)),
            (programs.begin, *self._begin_arguments(0, starts=0)),
            (programs.decode, self._tuned(), self._best),
        ]
        list(self._threads.map(lambda call: self._job.warm_up(*call), calls))

    def begin(self, starts: int) -> None:
        """Makes the first generation from `starts` random starts for each individual."""
        results = self._on_each(programs.begin, lambda island: self._begin_arguments(island, starts))
        populations, fitnesses, evaluations = zip(*results, strict=True)
        self._adopt(np.concatenate(populations), np.concatenate(fitnesses))
        self._job.evaluations += float(sum(evaluations))

    def advance(self, generation: int, progress: np.ndarray, rounds: int) -> np.ndarray:
        results = self._on_each(
            programs.advance, lambda island: self._advance_arguments(island, generation, progress, rounds)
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
        return programs.decode(self._tuned(), self._best)

    def snapshot(self) -> Snapshot:
        rows = genes.trimmed(self._job, np.concatenate([self._best[None], self._population]))
        return Snapshot(rows[1:], self._fitness, rows[0], np.asarray(self.best_fitness))

    def restore(self, saved: Snapshot) -> None:
        self._consider(genes.padded(self._job, saved.best[None])[0], np.float32(saved.best_fitness))
        self._adopt(genes.padded(self._job, saved.population), saved.fitness)

    def _adopt(self, population: np.ndarray, fitness: np.ndarray) -> None:
        """Takes over individuals; if they are too many the fittest, and if too few, copies."""
        kept = np.argsort(fitness, kind="stable")[np.sort(np.arange(len(self._fitness)) % len(fitness))]
        self._population, self._fitness = population[kept], fitness[kept]
        self._consider(self._population[0], self._fitness[0])

    def _consider(self, individual: np.ndarray, fitness: np.float32) -> None:
        if fitness < self.best_fitness:
            self._best, self.best_fitness = individual, fitness

    def _on_each(self, program: Callable[..., Any], arguments: Callable[[int], tuple[Any, ...]]) -> list[Any]:
        calls = map(arguments, range(self._job.workers))
        return list(self._threads.map(lambda call: jax.device_get(program(*call)), calls))

    def _tuned(self, **changes: int) -> SearchData:
        return self._setting._replace(cfg=tuned(self._cfg, **changes))

    def _begin_arguments(self, island: int, starts: int) -> tuple[Any, ...]:
        return self._job.random_words(island), self._tuned(starts=starts), self._seeds

    def _advance_arguments(
        self, island: int, generation: int, progress: np.ndarray, rounds: int
    ) -> tuple[Any, ...]:
        share, words = slice(island, None, self._job.workers), self._job.random_words(island, generation)
        own = self._population[share], self._fitness[share]
        return words, self._tuned(rounds=rounds), *own, *as_cooling(progress)
