"""What the experiments share: the hardware line, the data folder, the stopwatch and tables."""

import argparse
import csv
import os
import pathlib
import platform
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

import jaxsched as js


def hardware() -> str:
    """The device, the host and the versions, in one line."""
    device = jax.devices()[0]
    host = f"{os.cpu_count()} CPU cores ({platform.machine()})"
    where = host if device.platform == "cpu" else f"{device.device_kind}, {host}"
    return f"{where}; JAX {jax.__version__}, Python {platform.python_version()}"


def data_folder() -> pathlib.Path:
    """The folder of public data sets, which are no part of the project."""
    if not os.environ.get("JAXSCHED_DATA"):
        sys.exit("Set JAXSCHED_DATA to the folder of data sets.")
    return pathlib.Path(os.environ["JAXSCHED_DATA"])


def read_csv(name: str) -> list[dict[str, str]]:
    """The rows of a table in the data folder."""
    with (data_folder() / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


class Timing(NamedTuple):
    """A call's result, the seconds of each repeat, and what its first call took beyond their median."""

    result: Any
    seconds: np.ndarray
    compile_seconds: float

    @property
    def median(self) -> float:
        return float(np.median(self.seconds))


def timed(call: Callable[[], Any], repeats: int = 3) -> Timing:
    """Calls once to compile and then `repeats` times, waiting for the device each time."""
    seconds = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        result = jax.block_until_ready(call())
        seconds.append(time.perf_counter() - began)
    return Timing(result, np.array(seconds[1:]), max(seconds[0] - float(np.median(seconds[1:])), 0.0))


def solve_until(
    problem: js.Problem, seconds: float, optimum: float, seed: int = 0, **options: Any
) -> js.Solution:
    """`solve`, ended as by Ctrl-C once it has the optimum. The search itself is never told of it."""

    def watch(share: float, best: float) -> None:
        if best <= optimum:
            raise KeyboardInterrupt

    return js.solve(problem, seconds, seed=seed, _progress=watch, **options)


def run_parts(description: str, parts: dict[str, Callable[[Any], None]], cpu_seconds: float) -> None:
    """The command line of an experiment beside CP-SAT. Each part that is named gets the options."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--seconds", type=float, default=cpu_seconds if jax.default_backend() == "cpu" else 1)
    parser.add_argument("--seeds", type=int, default=1, help="how many; for records, which one")
    parser.add_argument("--cp-sat-seconds", type=float, default=0)
    parser.add_argument("--workers", type=int, default=8, help="CP-SAT's; with fewer it leaves out its best")
    options = parser.parse_args()
    print(hardware(), flush=True)
    for name in options.parts:
        parts[name](options)


def spread(values: Iterable[float], form: str = ".2f") -> str:
    """The mean, and in brackets the least and the greatest."""
    array = np.array(list(values), float)
    return f"{array.mean():{form}} ({array.min():{form}} to {array.max():{form}})"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table that also reads well in a terminal."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = [" | ".join(map(str.ljust, row, widths)) for row in cells]
    print(f"\n{title}\n", *(f"| {line} |" for line in lines), sep="\n", flush=True)
