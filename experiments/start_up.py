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
from experiments.resources_parts.instances import project
from experiments.shops_parts.instances import job_shop

PROGRAM = "-c", "from jaxsched._cli.app import main; main()"
_EVOLVE = "import jax, jaxsched as js; print(js.evolve(jax.random.key(0), js.generators.layered(30, 4)))"


def _solve(file: str, *options: str) -> tuple[str, ...]:
    return *PROGRAM, "solve", f"{file}.json", "--seconds", "0.2", *options


_CASES = {
    "a graph of 100 tasks": _solve("100"),
    "a graph of 1,000 tasks": _solve("1000"),
    "a project of 120 tasks": _solve("project"),
    "a job shop of 300 operations": _solve("shop"),
    "shared links": _solve("100", "--shared-links"),
    "flow time": _solve("100", "--objective", "flow_time"),
    "the least cost within a deadline": _solve("100", "--deadline", "1000"),
}
_COMPILED = {
    "a script with `evolve` on 30 tasks": ("-c", _EVOLVE),
    "`pareto --seconds 0.2` on 100 tasks": (*PROGRAM, "pareto", "100.json", "--seconds", "0.2"),
}


def _write_problems(folder: pathlib.Path) -> None:
    problems = {
        "100": js.generators.layered(100, 8).replace(price=np.arange(1.0, 9)),
        "1000": js.generators.layered(1000, 8),
        "project": project(120, seed=0),
        "shop": job_shop(20, 15, seed=0),
    }
    for name, problem in problems.items():
        js.write(problem, folder / f"{name}.json")


def _seconds(arguments: tuple[str, ...], folder: pathlib.Path) -> float:
    kept = {
        key: value
        for key, value in os.environ.items()
        if key not in ("JAX_COMPILATION_CACHE_DIR", "PYTHONDONTWRITEBYTECODE")
    }
    with tempfile.TemporaryDirectory() as cache:
        settings = kept | {"XDG_CACHE_HOME": cache, "PYTHONPATH": os.pathsep.join(sys.path)}
        began = time.perf_counter()
        subprocess.run(
            [sys.executable, *arguments], cwd=folder, env=settings, check=True, capture_output=True
        )
        return time.perf_counter() - began


def beside_import(arguments: tuple[str, ...], folder: pathlib.Path, repeats: int) -> np.ndarray:
    """`[2, repeats]`, the seconds of importing JAX and of the command, taken by turns."""
    commands = ("-c", "import jax.numpy"), arguments
    return np.transpose([[_seconds(command, folder) for command in commands] for _ in range(repeats)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--compiled", action="store_true", help="also evolve and pareto")
    options, rows = parser.parse_args(), []
    print(hardware(), flush=True)
    with tempfile.TemporaryDirectory() as name:
        _write_problems(folder := pathlib.Path(name))
        # Python's own bytecode is no part of the cache in question.
        _seconds(next(iter(_CASES.values())), folder)
        for case, arguments in (_CASES | (_COMPILED if options.compiled else {})).items():
            unit, own = beside_import(arguments, folder, options.repeats)
            rows.append([case, spread(own, ".1f"), f"{unit.mean():.2f}", spread(own / unit, ".1f")])
    print_table("From an empty cache", ["command", "seconds", "importing JAX", "multiples"], rows)


if __name__ == "__main__":
    main()
