import numpy as np
import optax
import pytest

import jaxsched as js
from jaxsched._timing.plan import Plan
from jaxsched._timing.replay import replay

# Two tasks in a row, each on a machine of its own, and a third machine that nothing can use.
CHAIN = js.Problem.create([[9, np.inf, np.inf], [np.inf, 1, np.inf]], [(0, 1, 4)])


def only_plan(problem):
    return replay(problem, Plan([0, 1], [0, 1]))


@pytest.mark.parametrize("optimizer", [{}, {"optimizer": optax.lbfgs()}], ids=["default", "lbfgs"])
def test_it_finds_the_split_that_calculus_gives(optimizer):
    # The sum of w / (1 + x) is least where 1 + x goes with the root of w: 3, 1 and 2, here times 2.
    bought = js.invest(CHAIN, 9, scheduler=only_plan, **optimizer)
    np.testing.assert_allclose([*bought.machines, bought.links[0, 1]], [5, 1, 0, 3], atol=0.1)
    assert bought.makespan == pytest.approx(3, rel=0.005)
    assert bought.machines.sum() + bought.links.sum() == pytest.approx(9)
    assert bought.history[0] == pytest.approx(14 / 2.5) and (np.diff(bought.history) <= 0).all()


def test_prices_count_and_cores_share_their_machines_speed():
    times, bandwidth = np.full((2, 3), 4.0), [[1, np.inf, 2], [np.inf, 1, 2], [0, 2, 1]]
    problem = js.Problem.create(times, [(0, 1, 1)], bandwidth, machine=[0, 0, 1])
    bought = js.invest(problem, 12, speed_price=[2, np.inf], bandwidth_price=3, rounds=1, scheduler=only_plan)
    assert (bought.machines.tolist(), bought.links.tolist()) == ([6, 0], [[0, 6], [0, 0]])
    assert bought.problem.times[0].tolist() == [1, 1, 4]
    assert bought.problem.bandwidth.tolist() == [[1, np.inf, 6], [np.inf, 1, 6], [0, 6, 1]]


def test_without_a_feasible_schedule_it_says_so():
    with pytest.raises(js.NoScheduleError):
        js.invest(CHAIN.replace(bandwidth=0), 1, scheduler=only_plan)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"budget": -1}, "budget"),
        ({"speed_price": [1, 1]}, "speed_price has shape"),
        ({"speed_price": 0}, "above 0"),
        ({"bandwidth_price": np.arange(9).reshape(3, 3)}, "symmetric"),
        ({"speed_price": np.inf, "bandwidth_price": np.inf}, "nothing is for sale"),
        ({"optimizer": optax.adam}, "optimizer"),
        ({"scheduler": "heft"}, "scheduler"),
        ({"scheduler": lambda problem: 3}, "a Schedule or a Result"),
        ({"rounds": 0}, "rounds"),
    ],
)
def test_bad_input_is_named(changes, words):
    with pytest.raises(js.InputError, match=words):
        js.invest(**{"problem": CHAIN, "budget": 1} | changes)
