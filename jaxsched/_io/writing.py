"""Problems and schedules out, in the format that a file's suffix names."""

import os
from collections.abc import Callable, Mapping

from jaxsched._io.formats import FORMATS
from jaxsched._io.schedules import sbatch, trace
from jaxsched._io.schedules.write import to_csv, to_json
from jaxsched._io.text.source import FilePath
from jaxsched._io.text.values import refuse_broken_text
from jaxsched._model.atomic import write_atomically
from jaxsched._model.display import single
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule

Writers = Mapping[str, Callable[..., str]]
PROBLEM_WRITERS: Writers = {
    suffix: row.dump for row in FORMATS.values() if row.dump for suffix in row.suffixes
}
SCHEDULE_WRITERS: Writers = {
    ".trace.json": trace.dump,
    ".trace": trace.dump,
    ".json": to_json,
    ".csv": to_csv,
    ".sh": sbatch.dump,
}


def write(problem: Problem, path: FilePath, schedule: Schedule | Result | None = None) -> None:
    """Writes the problem, or a schedule of it, atomically.

    Args:
        path: for a problem `.json` or `.dot`; for a schedule `.json`, `.csv`, `.trace.json`, or `.sh` for
            `sbatch` lines.

    Raises:
        InputError: for another suffix, or if the file cannot be written.
    """
    problem = single(problem)
    require_support("write a problem" if schedule is None else "write a schedule", problem)
    refuse_broken_text(problem)
    if schedule is None:
        text = writer_for(path, PROBLEM_WRITERS)(problem)
    else:
        text = writer_for(path, SCHEDULE_WRITERS)(problem, schedule)
    write_atomically(path, text.encode())


def writer_for(path: FilePath, writers: Writers) -> Callable[..., str]:
    for suffix, writer in writers.items():
        if os.fspath(path).lower().endswith(suffix):
            return writer
    raise InputError(f"cannot write {path}: its name must end in one of {', '.join(writers)}")
