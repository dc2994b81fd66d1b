"""The plain-text formats of benchmarks: each is told from the others, and read as its authors mean it."""

import csv

import numpy as np
import pytest
from samples import OTHERS, edges_by_name, saved

import jaxsched as js
from jaxsched._io.reading import load

INF = np.inf
SHOP = [[3, INF, INF], [INF, 2, INF], [INF, INF, 5], [INF, INF, 4], [1, INF, INF], [INF, 6, INF]]


@pytest.mark.parametrize(
    ("text", "format", "times"),
    [
        (OTHERS["shop.txt"], "jobshop", SHOP),
        ("instance x\n+++++\nA 2x3 shop, by us\n2 3\n1 3 2 2 3 5\n3 4 1 1 2 6\n+++++\n", "jobshop", SHOP),
        (
            "Nb of jobs, Nb of Machines, Seed\n2 3 840612802\nTimes\n3 2 5\n4 1 6\nMachines\n1 2 3\n3 1 2\n",
            "jobshop",
            SHOP,
        ),
        (OTHERS["shop.fjs"], "fjs", [[3, INF, 5], [INF, 2, INF], [INF, INF, 4]]),
        ("2\t2\n1\t1 0 3\n1\t2 1 4 0 5\n", "fjs", [[3, INF], [5, 4]]),
        (OTHERS["identical.txt"], "identical", [[7, 7], [5.5, 5.5], [4, 4]]),
        ("3\n2\n7\n5\n4\n", "identical", [[7, 7], [5, 5], [4, 4]]),
        ("2 3\n7 5 4\n", "identical", [[7, 7], [5, 5], [4, 4]]),
        ("3 2\n7\n5\n4\n", "identical", [[7, 7], [5, 5], [4, 4]]),
        ("2\n7 5\n", "identical", [[7], [5]]),
        ("2 2\n1 5 2 6\n", "etc", [[1, 5], [2, 6]]),
        ("1 2 1 4\n1 1 2 5\n", "etc", [[1, 2, 1, 4], [1, 1, 2, 5]]),
        ("1 2\n3 4\n5 6\n", "etc", [[1, 2], [3, 4], [5, 6]]),
        (OTHERS["durations.json"], "test-durations", [[1.5], [2]]),
        ('[["a", 1.5], ["b", 2]]', "test-durations", [[1.5], [2]]),
        (OTHERS["graph.tgff"], "tgff", [[INF, 4], [2, 3]]),
    ],
)
def test_each_is_recognised_without_a_suffix(tmp_path, text, format, times):
    loaded = load(saved(tmp_path, "file", text), processors_needed=False)
    assert (loaded.format, loaded.problem.times.tolist()) == (format, times)


def test_numbers_without_counts_may_be_a_matrix_or_a_list(tmp_path):
    path = saved(tmp_path, "times.txt", "7\n5\n4\n9\n")
    with pytest.raises(js.InputError, match=r"--format etc.*--format identical"):
        js.read(path, processors=2)
    assert js.read(path, processors=2, format="etc").times.tolist() == [[7, 5], [4, 9]]
    assert js.read(path, processors=2, format="identical").times[:, 1].tolist() == [7, 5, 4, 9]


def test_tgff_has_data_deadlines_and_several_graphs(tmp_path):
    text = OTHERS["graph.tgff"] + "@TASK_GRAPH 1 {\nTASK src TYPE 0\n}\n"
    problem = js.read(saved(tmp_path, "g.tgff", text))
    assert (edges_by_name(problem), problem.due.tolist()) == ({("0/src", "0/sink"): 4000}, [INF, 8, INF])


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("shop.txt", "2 3\n", "3 3\n", "3 lines must follow.* 2 do; is the file truncated"),
        ("shop.txt", " 1 6\n", "", "line 3 must hold pairs.*truncated"),
        ("shop.txt", "2 4 0", "3 4 0", "line 3 names machine 3, but they are 0 to 2"),
        ("shop.fjs", "2 3 1.5", "1 3", "line 3 follows the last job"),
        ("shop.fjs", "2 2 1 3", "3 2 1 3", "line 2 must hold a count of operations[^?]*$"),
        ("identical.txt", "5.5", "-5", "-5"),
        ("graph.tgff", "src TYPE 1", "src TYPE 7", "line 7: no table gives a time for type 7"),
        ("graph.tgff", "to sink TYPE 0", "to sink TYPE 1", "line 9: the table COMMUN_QUANT_0 has no type 1"),
        ("graph.tgff", "FROM", "BY", "line 9 must read 'ARC name FROM"),
        ("graph.tgff", "task_time", "power", "no column of the table PE_0"),
        ("graph.tgff", "1 1 4\n}", "1 1 4", "truncated"),
    ],
)
def test_faults(tmp_path, name, old, new, message):
    with pytest.raises(js.InputError, match=message):
        js.read(saved(tmp_path, name, OTHERS[name].replace(old, new, 1)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("notes.txt", "Dear all,\nthe plan, as promised, follows.\nBest\n"),
        ("package.json", '{"name": "x", "scripts": {"test": "y"}}'),
        ("list.json", "[1, 2"),
        ("ci.yml", "on: [push, pull_request]\njobs:\n  test: {a: 1, b: 2}\n"),
        ("plan.xml", "<Project><Task>a, b</Task>"),
        ("Snakefile", 'rule all:\n    input: "a", "b"\nrule c:\n    threads: 2\n'),
    ],
)
def test_an_unknown_format_is_called_so(tmp_path, name, text):
    with pytest.raises(js.InputError, match=r"not recognised.*we read xlsx, json, wfformat") as caught:
        js.read(saved(tmp_path, name, text), processors=2)
    assert "truncated" not in str(caught.value)


@pytest.mark.parametrize("folder", ["jobshop", "flexible-jobshop"])
def test_published_shops_agree_with_their_bounds(data, tmp_path, folder):
    """The longest job, and the work that a machine cannot pass on, are under the best makespan."""
    with (data / folder / "best.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        text = (data / folder / row["file"]).read_text()
        problem = js.read(saved(tmp_path, "no_suffix", text))
        jobs, machines = map(int, text.split()[:2])
        least = problem.times.min(axis=1)
        job = [int(name.split("/")[0]) for name in problem.task_names]
        bound = max(np.bincount(job, least).max(), least.sum() / machines)
        assert (len(problem.edges), problem.times.shape[1]) == (len(least) - jobs, machines)
        assert 0.2 * int(row["upper_bound"]) < bound <= int(row["upper_bound"]), row["file"]


def test_a_matrix_that_may_be_a_flexible_shop_says_how_to_choose(tmp_path):
    both = saved(tmp_path, "both", "2 4\n1 1 2 5\n1 1 3 6\n")
    with pytest.raises(js.InputError, match="--format etc or --format fjs"):
        js.read(both)
    assert js.read(both, format="etc").times.tolist() == [[1, 1, 2, 5], [1, 1, 3, 6]]
    assert js.read(both, format="fjs").times.tolist() == [[INF, 5, INF, INF], [INF, INF, 6, INF]]
    assert not load(saved(tmp_path, "matrix", "2 4\n1 1 2 5\n1 1 9 6\n")).workflow.warnings
