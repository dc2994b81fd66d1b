"""A first plan where greatest lags tie the tasks into several groups.

Each group alone is a small problem, and the groups can always follow one another (Bartusch, Möhring and
Radermacher, 1988). They are planned far apart, and then pushed together as rigid blocks.
"""

from collections.abc import Callable

from ortools.sat.python import cp_model

from jaxsched._exact.model import Model
from jaxsched._exact.statement import Found, Statement

_SECONDS_APART, _SECONDS_TOGETHER = 2.0, 0.4
_PLANNED = cp_model.OPTIMAL, cp_model.FEASIBLE


def by_groups(problem: Statement, solver_for: Callable[[float], cp_model.CpSolver]) -> Found | None:
    if len(groups := _groups(problem)) < 2:
        return None
    model, width = Model(problem, problem.horizon), problem.horizon // len(groups)
    for at, group in enumerate(groups):
        for task in group:
            model.cp.add(model.start[task] >= at * width)
            model.cp.add(model.finish[task] <= (at + 1) * width)
    if (solver := solver_for(_SECONDS_APART)).solve(model.cp) not in _PLANNED:
        return None
    apart, model = model.found(solver), Model(problem, problem.horizon)
    for first, *others in groups:
        for task in others:
            model.cp.add(
                model.start[task] - model.start[first] == int(apart.start[task] - apart.start[first])
            )
    model.cp.minimize(model.objective)
    solver = solver_for(_SECONDS_TOGETHER)
    return model.found(solver) if solver.solve(model.cp) in _PLANNED else apart


def _groups(problem: Statement) -> list[list[int]]:
    """The sets of tasks that lie on common cycles of lags, with earlier ones first."""
    if not problem.limits or any(min(limit.source, limit.point) < 0 for limit in problem.limits):
        return []
    import networkx

    graph = networkx.DiGraph([*problem.edges.tolist(), *(problem.lags[:, :2] // 2).tolist()])
    graph.add_edges_from((limit.source // 2, limit.point // 2) for limit in problem.limits)
    tied = networkx.condensation(graph)
    groups = (sorted(tied.nodes[node]["members"]) for node in networkx.topological_sort(tied))
    return [group for group in groups if len(group) > 1]
