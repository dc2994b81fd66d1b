"""An objective with numbers of its own, such as weights."""

import dataclasses
import hashlib
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from jaxsched._model.arrays import AnyArray, is_traced
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule

if TYPE_CHECKING:
    from jaxsched._objectives.objective import Objective


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Measure:
    """A function of `(problem, schedule)` that is also a pytree, so that new numbers cause no compiling."""

    name: ClassVar[str]

    def __call__(self, problem: Problem, schedule: Schedule | Result) -> AnyArray:
        raise NotImplementedError

    def record(self) -> "Objective":
        raise NotImplementedError

    def fitted(self, problem: Problem, shape: tuple[int, ...]) -> Self:
        """The measure with its numbers in NumPy, cut or padded to `shape`, which is `(n, m)`."""
        raise NotImplementedError

    @property
    def digest(self) -> str:
        """It differs if the numbers do."""
        values = () if is_traced(self) else vars(self).values()
        arrays = (np.asarray(value, str if isinstance(value, tuple) else "<f8") for value in values)
        text = repr([(one.shape, one.tobytes()) for one in arrays] or id(self))
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and other.digest == self.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"{self.name}(...)"
