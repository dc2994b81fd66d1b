"""Where a command's schedule goes: files, charts and the terminal."""

import dataclasses
import pathlib
from collections.abc import Sequence
from typing import Annotated, Any

import typer

import jaxsched as js
from jaxsched._cli import options, summary, terminal
from jaxsched._io import writing
from jaxsched._io.reading import Loaded
from jaxsched._io.schedules import write
from jaxsched._plot import canvas


def file_option(text: str, *names: str) -> Any:
    return typer.Option(*names, metavar="FILE", help=text, rich_help_panel="Files to write")


Outputs = Annotated[
    list[pathlib.Path] | None,
    file_option("The schedule: .json, .csv, or .trace.json for Perfetto. May be repeated.", "--output", "-o"),
]
Gantt = Annotated[pathlib.Path | None, file_option("A Gantt chart: .png, .svg or .pdf.")]


@dataclasses.dataclass
class Delivery:
    """The options that say so. `chart` is one of the search itself."""

    as_json: bool
    outputs: list[pathlib.Path]
    gantt: pathlib.Path | None
    chart: pathlib.Path | None = None

    def check(self, inputs: list[pathlib.Path], checkpoint: pathlib.Path | None = None) -> None:
        """Raises before the search if a file cannot be written."""
        for path in self.outputs:
            writing.writer_for(path, writing.SCHEDULE_WRITERS)
        for path in filter(None, (self.gantt, self.chart)):
            canvas.format_of(path)
        options.check_outputs([*self.outputs, self.gantt, self.chart, checkpoint], inputs)

    def deliver(
        self,
        loaded: Loaded,
        solution: js.Solution,
        objective: str = "makespan",
        warnings: Sequence[str] = (),
        more: Sequence[summary.Line] = (),
    ) -> None:
        """Whichever of the files and the terminal fails, the other still gets the result."""
        try:
            for path in self.outputs:
                js.write(loaded.problem, path, solution)
        finally:
            if self.as_json:
                terminal.show_json(write.to_json(loaded.problem, solution))
            else:
                summary.show_solution(loaded, solution, objective, more)
        for warning in warnings:
            terminal.complain("warning", warning)
        if self.gantt:
            js.plot_gantt(loaded.problem, solution, self.gantt)
        if self.chart:
            js.plot_convergence(solution, self.chart)
