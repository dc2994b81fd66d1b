"""The public instances of `models/` in the data folder, and made-up factories, as PyJobShop's data.

Both solvers then get the very same problem.
"""

import itertools

import numpy as np
import pyjobshop

import jaxsched as js

# A calendar's last step lasts until this time, as in its authors' models.
_LAST_MOMENT = 100_000


def _lines(path):
    words = (line.partition("#")[0].split() for line in path.read_text().splitlines())
    return [list(map(int, own)) for own in words if own]


def _shop(times, machines=None, due=None, link="add_end_before_start"):
    """A model of `[jobs, steps]` operations, its machines, and its table of tasks."""
    model = pyjobshop.Model()
    machines = np.indices(times.shape)[1] if machines is None else machines
    stations, tasks = [model.add_machine() for _ in range(machines.max() + 1)], np.empty(times.shape, object)
    for number, row in enumerate(times.tolist()):
        job = model.add_job(due_date=None if due is None else int(due[number]))
        for step, time in enumerate(row):
            tasks[number, step] = model.add_task(job)
            model.add_mode(tasks[number, step], stations[machines[number, step]], time)
        for pair in itertools.pairwise(tasks[number]):
            getattr(model, link)(*pair)
    return model, stations, tasks


def _flow_shop(path, kind):
    jobs, stages, *rest = itertools.chain(*_lines(path))
    due, times, setups = np.split(np.array(rest), np.cumsum([jobs * (kind == "tardiness"), jobs * stages]))
    link = "add_end_at_start" if kind == "no-wait" else "add_end_before_start"
    model, stations, tasks = _shop(times.reshape(jobs, stages), due=due if due.size else None, link=link)
    for pair in itertools.pairwise(stations) if kind in ("permutation", "setup", "tardiness") else ():
        model.add_same_sequence(*pair)
    for (stage, one, other), time in np.ndenumerate(setups.reshape(-1, jobs, jobs)):
        if one != other:
            model.add_setup_time(stations[stage], tasks[one, stage], tasks[other, stage], int(time))
    if due.size:
        model.set_objective(weight_total_tardiness=1)
    return model.data()


def _setup_job_shop(path):
    (_, jobs, families), *rows = _lines(path)
    time, machine, family = np.array([row[1:] for row in rows[:jobs]]).reshape(jobs, -1, 3).transpose(2, 0, 1)
    first, *setups = rows[jobs : jobs + families + 1]
    model, stations, tasks = _shop(time, machine - 1)
    cells = list(np.ndindex(time.shape))
    for cell in cells:
        # These setups obey the triangle inequality, so a first one is a release time.
        tasks[cell].earliest_start = first[family[cell] - 1]
    for one, other in itertools.permutations(cells, 2):
        if machine[one] == machine[other]:
            model.add_setup_time(
                stations[machine[one] - 1],
                tasks[one],
                tasks[other],
                setups[family[one] - 1][family[other] - 1],
            )
    return model.data()


def _open_shop(path):
    (_, count), *rows = _lines(path)
    model = pyjobshop.Model()
    stations = [model.add_machine() for _ in range(count)]
    for row in rows:
        piece = model.add_machine()
        for station, time in zip(stations, row, strict=True):
            model.add_mode(model.add_task(), [station, piece], time)
    return model.data()


def time_offs(path):
    """The units of each type, each unit's closures, each task's time and needs by type, and the edges."""
    rows = iter(_lines(path))
    tasks, types, units = next(rows)
    members, closures = [next(rows)[2:] for _ in range(types)], {}
    for unit, _, *steps in itertools.islice(rows, units):
        spans = zip(steps[::2], [*steps[2::2], _LAST_MOMENT], steps[1::2], strict=True)
        closures[unit] = [(begins, ends) for begins, ends, on in spans if not on and begins < ends]
    work = [
        (time, {kind: count for kind, count in itertools.islice(rows, needs) if count})
        for _, time, needs in itertools.islice(rows, tasks)
    ]
    return members, closures, work, list(rows)[1:]


def _calendars(path, pauses):
    """Without pauses the units are pooled, and a fixed task stands for each one's time off."""
    members, closures, work, edges = time_offs(path)
    model = pyjobshop.Model()
    job, nothing = model.add_job(), model.add_renewable(0)
    tasks = [model.add_task(job, allow_breaks=pauses and time > 0) for time, _ in work]
    for before, after in edges:
        model.add_end_before_start(tasks[before], tasks[after])
    if pauses:
        machines = {unit: model.add_machine(breaks=spans) for unit, spans in closures.items()}
        for task, (time, needs) in zip(tasks, work, strict=True):
            for teams in itertools.product(
                *(itertools.combinations(members[kind], needs[kind]) for kind in needs)
            ):
                model.add_mode(task, [machines[unit] for unit in itertools.chain(*teams)] or [nothing], time)
        return model.data()
    pools = [model.add_renewable(len(units)) for units in members]
    for task, (time, needs) in zip(tasks, work, strict=True):
        model.add_mode(task, [pools[kind] for kind in needs] or [nothing], time, [*needs.values()] or [0])
    for pool, units in zip(pools, members, strict=True):
        for begins, ends in itertools.chain(*(closures[unit] for unit in units)):
            model.add_mode(model.add_task(earliest_start=begins, latest_start=begins), pool, ends - begins, 1)
    model.set_objective(weight_total_flow_time=1)
    return model.data()


CLASSES = {
    "multi-mode": lambda path: pyjobshop.read(path, "psplib"),
    "time-lags": lambda path: pyjobshop.read(path, "rcpsp_max"),
    "setup-job-shop": _setup_job_shop,
    "calendars": lambda path: _calendars(path, pauses=False),
    "calendars-pause": lambda path: _calendars(path, pauses=True),
    "open-shop": _open_shop,
    "flow-shop": lambda path: _flow_shop(path, "plain"),
    **{
        f"{kind}-flow-shop": lambda path, kind=kind: _flow_shop(path, kind)
        for kind in ("permutation", "setup", "no-wait", "tardiness")
    },
}


def with_calendars(path):
    """An instance of `calendars` as jaxsched states it, with closures in the place of the fixed tasks."""
    members, closures, work, edges = time_offs(path)
    names = [f"type {kind}" for kind in range(len(members))]
    return js.Problem.create(
        [[time] for time, _ in work],
        edges,
        cores=0,
        needs={name: [needs.get(kind, 0) for _, needs in work] for kind, name in enumerate(names)},
        pools={name: len(units) for name, units in zip(names, members, strict=True)},
        closed={
            name: [(*span, 1) for unit in units for span in closures[unit]]
            for name, units in zip(names, members, strict=True)
        },
    )


def factory(orders, stations, seed):
    """Orders of four steps, for the least weighted tardiness. Times are in quarters of an hour.

    Half the stations close at night. A step can run on two stations, needs one of the crew, and is sometimes
    faster with two. Paint must dry, a change of family takes a setup, and every sixth order has a deadline.
    """
    random, model = np.random.default_rng(seed), pyjobshop.Model()
    nights = [(96 * day + 64, 96 * day + 96) for day in range(8 + 4 * orders // stations)]
    machines = [model.add_machine(breaks=nights * (at % 2)) for at in range(stations)]
    crew, visitors = model.add_renewable(stations // 2), [[] for _ in machines]
    for order in range(orders):
        times, release = random.integers(3, 17, 4).tolist(), int(random.integers(16 * orders // stations))
        due = release + int(sum(times) * random.uniform(1.2, 3))
        limit = {} if order % 6 else {"deadline": due + 192}
        job = model.add_job(int(random.integers(1, 5)), release, due_date=due, **limit)
        tasks = [model.add_task(job) for _ in times]
        for step, (task, time) in enumerate(zip(tasks, times, strict=True)):
            for slower, at in enumerate(random.choice(stations, 2, replace=False)):
                visitors[at].append((task, order % 4))
                for hands in range(1, 3 if step == 1 else 2):
                    model.add_mode(task, [machines[at], crew], 2 * (time + slower) // (1 + hands), [0, hands])
        for step, pair in enumerate(itertools.pairwise(tasks)):
            model.add_end_before_start(*pair, 6 * (step == 2))
    setups = random.integers(1, 6, (4, 4)).tolist()
    for machine, own in zip(machines, visitors, strict=True):
        for (one, family), (other, following) in itertools.permutations(own, 2):
            if family != following:
                model.add_setup_time(machine, one, other, setups[family][following])
    model.set_objective(weight_total_tardiness=1)
    return model.data()
