"""A search's state in a file, free of padding and of the device that it ran on."""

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


class Checkpoint(NamedTuple):
    """A NumPy `.npz` file holds these under their names, with `version`, `problem` and `search`.

    Attributes:
        population: `[individuals, rows, n]`. Row 0 has the processors, and row 1, if any, the order.
        fitness: `[individuals]`.
        best: `[rows, n]`, the best individual so far, with its `best_fitness`.
        history: `[generations]`, the best fitness after each.
        evaluations: the work done so far, in `seconds`.
        surcharges: `[individuals, m]`, in the search for independent tasks alone.
    """

    population: np.ndarray
    fitness: np.ndarray
    best: np.ndarray
    best_fitness: np.ndarray
    history: np.ndarray
    evaluations: np.ndarray
    seconds: np.ndarray
    surcharges: np.ndarray = np.zeros(0)


def fingerprint(problem: Problem) -> str:
    digest = hashlib.sha256()
    for name in _FINGERPRINTED:
        values = np.ascontiguousarray(getattr(problem, name), "<f8")
        digest.update(repr(values.shape).encode() + values.tobytes())
    return digest.hexdigest()


def save(path: str | os.PathLike[str], problem: str, search: str, checkpoint: Checkpoint) -> None:
    """Writes atomically. `problem` is a fingerprint, and `search` names the algorithm and the objective."""
    content = io.BytesIO()
    np.savez(content, version=VERSION, problem=problem, search=search, **checkpoint._asdict())
    write_atomically(path, content.getvalue())


def load(path: str | os.PathLike[str], problem: str, search: str) -> Checkpoint | None:
    """`None` if there is no file yet. Refuses one that `save` did not write with the same arguments."""
    if not os.path.exists(path):
        return None
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
            stored = dict(archive)
        version = int(stored["version"])
        if version <= VERSION:
            owner = str(stored["problem"]), str(stored["search"])
            checkpoint = Checkpoint(*(stored[name] for name in Checkpoint._fields))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a checkpoint, or is damaged: {error}") from None
    if version > VERSION:
        raise InputError(f"{path} has format version {version}, and needs a newer jaxsched")
    if owner[0] != problem:
        raise InputError(f"{path} is a checkpoint of another problem")
    if owner[1] != search:
        raise InputError(f"{path} is a checkpoint of another search ({owner[1]}, not {search})")
    return checkpoint
