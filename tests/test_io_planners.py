"""The files of project planners and factories. Every expected value is worked out by hand."""

import datetime
import zipfile

import numpy as np
import openpyxl
import pytest
from samples import saved

import jaxsched as js
from jaxsched._io.text import sizes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PROJECT = "ID,Name,Duration,Predecessors"


@pytest.fixture
def table(tmp_path):
    return lambda text, **options: js.read(saved(tmp_path, "t.csv", text.replace(" / ", "\n")), **options)


def starts(problem, **options):
    return js.solve(problem, generations=6, **options).schedule.start.tolist()


@pytest.mark.parametrize(
    ("link", "start"),
    [
        *[("1", 4), ("1FS+2 days", 6), ("1FS-1 day", 3), ("1SS", 0), ("1SS+1 wk", 5), ("1FF+4 hrs", 2.5)],
        *[("1SF+3d", 1), ("1FS-50%", 2), ("1+3d", 7), ("1-SS=P3D", 3), ("1-FS=P-1D", 3), ("1: FF 1", 3)],
        *[("1AA+2 Tage", 2), ('"1EA+1,5 Tage"', 5.5), ("1DD+1 jour", 1)],
    ],
)
def test_links_of_all_kinds(table, link, start):
    assert starts(table(f"{PROJECT} / 1,Pour,4 days, / 2,Strip,2 days,{link}")) == [0, start]


def test_kinds_and_lags_may_have_columns_and_details_outrank_a_bare_list(table):
    assert starts(table(f"{PROJECT},Link type,Lag / 1,a,4,,, / 2,b,2,1,Start to Start,1")) == [0, 1]
    assert starts(table(f"{PROJECT},Predecessor Details / A1,a,4,, / A2,b,2,A1,A1: SS 1")) == [0, 1]


def test_a_headings_links_and_dates_hold_for_its_tasks(table):
    rows = "1,Permit,2,,1,, / 2,Build,,1SS+1,1,,2027-01-08 / 3,Dig,1,,2,, / 4,Pour,2,3,2,,"
    problem = table(f"{PROJECT},Outline Level,Start,Deadline / {rows}", start="2027-01-04")
    assert (starts(problem), problem.deadline.tolist()) == ([0, 1, 2], [np.inf, 5, 5])
    assert (problem.task_titles, problem.task_groups) == (("Permit", "Dig", "Pour"), ("", "Build", "Build"))
    with pytest.raises(js.InputError, match="SS link from '1' to '4' is of a heading"):
        table(f"{PROJECT},Outline Level / 1,h,,,1 / 2,a,1,,2 / 3,b,1,,2 / 4,c,1,1SS,1")


@pytest.mark.parametrize(
    ("kind", "field", "time"),
    [
        ("Start No Earlier Than", "release", 7),
        ("Finish No Earlier Than", "release", 6),
        ("Start No Later Than", "latest_start", 7),
        ("Finish On or Before", "deadline", 8),
        ("Must Start On", "fixed_start", 7),
        ("Must Finish On", "fixed_start", 6),
    ],
)
@pytest.mark.parametrize(
    ("first", "date"),
    [
        ("Mon 1/4/27", "Wed 1/13/27"),
        ("04.01.2027", "13.01.2027"),
        ("4/1/27", "13/1/27"),
        ("04-Jan-27", "13-Jan-27*"),
    ],
)
def test_constraint_dates(table, kind, field, time, first, date):
    problem = table(f"{PROJECT},Start,Constraint Type,Constraint Date / 1,a,2 days,,{first},{kind},{date}")
    assert getattr(problem, field).tolist() == [time]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("4/1/27,Must Start On,5/2/27", "--start|day or with the month"),
        (",Must Start On,2027-01-13", "--start 2027-01-13"),
        ("2027-01-04,Must Start On,NA", "needs a 'Constraint Date'"),
        ("2027-01-04,Anfang,2027-01-13", "'Anfang'"),
    ],
)
def test_a_date_in_doubt_is_refused(table, cells, cause):
    with pytest.raises(js.InputError, match=cause):
        table(f"{PROJECT},Start,Constraint Type,Constraint Date / 1,a,2 days,,{cells}")


@pytest.mark.parametrize(
    ("column", "cells", "left"),
    [
        ("Activity Status", "Completed,In Progress,Not Started", [0, 4, 4]),
        ("Status", "Done,Cancelled,To Do", [0, 4]),
        ("Remaining Duration", "0,1,4", [0, 1, 4]),
        ("State", "completed,failed,completed", [4, 4, 4]),
    ],
)
def test_finished_work_is_not_planned_again(table, column, cells, left):
    text = f"{PROJECT},{column} / 1,a,4,,{{}} / 2,b,4,,{{}} / 3,c,4,,{{}}".format(*cells.split(","))
    assert table(text).times[:, 0].tolist() == left


def test_crews_need_no_machine(table, tmp_path):
    text = f"{PROJECT},Labourers / 1,a,2,,2 / 2,b,3,,2 / 3,c,1,,1"
    assert js.solve(table(text, pools={"labourers": 3}), generations=4).makespan == 5
    on_site = table(text, platform=saved(tmp_path, "site.toml", "[pools]\nLabourers = 5"))
    assert not on_site.cores.any() and js.solve(on_site, generations=4).makespan == 3
    with pytest.raises(js.InputError, match="'Plumbers'"):
        table(text, pools={"labourers": 3, "Plumbers": 1})


def test_a_deadline_is_hard_unless_it_is_called_due(table):
    assert starts(table("task,duration,deadline / long,10, / urgent,1,1", processors=1)) == [1, 0]
    late = "task,duration,deadline / a,2,1"
    with pytest.raises(js.NoScheduleError):
        js.solve(table(late, processors=1), generations=1)
    assert starts(table(late, processors=1, columns={"due": "deadline"})) == [0]


@pytest.mark.parametrize(
    "text",
    [
        "order,Stage 1,Stage 2,due,weight / A,2,3,4,1 / B,2,,1,10",
        "order,stage,time,due,weight / A,1,2,4,1 / ,2,3,, / B,1,2,1,10",
    ],
)
def test_an_orders_due_time_and_weight_count_once(table, text):
    assert js.solve(table(text), objective="tardiness", generations=4).objective == 10 * 1 + 1 * 3


def test_stages_may_have_any_names(table):
    text = "product,Cut (min),Sew (min) / shirt,2,3 / coat,4,1"
    with pytest.raises(js.InputError, match="--column stages="):
        table(text)
    problem = table(text, columns={"stages": "Cut,Sew"})
    assert (problem.processor_names, js.solve(problem, generations=2).makespan) == (("Cut", "Sew"), 7)


def test_setups_by_family_from_a_column_a_matrix_or_a_list(table, tmp_path):
    text = "task,time,machine,family{} / a,1,M,red{} / b,1,M,blue{} / c,1,M,red{}"
    assert js.solve(table(text.format(",setup", ",2", ",5", ",2")), generations=4).makespan == 10
    plain = text.format(*[""] * 4)
    for setups in ",red,blue\nred,-,9\nblue,4,-", "from,to,time,machine\nred,blue,9,M\nBlue,red,4,":
        assert js.solve(table(plain, setups=saved(tmp_path, "s.csv", setups)), generations=4).makespan == 7
    with pytest.raises(js.InputError, match="lack the family 'blue'"):
        table(plain, setups=saved(tmp_path, "s.csv", "from,to,time\nred,green,9"))
    with pytest.raises(js.InputError, match=r"line 4.*not the one setup"):
        table(text.format(",setup", ",2", ",5", ",3"))


def test_a_start_and_an_end_give_the_duration(table):
    assert table("task,start,end / a,2,5", processors=1).times.tolist() == [[3]]
    zoned = "task,start,end / a,2027-03-28T01:30:00+01:00,2027-03-28T03:30:00+02:00"
    assert table(zoned, processors=1).times.tolist() == [[3600]]
    days = "task,start,end / a,2027-01-08,2027-01-11"
    with pytest.raises(js.InputError, match="--day 24h"):
        table(days, processors=1)
    assert [table(days, processors=1, day=day).times.item() for day in ("8h", "24h")] == [2, 4]


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "w.xlsx")
    return folder / "w.xlsx"


def test_a_workbooks_cells_are_read_as_they_are_shown(tmp_path):
    header, hours = (
        ["ID", "Name", "Duration", "Predecessors", "% Complete", "Deadline"],
        datetime.timedelta(hours=1),
    )
    rows = [
        ["Plan"],
        [],
        header,
        [1, "a", 30 * hours, None, 0.5, None],
        [2, "b", 1.5 * hours, 1, 0, datetime.date(2027, 1, 6)],
    ]
    problem = js.read(workbook(tmp_path, Notes=[["Draft"]], Tasks=rows), start="2027-01-04")
    assert (problem.times[:, 0] * problem.timescale.seconds / 3600).tolist() == [15, 1.5]
    assert problem.deadline[1] * problem.timescale.seconds / 3600 == 24


def test_the_sheets_of_ms_project_and_primavera(tmp_path):
    tasks = [PROJECT.split(","), [1, "a", "2 days"], [2, "b", "3 days"], [3, "c", "3 days"]]
    crews = [["ID", "Name", "Max Units"], [1, "Crew", "200%"]]
    people = [
        ["Task Name", "Resource Name", "Work", "Units"],
        *[[name, "Crew", "8h", "100%"] for name in "abc"],
    ]
    path = workbook(tmp_path, Task_Table=tasks, Resource_Table=crews, Assignment_Table=people)
    assert js.solve(js.read(path), generations=4).makespan == 5
    codes, titles = (
        ["task_code", "task_name", "target_drtn_hr_cnt"],
        ["Activity ID", "Activity Name", "Original Duration(d)"],
    )
    links = [
        ["pred_task_id", "task_id", "pred_type", "lag_hr_cnt"],
        ["Predecessor", "Successor", "Relationship Type", "Lag(h)"],
    ]
    path = workbook(
        tmp_path,
        TASK=[codes, titles, ["A1", "a", 4], ["A2", "b", 2]],
        TASKPRED=[*links, ["A1", "A2", "SS", 8]],
    )
    assert starts(js.read(path)) == [0, 1]


def test_a_workbook_in_doubt_is_refused(tmp_path, monkeypatch):
    tasks = [["task", "duration"], ["dig", 1], ["pour", 2]]
    for sheets, cause in (
        ({"May": tasks, "June": tasks}, "--sheet May or --sheet June"),
        ({"May": tasks, "Rules": [["dig", "before", "pour"]]}, "'Rules' names tasks.*--sheet May"),
    ):
        with pytest.raises(js.InputError, match=cause):
            js.read(path := workbook(tmp_path, **sheets), processors=1)
        assert len(js.read(path, processors=1, sheet="May").times) == 2
    with pytest.raises(js.InputError, match="formula in cell B2"):
        js.read(workbook(tmp_path, May=[tasks[0], ["dig", "=1+1"]]), processors=1)
    with pytest.raises(js.InputError, match=r"no whole .xlsx"):
        js.read(saved(tmp_path, "cut.xlsx", workbook(tmp_path, May=tasks).read_bytes()[:-40]), processors=1)
    with zipfile.ZipFile(path := workbook(tmp_path, May=tasks), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/more.xml", bytes(2**20))
    monkeypatch.setattr(sizes, "FILE_BYTES", 2**19)
    with pytest.raises(js.InputError, match="unpacked"):
        js.read(path, processors=1)


def xml(tag, **children):
    return f"<{tag}>{''.join(f'<{key}>{value}</{key}>' for key, value in children.items())}</{tag}>"


def test_ms_projects_xml(tmp_path):
    shifts = xml("WorkingTime", FromTime="07:00:00", ToTime="15:00:00")
    week = [
        xml("WeekDay", DayType=day, DayWorking=int(day > 1), WorkingTimes=shifts * (day > 1))
        for day in range(1, 8)
    ]

    def off(day):
        span = f"<FromDate>2027-01-{day}T00:00:00</FromDate><ToDate>2027-01-{day}T23:59:00</ToDate>"
        return xml("Exception", TimePeriod=span, Type=1, DayWorking=0)

    calendars = xml("Calendar", UID=1, WeekDays="".join(week), Exceptions=off("06"))
    calendars += xml("Calendar", UID=2, BaseCalendarUID=1, Exceptions=off("05"))
    link = "<PredecessorUID>7</PredecessorUID><Type>3</Type><LinkLag>9600</LinkLag><LagFormat>7</LagFormat>"
    tasks = [
        xml("Task", UID=0, ID=0, Name="All", OutlineLevel=0, Duration="PT99H0M0S"),
        xml("Task", UID=5, ID=1, Name="Ground", OutlineLevel=1, Duration="PT40H0M0S"),
        xml("Task", UID=7, ID=2, Name="Dig &amp; fill", OutlineLevel=2, Duration="PT24H0M0S"),
        xml("Task", UID=8, ID=3, Name="Pour", OutlineLevel=2, Duration="PT8H0M0S", PredecessorLink=link),
        xml("Task", UID=9, ID=4, Name="Spare", OutlineLevel=1, Duration="PT8H0M0S", Active=0),
        xml(
            "Task",
            UID=6,
            ID=5,
            Name="Sign",
            OutlineLevel=1,
            Duration="PT8H0M0S",
            ConstraintType=4,
            ConstraintDate="2027-01-11T07:00:00",
        ),
    ]
    people = xml("Resource", UID=1, Name="Lee, Ann", Type=1, MaxUnits=1, CalendarUID=2) + xml(
        "Resource", UID=2, Name="Sand", Type=0
    )
    work = "".join(xml("Assignment", TaskUID=7, ResourceUID=one, Units=1) for one in (1, 2))
    parts = {"Calendars": calendars, "Tasks": "".join(tasks), "Resources": people, "Assignments": work}
    text = xml("Project", StartDate="2027-01-04T07:00:00", CalendarUID=1, **parts)
    text = text.replace("<Project>", '<Project xmlns="http://schemas.microsoft.com/project">')
    problem = js.read(saved(tmp_path, "p.xml", text))
    plan = js.solve(problem, generations=4).schedule
    assert (problem.task_titles, [*problem.pools]) == (("Dig & fill", "Pour", "Sign"), ["Lee Ann"])
    assert problem.timescale.date_texts(plan.start) == ["2027-01-04", "2027-01-07", "2027-01-11"]
    assert problem.timescale.date_texts(plan.finish, True) == ["2027-01-08", "2027-01-07", "2027-01-11"]
    with pytest.raises(js.InputError, match="elapsed"):
        js.read(saved(tmp_path, "p.xml", text.replace("<LagFormat>7", "<LagFormat>8")))


@pytest.mark.parametrize("name", ["t.csv", "t.txt", "t.json", "t.dot", "t"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_text_that_is_not_utf_8_gets_one_refusal(tmp_path, name, encoding):
    with pytest.raises(js.InputError, match="not UTF-8"):
        js.read(saved(tmp_path, name, "task,time\nGer\u00fcst,2".encode(encoding)), processors=1)
