"""Whole commands from an empty cache, in multiples of importing JAX: python -m experiments.start_up"""

import argparse
import os
import pathlib
import subprocess
import sys
import tempfile
import time

import numpy as np

import jaxsched as js
from experiments.report import hardware, print_table, spread
from experiments.shops_parts.instances import job_shop

_PROGRAM = "-c", "from jaxsched._cli.app import main; main()"
_START = "import jax, jaxsched as js; js.enable_cache()"
_SCRIPT = f"{_START}; js.solve(js.generators.layered(100, 8), 0.2)"
_EVOLVE = f"{_START}; print(js.evolve(jax.random.key(0), js.generators.layered(30, 4)))"


def _solve(file: str, *options: str) -> tuple[str, ...]:
    return *_PROGRAM, "solve", file, *options


# Each case's runs share one cache, and the last is timed.
_CASES = {
    "a small file whose first plan meets the bound": [_solve("chain.json")],
    "`--method heft` on 1,000 tasks": [_solve("1000.json", "--method", "heft")],
    "`solve --seconds 0.2` on 100 tasks": [_solve("100.json", "--seconds", "0.2")],
    "a script's second run, after `js.enable_cache()`": [("-c", _SCRIPT)] * 2,
    "`pareto --seconds 0.2` on 100 tasks": [(*_PROGRAM, "pareto", "100.json", "--seconds", "0.2")],
}
_MORE = {
    "`solve --seconds 0.2` on 100 tasks with memory": [_solve("memory.json", "--seconds", "0.2")],
    "the same with ports": [_solve("100.json", "--seconds", "0.2", "--shared-links")],
    "the same for the least cost": [_solve("100.json", "--seconds", "0.2", "--objective", "cost")],
    "a script with `evolve` on 30 tasks": [("-c", _EVOLVE)],
    "its second run": [("-c", _EVOLVE)] * 2,
}


def _write_problems(folder: pathlib.Path) -> None:
    hundred = js.generators.layered(100, 8)
    problems = {
        "chain": js.Problem.create([[4, 9], [3, 6], [5, 5]], [(0, 1, 2), (1, 2, 1)]),
        "1000": js.generators.layered(1000, 8),
        "100": hundred.replace(price=np.arange(1.0, 9)),
        "memory": hundred.replace(needs={"memory": np.arange(100) % 7}, pools={"memory": 16}),
    }
    for name, problem in problems.items():
        js.write(problem, folder / f"{name}.json")


def _seconds(runs: list[tuple[str, ...]], folder: pathlib.Path) -> float:
    kept = {
        key: value
        for key, value in os.environ.items()
        if key not in ("JAX_COMPILATION_CACHE_DIR", "PYTHONDONTWRITEBYTECODE")
    }
    with tempfile.TemporaryDirectory() as cache:
        settings = kept | {"XDG_CACHE_HOME": cache, "PYTHONPATH": os.pathsep.join(sys.path)}
        for arguments in runs:
            began = time.perf_counter()
            subprocess.run(
                [sys.executable, *arguments], cwd=folder, env=settings, check=True, capture_output=True
            )
        return time.perf_counter() - began


def _print_speeds(seeds: int) -> None:
    problems = {
        "the default search": js.generators.layered(300, 8),
        "the tabu search": job_shop(20, 15, seed=0),
    }
    rows = []
    for search, problem in problems.items():
        runs = [js.solve(problem, 2, seed=seed) for seed in range(seeds)]
        speeds = spread((run.evaluations / run.seconds for run in runs), ",.0f")
        rows.append([search, speeds, f"{runs[0].compile_seconds:.1f}"])
    print_table("On 300 tasks", ["search", "passes a second", "seconds to compile"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--more", action="store_true", help="also other kinds of problem, and evolve")
    parser.add_argument("--speed", action="store_true", help="only the searches' passes a second")
    options, rows = parser.parse_args(), []
    print(hardware(), flush=True)
    if options.speed:
        _print_speeds(options.repeats)
        return
    with tempfile.TemporaryDirectory() as name:
        _write_problems(folder := pathlib.Path(name))
        # Python's own bytecode is no part of the cache in question.
        _seconds(next(iter(_CASES.values())), folder)
        for case, runs in (_CASES | (_MORE if options.more else {})).items():
            pairs = [
                (_seconds([("-c", "import jax.numpy")], folder), _seconds(runs, folder))
                for _ in range(options.repeats)
            ]
            unit, own = np.transpose(pairs)
            rows.append([case, spread(own, ".1f"), f"{unit.mean():.2f}", spread(own / unit, ".1f")])
    print_table("From an empty cache", ["command", "seconds", "importing JAX", "multiples"], rows)


if __name__ == "__main__":
    main()
