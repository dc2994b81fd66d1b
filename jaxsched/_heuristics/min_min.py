"""Min-Min for independent tasks, from one sorted list a processor rather than a search of all pairs."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

# How far down its list a processor looks at once for a task that is still open.
_LOOKAHEAD = 16


class _Progress(NamedTuple):
    """`[n + 1]` processors, -1 while open; `[m]` loads; `[m]` places in the lists; the tasks still open."""

    processor: Array
    load: Array
    place: Array
    left: Array


def independent_min_min(times: Array, available: Array, real: Array) -> Array:
    """`[n]` processors: again and again, the task that can finish first goes where it does.

    Each processor's candidate is its shortest open task, so after sorting a step costs `O(m)`.

    Args:
        times: `[n, m]`.
        available: `[m]`.
        real: `[n]`, the tasks to assign. The others get processor 0.
    """
    n, m = times.shape
    processors, ahead = jnp.arange(m), jnp.arange(_LOOKAHEAD)
    # Task `n` ends every list. It stays open and takes for ever.
    lists = jnp.pad(jnp.int32(jnp.argsort(times.T, axis=1)), ((0, 0), (0, _LOOKAHEAD)), constant_values=n)

    def assign(state: _Progress) -> _Progress:
        is_open = state.processor[lists[processors[:, None], state.place[:, None] + ahead[None]]] < 0
        place = state.place + jnp.int32(jnp.where(is_open, ahead[None], _LOOKAHEAD).min(axis=1))
        head = lists[processors, place]
        finish = state.load + times.at[head, processors].get(mode="fill", fill_value=jnp.inf)
        # A head that is already assigned only understates its processor's finish: if it wins, look further.
        winner = finish.argmin()
        task = head[winner]
        taken = state.processor[task] < 0
        processor = state.processor.at[task].set(jnp.where(taken, jnp.int32(winner), state.processor[task]))
        load = jnp.where(taken & (processors == winner), finish, state.load)
        return _Progress(processor, load, place, state.left - taken)

    unassigned = jnp.int32(jnp.append(jnp.where(real, -1, 0), -1))
    first = _Progress(unassigned, available, jnp.zeros(m, jnp.int32), real.sum())
    return lax.while_loop(lambda state: state.left > 0, assign, first).processor[:n]


def chunked_min_min(times: Array, available: Array, real: Array, chunks: int = 12) -> Array:
    """pMin-Min/D of Iturriaga et al.: Min-Min on each of `chunks` equal shares of the tasks, merged."""
    n, m = times.shape
    extra = -n % chunks
    # Dealt out in turn, so that padding at the end leaves the shares equal.
    shares = jnp.pad(times, ((0, extra), (0, 0))).reshape(-1, chunks, m)
    members = jnp.pad(real, (0, extra)).reshape(-1, chunks)
    return jax.vmap(independent_min_min, (1, None, 1), 1)(shares, available / chunks, members).ravel()[:n]
