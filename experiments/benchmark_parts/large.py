"""Large problems, and many at once."""

import resource

import jax
import numpy as np

import jaxsched as js
from experiments import report

SHAPES = {
    "layered": lambda size, seed=0: js.generators.layered(size, 64, seed=seed),
    "wide": lambda size, seed=0: js.generators.layered(size, 64, shape=size**0.5 / 4, seed=seed),
    "fork-join": lambda size, seed=0: js.generators.fork_join(size, 64, seed=seed),
}


def scale(options):
    seconds = 30 if jax.default_backend() == "cpu" else 3
    solutions = [js.solve(SHAPES["layered"](10_000, seed), seconds) for seed in range(options.small_seeds)]
    gain = report.spread(100 * (1 - s.makespan / s.heft_makespan) for s in solutions)
    taken = max(solution.seconds for solution in solutions)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"\n10,000 x 64: {gain}% under HEFT in {taken:.1f} s; {peak:.2f} GB on the host")


def growth(options):
    rows = []
    for name, make in SHAPES.items():
        times, memory = [], []
        for problem in map(jax.device_put, (make(1000), make(10_000))):
            program = js.heft.lower(problem).compile()
            times.append(report.timed(lambda: program(problem), 9).median)  # noqa: B023
            use = program.memory_analysis()
            memory.append(use.argument_size_in_bytes + use.temp_size_in_bytes + use.output_size_in_bytes)
        rows.append(
            [
                name,
                *(f"{1e3 * t:.1f}" for t in times),
                f"{times[1] / times[0]:.1f}",
                f"{memory[1] / memory[0]:.1f}",
            ]
        )
    header = "graph", "1,000 tasks (ms)", "10,000 tasks (ms)", "time grows", "memory grows"
    report.print_table("One HEFT pass on 64 processors", header, rows)


def batch(options):
    count = 32 if jax.default_backend() == "cpu" else 1024
    problems = [js.generators.layered(50, 4, ccr=(0.25, 1, 5)[seed % 3], seed=seed) for seed in range(count)]
    stacked, search = jax.device_put(js.stack(problems)), jax.jit(jax.vmap(js.evolve, (0, 0, None)))
    seeds = iter(range(1 + options.seeds))
    timing = report.timed(
        lambda: search(jax.random.split(jax.random.key(next(seeds)), count), stacked, js.Config()),
        options.seeds,
    )
    for problem, result in zip(problems, js.unstack(timing.result), strict=True):
        js.check(problem, result.schedule)
    gain = 100 * np.mean(1 - timing.result.makespan / jax.vmap(js.heft)(stacked).makespan)
    print(
        f"\n{count} problems of 50 tasks in one vmap: {gain:.1f}% under HEFT in "
        f"{report.spread(timing.seconds)} s; compiling {timing.compile_seconds:.1f} s"
    )
