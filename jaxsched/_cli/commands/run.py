"""`jaxsched run`: a table of commands, run by Snakemake in our order."""

import contextlib
import dataclasses
import functools
import importlib.util
import logging
import pathlib
import signal
import sys
import time
from typing import Annotated

import numpy as np
import typer

import jaxsched as js
from jaxsched._apps.engines.commands import Commands
from jaxsched._cli import options, searching, summary, terminal
from jaxsched._cli.delivery import Delivery, Gantt, Outputs
from jaxsched._io.reading import Loaded
from jaxsched._io.text.source import blamed_on
from jaxsched._io.text.values import counted, shown
from jaxsched._model.display import task_names_of
from jaxsched._model.resources import MEMORY
from jaxsched._model.schedule import order_by_start

# The run waits for its plan, so the search takes this share of the makespan, within limits.
_SEARCH_SHARE, _SEARCH_LIMITS = 0.01, (0.2, 10.0)
_FAILED, _INTERRUPTED, _MOST_NAMED = 1, 130, 20
_NOT_READ = "processors", "platform", "bandwidth", "shared_links", "setups", "hours", "workdays", "holidays"


@functools.partial(options.reads_problems, without=_NOT_READ)
def run(
    file: Annotated[pathlib.Path, typer.Argument(metavar="FILE", help="A table with a column 'command'.")],
    reader: options.Reader,
    cores: Annotated[int, typer.Option(metavar="N", min=1, help="The most cores to use at once.")],
    snakemake: Annotated[
        list[str] | None, typer.Argument(metavar="[-- SNAKEMAKE_OPTIONS]", help="Such as --executor slurm.")
    ] = None,
    retries: Annotated[int, typer.Option(metavar="N", min=0, help="Try a failed task this often again.")] = 0,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Show the plan, and run nothing.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Also run the tasks that are finished.")] = False,
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help="Search for this long; by default 1% of the run.")
    ] = None,
    output: Outputs = None,
    gantt: Gantt = None,
) -> None:
    """Run a table of shell commands within cores, memory and storage. Run it again to go on."""
    if not dry_run and not importlib.util.find_spec("snakemake"):
        raise js.InputError("run needs Snakemake: install jaxsched with the extra [snakemake]")
    delivery = Delivery(False, output or [], gantt)
    delivery.check([file, *reader.files])
    reader = dataclasses.replace(reader, processors=cores)
    loaded = reader.read(file, is_run=True)
    with blamed_on(file):
        commands = _commands_of(loaded, pathlib.Path(".jaxsched", file.name))
    if not dry_run:
        commands.lock(lambda: terminal.complain("waiting", f"an earlier run of {file.name} is still at work"))
    done = commands.finished() & (not again)
    if done.all():
        terminal.say(f"all {counted(len(done), 'task')} are finished; --again runs them anew")
        return
    rest, solution = _planned(loaded, commands, done, seconds, file)
    delivery.send(
        rest, solution, functools.partial(_show, rest, solution, done, commands, dry_run), print, ()
    )
    if dry_run:
        return
    order = order_by_start(solution.schedule)
    stated = rest.problem.times[:, 0] * _unit(loaded) if loaded.workflow.has_times else None
    arguments = commands.written([task for task in order.tolist() if not done[task]], stated)
    began = time.time()
    status = _snakemake([*arguments, "--retries", str(retries), *(snakemake or ())])
    raise typer.Exit(_outcome(loaded, commands, began, status))


def _commands_of(loaded: Loaded, folder: pathlib.Path) -> Commands:
    problem, texts = loaded.problem, loaded.workflow.commands
    if not texts:
        raise js.InputError("no column holds the commands: name it with --column command=NAME")
    for task in (task for task, text in enumerate(texts) if not text.strip()):
        raise js.InputError(f"task {shown(task_names_of(problem)[task])} has no command; `true` does nothing")
    memory = loaded.workflow.memory
    if MEMORY not in problem.needs and memory is not None and MEMORY not in loaded.workflow.bare_sizes:
        # Even without a limit here, a cluster must be told what each task needs.
        problem = problem.replace(needs={**problem.needs, MEMORY: memory}, capacity={MEMORY: np.inf})
    return Commands(problem, texts, folder)


def _unit(loaded: Loaded) -> float:
    return loaded.problem.timescale.seconds if loaded.problem.timescale else 1.0


def _planned(
    loaded: Loaded, commands: Commands, done: np.ndarray, seconds: float | None, file: pathlib.Path
) -> tuple[Loaded, js.Solution]:
    """Measured times replace the table's. A finished task takes no time, but its output may still be held."""
    problem, measured = loaded.problem, commands.measured() / _unit(loaded)
    times = np.where(np.isnan(measured), problem.times[:, 0], measured)
    # Even a task that the table gives no time holds its cores and its storage.
    times = np.where(done, 0, np.maximum(times, 0.01 / _unit(loaded)))
    problem = problem.replace(times=np.broadcast_to(times[:, None], problem.times.shape))
    if count := int((~np.isnan(measured) & ~done).sum()):
        loaded.workflow.assumptions.append(f"{counted(count, 'time')} as measured in an earlier run")
    if seconds is None:
        seconds = sorted([_SEARCH_SHARE * float(js.lower_bound(problem)) * _unit(loaded), *_SEARCH_LIMITS])[1]
    try:
        solution = searching.search(problem, seconds=seconds, exact=False)
    except js.NoScheduleError as error:
        raise js.InputError(f"{file}: {error}") from None
    if solution.interrupted:
        raise KeyboardInterrupt
    return dataclasses.replace(loaded, problem=problem), solution


def _show(loaded: Loaded, solution: js.Solution, done: np.ndarray, commands: Commands, is_dry: bool) -> None:
    names, plan = task_names_of(loaded.problem), solution.schedule
    if is_dry:
        tasks = [task for task in np.argsort(plan.start, kind="stable").tolist() if not done[task]]
        texts, cores = loaded.workflow.commands or [], loaded.problem.cores
        rows = [
            (summary.time_text(loaded, plan.start[at]), f"{cores[at]:g}", names[at], texts[at])
            for at in tasks
        ]
        terminal.show_table([("start", "cores", "task", "command"), *rows], right=(0, 1))
        terminal.say()
    lines = [("to run", f"{(~done).sum():,} of {counted(len(done), 'task')}")]
    lines += [("plan", f"{summary.time_text(loaded, float(plan.makespan))} (checked)")]
    lines += [*summary.resource_lines(loaded, plan), ("logs", str(commands.folder / "logs"))]
    terminal.show_table([*lines, *summary.assumed_lines(loaded)])


def _snakemake(arguments: list[str]) -> int:
    """It runs in this process, so that no signal ends the one and leaves the other."""
    from snakemake.cli import main  # type: ignore[import-untyped]

    heard: list[int] = []

    def interrupt(number: int, _: object) -> None:
        heard.append(number)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    if "--verbose" not in arguments:
        # Its own option for quiet would hide its errors too.
        logging.getLogger("snakemake.logging").addFilter(lambda record: record.levelno >= logging.WARNING)
    # Snakemake reads the process's arguments too.
    sys.argv = ["snakemake", *arguments]
    try:
        with contextlib.chdir("."):
            main(arguments)
    except (SystemExit, KeyboardInterrupt) as end:
        return _INTERRUPTED if heard else int(bool(getattr(end, "code", 1)))
    return 0


def _outcome(loaded: Loaded, commands: Commands, began: float, status: int) -> int:
    """Says what has become of the tasks, and returns the exit status."""
    done, names = commands.finished(), task_names_of(loaded.problem)
    failed = (
        []
        if status == _INTERRUPTED
        else [task for task in np.flatnonzero(~done).tolist() if commands.has_begun(task)]
    )
    for task in failed[:_MOST_NAMED]:
        terminal.complain("error", f"task {shown(names[task])} failed: see {commands.log(task)}")
    took = f"after {js.Timescale('seconds').text(round(time.time() - began, 1))}"
    if done.all():
        terminal.say(f"all {counted(len(done), 'task')} are finished, {took}")
        return 0
    others = f"{len(failed):,} failed and {(~done).sum() - len(failed):,} did not run or end"
    terminal.say(
        f"{done.sum():,} of {len(done):,} tasks are finished {took}; {others}. The same command goes on"
    )
    return status or _FAILED
