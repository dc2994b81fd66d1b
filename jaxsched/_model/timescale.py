"""What a problem's numbers mean in hours and dates."""

import dataclasses
import datetime
import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxsched._model.errors import InputError

HOUR, DAY = 3600.0, 86400.0
UNITS = {"nanoseconds": 1e-9, "microseconds": 1e-6, "milliseconds": 1e-3, "seconds": 1.0, "minutes": 60.0}
UNITS |= {"hours": HOUR, "days": DAY, "weeks": 7 * DAY, "months": 30 * DAY}
ALL_HOURS, ALL_DAYS = "0-24", "Mon-Sun"
WEEKDAYS = "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"
_SYMBOLS = dict(zip(UNITS, ("ns", "\u00b5s", "ms", "s", "min", "h"), strict=False))
_LAST_DATE = np.datetime64("9999-12-31")
_MOST_DAYS = 3e6


def in_working_time(seconds: float, day: float) -> float:
    """The length of a unit of time. If a day is under 24 hours, a week has 5 days and a month 20."""
    return {DAY: day, 7 * DAY: 5 * day, 30 * DAY: 20 * day}.get(seconds, seconds) if day < DAY else seconds


def figure_text(value: float) -> str:
    """A number for people to read: six digits, and no exponent for a large one."""
    return f"{value:,.0f}" if 1e5 <= value < 1e15 else f"{value:,.6g}"


@dataclasses.dataclass(frozen=True)
class Timescale:
    """The unit of a problem's times, and the working time that they count. It changes no plan.

    Attributes:
        unit: "seconds", "minutes", "hours", "days", "weeks" or the like. A day lasts as long as `hours`
            add up to. If that is under 24 hours, a week has 5 days and a month 20.
        start: the date, or the date and time, at which the plan begins. With it, outputs show dates.
        hours: the working hours of a day, such as "8-12,13-17" or "6:30-14:30".
        workdays: such as "Mon-Fri" or "Sun-Wed,Sat".
        holidays: dates on which nobody works.
        shown: the unit in which people read the times, if that is another than `unit`.
    """

    unit: str
    start: Any = None
    hours: str = ALL_HOURS
    workdays: str = ALL_DAYS
    holidays: Sequence[Any] = ()
    shown: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.holidays, str) or not hasattr(self.holidays, "__iter__"):
            raise InputError(f"holidays is {self.holidays!r}, but must be a list of dates")
        plain = {
            "unit": _unit(self.unit),
            "shown": self.shown and _unit(self.shown),
            "start": None if self.start is None else _moment(self.start, "the start").isoformat(" "),
            "holidays": tuple(
                sorted({_moment(day, "a holiday").date().isoformat() for day in self.holidays})
            ),
        }
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        _shifts(str(self.hours)), _weekmask(str(self.workdays))

    @property
    def day(self) -> float:
        """The working seconds of a day."""
        return float(np.diff(_shifts(self.hours)).sum())

    @property
    def seconds(self) -> float:
        """The working seconds of one unit."""
        return in_working_time(UNITS[self.unit], self.day)

    def display(self, longest: float) -> tuple[float, str]:
        """The unit for an axis that reaches so far: how many of it one of ours is, and its name."""
        unit, seconds = self.shown or self.unit, longest * self.seconds
        if UNITS[unit] <= 1 and seconds >= 600:
            unit = "minutes" if seconds < 3 * HOUR else "hours" if seconds < 10 * self.day else "days"
        return self.seconds / in_working_time(UNITS[unit], self.day), unit

    def text(self, time: float) -> str:
        """A time in the file's own unit, but many seconds as hours and minutes."""
        unit, seconds = self.shown or self.unit, time * self.seconds
        if UNITS[unit] <= 1 and HOUR <= seconds < 1e12:
            hours, minutes = divmod(round(seconds / 60), 60)
            return f"{hours:,} h" + f" {minutes} min" * bool(minutes)
        figure = figure_text(seconds / in_working_time(UNITS[unit], self.day))
        return f"{figure} {_SYMBOLS.get(unit, unit[:-1] if figure == '1' else unit)}"

    def dates(self, times: Any, ends: Any = False) -> np.ndarray:
        """Times as `datetime64`. Where one `ends` something, it is the eve of a break, and not its end."""
        shifts, first, worked = _shifts(self.hours), *self._origin
        seconds = np.rint(np.minimum(np.asarray(times, float) * self.seconds, _MOST_DAYS * self.day))
        # Half a second sooner lies in the shift that ends at this moment.
        sooner = 0.5 * (np.asarray(ends) & (seconds > 0))
        days, rest = np.divmod(seconds + worked - sooner, self.day)
        before = np.append(0, np.diff(shifts).cumsum())
        shift = np.searchsorted(before, rest, "right") - 1
        date = np.busday_offset(first, days.astype(int), busdaycal=self._calendar)
        return np.minimum(date, _LAST_DATE) + (shifts[shift, 0] + rest - before[shift] + sooner).astype(
            "m8[s]"
        )

    def date_texts(self, times: Any, ends: Any = False) -> list[str]:
        """`dates` in ISO 8601, with no more digits than the unit calls for."""
        days = np.asarray(times, float) * self.seconds / self.day
        is_whole = UNITS[self.shown or self.unit] >= DAY and np.allclose(days, days.round(), 0, 1e-9)
        dates = np.atleast_1d(self.dates(times, ends))
        if is_whole and not self._origin[1]:
            # A day that ends at midnight is still that day.
            return np.datetime_as_string(
                dates - (np.asarray(ends) & (days > 0)).astype("m8[s]"), "D"
            ).tolist()
        texts = np.datetime_as_string(dates, "s" if UNITS[self.shown or self.unit] <= 1 else "m")
        return [text.replace("T", " ") for text in texts.tolist()]

    def time_at(self, moment: datetime.datetime) -> float:
        """The working time from the start to a moment. It is negative for one before the start."""
        (first, before), (date, worked) = self._origin, self._worked(moment)
        return float(np.busday_count(first, date, busdaycal=self._calendar) * self.day + worked - before) / (
            self.seconds
        )

    @property
    def working_time(self) -> str:
        """In words."""
        if self.day == DAY and all(_weekmask(self.workdays)) and not self.holidays:
            return "round the clock"
        return f"{self.workdays}, hours {self.hours}" + f", without {len(self.holidays)} days off" * bool(
            self.holidays
        )

    @functools.cached_property
    def _calendar(self) -> np.busdaycalendar:
        return np.busdaycalendar(_weekmask(self.workdays), list(self.holidays))

    @functools.cached_property
    def _origin(self) -> tuple[np.datetime64, float]:
        if self.start is None:
            raise InputError("dates need the plan's start: give --start, or start= in Python")
        return self._worked(_moment(self.start, "the start"))

    def _worked(self, moment: datetime.datetime) -> tuple[np.datetime64, float]:
        """The first working day from a moment on, and the seconds of it that have then passed."""
        date, shifts = np.datetime64(moment.date()), _shifts(self.hours)
        first = np.busday_offset(date, 0, "forward", busdaycal=self._calendar)
        clock = (moment - datetime.datetime.combine(moment, datetime.time())).total_seconds()
        return first, float(np.diff(np.minimum(shifts, clock)).sum()) * bool(first == date)


def _unit(name: Any) -> str:
    names = {symbol: unit for unit, symbol in _SYMBOLS.items()} | {unit[:-1]: unit for unit in UNITS}
    if (unit := names.get(str(name).lower(), str(name).lower())) not in UNITS:
        raise InputError(f"the unit of time is {name!r}, but must be one of {', '.join(UNITS)}")
    return unit


def _moment(given: Any, what: str) -> datetime.datetime:
    """The time on the wall, whatever its zone."""
    try:
        return datetime.datetime.fromisoformat(str(given).strip()).replace(tzinfo=None, microsecond=0)
    except ValueError:
        raise InputError(f"{what} is {given!r}, but must read like 2027-01-04 or 2027-01-04 08:30") from None


@functools.lru_cache
def _shifts(hours: str) -> np.ndarray:
    """`[shifts, 2]`, the seconds of the day at which each begins and ends."""
    clock = r"\s*(\d\d?)(?::([0-5]\d))?\s*"
    found = [re.fullmatch(f"{clock}-{clock}", part) for part in hours.split(",")]
    parts = [[int(part or 0) for part in match.groups()] for match in found if match]
    shifts = np.reshape(parts, (-1, 2, 2)) @ [HOUR, 60]
    if not all(found) or (np.diff([*shifts.ravel(), DAY]) < 0).any() or not np.diff(shifts).all():
        raise InputError(f"the working hours are {hours!r}, but must rise from 0 to 24, as in 8-12,13-17:30")
    return shifts


def _weekmask(workdays: str) -> list[bool]:
    mask = [False] * 7
    for part in workdays.split(","):
        ends = [day.strip()[:3].title() for day in part.split("-")]
        if len(ends) > 2 or not {*ends} <= {*WEEKDAYS}:
            raise InputError(f"the working days are {workdays!r}, but must read like Mon-Fri or Sun-Wed,Sat")
        first, last = WEEKDAYS.index(ends[0]), WEEKDAYS.index(ends[-1])
        for step in range((last - first) % 7 + 1):
            mask[(first + step) % 7] = True
    return mask
