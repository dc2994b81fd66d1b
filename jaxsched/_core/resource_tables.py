"""What tasks hold, as the core's `Resources` and `Absences`."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from jaxsched._model.rules.layout import Rules
from jaxsched._model.sites import Sites
from jaxsched._timing.graph import GAPS_IN_SEARCH

Arrays = dict[str, Any]
# A profile remembers at least this many stretches, and more while a pass takes under so many steps.
_FEWEST_STRETCHES, _STEPS_A_PASS = 64, 2**22
_NONE = np.zeros(0)


def only_processors(tasks: int) -> Arrays:
    """The resources of a problem in which each task has a processor to itself, and needs nothing else."""
    arrays: Arrays = dict.fromkeys(
        ("guard", "need", "capacity", "limited", "running_need"), _NONE.astype("u8")
    )
    arrays |= dict.fromkeys(("profile", "running_mode"), _NONE.astype(np.int32)) | {"running_until": _NONE}
    return arrays | {
        "is_exclusive": np.ones(tasks, bool),
        "share": np.ones(tasks),
        "gaps": GAPS_IN_SEARCH,
        "stretches": 2,
    }


def _holders(sites: Sites) -> np.ndarray:
    """`[s, r]`. Sites with the same number in a column share that resource."""
    return sites.layout.rows[:, sites.layout.level]


def _is_per_site(sites: Sites) -> np.ndarray:
    """`[r]`, whether each site has its own."""
    return np.array([len(np.unique(column)) == len(column) for column in _holders(sites).T])


def unary_resource(sites: Sites) -> int | None:
    """The first resource of which each site has exactly one."""
    found = np.flatnonzero(_is_per_site(sites) & (sites.capacity == 1).all(axis=0))
    return int(found[0]) if len(found) else None


def site_resources(sites: Sites, origin: float) -> Arrays:
    """One unary resource if there is one, and the others in words, each with a profile for each holder."""
    tasks, running = len(sites.need), sites.running
    is_running = running.until > origin
    need, arrays = np.vstack([sites.need, running.need[is_running]]), only_processors(tasks)
    unary = unary_resource(sites)
    is_exclusive = np.zeros(len(need), bool) if unary is None else need[:, unary] > 0
    arrays["is_exclusive"] = is_exclusive[:tasks]
    # What a site has to itself cannot run short among tasks that have the site to themselves.
    can_bind = (~_is_per_site(sites) | need[~is_exclusive].any(axis=0)) & need.any(axis=0)
    if not can_bind.any():
        return arrays
    words = _in_words(need[:, can_bind], sites.capacity[:, can_bind], _holders(sites)[:, can_bind])
    return (
        arrays
        | words.arrays
        | {
            "share": np.maximum((sites.need / np.maximum(sites.capacity.max(axis=0), 1)).max(axis=1), 1e-3),
            "need": words.need[:tasks],
            "running_mode": sites.site[running.processor[is_running]],
            "running_until": running.until[is_running] - origin,
            "running_need": words.need[tasks:],
            "stretches": min(words.stretches(tasks * len(sites.leader)), 2 * len(need) + 2),
        }
    )


def rule_resources(rules: Rules, leader: np.ndarray, never: float, forgets: bool) -> Arrays:
    """The holders of more than one unit, for the modes of these `[m]` leaders. The others are `Machines`.

    Args:
        forgets: whether a profile may. It must not if tasks are taken back, or some are booked far ahead.
    """
    tasks, holder, need = len(rules.need), rules.holder[leader], rules.need.reshape(-1, rules.need.shape[2])
    capacity = np.where(rules.capacity > 1, rules.capacity, 0)[holder]
    can_bind = capacity.any(axis=0) & need.any(axis=0)
    absent = np.flatnonzero(
        (rules.away_amount > 0) & np.isin(rules.away_holder, holder[:, can_bind][capacity[:, can_bind] > 0])
    )
    absent = absent[np.argsort(rules.away_first[absent], kind="stable")]
    profile, shift = np.zeros((2, len(rules.capacity)), np.uint64)
    arrays = only_processors(tasks)
    if can_bind.any():
        words = _in_words(need[:, can_bind], capacity[:, can_bind], holder[:, can_bind])
        profile[holder[:, can_bind]], shift[holder[:, can_bind]] = (
            words.arrays["profile"][:, words.word],
            words.shift,
        )
        absences = 2 * np.bincount(profile[rules.away_holder[absent]].astype(int)).max(initial=0)
        stretches = min(words.stretches(tasks * len(leader)), 2 * tasks + 2) if forgets else 2 * tasks + 2
        share = (rules.need / np.maximum(rules.capacity[holder].max(axis=0), 1)).max(axis=2).mean(axis=1)
        arrays |= words.arrays | {
            "need": words.need,
            "stretches": stretches + absences,
            "share": np.maximum(share, 1e-3),
        }
    return arrays | {
        "absent_from": rules.moments[rules.away_first[absent]],
        "absent_until": np.minimum(rules.moments[rules.away_last[absent]], never),
        "absent_profile": profile[rules.away_holder[absent]].astype(np.int32),
        "absent_amount": rules.away_amount[absent].astype(np.uint64) << shift[rules.away_holder[absent]],
    }


class _Words(NamedTuple):
    """The `[rows, words]` needs, each resource's `word` and `shift`, and how many tasks run `at_once`."""

    arrays: Arrays
    need: np.ndarray
    word: np.ndarray
    shift: np.ndarray
    at_once: int

    def stretches(self, cells: int) -> int:
        """A plan in the order of its starts must not be held up by what a profile has forgotten."""
        return max(_FEWEST_STRETCHES + 2 * self.at_once, _STEPS_A_PASS // cells)


def _in_words(need: np.ndarray, capacity: np.ndarray, holder: np.ndarray) -> _Words:
    """Packs `[rows, r]` needs. Resources share a word if their `[s, r]` holders divide the sites alike."""
    divisions = [np.unique(column, return_inverse=True)[1] for column in holder.T]
    level = np.unique(divisions, axis=0, return_inverse=True)[1].ravel()
    # Small amounts get a byte each, as a grid needs them.
    bits = np.array([max(int(most).bit_length(), 7) for most in capacity.max(axis=0)], np.uint64)
    word, shift, used = np.zeros(len(level), int), np.zeros(len(level), np.uint64), 0
    by_level = np.argsort(level, kind="stable")
    for before, resource in itertools.pairwise(by_level):
        used += int(bits[before]) + 1
        is_full = level[resource] != level[before] or used + bits[resource] >= 64
        used *= not is_full
        word[resource], shift[resource] = word[before] + is_full, used

    one, at_once = np.uint64(1), 0
    full: list[np.ndarray] = []
    amounts, guards, profiles, limits = [], [], [], []
    for columns in (np.flatnonzero(word == own) for own in range(word.max() + 1)):
        _, first, own = np.unique(holder[:, columns[0]], return_index=True, return_inverse=True)
        has, takes = capacity[first][:, columns].astype(np.uint64), need[:, columns].astype(np.uint64)
        takes = np.minimum(takes, has.max(axis=0))
        guards.append((one << shift[columns] + bits[columns]).sum())
        profiles.append(sum(len(part) for part in full) + own)
        full.append((has << shift[columns]).sum(axis=1) + guards[-1])
        limits.append(((has > 0) * ((one << bits[columns]) - one) << shift[columns]).sum(axis=1))
        amounts.append((takes << shift[columns]).sum(axis=1))
        fitting = np.sort(takes[takes.any(axis=1)], axis=0).cumsum(axis=0) <= has.max(axis=0)
        at_once = max(at_once, int(fitting.sum(axis=0).min()))
    arrays = {"guard": np.array(guards), "profile": np.transpose(profiles)}
    arrays |= {"capacity": np.concatenate(full), "limited": np.concatenate(limits)}
    return _Words(arrays, np.transpose(amounts), word, shift, at_once)
