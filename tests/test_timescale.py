"""Units and dates, against a walk through the calendar minute by minute."""

import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsched as js

SHIFTS = {"8-12,13-17": [(480, 720), (780, 1020)], "0-24": [(0, 1440)], "6:30-14": [(390, 840)]}
DAYS = {"Mon-Fri": range(5), "Sun-Wed,Sat": (6, 0, 1, 2, 5), "mon-sun": range(7)}
HOLIDAY = datetime.date(2027, 1, 6)


def working_minutes(start, hours, workdays):
    moments = (start + datetime.timedelta(minutes=step) for step in range(14 * 1440))
    return [
        one
        for one in moments
        if one.weekday() in DAYS[workdays]
        and one.date() != HOLIDAY
        and any(first <= 60 * one.hour + one.minute < last for first, last in SHIFTS[hours])
    ]


@given(st.sampled_from([*SHIFTS]), st.sampled_from([*DAYS]), st.integers(0, 7 * 48))
def test_each_minute_has_its_date_and_back(hours, workdays, half_hours):
    start = datetime.datetime(2027, 1, 1) + half_hours * datetime.timedelta(minutes=30)
    scale, minutes = (
        js.Timescale("min", start, hours, workdays, [HOLIDAY]),
        working_minutes(start, hours, workdays),
    )
    times = np.arange(len(minutes))
    assert scale.dates(times).tolist() == minutes
    assert scale.dates(times + 1, ends=True).tolist() == [
        one + datetime.timedelta(minutes=1) for one in minutes
    ]
    assert [scale.time_at(one) for one in minutes[::97]] == pytest.approx(times[::97])


@pytest.mark.parametrize(
    ("scale", "time", "text"),
    [
        (js.Timescale("s"), 682, "682 s"),
        (js.Timescale("s"), 6199, "1 h 43 min"),
        (js.Timescale("days"), 1, "1 day"),
        (js.Timescale("seconds", hours="8-16", shown="days"), 230_400, "8 days"),
        (js.Timescale("min"), 1530, "1,530 min"),
    ],
)
def test_times_read_in_the_files_unit(scale, time, text):
    assert scale.text(time) == text


@pytest.mark.parametrize("hours", ["8-16", "0-24"])
def test_whole_days_need_no_clock(hours):
    scale = js.Timescale("days", "2027-01-04", hours, "Mon-Fri")
    assert scale.date_texts([0, 5]) == ["2027-01-04", "2027-01-11"]
    assert scale.date_texts([0, 5], ends=True) == ["2027-01-04", "2027-01-08"]


@pytest.mark.parametrize(
    "wrong",
    [
        {"unit": "sprints"},
        {"start": "4/1/27"},
        {"hours": "22-6"},
        {"hours": "8"},
        {"workdays": "Mo"},
        {"holidays": "x"},
    ],
)
def test_what_is_no_timescale_is_refused(wrong):
    with pytest.raises(js.InputError, match=repr(*wrong.values())):
        js.Timescale(**{"unit": "h"} | wrong)


@pytest.mark.parametrize("suffix", [".json", ".dot"])
def test_units_and_titles_travel_with_the_problem(tmp_path, suffix):
    scale = js.Timescale("days", "2027-01-04", "9-17", "Mon-Sat", ["2027-01-06"])
    shown = {"task_titles": ("Dig", "Dig"), "task_groups": ("Ground", ""), "timescale": scale}
    js.write(js.Problem.create([[1], [2]], [(0, 1)], **shown), tmp_path / f"p{suffix}")
    problem = js.read(tmp_path / f"p{suffix}")
    assert {key: getattr(problem, key) for key in shown} == shown
    assert js.read(tmp_path / f"p{suffix}", start="2028-01-03").timescale.start == "2028-01-03 00:00:00"
    assert (
        problem.replace(release=1).timescale == scale
        and problem.replace(timescale="h").timescale.unit == "hours"
    )
