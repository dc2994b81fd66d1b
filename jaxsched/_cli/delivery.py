"""Where a command's schedule goes: files, charts and the terminal."""

import contextlib
import dataclasses
import functools
import itertools
import pathlib
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any

import typer

import jaxsched as js
from jaxsched._cli import options, summary, terminal
from jaxsched._cli.submission import with_requests
from jaxsched._io.reading import Loaded
from jaxsched._io.schedules import write
from jaxsched._io.schedules.slurm_requests import Submission, check_names
from jaxsched._model.features import require_support
from jaxsched._output import writing
from jaxsched._plot import canvas
from jaxsched._solve.loop import signals

Step = Callable[[], object]


def file_option(text: str, *names: str) -> Any:
    return typer.Option(*names, metavar="FILE", help=text, rich_help_panel="Files to write")


Outputs = Annotated[
    list[pathlib.Path] | None,
    file_option(
        "The schedule: .json, .csv, .xlsx, .html (a report), .trace.json (Perfetto) or .sh (sbatch). May be "
        "repeated.",
        "--output",
        "-o",
    ),
]
Pin = Annotated[
    bool,
    typer.Option(
        "--pin",
        help="In a .sh file, keep every job to its planned node and turn. For a cluster of your own.",
        rich_help_panel="Files to write",
    ),
]
Gantt = Annotated[pathlib.Path | None, file_option("A Gantt chart: .png, .svg or .pdf.")]


@dataclasses.dataclass
class Delivery:
    """The options that say so. `chart` is one of the search itself."""

    as_json: bool
    outputs: list[pathlib.Path]
    gantt: pathlib.Path | None
    chart: pathlib.Path | None = None
    submission: Submission = dataclasses.field(default_factory=Submission)

    def check(self, inputs: list[pathlib.Path], checkpoint: pathlib.Path | None = None) -> None:
        """Raises before the search if a file cannot be written."""
        for path in self.outputs:
            writing.writer_for(path, writing.SCHEDULE_WRITERS)
        for path in filter(None, (self.gantt, self.chart)):
            canvas.format_of(path)
        options.check_outputs([*self.outputs, self.gantt, self.chart, checkpoint], inputs)
        if self.submission.pin and not any(map(writing.is_script, self.outputs)):
            raise js.InputError("--pin is for a script of Slurm jobs: give -o plan.sh too")

    def check_problem(self, loaded: Loaded) -> None:
        """Raises before the search if no script can be written for this problem."""
        if any(map(writing.is_script, self.outputs)):
            require_support("write a script", loaded.problem)
            check_names(loaded.problem, self.submission)

    def deliver(
        self,
        loaded: Loaded,
        solution: js.Solution,
        warnings: Iterable[str] = (),
        more: Sequence[summary.Line] = (),
    ) -> None:
        """Hands over the result of `solve`."""
        # They are worked out only once the files are safe.
        for_json, warnings = itertools.tee(warnings)

        def show() -> None:
            if self.as_json:
                terminal.show_json(write.to_json(loaded.problem, solution, **summary.notes(loaded, for_json)))
            else:
                summary.show_solution(loaded, solution, more)

        self.send(loaded, solution, show, functools.partial(js.plot_convergence, solution), warnings)

    def send(
        self,
        loaded: Loaded,
        plan: js.Schedule | js.Solution | None,
        show: Step,
        draw: Callable[[pathlib.Path], object],
        warnings: Iterable[str],
    ) -> None:
        """Writes the plan's files if there is a plan, calls `show`, warns, and has `draw` make the chart."""
        problem = loaded.problem

        def save(path: pathlib.Path) -> None:
            # A signal that comes now was meant for the search.
            with signals.put_off([]):
                asked = with_requests(self.submission, loaded) if writing.is_script(path) else self.submission
                writing.write_file(problem, path, plan, asked)

        def warn() -> None:
            for warning in warnings:
                terminal.complain("warning", warning)

        steps: list[Step] = [functools.partial(save, path) for path in self.outputs if plan is not None]
        steps += show, warn
        if self.gantt and plan is not None:
            steps.append(functools.partial(js.plot_gantt, problem, plan, self.gantt))
        try_each(*steps, lambda: self.chart and draw(self.chart))


def try_each(*steps: Step) -> None:
    """Runs every step, whatever becomes of the others. Reports each that fails, and then ends the command."""
    failures = []

    def attempt(step: Step) -> None:
        try:
            step()
        except js.InputError as error:
            terminal.complain("error", error)
            failures.append(error)

    with contextlib.ExitStack() as pending:
        for step in reversed(steps):
            pending.callback(attempt, step)
    if failures:
        raise typer.Exit(terminal.BAD_INPUT)
