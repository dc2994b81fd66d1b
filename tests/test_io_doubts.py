"""Files that leave a doubt are read rightly, or refused with the option that settles it."""

import pathlib
import re
import shlex

import pytest
from samples import saved

import jaxsched as js
from jaxsched._io.reading import load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FOLDER = pathlib.Path(__file__).parent / "faults"
HOUR = 3600


def arguments(line):
    """The words of a command line, with the paths of the files that it names."""
    return [next(FOLDER.glob(f"[de]*/{word}")) if "." in word else word for word in shlex.split(line)]


@pytest.mark.parametrize(
    ("line", "tasks", "makespan"),
    [
        ("gpus.csv --platform gpu.toml", 2, 2 * HOUR),
        ("gpus.dot --platform gpu.toml", 3, 10),
        ("licence.csv --platform licence.toml", 2, 2 * HOUR),
        ("total2.csv --processors 1", 3, 13),
        ("mean.csv --processors 1", 3, 30),
        ("nf_total.txt --processors 1", 3, 240),
        ("wf_reader.json --processors 4", 4, 20),
        ("msp_uid.csv --processors 3", 3, 16),
        ("msp_people.csv --processors 3", 3, 10),
        ("msp_done.csv --processors 1", 2, 5),
        ("compound.csv --processors 1", 2, 42 * HOUR),
        ("compound.csv --processors 1 --day 24h", 2, 106 * HOUR),
        ("hdr.csv --processors 1", 2, 1.5),
        ("msp_hours.csv --processors 2", 3, 16 * HOUR),
        ("mixed_units.csv --processors 2", 3, 52 * HOUR),
        ("nf_somememory.txt --platform node48.toml", 3, 2 * HOUR),
        ("nf_gpu.txt --platform one_gpu.toml", 2, 2 * HOUR),
        ("sacct_mpi.txt --processors 8 --memory 48GiB", 2, 2 * HOUR),
        ("sacct_typed.txt --platform one_gpu.toml", 2, 2 * HOUR),
        ("routing.csv", 9, 20),
        ("cantiere.csv --processors 1 --column predecessors=Predecessori", 3, 7),
        ("task_table.csv --processors 2", 2, 6),
        ("benchmarks.tsv --processors 4", 3, 230.75),
        ("benchmarks_memory.tsv --processors 2 --memory 8GB", 2, 120),
        ("short_rules.tsv --processors 2", 3, 2.5),
        ("wide_brackets.csv --processors 2", 3, 65),
        ("p6_task.csv --processors 2", 4, 9),
        ("issues.csv --processors 3", 3, 18000),
        ("lag.dot --processors 2", 2, 110),
        ("three.csv --processors 2 --edges e_delay.csv", 3, 110),
        ("three.csv --processors 3 --edges e_ss.csv", 3, 5),
        ("machine.dot --processors 2", 3, 10),
        ("twolinks.csv --processors 2", 3, 15),
        ("release.csv --processors 2", 2, 610),
        ("release.dot --processors 2", 2, 110),
        ("msp_constraint.csv --processors 2", 2, 25),
        ("line_times.csv", 12, 23),
        ("setup.csv --column quantity=quantity", 2, 1060),
        ("nf_script.txt --processors 8", 2, 120),
        ("task_runs.csv --processors 2", 3, 240),
        ("plan.xlsx --processors 2", 4, 13),
        ("project.data --format patterson", 5, 7),
        ("days.csv --pool Labourers=2", 2, 8),
        ("days.csv --platform days.toml", 2, 64 * HOUR),
    ],
)
def test_what_matters_is_read(run, line, tasks, makespan):
    file, *options = arguments(line)
    status, _, err = run("convert", file, "out.json", *options)
    assert status == 0, err
    problem = js.read("out.json")
    assert (len(problem.times), js.solve(problem, generations=4).makespan) == (tasks, pytest.approx(makespan))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("barememory.csv --platform node48.toml", "has no unit"),
        ("mixmemory.csv --platform node48.toml", "line 3, column 'memory' has no unit"),
        ("memtypo.dot --processors 2", "task 'c' is 'lots'"),
        ("release_typo.csv --processors 2", "line 3.*'tbd'"),
        ("twomem.csv --platform node48.toml", "'max mem .GB.' is a second one"),
        ("nodes.csv --processors 8", "'nodes' bears on the plan"),
        ("list.txt --processors 2 --format identical", "may count the tasks"),
        ("procs4.csv", "not clear what to make of 'points', 'risk'"),
        ("host.csv --platform two.toml", "machine=node"),
        ("only.csv --platform two.toml", "machine='runs only on'"),
        ("setup.csv", "'quantity' may count pieces"),
        ("building.csv", "'Labourers' may say how many a task needs"),
        ("project.data", "--format patterson"),
        ("ansi.csv --processors 2", "line 2 is not UTF-8"),
        ("edays.csv --processors 2", "nights and weekends"),
        ("nf_aborted.txt --processors 2", "the run stopped at line 4"),
        ("sacct_het.txt --processors 16", "heterogeneous"),
        ("sacct_nostate.txt --processors 8", "line 3 has not ended"),
        ("events.csv --processors 3", "'End node' joins activities"),
        ("phases.csv --processors 1", "shows an outline"),
        ("accounts.txt --processors 4", "sacct with -P"),
        ("build.log --processors 2", "ninja"),
    ],
)
def test_a_doubt_is_refused_and_each_option_that_it_names_settles_it(run, line, cause):
    file, *options = arguments(line)
    status, _, err = run("convert", file, "out.json", *options)
    assert status == 2 and re.search(cause, err), err
    for option in re.findall(r"--column \w+=(?:'[^']*'|[\w,]*\w)|--(?:day|format) \w+", err):
        _, _, err = run("convert", file, "out.json", *options, *shlex.split(option))
        assert not re.search(cause, err)


def table(folder, text, **options):
    return load(saved(folder, "t.csv", text.replace(" / ", "\n")), processors=4, **options)


def test_an_ordinary_tables_other_columns_stay_harmless(tmp_path):
    header = "id,time,after,Owner,e-mail,Status,Due date,Notes,Release,Setup time,Quantity,Constraint Type"
    header += ",Progress,Active"
    rest = "Ann,ann@example.org,open,2027-01-05,see 3,v2,0,1,As Soon As Possible,started,3"
    assert js.solve(table(tmp_path, f"{header} / a,2,,{rest} / b,3,a,{rest}").problem).makespan == 5


def test_a_jobs_due_time_counts_once():
    problem = js.read(FOLDER / "doubts/due_per_row.csv")
    assert js.solve(problem, objective="tardiness", generations=1).objective == 13


def test_numbers_as_tags_follow_their_samples():
    problem = js.read(FOLDER / "doubts/nf_numtag.txt", edges=FOLDER / "doubts/dag.dot", processors=2)
    assert sorted(problem.edges.tolist()) == [[0, 3], [1, 2]]


def test_people_may_work_part_time_or_in_crews_and_materials_are_no_people(tmp_path):
    text = 'id,time,Resource Names / a,4,"Ann[50%],Sand[2 t]" / b,4,"ann[50%],Sand[1 t]" / c,1,Crew[300%]'
    problem = table(tmp_path, f"{text} / d,2,Crew / e,1,n/a / f,1,N/A").problem
    assert ({name: float(size) for name, size in problem.pools.items()}) == {"Ann": 1, "Crew": 3}
    assert js.solve(problem, generations=2).makespan == 4


@pytest.mark.parametrize(
    ("cells", "left"),
    [("100% 25% 0%", [0, 3, 4]), ("1 0.25 0", [0, 3, 4]), ("yes no no", [0, 4, 4]), ("100 100 100", [4] * 3)],
)
def test_only_the_work_that_is_left_is_planned(tmp_path, cells, left):
    text = "id,time,% Complete / a,4,{} / b,4,{} / c,4,{}".format(*cells.split())
    assert table(tmp_path, text).problem.times[:, 0].tolist() == left


def test_days_beside_hours_need_their_length_unless_a_clock_wrote_them(tmp_path):
    text = "task,time / a,1 wk / b,2d 4h"
    with pytest.raises(js.InputError, match=r"line 2.*--day 24h, or --day 8h"):
        table(tmp_path, text)
    for day, hours in ("8h", [40, 20]), ("24h", [168, 52]):
        assert (table(tmp_path, text, day=day).problem.times[:, 0] / HOUR).tolist() == hours
    assert table(tmp_path, "task,time / a,1-02:00:00 / b,4h").problem.times[0, 0] == 26 * HOUR


def test_a_deadline_counts_in_the_files_working_days(run):
    file = FOLDER / "doubts/compound.csv"
    assert run("solve", file, "--processors", 1, "--deadline", "5.5 days")[0] == 0
    assert run("solve", file, "--processors", 1, "--deadline", "1 week")[0] == 2
