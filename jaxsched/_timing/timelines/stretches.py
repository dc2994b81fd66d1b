"""What is free of every holder over time, for a problem with rules. It has no loops, and so suits `vmap`."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsched._model.rules.calendars import SHUT
from jaxsched._model.rules.layout import Rules


class Stretches(NamedTuple):
    """`P` stretches of time, in order, for `H` holders. Those that are not yet in use begin at `inf`.

    Attributes:
        begins: `[P]`.
        free: `[H, P]`, like `shut`.
        before: `[H, P]`, the task that has ended last on a holder, or -1; `after` is the next to start. They
            are `None` without setups.
    """

    begins: Array
    free: Array
    shut: Array | None
    before: Array | None
    after: Array | None

    @classmethod
    def empty(cls, rules: Rules, tasks: int, dtype: jnp.dtype, has_setups: bool) -> "Stretches":
        """With nothing but the closures, and room for so many tasks."""
        begins = jnp.concatenate(
            [jnp.zeros(1, dtype), rules.moments.astype(dtype), jnp.full(2 * tasks, jnp.inf, dtype)]
        )

        def summed(amount: Array) -> Array:
            steps = jnp.zeros((len(rules.capacity), len(begins)), jnp.int32)
            steps = steps.at[rules.away_holder, rules.away_first + 1].add(amount)
            return (
                steps.at[rules.away_holder, rules.away_last + 1].add(-amount).cumsum(axis=1, dtype=jnp.int32)
            )

        free = rules.capacity[:, None] - summed(jnp.maximum(rules.away_amount, 0))
        shut = summed(jnp.int32(rules.away_amount == SHUT)) > 0 if len(rules.moments) else None
        nobody = jnp.full_like(free, -1) if has_setups else None
        return cls(begins, free, shut, nobody, nobody)

    def first_fit(
        self,
        holder: Array,
        need: Array,
        earliest: Array,
        soonest_end: Array,
        time: Array,
        pauses: Array | None,
        room: Array | float,
    ) -> tuple[Array, Array]:
        """The earliest start and its finish for a task that takes the `[r]` needs from the `[r]` holders.

        Args:
            earliest: `[P]`, no start in each stretch is sooner; no finish is after its `room`.
            pauses: whether the task may, or `None` if no task may.
        """
        begins, ends = self.begins, jnp.append(self.begins[1:], jnp.inf)
        takes, exists = time > 0, begins < ends
        short = (self.free[holder] < need[:, None]).any(axis=0) & exists
        shut = jnp.zeros_like(short)
        if self.shut is not None:
            # The first holder stands for the task's machine, whose closures count even without a core.
            shut = (self.shut[holder] & ((need > 0).at[0].set(takes))[:, None]).any(axis=0) & exists
        start = jnp.maximum(jnp.maximum(begins, earliest), soonest_end - time)
        finish = start + time
        if pauses is not None:
            paused = _with_pauses(
                begins, jnp.where(shut, ends - begins, 0), jnp.maximum(begins, earliest), soonest_end, time
            )
            start, finish = (
                jnp.where(pauses & takes, own, plain)
                for own, plain in zip(paused, (start, finish), strict=True)
            )
        # A task that is too short to show in the sum still takes its turn.
        finish = jnp.where(takes, jnp.maximum(finish, jnp.nextafter(start, jnp.inf)), start)
        blocks = short | (shut if pauses is None else shut & ~pauses)
        room = jnp.minimum(room, lax.cummin(jnp.where(blocks, begins, jnp.inf), reverse=True))
        fits = (start < ends) & ~shut & ~short & (finish <= room) & (finish < jnp.inf)
        return jnp.where(fits.any(), start[fits.argmax()], jnp.inf), jnp.where(
            fits.any(), finish[fits.argmax()], jnp.inf
        )

    def booked(self, task: Array, amount: Array, start: Array, finish: Array) -> "Stretches":
        """With two more stretches, and the `[H]` amounts taken between them."""
        index = jnp.arange(len(self.begins))
        first, last = (self.begins <= start).sum(), (self.begins <= finish).sum() + 1

        def spread(rows: Array) -> Array:
            early, late = (jnp.broadcast_to(index < at, rows.shape) for at in (first, last))
            return jnp.where(early, rows, jnp.where(late, jnp.roll(rows, 1, -1), jnp.roll(rows, 2, -1)))

        begins = jnp.where(index == first, start, jnp.where(index == last, finish, spread(self.begins)))
        free = spread(self.free) - amount[:, None] * jnp.int32((first <= index) & (index < last))[None]
        shut = None if self.shut is None else spread(self.shut)
        if self.before is None or self.after is None:
            return Stretches(begins, free, shut, None, None)
        before, after, holds = spread(self.before), spread(self.after), (amount > 0)[:, None]
        before = jnp.where(holds & (index >= last)[None] & (before == before[:, first, None]), task, before)
        after = jnp.where(holds & (index < first)[None] & (after == after[:, first, None]), task, after)
        return Stretches(begins, free, shut, before, after)


def _with_pauses(
    begins: Array, still: Array, start: Array, soonest_end: Array, time: Array
) -> tuple[Array, Array]:
    """`[P]` starts and finishes of a task that stands `still` for so long in each stretch."""
    stood = jnp.append(jnp.zeros(1, still.dtype), still.cumsum()[:-1])
    worked = lax.cummax(jnp.where(begins < jnp.inf, begins - stood, jnp.inf))
    at = jnp.maximum(jnp.int32((begins < soonest_end).sum()) - 1, 0)
    # A task cannot end within a closure, so it must leave a little of its work for afterwards.
    wanted = jnp.where(still[at] > 0, worked[at] + 1e-5 * soonest_end, soonest_end - stood[at])
    start = jnp.maximum(start, jnp.where(stood < jnp.inf, wanted - time + stood, jnp.inf))
    done = jnp.where(start < jnp.inf, start - stood + time, 0)
    last = jnp.maximum(jnp.searchsorted(worked, done, method="compare_all") - 1, 0)
    return start, start + (time + jnp.where(start < jnp.inf, stood[last] + still[last] - stood, 0))
