"""The unit and the working time of a file's times, from what the file and the user say."""

import dataclasses
import datetime
from collections.abc import Iterator
from typing import Any

from jaxsched._io.problems.workflow import Hints, Workflow
from jaxsched._io.text import units
from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError
from jaxsched._model.timescale import ALL_DAYS, DAY, HOUR, Timescale, in_working_time

WORKING_DAY = 8 * HOUR
_MOST_HOLIDAYS = 10_000


def told(hints: Hints, day: Any, unit: Any, **calendar: Any) -> Hints:
    """The hints with what the user says of time. `calendar` has keys of a `Timescale`."""
    calendar = {key: value for key, value in calendar.items() if value is not None}
    if "holidays" in calendar:
        calendar["holidays"] = list(each_day(calendar["holidays"]))
    if calendar.get("start") in ("now", "today"):
        calendar["start"] = datetime.datetime.now() if calendar["start"] == "now" else datetime.date.today()
    worked = Timescale("days", **calendar).day
    if day is not None and not HOUR < (day := units.amount(given := day, "time", "the day")) <= DAY:
        raise InputError(f"the day is {shown(given)}, but must be over 1h and at most 24h, such as 8h")
    if "hours" in calendar and day not in (None, worked):
        raise InputError(f"the working hours add up to {worked / HOUR:g}, so leave the length of a day out")
    if unit is not None and not units.seconds_in(str(unit)):
        raise InputError(f"the unit is {shown(unit)}, but must be one such as s, min, h, days or weeks")
    day = worked if "hours" in calendar else day
    return dataclasses.replace(hints, day=day, unit=unit and units.seconds_in(unit), calendar=calendar)


def each_day(given: Any) -> Iterator[Any]:
    """Dates, with each range such as "2027-12-24..2027-12-31" spelt out."""
    for item in [given] if isinstance(given, str | datetime.date) else given:
        for text in str(item).split(","):
            ends = Timescale("days", holidays=text.split("..", 1)).holidays
            first, last = (datetime.date.fromisoformat(ends[at]) for at in (0, -1))
            if (last - first).days > _MOST_HOLIDAYS:
                raise InputError(f"the holidays {shown(text)} last more than {_MOST_HOLIDAYS:,} days")
            yield from (first + datetime.timedelta(step) for step in range((last - first).days + 1))


def day_for(hints: Hints, is_project: bool, is_dated: bool, on_cluster: bool) -> float | None:
    """The seconds of a day, if anything tells. People work 8 hours, and a cluster runs round the clock."""
    by_people = is_project or ((is_dated or bool(hints.calendar)) and not on_cluster)
    return hints.day or (WORKING_DAY if by_people else None)


def set_unit(workflow: Workflow, unit: float) -> None:
    workflow.seconds_per_unit, workflow.names_unit = in_working_time(unit, workflow.day), True


def require_unit(workflow: Workflow, what: str) -> None:
    """A project's bare durations are days. Those of other files may be anything."""
    if workflow.names_unit or workflow.counts_bytes:
        return
    if not workflow.is_project:
        raise InputError(f"{what}, so the run times need a unit too: say --unit h, or another")
    set_unit(workflow, DAY)
    workflow.assumptions.append("the durations are days, unless --unit is given")


def complete(workflow: Workflow, hints: Hints) -> None:
    """Gives a workflow of any format the user's unit, or that which one of our own files holds."""
    if stored := workflow.arguments.pop("timescale", None):
        workflow.calendar = {key: getattr(stored, key) for key in ("start", "hours", "workdays", "holidays")}
        workflow.day, workflow.shown_unit = stored.day, stored.shown
        workflow.seconds_per_unit, workflow.names_unit = stored.seconds, True
        if hints.day and hints.day != stored.day:
            workflow.day, workflow.calendar["hours"] = hints.day, _hours_of(hints.day)
            set_unit(workflow, units.UNITS[stored.unit])
    if hints.unit and not (workflow.names_unit or workflow.counts_bytes):
        on_cluster = hints.unit <= 1 or bool(hints.machines) or "closed" in workflow.arguments
        workflow.day = day_for(hints, workflow.is_project, False, on_cluster) or workflow.day
        set_unit(workflow, hints.unit)
    if hints.unit and in_working_time(hints.unit, workflow.day) != workflow.seconds_per_unit:
        raise InputError("the file says what unit its times have, so leave --unit out")
    if hints.calendar and not hints.machines:
        require_unit(workflow, "dates are asked for")


def timescale_of(workflow: Workflow, hints: Hints) -> Timescale | None:
    if not (workflow.names_unit or workflow.counts_bytes):
        return None
    usual = {"hours": _hours_of(workflow.day), "workdays": "Mon-Fri" if workflow.day < DAY else ALL_DAYS}
    calendar = usual | workflow.calendar | dict(hints.calendar)
    calendar["holidays"] = [*workflow.calendar.get("holidays", ()), *hints.calendar.get("holidays", ())]
    unit = units.name_of(workflow.seconds_per_unit, workflow.day)
    return Timescale(unit, shown=None if workflow.shown_unit == unit else workflow.shown_unit, **calendar)


def _hours_of(day: float) -> str:
    """Eight hours have the break that project planners give them."""
    first = 8 * HOUR * (day <= 16 * HOUR)
    hours, minutes = divmod(round((first + day) / 60), 60)
    return (
        "8-12,13-17" if day == WORKING_DAY else f"{first / HOUR:g}-{hours}" + f":{minutes:02}" * bool(minutes)
    )
