"""Walks of the search for cheap plans, which run side by side in threads."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._objectives import money
from jaxsched._objectives.money import Tariff
from jaxsched._objectives.ranking import INFEASIBLE, Rating
from jaxsched._search.cost.anneal import Walk, advance
from jaxsched._search.cost.score import MEASURES, TIE, CostWeights
from jaxsched._solve.devices.compiling import run_program, warm_up
from jaxsched._solve.devices.threads import side_by_side
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.loop.checkpoint import Snapshot
from jaxsched._solve.loop.pace import as_cooling
from jaxsched._solve.loop.run import Report
from jaxsched._timing.graph import GAPS_IN_SEARCH, Graph, graph_of
from jaxsched._timing.plan import Plan

MOVES_A_ROUND, MOST_ROUNDS = 4, 128
# At each of these shares of the search, the worse half of the walks starts again from the better half's best.
_CULLS = (0.35, 0.5, 0.65, 0.8, 0.9)
_TOLERANCE = 1e-6
_UNRATED = Rating(*np.full(3, np.inf, np.float32))
# Where the makespan counts, tasks are urged towards a plan this much shorter than the best.
_AIM = 0.95


def host_cpu() -> jax.Device | None:
    """`None` if JAX was told to leave the CPU out."""
    try:
        return jax.local_devices(backend="cpu")[0]
    except RuntimeError:
        return None


@jax.jit
def _lay_out(problem: Problem) -> tuple[Graph, Tariff]:
    return graph_of(problem, jnp.float32, GAPS_IN_SEARCH), Tariff.of(problem, jnp.float32)


class Walks:
    """A `Runner` on the host's CPU. It offers each new best plan at once, since float32 may misjudge it."""

    SAVED = "population", "best", "ratings", "fines", "tolerance", "progress"

    def __init__(
        self, incumbent: Incumbent, count: int, workers: int, seeds: list[Schedule], saved: Snapshot | None
    ) -> None:
        """`seeds` are the plans to start from, the best first."""
        request = self._request = incumbent.request
        self._incumbent, self._workers, self._tolerance, self._progress = incumbent, workers, _TOLERANCE, 0.0
        self._tables = jax.device_put(run_program(request.clock, _lay_out, request.padded), host_cpu())
        starts = (self._genes(seed.processor, seed.order) for seed in seeds)
        walks = (
            self._restore(saved)
            if saved
            else [Walk(genes, genes, _UNRATED, np.float32(1)) for genes in starts]
        )
        self._walks = [walks[number % len(walks)] for number in range(count)]
        self._offered = _UNRATED
        warm_up(request.clock, advance, *self._arguments(0, 0, np.zeros(0), 1, self._weights()))

    @property
    def best_fitness(self) -> np.float32:
        return np.float32(min(self._incumbent.value - self._incumbent.offset, INFEASIBLE))

    def advance(self, generation: int, progress: np.ndarray, rounds: int) -> Report:
        if any(self._progress < share <= progress[0] for share in _CULLS):
            self._cull()
        self._progress, weights = float(progress[0]), self._weights()
        calls = [self._arguments(at, generation, progress, rounds, weights) for at in range(len(self._walks))]
        walks, histories = zip(*side_by_side(advance, calls, self._workers), strict=True)
        self._walks = list(walks)
        self._offer_best()
        return Report(np.min(histories, axis=0), len(calls) * (1 + len(progress) * rounds * MOVES_A_ROUND))

    def best_plans(self) -> list[Plan]:
        leader = self._incumbent.leader
        return [Plan(*self._walks[0].best) if leader is None else Plan.of(leader)]

    def snapshot(self) -> Snapshot:
        """A walk has four rows: its present and its best processors and order."""
        tasks = len(self._request.problem.times)
        return {
            "population": np.array([[*walk.genes, *walk.best] for walk in self._walks])[..., :tasks],
            "best": np.array(self.best_plans()[0].resized(tasks)),
            "ratings": np.array([walk.rating for walk in self._walks]),
            "fines": np.array([walk.fine for walk in self._walks]),
            "tolerance": self._tolerance,
            "progress": self._progress,
        }

    def _restore(self, saved: Snapshot) -> list[Walk]:
        self._incumbent.offer(Plan(*saved["best"]))
        self._tolerance, self._progress = float(saved["tolerance"]), float(saved["progress"])
        ratings, fines = (saved[name].astype(np.float32) for name in ("ratings", "fines"))
        return [
            Walk(self._genes(*rows[:2]), self._genes(*rows[2:]), Rating(*rating), fine)
            for rows, rating, fine in zip(saved["population"], ratings, fines, strict=True)
        ]

    def _ranked(self) -> list[Walk]:
        return sorted(
            self._walks, key=lambda walk: sum(other.rating.beats(walk.rating, TIE) for other in self._walks)
        )

    def _cull(self) -> None:
        ranked = self._ranked()
        kept = ranked[: (len(ranked) + 1) // 2]
        self._walks = [*kept, *(walk._replace(genes=walk.best) for walk in kept)][: len(ranked)]

    def _offer_best(self) -> None:
        leader = self._ranked()[0]
        if not leader.rating.beats(self._offered, TIE):
            return
        self._offered = leader.rating
        self._incumbent.offer(Plan(*leader.best))
        if leader.rating.excess == 0 and self.best_fitness > leader.rating.value * (1 + 1e-4):
            # What passed for rounding was a true overrun. From now on, plans must leave some room.
            self._tolerance = min(2 * self._tolerance, -_TOLERANCE)
            self._walks = [walk._replace(rating=_UNRATED) for walk in self._walks]
            self._offered = _UNRATED

    def _weights(self) -> CostWeights:
        """Scales follow the best plan so far, so that the temperature keeps in step with the bill."""
        request, limits = self._request, self._request.padded_limits
        plan, is_makespan = self._incumbent.leader, request.objective.is_makespan
        length, cost, energy = limits.time, limits.money, 0.0
        if plan is not None:
            length = float(plan.makespan) - request.origin or limits.time
            cost, energy = money.cost(request.problem, plan), money.energy(request.problem, plan)
        only_ties_left = self._incumbent.proven and not is_makespan
        if not is_makespan and not only_ties_left and limits.due.min() < length:
            length = max(limits.due.max(where=limits.due < np.inf, initial=0), limits.time)
        weights = CostWeights(
            measures=np.array([measure is request.objective for measure in MEASURES]),
            scale=np.array([length, max(cost, 1e-3 * limits.money), energy or 1.0]),
            due=limits.due,
            budget=limits.budget,
            aim=_AIM * length if is_makespan or only_ties_left else math.inf,
            makespan_weight=0.3 if only_ties_left else 0.0 if is_makespan else 0.01,
            tolerance=self._tolerance,
        )
        return jax.tree.map(lambda values: np.asarray(values, np.float32), weights)

    def _arguments(
        self, number: int, generation: int, progress: np.ndarray, rounds: int, weights: CostWeights
    ) -> tuple:
        seed, moves = self._request.random_words(number, generation)[0], np.int32(rounds * MOVES_A_ROUND)
        return seed, *self._tables, weights, self._walks[number], moves, *as_cooling(progress)

    def _genes(self, processor: np.ndarray, order: np.ndarray) -> np.ndarray:
        """`[2, n]`, for the padded problem."""
        return np.array(Plan(processor, order).resized(len(self._request.padded_on_host.times)))
