"""Each thing that is not modelled is warned of where it matters, and only there."""

from samples import plan, saved

from jaxsched._cli.caveats import caveats
from jaxsched._io.reading import load

PLATFORM = 'bandwidth = 10\nmachines = [{name = "m", count = 2, cores = 2, memory = "10 GB"}]\n'


def warned(tmp_path, workflow, processor, start, platform=PLATFORM):
    loaded = load(saved(tmp_path, "workflow", workflow), platform=saved(tmp_path, "p.toml", platform))
    return "\n".join(caveats(loaded, plan(loaded.problem, processor, start)))


def test_tasks_that_used_more_cores_than_they_declare(tmp_path):
    tasks = "task_id\thash\tname\tstatus\trealtime\tcpus\t%cpu\n"
    tasks += "1\ta/1\ta\tCOMPLETED\t5s\t1\t150%\n2\ta/2\tb\tCOMPLETED\t5s\t1\t150%\n"
    assert "used 3 cores, and it has 2" in warned(tmp_path, tasks, [2, 3], [0, 4])
    assert "m-1" in warned(tmp_path, tasks, [2, 3], [0, 4])
    assert not warned(tmp_path, tasks, [2, 3], [0, 5])
    assert not warned(tmp_path, tasks, [0, 2], [0, 0])


def test_sharing_is_warned_of_if_it_costs_a_tenth(tmp_path):
    tasks = "task,duration,data,after\na,1,40,\nb,1,40,\nc,1,,a\nd,1,,b\n"
    assert "takes 10 s, which is 67% longer" in warned(tmp_path, tasks, [0, 1, 2, 3], [0, 0, 5, 5])
    assert not warned(tmp_path, tasks, [0, 1, 2, 3], [0, 0, 9, 9], "port = 10\n" + PLATFORM)
    assert not warned(tmp_path, tasks, [0, 2, 3, 1], [0, 0, 5, 5])


def test_inputs_are_warned_of_until_the_platform_places_them(tmp_path):
    job = '<adag><job id="a" runtime="100"><uses file="x" link="input" size="{}"/></job></adag>'.format
    assert "nobody fetches the 2 kB in 1 file" in warned(tmp_path, job(2000), [0], [0])
    assert not warned(tmp_path, job(2), [0], [0])
    assert not warned(tmp_path, job(2000), [0], [0], PLATFORM + 'inputs = [{at = "m-0"}]')
