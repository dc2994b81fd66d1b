"""A problem's rules in the form that their scan decoder reads."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

from jaxsched._model.problem import Problem
from jaxsched._model.rules.layout import Rules
from jaxsched._model.rules.modes import by_mode
from jaxsched._model.rules.network import Arcs, arcs_of


class RuleTables(NamedTuple):
    """With rules a `Graph` has *options* for processors: `p * ways + w` is mode `w` on processor `p`.

    Attributes:
        options: `[n, C]`, those that each task can take.
        cores: `[n, ways]`.
        edges: `[e, 2]`, with their `[e]` `data`. A padded edge leads to no task.
        topological: `[n]`, an order of the edges.
        lags: as arcs between points.
        precedes: `[n, n]`, 1 where the row's task is placed before the column's.
        opens: `[H]`, when each holder is available.
        appends: `[H]`, whether its tasks run in the order in which they are placed.
        in_order: `[H]`, whether it takes the jobs in the common order, or `None`.
        setups: `[k + 1, f + 2, f + 1]` or `None`. The last machine and family have none, and the last row is
            for a first task.
        family: `[n + 1]`; the last entry is that row.
        fixed: `[n]` starts, like `latest`, with `inf` for none.
    """

    layout: Rules
    options: Array
    cores: Array
    edges: Array
    data: Array
    topological: Array
    lags: Arcs | None
    precedes: Array
    opens: Array
    appends: Array
    in_order: Array | None
    setups: Array | None
    family: Array | None
    pauses: Array | None
    fixed: Array
    latest: Array

    @property
    def ways(self) -> int:
        return self.cores.shape[1]

    def setup(self, holder: Array, before: Array, task: Array) -> Array:
        """Between two tasks, of which the first may be -1 for none. All three broadcast."""
        assert self.setups is not None and self.family is not None
        return self.setups[self.layout.owner[holder], self.family[before], self.family[task]]


def rule_tables(problem: Problem, dtype: DTypeLike) -> RuleTables:
    """Without gradients, and with times in `dtype`."""
    problem = lax.stop_gradient(jax.tree.map(jnp.asarray, dataclasses.replace(problem, extras=None)))
    rules, tasks = problem._rules, len(problem.times)
    assert rules

    def times_of(values: Array | None) -> Array:
        return jnp.full(tasks, jnp.inf, dtype) if values is None else values.astype(dtype)

    def of_holders(flags: Array) -> Array:
        return jnp.append(flags, False)[rules.owner]

    lags = problem.lags and arcs_of(problem.lags)
    in_order = None if problem.same_order is None else of_holders(problem.same_order > 0)
    appends, setups, family = jnp.zeros(len(rules.owner), bool) if in_order is None else in_order, None, None
    if problem.setups is not None:
        families = problem.first_setup.shape[1]
        setups = (
            jnp.pad(problem.setups, ((0, 1), (0, 2), (0, 1)))
            .at[:-1, -1, :-1]
            .set(problem.first_setup)
            .astype(dtype)
        )
        family = jnp.append(jnp.where(problem.family < 0, families, problem.family), families + 1)
        appends |= of_holders((setups[:-1] > 0).any(axis=(1, 2)))
    cores = jnp.int32(by_mode(problem)["cores"])
    return RuleTables(
        layout=rules,
        options=rules.option_processor * cores.shape[1] + rules.option_mode,
        cores=cores,
        edges=jnp.where(problem.edge_mask[:, None], problem.edges, -1),
        data=problem.data.astype(dtype),
        topological=problem._topology.order,
        lags=lags and lags._replace(length=lags.length.astype(dtype)),
        precedes=jnp.zeros((tasks, tasks), jnp.int8)
        .at[rules.earlier, rules.later]
        .max(jnp.int8(rules.earlier != rules.later)),
        opens=jnp.zeros(len(rules.owner), dtype)
        .at[rules.holder[:, 0]]
        .max(jnp.where(problem.processor_mask, problem.available, 0).astype(dtype)),
        appends=appends,
        in_order=in_order,
        setups=setups,
        family=family,
        pauses=None if problem.pauses is None or problem.closed is None else problem.pauses > 0,
        fixed=times_of(problem.fixed_start),
        latest=jnp.minimum(times_of(problem.fixed_start), times_of(problem.latest_start)),
    )
