"""The paper's five graphs, its Table 3, and our runs on them."""

import concurrent.futures
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

import jaxsched as js

POPULATIONS = 128, 256, 512, 1024, 2048, 4096, 8192
MATRICES = 10


class Benchmark(NamedTuple):
    """A graph, and from Table 3 its speedup_q at each population and its parallel and sequential seconds."""

    name: str
    family: Callable[..., js.Problem]
    size: int
    speedup: tuple[float, ...]
    seconds: dict[int, tuple[float, float]]
    effective_speedup: int

    def problems(self) -> list[js.Problem]:
        """Ten fresh matrices, since the paper's are not published."""
        return [self.family(self.size, seed=seed) for seed in range(MATRICES)]


# Times below population 1,024 are left out: they read 0.003 s for every graph, as if not waited for.
GJ_21, *_ = BENCHMARKS = (
    Benchmark(
        "GJ-21",
        js.generators.gauss_jordan,
        6,
        (3.30, 3.35, 3.38, 3.39, 3.39, 3.39, 3.40),
        {1024: (0.238, 2.832), 2048: (0.289, 8.758), 4096: (0.384, 29.899), 8192: (0.603, 109.268)},
        181,
    ),
    Benchmark(
        "GJ-45",
        js.generators.gauss_jordan,
        9,
        (4.32, 4.40, 4.47, 4.53, 4.58, 4.61, 4.64),
        {1024: (0.798, 4.993), 2048: (0.945, 13.243), 4096: (1.183, 39.558), 8192: (3.247, 131.446)},
        40,
    ),
    Benchmark(
        "FFT-15",
        js.generators.fft,
        4,
        (2.77, 2.78, 2.79, 2.80, 2.80, 2.80, 2.81),
        {1024: (0.166, 2.268), 2048: (0.209, 7.539), 4096: (0.286, 27.059), 8192: (0.464, 102.022)},
        220,
    ),
    Benchmark(
        "L-16",
        js.generators.laplace,
        4,
        (2.20, 2.20, 2.20, 2.21, 2.21, 2.21, 2.21),
        {1024: (0.178, 2.379), 2048: (0.226, 7.763), 4096: (0.307, 27.49), 8192: (0.495, 102.879)},
        13,
    ),
    Benchmark(
        "L-36",
        js.generators.laplace,
        6,
        (3.03, 3.05, 3.08, 3.09, 3.10, 3.12, 3.12),
        {1024: (0.564, 4.089), 2048: (0.673, 11.444), 4096: (0.844, 35.85), 8192: (1.883, 123.422)},
        42,
    ),
)


def checked_speedup(problem: js.Problem, schedule: js.Schedule) -> float:
    """speedup_q of a schedule that has passed the checker."""
    js.check(problem, schedule)
    return float(np.sum(problem.times, axis=0).min() / schedule.makespan)


def compile_all(lowered: Iterable[Any]) -> list[Any]:
    """Compiles lowered programs side by side, and says how long that took."""
    began = time.perf_counter()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        programs = list(pool.map(lambda program: program.compile(), lowered))
    print(f"\nCompiled {len(programs)} programs in {time.perf_counter() - began:.1f} s.", flush=True)
    return programs
