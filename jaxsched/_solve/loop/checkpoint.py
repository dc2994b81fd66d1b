"""A search's state in a file, free of padding and of the device that it ran on.

The file is a NumPy `.npz` with `version`, `problem`, `search`, and the fields of `Snapshot` and `Spent`.
"""

import hashlib
import io
import os
import zipfile
from typing import NamedTuple

import numpy as np

from jaxsched._model.atomic import write_atomically
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem

VERSION = 1
# Listed here, and not taken from the model, so that a new field does not disown old checkpoints.
_FINGERPRINTED = ("times", "edges", "data", "bandwidth", "latency", "release", "available", "due")
# These count only in a problem that has some price or power.
_PRICED = ("price", "rent", "billing_period", "transfer_price", "power", "idle_power")


class Snapshot(NamedTuple):
    """A search's individuals.

    Attributes:
        population: `[individuals, rows, n]`. Row 0 has the processors; the search gives row 1 its meaning.
        fitness: `[individuals]`.
        best: `[rows, n]`, the best individual so far, with its `best_fitness`.
        surcharges: `[individuals, m]` in the search for independent tasks; the search for cheap plans keeps
            a few numbers of its own for each individual here.
    """

    population: np.ndarray
    fitness: np.ndarray
    best: np.ndarray
    best_fitness: np.ndarray
    surcharges: np.ndarray = np.zeros(0)


class Spent(NamedTuple):
    """The `[generations]` best objective after each, and the work and time that they took."""

    history: np.ndarray
    evaluations: float
    seconds: float


def fingerprint(problem: Problem) -> str:
    digest = hashlib.sha256()
    priced = any(np.any(getattr(problem, name)) for name in _PRICED)
    for name in _FINGERPRINTED + ((*_PRICED, "machine") if priced else ()):
        values = np.ascontiguousarray(getattr(problem, name), "<f8")
        digest.update(repr(values.shape).encode() + values.tobytes())
    return digest.hexdigest()


def save(path: str | os.PathLike[str], problem: str, search: str, snapshot: Snapshot, spent: Spent) -> None:
    """Writes atomically. `problem` is a fingerprint, and `search` names the algorithm and its aim."""
    content = io.BytesIO()
    np.savez(
        content, version=VERSION, problem=problem, search=search, **snapshot._asdict(), **spent._asdict()
    )
    write_atomically(path, content.getvalue())


def load(path: str | os.PathLike[str], problem: str, search: str) -> tuple[Snapshot, Spent] | None:
    """`None` if there is no file yet. Refuses one that `save` did not write with the same arguments."""
    if not os.path.exists(path):
        return None
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
            stored = dict(archive)
        version = int(stored["version"])
        if version <= VERSION:
            owner = str(stored["problem"]), str(stored["search"])
            snapshot = Snapshot(*(stored[name] for name in Snapshot._fields))
            spent = Spent(stored["history"], float(stored["evaluations"]), float(stored["seconds"]))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a checkpoint, or is damaged: {error}") from None
    if version > VERSION:
        raise InputError(f"{path} has format version {version}, and needs a newer jaxsched")
    if owner[0] != problem:
        raise InputError(f"{path} is a checkpoint of another problem")
    if owner[1] != search:
        raise InputError(f"{path} is a checkpoint of another search ({owner[1]}, not {search})")
    return snapshot, spent
