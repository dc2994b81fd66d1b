"""A search's state in a file, free of padding and of the device that it ran on.

The file is a NumPy `.npz` with `version`, `problem`, `search`, and the search's own arrays by name.
"""

import io
import os
import zipfile
from collections.abc import Sequence

import numpy as np

from jaxsched._model.arrays import AnyArray
from jaxsched._model.atomic import write_atomically
from jaxsched._model.errors import InputError

VERSION = 2

Snapshot = dict[str, AnyArray]


def save(path: str | os.PathLike[str], problem: str, search: str, arrays: Snapshot) -> None:
    """Writes atomically. `problem` is a fingerprint, and `search` names the algorithm and its aim."""
    content = io.BytesIO()
    np.savez(content, version=VERSION, problem=problem, search=search, **arrays)
    write_atomically(path, content.getvalue())


def load(path: str | os.PathLike[str], problem: str, search: str, names: Sequence[str]) -> Snapshot | None:
    """The named arrays, or `None` if there is no file yet. Refuses that of another problem or search."""
    if not os.path.exists(path):
        return None
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
            stored = dict(archive)
        if (version := int(stored["version"])) > VERSION:
            fault = f"has format version {version}, and needs a newer jaxsched"
        elif str(stored["problem"]) != problem:
            fault = "is a checkpoint of another problem"
        elif str(stored["search"]) != search:
            fault = f"is a checkpoint of another search ({stored['search']}, not {search})"
        else:
            stored |= _from_version_1(stored) if version == 1 and search.startswith("thrift") else {}
            return {name: stored[name] for name in names}
    except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile) as error:
        fault = f"is not a checkpoint, or is damaged: {error}"
    raise InputError(f"{path} {fault}")


def _from_version_1(stored: Snapshot) -> Snapshot:
    """The cost search kept six numbers for each walk under one name."""
    numbers = stored["surcharges"]
    return {
        "ratings": numbers[:, :3],
        "fines": numbers[:, 3],
        "tolerance": numbers[0, 4],
        "progress": numbers[0, 5],
    }
