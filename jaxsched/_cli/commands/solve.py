"""`jaxsched solve` and `jaxsched demo`."""

import pathlib
from typing import Annotated

import jax
import typer

import jaxsched as js
from jaxsched._cli import cluster, options, searching
from jaxsched._cli.caveats import caveats
from jaxsched._cli.delivery import Delivery, Gantt, Outputs, Pin, file_option
from jaxsched._io.problems.workflow import Workflow
from jaxsched._io.reading import Loaded
from jaxsched._io.schedules.slurm_requests import Submission
from jaxsched._objectives.objective import COST, MAKESPAN, OBJECTIVES
from jaxsched._solve.methods import METHODS


@options.reads_problems
def solve(
    file: options.ProblemFile,
    reader: options.Reader,
    seconds: options.Seconds = None,
    generations: options.Generations = None,
    seed: options.Seed = 0,
    method: Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(METHODS)}.")] = "auto",
    objective: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help=f"One of {', '.join(OBJECTIVES)}. With a deadline, cost by default."
        ),
    ] = None,
    deadline: options.Deadline = None,
    budget: options.Budget = None,
    exact: Annotated[bool, typer.Option(help="Let CP-SAT prove small problems, if it is installed.")] = True,
    as_json: options.AsJson = False,
    output: Outputs = None,
    pin: Pin = False,
    gantt: Gantt = None,
    convergence: Annotated[
        pathlib.Path | None, file_option("A chart of the search: .png, .svg or .pdf.")
    ] = None,
    checkpoint: Annotated[
        pathlib.Path | None, file_option("Save the search as it runs; resume from here.")
    ] = None,
    coordinator: cluster.Coordinator = None,
    processes: cluster.Processes = None,
    process_id: cluster.ProcessId = None,
    slurm: cluster.Slurm = False,
) -> None:
    """Find a short or cheap schedule, and check it. Ctrl-C gives the best so far."""
    method = searching.check_method(method)
    objective = objective.lower() if objective else (MAKESPAN if deadline is None else COST).name
    delivery = Delivery(as_json, output or [], gantt, convergence, Submission(pin))
    with cluster.joined(coordinator, processes, process_id, slurm) as joined:
        leads = not joined or jax.process_index() == 0
        if leads:
            delivery.check([file, *reader.files], checkpoint)
        loaded = reader.read(file, quiet=not leads)
        delivery.check_problem(loaded)
        try:
            solution = searching.search(
                loaded.problem,
                "searching" if leads else None,
                seconds=seconds,
                generations=generations,
                seed=seed,
                method=method,
                objective=objective,
                deadline=options.time_of(loaded, deadline, "--deadline"),
                budget=budget,
                checkpoint=checkpoint,
                exact=exact,
                devices=jax.devices() if joined else cluster.local_devices(),
            )
        except js.NoScheduleError as error:
            raise js.InputError(f"{file}: {error}") from None
    if leads:
        delivery.deliver(loaded, solution, caveats(loaded, solution.schedule))


def demo(
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help="Search for this long; 1 by default.")
    ] = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
    output: Outputs = None,
    gantt: Gantt = None,
) -> None:
    """Schedule a generated workflow. Needs no file."""
    delivery = Delivery(as_json, output or [], gantt)
    delivery.check([])
    problem = js.generators.montage(20, 4)
    note = "a generated workflow in the shape of Montage, on unequal processors"
    loaded = Loaded(problem, Workflow(times=problem.times, assumptions=[note]), "generated")
    delivery.deliver(loaded, searching.search(problem, seconds=1 if seconds is None else seconds, seed=seed))
