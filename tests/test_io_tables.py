"""CSV as people save it gives the clean file's result, or a message if it is ambiguous."""

import re
import unicodedata
import warnings

import numpy as np
import pytest
from samples import EDGES, NAMES, TASK_LIST, TIME_TABLE, WORK, edges_by_name, saved

import jaxsched as js
from jaxsched._io.reading import load

TIMES = [[2, np.inf], [3.5, 1], [1200.25, 7], [np.inf, 1]]


def separated(text, separator):
    return re.sub(r",(?! )", separator, text)


def european(text):
    return separated(text, ";").replace(".", ",")


HABITS = {
    "clean": lambda text: text,
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "semicolons": lambda text: separated(text, ";"),
    "decimal commas": european,
    "tabs": lambda text: separated(text, "\t"),
    "separator line": lambda text: "sep=;\n" + european(text),
    "title rows": lambda text: "Plan for March\nExported,2024-03-01\n\n" + text,
    "padded title": lambda text: "Plan, March;;\n;;\n" + european(text),
    "empty rows": lambda text: text.replace("\nleft", "\n\n,,\n  \nleft") + ",,\n",
    "empty columns": lambda text: "".join(f",{line},\n" for line in text.splitlines()),
    "stray spaces": lambda text: separated(text, " , ").replace("\n", " \n "),
    "header case": lambda text: text.replace("task,duration,depends on", "TASK,Duration (s),Depends_On"),
    "thousands commas": lambda text: text.replace("1200.25", '"1,200.25"'),
    "thousands points": lambda text: european(text).replace("1200", "1.200"),
    "thousands spaces": lambda text: european(text).replace("1200", "1\u00a0200"),
    "notes": lambda text: text.replace("\n", ",see above\n").replace("see above", "notes", 1),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_task_list(tmp_path, habit):
    problem = js.read(saved(tmp_path, "t.csv", HABITS[habit](TASK_LIST)), processors=1)
    assert (problem.task_names, problem.times[:, 0].tolist()) == (tuple(NAMES), WORK)
    assert edges_by_name(problem) == dict.fromkeys(EDGES, 0)


@pytest.mark.parametrize("habit", HABITS)
def test_a_table_of_times(tmp_path, habit):
    problem = js.read(saved(tmp_path, "t.csv", HABITS[habit](TIME_TABLE)))
    assert (problem.task_names, problem.processor_names) == (tuple(NAMES), ("cpu", "gpu"))
    assert problem.times.tolist() == TIMES


@pytest.mark.parametrize("cell", ["Café;b c", '"b c, CAFÉ"', unicodedata.normalize("NFD", "Café | b c")])
def test_dependencies_are_found_as_people_type_them(tmp_path, cell):
    text = f"name,time,after\nCafé,1,-\nb c,1\nd,1,{cell}\n"
    problem = js.read(saved(tmp_path, "t.csv", text), processors=1)
    assert edges_by_name(problem).keys() == {("Café", "d"), ("b c", "d")}


def test_dependencies_may_refer_to_ids_or_to_names(tmp_path):
    for cell, names in ("1 2.0", ("1", "2", "3")), ("a;b", ("a", "b", "c")):
        text = f"ID,Name,Duration,Predecessors,Data\n1,a,1,,5\n2,b,1,,6\n3,c,1,{cell},\n"
        problem = js.read(saved(tmp_path, "t.csv", text), processors=1)
        assert edges_by_name(problem) == {(names[0], names[2]): 5, (names[1], names[2]): 6}


def test_a_row_of_totals_is_left_out_only_if_it_adds_up(tmp_path):
    with pytest.warns(UserWarning, match="line 6 adds up"):
        assert js.read(saved(tmp_path, "t.csv", TIME_TABLE + "Total,1205.75,9\n")).task_names == tuple(NAMES)
    with warnings.catch_warnings(action="error"):
        assert js.read(saved(tmp_path, "t.csv", TIME_TABLE + "Total,3,3\n")).task_names[-1] == "Total"


@pytest.mark.parametrize(
    "text", ["7,2.5\n3,4\n", "a,b\n7,2.5\n3,4\n", ",0,1\n0,7,2.5\n1,3,4\n", "a,b,job\n7,2.5,x\n3,4,y\n"]
)
def test_labels_are_optional(tmp_path, text):
    assert js.read(saved(tmp_path, "t.csv", text)).times.tolist() == [[7, 2.5], [3, 4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('task,duration\na,"1,234"\n', "line 2.*'1,234'.*decimal"),
        ("task;duration\na;1.234\n", "line 2.*'1.234'.*decimal"),
        ("task;duration\na;1.5\nb;2,5\n", "mixed: line 2.*line 3"),
        ("task,duration\na,1,5\n", "line 2 has more cells"),
        ("task,duration,time,duration\na,1,2,3\n", "more than one column named 'duration'"),
        ("task,duration,linked\na,1,\nb,2,a\n", "'linked' lists tasks"),
        ("task,priority,depends on\n1,1,\n2,2,1\n", "no column for run times"),
        ("task,cpu,gpu,linked\na,1,1,\nb,2,1,a\n", "'linked' lists tasks"),
        ('task,duration,notes\na,1,"oops\nb,2,\n', "line 2 opens a quote"),
        ("x,a,b\n1,5,5\n2,6,6\n3,7,7\n", "may number the rows"),
        ("task,a,b,Total\nx,1,2,3\n", "'Total' may be a processor"),
        ("task,a,a\nx,1,2\n", "repeats the processor name 'a'"),
        ("task,a,\nx,1,2\ny,3,4\n", "line 2 holds numbers"),
        ("task,a,b\nx,1,2\ny,3", "line 3 .*truncated"),
        ("task,a,b\nx,1,n/a\ny,3,-\n", "line 2, column 'b'"),
    ],
)
def test_ambiguity_gets_a_message(tmp_path, text, message):
    with pytest.raises(js.InputError, match=message):
        js.read(saved(tmp_path, "t.csv", text), processors=2)


@pytest.mark.parametrize(
    "text",
    [
        "Size;To;From\n10,5;left;fetch\n30;SHIP;left\n",
        "fetch,left,10.5\nleft,ship,30\n",
        "task,depends on,data\nleft,fetch,10.5\nship,left,30\n",
        "T,T0,T1,T2,T3\nT0,0,10.5,0,0\nT1,0,0,0,30\nT2,0,0,0,0\nT3,0,0,0,0",
        ",ship,right,left,fetch\nleft,30,,,\nfetch,,,10.5,\nright,,,,\nship,,,,\n",
        "0,10.5,0,0\n0,0,0,30\n0,0,0,0\n0,0,0,0",
    ],
)
def test_edges_in_a_list_or_a_matrix(tmp_path, text):
    problem = js.read(saved(tmp_path, "t.csv", TIME_TABLE), edges=saved(tmp_path, "e.csv", text))
    assert edges_by_name(problem) == {("fetch", "left"): 10.5, ("left", "ship"): 30}


def test_a_bandwidth_matrix_with_a_startup_row(tmp_path):
    links = saved(tmp_path, "b.csv", "P,gpu,cpu\ngpu,0,4\ncpu,8,0\nStartup,1,2\n")
    problem = js.read(saved(tmp_path, "t.csv", TIME_TABLE), bandwidth=str(links))
    assert (problem.bandwidth[0, 1], problem.bandwidth[1, 0]) == (8, 4)
    assert (problem.latency[0, 1], problem.latency[1, 0]) == (2, 1)


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("edges", "from,to\nfetch,lift\n", "line 2, column 'to' names the unknown task 'lift'"),
        ("edges", "T,a,b\na,0,1\nb,0,0\n", "2 x 2, but there are 4 tasks"),
        ("bandwidth", "P,gpu,cpus\ngpu,0,4\ncpus,8,0\n", "'cpus' is unknown"),
    ],
)
def test_a_fault_in_a_second_file_names_that_file(tmp_path, option, text, message):
    with pytest.raises(js.InputError, match=f"^[^:]*second.csv: .*{message}"):
        js.read(saved(tmp_path, "t.csv", TIME_TABLE), **{option: saved(tmp_path, "second.csv", text)})


WITH_DUE = "task,duration (min),after,Deadline (h),earliest start\na,30,,,15\nb,60,a,2.5,\n"


def test_due_and_release_times_take_the_unit_of_the_durations(tmp_path):
    problem = js.read(saved(tmp_path, "jobs.csv", WITH_DUE), processors=1)
    assert (problem.due.tolist(), problem.release.ravel().tolist()) == ([np.inf, 150], [15, 0])


def test_due_and_release_times_become_seconds_on_a_platform(tmp_path):
    platform = saved(tmp_path, "p.toml", 'machines = [{name = "one"}]\ninputs = [{at = "one"}]')
    with pytest.warns(UserWarning, match="places no input file"):
        problem = js.read(saved(tmp_path, "jobs.csv", WITH_DUE), platform=platform)
    assert (problem.due.tolist(), problem.release.ravel().tolist()) == ([np.inf, 9000], [900, 0])


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("2.5", "2027-01-31", "2027-01-31"), (" (min)", "", "has a unit")]
)
def test_deadlines_that_cannot_be_placed_are_refused(tmp_path, old, new, cause):
    with pytest.raises(js.InputError, match=f"{cause}.*ignore='Deadline"):
        js.read(saved(tmp_path, "jobs.csv", WITH_DUE.replace(old, new)), processors=1)


def test_other_numeric_columns_are_kept_for_the_platform(tmp_path):
    text = "task,duration,GPUs,owner\na,1,2,me\nb,1,,you\n"
    amounts = load(saved(tmp_path, "t.csv", text), processors=1).workflow.amounts
    np.testing.assert_equal(amounts, {"gpus": [2, np.nan]})
