"""Shops, against brute force and published optima."""

import jax
import numpy as np
import pytest
import reference

import jaxsched as js
from experiments.shops_parts import instances
from experiments.under_the_table import verify_shops

KEY = jax.random.key(0)
SMALL = js.Config(population=4, generations=8)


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
        # All begin as HEFT's plan, so mates differ only after a step.
        return js.step(js.step(js.init(KEY, shop, cfg), shop, cfg), shop, cfg).population

    for changes in {"crossover_rate": 0.0}, {"mutation_rate": 0.5}, {"temperature": 5.0}:
        assert (bred(**changes) != bred()).any(), changes


def test_a_shop_with_missing_links_gets_a_valid_plan():
    shop = instances.flexible_shop(6, 6, 6, 2.5, 0.5, 0, data=5.0)
    ring = np.abs(np.arange(6)[:, None] - np.arange(6)) != 3
    shop = js.Problem.create(shop.times, np.column_stack([shop.edges, shop.data]), 1.0 * ring)
    solution = js.solve(shop, generations=8, config=SMALL)
    js.check(shop, solution)
    assert solution.makespan < solution.heft_makespan


def test_an_interrupted_search_of_a_shop_resumes_and_ends_as_the_unbroken_one(tmp_path):
    def stop_halfway(share, best):
        if share >= 0.5:
            raise KeyboardInterrupt

    shop, options = instances.job_shop(10, 8, 0), {"generations": 16, "config": SMALL}
    stopped = js.solve(shop, checkpoint=tmp_path / "shop.npz", _progress=stop_halfway, **options)
    assert len(stopped.history) == 8
    resumed, unbroken = js.solve(shop, checkpoint=tmp_path / "shop.npz", **options), js.solve(shop, **options)
    np.testing.assert_array_equal(resumed.schedule.start, unbroken.schedule.start)


@pytest.mark.parametrize(("file", "optimum"), [("jobshop/ft06.txt", 55), ("flexible-jobshop/mk01.fjs", 40)])
def test_published_optima_are_found(data, file, optimum):
    assert js.solve(js.read(data / file), generations=16, config=SMALL).makespan == optimum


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
