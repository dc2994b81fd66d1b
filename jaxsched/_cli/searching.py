"""Running `solve` from the command line: the compilation cache and the progress bar."""

import contextlib
import functools
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
import platformdirs

import jaxsched as js
from jaxsched._backend import program_cache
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
    """Keeps compiled programs in the user's cache folder, unless JAX was already given another."""
    if not jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        folder = platformdirs.user_cache_path("jaxsched") / "programs"
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            return
        jax.config.update("jax_compilation_cache_dir", str(folder))
        program_cache.folder = folder
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    jax.config.update("jax_persistent_cache_min_entry_size_bytes", -1)


def search(problem: js.Problem, title: str | None = "searching", **settings: Any) -> js.Solution:
    with progress_bar(title) as report:
        return js.solve(problem, **settings, _progress=report)


@contextlib.contextmanager
def progress_bar(title: str | None) -> Iterator[Callable[[float, float], None] | None]:
    """Surrounds a search: turns the cache on, and shows a bar if there is a title and a terminal."""
    use_compilation_cache()
    with warnings.catch_warnings(), _bar(title) as report:
        # A full disk or a damaged entry only costs the time to compile.
        warnings.filterwarnings("ignore", ".*persistent compilation cache")
        yield report


@contextlib.contextmanager
def _bar(title: str | None) -> Iterator[Callable[[float, float], None] | None]:
    """It is on standard error, and pulses until the search begins."""
    if title is None or not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    text = functools.partial(TextColumn, markup=False)
    columns = text("{task.description}"), BarColumn(), TimeElapsedColumn(), text("{task.fields[best]}")
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("compiling", total=None, best="")

        def report(fraction: float, best: float) -> None:
            found = f"best {figure_text(best)}; Ctrl-C keeps it" if np.isfinite(best) else "no schedule yet"
            bar.update(task, description=title, total=1, completed=fraction, best=found)

        yield report
