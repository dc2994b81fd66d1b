"""MS Project's XML, which GanttProject, ProjectLibre and Primavera also write, as a planner's table."""

import collections
import dataclasses
import datetime
import re
from typing import Any

from jaxsched._io.problems import layout, task_list, timescales
from jaxsched._io.problems.workflow import Hints, Workflow
from jaxsched._io.text import sizes, units, xml_tree
from jaxsched._io.text.sheet import Row, Table
from jaxsched._io.text.values import number, shown
from jaxsched._io.text.xml_tree import Element
from jaxsched._model.errors import InputError
from jaxsched._model.timescale import DAY, WEEKDAYS, Timescale

_HEADER = ["ID", "Name", "Duration (days)", "Outline Level", "Predecessors", "Resource Names", "Active"]
_HEADER += ["% Complete", "Constraint Type", "Constraint Date", "Deadline"]
# The format gives these as numbers.
_KINDS = dict(zip("0123", ("FF", "FS", "SF", "SS"), strict=True))
_CONSTRAINTS = dict(
    zip("01234567", ("ASAP", "ALAP", "MSO", "MFO", "SNET", "SNLT", "FNET", "FNLT"), strict=True)
)
_ELAPSED, _PERCENT = {"4", "6", "8", "10", "12", "20", "36", "38", "40", "42", "44", "52"}, {"19", "51"}


def parse(content: bytes, hints: Hints) -> Workflow:
    sizes.check_marks(rb"<Task>", content)
    project = xml_tree.parse(content, "project")
    calendars = {_text(one, "uid"): one for one in _items(project, "calendar")}
    calendar = _working_time(calendars, own := _text(project, "calendaruid"), hints)
    start = _text(project, "statusdate") or _text(project, "startdate")
    day = hints.day or (Timescale("days", **calendar).day if "hours" in calendar else timescales.WORKING_DAY)
    tasks = [
        task
        for task in _items(project, "task")
        if "1" not in (_text(task, "isnull"),) and _text(task, "uid") != "0"
    ]
    ids = {_text(task, "uid"): _text(task, "id") or _text(task, "uid") for task in tasks}
    resources = {
        _text(one, "uid"): one
        for one in _items(project, "resource")
        if _text(one, "name") and _text(one, "type") in ("", "1") and _text(one, "iscostresource") != "1"
    }
    people = collections.defaultdict(list)
    for one in (one for one in _items(project, "assignment") if _text(one, "resourceuid") in resources):
        share = number(_text(one, "units") or 1, f"the units on line {one.line}")
        people[_text(one, "taskuid")].append(f"{_name(resources[_text(one, 'resourceuid')])}[{share:g}]")
    for task in (task for task in tasks if _text(task, "calendaruid") not in ("", "-1", own)):
        if (
            "hours" not in hints.calendar
            and _working_time(calendars, _text(task, "calendaruid"), hints) != calendar
        ):
            raise InputError(
                f"line {task.line}: task {shown(_text(task, 'name'))} has a calendar of its own. To plan all "
                "tasks in one, say --hours 8-12,13-17 or the like"
            )
    rows = [Row(task.line, _cells(task, ids, people[_text(task, "uid")], day)) for task in tasks]
    if not rows:
        raise InputError("there are no tasks")
    hints = dataclasses.replace(hints, day=day)
    chosen = layout.of_table(Table(Row(project.line, _HEADER), rows, "."), hints)
    chosen.crews = {_name(one): number(_text(one, "maxunits") or 1, "MaxUnits") for one in resources.values()}
    chosen.calendar = (
        calendar | {"hours": calendar.get("hours", "8-12,13-17")} | ({"start": start} if start else {})
    )
    if Timescale("days", hours=chosen.calendar["hours"]).day != day:
        del chosen.calendar["hours"]
    workflow = task_list.parse(chosen, hints)
    workflow.name = _text(project, "title") or _text(project, "name") or None
    workflow.reading = [f"MS Project's XML, {units.stated(day, day)}: tasks, links, people and constraints"]
    _add_absences(workflow, hints, resources, calendars, own)
    return workflow


def _text(element: Element, tag: str) -> str:
    return next((child.text.strip() for child in element.all(tag)), "")


def _items(element: Element, tag: str) -> list[Element]:
    return [item for group in element.all(f"{tag}s") for item in group.all(tag)]


def _name(resource: Element) -> str:
    return " ".join(re.sub(r"[,;|\[\]]", " ", _text(resource, "name")).split())


def _cells(task: Element, ids: dict[str, str], people: list[str], day: float) -> list[str]:
    def days(element: Element, minutes: float, form: str) -> str:
        if minutes and _text(element, form) in _ELAPSED and day < DAY:
            raise InputError(
                f"line {element.line} has an elapsed time, which runs through nights and weekends, but the "
                "plan is in working time: write it so"
            )
        return f"{minutes * 60 / day:.15g}"

    links = []
    for link in task.all("predecessorlink"):
        if (other := ids.get(_text(link, "predecessoruid"))) is None:
            raise InputError(f"line {link.line} links to a task that is not in this file")
        lag = number(_text(link, "linklag") or 0, f"the lag on line {link.line}", signed=True)
        amount = f"{lag:g}%" if _text(link, "lagformat") in _PERCENT else days(link, lag / 10, "lagformat")
        links.append(f"{other}{_KINDS.get(_text(link, 'type'), 'FS')}{'+' * (lag >= 0)}{amount}")
    minutes = (
        units.amount(_text(task, "duration") or 0, "time", f"the duration on line {task.line}", day) / 60
    )
    return [
        ids[_text(task, "uid")],
        _text(task, "name"),
        days(task, minutes, "durationformat"),
        _text(task, "outlinelevel") or "1",
        ";".join(links),
        ";".join(people),
        "No" if _text(task, "active") == "0" else "Yes",
        f"{_text(task, 'percentcomplete') or 0}%",
        _CONSTRAINTS.get(_text(task, "constrainttype"), ""),
        _text(task, "constraintdate"),
        _text(task, "deadline"),
    ]


def _working_time(calendars: dict[str, Element], uid: str, hints: Hints) -> dict[str, Any]:
    """The keys of a `Timescale` that a calendar and its base set."""
    own = calendars.get(uid)
    layers = [one for one in (own and calendars.get(_text(own, "basecalendaruid")), own) if one]
    hours: dict[str, str] = {}
    holidays: list[datetime.date] = []
    for day in (day for one in layers for day in (*_items(one, "weekday"), *_items(one, "exception"))):
        shifts = [
            f"{_text(one, 'fromtime')[:5]}-{_text(one, 'totime')[:5].replace('00:00', '24:00')}"
            for one in _items(day, "workingtime")
        ]
        if _text(day, "daytype") in tuple("1234567"):
            usual = "08:00-12:00,13:00-17:00" * (_text(day, "dayworking") == "1")
            hours[WEEKDAYS[int(_text(day, "daytype")) - 2]] = ",".join(shifts) or usual
        elif _text(day, "dayworking") == "1" or _text(day, "type") not in ("", "1", "7"):
            hours[f"line {day.line}"] = "irregular"
        else:
            for span in day.all("timeperiod"):
                holidays += timescales.each_day(
                    f"{_text(span, 'fromdate')[:10]}..{_text(span, 'todate')[:10]}"
                )
    kinds = {*hours.values()} - {""}
    if (len(kinds) > 1 or "irregular" in kinds) and "hours" not in hints.calendar:
        raise InputError(
            f"the calendar on line {layers[-1].line} has days with hours of their own, or recurring "
            "exceptions. "
            "To give all working days the same, say --hours 8-12,13-17 or the like"
        )
    found: dict[str, Any] = {"holidays": sorted({*holidays})}
    if workdays := [name for name in WEEKDAYS if hours.get(name)]:
        found |= {"workdays": ",".join(workdays), "hours": hints.calendar.get("hours", hours[workdays[0]])}
    return found


def _add_absences(
    workflow: Workflow, hints: Hints, resources: dict[str, Element], calendars: dict[str, Element], own: str
) -> None:
    """A person's days off close their pool, and their tasks pause."""
    usual, scale = _working_time(calendars, own, hints), timescales.timescale_of(workflow, hints)
    for one in (one for one in resources.values() if _name(one) in workflow.arguments.get("pools", ())):
        found = usual | _working_time(calendars, _text(one, "calendaruid"), hints)
        if "hours" not in hints.calendar and any(
            found.get(key) != usual.get(key) for key in ("hours", "workdays")
        ):
            raise InputError(
                f"line {one.line}: {shown(_name(one))} has working hours of their own. To plan all in the "
                "same, say --hours 8-12,13-17 or the like"
            )
        for date in sorted({*found["holidays"]} - {*usual["holidays"]}) if scale else ():
            assert scale
            midnight = datetime.datetime.combine(date, datetime.time())
            span = [max(scale.time_at(midnight + datetime.timedelta(days)), 0) for days in (0, 1)]
            workflow.arguments.setdefault("closed", {}).setdefault(_name(one), []).append(span)
            workflow.arguments["pauses"] = True
