"""`jaxsched pareto`: the plans that trade time against money or energy."""

import dataclasses
import itertools
import math
import pathlib
from typing import Annotated

import numpy as np
import typer

import jaxsched as js
from jaxsched._apps.front import DEFAULT_SECONDS, Survey, survey
from jaxsched._cli import front_report, options, searching, terminal
from jaxsched._cli.caveats import caveats
from jaxsched._cli.delivery import Delivery, Gantt, Outputs, Pin, file_option
from jaxsched._evolve.fronts.pareto import NAMED, POINTS, FrontOptions
from jaxsched._io.reading import Loaded
from jaxsched._io.schedules.slurm_requests import Submission
from jaxsched._io.text.values import counted
from jaxsched._objectives.wording import TIMES


@options.reads_problems
def pareto(
    file: options.ProblemFile,
    reader: options.Reader,
    objectives: Annotated[
        str, typer.Option(metavar="A,B", help=f"Two or more of {', '.join(NAMED)}.")
    ] = "makespan,cost",
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help=f"Search for this long; {DEFAULT_SECONDS:g} by default.")
    ] = None,
    generations: options.Generations = None,
    seed: options.Seed = 0,
    points: Annotated[int, typer.Option(metavar="N", help="Keep up to about this many plans.")] = POINTS,
    as_json: options.AsJson = False,
    pick: Annotated[int | None, typer.Option(metavar="ROW", help="This row's plan; -1 is the last.")] = None,
    deadline: options.Deadline = None,
    budget: options.Budget = None,
    output: Outputs = None,
    pin: Pin = False,
    gantt: Gantt = None,
    plot: Annotated[pathlib.Path | None, file_option("A chart of the front: .png, .svg or .pdf.")] = None,
) -> None:
    """Find the plans that trade time against money, energy or storage. Ctrl-C gives those so far."""
    goal = FrontOptions.of([name.strip().lower() for name in objectives.split(",")], points=points)
    delivery = Delivery(as_json, output or [], gantt, plot, Submission(pin))
    delivery.check([file, *reader.files])
    loaded = dataclasses.replace(
        reader, storage=reader.storage or "inf" * ("storage" in goal.names) or None
    ).read(file)
    delivery.check_problem(loaded)
    problem, latest = loaded.problem, options.time_of(loaded, deadline, "--deadline")
    _check_choice(goal.names, pick, latest, budget, needed=bool(output or gantt))
    for objective in goal.objectives:
        if lacking := objective.lacking(problem):
            terminal.complain("warning", f"{file}: every plan's {objective.name} is 0, since {lacking}")

    try:
        with searching.progress_bar("searching") as report:
            found = survey(problem, goal, seconds, generations, seed, report)
    except js.NoScheduleError as error:
        raise js.InputError(f"{file}: {error}") from None

    try:
        row = _chosen(found.front, pick, latest, budget)
    except js.InputError as error:
        terminal.complain("error", error)
        _deliver(delivery, loaded, found, None)
        raise typer.Exit(terminal.BAD_INPUT) from None
    _deliver(delivery, loaded, found, row)


def _deliver(delivery: Delivery, loaded: Loaded, found: Survey, row: int | None) -> None:
    problem, front = loaded.problem, found.front
    plan = None if row is None else front.schedule(row)
    for_json, warnings = itertools.tee(() if plan is None else caveats(loaded, plan))

    def show() -> None:
        if delivery.as_json:
            terminal.show_json(front_report.as_json(loaded, found, row, for_json))
        else:
            front_report.show(loaded, found, row)

    def draw(path: pathlib.Path) -> None:
        chosen = {} if row is None else {"chosen": front.objectives[row]}
        marks = {"HEFT": front_report.heft_values(problem, found)} | chosen
        unit = f" ({problem.timescale.unit})" if problem.timescale else ""
        names = tuple(name + unit * (name in TIMES) for name in front.names)
        js.plot_front(dataclasses.replace(front, names=names), path, marks=marks)

    delivery.send(loaded, plan, show, draw, warnings)


def _check_choice(
    names: tuple[str, ...], pick: int | None, deadline: float | None, budget: float | None, needed: bool
) -> None:
    given = sum(value is not None for value in (pick, deadline, budget))
    if given > 1 or (needed and not given):
        raise js.InputError("choose the plan to save with one of --pick, --deadline and --budget")
    if pick == 0:
        raise js.InputError("--pick counts rows from 1, or from -1 for the last")
    for option, limit, objective in ("--deadline", deadline, "makespan"), ("--budget", budget, "cost"):
        if limit is not None and not 0 <= limit < math.inf:
            raise js.InputError(f"{option} must be a number, 0 or more, but is {limit}")
        if limit is not None and objective not in names:
            raise js.InputError(f"{option} needs {objective} among the objectives")


def _chosen(front: js.Front, pick: int | None, deadline: float | None, budget: float | None) -> int | None:
    """The row, from 0, that the options ask for."""
    count = len(front.objectives)
    if pick is not None:
        if abs(pick) > count:
            raise js.InputError(f"there is no row {pick} in a front of {counted(count, 'plan')}")
        return pick - 1 if pick > 0 else count + pick
    for limit, name, wanted in (deadline, "makespan", "cost"), (budget, "cost", "makespan"):
        if limit is None:
            continue
        column = front.objectives[:, front.names.index(name)]
        if not len(rows := np.flatnonzero(column <= limit * (1 + 1e-12))):
            raise js.InputError(
                f"no plan found has a {name} within {limit:.10g}: the least is {column.min():.10g}"
            )
        others = sorted((other for other in front.names if other != name), key=lambda other: other != wanted)
        return int(rows[front.objectives[rows, front.names.index(others[0])].argmin()])
    return None
