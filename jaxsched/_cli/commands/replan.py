"""`jaxsched replan`."""

import pathlib
from typing import Annotated

import numpy as np
import typer

import jaxsched as js
from jaxsched._apps.replan.replan import Replanned, replanned
from jaxsched._cli import options, searching, summary
from jaxsched._cli.delivery import Delivery, Gantt, Outputs, Pin
from jaxsched._io.reading import Loaded
from jaxsched._io.schedules.partial import read_running
from jaxsched._io.schedules.slurm_requests import Submission
from jaxsched._model.display import machine_names_of, processor_names_of
from jaxsched._objectives.objective import OBJECTIVES


@options.reads_problems
def replan(
    file: Annotated[pathlib.Path, typer.Argument(metavar="FILE", help="The problem as it is now.")],
    schedule: Annotated[
        pathlib.Path,
        typer.Argument(metavar="SCHEDULE", help="The running plan, with the times that really came about."),
    ],
    reader: options.Reader,
    now: Annotated[float, typer.Option(metavar="T", help="The time, on the schedule's clock.")],
    lost: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A machine or processor that is gone. May be repeated."),
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help="Search for this long; 1 if nothing is given.")
    ] = None,
    generations: options.Generations = None,
    seed: options.Seed = 0,
    method: Annotated[str, typer.Option(metavar="NAME", help="As in solve.")] = "auto",
    objective: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of {', '.join(OBJECTIVES)}.")
    ] = "makespan",
    as_json: options.AsJson = False,
    output: Outputs = None,
    pin: Pin = False,
    gantt: Gantt = None,
) -> None:
    """Plan the rest of a run anew. Started tasks stay."""
    method = searching.check_method(method)
    delivery = Delivery(as_json, output or [], gantt, submission=Submission(pin))
    delivery.check([file, schedule, *reader.files])
    loaded = reader.read(file)
    problem = loaded.problem
    gone = [processor for name in lost or [] for processor in _processors_called(problem, name)]
    delivery.submission = Submission(pin, now=now, lost=tuple(gone))
    delivery.check_problem(loaded)
    settings = {"seconds": seconds, "generations": generations, "seed": seed, "method": method}
    result = replanned(
        searching.search, problem, read_running(schedule, problem), now, gone, objective, **settings
    )
    delivery.deliver(loaded, result.solution, objective, more=_changes(loaded, result))


def _processors_called(problem: js.Problem, name: str) -> list[int]:
    """The processor of this name, or else the cores of this machine, or else the processor of this index."""
    indices = tuple(map(str, range(len(problem.machine))))
    for names in problem.processor_names or (), machine_names_of(problem) if problem.machine_names else ():
        if name in names:
            return [index for index, own in enumerate(names) if own == name]
    if name in indices:
        return [int(name)]
    known = list(
        dict.fromkeys(machine_names_of(problem) if problem.machine_names else processor_names_of(problem))
    )
    shown = ", ".join(known[:12]) + (f" and {len(known) - 12} more" if len(known) > 12 else "")
    raise js.InputError(f"there is no machine or processor {name!r} to lose; there are {shown}")


def _changes(loaded: Loaded, result: Replanned) -> list[summary.Line]:
    past, plan = result.past, result.solution.schedule
    running, new = past.stays & (past.finish > past.now), past.processor < 0
    moved = ~new & ~past.again & (plan.processor != past.processor)
    counts = {"to run again": past.again, "moved to another processor": moved, "new": new}
    details = ", ".join(f"{np.count_nonzero(tasks)} {what}" for what, tasks in counts.items() if tasks.any())
    state = (
        f"{(past.stays & ~running).sum()} finished, {running.sum()} running, {(~past.stays).sum()} planned"
    )
    if result.old_plan is None:
        old = "cannot go on as it was"
    else:
        old = f"would end at {summary.time_text(loaded, result.old_plan.makespan)}"
    return [
        ("now", summary.time_text(loaded, past.now)),
        ("tasks", state + (f" ({details})" if details else "")),
        ("old plan", old),
    ]
