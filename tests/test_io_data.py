"""The public data sets are read with the counts that their own summaries give."""

import csv
import re

import pytest

import jaxsched as js
from jaxsched._io.reading import load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def rows(path):
    with path.open() as file:
        found = list(csv.DictReader(file))
    assert found
    return found


@pytest.mark.parametrize(
    ("summary", "tasks", "work"),
    [
        ("wfcommons/summary.csv", "tasks", "sum_runtime_s"),
        ("dax/summary.csv", "jobs", "sum_runtime_s"),
        ("dagbench/summary.csv", "tasks", None),
        ("sinnen/optimal.csv", "tasks", "total_sequential_time"),
    ],
)
def test_counts(data, summary, tasks, work):
    for row in rows(data / summary):
        problem = load((data / summary).parent / row["file"], processors_needed=False).problem
        assert problem.times.shape == (int(row[tasks]), int(row.get("processors", 1))), row["file"]
        assert len(problem.edges) == int(row["edges"]), row["file"]
        if work and row.get("negative_runtimes", "0") == "0":
            assert problem.times[:, 0].sum() == pytest.approx(float(row[work]), abs=0.01), row["file"]
        if "edges_without_shared_file" in row:
            assert (problem.data == 0).sum() >= int(row["edges_without_shared_file"])


def test_every_version_of_wfformat_gives_the_same_problem(data):
    name = "1000genome-chameleon-2ch-100k-001.json"
    problems = [js.read(data / f"wfcommons/v1.{minor}" / name, processors=1) for minor in range(6)]
    assert len({(tuple(sorted(p.times[:, 0])), tuple(sorted(p.data))) for p in problems}) == 1


def test_the_negative_values_of_epigenomics_are_counted(data):
    with pytest.warns(UserWarning, match="209 negative file sizes and 57 negative run times"):
        js.read(data / "dax/Epigenomics_997.xml", processors=2)


def test_stg_files_have_the_critical_path_that_they_state(data):
    for path in sorted(data.glob("stg/*0/*.stg"))[::10]:
        problem = js.read(path, processors=1)
        finish = problem.times[:, 0].copy()
        for parent, child in problem.edges:
            finish[child] = max(finish[child], finish[parent] + problem.times[child, 0])
        assert len(finish) == int(path.parent.name) + 2
        assert finish.max() == int(re.search(r"CP Length\s*:\s*(\d+)", path.read_text())[1])


def test_gxl_and_daggen_files_have_the_counts_that_they_state(data):
    for path in [*data.glob("sinnen/gxl/*"), *data.glob("daggen/*.dot")]:
        text, problem = path.read_text(), js.read(path, processors=1)
        assert len(problem.times) == int(re.search(r'(?:No of nodes">\s*<int>|daggen -n )(\d+)', text)[1])
        assert len(problem.edges) == text.count("<edge ") + text.count("->")


def test_etc_shapes(data):
    for path in data.glob("etc/*x*/*"):
        assert "{}x{}".format(*js.read(path).times.shape) == path.parent.name.split("_")[1]
    plain, headed = (js.read(data / f"etc/{name}/u_c_hihi.0") for name in ("braun_512x16", "header_variants"))
    assert (plain.times == headed.times).all()


@pytest.mark.parametrize("links", ["resource_BW", "resource_BW_startup"])
def test_the_heft_papers_tables_give_its_makespan(data, links):
    path = f"{data}/heft_peft/canonicalgraph_{{}}.csv".format
    problem = js.read(path("task_exe_time"), edges=path("task_connectivity"), bandwidth=path(links))
    assert js.heft(problem).makespan == 80
