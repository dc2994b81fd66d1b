"""What a plan asks of Slurm, before any script runs. `test_slurm.py` submits such scripts."""

import pathlib
import shlex

import numpy as np
import pytest

import jaxsched as js
from jaxsched._io.schedules import slurm_dependencies
from jaxsched._io.schedules.slurm_dependencies import jobs_of
from jaxsched._io.schedules.slurm_requests import Submission, requests_of

INPUTS = pathlib.Path(__file__).parent / "faults/engines"
GIB = 2**30


def one_by_one(problem):
    """The tasks in the order of their numbers, each on its fastest processor."""
    processor, time = problem.times.argmin(axis=1), problem.times.min(axis=1)
    return js.Schedule(processor, time.cumsum() - time, time.cumsum(), np.arange(len(time)), time.sum())


def requests(problem, **submission):
    return list(requests_of(problem, one_by_one(problem), Submission(**submission)))


def nodelists(problem, **submission):
    return [
        [option.partition("=")[2] for option in one.options if "nodelist" in option]
        for one in requests(problem, **submission)
    ]


def job_lines(path):
    """For each task, the arguments of its line."""
    lines = (shlex.split(line) for line in pathlib.Path(path).read_text().splitlines() if line[:4] == "job ")
    return {line[2]: line[3:] for line in lines}


def test_only_what_slurm_cannot_know_ties_a_job_to_nodes():
    no = np.inf
    problem = js.Problem.create(
        [[1, 1, 1], [no, 1, no], [1, no, 1], [no, no, 1], [1, 1, 1]],
        machine_names=[*"abc"],
        needs={"memory": [0, 0, 0, 8 * GIB, 0], "gpus": [0, 0, 0, 0, 1]},
        capacity={"memory": [GIB, GIB, 8 * GIB], "gpus": [1, 0, 0]},
    )
    assert nodelists(problem) == [[], ["b"], [], [], []]
    assert [one.nodes for one in requests(problem)] == [(), (), ("a", "c"), (), ()]
    assert nodelists(problem, pin=True) == [["a"], ["b"], ["a"], ["c"], ["a"]]


def test_a_machines_resource_that_slurm_does_not_count_pins_its_holders_if_it_can_run_short():
    def pinned(disk):
        problem = js.Problem.create(
            np.ones((3, 4)), machine=[0, 0, 1, 1], machine_names=["a", "b"], needs={"disk": [3, 3, 0]},
            capacity={"disk": disk},
        )  # fmt: skip
        return [bool(nodes) for nodes in nodelists(problem)]

    assert (pinned(4), pinned(6)) == ([True, True, False], [False] * 3)


def test_where_a_link_is_missing_the_tasks_of_an_edge_are_pinned():
    problem = js.Problem.create(np.ones((3, 2)), [(0, 1)], bandwidth=0, machine_names=["a", "b"])
    assert [bool(nodes) for nodes in nodelists(problem)] == [True, True, False]


def test_the_time_limit_allows_for_the_slowest_node_that_a_job_may_get():
    problem = js.Problem.create([[60, 180], [1, 1]], machine_names=["a", "b"])
    assert [(one.planned, one.limit) for one in requests(problem, seconds_per_unit=60)] == [
        (60, 360),
        (1, 11),
    ]
    assert requests(problem, seconds_per_unit=60, pin=True)[0].limit == 120


def test_measured_memory_gets_a_margin_within_the_node():
    problem = js.Problem.create(
        np.ones((2, 1)), needs={"memory": [GIB, 4 * GIB]}, capacity={"memory": 4 * GIB}
    )
    assert [one.options[-1] for one in requests(problem, measured=True)] == ["--mem=1280M", "--mem=4096M"]


@pytest.mark.filterwarnings("default:the times have no unit")
def test_times_without_a_unit_set_no_limit_that_could_kill_a_job(run):
    pathlib.Path("bare.csv").write_text("task,duration\na,30\n")
    pathlib.Path("seconds.csv").write_text("task,duration (s)\na,30\n")
    status, _, err = run("solve", "seconds.csv", "--processors", 1, "--method", "heft", "-o", "plan.sh")
    assert (status, "no unit" in err, job_lines("plan.sh")["a"][1:3]) == (0, False, ["1", "11"])
    status, _, err = run("solve", "bare.csv", "--processors", 1, "--method", "heft", "-o", "plan.sh")
    assert (status, "no unit" in err, job_lines("plan.sh")["a"][1:3]) == (0, True, ["0", "0"])


@pytest.mark.parametrize("platform", [False, True])
def test_a_task_that_names_its_machine_gets_it_even_if_there_is_no_other(run, platform):
    pathlib.Path("one.csv").write_text("task,duration (min),machine\na,5,gpu01\n")
    pathlib.Path("one.toml").write_text('[[machines]]\nname = "gpu01"\ncores = 4\n')
    run("solve", "one.csv", *["--platform", "one.toml"] * platform, "--method", "heft", "-o", "plan.sh")
    assert "--nodelist=gpu01" in job_lines("plan.sh")["a"]
    run("solve", INPUTS / "pinned.csv", "--method", "heft", "-o", "plan.sh")
    assert [line[-2] for _, line in sorted(job_lines("plan.sh").items())] == [
        "--nodelist=gpu01",
        "--nodelist=cpu07",
    ]


def test_what_slurm_cannot_be_told_is_refused(run, tmp_path):
    for more, cause in (("-o", "plan.sh"), "have no names"), (("-o", "plan.csv"), "-o plan.sh"):
        status, _, err = run("solve", INPUTS / "late_start.csv", "--processors", 2, "--pin", *more)
        assert (status, cause in err) == (2, True)
    problem = js.Problem.create([[1, np.inf]])
    with pytest.raises(js.InputError, match="cannot run on every machine"):
        js.write(problem, "plan.sh", one_by_one(problem), seconds_per_unit=1)
    with pytest.raises(js.InputError, match="seconds_per_unit"):
        js.write(problem, "plan.sh", one_by_one(problem), seconds_per_unit=0)
    assert not list(tmp_path.iterdir())


def test_what_slurm_counts_makes_no_dependency():
    problem = js.read(INPUTS / "jobs.csv", platform=INPUTS / "cluster.toml")
    jobs = jobs_of(problem, one_by_one(problem), Submission())
    waits = {(jobs[parent].task, job.task) for job in jobs for parent in job.after_ok}
    assert waits == set(map(tuple, problem.edges.tolist()))
    assert not any(job.after_any for job in jobs)
    assert any(job.after_any for job in jobs_of(problem, one_by_one(problem), Submission(pin=True)))


def test_the_plans_order_stays_unless_slurm_would_do_badly_with_it():
    def order(*times):
        problem = js.Problem.create(np.repeat(np.array(times)[:, None], 3, axis=1))
        return [job.task for job in jobs_of(problem, one_by_one(problem), Submission())]

    assert order(100, 101, 102) == [0, 1, 2]
    assert order(1, 1, 1, 9)[0] == 3


def test_no_job_of_a_gather_of_20_000_parents_names_more_than_fit_into_an_argument():
    count = 20_000
    problem = js.Problem.create(np.ones((count + 1, 1)), [(parent, count) for parent in range(count)])
    jobs = jobs_of(problem, one_by_one(problem), Submission())
    assert max(len(job.after_ok) for job in jobs) * len("afterok:67108863(unfulfilled),") < 2**17
    reached = [jobs[parent].task for gate in jobs[-1].after_ok for parent in jobs[gate].after_ok]
    assert (jobs[-1].task, sorted(reached)) == (count, list(range(count)))


@pytest.mark.parametrize("seed", range(12))
def test_no_failure_or_cancellation_overdraws_a_pool(seed, monkeypatch):
    """Jobs start as soon as Slurm's rules allow. They end, fail and are cancelled at random."""
    monkeypatch.setattr(slurm_dependencies, "MOST_HOLDERS", 4)
    monkeypatch.setattr(slurm_dependencies, "MOST_WAITS", 3)
    random, count = np.random.default_rng(seed), 30
    need, edges = random.integers(0, 3, count), np.argwhere(np.triu(random.random((count, count)) < 0.03, 1))
    times = np.repeat(random.integers(0, 9, (count, 1)), 6, axis=1)
    problem = js.Problem.create(times, edges, needs={"db": need}, pools={"db": 3})
    jobs = jobs_of(problem, one_by_one(problem), Submission())
    assert len(jobs) > count
    for mishaps in 0, *[0.15] * 20:
        state = ["pending"] * len(jobs)
        while live := [at for at, own in enumerate(state) if own in ("pending", "running")]:
            for at in (at for at in live if state[at] == "pending"):
                parents = {state[other] for other in jobs[at].after_ok}
                if "failed" in parents:
                    state[at] = "failed"
                elif parents <= {"done"} and {state[other] for other in jobs[at].after_any} <= {
                    "done",
                    "failed",
                }:
                    state[at] = "running"
            running = [at for at in live if state[at] == "running"]
            assert sum(need[jobs[at].task] for at in running if jobs[at].task is not None) <= 3
            if random.random() < mishaps:
                state[random.choice(live)] = "failed"
            elif running:
                state[random.choice(running)] = "done"
        assert mishaps or set(state) == {"done"}
