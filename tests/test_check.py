import dataclasses

import numpy as np
import pytest

import jaxsched as js

PROBLEM = js.Problem.create(
    [[2, 2, 2], [3, 3, 3], [1, 1, np.inf], [0, 0, 0]],
    [(0, 1, 4)],
    bandwidth=[[1, 2, 0], [1, 1, 1], [1, 1, 1]],
    latency=1,
    release=[0, 0, 2, 0],
    available=[0, 1, 0],
    task_names=["fetch", "build", "test", "mark"],
)
# The task of time 0 lies inside another, which is allowed.
GOOD = js.Schedule(
    np.array([0, 1, 0, 0]), np.array([0.0, 5, 2, 1]), np.array([2.0, 8, 3, 1]), np.array([0, 3, 2, 1]), 8.0
)


def test_a_feasible_schedule_passes():
    assert js.check(PROBLEM, GOOD) is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"processor": [0, 1, 0]}, "has 4 tasks"),
        ({"processor": [0, 3, 0, 0]}, "'build' is on the unknown processor 3"),
        ({"processor": [0, 1, 2, 0]}, "'test' cannot run on processor 2"),
        ({"processor": [0, 2, 0, 0]}, "no link from processor 0 to processor 2"),
        ({"processor": [1, 1, 0, 0]}, "'fetch' starts at 0, before processor 1 is available"),
        ({"start": [0, np.nan, 2, 1]}, "'build' has no finite start"),
        ({"finish": [2, 8, 2.5, 1]}, "'test' is given 0.5, but takes 1"),
        ({"finish": [2, 8, 4, 1]}, "'test' is given 2, but takes 1"),
        ({"start": [0, 4.9, 2, 1], "finish": [2, 7.9, 3, 1]}, "input from task 'fetch' arrives at 5"),
        ({"start": [0, 5, 1, 1], "finish": [2, 8, 2, 1]}, "release at 2.*'fetch' and task 'test' overlap"),
        ({"order": [0, 0, 2, 1]}, "'mark' is missing from the order"),
        ({"order": [1, 0, 3, 2]}, "'build' before its parent"),
        ({"order": [2, 0, 3, 1]}, "against the stated order"),
        ({"makespan": 7.0}, "given as 7"),
        ({"makespan": np.inf}, "given as inf"),
    ],
)
def test_each_fault_is_found_and_named(changes, message):
    with pytest.raises(js.InvalidScheduleError, match=message):
        js.check(PROBLEM, dataclasses.replace(GOOD, **changes))


def test_the_tolerance_is_that_of_the_schedules_own_dtype():
    start = np.array([0, 5 - 1e-6, 2, 1])
    js.check(PROBLEM, dataclasses.replace(GOOD, start=np.float32(start), finish=np.float32(GOOD.finish)))
    with pytest.raises(js.InvalidScheduleError, match="build"):
        js.check(PROBLEM, dataclasses.replace(GOOD, start=start))


@pytest.mark.parametrize(
    ("changes", "now", "message"),
    [
        ({"finish": [1, 8, 3, 1]}, 1, None),
        ({"finish": [1, 8, 3, 1]}, 0.5, "'fetch' is given 1, but takes 2"),
        ({"finish": [2, 9, 3, 1], "makespan": 9}, 6, None),
        ({"finish": [2, 9, 3, 1], "makespan": 9}, 5, "'build' is given 4, but takes 3"),
        ({"finish": [2.5, 8, 3, 1]}, 1.5, "arrives at 5.5.*'fetch' and task 'test' overlap"),
        ({"finish": [2.5, 8, 3, 1]}, 5.5, None),
        ({"finish": [7, 8, 3, 1]}, 6, "'build' starts at 5, before its input"),
        ({"finish": [2, 8, 1, 1]}, 6, "'test' ends at 1, before it starts"),
        ({"processor": [0, 2, 2, 0]}, 6, None),
        ({"processor": [0, 2, 2, 0]}, 2.5, "'test' cannot run.*no link"),
    ],
)
def test_with_now_only_the_future_is_judged(changes, now, message):
    schedule = dataclasses.replace(GOOD, **changes)
    with pytest.raises(js.InvalidScheduleError, match=message):
        js.check(PROBLEM, schedule, now if message else None)
    if not message:
        js.check(PROBLEM, schedule, now=now)


def test_a_results_schedule_is_checked():
    js.check(PROBLEM, js.Result(GOOD, 8.0, 1, np.zeros(3)))
    with pytest.raises(js.InvalidScheduleError, match="makespan"):
        js.check(PROBLEM, js.Result(dataclasses.replace(GOOD, makespan=7.0), 7.0, 1, np.zeros(3)))


@pytest.mark.parametrize(
    "measure", [js.cost, js.energy, js.makespan, *(getattr(js.metrics, name) for name in js.metrics.__all__)]
)
def test_a_result_stands_for_its_schedule_and_nothing_else_does(measure):
    problem = PROBLEM.replace(price=2.0, power=3.0)
    assert measure(problem, js.Result(GOOD, 0.0, 1, np.zeros(3))) == measure(problem, GOOD) > 0
    with pytest.raises(js.InputError, match="must be a Schedule or a Result, not a list"):
        measure(problem, [0, 1, 0, 0])


def test_an_overdraft_of_one_byte_is_found_after_thousands_of_inexact_amounts():
    need = np.append(np.random.default_rng(0).uniform(0, 2e11, 3000), [2.5e11] * 4)
    start, tasks = np.append(np.arange(3000) / 4, [800] * 4), np.arange(3004)
    schedule = js.Schedule(0 * tasks, start, start + 1, tasks, 801.0)
    problem = js.Problem.create(np.ones((3004, 1)), cores=0, needs={"disk": need}, pools={"disk": 1e12})
    js.check(problem, schedule)
    fault = "task 3003 and task 3000 and task 3001 and more hold 1,000,000,000,000 disk at 800, but the pool"
    with pytest.raises(js.InvalidScheduleError, match=fault):
        js.check(problem.replace(pools={"disk": 1e12 - 1}), schedule)
