"""Many problems at once: grouped by size, split over the devices, and under `vmap` on each."""

import collections
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from jaxsched._search import programs
from jaxsched._search.config import Config
from jaxsched._search.data import SearchData
from jaxsched._solve.devices import sizing
from jaxsched._solve.devices.compiling import run_program
from jaxsched._solve.devices.islands import genes_from, tuned
from jaxsched._solve.devices.mesh import SPLIT, WHOLE, DeviceMesh
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.loop.pace import Pace, as_cooling
from jaxsched._solve.loop.run import Report, run_search
from jaxsched._solve.methods.memetic import affordable_starts, config_for, first_plans, room_of
from jaxsched._solve.request import Request
from jaxsched._timing.plan import Plan


def chunks(requests: Mapping[int, Request], mesh: DeviceMesh) -> Iterator[list[int]]:
    """The requests' numbers, in groups that share one program, and that the devices hold at once."""
    groups = collections.defaultdict(list)
    for number, request in requests.items():
        leaves, structure = jax.tree.flatten(request.padded_on_host)
        kinds = ((np.shape(leaf), np.asarray(leaf).dtype) for leaf in leaves)
        groups[structure, request.objective, len(request.initial), *kinds].append(number)
    for group in groups.values():
        lead = requests[group[0]]
        most = mesh.size * sizing.problems_a_device(lead.padded_on_host.times.shape, lead.config)
        yield from (group[first : first + most] for first in range(0, len(group), most))


@functools.cache
def _for_each(mesh: Mesh, program: Callable[..., Any]) -> Callable[..., Any]:
    """`program(common, own)` for each row of `own`."""
    rows = jax.vmap(program, (None, 0))
    return jax.jit(jax.shard_map(rows, mesh=mesh, in_specs=(WHOLE, SPLIT), out_specs=SPLIT, check_vma=False))


def _lay_out(_: None, problem: Any) -> Any:
    search = programs.lay_out(problem)
    return search._replace(problem=problem), programs.heft(problem, search.graph)


def _begin(cfg: Config, own: tuple[Any, SearchData, Any]) -> Any:
    words, search, seeds = own
    population, fitness, evaluations = programs.begin(words, search._replace(cfg=cfg), seeds)
    return (population, fitness), population[0], fitness[0], evaluations


def _advance(common: tuple[Config, Any], own: tuple[Any, SearchData, Any]) -> Any:
    (cfg, cooling), (words, search, people) = common, own
    state, history = programs.advance(words, search._replace(cfg=cfg), *people, *cooling)
    return (state.population, state.fitness), state.best, history, state.evaluations


def _decode(cfg: Config, own: tuple[SearchData, Any]) -> Any:
    return programs.decode(own[0]._replace(cfg=cfg), own[1])


class _Batch:
    """The `Runner` of one chunk. Its requests share a clock and every option; the first sets the pace."""

    def __init__(self, incumbents: list[Incumbent], mesh: DeviceMesh) -> None:
        self._incumbents, self._lead, self._mesh = incumbents, incumbents[0].request, mesh
        # Each device gets a power of two, so that few programs serve every length of list.
        each = 1 << (-(-len(incumbents) // mesh.size) - 1).bit_length()
        self._rows, self._cfg = each * mesh.size, config_for(self._lead, self._lead.config, sharing=each)

    def search(self) -> None:
        incumbents, lead, cfg = self._incumbents, self._lead, self._cfg
        problems = self._spread([one.request.padded_on_host for one in incumbents])
        began = lead.clock.seconds
        self._search, plans = self._run(_lay_out, None, problems)
        pass_seconds = lead.clock.seconds - began
        seeds = [
            genes_from(one.request, cfg, first_plans(one, cfg, plan))
            for one, plan in zip(incumbents, self._by_request(plans), strict=True)
        ]
        if all(one.optimal for one in incumbents):
            return
        self._search = self._search._replace(room=self._spread([room_of(one) for one in incumbents]))
        first = tuned(cfg, starts=affordable_starts(lead, cfg, pass_seconds))
        self._people, *news = self._run(_begin, first, (self._words(), self._search, self._spread(seeds)))
        self._best, self.best_fitness, evaluations = map(np.array, self._mesh.get(news))
        for one, spent in zip(incumbents, evaluations, strict=False):
            one.record(evaluations=1 + spent)
        run_search(self, incumbents, Pace(lead, sizing.most_rounds(cfg), pass_seconds))

    def advance(self, generation: int, progress: np.ndarray, rounds: int) -> Report:
        common = tuned(self._cfg, rounds=rounds), as_cooling(progress)
        self._people, *news = self._run(
            _advance, common, (self._words(generation), self._search, self._people)
        )
        best, history, evaluations = self._mesh.get(news)
        history = np.minimum(history[:, : len(progress)], self.best_fitness[:, None])
        gains = history[:, -1] < self.best_fitness
        self._best[gains], self.best_fitness = best[gains], history[:, -1]
        return Report(history, evaluations)

    def best_plans(self) -> list[Plan]:
        plans = self._run(_decode, tuned(self._cfg), (self._search, self._mesh.put(self._best, SPLIT)))
        return [Plan.of(plan) for plan in self._by_request(plans)]

    def _run(self, program: Callable[..., Any], common: Any, own: Any) -> Any:
        result = run_program(self._lead.clock, _for_each(self._mesh.mesh, program), common, own)
        self._mesh.agree(self._lead.clock)
        return result

    def _spread(self, trees: list[Any]) -> Any:
        """One pytree a request, stacked and split over the devices. Spare rows repeat the first."""
        filled = trees + trees[:1] * (self._rows - len(trees))
        return self._mesh.put(jax.tree.map(lambda *leaves: np.stack(leaves), *filled), SPLIT)

    def _by_request(self, tree: Any) -> list[Any]:
        leaves, structure = jax.tree.flatten(self._mesh.get(tree))
        return [jax.tree.unflatten(structure, row) for row in zip(*leaves, strict=True)][
            : len(self._incumbents)
        ]

    def _words(self, *path: int) -> Any:
        """Every problem draws what it would alone, so its place in the list does not matter."""
        return self._spread([self._lead.random_words(0, *path)])


def batch_search(mesh: DeviceMesh, *incumbents: Incumbent) -> None:
    """The memetic search on one of the `chunks`."""
    for incumbent in incumbents:
        incumbent.record(device=str(mesh))
    with mesh.together(incumbents[0].request.clock):
        _Batch(list(incumbents), mesh).search()
