"""Pegasus and WfFormat, where their specifications say more than the usual files show."""

import itertools
import json

import hypothesis
import networkx
import pytest
from hypothesis import strategies as st
from samples import edges_by_name, saved

import jaxsched as js
from jaxsched._io.problems import file_flow
from jaxsched._io.reading import load

PEGASUS = """x-pegasus: {apiLang: python, createdOn: 2024-03-01}
pegasus: '5.0'
replicaCatalog:
  replicas: [{lfn: raw, metadata: {size: 9}}]
transformationCatalog:
  transformations:
  - name: crunch
    sites: [{name: local, profiles: {pegasus: {runtime: 7, memory: 2 GB}}}]
jobs:
- &job
  id: 1
  name: crunch
  uses: [{lfn: raw, type: input}, {lfn: mid, type: output, metadata: {size: 40}}]
- <<: *job
  id: 2
  profiles:
    env: {cores: 99}
    condor: {request_cpus: 4, request_memory: "ifthenelse(x, 1, 2)"}
    pegasus: {runtime: '3'}
  uses: [{lfn: mid, type: input}]
"""


def test_pegasus_takes_from_its_catalogues_what_a_job_does_not_say(tmp_path):
    loaded = load(saved(tmp_path, "w.yml", PEGASUS), processors=4)
    assert (loaded.problem.times[:, 0].tolist(), edges_by_name(loaded.problem)) == ([7, 3], {("1", "2"): 40})
    assert (loaded.workflow.cores.tolist(), loaded.workflow.memory.tolist()) == ([1, 4], [2e9, 2e9])
    assert loaded.workflow.inputs == [(0, "raw", 9)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("runtime: 7, ", "", "run time of job '1' on entry 1 of 'jobs' is missing"),
        ("id: 2", "id: 1", "entry 2 of 'jobs' repeats"),
        ("id: 2", "id: [2", "line 16: not valid YAML"),
        pytest.param("id: 2", "id: 0x" + "f" * 5000, "a thousand digits", id="long number"),
        ("03-01", "13-45", "not valid YAML"),
        ("'5.0'", "!!python/name:os.getcwd ''", "not valid YAML"),
        ("jobs:", "jobDependencies: [{id: 1, children: [3]}]\njobs:", "unknown task '3'"),
    ],
)
def test_faults_in_pegasus(tmp_path, old, new, message):
    with pytest.raises(js.InputError, match=message):
        js.read(saved(tmp_path, "w.yml", PEGASUS.replace(old, new)), processors=1)


PAIRS = st.lists(st.sampled_from(list(itertools.combinations(range(7), 2))), unique=True)


@hypothesis.given(PAIRS, PAIRS)
def test_a_file_implies_an_edge_just_where_no_path_is(stated, flows):
    flow, graph = file_flow.FileFlow(), networkx.DiGraph(stated)
    for task in range(7):
        graph.add_node(task)
        flow.add_task(1, "")
        flow.writes[task] = {f"file {task}": 1}
        flow.reads[task] = {f"file {u}": 1 for u, v in flows if v == task}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(file_flow, "_BATCH", 3)
        assert set(flow.implied(stated)) == {pair for pair in flows if not networkx.has_path(graph, *pair)}


def old_wfformat(tmp_path, *tasks):
    document = {"workflow": {"tasks": [task | {"runtime": 1} for task in tasks]}}
    return js.read(saved(tmp_path, "w.json", json.dumps(document)), processors=1)


def file(link, path, size):
    return {"name": "out", "link": link, "path": path, "size": size}


def test_a_file_that_was_only_moved_is_the_same_file(tmp_path):
    writer = {"name": "a", "files": [file("output", "/a", 5)]}
    reader = {"name": "b", "parents": ["a"], "files": [file("input", "/b", 5)]}
    assert edges_by_name(old_wfformat(tmp_path, writer, reader)) == {("a", "b"): 5}


def test_tasks_of_one_name_go_by_their_ids(tmp_path):
    problem = old_wfformat(tmp_path, {"name": "x", "id": "1", "children": ["2"]}, {"name": "x", "id": "2"})
    assert edges_by_name(problem) == {("1", "2"): 0}
