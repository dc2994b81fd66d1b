"""Whole passes a second: `place` as the library runs it, beside `vmap(scan)`.

python -m experiments.passes
"""

import jax
import jax.numpy as jnp
import numpy as np

import jaxsched as js
from experiments import report
from jaxsched._timing.graph import GAPS_IN_SEARCH, graph_of
from jaxsched._timing.place import by_finish, place, place_scan, reverse

FREED = 8
REPEATS = 5
# The scan's population: enough to fill a GPU.
SCANNED = 8192


def moves(problem, population):
    """Orders and pins as a search meets them: HEFT's plan, with a few tasks freed at random."""
    schedule, tasks = js.heft(problem), len(problem.times)
    freed = np.random.default_rng(0).random((population, tasks), np.float32) < FREED / tasks
    return jnp.tile(schedule.order, (population, 1)), jnp.where(freed, -1, schedule.processor[None])


def library(graph, order, pins):
    return place(graph, order, pins, 1.0).finish


def with_next_order(graph, order, pins):
    return reverse(graph, by_finish(graph, place(graph, order, pins, 1.0)))


def scan(graph, order, pins):
    return place_scan(graph, (order, pins, jnp.float32(1), jnp.int32(0)))[2]


def rate(function, graph, orders, pins, repeats=REPEATS):
    program = jax.jit(jax.vmap(function, (None, 0, 0)))
    timing = report.timed(lambda: program(graph, orders, pins), repeats)
    return len(orders) / timing.seconds / 1e6, timing


def main():
    print(report.hardware())
    on_cpu, rows = jax.default_backend() == "cpu", []
    for size in "50x4", "100x8", "300x8", "1000x16":
        problem = js.read(report.data_folder() / "dag-suite" / f"layered-{size}-ccr1.json")
        graph = graph_of(problem, gaps=GAPS_IN_SEARCH)
        population = (2**17 if on_cpu else 2**24) // len(problem.times)
        orders, pins = moves(problem, population)
        ours, timing = rate(library, graph, orders, pins)
        sorting, _ = rate(with_next_order, graph, orders, pins)
        peer, scanned = rate(scan, graph, orders[:SCANNED], pins[:SCANNED], repeats=1)
        np.testing.assert_array_equal(timing.result[:SCANNED], scanned.result)
        figures = [report.spread(rates, ".3g") for rates in (ours, sorting, peer)]
        rows.append(
            [size, population, *figures, f"{ours.mean() / peer.mean():.0f}", f"{timing.compile_seconds:.1f}"]
        )
    header = (
        "tasks x processors",
        "population",
        "place",
        "place and sort",
        "vmap(scan)",
        "ratio",
        "compile (s)",
    )
    report.print_table(f"Million passes a second, over {REPEATS} repeats", header, rows)


if __name__ == "__main__":
    main()
