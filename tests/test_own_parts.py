"""A user's own operators and objectives, in `evolve` and in `memetic`."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import reference

import jaxsched as js

KEY = jax.random.key(0)
RNG = np.random.default_rng(0)
PROBLEM = js.Problem.create(
    RNG.integers(1, 9, (8, 3)), [(0, 3, 2), (5, 1, 1)], extras=RNG.integers(1, 9, (8, 3))
)
both_recipes = pytest.mark.parametrize("make", [js.Config, js.Config.paper], ids=["default", "paper"])


def fee(problem, schedule):
    return problem.extras[jnp.arange(8), schedule.processor].sum()


def move_one(key, problem, schedule):
    task, processor = jax.random.randint(key, (2,), 0, jnp.array(problem.times.shape))
    return schedule.processor.at[task].set(processor)


@both_recipes
@pytest.mark.slow
def test_a_search_made_wholly_of_own_parts_reaches_the_known_optimum(make):
    cfg = make(
        population=12,
        generations=40,
        sampling_rate=0.5,
        # Poisson draws need one of JAX's own keys.
        initialisation=lambda key, problem: jax.random.poisson(key, 9.0, (8,)) % 3,
        selection=js.operators.roulette,
        crossover=js.operators.two_point_crossover,
        mutation=lambda key, problem, genes, rate: (genes + jax.random.bernoulli(key, rate, (8,))) % 3,
        neighbourhoods=[move_one, move_one],
        survival=lambda key, parents, children: jnp.argsort(jnp.concatenate([parents, children]))[:12],
        objective=fee,
    )
    result = js.evolve(KEY, PROBLEM, cfg)
    js.check(PROBLEM, result.schedule)
    assert result.objective == PROBLEM.extras.min(axis=1).sum()


@both_recipes
@pytest.mark.parametrize(
    "role",
    ["initialisation", "selection", "crossover", "mutation", "neighbourhoods", "survival", "objective"],
)
def test_a_wrong_shape_names_the_function(make, role):
    def my_part(*arguments):
        return jnp.zeros(99, int)

    cfg = make(population=4, **{role: [my_part] if role == "neighbourhoods" else my_part})
    with pytest.raises(
        js.InputError, match=rf"{role.rstrip('s')} function my_part returned int32 of shape \(99,\)"
    ):
        js.evolve(KEY, PROBLEM, cfg)


def test_a_wrong_dtype_names_the_function():
    def blend(key, first, second):
        return (first + second) / 2

    with pytest.raises(js.InputError, match=r"blend returned float32.*must return integers"):
        js.evolve(KEY, PROBLEM, js.Config.paper(crossover=blend))


def test_tardiness_reaches_the_optimum_of_brute_force():
    problem = js.Problem.create(RNG.integers(1, 9, (5, 2)), [(3, 0, 2)], due=[6, 3, np.inf, 9, 2])
    least = min(
        np.maximum(reference.append_in_order(problem, processor, order) - problem.due, 0).sum()
        for processor in itertools.product(range(2), repeat=5)
        for order in itertools.permutations(range(5))
        if order.index(3) < order.index(0)
    )
    assert js.solve(problem, generations=16, objective="tardiness").objective == least > 0


def test_memetic_solves_a_quadratic_assignment_problem():
    flow, distance = np.random.default_rng(1).integers(0, 10, (2, 7, 7))

    def cost(problem, places):
        flow, distance = problem
        return (flow * distance[places][:, places]).sum()

    def swap(key, problem, places, rate=1.0):
        pair = jax.random.randint(key, (2,), 0, 7)
        return places.at[pair].set(places[pair[::-1]])

    cfg = js.Config(
        population=32,
        initialisation=lambda key, problem: jax.random.permutation(key, 7),
        crossover=lambda key, first, second: jnp.argsort(jnp.argsort(first + second)),
        mutation=swap,
        neighbourhoods=[swap, swap],
        objective=cost,
    )
    found = js.memetic(KEY, (flow, distance), cfg)
    least = min(cost((flow, distance), list(places)) for places in itertools.permutations(range(7)))
    assert found.objective == cost((flow, distance), np.asarray(found.genes)) == least


def test_memetic_needs_only_a_start_and_an_objective():
    cfg = js.Config.paper(
        population=32,
        initialisation=lambda key, _: jax.random.uniform(key, (3,)),
        objective=lambda goal, x: abs(x - goal).max(),
    )
    np.testing.assert_allclose(js.memetic(KEY, 0.25, cfg).genes, 0.25, atol=0.02)
    with pytest.raises(js.InputError, match="needs a Config with"):
        js.memetic(KEY, None, js.Config())


@pytest.mark.parametrize(
    ("select", "shares"),
    [
        (js.operators.tournament, [3 / 16, 7 / 16, 1 / 16, 5 / 16]),
        (js.operators.roulette, [0, 0.75, 0, 0.25]),
    ],
)
def test_selection_has_its_textbook_odds(select, shares):
    chosen = select(KEY, jnp.array([4, 1, jnp.inf, 3]), 20_000)
    np.testing.assert_allclose(np.bincount(chosen, minlength=4) / 20_000, shares, atol=0.015)


@pytest.mark.parametrize(("name", "most_cuts"), [("one_point", 1), ("two_point", 2), ("uniform", 5)])
def test_crossovers_cut_as_often_as_their_names_say(name, most_cuts):
    cross = jax.vmap(getattr(js.operators, f"{name}_crossover"), (0, None, None))
    children = cross(jax.random.split(KEY, 300), jnp.zeros(6, int), jnp.ones(6, int))
    assert np.abs(np.diff(children)).sum(axis=1).max() == most_cuts


@pytest.mark.slow
@pytest.mark.parametrize("role", ["mutation", "neighbourhoods"])
def test_own_parts_can_change_the_order(role):
    """On one processor only the order counts. Shortest first is best, but task 0 must precede task 4."""
    problem = js.Problem.create([[9], [4], [3], [2], [1]], [(0, 4)])

    def swap(key, problem, genes, rate=None):
        if rate is None:
            genes = jnp.stack([genes.processor, jnp.argsort(genes.order)])
        pair = jax.random.randint(key, (2,), 0, 5)
        return genes.at[1, pair].set(genes[1, pair[::-1]])

    parts = {"neighbourhoods": [swap]} if role == "neighbourhoods" else {"mutation": swap, "sampling_rate": 0}
    cfg = js.Config(
        with_order=True,
        objective="flow_time",
        initialisation=lambda key, problem: jnp.stack([jnp.zeros(5, int), jnp.arange(5)]),
        crossover=js.operators.two_point_crossover,
        **parts,
    )
    assert js.evolve(KEY, problem, cfg).schedule.order.tolist() == [3, 2, 1, 0, 4]
