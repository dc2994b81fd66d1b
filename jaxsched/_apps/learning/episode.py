"""The arrays of one episode of the environment, and the work on them. Twin of the kernels beside it."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsched._backend import kernels, launcher
from jaxsched._backend.batching import batched
from jaxsched._backend.scalars import choose
from jaxsched._timing import step as placing
from jaxsched._timing.graph import Graph

PLACED, PADDING = -1, -2
_PARTS = 8
_THREADS = 128


class Episode(NamedTuple):
    """A schedule in the making.

    Attributes:
        illegal: 1 once a step was refused, else 0.
        steps: how many tasks are placed.
        waiting: `[n]`, how many of its parents each task waits for, or `PLACED` or `PADDING`.
        turn: `[n]`, the step at which each task was placed.
    """

    illegal: Array
    steps: Array
    waiting: Array
    turn: Array
    line: placing.Line

    @classmethod
    def of(cls, graph: Graph) -> "Episode":
        """The episode before its first step."""
        waiting = jnp.where(graph.real, jnp.diff(graph.offsets[0]), PADDING)
        turn = jnp.full(len(waiting), len(waiting), jnp.int32)
        return cls(jnp.int32(0), jnp.int32(0), waiting, turn, placing.View.of(graph).timeline.empty(graph))


def advance(graph: Graph, episode: Episode, task: Array, processor: Array) -> Episode:
    """The episode after one step, which is refused if the task is not ready or cannot run there."""
    known = (task >= 0) & (task < graph.tasks) & (processor >= placing.FREE) & (processor < graph.processors)
    # One number holds the whole action, and is -1 if that names no task or no processor.
    action = jnp.where(known, task * (graph.times.shape[1] + 1) + processor + 1, -1)
    return (_advance if _has_kernels(graph) else advance_scan)(graph, (episode, action))


def finishes(graph: Graph, episode: Episode) -> Array:
    """`[n, m]`, when each ready task would end on each processor; `inf` for a step that would be refused."""
    return (_finishes if _has_kernels(graph) else finishes_scan)(graph, episode)


def _has_kernels(graph: Graph) -> bool:
    return jax.default_backend() != "cpu" and graph.resources is None


def advance_scan(graph: Graph, own: tuple[Episode, Array]) -> Episode:
    """`advance` in plain JAX."""
    episode, action = own
    task, pin = jnp.divmod(jnp.maximum(action, 0), graph.times.shape[1] + 1)
    line, slot = placing.step(placing.View.of(graph), episode.line, task, pin - 1, lambda slot: slot.finish)
    waiting = lax.fori_loop(
        *graph.arcs(1, task), lambda arc, left: left.at[graph.neighbour[arc]].add(-1), episode.waiting
    )
    is_own = jnp.arange(len(waiting), dtype=jnp.int32) == task
    waiting, turn = jnp.where(is_own, PLACED, waiting), jnp.where(is_own, episode.steps, episode.turn)
    return choose(
        (action >= 0) & (episode.waiting[task] == 0) & (slot.finish < graph.horizon),
        Episode(episode.illegal, episode.steps + 1, waiting, turn, line),
        episode._replace(illegal=episode.illegal | jnp.int32(episode.steps < graph.tasks)),
    )


def finishes_scan(graph: Graph, episode: Episode) -> Array:
    """`finishes` in plain JAX."""
    view, (n, m), ready = placing.View.of(graph), graph.times.shape, episode.waiting == 0

    def finish(task: Array, processor: Array) -> Array:
        leader = view.timeline.processor_of(graph, view.timeline.candidates(graph, processor)[0])
        return placing.offer(view, episode.line, task, leader).finish

    # Few tasks are ready as a rule, so they come first, and only the parts that hold any are looked at.
    size, processors = -(-n // _PARTS), jnp.arange(m, dtype=jnp.int32)
    place = jnp.where(ready, ready.cumsum() - 1, _PARTS * size)
    filler = jnp.full(_PARTS * size, ready.argmax(), jnp.int32)
    ready_first = filler.at[place].set(jnp.arange(n, dtype=jnp.int32), mode="drop")

    def fill(part: Array, ends: Array) -> Array:
        tasks = ready_first.reshape(_PARTS, size)[part]
        return ends.at[tasks].set(jax.vmap(jax.vmap(finish, (None, 0)), (0, None))(tasks, processors))

    ends = lax.fori_loop(0, -(-ready.sum() // size), fill, jnp.full_like(graph.times, jnp.inf))
    return jnp.where((processors < graph.processors)[None] & (ends < graph.horizon), ends, jnp.inf)


def advance_kernel(graph: Graph, own: tuple[Episode, Array]) -> Episode:
    """`advance_scan` in CUDA, for `[instances, population, ...]` episodes."""
    arrays, form = jax.tree.flatten(own[0])
    # A step changes a few numbers, and copying the rest would take longer than the step.
    in_place = {len(jax.tree.leaves(graph)) + index: index for index in range(len(arrays))}
    return jax.tree.unflatten(form, _launch("advance", graph, own, arrays, _lanes(graph), in_place))


def finishes_kernel(graph: Graph, episode: Episode) -> Array:
    """`finishes_scan` in CUDA, for `[instances, population, ...]` episodes."""
    cells = graph.times.shape[1:]
    ends = jax.ShapeDtypeStruct((*episode.steps.shape, *cells), jnp.float32)
    return _launch("finishes", graph, episode, [ends], cells[0], {})[0]


def _lanes(graph: Graph) -> int:
    return kernels.lanes_for(graph.times.shape[2])


def _launch(
    name: str, graph: Graph, own: Any, outputs: list[Any], threads: int, in_place: dict[int, int]
) -> list[Array]:
    """Runs a kernel with so many threads for each episode."""
    (instances, population), (_, n, m) = outputs[0].shape[:2], graph.times.shape
    sizes = {"N": n, "M": m, "ARCS": graph.neighbour.shape[1], "LANES": _lanes(graph)}
    sizes |= {"POPULATION": population, "EPISODES": instances * population, "THREADS": _THREADS}
    sizes |= {"IN_SHARED": 0, "BLOCK_BYTES": 0}
    return list(
        launcher.launch(
            f"_apps/learning/{name}.cu",
            sizes,
            jax.tree.leaves((graph, own)),
            [jax.ShapeDtypeStruct(output.shape, output.dtype) for output in outputs],
            blocks=-(-instances * population * threads // _THREADS),
            threads=_THREADS,
            in_place=in_place,
        )
    )


_advance = batched(advance_scan, advance_kernel, side_by_side=True)
_finishes = batched(finishes_scan, finishes_kernel, side_by_side=True)
