"""A problem's rules as the core reads them. `rules.h` says what each array means."""

from typing import Any

import numpy as np

from jaxsched._model.problem import Problem
from jaxsched._model.rules.calendars import SHUT
from jaxsched._model.rules.layout import Rules
from jaxsched._model.rules.network import arcs_of

Arrays = dict[str, Any]
_MOVABLE, _FIXED, _BEGUN = range(3)
# Greatest lags may have each task placed again this often, and once more for each of the largest group.
_PATIENCE, _MOST_PATIENCE = 2, 24


def rule_arrays(problem: Problem, leader: np.ndarray, times: np.ndarray, never: float) -> Arrays:
    """For the modes of these `[m]` leaders, with `[n, m]` times. What is closed for good opens at `never`."""
    rules = problem._rules
    assert rules
    tasks, ways = rules.need.shape[:2]
    way, standing = np.arange(len(leader)) % ways, standing_of(problem)
    task, mode = np.nonzero((times > 0) & (times < np.inf))
    cell, holder = task * len(leader) + mode, rules.holder[leader[mode]]
    uses = rules.need[task, way[mode]] > 0
    is_shut = (rules.away_amount == SHUT) & (rules.away_first < rules.away_last)
    stops = np.isin(holder, rules.away_holder[is_shut]) & (uses | (np.arange(uses.shape[1]) == 0))
    held = uses & (rules.capacity[holder] == 1)
    use, is_possible = rules.use, (times.reshape(tasks, -1, ways) < np.inf).any(axis=1)
    group = rules.group
    if problem.job is not None and not rules.rewinds:
        _, first, job = np.unique(problem.job, return_index=True, return_inverse=True)
        group = np.where(problem.job < 0, np.arange(tasks), first[job])
    starts = [one for one in (problem.latest_start, problem.fixed_start) if one is not None]
    timed = problem.lags, problem.setups, problem.closed, problem.same_order, problem._begun
    arrays = {
        "has_rules": True,
        "ways": ways,
        "way": way,
        "patience": rules.rewinds * min(_PATIENCE + np.bincount(rules.group).max(), _MOST_PATIENCE),
        "held_offsets": _offsets(cell.repeat(held.sum(axis=1)), times.size),
        "held": holder[held],
        "booking_room": _offsets(holder[held], len(rules.capacity))[:-1],
        "followed_offsets": _offsets(cell.repeat(stops.sum(axis=1)), times.size * is_shut.any()),
        "followed": holder[stops],
        "closed_offsets": _offsets(rules.away_holder[is_shut], len(rules.capacity)),
        "closed_from": rules.moments[rules.away_first[is_shut]],
        "closed_until": np.minimum(rules.moments[rules.away_last[is_shut]], never),
        "pauses": np.zeros(tasks, bool) if problem.pauses is None else problem.pauses > 0,
        "tick": float(
            not np.any(times[task, mode] % 1) and not np.any(rules.moments[rules.moments < np.inf] % 1)
        ),
        "stock": rules.stock.astype(float),
        "stock_use": use.astype(float),
        "stock_least": np.where(is_possible[..., None], use, np.inf).min(axis=1),
        "stock_weight": (times[task, mode].mean() if len(task) else 1.0)
        / np.maximum(use.max(axis=1).mean(axis=0), 1),
        "standing": standing,
        "fixed": np.flatnonzero(standing)[np.argsort(fixed_starts(problem)[standing > 0], kind="stable")],
        "latest_start": np.where(standing == _BEGUN, np.inf, np.min(starts, axis=0))
        if starts
        else np.zeros(0),
        "group": group,
        "has_one_order": problem.same_order is not None,
        "is_reversible": all(one is None for one in timed)
        and not (starts or problem.available.any() or rules.disk_size.size),
    }
    arrays |= _storage(problem, rules, leader, times) | _old_plan(problem, leader, ways)
    return arrays | _arcs(problem, rules) | _machines(problem, rules)


def _storage(problem: Problem, rules: Rules, leader: np.ndarray, times: np.ndarray) -> Arrays:
    if not rules.disk_size.size:
        return {"disk_size": np.zeros(0)}
    disk, keeps = rules.disk[leader], rules.keeps.astype(float)
    may_lie = (times[keeps > 0] < np.inf) @ (disk[:, None] == np.arange(len(rules.disk_size)))
    changes = np.append(0, 2 * may_lie.sum(axis=0).cumsum())
    return {
        "keeps": keeps,
        "disk": disk,
        "disk_size": rules.disk_size.astype(float),
        "first_change": changes[:-1],
        "disk_changes": changes[-1],
        "read_until": problem._begun.read_until if problem._begun else 0 * keeps,
        "thrift": rules.thrift,
        "disk_weight": max(times.min(axis=1).mean(), 1e-9) / keeps[keeps > 0].mean(),
    }


def _old_plan(problem: Problem, leader: np.ndarray, ways: int) -> Arrays:
    if not (old := problem._begun and problem._begun.old):
        return {"old_mode": np.zeros(0, np.int32)}
    assert problem._rules
    counts, site = old.processor >= 0, np.searchsorted(leader, problem._rules.leader[old.processor])
    return {
        "move_cost": float(old.move_cost),
        "old_mode": np.where(counts, site + old.mode % ways, -1),
        "old_start": old.start,
        "old_finish": old.finish,
        "old_first": _offsets(problem.machine[old.processor[counts]], len(problem.rent))[:-1],
    }


def standing_of(problem: Problem) -> np.ndarray:
    """`[n]`, as `Standing` in `rules.h`."""
    standing = np.where(fixed_starts(problem) < np.inf, _FIXED, _MOVABLE)
    return np.where(problem._begun.stay, _BEGUN, standing) if problem._begun else standing


def fixed_starts(problem: Problem) -> np.ndarray:
    """`[n]`, with `inf` for a task that can move."""
    fixed = np.full(len(problem.times), np.inf) if problem.fixed_start is None else problem.fixed_start
    return np.where(problem._begun.stay, problem._begun.start, fixed) if problem._begun else fixed


def _offsets(keys: np.ndarray, count: int) -> np.ndarray:
    """`[count + 1]`, where each key's items begin if they are sorted by key."""
    return np.append(0, np.bincount(keys, minlength=count).cumsum())


def _arcs(problem: Problem, rules: Rules) -> Arrays:
    """The precedences and the lags, into each task and out of it."""
    tasks, real = len(problem.times), rules.earlier != rules.later
    ends = np.stack([rules.later[real], rules.earlier[real]])
    by_end = np.argsort(ends, axis=1, kind="stable")
    source, target, length = arcs_of(problem.lags) if problem.lags else np.zeros((3, 0), int)
    points = np.stack([target, source])[:, length > -np.inf]
    by_point = np.argsort(points // 2, axis=1, kind="stable")
    own, other = (np.take_along_axis(one, by_point, 1) for one in (points, points[::-1]))
    return {
        "topological": rules.order,
        "precedence_offsets": [_offsets(one, tasks) for one in ends],
        "precedence_neighbour": np.take_along_axis(ends[::-1], by_end, 1),
        "lead": rules.lead[real][by_end],
        "lag_offsets": [_offsets(one // 2, tasks) for one in points],
        "lag_other": other // 2,
        "lag_own_point": own % 2,
        "lag_other_point": other % 2,
        "lag_length": length[length > -np.inf][by_point].astype(float),
    }


def _machines(problem: Problem, rules: Rules) -> Arrays:
    """Each holder's part in sequences, with one table for all machines that have the same setups."""
    is_machine, opens = rules.owner >= 0, np.zeros(len(rules.owner))
    opens[rules.holder[:, 0]] = problem.available
    in_order = is_machine & (problem.same_order is not None and problem.same_order[rules.owner] > 0)
    table, family, setups = np.full(len(opens), -1), np.zeros(len(problem.times), int), np.zeros((0, 2, 1))
    if problem.setups is not None and (problem.setups.any() or problem.first_setup.any()):
        is_shared = all((one == one[:1]).all() for one in (problem.setups, problem.first_setup))
        between, first = (one[: 1 if is_shared else None] for one in (problem.setups, problem.first_setup))
        families = first.shape[1]
        setups = np.zeros((len(first), families + 2, families + 1))
        setups[:, :families, :families], setups[:, -1, :families] = between, first
        own = rules.owner * (not is_shared)
        table = np.where(is_machine & setups.any(axis=(1, 2))[own], own, -1)
        family = np.where(problem.family < 0, families, problem.family)
    return {
        "opens": opens,
        # A task that jumped into a gap would have moved without being asked to.
        "appends": in_order | (table >= 0) | bool(problem._begun and problem._begun.old),
        "in_order": in_order,
        "setup_table": table,
        "family": family,
        "families": setups.shape[2],
        "setups": setups,
    }
