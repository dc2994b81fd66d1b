"""What earlier runs have left in `.snakemake/jaxsched`: numbers by rule, and then by job."""

import contextlib
import json
import math
import pathlib

from jaxsched._model.atomic import write_atomically

# The number in each name is that of its format.
TIMES, OVERHEADS, INPUTS, OUTPUTS = "times-1.json", "overheads-1.json", "inputs-1.json", "outputs-1.json"


class Record(dict[str, dict[str, float]]):
    """A missing or damaged record is an empty one."""

    def __init__(self, name: str, folder: pathlib.Path = pathlib.Path()) -> None:
        self._path = (folder / ".snakemake" / "jaxsched" / name).absolute()
        with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
            self.update(
                {
                    kind: {job: float(value) for job, value in own.items() if 0 <= value < math.inf}
                    for kind, own in json.loads(self._path.read_bytes()).items()
                }
            )

    def __missing__(self, kind: str) -> dict[str, float]:
        return self.setdefault(kind, {})

    def save(self) -> None:
        if filled := {kind: own for kind, own in self.items() if own}:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, json.dumps(filled).encode())
