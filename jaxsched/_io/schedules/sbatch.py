"""A schedule as a shell script of `sbatch` lines, whose dependencies make Slurm keep to it."""

import collections
import math
import shlex
import warnings
from collections.abc import Iterator

import numpy as np

from jaxsched._model.display import machine_names_of, plan_of, task_names_of
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem
from jaxsched._model.resources import CORES, MEMORY
from jaxsched._model.schedule import Result, Schedule
from jaxsched._timing.plan import Plan
from jaxsched._timing.waits import waits_of

_MIB = 2**20
_HEAD = """#!/bin/bash
# A plan by jaxsched. Run it as: bash THIS_FILE [JOB_SCRIPT [SBATCH_OPTION ...]]
# Each task is one job of JOB_SCRIPT, by default job.sh, which gets the task's name as its argument.
# A job waits until its parents have succeeded, and until those whose cores or resources it takes have ended.
set -euo pipefail
script=${1:-job.sh}
shift || true
"""


def dump(problem: Problem, result: Schedule | Result) -> str:
    """The problem has no padding."""
    schedule, names = plan_of(problem, result), task_names_of(problem)
    nodes = machine_names_of(problem) if problem.machine_names else None
    if "\0" in "".join([*names, *(nodes or ()), *problem.needs]):
        raise InputError("a name holds a NUL character, which no shell can pass on")
    if problem.release.any() or problem.available.any():
        warnings.warn(
            "the sbatch lines leave out release times: a job may start before its own", stacklevel=3
        )
    order = schedule.order[np.lexsort((schedule.finish[schedule.order], schedule.start[schedule.order]))]
    waits = waits_of(
        problem, Plan(schedule.processor, order), schedule.finish - schedule.start, schedule.start
    )
    # The edges come first, so a parent that also hands over its cores is waited for as a parent.
    waited: dict[int, dict[int, str]] = collections.defaultdict(dict)
    for arc in np.flatnonzero(waits.exists):
        kind = "afterok" if arc < len(problem.edges) else "afterany"
        waited[waits.target[arc]].setdefault(waits.source[arc], kind)
    lines = [_HEAD]
    for task in order:
        options = [f"--job-name={names[task]}", *_requests(problem, task)]
        options += [f"--nodelist={nodes[schedule.processor[task]]}"] if nodes else []
        words = ["sbatch", "--parsable", *map(shlex.quote, options), *_dependency(waited[task])]
        # With several clusters, the job's number is followed by a semicolon and a name.
        lines.append(
            f'j{task}=$({" ".join(words)} "$@" "$script" {shlex.quote(names[task])} | cut -d";" -f1)'
        )
    return "\n".join([*lines, f'echo "submitted {len(names)} jobs"', ""])


def _requests(problem: Problem, task: int) -> Iterator[str]:
    """Those that Slurm knows by our names. The dependencies keep to all other resources."""
    needs = {name: need[task] for name, need in problem.needs.items() if need[task]}
    yield from ("--nodes=1", f"--cpus-per-task={max(math.ceil(needs.get(CORES, problem.cores[task])), 1)}")
    # A problem has no units, and amounts this small are not bytes.
    if MEMORY in needs and problem.needs[MEMORY].max() >= _MIB:
        yield f"--mem={math.ceil(needs[MEMORY] / _MIB)}M"
    if gpus := needs.get("gpus", needs.get("gpu")):
        yield f"--gres=gpu:{math.ceil(gpus)}"
    if held := [name for name in needs if name.startswith("license/")]:
        yield "--licenses=" + ",".join(
            f"{name.removeprefix('license/')}:{math.ceil(needs[name])}" for name in held
        )


def _dependency(waited: dict[int, str]) -> list[str]:
    """A job whose parent fails is cancelled, so that those which only wait for its cores can go on."""
    terms = ",".join(f"{kind}:$j{task}" for task, kind in waited.items())
    return [f'--dependency="{terms}"', "--kill-on-invalid-dep=yes"] if terms else []
