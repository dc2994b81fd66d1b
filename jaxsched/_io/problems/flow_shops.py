"""Flow shops and open shops: the counts of jobs and machines, and then a table of times."""

import re
from typing import Any

import numpy as np

from jaxsched._io.problems.workflow import Workflow
from jaxsched._io.text import decimals, sizes
from jaxsched._io.text.source import as_text, content_lines
from jaxsched._io.text.values import counted, number, whole
from jaxsched._model.errors import InputError

_TAILLARD = r"(?i)\A\s*number of jobs.*\s+[\d \t]+\s+processing times"


def is_taillards(head: str) -> bool:
    """His flow shops have a row for each machine. His open shops go on with a table of machines."""
    return bool(re.match(_TAILLARD, head)) and not re.search(r"(?im)^\s*machines", head)


def is_taillards_open_shop(head: str) -> bool:
    return bool(re.match(_TAILLARD, head)) and not is_taillards(head)


def parse_flow_shop(content: bytes, same_order: bool = False) -> Workflow:
    """Taillard's own files are of the problem with one order of jobs, as their bounds are."""
    text = as_text(content)
    same_order |= is_taillards(text)
    times = _times(text)
    edges = [(task - 1, task, 0.0) for task in range(times.size) if task % times.shape[1]]
    kind = "a flow shop, in which " + (
        "all machines keep to one order" if same_order else "each machine has its own order"
    )
    return _workflow(
        times, np.indices(times.shape)[1], edges, {"same_order": True} if same_order else {}, kind
    )


def parse_open_shop(content: bytes) -> Workflow:
    text = as_text(content)
    times = _times(text, tables=1 + is_taillards_open_shop(text))
    machine = np.indices(times.shape)[1]
    if is_taillards_open_shop(text):
        times, machine = times[: len(times) // 2], times[len(times) // 2 :].astype(int) - 1
        if (np.sort(machine) != np.arange(times.shape[1])).any():
            raise InputError(f"each row under 'machines' must hold the numbers 1 to {times.shape[1]} once")
    # A job is in one place at a time.
    needs = {
        f"job {job + 1}": own for job, own in enumerate(np.eye(len(times)).repeat(times.shape[1], axis=1))
    }
    return _workflow(times, machine, [], {"needs": needs, "pools": dict.fromkeys(needs, 1)}, "an open shop")


def _times(text: str, tables: int = 1) -> np.ndarray:
    """`[tables * jobs, machines]`."""
    lines = [(line, words) for line, words in content_lines(text) if decimals.is_number(words[0])]
    has_titles = bool(re.match(_TAILLARD, text))
    words = [
        (line, word)
        for at, (line, own) in enumerate(lines)
        for word in own[: 2 if has_titles and not at else None]
    ]
    if len(words) < 2:
        raise InputError("the file must begin with the counts of jobs and machines")
    jobs, machines = (whole(word, f"a count on line {line}", 1) for line, word in words[:2])
    sizes.check_size(jobs * machines, machines)
    if (found := len(words) - 2) != tables * jobs * machines:
        hint = (
            "is the file truncated?" if found < tables * jobs * machines else "a file must hold one problem"
        )
        raise InputError(
            f"{jobs:,} jobs on {machines:,} machines need {tables * jobs * machines:,} numbers, but "
            f"{found:,} follow; {hint}"
        )
    times = np.array([number(word, f"a time on line {line}") for line, word in words[2:]])
    widths = {len(own) for line, own in lines if line > words[1][0]}
    by_machine = is_taillards(text) or (widths == {jobs} and jobs != machines)
    return times.reshape(machines, jobs).T if by_machine else times.reshape(-1, machines)


def _workflow(
    times: np.ndarray, machine: np.ndarray, edges: Any, arguments: dict[str, Any], kind: str
) -> Workflow:
    jobs, machines = times.shape
    return Workflow(
        times=np.where(machine.reshape(-1, 1) == np.arange(machines), times.reshape(-1, 1), np.inf),
        edges=edges,
        task_names=[f"{job + 1}/{step + 1}" for job, step in np.ndindex(times.shape)],
        arguments=arguments
        | {
            "processor_names": [f"M{at + 1}" for at in range(machines)],
            "job": [str(job + 1) for job, _ in np.ndindex(times.shape)],
        },
        expects_edges=False,
        reading=[f"{kind}, of {counted(jobs, 'job')}: a task is a job/operation; times have no unit"],
    )
