"""`jaxsched generate`: writes a seeded problem of a known family."""

import functools
import inspect
import pathlib
from typing import Annotated

import typer

import jaxsched as js
from jaxsched._cli import terminal
from jaxsched._io.problems import readable
from jaxsched._io.text import sizes
from jaxsched._model.atomic import ensure_writable
from jaxsched._output import writing

_FAMILIES = {name.replace("_", "-"): getattr(js.generators, name) for name in js.generators.__all__}
_FEW_PROCESSORS = 8


def generate(
    family: Annotated[str, typer.Argument(help=f"One of {', '.join(_FAMILIES)}.")],
    size: Annotated[
        int,
        typer.Argument(
            help="Tasks; but columns for gauss-jordan, points for fft, the side for laplace and cholesky, "
            "branches for fork-join and images for montage."
        ),
    ],
    output: Annotated[pathlib.Path, typer.Option("--output", "-o", help="Its suffix picks the format.")],
    processors: Annotated[int, typer.Option(help="How many processors.")] = 8,
    seed: Annotated[int, typer.Option(help="The same seed gives the same problem.")] = 0,
    ccr: Annotated[float | None, typer.Option(help="Graphs: mean transfer time over mean run time.")] = None,
    heterogeneity: Annotated[float | None, typer.Option(help="From 0 (equal processors) to 2.")] = None,
    shape: Annotated[float | None, typer.Option(help="layered: above 1 is wide, below 1 deep.")] = None,
    density: Annotated[float | None, typer.Option(help="layered: parents a task.")] = None,
    stages: Annotated[int | None, typer.Option(help="fork-join: forks in a row.")] = None,
    degree: Annotated[int | None, typer.Option(help="tree: branches a task.")] = None,
    inward: Annotated[bool | None, typer.Option("--inward", help="tree: the root comes last.")] = None,
    consistency: Annotated[
        str | None, typer.Option(help="etc-*: consistent, semi-consistent or inconsistent.")
    ] = None,
    task_range: Annotated[float | None, typer.Option(help="etc-range: the spread of tasks.")] = None,
    machine_range: Annotated[float | None, typer.Option(help="etc-range: the spread of machines.")] = None,
    task_cv: Annotated[float | None, typer.Option(help="etc-cv: the spread of tasks.")] = None,
    machine_cv: Annotated[float | None, typer.Option(help="etc-cv: the spread of machines.")] = None,
) -> None:
    """Write a random problem of a known family."""
    if family not in _FAMILIES:
        raise js.InputError(f"there is no family {family!r}: choose from {', '.join(_FAMILIES)}")
    options = {
        "ccr": ccr,
        "heterogeneity": heterogeneity,
        "shape": shape,
        "density": density,
        "stages": stages,
        "degree": degree,
        "inward": inward,
        "consistency": consistency,
        "task_range": task_range,
        "machine_range": machine_range,
        "task_cv": task_cv,
        "machine_cv": machine_cv,
    }
    given = {name: value for name, value in options.items() if value is not None}
    foreign = given.keys() - inspect.signature(_FAMILIES[family]).parameters
    if foreign:
        raise js.InputError(f"--{min(foreign).replace('_', '-')} does not apply to {family}")
    dump = writing.writer_for(output, writing.PROBLEM_WRITERS)
    ensure_writable(output)
    sizes.check_size(processors=processors)
    on = functools.partial(_FAMILIES[family], size, seed=seed, **given)
    if readable.may_lack_room(sizes.TASKS, processors):
        # The same tasks on a few processors show how long the file would be, without the memory for it.
        times = on(_FEW_PROCESSORS).times
        sizes.check_size(len(times), processors)
        readable.check_room(times, processors, dump)
    problem = on(processors)
    js.write(problem, output)
    terminal.say(f"{output}: {len(problem.times)} tasks, {len(problem.edges)} edges, {processors} processors")
