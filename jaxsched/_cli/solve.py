"""`jaxsched solve` and `jaxsched demo`."""

import dataclasses
import pathlib
from typing import Annotated, Any

import typer

import jaxsched as js
from jaxsched._cli import options, searching, summary, terminal
from jaxsched._cli.caveats import caveats
from jaxsched._io import schedules, writing
from jaxsched._io.reading import Loaded
from jaxsched._io.workflow import Workflow
from jaxsched._plot import canvas
from jaxsched._run.methods import METHODS


def _output(text: str, *names: str) -> Any:
    return typer.Option(*names, metavar="FILE", help=text, rich_help_panel="Files to write")


_Outputs = Annotated[
    list[pathlib.Path] | None,
    _output("The schedule: .json, .csv, or .trace.json for Perfetto. May be repeated.", "--output", "-o"),
]
_Gantt = Annotated[pathlib.Path | None, _output("A Gantt chart: .png, .svg or .pdf.")]


@dataclasses.dataclass
class _Report:
    """Where the result goes."""

    as_json: bool
    outputs: list[pathlib.Path]
    gantt: pathlib.Path | None
    convergence: pathlib.Path | None = None

    def check(self, inputs: list[pathlib.Path], checkpoint: pathlib.Path | None = None) -> None:
        for path in self.outputs:
            writing.writer_for(path, writing.SCHEDULE_WRITERS)
        for path in filter(None, (self.gantt, self.convergence)):
            canvas.format_of(path)
        options.check_outputs([*self.outputs, self.gantt, self.convergence, checkpoint], inputs)

    def deliver(self, loaded: Loaded, solution: js.Solution, warnings: list[str]) -> None:
        """Whichever of the files and the terminal fails, the other still gets the result."""
        try:
            for path in self.outputs:
                js.write(loaded.problem, path, solution)
        finally:
            if self.as_json:
                terminal.show_json(schedules.to_json(loaded.problem, solution))
            else:
                summary.show_solution(loaded, solution)
        for warning in warnings:
            terminal.complain("warning", warning)
        if self.gantt:
            js.plot_gantt(loaded.problem, solution, self.gantt)
        if self.convergence:
            js.plot_convergence(solution, self.convergence)


@options.reads_problems
def solve(
    file: options.ProblemFile,
    reader: options.Reader,
    seconds: options.Seconds = None,
    generations: options.Generations = None,
    seed: options.Seed = 0,
    method: Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(METHODS)}.")] = "auto",
    as_json: options.AsJson = False,
    output: _Outputs = None,
    gantt: _Gantt = None,
    convergence: Annotated[pathlib.Path | None, _output("A chart of the search: .png, .svg or .pdf.")] = None,
    checkpoint: Annotated[
        pathlib.Path | None, _output("Save the search as it runs; resume from here.")
    ] = None,
) -> None:
    """Find a short schedule, and check it. Ctrl-C gives the best so far."""
    method = searching.check_method(method)
    report = _Report(as_json, output or [], gantt, convergence)
    report.check([file, *reader.files], checkpoint)
    loaded = reader.read(file)
    try:
        solution = searching.search(
            loaded.problem,
            seconds=seconds,
            generations=generations,
            seed=seed,
            method=method,
            checkpoint=checkpoint,
        )
    except js.NoScheduleError as error:
        raise js.InputError(f"{file}: {error}") from None
    report.deliver(loaded, solution, caveats(loaded, solution.schedule))


def demo(
    seconds: options.Seconds = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
    output: _Outputs = None,
    gantt: _Gantt = None,
) -> None:
    """Schedule a generated workflow. Needs no file."""
    report = _Report(as_json, output or [], gantt)
    report.check([])
    problem = js.generators.montage(20, 4)
    note = "a generated workflow in the shape of Montage, on unequal processors"
    loaded = Loaded(problem, Workflow(times=problem.times, assumptions=[note]), "generated")
    report.deliver(loaded, searching.search(problem, seconds=seconds, seed=seed), [])
