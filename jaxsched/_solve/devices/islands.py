"""A population spread over islands, which run side by side and are dealt out anew between runs."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxsched._evolve import programs
from jaxsched._evolve.config import Config
from jaxsched._evolve.data import SearchData
from jaxsched._model.arrays import fitted
from jaxsched._model.schedule import Schedule
from jaxsched._solve.devices.compiling import warm_up
from jaxsched._solve.devices.threads import side_by_side
from jaxsched._solve.loop.checkpoint import Snapshot
from jaxsched._solve.loop.pace import as_cooling
from jaxsched._solve.loop.run import Report
from jaxsched._solve.request import Request
from jaxsched._timing.plan import Plan


def tuned(cfg: Config, **changes: int) -> Config:
    """A config as programs take it. The host counts the generations, so their number makes no new program."""
    return dataclasses.replace(cfg, generations=0, _tuning=cfg._tuning._replace(**changes))


def genes_from(request: Request, cfg: Config, schedules: Sequence[Schedule]) -> np.ndarray:
    """`[k, length]` genes for the padded problem."""
    rows = np.array([Plan.of(schedule) for schedule in schedules]).reshape(-1, 2, len(request.problem.times))
    return padded_genes(request, rows[:, : 1 if cfg._paper else 2])


def padded_genes(request: Request, rows: np.ndarray) -> np.ndarray:
    """`[k, length]` genes from `[k, rows, tasks]`. The paper's have no order."""
    (count, kinds, _), n = rows.shape, len(request.padded_on_host.times)
    genes = fitted(rows, (count, kinds, n), 0, np.int32)
    if kinds > 1:
        genes[:, 1] = Plan(rows[:, 0], rows[:, 1]).resized(n).order
    return genes.reshape(count, kinds * n)


class Islands:
    """A `Runner` of `count` islands, each with `search.cfg.population` individuals and a thread."""

    SAVED = "population", "fitness", "best", "best_fitness"

    def __init__(self, request: Request, search: SearchData, seeds: list[Schedule], count: int) -> None:
        self._request, self._search, self.count = request, search, count
        self._seeds = genes_from(request, search.cfg, seeds)
        # All islands' individuals, the fittest first.
        shape = count * search.cfg.population, 1 if search.cfg._paper else 2, 0
        self._population = padded_genes(request, np.zeros(shape))
        self._fitness = np.full(len(self._population), np.inf, np.float32)
        self._best, self.best_fitness = self._population[0], np.float32(np.inf)

    @property
    def size(self) -> int:
        return len(self._population)

    def compile(self) -> None:
        """Compiles the programs side by side, by running them with nothing to do."""
        calls = [
            (programs.advance, *self._advance_arguments(0, 0, np.zeros(0), rounds=0)),
            (programs.begin, *self._begin_arguments(0, starts=0)),
            (programs.decode, self._tuned(), self._best),
        ]
        side_by_side(functools.partial(warm_up, self._request.clock), calls, max(self.count, 2))

    def begin(self, starts: int) -> float:
        """Makes the first generation from `starts` random starts for each individual. Returns the work."""
        calls = [self._begin_arguments(island, starts) for island in range(self.count)]
        populations, fitnesses, evaluations = zip(
            *side_by_side(programs.begin, calls, self.count), strict=True
        )
        self._adopt(np.concatenate(populations), np.concatenate(fitnesses))
        return sum(evaluations)

    def advance(self, generation: int, progress: np.ndarray, rounds: int) -> Report:
        calls = [
            self._advance_arguments(island, generation, progress, rounds) for island in range(self.count)
        ]
        states, histories = zip(*side_by_side(programs.advance, calls, self.count), strict=True)
        history = np.minimum(np.min(histories, axis=0), self.best_fitness)
        for state in states:
            self._consider(state.best, state.best_fitness)
        self._adopt(
            np.concatenate([s.population for s in states]), np.concatenate([s.fitness for s in states])
        )
        return Report(history, sum(state.evaluations for state in states))

    def best_plans(self) -> list[Plan]:
        return [Plan.of(programs.decode(self._tuned(), self._best))]

    def snapshot(self) -> Snapshot:
        """An individual has a row of processors, then unless it is the paper's the order, and so on."""
        genes, request = np.concatenate([self._best[None], self._population]), self._request
        rows = genes.reshape(len(genes), -1, len(request.padded_on_host.times))[
            ..., : len(request.problem.times)
        ]
        return dict(zip(self.SAVED, (rows[1:], self._fitness, rows[0], self.best_fitness), strict=True))

    def restore(self, saved: Snapshot) -> None:
        self._consider(padded_genes(self._request, saved["best"][None])[0], np.float32(saved["best_fitness"]))
        self._adopt(padded_genes(self._request, saved["population"]), saved["fitness"])

    def _adopt(self, population: np.ndarray, fitness: np.ndarray) -> None:
        """Takes over individuals; if they are too many the fittest, and if too few, copies."""
        kept = np.argsort(fitness, kind="stable")[np.sort(np.arange(len(self._fitness)) % len(fitness))]
        self._population, self._fitness = population[kept], fitness[kept]
        self._consider(self._population[0], self._fitness[0])

    def _consider(self, individual: np.ndarray, fitness: np.float32) -> None:
        if fitness < self.best_fitness:
            self._best, self.best_fitness = individual, fitness

    def _tuned(self, **changes: int) -> SearchData:
        return self._search._replace(cfg=tuned(self._search.cfg, **changes))

    def _begin_arguments(self, island: int, starts: int) -> tuple[Any, ...]:
        return self._request.random_words(island), self._tuned(starts=starts), self._seeds

    def _advance_arguments(
        self, island: int, generation: int, progress: np.ndarray, rounds: int
    ) -> tuple[Any, ...]:
        share, words = slice(island, None, self.count), self._request.random_words(island, generation)
        own = self._population[share], self._fitness[share]
        return words, self._tuned(rounds=rounds), *own, *as_cooling(progress)
