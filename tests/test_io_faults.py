"""Small files of the kinds that people have, each with a right value that was worked out apart from us."""

import json
import pathlib

import numpy as np
import pytest
from reference import brute_force
from samples import edges_by_name

import jaxsched as js
from jaxsched._io.reading import load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FOLDER = pathlib.Path(__file__).parent / "faults"
CASES = {case["file"]: case for case in json.loads((FOLDER / "files/cases.json").read_text())}


@pytest.mark.parametrize("name", CASES)
def test_the_counts_and_the_optimum(run, name):
    case = CASES[name]
    arguments = [FOLDER / "files" / word if "." in word else word for word in case["args"]]
    status, out, err = run("convert", FOLDER / "files" / name, "out.json", *arguments)
    if "refuse" in case:
        assert status == 2
        assert case["refuse"] in err.partition(name)[2]
        return
    assert status == 0, err
    assert "\nread " in out
    problem = js.read("out.json")
    assert (len(problem.times), len(problem.edges)) == (case["tasks"], case["edges"])
    assert brute_force(problem) == pytest.approx(case["makespan"])


def misread(name, **options):
    options = {
        key: FOLDER / "misread" / value if isinstance(value, str) else value for key, value in options.items()
    }
    return load(FOLDER / "misread" / name, processors_needed=False, **options)


def seconds(loaded):
    return (loaded.problem.times * loaded.workflow.seconds_per_unit).tolist()


@pytest.mark.parametrize("name", ["times_due.csv", "times_mem.csv", "times_no.csv"])
def test_a_column_with_a_meaning_is_no_processor(name):
    problem = misread(name).problem
    assert (problem.task_names, problem.processor_names) == (("a", "b"), ("cpu", "gpu"))
    assert problem.times.tolist() == [[20, 10], [10, 30]]


@pytest.mark.parametrize(
    ("name", "times", "edges"),
    [
        ("elapsed.csv", [[200], [300]], {}),
        ("times_deps.csv", [[2, 1], [1, 3]], {"a b": 0}),
        ("parent_and_deps.csv", [[2], [1]], {"a b": 0}),
        ("est_cost.csv", [[7200], [10800]], {"a b": 0}),
        ("unit_weeks.csv", [[2 * 604800], [3 * 604800]], {"a b": 0}),
        ("unit_msec.csv", [[0.002], [0.003]], {"a b": 0}),
        ("times_units.csv", [[120, 30], [60, 90]], {}),
        ("cellunits.csv", [[120], [3600]], {"a b": 0}),
        ("hms.csv", [[120], [3600]], {"a b": 0}),
        ("csv_megabits.csv", [[2], [1]], {"a b": 1e8}),
        ("subtotal.csv", [[2], [4], [1]], {"a b": 0, "b c": 0}),
        ("total_avg.csv", [[2], [4]], {"a b": 0}),
        ("dep_unnamed.csv", [[2], [1], [1]], {"a c": 0, "b c": 0}),
        ("nextflow_raw_trace.txt", [[60], [2]], {}),
        ("dot_node_list.dot", [[10], [1], [1], [1], [1]], {"a c": 0, "b c": 0, "c d": 0, "c e": 0}),
        ("dot_node_list_attr.dot", [[50], [50], [1]], {"a c": 0, "b c": 0}),
        ("dot_subgraph_reopened.dot", [[1]] * 4, {"start end": 0, "a end": 0, "b end": 0}),
        ("dot_subgraph_default_reopened.dot", [[50], [50]], {"a b": 0}),
        ("dot_strict_default.dot", [[1], [1]], {"a b": 500}),
        ("dot_canon_empty.dot", [[2], [3], [1]], {"a b": 0, "b c": 5}),
        ("dot_minimal.dot", [[1], [2]], {"a b": 0}),
        ("gxl_edge_default.gxl", [[2], [3]], {"a b": 40}),
        ("dax_implied_edge.xml", [[100], [100], [1]], {"a b": 10, "b c": 0}),
        ("dax_no_size.xml", [[5], [7]], {"a b": 0}),
        ("dax_runtime_on_executable.xml", [[5], [5]], {"a b": 0}),
        ("wf14_same_name_other_path.json", [[1], [1]], {"a b": 5_000_000_010}),
        ("wf14_parents_by_id.json", [[1], [2]], {"split merge": 0}),
        ("saga_null_self_link.json", [[3, 1.5], [2, 1]], {"a b": 4}),
    ],
)
def test_times_in_seconds_and_edges(name, times, edges):
    loaded = misread(name)
    np.testing.assert_allclose(seconds(loaded), times)
    assert {" ".join(pair): data for pair, data in edges_by_name(loaded.problem).items()} == edges


def test_a_first_row_is_no_header_unless_it_gives_the_shape():
    assert seconds(misread("etc_first_row_as_header.txt")) == [[3, 2, 5], [4, 6, 1], [7, 8, 9]]


def test_what_tasks_need():
    assert misread("elapsed.csv").workflow.cores.tolist() == [4, 8]
    assert misread("times_mem.csv").workflow.memory.tolist() == [2e9, 4e9]
    assert misread("times_due.csv").problem.due.tolist() == [5, 8]


def test_the_profiles_of_a_dax():
    workflow = misread("dax_memory_profile.xml").workflow
    assert (workflow.cores.tolist(), workflow.memory.tolist()) == ([16, 1], [64e9, 0])
    with pytest.raises(js.InputError, match=r"'a'.*16 cores"):
        misread("dax_memory_profile.xml", platform="small_and_large.toml")


def test_a_rule_finds_the_category_in_the_execution():
    assert misread("wf15_category.json", platform="train_only_large.toml").problem.times.tolist() == [
        [np.inf, 10],
        [1, 2],
    ]


def test_sagas_null_leaves_the_other_links_alone():
    assert misread("saga_null_self_link.json").problem.bandwidth[0, 1] == 10


def test_the_unit_of_a_list_of_edges():
    problem = misread("csv_two_tasks.csv", edges="csv_edges_gb.csv", processors=2).problem
    assert (problem.data.tolist(), problem.bandwidth[0, 1]) == ([5e9], 125e6)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("dot_hyphen.dot", "'fetch-data' .* needs quotes"),
        ("dot_size_beside_time.dot", "'b' has a time, but others only a size"),
        ("gxl_nested.gxl", "nested graph"),
        ("etc_trunc2.txt", "promise 5 tasks where 3 follow"),
    ],
)
def test_a_refusal_names_the_cause(name, cause):
    with pytest.raises(js.InputError, match=cause):
        misread(name)
