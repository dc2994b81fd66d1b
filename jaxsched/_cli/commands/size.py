"""`jaxsched size`: what machine to rent."""

import functools
import pathlib
from typing import Annotated, Any

import numpy as np
import typer

import jaxsched as js
from jaxsched._apps.size.size import DEFAULT_SECONDS
from jaxsched._cli import engine, options, searching, summary, terminal
from jaxsched._cli.delivery import Delivery, file_option
from jaxsched._io.platforms import machine_types
from jaxsched._io.reading import Loaded
from jaxsched._io.text import json_text
from jaxsched._io.text.source import blamed_on
from jaxsched._io.text.units import amount
from jaxsched._io.text.values import counted
from jaxsched._model.byte_sizes import in_bytes
from jaxsched._model.display import groups_of
from jaxsched._model.resources import MEMORY

_KEYS = (
    "name",
    "cores",
    "memory",
    "makespan",
    "lower_bound",
    "peak_memory",
    "utilisation",
    "cost",
    "too_small",
)
_GB = 1e9


@functools.partial(options.reads_problems, without=options.OF_MACHINES)
def size(
    file: options.ProblemFile,
    reader: options.Reader,
    cores: Annotated[
        str | None, typer.Option(metavar="A,B", help="The numbers of cores to try, such as 4,8,16.")
    ] = None,
    memory: Annotated[
        str | None, typer.Option(metavar="A,B", help="The memories to try with each, such as 16GB,32GB.")
    ] = None,
    core_price: Annotated[
        str | None, typer.Option(metavar="P", help='Of one core, such as "0.03/h".')
    ] = None,
    gb_price: Annotated[
        str | None, typer.Option(metavar="P", help='Of a GB of memory, such as "0.004/h".')
    ] = None,
    machines: Annotated[
        pathlib.Path | None,
        typer.Option(
            metavar="FILE", help="In place of those four, a table: name,cores,memory (GB),price (/h)."
        ),
    ] = None,
    samples: Annotated[
        int | None, typer.Option(metavar="N", help="Scale the run to this many samples.")
    ] = None,
    recorded_samples: Annotated[
        int | None, typer.Option(metavar="N", help="How many the file has; by default its steps show that.")
    ] = None,
    request: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[STEP=]SIZE", help='The memory that tasks request, or "used". May be repeated.'
        ),
    ] = None,
    overhead: Annotated[
        str | None,
        typer.Option(metavar="T", help="What the engine adds to each task; by default as recorded."),
    ] = None,
    start_rate: options.StartRate = None,
    deadline: Annotated[
        str | None,
        typer.Option(metavar="T", help='Name the smallest size that ends by then, such as "10 min".'),
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(metavar="S", help=f"Search each size for this long; {DEFAULT_SECONDS:g} by default."),
    ] = None,
    generations: options.Generations = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
    plot: Annotated[pathlib.Path | None, file_option("A chart of the sizes: .png, .svg or .pdf.")] = None,
) -> None:
    """Plan a workflow on one machine of each size, to see what to rent."""
    counts = None if cores is None else options.core_counts(cores)
    amounts = None if memory is None else [_memory(text) for text in memory.split(",")]
    delivery = Delivery(as_json, [], None, plot)
    delivery.check([file, *reader.files, *filter(None, [machines])])
    types = machine_types.read(machines) if machines else None
    loaded = reader.read(file, unlimited=True)
    with blamed_on(file):
        is_limited = amounts or any(row[2] for row in types or ())
        asked = engine.requested(loaded, request or []) if is_limited or request else None
        added, rate = engine.delays(loaded, overhead, start_rate)
        unit = loaded.workflow.seconds_per_unit
        sized = functools.partial(
            js.size,
            cores=counts,
            memory=amounts,
            core_price=_price(loaded, core_price, "--core-price"),
            memory_price=_price(loaded, gb_price, "--gb-price", _GB),
            machines=types and [(*row[:3], row[3] and row[3] * unit) for row in types],
            samples=samples,
            recorded_samples=recorded_samples,
            overhead=added,
            start_rate=rate,
            deadline=options.time_of(loaded, deadline, "--deadline"),
            seconds=seconds,
            generations=generations,
            seed=seed,
            _search=searching.search,
            _amount_text=in_bytes,
        )
        found = sized(_requesting(loaded.problem, asked))
        if not found.knee:
            raise js.InputError(f"every size is too small: on the largest, {found.sizes[-1].too_small}")
        lower = engine.lowered(loaded, asked) if is_limited and asked is not None else None
        lean = None if lower is None else sized(_requesting(loaded.problem, lower))
    show = functools.partial(_show_json if as_json else _show, loaded, found, lean)
    delivery.send(loaded, None, show, lambda path: js.plot_sizes(found, path, _amount_text=in_bytes), ())


def _requesting(problem: js.Problem, memory: np.ndarray | None) -> js.Problem:
    if memory is None:
        return problem
    return problem.replace(
        needs={**problem.needs, MEMORY: memory}, capacity={**problem.capacity, MEMORY: np.inf}
    )


def _memory(text: str) -> float:
    return amount(text, "size", "an amount in --memory")


def _price(loaded: Loaded, text: str | None, option: str, of: float = 1) -> float | None:
    """For one of the problem's units of time, in which a bare number already is."""
    if text is None:
        return None
    unit = loaded.workflow.seconds_per_unit if "/" in text or "per" in text else 1
    return amount(text, "price of time", option) * unit / of


def _show_json(loaded: Loaded, found: js.Sizing, lean: js.Sizing | None) -> None:
    def row(one: js.Size | None) -> dict[str, Any] | None:
        return {key: getattr(one, key) for key in _KEYS} if one else None

    chosen = {"knee": row(found.knee)} | ({} if found.deadline is None else {"smallest": row(found.smallest)})
    more: dict[str, Any] = {"with_lower_requests": [*map(row, lean.sizes)]} if lean else {}
    if found.per_sample:
        more |= {"per_sample": [*found.per_sample], "recorded_samples": found.recorded_samples}
    terminal.show_json(
        json_text.dump({"sizes": [*map(row, found.sizes)]} | chosen | more | summary.notes(loaded))
    )


def _title(one: js.Size) -> str:
    parts = counted(one.cores, "core") + ("" if one.memory is None else f" and {in_bytes(one.memory)}")
    return f"{one.name}, {parts}" if one.name else parts


def _show(loaded: Loaded, found: js.Sizing, lean: js.Sizing | None) -> None:
    assert found.knee and found.knee.problem
    time = functools.partial(summary.time_text, loaded)
    columns: dict[str, tuple[str, Any]] = {
        "name": ("machine", str),
        "cores": ("cores", str),
        "memory": ("memory", in_bytes),
        "makespan": ("makespan", time),
        "lower_bound": ("lower bound", time),
        "peak_memory": ("peak memory", in_bytes),
        "utilisation": ("cores in use", "{:.0%}".format),
        "cost": ("cost", "{:,.4g}".format),
    }
    columns = {key: column for key, column in columns.items() if getattr(found.knee, key) is not None}
    rows = [[*(title for title, _ in columns.values()), *["with lower requests"] * bool(lean), ""]]
    for at, one in enumerate(found.sizes):
        cells = [
            "" if (value := getattr(one, key)) is None else text(value) for key, (_, text) in columns.items()
        ]
        if lean:
            cells.append("" if (makespan := lean.sizes[at].makespan) is None else time(makespan))
        rows.append([*cells, f"too small: {one.too_small}" if one.too_small else ""])
    terminal.show_table(rows, right=range("name" in columns, len(rows[0]) - 1))
    terminal.say()
    lines = [("knee", f"{_title(found.knee)}: a larger machine loses more in use than it gains in speed")]
    if found.knee.cores == found.sizes[-1].cores:
        lines = [("knee", f"{_title(found.knee)}, the most cores tried: more may still pay")]
    if found.deadline is not None:
        lines.append(("deadline", _verdict(loaded, found)))
    if lean and lean.knee:
        lower = f"if each step asked for {engine.HEADROOM:g} times the most memory that it used"
        lines.append(("lower requests", f"{lower}, the knee would be {_title(lean.knee)}"))
    if found.per_sample:
        others = [
            step for step in dict.fromkeys(groups_of(loaded.problem) or ()) if step not in found.per_sample
        ]
        lines.append(("samples", f"{found.recorded_samples:,} in the file; --recorded-samples corrects that"))
        lines.append(("for each sample", ", ".join(found.per_sample)))
        lines += [("as recorded", ", ".join(others))] * bool(others)
    problem = found.knee.problem
    what = (
        f"{counted(len(problem.times), 'task')}, {counted(len(problem.edges), 'edge')}; every plan is checked"
    )
    terminal.show_table(
        [*lines, ("problem", what), *summary.recorded_lines(loaded), *summary.assumed_lines(loaded)]
    )


def _verdict(loaded: Loaded, found: js.Sizing) -> str:
    deadline = summary.time_text(loaded, found.deadline or 0)
    if found.smallest:
        kind = "smallest" if found.smallest.cost is None else "cheapest"
        return f"{_title(found.smallest)}: the {kind} size that ends within {deadline}"
    proven = all(one.lower_bound is None or one.lower_bound > (found.deadline or 0) for one in found.sizes)
    return f"{'none of these sizes can end' if proven else 'no plan was found that ends'} within {deadline}"
