"""The rules as the decoders need them: in whole amounts, with closures spelt out, and with an order."""

import dataclasses
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxsched._model import resources
from jaxsched._model.amounts import in_units
from jaxsched._model.arrays import AnyArray
from jaxsched._model.errors import ImpossibleError, InputError
from jaxsched._model.fields import labels_of
from jaxsched._model.records import Record, member, record
from jaxsched._model.resources import CORES, TOLERANCE
from jaxsched._model.rules import calendars, storage
from jaxsched._model.rules.calendars import SHUT, Away
from jaxsched._model.rules.modes import each_mode
from jaxsched._model.rules.network import network_of
from jaxsched._model.sites import leaders

if TYPE_CHECKING:
    from jaxsched._model.problem import Problem

# A problem with any of these fields is placed by the rules' decoders.
TIMING_FIELDS = "lags", "setups", "closed", "modes", "holds", "latest_start", "fixed_start", "same_order"


class OldPlan(NamedTuple):
    """A plan from which each moved task costs so much. One whose `processor` is -1 is free to go anywhere."""

    move_cost: float
    processor: np.ndarray
    mode: np.ndarray
    start: np.ndarray
    finish: np.ndarray


class Begun(NamedTuple):
    """The `[n]` tasks that began before `now` and `stay`, their plan, and the `[m]` `lost` processors.

    Attributes:
        read_until: `[n]`, when the last of each task's children that stay ends.
    """

    now: float
    stay: np.ndarray
    processor: np.ndarray
    mode: np.ndarray
    start: np.ndarray
    finish: np.ndarray
    lost: np.ndarray
    read_until: np.ndarray
    old: OldPlan | None = None


@record
class Rules(Record):
    """`n` tasks with `v` modes draw on `r` resources, of which the cores come first, and on `q` stocks.

    A *holder* is a site, a machine's part of a resource, or a pool. There are `H`.

    Attributes:
        leader: each processor's first of its site, which stands for it.
        fits: where a task has room, and an opening, if it is alone.
        holder: where a task on this processor takes each resource from.
        capacity: 0 if there is no limit. A task takes its `need` or this, whichever is less.
        owner: the machine whose processor a holder is, if it is just one, and else -1.
        use: of each `stock`.
        moments: when closures begin and end. From `away_first` to `away_last` of them, `away_amount` of the
            `away_holder` is away, or it is `SHUT`.
        earlier: as in `Network`, like `later`, `lead`, `order`, `head`, `tail` and `rewinds`.
        group: the first task of those that a plan's order keeps together: a job where all machines take
            the jobs in one order, and else the tasks that greatest lags tie to each other.
        keeps: each task's output, which lies on its processor's `disk`. A `disk_size` of 0 is no limit, and
            there is no disk if none can fill up.
        thrift: each task's turn in an order that holds little on disk.
        option_processor: with `option_mode`, the `C` ways in which each task can run. Some may repeat.
    """

    leader: AnyArray = member("m", 0, np.int32)
    fits: AnyArray = member("nvm", True, bool)
    need: AnyArray = member("nvr", 0, np.int32)
    holder: AnyArray = member("mr", 0, np.int32)
    capacity: AnyArray = member("H", 0, np.int32)
    owner: AnyArray = member("H", -1, np.int32)
    use: AnyArray = member("nvq", 0, np.int32)
    stock: AnyArray = member("q", 0, np.int32)
    moments: AnyArray = member("t", np.inf)
    away_holder: AnyArray = member("a", 0, np.int32)
    away_first: AnyArray = member("a", 0, np.int32)
    away_last: AnyArray = member("a", 0, np.int32)
    away_amount: AnyArray = member("a", 0, np.int32)
    earlier: AnyArray = member("p", 0, np.int32)
    later: AnyArray = member("p", 0, np.int32)
    lead: AnyArray = member("p")
    order: AnyArray = member("n", 0, np.int32)
    head: AnyArray = member("n")
    tail: AnyArray = member("n")
    rewinds: AnyArray = member("", False, bool)
    group: AnyArray = member("n", 0, np.int32)
    keeps: AnyArray = member("n", 0, np.int32)
    disk: AnyArray = member("m", 0, np.int32)
    disk_size: AnyArray = member("D", 0, np.int32)
    thrift: AnyArray = member("n", 2**30, np.int32)
    option_processor: AnyArray = member("nC", 0, np.int32)
    option_mode: AnyArray = member("nC", 0, np.int32)


def has_rules(problem: "Problem") -> bool:
    is_timed = any(getattr(problem, name) is not None for name in TIMING_FIELDS)
    return is_timed or problem._begun is not None or storage.can_fill(problem)


def rules_of(problem: "Problem") -> Rules:
    """The rules of a problem without padding. Raises if they plainly cannot hold."""
    rows, tasks = each_mode(problem), len(problem.times)
    ways = len(rows.times) // tasks
    fits = np.all(resources.room_for(rows), axis=0)[:, problem.machine]
    leader = _leaders(problem, rows, fits)
    holders = _Holders(problem, rows, leader)
    use, stock, is_in_stock = _stocks(rows)
    fits &= is_in_stock[:, None] & ~((rows.holds[:, problem.machine] > 0) & (rows.cores > 0)[:, None])
    fits &= ~(rows.holds @ _lost(problem) > 0)[:, None]
    fits |= (rows.times == 0) & is_in_stock[:, None]
    _refuse_homeless(
        problem, rows, fits, "fits no machine in any mode, with its needs and the machines that it holds"
    )

    fits &= np.repeat(storage.has_room(problem), ways, axis=0)
    _refuse_homeless(problem, rows, fits, "keeps more than any machine for it has storage")

    def longest(fits: np.ndarray) -> np.ndarray:
        return rows.times.reshape(tasks, -1).max(
            axis=1, where=(fits & (rows.times < np.inf)).reshape(tasks, -1), initial=0
        )

    away = holders.away(calendars.horizon_of(problem, longest(fits)))
    pauses = np.zeros(tasks, bool) if problem.pauses is None or problem.closed is None else problem.pauses > 0
    fits &= holders.have_openings(away, np.repeat(pauses, ways))
    _refuse_homeless(problem, rows, fits, "fits no opening between the closures of what it needs")

    times = np.where(fits, rows.times, np.inf).reshape(tasks, -1)
    release = np.maximum(problem.release.reshape(tasks, -1), problem.available[None]).min(axis=1)
    if problem.fixed_start is not None:
        release = np.where(problem.fixed_start < np.inf, problem.fixed_start, release)
    shortest, most = times.min(axis=1), np.where(pauses, np.inf, longest(fits))
    if begun := problem._begun:
        release = np.where(begun.stay, begun.start, release)
        shortest, most = (
            np.where(begun.stay, np.where(begun.stay, begun.finish, 0) - release, own)
            for own in (shortest, most)
        )
    network = network_of(problem, shortest, most, release)._asdict()
    group = network.pop("cycle")
    if problem.same_order is not None:
        _, first, job = np.unique(problem.job, return_index=True, return_inverse=True)
        group = np.where(problem.job < 0, np.arange(tasks), first[job])

    usable = (times < np.inf) & np.tile(leader == np.arange(len(leader)), ways)
    options = np.argsort(~usable, axis=1, kind="stable")[:, : max(usable.sum(axis=1).max(), 1)]
    options = np.where(np.take_along_axis(usable, options, 1), options, options[:, :1])
    moments, ends = np.unique(np.append(away.begins, away.ends), return_inverse=True)
    return Rules(
        leader=leader,
        fits=fits.reshape(tasks, ways, -1),
        need=holders.need.reshape(tasks, ways, -1),
        holder=holders.holder,
        capacity=holders.capacity,
        owner=holders.owner,
        use=use.reshape(tasks, ways, len(stock)),
        stock=stock,
        moments=moments,
        away_holder=away.holder,
        away_first=ends[: len(away.holder)],
        away_last=ends[len(away.holder) :],
        away_amount=away.amount,
        group=group,
        option_processor=options % len(leader),
        option_mode=options // len(leader),
        **network,
        **storage.laid_out(problem, network["earlier"], network["later"], network["order"]),
    )._resized({})


def _lost(problem: "Problem") -> np.ndarray:
    """`[k]`, the machines that a run has lost."""
    return (
        np.bincount(problem.machine, problem._begun.lost) if problem._begun else np.zeros(len(problem.rent))
    )


def _refuse_homeless(problem: "Problem", rows: "Problem", fits: np.ndarray, cause: str) -> None:
    labels = labels_of(problem)
    homeless = ~(fits & (rows.times < np.inf)).reshape(len(problem.times), -1).any(axis=1)
    homeless &= ~problem._begun.stay if problem._begun else True
    if not homeless.any():
        return
    if problem.modes is None:
        resources.fitting(problem, labels)
    task, more = homeless.argmax(), f" ({homeless.sum():,} tasks in all)" * int(homeless.sum() > 1)
    time = rows.times.reshape(len(homeless), -1)[task].min()
    raise ImpossibleError(f"{labels.task(task)}, which takes {time:g}, {cause}{more}")


def _leaders(problem: "Problem", rows: "Problem", fits: np.ndarray) -> np.ndarray:
    """`[m]`. Where the sequence on a processor counts, each is a site of its own."""
    labels, ways = labels_of(problem), len(rows.times) // len(problem.times)
    is_wide = (
        np.isfinite(resources.least_on_machines(rows, np.where(fits, rows.times, np.inf)))
        & (rows.cores > 1)[:, None]
    )
    names = tuple(
        name for name in problem.task_names or map(str, range(len(problem.times))) for _ in range(ways)
    )
    leader = leaders(rows, dataclasses.replace(labels, task_names=names), is_wide, np.zeros(0))
    for name in "setups", "first_setup", "same_order":
        if (table := getattr(problem, name)) is not None:
            is_sequenced = table.reshape(len(table), -1).any(axis=1)
            for row, machine in np.argwhere(is_wide & is_sequenced)[:1]:
                raise InputError(
                    f"{labels.task(row // ways)} holds several cores of {labels.machine(machine)}, which has "
                    f"{name}, and so must run its tasks one by one on each core"
                )
            leader = np.where(is_sequenced[problem.machine], np.arange(len(leader)), leader)
    return leader


def _stocks(rows: "Problem") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `[rows, q]` uses and `[q]` stocks in whole units, and which rows ask for no more than there is."""
    names = [name for name in sorted(rows.needs.keys() & rows.stocks.keys()) if rows.stocks[name] < np.inf]
    use, stock = np.zeros((len(rows.times), len(names))), np.zeros(len(names))
    fits = np.ones(len(use), bool)
    for at, name in enumerate(names):
        fits &= rows.needs[name] <= rows.stocks[name] * (1 + TOLERANCE)
        use[:, at], (stock[at],) = in_units(rows.needs[name], np.ravel(rows.stocks[name]))
    # No sum may overflow 32 bits.
    unit = np.maximum(np.ceil(use.sum(axis=0) / 2**30), 1)
    return np.ceil(use / unit), stock // unit, fits


class _Holders:
    """The `[rows, r]` needs, the `[m, r]` holders, and each one's capacity and owner."""

    def __init__(self, problem: "Problem", rows: "Problem", leader: np.ndarray) -> None:
        self._problem, self._rows, closed = problem, rows, problem.closed
        _, first, site, width = np.unique(leader, return_index=True, return_inverse=True, return_counts=True)
        capacity, owner = [width], [np.where(width == 1, problem.machine[first], -1)]
        needs, holders = [np.minimum(rows.cores, 2**30)], [site]
        cores, *others = resources.resources_of(rows)
        # For each resource that closures take from: its first holder, and each closure's amount in its units.
        self._closing: dict[str, tuple[int, np.ndarray]] = {}
        gone = closed.amount if closed else {}
        if (
            closed
            and CORES in gone
            and CORES not in rows.needs
            and (gone[CORES] < cores.capacity[closed.machine]).any(where=gone[CORES] > 0)
        ):
            others.append(cores)
        for one in (one for one in others if one.need.any()):
            amounts = np.minimum(
                gone.get(one.name, np.zeros(0)), one.capacity.max(where=one.capacity < np.inf, initial=0)
            )
            units, has = in_units(np.append(one.need, amounts), one.capacity)
            count = sum(map(len, capacity))
            if one.name in gone:
                self._closing[one.name] = count, units[len(one.need) :]
            needs.append(units[: len(one.need)])
            holders.append(count + one.holder(problem.machine))
            capacity.append(has)
            owner.append(np.full(len(has), -1))
        for machine in np.flatnonzero(rows.holds.any(axis=0)):
            needs.append(rows.holds[:, machine])
            holders.append(np.full_like(site, site[self._sole_processor(int(machine))]))
        self.need, self.holder = np.column_stack(needs), np.column_stack(holders)
        self.capacity, self.owner = np.concatenate(capacity), np.concatenate(owner)
        self._cores = cores.capacity

    def _sole_processor(self, machine: int) -> int:
        problem, labels = self._problem, labels_of(self._problem)
        own = np.flatnonzero(problem.machine == machine)
        task = labels.task(
            self._rows.holds[:, machine].argmax() * len(problem.times) // len(self._rows.times)
        )
        if len(own) != 1:
            raise InputError(
                f"{task} also holds {labels.machine(machine)}, which must then have one processor"
            )
        if problem.price[own] + problem.power[own] + problem.rent[machine] + problem.idle_power[machine]:
            raise InputError(
                f"{task} also holds {labels.machine(machine)}, whose price and power no bill would count"
            )
        return own[0]

    def away(self, horizon: float) -> Away:
        """What is away of each holder. One whose closures repeat is shut from the horizon on."""
        problem, closed, parts = self._problem, self._problem.closed, [(np.zeros(0),) * 4]
        for name, amount in closed.amount.items() if closed else ():
            assert closed
            row, begins, ends = calendars.repeated(closed, horizon)
            last = np.flatnonzero(closed.every < np.inf)
            is_whole = np.append(amount[row] == np.inf, np.ones(len(last), bool))
            row, begins, ends = (
                np.append(row, last),
                np.append(begins, [horizon] * len(last)),
                np.append(ends, [np.inf] * len(last)),
            )
            machine = closed.machine[row]
            if name == CORES and name not in self._rows.needs:
                is_whole |= (machine >= 0) & (amount[row] >= self._cores[machine])
            for site, own in {*zip(self.holder[:, 0], problem.machine, strict=True)} if name == CORES else ():
                chosen = (machine == own) & is_whole & (amount[row] > 0)
                parts.append(
                    (np.full(chosen.sum(), site), begins[chosen], ends[chosen], np.full(chosen.sum(), SHUT))
                )
            if name in self._closing:
                first, units = self._closing[name]
                chosen = (amount[row] > 0) & ~(is_whole & (machine >= 0))
                columns = first + np.maximum(machine, 0), begins, ends, np.where(is_whole, SHUT, units[row])
                parts.append(tuple(column[chosen] for column in columns))
        return calendars.merged(
            Away(*map(np.concatenate, zip(*parts, strict=True))), self._running(), self.capacity
        )

    def _running(self) -> Away:
        """What the tasks that have begun hold from now on."""
        if not (begun := self._problem._begun):
            return Away(*np.zeros((4, 0)))
        tasks = np.flatnonzero(begun.stay & (begun.finish > begun.now))
        need = self.need.reshape(len(begun.stay), -1, self.need.shape[1])[tasks, begun.mode[tasks]]
        at, resource = need.nonzero()
        holder, tasks = self.holder[begun.processor[tasks[at]], resource], tasks[at]
        return Away(holder, np.full(len(at), begun.now), begun.finish[tasks], need[at, resource])

    def have_openings(self, away: Away, pauses: np.ndarray) -> np.ndarray:
        """`[rows, m]`, false where one of the holders is never open for long enough."""
        times, fits = self._rows.times, np.ones(self._rows.times.shape, bool)
        for holder in np.unique(away.holder[away.ends == np.inf]).astype(int):
            for resource in np.flatnonzero((self.holder == holder).any(axis=0)):
                need, is_on = self.need[:, resource], self.holder[:, resource] == holder
                for amount in np.unique(need[(need > 0) | (resource == 0)]):
                    lengths = calendars.openings(away, holder, self.capacity[holder] - amount)
                    room = np.where(pauses, lengths.sum(), lengths.max()) * (1 + 1e-9)
                    fits &= ~((need == amount)[:, None] & is_on & (times > room[:, None]))
        return fits
