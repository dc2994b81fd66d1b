"""`jaxsched size`: what machine to rent."""

import functools
import pathlib
from typing import Annotated, Any

import typer

import jaxsched as js
from jaxsched._apps.size import DEFAULT_SECONDS, sized
from jaxsched._cli import options, searching, summary, terminal
from jaxsched._cli.delivery import Delivery, file_option
from jaxsched._io.reading import Loaded
from jaxsched._io.text import json_text
from jaxsched._io.text.source import blamed_on
from jaxsched._io.text.units import amount, in_bytes
from jaxsched._io.text.values import counted

_KEYS = ("cores", "memory", "makespan", "lower_bound", "peak_memory", "utilisation", "cost", "too_small")
_GB = 1e9


@functools.partial(options.reads_problems, without=options.OF_MACHINES)
def size(
    file: options.ProblemFile,
    reader: options.Reader,
    cores: Annotated[str, typer.Option(metavar="A,B", help="The numbers of cores to try, such as 4,8,16.")],
    memory: Annotated[
        str | None, typer.Option(metavar="A,B", help="The memories to try with each, such as 16GB,32GB.")
    ] = None,
    core_price: Annotated[
        str | None, typer.Option(metavar="P", help='Of one core, such as "0.03/h".')
    ] = None,
    gb_price: Annotated[
        str | None, typer.Option(metavar="P", help='Of a GB of memory, such as "0.004/h".')
    ] = None,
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
    counts = options.core_counts(cores)
    amounts = None if memory is None else [_memory(text) for text in memory.split(",")]
    delivery = Delivery(as_json, [], None, plot)
    delivery.check([file, *reader.files])
    loaded = reader.read(file, unlimited=True)
    with blamed_on(file):
        found = sized(
            searching.search,
            loaded.problem,
            counts,
            amounts,
            _price(loaded, core_price, "--core-price"),
            _price(loaded, gb_price, "--gb-price", _GB),
            options.time_of(loaded, deadline, "--deadline"),
            in_bytes,
            seconds=seconds,
            generations=generations,
            seed=seed,
        )
        if not found.knee:
            raise js.InputError(f"every size is too small: on the largest, {found.sizes[-1].too_small}")
    show = functools.partial(_show_json if as_json else _show, loaded, found)
    delivery.send(loaded, None, show, lambda path: js.plot_sizes(found, path, _amount_text=in_bytes), ())


def _memory(text: str) -> float:
    return amount(text, "size", "an amount in --memory")


def _price(loaded: Loaded, text: str | None, option: str, of: float = 1) -> float | None:
    """For one of the problem's units of time, in which a bare number already is."""
    if text is None:
        return None
    unit = loaded.workflow.seconds_per_unit if "/" in text or "per" in text else 1
    return amount(text, "price of time", option) * unit / of


def _show_json(loaded: Loaded, found: js.Sizing) -> None:
    def row(one: js.Size | None) -> dict[str, Any] | None:
        return {key: getattr(one, key) for key in _KEYS} if one else None

    chosen = {"knee": row(found.knee)} | ({} if found.deadline is None else {"smallest": row(found.smallest)})
    terminal.show_json(json_text.dump({"sizes": [*map(row, found.sizes)]} | chosen | summary.notes(loaded)))


def _title(one: js.Size) -> str:
    return counted(one.cores, "core") + ("" if one.memory is None else f" and {in_bytes(one.memory)}")


def _show(loaded: Loaded, found: js.Sizing) -> None:
    assert found.knee
    time = functools.partial(summary.time_text, loaded)
    columns: dict[str, tuple[str, Any]] = {
        "cores": ("cores", str),
        "memory": ("memory", in_bytes),
        "makespan": ("makespan", time),
        "lower_bound": ("lower bound", time),
        "peak_memory": ("peak memory", in_bytes),
        "utilisation": ("cores in use", "{:.0%}".format),
        "cost": ("cost", "{:,.4g}".format),
    }
    columns = {key: column for key, column in columns.items() if getattr(found.knee, key) is not None}
    rows = [[*(title for title, _ in columns.values()), ""]]
    for one in found.sizes:
        cells = [
            "" if (value := getattr(one, key)) is None else text(value) for key, (_, text) in columns.items()
        ]
        rows.append([*cells, f"too small: {one.too_small}" if one.too_small else ""])
    terminal.show_table(rows, right=range(len(columns)))
    terminal.say()
    lines = [("knee", f"{_title(found.knee)}: a larger machine loses more in use than it gains in speed")]
    if found.knee.cores == found.sizes[-1].cores:
        lines = [("knee", f"{_title(found.knee)}, the most cores tried: more may still pay")]
    if found.deadline is not None:
        lines.append(("deadline", _verdict(loaded, found)))
    problem = loaded.problem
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
