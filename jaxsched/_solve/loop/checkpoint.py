"""A search's state in a file, free of padding and of the device that it ran on.

The file is a NumPy `.npz` with `version`, `problem`, `search`, and the search's own arrays by name.
"""

import contextlib
import io
import os
import zipfile
from collections.abc import Iterator

import numpy as np

from jaxsched._model.arrays import AnyArray
from jaxsched._model.atomic import write_atomically
from jaxsched._model.by_site import by_site
from jaxsched._model.errors import InputError
from jaxsched._model.fingerprint import fingerprint
from jaxsched._model.problem import Problem
from jaxsched._timing.plan import Plan

VERSION = 3
CORE = "core"
# Up to version 2, the core's work was done by searches of these names. It goes on from their best plans.
_REPLACED = "default", "packing", "counters", "thrift", "priced"

Snapshot = dict[str, AnyArray]


def save(path: str | os.PathLike[str], problem: str, search: str, arrays: Snapshot) -> None:
    """Writes atomically. `problem` is a fingerprint, and `search` names the algorithm and its aim."""
    content = io.BytesIO()
    np.savez(content, version=VERSION, problem=problem, search=search, **arrays)
    write_atomically(path, content.getvalue())


def load(
    path: str | os.PathLike[str], problem: Problem, algorithm: str, aim: str
) -> tuple[str, Snapshot] | None:
    """The algorithm that wrote the file and its arrays, or `None` if there is no file yet.

    It refuses the checkpoint of another problem, aim or algorithm, unless this one has replaced that.
    """
    if not os.path.exists(path):
        return None
    with reading(path):
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
            stored = dict(archive)
        version, (writer, _, its_aim) = int(stored["version"]), str(stored["search"]).partition(" for ")
        is_replaced = version < VERSION and algorithm == CORE and writer in _REPLACED
        if version > VERSION:
            fault = f"has format version {version}, and needs a newer jaxsched"
        elif str(stored["problem"]) not in (fingerprint(problem), fingerprint(by_site(problem))):
            fault = "is a checkpoint of another problem"
        elif its_aim != aim or not (writer == algorithm or is_replaced):
            fault = f"is a checkpoint of another search ({stored['search']}, not {algorithm} for {aim})"
        else:
            return writer, stored
    raise InputError(f"{path} {fault}")


@contextlib.contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[None]:
    """A block that uses a checkpoint's arrays, and so finds out if they are damaged."""
    try:
        yield
    except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a checkpoint, or is damaged: {error}") from None


def best_plan_in(stored: Snapshot, writer: str, problem: Problem) -> Plan:
    """The best plan in the checkpoint of a search that the core has replaced."""
    if writer == "priced":
        return Plan(stored["population"][stored["fitness"].argmin(), 1], problem._topology.order)
    processor, order, *times = stored["best"]
    if times:
        start, finish = (row.view(np.float32)[order] for row in times[:2])
        order = order[np.lexsort((finish, start))]
    if problem._sites and str(stored["problem"]) != fingerprint(problem):
        processor = problem._sites.leader[processor]
    return Plan(processor, order)


def prefixed(prefix: str, state: Snapshot) -> Snapshot:
    """A part of a search's state, under names that say whose it is."""
    return {f"{prefix}.{name}": values for name, values in state.items()}


def part(prefix: str, state: Snapshot) -> Snapshot:
    """What was `prefixed` with this; it is empty if nothing was."""
    return {name.partition(".")[2]: values for name, values in state.items() if name.startswith(f"{prefix}.")}
