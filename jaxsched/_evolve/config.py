"""The settings of a search."""

import dataclasses
import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax

from jaxsched._model.counts import require_whole
from jaxsched._model.errors import InputError
from jaxsched._objectives.measure import Measure
from jaxsched._objectives.objective import objective_of

PARTS = ("initialisation", "selection", "crossover", "mutation", "survival")
_LEAVES = ("crossover_rate", "mutation_rate", "temperature", "final_temperature", "deadline")
_SIZES = ("population", "generations", "sampling_rate", "with_order", "_paper", "_at_once")


class Tuning(NamedTuple):
    """The default recipe's private numbers. `solve` fits the first two to the clock.

    Attributes:
        starts: randomised list schedules for each individual. The windows take none.
        rounds: rounds of moves in each window, or of 32 passes in the general walk.
        freed: a move frees up to about this many tasks.
        bias: the most that a free task minds its run time.
        softness: of a window's score at first, in units of a typical task; it falls to `final_softness`.
        turnover: the share of the population that gives way to copies of the best in each generation.
        narrowest: a pass takes windows between this share of the largest size and the share `widest`.
    """

    starts: Any = 8
    rounds: Any = 4
    freed: Any = 10
    bias: Any = 8.0
    softness: Any = 0.5
    final_softness: Any = 0.1
    turnover: Any = 0.125
    narrowest: Any = 0.3
    widest: Any = 1.0


# This default is an object of its own, so that it can be told from a 0.0 that is given.
_UNSET_RATE = float("0")
_USERS_MUTATION_RATE = 0.1


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config:
    """How to search. `Config()` is our default algorithm, and `Config.paper()` the one of 2013.

    Rates of crossover and mutation, the temperatures, the deadline and the numbers of `jaxsched.objectives`
    are leaves of this pytree: they can change, or be swept with `vmap`, without compiling again.
    All else is static.

    The parts are pure functions, and `None` keeps the algorithm's own. For a schedule, `genes` are the
    `[n]` processors of the tasks; the default algorithm also takes -1, and then chooses the processor
    itself. `solution` is the `Schedule`, and in `memetic` the genes themselves.

    Attributes:
        population: how many individuals.
        generations: how many generations `evolve` and `memetic` run, and `step` cools over.
        crossover_rate: the chance that a child has two parents.
        mutation_rate: the chance that a gene mutates. With a `mutation` of your own it is 0.1 unless given.
        sampling_rate: the share of the children that VNS improves; 0 is a plain genetic algorithm.
        temperature: the default algorithm at first accepts changes that are about this much worse, in
            units of a typical task. It cools to `final_temperature`.
        initialisation: `(key, problem) -> genes`.
        selection: `(key, fitness, count) -> [count]` indices; lower fitness is better.
        crossover: `(key, genes, genes) -> genes`.
        mutation: `(key, problem, genes, rate) -> genes`.
        neighbourhoods: each `(key, problem, solution) -> genes`.
        survival: `(key, parents' fitness, children's fitness) -> [population]` indices into both.
        with_order: if true, your parts' `genes` are `[2, n]`: the processors, and each task's turn in the
            order. Turns may be any integers; the lowest is placed first, but after its parents.
        objective: "makespan", "cost", "energy", "tardiness", "flow_time", "late_jobs", "max_lateness",
            "setup_time", one of `jaxsched.objectives`, or `(problem, solution) -> number`, to be made small.
        deadline: the time by which all tasks must end. Their `due` times then count as limits too, except
            for a tardiness, and in `evolve` for the makespan.
            If `evolve` finds no such plan, its makespan and objective are `inf`.
    """

    population: int = 16
    generations: int = 100
    crossover_rate: Any = 0.5
    mutation_rate: Any = _UNSET_RATE
    sampling_rate: float = 0.5
    temperature: Any = 0.1
    final_temperature: Any = 0.002
    initialisation: Callable[..., Any] | None = None
    selection: Callable[..., Any] | None = None
    crossover: Callable[..., Any] | None = None
    mutation: Callable[..., Any] | None = None
    neighbourhoods: Sequence[Callable[..., Any]] | None = None
    survival: Callable[..., Any] | None = None
    with_order: bool = False
    objective: str | Callable[..., Any] = "makespan"
    deadline: Any = None
    _paper: bool = dataclasses.field(default=False, repr=False)
    _at_once: int = dataclasses.field(default=8, repr=False)
    _tuning: Tuning = dataclasses.field(default=Tuning(), repr=False)

    @classmethod
    def paper(cls, **changes: Any) -> "Config":
        """The algorithm of Mirsoleimani, Karami and Khunjush (2013), with the values of its Table 2."""
        table = {"population": 512, "crossover_rate": 1.0, "mutation_rate": 0.1, "sampling_rate": 0.1}
        return cls(**{**table, **changes}, _paper=True)

    def replace(self, **changes: Any) -> "Config":
        """A copy with these settings changed."""
        has_no_rate = isinstance(self.mutation_rate, float) and not self.mutation_rate and not self.mutation
        if has_no_rate:
            changes.setdefault("mutation_rate", _UNSET_RATE)
        return dataclasses.replace(self, **changes)

    def __post_init__(self) -> None:
        if self.mutation_rate is _UNSET_RATE:
            object.__setattr__(self, "mutation_rate", _USERS_MUTATION_RATE if self.mutation else 0.0)
        # A whole number would have another dtype, and so compile again.
        vars(self).update(
            {name: float(value) for name in _LEAVES if type(value := getattr(self, name)) is int}
        )
        require_whole(population=self.population)
        require_whole(0, generations=self.generations)
        if not isinstance(self.sampling_rate, numbers.Real):
            raise InputError(f"sampling_rate must be one number, but is {self.sampling_rate!r}")
        # Rates may be traced, so only plain numbers are judged.
        for name in (*_LEAVES, "sampling_rate"):
            value, is_rate = getattr(self, name), name.endswith("rate")
            if isinstance(value, float | int) and not 0 <= value <= (
                1 if is_rate else math.inf if name == "deadline" else 1e30
            ):
                raise InputError(
                    f"{name} must be {'from 0 to 1' if is_rate else '0 or more'}, but is {value}"
                )
        if isinstance(self.deadline, str | bool):
            raise InputError(f"deadline must be a number, 0 or more, but is {self.deadline!r}")
        if self.with_order and self._paper:
            raise InputError(
                "with_order does not go with the paper's algorithm, whose order follows from ranks"
            )
        self._validate_parts()

    def _validate_parts(self) -> None:
        for name in PARTS:
            if getattr(self, name) is not None and not callable(getattr(self, name)):
                raise InputError(f"{name} must be a function, but is {getattr(self, name)!r}")
        if (given := self.neighbourhoods) is not None:
            if not isinstance(given, Sequence) or not given or not all(map(callable, given)):
                raise InputError(f"neighbourhoods must be a list of functions, but is {given!r}")
            object.__setattr__(self, "neighbourhoods", tuple(given))
        objective_of(self.objective)

    @property
    def _sample(self) -> int:
        """How many children VNS improves: at least one, unless the rate is 0."""
        return max(round(self.sampling_rate * self.population), int(self.sampling_rate > 0))

    @property
    def _reads_problem(self) -> bool:
        """Whether a user's function sees the problem or its genes, and so must not meet our padding."""
        return objective_of(self.objective).is_users or self._has_own_genes

    @property
    def _has_own_genes(self) -> bool:
        parts = self.initialisation, self.crossover, self.mutation, self.neighbourhoods
        return any(part is not None for part in parts)


_DATA, _STATIC = (*_LEAVES, "_tuning"), (*_SIZES, *PARTS, "neighbourhoods")


def _flattened(cfg: Config) -> tuple[list[tuple[Any, Any]], tuple[Any, ...]]:
    leaves = [(jax.tree_util.GetAttrKey(name), getattr(cfg, name)) for name in _DATA]
    measure, other = (cfg.objective, None) if isinstance(cfg.objective, Measure) else (None, cfg.objective)
    leaves.append((jax.tree_util.GetAttrKey("objective"), measure))
    return leaves, (other, *(getattr(cfg, name) for name in _STATIC))


def _unflattened(static: tuple[Any, ...], data: Any) -> Config:
    """JAX also builds a config around axes and placeholders, which must stay as they are."""
    cfg = object.__new__(Config)
    objective = data[-1] if static[0] is None else static[0]
    vars(cfg).update(zip((*_DATA, "objective", *_STATIC), (*data[:-1], objective, *static[1:]), strict=True))
    return cfg


jax.tree_util.register_pytree_with_keys(Config, _flattened, _unflattened)
