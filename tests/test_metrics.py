import dataclasses

import jax
import numpy as np
import pytest

import jaxsched as js

# Numbered against the edges: 2 -> 1 -> 0, and 2 -> 0.
PROBLEM = js.Problem.create([[2, 4], [6, 3], [1, 5]], [(1, 0, 4), (2, 1, 2), (2, 0, 50)], 2.0, latency=0.5)
SCHEDULE = js.Schedule(
    processor=np.array([0, 1, 0]),
    start=np.array([8, 2.5, 0]),
    finish=np.array([10, 5.5, 1]),
    order=np.array([2, 1, 0]),
    makespan=np.float64(10),
)
BY_HAND = [
    (js.metrics.speedup, 9 / 10),
    (js.metrics.schedule_length_ratio, 10 / 6),
    (js.metrics.utilisation, 6 / 20),
    (js.metrics.transfer_time, 2.5 + 1.5),
]


@pytest.mark.parametrize(("metric", "expected"), BY_HAND)
def test_metrics_equal_a_worked_example(metric, expected):
    js.check(PROBLEM, SCHEDULE)
    assert metric(PROBLEM, SCHEDULE) == pytest.approx(expected)


@pytest.mark.parametrize(("metric", "expected"), BY_HAND)
def test_padding_is_not_counted(metric, expected):
    problems = js.stack([PROBLEM, js.generators.laplace(3, 5)])
    padded = dataclasses.replace(SCHEDULE, processor=np.pad(SCHEDULE.processor, (0, 6), constant_values=-1))
    assert jax.vmap(metric, (0, None))(problems, padded)[0] == pytest.approx(expected)


def test_tasks_of_no_time_give_no_nan():
    problem = js.Problem.create([[0, 0]])
    schedule = js.Schedule(np.array([1]), np.zeros(1), np.zeros(1), np.array([0]), np.float64(0))
    assert [metric(problem, schedule) for metric, _ in BY_HAND] == [1, 1, 1, 0]
