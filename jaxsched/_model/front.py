"""The result of a search with several objectives."""

import dataclasses

import jax
import numpy as np

from jaxsched._model.arrays import AnyArray, is_traced
from jaxsched._model.errors import InputError
from jaxsched._model.schedule import Schedule


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Front:
    """Points of which none is as good as another in every objective, in `k` rows of fixed shape.

    The valid rows come first, by rising first objective. The others only fill the arrays.

    Attributes:
        objectives: `[k, M]`, lower is better.
        valid: `[k]`, whether the row is a point of the front.
        x: `[k, D]`, the variables of each point; from `dbea` only.
        schedules: a `Schedule` whose arrays have `k` rows; from `pareto` only.
        names: of the `M` objectives.
    """

    objectives: AnyArray
    valid: AnyArray
    x: AnyArray = None
    schedules: Schedule | None = None
    names: tuple[str, ...] = dataclasses.field(metadata={"static": True})

    def schedule(self, row: AnyArray) -> Schedule:
        """The schedule of one valid row. A negative row counts from the last valid one."""
        if self.schedules is None or self.valid.ndim != 1:
            raise InputError("only a single front from pareto has schedules to pick from")
        points = self.valid.sum()
        if not is_traced(row, points) and not -points <= row < points:
            raise InputError(f"there is no row {row} in a front of {points} points")
        return jax.tree.map(lambda rows: rows[row % points], self.schedules)

    def __repr__(self) -> str:
        if is_traced(self.valid) or not hasattr(self.valid, "dtype"):
            return object.__repr__(self)
        points = np.array2string(np.asarray(self.valid).sum(axis=-1), threshold=6)
        return f"Front({points} points: {', '.join(self.names)})"
