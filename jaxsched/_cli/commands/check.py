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
    now: Annotated[
        float | None, typer.Option(metavar="T", help="Judge only what comes after this time.")
    ] = None,
) -> None:
    """Judge a schedule. Exits with 1 if it is infeasible."""
    loaded = reader.read(file)
    try:
        plan = js.read_schedule(schedule, loaded.problem)
        js.check(loaded.problem, plan, now)
    except js.InvalidScheduleError as error:
        terminal.say(f"{schedule}: {error}")
        raise typer.Exit(1) from None
    verdict = "feasible" if now is None else f"feasible from {summary.time_text(loaded, now)} on"
    terminal.say(
        f"{schedule}: the schedule is {verdict}, with makespan {summary.time_text(loaded, plan.makespan)}"
    )
