"""Random changes to a plan. Each takes the draft that would give the plan again, and alters it."""

import itertools
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend import hashing
from jaxsched._backend.scalars import get, larger, product, put
from jaxsched._objectives.money import Tariff
from jaxsched._search.cost.decode import Decoded, Draft
from jaxsched._search.cost.score import CostWeights
from jaxsched._timing.graph import Graph
from jaxsched._timing.step import FREE


class RandomStream:
    """Hands out independent random numbers from one uint32 seed."""

    def __init__(self, seed: Array) -> None:
        self._seed, self._count = seed, itertools.count()

    def seed(self) -> Array:
        return hashing.roll(self._seed, next(self._count))

    def share(self, size: int | None = None) -> Array:
        """One number between 0 and 1, or `size` of them."""
        bits = self.seed() if size is None else hashing.roll(self.seed(), jnp.arange(size, dtype=jnp.uint32))
        return (jnp.int32(bits >> 9) + jnp.float32(0.5)) * 2.0**-23

    def chance(self, probability: Array | float) -> Array:
        return self.share() < probability

    def between(self, least: Array | float, most: Array | float) -> Array:
        """Uniform in the logarithm."""
        return least * jnp.exp(self.share() * jnp.log(jnp.float32(most / least)))

    def pick(self, weight: Array) -> Array:
        """An index, drawn about in proportion to `[k]` weights; 0 if all are 0."""
        return lax.argmax(weight / self.share(len(weight)), 0, jnp.int32)


class Scene(NamedTuple):
    """What a move sees.

    Attributes:
        task: the one that the move is about, with its `processor`.
        weight: `[n]`, how much each task matters; 0 for padding.
        closed: `[k]`, the machines that are not in use, and would cost rent or idle power.
    """

    graph: Graph
    tariff: Tariff
    plan: Decoded
    task: Array
    processor: Array
    weight: Array
    closed: Array


def propose(
    seed: Array, graph: Graph, tariff: Tariff, weights: CostWeights, plan: Decoded, moving: Array
) -> Draft:
    """A random draft near the plan, or unless `moving`, that of the plan itself."""
    random, time = RandomStream(seed), plan.finish - plan.start
    # In recorded workflows most tasks are tiny, so much of the weight goes by run time.
    weight = jnp.where(graph.real, 0.5 + time * graph.tasks / jnp.maximum(time.sum(), 1e-30), 0)
    task = random.pick(jnp.where(plan.start > plan.latest, 3 * weight, weight))
    closed = ~plan.leases.used & (tariff.rent + weights.measures[2] * tariff.idle_power > 0)
    scene = Scene(graph, tariff, plan, task, get(plan.processor, task), weight, closed)
    draft = _unchanged(random, scene, weights, moving)
    *edges, total = itertools.accumulate(_MOVES.values())
    drawn = random.share() * total
    kind = sum(jnp.int32(drawn > edge) for edge in edges)
    branches = [lambda seed, draft, move=move: move(RandomStream(seed), scene, draft) for move in _MOVES]
    return lax.switch(
        jnp.where(moving, kind, len(branches)), [*branches, lambda _, draft: draft], random.seed(), draft
    )


def _unchanged(random: RandomStream, scene: Scene, weights: CostWeights, moving: Array) -> Draft:
    """The plan's own processors, and random leanings for the tasks that a move will free."""
    graph, tariff, plan = scene[:3]
    time, makespan = plan.finish - plan.start, plan.finish.max()
    # Each of the three orders is topological, and so is any blend, since `product` rounds alike for all.
    urgency = jnp.where(moving & random.chance(0.1), random.share(), 0)
    lag = jnp.where(moving & random.chance(0.5), 0, 1)
    latest = plan.latest - jnp.min(plan.latest, where=graph.real, initial=0)
    turn = product(1 - urgency, plan.start + product(lag, plan.finish)) + product(urgency, latest)

    room = jnp.min(plan.latest - plan.start, where=graph.real, initial=jnp.inf)
    stretched = plan.finish * (1 + room / jnp.maximum(makespan, 1e-30))
    target = stretched + random.share() * (plan.latest + time - stretched)
    target = jnp.where(random.chance(0.3), 0, target)

    measures = jnp.maximum(weights.measures, jnp.float32(jnp.arange(3) == 1) * (weights.budget < jnp.inf))
    _, money, energy = random.between(0.01, 10.0) * measures * makespan / weights.scale
    # Time on a rented machine is free within its lease, unless it pushes other tasks out of it.
    crowded = random.share()
    toll = money * (tariff.price + crowded * tariff.rent[tariff.machine]) + energy * tariff.power
    return Draft(
        pins=plan.processor,
        turn=turn,
        target=target,
        toll=toll,
        fee=jnp.where(scene.closed, graph.horizon / 2, 0),
        rent=money * (1 - crowded) * tariff.rent,
        paid=plan.leases,
        worth=money,
    )


def _near(random: RandomStream, scene: Scene, count: Array) -> Array:
    """`[n]`, about `count` tasks that run close in time to the scene's task."""
    plan, (n, _) = scene.plan, scene.graph.times.shape
    distance = larger(
        larger(plan.start - get(plan.finish, scene.task), get(plan.start, scene.task) - plan.finish), 0.0
    )
    reach = plan.finish.max() * count / scene.graph.tasks * random.between(0.2, 4.0)
    close = scene.graph.real & (distance <= reach)
    return close & (random.share(n) * close.sum() < count)


def _freed(draft: Draft, tasks: Array) -> Draft:
    return draft._replace(pins=jnp.where(tasks, FREE, draft.pins))


def _moved(random: RandomStream, scene: Scene, draft: Draft, task: Array, processor: Array) -> Draft:
    """Sends a task to a processor, and often with it some relatives that shared its old one."""
    graph, old, seed = scene.graph, scene.plan.processor, random.seed()

    def hop(number: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        at, pins = state
        first = [get(graph.offsets, direction, at) for direction in (0, 1)]
        parents, children = (get(graph.offsets, direction, at + 1) - first[direction] for direction in (0, 1))
        index = jnp.int32(RandomStream(hashing.roll(seed, number)).share() * (parents + children))
        other = get(graph.neighbour, jnp.where(index < parents, first[0] + index, first[1] + index - parents))
        at = jnp.where((parents + children > 0) & (get(old, other) == get(old, task)), other, at)
        return at, put(pins, at, processor)

    hops = jnp.where(random.chance(0.4), jnp.int32(random.between(1.0, 24.0)), 0)
    return draft._replace(
        pins=lax.fori_loop(jnp.int32(0), hops, hop, (task, put(draft.pins, task, processor)))[1]
    )


def _shifted(scene: Scene, draft: Draft, task: Array, turn: Array) -> Draft:
    """Gives a task another turn, or the nearest that its parents and children allow."""
    graph = scene.graph
    for direction, limit in enumerate((jnp.maximum, jnp.minimum)):
        turn = lax.fori_loop(
            *graph.arcs(direction, task),
            lambda arc, turn, limit=limit: limit(turn, get(draft.turn, get(graph.neighbour, arc))),
            turn,
        )
    return draft._replace(turn=put(draft.turn, task, turn))


def _other_processor(random: RandomStream, scene: Scene) -> Array:
    times = get(scene.graph.times, scene.task)
    possible = (times < jnp.inf) & (jnp.arange(len(times)) != scene.processor)
    drawn = random.pick(possible * jnp.where(scene.closed[scene.tariff.machine], 0.1, 1))
    return jnp.where(possible.any(), drawn, scene.processor)


def _loosened(random: RandomStream, scene: Scene, draft: Draft) -> Draft:
    count = jnp.where(random.chance(0.4), random.between(1.0, 8.0), 0)
    return _freed(draft, _near(random, scene, count))


def _relocate(random: RandomStream, scene: Scene, draft: Draft) -> Draft:
    """Moves the task to another processor."""
    return _moved(random, scene, _loosened(random, scene, draft), scene.task, _other_processor(random, scene))


def _swap(random: RandomStream, scene: Scene, draft: Draft) -> Draft:
    """Lets it change places with a task elsewhere, the closer in time and in size the likelier."""
    plan, task = scene.plan, scene.task
    reach = plan.finish.max() * random.between(0.02, 1.0) + 1e-30
    size = scene.weight / get(scene.weight, task)
    likeness = jnp.minimum(size, 1 / size) / (1 + ((plan.start - get(plan.start, task)) / reach) ** 2)
    other = random.pick(jnp.where(plan.processor != scene.processor, likeness**2, 0))
    draft = _moved(random, scene, _loosened(random, scene, draft), task, get(plan.processor, other))
    draft = _moved(random, scene, draft, other, scene.processor)
    own, others = get(draft.turn, task), get(draft.turn, other)
    return _shifted(scene, _shifted(scene, draft, task, others), other, own)


def _reorder(random: RandomStream, scene: Scene, draft: Draft) -> Draft:
    """Places it sooner or later."""
    step = draft.turn.max() * random.between(0.01, 1.0) * jnp.where(random.chance(0.6), -1, 1)
    return _shifted(scene, _loosened(random, scene, draft), scene.task, get(draft.turn, scene.task) + step)


def _exchange(random: RandomStream, scene: Scene, draft: Draft) -> Draft:
    """Lets two processors exchange their tasks over a stretch of time, which may be open at either end."""
    plan, one, other = scene.plan, scene.processor, _other_processor(random, scene)
    begin = get(plan.start, scene.task)
    end = get(plan.finish, scene.task) + plan.finish.max() * random.between(0.02, 1.0)
    middle = (plan.start + plan.finish) / 2
    inside = ((middle >= begin) | random.chance(0.25)) & ((middle <= end) | random.chance(0.4))
    crossed = jnp.where(draft.pins == one, other, jnp.where(draft.pins == other, one, draft.pins))
    return draft._replace(pins=jnp.where(inside, crossed, draft.pins))


def _rebuild(random: RandomStream, scene: Scene, draft: Draft) -> Draft:
    """Frees the tasks around it: mostly a few, but at times all."""
    everything = random.chance(0.03)
    return _freed(draft, _near(random, scene, random.between(2.0, 24.0)) | everything)


def _release_machine(random: RandomStream, scene: Scene, draft: Draft) -> Draft:
    """Empties a machine, or takes the tasks off one end of its lease. Some other tasks make room."""
    plan, tariff = scene.plan, scene.tariff
    machine = random.pick(plan.leases.used * jnp.where(tariff.rent > 0, 1, 0.05))
    opens, closes = get(plan.leases.opens, machine), get(plan.leases.closes, machine)
    cut = opens + random.share() * (closes - opens)
    leaves = random.chance(0.4) | jnp.where(random.chance(0.6), plan.finish > cut, plan.start < cut)
    leaves &= tariff.machine[plan.processor] == machine
    stays = (tariff.machine[plan.processor] == machine) & ~leaves
    others = random.share(len(leaves)) < jnp.where(random.chance(0.5), 2 * random.share(), 0)
    return _freed(draft, leaves | (others & ~stays))._replace(
        fee=put(draft.fee, machine, scene.graph.horizon / 2)
    )


def _add_machine(random: RandomStream, scene: Scene, draft: Draft) -> Draft:
    """Offers a machine to many tasks, if possible a new one. Half the time it replaces another."""
    tariff, replaces = scene.tariff, random.chance(0.5)
    real = jnp.arange(len(tariff.machine)) < scene.graph.processors
    machine = get(tariff.machine, random.pick(real * jnp.where(scene.closed[tariff.machine], 1, 0.01)))
    old = get(tariff.machine, scene.processor)
    fee = put(draft.fee, old, jnp.where(replaces, scene.graph.horizon / 2, 0))
    leaves = replaces & (tariff.machine[scene.plan.processor] == old)
    draft = _freed(draft, leaves | (random.share(len(leaves)) < 2 * random.share()))
    return draft._replace(fee=put(fee, machine, 0), rent=put(draft.rent, machine, 0))


# How often each move is tried, relative to the others.
_MOVES = {
    _relocate: 3,
    _swap: 3,
    _reorder: 1.5,
    _exchange: 1,
    _rebuild: 1.5,
    _release_machine: 0.15,
    _add_machine: 0.1,
}
