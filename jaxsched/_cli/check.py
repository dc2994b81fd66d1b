"""`jaxsched check`."""

import pathlib
from typing import Annotated

import typer

import jaxsched as js
from jaxsched._cli import options, summary, terminal


@options.reads_problems
def check(
    file: options.ProblemFile,
    schedule: Annotated[
        pathlib.Path, typer.Argument(metavar="SCHEDULE", help="In JSON or CSV, as solve writes.")
    ],
    reader: options.Reader,
) -> None:
    """Judge a schedule. Exits with 1 if it is infeasible."""
    loaded = reader.read(file)
    try:
        plan = js.read_schedule(schedule, loaded.problem)
        js.check(loaded.problem, plan)
    except js.InvalidScheduleError as error:
        terminal.say(f"{schedule}: {error}")
        raise typer.Exit(1) from None
    terminal.say(
        f"{schedule}: the schedule is feasible, with makespan {summary.time_text(loaded, plan.makespan)}"
    )
