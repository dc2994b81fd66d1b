"""Steps and episodes a second: `js.env` beside Jumanji's `JobShop`, on the same job shops.

python -m experiments.environment [--shops 10x10 20x10] [--batches 1 16 128] [--longest 6] [--seeds 3]

Jumanji comes with the extra `[peers]`.
"""

import argparse
import functools
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import jaxsched as js
from experiments import report
from experiments.peers import jumanji_shop


class Shops(NamedTuple):
    """A batch in both forms. `routes` and `durations` are `[batch, jobs, machines]`."""

    keys: Array
    routes: Array
    durations: Array
    problems: js.Problem


def shops_of(seed: int, batch: int, jobs: int, machines: int, longest: int) -> Shops:
    """Each job visits every machine once, in an order of its own."""
    random, tasks = np.random.default_rng(seed), jobs * machines
    routes = random.random((batch, jobs, machines)).argsort(axis=-1).astype(np.int32)
    durations = random.integers(1, longest + 1, routes.shape, np.int32)
    times = np.where(routes[..., None] == np.arange(machines), durations[..., None], np.inf)
    chains = [(task - 1, task, 0) for task in range(tasks) if task % machines]
    blank = js.Problem.create(np.ones((tasks, machines)), chains)
    problems = jax.vmap(lambda own: blank.replace(times=own))(times.reshape(batch, tasks, machines))
    return jax.device_put(Shops(jax.random.split(jax.random.key(seed), batch), routes, durations, problems))


def pick(key: Array, mask: Array) -> Array:
    """A true index of the last axis, each as likely as the others."""
    return jnp.where(mask, jax.random.uniform(key, mask.shape), -1).argmax(axis=-1)


def episode(key: Array, problem: js.Problem, reads_finish_on: bool) -> tuple[Array, js.Schedule]:
    """The count of placed operations, and their schedule."""

    def act(state: js.env.State, key: Array) -> tuple[js.env.State, None]:
        if not reads_finish_on:
            return js.env.step(state, problem, pick(key, state.ready)), None
        finish = state.finish_on
        task = pick(key, jnp.isfinite(finish).any(axis=1))
        return js.env.step(state, problem, task, finish[task].argmin()), None

    state = jax.lax.scan(act, js.env.reset(problem), jax.random.split(key, len(problem.times)))[0]
    return jnp.where(state.done & ~state.illegal, state.placed.sum(), 0), state.schedule


def check_ours(shops: Shops, schedules: js.Schedule) -> None:
    js.check(shops.problems[0], jax.tree.map(lambda values: values[0], schedules))


def check_theirs(shops: Shops, starts: Array) -> None:
    """Their first plan must be valid in our model too, or the two did not solve one problem."""
    start = np.asarray(starts[0], float).ravel()
    finish, machine = start + np.ravel(shops.durations[0]), np.ravel(shops.routes[0])
    js.check(shops.problems[0], js.Schedule(machine, start, finish, start.argsort(), finish.max()))


def measure(
    play: Callable[[Shops], tuple[Array, Any]],
    check: Callable[[Shops, Any], None],
    steps: int,
    seeds: list[Shops],
) -> list[str]:
    """Steps an episode, thousand steps and episodes a second, and the seconds of compiling."""
    began = time.perf_counter()
    program = jax.jit(jax.vmap(play)).lower(seeds[0]).compile()
    compiling, lengths, rates = time.perf_counter() - began, [], []
    for shops in seeds:
        timing = report.timed(functools.partial(program, shops))
        taken, plans = timing.result
        rates.append(len(taken) * steps / timing.median)
        assert np.all(taken), "an episode failed or did not end"
        check(shops, plans)
        lengths.append(np.mean(np.asarray(taken)))
    # Steps after an episode's end count for the next, as if a new one began at no cost.
    figures = np.divide(rates, 1e3), np.divide(rates, lengths)
    return [f"{np.mean(lengths):.0f}", *(report.spread(own, ",.0f") for own in figures), f"{compiling:.1f}"]


def compare(jobs: int, machines: int, batch: int, longest: int, seeds: int) -> list[list[object]]:
    """The table's rows for one size of shop and of batch."""
    shops = [shops_of(seed, batch, jobs, machines, longest) for seed in range(seeds)]
    # This is far beyond the makespan of a random plan in which no machine waits without need.
    horizon = 3 * (jobs + machines) * longest // 2

    def ours(reads_finish_on: bool, shop: Shops) -> tuple[Array, js.Schedule]:
        return episode(shop.keys, shop.problems, reads_finish_on)

    def theirs(shop: Shops) -> tuple[Array, Array]:
        return jumanji_shop.episode(shop.keys, shop.routes, shop.durations, pick, longest, horizon)

    players = {
        "js.env": (functools.partial(ours, False), check_ours, jobs * machines),
        "js.env, finish_on": (functools.partial(ours, True), check_ours, jobs * machines),
        "Jumanji": (theirs, check_theirs, horizon),
    }
    return [[batch, name, *measure(*player, shops)] for name, player in players.items()]


def main() -> None:
    on_cpu = jax.default_backend() == "cpu"
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--shops", nargs="+", default=["10x10"], help="jobs x machines")
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 128] if on_cpu else [128, 1024, 8192])
    parser.add_argument("--longest", type=int, default=6, help="the longest duration; 6 is Jumanji's default")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    print(f"{report.hardware()}, Jumanji {jumanji_shop.VERSION}", flush=True)
    header = (
        "batch",
        "environment",
        "steps an episode",
        "thousand steps a second",
        "episodes a second",
        "compile (s)",
    )
    for size in options.shops:
        jobs, machines = map(int, size.split("x"))
        rows = [
            row
            for batch in options.batches
            for row in compare(jobs, machines, batch, options.longest, options.seeds)
        ]
        title = f"{jobs} jobs on {machines} machines, durations 1 to {options.longest}, {options.seeds} seeds"
        report.print_table(title, header, rows)


if __name__ == "__main__":
    main()
