"""Fields of a problem that are several arrays. Each array names its axes, so that padding needs no list."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self, TypeVar, dataclass_transform

import jax
import numpy as np

from jaxsched._model.arrays import AnyArray, fitted

Kind = TypeVar("Kind")


def member(axes: str, fill: float = 0.0, dtype: type = np.float64, named: bool = False) -> Any:
    """An array with a letter for each axis, or if `named` one for each resource. Padding holds `fill`."""
    return dataclasses.field(metadata={"axes": axes, "fill": fill, "dtype": dtype, "named": named})


@dataclass_transform(frozen_default=True, field_specifiers=(member,))
def record(kind: type[Kind]) -> type[Kind]:
    return jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, eq=False)(kind))


class Record:
    """A pytree of arrays, in which padding changes nothing."""

    def replace(self, **changes: Any) -> Self:
        """A copy with other arrays, which may be traced."""
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]

    @classmethod
    def _members(cls) -> Iterator[tuple[str, Mapping[str, Any]]]:
        return ((one.name, one.metadata) for one in dataclasses.fields(cls))  # type: ignore[arg-type]

    def _mapped(self, change: Callable[[AnyArray, Mapping[str, Any]], AnyArray]) -> Self:
        def changed(values: Any, about: Mapping[str, Any]) -> Any:
            if about["named"]:
                return {key: change(own, about) for key, own in values.items()}
            return change(values, about)

        return type(self)(**{name: changed(getattr(self, name), about) for name, about in self._members()})

    @property
    def _sizes(self) -> dict[str, int]:
        return {
            axis: size
            for name, about in self._members()
            if not about["named"]
            for axis, size in zip(about["axes"], np.shape(getattr(self, name)), strict=True)
        }

    def _resized(self, sizes: Mapping[str, int]) -> Self:
        """In NumPy, with the axes that `sizes` names padded or cut."""
        sizes = self._sizes | dict(sizes)
        return self._mapped(
            lambda values, about: fitted(
                values, [sizes[axis] for axis in about["axes"]], about["fill"], about["dtype"]
            )
        )

    def _taken(self, axis: str, indices: np.ndarray) -> Self:
        """Only these entries along one axis."""
        return self._mapped(
            lambda values, about: (
                values.take(indices, about["axes"].index(axis)) if axis in about["axes"] else values
            )
        )

    @classmethod
    def _blank(cls) -> Self:
        """A record whose axes are all empty."""
        return cls(
            **{
                name: {} if about["named"] else np.zeros([0] * len(about["axes"]), about["dtype"])
                for name, about in cls._members()
            }
        )

    def _naming(self, others: list[Self]) -> Self:
        """With every resource that one of the others names. It has 0 of the new ones."""
        changes = {}
        for name, about in self._members():
            if about["named"]:
                zeros = np.zeros([self._sizes[axis] for axis in about["axes"]])
                changes[name] = {key: zeros for one in others for key in getattr(one, name)}
                changes[name] |= getattr(self, name)
        return self.replace(**changes)


@record
class Lags(Record):
    """`l` rows. The time from a point of task `before` to one of task `after` is from `least` to `most`.

    Attributes:
        from_finish: 1 if the first point is the task's finish, and 0 for its start; likewise `to_finish`.
    """

    before: AnyArray = member("l", 0, np.int32)
    after: AnyArray = member("l", 0, np.int32)
    from_finish: AnyArray = member("l", 0, np.int32)
    to_finish: AnyArray = member("l", 0, np.int32)
    least: AnyArray = member("l", -np.inf)
    most: AnyArray = member("l", np.inf)


@record
class Closures(Record):
    """`c` rows. Something is away from the time `begins` until it `ends`, and again `every` so often.

    Attributes:
        machine: the one that is closed, or -1 for a pool.
        amount: for "cores" and for each pool, how much is away; `inf` for all of it.
        every: `inf` if it happens once.
    """

    machine: AnyArray = member("c", -1, np.int32)
    begins: AnyArray = member("c")
    ends: AnyArray = member("c")
    every: AnyArray = member("c", np.inf)
    amount: dict[str, AnyArray] = member("c", named=True)


@record
class Modes(Record):
    """Up to `w` more ways to do each task. Entry `[task, i]` is its mode `i + 1`.

    Attributes:
        times: `[n, w, m]`; all are `inf` if the task has no such mode.
        cores: `[n, w]`, like the `needs` of each resource.
        holds: `[n, w, k]`, 1 for the further machines that the task then holds.
    """

    times: AnyArray = member("nwm", np.inf)
    cores: AnyArray = member("nw", 1.0)
    holds: AnyArray = member("nwk", 0, np.int32)
    needs: dict[str, AnyArray] = member("nw", named=True)
