"""Which column of a table is what: read on evidence, refused in doubt, and never dropped in silence."""

import itertools
import shlex

import hypothesis
import networkx
import numpy as np
import pandas
import pytest
from hypothesis import strategies as st
from samples import saved

import jaxsched as js
from jaxsched._io.reading import load

INF = np.inf
PLATFORM = 'machines = [{name = "node", count = 2, speed = 2}, {name = "gpu", cores = 2}]'


@pytest.fixture
def table(tmp_path):
    """Loads a table whose lines are apart by " / "."""

    def read(text, platform=None, **options):
        path = saved(tmp_path, "t.csv", text.replace(" / ", "\n") + "\n")
        platform = platform and saved(tmp_path, "p.toml", platform)
        return load(path, processors_needed=False, platform=platform, **options)

    return read


def links(loaded):
    names = loaded.problem.task_names
    return {f"{names[u]}>{names[v]}" for u, v in loaded.problem.edges}


@pytest.mark.parametrize(
    "header",
    [
        *("Order,ProcessingTime,Weight", "Recipe,baking time,trays", "item,est_hours,profit", "job,pj,dj"),
        *("Activity,Expected Time,Crash Time", "Vorgang,Dauer,Kosten", "Step,Days to complete,Cost"),
        *("name,Sanding (min),Cost ($)", "test,elapsed,threads", "Process,Burst Time,Arrival Time"),
        *("job,Duration,Waiting Time", "Task,Effort,Priority", "part,run time,time limit"),
    ],
)
def test_the_time_is_found_and_the_rest_is_no_processor(table, header):
    problem = table(f"{header} / a,3,70 / b,4,80", processors=80).problem
    assert (problem.task_names, problem.times.tolist()) == (("a", "b"), [[3] * 80, [4] * 80])


@pytest.mark.parametrize(
    "header",
    [
        "task,cpu time,gpu time",
        "job,time on M1,time on M2",
        "task,host,device",
        "task,fast,slow",
        "x,Machine A,Machine D",
    ],
)
def test_processors_keep_their_names(table, header):
    problem = table(f"{header} / a,3,70 / b,4,80").problem
    assert (problem.processor_names, problem.times.tolist()) == (
        tuple(header.split(",")[1:]),
        [[3, 70], [4, 80]],
    )


@pytest.mark.parametrize(
    "text",
    [
        "job,prep time,cook time / a,3,7 / b,4,8",
        "job,foo,weight / a,3,7 / b,4,8",
        "job,foo,bar,priority / a,3,7,1 / b,4,8,1",
        "job,p,d / a,3,7 / b,4,8",
        "Activity,a,m,b / a,3,7,9 / b,4,8,9",
        "Task,Best case (d),Worst case (d) / a,3,7 / b,4,8",
        "task,test,prod / a,3,7 / b,4,8",
        "Task,Planned time,Estimated duration / a,3,7 / b,4,8",
    ],
)
def test_in_doubt_the_options_that_the_refusal_names_settle_it(run, tmp_path, text):
    saved(tmp_path, "t.csv", text.replace(" / ", "\n"))
    status, _, err = run("info", "t.csv")
    assert status == 2
    as_list, as_matrix = (
        shlex.split(part.partition(", or ")[0]) for part in err.partition(". If")[0].split("as in ")[1:]
    )
    assert run("convert", "t.csv", "list.json", "--processors", 1, *as_list)[0] == 0
    assert js.read("list.json").times.tolist() == [[3], [4]]
    assert run("convert", "t.csv", "matrix.json", *as_matrix)[0] == 0
    assert js.read("matrix.json").times[:, :2].tolist() == [[3, 7], [4, 8]]


def test_columns_can_be_named(table):
    text = "Report,, / Was,Wie lang,Nach,Wer,duration / a,3,,Ann,9 / b,4,a,Bob,9"
    loaded = table(
        text, columns={"task": "was", "duration": "Wie lang", "depends on": "Nach", "machine": "Wer"}
    )
    assert (loaded.problem.times.tolist(), links(loaded)) == ([[3, INF], [INF, 4]], {"a>b"})
    assert "1 column of numbers not used: 'duration'" in loaded.workflow.reading[-1]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"time": "Hours"}, "no column 'Hours'; line 1 has 'task', 'x', 'y'"),
        ({"colour": "x"}, "role 'colour'; the roles are task, time"),
        ({"time": "x,y"}, "only one can be"),
        ({"time": "x", "due": "x"}, "both as time and as due"),
        ({"time": "x", "processors": "y"}, "not both"),
        ("time=x", "must read like"),
    ],
)
def test_a_wrong_naming(table, columns, message):
    with pytest.raises(js.InputError, match=message):
        table("task,x,y / a,1,2", columns=columns)


@pytest.mark.parametrize(
    ("header", "cells", "times", "seconds"),
    [
        ("duration", ("5d", "2 days?"), [5, 2], 86400),
        ("duration", ("12 hrs", "0"), [12, 0], 3600),
        ("duration", ("46m 35s", "252ms"), [2795, 0.252], 1),
        ("duration", ("1-02:00:00", "01:02.50"), [93600, 62.5], 1),
        ("duration", ("0 days 00:02:00", "PT1H30M"), [120, 5400], 1),
        ("duration", ('"1,5 h"', "1h30min"), [5400, 5400], 1),
        ("duration (h)", ("90 min", "2"), [1.5, 2], 3600),
        ("duration (h:mm)", ("1:30", "0:15"), [1.5, 0.25], 3600),
        ("duration [mm:ss]", ("1:30", "0:15"), [1.5, 0.25], 60),
        ("duration (m)", ("2", "3"), [2, 3], 60),
        ("Duration in working days", ("2", "3"), [2, 3], 86400),
        ("runtime_ms", ("2", "3"), [2, 3], 1e-3),
    ],
)
def test_times_and_their_unit(table, header, cells, times, seconds):
    loaded = table("task,{} / a,{} / b,{}".format(header, *cells))
    assert loaded.problem.times[:, 0] == pytest.approx(times)
    assert loaded.workflow.seconds_per_unit == seconds


def test_sizes(table):
    workflow = table("task,time,mem_mb,data,after / a,1,500,8 Mb, / b,1,16G,2 kB,a / c,1,6 gb,,b").workflow
    assert workflow.memory.tolist() == [5e8, 2**34, 6e9]
    assert [data for *_, data in workflow.edges] == [1e6, 2000]


def test_bytes_move_at_the_usual_rate_in_any_unit_of_time(table):
    loaded = table("task,time (min),data (GB),after / a,1,15, / b,1,,a", processors=2)
    assert loaded.problem.data[0] / loaded.problem.bandwidth[0, 1] == 2
    assert not loaded.in_seconds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task,duration (sprints) / a,1", "unknown unit 'sprints'"),
        ("task,duration / a,2 fortnights", "line 2.*'2 fortnights'"),
        ("task,duration / a,1:30", "h:mm:ss"),
        ("task,duration / a,2 h / b,30", "line 3.*has no unit"),
        ("task,duration / a,-2 h", "negative"),
        ("task,cpu (min),gpu (ticks) / a,1,2", "'gpu .ticks.' needs a unit"),
        ("task,duration,memory (pages) / a,1,2", "unknown unit 'pages'"),
        ("task,duration,memory / a,1,4Gc", "'4Gc'"),
        ("job,Bearbeitung,due date / a,3,7", "time=Bearbeitung, or .* processors=Bearbeitung"),
        ("task,Cost ($),after / a,1, / b,2,a", "no column for run times"),
        ("id,time,preds / 1,1, / 2,1,1FS + 2 days", "lag of the link from '1' to '2'.*--unit"),
        ("id,time,preds / 1,1 h, / 2,1 min,1FS+2", "needs a unit"),
        ("id,time,preds,link type / 1,1,,FS / 2,1,1,soon", "line 3.*'soon'"),
        ('id,time,preds / 1,1, / 2,1,"1,..."', "cut short"),
        ("id,time,preds / 1,1, / 2,1, / 3,1,1-2", "unknown task '1-2'"),
        ("id,time,preds / build,1, / ship,1,build 2", "unknown task 'build 2'"),
        ("id,time,parent,preds / p,1,, / a,2,p, / b,3,p,a", "predecessors=parent or --column parent=parent"),
        ("id,time,outline level,preds / 1,,1, / 2,2,2,1", "its own heading"),
        ("job,op,machine,time / 1,1,saw,3 / 1,1,saw,4", "line 3 repeats the task name '1/1'"),
        ("id,time,Summary / 1,5,Yes / 2,5,No", "export 'Outline Level'"),
        ("name,time,after / a,1, / b,1,1", "number of a row"),
        ("sample,reads,size_gb / a,30,5", "not clear"),
        ("id,time,outline level / 1,5, / 2,5,2", "line 2, column 'outline level' is empty"),
        ("job,time / a,3 / a,4", "line 3 repeats"),
    ],
)
def test_what_we_cannot_hold_is_refused_by_name(table, text, message):
    with pytest.raises(js.InputError, match=message):
        table(text)


@pytest.mark.parametrize("none", ["NA", "--", "0", "\u2014", "nil", "N/A", "[]", "#N/A"])
@pytest.mark.parametrize("both", ["1;2", "1FS 2fs", "1 and 2", "1FS+0d;2: FS", "\"['1', '2']\"", "1,2"])
def test_ways_to_list_predecessors(table, none, both):
    assert links(table(f"ID,Time,Preceded by / 1,1,{none} / 2,1,{none} / 3,1,{both}")) == {"1>3", "2>3"}


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("id,time,children / 1,1,2 / 2,1,0 / 3,1,0", set()),
        ("id,time,children / 1,1,2;3 / 2,1, / 3,1,", {"1>2", "1>3"}),
        (",time,after,batch,relation / 1,1,,7,own / 2,1,1,7,other / 3,1,,8,", {"1>2"}),
        ("id,time,level / 1,1,1 / 2,1,2 / 3,5,1", set()),
        ("id,time / fetch,1 / sum,1 / pack,2", set()),
    ],
)
def test_a_name_alone_does_not_change_what_a_plain_list_says(table, text, edges):
    loaded = table(text)
    assert (len(loaded.problem.times), links(loaded)) == (3, edges)


def test_0_is_a_task_where_there_is_one(table):
    assert links(table("id,time,after / 0,1, / 1,1,0")) == {"0>1"}


def test_every_column_of_links_counts(table):
    text = "task,time,Blocked by,Blocked by,pred3,Successors / a,1,,,,b / b,1,,,, / c,1,,,, / d,1,a,b,c,"
    assert links(table(text)) == {"a>b", "a>d", "b>d", "c>d"}


OUTLINE = "1,{},5, / 2,{},2, / 3,{},3,2 / 4,{},1, / 5,{},6,1 / 6,{},6, / 7,{},2, / 8,{},4,7"


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Outline Level", "1 2 2 2 1 2 3 3"),
        ("Level", "0 1 1 1 0 1 2 2"),
        ("WBS", "1.0 1.1 1.2 1.3 2.0 2.1 2.1.1 2.1.2"),
        ("Parent ID", "- 1 1 1 - 5 6 6"),
    ],
)
def test_a_link_between_headings_joins_the_last_tasks_to_the_first(table, header, cells):
    loaded = table(f"ID,{header},Duration,Predecessors / {OUTLINE.format(*cells.split())}")
    assert (loaded.problem.task_names, links(loaded)) == (tuple("23478"), {"2>3", "3>7", "4>7", "7>8"})


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("ID,Name,Time,After / 1,Phase,7 d, / 2,   a,3 d, / 3,   b,4 d,2 / 4,c,1 d,1", {"2>3", "3>4"}),
        ("ID,Time,After / 1,7, / 1.1,3, / 1.2,4,1.1 / 2,1,1", {"1.1>1.2", "1.2>2"}),
    ],
)
def test_an_outline_may_show_in_the_names(table, text, edges):
    loaded = table(text)
    assert (loaded.problem.times[:, 0].tolist(), links(loaded)) == ([3, 4, 1], edges)


def test_codes_that_tasks_share_are_no_outline(table):
    assert links(table("id,WBS Code,time,after / a,P.1,1, / b,P.1.1,1,a / c,P.1,1,b")) == {"a>b", "b>c"}


def test_the_level_of_a_graph_is_no_outline(table):
    assert links(table("task,level,time,after / a,0,1, / b,1,1,a / c,2,1,b")) == {"a>b", "b>c"}


@hypothesis.given(st.lists(st.integers(0, 2), min_size=2, max_size=9), st.randoms(use_true_random=False))
def test_an_outline_orders_its_tasks_as_links_between_all_of_them_would(tmp_path_factory, levels, random):
    count = len(levels)
    inside = [
        [*itertools.takewhile(lambda at, top=top: levels[at] > levels[top], range(top + 1, count))]
        for top in range(count)
    ]
    leaves = [[at for at in (top, *inside[top]) if not inside[at]] for top in range(count)]
    pairs = [
        (u, v)
        for u, v in itertools.combinations(range(count), 2)
        if v not in inside[u] and random.random() < 0.3
    ]
    rows = [f"t{v},1,{levels[v]},{' '.join(f't{u}' for u, w in pairs if w == v)}" for v in range(count)]
    path = saved(tmp_path_factory.getbasetemp(), "o.csv", "\n".join(["task,time,outline level,after", *rows]))
    closure = networkx.transitive_closure
    found = js.to_networkx(load(path, processors=1).problem)
    wanted = networkx.DiGraph((f"t{a}", f"t{b}") for u, v in pairs for a in leaves[u] for b in leaves[v])
    assert set(closure(found).edges) == set(closure(wanted).edges)


@pytest.mark.parametrize(
    ("rest", "names"),
    [
        (",Phase 1 total,6, / 3,c,1,2 / ,Grand total,7,", "123"),
        (",,6,", "12"),
        (",Total,,", "12"),
        ("9,Mean,3,", "12"),
        ("3,sum,6,1;2", "123"),
        (" /  / Resources / ID,Name,Role,e-mail,Phone / 0,Ann,boss,,", "12"),
        ("ID,Name,Duration,Predecessors / 3,c,1,2", "123"),
    ],
)
def test_rows_that_are_no_tasks(table, rest, names):
    assert table(f"ID,Name,Duration,Predecessors / 1,a,2, / 2,b,4,1 / {rest}").problem.task_names == tuple(
        names
    )


def test_operations_go_by_their_number_and_may_have_choices(table):
    loaded = table("Order,Op,Work centre,Minutes / x,20,M10,3 / x,10,M2,4 / x,10,M10,5 / y,10,M2;M10,6")
    assert (loaded.problem.processor_names, links(loaded)) == (("M2", "M10"), {"x/10>x/20"})
    assert loaded.problem.times.tolist() == [[INF, 3], [4, 5], [6, 6]]


def test_without_numbers_operations_go_by_their_rows(table):
    assert links(table("job,machine,time / x,saw,1 / y,saw,1 / x,drill,1")) == {"x/1>x/2"}
    assert links(table("job,task,M1,M2 / x,saw,1,2 / x,drill,1, / y,saw,1,2")) == {"x/saw>x/drill"}


def test_a_fixed_machine(table):
    text = "task,time,machine / a,4,gpu / b,6,Node / c,8,"
    assert table(text, processors=3).problem.times.tolist() == [[4, INF, INF], [INF, 6, INF], [8, 8, 8]]
    assert table(text, PLATFORM).problem.times.tolist() == [[INF, INF, 4, 4], [3, 3, INF, INF], [4, 4, 8, 8]]
    assert table(text, processors=1, columns={"ignore": "machine"}).problem.times.tolist() == [[4], [6], [8]]
    with pytest.raises(js.InputError, match=r"names 2 machines.*ignore=machine"):
        table(text, processors=1)
    with pytest.raises(js.InputError, match="'tpu', which is none of the platform's"):
        table(text.replace("gpu", "tpu"), PLATFORM)


def test_the_columns_may_be_the_platforms_machines(table):
    assert table("task,GPU (min),node (min) / a,1,2", PLATFORM).problem.times.tolist() == [[120, 120, 60, 60]]
    assert table("task,time,gpu / a,8,1", PLATFORM).problem.times.tolist() == [[4, 4, 8, 8]]
    with pytest.raises(js.InputError, match="'tpu' is none of the platform's machines"):
        table("task,gpu,tpu / a,1,2", PLATFORM)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("task,time,priority,after / a,1,2, / b,1,3,a", "not used: 'priority'"),
        ("task,time,cpu,after / a,1,95, / b,1,3,a", "not used: 'cpu'"),
    ],
)
def test_the_summary_names_numbers_that_are_not_used(table, text, note):
    assert note in table(text, processors=2).workflow.reading[-1]


def test_a_pandas_table_is_read_without_a_word_on_its_index():
    frame = pandas.DataFrame({"task": ["a", "b"], "guess": [2, 3], "after": [[], ["a"]]})
    loaded = load(frame, processors=1, columns={"time": "guess"})
    assert (loaded.problem.times.tolist(), links(loaded), loaded.workflow.warnings) == (
        [[2], [3]],
        {"a>b"},
        [],
    )


def test_the_summary_says_how_the_table_was_read(run, tmp_path):
    saved(tmp_path, "t.csv", "ID,Name,Days,Predecessors\n1,a,2,\n2,b,3,1\n")
    _, out, err = run("info", "t.csv")
    assert "run times from 'Days', in days of 8 hours\n" in out
    assert "names from 'ID'" in out and "dependencies from 'Predecessors'" in out and "not read" not in out
    assert not err
    saved(tmp_path, "t.csv", "task,cpu (s),gpu (s)\na,1,2\n")
    assert "run times on the processors 'cpu (s)', 'gpu (s)', in seconds\n" in run("info", "t.csv")[1]


def test_in_an_edge_matrix_with_minus_1_a_0_is_an_edge(table, tmp_path):
    edges = saved(tmp_path, "e.csv", "0,0,5\n-1,0,-1\n-1,-1,0\n")
    assert links(table("task,time / a,1 / b,1 / c,1", edges=edges)) == {"a>b", "a>c"}


def test_a_nextflow_trace(table):
    text = (
        "name,status,cpus,memory,time,realtime,peak_rss / W:TRIM (s),CACHED,2,6 GB,4h,1m 2s,1 GB / "
        "W:TRIM (s),COMPLETED,4,-,4h,3s,1 GB"
    )
    loaded = table(
        text, PLATFORM.replace("speed = 2", "cores = 4") + '\ntasks = [{name = "TRIM", only = "node"}]'
    )
    assert loaded.problem.task_names == ("W:TRIM (s) #1", "W:TRIM (s) #2")
    assert loaded.problem.times[:, [0, -1]].tolist() == [[62, INF], [3, INF]]
    assert (loaded.workflow.cores.tolist(), loaded.workflow.memory.tolist()) == ([2, 4], [6 * 2**30, 2**30])


def test_dependencies_may_be_added_to_a_trace(table):
    assert links(table("name,status,realtime,after / a,CACHED,1s, / b,CACHED,1s,a")) == {"a>b"}


def test_slurms_accounts(table):
    text = "JobID|Elapsed|AllocCPUS|ReqMem / 7|00:14:02|4|16G / 7.batch|00:14:02|4| / 8|1-00:00:01|8|500M"
    workflow = table(text).workflow
    assert (workflow.times.tolist(), workflow.cores.tolist()) == ([842, 86401], [4, 8])
    assert workflow.memory.tolist() == [2**34, 500 * 2**20]


def test_a_real_nextflow_trace(data):
    workflow = load(data / "runs/chipseq/execution_trace.txt", processors=1).workflow
    assert len(workflow.times) == 258
    assert "17 rows" in workflow.warnings[0]


WORDS = "task job op time cost after parent machine level wbs due data mem cores lag cpu gpu realtime status"
CELLS = [
    "",
    "a",
    "b",
    "1",
    "2",
    "1.1",
    "0",
    "-1",
    "2 h",
    "1:30",
    "1FS",
    "a;b",
    "Total",
    "1 GB",
    "CACHED",
    "gpu",
]


@hypothesis.settings(max_examples=300)
@hypothesis.given(
    st.lists(st.sampled_from([*WORDS.split(), "", "x (h)", "data (ells)"]), min_size=1, max_size=5),
    st.lists(st.lists(st.sampled_from(CELLS), min_size=5, max_size=5), max_size=4),
    st.sampled_from([None, 2]),
)
def test_any_table_gives_a_problem_or_our_error(tmp_path_factory, header, rows, processors):
    text = "".join(",".join(row[: len(header)]) + "\n" for row in [header, *rows])
    path = saved(tmp_path_factory.getbasetemp(), "any.csv", text)
    try:
        problem = load(path, processors=processors, processors_needed=False).problem
    except js.InputError as error:
        assert "any.csv" in str(error)
    else:
        assert 0 < len(problem.times) <= len(rows) + 1
