"""The tabu search, against a plain replay, brute force and published optima."""

import jax
import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from strategies import padded, problems, random_problem

import jaxsched as js
from experiments.shops_parts import instances
from experiments.under_the_table import verify_shops
from jaxsched._model.padding import in_bucket
from jaxsched._search.assignments import Choices
from jaxsched._search.data import PAPER, TABU, WINDOWS, algorithm_for
from jaxsched._search.tabu.walk import WalkOptions, walk
from jaxsched._solve.methods import batch
from jaxsched._timing.graph import graph_of

KEY = jax.random.key(0)
SMALL = js.Config(population=4, generations=8)


@jax.jit
def _walk(problem, seed, steps):
    graph = graph_of(problem)
    choices = Choices.of(graph)
    processor = choices.draw(jax.random.key(seed))
    options = WalkOptions(seed, steps, tenure=2, noise=0.1, bias=0.2)
    return processor, walk(graph, choices, processor, problem._topology.order, options)


def walked(problem, seed, steps, tasks=16):
    """The first plan's makespan by the reference, and the walk's, once the reference has agreed with it."""
    n, order = len(problem.times), problem._topology.order
    first, found = jax.device_get(_walk(padded(problem, tasks), seed, steps))
    processor, finish = found.processor[:n], found.finish[:n]
    by_finish = np.lexsort((np.argsort(order), finish))
    np.testing.assert_allclose(finish, reference.append_in_order(problem, processor, by_finish), rtol=1e-5)
    assert found.makespan == finish.max()
    return reference.append_in_order(problem, first[:n], order).max(), found.makespan


@given(problems(16, 4, missing_links=False), st.integers(0, 99), st.integers(0, 60))
def test_a_walk_gives_a_true_plan_that_is_no_longer_than_its_first(problem, seed, steps):
    first, found = walked(problem, seed, steps)
    assert found <= first if steps else found == first


@given(problems(16, 4, missing_links=False, whole=False), st.integers(0, 99))
def test_a_walk_closes_no_cycle_where_sums_round(problem, seed):
    first, found = walked(problem, seed, 60)
    assert found <= first * (1 + 1e-5)


def test_walks_find_the_optimum_of_small_graphs_with_transfers_and_zero_times():
    for seed in range(25):
        problem = random_problem(seed, 6, 3, missing_links=False)
        assert min(walked(problem, run, 300)[1] for run in range(6)) == reference.brute_force(problem), seed


@pytest.mark.parametrize("seed", range(4))
def test_a_walk_finds_the_optimum_of_a_small_shop(seed):
    for problem in instances.job_shop(3, 3, seed), instances.flexible_shop(3, 3, 3, 1.5, 0.5, seed):
        assert walked(problem, seed, 500)[1] == reference.brute_force(problem)


def algorithm(problem, cfg=SMALL, only_length=True):
    return algorithm_for(problem, cfg, only_length)


def test_the_search_follows_the_problems_features():
    shop, graph = instances.job_shop(6, 6, 0), js.generators.layered(36, 6, ccr=1)
    assert algorithm(shop) == algorithm(instances.flexible_shop(6, 6, 6, 2, 0.5, 0)) == TABU
    assert algorithm(instances.tied(graph, 1, 0)) == TABU
    assert algorithm(in_bucket(shop, 0.0)) == TABU
    assert algorithm(graph) == algorithm(in_bucket(graph, 0.0)) == WINDOWS
    assert algorithm(instances.flexible_shop(20, 20, 12, 5, 0.5, 0)) == WINDOWS
    assert algorithm(instances.job_shop(800, 4, 0)) == WINDOWS
    assert algorithm(shop, only_length=False) == WINDOWS
    assert algorithm(shop, js.Config(mutation=lambda key, problem, genes, rate: genes)) == WINDOWS
    assert algorithm(shop, js.Config.paper()) == PAPER
    assert algorithm(js.stack([shop, shop])) == TABU
    assert algorithm(js.stack([shop, graph])) == WINDOWS
    assert algorithm(js.unstack(js.stack([shop, graph]))[0]) == TABU


@pytest.mark.slow
def test_a_batch_of_shops_ends_as_each_does_alone_and_at_its_optimum():
    shops = [instances.job_shop(3, 3, 0), instances.flexible_shop(2, 4, 3, 1.5, 0.5, 1, data=9.0)]
    batch = js.stack(shops)
    results = js.unstack(jax.vmap(js.evolve, (None, 0, None))(KEY, batch, SMALL))
    for shop, result in zip(shops, results, strict=True):
        js.check(shop, result)
        assert result.makespan == reference.brute_force(shop)
    alone = js.evolve(KEY, jax.tree.map(lambda leaf: leaf[0], batch), SMALL)
    np.testing.assert_array_equal(alone.schedule.start, results[0].schedule.start)


@pytest.mark.slow
def test_each_rate_and_the_temperature_change_the_search():
    shop = instances.flexible_shop(8, 6, 6, 2, 0.5, 0)

    def bred(**changes):
        cfg = js.Config(population=8, sampling_rate=1.0, **{"crossover_rate": 1.0} | changes)
        return js.step(js.init(KEY, shop, cfg), shop, cfg).population

    for changes in {"crossover_rate": 0.0}, {"mutation_rate": 0.5}, {"temperature": 5.0}:
        assert (bred(**changes) != bred()).any(), changes


@pytest.mark.slow
def test_a_shop_with_missing_links_gets_a_valid_plan():
    shop = instances.flexible_shop(6, 6, 6, 2.5, 0.5, 0, data=5.0)
    ring = np.abs(np.arange(6)[:, None] - np.arange(6)) != 3
    shop = js.Problem.create(shop.times, np.column_stack([shop.edges, shop.data]), 1.0 * ring)
    assert algorithm(shop) == TABU
    solution = js.solve(shop, generations=8, config=SMALL)
    js.check(shop, solution)
    assert solution.makespan < solution.heft_makespan


@pytest.mark.slow
def test_an_interrupted_search_of_a_shop_resumes_and_ends_as_the_unbroken_one(tmp_path):
    def stop_halfway(share, best):
        if share >= 0.5:
            raise KeyboardInterrupt

    shop, options = instances.job_shop(6, 6, 3), {"generations": 16, "config": SMALL}
    stopped = js.solve(shop, checkpoint=tmp_path / "shop.npz", _progress=stop_halfway, **options)
    assert len(stopped.history) == 8
    resumed, unbroken = js.solve(shop, checkpoint=tmp_path / "shop.npz", **options), js.solve(shop, **options)
    np.testing.assert_array_equal(resumed.schedule.start, unbroken.schedule.start)


@pytest.mark.slow
@pytest.mark.parametrize(("file", "optimum"), [("jobshop/ft06.txt", 55), ("flexible-jobshop/mk01.fjs", 40)])
def test_published_optima_are_found(data, file, optimum):
    assert js.solve(js.read(data / file), generations=16, config=SMALL).makespan == optimum


@pytest.mark.slow
def test_a_list_of_shops_and_other_graphs_of_one_size_gets_both_searches(monkeypatch):
    searched, search = [], batch._Batch.search

    def watched(self):
        search(self)
        searched.append((algorithm(self._search.problem), len(self._incumbents)))

    monkeypatch.setattr(batch._Batch, "search", watched)
    shop, graph = instances.job_shop(5, 4, 1), js.generators.layered(20, 4, ccr=1)
    found = js.solve([shop, graph, shop], generations=4, config=SMALL, devices=jax.devices()[:2])
    assert sorted(searched) == [(TABU, 2), (WINDOWS, 1)]
    assert all(one.makespan < one.heft_makespan for one in found)


def test_the_independent_check_of_kept_schedules_sees_each_fault():
    text, plan = "2 2\n2 1 1 3 2 1 4 2 2\n1 1 1 5\n", [(1, 0), (2, 3), (1, 3)]
    assert verify_shops.makespan(text, plan) == 8
    for at, pair, message in (
        (0, (2, 0), "cannot run"),
        (1, (2, 2), "too early"),
        (2, (1, 2), "two operations"),
    ):
        with pytest.raises(ValueError, match=message):
            verify_shops.makespan(text, [*plan[:at], pair, *plan[at + 1 :]])
