"""The `jaxsched` program: its commands, and how it ends."""

import contextlib
import importlib.metadata
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from jaxsched._cli import terminal
from jaxsched._cli.commands.calibrate import calibrate
from jaxsched._cli.commands.check import check
from jaxsched._cli.commands.compare import compare
from jaxsched._cli.commands.convert import convert
from jaxsched._cli.commands.explain import explain
from jaxsched._cli.commands.generate import generate
from jaxsched._cli.commands.info import info
from jaxsched._cli.commands.pareto import pareto
from jaxsched._cli.commands.replan import replan
from jaxsched._cli.commands.run import run as run_commands
from jaxsched._cli.commands.simulate import simulate
from jaxsched._cli.commands.size import size
from jaxsched._cli.commands.solve import demo, solve
from jaxsched._model.display import printable
from jaxsched._model.errors import InputError, NoScheduleError
from jaxsched._model.promotion import standard_promotion
from jaxsched._solve.loop.signals import sigterm_as_ctrl_c

# Some versions of Typer have a Click of their own, and export only this subclass of its error.
_UsageError: Any = typer.BadParameter.__base__


@contextlib.contextmanager
def _printable_usage_errors() -> Iterator[None]:
    """Typer repeats the arguments that it refuses, and they may be the names of anybody's files."""
    try:
        yield
    except _UsageError as error:
        error.message = "\n".join(map(printable, error.message.split("\n")))
        raise


class _Commands(TyperGroup):
    parse_args = _printable_usage_errors()(TyperGroup.parse_args)
    invoke = _printable_usage_errors()(TyperGroup.invoke)


app = typer.Typer(cls=_Commands, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    demo,
    solve,
    check,
    info,
    compare,
    explain,
    simulate,
    calibrate,
    pareto,
    replan,
    size,
    convert,
    generate,
):
    app.command()(command)
app.command("run")(run_commands)


def _show_version(asked: bool) -> None:
    if asked:
        terminal.say(f"jaxsched {importlib.metadata.version('jaxsched')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Decides which task runs on which machine, and when."""


@standard_promotion
def run(arguments: Sequence[str] | None) -> None:
    """Runs one command, and exits."""
    try:
        with terminal.opened(), sigterm_as_ctrl_c(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: terminal.complain("warning", message)  # type: ignore[assignment]
            app(arguments, prog_name="jaxsched")
    except (InputError, NoScheduleError, OSError) as error:
        terminal.complain("error", error)
        sys.exit(terminal.BAD_INPUT)
