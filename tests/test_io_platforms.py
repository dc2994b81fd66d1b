"""Platform files, against times worked out by hand."""

import numpy as np
import pytest
from samples import GRAPHS, PLATFORM, TIME_TABLE, saved

import jaxsched as js

inf = np.inf
READS_INPUTS = """<adag>
<job id="a" name="align" runtime="4">
  <uses file="x.fits" link="input" size="100"/><uses file="y.fits" link="input" size="60"/>
  <uses file="ref.db" link="input" size="10"/><uses file="out" link="output" size="999"/>
</job>
<job id="b" name="merge" runtime="4"><uses file="out" link="input" size="999"/></job>
<child ref="b"><parent ref="a"/></child>
</adag>"""


def on(tmp_path, platform, workflow=GRAPHS["wfformat.json"]):
    return js.read(saved(tmp_path, "workflow", workflow), platform=saved(tmp_path, "p.toml", platform))


def test_machines_cores_and_rules(tmp_path):
    problem = on(tmp_path, PLATFORM)
    assert problem.processor_names == ("node-0/0", "node-0/1", "node-1/0", "node-1/1", "gpu")
    assert (problem.machine_names, problem.machine.tolist()) == (("node-0", "node-1", "gpu"), [0, 0, 1, 1, 2])
    assert problem.times[0].tolist() == [2, 2, 2, 2, 61]
    assert problem.times[2].tolist() == pytest.approx([inf, inf, inf, inf, 72.0025])


def test_links_and_free_exchange_within_a_machine(tmp_path):
    problem = on(tmp_path, PLATFORM + '[[links]]\nfrom = "gpu"\nto = "node-0"\nbandwidth = 0\nlatency = 9')
    assert problem.bandwidth[0, 1:].tolist() == [inf, 10, 10, 10]
    assert problem.bandwidth[4, :4].tolist() == [0, 0, 2000, 2000]
    assert problem.bandwidth[2, 4] == 2000
    assert problem.latency[0, 1:].tolist() == [0, 0.5, 0.5, 0.5]


def test_a_task_is_kept_from_a_machine_with_too_little_memory(tmp_path):
    needy = GRAPHS["wfformat.json"].replace(
        '"runtimeInSeconds": 3.5', '"runtimeInSeconds": 3.5, "memoryInBytes": 9e9'
    )
    assert np.isinf(on(tmp_path, PLATFORM, needy).times[1]).tolist() == [True] * 4 + [False]
    with pytest.raises(js.InputError, match="task 'left' needs 9 GB of memory"):
        on(tmp_path, '[[machines]]\nname = "small"\nmemory = "8 GiB"', needy)


def test_a_task_list_brings_its_units(tmp_path):
    tasks = "task,duration (min),memory (GB),after\na,2,9,\nb,1,,a\n"
    platform = '[[machines]]\nname = "small"\nmemory = "8 GB"\n[[machines]]\nname = "large"'
    assert on(tmp_path, platform, tasks).times.tolist() == [[inf, 120], [60, 60]]


def test_inputs_take_time_to_fetch_from_where_they_lie(tmp_path):
    platform = """
        bandwidth = 10
        latency = 1
        machines = [{name = "store", cores = 0}, {name = "near"}, {name = "far"}, {name = "cut"}]
        links = [{between = ["store", "far"], bandwidth = 2}, {between = ["store", "cut"], bandwidth = 0}]
        inputs = [{at = "far"}, {files = "*.fits", at = "store"}]
    """
    problem = on(tmp_path, platform, READS_INPUTS)
    assert problem.processor_names == ("near", "far", "cut")
    assert problem.release[:, :2].tolist() == [[1 + 160 / 10, 1 + 160 / 2], [0, 0]]
    assert problem.times[:, 2].tolist() == [inf, 4]


def test_a_pattern_may_fit_the_kind_of_a_task_and_one_that_fits_nothing_warns(tmp_path):
    platform = (
        'machines = [{name = "m"}]\ntasks = [{name = "merge", speed = 4}, {name = "trian*", speed = 9}]'
    )
    with pytest.warns(UserWarning, match=r"no task matches .*'trian\*'"):
        assert on(tmp_path, platform, READS_INPUTS).times.tolist() == [[4], [1]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cores", "core", "unknown key 'core': did you mean 'cores'"),
        ('"80 bit/s"', '"80 MB"', "bandwidth of the platform is '80 MB'"),
        ('"node-1"', '"node-2"', "unknown machine 'node-2'"),
        ('name = "gpu"', 'name = "node-0"', "repeats the machine name 'node-0'"),
        ("speed = 2", "speed = 0", "speed of machine 'gpu' is 0"),
        ("count = 2", "count = 1.5", "whole number"),
        ("count = 2", "count = 999999999999", "limit of 4,096"),
        ("count = 2", "count = ", "line 6"),
        ("[[links]]", "[links]", "two brackets"),
        ("between", "from", "needs either between"),
        ("latency", "version = 6\nlatency", "format version 6"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    with pytest.raises(js.InputError, match=f"p.toml: .*{message}"):
        on(tmp_path, PLATFORM.replace(old, new, 1))


def test_a_platform_is_refused_where_it_would_be_ignored(tmp_path):
    with pytest.raises(js.InputError, match="takes no platform"):
        on(tmp_path, PLATFORM, TIME_TABLE.replace("gpu", "tpu"))
    with pytest.raises(js.InputError, match="give it alone"):
        js.read(tmp_path / "workflow", platform=tmp_path / "p.toml", processors=2)
