"""`jaxsched convert`."""

import pathlib
from typing import Annotated

import typer

import jaxsched as js
from jaxsched._cli import options, summary, terminal
from jaxsched._output import writing


@options.reads_problems
def convert(
    file: options.ProblemFile,
    output: Annotated[pathlib.Path, typer.Argument(metavar="OUTPUT", help="A .json or .dot file.")],
    reader: options.Reader,
) -> None:
    """Write a problem, with its processors, as our JSON or as DOT."""
    writing.writer_for(output, writing.PROBLEM_WRITERS)
    options.check_outputs([output], [file, *reader.files])
    loaded = reader.read(file)
    js.write(loaded.problem, output)
    terminal.show_table([summary.size_line(loaded), *summary.assumed_lines(loaded), ("wrote", str(output))])
