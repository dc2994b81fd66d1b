"""Problems and schedules out, in the format that a file's suffix names."""

import dataclasses
import math
import os
from collections.abc import Callable, Mapping

from jaxsched._io.formats import FORMATS
from jaxsched._io.schedules import sbatch, trace
from jaxsched._io.schedules.slurm_requests import Submission
from jaxsched._io.schedules.write import to_csv, to_json
from jaxsched._io.text.source import FilePath
from jaxsched._io.text.values import refuse_broken_text
from jaxsched._model.atomic import write_atomically
from jaxsched._model.check import as_moment
from jaxsched._model.display import single
from jaxsched._model.errors import InputError
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule
from jaxsched._output import workbook
from jaxsched._output.report.page import report

Writers = Mapping[str, Callable[..., str | bytes]]
PROBLEM_WRITERS: Writers = {
    suffix: row.dump for row in FORMATS.values() if row.dump for suffix in row.suffixes
}
SCHEDULE_WRITERS: Writers = {
    ".trace.json": trace.dump,
    ".trace": trace.dump,
    ".json": to_json,
    ".csv": to_csv,
    ".xlsx": workbook.dump,
    ".html": report,
    ".sh": sbatch.dump,
}


def write(
    problem: Problem,
    path: FilePath,
    schedule: Schedule | Result | None = None,
    *,
    seconds_per_unit: float | None = None,
    pin: bool = False,
    now: float | None = None,
) -> None:
    """Writes the problem, or a schedule of it, atomically.

    Args:
        path: for a problem `.json` or `.dot`; for a schedule `.json`, `.csv`, `.xlsx`, `.trace.json`, `.html`
            for the page of `report`, or `.sh` for a script that submits it to Slurm. The other arguments are
            for that script.
        seconds_per_unit: the unit of the problem's times, if it has no `timescale`. Without either, the
            jobs get no time limit and no release.
        pin: keeps every job to its planned node and turn, for a cluster of one's own.
        now: as given to `replan`, so that only what has not started is submitted.

    Raises:
        InputError: for another suffix, or if the file cannot be written.
    """
    if seconds_per_unit is not None and not 0 < seconds_per_unit < math.inf:
        raise InputError(f"seconds_per_unit must be a finite number above 0, but is {seconds_per_unit!r}")
    submission = Submission(bool(pin), seconds_per_unit, now=None if now is None else as_moment(now))
    write_file(problem, path, schedule, submission)


def write_file(
    problem: Problem, path: FilePath, schedule: Schedule | Result | None, submission: Submission
) -> None:
    """As `write`, with all that a script for Slurm can be told."""
    problem = single(problem)
    require_support("write a problem" if schedule is None else "write a schedule", problem)
    refuse_broken_text(problem)
    if schedule is None:
        text = writer_for(path, PROBLEM_WRITERS)(problem)
    elif is_script(path):
        require_support("write a script", problem)
        if submission.seconds_per_unit is None and problem.timescale:
            submission = dataclasses.replace(submission, seconds_per_unit=problem.timescale.seconds)
        text = sbatch.dump(problem, schedule, submission)
    else:
        text = writer_for(path, SCHEDULE_WRITERS)(problem, schedule)
    write_atomically(path, text if isinstance(text, bytes) else text.encode())


def is_script(path: FilePath) -> bool:
    return writer_for(path, SCHEDULE_WRITERS) is sbatch.dump


def writer_for(path: FilePath, writers: Writers) -> Callable[..., str | bytes]:
    for suffix, writer in writers.items():
        if os.fspath(path).lower().endswith(suffix):
            return writer
    raise InputError(f"cannot write {path}: its name must end in one of {', '.join(writers)}")
