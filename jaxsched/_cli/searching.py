"""Running `solve` from the command line: the compilation cache and the progress bar."""

import contextlib
import dataclasses
import functools
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import jaxsched as js
from jaxsched._model.display import figure_text
from jaxsched._solve.methods import METHODS


def check_method(name: str) -> str:
    """The method's own name, for one typed in any case and with `-` or `_`."""
    for method in METHODS:
        if method.replace("_", "-") == name.lower().replace("_", "-"):
            return method
    raise js.InputError(f"there is no method {name!r}; the methods are {', '.join(METHODS)}")


@functools.cache
def use_compilation_cache() -> None:
    """A folder that cannot be written to only costs the time to compile."""
    with contextlib.suppress(js.InputError):
        js.enable_cache()


def search(problem: js.Problem, title: str | None = "searching", **settings: Any) -> js.Solution:
    with progress_bar(title) as report:
        return js.solve(problem, **settings, _progress=report, _announce=report and report.announce)


@contextlib.contextmanager
def progress_bar(title: str | None) -> Iterator["_Report | None"]:
    """Surrounds a search: turns the cache on, and shows a bar if there is a title and a terminal."""
    use_compilation_cache()
    with warnings.catch_warnings(), _bar(title) as report:
        # A full disk or a damaged entry only costs the time to compile.
        warnings.filterwarnings("ignore", ".*persistent compilation cache")
        yield report


@contextlib.contextmanager
def _bar(title: str | None) -> Iterator["_Report | None"]:
    """It is on standard error, and pulses until the search begins."""
    if title is None or not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    text = functools.partial(TextColumn, markup=False)
    columns = text("{task.description}"), BarColumn(), TimeElapsedColumn(), text("{task.fields[best]}")
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield _Report(title, functools.partial(bar.update, bar.add_task("starting", total=None, best="")))


@dataclasses.dataclass
class _Report:
    """Called with the share done and the best objective so far."""

    title: str
    update: Callable[..., None]

    def __call__(self, fraction: float, best: float) -> None:
        self.update(description=self.title, total=1, completed=fraction, best=_found("best", best))

    def announce(self, first: float, bound: float) -> None:
        self.update(
            best=f"no makespan under {figure_text(bound)}; {_found('first plan', first)}", refresh=True
        )


def _found(name: str, value: float) -> str:
    return f"{name} {figure_text(value)}; Ctrl-C keeps it" if np.isfinite(value) else "no schedule yet"
