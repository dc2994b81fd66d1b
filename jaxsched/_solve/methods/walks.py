"""Walks of the search for cheap plans, which run side by side in threads."""

import concurrent.futures
import math

import jax
import jax.numpy as jnp
import numpy as np

from jaxsched._heuristics.tariff import Tariff
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._objectives import money
from jaxsched._objectives.objective import INFEASIBLE
from jaxsched._run.genes import padded
from jaxsched._search.cost.anneal import Walk, advance
from jaxsched._search.cost.score import MEASURES, CostWeights, Rating
from jaxsched._solve.loop.checkpoint import Snapshot
from jaxsched._solve.loop.pace import as_cooling
from jaxsched._solve.request import Job
from jaxsched._timing.graph import GAPS_IN_SEARCH, Graph, graph_of

MOVES_A_ROUND, MOST_ROUNDS = 4, 128
# At each of these shares of the search, the worse half of the walks starts again from the better half's best.
_CULLS = (0.35, 0.5, 0.65, 0.8, 0.9)
_GRACE = 1e-6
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
    """The search, on the host's CPU. It offers each new best plan at once, since float32 may misjudge it."""

    def __init__(self, job: Job, count: int, seeds: list[Schedule], saved: Snapshot | None) -> None:
        """`seeds` are the plans to start from, the best first."""
        self._job, self._grace, self._progress = job, _GRACE, 0.0
        self._tables = jax.device_put(job.run(_lay_out, job.padded), host_cpu())
        self._threads = concurrent.futures.ThreadPoolExecutor(job.workers)
        starts = (self._padded(np.array([seed.processor, seed.order])) for seed in seeds)
        walks = [Walk(genes, genes, _UNRATED, np.float32(1)) for genes in starts]
        if saved is not None:
            walks = self._restore(saved)
        self._walks = [walks[number % len(walks)] for number in range(count)]
        self._offered = _UNRATED
        job.warm_up(advance, *self._arguments(0, 0, np.zeros(0), 1, self._goal()))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    @property
    def best_fitness(self) -> np.float32:
        job = self._job
        return np.float32(min(job.value - job.origin * (job.objective == "makespan"), INFEASIBLE))

    def advance(self, generation: int, progress: np.ndarray, rounds: int) -> np.ndarray:
        if any(self._progress < share <= progress[0] for share in _CULLS):
            self._cull()
        self._progress, goal = float(progress[0]), self._goal()
        calls = [self._arguments(at, generation, progress, rounds, goal) for at in range(len(self._walks))]
        results = list(self._threads.map(lambda call: jax.device_get(advance(*call)), calls))
        self._walks = [walk for walk, _ in results]
        self._job.evaluations += len(calls) * (1 + len(progress) * rounds * MOVES_A_ROUND)
        self._offer_best()
        return np.min([history for _, history in results], axis=0)[: len(progress)]

    def best_plan(self) -> Schedule:
        return self._job.best or self._job.closest or _as_plan(self._walks[0].best)

    def snapshot(self) -> Snapshot:
        """A walk has four rows, its present and its best processors and order, and six more numbers."""
        tasks, best = len(self._job.problem.times), self.best_plan()
        return Snapshot(
            population=np.array([[*walk.genes, *walk.best] for walk in self._walks])[..., :tasks],
            fitness=np.array([walk.rating.value for walk in self._walks]),
            best=np.array([best.processor, best.order])[:, :tasks],
            best_fitness=np.asarray(self.best_fitness),
            surcharges=np.array(
                [[*w.rating, w.fine, self._grace, self._progress] for w in self._walks], float
            ),
        )

    def _restore(self, saved: Snapshot) -> list[Walk]:
        self._job.offer(_as_plan(saved.best))
        self._grace, self._progress = saved.surcharges[0, 4:].tolist()
        return [
            Walk(self._padded(rows[:2]), self._padded(rows[2:]), Rating(*numbers[:3]), numbers[3])
            for rows, numbers in zip(saved.population, saved.surcharges.astype(np.float32), strict=True)
        ]

    def _ranked(self) -> list[Walk]:
        return sorted(
            self._walks, key=lambda walk: sum(other.rating.beats(walk.rating) for other in self._walks)
        )

    def _cull(self) -> None:
        ranked = self._ranked()
        kept = ranked[: (len(ranked) + 1) // 2]
        self._walks = [*kept, *(walk._replace(genes=walk.best) for walk in kept)][: len(ranked)]

    def _offer_best(self) -> None:
        job, leader = self._job, self._ranked()[0]
        if not leader.rating.beats(self._offered):
            return
        self._offered = leader.rating
        job.offer(_as_plan(leader.best))
        if leader.rating.excess == 0 and self.best_fitness > leader.rating.value * (1 + 1e-4):
            # What passed for rounding was a true overrun. From now on, plans must leave some room.
            self._grace = min(2 * self._grace, -_GRACE)
            self._walks = [walk._replace(rating=_UNRATED) for walk in self._walks]
            self._offered = _UNRATED

    def _goal(self) -> CostWeights:
        """Scales follow the best plan so far, so that the temperature keeps in step with the bill."""
        job, limits = self._job, self._job.padded_limits
        plan, is_makespan = job.best or job.closest, job.objective == "makespan"
        length, cost, energy = limits.time, limits.money, 0.0
        if plan is not None:
            length = float(plan.makespan) - job.origin or limits.time
            cost, energy = money.cost(job.problem, plan), money.energy(job.problem, plan)
        only_ties_left = job.proven and not is_makespan
        if not is_makespan and not only_ties_left and limits.due.min() < length:
            length = max(limits.due.max(where=limits.due < np.inf, initial=0), limits.time)
        goal = CostWeights(
            measures=np.array([name == job.objective for name in MEASURES]),
            scale=np.array([length, max(cost, 1e-3 * limits.money), energy or 1.0]),
            due=limits.due,
            budget=limits.budget,
            aim=_AIM * length if is_makespan or only_ties_left else math.inf,
            makespan_weight=0.3 if only_ties_left else 0.0 if is_makespan else 0.01,
            tolerance=self._grace,
        )
        return jax.tree.map(lambda values: np.asarray(values, np.float32), goal)

    def _arguments(
        self, number: int, generation: int, progress: np.ndarray, rounds: int, goal: CostWeights
    ) -> tuple:
        seed, moves = self._job.random_words(number, generation)[0], np.int32(rounds * MOVES_A_ROUND)
        return seed, *self._tables, goal, self._walks[number], moves, *as_cooling(progress)

    def _padded(self, rows: np.ndarray) -> np.ndarray:
        """`[2, n]` genes from `[2, tasks]` processors and order."""
        return padded(self._job, rows[None]).reshape(2, -1)


def _as_plan(genes: np.ndarray) -> Schedule:
    return Schedule(genes[0], None, None, genes[1], None)
