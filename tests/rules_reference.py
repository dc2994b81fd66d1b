"""Small random problems with any mix of rules, and those rules from their definitions, on whole times."""

import itertools
import math

import numpy as np

RULES = "edges", "lags", "setups", "closed", "modes", "holds", "windows", "same_order", "pool"
LAST = 40


def drawn(seed, tasks=4, rules=None, scale=1):
    """Arguments of `Problem.create`. Without `rules`, each has a chance of two in five."""
    rng = np.random.default_rng(seed)
    has = {rule for rule in RULES if rng.random() < 0.4} if rules is None else set(rules)
    machines = int(rng.integers(2, 4))

    def times(*shape):
        return scale * rng.integers(0, 5, shape).astype(float)

    table = np.where(rng.random((tasks, machines)) < 0.6, times(tasks, machines), np.inf)
    table[np.arange(tasks), rng.integers(0, machines - 1, tasks)] = times(tasks) + scale
    pairs = list(itertools.combinations(range(tasks), 2))
    given = {
        "times": table,
        "job": rng.integers(0, 3, tasks),
        "job_weight": [1, 2, 3],
        "job_due": times(3) + scale,
    }
    given["release"] = times(tasks) * (rng.random(tasks) < 0.2)
    if "edges" in has:
        given["edges"] = [(*pair, times()) for pair in pairs if rng.random() < 1.2 / tasks]
    if has & {"pool", "modes"}:
        given |= {"needs": {"crew": rng.integers(0, 3, tasks)}, "pools": {"crew": 3}}
    if "lags" in has:
        given["lags"] = [
            (
                *pairs[at],
                rng.choice(["FS", "SS", "FF", "SF"]),
                (least := times() - scale),
                least + rng.choice([0, 2 * scale, np.inf]),
            )
            for at in rng.choice(len(pairs), 1 + tasks // 4)
        ]
    if "setups" in has:
        given |= {
            "family": rng.integers(-1, 3, tasks),
            "setups": times(machines, 3, 3),
            "first_setup": times(machines, 3),
        }
    if "closed" in has:
        begins = times(3)
        given["closed"] = {
            0: [(begins[0], begins[0] + 2 * scale, None, 8 * scale)],
            1: [(begins[1], begins[1] + scale)],
        }
        given["pauses"] = rng.random(tasks) < 0.5
        if "pools" in given:
            given["closed"]["crew"] = [(begins[2], begins[2] + 3 * scale, rng.choice([1, 2, None]))]
    if "modes" in has:
        given["modes"] = [
            (task, times(), {"crew": rng.integers(0, 4), "cash": rng.integers(0, 4)})
            for task in rng.integers(0, tasks, tasks // 2 + 1)
        ]
        given["stocks"] = {"cash": 3}
    if "holds" in has:
        given["holds"] = [(task, machines - 1) for task in range(tasks) if rng.random() < 0.4]
    if "windows" in has:
        for name, later in ("deadline", 2 * tasks), ("latest_start", tasks), ("fixed_start", 0):
            given[name] = np.where(
                rng.random(tasks) < 0.8 / tasks, given["release"] + times(tasks) + later * scale, np.inf
            )
    if "same_order" in has:
        given["same_order"] = True
    if "storage" in has:
        given["keeps"] = rng.integers(0, 4, tasks)
        given["storage"] = rng.integers(3, 3 + tasks) if rng.random() < 0.6 else rng.integers(2, 5, machines)
    return given


def options(given, task):
    """Each `(mode, processor, time, needs, machines)` in which the task can run."""
    own = {name: need[task] for name, need in given.get("needs", {}).items()}
    ways = [(given["times"][task], own, [machine for one, machine in given.get("holds", ()) if one == task])]
    ways += [
        (np.where(ways[0][0] < np.inf, time, np.inf), needs, [])
        for one, time, needs in given.get("modes", ())
        if one == task
    ]
    for mode, (times, needs, further) in enumerate(ways):
        for processor, time in enumerate(times):
            if time < np.inf and (processor not in further or not time):
                yield mode, processor, int(time), needs, [processor, *further]


def _away(given, name, moment):
    rows = [(*row, None, None)[:4] for row in given.get("closed", {}).get(name, ())]
    return sum(
        amount or 99
        for begins, ends, amount, every in rows
        if moment >= begins and (moment - begins) % (every or 1e9) < ends - begins
    )


def finish_of(given, task, option, start):
    """`None` if the task cannot start then."""
    _, _, left, needs, machines = option
    moment = start
    while left:
        is_shut = any(_away(given, one, moment) for one in machines) or (
            needs.get("crew") and _away(given, "crew", moment) >= 3
        )
        if is_shut and (moment == start or not given["pauses"][task]):
            return None
        moment, left = moment + 1, left - (not is_shut)
    return moment


def holds(given, placed, is_whole):
    """Whether the first tasks' `(option, start, finish)` keep to the rules. Setups count only at the end."""
    count, (option, start, finish) = len(placed), zip(*placed, strict=True)
    for task in range(count):
        fixed, latest, deadline = (
            given.get(name, [np.inf] * count)[task] for name in ("fixed_start", "latest_start", "deadline")
        )
        if (
            not given["release"][task] <= start[task] <= latest
            or finish[task] > deadline
            or fixed not in (np.inf, start[task])
        ):
            return False
    for parent, child, data in given.get("edges", ()):
        if child < count and start[child] < finish[parent] + data * (option[parent][1] != option[child][1]):
            return False
    for before, after, kind, least, most in given.get("lags", ()):
        points = {"S": start, "F": finish}
        if after < count and not least <= points[kind[1]][after] - points[kind[0]][before] <= most:
            return False
    for moment in range(max(finish)) if "pools" in given else ():
        used, away = (
            sum(one[3].get("crew", 0) for one, begins, ends in placed if begins <= moment < ends),
            _away(given, "crew", moment),
        )
        if used > 3 - (away if away < 3 else 0):
            return False
    if sum(one[3].get("cash", 0) for one in option) > 3:
        return False
    if is_whole and "storage" in given and overfills(given, placed):
        return False
    queues = [
        sorted(
            (task for task in range(count) if machine in option[task][4] and option[task][2]),
            key=start.__getitem__,
        )
        for machine in range(given["times"].shape[1])
    ]
    for machine, queue in enumerate(queues):
        for before, task in zip([None, *queue], queue, strict=False):
            if start[task] < (0 if before is None else finish[before]) + is_whole * setup(
                given, machine, before, task
            ):
                return False
    orders = [[given["job"][task] for task in queue] for queue in queues]
    return not given.get("same_order") or any(
        all(order == sorted(order, key=ranks.index) for order in orders)
        for ranks in itertools.permutations(range(3))
    )


def overfills(given, placed):
    limits = np.ravel(given["storage"])
    held = np.zeros((len(limits), 1 + max(finish for *_, finish in placed)))
    for task, (option, start, finish) in enumerate(placed):
        gone = max(
            [finish, *(placed[child][2] for parent, child, _ in given.get("edges", ()) if parent == task)]
        )
        held[option[1] % len(limits), start:gone] += given["keeps"][task]
    return (held > limits[:, None]).any()


def setup(given, machine, before, task):
    family = given.get("family")
    if family is None or family[task] < 0 or (before is not None and family[before] < 0):
        return 0
    return (
        given["first_setup"][machine, family[task]]
        if before is None
        else given["setups"][machine, family[before], family[task]]
    )


def accepts(given, schedule):
    placed = []
    for task, (mode, processor, start) in enumerate(
        zip(schedule.mode, schedule.processor, schedule.start, strict=True)
    ):
        option = next((one for one in options(given, task) if one[:2] == (mode, processor)), None)
        if option is None or finish_of(given, task, option, int(start)) != schedule.finish[task]:
            return False
        placed.append((option, int(start), int(schedule.finish[task])))
    return holds(given, placed, True)


def least_makespan(given, under=LAST):
    """By trying every whole start; `inf` if there is no plan that ends before `under`."""
    best, tasks = math.inf, len(given["times"])

    def extend(placed):
        nonlocal best
        if len(placed) == tasks:
            best = max(finish for *_, finish in placed)
            return
        for option, start in itertools.product(options(given, len(placed)), range(int(under))):
            finish = finish_of(given, len(placed), option, start)
            if finish is not None and max([finish, *(one[2] for one in placed)]) < min(best, under):
                longer = [*placed, (option, start, finish)]
                if holds(given, longer, len(longer) == tasks):
                    extend(longer)

    extend([])
    return best
