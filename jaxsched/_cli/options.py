"""The options that several commands share."""

import dataclasses
import datetime
import functools
import inspect
import os
import pathlib
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer

from jaxsched._cli import terminal
from jaxsched._io.formats import FORMATS
from jaxsched._io.reading import Loaded, load
from jaxsched._io.text import dates
from jaxsched._io.text.quantities import Cells
from jaxsched._io.text.units import amount, time_terms
from jaxsched._io.text.values import whole
from jaxsched._model.atomic import ensure_writable
from jaxsched._model.errors import InputError

ProblemFile = Annotated[pathlib.Path, typer.Argument(metavar="FILE", help="A workflow, task graph or table.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Seconds = Annotated[
    float | None, typer.Option(metavar="S", help="Search for this long; 5 if nothing is given.")
]
Generations = Annotated[
    int | None,
    typer.Option(metavar="G", help="Search for this many generations, so that the seed fixes the result."),
]
Seed = Annotated[int, typer.Option(metavar="K", help="Seeds the search.")]
Deadline = Annotated[
    str | None,
    typer.Option(metavar="T", help='The cheapest plan that ends by this time, such as 600 or "90 min".'),
]
StartRate = Annotated[
    float | None,
    typer.Option(metavar="R", help="The workflow engine starts at most this many tasks a second."),
]
Budget = Annotated[float | None, typer.Option(metavar="C", help="The fastest plan that costs at most this.")]


OF_MACHINES = "processors", "memory", "platform", "bandwidth", "shared_links"


def _reading(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel="Reading the problem")


def _timing(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Units and dates")


def pairs_in(given: list[str] | None, option: str, example: str) -> list[tuple[str, str]]:
    """The two sides of each NAME=VALUE."""
    pairs = [pair.partition("=")[::2] for pair in given or ()]
    for name, _ in (pair for pair in pairs if not pair[1]):
        raise InputError(f"{option} is {name!r}, but must read like {example}")
    return pairs


@dataclasses.dataclass(frozen=True)
class Reader:
    """Reads problem files as the options say."""

    processors: Annotated[int | None, _reading("N", "This many equal processors.")] = None
    memory: Annotated[
        str | None, _reading("SIZE", 'They are one machine with this much, such as "64 GB".')
    ] = None
    storage: Annotated[
        str | None, _reading("SIZE", "The most that outputs may take on disk at once; inf shows the peak.")
    ] = None
    platform: Annotated[pathlib.Path | None, _reading("FILE", "A TOML file that describes the machines.")] = (
        None
    )
    bandwidth: Annotated[str | None, _reading("B", 'A number, "1 Gbit/s", or a CSV file with a matrix.')] = (
        None
    )
    shared_links: Annotated[
        bool,
        _reading("", "A machine's transfers share that bandwidth, as on one network card.", "--shared-links"),
    ] = False
    edges: Annotated[pathlib.Path | None, _reading("FILE", "Edges: a CSV list or matrix, or a graph.")] = None
    format: Annotated[str | None, _reading("NAME", f"{', '.join(FORMATS)}; by default it is recognised.")] = (
        None
    )
    column: Annotated[
        list[str] | None,
        _reading("ROLE=NAME", "What a column holds: time=Estimate, processors=cpu,gpu, ignore=Notes."),
    ] = None
    pool: Annotated[list[str] | None, _reading("NAME=N", "How many there are of what a column needs.")] = None
    setups: Annotated[pathlib.Path | None, _reading("FILE", "Setup times between families.")] = None
    sheet: Annotated[list[str] | None, _reading("NAME", "The sheet of a workbook that holds the tasks.")] = (
        None
    )
    unit: Annotated[str | None, _timing("NAME", "That of times which name none: s, min, h, days.")] = None
    day: Annotated[str | None, _timing("T", "How long a day is in the file's times: 8h or 24h.")] = None
    start: Annotated[str | None, _timing("DATE", "When the plan begins, such as 2027-01-04 or now.")] = None
    hours: Annotated[str | None, _timing("FROM-TO", "Working hours, such as 8-12,13-17.")] = None
    workdays: Annotated[str | None, _timing("DAYS", "Working days, such as Mon-Sat.")] = None
    holidays: Annotated[
        list[str] | None, _timing("DATES", "Days off: 2027-05-01,2027-12-24..2027-12-31.")
    ] = None

    def read(
        self, path: pathlib.Path, processors_needed: bool = True, quiet: bool = False, **purpose: bool
    ) -> Loaded:
        """`purpose` may say `unlimited` or `is_run`, as `load` takes them."""
        options: dict[str, Any] = dataclasses.asdict(self) | purpose
        columns: dict[str, list[str]] = {}
        for role, name in pairs_in(options.pop("column"), "--column", "time=Estimate"):
            columns.setdefault(role, []).append(name)
        options["pools"] = dict(pairs_in(options.pop("pool"), "--pool", "Labourers=6"))
        loaded = load(path, **options, columns=columns, processors_needed=processors_needed)
        for warning in () if quiet else loaded.workflow.warnings:
            terminal.complain("warning", f"{path}: {warning}")
        return loaded

    @property
    def files(self) -> list[pathlib.Path]:
        return [
            pathlib.Path(path) for path in (self.platform, self.bandwidth, self.edges, self.setups) if path
        ]


def reads_problems(command: Callable[..., None], without: Iterable[str] = ()) -> Callable[..., None]:
    """Shows Typer the fields of `Reader` as options, in place of the command's parameter `reader`."""
    shared = {name: one for name, one in inspect.signature(Reader).parameters.items() if name not in without}
    own = [
        parameter
        for parameter in inspect.signature(command).parameters.values()
        if parameter.name != "reader"
    ]
    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        command(reader=Reader(**{name: arguments.pop(name) for name in shared}), **arguments)

    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def time_of(loaded: Loaded, text: str | None, option: str, ends: bool = True) -> float | None:
    """A time or a date in the problem's own unit, in which a bare number already is."""
    if text is None:
        return None
    if dates.is_date(text):
        scale, (moment,) = loaded.problem.timescale, dates.parse_all(Cells([text], lambda _: option), [])
        if not scale or not scale.start or not moment:
            raise InputError(f"{option} is a date, so say with --start when the plan begins")
        rest = datetime.timedelta(days=ends and not dates.has_clock(text))
        return max(scale.time_at(moment.replace(tzinfo=None) + rest), 0)
    unit = loaded.workflow.seconds_per_unit if time_terms(text) else 1
    return amount(text, "time", option, loaded.workflow.day) / unit


def rate_of(loaded: Loaded, given: float | None) -> float | None:
    """The --start-rate, or else the platform's, for one of the problem's units of time."""
    rate = loaded.workflow.start_rate if given is None else given
    return rate and rate * loaded.workflow.seconds_per_unit


def check_outputs(outputs: Iterable[pathlib.Path | None], inputs: Iterable[pathlib.Path]) -> None:
    """Raises before any work is done if an output cannot be written, or would replace another file in use."""
    taken = {os.path.realpath(path): "an input" for path in inputs}
    for path in filter(None, outputs):
        if role := taken.get(os.path.realpath(path)):
            raise InputError(f"cannot write {path}: it is also {role} of this command")
        taken[os.path.realpath(path)] = "another output"
        ensure_writable(path)


def core_counts(text: str) -> list[int]:
    """The numbers of a --cores such as "8,16,32"."""
    return [whole(count.strip(), "a count in --cores", 1) for count in text.split(",")]
