"""Fixed shapes, the environment, features and regret."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from strategies import random_cluster, random_problem

import jaxsched as js

KEY = jax.random.key(0)


@jax.jit
def by_rank(problem):
    """The last state, and how far each step's finish was from the one that `finish_on` foretold."""
    rank = js.upward_rank(problem)

    def act(state, _):
        task = jnp.where(state.ready, rank, -jnp.inf).argmax()
        after = js.env.step(state, problem, task)
        return after, jnp.where(state.done, 0, after.schedule.finish[task] - state.finish_on[task].min())

    return jax.lax.scan(act, js.env.reset(problem), length=len(rank))


@pytest.mark.parametrize("kind", ["plain", pytest.param("resources", marks=pytest.mark.slow)])
def test_stepping_by_rank_is_heft(kind):
    problems = [
        random_problem(seed, 9 + seed, 3, whole=False, missing_links=False)
        if kind == "plain"
        else random_cluster(seed, 9 + seed, 3, whole=False)
        for seed in range(4)
    ]
    batch = js.stack(problems, tasks=14)
    (states, surprises), heft = jax.vmap(by_rank)(batch), jax.vmap(js.heft)(batch)
    assert states.done.all() and not states.illegal.any() and not surprises.any()
    np.testing.assert_array_equal(states.schedule.makespan, heft.makespan)
    for problem, schedule in zip(problems, js.unstack(states.schedule), strict=True):
        js.check(problem, schedule)


def test_an_illegal_step_shows_and_places_nothing():
    problem = js.Problem.create([[2, np.inf], [3, 1]], [(0, 1, 4)])
    first = js.env.reset(problem)
    assert first.finish_on.tolist() == [[2, np.inf], [np.inf, np.inf]]
    for action in (1, 0), (0, 1), (0, 2), (0, -2), (2, 0), (-1, 0):
        state = js.env.step(first, problem, *action)
        assert (state.illegal, state.placed.any(), state.schedule.makespan) == (True, False, np.inf)
    state = js.env.step(first, problem, 0, 0)
    assert (state.finish_on[1].tolist(), state.schedule.processor.tolist()) == ([5, 7], [0, -1])
    assert js.env.step(state, problem, 0, 0).illegal


def test_finish_on_holds_every_ready_task_however_many():
    times = np.arange(1.0, 39).reshape(19, 2)
    chains = [[(task, task + 1, 0) for task in range(ready - 1, 18)] for ready in (1, 3, 4, 19)]
    states = jax.vmap(js.env.reset)(js.stack([js.Problem.create(times, edges) for edges in chains]))
    assert states.ready.sum(axis=1).tolist() == [1, 3, 4, 19]
    np.testing.assert_array_equal(states.finish_on, np.where(states.ready[..., None], times, np.inf))
    square = jax.tree.map(lambda values: values.reshape(2, 2, *values.shape[1:]), states)
    np.testing.assert_array_equal(square.finish_on.reshape(4, 19, 2), states.finish_on)


def test_a_loop_over_fresh_graphs_compiles_once():
    traces = []

    @jax.jit
    def loss(batch):
        traces.append(1)
        return (batch.extras["weight"] * batch.task_mask).sum(), batch.edge_mask.sum()

    for seed in range(3):
        graphs = [js.generators.layered(n, 2 + seed, seed=seed) for n in (5 + seed, 9)]
        graphs = [
            one.replace(extras={"weight": np.ones(len(one.times)), "all": np.ones(9)}) for one in graphs
        ]
        batch = js.stack(graphs, tasks=12, processors=4, edges=40)
        assert loss(batch) == (14 + seed, sum(len(one.edges) for one in graphs))
        assert batch.processor_mask.sum(axis=1).tolist() == [2 + seed] * 2
        assert jax.tree.map(len, js.unstack(batch)[0].extras) == {"weight": 5 + seed, "all": 9}
    assert len(traces) == 1
    assert jax.jit(lambda at: batch[at].task_mask.sum())(1) == js.pad(graphs[1], 20).task_mask.sum() == 9
    with pytest.raises(js.InputError, match="tasks must be a whole number, 9 or more"):
        js.stack(graphs, tasks=8)


def test_a_keyed_graph_is_what_create_would_make():
    batch = jax.jit(jax.vmap(lambda key: js.generators.random_graph(key, 30, 3, ccr=2)))(
        jax.random.split(KEY, 20)
    )
    for problem in js.unstack(batch):
        made = js.Problem.create(problem.times, np.column_stack([problem.edges, problem.data]))
        jax.tree.map(np.testing.assert_array_equal, problem._topology, made._topology)
        assert len(np.unique(problem.edges, axis=0)) == len(problem.edges)
    assert batch.data.mean(where=batch.edge_mask) / batch.times.mean() == pytest.approx(2, rel=0.1)


def test_features_by_hand_and_in_another_unit():
    problem = js.Problem.create([[1, 3], [6, np.inf]], [(0, 1, 2)], release=[4, 0])
    expected = [
        [0.25, 0.5, 0.75, 0, 0.5, 1, 1, 0, 1, 0, 1, 1, 1],
        [1.5, 1.5, 1.5, 0.5, 0, 0, 0.6, 0.4, 1, 1, 0, 0.5, 1],
    ]
    slow = problem.scaled(speed=1 / 60, bandwidth=1 / 60).replace(release=[240, 0])
    for same in problem, slow:
        np.testing.assert_allclose(js.features(js.pad(same, 3, 3, 2)), [*expected, [0] * 13], rtol=1e-6)


def test_list_schedulers_have_their_plans_gradient():
    problem = js.Problem.create([[1, 3], [6, 9], [2, 2]], [(0, 1, 2)])
    for scheduler in js.heft, lambda problem: js.evaluate(problem, [0, 0, 1]):
        slope = jax.grad(lambda times: scheduler(problem.replace(times=times)).makespan)(problem.times)  # noqa: B023
        assert slope.tolist() == [[1, 0], [1, 0], [0, 0]]
    assert js.evaluate(problem, priority=[1, np.nan, 0]).makespan == np.inf


def test_regret_has_the_slope_of_its_closed_form():
    """The task goes to the slow processor with the chance that a normal draw is under 0, at first a half."""
    true = js.Problem.create([[1.0, 3.0]])
    value, slope = jax.value_and_grad(
        lambda t: js.regret(KEY, true.replace(times=t), true, sigma=0.5, samples=20_000)
    )(jnp.ones((1, 2)))
    assert value == pytest.approx(2)
    density = (2 * np.pi * 2 * 0.5**2) ** -0.5
    np.testing.assert_allclose(slope, [[2 * density, -2 * density]], rtol=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_training_on_regret_shortens_the_true_makespan_by_a_tenth(seed):
    true, optimizer = js.generators.layered(40, 4, seed=seed), optax.adam(0.03)
    first = jnp.log(true.times) + 0.7 * jax.random.normal(jax.random.key(seed), true.times.shape)

    def train(state, key):
        slope = jax.grad(lambda x: js.regret(key, true.replace(times=jnp.exp(x)), true))(state[0])
        change, moments = optimizer.update(slope, state[1])
        return (state[0] + change, moments), None

    last = jax.lax.scan(train, (first, optimizer.init(first)), jax.random.split(KEY, 200))[0][0]
    before, after = (js.makespan(true, js.heft(true.replace(times=np.exp(x)))) for x in (first, last))
    print(before, after)
    assert after <= 0.9 * before


@pytest.mark.slow
@pytest.mark.parametrize("make", [js.Config, js.Config.paper])
def test_a_mutation_that_names_no_processor_never_wins(make):
    problem = js.generators.layered(12, 3)
    cfg = make(population=8, generations=4, mutation=lambda key, problem, genes, rate: genes.at[::2].set(3))
    state = js.step(js.init(KEY, problem, cfg), problem, cfg)
    schedule = js.decode(state, problem, cfg)
    js.check(problem, schedule)
    assert schedule.makespan <= state.best_fitness * (1 + 1e-6)


def test_a_configs_numbers():
    def mutation(key, problem, genes, rate):
        return genes

    assert (js.Config().mutation_rate, js.Config(mutation=mutation, mutation_rate=0).mutation_rate) == (0, 0)
    assert (
        js.Config(mutation=mutation).mutation_rate
        == js.Config().replace(mutation=mutation).mutation_rate
        == 0.1
    )
    assert jax.typeof(js.Config(temperature=1).temperature) == jax.typeof(
        js.Config(temperature=0.3).temperature
    )
    assert {type(axis) for axis in jax.tree.leaves(jax.tree.map(lambda _: 0, js.Config()))} == {int}
